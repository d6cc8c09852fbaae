"""The built-in plugins. Each declares itself; this gives only their order."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

from debug_scheduler.config.availability import Availability
from debug_scheduler.config.catalog import Catalog
from debug_scheduler.engine.unreadable import NODE_UNREADABLE, POD_UNREADABLE
from debug_scheduler.framework.plugin import OUTSIDE_NODE_SET, Plugin
from debug_scheduler.model.features import Features
from debug_scheduler.model.gates import HISTORY
from debug_scheduler.model.version import MODELLED

# Makes a plugin from its arguments in a profile.
Factories = Mapping[str, Callable[[Any, Features], Plugin]]

# A module under `plugins`, and a class. Those that are on by default run in this order.
_REGISTERED = (
    "scheduling_gates:SchedulingGates",
    "priority_sort:PrioritySort",
    "node_unschedulable:NodeUnschedulable",
    "node_name:NodeName",
    "taint_toleration:TaintToleration",
    "node_affinity:NodeAffinity",
    "node_ports:NodePorts",
    "node_resources_fit:NodeResourcesFit",
    "volumes.volume_restrictions:VolumeRestrictions",
    "volumes.node_volume_limits:NodeVolumeLimits",
    "volumes.volume_binding:VolumeBinding",
    "volumes.volume_zone:VolumeZone",
    "pod_topology_spread:PodTopologySpread",
    "inter_pod_affinity:InterPodAffinity",
    "devices.dynamic_resources:DynamicResources",
    "default_preemption:DefaultPreemption",
    "node_resources_balanced_allocation:NodeResourcesBalancedAllocation",
    "image_locality:ImageLocality",
    "default_binder:DefaultBinder",
    "node_declared_features:NodeDeclaredFeatures",
    "coscheduling:Coscheduling",
    "legacy.conditions:NodeCondition",
    "legacy.conditions:NodeMemoryPressure",
    "legacy.conditions:NodeDiskPressure",
    "legacy.conditions:NodePIDPressure",
    "legacy.disk_limits:EBSLimits",
    "legacy.disk_limits:GCEPDLimits",
    "legacy.disk_limits:AzureDiskLimits",
    "legacy.disk_limits:CinderLimits",
    "legacy.node_label:NodeLabel",
    "legacy.service_affinity:ServiceAffinity",
    "legacy.selector_spread:SelectorSpread",
    "legacy.selector_spread:ServiceSpreading",
    "legacy.node_prefer_avoid_pods:NodePreferAvoidPods",
    "legacy.resources:NodeResourcesLeastAllocated",
    "legacy.resources:NodeResourcesMostAllocated",
    "legacy.resources:NodeResourceLimits",
    "legacy.equal_priority:EqualPriority",
)

_CLASSES: list[type[Plugin]] = [resolve_name(f"debug_scheduler.plugins.{each}") for each in _REGISTERED]
BUILT_IN: Mapping[str, type[Plugin]] = {plugin.name: plugin for plugin in _CLASSES}
_REJECTIONS = [each for plugin in _CLASSES for each in plugin.rejections]
REASONS = [each.reasons[0] for each in (*_REJECTIONS, OUTSIDE_NODE_SET, NODE_UNREADABLE, POD_UNREADABLE)]


@cache
def catalog_for(features: Features) -> Catalog:
    plugins = [plugin for plugin in _CLASSES if plugin.exists_in(features)]
    if features.node_name_has_pre_filter:
        plugins.remove(BUILT_IN["NodeName"])
        plugins.insert(plugins.index(BUILT_IN["NodeUnschedulable"]), BUILT_IN["NodeName"])
    return {plugin.name: plugin.info(features) for plugin in plugins}


def availability_for(features: Features, *, strict: bool = True) -> Availability:
    def gated() -> Iterator[tuple[str, Catalog]]:
        for gate, history in HISTORY.items():
            if history.stage(features.version):
                yield gate, catalog_for(Features.of(features.version, dict(features.gates) | {gate: True}))

    catalogs = {version: catalog_for(Features.of(version)) for version in MODELLED}
    return Availability(features.version, catalogs, gated, strict)
