"""Lists and watches one kind, and tells a sink of every change, whatever happens to the connection."""

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

import msgspec
import structlog

from debug_scheduler.kube.api import Api, ApiError, ApiStatus, backoff, decode_answer
from debug_scheduler.kube.tasks import first_to_end
from debug_scheduler.logs import Outage
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.records import is_newer

log = structlog.get_logger(__name__)

INACTIVITY_TIMEOUT = 75.0
UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"  # A field selector for pods.
_TURN_SECONDS = 0.005  # How long a reflector keeps the event loop to itself.
_QUICK_TO_LIST = 5000  # Up to this many objects, a list catches up sooner than a bookmark comes.
_CATCH_UP_SECONDS = 3  # The server sends a bookmark two seconds before it ends a watch.


class Sink(Protocol):
    def changed(self, raw: bytes) -> None:
        """An object was added or modified. Its JSON may lack `kind` and `apiVersion`."""

    def deleted(self, namespace: str, name: str, uid: str) -> None:
        """An object was deleted, or no longer matches the field selector."""

    def listing(self) -> None:
        """A list begins. Until it ends, the sink holds a mixture of old and new."""
        return

    def listed(self, version: str) -> None:
        """The sink now holds exactly what the server held at this resource version."""
        return

    def failed(self, error: ApiError) -> None:
        """A list or a watch has failed, so the next changes may come late."""
        return


class _Metadata(msgspec.Struct, rename="camel", gc=False):
    resource_version: str
    name: str = ""
    namespace: str = ""
    uid: str = ""


class _Object(msgspec.Struct, gc=False):
    metadata: _Metadata


