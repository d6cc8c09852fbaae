"""The scheduling loop: one attempt at a time, each followed by its writes in the background."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import partial

from debug_scheduler.engine.placement import Placement
from debug_scheduler.engine.queue import Entry
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.live.effects import Effects
from debug_scheduler.live.metrics import Metrics
from debug_scheduler.live.turns import Turns

# Enough to keep the API server busy. Running further ahead would only hold traces in memory,
# and make a pod of high priority queue behind writes that were decided before it came.
_WRITES_IN_FLIGHT = 48
# In a backlog, attempts run back to back for this long. Theirs and the writes' code then stay in the CPU's
# caches, and the API server gets its requests in batches.
_BURST_SECONDS = 0.02


class Loop:
    def __init__(self, scheduler: Scheduler, turns: Turns, effects: Effects, metrics: Metrics) -> None:
        self.listeners: list[Callable[[Decision], None]] = []  # Told of each decision once it is final.
        self._scheduler, self._turns, self._effects, self._metrics = scheduler, turns, effects, metrics
        # Under a rate limit, more than a quarter of a second's worth would only wait, and delay a shutdown.
        qps = scheduler.settings.configuration.client_connection.qps
        self._slots = asyncio.Semaphore(
            min(_WRITES_IN_FLIGHT, max(int(qps / 4), 4)) if qps > 0 else _WRITES_IN_FLIGHT
        )

    async def run(self) -> None:
        """Until `stop`, and then until the writes in flight have ended."""
        async with asyncio.TaskGroup() as writes:
            burst_ends = 0.0
            while True:
                await self._slots.acquire()
                entry = await self._next_entry()
                if entry is None:
                    self._slots.release()
                    return
                began, slow = time.monotonic(), self._scheduler.may_be_slow(entry.pod)
                decide = partial(self._decide, entry)
                decided = await self._turns.slow(decide) if slow else decide()
                if decided is None:
                    self._slots.release()
                    continue
                decision, placement = decided
                self._metrics.algorithm_seconds.observe(time.monotonic() - began)
                writes.create_task(self._carry_out(entry, decision, placement, slow, began))
                if time.monotonic() >= burst_ends:
                    await asyncio.sleep(0)  # Watches, probes and the Lease get their turn.
                    burst_ends = time.monotonic() + _BURST_SECONDS

    def stop(self) -> None:
        self._effects.stopping.set()
        self._turns.changed.set()

    async def _next_entry(self) -> Entry | None:
        queue = self._scheduler.queue
        while not self._effects.stopping.is_set():
            self._turns.changed.clear()
            entry, timer = await self._turns.quick(lambda: (queue.pop(), queue.next_timer()))
            if entry is not None:
                return entry
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(None if timer is None else timer - time.monotonic()):
                    await self._turns.changed.wait()
        return None

    def _decide(self, entry: Entry) -> tuple[Decision, Placement | None] | None:
        if self._scheduler.queue.entries.get(entry.pod.uid) is not entry:
            return None  # It was bound or deleted while this attempt waited for its turn.
        decision = self._scheduler.attempt(entry.pod)
        return decision, self._scheduler.admit(decision)

    async def _carry_out(
        self, entry: Entry, decision: Decision, placement: Placement | None, slow: bool, began: float
    ) -> None:
        holds_slot = True

        def free_slot() -> None:
            nonlocal holds_slot
            if holds_slot:
                holds_slot = False
                self._slots.release()

        def start_waiting() -> None:
            decision.trace.pack()
            free_slot()

        try:
            if placement is None:
                self._metrics.attempted(decision, time.monotonic() - began)
                await self._effects.fail(decision)
            else:
                await self._effects.place(placement, slow, before_waiting=start_waiting)
                self._metrics.attempted(decision, time.monotonic() - began)
        finally:
            free_slot()
        if decision.outcome is Outcome.SCHEDULED:
            self._metrics.bound(entry.attempts, time.monotonic() - entry.arrived)
        for listener in self.listeners:
            listener(decision)
