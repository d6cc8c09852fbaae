"""The NodeExplanation, version 1. Later releases may add fields."""

from typing import Literal

from debug_scheduler.reports.base import Report, Shape


class Use(Shape):
    resource: str
    requested: str
    allocatable: str


class Resident(Shape):
    pod: str
    requests: dict[str, str]
    belongs_to_node: bool  # As a DaemonSet's pod does.


class Refused(Shape):
    pod: str  # The first of some Pending pods that are alike.
    count: int
    why: str


class NodeExplanation(Report):
    kind: Literal["NodeExplanation"] = "NodeExplanation"
    name: str
    verdict: str
    pool: str
    zone: str
    autoscaler: str  # Empty if none is known to own it.
    resources: list[Use]
    pods: list[Resident]  # The largest first.
    barriers: list[str]  # What keeps pods off it.
    refused: list[Refused]
    can_be_removed: bool
    pin: str  # A code for what keeps it, as in a Plan.
    removal: str
    kubernetes_version: str
