"""Prefers nodes that already hold a pod's images, the more so the more widespread those are.

kube-scheduler copies an image's number of holders into its snapshot of a node only when that node, or a pod
on it, has changed. So a quiet node is scored with an older number, and here too.
"""

from functools import partial

import numpy as np

from debug_scheduler.cluster.arrays import Ints, RowCounts, Rows
from debug_scheduler.cluster.nodes import NodeTable
from debug_scheduler.cluster.state import Cluster, Index
from debug_scheduler.config.catalog import Point
from debug_scheduler.framework.cycle import Cycle
from debug_scheduler.framework.plugin import MAX_SCORE, Plugin, Scorer, Scores
from debug_scheduler.model.features import Features
from debug_scheduler.model.node import Node

_SMALLEST = 23 << 20
_LARGEST_PER_CONTAINER = 1000 << 20
_REMEMBERED_EPOCHS = 64


class _Image:
    __slots__ = ("history", "holders", "size")

    def __init__(self, size: int) -> None:
        self.size = size  # As the first node to hold it reported.
        self.holders = RowCounts()
        self.history: dict[int, int] = {}  # The number of holders at the end of each epoch that changed it.

    def add(self, row: int, sign: int, epoch: int) -> None:
        self.holders.add(row, sign)
        self.history[epoch] = self.holders.total
        if len(self.history) > _REMEMBERED_EPOCHS:
            del self.history[next(iter(self.history))]

    def worth(self, nodes: NodeTable, rows: Rows, stale: bool) -> Ints:
        worths = (self.size * (np.array(list(self.history.values())) / len(nodes))).astype(np.int64)
        if not stale:
            worths = worths[-1:]
        elif len(worths) > 1:
            worths = worths[np.searchsorted(list(self.history)[1:], nodes.touched[rows], side="right")]
        held: Ints = self.holders.column(len(nodes)).take(rows) * worths
        return held


class _Images(Index):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.by_name: dict[str, _Image] = {}

    def node_changed(self, row: int, old: Node | None, new: Node | None) -> None:
        if old and new and old.images == new.images:
            return
        epoch = self.cluster.nodes.epoch
        if self.cluster.journal.is_open:
            names = (name for node in (old, new) if node for name in node.images)
            for name in filter(self.by_name.__contains__, names):
                image = self.by_name[name]
                self.cluster.journal.add(partial(self._restore, name, image.size, dict(image.history)))
        for name in old.images if old else ():
            self.by_name[name].add(row, -1, epoch)
            if not self.by_name[name].holders.total:
                del self.by_name[name]
        for name, size in new.images.items() if new else ():
            if name not in self.by_name:
                self.by_name[name] = _Image(size)
            self.by_name[name].add(row, 1, epoch)

    def _restore(self, name: str, size: int, history: dict[int, int]) -> None:
        if image := self.by_name.get(name):
            image.size, image.history = size, history


class ImageLocality(Plugin):
    name = "ImageLocality"
    points = (Point.SCORE,)
    indexes = (_Images,)

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer:
        return lambda: _score(cycle, rows, self.features)


def _score(cycle: Cycle, rows: Rows, features: Features) -> Scores:
    spec, known = cycle.pod.spec, cycle.cluster.index(_Images).by_name
    images = spec.images + spec.image_volumes if features.image_volumes_are_scored else spec.images
    held = [known[name] for name in map(_with_tag, images) if name in known]
    scores = np.zeros(len(rows), np.int64)
    if held and not cycle.bare_nodes:
        for image in held:
            scores += image.worth(cycle.cluster.nodes, rows, features.stale_image_counts)
        largest = _LARGEST_PER_CONTAINER * len(
            images if features.image_volumes_raise_the_ceiling else spec.images
        )
        above = np.minimum(np.maximum(scores, _SMALLEST), largest) - _SMALLEST
        scores = MAX_SCORE * above // (largest - _SMALLEST)
    return Scores(scores, scores)


def _with_tag(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
