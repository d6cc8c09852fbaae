"""Feeds the scheduler: reflectors keep the cluster current, and kopf brings new unscheduled pods."""

import asyncio
from collections.abc import Iterable

from msgspec.structs import replace

from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.kube.api import Api
from debug_scheduler.kube.reflector import Reflector, Sink
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.live.watching.intake import run_intake
from debug_scheduler.live.watching.reflectors import Reflectors
from debug_scheduler.live.writing.node_budget import NodeBudgets
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.lenient import leniently
from debug_scheduler.model.manifest_parts import as_watched
from debug_scheduler.model.pod_decode import decode_pod


class SchedulerSink(Sink):
    def __init__(self, kind: Kind, scheduler: Scheduler, lock: StateLock) -> None:
        self._kind, self._scheduler, self._lock = kind, scheduler, lock

    def changed(self, raw: bytes) -> None:
        self._lock.apply(self._scheduler.update, self._kind, raw)

    def deleted(self, namespace: str, name: str, uid: str) -> None:
        self._lock.apply(self._scheduler.delete, self._kind, namespace, name, uid)


class _PodSink(SchedulerSink):
    """Offers the unscheduled pods of the first list. From that list's version on, kopf brings them."""

    def __init__(self, scheduler: Scheduler, lock: StateLock, node_budgets: NodeBudgets) -> None:
        super().__init__(kinds.POD, scheduler, lock)
        self._node_budgets = node_budgets
        self.first_version = ""
        self.offered: set[str] = set()

    def changed(self, raw: bytes) -> None:
        pod = decode_pod(raw, self._scheduler.cluster.features)
        if pod.node_name:
            self._lock.apply(self._scheduler.place, pod)
            self._node_budgets.observe(pod, raw)
        elif pod.finished:
            self._lock.apply(self._scheduler.withdraw, pod.uid)
        elif not self.first_version:
            self.offered.add(pod.uid)
            self._lock.apply(self._scheduler.offer, replace(pod, manifest=leniently(as_watched, raw)))

    def deleted(self, namespace: str, name: str, uid: str) -> None:
        self._node_budgets.forget(uid)
        super().deleted(namespace, name, uid)

    def listed(self, version: str) -> None:
        self.first_version = self.first_version or version


class Cache:
    def __init__(
        self,
        api: Api,
        scheduler: Scheduler,
        lock: StateLock,
        watched: Iterable[Kind],
        node_budgets: NodeBudgets,
        pods: Sink | None = None,
    ) -> None:
        """If `pods` is given, it gets every pod's changes, and kopf is not started."""
        self._api, self._scheduler, self._lock = api, scheduler, lock
        self._pods, self._needs_intake = _PodSink(scheduler, lock, node_budgets), pods is None

        def reflector(kind: Kind) -> Reflector:
            # Finished pods too: they count against their node's budget until they are deleted.
            sink = (pods or self._pods) if kind is kinds.POD else SchedulerSink(kind, scheduler, lock)
            return Reflector(api, kind, sink)

        self.reflectors = Reflectors(reflector, watched)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.reflectors.run())
            if self._needs_intake:
                await self._run_intake()

    async def _run_intake(self) -> None:
        pods = self._pods
        await self.reflectors.by_kind[kinds.POD].synced.wait()
        await run_intake(
            self._api.credentials, self._offer, self._withdraw, since=pods.first_version, waiting=pods.offered
        )

    async def sync(self) -> None:
        """Returns once the cluster and the whole backlog are in, so that priorities hold at the start."""
        await self.reflectors.sync()

    async def catch_up(self) -> None:
        """A new leader must know all the room that the old one gave away."""
        held = (kinds.POD, kinds.RESOURCE_CLAIM)
        watched = self.reflectors.by_kind
        await asyncio.gather(*(watched[kind].catch_up() for kind in held if kind in watched))

    def _offer(self, raw: bytes) -> None:
        self._lock.apply(self._scheduler.offer, decode_pod(raw, self._scheduler.cluster.features))

    def _withdraw(self, uid: str) -> None:
        self._lock.apply(self._scheduler.withdraw, uid)
