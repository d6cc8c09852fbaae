"""Nodes stop answering. The Node objects stay, and so do their pods, as no kubelet confirms their end."""

import math
from collections import defaultdict

from debug_scheduler.model import kinds
from debug_scheduler.model.node import REGION, ZONE
from debug_scheduler.model.taints import Taint
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition
from debug_scheduler.objects.store import changed, key_of
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.stalls import FREE_THE_POD
from debug_scheduler.simulator.taint_eviction import seconds_tolerated
from debug_scheduler.workloads.controller import TrackedPod

_UNREACHABLE = "node.kubernetes.io/unreachable"
# kube-controller-manager's --unhealthy-zone-threshold and --large-cluster-size-threshold.
_UNHEALTHY_SHARE, _LARGE_ZONE = 0.55, 50
_USUAL_SECONDS = 300  # Admission gives a pod this toleration, unless it has its own.


def lose(run: Run, nodes: list[str]) -> dict[TrackedPod, Finding]:
    """Returns the pods that nothing evicts, each with why."""
    pods = {name: run.pods_on(name) for name in nodes}
    moved = [
        pod for each in pods.values() for pod in each if not pod.belongs_to_node and not pod.is_terminating
    ]
    for pod in moved:
        run.disturb(pod)
    ready = [pod for each in pods.values() for pod in each if pod.is_ready]
    for pod in ready:
        run.set_ready(pod, False)
    for pod in ready:
        for budget in run.budgets.covering(pod):
            if (count := budget.count()).healthy < count.desired:
                run.harm.breaks(budget, "outage", str(pod))
    run.down |= set(nodes)
    spared, staying = _where_eviction_stops(run), {}
    for name in nodes:
        run.write(_unreachable(run.node(name), is_evicting=name not in spared))
    for pod in moved:
        if why := _why_it_stays(pod, is_spared=pod.node in spared):
            staying[pod] = why
        else:
            pod.controller.count_loss()
            run.terminate(pod)
    run.settle()
    return staying


def _why_it_stays(pod: TrackedPod, *, is_spared: bool) -> Finding | None:
    seconds = seconds_tolerated(pod.manifest, Taint(_UNREACHABLE, effect="NoExecute"))
    if is_spared:
        why = "most of its zone is down but not all, so Kubernetes evicts nothing there"
    elif seconds == math.inf:
        why = f"it tolerates {_UNREACHABLE} with no time limit"
    elif seconds > _USUAL_SECONDS:
        text = (
            f"{pod.name} is not replaced for {seconds:,.0f} seconds, its tolerationSeconds for {_UNREACHABLE}"
        )
        return Finding("NotEvicted", text, f"Lower tolerationSeconds in the template of {pod.controller.ref}")
    else:
        return None
    return Finding("NotEvicted", f"{pod.name} is not replaced, since {why}", FREE_THE_POD)


def _unreachable(node: Manifest, *, is_evicting: bool) -> Manifest:
    effects = ("NoSchedule", "NoExecute") if is_evicting else ("NoSchedule",)
    taints = [each for each in node["spec"].get("taints", ()) if each["key"] != _UNREACHABLE]
    taints += [{"key": _UNREACHABLE, "effect": effect} for effect in effects]
    unknown = {"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}
    return changed(node, spec={"taints": taints}, status={"conditions": [unknown]})


def _where_eviction_stops(run: Run) -> set[str]:
    """The node controller takes the loss of most of a small zone for a network fault, and waits."""
    zones: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    for node in run.store.all(kinds.NODE):
        labels, name = node["metadata"].get("labels", {}), key_of(node)[1]
        if "node.kubernetes.io/exclude-disruption" not in labels:
            is_unready = name in run.down or condition(node, "Ready").get("status") == "False"
            zones[labels.get(REGION, ""), labels.get(ZONE, "")][name] = is_unready
    return {
        name
        for nodes in zones.values()
        if 2 < (unready := sum(nodes.values())) < len(nodes) <= _LARGE_ZONE
        and unready / len(nodes) >= _UNHEALTHY_SHARE
        for name in nodes
    }
