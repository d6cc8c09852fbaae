"""Rules that kube-scheduler has dropped. They run only where a profile or a legacy Policy names them."""

from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.plugins.legacy.conditions import (
    NodeCondition,
    NodeDiskPressure,
    NodeMemoryPressure,
    NodePIDPressure,
)
from debug_scheduler.plugins.legacy.disk_limits import AzureDiskLimits, CinderLimits, EBSLimits, GCEPDLimits
from debug_scheduler.plugins.legacy.equal_priority import EqualPriority
from debug_scheduler.plugins.legacy.node_label import NodeLabel
from debug_scheduler.plugins.legacy.node_prefer_avoid_pods import NodePreferAvoidPods
from debug_scheduler.plugins.legacy.resources import (
    NodeResourceLimits,
    NodeResourcesLeastAllocated,
    NodeResourcesMostAllocated,
)
from debug_scheduler.plugins.legacy.selector_spread import SelectorSpread, ServiceSpreading
from debug_scheduler.plugins.legacy.service_affinity import ServiceAffinity

PLUGINS: tuple[type[Plugin], ...] = (
    NodeCondition, NodeMemoryPressure, NodeDiskPressure, NodePIDPressure, NodeLabel, ServiceAffinity,
    SelectorSpread, ServiceSpreading, NodePreferAvoidPods, NodeResourcesLeastAllocated,
    NodeResourcesMostAllocated, NodeResourceLimits, EqualPriority, EBSLimits, GCEPDLimits,
    AzureDiskLimits, CinderLimits,
)  # fmt: skip
