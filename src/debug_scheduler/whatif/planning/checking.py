"""Runs plans as `simulate` would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from debug_scheduler.simulator.driver import Progress
from debug_scheduler.simulator.node_changes import NodeChanges
from debug_scheduler.simulator.runs import Gate, Runs
from debug_scheduler.simulator.start import Start


@dataclass(frozen=True)
class Checker:
    start: Start
    seed: int | None
    progress: Progress

    def adding(self, counts: Mapping[str, int]) -> Runs:
        """`counts` holds the number of copies of each node."""
        changes = NodeChanges(add=[f"{name}:{count}" for name, count in counts.items() if count])
        return Runs(self.start.with_nodes(changes), Gate(), seed=self.seed)

    def draining(self, nodes: Sequence[str]) -> Runs:
        return Runs(self.start.with_nodes(NodeChanges(drain=nodes)), Gate(changed_only=True), seed=self.seed)
