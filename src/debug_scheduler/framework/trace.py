"""The record of one attempt. It holds the plugins' own arrays, so recording costs almost nothing."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from debug_scheduler.cluster.arrays import Ints, Rows
from debug_scheduler.config.catalog import Point
from debug_scheduler.framework.verdicts import PluginRejection, Rejection, Screening, Wordings
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.quantity import INT64_MAX

SUCCESS, SKIPPED, WAIT = "success", "", "wait"
_FEW = 32  # Up to this many of the best are quicker to pick one by one than to sort.


def _narrowed(scores: Ints) -> Any:
    largest = max(int(scores.max()), -int(scores.min()))
    return scores.astype(np.min_scalar_type(-largest - 1)) if largest < 2**31 else scores


class PluginScores(NamedTuple):
    """Over `Trace.scored`."""

    raw: Ints
    normalized: Ints
    weight: int


class Candidate(NamedTuple):
    """A node that would fit the pod without these victims, the most important first."""

    node: str
    victims: tuple[Pod, ...]
    violating: tuple[Pod, ...] = ()  # The victims whose eviction breaks a disruption budget.
    stated_violations: int | None = None  # An extender's count, which names no pods.

    @property
    def violations(self) -> int:
        return len(self.violating) if self.stated_violations is None else self.stated_violations


class PreemptionChoice(NamedTuple):
    chosen: Candidate
    candidates: int
    criterion: str  # What set the chosen node apart, in words.
    runner_up: Candidate | None = None


class Shadowed(NamedTuple):
    """What another scheduler decided."""

    scheduler: str
    node: str
    agrees: bool


@dataclass(slots=True)
class Trace:
    """Indexed by the rows of `names`, not by the cluster's, which get reused."""

    names: tuple[str, ...]
    revision: str = ""  # Of the configuration that decided.
    kubernetes_version: str = ""  # Whose rules decided.
    # Each plugin's word (SUCCESS, SKIPPED, WAIT or a message) at every point but Filter and Score.
    statuses: dict[Point, dict[str, str]] = field(default_factory=dict)
    node_sets: dict[str, frozenset[str]] = field(default_factory=dict)
    refusal: PluginRejection | None = None  # A rejection of the pod as a whole, before or after the filters.
    filters: tuple[str, ...] = ()  # Those that ran, in order.
    screening: Screening | None = None
    scored: Rows = field(default_factory=lambda: np.zeros(0, np.intp))
    scores: dict[str, PluginScores] = field(default_factory=dict)
    extender_scores: dict[str, Ints] = field(default_factory=dict)
    totals: Ints | None = None
    ties: int = 0  # How many nodes share the best total.
    selected: int | None = None
    post_filtered: bool = False
    nominator: str = ""  # The PostFilter plugin that nominated a node in this attempt, and that node.
    nominated: str = ""
    error: tuple[Point, str, str] | None = None  # Where a plugin raised, its name, and the cause.
    preemption: PreemptionChoice | None = None
    permit_timeouts: dict[str, float] = field(default_factory=dict)
    extender_results: dict[str, dict[str, Any]] = field(default_factory=dict)  # By verb, then URL.
    custom: dict[str, str] = field(default_factory=dict)  # Annotations that plugins asked for.
    shadowed: Shadowed | None = None
    unmodelled: list[str] = field(default_factory=list)
    wordings: dict[Rejection, Wordings] = field(default_factory=dict)
    timings: list[tuple[Point, str, float]] = field(default_factory=list)

    def note(self, point: Point, plugin: str, status: str) -> None:
        self.statuses.setdefault(point, {})[plugin] = status

    def pack(self) -> None:
        """Before it is kept for long. Scores take a byte or two each, so widen them before any arithmetic."""
        self.scores = {
            plugin: PluginScores(_narrowed(raw), _narrowed(normalized), weight)
            for plugin, (raw, normalized, weight) in self.scores.items()
        }

    def ranking(self, most: int) -> list[int]:
        """Positions in `scored`, best first: the selected node, then by total, then by row."""
        if self.totals is None or most <= 0:
            return []
        left = self.totals.copy()
        if self.selected is not None:
            left[self.scored.searchsorted(self.selected)] = INT64_MAX
        if most > _FEW:
            return [*np.argsort(-left, kind="stable")[:most].tolist()]
        ranked = []
        for _ in range(min(most, len(left))):
            ranked.append(int(left.argmax()))
            left[ranked[-1]] = -INT64_MAX
        return ranked
