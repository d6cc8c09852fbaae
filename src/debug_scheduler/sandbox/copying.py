"""Puts an object from a file or another cluster into the sandbox."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable, Collection

import msgspec

from debug_scheduler.kube.api import Api, ApiError
from debug_scheduler.model import kinds
from debug_scheduler.model.label_keys import unmerge_label_keys
from debug_scheduler.objects.schema import RESULT_ANNOTATIONS, SNAPSHOT_NOTES, Manifest
from debug_scheduler.objects.store import annotations_without, clone, is_stored, owned_by
from debug_scheduler.sandbox.removing import clear, remove
from debug_scheduler.sandbox.selecting import owner_of
from debug_scheduler.sandbox.targets import MAKERS, EditTarget, target_of

# Who the API server notes as having set the fields: for a cluster's objects, and for those written by hand.
COPYING_MANAGER, _FILE_MANAGER = "debug-scheduler-sandbox", "debug-scheduler-file"
_KEPT_METADATA = ("name", "generateName", "namespace", "labels", "annotations")
_BINDING_MARKS = ("pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller")
_NOT_A_SOURCE = {
    "accessModes", "capacity", "claimRef", "mountOptions", "nodeAffinity", "persistentVolumeReclaimPolicy",
    "storageClassName", "volumeAttributesClassName", "volumeMode",
}  # fmt: skip
# Admission reads these kinds from a cache, which lags behind their creation.
_ADMISSION_LAG = re.compile(r"no PriorityClass with name|RuntimeClass .* not found|namespaces .* not found")
_STAGES = {
    "Namespace": 0, "PersistentVolumeClaim": 3, "LimitRange": 3, "PodDisruptionBudget": 3, "ResourceQuota": 5,
    "Deployment": 7,
}  # fmt: skip


def stage_of(manifest: Manifest) -> int:
    """Placed pods go before those that compete for room, and both before the owners that adopt them.

    What would change or refuse a cluster's pods comes after those, and so does a claim that a pod owns.
    """
    kind = manifest["kind"]
    if kind == "Pod":
        return 2 if manifest["spec"].get("nodeName") else 4
    if (kind == "LimitRange" and is_stored(manifest)) or (
        kind == "PersistentVolumeClaim" and _owning_pod(manifest)
    ):
        return 5
    return _STAGES.get(kind, 6 if kind in MAKERS else 1)


def _owning_pod(claim: Manifest) -> EditTarget | None:
    owner = owner_of(claim)
    return owner if owner and owner.kind is kinds.POD else None


class Copier:
    def __init__(self, api: Api, scheduler_names: Callable[[], Collection[str]]) -> None:
        self.api, self.scheduler_names = api, scheduler_names
        self._priorities: dict[str, tuple[int, str]] = {}  # By class; "" is the default one.
        self._namespaces: set[str] = set()
        self._pods: dict[EditTarget, list[Manifest]] = {}  # Those that were put, each as an owner.

    async def adapt(self, original: Manifest) -> Manifest:
        """A copy without what only its own cluster could make sense of. Creates what it presupposes."""
        manifest, target = clone(original), target_of(original)
        metadata = {key: manifest["metadata"][key] for key in _KEPT_METADATA if key in manifest["metadata"]}
        manifest["metadata"], spec = metadata, manifest.get("spec", {})
        status = manifest.pop("status", {})
        metadata.pop("namespace", None)
        for note in SNAPSHOT_NOTES:  # They would outlive an edit.
            metadata.get("annotations", {}).pop(note, None)
        if target.namespace:
            metadata["namespace"] = target.namespace
            await self._ensure_namespace(target.namespace)
        match target.kind.name:
            case "Node":
                manifest["status"] = {
                    k: status[k] for k in ("capacity", "allocatable", "images") if k in status
                }
            case "ResourceClaim" if "allocation" in status:
                manifest["status"] = {"allocation": status["allocation"]}
            case "PriorityClass":
                for name in (target.name, "") if manifest.get("globalDefault") else (target.name,):
                    self._priorities[name] = manifest["value"], _policy(manifest)
            case "Service":  # Only the selector matters, and a headless one needs no ports.
                manifest["spec"] = {"selector": spec.get("selector", {}), "clusterIP": "None"}
            case "PersistentVolume":
                # The controller binds the two again by name, unless the volume remembers a deleted claim.
                kept = ("namespace", "name", *["uid"] * (status.get("phase") in ("Released", "Failed")))
                if claim := spec.get("claimRef"):
                    spec["claimRef"] = {key: claim[key] for key in kept if key in claim}
                if spec.keys() <= _NOT_A_SOURCE:  # A snapshot drops sources that scheduling does not read.
                    spec["hostPath"] = {"path": "/stand-in"}
                spec["persistentVolumeReclaimPolicy"] = "Retain"
            case "PersistentVolumeClaim":
                metadata["annotations"] = annotations_without(manifest, _BINDING_MARKS)
                if (pod := _owning_pod(original)) and pod in self._pods:
                    metadata["ownerReferences"] = self._pods[pod]
            case "ResourceQuota":
                # Admission goes by the status, which the controller would fill in too late.
                hard = spec.get("hard", {})
                manifest["status"] = {"hard": hard, "used": dict.fromkeys(hard, "0") | status.get("used", {})}
            case "Pod":
                if not spec.get("nodeName"):
                    metadata["annotations"] = annotations_without(manifest, RESULT_ANNOTATIONS)
                await self._keep_priority(spec)
        return manifest

    async def put(self, manifest: Manifest, *, is_written: bool = False) -> Manifest:
        """Creates or updates. Returns what the server holds."""
        target, deadline = target_of(manifest), time.monotonic() + 3
        manager = _FILE_MANAGER if is_written else COPYING_MANAGER
        if target.kind is kinds.POD and not is_written and target not in self._pods:
            manifest = clone(manifest)
            unmerge_label_keys(manifest["spec"])
        while True:
            try:
                saved = (
                    await self._apply(target.path, manifest, manager)
                    if target.name
                    else await self._post(manifest)
                )
                break
            except ApiError as error:
                if not _ADMISSION_LAG.search(error.message) or time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.1)
        if target.kind is kinds.POD:
            self._pods[target] = owned_by(saved)
        if target.name and (status := manifest.get("status")):
            named = {"name": target.name} | ({"namespace": target.namespace} if target.namespace else {})
            body = {key: manifest[key] for key in ("apiVersion", "kind")} | {
                "metadata": named,
                "status": status,
            }
            await self._apply(f"{target.path}/status", body, manager)
        return saved

    async def invalidity_of(self, original: Manifest) -> str:
        """Returns why the API server would refuse the object whatever the sandbox holds, or nothing."""
        assert self.api.is_dry_run
        manifest = await self.adapt(original)
        if "namespace" in manifest["metadata"]:  # Its own need not exist yet.
            manifest["metadata"]["namespace"] = "default"
        if manifest["kind"] == "Pod" and is_stored(original):
            unmerge_label_keys(manifest["spec"])
        try:
            await self._post(manifest)
        except ApiError as error:
            return error.message if error.status in (400, 422) else ""
        return ""

    async def remove(self, target: EditTarget) -> None:
        self._namespaces.discard(target.name if target.kind is kinds.NAMESPACE else "")
        self._pods.pop(target, None)
        await remove(self.api, target)

    async def clear(self) -> None:
        for memory in (self._priorities, self._namespaces, self._pods):
            memory.clear()
        await clear(self.api)

    async def _apply(self, path: str, body: Manifest, manager: str) -> Manifest:
        params = {"fieldManager": manager, "force": "true", "fieldValidation": "Ignore"}
        answer = await self.api.call(
            "PATCH", path, body, params=params, content_type="application/apply-patch+yaml"
        )
        return msgspec.json.decode(answer, type=Manifest)

    async def _post(self, manifest: Manifest) -> Manifest:
        target = target_of(manifest)
        answer = await self.api.call("POST", target.kind.path(target.namespace), manifest)
        return msgspec.json.decode(answer, type=Manifest)

    async def _ensure_namespace(self, name: str) -> None:
        if name not in self._namespaces:
            with contextlib.suppress(ApiError):  # It exists, or the object's own refusal will say why not.
                await self._post({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
            self._namespaces.add(name)

    async def _keep_priority(self, spec: Manifest) -> None:
        """Admission takes a priority only from a class, and the pod's may have changed or gone."""
        name = spec.get("priorityClassName", "")
        if "priority" not in spec or name.startswith("system-"):
            return
        wanted = value, policy = spec["priority"], _policy(spec)
        if self._priorities.get(name, None if name else (0, _policy({}))) == wanted:
            return
        name = f"imported-{'minus-' * (value < 0)}{abs(value)}{'-never' * (policy == 'Never')}"
        if name not in self._priorities:
            made = {"apiVersion": kinds.PRIORITY_CLASS.api_version, "kind": "PriorityClass"}
            await self.put(made | {"metadata": {"name": name}, "value": value, "preemptionPolicy": policy})
            self._priorities[name] = wanted
        spec["priorityClassName"] = name


def _policy(fields: Manifest) -> str:
    return str(fields.get("preemptionPolicy") or "PreemptLowerPriority")
