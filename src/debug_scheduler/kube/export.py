"""Reads a cluster into a snapshot or a recording. It never writes to the cluster."""

import asyncio
import contextlib
import math
import signal
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import msgspec

from debug_scheduler.documents.reading import without_gc, without_nulls
from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import Api, ApiError
from debug_scheduler.kube.credentials import Credentials
from debug_scheduler.kube.discovery import as_served, locate, served_versions
from debug_scheduler.kube.lookup import find
from debug_scheduler.kube.reflector import Reflector, Sink, watch_during
from debug_scheduler.kube.tasks import first_to_end
from debug_scheduler.kube.version import server_version
from debug_scheduler.model import kinds
from debug_scheduler.model.durations import timestamp
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.lenient import repaired
from debug_scheduler.model.text import clip
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.version import Version
from debug_scheduler.objects import events
from debug_scheduler.objects.autoscaler_status import PROGRAM, STATUS_NAME, node_groups_in
from debug_scheduler.objects.recording import change_line, deletion_line, header_line, synced_line
from debug_scheduler.objects.schema import Manifest, scrubbed
from debug_scheduler.objects.store import changed, controller_of, key_of
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.workloads.registry import type_named

T = TypeVar("T")
Progress = Callable[[str], None]
ObjectKey = tuple[Kind, str, str]  # With the namespace and the name.


def take_snapshot(credentials: Credentials, namespace: str, progress: Progress) -> ClusterInput:
    """`read_cluster`, for callers with no event loop."""

    async def read() -> ClusterInput:
        async with Api(credentials, read_only=True) as api:
            return await read_cluster(api, namespace, progress)

    with without_gc():
        return asyncio.run(read())


async def read_cluster(api: Api, namespace: str = "", progress: Progress = lambda _: None) -> ClusterInput:
    """All that explanations read. What may not be listed everywhere is listed in `namespace`."""
    taken_at, namespace = timestamp(), namespace or api.credentials.namespace
    scopes, unseen = await readable(api, namespace)
    count = 0

    async def read(kind: Kind, scope: str) -> list[Manifest]:
        nonlocal count
        found: list[Manifest] = []
        async for page in api.list_pages(kind, scope, kinds.field_selector_for(kind)):
            manifests = (_manifest(kind, item) for item in page.items)
            found += filter(events.is_relevant, manifests) if kind is kinds.EVENT else manifests
            count += len(page.items)
            progress(f"Reading the cluster: {count:,} objects")
        return events.newest(found) if kind is kinds.EVENT else found

    try:
        deciding, (context, gaps) = await asyncio.gather(
            asyncio.gather(*(read(kind, scope) for kind, scope in scopes.items())),
            read_context(api, namespace, read),
        )
    except ApiError as error:
        raise UserError(f"cannot read the cluster: {error}") from None
    unseen += gaps
    objects = (each for found in (*deciding, *context) for each in found)
    given = ClusterInput.from_server(
        objects, unseen=unseen, taken_at=taken_at, version=await read_version(api)
    )
    return await with_node_groups(api, given)


async def read_context(
    api: Api, namespace: str, read: Callable[[Kind, str], Awaitable[T]]
) -> tuple[list[T], list[Unseen]]:
    """Calls `read` for each served kind that only explanations need. A failure is a gap, and no error."""
    versions = await served_versions(api)
    gaps: dict[Kind, Unseen] = {}

    async def read_kind(kind: Kind) -> list[T]:
        if (served := await as_served(api, kind, versions) if kind.optional else kind) is None:
            return []
        for scope in ("", namespace)[: 1 + kind.namespaced]:
            try:
                return [await read(served, scope)]
            except ApiError as error:
                cause = f"{'not allowed' if error.status == 403 else 'failed'} to list {kind.plural}"
                gaps[kind] = Unseen(kind.name, cause, namespace if kind.namespaced and not scope else None)
        return []

    found = await asyncio.gather(*map(read_kind, kinds.CONTEXT))
    return [each for part in found for each in part], [gaps[kind] for kind in kinds.CONTEXT if kind in gaps]


async def with_node_groups(api: Api, given: ClusterInput) -> ClusterInput:
    """cluster-autoscaler keeps its status beside its pods. A managed one has none, and uses kube-system."""
    pods = map(key_of, given.store.all(kinds.POD))
    homes = sorted({namespace for namespace, name in pods if PROGRAM in name})
    for namespace in dict.fromkeys(("kube-system", *homes[:3])):
        with contextlib.suppress(ApiError):
            if found := await find(api, kinds.CONFIG_MAP, namespace, STATUS_NAME):
                try:
                    return replace(given, node_groups=node_groups_in(found))
                except ValueError as error:
                    problem = f"ConfigMap {namespace}/{STATUS_NAME}: {clip(str(error), 400)}; it is skipped"
                    return replace(given, warnings=(*given.warnings, problem))
    return given


