"""What keeps a node whatever room there is, by the rules of the autoscaler that owns it."""

from collections.abc import Sequence

from debug_scheduler.model.well_known import NODE_POOL, is_accelerator
from debug_scheduler.model.words import counted, listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import has_local_data, holds
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.supply.pools import Pool
from debug_scheduler.whatif.planning.room import is_control_plane
from debug_scheduler.workloads.controller import TrackedPod, share_of

_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
# How pods and nodes ask autoscalers to leave them alone.
_FOR_KARPENTER = {"karpenter.sh/do-not-disrupt": "true"}
_FOR_CLUSTER_AUTOSCALER = {
    _SAFE_TO_EVICT: "false",
    "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true",
}
_BUSY = 0.5  # cluster-autoscaler's --scale-down-utilization-threshold.
_USUAL_BUDGETS = ({"nodes": "10%"},)


class Pins:
    def __init__(self, run: Run) -> None:
        self._run, self._supply = run, run.start.supply
        self._pools = self._supply.pools() if self._supply else []
        self._members: dict[Pool, list[Manifest]] = {}

    def owner(self, name: str) -> Pool | None:
        labels = View(self._run.node(name)).labels
        return next((each for each in self._pools if each.has(name, labels)), None)

    def of(self, name: str, pods: Sequence[TrackedPod]) -> Finding | None:
        run, node, pool = self._run, self._run.node(name), self.owner(name)
        if is_control_plane(node):
            return Finding("ControlPlane", "it belongs to the control plane")
        if name in run.down and pods:
            return Finding("Unreachable", "it is unreachable, so a drain would not end")
        is_karpenters = run.start.cluster.given.autoscales and NODE_POOL in View(node).labels
        marks = {} if is_karpenters else _FOR_CLUSTER_AUTOSCALER
        marks = marks | (_FOR_KARPENTER if is_karpenters or pool is None else {})
        for holder, manifest in (("it", node), *((str(pod), pod.manifest) for pod in pods)):
            for key, value in marks.items() & View(manifest).annotations.items():
                return Finding("Annotation", f"{holder} has the annotation {key}: {value}")
        for pod in pods:
            if pin := self._of_pod(pod, pool, is_karpenters):
                return pin
        if pool is None:
            return None
        return self._by_disruption(pool, bool(pods)) if pool.is_karpenters else self._by_load(name)

    def _of_pod(self, pod: TrackedPod, pool: Pool | None, is_karpenters: bool) -> Finding | None:
        is_safe = is_karpenters or pod.annotations.get(_SAFE_TO_EVICT) == "true"
        if pod.controller.is_bare and not (is_karpenters or (pool and is_safe)):
            return Finding("BarePod", f"nothing would recreate {pod}")
        if budgets := self._run.budgets.forbidding(pod):
            return Finding("Budget", f"the budget {budgets[0]} does not let {pod.name} be evicted")
        if not is_safe and (_keeps_data(pod) if pool else has_local_data(pod.manifest)):
            return Finding("LocalData", f"{pod} keeps data in an emptyDir")
        if pool and not is_safe and pod.namespace == "kube-system" and not self._run.budgets.covering(pod):
            text = (
                f"cluster-autoscaler by default does not evict {pod}, "
                "a kube-system pod with no disruption budget"
            )
            return Finding("SystemPod", text)
        return None

    def _by_load(self, name: str) -> Finding | None:
        """A node with accelerators is judged by those alone."""
        nodes = self._run.engine.nodes
        row = nodes.row_of[name]
        room = nodes.nodes[row].allocatable
        for resource in [each for each in room if is_accelerator(each) and room[each]] or ("cpu", "memory"):
            if (share := nodes.requested(resource)[row] / max(1, room.get(resource, 0))) >= _BUSY:
                text = (
                    f"{share:.0%} of its {resource} is requested, and cluster-autoscaler by default removes"
                )
                return Finding("Utilization", f"{text} only nodes below {_BUSY:.0%}")
        return None

    def _by_disruption(self, pool: Pool, has_pods: bool) -> Finding | None:
        spec = pool.manifest["spec"]
        disruption = spec.get("disruption", {})
        if "replicas" in spec:
            return Finding("PoolPolicy", f"{pool} keeps a fixed number of nodes")
        if disruption.get("consolidateAfter") == "Never":
            return Finding("PoolPolicy", f"{pool} has consolidateAfter: Never")
        if has_pods and disruption.get("consolidationPolicy") == "WhenEmpty":
            return Finding("PoolPolicy", f"{pool} removes only empty nodes (consolidationPolicy: WhenEmpty)")
        if self._at_a_time(pool, has_pods) <= 0:
            return Finding("PoolBudget", f"the disruption budgets of {pool} allow no node to go now")
        return None

    def _nodes(self, pool: Pool) -> list[Manifest]:
        if pool not in self._members:
            self._members[pool] = self._supply.nodes_of(pool, self._run.store)
        return self._members[pool]

    def _at_a_time(self, pool: Pool, has_pods: bool) -> int:
        """Nodes that are not ready or are being deleted count against a budget."""
        nodes = self._nodes(pool)
        budgets = (each for each in _budgets(pool, has_pods) if "schedule" not in each)
        allowed = min((share_of(len(nodes), _number(each["nodes"])) for each in budgets), default=len(nodes))
        ailing = (each for each in nodes if each["status"].get("conditions") and not holds(each, "Ready"))
        return allowed - len({View(each).name for each in (*ailing, *filter(_is_going, nodes))})

    def at_minimum(self, name: str, going: Sequence[str]) -> Finding | None:
        pool = self.owner(name)
        if pool and pool.least and len(set(pool.members) - set(going)) <= pool.least:
            return Finding("MinimumSize", f"{pool} keeps at least {counted(pool.least, 'node')}")
        return None

    def remark(self, name: str, pods: Sequence[TrackedPod]) -> str:
        """Returns what else there is to know of a node that could go."""
        pool, bare = self.owner(name), [str(pod) for pod in pods if pod.controller.is_bare]
        parts = [f"nothing would recreate {listed(bare)}"] * bool(bare)
        if pool and pool.is_karpenters:
            parts.append(f"Karpenter removes at most {self._at_a_time(pool, bool(pods))} of {pool} at a time")
            timed = (each for each in _budgets(pool, bool(pods)) if "schedule" in each)
            parts += [
                f"from {each['schedule']} for {each.get('duration')}, {each['nodes']}" for each in timed
            ]
        return "; ".join(parts)


def _budgets(pool: Pool, has_pods: bool) -> list[Manifest]:
    reason = "Underutilized" if has_pods else "Empty"
    budgets = pool.manifest["spec"].get("disruption", {}).get("budgets", _USUAL_BUDGETS)
    return [each for each in budgets if reason in (each.get("reasons") or [reason])]


def _number(written: object) -> int | str:
    return str(written) if str(written).endswith("%") else int(str(written))


def _is_going(node: Manifest) -> bool:
    return View(node).is_terminating


def _keeps_data(pod: TrackedPod) -> bool:
    """cluster-autoscaler passes over volumes in memory, and those that an annotation names."""
    spared = pod.annotations.get(f"{_SAFE_TO_EVICT}-local-volumes", "").split(",")
    return any(
        "emptyDir" in each and each["emptyDir"].get("medium") != "Memory" and each["name"] not in spared
        for each in pod.spec.get("volumes", ())
    )
