"""Writes an auth provider's new tokens into a kubeconfig, and leaves every other byte as it was."""

import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import yaml

from debug_scheduler.errors import UserError
from debug_scheduler.kube.kubeconfig import Loader, encoding_of

_LOCK_SECONDS = 5.0


@contextlib.contextmanager
def one_renewal_at_a_time(path: Path) -> Iterator[None]:
    """Among our own processes. kubectl's lock is not held for this long: kubectl does not wait for it."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32" and path.is_file():
            import fcntl

            with contextlib.suppress(OSError):  # Some network file systems have no such lock.
                fcntl.flock(stack.enter_context(path.open("rb")), fcntl.LOCK_EX)
        yield


def check_can_save(path: Path, user: str) -> None:
    with _editing(path, "the id-token has expired, and is not renewed since it could not be saved") as file:
        _with_tokens(file.read(), user, {"id-token": "new", "refresh-token": "new"})


def save_tokens(path: Path, user: str, tokens: Mapping[str, str]) -> None:
    """In place, as kubectl writes, so that links, mounts, the owner and the mode stay."""
    with _editing(path, "the renewed tokens cannot be saved") as file:
        old = file.read()
        new = _with_tokens(old, user, tokens)
        # Growing first means that a full disk is met while the old content is still whole.
        newline = "\n".encode(encoding_of(old))
        file.write(newline * ((len(new) - len(old)) // len(newline)))
        file.flush()
        file.seek(0)
        file.write(new)
        file.truncate()
        os.fsync(file.fileno())


@contextlib.contextmanager
def _editing(path: Path, failure: str) -> Iterator[BinaryIO]:
    """Under kubectl's lock, which is a file beside the kubeconfig."""
    lock, deadline = Path(f"{path}.lock"), time.monotonic() + _LOCK_SECONDS
    try:
        while True:
            try:
                lock.touch(0o600, exist_ok=False)
                break
            except FileExistsError:
                if time.monotonic() > deadline:
                    raise ValueError(f"{lock} exists; remove it if no kubectl is running") from None
                time.sleep(0.05)
        try:
            with path.open("r+b") as file:
                yield file
        finally:
            lock.unlink(missing_ok=True)
    except (OSError, ValueError, yaml.YAMLError) as error:
        # A YAML error would quote the line, which may hold a secret.
        cause = "it is not valid YAML" if isinstance(error, yaml.YAMLError) else error
        raise UserError(f"{path}: {failure}: {cause}") from None


def _with_tokens(content: bytes, user: str, tokens: Mapping[str, str]) -> bytes:
    encoding = encoding_of(content)
    text = content.decode(encoding)
    for field, token in tokens.items():
        text = _with_field(text, _provider_config(text, user), field, token)
    written = {name: value.value for name, (_, value) in _fields(_provider_config(text, user)).items()}
    if any(written.get(field) != token for field, token in tokens.items()):
        raise ValueError(f"the tokens of user {user!r} are written in a way that cannot be edited")
    return text.encode(encoding)


def _with_field(text: str, config: yaml.MappingNode, field: str, token: str) -> str:
    fields = _fields(config)
    if field not in fields:
        beside = fields["refresh-token"][0].start_mark
        newline = "\r\n" if "\r\n" in text else "\n"
        separator = ", " if config.flow_style else newline + " " * beside.column
        return f'{text[: beside.index]}"{field}": {json.dumps(token)}{separator}{text[beside.index :]}'
    value = fields[field][1]
    start, end = value.start_mark.index, value.end_mark.index
    old = text[start:end]
    anchor = re.match(r"&\S+\s+", old)
    before = anchor[0] if anchor else "" if old else " "
    return text[:start] + before + json.dumps(token) + old[len(old.rstrip()) :] + text[end:]


_Fields = dict[str, tuple[yaml.Node, yaml.Node]]


def _fields(node: yaml.Node | None) -> _Fields:
    """Returns the key and the value of each field of a mapping, including those that `<<` merges into it."""
    own: _Fields = {}
    merged: _Fields = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.tag != "tag:yaml.org,2002:merge":
            own[key.value] = key, value
            continue
        for base in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
            merged |= _fields(base)
    return merged | own


def _provider_config(text: str, user: str) -> yaml.MappingNode:
    def child(node: yaml.Node | None, key: str) -> yaml.Node | None:
        return _fields(node).get(key, (None, None))[1]

    users = child(yaml.compose(text, Loader), "users")
    for entry in users.value if users else ():
        if (name := child(entry, "name")) and name.value == user:
            config = child(child(child(entry, "user"), "auth-provider"), "config")
            if isinstance(config, yaml.MappingNode) and child(config, "refresh-token"):
                return config
    raise ValueError(f"user {user!r} has no refresh-token any more")
