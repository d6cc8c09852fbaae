"""A pool: what either autoscaler knows of the nodes that it may add."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from debug_scheduler.model.demand import Amounts
from debug_scheduler.model.selectors import Labels, Requirement
from debug_scheduler.model.taints import Taint
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.simulator.supply.node_types import NodeType

KARPENTER, CLUSTER_AUTOSCALER = "Karpenter", "cluster-autoscaler"


class PoolRule(NamedTuple):
    """An entry of a NodePool's requirements."""

    requirement: Requirement
    text: str
    min_values: int = 0


@dataclass(frozen=True, eq=False)
class Pool:
    autoscaler: str
    name: str
    member_label: tuple[str, str]  # What its new nodes have, and no others.
    types: Sequence[NodeType] = ()  # Before its rules are applied.
    # The labels that `types` gives for every machine there is. None if there may be other machines.
    known_keys: Collection[str] | None = None
    labels: Labels = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    rules: tuple[PoolRule, ...] = ()
    limits: Amounts = field(default_factory=dict)
    weight: int = 0
    closed: str = ""  # Why it launches nothing.
    doubt: str = ""  # Why a node that it asks for may not come.
    manifest: Manifest = field(default_factory=dict)  # A NodePool's.
    members: Collection[str] = ()  # The names of a node group's nodes.
    least: int = 0  # A node group's minimum size.
    cache: dict[object, object] = field(default_factory=dict, init=False)

    def __str__(self) -> str:
        return f"{'NodePool' if self.is_karpenters else 'node group'} {self.name}"

    @property
    def is_karpenters(self) -> bool:
        return self.autoscaler == KARPENTER

    @property
    def is_unseen(self) -> bool:
        """Whether it is a node group with no node to show its labels, taints and size."""
        return not (self.is_karpenters or self.types)

    def has(self, name: str, labels: Mapping[str, str]) -> bool:
        return name in self.members or labels.get(self.member_label[0]) == self.member_label[1]
