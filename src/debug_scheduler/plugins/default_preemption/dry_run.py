"""Finds the fewest and least important victims on many nodes at once."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from debug_scheduler.cluster.arrays import Rows
from debug_scheduler.cluster.budgets import Budgets
from debug_scheduler.cluster.nodes import POD_COUNT
from debug_scheduler.cluster.view import REQUESTED, Moves
from debug_scheduler.framework.cycle import Cycle, Trial
from debug_scheduler.framework.decision import count_reasons
from debug_scheduler.framework.hints import Obstacles
from debug_scheduler.framework.trace import Candidate
from debug_scheduler.model.pod import Pod
from debug_scheduler.plugins.default_preemption.lineups import Lineup, Lineups, sort_by_importance


def _line_up(cycle: Cycle, rows: Rows) -> tuple[list[Lineup], set[Pod]]:
    """Also returns the pods whose eviction would break a budget. They get the first chance to stay."""
    known, budgets = cycle.cluster.index(Lineups), cycle.cluster.index(Budgets)
    lineups, protected = [], set[Pod]()
    for row in rows.tolist():
        lineup = known.below(cycle.pod.priority, row)
        if violating := budgets.violating(lineup.pods):
            protected.update(violating)
            lineup = Lineup(violating + [pod for pod in lineup.pods if pod not in protected])
        lineups.append(lineup)
    return lineups, protected


def dry_run(cycle: Cycle, rows: Rows, reasons: Counter[str]) -> Iterator[Candidate]:
    """Removes every lower pod, then puts back one a round on each row, keeping those that leave room.

    Adds to `reasons` why the other rows fail even when emptied, and to the cycle's `Obstacles` who says so.
    """
    lineups, protected = _line_up(cycle, rows)
    sizes = np.array([len(lineup.pods) for lineup in lineups])
    starts = np.cumsum(sizes) - sizes
    pods = list(chain.from_iterable([lineup.pods for lineup in lineups]))
    moves = Moves(pods, np.repeat(np.arange(len(rows)), sizes), np.full(len(pods), -1, np.int64))
    moves.weights[REQUESTED, POD_COUNT] = np.ones(len(pods), np.int64)
    for resource in cycle.pod.demand.requests:
        amounts = chain.from_iterable([lineup[resource] for lineup in lineups])
        moves.weights.setdefault((REQUESTED, resource), np.fromiter(amounts, np.int64, len(pods)))
    trial = Trial(cycle, rows)
    emptied = trial.run(np.ones(len(rows), np.bool_), moves)
    reasons.update(count_reasons(emptied))
    if obstacles := cycle.kept(Obstacles):
        obstacles.plugins.update(failure.plugin for _, failure, _ in emptied.tally())

    for turn in range(int(sizes[emptied.standing].max(initial=0))):
        trying = emptied.standing & (sizes > turn)
        moves.change(starts[trying] + turn, 0)
        if len(too_many := starts[trying & ~trial.passing(trying, moves)]):
            moves.change(too_many + turn, -1)

    victims: dict[int, list[Pod]] = {}
    evicted = np.flatnonzero((moves.signs < 0) & emptied.standing[moves.positions])
    for index, position in zip(evicted.tolist(), moves.positions[evicted].tolist(), strict=True):
        victims.setdefault(position, []).append(pods[index])
    for chosen in victims.values():
        violating = [pod for pod in chosen if pod in protected] if protected else []
        if violating:
            sort_by_importance(chosen)
        yield Candidate(chosen[0].node_name, tuple(chosen), tuple(violating))
