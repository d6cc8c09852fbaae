"""Helm, kind, Prometheus and actionlint, installed into the user's cache on first use.

`python -m e2e.chart.tools NAME` prints the path of one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from debug_scheduler.sandbox.servers import cache_folder, from_conda_forge

CHECKOUT = Path(__file__).parents[2]

# The name used here: package, version and program.
_PACKAGES = {
    "helm": ("kubernetes-helm", "4.2.0", "helm"),
    "helm3": ("kubernetes-helm", "3.19.0", "helm"),
    "kind": ("kubernetes-kind", "0.31.0", "kind"),
    "prometheus": ("prometheus", "2.34.0", "prometheus"),
    "actionlint": ("actionlint", "1.7.12", "actionlint"),
}


class Failed(Exception):
    """The message is the program's output."""


def run(*command, **options) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        raise Failed(f"{Path(command[0]).name} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def tool(name: str) -> Path:
    package, version, program = _PACKAGES[name]
    return from_conda_forge(program, version, [f"{package}={version}"]) / program


def promtool() -> Path:
    """conda-forge has none, so this takes the one on PATH, or Debian's. With neither, the test is skipped."""
    found = Path(shutil.which("promtool") or cache_folder() / "promtool")
    if not found.exists():
        if not shutil.which("apt-get"):
            pytest.skip("needs promtool on PATH")
        _unpack_promtool(found)
    return found


def _unpack_promtool(target: Path) -> None:
    """With package lists of its own, so it needs no root and leaves the system as it is."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        folder = Path(name)
        (folder / "lists" / "partial").mkdir(parents=True)
        options = [f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}"]
        # An unrelated source may fail. If ours did, the download says so.
        subprocess.run(["apt-get", *options, "update"], capture_output=True)
        # It became a package of its own after Debian 12.
        package = "promtool" if run("apt-cache", *options, "search", "-n", "^promtool$") else "prometheus"
        run("apt-get", *options, "download", package, cwd=folder)
        run("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder / "files")
        (folder / "files/usr/bin/promtool").replace(target)


def environment(**changes: str) -> dict[str, str]:
    """Without the user's Helm settings and cluster."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")}
    return kept | {"KUBECONFIG": os.devnull} | changes


if __name__ == "__main__":
    print(tool(sys.argv[1]))
