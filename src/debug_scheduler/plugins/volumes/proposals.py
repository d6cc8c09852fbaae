"""Changes to claims, classes and volumes. A claim's spec cannot be edited, so most make an object anew."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from debug_scheduler.framework.diagnosis import Case
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import (
    DRASTIC,
    MODERATE,
    SLIGHT,
    ObjectEdit,
    Proposal,
    section,
    setting,
)
from debug_scheduler.model import kinds
from debug_scheduler.model.storage import (
    DEFAULT_CLASS,
    DEFAULT_MARKS,
    Claim,
    PersistentVolume,
    StorageClass,
    is_default_class,
)
from debug_scheduler.model.typos import meant_by
from debug_scheduler.plugins.volumes.claim_reach import shortfall

_LATE = "WaitForFirstConsumer"
_OF_BINDING = ("pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner")


class VolumeChanges:
    """For one claim. They need its manifest, so the running scheduler's page offers none."""

    def __init__(self, case: Case, claim: Claim, manifest: Manifest) -> None:
        self._case, self._claim, self._manifest, self._name = case, claim, manifest, claim.metadata.name
        classes = case.cycle.cluster.records(StorageClass).values()
        self._classes = {each.metadata.name: each for each in classes}

    def _class_manifest(self, name: str) -> Manifest:
        return self._case.objects.get(kinds.STORAGE_CLASS, name) or {}

    def _using(self, class_name: str, proposal: Proposal, made_as: str = "") -> Proposal:
        """A class that binds at once makes its volume before the pod is tried, and nobody can say where."""
        if self._classes[class_name].waits_for_consumer:
            return proposal
        target = self._class_manifest(class_name)
        target = target | {"metadata": {"name": made_as}} if made_as else target
        late = ObjectEdit(target, setting(volumeBindingMode=_LATE), "consequence")
        assumes = "the provisioner makes the volume within reach of those nodes"
        return replace(proposal, objects=(*proposal.objects, late), assumes=assumes)

    def _usable_classes(self) -> list[str]:
        """The default first, then those that can make volumes."""

        def order(name: str) -> tuple[bool, bool]:
            return not is_default_class(self._class_manifest(name)), not self._classes[name].provisions

        return sorted(self._classes, key=order)[:2]

    def for_no_class(self) -> Iterator[Proposal]:
        is_unset = self._claim.spec.storage_class_name is None  # Only then may it be filled in.
        for name in self._usable_classes():
            naming = setting("spec", storageClassName=name)
            edit = ObjectEdit(self._manifest, naming, "patch" if is_unset else "recreate")
            yield self._using(
                name, Proposal(f"give claim {self._name} the class {name}", SLIGHT, objects=(edit,))
            )
            if is_unset:
                marking = ObjectEdit(
                    self._class_manifest(name), setting("metadata", "annotations", **{DEFAULT_CLASS: "true"})
                )
                edits = marking, ObjectEdit(self._manifest, naming, "consequence")
                caution = "Every claim that names no class then gets it."
                yield self._using(
                    name, Proposal(f"make {name} the default class", MODERATE, objects=edits, caution=caution)
                )

    def for_missing_class(self) -> Iterator[Proposal]:
        wanted = self._claim.class_name
        meant = meant_by(wanted, self._classes)
        alike = sorted(
            (name for name in self._classes if name in wanted or wanted in name), key=len, reverse=True
        )
        for name in [meant] if meant else (alike or self._usable_classes())[:1]:
            edit = ObjectEdit(self._manifest, setting("spec", storageClassName=name), "recreate")
            yield self._using(
                name,
                Proposal(
                    f"recreate claim {self._name} with the class {name}",
                    SLIGHT,
                    objects=(edit,),
                    gives_up=""
                    if meant
                    else f"The volume then lacks the settings that the class {wanted} was meant to provide.",
                    caution=f"The claim has no data yet.{self._pods_stay}",
                ),
            )
            copy = ObjectEdit(self._class_manifest(name), partial(_renamed, wanted), "copy")
            caution = f"First set the parameters that the name {wanted} implies."
            proposal = Proposal(
                f"create the class {wanted} as a copy of {name}", MODERATE, objects=(copy,), caution=caution
            )
            yield self._using(name, proposal, made_as=wanted)

    @property
    def _pods_stay(self) -> str:
        workload = self._case.workload
        is_templated = workload and workload.manifest["spec"].get("volumeClaimTemplates")
        return f" The running pods of {workload} stay." if is_templated else ""

    def for_released(self, volume: PersistentVolume) -> Iterator[Proposal]:
        if manifest := self._case.objects.get(kinds.VOLUME, volume.metadata.name):
            freeing = ObjectEdit(manifest, lambda it: it["spec"].pop("claimRef", None))
            edits = [freeing, ObjectEdit(manifest, setting("status", phase="Available"), "consequence")]
            edits += self._binding(volume)
            caution = "The pod then sees the data that the volume's former claim left on it."
            yield Proposal(
                f"free the Released volume {volume.metadata.name}",
                MODERATE,
                objects=tuple(edits),
                caution=caution,
            )

    def for_other_class(self, volumes: Iterable[PersistentVolume]) -> Iterator[Proposal]:
        """Gives the claim the class of a free volume that suits it in all else."""
        claim = self._claim
        if claim.metadata.annotations.class_name is not None:  # It would override storageClassName.
            return
        for volume in volumes:
            if (
                volume.is_free
                and shortfall(volume, claim)
                and not shortfall(volume, claim, of_any_class=True)
            ):
                is_unset = claim.spec.storage_class_name is None
                naming = setting("spec", storageClassName=volume.class_name)
                edit = ObjectEdit(self._manifest, naming, "patch" if is_unset else "recreate")
                yield Proposal(
                    f'set storageClassName of claim {self._name} to "{volume.class_name}", '
                    f"as volume {volume.metadata.name} has it",
                    SLIGHT if claim.spec.volume_name else MODERATE,
                    objects=(edit, *self._binding(volume)),
                    caution="The pod then sees any data that is on the volume.",
                )
                return

    def _binding(self, volume: PersistentVolume) -> list[ObjectEdit]:
        """Returns the controller's binding of the claim, unless that is left to the scheduler."""
        storage_class = self._classes.get(volume.class_name)
        if storage_class and storage_class.waits_for_consumer and not self._claim.spec.volume_name:
            return []
        return [ObjectEdit(self._manifest, partial(_bound_to, volume.metadata.name), "consequence")]

    def _is_in_use(self) -> bool:
        """A claim is not deleted while a pod with a node names it, even a finished one."""
        return any(
            volume.get("persistentVolumeClaim", {}).get("claimName") == self._name
            for pod in self._case.objects.all(kinds.POD)
            if pod["metadata"]["namespace"] == self._claim.metadata.namespace and pod["spec"].get("nodeName")
            for volume in pod["spec"].get("volumes", ())
        )

    def for_unreachable(self) -> Iterator[Proposal]:
        """The last resort for a bound claim."""
        name, volume = self._claim.class_name, self._claim.spec.volume_name
        if name not in self._classes or not self._classes[name].provisions or self._is_in_use():
            return
        edits, text = [], f"recreate claim {self._name} with an empty volume"
        if not self._classes[name].waits_for_consumer:  # Or the new volume might be just as far away.
            model, name = self._class_manifest(name), f"{name}-late"
            edits = [ObjectEdit(model, partial(_renamed, name, volumeBindingMode=_LATE), "copy")]
            text = f"create the class {name} with {_LATE}, and {text} of that class"
        policy = (
            (self._case.objects.get(kinds.VOLUME, volume) or {})
            .get("spec", {})
            .get("persistentVolumeReclaimPolicy")
        )
        fate = (
            f"volume {volume} is kept, unused"
            if policy == "Retain"
            else f"volume {volume} is deleted with it"
        )
        gives_up = f"THE POD LOSES ITS DATA: {fate}. Back it up or copy it first."
        if self._claim.status.phase == "Lost":
            gives_up = "The pod starts without its old data. If that can be restored, restore it instead."
        edits.append(ObjectEdit(self._manifest, partial(_unbound, name), "recreate"))
        yield Proposal(text, DRASTIC * 2, objects=tuple(edits), gives_up=gives_up)


def _renamed(name: str, storage_class: Manifest, **fields: str) -> None:
    storage_class["metadata"]["name"] = name
    for mark in DEFAULT_MARKS:
        storage_class["metadata"].get("annotations", {}).pop(mark, None)
    storage_class.update(fields)


def _bound_to(volume: str, claim: Manifest) -> None:
    claim["spec"]["volumeName"] = volume
    section(claim, "metadata", "annotations")["pv.kubernetes.io/bind-completed"] = "yes"


def _unbound(class_name: str, claim: Manifest) -> None:
    claim["spec"].pop("volumeName", None)
    claim["spec"]["storageClassName"] = class_name
    annotations = claim["metadata"].get("annotations", {})
    for key in [key for key in annotations if key.startswith(_OF_BINDING)]:
        del annotations[key]
    claim.pop("status", None)


def using_claim(old: str, new: str) -> Proposal:
    def edit(manifest: Manifest) -> None:
        for volume in manifest["spec"]["volumes"]:
            if volume.get("persistentVolumeClaim", {}).get("claimName") == old:
                volume["persistentVolumeClaim"]["claimName"] = new

    return Proposal(f"correct the claim's name from {old} to {new}", SLIGHT, edit)
