"""Which disruption budgets cover a pod."""

from collections import defaultdict

from debug_scheduler.cluster.selector_map import SelectorMap
from debug_scheduler.cluster.state import Cluster, Index
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.records import DisruptionBudget, Key, Record


class Budgets(Index):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._selectors: dict[str, SelectorMap[Key]] = defaultdict(SelectorMap)  # By namespace.
        self._matched: dict[str, list[Key]] = {}  # By a placed pod's UID. Each preemption asks again.

    def record_changed(self, old: Record | None, new: Record | None) -> None:
        if (
            isinstance(old, DisruptionBudget)
            and isinstance(new, DisruptionBudget)
            and old.selector == new.selector
        ):
            return
        if isinstance(old, DisruptionBudget):
            self._selectors[old.key[0]].remove(old.key)
            self._matched.clear()
        # Preemption takes an empty selector to match nothing, unlike the eviction API.
        if isinstance(new, DisruptionBudget) and new.selector.requirements:
            self._selectors[new.key[0]].add(new.key, new.selector)
            self._matched.clear()

    def pod_changed(self, row: int, pod: Pod, sign: int) -> None:
        self._matched.pop(pod.uid, None)

    def covering(self, pod: Pod) -> list[DisruptionBudget]:
        """Returns the budgets that the pod's eviction would draw on."""
        if pod.namespace not in self._selectors or not pod.labels:
            return []
        if (keys := self._matched.get(pod.uid)) is None:
            keys = list(self._selectors[pod.namespace].matching(pod.labels))
            if pod.uid in self.cluster.pods:
                self._matched[pod.uid] = keys
        records = self.cluster.records(DisruptionBudget)
        return [records[key] for key in keys if pod.name not in records[key].status.disrupted_pods]

    def violating(self, pods: list[Pod]) -> list[Pod]:
        """Those that would overdraw a budget if all were evicted in this order."""
        drawn: dict[Key, int] = {}
        found = []
        for pod in pods if self.cluster.records(DisruptionBudget) else ():
            overdrawn = False
            for budget in self.covering(pod):
                drawn[budget.key] = drawn.get(budget.key, 0) + 1
                overdrawn = overdrawn or drawn[budget.key] > budget.status.disruptions_allowed
            if overdrawn:
                found.append(pod)
        return found
