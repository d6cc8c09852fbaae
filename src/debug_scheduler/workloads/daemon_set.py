"""A DaemonSet keeps a pod on each node that it selects and tolerates."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from debug_scheduler.framework.node_rules import NodeRules
from debug_scheduler.framework.objects import REVISION_HASH, Manifest, NodeAgent, OwningWorkload
from debug_scheduler.framework.proposals import SLIGHT, ObjectEdit, Proposal, setting
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.node import Node
from debug_scheduler.model.selectors import Requirement
from debug_scheduler.model.taints import Taint, Toleration
from debug_scheduler.model.text import nearest
from debug_scheduler.model.words import counted, listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import created_at, is_active, target_node
from debug_scheduler.objects.store import Source, clone
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.controller import (
    Change,
    Controller,
    Simulator,
    TrackedPod,
    pinned_to,
    share_of,
)
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.workload import Workload

_TOLERATED = {
    "not-ready": "NoExecute",
    "unreachable": "NoExecute",
    "disk-pressure": "NoSchedule",
    "memory-pressure": "NoSchedule",
    "pid-pressure": "NoSchedule",
    "unschedulable": "NoSchedule",
}
_SAMPLED_NODES = 10
_MOST_FACTS = 4


class DaemonSet(Workload):
    KIND, SHORT_NAME = kinds.DAEMON_SET, "ds"
    ONE_PER_NODE = ROLLS_OUT = HAS_TEMPLATE_DIGEST = True
    HAS_SCALE = REPLACES_AT_ONCE = False

    @property
    def updates_on_delete(self) -> bool:
        return bool(self.spec.get("updateStrategy", {}).get("type") == "OnDelete")

    def surge(self, nodes: int) -> int:
        return share_of(
            nodes, self.spec.get("updateStrategy", {}).get("rollingUpdate", {}).get("maxSurge", 0)
        )

    def unavailable(self, nodes: int) -> int:
        limits = self.spec.get("updateStrategy", {}).get("rollingUpdate", {})
        return max(1, share_of(nodes, limits.get("maxUnavailable", 1)))

    def new_pod(self, name: str) -> Manifest:
        """Returns its pod with the tolerations that the controller adds, and for no node yet."""
        pod = super().new_pod(name)
        pod["metadata"]["labels"][REVISION_HASH] = self.revision
        spec = pod["spec"]
        effects = _TOLERATED | ({"network-unavailable": "NoSchedule"} if spec.get("hostNetwork") else {})
        added = [
            {"key": f"node.kubernetes.io/{k}", "operator": "Exists", "effect": e} for k, e in effects.items()
        ]
        spec["tolerations"] = [*spec.get("tolerations", ()), *added]
        return pod

    def rules(self, features: Features) -> NodeRules:
        return NodeRules(self.new_pod(self.name)["spec"], features)

    def as_agent(self, pods: Sequence[Manifest], features: Features) -> NodeAgent:
        own = NodeRules(self.template["spec"], features).tolerations
        by_node = {target_node(pod): pod for pod in reversed(pods) if is_active(pod)}
        return NodeAgent(self.manifest, self.rules(features), own, by_node)

    def fill_in(self) -> None:
        pass

    def controller(self, simulator: Simulator, change: Change) -> Controller:
        return DaemonSetController(simulator, self, change)

    @property
    def reported_pods(self) -> int | None:
        return self.reported("currentNumberScheduled")

    @property
    def reported_wanted(self) -> int:
        return int(self.status.get("desiredNumberScheduled", 1))

    def assess(self, progress: Progress) -> None:
        _assess(self, progress)

    @property
    def replaces_stuck_pods(self) -> bool:
        return not self.updates_on_delete

    def looser_rollouts(self, owned: OwningWorkload) -> Iterator[Proposal]:
        if self.surge(100):
            edit = setting("spec", "updateStrategy", "rollingUpdate", maxSurge=0, maxUnavailable=1)
            yield Proposal(
                f"set maxSurge: 0 and maxUnavailable: 1 on {self}",
                SLIGHT,
                objects=(ObjectEdit(self.manifest, edit),),
                caution="Each node is without the pod while it is replaced.",
            )


class DaemonSetController(Controller):
    """It looks only at the nodes where something has changed, as there may be thousands."""

    one_per_node = True

    def __init__(self, simulator: Simulator, daemon_set: DaemonSet, change: Change) -> None:
        super().__init__(simulator, daemon_set.ref, change)
        self._set = daemon_set
        self._limit: list[str] | None = None  # The only nodes that it looks at, besides new ones.
        self._touched: dict[str, None] = {}
        self._lacking: dict[str, None] = {}  # Nodes whose pod was refused.
        self._waiting: dict[str, None] = {}  # Nodes with a ready old pod, and no new one.
        self._busy: set[str] = set()  # Nodes that count against maxSurge or maxUnavailable.
        self._on_delete, self._surge, self._most_busy = False, 0, 1

    def begin(self) -> None:
        self._template, self._rules = (
            self._set.new_pod(self.ref.name),
            self._set.rules(self.simulator.store.features),
        )
        labels = self._template["metadata"]["labels"]
        newest = max(self.pods, key=self._age, default=None)
        if newest and not self.change.has_new_template:
            labels[REVISION_HASH] = newest.labels.get(REVISION_HASH, "")
        self._revision: str = labels[REVISION_HASH]
        self._by_node: dict[str, list[TrackedPod]] = {}
        for pod in self.pods:
            self._by_node.setdefault(target_node(pod.manifest), []).append(pod)
        if self.change.is_due or not all(self.is_current(pod.manifest) for pod in self.pods):
            self._plan_rollout()
        self.learn_injections(self.pods, (self.change.before or self._set).template)

    def _age(self, pod: TrackedPod) -> tuple[bool, str]:
        return self.simulator.store.source(pod.manifest) is Source.SIMULATION, created_at(pod.manifest)

    def _plan_rollout(self) -> None:
        if self._limit is None:
            names = [node.name for node in self.simulator.nodes]
            desired = sum(map(self._rules.allows, self.simulator.nodes))
        else:
            names, desired = self._limit, len(self._by_node)
        if self.simulator.shuffles:
            self.simulator.chance.shuffle(names)
        self._touched |= dict.fromkeys(names)
        self._on_delete, self._surge = self._set.updates_on_delete, self._set.surge(desired)
        self._most_busy = self._surge or self._set.unavailable(desired)

    def notice(self, pod: TrackedPod) -> None:
        self._touched[target_node(pod.manifest)] = None

    def node_added(self, name: str) -> None:
        self._touched[name] = None

    def limit_to(self, pods: Collection[Manifest]) -> bool:
        running = (pod.node for pod in self.pods if pod.node)
        self._limit = [*map(target_node, pods), *itertools.islice(running, _SAMPLED_NODES if pods else 0)]
        return True

    def sync(self) -> bool:
        touched, self._touched, self._lacking = self._touched | self._lacking, {}, {}
        if any([self._manage(node) for node in touched]):  # noqa: C419 (all of them, in one step)
            return True
        has_acted = False
        for node in list(itertools.islice(self._waiting, max(0, self._most_busy - len(self._busy)))):
            if self._surge:
                has_acted |= self._make(node)
            else:
                has_acted |= self._terminate(
                    [pod for pod in self._pods_on(node) if not pod.is_terminating][:1]
                )
        return has_acted

    def missing(self) -> int:
        lacking = set(self._lacking)
        for pod in self.pods if self.change.wants_other_pods else ():
            if pod.is_terminating and all(each.is_terminating for each in self._pods_on(pod.node)):
                node = self.simulator.node_named(pod.node)
                lacking |= {pod.node} if node and self._rules.allows(node) else set()
        return len(lacking)

    def outdated(self) -> int:
        return len(self._waiting)

    def is_current(self, pod: Manifest) -> bool:
        return View(pod).labels.get(REVISION_HASH, "") == self._revision

    @property
    def scale(self) -> None:
        return None

    @property
    def held_back(self) -> str:
        is_untried = self._on_delete and self.pods and not any(self.is_current(p.manifest) for p in self.pods)
        return "its pods are replaced only when deleted" if is_untried else ""

    def _pods_on(self, node: str) -> list[TrackedPod]:
        return [pod for pod in self._by_node.get(node, ()) if not pod.is_gone]

    def _manage(self, name: str) -> bool:
        """Does what need not wait for its turn, and notes whether the node waits or is busy."""
        node, pods = self.simulator.node_named(name), self._pods_on(name)
        active = [pod for pod in pods if not pod.is_terminating]
        old = [] if self._on_delete else [pod for pod in active if not self.is_current(pod.manifest)]
        new = [pod for pod in active if pod not in old]
        self._busy.discard(name)
        if node is None or not self._rules.allows(node):
            self._waiting.pop(name, None)
            may_stay = node and self._rules.allows(node, ("NoExecute",))
            return self._terminate(old if may_stay else active if node else [])
        is_served = any(pod.is_ready for pod in new)
        if old and not new and old[0].is_ready:
            self._waiting[name] = None
            return False
        self._waiting.pop(name, None)
        if not is_served and (not self._surge or (old and new)):
            self._busy.add(name)
        if not pods or (self._surge and not new and old):
            has_made = self._make(name)
            self._lacking |= {} if has_made else {name: None}
            return has_made
        return self._terminate(old if is_served or not self._surge else [])

    def _terminate(self, pods: list[TrackedPod]) -> bool:
        for pod in pods:
            self.simulator.terminate(pod)
        return bool(pods)

    def _make(self, node: str) -> bool:
        names = (f"{self.ref.name}-{node}{f'-{n}' if n else ''}" for n in itertools.count())
        pod, store = pinned_to(node, clone(self._template)), self.simulator.store
        pod["metadata"]["name"] = next(
            each for each in names if not store.get(kinds.POD, each, self.ref.namespace)
        )
        if made := self.create(pod, len(self._lacking) + 1):
            self._by_node[node] = [*self._pods_on(node), made]
            self._touched[node] = None
        return made is not None


def _assess(daemon_set: DaemonSet, progress: Progress) -> None:
    seen, has_pod = progress.seen, set(map(target_node, progress.pods))
    if not seen.sees(kinds.NODE) or not seen.nodes:
        progress.desired = daemon_set.reported("desiredNumberScheduled") or len(has_pod)
        progress.lacks(daemon_set, progress.desired, len(has_pod))
        return
    unselected: dict[Requirement | None, list[Node]] = defaultdict(list)
    tainted: dict[Taint, list[str]] = defaultdict(list)
    rules, wanted = daemon_set.rules(seen.features), set()
    for node in seen.nodes:
        if not rules.selects(node):
            unselected[rules.first_unmet(node)].append(node)
        elif (taints := rules.untolerated(node)) and node.name not in has_pod:
            tainted[taints[0]].append(node.name)
        else:
            wanted.add(node.name)
    progress.desired = len(wanted)
    progress.lacks(daemon_set, len(wanted), len(wanted & has_pod))
    if progress.shortfalls and wanted - has_pod:
        progress.facts.append(f"It should have a pod on {listed(sorted(wanted - has_pod))}.")
    _tell_of_taints(progress, tainted, rules.tolerations)
    _tell_of_selector(progress, unselected)
    progress.desired += sum(
        each.pods for each in progress.shortfalls if each.finding.code.endswith("Mismatch")
    )
    _tell_of_update(daemon_set, progress)


def _tell_of_taints(
    progress: Progress, tainted: dict[Taint, list[str]], tolerations: tuple[Toleration, ...]
) -> None:
    in_use = {taint for node in progress.seen.nodes for taint in node.taints} if tainted else set()
    # One that tolerates some other node's taint is taken to be meant for that.
    idle = [each for each in tolerations if not any(map(each.tolerates, in_use))]
    ranked = sorted(tainted.items(), key=lambda each: -len(each[1]))
    for index, (taint, names) in enumerate(ranked):
        if mismatch := next(filter(None, (_mismatch(each, taint) for each in idle)), None):
            text = f"it misses {listed(names)}: the taint is {taint}, and its toleration has {mismatch}"
            progress.report(
                Finding("TolerationMismatch", text, f"Correct the toleration to {taint}"), len(names)
            )
        elif index < _MOST_FACTS:
            progress.facts.append(f"Not on {_nodes(names)}: it does not tolerate {taint}.")
    if len(ranked) > _MOST_FACTS:
        progress.facts.append(
            f"It does not tolerate {counted(len(ranked) - _MOST_FACTS, 'other taint')} either."
        )
    if tainted and not progress.desired and not progress.shortfalls and progress.in_depth:
        taint, names = ranked[0]
        text = f"it runs nowhere, as every node that it selects has a taint such as {taint}"
        progress.report(
            Finding(
                "NoNodeTolerated", text, "If it should run on those nodes, add a toleration for the taint"
            ),
            len(names),
        )


def _mismatch(toleration: Toleration, taint: Taint) -> str:
    """Returns how a toleration that looks meant for a taint differs from it."""
    if taint.key.startswith("node.kubernetes.io/"):  # The controller adds these, with their effects.
        return ""
    if toleration.key != taint.key:
        return f"the key {toleration.key}" if toleration.key.lower() == taint.key.lower() else ""
    if toleration.operator != "Exists" and toleration.value != taint.value:
        return f"the value {toleration.value}" if toleration.value else "no value"
    return f"the effect {toleration.effect}"


def _tell_of_selector(progress: Progress, unselected: dict[Requirement | None, list[Node]]) -> None:
    selects_none = sum(map(len, unselected.values())) == len(progress.seen.nodes)
    for index, (rule, nodes) in enumerate(sorted(unselected.items(), key=lambda each: -len(each[1]))):
        names = [node.name for node in nodes]
        if rule is None:
            progress.facts.append(f"Not on {_nodes(names)}: it names other nodes.")
        elif misspelt := _in_other_case(rule, nodes):
            label, names = next(iter(misspelt.items()))
            text = f"it misses {listed(names)}: it selects {rule}, and the label there is {label}"
            progress.report(
                Finding("SelectorMismatch", text, "Correct the selector or the label"), len(names)
            )
        elif selects_none and progress.in_depth and not index:
            text = f"it runs nowhere, as it selects {rule}{_hint(rule, nodes)}"
            step = "Label the nodes that should run it, or correct the selector"
            progress.report(Finding("NoNodeSelected", text, step), 0)
        elif progress.in_depth and index < _MOST_FACTS:
            progress.facts.append(f"Not on {_nodes(names)}: it selects {rule}{_hint(rule, nodes)}.")


def _in_other_case(rule: Requirement, nodes: list[Node]) -> dict[str, list[str]]:
    found = defaultdict(list)
    values = {value.lower() for value in rule.values} if rule.operator == "In" else set()
    for node in nodes:
        if (value := node.labels.get(rule.key)) is not None and value.lower() in values:
            found[f"{rule.key}={value}"].append(node.name)
    return found


def _hint(rule: Requirement, nodes: list[Node]) -> str:
    if rule.operator not in ("In", "Exists"):
        return ""
    if values := sorted({node.labels[rule.key] for node in nodes if rule.key in node.labels}):
        return f", and the values there are {listed(values)}" if len(values) > 1 else f", not {values[0]}"
    keys = {key for node in nodes for key in node.labels}
    alike = [key for key in keys if key.rpartition("/")[2].lower() == rule.key.rpartition("/")[2].lower()]
    meant = nearest(
        rule.key, alike or [key for key in keys if key.partition("/")[0] == rule.key.partition("/")[0]]
    )
    return ", a label that is missing there" + (f" (the nearest is {meant})" if meant else "")


def _tell_of_update(daemon_set: DaemonSet, progress: Progress) -> None:
    updated = daemon_set.reported("updatedNumberScheduled")
    if updated is None or updated >= (daemon_set.reported_pods or 0):
        return
    progress.facts.append(
        f"Update: {updated:,} of {counted(progress.desired, 'node')} run the current template."
    )
    if daemon_set.updates_on_delete:
        progress.facts.append("Its strategy is OnDelete, so each pod keeps its template until it is deleted.")
        return
    progress.settle("progressing", "is rolling out")
    unready = sum(not progress.seen.is_ready(pod) for pod in progress.active)
    if daemon_set.surge(progress.desired):
        progress.facts.append("With maxSurge, a node's old pod stays until its new one is ready.")
    elif unready >= (most := daemon_set.unavailable(progress.desired)):
        progress.facts.append(f"It waits: maxUnavailable is {most:,}, and {unready:,} are not ready.")


def _nodes(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{len(names):,} nodes, such as {names[0]}"


WORKLOAD = DaemonSet
