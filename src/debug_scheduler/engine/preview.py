"""Whether a few new nodes could take a waiting pod, for much less than the cost of an attempt."""

import math
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.cluster.view import View
from debug_scheduler.framework.cycle import Cycle
from debug_scheduler.framework.plugin import Narrowed, Plugin
from debug_scheduler.framework.verdicts import Rejection
from debug_scheduler.model.pod import Pod


class Preview:
    """Runs a filter once for each hint key. A set of nodes is an int, with a bit for each of `names`."""

    def __init__(self, cluster: Cluster, names: Sequence[str], cycle: Callable[[Pod], Cycle]) -> None:
        rows = [cluster.nodes.row_of[name] for name in names]
        self.every_node = (1 << len(rows)) - 1
        self._view, self._cycle = View(cluster, np.array(rows, np.intp)), cycle
        self._weakest = [
            min((pod.priority for pod in cluster.nodes.pods[row].values()), default=math.inf) for row in rows
        ]
        self._with_victims: dict[int, int] = {}
        self._verdicts: dict[tuple[Plugin, Hashable], tuple[int, int]] = {}

    def open_to(self, pod: Pod, plugin: Plugin, key: Hashable) -> int:
        """The nodes that the plugin accepts, or might after a preemption."""
        verdicts = self._verdicts.get((plugin, key))
        if verdicts is None:
            verdicts = self._verdicts[plugin, key] = self._judge(pod, plugin)
        accepted, resolvable = verdicts
        return accepted | (resolvable and resolvable & self._holding_victims(pod))

    def _judge(self, pod: Pod, plugin: Plugin) -> tuple[int, int]:
        rejections = rejections_by(plugin, self._cycle(pod), self._view)
        return (
            _bits([rejection is None for rejection in rejections]),
            _bits([rejection is not None and not rejection.unresolvable for rejection in rejections]),
        )

    def _holding_victims(self, pod: Pod) -> int:
        if not pod.spec.may_preempt:
            return 0
        if pod.priority not in self._with_victims:
            self._with_victims[pod.priority] = _bits([weakest < pod.priority for weakest in self._weakest])
        return self._with_victims[pod.priority]


def rejections_by(plugin: Plugin, cycle: Cycle, view: View) -> Sequence[Rejection | None]:
    """Returns the plugin's quick verdict on each position. An error passes, for an attempt to report."""
    size = len(view)
    try:
        prepared = plugin.preview(cycle)
        if prepared is None or isinstance(prepared, Rejection):
            return [prepared] * size
        judge = prepared.filter if isinstance(prepared, Narrowed) else prepared
        verdicts = judge(view, np.ones(size, np.bool_))
    except Exception:
        return [None] * size
    return [verdicts.at(position) if verdicts else None for position in range(size)]


def _bits(flags: list[bool]) -> int:
    return sum(1 << position for position, flag in enumerate(flags) if flag)
