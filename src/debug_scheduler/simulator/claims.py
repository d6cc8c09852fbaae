"""What the controllers do about claims that never met them."""

from collections import defaultdict
from collections.abc import Iterable

from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import nanos
from debug_scheduler.objects.claims import device_claims, ephemeral_claims
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Source, Store, changed, controller_of, key_of
from debug_scheduler.objects.views import label_test
from debug_scheduler.simulator.admission.admitting import admit, storage_class_of

_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_NO_PROVISIONER = "kubernetes.io/no-provisioner"


def _create_claim(store: Store, claim: Manifest) -> list[Manifest]:
    """Returns the new claim, or nothing if one of that name exists."""
    if store.find(claim):
        return []
    admit(claim, store)
    store.put(claim, Source.SIMULATION)
    return [claim]


def create_pod_claims(store: Store, pod: Manifest) -> list[Manifest]:
    """Creates and returns the claims for a stored pod's ephemeral volumes and resource claim templates."""
    created = [made for claim in ephemeral_claims(pod) for made in _create_claim(store, claim)]
    for name, claim in device_claims(store, pod).items():
        statuses = pod["status"].get("resourceClaimStatuses", [])
        if all(status["name"] != name for status in statuses):
            created += _create_claim(store, claim)
            status = {"name": name, "resourceClaimName": key_of(claim)[1]}
            pod = changed(pod, status={"resourceClaimStatuses": [*statuses, status]})
            store.put(pod)
    return created


def remove_pod(store: Store, pod: Manifest) -> list[Manifest]:
    """Remove a pod, the claims it owns and its hold on shared devices. Returns the claims affected."""
    store.discard(pod)
    namespace, name = key_of(pod)
    spec, statuses = pod["spec"], pod.get("status", {}).get("resourceClaimStatuses", ())
    used = [(kinds.VOLUME_CLAIM, f"{name}-{v['name']}") for v in spec.get("volumes", ()) if "ephemeral" in v]
    extended = pod.get("status", {}).get("extendedResourceClaimStatus", {})
    used += [
        (kinds.RESOURCE_CLAIM, c.get("resourceClaimName", ""))
        for c in (*spec.get("resourceClaims", ()), *statuses, extended)
    ]
    affected = list(filter(None, (store.get(kind, claim, namespace) for kind, claim in used)))
    for claim in affected:
        if controller_of(claim) == ("Pod", namespace, name):
            store.discard(claim)
        elif users := claim.get("status", {}).get("reservedFor"):
            others = [user for user in users if user["name"] != name]
            store.put(changed(claim, status={"reservedFor": others}) if others else claim | {"status": {}})
    return affected


def bind_claims(store: Store, claims: Iterable[Manifest]) -> None:
    """Binds new volume claims that need not wait for a pod, to a free or a newly provisioned volume."""
    unbound = [
        claim
        for claim in claims
        if claim["kind"] == kinds.VOLUME_CLAIM.name
        and _BIND_COMPLETED not in claim["metadata"].get("annotations", ())
    ]
    if not unbound:
        return
    reserved, free = {}, defaultdict(list)
    for each in sorted(store.all(kinds.VOLUME), key=_size):
        if holder := each["spec"].get("claimRef"):
            # A released volume belongs to a deleted claim, not to a new one of the same name.
            if not (holder.get("uid") and each["status"]["phase"] in ("Released", "Failed")):
                reserved[holder.get("namespace"), holder.get("name")] = each
        elif each["status"]["phase"] == "Available":
            free[storage_class_of(each)].append(each)
    for claim in sorted(unbound, key=lambda claim: not claim["spec"].get("volumeName")):
        class_name, wanted = storage_class_of(claim), claim["spec"].get("volumeName")
        storage_class = store.get(kinds.STORAGE_CLASS, class_name) or {}
        delayed = storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
        volume = reserved.get(key_of(claim))
        if volume is None and (wanted or not delayed):
            named = (each for each in free[class_name] if wanted in (None, "", each["metadata"]["name"]))
            if volume := next((each for each in named if _satisfies(each, claim)), None):
                free[class_name].remove(volume)
        is_new = store.source(claim) in (Source.FILE, Source.SIMULATION)
        if volume is None and is_new and not (wanted or delayed) and has_provisioner(storage_class):
            volume = _provisioned(claim, storage_class)
            admit(volume, store)
            store.put(volume, Source.SIMULATION)
        if volume:
            _bind(store, claim, volume)


def has_provisioner(storage_class: Manifest) -> bool:
    return storage_class.get("provisioner", _NO_PROVISIONER) not in (_NO_PROVISIONER, "")


def _provisioned(claim: Manifest, storage_class: Manifest) -> Manifest:
    """Which zone the provisioner picks cannot be known, so the volume reaches all that its class allows."""
    name, wanted, provisioner = f"pvc-{claim['metadata']['uid']}", claim["spec"], storage_class["provisioner"]
    spec: Manifest = {key: wanted[key] for key in ("accessModes", "volumeMode") if key in wanted}
    size = wanted.get("resources", {}).get("requests", {}).get("storage", "0")
    spec |= {"capacity": {"storage": size}, "storageClassName": key_of(storage_class)[1]}
    if "/" not in provisioner:  # Only then can it be a CSI driver.
        spec["csi"] = {"driver": provisioner, "volumeHandle": name}
    terms = [
        {"matchExpressions": [each | {"operator": "In"} for each in term.get("matchLabelExpressions", ())]}
        for term in storage_class.get("allowedTopologies", ())
    ]
    if terms:
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
    return {"apiVersion": "v1", "kind": kinds.VOLUME.name, "metadata": {"name": name}, "spec": spec}


def _size(volume: Manifest) -> int:
    return nanos(volume["spec"].get("capacity", {}).get("storage", 0))


def _satisfies(volume: Manifest, claim: Manifest) -> bool:
    offered, wanted = volume["spec"], claim["spec"]
    return (
        _size(volume) >= nanos(wanted.get("resources", {}).get("requests", {}).get("storage", 0))
        and set(offered.get("accessModes", ())) >= set(wanted.get("accessModes", ()))
        and offered["volumeMode"] == wanted["volumeMode"]
        and label_test(wanted.get("selector", {}))(volume)
    )


def _bind(store: Store, claim: Manifest, volume: Manifest) -> None:
    metadata, bound = claim["metadata"], {"phase": "Bound"}
    reference = {"kind": claim["kind"]} | {key: metadata[key] for key in ("namespace", "name", "uid")}
    annotations = metadata.get("annotations", {}) | {_BIND_COMPLETED: "yes"}
    store.put(changed(volume, spec={"claimRef": reference}, status=bound))
    spec = {"volumeName": volume["metadata"]["name"]}
    store.put(changed(claim, metadata={"annotations": annotations}, spec=spec, status=bound))
