"""Controllers that keep a number of like pods, as the ReplicaSet controller does."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import TYPE_CHECKING

from debug_scheduler.model import kinds
from debug_scheduler.objects.store import Ref
from debug_scheduler.workloads.controller import Change, Controller, Simulator, TrackedPod, copy_of_pod

if TYPE_CHECKING:
    from debug_scheduler.workloads.workload import Workload

_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"


class Replicas:
    """The pods of one template."""

    def __init__(self, controller: Controller, maker: Workload, wanted: int, pods: list[TrackedPod]) -> None:
        self._controller, self.maker, self.wanted, self._pods = controller, maker, wanted, pods
        self._numbers = itertools.count()
        self._used = {pod.name for pod in pods}

    def existing(self) -> list[TrackedPod]:
        self._pods = [pod for pod in self._pods if not pod.is_gone]
        return self._pods

    def active(self) -> list[TrackedPod]:
        return [pod for pod in self.existing() if not pod.is_terminating]

    def available(self) -> int:
        return sum(pod.is_ready for pod in self._pods)

    def sync(self, *, waits_for_terminating: bool = False) -> bool:
        active = self.active()
        if len(active) > self.wanted:
            for pod in self._least_useful_first(active)[: len(active) - self.wanted]:
                self._controller.simulator.terminate(pod)
            return True
        before = len(self._pods)
        for missing in range(self.wanted - (before if waits_for_terminating else len(active)), 0, -1):
            if not self._create(missing):
                break
        return len(self._pods) > before

    def add(self) -> None:
        self.wanted += 1
        self._create(1)

    def _create(self, missing: int) -> bool:
        store, name, namespace = self._controller.simulator.store, self.maker.name, self.maker.namespace
        index = next(
            n
            for n in self._numbers
            if f"{name}-{n}" not in self._used and not store.get(kinds.POD, f"{name}-{n}", namespace)
        )
        if made := self._controller.create(self.maker.replica(index), missing):
            self._pods.append(made)
        else:
            self._numbers = itertools.count(index)
        return made is not None

    def _least_useful_first(self, pods: list[TrackedPod]) -> list[TrackedPod]:
        crowding = Counter(pod.node for pod in self._controller.active())
        rank = self._controller.simulator.deletion_rank
        return sorted(
            pods,
            key=lambda pod: (
                bool(pod.node),
                pod.is_ready,
                _deletion_cost(pod),
                -crowding[pod.node],
                rank(pod),
            ),
        )


class ReplicaController(Controller):
    waits_for_terminating = False

    def __init__(self, simulator: Simulator, workload: Workload, change: Change) -> None:
        super().__init__(simulator, workload.ref, change)
        self._workload = workload

    def begin(self) -> None:
        self._replicas = Replicas(self, self._workload, self._workload.wanted, list(self.pods))
        self.learn_injections(self.pods, (self.change.before or self._workload).template)

    def sync(self) -> bool:
        return self._replicas.sync(waits_for_terminating=self.waits_for_terminating)

    def add_replica(self) -> None:
        self._replicas.add()

    def missing(self) -> int:
        return max(0, self._replicas.wanted - len(self.active()))

    @property
    def scale(self) -> int | None:
        return self._workload.wanted if self._workload.HAS_SCALE else None

    @property
    def held_back(self) -> str:
        is_untried = self.change.has_new_template and not any(pod.is_made for pod in self.pods)
        return f"a {self.ref.kind} does not replace its pods" if is_untried else ""


class CopyingController(Controller):
    """Stands in for an owner that is not among the objects, and makes each pod again as it was."""

    def __init__(self, simulator: Simulator, ref: Ref, known: type[Workload] | None) -> None:
        """Unless its kind is `known`, it is an operator, which is taken to wait until a pod is gone."""
        super().__init__(simulator, ref, Change())
        self.is_operator = known is None
        self.one_per_node = bool(known and known.ONE_PER_NODE)
        self._replaces_at_once = bool(known and known.REPLACES_AT_ONCE)
        self._has_scale = known is None or known.HAS_SCALE
        self._latest: list[TrackedPod] = []  # The latest pod for each of its replicas.

    def begin(self) -> None:
        self._latest = self.active()

    def sync(self) -> bool:
        for index, pod in enumerate(self._latest):
            if pod.is_gone or (pod.is_terminating and self._replaces_at_once):
                if made := self.create(copy_of_pod(pod.manifest, self._name_after(pod)), self.missing()):
                    self._latest[index] = made
                return made is not None
        return False

    def missing(self) -> int:
        return max(0, len(self._latest) - len(self.active()))

    @property
    def scale(self) -> int | None:
        return len(self._latest if self.is_active else self.active()) if self._has_scale else None

    def _name_after(self, pod: TrackedPod) -> str:
        if not self._replaces_at_once:
            return pod.name
        names = (f"{self.ref.name}-{n}" for n in itertools.count())
        return next(name for name in names if not self.simulator.store.get(kinds.POD, name, pod.namespace))


def _deletion_cost(pod: TrackedPod) -> int:
    try:
        return int(pod.annotations.get(_DELETION_COST, 0))
    except ValueError:
        return 0
