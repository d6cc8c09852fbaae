"""Reads a history: the cluster at one time, one object's versions, and the waits."""

import contextlib
import itertools
import math
import sqlite3
import time
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from operator import itemgetter
from typing import NamedTuple

from debug_scheduler.documents.reading import PathName
from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.durations import timestamp
from debug_scheduler.objects import events
from debug_scheduler.objects.clock import seconds_of
from debug_scheduler.objects.history.database import HEADER_KIND, is_blank, is_history, opened
from debug_scheduler.objects.history.parts import joined
from debug_scheduler.objects.history.times import local_time
from debug_scheduler.objects.history.waiting import State
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref

_LAG_SECONDS = 3  # A running recorder has written all that is older than this.
_OBJECT = "o.id, o.kind, o.namespace, o.name, o.uid, o.parent_kind, o.parent_name, o.began, o.ended"
_ORDER = {name: place for place, name in enumerate(kinds.BY_NAME)}


class Period(NamedTuple):
    began: float
    ended: float

    @property
    def seconds(self) -> float:
        return self.ended - self.began


class RecordedObject(NamedTuple):
    """One object, from when the recorder first saw it until it was gone. Another may reuse its name."""

    id: int
    kind: str
    namespace: str
    name: str
    uid: str
    parent_kind: str  # Of its controller, or of what an Event is about.
    parent_name: str
    began: float
    ended: float  # Infinite if it still existed at the end of the history.

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.namespace, self.name)

    @property
    def parent(self) -> Ref | None:
        return Ref(self.parent_kind, self.namespace, self.parent_name) if self.parent_name else None


class Wait(NamedTuple):
    """A stretch during which an object waited for one thing."""

    object: int
    began: float
    ended: float  # Infinite if it lasted to the end of the history.
    state: State
    message: str


def just_before(moment: float) -> float:
    return math.nextafter(moment, 0)


@contextlib.contextmanager
def open_history(path: PathName, moment: float | None = None) -> Iterator["History"]:
    """If a running recorder is about to reach `moment`, this waits for it."""
    while True:
        with opened(path) as connection:
            history = History(connection, str(path))
            if moment is None or not history.ended < moment <= time.time() < history.ended + _LAG_SECONDS:
                yield history
                return
        time.sleep(0.2)


def has_begun(path: PathName) -> bool:
    if not is_history(path):
        return False
    with opened(path) as connection:
        return bool(_periods_in(connection))


def _periods_in(connection: sqlite3.Connection) -> list[Period]:
    query = "SELECT began, ended FROM periods ORDER BY id"
    return [] if is_blank(connection) else list(map(Period._make, connection.execute(query)))


