"""The kinds of machine that an autoscaler can launch. A cluster stores none, but its Nodes show some."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from debug_scheduler.model.demand import Amounts, Written
from debug_scheduler.model.node import REGION, ZONE
from debug_scheduler.model.quantity import from_nanos, nanos
from debug_scheduler.model.selectors import Labels
from debug_scheduler.model.well_known import (
    ARCH,
    CAPACITY_TYPE,
    INSTANCE_TYPE,
    NODE_POOL,
    OS,
    current_name,
    is_zone_label,
)
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.views import View

_STANDARD = (ARCH, OS, INSTANCE_TYPE, ZONE, REGION, CAPACITY_TYPE, "node.kubernetes.io/windows-build")
_OF_A_PROVIDER = re.compile(r"karpenter\.(?!sh/)[\w.-]+/|topology\.k8s\.aws/")


class NodeType(NamedTuple):
    """One instance type, in one zone and of one capacity type."""

    labels: Labels
    allocatable: Amounts
    capacity: Amounts  # A NodePool's limits count this.
    model: Manifest

    @classmethod
    def of(cls, node: Manifest, labels: Labels) -> "NodeType":
        allocatable = amounts_of(node.get("status", {}).get("allocatable", {}))
        return cls(labels, allocatable, capacity_of(node), node)


def amounts_of(written: Written) -> dict[str, int]:
    return {name: from_nanos(name, nanos(quantity)) for name, quantity in written.items()}


def capacity_of(node: Manifest) -> dict[str, int]:
    """Returns what a Node or a NodeClaim counts for against a limit."""
    status = node.get("status", {})
    return amounts_of(status.get("allocatable", {}) | status.get("capacity", {})) | {"nodes": 1}


def is_of_machine(key: str) -> bool:
    """Whether the cloud sets this label. Any other has to come from the pool."""
    return key in _STANDARD or bool(_OF_A_PROVIDER.match(key))


def standard_key(key: str) -> str:
    """Returns the label whose value a beta label or a storage driver's zone label repeats."""
    if key.startswith(("beta.kubernetes.io/", "failure-domain.beta.kubernetes.io/")):
        return current_name(key)
    return ZONE if is_zone_label(key) and key.startswith("topology.") else key


def types_of(nodes: Iterable[Manifest]) -> tuple[NodeType, ...]:
    """Of nodes that share the cloud's labels, the one with the least room speaks for all."""
    found: dict[frozenset[object], NodeType] = {}
    is_kept: dict[str, bool] = {}
    for node in nodes:
        labels = View(node).labels
        is_kept |= {key: is_of_machine(key) for key in labels if key not in is_kept}
        made = NodeType.of(node, {key: value for key, value in labels.items() if is_kept[key]})
        kind = frozenset((*made.labels.items(), labels.get(NODE_POOL), made.allocatable.get("cpu")))
        if kind not in found or _room(made) < _room(found[kind]):
            found[kind] = made
    return tuple(found.values())


def _room(each: NodeType) -> tuple[int, int]:
    """A node that reports no GPU yet is a poor model."""
    return -sum(map(bool, each.allocatable.values())), each.allocatable.get("memory", 0)
