"""The kopf controller that says which pods wait for a node. What those pods are is left to the cache.

kopf runs in a thread, on an event loop of its own. On the main thread it would take over SIGINT and SIGTERM,
and on a shared loop it would cancel, whenever it ends, every task created since it began.
"""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

import aiohttp
import kopf
import structlog

from debug_scheduler.kube.api import USER_AGENT, backoff, describe_failure
from debug_scheduler.kube.credentials import Credentials
from debug_scheduler.kube.reflector import INACTIVITY_TIMEOUT, UNFINISHED
from debug_scheduler.live.process import new_loop
from debug_scheduler.live.state_lock import start_thread
from debug_scheduler.live.watching.departures import FilteredWatch
from debug_scheduler.logs import Outage
from debug_scheduler.model.kinds import POD

log = structlog.get_logger(__name__)

UNSCHEDULED = f"spec.nodeName=,{UNFINISHED}"
_NO_POD = "spec.nodeName=,spec.nodeName!="
_METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
_EXIT_SECONDS = 5.0


class Listener(Protocol):
    """Hears of the unscheduled pods of every scheduler. Order holds only for each UID."""

    def watching_from(self, version: str) -> None:
        """The pods up to this resource version will not be reported. It is called again after a gap."""

    def pod_waits(self, uid: str, version: str) -> None:
        """An unscheduled pod is new or has changed."""

    def pod_left(self, uid: str) -> None:
        """A pod that was reported is bound, finished or deleted."""


async def run_intake(
    credentials: Credentials, listener: Listener, *, inactivity_timeout: float = INACTIVITY_TIMEOUT
) -> None:
    """Calls the listener, on the caller's event loop, until it is cancelled."""
    loop = asyncio.get_running_loop()
    kopf_thread = _KopfThread(credentials, listener, loop.call_soon_threadsafe, inactivity_timeout)
    ended = asyncio.wrap_future(start_thread(kopf_thread.run, "kopf"))
    try:
        await asyncio.shield(ended)
    finally:
        kopf_thread.stop()
        await asyncio.wait([ended], timeout=_EXIT_SECONDS)


