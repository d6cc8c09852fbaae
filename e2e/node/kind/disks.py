"""`python -m e2e.node.kind.disks FOLDER` does all that needs the network, and writes the second disk there.

That disk is the guest's /srv. It holds this checkout, its environment, the tools and the two images.
"""

import functools
import shutil
import sys
import tempfile
from pathlib import Path

from debug_scheduler.sandbox.servers import DEFAULT_VERSION, find_servers
from e2e.chart.image import ENV, base_container, cached, debian_archive, private_buildah, save
from e2e.chart.tools import CHECKOUT, run, tool
from e2e.node.kind.node_image import write_node_image

# The cloud kernel of the other machine cannot share a folder.
_PACKAGES = (
    "linux-image-amd64,initramfs-tools,kmod,iproute2,iptables,procps,docker.io,make,python3,python3-venv"
)
# The disks are thrown away, and checksums are slow to emulate.
_FEATURES = "^has_journal,^metadata_csum"
_INIT = "#!/bin/sh\nmount /dev/vdb /srv && exec sh /srv/checkout/e2e/node/kind/boot.sh\n"

# It makes the environment that `make e2e-kind` would, and fetches what the Dockerfile installs.
_INSTALL = """
    cd /srv/checkout
    export PIP_NO_CACHE_DIR=1
    python3 -m venv .venv
    .venv/bin/pip install --constraint constraints.txt --editable '.[sandbox,dev]'
    .venv/bin/python -m compileall -q src
    touch .venv/.dev
    .venv/bin/pip wheel --constraint constraints.txt --wheel-dir /wheels . hatchling
    rm /wheels/debug_scheduler-*
"""


def system() -> Path:
    """A folder with the machine's root.ext4, vmlinuz and initrd.img."""
    return cached("kind-system", _PACKAGES + _INIT + _FEATURES, _write_system)


def _write_system(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        root = Path(scratch)
        root.chmod(0o755)
        run("tar", "--extract", f"--file={debian_archive('kind-machine', _PACKAGES)}", cwd=root)
        (root / "start").write_text(_INIT)
        (root / "start").chmod(0o755)
        for name in ("vmlinuz", "initrd.img"):
            shutil.copy(root / name, folder)
        run("mke2fs", "-t", "ext4", "-O", _FEATURES, "-d", root, folder / "root.ext4", "24G")


def _copy_checkout(target: Path) -> None:
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, target / name)


def _fill(work: Path) -> None:
    _copy_checkout(work / "checkout")
    (work / "bin").mkdir()
    for program in (tool("kind"), tool("helm"), find_servers(version=DEFAULT_VERSION).program("kubectl")):
        shutil.copy(program, work / "bin")
    with private_buildah() as buildah:
        call = functools.partial(run, *buildah, env=ENV)
        base = base_container(buildah)
        call("run", f"--volume={work}:/srv", base, "--", "sh", "-ec", _INSTALL)
        call("config", "--env=PIP_NO_INDEX=1", "--env=PIP_FIND_LINKS=/wheels", base)
        # run.sh has these names too.
        save(buildah, base, "localhost/base:latest", work / "base.tar")
        write_node_image(buildah, "localhost/node:latest", work / "node.tar")


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    target.mkdir(parents=True, exist_ok=True)
    print(f"The machine's system is in {system()}. Building the images ...", flush=True)
    with tempfile.TemporaryDirectory(dir=target) as name:
        _fill(Path(name))
        (target / "work.ext4").unlink(missing_ok=True)
        run("mke2fs", "-t", "ext4", "-O", _FEATURES, "-d", name, target / "work.ext4", "4G")
