"""Which nodes can reach some storage: one volume, or thousands at once."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, Protocol, TypeVar

import numpy as np

from debug_scheduler.cluster.arrays import Ints, Mask, Rows, grown
from debug_scheduler.cluster.matching import matching_term
from debug_scheduler.cluster.nodes import NodeTable
from debug_scheduler.model.records import Key
from debug_scheduler.model.selectors import NodeTerm
from debug_scheduler.model.storage import Reach

_FEW = 8


def _rows_with(nodes: NodeTable, key: str, values: Iterable[str]) -> list[list[int]]:
    grouping = nodes.label(key)

    def build() -> tuple[list[int], list[int]]:
        ends = np.cumsum(np.bincount(grouping.codes, minlength=grouping.size))
        return np.argsort(grouping.codes, kind="stable").tolist(), ends.tolist()

    rows, ends = nodes.derived(("rows by value", key), build)
    return [rows[ends[code - 1] : ends[code]] for value in values if (code := grouping.code_of.get(value))]


def _rows_matching(nodes: NodeTable, term: NodeTerm) -> Sequence[int] | Rows:
    """A local volume names its node: testing just that one is quicker, and leaves no mask in the cache."""
    for rule in term.match_expressions:
        if rule.operator == "In":
            groups = _rows_with(nodes, rule.key, rule.values)
            if sum(map(len, groups)) <= _FEW:
                return [row for rows in groups for row in rows if term.matches("", nodes.nodes[row].labels)]
    return np.flatnonzero(matching_term(nodes, term))


def reaching(nodes: NodeTable, reach: Reach) -> Mask:
    mask = np.full(len(nodes), reach is None)
    for term in reach or ():
        mask[_rows_matching(nodes, term)] = True
    return mask


class OfferedStorage(Protocol):
    @property
    def key(self) -> Key: ...
    @property
    def size(self) -> int: ...
    @property
    def reach(self) -> Reach: ...


T = TypeVar("T", bound=OfferedStorage)


class _Pairs:
    """Each reach, by its code, beside each row that it covers."""

    def __init__(self) -> None:
        self.covered = 0
        self.codes: Rows = np.zeros(0, np.intp)
        self.rows: Rows = np.zeros(0, np.intp)

    def extend(self, nodes: NodeTable, reaches: list[Reach]) -> None:
        codes: list[int] = []
        rows: list[int] = []
        for code, reach in enumerate(reaches[self.covered :], self.covered):
            for found in [range(len(nodes))] if reach is None else (_rows_matching(nodes, t) for t in reach):
                rows.extend(found)
                codes.extend([code] * len(found))
        self.covered = len(reaches)
        self.codes = np.concatenate([self.codes, np.array(codes, np.intp)])
        self.rows = np.concatenate([self.rows, np.array(rows, np.intp)])


class _Codes:
    """For each slot, a number that equal values share, and for each number the first slot that had it."""

    def __init__(self) -> None:
        self._code_of: dict[Hashable, int] = {}
        self.examples: list[int] = []
        self.column: Rows = np.zeros(0, np.intp)

    def put(self, slot: int, value: Hashable) -> bool:
        """Whether the value is new."""
        self.column = grown(self.column, slot + 1)
        self.column[slot] = code = self._code_of.setdefault(value, len(self._code_of))
        if is_new := code == len(self.examples):
            self.examples.append(slot)
        return is_new


class StorageColumns(Generic[T]):
    """One class's free volumes or spare capacity, as columns. Slots are valid until the next change.

    `traits` give properties by which offers are grouped, so that `where` tests one offer of each group.
    """

    def __init__(self, *traits: Callable[[T], Hashable]) -> None:
        self._traits = traits
        self._clear()

    def _clear(self) -> None:
        self.offers: list[T] = []  # By slot, with those that have gone.
        self._slot_of: dict[Key, int] = {}
        self._sizes: Ints = np.zeros(0, np.int64)  # -1 once gone.
        self._groups = {trait: _Codes() for trait in self._traits}
        self._reach, self._order = _Codes(), np.zeros(0, np.intp)
        self._reaches: list[Reach] = []
        self._edition = object()

    def __len__(self) -> int:
        return len(self._slot_of)

    def add(self, offer: T) -> None:
        slot = self._slot_of[offer.key] = len(self.offers)
        self.offers.append(offer)
        self._sizes = grown(self._sizes, slot + 1)
        self._sizes[slot] = offer.size
        if self._reach.put(slot, reach := offer.reach):
            self._reaches.append(reach)
        for trait, codes in self._groups.items():
            codes.put(slot, trait(offer))

    def remove(self, key: Key) -> None:
        self._sizes[self._slot_of.pop(key)] = -1
        if len(self.offers) > 2 * len(self) + 64:
            remaining = [self.offers[slot] for slot in self._slot_of.values()]
            self._clear()
            for offer in remaining:
                self.add(offer)

    def at_least(self, size: int) -> Mask:
        return self._sizes[: len(self.offers)] >= max(size, 0)

    def where(self, trait: Callable[[T], Hashable], test: Callable[[T], bool]) -> Mask:
        codes = self._groups[trait]
        passed = np.array([test(self.offers[slot]) for slot in codes.examples], np.bool_)
        return passed[codes.column[: len(self.offers)]]

    def nodes_reaching(self, nodes: NodeTable, slots: Mask) -> Mask:
        offered = np.zeros(len(self._reaches), np.bool_)
        offered[self._reach.column[: len(slots)][slots]] = True
        pairs, mask = self._pairs(nodes), np.zeros(len(nodes), np.bool_)
        mask[pairs.rows[offered[pairs.codes]]] = True
        return mask

    def largest(self, nodes: NodeTable, among: Mask) -> T | None:
        """Returns the largest offer that any of these nodes reaches."""
        pairs, count = self._pairs(nodes), len(self.offers)
        is_reached = np.isin(self._reach.column[:count], pairs.codes[among[pairs.rows]])
        sizes = np.where(is_reached, self._sizes[:count], -1)
        return self.offers[int(sizes.argmax())] if (sizes >= 0).any() else None

    def smallest(self, nodes: NodeTable, slots: Mask, taken: Sequence[Ints]) -> Ints:
        """For each node, the slot of the smallest offer that it reaches and has not `taken`; or -1."""
        if len(self._order) != len(self.offers):
            self._order = np.argsort(self._sizes[: len(self.offers)], kind="stable")
        ranked = self._order[slots[self._order]]
        count, pairs = len(ranked), self._pairs(nodes)
        slot_of_rank, code_of_rank = np.append(ranked, -1), self._reach.column[ranked]
        ranks, best = np.arange(count), np.full(len(nodes), count)
        for _ in range(len(taken) + 1):  # One of this many smallest offers of a reach is still to be had.
            first = np.full(len(self._reaches), count)
            np.minimum.at(first, code_of_rank[ranks], ranks)
            ranks = ranks[first[code_of_rank[ranks]] != ranks]
            offered = first[pairs.codes]
            for earlier in taken:
                offered[slot_of_rank[offered] == earlier[pairs.rows]] = count
            np.minimum.at(best, pairs.rows, offered)
        chosen: Ints = slot_of_rank[best]
        return chosen

    def _pairs(self, nodes: NodeTable) -> _Pairs:
        pairs = nodes.derived(self._edition, _Pairs)
        if pairs.covered < len(self._reaches):
            pairs.extend(nodes, self._reaches)
        return pairs
