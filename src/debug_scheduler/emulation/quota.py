"""The ResourceQuota admission plugin, for what controllers make. Amounts are in billionths."""

import copy
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from debug_scheduler.emulation.admission import admit, container_totals, containers_of, storage_class_of
from debug_scheduler.manifests.schema import Manifest
from debug_scheduler.manifests.store import Store, changed, clone, finished, is_from_cluster, key_of
from debug_scheduler.manifests.values import InvalidManifest
from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import PREFERRED, REQUIRED
from debug_scheduler.model.demand import exact
from debug_scheduler.model.quantity import from_nanos, nanos
from debug_scheduler.model.selectors import Requirement
from debug_scheduler.model.words import amount

_ONE = nanos(1)
_NOUNS = {kinds.VOLUME_CLAIM: "claim", kinds.REPLICA_SET: "ReplicaSet"}
_STANDARD = ("cpu", "memory", "ephemeral-storage")
# A quota on one of these makes every container state it.
_MANDATORY = ("cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


@dataclass(frozen=True)
class Excess:
    resource: str
    requested: int
    used: int
    hard: int
    noun: str = "pod"

    def shown(self, value: int) -> str:
        plain = self.resource.removeprefix("requests.").removeprefix("limits.")
        plain = "memory" if plain.endswith("storage") else plain  # Both are bytes.
        return amount(plain, from_nanos(plain, value))

    def __str__(self) -> str:
        requested, used, hard = map(self.shown, (self.requested, self.used, self.hard))
        return f"{self.resource} has {used} used of {hard}, and a {self.noun} needs {requested}"


@dataclass(frozen=True)
class QuotaRefusal:
    quota: str
    unstated: tuple[str, ...] = ()  # Resources that the quota counts, and some container does not state.
    excesses: tuple[Excess, ...] = ()


class Quotas:
    """The quotas of one namespace, and what is used of them.

    A cluster's quota is believed about its use. For any other, `pods` are counted, and the store's claims
    and ReplicaSets. Where a method takes a pod, it takes those too.
    """

    @classmethod
    def of(cls, store: Store, namespace: str) -> "Quotas":
        """With all the store's pods, and without those that a changed workload has replaced."""
        quotas = cls(
            store, namespace, (each for each in store.all(kinds.POD) if key_of(each)[0] == namespace)
        )
        for update in store.updates.values():
            for pod in update.retired:
                if pod["kind"] == "Pod" and key_of(pod)[0] == namespace and store.find(pod) is not pod:
                    quotas.forget(pod)
        return quotas

    def __init__(self, store: Store, namespace: str, pods: Iterable[Manifest]) -> None:
        self._quotas = [each for each in store.all(kinds.RESOURCE_QUOTA) if key_of(each)[0] == namespace]
        self._used: dict[str, Counter[str]] = {}
        others = (each for kind in _NOUNS for each in store.all(kind) if key_of(each)[0] == namespace)
        counted = [*pods, *others] if self._quotas else []
        for quota in self._quotas:
            used = self._used[key_of(quota)[1]] = Counter(exact(quota.get("status", {}).get("used", {})))
            for each in counted:
                if not _is_in_status(quota, each) and _covers(quota, each):
                    used.update(usage_of(each))

    def __bool__(self) -> bool:
        return bool(self._quotas)

    def refusal(self, pod: Manifest) -> QuotaRefusal | None:
        """For a pod that the rest of admission has been through."""
        for quota in self._quotas:
            if not _covers(quota, pod):
                continue
            name, needed = key_of(quota)[1], usage_of(pod)
            hard = exact(quota.get("spec", {}).get("hard") or quota.get("status", {}).get("hard", {}))
            mandatory = _MANDATORY if pod["kind"] == "Pod" else ()
            if unstated := tuple(each for each in mandatory if each in hard and not _states(pod, each)):
                return QuotaRefusal(name, unstated=unstated)
            used = self._used[name]
            if excesses := tuple(
                Excess(resource, needed[resource], used[resource], most, _noun(pod))
                for resource, most in sorted(hard.items())
                if needed.get(resource) and used[resource] + needed[resource] > most
            ):
                return QuotaRefusal(name, excesses=excesses)
        return None

    def copy(self) -> "Quotas":
        other = copy.copy(self)
        other._used = {name: used.copy() for name, used in self._used.items()}
        return other

    def take(self, pod: Manifest) -> str:
        """Charges for the pod, or returns why it is refused."""
        if refusal := self.refusal(pod):
            why = refusal.excesses[0] if refusal.excesses else f"{refusal.unstated[0]} must be stated"
            return f"ResourceQuota {refusal.quota} refuses a new {_noun(pod)}: {why}"
        self.charge(pod)
        return ""

    def charge(self, pod: Manifest) -> None:
        for quota in self._quotas:
            if _covers(quota, pod):
                self._used[key_of(quota)[1]].update(usage_of(pod))

    def release(self, pod: Manifest) -> None:
        for quota in self._quotas:
            if _covers(quota, pod):
                self._used[key_of(quota)[1]].subtract(usage_of(pod))

    def forget(self, pod: Manifest) -> None:
        """For a pod that was not among those counted: release it where the cluster counted it."""
        for quota in self._quotas:
            if _is_in_status(quota, pod) and _covers(quota, pod):
                self._used[key_of(quota)[1]].subtract(usage_of(pod))


def limits_freed_for(store: Store, new: Manifest) -> list[Manifest]:
    """Returns the namespace's quotas and LimitRanges, if they admit `new` only once its namesake is gone."""
    namespace, old = key_of(new)[0], store.find(new)
    limits = [
        each
        for kind in (kinds.RESOURCE_QUOTA, kinds.LIMIT_RANGE)
        for each in store.all(kind)
        if key_of(each)[0] == namespace
    ]
    if old is None or not limits:
        return []
    quotas = Quotas.of(store, namespace)
    made: Manifest = clone(changed(new, metadata={"uid": None})) | {"status": {}}
    try:
        admit(made, store)
    except InvalidManifest:
        return []
    was_refused = quotas.refusal(made)
    quotas.release(old)
    return limits if was_refused and not quotas.refusal(made) else []


def _is_in_status(quota: Manifest, made: Manifest) -> bool:
    return "used" in quota.get("status", ()) and (is_from_cluster(made) or not is_from_cluster(quota))


def _noun(made: Manifest) -> str:
    return _NOUNS.get(kinds.BY_NAME[made["kind"]], "pod")


def usage_of(made: Manifest) -> dict[str, int]:
    kind = kinds.BY_NAME[made["kind"]]
    if kind is kinds.POD:
        return _usage_of_pod(made)
    usage = {f"count/{kind.plural}.{kind.group}".rstrip("."): _ONE}
    if kind is kinds.VOLUME_CLAIM:
        size = nanos(made["spec"].get("resources", {}).get("requests", {}).get("storage", 0))
        for prefix in ("", f"{storage_class_of(made)}.storageclass.storage.k8s.io/"):
            usage |= {f"{prefix}persistentvolumeclaims": _ONE, f"{prefix}requests.storage": size}
    return usage


def _usage_of_pod(pod: Manifest) -> dict[str, int]:
    usage = {"count/pods": _ONE}
    if finished(pod):
        return usage
    usage["pods"] = _ONE
    spec = pod["spec"]
    requests, limits = (
        container_totals(spec, side) | exact(spec.get("resources", {}).get(side, {}))
        for side in ("requests", "limits")
    )
    for name, extra in exact(spec.get("overhead", {})).items():
        requests[name] = requests.get(name, 0) + extra
        if limits.get(name):
            limits[name] += extra
    for name, value in requests.items():
        usage[f"requests.{name}"] = value
        if name in _STANDARD or name.startswith("hugepages-"):
            usage[name] = value
    return usage | {f"limits.{name}": value for name, value in limits.items() if name in _STANDARD}


def _states(pod: Manifest, resource: str) -> bool:
    spec = pod["spec"]
    if any(spec.get("resources", {}).get(side) for side in ("requests", "limits")):
        return True
    side, _, name = resource.rpartition(".")
    return all(
        name in each.get("resources", {}).get(side or "requests", ()) for _, each in containers_of(spec)
    )


def _covers(quota: Manifest, pod: Manifest) -> bool:
    spec = quota.get("spec", {})
    scopes = [{"scopeName": name, "operator": "Exists"} for name in spec.get("scopes", ())]
    scopes += spec.get("scopeSelector", {}).get("matchExpressions", ())
    return all(pod["kind"] == "Pod" and _is_in_scope(scope, pod["spec"]) for scope in scopes)


def _is_in_scope(scope: Manifest, spec: Manifest) -> bool:
    match name := str(scope["scopeName"]):
        case "Terminating" | "NotTerminating":
            return ("activeDeadlineSeconds" in spec) == (name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return _is_best_effort(spec) == (name == "BestEffort")
        case "PriorityClass":
            rule = Requirement(name, scope["operator"], tuple(scope.get("values", ())))
            return rule.accepts(spec.get("priorityClassName") or None)
        case "CrossNamespacePodAffinity":
            return _looks_across_namespaces(spec)
    return False


def _is_best_effort(spec: Manifest) -> bool:
    return not any(
        nanos(holder.get("resources", {}).get(side, {}).get(name, 0))
        for holder in (spec, *(container for _, container in containers_of(spec)))
        for side in ("requests", "limits")
        for name in ("cpu", "memory")
    )


def _looks_across_namespaces(spec: Manifest) -> bool:
    terms = []
    for side in ("podAffinity", "podAntiAffinity"):
        rules = spec.get("affinity", {}).get(side, {})
        terms += [*rules.get(REQUIRED, ()), *(each["podAffinityTerm"] for each in rules.get(PREFERRED, ()))]
    return any(term.get("namespaces") or "namespaceSelector" in term for term in terms)
