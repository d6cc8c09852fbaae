"""The public names for writing plugins and hooks."""

from debug_scheduler.plugins.custom.declaring import (
    Arguments,
    Plugin,
    after,
    before,
    filter_plugin,
    score_plugin,
)
from debug_scheduler.plugins.custom.objects import Node, PlacedPod, Pod, WaitingPod
from debug_scheduler.plugins.custom.results import SKIP, SUCCESS, Nominate, Reject, Wait

__all__ = [
    "SKIP",
    "SUCCESS",
    "Arguments",
    "Node",
    "Nominate",
    "PlacedPod",
    "Plugin",
    "Pod",
    "Reject",
    "Wait",
    "WaitingPod",
    "after",
    "before",
    "filter_plugin",
    "score_plugin",
]
