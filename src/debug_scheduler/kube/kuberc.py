"""The part of kubectl's preferences file, kuberc, that says which exec plugins may run."""

import logging
import os
import shutil
from typing import Any, Literal

import msgspec

from debug_scheduler.documents.reading import parse, read_text, without_nulls
from debug_scheduler.errors import UserError

# Unlike structlog, it writes to standard error in commands that set up no logging.
log = logging.getLogger(__name__)

_VERSIONS = tuple(f"kubectl.config.k8s.io/{version}" for version in ("v1beta1", "v1alpha1", "v1"))
_POLICY, _ALLOWLIST = "credentialPluginPolicy", "credentialPluginAllowlist"
_FIELDS = ("apiVersion", "kind", "aliases", "defaults", "overrides", _POLICY, _ALLOWLIST)
_MAX_BYTES = 2**20


class _Entry(msgspec.Struct):
    name: str = ""  # kubectl 1.36 renamed it to `command`.
    command: str = ""


class _Preference(msgspec.Struct, rename={"policy": _POLICY, "allowlist": _ALLOWLIST}):
    policy: Literal["", "AllowAll", "DenyAll", "Allowlist"] = ""
    allowlist: list[_Entry] | None = None


def permitted_program(command: str) -> str:
    """Returns the program to run for an exec plugin's command, or raises `UserError` if kuberc forbids it."""
    # The program that is checked must be the one that runs, whatever `..` means after a symbolic link.
    program = _located(command)
    named = os.environ.get("KUBERC", "")
    if named == "off" or os.environ.get("KUBECTL_KUBERC", "").lower() == "false":
        return program
    path = named or os.path.expanduser("~/.kube/kuberc")  # noqa: PTH111 (never raises)
    preference = _read(path, is_named=bool(named))
    allowed = _allowed_commands(preference, path)
    if preference.policy == "DenyAll":
        raise UserError(f"{path}: {_POLICY} is DenyAll")
    if preference.policy == "Allowlist" and program not in map(_located, allowed):
        raise UserError(f"{path}: {_ALLOWLIST} does not list {program}")
    return program


def _located(command: str) -> str:
    """A bare name is found on our PATH, not on the plugin's. Symbolic links are not followed."""
    command = os.path.normpath(command)
    return os.path.normpath(found) if (found := shutil.which(command)) else command


def _read(path: str, *, is_named: bool) -> _Preference:
    if not is_named and not os.path.exists(path):  # noqa: PTH110 (never raises)
        return _Preference()
    text = ""
    try:
        text = read_text(os.path.abspath(path), _MAX_BYTES)  # noqa: PTH100 (so that - is a file's name)
        return _first_preference(text, path)
    except UserError as error:
        # kubectl passes over a broken file in the default place. That must not turn a policy off.
        if is_named or "credentialplugin" in text.lower():
            raise
        log.warning("The kuberc file is ignored: %s", error)
        return _Preference()


def _first_preference(text: str, path: str) -> _Preference:
    warnings: list[str] = []
    documents: list[Any] = [document for _, document in parse(text, path, warnings=warnings)]
    for each in documents:
        if (
            isinstance(each, dict)
            and each.get("kind") == "Preference"
            and each.get("apiVersion") in _VERSIONS
        ):
            unknown = (f"{path}: {field}: unknown field, ignored" for field in each if field not in _FIELDS)
            for warning in (*warnings, *unknown):
                log.warning("%s", warning)
            try:
                return msgspec.convert(without_nulls(each), _Preference)
            except msgspec.ValidationError as error:
                choices = "; choose AllowAll, DenyAll or Allowlist" * (f"$.{_POLICY}" in str(error))
                raise UserError(f"{path}: not a valid kuberc: {error}{choices}") from None
    if documents:
        raise UserError(f"{path}: no document has kind Preference and apiVersion {_VERSIONS[0]}")
    return _Preference()


def _allowed_commands(preference: _Preference, path: str) -> list[str]:
    """Returns the allowlist's commands, after the checks that kubectl makes."""
    where = f"{path}: {_ALLOWLIST}"
    if preference.policy != "Allowlist" and preference.allowlist is not None:
        raise UserError(f"{where}: it needs {_POLICY}: Allowlist")
    if preference.policy == "Allowlist" and not preference.allowlist:
        raise UserError(f"{where}: it is missing or empty; to allow no plugin, set {_POLICY}: DenyAll")
    commands = []
    for index, entry in enumerate(preference.allowlist or ()):
        if not (command := entry.command or entry.name):
            raise UserError(f"{where}[{index}]: it needs a name or a command")
        if entry.name not in ("", command):
            raise UserError(f"{where}[{index}]: name and command differ; give only one of them")
        if (normal := os.path.normpath(command)) != command:
            raise UserError(f"{where}[{index}]: {command!r} is not a normalized path; write {normal!r}")
        commands.append(command)
    return commands
