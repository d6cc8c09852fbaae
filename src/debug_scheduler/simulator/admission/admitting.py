"""What the API server does to a new object: its defaults, and the admission plugins that change it.

The functions change the manifest that they are given.
"""

from collections.abc import Collection

from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.label_keys import selecting_terms
from debug_scheduler.model.quantity import nanos
from debug_scheduler.model.storage import is_default_class
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Store, is_stored, key_of, stable_uid
from debug_scheduler.objects.values import RULES, InvalidManifest, suggestion
from debug_scheduler.simulator.admission.defaults import (
    DEFAULTS,
    container_totals,
    containers_of,
    default_pod,
    default_pod_level_resources,
    quantity_of,
)
from debug_scheduler.workloads.registry import type_named

_SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_BETA_CLASS = "volume.beta.kubernetes.io/storage-class"


class MissingClass(InvalidManifest):
    def __init__(self, kind: Kind, name: str, field: str, known: Collection[Manifest]) -> None:
        self.kind, self.name, self.field = kind, name, field
        self.known = [key_of(each)[1] for each in known]
        hint = suggestion(name, self.known) or "; add its manifest"
        super().__init__(f'{kind.name} "{name}" does not exist{hint}', "spec", field)


class OutsideLimitRange(InvalidManifest):
    pass


def admit(manifest: Manifest, store: Store) -> None:
    """Raises `InvalidManifest` where the API server would refuse. Admitting twice changes nothing."""
    kind, is_new, before = manifest["kind"], not is_stored(manifest), store.find(manifest)
    if kind == "Pod":
        defaults_late = store.features.pod_level_requests_default_late
        if is_new or not manifest["spec"].get("nodeName"):
            default_pod(manifest)
            if not defaults_late:
                default_pod_level_resources(manifest["spec"], needs_limits=True)
        if is_new:
            _admit_pod(manifest, store)
            if defaults_late:
                default_pod_level_resources(manifest["spec"], needs_limits=False)
    elif workload := type_named(kind):
        workload(manifest).fill_in()
    elif kind in DEFAULTS:
        DEFAULTS[kind](manifest)
        if is_new and kind == "PersistentVolumeClaim":
            _default_storage_class(manifest, store)
    if is_new:
        # Like an update, a manifest given again keeps its UID, and with it the claims it owns.
        uid = before["metadata"]["uid"] if before else stable_uid(kind, *key_of(manifest))
        manifest["metadata"] |= {"uid": manifest["metadata"].get("uid") or uid, "resourceVersion": "1"}


