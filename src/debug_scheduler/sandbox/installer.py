"""A script that installs packages: `python installer.py PREFIX PACKAGE...`. On failure it prints the cause.

It is a process of its own, and skips the interpreter's shutdown, because rattler's native threads can crash
an interpreter that is exiting. It ends early if its standard input closes, as when its parent dies.
"""

import asyncio
import os
import signal
import sys
import threading
from pathlib import Path

import rattler


async def install(prefix: Path, packages: list[str]) -> None:
    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=True)


def _end_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(1)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:  # rattler's errors share no base class.
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
