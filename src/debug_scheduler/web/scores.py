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


def shared_points(ranking: Ranking) -> dict[str, int]:
    """Returns, for each plugin, the points that every node in the ranking has."""
    return {plugin: min(node.scores[plugin].weighted for node in ranking.nodes) for plugin in ranking.weights}


def by_difference(ranking: Ranking) -> list[str]:
    """Returns the plugins, with those first on which the nodes differ most."""
    shared = shared_points(ranking)
    return sorted(shared, key=lambda each: shared[each] - max(n.scores[each].weighted for n in ranking.nodes))


def bars_of(ranking: Ranking, columns: Sequence[str]) -> dict[str, list[Segment]]:
    """Returns each node's points beyond the shared ones, which decide nothing, on one scale."""
    shared, bars = shared_points(ranking), {}
    leads = {n.name: [n.scores[each].weighted - shared[each] for each in columns] for n in ranking.nodes}
    scale = 100 / max([1, *map(sum, leads.values())])
    for name, points in leads.items():
        bars[name] = [
            Segment(
                column, columns[column], lead, round(sum(points[:column]) * scale, 2), round(lead * scale, 2)
            )
            for column, lead in enumerate(points)
            if lead
        ]
    return bars


def margin_of(nodes: Sequence[RankedNode | None]) -> Margin | None:
    """Of the better of two scored nodes over the other."""
    scored = sorted(filter(None, nodes), key=lambda node: -node.total)
    return margin_between(*scored) if len(scored) == 2 else None