async def read_version(api: Api) -> Version | None:
    try:
        return await server_version(api)
    except ApiError as error:
        raise UserError(f"cannot read the cluster's version: {error}") from None


def _manifest(kind: Kind, raw: bytes | msgspec.Raw) -> Manifest:
    if kind in (kinds.RESOURCE_CLAIM, kinds.DEVICE_CLASS):  # They hold drivers' parameters as written.
        raw = repaired(bytes(raw))
    manifest: Manifest = {"apiVersion": kind.api_version, "kind": ""} | msgspec.json.decode(raw)
    manifest["kind"] = kind.name
    if kind.older_versions:
        manifest["apiVersion"] = kind.api_version
    if kind in (kinds.EVENT, kinds.NODE, kinds.POD) or controller_of(manifest):
        manifest["metadata"].pop("managedFields", None)  # Of the others, they tell what was applied.
    # As when reading files. Pods and nodes are too many to walk, and have no null that matters.
    return manifest if kind in (kinds.POD, kinds.NODE) else without_nulls(manifest)


async def readable(api: Api, namespace: str) -> tuple[dict[Kind, str], list[Unseen]]:
    """The namespace in which each kind can be listed (empty for all), and what that leaves unseen."""

    async def status(kind: Kind, scope: str) -> int:
        try:
            # A server refuses before it looks for the kind, and few serve this one in any version.
            if kind.older_versions and not await locate(api, kind):
                return 404
            await api.call("GET", api.collection(kind, scope), params={"limit": "1"}, retries=1)
        except ApiError as error:
            if error.status == 403 or (error.status == 404 and kind is not kinds.NODE):
                return error.status
            raise UserError(f"cannot read the cluster: {error}") from None
        return 200

    await status(kinds.NODE, "")  # Fail once, not for every kind, if there is no cluster.
    everywhere = await asyncio.gather(*(status(kind, "") for kind in kinds.DECIDING))
    scopes, unseen = {}, []
    for kind, found in zip(kinds.DECIDING, everywhere, strict=True):
        if found == 200:
            scopes[kind] = ""
        elif found == 403 and kind.namespaced and await status(kind, namespace) == 200:
            scopes[kind] = namespace
            unseen.append(Unseen(kind.name, f"not allowed to list {kind.plural}", namespace))
        elif found == 403:
            unseen.append(Unseen(kind.name, f"not allowed to list {kind.plural}"))
    if not scopes:
        raise UserError(
            f"cannot read the cluster: not allowed to list anything, even in namespace {namespace}"
        )
    return scopes, unseen


@dataclass(frozen=True)
class ManifestSink(Sink):
    """A reflector's sink. `note` gets an object's manifest, or None once it is gone."""

    kind: Kind
    note: Callable[[ObjectKey, Manifest | None], None]

    def changed(self, raw: bytes) -> None:
        manifest = _manifest(self.kind, raw)
        self.note((self.kind, *key_of(manifest)), manifest)

    def deleted(self, namespace: str, name: str, uid: str) -> None:
        self.note((self.kind, namespace, name), None)

    def listed(self, version: str) -> None:
        pass


async def record(
    credentials: Credentials,
    namespace: str,
    write: Callable[[bytes], object],
    seconds: float | None,
    started: Callable[[Sequence[Unseen]], None],
) -> int:
    """Write lines until the time is up or a signal comes. Returns the number of changes after the start."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    failures: list[OSError] = []
    digests: dict[ObjectKey, int] = {}
    changes = 0

    def emit(line: bytes) -> None:
        nonlocal changes
        changes += 1
        try:
            write(line)
        except OSError as error:
            failures.append(error)
            stop.set()

    def note(key: ObjectKey, manifest: Manifest | None) -> None:
        """A line for each change to what scheduling reads."""
        before = digests.pop(key, None)
        if manifest is None:
            emit(deletion_line(*key))
            return
        manifest = scrubbed(manifest, results=False)
        # Heartbeats change nothing but the version, and no replay reads a workload's status.
        compared = changed(manifest, metadata={"resourceVersion": None})
        if type_named(key[0].name):
            compared.pop("status", None)
        digests[key] = hash(msgspec.json.encode(compared))
        if digests[key] != before:
            emit(change_line("Add" if before is None else "Update", manifest))

    async def follow() -> None:
        nonlocal changes
        emit(synced_line())
        changes = 0
        started(unseen)
        await asyncio.sleep(math.inf if seconds is None else seconds)

    async with Api(credentials, read_only=True) as api:
        scopes, unseen = await readable(api, namespace or credentials.namespace)
        emit(header_line(unseen, await read_version(api)))
        for number in (signal.SIGINT, signal.SIGTERM):
            with contextlib.suppress(NotImplementedError):
                loop.add_signal_handler(number, stop.set)
        reflectors = [
            Reflector(api, kind, ManifestSink(kind, note), namespace=scope) for kind, scope in scopes.items()
        ]
        await first_to_end(watch_during(reflectors, follow), stop.wait())
    if failures:
        raise failures[0]
    return changes
