"""The running scheduler: its caches, its loop, its Lease and its probes."""

import asyncio
import gc
import secrets
import socket
import time
from typing import Protocol

import structlog

from debug_scheduler.annotations.rendering import SizeLimits
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.kube.api import Api, ApiError
from debug_scheduler.kube.credentials import Credentials
from debug_scheduler.kube.events import EventRecorder
from debug_scheduler.kube.lease import Elector
from debug_scheduler.kube.reflector import Sink
from debug_scheduler.kube.tasks import first_to_end
from debug_scheduler.live import needs
from debug_scheduler.live.loop import Loop
from debug_scheduler.live.metrics import Metrics
from debug_scheduler.live.plugin_calls import DEFAULT_TIMEOUT, PluginCalls
from debug_scheduler.live.probes import serve_probes
from debug_scheduler.live.sharing.clashes import Clashes
from debug_scheduler.live.sharing.rivals import Rivals
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.live.upgrades import VersionFollower
from debug_scheduler.live.watching.cache import Cache
from debug_scheduler.live.watching.intake import run_intake
from debug_scheduler.live.watching.pods import PodView
from debug_scheduler.live.writing.binder import Binder
from debug_scheduler.live.writing.failures import Failures
from debug_scheduler.live.writing.pod_writes import PodWriter
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.permission import Permission

log = structlog.get_logger(__name__)

_DRAIN_SECONDS = 15.0
_STUCK_SECONDS = 300.0
_SWEEP_SECONDS = 30.0
_DISCOVERY_SECONDS = 10.0


class Companion(Protocol):
    """Work that runs beside the scheduler, which starts only once it has synced."""

    needs: list[Permission]
    synced: asyncio.Event

    async def run(self) -> None: ...


class Observer(Companion, Sink, Protocol):
    """A companion that gets the pods in place of the scheduling loop. It needs no Lease."""


