"""Keeps pods off cordoned nodes."""

from collections.abc import Hashable
from dataclasses import replace

from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.config.catalog import PluginInfo, Point
from debug_scheduler.framework.cordon import CORDON, CORDONED, CordonDiagnosis
from debug_scheduler.framework.cycle import Cycle, Filter
from debug_scheduler.framework.hints import node_now_suits
from debug_scheduler.framework.plugin import Hint, Plugin
from debug_scheduler.framework.verdicts import Verdicts
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.taints import untolerated


class NodeUnschedulable(Plugin):
    name = "NodeUnschedulable"
    points = (Point.FILTER,)
    rejections = (CORDONED,)
    diagnosis = CordonDiagnosis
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
        return node_now_suits(change, lambda pod, node: not node.unschedulable, "unschedulable")

    def pre_filter(self, cycle: Cycle) -> Filter:
        nodes = cycle.cluster.nodes
        cordoned = nodes.grouped("cordoned", lambda node: node.unschedulable or None).present
        if not cordoned.any() or not untolerated([CORDON], cycle.pod.spec.tolerations):
            return lambda view, standing: None
        return lambda view, standing: Verdicts.where(view.take(cordoned), CORDONED)
