"""Loads files' objects into the sandbox, and waits until the controllers have taken them over."""

import asyncio
import contextlib
import itertools
import math
import time
from collections.abc import Awaitable, Callable, Sequence

import msgspec

from debug_scheduler.framework.objects import REVISION_HASH
from debug_scheduler.kube.api import MERGE_PATCH, ApiError
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.words import listed
from debug_scheduler.objects.reading import title
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import created_at, holds, is_active, node_of
from debug_scheduler.objects.store import changed, controller_of, is_stored, key_of
from debug_scheduler.objects.views import label_test
from debug_scheduler.sandbox.copying import Copier, stage_of
from debug_scheduler.sandbox.selecting import owner_of, select
from debug_scheduler.sandbox.targets import EditTarget, in_parallel, manifests, names, target_of

_REVISION = Kind("ControllerRevision", "apps/v1", "controllerrevisions", True)
_VOLUME_SECONDS, _IDLE_SECONDS = 5, 30


class Loading:
    def __init__(self, copier: Copier) -> None:
        self._copier, self._api = copier, copier.api
        self._loaded: dict[EditTarget, Manifest] = {}
        self._unsettled: set[EditTarget] = set()
        self.refusals: list[str] = []  # One object's refusal does not stop the others.

    async def load(self, given: Sequence[Manifest]) -> list[str]:
        """Returns notes on what could not be kept."""
        objects, notes = select(given, self._copier.scheduler_names())
        for _, stage in itertools.groupby(sorted(objects, key=stage_of), stage_of):
            await in_parallel(self._put, stage)
            await self._settle_storage()
        if late := await _patiently(self._not_taken_over):
            notes.append(f"The controllers have yet to catch up with {listed(late)}")
        for target, manifest in self._loaded.items():
            if _is_held(manifest) and not await self._release(target, manifest):
                notes.append(f"{target} replaces its pods only when they are deleted")
        return notes

    async def _put(self, manifest: Manifest) -> None:
        target = target_of(manifest)
        # Its pods' revision is of the other cluster, so it would replace them all.
        held = (
            changed(manifest, spec={"updateStrategy": {"type": "OnDelete"}})
            if _is_held(manifest)
            else manifest
        )
        try:
            await self._copier.put(await self._copier.adapt(held), is_written=not is_stored(manifest))
        except ApiError as error:
            self.refusals.append(f"{title(manifest)}: {error.message}")
            return
        if target.name:
            self._loaded[target] = manifest
            if target.kind is kinds.VOLUME or manifest.get("spec", {}).get("volumeName"):
                self._unsettled.add(target)

    async def _settle_storage(self) -> None:
        """The controller leaves a claim for its next round, 15 s later, if it finds no volume Available or
        loses a race to bind it. So wait for new volumes, and touch the claims that are still not bound."""
        deadline = time.monotonic() + _VOLUME_SECONDS
        while self._unsettled and time.monotonic() < deadline:
            await asyncio.sleep(0.2)
            await in_parallel(self._settle, list(self._unsettled))
        self._unsettled.clear()

    async def _settle(self, target: EditTarget) -> None:
        with contextlib.suppress(ApiError):
            if msgspec.json.decode(await self._api.call("GET", target.path))["status"]["phase"] == "Pending":
                if target.kind is kinds.VOLUME_CLAIM:
                    await self._touch(target)
                return
        self._unsettled.discard(target)

    async def _touch(self, target: EditTarget) -> None:
        """Makes its controller look at it again."""
        touch = {"metadata": {"annotations": {"debug-scheduler/touched": str(time.time())}}}
        with contextlib.suppress(ApiError):
            await self._api.call("PATCH", target.path, touch, content_type=MERGE_PATCH)

    async def _not_taken_over(self) -> list[str]:
        """What has yet to get its owner, to start, or to be counted."""
        if not any(target.kind is kinds.POD for target in self._loaded):
            return []
        pods = list(filter(is_active, await manifests(self._api, kinds.POD)))
        nodes, late = {name for _, name in await names(self._api, kinds.NODE)}, []
        for each in (*pods, *await manifests(self._api, kinds.REPLICA_SET)):
            if original := self._loaded.get(target_of(each)):
                lacks_owner = owner_of(original) in self._loaded and not controller_of(each)
                is_starting = each["kind"] == "Pod" and node_of(each) in nodes and not holds(each, "Ready")
                late += [title(each)] * (lacks_owner or is_starting)
        for budget in [] if late else await manifests(self._api, kinds.DISRUPTION_BUDGET):
            if not _is_counted(budget, pods):
                late.append(title(budget))
                await self._touch(target_of(budget))  # A pod's change recounts only one of its budgets.
        return late

    async def _release(self, target: EditTarget, original: Manifest) -> bool:
        """Gives its current pods this cluster's revision, and then the workload its own strategy back."""
        revisions: list[Manifest] = []

        async def awaited() -> list[str]:
            revisions[:] = (
                each
                for each in await manifests(self._api, _REVISION, target.namespace)
                if controller_of(each) == (target.kind.name, target.namespace, target.name)
            )
            return [] if revisions else [str(target)]

        if await _patiently(awaited):
            return False
        metadata = revisions[0]["metadata"]
        revision = (
            metadata["name"] if target.kind is kinds.STATEFUL_SET else metadata["labels"][REVISION_HASH]
        )
        pods = [each for each in self._loaded.values() if each["kind"] == "Pod" and owner_of(each) == target]
        newest = pods and max(pods, key=created_at)["metadata"].get("labels", {}).get(REVISION_HASH)
        current = original.get("status", {}).get("updateRevision") or newest or None

        async def relabel(pod: Manifest) -> None:
            if pod["metadata"].get("labels", {}).get(REVISION_HASH) == current:
                label = {"metadata": {"labels": {REVISION_HASH: revision}}}
                await self._api.call("PATCH", target_of(pod).path, label, content_type=MERGE_PATCH)

        try:
            await in_parallel(relabel, pods)
            if await _patiently(lambda: self._still_counts_old_pods(target, pods, current)):
                return False
            strategy = original["spec"].get("updateStrategy") or {"type": "RollingUpdate"}
            await self._api.call(
                "PATCH", target.path, {"spec": {"updateStrategy": strategy}}, content_type=MERGE_PATCH
            )
        except ApiError:
            return False
        return True

    async def _still_counts_old_pods(
        self, target: EditTarget, pods: list[Manifest], current: str | None
    ) -> list[str]:
        """Its controller must have seen the new labels before it may act on the strategy."""
        status = msgspec.json.decode(await self._api.call("GET", target.path)).get("status", {})
        relabelled = sum(pod["metadata"].get("labels", {}).get(REVISION_HASH) == current for pod in pods)
        updated = status.get("updatedReplicas", 0) + status.get("updatedNumberScheduled", 0)
        present = status.get("replicas", 0) + status.get("currentNumberScheduled", 0)
        return (
            []
            if status.get("observedGeneration") and present - updated <= len(pods) - relabelled
            else [str(target)]
        )


