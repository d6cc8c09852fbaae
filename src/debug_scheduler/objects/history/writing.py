"""Writes the versions of objects to a history. It remembers only a digest of each object that exists."""

import math
import sqlite3
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

from debug_scheduler.model import kinds
from debug_scheduler.objects.clock import seconds_of
from debug_scheduler.objects.events import subject_of
from debug_scheduler.objects.history.parts import BODY, joined, split
from debug_scheduler.objects.history.waiting import Waiting, waiting_of
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition, created_at, node_of
from debug_scheduler.objects.store import Ref, changed, controller_of

_STEP = 1e-6  # No two changes get the same time, so their order is kept.


@dataclass(slots=True)
class _Current:
    id: int
    uid: str
    parts: dict[str, tuple[int, int]] = field(default_factory=dict)  # Each one's row and digest.
    wait: tuple[int, Waiting] | None = None
    is_listed: bool = False  # Whether the cluster has shown it since this writer was made.


class HistoryWriter:
    """It writes one period without gaps. First put every object that exists, and then call `begin`."""

    def __init__(self, connection: sqlite3.Connection, clock: Callable[[], float] = time.time) -> None:
        self._connection, self._sql, self._clock = connection, connection.execute, clock
        self._period: int | None = None
        self.changes = 0  # `begin` starts the count again.
        [(self._gap_began,)] = self._sql("SELECT coalesce(max(ended), 0) FROM periods")
        [(self._latest,)] = self._sql("SELECT coalesce(max(began), 0) FROM versions")
        self._latest = max(self._latest, self._gap_began)
        self._current = self._read_current()

    def _read_current(self) -> dict[Ref, _Current]:
        rows = self._sql("SELECT id, uid, kind, namespace, name FROM objects WHERE ended = ?", (math.inf,))
        current = {Ref(*row[2:]): _Current(*row[:2]) for row in rows}
        by_id = {each.id: each for each in current.values()}
        query = "SELECT id, object, part, data FROM versions WHERE ended = ?"
        for row, subject, part, data in self._sql(query, (math.inf,)):
            by_id[subject].parts[part] = row, hash(zlib.decompress(data))
        query = "SELECT id, object, state, message FROM waits WHERE ended = ?"
        for row, subject, state, message in self._sql(query, (math.inf,)):
            by_id[subject].wait = row, Waiting(state, message)
        return current

    @property
    def has_begun(self) -> bool:
        return self._period is not None

    def has_pods(self, namespace: str) -> bool:
        return any(ref[:2] == ("Pod", namespace) for ref in self._current)

    def now(self) -> float:
        """Returns the time, which never goes back, whatever the machine's clock does."""
        self._latest = max(self._clock(), self._latest + _STEP)
        return float(self._latest)

    def put(self, ref: Ref, manifest: Manifest) -> None:
        """`manifest` has been stripped. Only the parts that differ from the last version are written."""
        metadata, current = manifest["metadata"], self._current.get(ref)
        if current and current.uid != metadata.get("uid", ""):
            self.delete(ref)
            current = None
        now, parts, version = self.now(), split(manifest), metadata.get("resourceVersion", "")
        if current is None:
            current = self._add(ref, manifest, now)
        elif ref.kind == kinds.LEASE.name and self._is_renewal(current, manifest):
            query = "UPDATE versions SET data = ?, resource_version = ? WHERE id = ?"
            self._sql(query, (zlib.compress(parts[BODY]), version, row := current.parts[BODY][0]))
            current.parts[BODY] = row, hash(parts[BODY])
        current.is_listed = True
        stale = [part for part, (_, digest) in current.parts.items() if hash(parts.get(part)) != digest]
        for part in stale:
            self._end("versions", current.parts.pop(part)[0], now)
        new = [part for part in parts if part not in current.parts]
        for part in new:
            values = current.id, part, now, math.inf, version, zlib.compress(parts[part])
            current.parts[part] = self._insert("versions", values), hash(parts[part])
        if BODY in stale:  # A controller may have adopted it, or let it go.
            query = "UPDATE objects SET parent_kind = ?, parent_name = ? WHERE id = ? AND ?2 != ''"
            self._sql(query, (*_parent_of(manifest), current.id))
        self.changes += bool(stale or new)
        self._note_wait(current, manifest, now)

    def delete(self, ref: Ref) -> None:
        if (current := self._current.pop(ref, None)) is None:
            return
        now = self.now()
        self._end("objects", current.id, now)
        for row, _ in current.parts.values():
            self._end("versions", row, now)
        if current.wait:  # After a gap, all that is known is that it waited until the gap began.
            self._end_wait(current.wait[0], now if current.is_listed else self._gap_began)
        self.changes += 1

    def begin(self) -> None:
        """Every object that exists has been put, so the others went during the gap."""
        for ref in [ref for ref, each in self._current.items() if not each.is_listed]:
            self.delete(ref)
        self._period, self.changes = self._insert("periods", (now := self.now(), now)), 0

    def commit(self) -> None:
        """The period now reaches this moment."""
        if self._period is not None:
            self._end("periods", self._period, self.now())
        self._connection.commit()

    def _add(self, ref: Ref, manifest: Manifest, now: float) -> _Current:
        uid = manifest["metadata"].get("uid", "")
        row = self._insert("objects", (*ref, uid, *_parent_of(manifest), now, math.inf))
        current = self._current[ref] = _Current(row, uid)
        created = seconds_of(created_at(manifest))
        ended = now if waiting_of(manifest) else _placed_at(manifest)
        if not self.has_begun and created and ended and created <= ended:
            self._insert("waits", (row, created, min(ended, now), "unrecorded", ""))
        return current

    def _note_wait(self, current: _Current, manifest: Manifest, now: float) -> None:
        waiting = waiting_of(manifest)
        if current.wait and current.wait[1] != waiting:
            is_known = self.has_begun or waiting is not None
            ended = now if is_known else min(max(_placed_at(manifest) or 0, self._gap_began), now)
            self._end_wait(current.wait[0], ended)
            current.wait = None
        if waiting and current.wait is None:
            current.wait = self._insert("waits", (current.id, now, math.inf, *waiting)), waiting

    def _is_renewal(self, current: _Current, lease: Manifest) -> bool:
        """Leases are renewed every few seconds, and all that matters is that each renewal came in time."""
        rows = self._sql("SELECT part, '', data FROM versions WHERE id = ?", (current.parts[BODY][0],))
        was, now = joined(rows).get("spec", {}), lease.get("spec", {})
        before, after = (seconds_of(spec.get("renewTime")) for spec in (was, now))
        if before is None or after is None or not 0 < after - before <= now.get("leaseDurationSeconds", 0):
            return False
        earlier = changed(lease, spec={"renewTime": was["renewTime"]})
        return hash(split(earlier)[BODY]) == current.parts[BODY][1]

    def _insert(self, table: str, values: tuple[object, ...]) -> int:
        return self._sql(f"INSERT INTO {table} VALUES (NULL{', ?' * len(values)})", values).lastrowid or 0

    def _end(self, table: str, row: int, moment: float) -> None:
        self._sql(f"UPDATE {table} SET ended = ? WHERE id = ?", (moment, row))

    def _end_wait(self, row: int, moment: float) -> None:
        self._sql("UPDATE waits SET ended = max(began, ?) WHERE id = ?", (moment, row))


def _parent_of(manifest: Manifest) -> tuple[str, str]:
    parent = subject_of(manifest) if manifest["kind"] == "Event" else controller_of(manifest)
    return (parent[0], parent[2]) if parent else ("", "")


def _placed_at(manifest: Manifest) -> float | None:
    """Returns when a pod got its node, by the API server's clock."""
    is_placed = manifest["kind"] == "Pod" and node_of(manifest)
    return seconds_of(condition(manifest, "PodScheduled").get("lastTransitionTime")) if is_placed else None
