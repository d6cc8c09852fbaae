"""Prefers nodes whose resources would be equally full."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from pydantic import field_validator

from debug_scheduler.cluster.arrays import Ints, Rows
from debug_scheduler.config.arguments import CPU_AND_MEMORY, Resources, ResourceSpec
from debug_scheduler.config.catalog import SCORING
from debug_scheduler.config.fields import Model, first_repeat, quoted
from debug_scheduler.framework.cycle import Cycle
from debug_scheduler.framework.plugin import MAX_SCORE, Plugin, Scorer
from debug_scheduler.framework.usage import scores_on, usage_with
from debug_scheduler.model.features import Features

_HALF = MAX_SCORE // 2


class NodeResourcesBalancedAllocationArgs(Model):
    resources: Resources = CPU_AND_MEMORY

    @field_validator("resources")
    @classmethod
    def _distinct_and_equal(cls, resources: tuple[ResourceSpec, ...]) -> tuple[ResourceSpec, ...]:
        if name := first_repeat(resource.name for resource in resources):
            raise ValueError(f"{quoted(name)} is listed twice")
        if any(resource.weight != 1 for resource in resources):
            raise ValueError("every weight must be 1")
        return resources


class NodeResourcesBalancedAllocation(Plugin):
    name = "NodeResourcesBalancedAllocation"
    points = SCORING
    arguments: NodeResourcesBalancedAllocationArgs

    def __init__(self, arguments: NodeResourcesBalancedAllocationArgs, features: Features) -> None:
        super().__init__(arguments, features)
        self._resources = [resource.name for resource in arguments.resources]

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer | None:
        # Pods that request nothing would all get the same favourite node.
        asks = any(resource in cycle.pod.demand.requests for resource in self._resources)
        if not asks and self.features.balance_skips_empty_requests:
            return None
        return lambda: scores_on(cycle, rows, partial(self._score, cycle))

    def _score(self, cycle: Cycle, rows: Rows | None) -> Ints:
        size = len(cycle.cluster.nodes if rows is None else rows)
        usages = {name: usage for name in self._resources if (usage := usage_with(cycle, rows, name))}
        scores = _balance(usages.values()) if usages else np.full(size, MAX_SCORE)
        if self.features.balance_scores_the_change:
            requests = cycle.pod.demand.requests
            before = _balance((held - requests.get(name, 0), room) for name, (held, room) in usages.items())
            scores = _HALF + (_HALF + scores - before) // 2
        return scores


def _balance(usages: Iterable[tuple[Ints, Ints]]) -> Ints:
    fractions, offered, is_on_all = [], [], True
    for requested, allocatable in usages:
        offered.append(allocatable > 0)
        is_on_all = is_on_all and np.count_nonzero(offered[-1]) == len(allocatable)
        room = allocatable if is_on_all else np.maximum(allocatable, 1)
        fractions.append(np.minimum(requested, allocatable) / room)
    if len(fractions) == 2:
        deviation = np.abs(fractions[0] - fractions[1]) * 0.5
        if not is_on_all:
            deviation *= offered[0] & offered[1]
    else:
        # A node is judged on the resources that it has; upstream's formula for two rounds differently.
        shares, counted = np.array(fractions), np.array(offered)
        count = np.maximum(counted.sum(axis=0), 1)
        distance = (shares - sum(shares) / count) * counted
        spread = shares.max(axis=0) - np.where(counted, shares, 1).min(axis=0)
        deviation = np.where(count == 2, spread / 2, np.sqrt(sum(distance * distance) / count))
    scores: Ints = ((1 - deviation) * MAX_SCORE).astype(np.int64)
    return scores
