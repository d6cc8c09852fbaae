"""Why the API server refused a workload's pods, as its controller reports it."""

import re
from dataclasses import replace

from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import nanos
from debug_scheduler.objects.events import EventIndex, last_seen
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition
from debug_scheduler.objects.store import Store
from debug_scheduler.objects.webhooks import outage_in

_WRAPPING = re.compile(
    r"^(Error creating( job)?: |create (Pod|Claim) .*? failed error: )?"
    r"((failed to create PVC \S+ )?(pods|persistentvolumeclaims|jobs\.batch) \"[^\"]*\" is forbidden: )?"
)
_FIX_SECURITY = "Change the template's security settings, or ask for a looser level on the namespace"
# For each kind of refusal: what the API server's message holds, a code, and the next step.
_KNOWN = (
    ("exceeded quota", "QuotaExceeded", "Raise the quota, or free some of it"),
    ("failed quota.*must specify", "QuotaNeedsResources", "State these in every container of the template"),
    ("insufficient quota to match these scopes", "QuotaScope", "Add a ResourceQuota with that scope"),
    ("status unknown for quota", "QuotaUnknown", "Check that kube-controller-manager runs"),
    ("usage per (Container|Pod)|limit to request ratio", "LimitRange", "Keep within the LimitRange"),
    ("violates PodSecurity", "PodSecurity", _FIX_SECURITY),
    ("security context constraint", "SecurityContextConstraints", "Grant its account a constraint that fits"),
    ("no PriorityClass", "NoPriorityClass", "Create the class, or correct priorityClassName"),
    ("RuntimeClass .* not found", "NoRuntimeClass", "Create the class, or correct runtimeClassName"),
    ("service ?account .*not found", "NoServiceAccount", "Create it, or correct serviceAccountName"),
    ("failed calling webhook", "WebhookDown", "Get that webhook's own pods and Service working"),
    ("admission webhook|ValidatingAdmissionPolicy", "PolicyDenied", "Meet that policy, or ask its owner"),
    ("being terminated", "NamespaceTerminating", "Use another namespace, or wait until this one is gone"),
    ("is invalid", "InvalidPod", "Correct the template"),
)


NEXT_STEPS = {code: next_step for _, code, next_step in _KNOWN}


def has_room_now(store: Store, namespace: str, message: str) -> bool:
    """Goes by the amounts in the refusal, since a webhook may have made the pod larger than its template."""
    found = re.search(r"exceeded quota: ([^,]+), requested: (\S+), used", message)
    quota = store.get(kinds.RESOURCE_QUOTA, found[1], namespace) if found else None
    if found is None or quota is None:
        return False
    requested = dict(each.partition("=")[::2] for each in found[2].split(","))
    hard, used = (quota.get("status", {}).get(side, {}) for side in ("hard", "used"))
    try:
        return bool(hard) and all(
            name not in hard or nanos(used.get(name, 0)) + nanos(more) <= nanos(hard[name])
            for name, more in requested.items()
        )
    except ValueError:
        return False


def reported_refusal(store: Store, index: EventIndex, maker: Manifest) -> Finding | None:
    failure, events = condition(maker, "ReplicaFailure"), index.about(maker, "FailedCreate")
    failure = failure if failure.get("status") == "True" and failure.get("reason") != "FailedDelete" else {}
    # A condition keeps its first message for as long as the failures go on.
    message = events[-1].get("message") if events else failure.get("message")
    if not message:
        return None
    times = [failure.get("lastTransitionTime"), *(e.get("firstTimestamp") or last_seen(e) for e in events)]
    refusal = refusal_in(message, min(filter(None, times), default=""))
    if outage := outage_in(refusal.text, store, maker):
        said = f"Its controller was told: {refusal.text}"
        return replace(refusal, text=outage.text, next_step=outage.next_step, details=[said])
    return refusal


def refusal_in(message: str, since: str) -> Finding:
    """Reads a controller's quotation of the API server."""
    text = _WRAPPING.sub("", " ".join(message.removeprefix("(combined from similar events): ").split()))
    known = (each[1:] for each in _KNOWN if re.search(each[0], text))
    code, next_step = next(known, ("FailedCreate", "Remove what the API server objects to"))
    return Finding(code, text, next_step, since=since)
