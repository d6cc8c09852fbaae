"""The ResourceQuota admission plugin. Amounts are in billionths."""

import copy
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import PREFERRED, REQUIRED
from debug_scheduler.model.demand import exact
from debug_scheduler.model.quantity import nanos
from debug_scheduler.model.selectors import Requirement
from debug_scheduler.model.words import listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.refusals import quota_amount
from debug_scheduler.objects.remedies import raising_quota
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import finished
from debug_scheduler.objects.store import (
    Ref,
    Source,
    Store,
    changed,
    clone,
    controller_of,
    group_in,
    is_from_cluster,
    key_of,
    kind_in,
)
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.admission.admitting import admit, storage_class_of
from debug_scheduler.simulator.admission.defaults import container_totals, containers_of, quantity_of

_ONE = nanos(1)
# Besides their plural, these words in a quota's resource show that it counts a kind.
_COUNTED_AS = {kinds.VOLUME_CLAIM: "storage", kinds.RESOURCE_CLAIM: "deviceclass"}
_WITH_SHORT_NAMES = ("configmaps", "replicationcontrollers", "secrets", "services")
_ALL_DEVICES = 32  # What a request for all devices is charged.
_STANDARD = ("cpu", "memory", "ephemeral-storage")
# A quota on one of these makes every container state it.
_MANDATORY = ("cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


class Quotas:
    """The quotas of one namespace, and what is used of them.

    A quota's status is believed. Only what it cannot include is counted here.
    """

    def __init__(self, store: Store, namespace: str, pods: Iterable[Manifest]) -> None:
        """`pods` are those of the namespace. One that a file asks for does not count yet."""
        self._store = store
        self._quotas = [View(each) for each in store.all_in(kinds.RESOURCE_QUOTA, namespace)]
        self._used: dict[str, Counter[str]] = {}
        existing = (pod for pod in pods if store.source(pod) is not Source.FILE)
        others = list(self._others(namespace)) if self._quotas else []
        counted = [*existing, *others] if self._quotas else []
        gone = [each for ref, each in store.superseded.items() if ref.namespace == namespace]
        for quota in self._quotas:
            used = self._used[quota.name] = Counter(exact(quota.status.get("used", {})))
            for each in counted:
                if not self._is_in_status(quota, each) and _covers(quota, each):
                    used.update(usage_of(each))
            for each in gone if "used" in quota.status else ():
                if is_from_cluster(each) and _covers(quota, each):
                    used.subtract(usage_of(each))
            seen = Counter[str]()
            for each in others if not quota.spec.keys() & {"scopes", "scopeSelector"} else ():
                seen.update(usage_of(each))
            used |= seen  # The status of a new quota may not include them yet.

    def _others(self, namespace: str) -> Iterator[Manifest]:
        """A claim that a pod of the files owns is charged for with that pod."""
        store, limited = self._store, " ".join(name for each in self._quotas for name in _hard(each))
        for kind in kinds.BY_NAME.values():
            if kind is not kinds.POD and (kind.plural in limited or _COUNTED_AS.get(kind, "?") in limited):
                for each in store.all_in(kind, namespace):
                    owner = controller_of(each)
                    pod = (
                        store.get(kinds.POD, owner.name, namespace) if owner and owner.kind == "Pod" else None
                    )
                    if pod is None or store.source(pod) is not Source.FILE:
                        yield each

    def __bool__(self) -> bool:
        return bool(self._quotas)

    def copy(self) -> "Quotas":
        other = copy.copy(self)
        other._used = {name: used.copy() for name, used in self._used.items()}
        return other

    def with_nothing_used(self) -> "Quotas":
        other = copy.copy(self)
        other._used = {name: Counter() for name in self._used}
        return other

    def take(self, made: Manifest, missing: int = 1, replacing: Manifest | None = None) -> Finding | None:
        """Charges for the object, or returns the refusal."""
        if refusal := self.refusal(made, missing, replacing):
            return refusal
        for quota in self._quotas:
            if _covers(quota, made):
                self._used[quota.name].update(_growth(made, replacing))
        return None

    def refusal(self, made: Manifest, missing: int = 1, replacing: Manifest | None = None) -> Finding | None:
        """The object has passed the rest of admission. The next step makes room for `missing` like it."""
        for quota in (each for each in self._quotas if _covers(each, made)):
            hard = exact(_hard(quota))
            mandatory = _MANDATORY if made["kind"] == "Pod" else ()
            if unstated := [each for each in mandatory if each in hard and not _states(made, each)]:
                return _unstated(quota, unstated, made)
            used, needed = self._used[quota.name], _growth(made, replacing)
            if over := [
                n for n, most in sorted(hard.items()) if needed.get(n) and used[n] + needed[n] > most
            ]:
                noun = {"Pod": "pod", "PersistentVolumeClaim": "claim"}.get(made["kind"], made["kind"])
                excesses = (
                    f"{n} has {quota_amount(n, used[n])} used of {quota_amount(n, hard[n])}, "
                    f"and a {noun} needs {quota_amount(n, needed[n])}"
                    for n in over
                )
                # The later pods may run into a limit that the first one does not.
                totals = {n: used[n] + needed[n] * max(missing, 1) for n in sorted(hard) if needed.get(n)}
                enough = {n: quota_amount(n, total) for n, total in totals.items() if total > hard[n]}
                cause = Finding(
                    "QuotaExceeded", f'the quota "{quota.name}" has no room: {"; ".join(excesses)}'
                )
                return raising_quota(cause, Ref.of(quota.manifest), quota.manifest, enough)
        return None

    def release(self, made: Manifest) -> None:
        for quota in self._quotas:
            if _covers(quota, made):
                self._used[quota.name].subtract(usage_of(made))

    def without(self, deleted: Collection[Manifest]) -> Iterator[Manifest]:
        """Yields each quota whose status included some of these objects, with a status that does not."""
        for quota in self._quotas:
            if gone := [each for each in deleted if self._is_in_status(quota, each) and _covers(quota, each)]:
                used = Counter(exact(quota.status["used"]))
                for each in gone:
                    used.subtract(usage_of(each))
                amounts = {name: quantity_of(name, max(used[name], 0)) for name in quota.status["used"]}
                yield changed(quota.manifest, status={"used": amounts})

    def _is_in_status(self, quota: View, made: Manifest) -> bool:
        source = self._store.source(made)
        is_described_too = source is Source.DESCRIBED and not is_from_cluster(quota.manifest)
        return "used" in quota.status and (source is Source.CLUSTER or is_described_too)


def _hard(quota: View) -> dict[str, str]:
    return dict(quota.spec.get("hard") or quota.status.get("hard", {}))


def _growth(made: Manifest, replacing: Manifest | None) -> dict[str, int]:
    if replacing is None:
        return usage_of(made)
    is_known = made["kind"] != "Service" or "type" in View(replacing).spec  # An older snapshot omits it.
    return Counter(usage_of(made)) - Counter(usage_of(replacing)) if is_known else {}


def _unstated(quota: View, resources: list[str], pod: Manifest) -> Finding:
    names = listed(resources, most=6)
    lacking = [
        each["name"]
        for _, each in containers_of(pod["spec"])
        if not all(_is_stated_by(each, resource) for resource in resources)
    ]
    containers = f"the container{'s' * bool(lacking[1:])} {listed(lacking, most=6)}"
    return Finding(
        "QuotaNeedsResources",
        f"the quota {quota.name} requires {names} in every container, and {containers} "
        f"{'do' if lacking[1:] else 'does'} not set {'them all' if resources[1:] else 'it'}",
        f"Add a LimitRange with defaults to the namespace {quota.namespace}, or set {names} in {containers}",
    )


def limits_freed_for(store: Store, new: Manifest) -> list[Manifest]:
    """Returns the namespace's quotas and LimitRanges, if they admit `new` only once its namesake is gone."""
    namespace, old = key_of(new)[0], store.find(new)
    limits = [*store.all_in(kinds.RESOURCE_QUOTA, namespace), *store.all_in(kinds.LIMIT_RANGE, namespace)]
    if old is None or not limits:
        return []
    quotas = Quotas(store, namespace, store.all_in(kinds.POD, namespace))
    made: Manifest = clone(changed(new, metadata={"uid": None})) | {"status": {}}
    try:
        admit(made, store)
    except InvalidManifest:
        return []
    was_refused = quotas.refusal(made)
    quotas.release(old)
    return limits if was_refused and not quotas.refusal(made) else []


def usage_of(made: Manifest) -> dict[str, int]:
    """The object may be of a kind that is not read."""
    group, kind = group_in(made), kinds.BY_NAME.get(kind_in(made))
    if kind is kinds.POD:
        return _usage_of_pod(made)
    plural = kind.plural if kind else re.sub("ys$", "ies", re.sub("s$", "se", made["kind"].lower()) + "s")
    usage = {f"count/{plural}.{group}".rstrip("."): _ONE}
    if plural in _WITH_SHORT_NAMES and not group:
        usage[plural] = _ONE
    if kind is kinds.VOLUME_CLAIM:
        size = nanos(made["spec"].get("resources", {}).get("requests", {}).get("storage", 0))
        for prefix in ("", f"{storage_class_of(made)}.storageclass.storage.k8s.io/"):
            usage |= {f"{prefix}persistentvolumeclaims": _ONE, f"{prefix}requests.storage": size}
    elif kind is kinds.SERVICE:
        usage |= _usage_of_service(View(made).spec)
    elif kind is kinds.RESOURCE_CLAIM:
        usage |= _usage_of_devices(made["spec"])
    return usage


def _usage_of_service(spec: Manifest) -> dict[str, int]:
    ports, is_balancer = spec.get("ports", ()), spec.get("type") == "LoadBalancer"
    if is_balancer and spec.get("allocateLoadBalancerNodePorts") is False:
        ports = [each for each in ports if each.get("nodePort")]
    on_nodes = len(ports) if is_balancer or spec.get("type") == "NodePort" else 0
    return {"services.loadbalancers": is_balancer * _ONE, "services.nodeports": on_nodes * _ONE}


def _usage_of_devices(spec: Manifest) -> Counter[str]:
    """A request with alternatives is charged the most that it could get of each class."""
    usage = Counter[str]()
    for request in spec.get("devices", {}).get("requests", ()):
        most = Counter[str]()
        for each in filter(None, (request.get("exactly"), *request.get("firstAvailable", ()))):
            count = _ALL_DEVICES if each.get("allocationMode") == "All" else each.get("count") or 1
            most |= Counter({f"{each['deviceClassName']}.deviceclass.resource.k8s.io/devices": count * _ONE})
        usage += most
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
    return all(_is_stated_by(each, resource) for _, each in containers_of(spec))


def _is_stated_by(container: Manifest, resource: str) -> bool:
    side, _, name = resource.rpartition(".")
    return name in container.get("resources", {}).get(side or "requests", ())


def _covers(quota: View, pod: Manifest) -> bool:
    spec = quota.spec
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
