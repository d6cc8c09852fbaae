"""The `debug-scheduler/summary` annotation. It names nodes, plugins and fields, and never another pod."""

from collections import Counter
from collections.abc import Mapping

import msgspec
import numpy as np
from msgspec import Struct

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.causes import digest_of_causes
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.framework.trace import PreemptionChoice, Trace
from debug_scheduler.framework.verdicts import Screening
from debug_scheduler.model.text import clip

VERSION = 1
TOP_NODES = 5
_MOST_LISTED = 16
_NAME_BYTES, _CAUSE_BYTES = 120, 300


class _Shape(Struct, rename="camel", omit_defaults=True):
    """Later releases may add fields. Empty ones are left out."""


class NodeCounts(_Shape):
    total: int
    feasible: int
    unvisited: int = 0


class Ranked(_Shape):
    node: str
    total: int


class Nomination(_Shape):
    node: str
    victims: int = 0


class Choice(_Shape):
    """A preemption that the pod carried out. Later summaries repeat it."""

    node: str
    victims: int
    priorities: tuple[int, ...] = ()  # Each that a victim had, highest first.
    violations: int = 0  # The victims whose eviction broke a disruption budget.
    candidates: int = 0  # The nodes on which evictions were found to make room.
    criterion: str = ""  # What set the node apart from the others.

    @property
    def why_node(self) -> str:
        if self.candidates > 1:
            return f"Of {self.candidates:,} possible nodes {self.node} was taken, since {self.criterion}."
        return f"{self.node} was the only node where evicting made room." if self.candidates else ""


class Fault(_Shape):
    point: str
    plugin: str
    cause: str


class ShadowVerdict(_Shape):
    """In shadow mode: the scheduler that really decided, and its node."""

    scheduler: str
    agrees: bool
    node: str = ""


class Omitted(_Shape):
    nodes: int = 0  # Visited, but missing from the tables.
    history: int = 0  # Entries dropped by this write.
    keys: tuple[str, ...] = ()  # Cut short or left out.


class Summary(_Shape):
    version: int
    time: str
    outcome: str
    detail: str  # full, compact or summary.
    nodes: NodeCounts
    node: str = ""
    reasons: dict[str, int] = {}
    top: tuple[Ranked, ...] = ()
    ties: int = 0
    nominated: Nomination | None = None
    preemption: Choice | None = None
    error: Fault | None = None
    unmodelled: tuple[str, ...] = ()
    shadow: ShadowVerdict | None = None
    revision: str = ""
    kubernetes_version: str = ""
    omitted: Omitted | None = None
    limited_by: str = ""  # Why there is not more detail: one of `rendering.LIMITS`.
    nodes_hidden: str = ""  # Why it names no other node than the pod's, and how to change that.
    causes: str = ""  # After a failure: a digest that is the same for a repeat.


def read_summary(annotations: Mapping[str, str]) -> Summary | None:
    try:
        return msgspec.json.decode(annotations.get(keys.SUMMARY, ""), type=Summary)
    except (msgspec.DecodeError, RecursionError):
        return None


def recorded_causes(annotations: Mapping[str, str]) -> str:
    summary = read_summary(annotations)
    return summary.causes if summary else ""


def summarize(decision: Decision, time: str, ranking: list[int], before: Summary | None = None) -> Summary:
    trace = decision.trace
    nodes, reasons = count_nodes(trace)
    summary = Summary(
        VERSION, time, decision.outcome.value, "full", nodes, decision.node, revision=trace.revision
    )
    summary.kubernetes_version = trace.kubernetes_version
    summary.reasons = dict(reasons.most_common(_MOST_LISTED))
    summary.unmodelled = tuple(clip(path, _NAME_BYTES) for path in trace.unmodelled[:_MOST_LISTED])
    if trace.totals is not None:
        summary.ties = trace.ties
        summary.top = tuple(
            Ranked(trace.names[trace.scored[i]], int(trace.totals[i])) for i in ranking[:TOP_NODES]
        )
    if decision.nominated and decision.outcome is Outcome.UNSCHEDULABLE:
        summary.nominated = Nomination(
            decision.nominated, len(trace.preemption.chosen.victims) if trace.preemption else 0
        )
    if summary.nominated and trace.preemption and not trace.shadowed:
        summary.preemption = _choice(trace.preemption)
    elif before and before.outcome != Outcome.SCHEDULED.value:  # Else it was copied from a pod that ran.
        summary.preemption = before.preemption
    if theirs := trace.shadowed:
        summary.shadow = ShadowVerdict(theirs.scheduler, theirs.agrees, theirs.node)
    if trace.error is not None:
        point, plugin, cause = trace.error
        summary.error = Fault(point.value, clip(plugin, _NAME_BYTES), clip(cause, _CAUSE_BYTES))
    if decision.outcome is not Outcome.SCHEDULED:
        summary.causes = digest_of_causes(decision)
    return summary


def _choice(made: PreemptionChoice) -> Choice:
    chosen = made.chosen
    priorities = sorted({victim.priority for victim in chosen.victims}, reverse=True)[:_MOST_LISTED]
    criterion = clip(made.criterion, _NAME_BYTES) if made.candidates > 1 else ""
    return Choice(
        chosen.node, len(chosen.victims), tuple(priorities), chosen.violations, made.candidates, criterion
    )


def count_nodes(trace: Trace) -> tuple[NodeCounts, Counter[str]]:
    """A node counts under each reason of its first failing filter."""
    total, screening = len(trace.names), trace.screening
    reasons: Counter[str] = Counter()
    if trace.refusal is not None:  # Of every node at PreFilter, or of the chosen one later.
        reasons.update({reason.code: 1 if screening else total for reason in trace.refusal.rejection.reasons})
    if screening is None:
        return NodeCounts(total, 0, total), reasons
    feasible = visited = int(np.count_nonzero(screening.standing))
    for _, failure, count in screening.tally():
        visited += count
        reasons.update({reason.code: count for reason in failure.rejection.reasons})
    if (
        trace.node_sets
        and not feasible
        and (outside := np.count_nonzero(screening.codes == Screening.UNVISITED))
    ):
        reasons["OutsideNodeSet"] = int(outside)
    return NodeCounts(total, feasible, total - visited), reasons
