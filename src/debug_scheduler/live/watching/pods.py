"""The one ordered view of pods: every version that is judged or counted comes from the watch on all pods.

A pod of ours is queued once that watch has shown it and kopf has said that it waits. So when it is tried, the
cache holds every bind and deletion that came before it.
"""

import asyncio

import structlog
from msgspec.structs import replace

from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.kube.reflector import Reflector, Sink
from debug_scheduler.live.sharing.clashes import Clashes
from debug_scheduler.live.sharing.rivals import Rivals
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.live.writing.budgets import Budgets
from debug_scheduler.model import kinds
from debug_scheduler.model.lenient import leniently
from debug_scheduler.model.manifest_parts import as_watched
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.model.records import is_newer

log = structlog.get_logger(__name__)

_STALL_SECONDS = 2.0


class PodView(Sink):
    """Joins what the reflector and kopf report."""

    def __init__(
        self, scheduler: Scheduler, lock: StateLock, budgets: Budgets, rivals: Rivals, clashes: Clashes
    ) -> None:
        self._scheduler, self._lock, self._budgets = scheduler, lock, budgets
        self._rivals, self._clashes = rivals, clashes
        self._is_listing = self._is_stalled = False
        self._unreported: dict[str, Pod] = {}  # By UID: the cache has them, and kopf is yet to report them.
        self._reported: set[str] = set()
        self._reported_after = ""  # kopf reports only the versions after this one.
        self._latest_report = ""

    @property
    def is_current(self) -> bool:
        """No pod should be tried while this is false, not even one that is queued already."""
        return not (self._is_listing or self._is_stalled)

    def changed(self, raw: bytes) -> None:
        pod = decode_pod(raw, self._scheduler.cluster.features)
        self._budgets.observe(pod, raw)
        self._unreported.pop(pod.uid, None)
        if pod.node_name:
            self._lock.apply(self._place, pod)
            return
        pod = replace(pod, manifest=leniently(as_watched, raw))
        if self._scheduler.profile_of(pod) is None or pod.terminating or pod.finished or self._waits(pod):
            self._lock.apply(self._offer, pod)
        else:
            self._unreported[pod.uid] = pod

    def deleted(self, namespace: str, name: str, uid: str) -> None:
        self._unreported.pop(uid, None)
        self._budgets.forget(uid)
        self._lock.apply(self._rivals.forget, uid)
        self._lock.apply(self._scheduler.delete, kinds.POD, namespace, name, uid)

    def listing(self) -> None:
        self._is_listing = True

    def listed(self, version: str) -> None:
        self._is_listing = False
        self._lock.changed.set()

    def watching_from(self, version: str) -> None:
        self._reported_after = version
        self._reported.clear()
        for pod in [pod for pod in self._unreported.values() if self._waits(pod)]:
            self._lock.apply(self._offer, self._unreported.pop(pod.uid))

    def pod_waits(self, uid: str, version: str) -> None:
        self._reported.add(uid)
        self._latest_report = version
        if pod := self._unreported.pop(uid, None):
            self._lock.apply(self._offer, pod)

    def pod_left(self, uid: str) -> None:
        self._reported.discard(uid)

    async def renew_stalled_watch(self, reflector: Reflector) -> None:
        """Runs until cancelled. The watch has stalled if kopf hears of pods and the cache does not."""
        while True:
            reported, reached = self._latest_report, reflector.version
            await asyncio.sleep(_STALL_SECONDS)
            is_behind = reported and reached and is_newer(reported, reached)
            if is_behind and reflector.version == reached and not self._is_listing:
                log.warning("The watch on pods has stalled; no pod is tried until it catches up")
                self._is_stalled = True
                await reflector.catch_up()
                self._is_stalled, self._latest_report = False, ""
                self._lock.changed.set()

    def _waits(self, pod: Pod) -> bool:
        after = self._reported_after
        return pod.uid in self._reported or not after or not is_newer(pod.version, after)

    def _offer(self, pod: Pod) -> None:
        self._scheduler.offer(pod)
        self._rivals.observe(pod)

    def _place(self, pod: Pod) -> None:
        self._rivals.observe(pod)
        self._clashes.before_placing(pod)
        self._scheduler.place(pod)
