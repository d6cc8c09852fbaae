"""Keeps pods off nodes whose taints they do not tolerate, or steers them away."""

from collections.abc import Hashable
from dataclasses import replace

from debug_scheduler.cluster.arrays import Rows
from debug_scheduler.cluster.matching import count_untolerated, forbidden_by_taints, taint_sets
from debug_scheduler.cluster.nodes import NodeTable
from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.config.catalog import SCORING, PluginInfo, Point
from debug_scheduler.framework.cycle import Cycle, Filter
from debug_scheduler.framework.hints import node_now_suits
from debug_scheduler.framework.plugin import Hint, Plugin, Scorer, scaled
from debug_scheduler.framework.verdicts import Verdicts, Wordings
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.taints import Taint, Toleration, untolerated
from debug_scheduler.plugins.taint_toleration.diagnosis import TAINTED, TAINTED_BY, TaintsDiagnosis


class TaintToleration(Plugin):
    name = "TaintToleration"
    points = (Point.FILTER, *SCORING)
    weight = 3
    rejections = (TAINTED, TAINTED_BY)
    diagnosis = TaintsDiagnosis
    normalizes = True
    watches = (kinds.NODE,)
    previews = True
    blind_to_pods = True

    @classmethod
    def info(cls, features: Features) -> PluginInfo:
        info = super().info(features)
        return (
            replace(info, points=info.points | {Point.PRE_FILTER})
            if features.taints_have_pre_filter
            else info
        )

    def hint_key(self, pod: Pod) -> Hashable:
        return pod.spec.tolerations

    def hint(self, change: Change, cluster: Cluster) -> Hint | None:
        return node_now_suits(
            change, lambda pod, node: not untolerated(node.taints, pod.spec.tolerations), "taints"
        )

    def pre_filter(self, cycle: Cycle) -> Filter:
        forbidden = forbidden_by_taints(cycle.cluster.nodes, cycle.pod.spec.tolerations)
        if self.features.taint_message_names_the_taint and forbidden.any():
            cycle.trace.wordings[TAINTED] = _naming_taints(cycle.cluster.nodes, cycle.pod.spec.tolerations)
        return lambda view, standing: Verdicts.where(view.take(forbidden), TAINTED)

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer:
        counts = count_untolerated(cycle.cluster.nodes, cycle.pod.spec.tolerations, ("PreferNoSchedule",))
        return lambda: scaled(counts.take(rows), reverse=True)


def _naming_taints(nodes: NodeTable, tolerations: tuple[Toleration, ...]) -> Wordings:
    def text(taints: tuple[Taint, ...]) -> str:
        first = next(iter(untolerated(taints, tolerations)), None)
        return TAINTED_BY.about(f"{{{first.key}: {first.value}}}").message if first else TAINTED.message

    def build() -> Wordings:
        sets = taint_sets(nodes)
        return Wordings(sets.codes.copy(), [text(taints or ()) for taints in sets.code_of])

    return nodes.derived((TAINTED_BY, tolerations), build)
