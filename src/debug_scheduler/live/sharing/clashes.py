"""Notices when another scheduler gives away what we have just given, and calls off our bind or reports it."""

import asyncio
import time
from dataclasses import dataclass

import structlog

from debug_scheduler.engine.contention import Clash, Contention
from debug_scheduler.engine.placement import Placement
from debug_scheduler.engine.profile import Profile
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.kube.events import EventRecorder
from debug_scheduler.live.metrics import Metrics
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.model.pod import Pod

log = structlog.get_logger(__name__)

_RECENT_SECONDS = 10.0  # How long after ours another scheduler's bind may come, and still not have seen it.
_SWEEP_SECONDS = 0.25


@dataclass(slots=True)
class _Recent:
    pod: Pod
    profile: Profile
    pickers: list[Plugin]  # Those that picked something for it.
    placement: Placement | None  # Until the watch shows the pod bound.
    seen_bound_at: float = 0.0
    clash: Clash | None = None  # One that came too late to call off the bind is reported once that shows.


class Clashes:
    def __init__(
        self, scheduler: Scheduler, lock: StateLock, events: EventRecorder, metrics: Metrics
    ) -> None:
        self._scheduler, self._cluster, self._lock = scheduler, scheduler.cluster, lock
        self._events, self._metrics = events, metrics
        self._recent: dict[str, _Recent] = {}  # By UID, in the order of our decisions.

    def follow(self, placement: Placement) -> None:
        pod, profile = placement.decision.pod, placement.profile
        pickers = [plugin for plugin in profile.plugins.values() if plugin.picks_for(pod)]
        self._recent.pop(pod.uid, None)
        self._recent[pod.uid] = _Recent(pod, profile, pickers, placement)

    def before_placing(self, pod: Pod) -> None:
        """Takes in a version of a bound pod, before the cache does."""
        if ours := self._recent.get(pod.uid):
            if ours.placement is not None:
                if ours.clash and ours.placement.node == pod.node_name:
                    self._report(ours.clash)
                ours.placement, ours.seen_bound_at = None, time.monotonic()
        elif self._recent and pod.uid not in self._cluster.pods and not pod.finished:
            self._check(pod)

    async def run(self) -> None:
        """Runs until cancelled. Devices are allocated in claims, which no change of a pod announces."""
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            if self._recent:
                await self._lock.quick(self._sweep)

    def _check(self, theirs: Pod) -> None:
        placed, profile = self._cluster.pods, next(reversed(self._recent.values())).profile
        recent = (placed[uid] for uid in self._recent if uid in placed)
        if clash := Contention(self._scheduler, profile).clash_with(theirs, recent):
            ours = self._recent[clash.ours.uid]
            if ours.placement is None:
                self._report(clash)
            else:
                ours.clash = clash
                ours.placement.called_off = f"another scheduler has just taken the place: {clash.reason}"

    def _sweep(self) -> None:
        too_old = time.monotonic() - _RECENT_SECONDS
        for uid, ours in list(self._recent.items()):
            if uid not in self._cluster.pods or (ours.placement is None and ours.seen_bound_at < too_old):
                del self._recent[uid]
            elif ours.placement is None:
                for plugin in ours.pickers:
                    if reason := plugin.picked_twice(ours.pod, self._cluster):
                        ours.pickers = []
                        self._report(Clash(self._cluster.pods[uid], plugin.name, reason))

    def _report(self, clash: Clash) -> None:
        """The Event does not name the other pod, which may be another tenant's."""
        pod = clash.ours
        note = (
            f"Another scheduler placed a pod at the same moment as this one was bound to {pod.node_name}, "
            f"and the two conflict: {clash.reason}. Delete this pod to have its controller place a new one."
        )
        self._events.about(pod, "Warning", "PlacementClash", "Binding", note)
        self._metrics.clashes.labels(clash.plugin).inc()
        log.warning("Clashed with another scheduler", pod=str(pod), node=pod.node_name, reason=clash.reason)
