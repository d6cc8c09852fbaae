"""Whether Kueue would admit a workload: never, once quota is free, or now. It also names the flavors."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from debug_scheduler.framework.limit_ranges import defaulting
from debug_scheduler.framework.node_rules import NodeRules
from debug_scheduler.model import kinds
from debug_scheduler.model.demand import request_of
from debug_scheduler.model.quantity import from_nanos, nanos, show
from debug_scheduler.model.taints import Taint, untolerated
from debug_scheduler.model.text import nearest
from debug_scheduler.model.words import amount, capitalised, listed, shell_words
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.queues import QUEUE_LABEL, ClusterQueue, Queued, Queues, Slot
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition
from debug_scheduler.objects.store import Store, changed, clone
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.objects.views import View, label_test
from debug_scheduler.simulator.admission.admitting import admit
from debug_scheduler.simulator.admission.defaults import containers_of
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.supply.wishes import plain_wishes
from debug_scheduler.workloads.workload import PodSet

_HOLDS = ("Hold", "HoldAndDrain")


class _Mismatch(NamedTuple):
    """Why a flavor does not suit a pod, and the edit of the pod that would change that."""

    why: str
    edit: str


@dataclass
class Admission:
    """Without an `obstacle`, the objects show nothing in the way."""

    obstacle: Finding | None = None
    queue: ClusterQueue | None = None
    flavors: list[list[Manifest]] = field(default_factory=list)  # For each pod set.
    holders: list[Queued] = field(default_factory=list)  # Of the quota that it waits for.

    def let_go(self, pod: Manifest) -> Manifest:
        """With several pod sets in different flavors, it is not known here which set a pod is of."""
        is_alike = self.flavors and all(each == self.flavors[0] for each in self.flavors)
        return with_flavors(pod, self.flavors[0]) if is_alike else pod


def sample_of(store: Store, namespace: str, name: str, template: Manifest) -> Manifest:
    """Returns a pod of the template, with the API server's defaults and without its queue's gates."""
    metadata = {
        "name": name,
        "namespace": namespace,
        "labels": template.get("metadata", {}).get("labels", {}),
    }
    pod: Manifest = clone({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
    pod["spec"].pop("schedulingGates", None)
    with suppress(InvalidManifest):
        admit(pod, store)
    return pod


def with_flavors(pod: Manifest, flavors: Sequence[Manifest]) -> Manifest:
    """Returns the pod as Kueue lets it go."""
    spec = pod["spec"]
    selector, tolerations = dict(spec.get("nodeSelector", {})), list(spec.get("tolerations", ()))
    for each in map(View, flavors):
        selector |= each.spec.get("nodeLabels", {})
        tolerations += each.spec.get("tolerations", ())
    return changed(pod, spec={"nodeSelector": selector or None, "tolerations": tolerations or None})


def _patch(what: str, name: str, *flags: str, **spec: object) -> str:
    return shell_words(
        "kubectl", "patch", what, name, *flags, "--type=merge", "-p", json.dumps({"spec": spec})
    )


def _json_patch(queue: ClusterQueue, operations: list[Manifest]) -> str:
    return shell_words(
        "kubectl", "patch", "clusterqueue", queue.name, "--type=json", "-p", json.dumps(operations)
    )


def _never(code: str, why: str, step: str, command: str = "") -> Finding:
    return Finding(code, f"Kueue cannot admit it until something changes: {why}", step, command=command)


class Admitting:
    def __init__(self, queues: Queues, subject: View, sets: Sequence[PodSet], queued: Queued | None) -> None:
        """The `subject` is a workload or a pod, and `queued` its Workload, if that was seen."""
        self._queues, self._store, self._subject, self._queued = queues, queues.store, subject, queued
        self._sets = [each for each in sets if each.size]
        self._name = str(queued.spec.get("queueName", "") if queued else subject.labels.get(QUEUE_LABEL, ""))

    def assess(self) -> Admission:
        store, namespace = self._store, self._subject.namespace
        local = store.get(kinds.LOCAL_QUEUE, self._name, namespace)
        if local is None:
            sees_them = store.all(kinds.LOCAL_QUEUE) and store.has_all(kinds.LOCAL_QUEUE, namespace)
            return Admission(self._no_local_queue() if sees_them or self._says("doesn't exist") else None)
        if View(local).spec.get("stopPolicy") in _HOLDS:
            command = _patch("localqueue", self._name, "-n", namespace, stopPolicy="None")
            return Admission(
                _never(
                    "QueueStopped",
                    f"LocalQueue {self._name} is stopped",
                    "Set its stopPolicy to None",
                    command,
                )
            )
        name = View(local).spec.get("clusterQueue", "")
        if (queue := self._queues.cluster_queue(name)) is None:
            why = f"LocalQueue {self._name} points to the ClusterQueue {name}, which does not exist"
            is_known = store.all(kinds.CLUSTER_QUEUE) or self._says("doesn't exist")
            return Admission(_never("NoQueue", why, f"Create the ClusterQueue {name}") if is_known else None)
        result = Admission(next(self._closed(queue), None), queue)
        if result.obstacle is None:
            self._assign(queue, result)
        return result

    def _says(self, words: str) -> bool:
        return bool(
            self._queued and words in condition(self._queued.manifest, "QuotaReserved").get("message", "")
        )

    def _no_local_queue(self) -> Finding:
        subject = self._subject
        known = [View(each).name for each in self._store.all_in(kinds.LOCAL_QUEUE, subject.namespace)]
        why = f"there is no LocalQueue {self._name} in the namespace {subject.namespace}"
        if not (meant := nearest(self._name, known) or (known[0] if len(known) == 1 else "")):
            others = f", or use one of {listed(known)}" * bool(known)
            return _never("NoQueue", why, f"Create that LocalQueue{others}")
        target = f"{subject.kind.lower()}/{subject.name}"
        command = shell_words(
            "kubectl", "label", target, "-n", subject.namespace, "--overwrite", f"{QUEUE_LABEL}={meant}"
        )
        return _never("NoQueue", why, f"Set its label {QUEUE_LABEL} to {meant}", command)

    def _closed(self, queue: ClusterQueue) -> Iterator[Finding]:
        store, namespace = self._store, self._subject.namespace
        if queue.spec.get("stopPolicy") in _HOLDS:
            command = _patch("clusterqueue", queue.name, stopPolicy="None")
            yield _never("QueueStopped", f"{queue} is stopped", "Set its stopPolicy to None", command)
        if (active := condition(queue.manifest, "Active")).get("status") == "False":
            flavors = (flavor["name"] for group in queue.groups for flavor in group["flavors"])
            absent = [name for name in flavors if not store.get(kinds.RESOURCE_FLAVOR, name)]
            is_flavor = absent and active.get("reason") == "FlavorNotFound"
            step = (
                f"Create the ResourceFlavor {listed(absent)}"
                if is_flavor
                else "Correct what that message names"
            )
            yield _never("QueueInactive", f'{queue} is not active: "{active.get("message")}"', step)
        selector, home = queue.spec.get("namespaceSelector"), store.get(kinds.NAMESPACE, namespace)
        if home and (View(home).labels or selector is None) and not label_test(selector)(home):
            labels = (
                (selector or {}).get("matchLabels") if "matchExpressions" not in (selector or {}) else None
            )
            pairs = [f"{key}={value}" for key, value in (labels or {}).items()]
            command = (
                shell_words("kubectl", "label", "namespace", namespace, "--overwrite", *pairs)
                if pairs
                else ""
            )
            step = (
                f"If it may use that queue, label the namespace {listed(pairs)}"
                if pairs
                else "Widen the ClusterQueue's namespaceSelector"
            )
            why = f"the namespaceSelector of {queue} does not select the namespace {namespace}"
            yield _never("QueueClosed", why, step, command)

    def _requests(self, index: int, pod: Manifest) -> dict[str, int]:
        """Kueue's own sums hold what its configuration leaves out or converts."""
        reported = self._queued.status.get("resourceRequests", ()) if self._queued else ()
        if len(reported) == len(self._sets):
            found = {
                name: from_nanos(name, nanos(each))
                for name, each in reported[index].get("resources", {}).items()
            }
            return {name: value for name, value in found.items() if value}
        requests = pod_of(pod, self._store.features).demand.requests
        return {name: value * self._sets[index].size for name, value in requests.items()}

    def _assign(self, queue: ClusterQueue, result: Admission) -> None:
        taken: Counter[Slot] = Counter()
        for index, each in enumerate(self._sets):
            pod = sample_of(self._store, self._subject.namespace, self._subject.name, each.template)
            requests, flavors = self._requests(index, pod), list[Manifest]()
            covered = {name for group in queue.groups for name in group["coveredResources"]}
            if uncovered := {name: value for name, value in requests.items() if name not in covered}:
                result.obstacle = _uncovered(queue, uncovered, self._defaulted(each, pod, uncovered))
                return
            for group in queue.groups:
                asked = {
                    k: v
                    for k, v in (requests | {"pods": each.size}).items()
                    if k in group["coveredResources"]
                }
                if not asked:
                    continue
                flavor, obstacle = self._flavor(queue, group, pod, asked, taken, result)
                if obstacle and not flavor:
                    result.obstacle = obstacle
                    return
                result.obstacle = result.obstacle or obstacle
                taken.update({(flavor, name): value for name, value in asked.items()})
                flavors += filter(None, [self._store.get(kinds.RESOURCE_FLAVOR, flavor)])
            result.flavors.append(flavors)

    def _defaulted(self, pod_set: PodSet, pod: Manifest, resources: Collection[str]) -> dict[str, str]:
        """Returns the LimitRange behind each of the resources that the template does not ask for."""
        written = [each.get("resources") or {} for _, each in containers_of(pod_set.template["spec"])]
        named = {name for each in written for side in ("requests", "limits") for name in each.get(side) or ()}
        container, namespace = pod["spec"]["containers"][0], self._subject.namespace
        return {
            name: source
            for name in resources
            if name not in named
            and (source := defaulting(self._store, namespace, name, request_of(container, name)))
        }

    def _flavor(
        self,
        queue: ClusterQueue,
        group: Manifest,
        pod: Manifest,
        asked: dict[str, int],
        taken: Counter[Slot],
        result: Admission,
    ) -> tuple[str, Finding | None]:
        """Returns the first flavor that has room now, or else one that may have; or none, and why."""
        mismatches = {each["name"]: self._mismatch(each["name"], pod) for each in group["flavors"]}
        usable = [name for name, found in mismatches.items() if not found]
        unusable = {name: found for name, found in mismatches.items() if found}
        if not usable:
            why = f"no flavor of {queue} suits its pods: {'; '.join(each.why for each in unusable.values())}"
            return "", _never(
                "NoFlavor", why, "Change the pods' node selector or tolerations, or add a flavor"
            )

        def short(flavor: str, *, is_now: bool) -> dict[str, int]:
            totals = {name: value + taken[flavor, name] for name, value in asked.items()}
            return {
                n: v for n, v in totals.items() if v > self._queues.most(queue, (flavor, n), is_now=is_now)
            }

        if flavor := next((each for each in usable if not short(each, is_now=True)), ""):
            return flavor, None
        if flavor := next((each for each in usable if not short(each, is_now=False)), ""):
            return flavor, self._held(queue, flavor, short(flavor, is_now=True), result)
        flavor = min(usable, key=lambda each: len(short(each, is_now=False)))
        if roomy := next((each for name, each in unusable.items() if not short(name, is_now=False)), None):
            why = f"no flavor of {queue} with enough quota suits its pods: the flavor {roomy.why}"
            step = f"If its pods may use that flavor, {roomy.edit} in {self._subject.ref}"
            raising, _ = self._raising(queue, flavor, short(flavor, is_now=True))
            return "", _never("NoFlavor", why, f"{step}. Otherwise, for the flavor {flavor}, {raising}")
        return "", self._too_large(queue, flavor, short(flavor, is_now=False), short(flavor, is_now=True))

    def _mismatch(self, name: str, pod: Manifest) -> _Mismatch | None:
        """Kueue compares only the labels that the flavor has."""
        flavor = View(self._store.get(kinds.RESOURCE_FLAVOR, name) or {"metadata": {"name": name}})
        rules = NodeRules(with_flavors(pod, [flavor.manifest])["spec"], self._store.features)
        if taints := untolerated(
            msgspec.convert(flavor.spec.get("nodeTaints", ()), list[Taint]), rules.tolerations
        ):
            edit = f"add a toleration for {listed(list(map(str, taints)))}"
            return _Mismatch(f"{name} has the taint {taints[0]}", edit)
        labels = flavor.spec.get("nodeLabels", {})
        unmet = [
            [rule for rule in wish.rules if rule.key in labels and not rule.accepts(labels[rule.key])]
            for wish in plain_wishes(pod_of(pod, self._store.features))
        ]
        if not all(unmet):
            return None
        rule = unmet[0][0]
        label = f"{rule.key}={labels[rule.key]}"
        edit = f"let the node selector or affinity accept {label}"
        return _Mismatch(f"{name} has {label}, and they ask for {rule}", edit)

    def _raising(self, queue: ClusterQueue, flavor: str, short: dict[str, int]) -> tuple[str, str]:
        """Returns the words and the command that make room for it now."""
        steps, operations = [], []
        for name, total in short.items():
            if quota := queue.quota(flavor, name):
                more = total - self._queues.most(queue, (flavor, name), is_now=True)
                steps.append(f"{name} to {show(name, quota.nominal + more)}")
                value = show(name, quota.nominal + more)
                operations.append({"op": "replace", "path": f"{quota.path}/nominalQuota", "value": value})
        return f"raise the nominalQuota of {listed(steps)} in {queue}", _json_patch(queue, operations)

    def _too_large(
        self, queue: ClusterQueue, flavor: str, ever: dict[str, int], now: dict[str, int]
    ) -> Finding:
        name, total = next(iter(ever.items()))
        quota = self._queues.most(queue, (flavor, name))
        most = amount(name, quota)
        borrowing = ", with all that it may borrow" * bool(queue.cohort)
        why = (
            f"it asks for {amount(name, total)} {name}, "
            f"and {queue} has at most {most} in the flavor {flavor}{borrowing}"
        )
        words, command = self._raising(queue, flavor, now)
        step = f"Ask for at most {most} {name}; or {words}" if quota > 0 else capitalised(words)
        return _never("ExceedsQuota", why, f"{step}, if you have the nodes for it", command)

    def _held(self, queue: ClusterQueue, flavor: str, short: dict[str, int], result: Admission) -> Finding:
        queues, (name, total) = self._queues, next(iter(short.items()))
        holders = queues.holders(queue, (flavor, name))
        for other in queues.lenders(queue):
            quota, used = other.quota(flavor, name), queues.used(other, (flavor, name))
            if quota and used > quota.nominal:
                holders += queues.holders(other, (flavor, name))
        result.holders = [each for each, _ in holders]
        names = []
        for each, value in holders:
            borrower = f", in ClusterQueue {each.holder}, which has borrowed" * (each.holder != queue.name)
            names.append(f"{each.owner} ({amount(name, value)}{borrower})")
        if unseen := queues.held_unseen(queue, (flavor, name)):
            names.append(f"Workloads that were not seen ({amount(name, unseen)})")
        free = max(0, queues.most(queue, (flavor, name), is_now=True))
        held = f"; the rest is held by {listed(names)}" if names else "; its cohort has none to lend"
        text = (
            f"it waits in Kueue for {amount(name, total)} {name}, "
            f"and {queue} has {amount(name, free)} free in the flavor {flavor}{held}"
        )
        words, command = self._raising(queue, flavor, short)
        return Finding(
            "WaitsForQuota",
            text,
            f"Wait for that quota to be freed. Or, if you have the nodes for it, {words}",
            command=command,
        )


def _uncovered(queue: ClusterQueue, requests: dict[str, int], defaulted: dict[str, str]) -> Finding:
    """A flavor may be in only one resource group, so the first group takes them on."""
    names, operations = listed(list(requests)), list[Manifest]()
    for name, value in requests.items() if queue.groups else ():
        operations.append({"op": "add", "path": "/spec/resourceGroups/0/coveredResources/-", "value": name})
        entry = {"name": name, "nominalQuota": show(name, value)}
        paths = (
            f"/spec/resourceGroups/0/flavors/{n}/resources/-" for n in range(len(queue.groups[0]["flavors"]))
        )
        operations += [{"op": "add", "path": path, "value": entry} for path in paths]
    sizes = listed([f"{amount(name, value)} {name}" for name, value in requests.items()])
    step = f"Add {names} to the coveredResources of {queue}, with a quota of at least {sizes}"
    why = f"it requests {names}, for which {queue} has no quota"
    for name, limit_range in defaulted.items():
        why += f"; the request for {name} is a default of LimitRange {limit_range}"
    return _never("UncoveredResource", why, step, _json_patch(queue, operations) if operations else "")
