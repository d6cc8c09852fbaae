"""The pending pods: ready, backing off, waiting for a change, or gated."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.config.catalog import Point
from debug_scheduler.engine import queue_events
from debug_scheduler.engine.entry import Entry, QueueState
from debug_scheduler.engine.parking import Parking
from debug_scheduler.engine.profile import Profile
from debug_scheduler.framework.cycle import Cycle, PluginError, guarded
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.framework.hints import Obstacles
from debug_scheduler.framework.verdicts import PluginRejection, unresolvable
from debug_scheduler.model.groups import GroupKey
from debug_scheduler.model.pod import Pod

# A pod is retried this often even if no hint fires, in case one is wrong.
RETRY_SECONDS = 300.0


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
    def __init__(self, cluster: Cluster, now: Callable[[], float], cycle: Callable[[Pod], Cycle]) -> None:
        self.entries: dict[str, Entry] = {}  # By UID.
        self.groups: dict[GroupKey, dict[str, Entry]] = {}  # Those entries that belong to one, by UID.
        self.sizes: Counter[QueueState] = Counter()
        self.incoming: Counter[tuple[str, str]] = Counter()  # By kube-scheduler's `event` and `queue`.
        self.backoff = 1.0, 10.0  # The first and the longest, in seconds.
        self._cluster, self._now = cluster, now
        self._tickets = count()
        self._faulty, self._active, self._erred = _Heap(), _Heap(), _Heap()
        self._eager, self._timers, self._unfinished = _Heap(), _Heap(), _Heap()
        self._last_erred = False
        self._parking = Parking(cluster, cycle, self._tickets)

    def add(self, pod: Pod, profile: Profile) -> None:
        entry = self.entries[pod.uid] = Entry(pod, profile, self._now())
        self.sizes[entry.state] += 1
        self._join(entry)
        self._enqueue(entry, queue_events.ADDED)

    def remove(self, uid: str) -> None:
        if entry := self.entries.pop(uid, None):
            self._move(entry, QueueState.IN_FLIGHT)
            self.sizes[QueueState.IN_FLIGHT] -= 1
            self._leave(entry)

    def regroup(self, entry: Entry, pod: Pod) -> None:
        """A new version of the pod is in another group."""
        self._leave(entry)
        entry.pod = pod
        self._join(entry)
        self.reconsider(entry, queue_events.FORCED)

    def _join(self, entry: Entry) -> None:
        if group := entry.pod.group:
            self.groups.setdefault(group, {})[entry.pod.uid] = entry

    def _leave(self, entry: Entry) -> None:
        if group := entry.pod.group:
            del self.groups[group][entry.pod.uid]
            if not self.groups[group]:
                del self.groups[group]

    def pop(self) -> Entry | None:
        """The next pod to try. With none ready, one that is only backing off need not wait."""
        for helped, event in self._parking.helped_by_new_nodes(self.entries.values()):
            self.wake(helped.pod.uid, event)
        now = self._now()
        while (due := self._timers.first()) and due[0] <= now:
            was_backing_off = due[1].state is QueueState.BACKOFF
            self._enqueue(due[1], queue_events.BACKOFF_OVER if was_backing_off else queue_events.TIMED_OUT)
        first = (
            self._faulty.first() or self._unfinished.first() or self._first_active() or self._eager.first()
        )
        if first is None:
            return None
        entry = first[1]
        if entry.state is QueueState.BACKOFF:
            self.incoming[queue_events.BACKOFF_SKIPPED, QueueState.ACTIVE.value] += 1
        self.take(entry)
        self._cluster.nodes.epoch += 1
        self._last_erred = entry.erred
        return entry

    def take(self, entry: Entry) -> None:
        """Begins an attempt, whether or not it is the pod's turn."""
        self._move(entry, QueueState.IN_FLIGHT)
        entry.attempts, entry.woken = entry.attempts + 1, False

    def put_off(self, entry: Entry) -> None:
        """Ends its turn with no attempt. Another member of its group will bring one."""
        entry.attempts -= 1
        self._park(entry, QueueState.UNSCHEDULABLE, frozenset())
        self._timers.push(self._now() + RETRY_SECONDS, entry)

    def reconsider_group(self, group: GroupKey, event: str) -> None:
        for entry in list(self.groups.get(group, {}).values()):
            if entry.pod.uid not in self._cluster.pods:
                self.reconsider(entry, event)

    def next_timer(self) -> float | None:
        """When `pop` should be called again, at the latest."""
        due = self._timers.first()
        return due[0] if due else None

    def hold(self, decision: Decision, *, may_skip_backoff: bool, missed_hints: bool = False) -> None:
        """After a failure. The pod waits for a hint; after an error or `missed_hints`, for its backoff.

        Hints count from now, but it is not tried before `release`.
        """
        entry, trace = self.entries.get(decision.pod.uid), decision.trace
        if entry is None:
            return
        first, longest = self.backoff
        entry.backoff_ends = self._now() + min(first * 2 ** min(entry.attempts - 1, 40), longest)
        entry.held, entry.erred = True, decision.outcome is Outcome.ERROR
        entry.may_skip_backoff = may_skip_backoff and not entry.erred
        entry.wants_nodes = trace.refusal is None or trace.selected is not None  # Not refused at PreFilter.
        blockers = decision.rejected_by
        if entry.erred or missed_hints:
            entry.woken, blockers = True, frozenset()
        obstacles = decision.cycle.kept(Obstacles)  # The plugins that defeated its preemption.
        self._park(entry, QueueState.UNSCHEDULABLE, blockers, obstacles.plugins if obstacles else ())

    def release(self, uid: str, *, retry: bool = False) -> None:
        if (entry := self.entries.get(uid)) is None:
            return
        entry.held = False
        if retry:
            entry.may_skip_backoff = False
        if retry or entry.woken:
            self.wake(uid, queue_events.FAILED)
        else:
            self.incoming[queue_events.FAILED, QueueState.UNSCHEDULABLE.value] += 1
            self._timers.push(self._now() + RETRY_SECONDS, entry)

    def wake(self, uid: str, event: str = queue_events.FORCED) -> None:
        """Something has happened that may help the pod."""
        if (entry := self.entries.get(uid)) is None:
            return
        if not entry.is_idle:
            entry.woken = True
        elif entry.state in (QueueState.UNSCHEDULABLE, QueueState.GATED):
            self._enqueue(entry, event)

    def reconsider(self, entry: Entry, event: str) -> None:
        """The pod or its profile has changed, so its gates and its place in the order may have too."""
        if entry.state in (QueueState.ACTIVE, QueueState.BACKOFF):
            self._enqueue(entry, event)
        else:
            self._parking.unfile(entry)  # While held, it must not answer for pods that it used to resemble.
            self.wake(entry.pod.uid, event)

    def reorder(self) -> None:
        """After a change of profiles. Two QueueSort plugins' keys may not be comparable."""
        self._active, self._erred, self._eager, self._unfinished = _Heap(), _Heap(), _Heap(), _Heap()
        for entry in self.entries.values():
            self.reconsider(entry, queue_events.FORCED)

    def notice(self, change: Change, may_skip_backoff: bool = True) -> None:
        """Wakes the pods that the change could help."""
        if helped := self._parking.helped_by(change):
            event = queue_events.of_change(change)
            for entry in helped:
                entry.may_skip_backoff &= may_skip_backoff
                self.wake(entry.pod.uid, event)

    def _first_active(self) -> tuple[Any, Entry] | None:
        """Retries after errors take at most every second turn, so that they can starve nobody."""
        sound, erred = self._active.first(), self._erred.first()
        if sound is None or erred is None:
            return sound or erred
        is_ahead = (erred[0], erred[1].ticket) < (sound[0], sound[1].ticket)
        return erred if is_ahead and not self._last_erred else sound

    def _enqueue(self, entry: Entry, event: str) -> None:
        """A pod on which a plugin raises is still lined up, so that its attempt can report the error."""
        entry.gate = entry.error = None
        [(name, sorter)] = entry.profile.at[Point.QUEUE_SORT].items()
        try:
            entry.gate = _gate(entry.profile, entry.pod, self._cluster)
            key = None if entry.gate else guarded(Point.QUEUE_SORT, name, sorter.sort_key, entry.pod)
        except PluginError as error:
            key, entry.error = 0, error
        former = entry.state
        if entry.gate is not None:
            self._park(entry, QueueState.GATED, frozenset([entry.gate.plugin]))
            self._timers.push(self._now() + RETRY_SECONDS, entry)
        elif entry.backoff_ends <= self._now():
            self._move(entry, QueueState.ACTIVE)
            is_urgent = entry.pod.group is not None and self._cluster.groups.is_unfinished(entry.pod)
            line = self._unfinished if is_urgent else self._erred if entry.erred else self._active
            (self._faulty if entry.error else line).push(key, entry)
        else:
            self._move(entry, QueueState.BACKOFF)
            self._timers.push(entry.backoff_ends, entry)
            if entry.may_skip_backoff and not entry.error:
                self._eager.push(key, entry)
        if entry.state is not former:  # kube-scheduler counts a gated pod as unschedulable here.
            self.incoming[event, (QueueState.UNSCHEDULABLE if entry.gate else entry.state).value] += 1

    def _park(
        self, entry: Entry, state: QueueState, blockers: frozenset[str], obstacles: Iterable[str] = ()
    ) -> None:
        self._move(entry, state)
        entry.blockers = blockers
        self._parking.file(entry, blockers.union(obstacles))

    def _move(self, entry: Entry, state: QueueState) -> None:
        self._parking.unfile(entry)
        self.sizes[entry.state] -= 1
        self.sizes[state] += 1
        entry.state, entry.ticket = state, next(self._tickets)


def _gate(profile: Profile, pod: Pod, cluster: Cluster) -> PluginRejection | None:
    for name, plugin in profile.at[Point.PRE_ENQUEUE].items():
        if rejection := guarded(Point.PRE_ENQUEUE, name, plugin.pre_enqueue, pod, cluster):
            return PluginRejection(name, rejection)
    return None


def gate_of(profile: Profile, pod: Pod, cluster: Cluster) -> PluginRejection | None:
    """PreEnqueue: what keeps the pod from being judged at all."""
    try:
        return _gate(profile, pod, cluster)
    except PluginError as error:
        return PluginRejection(error.plugin, unresolvable("PluginError", str(error)))