class _Event(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


class Reflector:
    def __init__(
        self,
        api: Api,
        kind: Kind,
        sink: Sink,
        *,
        field_selector: str = "",
        namespace: str = "",
        inactivity_timeout: float = INACTIVITY_TIMEOUT,
    ) -> None:
        self.kind = kind
        self.synced = asyncio.Event()
        self._api = api
        self._sink = sink
        self._field_selector = field_selector
        self._namespace = namespace
        self._inactivity_timeout = inactivity_timeout
        # "namespace/name" to "uid/resourceVersion": half the memory of tuples, and no work for the collector.
        self._known: dict[str, str] = {}
        self._version = ""  # Where to resume watching; empty when a list is needed.
        self._turn_ends = 0.0
        self._target = ""  # The version that `catch_up` waits for.
        self._caught_up = asyncio.Event()
        self._watching: asyncio.Timeout | None = None
        self._outage = Outage(log, f"watch {kind.plural}")

    @property
    def version(self) -> str:
        """The resource version that the sink has reached, or nothing while a list is needed."""
        return self._version

    async def run(self) -> None:
        """Runs until cancelled."""
        failures = 0
        while True:
            began, wait = time.monotonic(), 0.0
            try:
                if not self._version or (self._target and len(self._known) <= _QUICK_TO_LIST):
                    await self._list()
                    began = time.monotonic()
                async with asyncio.timeout(None) as self._watching:
                    try:
                        await self._watch()
                    finally:
                        self._watching = None
            except TimeoutError:  # `catch_up` wants a fresh watch.
                continue
            except ApiError as error:
                wait = error.retry_after or 0.0
                # The second is a server that is behind us, as after etcd was restored from a backup.
                if error.status == 410 or "Too large resource version" in error.message:
                    log.info("Listing again", kind=self.kind.plural, reason=error.message)
                    self._version = ""
                else:
                    self._sink.failed(error)
                    self._outage.failed(error)
                    if error.reason == "BadAnswer":  # Resuming would meet the same line again.
                        self._version = ""
            else:
                if time.monotonic() - began >= 1:
                    self._outage.ended()
                    failures = 0
                    continue
            # A watch that ends at once counts as a failure, so that nothing makes this loop spin.
            failures = 1 if self._version and time.monotonic() - began > 10 else failures + 1
            await asyncio.sleep(max(wait, backoff(failures)))

    async def catch_up(self) -> None:
        """Returns once the sink has all that the server had when this was called. The watch may be dead."""
        # Only the version matters. Naming none gets etcd's latest, however far this server's cache lags.
        params = {"limit": "1"}
        while True:
            try:
                answer = await self._api.call(
                    "GET", self._api.collection(self.kind, self._namespace), params=params, timeout=5
                )
                break
            except ApiError:
                await asyncio.sleep(1)
        self._caught_up.clear()
        self._target = decode_answer(answer, _Object).metadata.resource_version
        self._check_target()
        if self._target and self._watching is not None and not self._watching.expired():
            self._watching.reschedule(0)
        await self._caught_up.wait()

    def forget_all(self) -> None:
        """Once it has been cancelled, for a kind that is no longer served."""
        for key in list(self._known):
            self._forget(key)
        self._check_target(reached=True)

    def _check_target(self, *, reached: bool = False) -> None:
        if self._target and (reached or not is_newer(self._target, self._version)):
            self._target = ""
            self._caught_up.set()

    async def _list(self) -> None:
        unseen = set(self._known)
        version, target = "", self._target
        self._tell("", self._sink.listing)
        pages = self._api.list_pages(self.kind, self._namespace, self._field_selector, retries=0)
        async for page in pages:
            version = page.version
            for item in page.items:
                unseen.discard(self._store(decode_answer(item, _Object).metadata, item))
                if time.monotonic() > self._turn_ends:
                    await self._give_way()
        for key in unseen:
            self._forget(key)
            if time.monotonic() > self._turn_ends:
                await self._give_way()
        self._version = version
        self._tell("", self._sink.listed, version)
        self.synced.set()
        self._check_target(reached=target == self._target)

    async def _watch(self) -> None:
        # The server is asked to end the watch well within the inactivity timeout. So even for a kind that
        # never changes, a longer silence means a dead connection.
        seconds = max(1, int(self._inactivity_timeout * random.uniform(0.6, 0.8)))
        target = self._target
        params = {
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_CATCH_UP_SECONDS if target else seconds),
        }
        if self._field_selector:
            params["fieldSelector"] = self._field_selector
        path = self._api.collection(self.kind, self._namespace)
        batches = self._api.watch(path, params, inactivity_timeout=self._inactivity_timeout)
        async with contextlib.aclosing(batches):
            async for lines in batches:
                for line in lines:
                    self._apply(decode_answer(line, _Event))
                    if time.monotonic() > self._turn_ends:
                        await self._give_way()
                self._outage.ended()
                self._check_target()
        # A server that stops short of the target may be lagging, or have no news. Only a list can tell.
        if target and target == self._target:
            self._version = ""

    def _apply(self, event: _Event) -> None:
        if event.type == "ERROR":
            status = decode_answer(event.object, ApiStatus)
            raise ApiError(status.code, status.reason, status.message)
        metadata = decode_answer(event.object, _Object).metadata
        if event.type == "DELETED":
            self._forget(f"{metadata.namespace}/{metadata.name}")
        elif event.type != "BOOKMARK":
            self._store(metadata, event.object)
        self._version = metadata.resource_version

    def _store(self, metadata: _Metadata, raw: msgspec.Raw) -> str:
        key, state = f"{metadata.namespace}/{metadata.name}", f"{metadata.uid}/{metadata.resource_version}"
        before = self._known.get(key)
        if before != state:
            if before and before.partition("/")[0] != metadata.uid:
                self._forget(key)
            self._known[key] = state
            self._tell(key, self._sink.changed, bytes(raw))
        return key

    def _forget(self, key: str) -> None:
        if state := self._known.pop(key, None):
            namespace, _, name = key.partition("/")
            self._tell(key, self._sink.deleted, namespace, name, state.partition("/")[0])

    def _tell(self, key: str, callback: Callable[..., None], *arguments: str | bytes) -> None:
        try:
            callback(*arguments)
        except Exception:
            log.exception("Cannot apply a change to the cache", kind=self.kind.plural, object=key.lstrip("/"))

    async def _give_way(self) -> None:
        await asyncio.sleep(0)
        self._turn_ends = time.monotonic() + _TURN_SECONDS


async def watch_during(reflectors: Sequence[Reflector], work: Callable[[], Awaitable[object]]) -> None:
    """Runs the reflectors, starts `work` once all are synced, and returns when that ends."""

    async def once_synced() -> None:
        for reflector in reflectors:
            await reflector.synced.wait()
        await work()

    await first_to_end(once_synced(), *(reflector.run() for reflector in reflectors))
