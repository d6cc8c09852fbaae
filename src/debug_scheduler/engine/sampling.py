"""percentageOfNodesToScore: keep only the first feasible nodes of a round that moves on with each pod."""

from itertools import chain, zip_longest

import numpy as np

from debug_scheduler.cluster.arrays import Rows
from debug_scheduler.cluster.nodes import NodeTable
from debug_scheduler.framework.verdicts import Screening
from debug_scheduler.model.node import ZONE

_FEWEST = 100


class Sampler:
    def __init__(self, percentage: int) -> None:
        self._percentage = percentage or 100
        self._start = 0

    def thin(self, nodes: NodeTable, screening: Screening) -> None:
        if self._percentage >= 100:
            return
        order = nodes.derived("zones in turn", lambda: _zones_in_turn(nodes))
        order = order[screening.codes[order] != Screening.UNVISITED]
        wanted = max(len(order) * self._percentage // 100, _FEWEST)
        order = np.roll(order, -self._start)
        feasible = np.flatnonzero(screening.standing[order])
        if len(feasible) > wanted:
            visited = int(feasible[wanted])
            screening.leave_out(order[visited:])
            self._start = (self._start + visited) % len(nodes)


def _zones_in_turn(nodes: NodeTable) -> Rows:
    """So that every sample draws on all zones."""
    zones: dict[int, list[int]] = {}
    for row, zone in enumerate(nodes.label(ZONE).codes.tolist()):
        zones.setdefault(zone, []).append(row)
    return np.array([row for row in chain.from_iterable(zip_longest(*zones.values())) if row is not None])
