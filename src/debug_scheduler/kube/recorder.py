"""Follows a cluster, and keeps its history. Whatever interrupts that leaves a gap between two periods."""

import asyncio
import gc
import itertools
import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import structlog

from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import Api, ApiError, backoff
from debug_scheduler.kube.export import ManifestSink, ObjectKey, read_context, readable, with_node_groups
from debug_scheduler.kube.installed import read_policy_in_force
from debug_scheduler.kube.lookup import find
from debug_scheduler.kube.reflector import Reflector, watch_during
from debug_scheduler.kube.tasks import first_to_end
from debug_scheduler.kube.version import server_version
from debug_scheduler.logs import Outage
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.version import Version
from debug_scheduler.objects import events
from debug_scheduler.objects.autoscaler_status import PROGRAM, STATUS_NAME, as_config_map
from debug_scheduler.objects.history.database import HEADER_KIND
from debug_scheduler.objects.history.file import HistoryFile
from debug_scheduler.objects.history.writing import HistoryWriter
from debug_scheduler.objects.reading import Manifests
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref
from debug_scheduler.simulator.admission.pod_security import standard_of
from debug_scheduler.simulator.exporting import exported
from debug_scheduler.simulator.inputs import ClusterInput

log = structlog.get_logger(__name__)

_TICK_SECONDS = 1.0
_SILENCE_SECONDS = 10.0  # After this long without an answer, the watches may have missed something.
_TICKS_TO_CHECKPOINT, _TICKS_TO_LOOK_AGAIN = 5, 60
_POLL_SECONDS = 10.0
_LONGEST_PAUSE = 5.0
_NODE_GROUPS = Ref(kinds.CONFIG_MAP.name, "kube-system", STATUS_NAME)


class _ListAgain(Exception):
    """The period must end, though nothing has failed."""


class _Access(NamedTuple):
    """What the credentials can read, and of which cluster."""

    scopes: list[tuple[str, str, str]]  # Each kind's name, API version and namespace.
    unseen: list[Unseen]
    version: Version | None
    cluster: str


@dataclass(frozen=True)
class _Sink(ManifestSink):
    fail: Callable[[Kind, ApiError], None]

    def failed(self, error: ApiError) -> None:
        self.fail(self.kind, error)


class Recorder:
    def __init__(self, api: Api, namespace: str, file: HistoryFile) -> None:
        self.api, self.file, self._namespace = api, file, namespace
        self.started = asyncio.Event()
        self.unseen: list[Unseen] = []
        self.unwatchable: set[str] = set()
        self.changes = 0
        self.outage = Outage(log, "record the history")

    async def run(self) -> None:
        """Runs until it is cancelled. Only a failure before the first period is an error."""
        failures = 0
        while True:
            began = time.monotonic()
            try:
                await _Period(self, await self.look()).record()
            except _ListAgain as cause:
                log.info("Listing the cluster again", reason=str(cause))
            except (ApiError, UserError, sqlite3.Error, OSError) as error:
                if not self.started.is_set():
                    raise UserError(self._problem(error)) from None
                self.outage.failed(self._problem(error))
                failures = 1 if time.monotonic() - began > 60 else failures + 1
                await asyncio.sleep(min(backoff(failures), _LONGEST_PAUSE))

    def _problem(self, error: Exception) -> str:
        if isinstance(error, sqlite3.Error | OSError):
            return f"{self.file.path}: cannot be written: {getattr(error, 'strerror', error)}"
        return f"cannot read the cluster: {error}" if isinstance(error, ApiError) else str(error)

    async def look(self) -> _Access:
        async def probe(kind: Kind, scope: str) -> tuple[Kind, str]:
            await self.api.call("GET", kind.path(scope), params={"limit": "1"}, retries=1)
            return kind, scope

        # The last look's connections have closed by now. They are reference cycles, and collections are rare.
        gc.collect()
        deciding, unseen = await readable(self.api, self._namespace)
        context, gaps = await read_context(self.api, self._namespace, probe)
        unseen += (
            Unseen(name, f"not allowed to watch {kinds.BY_NAME[name].plural}")
            for name in sorted(self.unwatchable)
        )
        scopes = [
            (kind.name, kind.api_version, scope)
            for kind, scope in (*deciding.items(), *context)
            if kind.name not in self.unwatchable
        ]
        system = (
            await find(self.api, kinds.NAMESPACE, "", "kube-system") if kinds.NAMESPACE in deciding else None
        )
        cluster = system["metadata"]["uid"] if system else ""
        return _Access(scopes, unseen + gaps, await server_version(self.api), cluster)


