"""A pod on a node that is gone or not Ready."""

from debug_scheduler.explanation.status.bypass import bypass
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import PodFacts, quoted, seconds_of
from debug_scheduler.model import kinds
from debug_scheduler.model.text import nearest
from debug_scheduler.objects.findings import Finding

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
    step = "Delete it if the control plane does not within a minute or two; a bound pod never moves."
    if bypassed := bypass(pod, evidence):
        details.append(f"No scheduler chose that node: {bypassed}.")
        step = "Correct nodeName, or replace it with a node selector."
    if bypassed or pod.created is None:
        names = [node["metadata"]["name"] for node in evidence.objects.all(kinds.NODE)]
        if near := nearest(pod.node, names[:_NAMES_COMPARED]):
            details.append(f"The nearest name is {near}.")
    headline = f"is bound to {pod.node}, which is not among the cluster's nodes"
    return Finding("NodeGone", "its node does not exist", step, details, headline=headline)
