"""The four plugins that place pods by their volumes. `facts` has the specifics behind their verdicts."""

from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.plugins.volumes.node_volume_limits import NodeVolumeLimits
from debug_scheduler.plugins.volumes.volume_binding import VolumeBinding
from debug_scheduler.plugins.volumes.volume_restrictions import VolumeRestrictions
from debug_scheduler.plugins.volumes.volume_zone import VolumeZone

PLUGINS: tuple[type[Plugin], ...] = (VolumeRestrictions, NodeVolumeLimits, VolumeBinding, VolumeZone)
