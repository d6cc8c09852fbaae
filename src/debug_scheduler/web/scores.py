"""Scores as the pod page shows them: under other weights, as stacked bars, and for two nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from debug_scheduler.explanation.ranking import Scoreboard, margin_between
from debug_scheduler.reports.explanation import Margin, RankedNode, Ranking


class Segment(NamedTuple):
    column: int
    plugin: str
    points: int
    start: float  # In percent of the bar.
    width: float


def reweighted(board: Scoreboard, weights: Mapping[str, int]) -> Scoreboard:
    """The same board if nothing changes. A column whose weight is not known stays as it is."""
    weighted, totals, changed = dict(board.weighted), board.totals, {}
    for plugin, weight in weights.items():
        if (old := board.weights.get(plugin)) and weight != old:
            weighted[plugin], changed[plugin] = board.weighted[plugin] // old * weight, weight
            totals = totals + weighted[plugin] - board.weighted[plugin]
    if not changed:
        return board
    ties = int(np.count_nonzero(totals == totals.max()))
    return replace(board, weighted=weighted, weights=board.weights | changed, totals=totals, ties=ties)


def bars_of(ranking: Ranking) -> dict[str, list[Segment]]:
    """By node, on one scale. An extender's negative score has no length."""
    heights = [sum(max(score.weighted, 0) for score in node.scores.values()) for node in ranking.nodes]
    scale, bars = 100 / max([1, *heights]), {}
    for node in ranking.nodes:
        start, segments = 0.0, []
        for column, plugin in enumerate(ranking.weights):
            if (score := node.scores.get(plugin)) and score.weighted > 0:
                width = score.weighted * scale
                segments.append(Segment(column, plugin, score.weighted, round(start, 2), round(width, 2)))
                start += width
        bars[node.name] = segments
    return bars


def margin_of(nodes: Sequence[RankedNode | None]) -> Margin | None:
    """Of the better of two scored nodes over the other."""
    scored = sorted(filter(None, nodes), key=lambda node: -node.total)
    return margin_between(*scored) if len(scored) == 2 else None