def _admit_pod(pod: Manifest, store: Store) -> None:
    spec, metadata = pod["spec"], pod["metadata"]
    _apply_limit_ranges(spec, store.all_in(kinds.LIMIT_RANGE, key_of(pod)[0]))
    _resolve_priority(spec, store)
    tolerations = spec.setdefault("tolerations", [])
    for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"):
        if not any(
            t.get("key", "") in (key, "") and t.get("effect", "") in ("NoExecute", "") for t in tolerations
        ):
            tolerations.append(
                {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            )
    if name := spec.get("runtimeClassName"):
        _apply_runtime_class(spec, name, store)
    if "affinity" in spec or "topologySpreadConstraints" in spec:
        _merge_label_keys(spec, metadata.get("labels", {}))
    if spec.get("schedulingGates") and "conditions" not in pod["status"]:
        gated = {"type": "PodScheduled", "status": "False", "reason": "SchedulingGated"}
        pod["status"]["conditions"] = [
            gated | {"message": "Scheduling is blocked due to non-empty scheduling gates"}
        ]


def _apply_limit_ranges(spec: Manifest, limit_ranges: list[Manifest]) -> None:
    """The API server applies the defaults of all of them before it checks any."""
    items = [
        (key_of(each)[1], item) for each in limit_ranges for item in each.get("spec", {}).get("limits") or ()
    ]
    for_containers = [(name, item) for name, item in items if item["type"] == "Container"]
    for path, container in containers_of(spec) if for_containers else ():
        resources = container["resources"]
        for _, item in for_containers:
            for side, field in (("limits", "default"), ("requests", "defaultRequest")):
                if item.get(field):
                    resources[side] = item[field] | resources.get(side, {})
        for name, item in for_containers:
            try:
                RULES["ResourceRequirements"](resources)
                _check_bounds(resources, item)
            except InvalidManifest as error:
                problem = f"{error} (LimitRange {name})"
                raise OutsideLimitRange(problem, "spec", *path, "resources", *error.path) from None
    for name, item in items:
        try:
            if item["type"] == "Pod":
                _check_bounds(_pod_totals(spec), item)
        except InvalidManifest as error:
            problem = f"the pod's {' of '.join(map(str, error.path))}: {error} (LimitRange {name})"
            raise OutsideLimitRange(problem, "spec", "containers") from None


def claim_outside_limits(claim: Manifest, store: Store) -> Finding | None:
    """Returns the refusal, if a LimitRange does not allow a PersistentVolumeClaim's size."""
    requests = claim["spec"].get("resources", {}).get("requests", {})
    for each in store.all_in(kinds.LIMIT_RANGE, key_of(claim)[0]):
        for item in each.get("spec", {}).get("limits") or ():
            try:
                if item["type"] == kinds.VOLUME_CLAIM.name:
                    _check_bounds({"requests": requests, "limits": requests}, item)
            except InvalidManifest as error:
                text = f"the storage of the claim {key_of(claim)[1]}: {error} (LimitRange {key_of(each)[1]})"
                return Finding("LimitRange", text, "Ask for a size within the LimitRange, or widen it")
    return None


def _pod_totals(spec: Manifest) -> Manifest:
    return {
        side: {name: quantity_of(name, total) for name, total in container_totals(spec, side).items()}
        | spec.get("resources", {}).get(side, {})
        for side in ("requests", "limits")
    }


def _check_bounds(resources: Manifest, item: Manifest) -> None:
    for side in ("requests", "limits"):
        for name, amount in resources.get(side, {}).items():
            low, high = item.get("min", {}).get(name), item.get("max", {}).get(name)
            if low and nanos(amount) < nanos(low):
                raise InvalidManifest(f"{amount} is less than the minimum of {low}", side, name)
            if high and nanos(amount) > nanos(high):
                raise InvalidManifest(f"{amount} is more than the maximum of {high}", side, name)
    requests, limits = resources.get("requests", {}), resources.get("limits", {})
    for bound, side, given in (("min", "requests", requests), ("max", "limits", limits)):
        for name in sorted(item.get(bound, {}).keys() - given.keys()):
            raise InvalidManifest(f"is required, as there is a {bound}imum", side, name)
    for name, ratio in item.get("maxLimitRequestRatio", {}).items():
        request, limit = nanos(requests.get(name, 0)), nanos(limits.get(name, 0))
        if not request or not limit or limit * nanos(1) > request * nanos(ratio):
            raise InvalidManifest(f"must be set, and at most {ratio} times the request", "limits", name)


def _resolve_priority(spec: Manifest, store: Store) -> None:
    name, classes = spec.get("priorityClassName"), store.all(kinds.PRIORITY_CLASS)
    if name:
        chosen = store.get(kinds.PRIORITY_CLASS, name)
        if chosen is None and name in _SYSTEM_PRIORITIES:
            chosen = {"value": _SYSTEM_PRIORITIES[name]}
        if chosen is None and "priority" not in spec and kinds.PRIORITY_CLASS.name not in store.unseen_kinds:
            raise MissingClass(kinds.PRIORITY_CLASS, name, "priorityClassName", classes)
    else:
        chosen = min((c for c in classes if c.get("globalDefault")), key=lambda c: c["value"], default=None)
        if chosen and "priority" not in spec:
            spec["priorityClassName"] = chosen["metadata"]["name"]
    # The API server refuses a priority that no class gave. In a file it can only mean what it says.
    spec.setdefault("priority", chosen["value"] if chosen else 0)
    spec.setdefault("preemptionPolicy", (chosen or {}).get("preemptionPolicy", "PreemptLowerPriority"))


def _apply_runtime_class(spec: Manifest, name: str, store: Store) -> None:
    runtime = store.get(kinds.RUNTIME_CLASS, name)
    if runtime is None:
        if "overhead" in spec or kinds.RUNTIME_CLASS.name in store.unseen_kinds:
            return
        raise MissingClass(kinds.RUNTIME_CLASS, name, "runtimeClassName", store.all(kinds.RUNTIME_CLASS))
    if overhead := runtime.get("overhead", {}).get("podFixed"):
        spec["overhead"] = dict(overhead)
    scheduling = runtime.get("scheduling", {})
    for key, value in scheduling.get("nodeSelector", {}).items():
        if spec.setdefault("nodeSelector", {}).setdefault(key, value) != value:
            raise InvalidManifest(f"RuntimeClass {name} demands {value!r}", "spec", "nodeSelector", key)
    spec["tolerations"] += [
        each for each in scheduling.get("tolerations", ()) if each not in spec["tolerations"]
    ]


def _merge_label_keys(spec: Manifest, labels: dict[str, str]) -> None:
    for term in selecting_terms(spec):
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")):
            for key in term.get(field, ()):
                if key in labels and "labelSelector" in term:
                    merged = {"key": key, "operator": operator, "values": [labels[key]]}
                    if merged not in term["labelSelector"].setdefault("matchExpressions", []):
                        term["labelSelector"]["matchExpressions"].append(merged)


def storage_class_of(claim_or_volume: Manifest) -> str:
    annotations = claim_or_volume["metadata"].get("annotations", {})
    name: str = annotations.get(_BETA_CLASS, claim_or_volume["spec"].get("storageClassName", ""))
    return name


def _default_storage_class(claim: Manifest, store: Store) -> None:
    if "storageClassName" in claim["spec"] or _BETA_CLASS in claim["metadata"].get("annotations", ()):
        return
    defaults = [each["metadata"] for each in store.all(kinds.STORAGE_CLASS) if is_default_class(each)]
    if defaults:  # The newest wins, then the first by name. One from a file has yet to be created.
        by_name = sorted(defaults, key=lambda each: each["name"])
        newest = max(by_name, key=lambda each: each.get("creationTimestamp", "9"))
        claim["spec"]["storageClassName"] = newest["name"]