def _is_held(manifest: Manifest) -> bool:
    return manifest["kind"] in ("StatefulSet", "DaemonSet") and is_stored(manifest)


def _is_counted(budget: Manifest, pods: list[Manifest]) -> bool:
    status, selects = budget.get("status", {}), label_test(budget["spec"].get("selector"))
    own = [pod for pod in pods if key_of(pod)[0] == key_of(budget)[0] and selects(pod)]
    if any(each.get("reason") == "SyncFailed" for each in status.get("conditions") or ()):
        return True  # As for a Job's pods, which have no scale.
    is_expecting = bool(status.get("expectedPods")) or not any(map(controller_of, own))
    healthy = sum(holds(pod, "Ready") for pod in own)
    return bool(status.get("observedGeneration")) and is_expecting and status.get("currentHealthy") == healthy


async def _patiently(awaited: Callable[[], Awaitable[list[str]]]) -> list[str]:
    """Until nothing is awaited, or the list has stopped getting shorter."""
    fewest, deadline = math.inf, 0.0
    while late := await awaited():
        if len(late) < fewest:
            fewest, deadline = len(late), time.monotonic() + _IDLE_SECONDS
        elif time.monotonic() > deadline:
            break
        await asyncio.sleep(0.2 + min(len(late), 500) / 500)
    return late
