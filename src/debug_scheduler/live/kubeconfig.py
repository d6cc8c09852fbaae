"""Kubeconfig files, found and merged as kubectl does.

The `kubernetes` package's merger is not used: it lets the last file's current-context win where kubectl
takes the first, and its errors quote whole entries, tokens included.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from debug_scheduler.errors import UserError
from debug_scheduler.model.text import nearest


class Cluster(msgspec.Struct, rename="kebab"):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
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
    auth_provider: dict[str, Any] | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class _Context(msgspec.Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(msgspec.Struct):
    name: str
    cluster: Cluster = msgspec.field(default_factory=Cluster)
    user: User = msgspec.field(default_factory=User)
    context: _Context = msgspec.field(default_factory=_Context)


class _File(msgspec.Struct, rename="kebab"):
    current_context: str = ""
    clusters: list[_Entry] = []
    users: list[_Entry] = []
    contexts: list[_Entry] = []


@dataclass(frozen=True, repr=False)
class Selection:
    """One context. Relative paths in a cluster or a user start at the file that defined it."""

    cluster: Cluster
    cluster_file: Path
    user: User
    user_file: Path
    namespace: str


def find_kubeconfigs(explicit: str | None) -> list[Path]:
    """The files to merge. A missing file is an error only when it was asked for by flag."""
    if explicit:
        return [Path(os.path.expanduser(explicit))]  # noqa: PTH111 (Path's raises on an unknown ~user)
    names = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    paths = (os.path.expanduser(name) for name in names if name)  # noqa: PTH111
    return [Path(path) for path in paths if os.path.exists(path)]  # noqa: PTH110 (never raises)


def select_context(paths: list[Path], context: str | None) -> Selection:
    files = [(path.absolute(), _read(path)) for path in paths]
    where = ", ".join(map(str, paths))

    def entry(section: str, name: str) -> tuple[_Entry, Path]:
        entries = [(each, path) for path, file in files for each in getattr(file, section)]
        for each, path in entries:
            if each.name == name:
                return each, path
        close = nearest(name, (each.name for each, _ in entries))
        hint = f"; did you mean {close!r}?" if close else ""
        raise UserError(f"{where}: {section} has no entry named {name!r}{hint}")

    context = context or next((file.current_context for _, file in files if file.current_context), "")
    if not context:
        raise UserError(f"{where}: current-context is not set; choose one with `kubectl config use-context`")
    chosen = entry("contexts", context)[0].context
    cluster, cluster_file = entry("clusters", chosen.cluster)
    user, user_file = entry("users", chosen.user) if chosen.user else (_Entry(""), cluster_file)
    return Selection(cluster.cluster, cluster_file, user.user, user_file, chosen.namespace or "default")


def _read(path: Path) -> _File:
    try:
        return msgspec.convert(_without_nulls(yaml.safe_load(path.read_bytes()) or {}), _File)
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


_T = TypeVar("_T")


def _without_nulls(value: _T) -> _T | dict[Any, Any] | list[Any]:
    """kubectl writes `null` for empty lists, and reads it as absent."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return value
