"""The Triage and the WorkloadExplanation, version 1. Later releases may add fields."""

from typing import Literal

from debug_scheduler.model.words import about_pods
from debug_scheduler.reports.base import Shape
from debug_scheduler.reports.explanation import Explanation, IdleRule

Stage = Literal["uncreated", "unscheduled", "placed", "ended"]
STAGES: dict[Stage, str] = {
    "uncreated": "not created",
    "unscheduled": "without a node",
    "placed": "placed but not ready",
    "ended": "ended by a node",
}
WorkloadState = Literal["healthy", "fits", "progressing", "stuck", "paused", "finished", "unknown"]


class StuckGroup(Shape):
    """The pods of one workload that are stuck for one root cause."""

    namespace: str
    kind: str  # `Pod` for pods that nothing controls; `name` is then the first one's.
    name: str
    stage: Stage
    count: int
    code: str
    cause: str
    next_step: str = ""
    command: str = ""  # For a next step that is no fix, as in a queue.
    since: str = ""  # When the oldest got stuck, if that is known.
    age_seconds: int | None = None
    pods: list[str] = []  # The first few. The cause was worked out for the first.
    details: list[str] = []

    @property
    def cause_text(self) -> str:
        return about_pods(self.cause) if self.stage == "unscheduled" else self.cause


class Triage(Shape):
    api_version: Literal["debug-scheduler/v1"] = "debug-scheduler/v1"
    kind: Literal["Triage"] = "Triage"
    namespace: str = ""  # Empty for all.
    selector: str = ""
    verdict: str
    pods: int  # How many were looked at.
    findings: list[StuckGroup] = []  # Worst first.
    unseen: list[str] = []  # What the answer needed and could not read, each as "Kind: why".
    notes: list[str] = []
    kubernetes_version: str = ""  # Whose rules were run.


class WorkloadInfo(Shape):
    kind: str
    namespace: str
    name: str


class Replicas(Shape):
    """Pods that have ended or are being deleted do not count."""

    desired: int
    created: int
    placed: int
    ready: int


class Spread(Shape):
    zones: dict[str, int] = {}  # Pods in each zone of the cluster.
    nodes: dict[str, int] = {}  # Pods on each node that has any, the fullest first.
    reasons: list[str] = []


class WorkloadExplanation(Shape):
    api_version: Literal["debug-scheduler/v1"] = "debug-scheduler/v1"
    kind: Literal["WorkloadExplanation"] = "WorkloadExplanation"
    workload: WorkloadInfo
    state: WorkloadState
    verdict: str
    replicas: Replicas
    facts: list[str] = []  # What its controller is doing, or waits for.
    findings: list[StuckGroup] = []
    spread: Spread | None = None
    idle_rules: list[IdleRule] = []
    pod: Explanation | None = None  # Of the first stuck pod.
    unseen: list[str] = []
    notes: list[str] = []
    kubernetes_version: str = ""  # Whose rules were run.
