"""Makes room for a pod by evicting pods of lower priority."""

from collections import Counter
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import model_validator

from debug_scheduler.cluster.arrays import Mask, RowCounts
from debug_scheduler.cluster.state import Cluster, Index
from debug_scheduler.config.catalog import PluginInfo, Point
from debug_scheduler.config.fields import Count, Model, Percent
from debug_scheduler.framework.cycle import Cycle
from debug_scheduler.framework.decision import no_fit_message
from debug_scheduler.framework.hints import Obstacles
from debug_scheduler.framework.plugin import Plugin, Remedy
from debug_scheduler.framework.trace import Candidate
from debug_scheduler.framework.verdicts import Screening
from debug_scheduler.model.features import Features
from debug_scheduler.model.permission import Permission
from debug_scheduler.model.pod import Pod
from debug_scheduler.plugins.default_preemption.choice import choose
from debug_scheduler.plugins.default_preemption.dry_run import dry_run

NOT_HELPFUL = "Preemption is not helpful for scheduling"
NO_VICTIMS = "No preemption victims found for incoming pod"
_AN_EXTENDER = ""  # The queue takes any name that is no plugin's for an extender's.


class _Priorities(Index):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._counts: dict[int, RowCounts] = {}

    def pod_changed(self, row: int, pod: Pod, sign: int) -> None:
        counts = self._counts.get(pod.priority) or self._counts.setdefault(pod.priority, RowCounts())
        counts.add(row, sign)
        if not counts.total:
            del self._counts[pod.priority]

    def holding_lower(self, priority: int) -> Mask:
        mask = np.zeros(len(self.cluster.nodes), np.bool_)
        for other, counts in self._counts.items():
            if other < priority:
                mask |= counts.column(len(mask)) > 0
        return mask


class DefaultPreemptionArgs(Model):
    min_candidate_nodes_percentage: Percent = 10
    min_candidate_nodes_absolute: Count = 100

    @model_validator(mode="after")
    def _some_candidates(self) -> Self:
        if not self.min_candidate_nodes_percentage and not self.min_candidate_nodes_absolute:
            raise ValueError("minCandidateNodesPercentage and minCandidateNodesAbsolute cannot both be 0")
        return self


class DefaultPreemption(Plugin):
    name = "DefaultPreemption"
    points = (Point.PRE_ENQUEUE, Point.POST_FILTER)
    arguments: DefaultPreemptionArgs
    permissions = (Permission("delete", "pods"),)
    indexes = (_Priorities,)

    @classmethod
    def info(cls, features: Features) -> PluginInfo:
        info = super().info(features)
        return (
            info
            if features.preemption_has_pre_enqueue
            else replace(info, points=frozenset({Point.POST_FILTER}))
        )

    def post_filter(self, cycle: Cycle, screening: Screening) -> Remedy:
        if obstacle := _why_not_eligible(cycle, screening):
            return Remedy(f"preemption: not eligible due to {obstacle}.")
        obstacles = cycle.keep(Obstacles()).plugins
        candidates, reasons = self._find_candidates(cycle, screening.resolvable())
        if not candidates:
            return Remedy(f"preemption: {no_fit_message(len(cycle.cluster.nodes), reasons)}", nominated="")
        if cycle.extenders is not None:
            candidates = list(cycle.extenders.preempt(cycle, candidates))
            if not candidates:
                obstacles.add(_AN_EXTENDER)
                return Remedy("preemption: no candidate node for preemption")
        preemption = choose(candidates)
        node, victims = preemption.chosen.node, len(preemption.chosen.victims)
        found = (
            f"preemption: found a potential placement for pod on node {node}, preempting {victims} victims"
        )
        message = found if self.features.preemption_reports_success else ""
        return Remedy(message, nominated=node, preemption=preemption, final=True)

    def _find_candidates(self, cycle: Cycle, resolvable: Mask) -> tuple[list[Candidate], Counter[str]]:
        """Starts at a random node, and stops once it has enough, if one of them breaks no budget."""
        potential = int(np.count_nonzero(resolvable))
        rows = np.flatnonzero(resolvable & cycle.cluster.index(_Priorities).holding_lower(cycle.pod.priority))
        reasons = Counter({NOT_HELPFUL: len(resolvable) - potential, NO_VICTIMS: potential - len(rows)})
        share = potential * self.arguments.min_candidate_nodes_percentage // 100
        enough = max(share, self.arguments.min_candidate_nodes_absolute, 1)
        rows = np.roll(rows, -cycle.random.randrange(len(rows) or 1))
        candidates: list[Candidate] = []
        any_harmless = False
        batch = max(enough, 100) * 5 // 4  # A few rows usually fail, and a second batch costs as much again.
        for start in range(0, len(rows), batch):
            for candidate in dry_run(cycle, rows[start : start + batch], reasons):
                candidates.append(candidate)
                any_harmless = any_harmless or not candidate.violating
                if any_harmless and len(candidates) >= enough:
                    return candidates, reasons
        return candidates, reasons


def _why_not_eligible(cycle: Cycle, screening: Screening) -> str:
    pod, cluster = cycle.pod, cycle.cluster
    if not pod.spec.may_preempt:
        return "preemptionPolicy=Never"
    nominee = cluster.nominated.get(pod.uid)
    row = cluster.nodes.row_of.get(nominee.node_name) if nominee else None
    if row is None or not screening.resolvable()[row]:
        return ""
    leaving = any(
        other.priority < pod.priority
        and ((other.terminating and other.preempted) or other.uid in cluster.evicting)
        for other in cluster.nodes.pods[row].values()
    )
    return "a terminating pod on the nominated node" if leaving else ""
