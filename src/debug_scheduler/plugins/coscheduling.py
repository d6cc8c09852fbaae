"""The name and arguments of scheduler-plugins' Coscheduling. The engine itself places a group as one."""

from debug_scheduler.config.catalog import Point
from debug_scheduler.config.fields import Count, Model, Percent
from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.model.pod import Pod


class CoschedulingArgs(Model):
    """They are checked, and have no effect: no member waits at Permit, and a group has its pods' backoff."""

    permit_waiting_time_seconds: Count = 60
    pod_group_backoff_seconds: Count = 0
    pod_group_reject_percentage: Percent = 10


class Coscheduling(Plugin):
    name = "Coscheduling"
    points = (Point.QUEUE_SORT, Point.PRE_FILTER, Point.POST_FILTER, Point.RESERVE, Point.PERMIT)
    is_default = False
    arguments: CoschedulingArgs

    def sort_key(self, pod: Pod) -> int:
        return -pod.priority
