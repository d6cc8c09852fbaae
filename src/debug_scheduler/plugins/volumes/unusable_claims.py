"""Why a claim cannot be used on any node, and which volumes its author may have meant for it."""

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.framework.diagnosis import Account, Case
from debug_scheduler.model import kinds
from debug_scheduler.model.storage import Claim, PersistentVolume, StorageClass, is_default_class
from debug_scheduler.model.words import listed
from debug_scheduler.plugins.volumes.claim_reach import shortfall
from debug_scheduler.plugins.volumes.claims import named_claims
from debug_scheduler.plugins.volumes.lost_claims import loss_of
from debug_scheduler.plugins.volumes.migration import BY_PLUGIN

_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_IN_USE = "kubernetes.io/pvc-protection"
_AWAIT_CONTROLLER = "wait a minute, then check that kube-controller-manager runs"


def account_of_unusable(case: Case, name: str, spoken: str) -> Account:
    """`spoken` stands for the claim in a sentence."""
    pod, cluster = case.cycle.pod, case.cycle.cluster
    claim, is_ephemeral = cluster.get(Claim, name, pod.namespace), name not in named_claims(pod)
    if claim is None and is_ephemeral:  # One that is made by hand would not be the pod's.
        return Account(
            "the claim for its ephemeral volume has not been created yet",
            "look at the pod's Events, and check that kube-controller-manager runs",
        )
    if claim is None:
        elsewhere = [key[0] for key in cluster.records(Claim) if key[1] == name]
        remark = f", though one of that name is in namespace {listed(elsewhere)}" if elsewhere else ""
        return Account(f"{spoken} does not exist{remark}", f"create the claim in namespace {pod.namespace}")
    if claim.metadata.deletion_timestamp:
        return _being_deleted(case, claim, spoken)
    if is_ephemeral and not claim.is_controlled_by(pod.uid):
        return Account(
            "a claim that is not the pod's has the name that its ephemeral volume needs",
            "rename the volume or the pod, or delete that claim if nothing needs its data",
        )
    loss = loss_of(cluster, claim)
    return loss.account(spoken) if loss else _unbound(case, claim, spoken)


def _being_deleted(case: Case, claim: Claim, spoken: str) -> Account:
    manifest = case.objects.get(kinds.VOLUME_CLAIM, claim.metadata.name, claim.metadata.namespace)
    finalizers = manifest["metadata"].get("finalizers", ()) if manifest else ()
    if finalizers and _IN_USE not in finalizers:
        step = f"find out why the finalizer {listed(finalizers)} still holds the claim"
    else:
        step = "delete the pods on nodes that still name the claim, even finished ones"
    return Account(f"{spoken} is being deleted", f"{step}. When it is gone, create it again")


def _unbound(case: Case, claim: Claim, spoken: str) -> Account:
    cluster = case.cycle.cluster
    storage_class, volumes = cluster.get(StorageClass, claim.class_name), candidates(cluster, claim)
    if _has_reserved_volume(cluster, claim):
        return Account(
            f"a volume is reserved for {spoken}, but the binding is not finished", _AWAIT_CONTROLLER
        )
    if any(each.is_free and not shortfall(each, claim) for each in volumes):
        return Account(
            f"a free volume suits {spoken}, and has not been bound to it yet",
            _AWAIT_CONTROLLER,
        )
    if needs_existing_volume(case, claim):
        return Account(
            f"no volume has been bound to {spoken}{nearest_miss(cluster, claim)}",
            "create or free a PersistentVolume that suits it",
        )
    if not claim.class_name and any(map(is_default_class, case.objects.all(kinds.STORAGE_CLASS))):
        return Account(f"{spoken} has not been given the default storage class yet", _AWAIT_CONTROLLER)
    if not claim.class_name:
        return Account(
            f"{spoken} names no storage class, and none is the default",
            "create a StorageClass, and make it the default",
        )
    if storage_class is None:
        return Account(
            f'the storage class "{claim.class_name}" of {spoken} does not exist',
            f"create the class {claim.class_name}, or a PersistentVolume of that class",
        )
    if migration := BY_PLUGIN.get(storage_class.provisioner):
        return Account(
            f"{migration.driver}, which replaces {migration.plugin}, "
            f"has not provisioned a volume for {spoken}",
            f"check that the CSI driver {migration.driver} is installed, and look at the claim's Events",
        )
    return Account(
        f"{storage_class.provisioner} has not provisioned a volume for {spoken}",
        f"look at the provisioner {storage_class.provisioner}, and at the claim's Events",
    )


def _has_reserved_volume(cluster: Cluster, claim: Claim) -> bool:
    """The controller writes to the volume first, and may leave the claim until its next resync."""
    return any(
        each.is_promised_to(claim)
        and claim.spec.volume_name in ("", each.metadata.name)
        and not shortfall(each, claim)
        for each in cluster.records(PersistentVolume).values()
    )


def is_provisioned(case: Case, volume: str) -> bool:
    manifest = case.objects.get(kinds.VOLUME, volume) or {"metadata": {}}
    return _PROVISIONED_BY in manifest["metadata"].get("annotations", ())


def needs_existing_volume(case: Case, claim: Claim) -> bool:
    """Returns whether no provisioner is meant to serve it. Volumes made by hand need no StorageClass."""
    cluster = case.cycle.cluster
    if claim.spec.volume_name or claim.spec.storage_class_name == "":
        return True
    if storage_class := cluster.get(StorageClass, claim.class_name):
        return not storage_class.provisions
    return (
        bool(claim.class_name)
        and case.objects.has_all(kinds.VOLUME)
        and any(not is_provisioned(case, each.metadata.name) for each in _of_class(cluster, claim))
    )


def _of_class(cluster: Cluster, claim: Claim) -> list[PersistentVolume]:
    return [
        each for each in cluster.records(PersistentVolume).values() if each.class_name == claim.class_name
    ]


def candidates(cluster: Cluster, claim: Claim) -> list[PersistentVolume]:
    """Returns the volume that the claim names, or else those not in use, of its class if any is."""
    if claim.spec.volume_name:
        return [volume] if (volume := cluster.get(PersistentVolume, claim.spec.volume_name)) else []
    storage_class = cluster.get(StorageClass, claim.class_name)
    if storage_class and storage_class.provisions:
        return []
    idle = [each for each in cluster.records(PersistentVolume).values() if each.status.phase != "Bound"]
    return [each for each in idle if each.class_name == claim.class_name] or idle


def nearest_miss(cluster: Cluster, claim: Claim) -> str:
    """Returns a clause on the volume that was probably meant, unnamed so that replicas agree."""
    volumes = candidates(cluster, claim)
    if claim.spec.volume_name and not volumes:
        return ": the volume that it names does not exist"
    meant = volumes if claim.spec.volume_name else _of_class(cluster, claim)
    if meant and all(each.status.phase == "Bound" and each.claim_key != claim.key for each in meant):
        which = "the volume that it names" if claim.spec.volume_name else "each volume of its class"
        return f": {which} is bound to another claim"
    for each in volumes:
        if each.status.phase in ("Released", "Failed") and not shortfall(each, claim):
            return f": a suitable volume is {each.status.phase}, and still names a deleted claim"
    causes = {shortfall(each, claim) for each in volumes}
    if len(causes) == 1 and (cause := causes.pop()):
        return f": {'each' if volumes[1:] else 'the only'} candidate {cause}"
    return ""
