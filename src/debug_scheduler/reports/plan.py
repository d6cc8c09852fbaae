"""The Plan, version 1. Later releases may add fields."""

from typing import Literal

from debug_scheduler.reports.base import Report, Shape
from debug_scheduler.reports.verdict import AddedNode, Problem, Unchecked


class Room(Shape):
    """Of one resource, as quantities."""

    allocatable: str
    free: str
    stranded: str  # The part of `free` on nodes that take no more pods, or lack another resource.
    most_on_a_node: str  # On one that could take a pod.


class PoolRoom(Shape):
    pool: str  # Empty for nodes without a pool's label; likewise `zone`.
    zone: str
    nodes: int
    resources: dict[str, Room]
    stranded_for: list[str]  # Workloads whose Pending pods are too large for every node here.


class Addition(Shape):
    pool: str
    zone: str
    like: str
    count: int
    pods: dict[str, int]  # Pending pods that went to these nodes, by workload.


class PlannedNode(Shape):
    name: str
    pool: str
    zone: str
    pods: int  # Without those that belong to the node.
    pin: str = ""  # A code, for one that stays.
    why: str = ""  # The same in words; or, for one that could go, what else there is to know.


class Plan(Report):
    kind: Literal["Plan"] = "Plan"
    headline: str = ""
    room: list[PoolRoom]
    add: list[Addition] = []
    added_nodes: list[AddedNode] = []  # By an autoscaler.
    placed: int = 0  # Pending pods that have a node afterwards.
    unhelped: list[Problem] = []
    remove: list[PlannedNode] = []
    keep: list[PlannedNode] = []
    runs: int  # How often the plan was played.
    unchecked: list[Unchecked]
    absent_kinds: list[str]
    kubernetes_version: str
