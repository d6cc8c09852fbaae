"""A DaemonSet keeps a pod on each node that it selects and tolerates."""

from collections.abc import Iterator, Sequence
from typing import Self

from debug_scheduler.framework.node_rules import NodeRules
from debug_scheduler.framework.objects import REVISION_HASH, Manifest, NodeAgent, OwningWorkload
from debug_scheduler.framework.proposals import SLIGHT, ObjectEdit, Proposal, setting
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.objects.states import is_active, target_node
from debug_scheduler.workloads.controller import Change, Controller, Simulator, share_of
from debug_scheduler.workloads.daemon_set.controller import DaemonSetController
from debug_scheduler.workloads.daemon_set.status import assess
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

    def fill_in(self, before: Self | None) -> None:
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
        assess(self, progress)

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


WORKLOAD = DaemonSet
