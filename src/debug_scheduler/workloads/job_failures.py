"""Whether a Job fails when one of its pods is evicted, preempted or lost with its node."""

from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model.words import counted
from debug_scheduler.objects.findings import Finding

_DEFAULT_BACKOFF_LIMIT = 6
_EXIT_CODES = (137, 143)  # Of a program that SIGKILL or SIGTERM ends.
_IGNORE_DISRUPTIONS = "add a podFailurePolicy that ignores the condition DisruptionTarget"


def failure_after(spec: Manifest, failed: int, lost: int) -> Finding | None:
    """`failed` pods had failed before, and `lost` more have now been taken from the Job."""
    actions = {_action(spec, code) for code in _EXIT_CODES}
    if actions & {"FailJob", "FailIndex"}:
        return _failure("its podFailurePolicy says so", _IGNORE_DISRUPTIONS)
    if actions == {"Ignore"}:
        return None
    if "backoffLimitPerIndex" in spec and not spec["backoffLimitPerIndex"]:
        return _failure("backoffLimitPerIndex is 0", _IGNORE_DISRUPTIONS)
    limit = spec.get("backoffLimit", 2**31 if "backoffLimitPerIndex" in spec else _DEFAULT_BACKOFF_LIMIT)
    if failed + lost <= limit:
        return None
    why = f"that makes {counted(failed + lost, 'failed pod')}, and backoffLimit is {limit}"
    return _failure(why, f"raise backoffLimit, or {_IGNORE_DISRUPTIONS}")


def _failure(why: str, remedy: str) -> Finding:
    text = f"the Job fails for good when it loses a running pod, since {why}"
    return Finding("JobFails", text, f"Wait until the Job has finished. For later Jobs, {remedy}")


def _action(spec: Manifest, exit_code: int) -> str:
    """The first rule that matches decides."""
    for rule in spec.get("podFailurePolicy", {}).get("rules", ()):
        if codes := rule.get("onExitCodes"):
            matches = (exit_code in codes["values"]) == (codes["operator"] == "In")
        else:
            conditions = (
                (each["type"], each.get("status", "True")) for each in rule.get("onPodConditions", ())
            )
            matches = ("DisruptionTarget", "True") in conditions
        if matches:
            return str(rule["action"])
    return "Count"
