"""The kopf controller that watches unscheduled pods.

kopf runs in a thread, on an event loop of its own. On the main thread it would take over SIGINT and SIGTERM,
and on a shared loop it would cancel, whenever it ends, every task created since it began.
"""

import asyncio
import contextlib
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any

import aiohttp
import kopf
import msgspec
import structlog
from kopf._core.reactor.inventory import ResourceMemories  # kopf.operator takes one, but it is not exported.

from debug_scheduler.kube.api import PAGE_SIZE, USER_AGENT, backoff, describe_failure
from debug_scheduler.kube.credentials import Credentials
from debug_scheduler.kube.reflector import INACTIVITY_TIMEOUT, UNFINISHED
from debug_scheduler.live.process import new_loop
from debug_scheduler.live.state_lock import start_thread
from debug_scheduler.live.watching.departures import Departures
from debug_scheduler.logs import Outage
from debug_scheduler.model.kinds import POD

log = structlog.get_logger(__name__)

UNSCHEDULED = f"spec.nodeName=,{UNFINISHED}"
_EXIT_SECONDS = 5.0
_BATCH = 200  # Callbacks in one turn of the caller's loop.


async def run_intake(
    credentials: Credentials,
    on_pod: Callable[[bytes], None],
    on_gone: Callable[[str], None],
    *,
    since: str = "",
    waiting: Iterable[str] = (),
    inactivity_timeout: float = INACTIVITY_TIMEOUT,
) -> None:
    """Reports unscheduled pods, of every scheduler, until it is cancelled.

    Both callbacks run on the caller's loop. `on_pod` gets a pod's JSON when it appears or changes, and
    again after each relist. `on_gone` gets its UID once it is bound, finished or deleted. Order holds only
    for each UID, and a pod that leaves at once may be reported only as gone.

    A caller that has listed the pods itself gives that list's version as `since`, and the UIDs of its
    unscheduled pods as `waiting`. It then hears only of what has changed, as kopf takes a millisecond a pod.
    """
    mailbox = _Mailbox(on_pod, on_gone)
    kopf_thread = _KopfThread(credentials, mailbox.post, since, waiting, inactivity_timeout)
    ended = asyncio.wrap_future(start_thread(kopf_thread.run, "kopf"))
    try:
        await asyncio.shield(ended)
    finally:
        mailbox.close()
        kopf_thread.stop()
        await asyncio.wait([ended], timeout=_EXIT_SECONDS)


class _Mailbox:
    """Carries pods (bytes) and UIDs (str) to the loop that made it, with one wake-up for a burst."""

    def __init__(self, on_pod: Callable[[bytes], None], on_gone: Callable[[str], None]) -> None:
        self._on_pod, self._on_gone = on_pod, on_gone
        self._loop = asyncio.get_running_loop()
        self._items: deque[bytes | str] = deque()
        self._awake = self._closed = False

    def post(self, item: bytes | str) -> None:
        self._items.append(item)
        if not self._awake and not self._closed:
            self._awake = True
            self._loop.call_soon_threadsafe(self._deliver)

    def close(self) -> None:
        self._closed = True

    def _deliver(self) -> None:
        if self._closed:
            return
        self._awake = False  # Before counting, so that an item posted from now on wakes us again.
        for _ in range(min(len(self._items), _BATCH)):
            item = self._items.popleft()
            try:
                if isinstance(item, bytes):
                    self._on_pod(item)
                else:
                    self._on_gone(item)
            except Exception:
                log.exception("Cannot take in a pod")
        if self._items and not self._awake:
            self._awake = True
            self._loop.call_soon(self._deliver)


class _KopfThread:
    """Everything but `stop` runs in kopf's thread."""

    def __init__(
        self,
        credentials: Credentials,
        post: Callable[[bytes | str], None],
        since: str,
        waiting: Iterable[str],
        inactivity_timeout: float,
    ) -> None:
        self._credentials = credentials
        self._post = post
        self._inactivity_timeout = inactivity_timeout
        self._stop: Future[None] = Future()
        self._since = since  # Until kopf has been told.
        self._departures = Departures(post, waiting)
        self._logged_in_at = -1.0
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
            # An expired continue token, for one, ends the operator.
            if not operator.cancelled() and isinstance(error := operator.exception(), Exception):
                self._outage.failed(describe_failure(error))
            failures = failures + 1 if time.monotonic() - began < 10 else 1
            await asyncio.wait([stopped], timeout=backoff(failures))

    async def _operate(self) -> None:
        registry = kopf.OperatorRegistry()
        memories = ResourceMemories()
        sessions = contextlib.AsyncExitStack()

        @kopf.on.login(registry=registry)
        async def log_in(**_: Any) -> kopf.AiohttpSession:
            await sessions.aclose()
            session = await sessions.enter_async_context(await self._open_session())
            return kopf.AiohttpSession(server=self._credentials.server, aiohttp_session=session)

        @kopf.on.event("", "v1", "pods", registry=registry)
        async def take_in(event: kopf.RawEvent, **_: Any) -> None:  # A result would be patched into the pod.
            pod: Any = event["object"]
            await memories.forget(pod)  # kopf would do this on the DELETED event, which it never sees.
            if pod["metadata"]["uid"] in self._departures.waiting:
                pod["metadata"].pop("managedFields", None)
                self._post(msgspec.json.encode(pod))

        try:
            await kopf.operator(
                registry=registry,
                memories=memories,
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
        is_list = request.url.path.endswith(POD.path()) and "watch" not in request.url.query
        if is_list and self._since:
            request.url = request.url.with_query(limit=1)
        try:
            response = await send(request)
        except (aiohttp.ClientError, OSError) as error:
            self._outage.failed(describe_failure(error))
            raise
        if response.status >= 400:
            self._outage.failed(f"{response.status} {response.reason} for {request.url.path}")
            if response.status == 401:
                await self._credentials.refresh(login)
        elif "watch" in request.url.query:
            self._outage.ended()
            self._departures.divert_from(response)
        elif is_list and self._since:  # kopf has no setting for where to start: it watches from its list on.
            await response.read()
            response._body = msgspec.json.encode({"metadata": {"resourceVersion": self._since}, "items": []})
            self._since = ""
        elif is_list:
            self._departures.read_page(await response.read(), first="continue" not in request.url.query)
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
    settings.watching.chunk_size = PAGE_SIZE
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
