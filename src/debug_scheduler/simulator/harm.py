"""What a run costs, even if it gets through."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from debug_scheduler.objects.states import has_local_data
from debug_scheduler.objects.store import Ref
from debug_scheduler.simulator.admission.quota import usage_of
from debug_scheduler.workloads.controller import Controller, TrackedPod

if TYPE_CHECKING:
    from debug_scheduler.simulator.budgets import Budget


@dataclass
class Breach:
    rule: str
    cause: str
    pods: list[str] = field(default_factory=list)


@dataclass
class Harm:
    preempted: list[tuple[str, str]] = field(default_factory=list)  # Each victim, with its preemptor.
    breaches: dict[Ref, Breach] = field(default_factory=dict)  # By budget.
    bare_pods: dict[str, None] = field(default_factory=dict)
    local_data: dict[str, None] = field(default_factory=dict)  # Pods whose emptyDir goes with them.
    # For each changed workload, the most that its pods held beyond their start, in billionths.
    peaks: dict[Ref, Counter[str]] = field(default_factory=dict)
    _held: dict[Ref, Counter[str]] = field(default_factory=dict)

    def breaks(self, budget: Budget, cause: str, *pods: str) -> None:
        self.breaches.setdefault(budget.ref, Breach(budget.rule, cause)).pods += pods

    def loses(self, pod: TrackedPod) -> None:
        if pod.controller.is_bare and not pod.belongs_to_node:
            self.bare_pods[str(pod)] = None
        elif has_local_data(pod.manifest) and not pod.is_made:
            self.local_data[str(pod)] = None

    def measure(self, controller: Controller) -> None:
        self.peaks[controller.ref], self._held[controller.ref] = Counter(), Counter()

    def count_room(self, pod: TrackedPod, sign: int) -> None:
        """A terminating pod only costs time, so it stops counting at once."""
        if (held := self._held.get(pod.controller.ref)) is not None:
            for name, amount in usage_of(pod.manifest).items():
                if name == "pods" or name.startswith("requests."):
                    held[name.removeprefix("requests.")] += sign * amount
            self.peaks[pod.controller.ref] |= held
