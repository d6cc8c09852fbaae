"""The Verdict, version 1: whether a change gets through. Later releases may add fields."""

from typing import Literal

from debug_scheduler.model.words import about_pods
from debug_scheduler.reports.base import Report, Shape

# unscheduled: no node takes its pods. refused: the API server does not. waiting: its controller waits for a
# pod. drain: its pods cannot be evicted. placed: its pods get a node, and do not start.
Stage = Literal["unscheduled", "refused", "waiting", "drain", "placed"]
RolloutState = Literal["complete", "stalled", "unchanged", "untried"]


class Problem(Shape):
    kind: str
    namespace: str
    name: str
    stage: Stage
    count: int  # Pods. It is 0 if the object itself is refused.
    pods: list[str]  # The first few that wait, or are in the way.
    code: str
    cause: str
    next_step: str
    commands: list[str]
    already_stuck: bool
    counts: bool  # Towards the outcome.
    runs: int  # How many of them the workload had a problem in.

    @property
    def cause_text(self) -> str:
        return about_pods(self.cause) if self.stage == "unscheduled" else self.cause


class Rollout(Shape):
    kind: str
    namespace: str
    name: str
    state: RolloutState
    new_pods: int
    peak_extra: dict[str, str]  # Quantities, and `pods`: the most that it held beyond what it held before.


class Nodes(Shape):
    removed: list[str]
    lost: list[str]
    drained: list[str]
    emptied: int  # How many of `drained` got through.
    evictions: int
    one_at_a_time: bool
    surge: int


class AddedNode(Shape):
    """A node that an autoscaler adds."""

    name: str
    pool: str
    autoscaler: str  # `Karpenter` or `cluster-autoscaler`.
    zone: str
    instance_type: str  # The smallest known type that would do. Empty if none is known.
    doubt: str  # Why it may not come.


class Preempted(Shape):
    pod: str
    by: str


class BrokenBudget(Shape):
    namespace: str
    name: str
    rule: str
    cause: str  # `preemption`, `outage`, `removal`, `taint` or `change`.
    pods: list[str]
    runs: int


class Unchecked(Shape):
    what: str
    why: str
    counts: bool = False  # Whether it keeps the change from passing.


class Verdict(Report):
    kind: Literal["Verdict"] = "Verdict"
    outcome: Literal["passes", "fails", "mayFail"]
    headline: str = ""
    reasons: list[str]  # `stall`, `unchecked`, `autoscaler`, and those of `--fail-on` that were met.
    runs: int
    failed_runs: int
    problems: list[Problem]
    rollouts: list[Rollout]
    nodes: Nodes
    added_nodes: list[AddedNode] = []
    preempted: list[Preempted]
    broken_budgets: list[BrokenBudget]
    deleted: list[str]  # What the Helm release no longer holds.
    lost_pods: list[str]
    lost_local_data: list[str]
    unchecked: list[Unchecked]
    absent_kinds: list[str]
    notes: list[str]
    warnings: list[str] = []  # Of rules in the files that have no effect. They fail nothing.
    # Whether a dry run answered for what the files ask. None if they ask for nothing.
    server_asked: Literal["yes", "partly", "no"] | None
    kubernetes_version: str

    @property
    def passes(self) -> bool:
        return self.outcome == "passes"
