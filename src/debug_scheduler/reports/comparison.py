"""The Comparison, version 1. Later releases may add fields."""

from typing import Literal

from debug_scheduler.reports.base import Report, Shape


class Utilisation(Shape):
    """Requested as a percentage of allocatable."""

    mean: float  # Over the nodes in use that have the resource.
    peak: float
    deviation: float  # The standard deviation over all nodes that have it: 0 is perfectly even.


class Side(Shape):
    name: str
    revision: str
    kubernetes_version: str
    feature_gates: dict[str, bool]  # Those that differ from the version's defaults.
    scheduled: int
    pending: int
    preempted: int
    nodes_used: int  # Those with a pod other than a DaemonSet's or a static one.
    utilisation: dict[str, Utilisation]
    # The worst among the controllers whose pods were placed.
    most_replicas_on_a_node: int
    largest_zone_skew: int


class Move(Shape):
    namespace: str
    name: str
    baseline: str | None
    candidate: str | None
    message: str  # Why it has no node, on the side where it has none.
    causes: list[str] = []  # The changes that move it so on their own. Empty if only several together do.


class SetupDifference(Shape):
    """One thing that differs between the sides: an entry of the table of versions, or the configuration."""

    name: str
    text: str
    pods: int  # How many of the moves it brings about on its own.


class Comparison(Report):
    kind: Literal["Comparison"] = "Comparison"
    nodes: int
    pods: int
    baseline: Side
    candidate: Side
    moved: list[Move]
    changes: list[SetupDifference] = []
    warnings: list[str]
