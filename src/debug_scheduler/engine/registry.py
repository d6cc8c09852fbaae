"""The built-in plugins, by name."""

from collections.abc import Callable, Mapping
from typing import Any

from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.plugins import devices, legacy, volumes
from debug_scheduler.plugins.default_binder import DefaultBinder
from debug_scheduler.plugins.default_preemption import DefaultPreemption
from debug_scheduler.plugins.image_locality import ImageLocality
from debug_scheduler.plugins.inter_pod_affinity import InterPodAffinity
from debug_scheduler.plugins.node_affinity import NodeAffinity
from debug_scheduler.plugins.node_name import NodeName
from debug_scheduler.plugins.node_ports import NodePorts
from debug_scheduler.plugins.node_resources_balanced_allocation import NodeResourcesBalancedAllocation
from debug_scheduler.plugins.node_resources_fit import NodeResourcesFit
from debug_scheduler.plugins.node_unschedulable import NodeUnschedulable
from debug_scheduler.plugins.pod_topology_spread import PodTopologySpread
from debug_scheduler.plugins.priority_sort import PrioritySort
from debug_scheduler.plugins.scheduling_gates import SchedulingGates
from debug_scheduler.plugins.taint_toleration import TaintToleration

# Makes a plugin from its arguments in a profile.
Factories = Mapping[str, Callable[[Any], Plugin]]

_CLASSES: tuple[type[Plugin], ...] = (
    SchedulingGates, PrioritySort, NodeUnschedulable, NodeName, TaintToleration, NodeAffinity, NodePorts,
    NodeResourcesFit, PodTopologySpread, InterPodAffinity, DefaultPreemption, NodeResourcesBalancedAllocation,
    ImageLocality, DefaultBinder, *volumes.PLUGINS, *devices.PLUGINS, *legacy.PLUGINS,
)  # fmt: skip
BUILT_IN: Factories = {plugin.name: plugin for plugin in _CLASSES}
