"""Pods are evicted from a node that gets a NoExecute taint, unless they tolerate it."""

import math

import msgspec

from debug_scheduler.model.taints import Taint, Toleration
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.simulator.run import Run


def seconds_tolerated(pod: Manifest, taint: Taint) -> float:
    """The first toleration that matches decides. Without a time limit, the result is infinite."""
    for written in pod["spec"].get("tolerations", ()):
        if msgspec.convert(written, Toleration).tolerates(taint):
            return float(written.get("tolerationSeconds", math.inf))
    return 0


def evict_from_newly_tainted(run: Run) -> None:
    """No PodDisruptionBudget holds these evictions back."""
    for node, taints in run.start.new_taints.items():
        for pod in run.pods_on(node):
            if not pod.is_terminating and any(seconds_tolerated(pod.manifest, t) < math.inf for t in taints):
                run.take_away(pod, breaking="taint")
                run.terminate(pod)
