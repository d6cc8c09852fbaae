"""Carries out one decision against the API server, while the next attempts go on."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeVar

import structlog

from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.placement import Placement
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.framework.cycle import PluginError, Refusal
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.effects import Conflict, RemoteWork
from debug_scheduler.framework.verdicts import Failure
from debug_scheduler.framework.waiting import WaitingPod
from debug_scheduler.live.api import Api, ApiError, NotLeading
from debug_scheduler.live.events import EventRecorder
from debug_scheduler.live.metrics import Metrics
from debug_scheduler.live.pod_writes import Overtaken, PodWriter
from debug_scheduler.live.remote import LiveRemote
from debug_scheduler.live.turns import Turns, in_thread
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod

log = structlog.get_logger(__name__)
T = TypeVar("T")

_CONFIRMATION_SECONDS = 30.0


class Effects:
    def __init__(
        self,
        api: Api,
        scheduler: Scheduler,
        turns: Turns,
        writer: PodWriter,
        events: EventRecorder,
        metrics: Metrics,
    ) -> None:
        self.stopping = asyncio.Event()  # Pods that only wait are let go; writes in flight are finished.
        self._api, self._scheduler, self._turns = api, scheduler, turns
        self._writer, self._events, self._metrics = writer, events, metrics
        self._unconfirmed: dict[str, float] = {}  # When each assumed pod was bound, by UID.

    async def place(self, placement: Placement, slow: bool, before_waiting: Callable[[], None]) -> None:
        """Permit's wait, PreBind, Bind and PostBind. Any failure gives the room back and is reported."""
        decision, pod = placement.decision, placement.decision.pod

        async def phase(call: Callable[[], T]) -> T:
            return await in_thread(call) if slow else call()

        try:
            if placement.waiting is not None:
                before_waiting()
                await self._wait_at_permit(placement.waiting)
                await self._turns.quick(partial(self._scheduler.end_wait, placement))
            for name in placement.profile.at[Point.PRE_BIND]:
                if work := await phase(partial(placement.pre_bind, name)):
                    before_waiting()
                    await self._pre_bind(placement, name, work)
            if not placement.failed:
                self._check_bind(placement)
            if binder := await phase(placement.bind):
                await self._bind(placement, binder)
            elif not placement.failed:
                with contextlib.suppress(
                    ApiError, Overtaken, NotLeading
                ):  # It is bound whatever happens here.
                    await self._writer.annotate(decision, pod)
        except PluginError as error:
            decision.fail_with(error)
        except (Overtaken, NotLeading) as cause:
            decision.fail_with(PluginError(Point.BIND, "", "the pod or the leader changed before the bind"))
            await self._abandon(placement, slow)
            self._settle(pod, cause)
            return
        except Exception as error:
            decision.fail_with(PluginError.internal(Point.BIND, error))
        if placement.failed:
            await self._abandon(placement, slow)
            await self.fail(decision)
            return
        self._unconfirmed[pod.uid] = time.monotonic()
        self._event(pod, "Normal", "Scheduled", "Binding", f"Successfully assigned {pod} to {decision.node}")
        self._warn_of_unmodelled(decision)
        log.info("Bound", pod=str(pod), node=decision.node)
        if placement.profile.at[Point.POST_BIND]:
            _log_errors(pod, await phase(placement.post_bind))

    async def fail(self, decision: Decision) -> None:
        """The nomination is written before anyone is evicted for it."""
        pod, spared = decision.pod, decision.victims
        if decision.error is not None:
            log.error("A plugin failed", pod=str(pod), message=decision.message, exc_info=decision.error)
        try:
            if written := await self._writer.report_failure(decision):
                self._turns.apply(self._scheduler.offer, written)
                self._event(pod, "Warning", "FailedScheduling", "Scheduling", decision.message)
                self._warn_of_unmodelled(decision)
                log.info("Cannot schedule", pod=str(pod), message=decision.message)
            for patch in decision.patches:
                await LiveRemote(self._api, self._turns).patch(patch)
            evicted = await asyncio.gather(*(self._evict(decision, victim) for victim in spared))
            spared = tuple(victim for victim, done in zip(spared, evicted, strict=True) if not done)
            self._turns.apply(partial(self._scheduler.release, pod.uid, retry=bool(spared)))
        except Exception as cause:
            if not isinstance(cause, Conflict | Overtaken | NotLeading):
                self._metrics.write_errors.labels("status").inc()
                unforeseen = not isinstance(cause, ApiError)
                log.warning("Cannot report a failure", pod=str(pod), error=str(cause), exc_info=unforeseen)
            self._settle(pod, cause)
        finally:
            self._turns.apply(self._scheduler.cluster.evicting.difference_update, [v.uid for v in spared])

    async def check_assumptions(self) -> None:
        """A pod that is bound and deleted while the watch is down is never reported, yet holds its room."""
        cluster = self._scheduler.cluster
        while True:
            await asyncio.sleep(_CONFIRMATION_SECONDS / 6)
            self._unconfirmed = {uid: at for uid, at in self._unconfirmed.items() if uid in cluster.assumed}
            for uid, bound_at in list(self._unconfirmed.items()):
                if (pod := cluster.pods.get(uid)) and time.monotonic() - bound_at > _CONFIRMATION_SECONDS:
                    with contextlib.suppress(ApiError):
                        current = await self._writer.fetch(pod)
                        if current is None or current.finished or not current.node_name:
                            self._turns.apply(self._scheduler.delete, kinds.POD, pod.namespace, pod.name, uid)
                        if current is not None and not current.node_name:  # A binder only said that it had.
                            self._turns.apply(self._scheduler.offer, current)

    async def _wait_at_permit(self, waiting: WaitingPod) -> None:
        changed, loop, began = asyncio.Event(), asyncio.get_running_loop(), time.monotonic()
        waiting.on_change = partial(loop.call_soon_threadsafe, changed.set)
        while not waiting.is_settled and (left := began + waiting.patience - time.monotonic()) > 0:
            if self.stopping.is_set():
                raise NotLeading
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(left, 0.25))
            changed.clear()

    async def _pre_bind(self, placement: Placement, name: str, work: RemoteWork) -> None:
        def why_give_up() -> str:
            if self.stopping.is_set():
                raise NotLeading
            return self._why_not_bind(placement)

        began = time.monotonic()
        try:
            if rejection := await work(LiveRemote(self._api, self._turns, why_give_up)):
                placement.reject(Point.PRE_BIND, Failure(name, rejection))
        except (NotLeading, PluginError):
            raise
        except (Refusal, ApiError, Conflict) as error:
            raise PluginError(Point.PRE_BIND, name, str(error)) from None
        except Exception as error:
            raise PluginError(Point.PRE_BIND, name, f"{type(error).__name__}: {error}") from error
        finally:
            placement.decision.trace.timings.append((Point.PRE_BIND, name, time.monotonic() - began))

    def _why_not_bind(self, placement: Placement) -> str:
        """The API server accepts a Binding to a node that is gone. A plugin's bind has no other guard."""
        if not self._api.write_guard():
            raise NotLeading
        if placement.decision.pod.uid not in self._scheduler.queue.entries:
            return "the pod is no longer pending"
        if placement.node not in self._scheduler.cluster.nodes.row_of:
            return f'node "{placement.node}" was deleted'
        return ""

    def _check_bind(self, placement: Placement) -> None:
        if reason := self._why_not_bind(placement):
            raise PluginError(Point.BIND, next(iter(placement.profile.at[Point.BIND])), reason)

    async def _bind(self, placement: Placement, binder: str) -> None:
        decision, began = placement.decision, time.monotonic()
        try:
            await self._writer.bind(decision, partial(self._check_bind, placement))
        except ApiError as error:
            self._metrics.write_errors.labels("bind").inc()
            raise PluginError(Point.BIND, binder, error.message) from None
        finally:
            decision.trace.timings.append((Point.BIND, binder, time.monotonic() - began))

    async def _abandon(self, placement: Placement, slow: bool) -> None:
        take_turn = self._turns.slow if slow else self._turns.quick
        _log_errors(placement.decision.pod, await take_turn(partial(self._scheduler.abandon, placement)))
        self._turns.changed.set()

    def _settle(self, pod: Pod, cause: Exception) -> None:
        """Nothing was written: catch up with what became of the pod, and try again if it is still pending."""
        if isinstance(cause, Overtaken):
            current = cause.current
            if current is None or current.node_name:
                self._turns.apply(self._scheduler.withdraw, pod.uid)
            else:
                self._turns.apply(self._scheduler.offer, current)
        self._turns.apply(partial(self._scheduler.release, pod.uid, retry=True))

    async def _evict(self, decision: Decision, victim: Pod) -> bool:
        pod = decision.pod
        try:
            if await self._writer.evict(victim, pod.scheduler_name):
                note = f"Preempted by pod {pod.uid} on node {victim.node_name}"
                self._event(victim, "Normal", "Preempted", "Preempting", note, pod.scheduler_name)
                log.info("Preempted", pod=str(victim), node=victim.node_name, preemptor=str(pod))
        except ApiError as error:
            self._metrics.write_errors.labels("evict").inc()
            log.warning("Cannot evict", pod=str(victim), error=str(error))
            return False
        return True

    def _warn_of_unmodelled(self, decision: Decision) -> None:
        if fields := decision.trace.unmodelled:
            note = f"These fields were not taken into account: {', '.join(dict.fromkeys(fields))}"
            self._event(decision.pod, "Warning", "UnmodelledField", "Scheduling", note)

    def _event(
        self,
        pod: Pod,
        kind: Literal["Normal", "Warning"],
        reason: str,
        action: str,
        note: str,
        source: str = "",
    ) -> None:
        self._events.record(
            controller=source or pod.scheduler_name,
            namespace=pod.namespace,
            name=pod.name,
            uid=pod.uid,
            type=kind,
            reason=reason,
            action=action,
            note=note,
        )


def _log_errors(pod: Pod, errors: list[PluginError]) -> None:
    for error in errors:
        log.error("A plugin failed", pod=str(pod), message=str(error), exc_info=error.__cause__)
