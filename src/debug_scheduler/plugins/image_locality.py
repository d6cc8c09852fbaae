"""Prefers nodes that already hold a pod's images, the more so the more widespread those are."""

import numpy as np

from debug_scheduler.cluster.arrays import RowCounts, Rows
from debug_scheduler.cluster.state import Cluster, Index
from debug_scheduler.framework.cycle import Cycle
from debug_scheduler.framework.plugin import MAX_SCORE, Plugin, Scorer, Scores
from debug_scheduler.model.node import Node

_SMALLEST = 23 << 20
_LARGEST_PER_CONTAINER = 1000 << 20


class _Images(Index):
    """An image's size is the one that the first node to hold it reported."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.by_name: dict[str, tuple[int, RowCounts]] = {}

    def node_changed(self, row: int, old: Node | None, new: Node | None) -> None:
        if old and new and old.images == new.images:
            return
        for name in old.images if old else ():
            _, holders = self.by_name[name]
            holders.add(row, -1)
            if not holders.total:
                del self.by_name[name]
        for name, size in new.images.items() if new else ():
            if name not in self.by_name:
                self.by_name[name] = size, RowCounts()
            self.by_name[name][1].add(row, 1)


class ImageLocality(Plugin):
    name = "ImageLocality"

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer:
        return lambda: _score(cycle, rows)


def _score(cycle: Cycle, rows: Rows) -> Scores:
    images, nodes = cycle.pod.wishes.images, len(cycle.cluster.nodes)
    known = cycle.cluster.index(_Images).by_name
    held = [known[name] for name in map(_with_tag, images) if name in known]
    scores = np.zeros(len(rows), np.int64)
    if held:
        for size, holders in held:
            scores += holders.column(nodes)[rows] * np.int64(size * (holders.total / nodes))
        largest = _LARGEST_PER_CONTAINER * len(images)
        scores = MAX_SCORE * (scores.clip(_SMALLEST, largest) - _SMALLEST) // (largest - _SMALLEST)
    return Scores(scores, scores)


def _with_tag(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
