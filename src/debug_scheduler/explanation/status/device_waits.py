"""A pod whose devices are allocated, and that is not bound until they meet their binding conditions."""

from collections.abc import Iterator

from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model import kinds
from debug_scheduler.model.words import listed
from debug_scheduler.objects.findings import Finding


def awaited_device(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    for claim in _reserved_claims(pod, evidence):
        status = claim["status"]
        for result in (status.get("allocation") or {}).get("devices", {}).get("results") or ():
            true = _true_conditions(status, result)
            if lacking := [name for name in result.get("bindingConditions") or () if name not in true]:
                driver, name = result["driver"], claim["metadata"]["name"]
                return Finding(
                    "WaitingForDevice",
                    f"its devices are allocated, and {driver} has not made them ready",
                    f"Check that the controller of {driver} is running, and read its log.",
                    node=pod.manifest.get("status", {}).get("nominatedNodeName") or "",
                    headline=(
                        f"is Pending: it waits for {driver} to report {listed(lacking)} on the device "
                        f"{result['device']} of the claim {name}"
                    ),
                )
    return None


def _reserved_claims(pod: PodFacts, evidence: StatusEvidence) -> Iterator[Manifest]:
    status = pod.manifest.get("status") or {}
    entries = [*(pod.spec.get("resourceClaims") or ()), *(status.get("resourceClaimStatuses") or ())]
    for entry in (*entries, status.get("extendedResourceClaimStatus") or {}):
        claim = evidence.objects.get(
            kinds.RESOURCE_CLAIM, entry.get("resourceClaimName") or "", pod.namespace
        )
        if claim and any(user["uid"] == pod.uid for user in claim.get("status", {}).get("reservedFor") or ()):
            yield claim


def _true_conditions(status: Manifest, result: Manifest) -> set[str]:
    return {
        condition["type"]
        for device in status.get("devices") or ()
        if all(device.get(key) == result[key] for key in ("driver", "pool", "device"))
        for condition in device.get("conditions") or ()
        if condition["status"] == "True"
    }
