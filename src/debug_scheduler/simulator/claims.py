"""What the controllers do about claims that never met them."""

from collections import defaultdict
from collections.abc import Iterable

from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import nanos
from debug_scheduler.objects.claims import claim_from, ephemeral_claims
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Source, Store, changed, controller_of, key_of, owned_by
from debug_scheduler.objects.views import label_test
from debug_scheduler.simulator.admission.admitting import admit, storage_class_of

_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"


def _create_claim(store: Store, claim: Manifest) -> list[Manifest]:
    """Returns the new claim, or nothing if one of that name exists."""
    if store.find(claim):
        return []
    admit(claim, store)
    store.put(claim, Source.SIMULATION)
    return [claim]


def create_pod_claims(store: Store, pod: Manifest) -> list[Manifest]:
    """Creates and returns the claims for a stored pod's ephemeral volumes and resource claim templates."""
    namespace, name = key_of(pod)
    created = [made for claim in ephemeral_claims(pod) for made in _create_claim(store, claim)]
    for wanted in pod["spec"].get("resourceClaims", ()):
        statuses = pod["status"].get("resourceClaimStatuses", [])
        template = store.get(kinds.CLAIM_TEMPLATE, wanted.get("resourceClaimTemplateName", ""), namespace)
        if template and all(status["name"] != wanted["name"] for status in statuses):
            claim_name = f"{name}-{wanted['name']}"
            claim = claim_from(
                kinds.RESOURCE_CLAIM, template["spec"],
                name=claim_name, namespace=namespace, ownerReferences=owned_by(pod),
            )  # fmt: skip
            created += _create_claim(store, claim)
            status = {"name": wanted["name"], "resourceClaimName": claim_name}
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


def bind_claims(store: Store, claims: Iterable[Manifest]) -> list[Manifest]:
    """Binds new volume claims that need not wait for a pod. Returns those that need a provisioner."""
    unbound = [
        claim
        for claim in claims
        if claim["kind"] == kinds.VOLUME_CLAIM.name
        and _BIND_COMPLETED not in claim["metadata"].get("annotations", ())
    ]
    if not unbound:
        return []
    reserved, free = {}, defaultdict(list)
    for each in sorted(store.all(kinds.VOLUME), key=_size):
        if holder := each["spec"].get("claimRef"):
            # A released volume belongs to a deleted claim, not to a new one of the same name.
            if not (holder.get("uid") and each["status"]["phase"] in ("Released", "Failed")):
                reserved[holder.get("namespace"), holder.get("name")] = each
        elif each["status"]["phase"] == "Available":
            free[storage_class_of(each)].append(each)
    stranded = []
    for claim in sorted(unbound, key=lambda claim: not claim["spec"].get("volumeName")):
        class_name, wanted = storage_class_of(claim), claim["spec"].get("volumeName")
        storage_class = store.get(kinds.STORAGE_CLASS, class_name) or {}
        delayed = storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
        volume = reserved.get(key_of(claim))
        if volume is None and (wanted or not delayed):
            named = (each for each in free[class_name] if wanted in (None, "", each["metadata"]["name"]))
            if volume := next((each for each in named if _satisfies(each, claim)), None):
                free[class_name].remove(volume)
        if volume:
            _bind(store, claim, volume)
        elif needs_provisioner(store, claim):
            stranded.append(claim)
    return stranded


def provisioner_warning(stranded: list[Manifest]) -> list[str]:
    if not stranded:
        return []
    more = f" and {len(stranded) - 1} more" if stranded[1:] else ""
    return [
        f"claim {'/'.join(key_of(stranded[0]))}{more}: the StorageClass binds immediately "
        "and no provisioner runs here, so pods that use it stay Pending; "
        "add a PersistentVolume, or use WaitForFirstConsumer"
    ]


def needs_provisioner(store: Store, claim: Manifest) -> bool:
    """Whether the claim is unbound, and a real cluster would provision a volume for it at once."""
    storage_class = store.get(kinds.STORAGE_CLASS, storage_class_of(claim))
    return (
        storage_class is not None
        and not claim["spec"].get("volumeName")
        and storage_class.get("volumeBindingMode") != "WaitForFirstConsumer"
        and storage_class["provisioner"] != "kubernetes.io/no-provisioner"
    )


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
