"""The scheduling loop: one attempt at a time, each followed by its writes in the background."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from debug_scheduler.engine.entry import Entry
from debug_scheduler.engine.placement import Placement
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.live.decision_log import log_decision
from debug_scheduler.live.metrics import Metrics
from debug_scheduler.live.sharing.clashes import Clashes
from debug_scheduler.live.sharing.rivals import Rivals
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.live.watching.pods import PodView
from debug_scheduler.live.writing.binder import Binder
from debug_scheduler.live.writing.failures import Failures
from debug_scheduler.live.writing.retry_lane import RetryLane
from debug_scheduler.live.writing.slots import Slot

# Enough to keep the API server busy. Running further ahead would only hold traces in memory,
# and make a pod of high priority queue behind writes that were decided before it came.
_WRITES_IN_FLIGHT = 32
_RETRIES_IN_FLIGHT = 4
# In a backlog, attempts run back to back for this long. Theirs and the writes' code then stay in the CPU's
# caches, and the API server gets its requests in batches.
_BURST_SECONDS = 0.02
_QUICK_GROUP = 64  # A larger one is tried on a thread, so that the Lease is renewed meanwhile.

_Decided = tuple[Entry, Decision, Placement | None]


@dataclass(frozen=True)
class _Contested:
    """The attempt chose a node that another scheduler may be giving away, and must be made again."""

    node: str


class Loop:
    def __init__(
        self,
        scheduler: Scheduler,
        lock: StateLock,
        binder: Binder,
        failures: Failures,
        metrics: Metrics,
        pods: PodView,
        rivals: Rivals,
        clashes: Clashes,
    ) -> None:
        self.listeners: list[Callable[[Decision], None]] = []  # Told of each decision once it is final.
        self.retries = metrics.state.retries = RetryLane(_RETRIES_IN_FLIGHT, lock.changed.set)
        self._scheduler, self._lock, self._metrics = scheduler, lock, metrics
        self._binder, self._failures = binder, failures
        self._pods, self._rivals, self._clashes = pods, rivals, clashes
        # Under a rate limit, more than a quarter of a second's worth would only wait, and delay a shutdown.
        qps = scheduler.settings.configuration.client_connection.qps
        self._slots = asyncio.Semaphore(
            min(_WRITES_IN_FLIGHT, max(int(qps / 4), 4)) if qps > 0 else _WRITES_IN_FLIGHT
        )

    async def run(self) -> None:
        """Until `stop`, and then until the writes in flight have ended."""
        async with asyncio.TaskGroup() as writes:
            burst_ends = 0.0
            while turn := await self._next_turn():
                entry, slot = turn
                while True:
                    began, slow = time.monotonic(), self._may_be_slow(entry)
                    decided = await self._lock.run(partial(self._decide, entry), slow=slow)
                    if not isinstance(decided, _Contested):
                        break
                    await self._rivals.give_way(entry, decided.node)
                if not decided:
                    slot.release()
                    continue
                self._metrics.algorithm_seconds.observe(time.monotonic() - began)
                writes.create_task(self._carry_out(*decided[0], slot, slow, began))
                for member in decided[1:]:
                    await self._slots.acquire()
                    writes.create_task(self._carry_out(*member, Slot(self._slots.release), slow, began))
                if time.monotonic() >= burst_ends:
                    await asyncio.sleep(0)  # Watches, probes and the Lease get their turn.
                    burst_ends = time.monotonic() + _BURST_SECONDS

    def stop(self) -> None:
        self._binder.stopping.set()
        self._lock.changed.set()

    async def _next_turn(self) -> tuple[Entry, Slot] | None:
        await self._slots.acquire()
        slot, queue = Slot(self._slots.release), self._scheduler.queue
        while not self._binder.stopping.is_set():
            self._lock.changed.clear()
            if not self._pods.is_current:
                await self._lock.changed.wait()
                continue
            if retry := self.retries.pop():
                slot.release()
                return retry
            entry, timer = await self._lock.quick(lambda: (queue.pop(), queue.next_timer()))
            if entry is None:
                self._rivals.renew_patience()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(None if timer is None else timer - time.monotonic()):
                        await self._lock.changed.wait()
            elif not self.retries.takes(entry):
                return entry, slot
        slot.release()
        return None

    def _may_be_slow(self, entry: Entry) -> bool:
        members = self._scheduler.members_of(entry.pod) or [entry]
        return len(members) > _QUICK_GROUP or any(self._scheduler.may_be_slow(each.pod) for each in members)

    def _decide(self, entry: Entry) -> list[_Decided] | _Contested:
        if self._scheduler.queue.entries.get(entry.pod.uid) is not entry:
            return []  # It was bound or deleted while this attempt waited for its turn.
        if members := self._scheduler.members_of(entry.pod):
            return self._decide_group(entry, members)
        decision = self._scheduler.attempt(entry.pod)
        if decision.node and self._rivals.contest(entry, decision.node):
            return _Contested(decision.node)
        if placement := self._scheduler.admit(decision):
            self._clashes.follow(placement)
        return [(entry, decision, placement)]

    def _decide_group(self, entry: Entry, members: list[Entry]) -> list[_Decided] | _Contested:
        if self._rivals.are_active(entry):
            trial = self._scheduler.try_group([each.pod for each in members])
            trial.give_back()
            for each in trial.placements if trial.is_enough else ():
                if self._rivals.contest(entry, each.node):
                    return _Contested(each.node)
        decided = self._scheduler.decide_group(entry, members)
        for _, _, placement in decided:
            if placement:
                self._clashes.follow(placement)
        return decided

    async def _carry_out(
        self,
        entry: Entry,
        decision: Decision,
        placement: Placement | None,
        slot: Slot,
        slow: bool,
        began: float,
    ) -> None:
        def on_final(went_well: bool) -> None:
            slot.release()
            self.retries.note(decision.pod, failed=not went_well)
            if placement is not None:
                self._metrics.attempted(decision, time.monotonic() - began)
            if decision.outcome is Outcome.SCHEDULED:
                self._metrics.bound(entry.attempts, time.monotonic() - entry.arrived)
            log_decision(decision, entry.attempts, time.monotonic() - entry.arrived)
            for listener in self.listeners:
                listener(decision)

        try:
            if placement is None:
                self._metrics.attempted(decision, time.monotonic() - began)
                on_final(await self._failures.report(decision, slot))
            else:
                await self._binder.place(placement, slot, slow, on_final)
        finally:
            slot.release()
