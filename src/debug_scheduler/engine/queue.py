"""The pending pods: ready, backing off, waiting for a change, or gated."""

import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import count
from typing import Any, TypeVar

from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.profile import Profile
from debug_scheduler.framework.cycle import PluginError, guarded
from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.framework.verdicts import Failure, unresolvable
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod

T = TypeVar("T")

# A pod is retried this often even if no hint fires, in case one is wrong.
LONGEST_REST = 300.0


class Place(StrEnum):
    """The first four are kube-scheduler's `queue` label."""

    ACTIVE = "active"
    BACKOFF = "backoff"
    UNSCHEDULABLE = "unschedulable"
    GATED = "gated"
    IN_FLIGHT = "in flight"


@dataclass(slots=True, eq=False)
class Entry:
    pod: Pod
    profile: Profile
    arrived: float
    place: Place = Place.IN_FLIGHT
    attempts: int = 0
    backoff_ends: float = 0.0
    may_skip_backoff: bool = False
    blockers: frozenset[str] = frozenset()
    gate: Failure | None = None
    error: PluginError | None = None  # From PreEnqueue or QueueSort.
    held: bool = False  # Its last failure is still being written.
    woken: bool = False  # Something that may help it happened while it was held or in flight.
    ticket: int = -1  # Heap items with another ticket are stale.
    filed: tuple[tuple[Plugin, Hashable], ...] = ()

    @property
    def is_idle(self) -> bool:
        """No attempt or write of ours is under way."""
        return not self.held and self.place is not Place.IN_FLIGHT


class _Heap:
    """Entries leave by taking a new ticket; their old items are dropped when met, or when they pile up."""

    def __init__(self) -> None:
        self._items: list[tuple[Any, int, Entry]] = []
        self._tidy_at = 1024

    def push(self, key: Any, entry: Entry) -> None:
        if len(self._items) >= self._tidy_at:
            self._items = [item for item in self._items if item[1] == item[2].ticket]
            heapq.heapify(self._items)
            self._tidy_at = 2 * len(self._items) + 1024
        heapq.heappush(self._items, (key, entry.ticket, entry))

    def first(self) -> tuple[Any, Entry] | None:
        while self._items:
            key, ticket, entry = self._items[0]
            if ticket == entry.ticket:
                return key, entry
            heapq.heappop(self._items)
        return None


