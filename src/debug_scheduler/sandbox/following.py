"""`--sync-from`: keeps the sandbox a copy of another cluster, whose client cannot write."""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import Api, ApiError
from debug_scheduler.kube.credentials import Credentials
from debug_scheduler.kube.export import ManifestSink, ObjectKey, readable
from debug_scheduler.kube.reflector import Reflector, watch_during
from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import Manifest, scrubbed
from debug_scheduler.objects.store import changed, controller_of, owned_by
from debug_scheduler.sandbox.copying import Copier, stage_of
from debug_scheduler.sandbox.sandbox import UNNAMED
from debug_scheduler.sandbox.selecting import is_worth_copying, pod_spec_of
from debug_scheduler.sandbox.targets import EditTarget, in_parallel, is_built_in

# The other cluster's controllers make the pods, so ours must not. These kinds are not copied at all.
_LEFT_OUT = (kinds.DEPLOYMENT, kinds.DAEMON_SET, kinds.JOB)
# Default spreading and budgets read these. A controller leaves one alone while it is being deleted, so each
# copy is deleted at once and held by a finalizer.
_FROZEN = (kinds.REPLICA_SET, kinds.REPLICATION_CONTROLLER, kinds.STATEFUL_SET)
_FINALIZER = "debug-scheduler/frozen-copy"
_MIRROR = "kubernetes.io/config.mirror"


@dataclass(slots=True)
class _Copy:
    source_uid: str
    node: str  # Where a pod is pinned, or empty if our scheduler decides.
    digest: int = 0
    as_owner: list[Manifest] | None = None


class Follower:
    def __init__(self, source: Credentials, copier: Copier, warn: Callable[[str], None]) -> None:
        self.copied = asyncio.Event()  # The first copy is whole.
        self._source, self._copier, self._warn = source, copier, warn
        self._changes: dict[EditTarget, Manifest | None] = {}
        self._has_changes = asyncio.Event()
        self._copies: dict[EditTarget, _Copy] = {}

    async def run(self) -> None:
        async with Api(self._source, read_only=True) as api:
            try:
                scopes, unseen = await readable(api, self._source.namespace)
            except UserError as error:
                raise UserError(f"--sync-from: {error}") from None
            for entry in unseen:
                self._warn(f"Not copied: {entry}")
            reflectors = [
                Reflector(api, kind, ManifestSink(kind, self._note), namespace=scope)
                for kind, scope in scopes.items()
                if kind not in _LEFT_OUT
            ]
            await watch_during(reflectors, self._follow)

    def _note(self, key: ObjectKey, manifest: Manifest | None) -> None:
        """Only an object's latest state is kept, so a backlog is bounded."""
        wanted = scrubbed(manifest) if manifest and is_worth_copying(manifest) else None
        self._changes[EditTarget(*key)] = wanted
        self._has_changes.set()

    async def _follow(self) -> None:
        while True:
            self._has_changes.clear()
            changes, self._changes = self._changes, {}
            for _, stage in itertools.groupby(sorted(changes.items(), key=_stage), _stage):
                await in_parallel(self._carry_over, stage)
            self.copied.set()
            await self._has_changes.wait()

    async def _carry_over(self, change: tuple[EditTarget, Manifest | None]) -> None:
        target, original = change
        try:
            copy = self._copies.get(target)
            if copy and (original is None or original["metadata"]["uid"] != copy.source_uid):
                del self._copies[target]
                if not is_built_in(target):
                    await self._copier.remove(target)
            if original is not None:
                await self._put(target, original)
        except ApiError as error:
            self._warn(f"Not copied: {target}: {error.message}")

    async def _put(self, target: EditTarget, original: Manifest) -> None:
        copy = self._copies.get(target) or _Copy(original["metadata"]["uid"], self._pinned_node(original))
        if target.kind is kinds.POD:
            original = changed(original, spec={"nodeName": copy.node or None})
        manifest = await self._copier.adapt(original)
        if pod_spec_of(manifest).get("schedulerName", UNNAMED) not in self._copier.scheduler_names():
            pod_spec_of(manifest)["schedulerName"] = UNNAMED
        if target.kind is kinds.POD and (owner := controller_of(original)) and owner.kind in kinds.BY_NAME:
            ours = self._copies.get(EditTarget(kinds.BY_NAME[owner.kind], target.namespace, owner.name))
            manifest = changed(manifest, metadata={"ownerReferences": ours and ours.as_owner})
        if target.kind in _FROZEN:
            manifest = changed(manifest, metadata={"finalizers": [_FINALIZER]})
            if copy.as_owner is None:
                copy.as_owner = owned_by(await self._copier.put(changed(manifest, spec={"replicas": 0})))
                await self._copier.api.call("DELETE", target.path, {"propagationPolicy": "Background"})
        self._copies[target] = copy
        if (digest := hash(msgspec.json.encode(manifest))) != copy.digest:
            copy.digest = digest
            await self._copier.put(manifest)

    def _pinned_node(self, original: Manifest) -> str:
        """A pod stays where it is at the start. Of later ones, only a kubelet's own has no choice."""
        is_pinned = not self.copied.is_set() or _MIRROR in original["metadata"].get("annotations", {})
        return str(original["spec"].get("nodeName", "")) if original["kind"] == "Pod" and is_pinned else ""


def _stage(change: tuple[EditTarget, Manifest | None]) -> int:
    target, manifest = change
    return -1 if manifest is None else 1 if target.kind in _FROZEN else stage_of(manifest)
