"""Builds images with buildah, with no container engine and no registry. It needs root and debootstrap."""

import contextlib
import functools
import hashlib
import shutil
import ssl
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from debug_scheduler.sandbox.servers import cache_folder
from e2e.chart.tools import CHECKOUT, environment, run

ENV = environment(BUILDAH_ISOLATION="chroot")
_UNREAD = ("usr/share/doc", "usr/share/locale", "usr/share/man", "var/cache/apt", "var/lib/apt/lists")


def cached(name: str, recipe: str, fill: Callable[[Path], None]) -> Path:
    """A folder in the user's cache, filled on first use and again when `recipe` changes."""
    folder = cache_folder() / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            unfinished = Path(scratch, name)
            unfinished.mkdir()
            fill(unfinished)
            unfinished.rename(folder)
    return folder


@contextlib.contextmanager
def debian(packages: str, beside: Path) -> Iterator[Path]:
    """A temporary root of Debian 12 with these packages."""
    root = beside / "debian"
    # In a mount namespace, so that an interrupted run leaves nothing mounted under the root.
    run("unshare", "--mount", "debootstrap", "--variant=minbase", f"--include={packages}", "bookworm", root)
    for download in root.glob("var/cache/apt/archives/*.deb"):
        download.unlink()
    yield root
    shutil.rmtree(root)


@contextlib.contextmanager
def private_buildah() -> Iterator[list[str]]:
    """The command, with a store of its own."""
    with tempfile.TemporaryDirectory() as store:
        yield ["buildah", "--storage-driver=vfs", f"--root={store}/images", f"--runroot={store}/run"]


def debian_archive(name: str, packages: str) -> Path:
    """A tar file of Debian 12 with these packages, without what only people read."""

    def write(folder: Path) -> None:
        unread = [f"--exclude=./{path}/*" for path in _UNREAD]
        with debian(packages, folder) as root:
            run("tar", "--create", f"--file={folder}/root.tar", f"--directory={root}", *unread, ".")

    return cached(name, f"{packages} {_UNREAD}", write) / "root.tar"


def base_container(buildah: list[str]) -> str:
    """The name of a working container with Debian's Python."""
    call = functools.partial(run, *buildah, env=ENV)
    base = call("from", "scratch").strip()
    call("add", base, debian_archive("base-image", "python3,python3-venv"), "/")
    # Trust what this machine trusts, so that pip works behind a proxy.
    call("copy", base, ssl.get_default_verify_paths().cafile, "/etc/authorities.pem")
    call("config", "--env=PIP_CERT=/etc/authorities.pem", "--env=PATH=/usr/sbin:/usr/bin", base)
    return base


def build(buildah: list[str], tag: str) -> None:
    """Build the Dockerfile on a Debian base."""
    call = functools.partial(run, *buildah, env=ENV)
    call("commit", "--rm", base_container(buildah), "localhost/base")
    call("build", "--pull-never", "--build-arg=BASE_IMAGE=localhost/base", f"--tag={tag}", CHECKOUT)


def save(buildah: list[str], container: str, name: str, file: Path) -> None:
    """Turn a working container into an archive. It is not compressed, since emulation inflates slowly."""
    file.unlink(missing_ok=True)
    run(*buildah, "commit", "--rm", container, f"docker-archive:{file}:{name}", env=ENV)