class Queue:
    def __init__(self, cluster: Cluster, now: Callable[[], float]) -> None:
        self.entries: dict[str, Entry] = {}  # By UID.
        self.sizes: Counter[Place] = Counter()
        self.backoff = 1.0, 10.0  # The first and the longest, in seconds.
        self._cluster, self._now = cluster, now
        self._tickets = count()
        self._faulty, self._active, self._eager, self._timers = _Heap(), _Heap(), _Heap(), _Heap()
        self._parked: dict[Plugin, dict[Hashable, dict[Entry, None]]] = {}

    def add(self, pod: Pod, profile: Profile) -> None:
        entry = self.entries[pod.uid] = Entry(pod, profile, self._now())
        self.sizes[entry.place] += 1
        self._enqueue(entry)

    def remove(self, uid: str) -> None:
        if entry := self.entries.pop(uid, None):
            self._move(entry, Place.IN_FLIGHT)
            self.sizes[Place.IN_FLIGHT] -= 1

    def pop(self) -> Entry | None:
        """The next pod to try. With none ready, one that is only backing off need not wait."""
        now = self._now()
        while (due := self._timers.first()) and due[0] <= now:
            self._enqueue(due[1])
        first = self._faulty.first() or self._active.first() or self._eager.first()
        if first is None:
            return None
        entry = first[1]
        self._move(entry, Place.IN_FLIGHT)
        self._cluster.nodes.epoch += 1
        entry.attempts, entry.woken = entry.attempts + 1, False
        return entry

    def next_timer(self) -> float | None:
        """When `pop` should be called again, at the latest."""
        due = self._timers.first()
        return due[0] if due else None

    def hold(self, entry: Entry, blockers: frozenset[str] | None, *, may_skip_backoff: bool) -> None:
        """After a failure. The pod waits for a hint from its `blockers`, or with None only for its backoff.

        Hints count from now, but it is not tried before `release`.
        """
        first, longest = self.backoff
        entry.backoff_ends = self._now() + min(first * 2 ** min(entry.attempts - 1, 40), longest)
        entry.may_skip_backoff, entry.held = may_skip_backoff, True
        entry.woken = entry.woken or blockers is None
        self._park(entry, Place.UNSCHEDULABLE, blockers or frozenset())

    def release(self, entry: Entry, *, retry: bool = False) -> None:
        if self.entries.get(entry.pod.uid) is not entry:
            return
        entry.held = False
        if retry:
            entry.may_skip_backoff = False
        if retry or entry.woken:
            self.wake(entry)
        else:
            self._timers.push(self._now() + LONGEST_REST, entry)

    def wake(self, entry: Entry) -> None:
        """Something has happened that may help the pod."""
        if not entry.is_idle:
            entry.woken = True
        elif entry.place in (Place.UNSCHEDULABLE, Place.GATED):
            self._enqueue(entry)

    def reconsider(self, entry: Entry) -> None:
        """The pod or its profile has changed, so its gates and its place in the order may have too."""
        if entry.place in (Place.ACTIVE, Place.BACKOFF):
            self._enqueue(entry)
        else:
            self.wake(entry)

    def reorder(self) -> None:
        """After a change of profiles. Two QueueSort plugins' keys may not be comparable."""
        self._active, self._eager = _Heap(), _Heap()
        for entry in self.entries.values():
            self.reconsider(entry)

    def notice(self, change: Change) -> None:
        if change.kind is kinds.NODE and change.old is None:
            helped = [entry for entry in self.entries.values() if entry.place is Place.UNSCHEDULABLE]
        else:
            helped = list(self._hinted(change)) if self._parked else []
        for entry in helped:
            self.wake(entry)

    def _hinted(self, change: Change) -> Iterator[Entry]:
        for plugin, groups in self._parked.items():
            if change.kind in plugin.watches and (
                hint := _ask(lambda _: True, plugin.hint, change, self._cluster)
            ):
                for entries in groups.values():
                    if _ask(True, hint, next(iter(entries)).pod):
                        yield from entries

    def _enqueue(self, entry: Entry) -> None:
        """A pod on which a plugin raises is still lined up, so that its attempt can report the error."""
        entry.gate = entry.error = None
        [(name, sorter)] = entry.profile.at[Point.QUEUE_SORT].items()
        try:
            entry.gate = _gate(entry.profile, entry.pod, self._cluster)
            key = None if entry.gate else guarded(Point.QUEUE_SORT, name, sorter.sort_key, entry.pod)
        except PluginError as error:
            key, entry.error = 0, error
        if entry.gate is not None:
            self._park(entry, Place.GATED, frozenset([entry.gate.plugin]))
            self._timers.push(self._now() + LONGEST_REST, entry)
            return
        if entry.backoff_ends <= self._now():
            self._move(entry, Place.ACTIVE)
            (self._faulty if entry.error else self._active).push(key, entry)
            return
        self._move(entry, Place.BACKOFF)
        self._timers.push(entry.backoff_ends, entry)
        if entry.may_skip_backoff and not entry.error:
            self._eager.push(key, entry)

    def _park(self, entry: Entry, place: Place, blockers: frozenset[str]) -> None:
        self._move(entry, place)
        # An extender gives no hints, so any change to a node or departure of a pod may help.
        plugins = {entry.profile.plugins.get(name, _UNKNOWN) for name in blockers}
        entry.blockers = blockers
        entry.filed = tuple((plugin, _ask(entry.pod.uid, plugin.hint_key, entry.pod)) for plugin in plugins)
        for plugin, key in entry.filed:
            self._parked.setdefault(plugin, {}).setdefault(key, {})[entry] = None

    def _move(self, entry: Entry, place: Place) -> None:
        for plugin, key in entry.filed:
            groups = self._parked[plugin]
            del groups[key][entry]
            if not groups[key]:
                del groups[key]
            if not groups:
                del self._parked[plugin]
        self.sizes[entry.place] -= 1
        self.sizes[place] += 1
        entry.place, entry.filed, entry.ticket = place, (), next(self._tickets)


class _Unknown(Plugin):
    name = ""
    watches = (kinds.NODE, kinds.POD)

    def hint(self, change: Change, cluster: Cluster) -> Callable[[Pod], bool] | None:
        return None if change.old is None else super().hint(change, cluster)

    def hint_key(self, pod: Pod) -> Hashable:
        return None


_UNKNOWN = _Unknown()


def _gate(profile: Profile, pod: Pod, cluster: Cluster) -> Failure | None:
    for name, plugin in profile.at[Point.PRE_ENQUEUE].items():
        if rejection := guarded(Point.PRE_ENQUEUE, name, plugin.pre_enqueue, pod, cluster):
            return Failure(name, rejection)
    return None


def gate_of(profile: Profile, pod: Pod, cluster: Cluster) -> Failure | None:
    """PreEnqueue: what keeps the pod from being judged at all."""
    try:
        return _gate(profile, pod, cluster)
    except PluginError as error:
        return Failure(error.plugin, unresolvable("PluginError", str(error)))


def _ask(fallback: Any, question: Callable[..., T], *arguments: Any) -> T:
    """A hint that raises costs at most a needless retry, whose attempt will show the error."""
    try:
        return question(*arguments)
    except Exception:
        return fallback  # type: ignore[no-any-return]
