"""The disruption controller, and the eviction API's use of its figures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import finished
from debug_scheduler.objects.store import Source, Store, changed, key_of
from debug_scheduler.objects.views import View, label_test
from debug_scheduler.workloads.controller import TrackedPod, share_of

if TYPE_CHECKING:
    from debug_scheduler.simulator.run import Run


def uncounted_budgets(store: Store) -> list[Manifest]:
    """Returns those whose status no controller has given, or that an earlier simulation left."""
    budgets = store.all(kinds.DISRUPTION_BUDGET)
    return [each for each in budgets if not each.get("status") or store.source(each) is Source.SIMULATION]


class Count(NamedTuple):
    expected: int
    healthy: int
    desired: int
    allowed: int


class Budget(View):
    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        self.selects = label_test(self.spec.get("selector"))
        self.pods: dict[TrackedPod, None] = {}
        self.withheld = 0  # What the cluster allows less than we count, as for pods that we cannot see.
        self.was_met = True

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def rule(self) -> str:
        field = "maxUnavailable" if "maxUnavailable" in self.spec else "minAvailable"
        return f"{field}: {self.spec.get(field, 0)}"

    @property
    def needs_scale(self) -> bool:
        return "maxUnavailable" in self.spec or str(self.spec.get("minAvailable")).endswith("%")

    def count(self) -> Count:
        healthy = sum(pod.is_ready for pod in self.pods)
        expected = len(self.pods) if "minAvailable" in self.spec else 0
        if self.needs_scale:
            scales = [each.scale for each in {pod.controller for pod in self.pods}]
            expected = 0 if None in scales else sum(filter(None, scales))
        if "maxUnavailable" in self.spec:
            desired = max(0, expected - share_of(expected, self.spec["maxUnavailable"]))
        else:
            desired = share_of(expected, self.spec.get("minAvailable", 0))
        return Count(expected, healthy, desired, max(0, healthy - desired - self.withheld) if expected else 0)


class Budgets:
    """A namespace's budgets are counted when one of its pods first changes."""

    def __init__(self, run: Run, budgets: Iterable[Manifest]) -> None:
        self._run = run
        self._manifests: dict[str, list[Manifest]] = {}
        for each in budgets:
            self._manifests.setdefault(key_of(each)[0], []).append(each)
        self._counted: dict[str, list[Budget]] = {}
        self._of_pod: dict[TrackedPod, list[Budget]] = {}
        self._stale: dict[Budget, None] = {}

    def __iter__(self) -> Iterator[Budget]:
        return (budget for budgets in self._counted.values() for budget in budgets)

    def within(self, namespace: str) -> list[Budget]:
        if namespace not in self._counted:
            budgets = self._counted[namespace] = list(map(Budget, self._manifests.get(namespace, ())))
            for budget in budgets:
                for pod in self._run.start.cluster.pods_in(namespace):
                    if not finished(pod) and budget.selects(pod):
                        self._enter(budget, self._run.tracked(pod))
                count, status = budget.count(), budget.status
                budget.was_met = count.healthy >= status.get("desiredHealthy", count.desired)
                if self._is_believed(budget):
                    budget.withheld = max(0, count.allowed - status.get("disruptionsAllowed", 0))
        return self._counted[namespace]

    def covering(self, pod: TrackedPod) -> list[Budget]:
        self.within(pod.namespace)
        return self._of_pod.get(pod, [])

    def add(self, pod: TrackedPod) -> None:
        for budget in self.within(pod.namespace):
            if budget.selects(pod.manifest):
                self._enter(budget, pod)

    def touch(self, pod: TrackedPod) -> None:
        """Call it before the pod changes."""
        self._stale |= dict.fromkeys(self.covering(pod))

    def recount(self, namespace: str) -> None:
        self._stale |= dict.fromkeys(self.within(namespace))

    def remove(self, pod: TrackedPod) -> None:
        for budget in self._of_pod.pop(pod, ()):
            del budget.pods[pod]

    def publish(self) -> None:
        """Preemption reads the status."""
        driver = self._run.driver
        while self._stale:
            budget, _ = self._stale.popitem()
            fields = ("expectedPods", "currentHealthy", "desiredHealthy", "disruptionsAllowed")
            manifest = driver.store.find(budget.manifest) or budget.manifest
            newer = changed(manifest, status=dict(zip(fields, budget.count(), strict=True)))
            if newer != manifest:
                driver.write(newer)

    def forbidding(self, pod: TrackedPod) -> list[Budget]:
        """Returns the budgets for which the eviction API refuses. It always does for a pod under several."""
        is_starting = not pod.is_ready and pod.status.get("phase") == "Pending"
        budgets = [] if is_starting and not pod.is_made else self.covering(pod)
        if len(budgets) != 1:
            return budgets
        count = budgets[0].count()
        lets_unready_go = budgets[0].spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow"
        if not pod.is_ready and (lets_unready_go or count.healthy >= count.desired > 0):
            return []
        return [] if count.allowed else budgets

    def _enter(self, budget: Budget, pod: TrackedPod) -> None:
        budget.pods[pod] = None
        self._of_pod.setdefault(pod, []).append(budget)

    def _is_believed(self, budget: Budget) -> bool:
        """Whether its status was given for the same replicas and pods as those at the start."""
        start = self._run.start
        is_given = bool(budget.status) and start.store.source(budget.manifest) is not Source.SIMULATION
        return (
            is_given and not start.displaced and not any(pod.controller.change.before for pod in budget.pods)
        )
