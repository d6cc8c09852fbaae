"""Resource scores beside NodeResourcesFit, which has room for only one strategy."""

from typing import ClassVar

import numpy as np

from debug_scheduler.cluster.arrays import Rows
from debug_scheduler.config.arguments import AllocatedArgs
from debug_scheduler.framework.cycle import Cycle
from debug_scheduler.framework.plugin import MAX_SCORE, Plugin, Scorer, Scores
from debug_scheduler.framework.usage import usage_with
from debug_scheduler.plugins.legacy.manifests import limit_of


class _Allocated(Plugin):
    prefers_full: ClassVar[bool]

    def __init__(self, arguments: AllocatedArgs) -> None:
        self._resources = arguments.resources

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer:
        total, weights = np.zeros(len(rows), np.int64), 0
        for resource in self._resources:
            if usage := usage_with(cycle, rows, resource.name, padded=True):
                requested, allocatable = usage
                share = (requested if self.prefers_full else allocatable - requested) * (
                    requested <= allocatable
                )
                total += share * MAX_SCORE // np.maximum(allocatable, 1) * resource.weight
                weights += resource.weight
        scores = total // max(weights, 1)
        return lambda: Scores(scores, scores)


class NodeResourcesLeastAllocated(_Allocated):
    name = "NodeResourcesLeastAllocated"
    prefers_full = False


class NodeResourcesMostAllocated(_Allocated):
    name = "NodeResourcesMostAllocated"
    prefers_full = True


class NodeResourceLimits(Plugin):
    """A tie-breaker: 1 for a node that is big enough for the pod's cpu limit or its memory limit."""

    name = "NodeResourceLimits"

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer:
        scores = np.zeros(len(rows), np.int64)
        for resource in ("cpu", "memory"):
            if limit := limit_of(cycle.pod, resource):
                scores |= cycle.cluster.nodes.allocatable(resource)[rows] >= limit
        return lambda: Scores(scores, scores)
