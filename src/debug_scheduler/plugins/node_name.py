"""Keeps a pod to the node that its spec names."""

from dataclasses import replace

from debug_scheduler.config.catalog import FILTERING, PluginInfo, Point
from debug_scheduler.framework.cycle import Cycle, Filter
from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.framework.verdicts import Verdicts, unresolvable
from debug_scheduler.model.features import Features

OTHER_NODE = unresolvable(
    "NodeName", "node(s) didn't match the requested node name", "nodeName names another node"
)


class NodeName(Plugin):
    name = "NodeName"
    points = (Point.FILTER,)
    rejections = (OTHER_NODE,)
    blind_to_pods = True

    @classmethod
    def info(cls, features: Features) -> PluginInfo:
        info = super().info(features)
        return replace(info, points=frozenset(FILTERING)) if features.node_name_has_pre_filter else info

    def pre_filter(self, cycle: Cycle) -> Filter:
        if not cycle.pod.node_name:
            return lambda view, standing: None
        others = ~cycle.cluster.nodes.named([cycle.pod.node_name])
        return lambda view, standing: Verdicts.where(view.take(others), OTHER_NODE)
