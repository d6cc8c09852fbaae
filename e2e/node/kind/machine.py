"""`python -m e2e.node.kind.machine FOLDER` boots the machine that runs kind, and fails if run.sh does.

With `--stay` the machine stays on afterwards, with a shell on the socket FOLDER/shell. Reach it with
`socat -,rawer unix:FOLDER/shell`. The guest sees FOLDER/shared as /shared, and has no network card.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from e2e.node.kind.disks import system
from e2e.node.machine import EMULATOR, KERNEL_ARGUMENTS

# With fixed addresses, qemu translates a program once and not at each start. The rest spares the kernel work.
_FASTER = "norandmaps init_on_alloc=0 hardened_usercopy=off apparmor=0 audit=0"


def main(folder: Path, stay: bool) -> None:
    shared = folder / "shared"
    shutil.rmtree(shared, ignore_errors=True)
    shared.mkdir()
    if stay:
        (shared / "stay").touch()
    options = """
        -m 10G -serial unix:shell,server=on,wait=off
        -virtfs local,path=shared,mount_tag=shared,security_model=none
    """
    command = [*EMULATOR, *options.split(), "-append", f"{KERNEL_ARGUMENTS} {_FASTER}"]
    command += ["-kernel", system() / "vmlinuz", "-initrd", system() / "initrd.img"]
    for disk in (system() / "root.ext4", "work.ext4"):
        command += ["-drive", f"file={disk},format=raw,if=virtio,snapshot=on"]
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, check=True)
    if not (shared / "passed").exists():
        sys.exit(f"The run failed. Its logs are in {shared}. ARGS=--stay keeps the machine on.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stay", action="store_true")
    main(**vars(parser.parse_args()))
