"""What a pod's status says, without running the engine."""

from debug_scheduler.explanation.status.ending import ending
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.hosting import lost_node
from debug_scheduler.explanation.status.provisioning import awaited_device, awaited_volume, selected_node_gone
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.explanation.status.starting import not_started
from debug_scheduler.explanation.status.unanswered import scheduler_error, untouched
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.objects.findings import Finding


def classify(manifest: Manifest, evidence: StatusEvidence, *, fits: bool = False) -> Finding | None:
    """None if the pod runs, or if only the engine can say why it has no node.

    `fits` is whether the engine is known to have a node for it, which outdates an earlier refusal.
    """
    if _is_running_well(manifest, evidence):
        return None
    pod = PodFacts(manifest)
    if pod.is_finished or pod.is_terminating:
        return ending(pod, evidence)
    if pod.node:
        return lost_node(pod, evidence) or not_started(pod, evidence)
    if pod.spec.get("schedulingGates"):
        return None
    gone = selected_node_gone(pod, evidence)
    if gone or (pod.scheduled.reason == "Unschedulable" and not fits):
        return gone
    awaited = awaited_volume(pod, evidence) or awaited_device(pod, evidence)
    return awaited or scheduler_error(pod) or untouched(pod, evidence)


def _is_running_well(manifest: Manifest, evidence: StatusEvidence) -> bool:
    """Most pods are, so this spares reading their whole status."""
    status, node = manifest.get("status") or {}, manifest["spec"].get("nodeName", "")
    return (
        status.get("phase") == "Running"
        and not manifest["metadata"].get("deletionTimestamp")
        and any((c.get("type"), c.get("status")) == ("Ready", "True") for c in status.get("conditions") or ())
        and evidence.once(
            ("up", node), lambda: not evidence.lacks_node(node) and not evidence.node_status(node).is_down
        )
    )
