"""Dynamic resource allocation: claims, classes and slices of resource.k8s.io."""

from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.plugins.devices.diagnosis import Supply, supply_on
from debug_scheduler.plugins.devices.dynamic_resources import DynamicResources

__all__ = ["PLUGINS", "Supply", "supply_on"]

PLUGINS: tuple[type[Plugin], ...] = (DynamicResources,)
