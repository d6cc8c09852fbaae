"""Shadow mode: judges another scheduler's pods at the moment that its decision shows, and acts on nothing.

One watch carries both the pending pods and their binds, so when a bind arrives the cache holds exactly the
pods that were bound before it.
"""

import asyncio
import time
from functools import partial
from typing import Literal

import numpy as np
import structlog

from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.framework.trace import Shadowed
from debug_scheduler.kube.api import ApiError
from debug_scheduler.kube.reflector import Sink
from debug_scheduler.live.service import SchedulerService
from debug_scheduler.live.writing.pod_writes import Overtaken
from debug_scheduler.model import kinds
from debug_scheduler.model.permission import Permission
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod

log = structlog.get_logger(__name__)

Annotate = Literal["never", "labelled", "always"]
OPT_IN = "debug-scheduler/explain"
_PENDING_WRITES = 256  # Each holds a trace.


class Shadow(Sink):
    """Takes the place of the scheduling loop. The scheduler must adopt strays."""

    def __init__(self, service: SchedulerService, name: str, annotate: Annotate) -> None:
        self._service, self._scheduler = service, service.scheduler
        self._name, self._annotate = name, annotate
        self.needs = (
            [] if annotate == "never" else [Permission("patch", "pods/status"), Permission("get", "pods")]
        )
        self.synced = asyncio.Event()
        service.api.read_only = annotate == "never"
        self._changes: asyncio.Queue[bytes | tuple[str, str, str]] = asyncio.Queue()
        self._writes: asyncio.Queue[tuple[Decision, Pod]] = asyncio.Queue(_PENDING_WRITES)
        self._verdicts = service.metrics.counter(
            "debug_scheduler_shadow_decisions_total",
            "Decisions of the shadowed scheduler, by whether they were among our best.",
            "result",
            known=("agree", "disagree"),
        )

    def changed(self, raw: bytes) -> None:
        if self.synced.is_set():
            self._changes.put_nowait(raw)
        else:
            self._service.lock.apply(self._take_in, self._decode(raw))

    def deleted(self, namespace: str, name: str, uid: str) -> None:
        self._changes.put_nowait((namespace, name, uid))

    def listed(self, version: str) -> None:
        self.synced.set()

    async def run(self) -> None:
        await self._service.synced.wait()
        async with asyncio.TaskGroup() as tasks:
            for _ in range(4):
                tasks.create_task(self._write_annotations())
            for entry in list(self._scheduler.queue.entries.values()):
                if _has_failed(entry.pod):
                    await self._judge(entry.pod, entry.pod)
            while True:
                await self._follow(await self._changes.get())
                await asyncio.sleep(0)

    async def _follow(self, change: bytes | tuple[str, str, str]) -> None:
        lock = self._service.lock
        if isinstance(change, tuple):
            self._service.writer.budgets.forget(change[2])
            await lock.quick(partial(self._scheduler.delete, kinds.POD, *change))
            return
        pod = self._decode(change)
        if entry := self._scheduler.queue.entries.get(pod.uid):
            if pod.node_name:
                await self._judge(entry.pod, decode_pod(change, whole=True))
            elif _has_failed(pod) and pod.scheduled != entry.pod.scheduled:
                await self._judge(pod, pod)
        await lock.quick(partial(self._take_in, pod))

    def _decode(self, raw: bytes) -> Pod:
        pod = decode_pod(raw, self._scheduler.cluster.features)
        self._service.writer.budgets.observe(pod, raw)
        return pod

    def _take_in(self, pod: Pod) -> None:
        if pod.node_name:
            self._scheduler.place(pod)
        elif pod.scheduler_name == self._name:
            self._scheduler.offer(pod)

    async def _judge(self, pending: Pod, now: Pod) -> None:
        def attempt() -> Decision:
            self._scheduler.cluster.nodes.epoch += 1
            return self._scheduler.attempt(pending)

        began, lock = time.monotonic(), self._service.lock
        decision = await lock.run(attempt, slow=self._scheduler.may_be_slow(pending))
        agrees = _adopt_if_equal(decision, now.node_name)
        decision.trace.shadowed = Shadowed(self._name, now.node_name, agrees)
        self._verdicts.labels("agree" if agrees else "disagree").inc()
        self._service.metrics.attempted(decision, time.monotonic() - began)
        if not agrees:
            log.info("Disagreed", pod=str(now), theirs=now.node_name, ours=decision.node or decision.message)
        for listener in self._service.loop.listeners:
            listener(decision)
        if self._annotate == "always" or (self._annotate == "labelled" and now.labels.get(OPT_IN) == "true"):
            decision.cycle.filters = {}
            try:
                self._writes.put_nowait((decision, now))
            except asyncio.QueueFull:
                self._service.metrics.write_errors.labels("status").inc()
        await asyncio.sleep(0)

    async def _write_annotations(self) -> None:
        while True:
            decision, pod = await self._writes.get()
            try:
                await self._service.writer.annotate(decision, pod, pod.node_name)
            except (Overtaken, ApiError) as error:
                self._service.writer.budgets.cancel(pod.uid)
                if isinstance(error, ApiError) and error.status != 404:
                    self._service.metrics.write_errors.labels("status").inc()
                    log.warning("Cannot annotate", pod=str(pod), error=str(error))


def _has_failed(pod: Pod) -> bool:
    return pod.scheduled is not None and pod.scheduled.reason == "Unschedulable"


def _adopt_if_equal(decision: Decision, node: str) -> bool:
    """Whether their node is among our best. If so it becomes our choice, since a tie is only luck."""
    trace = decision.trace
    if not node or trace.totals is None:
        return decision.node == node and decision.outcome is not Outcome.ERROR
    for row in trace.scored[trace.totals == np.max(trace.totals)].tolist():
        if trace.names[row] == node:
            trace.selected, decision.node = row, node
            return True
    return False
