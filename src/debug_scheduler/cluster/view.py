"""The nodes as a filter sees them: each row is its own hypothesis, with some pods added or removed."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from debug_scheduler.cluster.arrays import Ints, Rows
from debug_scheduler.cluster.nodes import POD_COUNT
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.model.node import Node
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.quantity import INT64_MAX

A = TypeVar("A", bound=NDArray[Any])

REQUESTED = "requested"  # With a resource's name, the key of what pods request.


@dataclass(slots=True)
class Moves:
    """Pods to imagine added (sign 1) or removed (-1), each at one position of a view, in rising order.

    What the pods weigh is remembered. A sign of 0 is for a pod that stays as it is.
    """

    pods: Sequence[Pod]
    positions: Rows
    signs: Ints
    weights: dict[Hashable, Ints] = field(default_factory=dict)
    _totals: dict[Hashable, Ints] = field(default_factory=dict)

    def change(self, indexes: Rows, sign: int) -> None:
        """Give another sign to some pods, no two of which are at one position."""
        positions, difference = self.positions[indexes], sign - self.signs[indexes]
        self.signs[indexes] = sign
        for key, total in self._totals.items():
            total[positions] += self.weights[key][indexes] * difference

    def total(self, key: Hashable, weigh_all: Callable[[Sequence[Pod]], Sequence[int]], size: int) -> Ints:
        """For each of `size` positions. Valid until the next change, and not to be written to."""
        if key not in self._totals:
            if key not in self.weights:
                self.weights[key] = np.array(weigh_all(self.pods), np.int64)
            self._totals[key] = np.zeros(size, np.int64)
            np.add.at(self._totals[key], self.positions, self.weights[key] * self.signs)
        return self._totals[key]


@dataclass(slots=True)
class View:
    """Some rows of a cluster, or all (None). Arrays that go in or out have one entry for each position."""

    cluster: Cluster
    rows: Rows | None = None
    moves: tuple[Moves, ...] = ()

    def __len__(self) -> int:
        return len(self.cluster.nodes if self.rows is None else self.rows)

    def take(self, column: A) -> A:
        """This view's part of a column over all nodes."""
        return column if self.rows is None else column[self.rows]  # type: ignore[return-value]

    def row(self, position: int) -> int:
        return position if self.rows is None else int(self.rows[position])

    def node(self, position: int) -> Node:
        return self.cluster.nodes.nodes[self.row(position)]

    def shift(self, key: Hashable, weigh: Callable[[Pod], int]) -> Ints | int:
        """What the added pods weigh at each position, less the removed. Equal keys must weigh alike."""
        total: Ints | int = self._shifted(0, key, lambda pods: [*map(weigh, pods)])
        return total

    def _shifted(
        self, amounts: Any, key: Hashable, weigh_all: Callable[[Sequence[Pod]], Sequence[int]]
    ) -> Any:
        for moves in self.moves:
            amounts = amounts + moves.total(key, weigh_all, len(self))
        return amounts

    def requested(self, resource: str) -> Ints:
        column = self.take(self.cluster.nodes.requested(resource))
        if not self.moves:
            return column

        def weigh_all(pods: Sequence[Pod]) -> list[int]:
            if resource == POD_COUNT:
                return [1] * len(pods)
            return [pod.demand.requests.get(resource, 0) for pod in pods]

        moved: Ints = self._shifted(column, (REQUESTED, resource), weigh_all)
        for position in (column == INT64_MAX).nonzero()[0].tolist():  # The true sum may be larger.
            moved[position] = min(sum(weigh_all(self.pods(position))), INT64_MAX)
        return moved

    def pods(self, position: int) -> list[Pod]:
        """The pods at one position, for filters that go node by node."""
        pods = dict(self.cluster.nodes.pods[self.row(position)])
        for moves in self.moves:
            first, end = np.searchsorted(moves.positions, (position, position + 1))
            for pod, sign in zip(moves.pods[first:end], moves.signs[first:end].tolist(), strict=True):
                if sign > 0:
                    pods[pod.uid] = pod
                elif sign < 0:
                    del pods[pod.uid]
        return list(pods.values())
