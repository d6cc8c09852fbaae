"""One decision, as seen from outside, and how two of them may differ."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

PREFIX = "kube-scheduler-simulator.sigs.k8s.io/"

# Fragments that 1.34.3 leaks into its messages, and that we do not write.
_UPSTREAM_NOISE = re.compile(r"no new claims to deallocate, |still not schedulable, |(?<=\.) not found$")

Scores = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Outcome:
    """Equal outcomes may have different winners: among tied nodes, each is right."""

    node: str | None = field(default=None, compare=False)
    feasible: list[str] = field(default_factory=list)  # Sorted.
    scores: Scores = field(default_factory=dict)  # Weighted, by node and plugin; none for a lone node.
    message: str | None = None  # Of the PodScheduled=False condition.
    nominated: str | None = None
    victims: list[str] = field(default_factory=list)  # Sorted names.

    @property
    def best(self) -> list[str]:
        totals = {node: sum(row.values()) for node, row in self.scores.items()}
        return sorted(n for n, total in totals.items() if total == max(totals.values())) or self.feasible


def without_noise(message: str) -> str:
    return _UPSTREAM_NOISE.sub("", message)


def read_annotations(annotations: Mapping[str, str]) -> tuple[list[str], Scores]:
    """The feasible nodes and their scores."""
    filters = json.loads(annotations[PREFIX + "filter-result"])
    scores = json.loads(annotations[PREFIX + "finalscore-result"])
    return (
        sorted(node for node, verdicts in filters.items() if set(verdicts.values()) == {"passed"}),
        {node: {plugin: int(score) for plugin, score in row.items()} for node, row in scores.items()},
    )


def differences(expected: Outcome, actual: Outcome) -> list[str]:
    found = []
    if actual.node not in (expected.best or [None]):
        found.append(f"bound to {actual.node}, expected one of {expected.best}")
    for name in ("feasible", "message", "nominated", "victims"):
        if getattr(expected, name) != getattr(actual, name):
            found.append(f"{name}: expected {getattr(expected, name)!r}, got {getattr(actual, name)!r}")
    for node in sorted(expected.scores.keys() | actual.scores.keys()):
        want, got = expected.scores.get(node, {}), actual.scores.get(node, {})
        for plugin in sorted(want.keys() | got.keys()):
            if want.get(plugin) != got.get(plugin):
                found.append(f"{plugin} on {node}: expected {want.get(plugin)}, got {got.get(plugin)}")
    return found
