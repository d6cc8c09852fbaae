"""The nodes' scores, and which plugins made the margin between two of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from debug_scheduler.cluster.arrays import Ints
from debug_scheduler.framework.trace import Trace
from debug_scheduler.model.words import counted, listed
from debug_scheduler.reports.explanation import Basis, Difference, Margin, RankedNode, Ranking, Score


@dataclass
class Scoreboard:
    """Every array runs over `names`."""

    basis: Basis
    names: Sequence[str]
    selected: str
    raw: dict[str, Ints]
    weighted: dict[str, Ints]
    weights: dict[str, int | None]
    totals: Ints
    scored: int  # More than `names` holds, if the record is compact.
    ties: int

    def order(self) -> list[int]:
        """Best first. The selected node leads those it ties with."""
        return np.lexsort((np.array(self.names) != self.selected, -self.totals)).tolist()  # type: ignore[no-any-return]

    def ranked(self, position: int) -> RankedNode:
        scores = {}
        for plugin, column in self.weighted.items():
            weight, points = self.weights[plugin], int(column[position])
            scores[plugin] = Score(
                raw=int(self.raw[plugin][position]) if plugin in self.raw else None,
                normalized=points // weight if weight else None,
                weighted=points,
            )
        total = int(self.totals[position])
        rank = 1 + int(np.count_nonzero(self.totals > total))
        return RankedNode(name=self.names[position], rank=rank, total=total, scores=scores)

    def ranking(self, limit: int, also: Iterable[str], own: str = "") -> Ranking:
        """`own` is the node that the pod is on."""
        order, asked = self.order(), {*also, self.selected, own}
        limit = max(limit, 2)
        nodes = [
            self.ranked(i) for i in (*order[:limit], *(i for i in order[limit:] if self.names[i] in asked))
        ]
        margin = margin_between(nodes[0], rival) if (rival := _rival(nodes, own)) else None
        return Ranking(
            basis=self.basis,
            scored=self.scored,
            ties=self.ties,
            weights=self.weights,
            nodes=nodes,
            margin=margin,
        )


def _rival(nodes: list[RankedNode], own: str) -> RankedNode | None:
    """The node to compare the best with."""
    return next((node for node in nodes[1:] if node.name == own), nodes[1] if nodes[1:] else None)


def scoreboard_of(trace: Trace, basis: Basis) -> Scoreboard | None:
    if trace.totals is None or trace.selected is None:
        return None
    weights: dict[str, int | None] = {plugin: scores.weight for plugin, scores in trace.scores.items()}
    return Scoreboard(
        basis=basis,
        names=[trace.names[row] for row in trace.scored.tolist()],
        selected=trace.names[trace.selected],
        raw={plugin: scores.raw for plugin, scores in trace.scores.items()},
        weighted={p: s.normalized * np.int64(s.weight) for p, s in trace.scores.items()}
        | trace.extender_scores,
        weights=weights | dict.fromkeys(trace.extender_scores),
        totals=trace.totals,
        scored=len(trace.scored),
        ties=trace.ties,
    )


def margin_between(winner: RankedNode, other: RankedNode) -> Margin:
    pairs = {
        plugin: (score.weighted, other.scores[plugin].weighted)
        for plugin, score in winner.scores.items()
        if plugin in other.scores
    }
    plugins = sorted(
        (Difference(plugin=p, winner=a, other=b, points=a - b) for p, (a, b) in pairs.items() if a != b),
        key=lambda difference: (-difference.points, difference.plugin),
    )
    gains = [d for d in plugins if d.points > 0]
    losses = [d for d in reversed(plugins) if d.points < 0]
    points = winner.total - other.total
    if not points:
        text = f"{winner.name} and {other.name} tie at {winner.total}, and ties are broken at random."
    elif losses and gains:
        won, lost = (counted(abs(sum(d.points for d in side)), "point") for side in (gains, losses))
        text = (
            f"{winner.name} beats {other.name} {winner.total} to {other.total}: {won} gained on "
            f"{listed([d.plugin for d in gains])} outweigh the {lost.partition(' ')[0]} lost on "
            f"{listed([d.plugin for d in losses])}."
        )
    else:
        how = ", ".join(f"{d.plugin} {d.winner} to {d.other}" for d in gains[:3])
        text = f"{winner.name} beats {other.name} {winner.total} to {other.total}{': ' if how else ''}{how}."
    return Margin(winner=winner.name, other=other.name, points=points, plugins=plugins, text=text)
