"""The pods that stay as long as their node does, and what they hold of it."""

from collections import Counter

from debug_scheduler.cluster.nodes import POD_COUNT
from debug_scheduler.cluster.state import Cluster, Index
from debug_scheduler.model.pod import Pod


class Residents(Index):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.pods: dict[str, tuple[int, Pod]] = {}  # By UID, with their rows.
        self.held: Counter[tuple[int, str]] = Counter()  # By row and resource.

    def pod_changed(self, row: int, pod: Pod, sign: int) -> None:
        if sign > 0 and pod.belongs_to_node and not pod.terminating:
            self.pods[pod.uid] = row, pod
        elif sign > 0 or self.pods.pop(pod.uid, None) is None:
            return
        for resource, amount in (*pod.demand.requests.items(), (POD_COUNT, 1)):
            self.held[row, resource] += sign * amount
