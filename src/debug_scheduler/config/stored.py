"""The policy ConfigMap: what `config apply` has put in force, and what came before it."""

import contextlib
import hashlib
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import yaml
from msgspec import Struct

from debug_scheduler.config.fields import InvalidConfig, read_document
from debug_scheduler.config.knobs import Knobs
from debug_scheduler.documents.reading import to_yaml
from debug_scheduler.documents.secrets import public_text, secret_fields
from debug_scheduler.errors import UserError

FORMAT = "1"
# An annotation, since earlier releases refuse a key under `data` that they do not know.
APPLIED_AT = "debug-scheduler/applied-at"
_REMEMBERED = 10
_HISTORY_BYTES = 400 * 1024  # A ConfigMap holds 1 MiB in all.


class _Knobs(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    weights: dict[str, int] = {}
    compact: bool = False


class Applied(_Knobs, frozen=True):
    """A document in any supported format, and knobs on top. With no document: the one given at start."""

    policy: str = ""

    @property
    def knobs(self) -> Knobs:
        return Knobs(weights=self.weights, compact=self.compact)

    @property
    def document(self) -> str:
        """Release 0.1 stored text such as `y` or `1e3` without quotes. What it wrote keeps its meaning."""
        with contextlib.suppress(InvalidConfig, yaml.YAMLError, ValueError, KeyError):
            read_document(self.policy)  # PyYAML has no limits of its own.
            as_meant = yaml.safe_load(self.policy)
            if yaml.safe_dump(as_meant, sort_keys=False) == self.policy:
                return to_yaml(as_meant)
        return self.policy

    @property
    def secret_fields(self) -> list[str]:
        """These fields of the document hold a password or a private key."""
        return _secret_fields(self.policy)


def _secret_fields(text: str) -> list[str]:
    try:
        document = read_document(text)
    except InvalidConfig:
        document = {}
    found = list(secret_fields(document))
    if document.get("kind") == "ConfigMap" and isinstance(files := document.get("data"), dict):
        inner = (each for file in files.values() if isinstance(file, str) for each in _secret_fields(file))
        found = list(inner) or found
    # A text that was stored by hand may be broken, or have a secret in a comment.
    return found or (["the document"] if public_text(text) != text else [])


class StoredPolicy(NamedTuple):
    current: Applied = Applied()
    history: tuple[Applied, ...] = ()  # Oldest first.

    def followed_by(self, applied: Applied) -> "StoredPolicy":
        if applied == self.current:
            return self
        history = (*self.history, self.current)[-_REMEMBERED:]
        while len(history) > 1 and len(msgspec.json.encode(history)) > _HISTORY_BYTES:
            history = history[1:]
        return StoredPolicy(applied, history)

    def rolled_back(self) -> "StoredPolicy":
        if not self.history:
            raise UserError("there is no earlier policy to roll back to")
        return StoredPolicy(self.history[-1], self.history[:-1])

    def without_secret_history(self) -> "StoredPolicy":
        """Earlier releases stored secrets. An entry goes whole, since it would not work without its own."""
        return self._replace(history=tuple(each for each in self.history if not each.secret_fields))

    def marks(self) -> list[str]:
        """Returns a digest of each policy with all before it, so that an edit by hand loses its time."""
        digest, found = hashlib.sha256(), []
        for each in (*self.history, self.current):
            digest.update(msgspec.json.encode(each, order="sorted"))
            found.append(digest.hexdigest()[:12])
        return found

    def times(self, annotations: Mapping[str, str]) -> list[str]:
        """Returns when each policy was applied, oldest first. A time that is not known is empty."""
        try:
            known = msgspec.json.decode(annotations.get(APPLIED_AT, "{}"), type=dict[str, str])
        except (msgspec.DecodeError, RecursionError):
            known = {}
        return [known.get(mark, "") for mark in self.marks()]

    def dated(self, before: "StoredPolicy", annotations: Mapping[str, str], now: str) -> str:
        """Returns the annotation for this policy, which follows `before` by an apply or a rollback."""
        earlier = list(zip((*before.history, before.current), before.times(annotations), strict=True))
        if len(self.history) < len(before.history) and self.current == before.history[-1]:
            earlier = earlier[:-2]
        times, left = [now], iter(reversed(earlier))
        for each in reversed(self.history):
            times.insert(0, next((time for applied, time in left if applied == each), ""))
        known = {mark: time for mark, time in zip(self.marks(), times, strict=True) if time}
        return msgspec.json.encode(known).decode()

    def as_data(self) -> dict[str, str]:
        return {
            "format": FORMAT,
            "policy": self.current.policy,
            "knobs": msgspec.json.encode(_Knobs(self.current.weights, self.current.compact)).decode(),
            "history": msgspec.json.encode(self.history).decode(),
        }


def read_history(data: Mapping[str, str]) -> tuple[Applied, ...]:
    """A damaged history is an empty one: it must not keep a good policy from being applied."""
    try:
        return msgspec.json.decode(data.get("history", "[]"), type=tuple[Applied, ...])
    except (msgspec.DecodeError, RecursionError):
        return ()


def read_stored(data: Mapping[str, str], source: str) -> StoredPolicy:
    if data.get("format", FORMAT) != FORMAT:
        raise UserError(f"{source}: data.format: {data['format']!r} needs a newer debug-scheduler")
    if unknown := data.keys() - StoredPolicy().as_data().keys():
        raise UserError(f"{source}: data.{min(unknown)}: unknown key; the document belongs under data.policy")
    try:
        knobs = msgspec.json.decode(data.get("knobs") or "{}", type=_Knobs)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{source}: data.knobs: {error}") from None
    return StoredPolicy(Applied(knobs.weights, knobs.compact, data.get("policy", "")), read_history(data))