class _Period:
    """When it fails, what it has not committed is dropped, since that lies in the gap."""

    def __init__(self, recorder: Recorder, access: _Access) -> None:
        self._recorder, self._api, self._access = recorder, recorder.api, access
        self._writer = HistoryWriter(recorder.file.connect(access.cluster))
        # Namespaces, Deployments and the autoscaler's pods are also kept whole, as a snapshot reads them so.
        self._whole = ClusterInput.from_server((), unseen=access.unseen, version=access.version)
        self._custom = Manifests()
        self._failure: Exception | None = None
        self._has_failed = asyncio.Event()
        self._heard_at = time.time()
        self._oversize = Outage(log, "keep any history within --max-size")

    async def record(self) -> None:
        reflectors = [self._reflector(*each) for each in self._access.scopes]
        first = [each for each in reflectors if each.kind is kinds.NAMESPACE]
        others = [each for each in reflectors if each not in first]
        following = watch_during(first, lambda: watch_during(others, self._begin))
        try:
            await first_to_end(following, self._tick(), self._has_failed.wait())
        except asyncio.CancelledError:
            if self._failure is None and time.time() - self._heard_at < _SILENCE_SECONDS:
                self._commit()
            raise
        assert self._failure is not None
        raise self._failure

    def _reflector(self, name: str, api_version: str, namespace: str) -> Reflector:
        kind = kinds.BY_NAME[name]
        kind = kind if kind.api_version == api_version else replace(kind, api_version=api_version)
        sink, selector = _Sink(kind, self._note, self._watch_failed), kinds.field_selector_for(kind)
        return Reflector(self._api, kind, sink, namespace=namespace, field_selector=selector)

    async def _begin(self) -> None:
        await self._poll()
        self._writer.begin()
        self._commit()
        self._recorder.unseen = list(self._whole.store.unseen)
        self._recorder.outage.ended()
        self._recorder.started.set()
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._poll()

    async def _tick(self) -> None:
        """The period grows only while the API server answers, since a dead watch is merely silent."""
        file = self._recorder.file
        for tick in itertools.count(1):
            await asyncio.sleep(_TICK_SECONDS)
            try:
                async with asyncio.timeout(_SILENCE_SECONDS):
                    version = await server_version(self._api)
            except TimeoutError:
                raise ApiError(0, "Timeout", "the API server does not answer") from None
            if time.time() - self._heard_at > _SILENCE_SECONDS and self._writer.has_begun:
                raise _ListAgain("the recorder or the API server was paused")
            self._heard_at = time.time()
            self._commit()
            if file.trim():
                self._oversize.ended()
            else:
                self._oversize.failed("the cluster's present state alone is larger")
            if tick % _TICKS_TO_CHECKPOINT == 0:
                file.checkpoint()
            is_due = tick % _TICKS_TO_LOOK_AGAIN == 0 or version != self._access.version
            if is_due and await self._recorder.look() != self._access:
                raise _ListAgain("the cluster's version, its kinds or our permissions have changed")

    def _commit(self) -> None:
        if self._failure is not None:
            raise self._failure
        self._writer.commit()
        if self._writer.has_begun:
            self._recorder.changes += self._writer.changes
            self._writer.changes = 0

    async def _poll(self) -> None:
        """These come from ConfigMaps, which may be read only by name."""
        given = await read_policy_in_force(self._api, await with_node_groups(self._api, self._whole))
        self._writer.put(Ref(HEADER_KIND, "", ""), given.header() | {"metadata": {}})
        if given.node_groups:
            self._writer.put(_NODE_GROUPS, as_config_map(given.node_groups))
        else:
            self._writer.delete(_NODE_GROUPS)

    def _fail(self, cause: Exception) -> None:
        self._failure = self._failure or cause
        self._has_failed.set()

    def _watch_failed(self, kind: Kind, error: ApiError) -> None:
        if error.status == 403 and kind not in (kinds.POD, kinds.NODE):
            self._recorder.unwatchable.add(kind.name)
            self._fail(_ListAgain(f"not allowed to watch {kind.plural}"))
        else:
            self._fail(error)

    def _note(self, key: ObjectKey, manifest: Manifest | None) -> None:
        kind, ref = kinds.BY_NAME[key[0].name], Ref(key[0].name, *key[1:])
        if self._failure is not None:
            return
        if kind in (kinds.NAMESPACE, kinds.DEPLOYMENT) or (kind is kinds.POD and PROGRAM in ref.name):
            self._keep_whole(kind, ref, manifest)
        try:
            if manifest is None:
                self._writer.delete(ref)
            elif kind is not kinds.EVENT or events.is_relevant(manifest):
                self._writer.put(ref, self._stripped(kind, manifest))
        except sqlite3.Error as error:
            self._fail(error)

    def _keep_whole(self, kind: Kind, ref: Ref, manifest: Manifest | None) -> None:
        store = self._whole.store
        before, standard = store.get(kind, ref.name, ref.namespace), standard_of(store, ref.name)
        if manifest is not None:
            store.put(manifest)
        elif before is not None:
            store.discard(before)
        if (
            before
            and standard_of(store, ref.name) not in (standard, None)
            and self._writer.has_pods(ref.name)
        ):
            # What a pod breaks of the level can be told only before the pod is stripped.
            self._fail(_ListAgain(f"namespace {ref.name} enforces another Pod Security level"))

    def _stripped(self, kind: Kind, manifest: Manifest) -> Manifest:
        if kind in kinds.ADDED_ON:  # A CRD may let anything through.
            self._custom.add(manifest, "the cluster")
            found, self._custom.objects = self._custom.objects, []
            self._custom.unseen.clear()
            if not found:  # Whoever reads this is told that the object was malformed.
                outline = {key: manifest["metadata"].get(key) for key in ("name", "uid", "resourceVersion")}
                outline |= {"namespace": manifest["metadata"]["namespace"]} if kind.namespaced else {}
                return {
                    "apiVersion": manifest["apiVersion"],
                    "kind": kind.bare,
                    "metadata": outline,
                    "spec": "",
                }
            [(_, manifest)] = found
        return exported(self._whole.store, manifest, results=True, prefixes=())
