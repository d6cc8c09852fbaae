"""The pending pods that have been promised a node."""

from collections.abc import Callable, Hashable, Iterable, Iterator, MutableMapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from debug_scheduler.cluster.arrays import Ints, Rows
from debug_scheduler.cluster.nodes import NodeTable
from debug_scheduler.model.pod import Pod

_MOST_COLUMNS = 32


class Nominees(MutableMapping[str, Pod]):
    """By UID; `node_name` is the nominated node.

    In a wave of preemptions each attempt must count thousands. So they are also kept as a log, in which each
    has a slot, and what is read from them is kept in columns over those slots.
    """

    def __init__(self, pods: Iterable[Pod] = ()) -> None:
        self._fill(pods)

    def _fill(self, pods: Iterable[Pod]) -> None:
        self._log: list[Pod] = []
        self._is_current = bytearray()
        self._slot_of: dict[str, int] = {}
        self._by_node: dict[str, tuple[Pod, ...]] = {}
        self._columns: dict[Hashable, NDArray[Any]] = {}  # Replaced and never changed, so copies share them.
        self._names: tuple[str, ...] = ()  # The nodes for which the column of rows holds.
        for pod in pods:
            self[pod.uid] = pod

    def __getitem__(self, uid: str) -> Pod:
        return self._log[self._slot_of[uid]]

    def __contains__(self, uid: object) -> bool:
        return uid in self._slot_of

    def __iter__(self) -> Iterator[str]:
        return iter(self._slot_of)

    def __len__(self) -> int:
        return len(self._slot_of)

    def __setitem__(self, uid: str, pod: Pod) -> None:
        self.discard(uid)
        self._slot_of[uid] = len(self._log)
        self._log.append(pod)
        self._is_current.append(True)
        self._by_node[pod.node_name] = (*self.on(pod.node_name), pod)

    def __delitem__(self, uid: str) -> None:
        slot = self._slot_of.pop(uid)
        self._is_current[slot], pod = False, self._log[slot]
        if others := tuple(other for other in self._by_node.pop(pod.node_name) if other is not pod):
            self._by_node[pod.node_name] = others
        if len(self._log) > 2 * len(self._slot_of):
            self._fill(list(self.values()))

    def discard(self, uid: str) -> Pod | None:
        """As `pop`, but quick for the usual pod, which is not here."""
        return self.pop(uid) if uid in self._slot_of else None

    def without(self, uid: str) -> "Nominees":
        """A copy."""
        others = Nominees()
        others._log, others._is_current = self._log.copy(), self._is_current.copy()
        others._slot_of, others._by_node = self._slot_of.copy(), self._by_node.copy()
        others._columns, others._names = self._columns.copy(), self._names
        others.discard(uid)
        return others

    def on(self, node_name: str) -> tuple[Pod, ...]:
        return self._by_node.get(node_name, ())

    def rivals_of(self, pod: Pod, nodes: NodeTable) -> tuple[Rows, Rows]:
        """The slots of the others that have at least its priority and a known node, and their rows."""
        if self._names is not nodes.names:
            self._names = nodes.names
            self._columns.pop("rows", None)
        rows = self._column("rows", lambda other: nodes.row_of.get(other.node_name, -1))
        counts = np.array(self._is_current, np.bool_) & (rows >= 0)
        counts &= self._column("priorities", lambda other: other.priority) >= pod.priority
        if pod.uid in self._slot_of:
            counts[self._slot_of[pod.uid]] = False
        slots = np.flatnonzero(counts)
        return slots, rows[slots]

    def at(self, slots: Rows) -> list[Pod]:
        pods: list[Pod] = self._column("pods", lambda pod: pod, object)[slots].tolist()
        return pods

    def requests(self, slots: Rows, resources: Iterable[str]) -> dict[str, Ints]:
        def column(resource: str) -> Ints:
            return self._column(("requests", resource), lambda pod: pod.demand.requests.get(resource, 0))

        return {resource: column(resource)[slots] for resource in resources}

    def _column(self, key: Hashable, read: Callable[[Pod], object], kind: type = np.int64) -> NDArray[Any]:
        column = self._columns.get(key)
        if column is None:
            if len(self._columns) >= _MOST_COLUMNS:
                self._columns.clear()
            column = np.zeros(0, kind)
        if len(column) < len(self._log):
            column = np.concatenate((column, np.fromiter(map(read, self._log[len(column) :]), kind)))
        self._columns[key] = column
        return column
