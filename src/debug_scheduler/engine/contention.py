"""Whether two pods want the same place. Only the quick built-in filters run, since one pod is not ours."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from debug_scheduler.cluster.view import View
from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.preview import rejections_by
from debug_scheduler.engine.profile import Profile
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.framework.verdicts import Rejection
from debug_scheduler.model.pod import Pod


class Clash(NamedTuple):
    """A pod of ours was given something that another scheduler gave away too."""

    ours: Pod
    plugin: str
    reason: str


class Contention:
    def __init__(self, scheduler: Scheduler, profile: Profile) -> None:
        self._scheduler, self._cluster = scheduler, scheduler.cluster
        self._plugins = [plugin for plugin in profile.at[Point.FILTER].values() if plugin.previews]

    def takes_place_of(self, ours: Pod, rival: Pod) -> bool:
        """Whether the pending `rival` could use the node that `ours` names, but not once `ours` is there."""
        if ours.node_name not in self._cluster.nodes.row_of:
            return False
        if not any(plugin.picks_for(ours) and plugin.picks_for(rival) for plugin in self._plugins):
            with self._cluster.supposing(placed=[ours]):
                if not any(self._refusals(rival, ours.node_name, self._reading_pods())):
                    return False
        may_evict = rival.spec.may_preempt and rival.priority > ours.priority
        refusals = self._refusals(rival, ours.node_name, self._plugins)
        return all(may_evict and not rejection.unresolvable for _, rejection in refusals)

    def clash_with(self, theirs: Pod, recent: Iterable[Pod]) -> Clash | None:
        """Finds which of our recent pods, oldest first, leaves no room for a pod that is yet to be cached."""
        if theirs.node_name not in self._cluster.nodes.row_of:
            return None
        refusals = list(self._refusals(theirs, theirs.node_name, self._reading_pods()))
        recent = list(recent) if refusals else []
        for plugin, rejection in refusals:
            suspects = [
                pod
                for pod in recent
                if pod.node_name == theirs.node_name
                or (plugin.reads_other_nodes and (pod.rules.anti_affinity or theirs.rules.anti_affinity))
            ]
            if needed := self._fewest_that_refuse(theirs, plugin, suspects):
                return Clash(suspects[needed - 1], plugin.name, rejection.message)
        return None

    def _fewest_that_refuse(self, theirs: Pod, plugin: Plugin, suspects: Sequence[Pod]) -> int:
        def is_refused(kept: int) -> bool:
            with self._cluster.supposing(absent=[pod.uid for pod in suspects[kept:]]):
                return any(self._refusals(theirs, theirs.node_name, [plugin]))

        return bisect_left(range(len(suspects)), True, key=is_refused)

    def _reading_pods(self) -> list[Plugin]:
        return [plugin for plugin in self._plugins if not plugin.blind_to_pods]

    def _refusals(self, pod: Pod, node: str, plugins: Sequence[Plugin]) -> Iterator[tuple[Plugin, Rejection]]:
        view = View(self._cluster, np.array([self._cluster.nodes.row_of[node]], np.intp))
        cycle = self._scheduler.cycle(pod)
        for plugin in plugins:
            if rejection := rejections_by(plugin, cycle, view)[0]:
                yield plugin, rejection
