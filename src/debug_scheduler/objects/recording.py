"""Recordings: JSON Lines of changes, ours and the simulator's.

Ours add a header line with the format's version, and a `Synced` line after the objects that existed at
the start.
"""

import datetime
import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from debug_scheduler.documents import reading
from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.durations import timestamp
from debug_scheduler.model.text import clip
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.version import Origin, Version, VersionSource
from debug_scheduler.model.version_choice import newest_kubelet
from debug_scheduler.objects.history.database import is_history
from debug_scheduler.objects.reading import (
    API_VERSION,
    Manifests,
    check_version,
    kubernetes_version_in,
    unseen_in,
)
from debug_scheduler.objects.schema import Manifest

_EVENTS = ("Add", "Update", "Delete", "Synced")


def header_line(unseen: Iterable[Unseen], version: Version | None = None) -> bytes:
    header = {"apiVersion": API_VERSION, "kind": "Recording", "unseen": [str(gap) for gap in unseen]}
    if version:
        header["kubernetesVersion"] = str(version)
    return msgspec.json.encode(header) + b"\n"


def change_line(event: str, resource: Manifest) -> bytes:
    return _line({"event": event, "resource": resource})


def deletion_line(kind: kinds.Kind, namespace: str, name: str) -> bytes:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return change_line("Delete", {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata})


def synced_line() -> bytes:
    return _line({"event": "Synced"})


def _line(fields: Manifest) -> bytes:
    return msgspec.json.encode({"time": datetime.datetime.now(datetime.UTC)} | fields) + b"\n"


@dataclass(frozen=True, slots=True)
class RecordedChange:
    where: str
    time: datetime.datetime
    event: str
    resource: Manifest  # For a deletion, only the kind and the name.


@dataclass
class Recording:
    start: list[RecordedChange] = field(default_factory=list)  # The objects that were there already.
    changes: list[RecordedChange] = field(default_factory=list)
    unseen: list[Unseen] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    version: Version | None = None  # The cluster's, when the recording began.

    @property
    def origin(self) -> Origin:
        if self.version:
            return Origin(self.version, VersionSource.RECORDING)
        added = (change.resource for change in (*self.start, *self.changes) if change.event != "Delete")
        return newest_kubelet(each for each in added if each["kind"] == "Node")


def read_recording(source: reading.PathName) -> Recording:
    name, recording, manifests = reading.display_name(source), Recording(), Manifests()
    changes: list[RecordedChange] = []
    if is_history(source):
        raise UserError(
            f"{name}: is a history, and `replay` plays JSON Lines; use `simulate -f {name} --at TIME`"
        )
    text = reading.read_text(source)
    reading.check_values(text, name)
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        where = f"{name}:{number}"
        if not line.strip():
            continue
        try:
            entry = msgspec.json.decode(line)
        except RecursionError:
            raise UserError(f"{where}: {reading.TOO_DEEP}") from None
        except msgspec.DecodeError as error:
            if changes and not line.endswith("\n"):
                recording.warnings.append(f"{where}: the last line is cut short, and was skipped")
                break
            raise UserError(f"{where}: a recording has one JSON object a line: {error}") from None
        if isinstance(entry, dict) and entry.get("kind") == "Recording":
            check_version(entry, where)
            recording.unseen += unseen_in(entry, where)
            recording.version = kubernetes_version_in(entry, where) or recording.version
        elif change := _change(entry, where, manifests):
            changes.append(change)
    if not changes:
        raise UserError(f"{name}: this recording holds no changes")
    changes.sort(key=lambda change: change.time)
    if not any(change.event == "Synced" for change in changes):
        changes = _with_end_of_start(changes)
    started = next(index for index, change in enumerate(changes) if change.event == "Synced")
    recording.start = changes[:started]
    recording.changes = changes[started:]
    for part in (recording.start, recording.changes):
        part[:] = [change for change in part if change.event != "Synced"]
    recording.warnings += manifests.warnings
    return recording


def _with_end_of_start(changes: list[RecordedChange]) -> list[RecordedChange]:
    """The simulator marks no end to its first listing, which may be slow.

    It holds the Adds up to the first pause, and any later Add of an object that is older than the first line.
    """
    began, is_listing = changes[0].time, True
    second = timestamp(began.astimezone(datetime.UTC))
    start, later, seen = [], [], set()
    for previous, change in zip([changes[0], *changes], changes, strict=False):
        metadata = change.resource["metadata"]
        key = change.resource["kind"], metadata.get("namespace"), metadata.get("name")
        is_listing &= change.event == "Add" and (change.time - previous.time).total_seconds() < 0.5
        if is_listing or (
            change.event == "Add" and key not in seen and metadata.get("creationTimestamp", "9") < second
        ):
            start.append(change)
        else:
            later.append(change)
        seen.add(key)
    return [*start, RecordedChange("", began, "Synced", {}), *later]


def _change(entry: Any, where: str, manifests: Manifests) -> RecordedChange | None:
    if not isinstance(entry, dict) or "event" not in entry:
        raise UserError(f"{where}: expected time, event and resource; is this a recording?")
    event, resource = entry["event"], entry.get("resource")
    if event not in _EVENTS:
        raise UserError(f"{where}: event: expected Add, Update or Delete, found {clip(repr(event), 60)}")
    try:
        time = datetime.datetime.fromisoformat(entry.get("time", ""))
    except (TypeError, ValueError):
        raise UserError(f"{where}: time: expected a time such as 2025-01-31T12:00:00Z") from None
    time = time if time.tzinfo else time.replace(tzinfo=datetime.UTC)
    if event == "Synced":
        return RecordedChange(where, time, event, {})
    if not isinstance(resource, dict) or not isinstance(resource.get("kind"), str):
        raise UserError(f"{where}: resource: expected an object with a kind")
    if event == "Delete":
        metadata = resource.get("metadata")
        names = (
            [metadata.get("name"), metadata.get("namespace") or ""] if isinstance(metadata, dict) else [None]
        )
        if not all(isinstance(name, str) for name in names):
            raise UserError(f"{where}: resource.metadata.name: is required")
        return RecordedChange(where, time, event, resource) if resource["kind"] in kinds.BY_NAME else None
    manifests.add(resource, where)
    return RecordedChange(where, time, event, manifests.objects.pop()[1]) if manifests.objects else None
