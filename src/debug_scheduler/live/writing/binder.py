"""Takes a pod from its chosen node to its Binding, while the next attempts go on."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import partial

import structlog

from debug_scheduler.annotations.winning import why_it_won
from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.placement import (
    BlockingCall,
    CreateBinding,
    Placement,
    PreBindWrites,
    Stage,
    Step,
)
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.framework.cycle import ExpectedError, PluginError, PluginTimeout
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.framework.effects import Conflict, RemoteWork
from debug_scheduler.framework.verdicts import PluginRejection
from debug_scheduler.framework.waiting import HeldPod
from debug_scheduler.kube.api import Api, ApiError, NotLeading
from debug_scheduler.kube.events import EventRecorder
from debug_scheduler.live.metrics import Metrics
from debug_scheduler.live.plugin_calls import PluginCalls
from debug_scheduler.live.state_lock import StateLock, in_thread
from debug_scheduler.live.writing.failures import Failures
from debug_scheduler.live.writing.pod_writes import Overtaken, PodWriter
from debug_scheduler.live.writing.remote import LiveRemote
from debug_scheduler.live.writing.slots import Slot
from debug_scheduler.live.writing.waits import Waits
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod

log = structlog.get_logger(__name__)

_CONFIRMATION_SECONDS = 30.0
_SLOW_CALL_SECONDS = 0.1
_INTERRUPTED = "the pod or the leader changed before the bind"


class Binder:
    def __init__(
        self,
        api: Api,
        scheduler: Scheduler,
        lock: StateLock,
        writer: PodWriter,
        events: EventRecorder,
        metrics: Metrics,
        failures: Failures,
        calls: PluginCalls,
    ) -> None:
        self.stopping = asyncio.Event()  # Pods that only wait are let go; writes in flight are finished.
        self._api, self._scheduler, self._lock = api, scheduler, lock
        self._writer, self._events, self._metrics = writer, events, metrics
        self._failures, self._calls, self._waits = failures, calls, Waits(writer, events, metrics)
        self._unconfirmed: dict[str, float] = {}  # When each assumed pod was bound, by UID.

    async def place(
        self, placement: Placement, slot: Slot, slow: bool, on_final: Callable[[bool], None]
    ) -> None:
        """`on_final` is called before PostBind, with False if the placement ended in an error."""
        decision, pod, interruption = placement.decision, placement.decision.pod, None
        for step in placement.steps():
            match step:
                case Stage.BOUND:
                    self._note_bound(decision)
                    on_final(True)
                case Stage.POST_BIND:
                    decision.trace.pack()
                    async with self._calls.permission(pod):
                        self._report_errors(pod, await in_thread(placement.post_bind))
                case Stage.FAILED:
                    on_final(await self._abandon(placement, slot, slow, interruption))
                case _:
                    try:
                        await self._perform(step, placement, slot)
                    except (Overtaken, NotLeading) as cause:
                        interruption = cause
                        placement.fail(PluginError(Point.BIND, "", _INTERRUPTED))
                    except Exception as error:
                        placement.fail(error)

    async def check_assumptions(self) -> None:
        """Frees the room of a pod that the watch has not shown bound long after its bind."""
        cluster = self._scheduler.cluster
        while True:
            await asyncio.sleep(_CONFIRMATION_SECONDS / 6)
            self._unconfirmed = {uid: at for uid, at in self._unconfirmed.items() if uid in cluster.assumed}
            for uid, bound_at in list(self._unconfirmed.items()):
                if (pod := cluster.pods.get(uid)) and time.monotonic() - bound_at > _CONFIRMATION_SECONDS:
                    with contextlib.suppress(ApiError):
                        current = await self._writer.fetch(pod)
                        if current is None or not current.node_name:
                            self._writer.budgets.cancel(uid)
                        if current is None or current.finished or not current.node_name:
                            self._lock.apply(self._scheduler.delete, kinds.POD, pod.namespace, pod.name, uid)
                        if current is not None and not current.node_name:  # A binder only said that it had.
                            self._lock.apply(self._scheduler.offer, current)

    async def _perform(self, step: Step, placement: Placement, slot: Slot) -> None:
        decision = placement.decision
        match step:
            case CreateBinding(plugin):
                await self._bind(placement, slot, plugin)
            case HeldPod():
                await self._begin_wait(placement, slot)
                await self._wait_at_permit(placement, step)
            case PreBindWrites(plugin, work):
                await self._begin_wait(placement, slot)
                await self._pre_bind(placement, plugin, work)
            case BlockingCall(point, plugins):
                slot.release_in(_SLOW_CALL_SECONDS)
                async with self._calls.permission(decision.pod):
                    self._check_bind(placement)
                    showing = self._waits.showing(placement, point, plugins, self._calls.timeout)
                    with showing if plugins else contextlib.nullcontext():
                        await in_thread(step.run)
                slot.keep()
            case Stage.BOUND_BY_OTHER:
                slot.release_in(_SLOW_CALL_SECONDS)
                with contextlib.suppress(ApiError, Overtaken, NotLeading):  # It is bound all the same.
                    await self._writer.annotate(decision, decision.pod, decision.node)

    async def _begin_wait(self, placement: Placement, slot: Slot) -> None:
        """A nomination tells autoscalers, and the next leader, that the node's room is spoken for."""
        cycle = placement.decision.cycle
        if placement.profile.features.nominates_before_binding and cycle.pod.nominated_node != placement.node:
            slot.release_in(_SLOW_CALL_SECONDS)
            cycle.pod = await self._writer.nominate(cycle.pod, placement.node)
        placement.decision.trace.pack()
        slot.release()

    async def _wait_at_permit(self, placement: Placement, waiting: HeldPod) -> None:
        changed, loop, began = asyncio.Event(), asyncio.get_running_loop(), time.monotonic()
        waiting.on_change = partial(loop.call_soon_threadsafe, changed.set)

        def time_left() -> float:
            return 0.0 if waiting.is_settled else began + waiting.patience - time.monotonic()

        while time_left() > 0:
            plugins = list(waiting.timeouts)
            with self._waits.showing(placement, Point.PERMIT, plugins, time_left()):
                while (left := time_left()) > 0 and plugins == list(waiting.timeouts):
                    if self.stopping.is_set():
                        raise NotLeading
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(changed.wait(), min(left, 0.25))
                    changed.clear()
        await self._lock.quick(partial(self._scheduler.end_wait, waiting))

    async def _pre_bind(self, placement: Placement, name: str, work: RemoteWork) -> None:
        def why_give_up() -> str:
            if self.stopping.is_set():
                raise NotLeading
            return self._why_not_bind(placement)

        def tell(reason: str, note: str) -> None:
            self._events.about(placement.decision.pod, "Normal", reason, "Scheduling", note)

        began, showing = time.monotonic(), partial(self._waits.showing, placement, Point.PRE_BIND, [name])
        try:
            if rejection := await work(LiveRemote(self._api, self._lock, why_give_up, showing, tell)):
                placement.reject(Point.PRE_BIND, PluginRejection(name, rejection))
        except (NotLeading, PluginError):
            raise
        except (ExpectedError, ApiError, Conflict) as error:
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
        return placement.called_off

    def _check_bind(self, placement: Placement) -> None:
        if reason := self._why_not_bind(placement):
            raise PluginError(Point.BIND, next(iter(placement.profile.at[Point.BIND])), reason)

    async def _bind(self, placement: Placement, slot: Slot, plugin: str) -> None:
        decision, began = placement.decision, time.monotonic()
        try:
            await self._writer.bind(decision, slot, partial(self._check_bind, placement))
        except ApiError as error:
            self._metrics.write_errors.labels("bind").inc()
            raise PluginError(Point.BIND, plugin, error.message) from None
        finally:
            decision.trace.timings.append((Point.BIND, plugin, time.monotonic() - began))

    def _note_bound(self, decision: Decision) -> None:
        pod = decision.pod
        self._unconfirmed[pod.uid] = time.monotonic()
        why = why_it_won(decision, hides_other_nodes=self._writer.hides_other_nodes(pod))
        note = f"Successfully assigned {pod} to {decision.node}. {why}"
        self._events.about(pod, "Normal", "Scheduled", "Binding", note)
        self._events.warn_of_unmodelled(pod, decision.trace.unmodelled)

    async def _abandon(
        self, placement: Placement, slot: Slot, slow: bool, interruption: Exception | None
    ) -> bool:
        """Gives the room back, and reports the failure. False if it was an error."""
        decision, pod = placement.decision, placement.decision.pod
        self._writer.budgets.cancel(pod.uid)
        self._report_errors(pod, await self._lock.run(partial(self._scheduler.abandon, placement), slow=slow))
        self._lock.changed.set()
        if interruption is not None:
            self._failures.settle(pod, interruption)
            return True
        return await self._failures.report(decision, slot) and decision.outcome is not Outcome.ERROR

    def _report_errors(self, pod: Pod, errors: list[PluginError]) -> None:
        """Those of phases that cannot change the outcome."""
        for error in errors:
            log.error("A plugin failed", pod=str(pod), message=str(error), exc_info=error.__cause__)
            if isinstance(error, PluginTimeout):
                self._events.about(pod, "Warning", "PluginTimedOut", "Binding", str(error))