class SchedulerService:
    """The scheduler's clock must be `time.monotonic`. If any of its tasks dies, `run` raises."""

    def __init__(
        self,
        credentials: Credentials,
        scheduler: Scheduler,
        limits: SizeLimits,
        plugin_timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        configuration = scheduler.settings.configuration
        client, self._election = configuration.client_connection, configuration.leader_election
        self.scheduler, self.lock, self.metrics = scheduler, StateLock(), Metrics(scheduler)
        self.api = Api(credentials, client.qps, client.burst)
        self.synced = asyncio.Event()
        self._identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self.events = self.metrics.state.events = EventRecorder(self.api, self._identity)
        self.companions: list[Companion] = []
        self.observer: Observer | None = None
        self.writer = PodWriter(self.api, limits, self.metrics, scheduler.cluster, client.content_type)
        self.versions: VersionFollower | None = None  # Without one, the scheduler keeps its version.
        self._calls = scheduler.supervisor = PluginCalls(plugin_timeout, self.metrics)
        parts = self.api, scheduler, self.lock, self.writer, self.events, self.metrics
        failures = Failures(*parts)
        self._binder = Binder(*parts, failures, self._calls)
        self._rivals = Rivals(scheduler, self.lock, self.metrics)
        self._clashes = Clashes(scheduler, self.lock, self.events, self.metrics)
        sharing = self._rivals, self._clashes
        self._pods = PodView(scheduler, self.lock, self.writer.budgets, *sharing)
        self.loop = Loop(scheduler, self.lock, self._binder, failures, self.metrics, self._pods, *sharing)

    async def run(self, host: str, port: int, stop: asyncio.Event) -> None:
        probes = serve_probes(
            host, port, healthy=self._health, ready=self._readiness, registry=self.metrics.registry
        )
        async with self.api, probes as port:
            log.info("Starting", server=self.api.credentials.server, listen=f"{host}:{port}")
            await first_to_end(self._serve(stop), self._stopped_early(stop))

    def _health(self) -> str | None:
        since = self.lock.busy_since
        if since is not None and time.monotonic() - since > max(_STUCK_SECONDS, 2 * self._calls.timeout):
            return "an attempt is stuck"
        return "too many calls of plugins hang" if self._calls.is_exhausted else None

    def _readiness(self) -> str | None:
        return None if self.synced.is_set() else "the caches have not synced"

    async def _stopped_early(self, stop: asyncio.Event) -> None:
        """Before the caches have synced there is nothing to finish."""
        await stop.wait()
        if self.synced.is_set():
            await asyncio.Future()

    async def _serve(self, stop: asyncio.Event) -> None:
        elector, election, observer = None, self._election, self.observer
        companions = [*self.companions, observer] if observer else self.companions
        if self.versions is not None:
            await self.versions.start()
        permissions = [need for companion in companions for need in companion.needs]
        if election.leader_elect and observer is None:
            lease = election.resource_namespace, election.resource_name
            permissions += needs.to_lead(*lease)
            timing = election.lease_duration, election.renew_deadline, election.retry_period
            elector = Elector(self.api, *lease, self._identity, *timing)
            self.api.write_guard = elector.is_leading

        def needed() -> list[Permission]:
            return permissions if observer else [*needs.to_schedule(self.scheduler), *permissions]

        async def check_again() -> None:
            features = self.scheduler.settings.features
            watched[:] = await needs.check_access(self.api, needed(), features, running=True)
            await cache.watch_only([*watched, *self.scheduler.cluster.groups.watched])

        async def follow(versions: VersionFollower) -> None:
            await self.synced.wait()
            await versions.run(check_again)

        watched = await needs.check_access(self.api, needed(), self.scheduler.settings.features)
        groups = self.scheduler.cluster.groups.watched = await self._groups_served()
        cache = Cache(self.api, self.scheduler, self.lock, [*watched, *groups], observer or self._pods)
        background = [cache.run(), self._forget_departed(), *(companion.run() for companion in companions)]
        background.append(self._follow_groups(cache, watched))
        if self.versions is not None:
            background.append(follow(self.versions))
        if observer is None:
            background += [
                run_intake(self.api.credentials, self._pods),
                self._pods.renew_stalled_watch(cache.by_kind[kinds.POD]),
                self.events.run(),
                self._binder.check_assumptions(),
                self._rivals.drop_idle_nominations(),
                self._clashes.run(),
            ]
        await first_to_end(self._schedule(cache, elector, stop), *background)

    async def _groups_served(self) -> set[Kind]:
        try:
            return set(await needs.groups_to_watch(self.api))
        except ApiError:
            return self.scheduler.cluster.groups.watched

    async def _follow_groups(self, cache: Cache, others: list[Kind]) -> None:
        """A CRD or a permission may come later. Until then, such a group's pods are placed one by one."""
        await self.synced.wait()
        groups = self.scheduler.cluster.groups
        while True:
            await asyncio.sleep(_DISCOVERY_SECONDS)
            if (served := await self._groups_served()) != groups.watched:
                groups.watched = served
                await cache.watch_only([*others, *served])
                self.lock.apply(self.scheduler.reconsider_groups)

    async def _forget_departed(self) -> None:
        def forget() -> None:
            entries = self.scheduler.queue.entries
            self.writer.keep_only(entries)
            self.loop.retries.keep_only(entry.pod for entry in entries.values())

        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await self.lock.quick(forget)

    async def _schedule(self, cache: Cache, elector: Elector | None, stop: asyncio.Event) -> None:
        await cache.sync()  # The whole backlog is in by then, so priorities hold at the start.
        for companion in self.companions:
            await companion.synced.wait()
        gc.freeze()  # What is here now mostly stays, and a full collection would visit all of it.
        self.synced.set()
        cluster, profiles = self.scheduler.cluster, ",".join(self.scheduler.profiles)
        log.info("Synced", nodes=len(cluster.nodes), pods=len(cluster.pods), profiles=profiles)
        if self.observer is not None:
            await stop.wait()
            return
        if elector is None:
            await first_to_end(self._work(), self._wind_down(stop))
            return
        leading = self.metrics.leading.labels(self._election.resource_name)
        leading.set_function(elector.is_leading)
        try:
            while not stop.is_set():
                await first_to_end(elector.acquire(), stop.wait())
                if elector.is_leading() and not stop.is_set():
                    self._binder.stopping.clear()
                    await first_to_end(self._take_over(cache), self._wind_down(stop), self._hold(elector))
        finally:
            await elector.release()

    async def _take_over(self, cache: Cache) -> None:
        await first_to_end(cache.catch_up(), self._binder.stopping.wait())
        await self._work()

    async def _work(self) -> None:
        await self.loop.run()
        await self.events.flush(0.5)

    async def _wind_down(self, stop: asyncio.Event) -> None:
        await stop.wait()
        log.info("Stopping")
        self.loop.stop()
        await asyncio.sleep(_DRAIN_SECONDS)

    async def _hold(self, elector: Elector) -> None:
        """Once the Lease is lost, writes are refused, so the loop gives back what it held and ends."""
        await elector.hold()
        self.loop.stop()
        await asyncio.Future()
