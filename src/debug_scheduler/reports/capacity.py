"""The Capacity, version 1. Later releases may add fields."""

from typing import Literal

from debug_scheduler.reports.base import Report, Shape
from debug_scheduler.reports.verdict import AddedNode


class Target(Shape):
    kind: str
    namespace: str
    name: str


class Stop(Shape):
    """Why the next replica is not created, or finds no node."""

    code: str  # As in a triage, or `Unschedulable`. With `NodeInDoubt` or `NoLimit`, more may fit.
    message: str
    reasons: dict[str, int]  # Nodes, by the text of their first failing filter.

    @property
    def is_final(self) -> bool:
        return self.code not in ("NodeInDoubt", "NoLimit")


class Autoscaler(Shape):
    name: str
    max_replicas: int
    fits: bool | None  # Whether there is room for that many. None if counting ended before that was known.


class Capacity(Report):
    kind: Literal["Capacity"] = "Capacity"
    target: Target
    running: int  # Its pods that have a node already.
    more: int
    nodes: dict[str, int]  # Where the further replicas go.
    stop: Stop | None  # None if counting ended at the limit.
    added_nodes: list[AddedNode] = []  # By Karpenter or cluster-autoscaler.
    autoscaler: Autoscaler | None = None  # The target's HorizontalPodAutoscaler.
    warnings: list[str]
    kubernetes_version: str
