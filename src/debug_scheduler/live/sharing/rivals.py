"""Gives way to other schedulers' pending pods, since they cannot see what we are about to bind."""

import asyncio
import math
import random
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from debug_scheduler.engine.contention import Contention
from debug_scheduler.engine.entry import Entry
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.live.metrics import Metrics
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.model.pod import Pod

# The longest wait in all, between two moments when our queue is empty. It varies, so that two schedulers
# that give way to each other do not go on at the same moment.
_PATIENCE_SECONDS = 0.6, 0.8
_SILENT_SECONDS = 1.0  # A scheduler that neither got nor tried a pod for this long is absent or stuck.
_BURST_SECONDS = 0.1  # A pod that was tried this recently is likely to be followed by one like it.
_POLL_SECONDS = 0.01
_MOST_PODS, _MOST_SHAPES = 200, 16  # That one placement is checked against.
# With no victim left, a scheduler that lives binds within its longest backoff and a failover.
_IDLE_NOMINATION_SECONDS = 30.0


@dataclass(slots=True)
class _Backlog:
    """The pods that one scheduler has yet to try, by UID."""

    untried: dict[str, Pod] = field(default_factory=dict)
    changed_at: float = -math.inf


class Rivals:
    def __init__(self, scheduler: Scheduler, lock: StateLock, metrics: Metrics) -> None:
        self._scheduler, self._lock, self._metrics = scheduler, lock, metrics
        self._backlogs: dict[str, _Backlog] = {}  # By the scheduler's name.
        self._just_tried: deque[tuple[float, Pod]] = deque(maxlen=_MOST_PODS)
        self._patience = self._waited = 0.0
        self.renew_patience()

    def observe(self, pod: Pod) -> None:
        """Takes in a version of any pod, once the scheduler has been offered it if it is pending."""
        if not pod.node_name and pod.uid in self._scheduler.foreign and _is_untried(pod):
            backlog = self._backlogs.setdefault(pod.scheduler_name, _Backlog())
            if pod.uid not in backlog.untried:
                backlog.changed_at = time.monotonic()
            backlog.untried[pod.uid] = pod
        elif (theirs := self._backlogs.get(pod.scheduler_name)) and (tried := theirs.untried.get(pod.uid)):
            theirs.changed_at = time.monotonic()
            self._just_tried.append((theirs.changed_at, tried))
            self.forget(pod.uid)

    def forget(self, uid: str) -> None:
        for name, backlog in list(self._backlogs.items()):
            if backlog.untried.pop(uid, None) and not backlog.untried:
                del self._backlogs[name]

    def renew_patience(self) -> None:
        """Our queue is empty, so no pod that was held up is still there to be held up again."""
        self._patience, self._waited = random.uniform(*_PATIENCE_SECONDS), 0.0

    def are_active(self, entry: Entry) -> bool:
        return self._waited < self._patience and any(self._rivals(is_retry=entry.attempts > 1))

    def contest(self, entry: Entry, node: str) -> bool:
        """Whether binding the pod now would take a place that another scheduler may be giving away."""
        if self._waited >= self._patience:
            return False
        rivals = islice(self._rivals(is_retry=entry.attempts > 1), _MOST_PODS)
        shapes: list[Pod] = []
        for rival in rivals:
            if len(shapes) == _MOST_SHAPES:
                break
            if not any(
                rival.priority == other.priority and not rival.differs_from(other) for other in shapes
            ):
                shapes.append(rival)
                if Contention(self._scheduler, entry.profile).takes_place_of(entry.pod.on(node), rival):
                    return True
        return False

    async def give_way(self, entry: Entry, node: str) -> None:
        """Returns once the place is no longer contested. No other pod is tried meanwhile, so order holds."""
        began, before = time.monotonic(), self._waited
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._waited = before + time.monotonic() - began
            if not await self._lock.quick(partial(self.contest, entry, node)):
                break
        self._metrics.giving_way_seconds.inc(time.monotonic() - began)

    async def drop_idle_nominations(self) -> None:
        """Runs until cancelled. A scheduler that has gone must not keep a node's room for good."""
        scheduler, cluster = self._scheduler, self._scheduler.cluster
        idle_since: dict[tuple[str, str], float] = {}

        def sweep() -> None:
            nonlocal idle_since
            now = time.monotonic()
            idle_since = {
                (uid, pod.node_name): idle_since.get((uid, pod.node_name), now)
                for uid, pod in cluster.nominated.items()
                if uid in scheduler.foreign
                and not any(other.terminating for other in cluster.pods_on(pod.node_name))
            }
            for (uid, _), since in idle_since.items():
                if now - since >= _IDLE_NOMINATION_SECONDS:
                    scheduler.drop_nomination(scheduler.foreign[uid])

        while True:
            await asyncio.sleep(_IDLE_NOMINATION_SECONDS / 10)
            self._lock.apply(sweep)

    def _rivals(self, *, is_retry: bool) -> Iterator[Pod]:
        now = time.monotonic()
        for backlog in self._backlogs.values():
            if now - backlog.changed_at < _SILENT_SECONDS:
                yield from backlog.untried.values()
        while self._just_tried and now - self._just_tried[0][0] > _BURST_SECONDS:
            self._just_tried.popleft()
        if self._waited < self._patience / 2:  # The rest is kept for pods that exist.
            yield from (pod for _, pod in self._just_tried)
        if is_retry:  # What woke our pod, such as a new node, has woken theirs too.
            nominated = self._scheduler.cluster.nominated
            failed = (pod for pod in self._scheduler.foreign.values() if pod.scheduled and not pod.spec.gates)
            yield from (pod for pod in failed if pod.uid not in nominated)


def _is_untried(pod: Pod) -> bool:
    return not pod.spec.gates and (pod.scheduled is None or pod.scheduled.reason == "SchedulingGated")
