"""What keeps a pod that has its node from starting."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from debug_scheduler.model import kinds
from debug_scheduler.objects.answers import NO_ANSWER
from debug_scheduler.objects.claims import claim_names
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.remedies import sharing_volume
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import counts_as_ready, node_of
from debug_scheduler.objects.store import Store
from debug_scheduler.simulator.admission.admitting import storage_class_of
from debug_scheduler.workloads.controller import TrackedPod

if TYPE_CHECKING:
    from debug_scheduler.simulator.run import Run

_DISKS = (
    "awsElasticBlockStore",
    "azureDisk",
    "cinder",
    "fc",
    "gcePersistentDisk",
    "iscsi",
    "rbd",
    "vsphereVolume",
)
_DISK_PROVISIONERS = ("aws-ebs", "azure-disk", "cinder", "gce-pd", "vsphere-volume")


class Startups:
    """Stands in for the kubelets' mounts, and for the controller that attaches volumes."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._users: dict[tuple[str, str], list[TrackedPod]] = {}  # By claim.
        self._waiting: dict[TrackedPod, None] = {}  # For a volume.

    def try_to_start(self, pod: TrackedPod) -> bool:
        """Returns whether the pod can start. If not, it gets an `obstacle`."""
        run = self._run
        answer = run.store.applied.pods.get(pod.controller.ref, NO_ANSWER)
        is_asked_about = pod.controller.is_bare or (pod.is_made and pod.controller.is_current(pod.manifest))
        claims = [
            name for name in claim_names(pod.manifest) if _attaches_once(run.store, pod.namespace, name)
        ]
        held = next(filter(None, (self._attached_elsewhere(pod, name) for name in claims)), None)
        pod.obstacle = (answer.missing_config if is_asked_about else None) or held
        if held:
            self._waiting[pod] = None
        else:
            self._waiting.pop(pod, None)
            for name in claims:
                self._users_of(pod.namespace, name).append(pod)
        return pod.obstacle is None

    def freed_by(self, gone: TrackedPod) -> list[TrackedPod]:
        """Returns the pods that can start, now that this one's volumes are detached."""
        self._waiting.pop(gone, None)
        claims = set(claim_names(gone.manifest)) if self._waiting else set()
        waiting = [pod for pod in self._waiting if not claims.isdisjoint(claim_names(pod.manifest))]
        return [pod for pod in waiting if not pod.is_terminating and self.try_to_start(pod)]

    def _users_of(self, namespace: str, claim: str) -> list[TrackedPod]:
        if (namespace, claim) not in self._users:
            pods = self._run.start.cluster.pods_with_claim(namespace, claim)
            self._users[namespace, claim] = [self._run.tracked(each) for each in pods if _has_started(each)]
        return self._users[namespace, claim]

    def _attached_elsewhere(self, pod: TrackedPod, claim: str) -> Finding | None:
        users = [each for each in self._users_of(pod.namespace, claim) if each.node and not each.is_gone]
        if not users or any(each.node == pod.node for each in users):
            return None
        holder = users[0]
        text = (
            f"the ReadWriteOnce volume of the claim {claim} is still attached to {holder.node} (Multi-Attach)"
        )
        cause = Finding("MultiAttach", f"{text}, where {holder.name} uses it")
        if holder.node in self._run.down:
            step = "When you are sure that the machine is off, taint it node.kubernetes.io/out-of-service"
            return replace(cause, next_step=step)
        owner = self._run.start.ownership.workload(pod.controller.ref)
        workload = owner.manifest if owner and holder.controller is pod.controller else None
        is_old = workload is not None and not pod.controller.is_current(holder.manifest)
        return sharing_volume(cause, workload, is_predecessor=is_old)


def _has_started(pod: Manifest) -> bool:
    return bool(node_of(pod)) and (counts_as_ready(pod) or pod.get("status", {}).get("phase") == "Running")


def _attaches_once(store: Store, namespace: str, name: str) -> bool:
    """Whether the claim's volume, or the one that it will get, is attached to one node at a time."""
    if (claim := store.get(kinds.VOLUME_CLAIM, name, namespace)) is None:
        return False
    volume = store.get(kinds.VOLUME, claim["spec"].get("volumeName", ""))
    modes = set((volume or claim)["spec"].get("accessModes", ()))
    if not modes or modes & {"ReadOnlyMany", "ReadWriteMany"}:
        return False
    if volume:
        driver = volume["spec"].get("csi", {}).get("driver")
        return _needs_attaching(store, driver) if driver else any(map(volume["spec"].get, _DISKS))
    provisioner = (store.get(kinds.STORAGE_CLASS, storage_class_of(claim)) or {}).get("provisioner", "/")
    if "/" in provisioner:
        return provisioner.removeprefix("kubernetes.io/") in _DISK_PROVISIONERS
    return _needs_attaching(store, provisioner)


def _needs_attaching(store: Store, driver: str) -> bool:
    """Without a CSIDriver it does. A dump may leave those out, and then its attachments tell."""
    if described := store.get(kinds.CSI_DRIVER, driver):
        return bool(described["spec"].get("attachRequired", True))
    if store.has_all(kinds.CSI_DRIVER) or not store.has_all(kinds.VOLUME_ATTACHMENT):
        return True
    return any(each["spec"]["attacher"] == driver for each in store.all(kinds.VOLUME_ATTACHMENT))
