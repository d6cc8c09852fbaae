"""Why the API server refused a claim that a controller tried to create for a pod."""

import re
from dataclasses import replace

from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.model import kinds
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.refusals import refusal_in, with_remedy

# By the scheduler's reason: the claim in words, and the Event that its controller puts on the pod.
_REPORTS = {
    "ClaimNotFound": (
        "the claim for its ephemeral volume",
        "FailedBinding",
        re.compile(r"ephemeral volume (?P<entry>\S+): create PVC \S+: (?P<error>.*)", re.DOTALL),
    ),
    "DeviceClaimMissing": (
        "its ResourceClaim",
        "FailedResourceClaimCreation",
        re.compile(r"PodResourceClaim (?P<entry>\S+): create ResourceClaim \S*: (?P<error>.*)", re.DOTALL),
    ),
}


def refused_claim(pod: PodFacts, code: str, evidence: StatusEvidence) -> Finding | None:
    """`code` is that of the pod's root cause, and is kept."""
    if code not in _REPORTS:
        return None
    spoken, reason, pattern = _REPORTS[code]
    for event in reversed(evidence.events_of(pod.manifest)):
        found = pattern.search(event.message) if event.reason == reason else None
        if found and _is_awaited(pod, found["entry"], evidence):
            fellows = evidence.pods_of(pod.controller) if pod.controller else [pod]
            missing = sum(not each.node and _is_awaited(each, found["entry"], evidence) for each in fellows)
            refusal = with_remedy(refusal_in(found["error"], ""), evidence.objects, pod.namespace, missing)
            return replace(
                refusal, code=code, text=f"the API server refuses to create {spoken}: {refusal.text}"
            )
    return None


def _is_awaited(pod: PodFacts, entry: str, evidence: StatusEvidence) -> bool:
    """An Event outlives the refusal that it tells of."""
    statuses = pod.manifest.get("status", {}).get("resourceClaimStatuses") or ()
    volume_claim = evidence.objects.get(kinds.VOLUME_CLAIM, f"{pod.name}-{entry}", pod.namespace)
    return volume_claim is None and all(each["name"] != entry for each in statuses)
