"""What each node's CSINode says, as columns."""

from collections.abc import Hashable

import numpy as np

from debug_scheduler.cluster.arrays import Counts, Mask, RowCounts
from debug_scheduler.cluster.state import Cluster, Index
from debug_scheduler.model.node import Node
from debug_scheduler.model.records import Record
from debug_scheduler.model.storage import CsiNode


class NodeDrivers(Index):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._columns: dict[Hashable, RowCounts] = {}
        self._entered: dict[int, dict[Hashable, int]] = {}

    def limits(self, driver: str) -> Counts:
        """-1 where there is none."""
        return self._column(("limit", driver)) - 1

    def registered(self) -> Mask:
        return self._column("registered") > 0

    def migrated(self, plugin: str) -> Mask:
        return self._column(("migrated", plugin)) > 0

    def node_changed(self, row: int, old: Node | None, new: Node | None) -> None:
        if old is None or new is None:
            self._enter(row, self.cluster.get(CsiNode, new.name) if new else None)

    def record_changed(self, old: Record | None, new: Record | None) -> None:
        if isinstance(record := new or old, CsiNode):
            row = self.cluster.nodes.row_of.get(record.metadata.name)
            if row is not None:
                self._enter(row, record if new else None)

    def _enter(self, row: int, record: CsiNode | None) -> None:
        for key, amount in self._entered.pop(row, {}).items():
            self._columns[key].add(row, -amount)
        if record is not None:
            entries = self._entered[row] = {"registered": 1}
            for plugin in record.migrated_plugins:
                entries["migrated", plugin] = 1
            for driver, limit in record.limits.items():  # The columns are 32 bits wide, like the limits.
                entries["limit", driver] = min(limit + 1, 2**31 - 1)
            for key, amount in entries.items():
                self._columns.setdefault(key, RowCounts()).add(row, amount)

    def _column(self, key: Hashable) -> Counts:
        size, counts = len(self.cluster.nodes), self._columns.get(key)
        return np.zeros(size, np.int32) if counts is None else counts.column(size)
