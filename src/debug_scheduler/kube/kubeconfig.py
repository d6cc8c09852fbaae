"""Kubeconfig files, found and merged as kubectl does.

The `kubernetes` package's merger is not used: it lets the last file's current-context win where kubectl
takes the first, and its errors quote whole entries, tokens included.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import yaml

from debug_scheduler.connection import read_pem
from debug_scheduler.documents.reading import without_nulls
from debug_scheduler.errors import UserError
from debug_scheduler.model.text import nearest


class ClusterEntry(msgspec.Struct, rename="kebab"):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[dict[str, Any]] = []


class Variable(msgspec.Struct):
    name: str
    value: str = ""


class Exec(msgspec.Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[Variable] = []
    provide_cluster_info: bool = False
    install_hint: str = ""
    interactive_mode: Literal["Never", "IfAvailable", "Always", ""] = ""


class AuthProvider(msgspec.Struct):
    name: str = ""
    config: dict[str, str] = {}


class User(msgspec.Struct, rename="kebab"):
    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    username: str = ""
    password: str = ""
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class _Context(msgspec.Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(msgspec.Struct):
    """Its content is checked only when it is used."""

    name: str = ""
    cluster: Any = {}
    user: Any = {}
    context: Any = {}


class _File(msgspec.Struct, rename="kebab"):
    current_context: str = ""
    clusters: list[_Entry] = []
    users: list[_Entry] = []
    contexts: list[_Entry] = []


_T = TypeVar("_T")


class Loader(yaml.SafeLoader):
    """As Go reads YAML: a date is a string, and JSON may be indented with tabs."""

    def __init__(self, text: str) -> None:
        is_json = text.lstrip("\ufeff \t\r\n").startswith("{")
        super().__init__(text.replace("\t", " ") if is_json else text)


Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


@dataclass(frozen=True, repr=False)
class Selection:
    """One context. Relative paths in a cluster or a user start at the file that defined it."""

    cluster: ClusterEntry
    cluster_file: Path
    user: User
    user_file: Path
    namespace: str
    user_name: str = ""

    def read_authority(self) -> bytes:
        file, data = self.cluster.certificate_authority, self.cluster.certificate_authority_data
        return read_pem(self.cluster_file, "certificate-authority", file, data)


def find_kubeconfigs(explicit: str | None) -> list[Path]:
    """The files to merge. A missing file is an error only when it was asked for by flag."""
    if explicit:
        return [Path(os.path.expanduser(explicit))]  # noqa: PTH111 (Path's raises on an unknown ~user)
    names = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    paths = (os.path.expanduser(name) for name in names if name)  # noqa: PTH111
    return [Path(path) for path in paths if os.path.exists(path)]  # noqa: PTH110 (never raises)


def select_context(paths: list[Path], context: str | None) -> Selection:
    files = {path.absolute(): _read(path) for path in paths}
    context = context or next((file.current_context for file in files.values() if file.current_context), "")
    if not context:
        where = ", ".join(map(str, paths))
        raise UserError(f"{where}: current-context is not set; choose one with `kubectl config use-context`")
    chosen, _ = _find(files, "context", context, _Context)
    cluster, cluster_file = _find(files, "cluster", chosen.cluster, ClusterEntry)
    user, user_file = _find(files, "user", chosen.user, User) if chosen.user else (User(), cluster_file)
    return Selection(cluster, cluster_file, user, user_file, chosen.namespace or "default", chosen.user)


def read_user(path: Path, name: str) -> User:
    """As the file has it now."""
    return _find({path: _read(path)}, "user", name, User)[0]


def encoding_of(content: bytes) -> str:
    return str(yaml.SafeLoader(content).encoding)


def _find(files: dict[Path, _File], kind: str, name: str, shape: type[_T]) -> tuple[_T, Path]:
    entries = [(each, path) for path, file in files.items() for each in getattr(file, f"{kind}s")]
    for each, path in entries:
        if each.name == name:
            try:
                return msgspec.convert(getattr(each, kind), shape), path
            except msgspec.ValidationError as error:
                raise UserError(f"{path}: {kind} {name!r} is not valid: {error}") from None
    close = nearest(name, (each.name for each, _ in entries))
    hint = f"; did you mean {close!r}?" if close else ""
    raise UserError(f"{', '.join(map(str, files))}: {kind}s has no entry named {name!r}{hint}")


def _read(path: Path) -> _File:
    try:
        content = path.read_bytes()
        document = yaml.load(content.decode(encoding_of(content)), Loader)
        return msgspec.convert(without_nulls(document or {}), _File)
    except OSError as error:
        raise UserError(f"{path}: cannot read the kubeconfig: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # Not str(error): that quotes the line, which may hold a secret.
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}: not valid YAML{line}: {error.problem}") from None
    except msgspec.ValidationError as error:
        raise UserError(f"{path}: not a valid kubeconfig: {error}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