class _KopfThread:
    """Everything but `stop` runs in kopf's thread."""

    def __init__(
        self,
        credentials: Credentials,
        listener: Listener,
        post: Callable[..., object],
        inactivity_timeout: float,
    ) -> None:
        self._credentials, self._listener, self._post = credentials, listener, post
        self._inactivity_timeout = inactivity_timeout
        self._stop: Future[None] = Future()
        self._logged_in_at = -1.0
        self._shown: set[str] = set()
        self._outage = Outage(log, "watch unscheduled pods")

    def run(self) -> None:
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(self._keep_operating())

    def stop(self) -> None:
        self._stop.set_result(None)

    async def _keep_operating(self) -> None:
        stopped = asyncio.wrap_future(self._stop)
        failures = 0
        while not stopped.done():
            began = time.monotonic()
            operator = asyncio.create_task(self._operate())
            await asyncio.wait([operator, stopped], return_when=asyncio.FIRST_COMPLETED)
            operator.cancel()  # Given a stop flag instead, kopf waits five seconds for a stalled request.
            await asyncio.wait([operator])
            # An error in the watch's stream, for one, ends the operator.
            if not operator.cancelled() and isinstance(error := operator.exception(), Exception):
                self._outage.failed(describe_failure(error))
            failures = failures + 1 if time.monotonic() - began < 10 else 1
            await asyncio.wait([stopped], timeout=backoff(failures))

    async def _operate(self) -> None:
        self._shown.clear()
        registry = kopf.OperatorRegistry()
        sessions = contextlib.AsyncExitStack()

        @kopf.on.login(registry=registry)
        async def log_in(**_: Any) -> kopf.AiohttpSession:
            await sessions.aclose()
            session = await sessions.enter_async_context(await self._open_session())
            return kopf.AiohttpSession(server=self._credentials.server, aiohttp_session=session)

        @kopf.on.event("", "v1", "pods", registry=registry)
        async def take_in(event: kopf.RawEvent, **_: Any) -> None:  # A result would be patched into the pod.
            metadata = event["object"]["metadata"]
            if event["type"] == "DELETED":
                self._post(self._listener.pod_left, metadata["uid"])
            else:
                self._post(self._listener.pod_waits, metadata["uid"], metadata["resourceVersion"])

        try:
            await kopf.operator(
                registry=registry,
                settings=_settings(self._inactivity_timeout),
                clusterwide=True,
                standalone=True,
                identity="debug-scheduler",  # type: ignore[arg-type]  # Spares a DNS lookup of this host.
            )
        finally:
            await sessions.aclose()

    async def _open_session(self) -> aiohttp.ClientSession:
        # kopf logs in again at once after a 401.
        await asyncio.sleep(self._logged_in_at + 1 - time.monotonic())
        self._logged_in_at = time.monotonic()
        login = await self._credentials.login()
        return aiohttp.ClientSession(
            # Requests are rare, and an idle connection may have died in silence.
            connector=aiohttp.TCPConnector(ssl=login.tls, force_close=True),
            headers={"User-Agent": USER_AGENT, "Accept-Encoding": "identity"},
            proxy=self._credentials.proxy,
            middlewares=[self._send],
        )

    async def _send(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Each of kopf's requests passes through here."""
        if request.method != "GET":
            raise aiohttp.ClientError(
                f"the intake only reads, and refuses {request.method} {request.url.path}"
            )
        login = await self._credentials.login()
        request.headers.extend(login.headers)
        request.server_hostname = self._credentials.tls_server_name
        is_watch = "watch" in request.url.query
        is_list = request.url.path.endswith(POD.path()) and not is_watch
        if is_watch:
            request.headers["Accept"] = _METADATA_ONLY
        elif is_list:  # The cache lists the backlog, for a tenth of what each pod costs kopf.
            request.url = request.url.update_query(fieldSelector=_NO_POD)
        try:
            response = await send(request)
        except (aiohttp.ClientError, OSError) as error:
            self._outage.failed(describe_failure(error))
            raise
        if response.status >= 400:
            self._outage.failed(f"{response.status} {response.reason} for {request.url.path}")
            if response.status == 401:
                await self._credentials.refresh(login)
        elif is_watch:
            self._outage.ended()
            response.content = FilteredWatch(response.content, self._shown)  # type: ignore[assignment]
        elif is_list:
            self._post(self._listener.watching_from, (await response.json())["metadata"]["resourceVersion"])
        return response


def _settings(inactivity_timeout: float) -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.process.ultimate_exiting_timeout = None  # It is a SIGKILL for the whole process.
    settings.scanning.disabled = True
    settings.posting.enabled = False
    # With the default name, kopf would strip other kopf operators' finalizers from pods.
    settings.persistence.finalizer = "debug-scheduler/never-set"
    settings.persistence.diffbase_storage = _NoDiffBase()
    settings.persistence.progress_storage = kopf.MultiProgressStorage([])
    settings.watching.field_selectors["", "v1", "pods"] = UNSCHEDULED
    settings.watching.server_timeout = max(1, int(inactivity_timeout * 0.8))
    settings.watching.inactivity_timeout = inactivity_timeout
    settings.networking.request_timeout = inactivity_timeout
    settings.networking.connect_timeout = min(inactivity_timeout, 10)
    settings.networking.error_backoffs = _Backoffs()
    settings.queueing.idle_timeout = 0.1
    settings.queueing.exit_timeout = 0.5
    return settings


class _Backoffs:
    """Endless, and from the start for each request."""

    def __iter__(self) -> "map[float]":
        return map(backoff, itertools.count(1))


class _NoDiffBase(kopf.DiffBaseStorage):
    """Spares kopf a deep copy of every pod, and the parsing of other operators' annotations."""

    def build(self, **_: Any) -> Any:
        return None

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None
