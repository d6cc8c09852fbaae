"""Rejects nodes without room for a pod's requests, and scores the rest by how full they would be."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from functools import lru_cache, partial

import numpy as np

from debug_scheduler.cluster.arrays import Ints, Mask, Rows
from debug_scheduler.cluster.nodes import POD_COUNT
from debug_scheduler.cluster.served import ServedResources
from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.cluster.view import View
from debug_scheduler.config.catalog import FILTERING, SCORING
from debug_scheduler.framework.curves import curve_of
from debug_scheduler.framework.cycle import Cycle, Filter
from debug_scheduler.framework.plugin import MAX_SCORE, Hint, Plugin, Scorer
from debug_scheduler.framework.usage import scores_on, usage_with
from debug_scheduler.framework.verdicts import Rejection, Verdicts
from debug_scheduler.model import kinds
from debug_scheduler.model.arithmetic import round_half_up
from debug_scheduler.model.features import Features
from debug_scheduler.model.pod import Pod
from debug_scheduler.plugins.node_resources_fit.arguments import NodeResourcesFitArgs
from debug_scheduler.plugins.node_resources_fit.diagnosis import INSUFFICIENT, TOO_MANY_PODS, FitDiagnosis

_MESSAGE_ORDER = {"cpu": 0, "memory": 1, "ephemeral-storage": 2}


@lru_cache(maxsize=256)
def _insufficient(resource: str, hopeless: bool) -> Rejection:
    return INSUFFICIENT.about(resource)._replace(unresolvable=hopeless)


class NodeResourcesFit(Plugin):
    name = "NodeResourcesFit"
    points = (*FILTERING, *SCORING)
    arguments: NodeResourcesFitArgs
    rejections = (TOO_MANY_PODS, INSUFFICIENT)
    diagnosis = FitDiagnosis
    watches = (kinds.POD, kinds.NODE, kinds.DEVICE_CLASS)
    previews = True
    hindered_by_pods = True

    def __init__(self, arguments: NodeResourcesFitArgs, features: Features) -> None:
        super().__init__(arguments, features)
        self._strategy = arguments.scoring_strategy
        if ratio := self._strategy.requested_to_capacity_ratio:
            self._curve = curve_of(ratio.shape)

    def requests(self, pod: Pod) -> list[tuple[str, int]]:
        """The requests that must fit."""
        checked = [item for item in pod.demand.requests.items() if not self._ignores(item[0])]
        return sorted(checked, key=lambda item: (_MESSAGE_ORDER.get(item[0], 3), item[0]))

    def _ignores(self, resource: str) -> bool:
        is_extended = "/" in resource and "kubernetes.io/" not in resource
        return is_extended and (
            resource in self.arguments.ignored_resources
            or resource.partition("/")[0] in self.arguments.ignored_resource_groups
        )

    def _served(self, cluster: Cluster) -> Collection[str]:
        """The resources that are left to DynamicResources on a node that has none of them."""
        return cluster.index(ServedResources).classes if self.features.extended_resources_from_devices else ()

    def hint_key(self, pod: Pod) -> Hashable:
        return tuple(pod.demand.requests.items()), pod.priority, pod.spec.may_preempt

    def hint(self, change: Change, cluster: Cluster) -> Hint | None:
        old, new, nodes = change.old, change.new, cluster.nodes
        served = self._served(cluster)
        if change.kind is kinds.DEVICE_CLASS:
            is_news = served and new is not None and (old is None or old.spec != new.spec)
            return (lambda pod: any(name in served for name in pod.demand.requests)) if is_news else None
        if old is None:
            return None
        if change.kind is kinds.NODE:
            row = nodes.row_of[new.name] if new and new.allocatable != old.allocatable else None
        else:
            row = nodes.row_of.get(old.node_name) if new is None or new.demand != old.demand else None
        if row is None:
            return None
        allocatable = nodes.nodes[row].allocatable
        free = {name: amount - int(nodes.requested(name)[row]) for name, amount in allocatable.items()}
        weakest = min((other.priority for other in nodes.pods[row].values()), default=None)

        rooms: dict[int, Counter[str]] = {}

        def free_for(priority: int) -> dict[str, int]:
            if priority not in rooms:
                rooms[priority] = Counter(free)
                for victim in nodes.pods[row].values():
                    if victim.priority < priority:
                        rooms[priority].update({**victim.demand.requests, POD_COUNT: 1})
            return rooms[priority]

        def might_fit(pod: Pod) -> bool:
            can_evict = pod.spec.may_preempt and weakest is not None and weakest < pod.priority
            room = free_for(pod.priority) if can_evict else free
            return room.get(POD_COUNT, 0) > 0 and all(
                amount <= room.get(name, 0)
                or self._ignores(name)
                or (name in served and not allocatable.get(name))
                for name, amount in pod.demand.requests.items()
            )

        return might_fit

    def pre_filter(self, cycle: Cycle) -> Filter:
        requests, nodes = self.requests(cycle.pod), cycle.cluster.nodes
        served = self._served(cycle.cluster)

        def checks(view: View) -> Iterator[tuple[Mask, Rejection]]:
            yield view.requested(POD_COUNT) >= view.take(nodes.allocatable(POD_COUNT)), TOO_MANY_PODS
            for resource, request in requests:
                allocatable = view.take(nodes.allocatable(resource))
                short = allocatable - view.requested(resource) < request
                if resource in served:
                    short &= allocatable > 0
                if np.count_nonzero(short):
                    too_small = short & (allocatable < request)
                    yield short & ~too_small, _insufficient(resource, False)
                    yield too_small, _insufficient(resource, self.features.oversized_request_is_unresolvable)

        return lambda view, standing: Verdicts.every(checks(view))

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer:
        return lambda: scores_on(cycle, rows, partial(self._score, cycle))

    def _score(self, cycle: Cycle, rows: Rows | None) -> Ints:
        total = np.zeros(len(cycle.cluster.nodes if rows is None else rows), np.int64)
        weights: Ints | int = 0  # One number while it is the same on every node, which divides much faster.
        demand = cycle.pod.demand
        padded = demand.scored if self.features.score_ignores_pod_level_requests else demand.charged
        by_curve = self._strategy.type == "RequestedToCapacityRatio"
        for resource in self._strategy.resources:
            usage = usage_with(cycle, rows, resource.name, padded)
            if usage is None:
                continue
            requested, allocatable = usage
            counted: Mask | int = 1
            share = np.minimum(requested, allocatable)
            if self._strategy.type == "LeastAllocated":
                np.subtract(allocatable, share, out=share)
            if np.count_nonzero(allocatable) < len(allocatable):
                counted, allocatable = allocatable > 0, np.maximum(allocatable, 1)
            share *= MAX_SCORE
            score = np.floor_divide(share, allocatable, out=share)
            if by_curve:
                score = self._curve[score.clip(0, MAX_SCORE)] * counted
                counted = score > 0
            total += score if resource.weight == 1 else score * resource.weight
            weights = weights + counted * resource.weight
        weights = np.maximum(weights, 1)
        scores: Ints = round_half_up(total / weights) if by_curve else total // weights
        return scores
