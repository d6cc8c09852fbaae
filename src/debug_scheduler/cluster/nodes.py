"""Nodes as rows of NumPy columns."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from debug_scheduler.cluster.arrays import Counts, Ints, Mask, RowAmounts, Rows, grown
from debug_scheduler.model.demand import Amounts
from debug_scheduler.model.node import Node
from debug_scheduler.model.pod import Pod

T = TypeVar("T")
H = TypeVar("H", bound=Hashable)

# Requested columns beside the real resources. No resource name has a space.
POD_COUNT, CHARGED_CPU, CHARGED_MEMORY = "pods", "charged cpu", "charged memory"
_DERIVED_LIMIT, _GROUPINGS_LIMIT = 1024, 32


class _Label(NamedTuple):
    key: str


class Grouping(Generic[H]):
    """The nodes, grouped by one property. Group 0 is the nodes for which it is None."""

    def __init__(
        self, properties: Iterable[H | None], earlier: "Grouping[H] | None" = None, kept: int = 0
    ) -> None:
        """The first `kept` rows are as in `earlier`, and `properties` are those of the rest."""
        first = earlier.codes[:kept] if earlier else np.zeros(0, np.intp)
        known = earlier.code_of.items() if earlier else {None: 0}.items()
        self.code_of: dict[H | None, int] = dict(islice(known, int(first.max(initial=0)) + 1))
        rest = np.array([self.code_of.setdefault(p, len(self.code_of)) for p in properties], np.intp)
        self.codes: Rows = np.concatenate((first, rest))
        self.present: Mask = self.codes != 0
        self.size = len(self.code_of)
        self._each_alone = self.size - 1 == np.count_nonzero(self.present)

    def where(self, test: Callable[[H | None], bool]) -> Mask:
        """Tests each distinct value once."""
        return np.fromiter(map(test, self.code_of), np.bool_, self.size)[self.codes]

    def among(self, values: Iterable[H]) -> Mask:
        chosen = np.zeros(self.size, np.bool_)
        chosen[[self.code_of[value] for value in values if value in self.code_of]] = True
        return chosen[self.codes]

    def holding(self, nodes: Mask | Rows) -> Mask:
        """For each group, whether one of these nodes is in it."""
        held = np.zeros(self.size, np.bool_)
        held[self.codes[nodes]] = True
        return held

    def totals(self, counts: Counts) -> Ints:
        """The sum of `counts` in each group."""
        return np.bincount(self.codes, counts, self.size).astype(np.int64)

    def shared(self, counts: Counts) -> Counts:
        """For each node, the sum of `counts` in its group; 0 for a node without the property."""
        if self._each_alone:
            return counts * self.present
        totals = self.totals(counts)
        totals[0] = 0
        return totals[self.codes]


class NodeTable:
    """Rows are dense: the last node takes the row of a deleted one. Only `Cluster` changes it."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._names: list[str] = []
        self.pods: list[dict[str, Pod]] = []  # By UID.
        self.row_of: dict[str, int] = {}
        self.epoch = 0  # The number of pods taken from the queue so far.
        self._touched: Ints = np.zeros(0, np.int64)
        self.unreadable: dict[int, str] = {}  # By row, why a node could not be decoded.
        self.unreadable_pods: dict[str, tuple[int, str]] = {}  # By UID, a pod's row and the same.
        # Only the resources that some node has, and that some pod holds.
        self._allocatable: dict[str, RowAmounts] = {}
        self._requested: dict[str, RowAmounts] = {}
        self._derived: OrderedDict[Hashable, Any] = OrderedDict()
        # The latest of each grouping, and how many of its first rows still hold.
        self._groupings: dict[Hashable, tuple[Grouping[Any], int]] = {}

    def __len__(self) -> int:
        return len(self.nodes)

    def allocatable(self, resource: str) -> Ints:
        amounts = self._allocatable.get(resource)
        return np.zeros(len(self), np.int64) if amounts is None else amounts.column(len(self.nodes))

    def requested(self, resource: str) -> Ints:
        """INT64_MAX stands for that much or more: a sum never wraps around."""
        amounts = self._requested.get(resource)
        if amounts is None:
            return np.zeros(len(self), np.int64)
        column = amounts.column(len(self.nodes))
        if resource not in self._allocatable and resource not in (CHARGED_CPU, CHARGED_MEMORY):
            amounts.drop_column()  # Anyone who can create a pod can make up resources.
        return column

    @property
    def touched(self) -> Ints:
        """The epoch in which each node, or a pod on it, last changed."""
        return self._touched[: len(self)]

    def touch(self, row: int, epoch: int | None = None) -> None:
        self._touched[row] = self.epoch if epoch is None else epoch

    def derived(self, key: Hashable, build: Callable[[], T]) -> T:
        """A cached value that depends only on the nodes' rows, names, labels, taints and cordons."""
        try:
            self._derived.move_to_end(key)
        except KeyError:
            self._derived[key] = build()
            if len(self._derived) > _DERIVED_LIMIT:
                self._derived.popitem(last=False)
        value: T = self._derived[key]
        return value

    @property
    def names(self) -> tuple[str, ...]:
        """Never changed once made, so a trace may keep it."""
        return self.derived("names", lambda: tuple(self._names))

    def label(self, key: str) -> Grouping[str]:
        return self.grouped(_Label(key), lambda node: node.labels.get(key))

    def grouped(self, key: Hashable, property_of: Callable[[Node], H | None]) -> Grouping[H]:
        """As `derived`, but a node added at the end costs no pass over the others."""

        def build() -> Grouping[H]:
            earlier, kept = self._groupings.pop(key, (None, 0))
            made = Grouping(map(property_of, self.nodes[kept:]), earlier, kept)
            self._groupings[key] = made, len(self)
            if len(self._groupings) > _GROUPINGS_LIMIT:
                del self._groupings[next(iter(self._groupings))]
            return made

        return self.derived(key, build)

    def _outdate(self, row: int, *, keeps_labels: bool = False) -> None:
        self._derived.clear()
        self._groupings = {
            key: (each, kept if keeps_labels and isinstance(key, _Label) else min(kept, row))
            for key, (each, kept) in self._groupings.items()
        }

    def at(self, rows: list[int]) -> Mask:
        mask = np.zeros(len(self), np.bool_)
        mask[rows] = True
        return mask

    def named(self, names: Iterable[str]) -> Mask:
        return self.at([self.row_of[name] for name in names if name in self.row_of])

    def put(self, row: int, node: Node) -> None:
        """Add a row at the end, or replace the node of one."""
        old = self.nodes[row] if row < len(self) else None
        if old is None:
            self.nodes.append(node)
            self.pods.append({})
        else:
            self.nodes[row] = node
            if old.name != node.name:  # A bind looks its node up while a hypothesis runs on another thread.
                del self.row_of[old.name]
        self._names[row : row + 1] = [node.name]
        self.row_of[node.name] = row
        self._touched = grown(self._touched, len(self))
        self.touch(row)
        if old is None or (old.name, old.labels) != (node.name, node.labels):
            self._outdate(row)
        elif (old.taints, old.unschedulable) != (node.taints, node.unschedulable):
            self._outdate(row, keeps_labels=True)
        self._change_room(row, old.allocatable if old else {}, node.allocatable)
        self.unreadable.pop(row, None)
        if node.unreadable:
            self.unreadable[row] = node.unreadable

    def pop(self) -> None:
        """Remove the last row, which holds no pods."""
        self._change_room(len(self) - 1, self.nodes[-1].allocatable, {})
        self.unreadable.pop(len(self) - 1, None)
        del self.row_of[self.nodes.pop().name]
        self._names.pop()
        self.pods.pop()
        self._outdate(len(self))

    def charge(self, row: int, pod: Pod, sign: int) -> None:
        self.touch(row)
        cpu, memory = pod.demand.charged
        charges = (*pod.demand.requests.items(), (POD_COUNT, 1), (CHARGED_CPU, cpu), (CHARGED_MEMORY, memory))
        for resource, amount in charges:
            _add(self._requested, resource, row, sign * amount)
        if pod.unreadable and sign > 0:
            self.unreadable_pods[pod.uid] = row, pod.unreadable
        elif pod.unreadable:
            del self.unreadable_pods[pod.uid]

    def _change_room(self, row: int, old: Amounts, new: Amounts) -> None:
        for resource in old.keys() | new.keys():
            _add(self._allocatable, resource, row, new.get(resource, 0) - old.get(resource, 0))
            if resource not in self._allocatable and resource in self._requested:
                self._requested[resource].drop_column()


def _add(by_resource: dict[str, RowAmounts], resource: str, row: int, amount: int) -> None:
    if not amount:
        return
    amounts = by_resource.get(resource) or by_resource.setdefault(resource, RowAmounts())
    amounts.add(row, amount)
    if not amounts.exact:
        del by_resource[resource]
