"""Carries out a decision that gave the pod no node: the condition, the Event, and any evictions."""

import asyncio
from functools import partial

import structlog

from debug_scheduler.engine import queue_events
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.effects import Conflict, Deletion
from debug_scheduler.kube.api import Api, ApiError, NotLeading
from debug_scheduler.kube.events import EventRecorder
from debug_scheduler.live.metrics import Metrics
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.live.writing.pod_writes import FailureReport, Overtaken, PodWriter
from debug_scheduler.live.writing.remote import LiveRemote
from debug_scheduler.live.writing.slots import Slot
from debug_scheduler.model.pod import Pod

log = structlog.get_logger(__name__)

_SLOW_EVICTION_SECONDS = 1.0


class Failures:
    def __init__(
        self,
        api: Api,
        scheduler: Scheduler,
        lock: StateLock,
        writer: PodWriter,
        events: EventRecorder,
        metrics: Metrics,
    ) -> None:
        self._api, self._scheduler, self._lock = api, scheduler, lock
        self._writer, self._events, self._metrics = writer, events, metrics
        self._held_back: set[str] = set()  # Pods that will be tried again when their news may be written.

    async def report(self, decision: Decision, slot: Slot) -> bool:
        """False if a write failed. The nomination is written, if it can be, before anyone is evicted."""
        pod, spared = decision.pod, decision.victims
        if decision.error is not None:
            log.error("A plugin failed", pod=str(pod), message=decision.message, exc_info=decision.error)
        in_memory = self._scheduler.cluster.features.pre_bind_victims_are_requeued
        for victim in decision.turned_away:
            self._tell_victim(victim, pod, " (in kube-scheduler memory)." if in_memory else "")
        try:
            is_reported = await self._tell(decision, slot)
            slot.release_in(_SLOW_EVICTION_SECONDS)
            if any(isinstance(patch, Deletion) for patch in decision.patches):
                # A bind that seemed to fail may have arrived, and then the pod needs what was made for it.
                current = await self._writer.fetch(pod)
                if current is None or current.node_name:
                    raise Overtaken(current)
            for patch in decision.patches:
                await LiveRemote(self._api, self._lock).perform(patch)
            evicted = await asyncio.gather(*(self._evict(decision, victim) for victim in spared))
            spared = tuple(victim for victim, done in zip(spared, evicted, strict=True) if not done)
            went_well = is_reported and not spared
            self._lock.apply(partial(self._scheduler.release, pod.uid, retry=not went_well))
        except Exception as cause:
            went_well = isinstance(cause, Conflict | Overtaken | NotLeading)
            if not went_well:
                self._count_error(pod, cause)
            self.settle(pod, cause)
        finally:
            self._lock.apply(self._scheduler.cluster.evicting.difference_update, [v.uid for v in spared])
        return went_well

    def settle(self, pod: Pod, cause: Exception) -> None:
        """Nothing was written: catch up with what became of the pod, and try again if it is still pending."""
        if isinstance(cause, Overtaken):
            current = cause.current
            if current is None or current.node_name:
                self._lock.apply(self._scheduler.withdraw, pod.uid)
            else:
                self._lock.apply(self._scheduler.offer, current)
        self._lock.apply(partial(self._scheduler.release, pod.uid, retry=True))

    async def _tell(self, decision: Decision, slot: Slot) -> bool:
        """Every failure is recorded as an Event, which keeps that from expiring while the pod is stuck."""
        pod, is_reported = decision.pod, True
        try:
            report = await self._writer.report_failure(decision, slot)
        except ApiError as error:
            self._count_error(pod, error)
            report, is_reported = FailureReport(decision.message), False
        if report.written is not None:
            self._lock.apply(self._scheduler.offer, report.written)
        if report.due_in and pod.uid not in self._held_back:
            self._held_back.add(pod.uid)
            asyncio.get_running_loop().call_later(report.due_in, self._lock.apply, self._try_again, pod.uid)
        self._events.about(pod, "Warning", "FailedScheduling", "Scheduling", report.note)
        self._events.warn_of_unmodelled(pod, decision.trace.unmodelled)
        return is_reported

    def _try_again(self, uid: str) -> None:
        self._held_back.discard(uid)
        self._scheduler.queue.wake(uid, queue_events.TIMED_OUT)

    def _count_error(self, pod: Pod, error: Exception) -> None:
        self._metrics.write_errors.labels("status").inc()
        unforeseen = not isinstance(error, ApiError)
        log.warning("Cannot report a failure", pod=str(pod), error=str(error), exc_info=unforeseen)

    async def _evict(self, decision: Decision, victim: Pod) -> bool:
        pod = decision.pod
        if victim.terminating and self._scheduler.cluster.features.terminating_victims_are_left_alone:
            return True
        try:
            if await self._writer.evict(victim, pod.scheduler_name):
                self._tell_victim(victim, pod)
        except ApiError as error:
            self._metrics.write_errors.labels("evict").inc()
            log.warning("Cannot evict", pod=str(victim), error=str(error))
            return False
        return True

    def _tell_victim(self, victim: Pod, pod: Pod, remark: str = "") -> None:
        note = f"Preempted by pod {pod.uid} on node {victim.node_name}{remark}"
        self._events.about(victim, "Normal", "Preempted", "Preempting", note, pod.scheduler_name)
        log.info("Preempted", pod=str(victim), node=victim.node_name, preemptor=str(pod))