class History:
    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self._sql, self.name = connection.execute, name
        self.periods = _periods_in(connection)
        if not self.periods:
            raise UserError(f"{name}: holds nothing yet, since its recorder has not read the whole cluster")
        self.began, self.ended = self.periods[0].began, self.periods[-1].ended
        self.gaps = [Period(one.ended, two.began) for one, two in itertools.pairwise(self.periods)]

    def period_at(self, moment: float) -> Period | None:
        return next((each for each in self.periods if each.began <= moment <= each.ended), None)

    def gap_at(self, moment: float) -> Period | None:
        return next((each for each in self.gaps if each.began < moment < each.ended), None)

    def snapshot_at(self, moment: float) -> Manifest:
        """Returns the document that `snapshot` would have written then."""
        self._check(moment)
        rows = self._sql(
            "SELECT v.object, o.kind, o.namespace, o.name, v.part, v.resource_version, v.data "
            "FROM versions v INDEXED BY versions_by_end JOIN objects o ON o.id = v.object "
            "WHERE v.ended > ?1 AND v.began <= ?1 ORDER BY v.object, v.id",
            (moment,),
        )
        header: Manifest = {}
        found: list[tuple[tuple[int, str], Manifest]] = []
        happened = found.copy()
        for (_, kind, namespace, name), parts in itertools.groupby(rows, itemgetter(0, 1, 2, 3)):
            manifest = joined(part[4:] for part in parts)
            if kind == HEADER_KIND:
                header = {key: value for key, value in manifest.items() if key != "metadata"}
                continue
            if kind == kinds.LEASE.name:
                _renew_by(manifest, moment)
            place = _ORDER.get(kind, len(_ORDER)), f"{namespace}/{name}"
            (happened if kind == kinds.EVENT.name else found).append((place, manifest))
        items, told = ([each for _, each in sorted(part, key=itemgetter(0))] for part in (found, happened))
        taken_at = timestamp(datetime.fromtimestamp(moment, UTC))
        return header | {"takenAt": taken_at, "items": items + events.newest(told)}

    def _check(self, moment: float) -> None:
        if self.period_at(moment):
            return
        if gap := self.gap_at(moment):
            raise UserError(
                f"{self.name}: {local_time(moment)} is in a gap: nothing was recorded from "
                f"{local_time(gap.began)} to {local_time(math.ceil(gap.ended))}. Choose a time outside it."
            )
        raise UserError(
            f"{self.name}: {local_time(moment)} is {'before' if moment < self.began else 'after'} "
            f"the history, which runs from {local_time(math.ceil(self.began))} to {local_time(self.ended)}"
        )

    def objects(self, **wanted: str | None) -> list[RecordedObject]:
        """Returns those with these values in their columns, oldest first. None matches anything."""
        given = {column: value for column, value in wanted.items() if value is not None}
        tests = " AND ".join(["1", *(f"o.{column} = :{column}" for column in given)])
        given = {column: value.encode(errors="replace").decode() for column, value in given.items()}
        rows = self._sql(f"SELECT {_OBJECT} FROM objects o WHERE {tests} ORDER BY o.id", given)
        return list(map(RecordedObject._make, rows))

    def controllers(self) -> dict[Ref, Ref]:
        """Returns the controller of each object, other than a pod, that has one."""
        rows = self._sql(
            "SELECT kind, namespace, name, parent_kind, parent_name FROM objects "
            "WHERE parent_name != '' AND kind NOT IN ('Pod', 'Event')"
        )
        return {Ref(*row[:3]): Ref(row[3], row[1], row[4]) for row in rows}

    def manifest_at(self, subject: RecordedObject, moment: float) -> Manifest | None:
        rows = self._sql(
            "SELECT part, resource_version, data FROM versions INDEXED BY versions_by_object "
            "WHERE object = ?1 AND began <= ?2 AND ended > ?2 ORDER BY id",
            (subject.id, moment),
        ).fetchall()
        return joined(rows) if rows and moment >= self.began else None

    def last_manifest(self, subject: RecordedObject) -> Manifest:
        last = self._sql(
            "SELECT part, resource_version, data FROM versions INDEXED BY versions_by_object "
            "WHERE object = ? AND ended = ? ORDER BY id",
            (subject.id, subject.ended),
        )
        return joined(last)

    def changes_of(self, subject: RecordedObject) -> list[float]:
        """Returns the times at which a new version of the object was seen."""
        rows = self._sql("SELECT DISTINCT began FROM versions WHERE object = ? ORDER BY 1", (subject.id,))
        return [moment for (moment,) in rows]

    def changes_in(self, period: Period, kind_names: Collection[str]) -> list[tuple[float, RecordedObject]]:
        """Returns each time that an object came, changed or went, after the period's start, oldest first."""
        rows = self._sql(
            f"SELECT v.began, v.ended, {_OBJECT} "
            "FROM versions v INDEXED BY versions_by_end JOIN objects o ON o.id = v.object "
            "WHERE v.ended > ?1 AND v.began <= ?2 AND (v.began > ?1 OR v.ended <= ?2)",
            period,
        )
        found = {
            moment: RecordedObject._make(row[2:])
            for row in rows
            for moment in row[:2]
            if row[3] in kind_names and period.began < moment <= period.ended
        }
        return sorted(found.items())

    def waits_of(self, subject: RecordedObject) -> list[Wait]:
        query = "SELECT object, began, ended, state, message FROM waits WHERE object = ? ORDER BY id"
        return list(map(Wait._make, self._sql(query, (subject.id,))))

    def waits(self, since: float, namespace: str | None) -> Iterator[tuple[RecordedObject, list[Wait]]]:
        """Yields each object that still waited after `since`, with all of its stretches."""
        rows = self._sql(
            f"SELECT w.object, w.began, w.ended, w.state, w.message, {_OBJECT} "
            "FROM waits w JOIN objects o ON o.id = w.object WHERE o.ended > ?1 "
            "AND (?2 IS NULL OR o.namespace = ?2) ORDER BY w.object, w.id",
            (since, namespace and namespace.encode(errors="replace").decode()),
        )
        for _, grouped in itertools.groupby(rows, itemgetter(0)):
            own = list(grouped)
            if own[-1][2] > since:
                yield RecordedObject._make(own[0][5:]), [Wait._make(row[:5]) for row in own]


def _renew_by(lease: Manifest, moment: float) -> None:
    """Renewals that come in time share one version, which holds the last of them."""
    if (seconds_of(lease.get("spec", {}).get("renewTime")) or 0) > moment:
        lease["spec"]["renewTime"] = timestamp(datetime.fromtimestamp(moment, UTC))
