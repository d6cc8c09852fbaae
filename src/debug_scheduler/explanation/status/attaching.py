"""Who holds the ReadWriteOnce volume that a placed pod waits for."""

from dataclasses import replace

from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.node_risks import is_attached_once, user_elsewhere
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.framework.objects import TEMPLATE_HASH, Manifest
from debug_scheduler.model import kinds
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.remedies import sharing_volume


def with_holder(finding: Finding, pod: PodFacts, evidence: StatusEvidence) -> Finding:
    """Returns the finding as it is if the input does not show the other pod."""
    for claim in evidence.claims_of(pod):
        if is_attached_once(claim, evidence) and (holder := user_elsewhere(pod, claim, pod.node, evidence)):
            text = (
                f"the ReadWriteOnce volume of its claim {claim['metadata']['name']} is still attached to "
                f"{holder.node} (Multi-Attach), where the pod {holder.name} uses it"
            )
            return _with_step(finding.reworded(text, finding.next_step), pod, holder, evidence)
    return finding


def _with_step(finding: Finding, pod: PodFacts, holder: PodFacts, evidence: StatusEvidence) -> Finding:
    if evidence.node_status(holder.node).is_down:
        step = f"When you are sure that {holder.node} is off, taint it node.kubernetes.io/out-of-service"
        return replace(finding, next_step=step)
    if holder.is_terminating:
        return replace(finding, next_step=f"Wait until {holder} is gone. If it stays, explain that pod")
    ours, theirs = _deployment_of(pod, evidence), _deployment_of(holder, evidence)
    is_rollout = pod.controller != holder.controller
    if is_rollout and not (ours or theirs) and all(map(_template_hash, (pod, holder))):
        return finding  # They may be two revisions of a Deployment that is not in the input.
    return sharing_volume(finding, ours if ours is theirs else None, is_predecessor=is_rollout)


def _template_hash(pod: PodFacts) -> str:
    return str(pod.metadata.get("labels", {}).get(TEMPLATE_HASH, ""))


def _deployment_of(pod: PodFacts, evidence: StatusEvidence) -> Manifest | None:
    """Goes by the ReplicaSet's name, since a dump may leave ReplicaSets out."""
    if pod.controller is None or pod.controller.kind != kinds.REPLICA_SET.name:
        return None
    return evidence.objects.get(kinds.DEPLOYMENT, pod.controller.name.rpartition("-")[0], pod.namespace)
