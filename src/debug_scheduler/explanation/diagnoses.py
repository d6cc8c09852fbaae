"""Asks each plugin about its own rejections of one pod."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from debug_scheduler.cluster.arrays import Mask, Rows
from debug_scheduler.cluster.view import Moves
from debug_scheduler.config.catalog import Point
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.reasons import Why
from debug_scheduler.framework.cycle import PluginError, Trial
from debug_scheduler.framework.diagnosis import Case, Diagnosis
from debug_scheduler.framework.objects import OwnedObjects
from debug_scheduler.framework.plugin import Narrowed
from debug_scheduler.framework.proposals import Proposal
from debug_scheduler.framework.reasons import PODS_LEAVE
from debug_scheduler.model.pod import Pod


class Diagnoses:
    def __init__(self, probe: Probe, pod: Pod, objects: OwnedObjects) -> None:
        self.pod, self.case = pod, Case(probe.cycle(pod), objects)
        self._by_plugin = {name: each.diagnose(self.case) for name, each in probe.profile.plugins.items()}
        self.copyable = self.case.meant  # The nodes that a fix may add copies of.
        self._plain = Diagnosis(self.case)
        self._probe = probe
        self._passing_when_empty: dict[str, Mask] = {}

    def of_plugin(self, name: str) -> Diagnosis:
        return self._by_plugin.get(name, self._plain)

    def of(self, why: Why) -> Diagnosis:
        diagnosis = self.of_plugin(why.plugin)
        return diagnosis if diagnosis.covers(why.reason) else self._plain

    def proposals(self, why: Why, row: int) -> Iterator[Proposal]:
        return iter(self.of(why).proposals(why.reason, row))

    def surprises(self, node: str) -> list[str]:
        row = self.case.cycle.cluster.nodes.row_of.get(node)
        return (
            [] if row is None else [text for each in self._by_plugin.values() for text in each.surprises(row)]
        )

    def clears(self, why: Why, row: int) -> str | None:
        """Where a plugin does not say, its filter is asked whether the node would pass if emptied."""
        if (stated := self.of(why).clears(why.reason, row)) is not None:
            return stated
        if why.plugin not in self._passing_when_empty:
            self._passing_when_empty[why.plugin] = self._ask_without_pods(why.plugin)
        return PODS_LEAVE if self._passing_when_empty[why.plugin][row] else None

    def _ask_without_pods(self, name: str) -> Mask:
        cycle, plugin = self._probe.cycle(self.pod), self._probe.profile.plugins.get(name)
        nowhere = np.zeros(len(cycle.cluster.nodes), np.bool_)
        staying = self.case.daemons.pods
        leaving = [
            [pod for pod in pods.values() if pod.uid not in staying] for pods in cycle.cluster.nodes.pods
        ]
        positions = np.repeat(np.arange(len(leaving)), [len(pods) for pods in leaving])
        moves = Moves(list(chain.from_iterable(leaving)), positions, np.full(len(positions), -1, np.int64))
        try:
            prepared = plugin and cycle.call(Point.PRE_FILTER, name, plugin.pre_filter, cycle)
            judge = prepared.filter if isinstance(prepared, Narrowed) else prepared
            if not callable(judge):  # It is an extender, or it refused the pod as a whole.
                return nowhere
            cycle.filters = {name: judge}
            return Trial(cycle).run(~nowhere, moves).standing
        except PluginError:
            return nowhere

    def nearest_first(self, rows: Rows) -> Rows:
        """By the share of the pod's requests that they lack."""
        lacking = np.zeros(len(rows))
        for resource, request in self.pod.demand.requests.items():
            lacking += np.maximum(request - self.case.free(resource)[rows], 0) / request
        return rows[np.argsort(lacking, kind="stable")]
