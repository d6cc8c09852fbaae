"""The PodHistory and the Waits, version 1. Later releases may add fields. Times are in UTC."""

from datetime import datetime
from typing import Literal

from debug_scheduler.reports.base import Report, Shape
from debug_scheduler.reports.triage import WorkloadInfo

StepKind = Literal["queued", "created", "waited", "gap", "nodeJoined", "waitEnded", "placed", "ended"]


class Span(Shape):
    began: datetime
    ended: datetime


class Step(Shape):
    """One moment or stretch of a pod's life."""

    time: datetime
    kind: StepKind
    seconds: float | None = None  # Of a stretch.
    recorded: str = ""  # What the history holds.
    reconstructed: str = ""  # What the scheduler's rules say of the cluster as it was then.
    code: str = ""  # Of the reconstructed root cause of a wait, or of how the pod ended.
    details: list[str] = []  # These were recorded too.


class Life(Shape):
    namespace: str
    name: str
    uid: str
    workload: WorkloadInfo | None = None
    state: Literal["waiting", "placed", "ended"]  # At the end of the history.
    node: str = ""
    waited_seconds: float | None = None  # For a node. None if it never needed a scheduler.
    verdict: str
    steps: list[Step] = []


class PodHistory(Report):
    kind: Literal["PodHistory"] = "PodHistory"
    verdict: str = ""  # Only if there is more to say than the one life's.
    history: Span
    lives: list[Life]  # Newest first. Each is another pod, as its UID shows.
    notes: list[str] = []


class WorkloadWaits(Shape):
    namespace: str
    kind: str
    name: str
    pods: int
    still_waiting: int
    median_seconds: float
    worst_seconds: float
    worst_pod: str  # Empty if the worst was the workload's own wait in a queue.
    worst_since: datetime
    cause: str  # What was recorded for most of the time waited.
    codes: list[str] = []


class Waits(Report):
    kind: Literal["Waits"] = "Waits"
    verdict: str
    namespace: str = ""  # Empty for all.
    history: Span  # The part that was asked about.
    gaps: list[Span] = []
    workloads: list[WorkloadWaits] = []  # The longest wait first.
