"""Keeps the scheduler's copy of the cluster current, with a reflector for each kind."""

import asyncio
from collections.abc import Iterable

from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.kube.api import Api
from debug_scheduler.kube.reflector import Reflector, Sink
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.live.watching.reflectors import Reflectors
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind


class SchedulerSink(Sink):
    def __init__(self, kind: Kind, scheduler: Scheduler, lock: StateLock) -> None:
        self._kind, self._scheduler, self._lock = kind, scheduler, lock

    def changed(self, raw: bytes) -> None:
        self._lock.apply(self._scheduler.update, self._kind, raw)

    def deleted(self, namespace: str, name: str, uid: str) -> None:
        self._lock.apply(self._scheduler.delete, self._kind, namespace, name, uid)


class Cache(Reflectors):
    def __init__(
        self, api: Api, scheduler: Scheduler, lock: StateLock, watched: Iterable[Kind], pods: Sink
    ) -> None:
        def reflector(kind: Kind) -> Reflector:
            # Finished pods too: their annotations count against the budgets until they are deleted.
            return Reflector(api, kind, pods if kind is kinds.POD else SchedulerSink(kind, scheduler, lock))

        super().__init__(reflector, watched)

    async def catch_up(self) -> None:
        """A new leader must know all the room that the old one gave away."""
        held = (kinds.POD, kinds.RESOURCE_CLAIM)
        await asyncio.gather(*(self.by_kind[kind].catch_up() for kind in held if kind in self.by_kind))
