"""A pod's node: one that is gone or not Ready, or that no scheduler chose."""

from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import PodFacts, quoted
from debug_scheduler.model import kinds
from debug_scheduler.model.text import nearest
from debug_scheduler.objects.clock import seconds_of
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import is_static

_NAMES_COMPARED = 2000


def lost_node(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    if evidence.lacks_node(pod.node):
        return _gone(pod, evidence)
    status = evidence.node_status(pod.node)
    if not status.is_down:
        return None
    ready = status.condition("Ready")
    details = [f"The node says: {quoted(ready.message)}"] if ready.message else []
    if pod.status.phase == "Running":
        details.append("The pod's own status may be out of date.")
    lasting = evidence.lasting(seconds_of(ready.last_transition_time))
    return Finding(
        "NodeNotReady",
        "its node is not Ready",
        "Look at the node and its kubelet. A bound pod never moves; only a replacement can go elsewhere.",
        details,
        headline=f"is on {pod.node}, which {f'has not been Ready{lasting}' if lasting else 'is not Ready'}",
    )


def _gone(pod: PodFacts, evidence: StatusEvidence) -> Finding:
    details = []
    step = "Delete the pod if Kubernetes has not deleted it within two minutes. A bound pod never moves."
    if bypassed := bypass(pod, evidence):
        details.append(f"No scheduler chose that node: {bypassed}.")
        step = "Correct nodeName, or replace it with a node selector."
    if bypassed or pod.created is None:
        names = [node["metadata"]["name"] for node in evidence.objects.all(kinds.NODE)]
        if near := nearest(pod.node, names[:_NAMES_COMPARED]):
            details.append(f"The nearest name is {near}.")
    headline = f"is bound to {pod.node}, which is not among the cluster's nodes"
    return Finding("NodeGone", "its node does not exist", step, details, headline=headline)


def bypass(pod: PodFacts, evidence: StatusEvidence) -> str:
    """How we know, in words. Empty if a scheduler may have chosen the node."""
    owner = pod.controller
    if is_static(pod.manifest):
        return "it is a static pod, which the kubelet runs from a file"
    if owner and (kind := kinds.BY_NAME.get(owner.kind)):
        workload = evidence.objects.get(kind, owner.name, owner.namespace) or {}
        if workload.get("spec", {}).get("template", {}).get("spec", {}).get("nodeName"):
            return f"the template of its {owner.kind} sets nodeName"
    # A Binding sets this condition. So does a kubelet that accepts the pod, after which we cannot tell.
    if pod.created is not None and pod.status.phase == "Pending" and not pod.status.conditions:
        return "" if pod.status.containers else "it was created with nodeName"
    return ""
