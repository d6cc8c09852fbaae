"""Higher priority first."""

from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.model.pod import Pod


class PrioritySort(Plugin):
    name = "PrioritySort"

    def sort_key(self, pod: Pod) -> int:
        return -pod.priority
