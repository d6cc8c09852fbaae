"""Why the API server refused a workload's pods, as its controller reports it."""

import re
from dataclasses import replace

from debug_scheduler.framework.objects import Objects
from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import from_nanos, nanos, show
from debug_scheduler.model.words import listed
from debug_scheduler.objects.events import EventIndex, last_seen
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.remedies import raising_quota
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.security_levels import enforced_in, with_level
from debug_scheduler.objects.states import condition
from debug_scheduler.objects.store import Ref, Store
from debug_scheduler.objects.webhooks import outage_in

_WRAPPING = re.compile(
    r"^(Error creating( job)?: |create (Pod|Claim) .*? failed error: )?"
    r"((failed to create PVC \S+ )?"
    r"(pods|persistentvolumeclaims|resourceclaims\.resource\.k8s\.io|jobs\.batch) \"[^\"]*\" is forbidden: )?"
)
# For each kind of refusal: what the API server's message holds, a code, and the next step.
_KNOWN = (
    ("exceeded quota", "QuotaExceeded", "Raise the quota, or free some of it"),
    (
        "failed quota.*must specify",
        "QuotaNeedsResources",
        "Set these in those containers, or add defaults in a LimitRange",
    ),
    ("insufficient quota to match these scopes", "QuotaScope", "Add a ResourceQuota with that scope"),
    ("status unknown for quota", "QuotaUnknown", "Check that kube-controller-manager runs"),
    ("usage per (Container|Pod)|limit to request ratio", "LimitRange", "Keep within the LimitRange"),
    ("violates PodSecurity", "PodSecurity", "Meet the Pod Security level that the namespace enforces"),
    (
        "security context constraint",
        "SecurityContextConstraints",
        "Grant its ServiceAccount a SecurityContextConstraint that allows the pod",
    ),
    ("no PriorityClass", "NoPriorityClass", "Create the PriorityClass, or correct priorityClassName"),
    ("RuntimeClass .* not found", "NoRuntimeClass", "Create the RuntimeClass, or correct runtimeClassName"),
    (
        "service ?account .*not found",
        "NoServiceAccount",
        "Create the ServiceAccount, or correct serviceAccountName",
    ),
    ("failed calling webhook", "WebhookDown", "Repair the pods and the Service of that webhook"),
    (
        "admission webhook|ValidatingAdmissionPolicy",
        "PolicyDenied",
        "Change the pod to meet that policy, or ask the policy's owner",
    ),
    ("being terminated", "NamespaceTerminating", "Use another namespace, or wait until this one is gone"),
    ("is invalid", "InvalidPod", "Correct the template"),
)


NEXT_STEPS = {code: next_step for _, code, next_step in _KNOWN}


def _quota_amounts(message: str) -> tuple[str, dict[str, int], dict[str, int]]:
    """Returns the quota that a refusal names, what was requested, and what was used."""
    found = re.search(r"exceeded quota: ([^,]+), requested: (\S+), used(?:: (\S+), limited)?", message)
    if found is None:
        return "", {}, {}
    try:
        requested, used = (
            {name: nanos(value) for name, value in re.findall(r"([^,=]+)=([^,]*)", part or "")}
            for part in found.groups()[1:]
        )
    except ValueError:
        return "", {}, {}
    return found[1], requested, used


def quota_amount(resource: str, value: int) -> str:
    """Returns billionths of a quota's resource as a quantity."""
    plain = resource.removeprefix("requests.").removeprefix("limits.")
    plain = "memory" if plain.endswith("storage") else plain  # Both are bytes.
    return show(plain, from_nanos(plain, value))


def has_room_now(store: Store, namespace: str, message: str) -> bool:
    """Goes by the amounts in the refusal, since a webhook may have made the pod larger than its template."""
    name, requested, _ = _quota_amounts(message)
    quota = store.get(kinds.RESOURCE_QUOTA, name, namespace) or {}
    hard, used = (quota.get("status", {}).get(side, {}) for side in ("hard", "used"))
    return bool(hard) and all(
        each not in hard or nanos(used.get(each, 0)) + more <= nanos(hard[each])
        for each, more in requested.items()
    )


def with_remedy(refusal: Finding, store: Objects, namespace: str, missing: int) -> Finding:
    """Makes the next step specific, where the API server's own words allow. `missing` pods were refused."""
    if enforced := enforced_in(refusal.text):
        return with_level(refusal, namespace, enforced, refusal.text)
    name, requested, used = _quota_amounts(refusal.text)
    if not requested or requested.keys() - used.keys():
        return refusal
    quota = store.get(kinds.RESOURCE_QUOTA, name, namespace)
    used |= {each: nanos(value) for each, value in (quota or {}).get("status", {}).get("used", {}).items()}
    hard = {each: quota_amount(each, used[each] + more * missing) for each, more in requested.items()}
    return raising_quota(refusal, Ref(kinds.RESOURCE_QUOTA.name, namespace, name), quota, hard)


def with_injected(refusal: Finding, spec: Manifest, namespace: str) -> Finding:
    """Says so if a quota objects to containers that the template's `spec` lacks, and no edit can reach."""
    if refusal.code != "QuotaNeedsResources" or not spec:
        return refusal
    written = {each["name"] for field in ("containers", "initContainers") for each in spec.get(field, ())}
    named = (name for names in re.findall(r" for: ([\w,-]+)", refusal.text) for name in names.split(","))
    if not (added := [f'"{name}"' for name in dict.fromkeys(named) if name not in written]):
        return refusal
    containers = f"container{'s' * bool(added[1:])} {listed(added)}"
    return replace(
        refusal,
        text=f"{refusal.text}. The pod template lacks the {containers}, "
        f"so an admission webhook probably adds {'them' if added[1:] else 'it'}",
        next_step=f"Add a LimitRange with defaults to the namespace {namespace}, "
        f"or configure that webhook to set those resources in the {containers}",
    )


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
        said = f"The API server told its controller: {refusal.text}"
        return replace(refusal, text=outage.text, next_step=outage.next_step, details=[said])
    return refusal


def refusal_in(message: str, since: str) -> Finding:
    """Reads a controller's quotation of the API server."""
    text = _WRAPPING.sub("", " ".join(message.removeprefix("(combined from similar events): ").split()))
    known = (each[1:] for each in _KNOWN if re.search(each[0], text))
    code, next_step = next(known, ("FailedCreate", "Correct what the API server's message names"))
    return Finding(code, text, next_step, since=since)
