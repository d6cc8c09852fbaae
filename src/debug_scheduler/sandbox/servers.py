"""Find etcd and the Kubernetes servers, or install them from conda-forge into the user's cache."""

import fcntl
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from debug_scheduler.errors import UserError

DEFAULT_VERSION = "1.34.3"
_ALWAYS_NEEDED = ("etcd", "kube-apiserver")
_INSTALLED = ".installed"  # Written last: a prefix without it is an interrupted install.


@dataclass(frozen=True, slots=True)
class Servers:
    """A folder of programs: etcd, kube-apiserver, and usually the other servers and kubectl."""

    folder: Path

    def has(self, name: str) -> bool:
        return shutil.which(self.folder / name) is not None

    def program(self, name: str) -> str:
        if not self.has(name):
            raise UserError(f"{self.folder}: there is no executable {name} in this folder")
        return str(self.folder / name)


def find_servers(folder: Path | None = None, version: str | None = None) -> Servers:
    """The servers in `folder`, else in $K8S_BIN, else in the cache, installed on first use.

    Asking for a `version`, such as "1.29", skips $K8S_BIN, which could hold any.
    """
    if folder is None and version is None and os.environ.get("K8S_BIN"):
        folder = Path(os.environ["K8S_BIN"])
    servers = Servers((folder or _cached(version or DEFAULT_VERSION)).absolute())
    for name in _ALWAYS_NEEDED:
        servers.program(name)
    return servers


def require_extra(module: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise UserError(
            f"the sandbox needs the Python module {module}: install debug-scheduler with its sandbox extra,"
            " as in pip install '.[sandbox]'"
        )


def _cached(version: str) -> Path:
    if not re.fullmatch(r"\d+\.\d+(\.\d+)?", version):
        raise UserError(f"{version!r} is not a Kubernetes version; write one like {DEFAULT_VERSION}")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "debug-scheduler"
    prefix = cache / f"kubernetes-{version}"
    if not (prefix / _INSTALLED).exists():
        require_extra("rattler")
        try:
            cache.mkdir(parents=True, exist_ok=True)
            _install_once(prefix, version)
        except OSError as error:
            raise UserError(f"{cache}: cannot install the servers here: {error}") from None
    return prefix / "bin"


def _install_once(prefix: Path, version: str) -> None:
    with (prefix.parent / f"{prefix.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another process to install Kubernetes {version} ...", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        if (prefix / _INSTALLED).exists():
            return
        shutil.rmtree(prefix, ignore_errors=True)
        print(f"Installing Kubernetes {version} and etcd from conda-forge into {prefix} ...", file=sys.stderr)
        _install(prefix, version, lock.fileno())
        (prefix / _INSTALLED).touch()


def _install(prefix: Path, version: str, lock: int) -> None:
    # The child shares the lock, so that the next install cannot start while this one still writes.
    command = [sys.executable, "-P", str(Path(__file__).with_name("installer.py")), str(prefix), version]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, pass_fds=[lock]) as installer:
        assert installer.stdout
        cause = installer.stdout.read().strip()
        status = installer.wait()
    if status:
        raise UserError(
            f"cannot install Kubernetes {version} from conda-forge: {cause or f'exit status {status}'}\n"
            "To use servers that you have, set K8S_BIN to their folder."
        )
