"""The built-in plugins: where each runs, its arguments, and the default order and weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel

from debug_scheduler.config import arguments


class Point(StrEnum):
    """An extension point. The values are upstream's metric labels."""

    PRE_ENQUEUE = "PreEnqueue"
    QUEUE_SORT = "QueueSort"
    PRE_FILTER = "PreFilter"
    FILTER = "Filter"
    POST_FILTER = "PostFilter"
    PRE_SCORE = "PreScore"
    SCORE = "Score"
    RESERVE = "Reserve"
    PERMIT = "Permit"
    PRE_BIND = "PreBind"
    BIND = "Bind"
    POST_BIND = "PostBind"

    @property
    def key(self) -> str:
        """Its name in a configuration file."""
        return self[0].lower() + self[1:]


@dataclass(frozen=True)
class PluginInfo:
    points: frozenset[Point]
    arguments: type[BaseModel] | None = None


def _at(*points: Point, takes: type[BaseModel] | None = None) -> PluginInfo:
    return PluginInfo(frozenset(points), takes)


_FILTERS = (Point.PRE_FILTER, Point.FILTER)
_SCORES = (Point.PRE_SCORE, Point.SCORE)
_CLAIMS = (Point.RESERVE, Point.PRE_BIND)

# kube-scheduler 1.34.3 enables all of its plugins, in this order.
UPSTREAM: Mapping[str, PluginInfo] = {
    "SchedulingGates": _at(Point.PRE_ENQUEUE),
    "PrioritySort": _at(Point.QUEUE_SORT),
    "NodeUnschedulable": _at(Point.FILTER),
    "NodeName": _at(Point.FILTER),
    "TaintToleration": _at(Point.FILTER, *_SCORES),
    "NodeAffinity": _at(*_FILTERS, *_SCORES, takes=arguments.NodeAffinityArgs),
    "NodePorts": _at(*_FILTERS),
    "NodeResourcesFit": _at(*_FILTERS, *_SCORES, takes=arguments.NodeResourcesFitArgs),
    "VolumeRestrictions": _at(*_FILTERS),
    "NodeVolumeLimits": _at(*_FILTERS),
    "VolumeBinding": _at(*_FILTERS, *_SCORES, *_CLAIMS, takes=arguments.VolumeBindingArgs),
    "VolumeZone": _at(*_FILTERS),
    "PodTopologySpread": _at(*_FILTERS, *_SCORES, takes=arguments.PodTopologySpreadArgs),
    "InterPodAffinity": _at(*_FILTERS, *_SCORES, takes=arguments.InterPodAffinityArgs),
    "DynamicResources": _at(
        Point.PRE_ENQUEUE, *_FILTERS, Point.POST_FILTER, *_CLAIMS, takes=arguments.DynamicResourcesArgs
    ),
    "DefaultPreemption": _at(Point.PRE_ENQUEUE, Point.POST_FILTER, takes=arguments.DefaultPreemptionArgs),
    "NodeResourcesBalancedAllocation": _at(*_SCORES, takes=arguments.NodeResourcesBalancedAllocationArgs),
    "ImageLocality": _at(Point.SCORE),
    "DefaultBinder": _at(Point.BIND),
}
DEFAULT_ORDER = tuple(UPSTREAM)
DEFAULT_WEIGHTS: Mapping[str, int] = {
    "TaintToleration": 3,
    "NodeAffinity": 2,
    "NodeResourcesFit": 1,
    "PodTopologySpread": 2,
    "InterPodAffinity": 2,
    "NodeResourcesBalancedAllocation": 1,
    "ImageLocality": 1,
}

# Rules that kube-scheduler has dropped. They run only where a profile names them.
OPTIONAL: Mapping[str, PluginInfo] = {
    "NodeCondition": _at(Point.FILTER),
    "NodeMemoryPressure": _at(Point.FILTER),
    "NodeDiskPressure": _at(Point.FILTER),
    "NodePIDPressure": _at(Point.FILTER),
    "EBSLimits": _at(Point.FILTER, takes=arguments.VolumeCountArgs),
    "GCEPDLimits": _at(Point.FILTER, takes=arguments.VolumeCountArgs),
    "AzureDiskLimits": _at(Point.FILTER, takes=arguments.VolumeCountArgs),
    "CinderLimits": _at(Point.FILTER, takes=arguments.VolumeCountArgs),
    "NodeLabel": _at(Point.FILTER, Point.SCORE, takes=arguments.NodeLabelArgs),
    "ServiceAffinity": _at(*_FILTERS, Point.SCORE, takes=arguments.ServiceAffinityArgs),
    "SelectorSpread": _at(*_SCORES),
    "ServiceSpreading": _at(*_SCORES),
    "NodePreferAvoidPods": _at(Point.SCORE),
    "NodeResourcesLeastAllocated": _at(Point.SCORE, takes=arguments.AllocatedArgs),
    "NodeResourcesMostAllocated": _at(Point.SCORE, takes=arguments.AllocatedArgs),
    "NodeResourceLimits": _at(Point.SCORE),
    "EqualPriority": _at(Point.SCORE),
}

BUILT_IN: Mapping[str, PluginInfo] = {**UPSTREAM, **OPTIONAL}
