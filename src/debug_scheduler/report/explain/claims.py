"""Particulars of volumes and devices."""

from debug_scheduler.model.node import Node
from debug_scheduler.model.pod import Pod
from debug_scheduler.report.explain.probe import Probe
from debug_scheduler.report.explain.words import Why


def at_node(probe: Probe, pod: Pod, why: Why, node: Node) -> list[str]:
    return []


def overall(probe: Probe, pod: Pod, why: Why) -> list[str]:
    return []


def contradiction(probe: Probe, pod: Pod) -> str:
    return ""


def awaited(why: Why) -> str:
    return ""
