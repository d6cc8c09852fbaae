"""A pod without a node whose scheduler has not answered, or has answered with an error."""

import re

from debug_scheduler.annotations.waiting import read_wait
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.schedulers import DEFAULT, probably_meant, signs_of
from debug_scheduler.explanation.status.shapes import PodFacts, quoted
from debug_scheduler.model import kinds
from debug_scheduler.objects.findings import Finding

# A scheduler answers within a second, unless it has a backlog.
_NEW_SECONDS, _BACKLOG_SECONDS = 10, 60
# By these a pod joins a group that is placed as a whole.
_GROUP_KEYS = ("scheduling.k8s.io/group-name", "scheduling.x-k8s.io/pod-group", "pod-group-name")


def untouched(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    if pod.created is None or _is_touched(pod, evidence):
        return None
    is_timeless = evidence.now is None or (evidence.now == pod.created and not evidence.is_dated)
    if is_timeless:  # Nobody saves a pod in its first seconds, but a template may be that old.
        if pod.scheduler == DEFAULT:
            return None
    elif not evidence.is_older(pod.created, _NEW_SECONDS):
        return None
    name, signs = pod.scheduler, signs_of(pod.scheduler, evidence)
    waited = f"is Pending: no scheduler has looked at it{evidence.lasting(pod.created)}"
    has_answered_since = (signs.last_answer or 0) > pod.created + _NEW_SECONDS
    if not has_answered_since and (down := scheduler_down(pod, evidence)):
        down.headline = f"{waited}, and {name} seems to be down"
        return down
    if not signs.alive and not signs.has_answered:
        return _unserved(pod, waited, evidence)
    # A scheduler says nothing of a pod whose device claims are missing; the engine does.
    if pod.spec.get("resourceClaims") or not evidence.is_older(pod.created, _BACKLOG_SECONDS):
        return None
    details = [f"{sign}." for sign in signs.alive]
    if signs.last_answer:
        details.append(f"It last answered for another pod{evidence.ago(signs.last_answer)}.")
    marks = pod.annotations | pod.metadata.get("labels", {})
    if group := next((marks[key] for key in _GROUP_KEYS if key in marks), ""):
        details.append(f"The pod is in the group {group}, which may be waiting for members or for its queue.")
    if signs.alive or has_answered_since:
        headline = (
            f"is Pending: {name} runs, but has reported nothing about it{evidence.lasting(pod.created)}"
        )
        cause = f"{name} runs, but has not answered"
        step = (
            f"Read the log of {name}: it may have a backlog, lack a permission, or be holding the pod back."
        )
    else:
        headline = f"{waited}, and nothing shows that {name} still runs"
        cause, step = f"{name} has stopped answering", _look_at(name)
    return Finding("SchedulerSilent", cause, step, details, headline=headline)


def _is_touched(pod: PodFacts, evidence: StatusEvidence) -> bool:
    """The API server itself writes SchedulingGated, and it stays after the last gate is removed."""
    return bool(
        pod.spec.get("schedulingGates")
        or (pod.scheduled.status and pod.scheduled.reason != "SchedulingGated")
        or pod.status.nominated_node_name
        or read_wait(pod.annotations)
        or any(event.is_from_scheduler for event in evidence.events_of(pod.manifest))
    )


def scheduler_down(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    name, signs = pod.scheduler, signs_of(pod.scheduler, evidence)
    if signs.alive or not signs.down:
        return None
    cause, details = f"{name} seems to be down", [f"{sign}." for sign in signs.down]
    return Finding("SchedulerDown", cause, _look_at(name), details, headline=f"is Pending: {cause}")


def _look_at(name: str) -> str:
    if name == DEFAULT:
        return "Look at kube-scheduler on the control plane: its pod in kube-system, and its log."
    return f"Look at the pods of {name} and their logs."


def _unserved(pod: PodFacts, waited: str, evidence: StatusEvidence) -> Finding:
    name = pod.scheduler
    if name == DEFAULT:
        step = _look_at(name)
    elif meant := probably_meant(name, evidence):
        step = f"Set schedulerName to {meant}, which is probably what you meant."
    else:
        step = f"Run a scheduler with a profile named {name}, or remove schedulerName to use the default one."
    details = [f"No pod that we can see has been placed or rejected by {name}."]
    if read := [kind.name for kind in (kinds.LEASE, kinds.EVENT) if evidence.objects.all(kind)]:
        details.append(f"No {' or '.join(read)} has its name.")
    cause = f"nothing shows that the scheduler {name} runs"
    return Finding(
        "NoScheduler",
        cause,
        step,
        [" ".join(details)],
        headline=f"{waited}, and nothing shows that {name} runs",
    )


def unserved_remark(pod: PodFacts, evidence: StatusEvidence) -> str:
    """For a pod that is too new to be stuck, or not yet created."""
    if pod.scheduler == DEFAULT or _is_touched(pod, evidence):
        return ""
    signs = signs_of(pod.scheduler, evidence)
    if signs.alive or signs.has_answered:
        return ""
    meant = probably_meant(pod.scheduler, evidence)
    hint = f" Was {meant} meant?" if meant else ""
    return f"But only {pod.scheduler} may place it, and nothing here shows that it runs.{hint}"


def scheduler_error(pod: PodFacts) -> Finding | None:
    if (pod.scheduled.status, pod.scheduled.reason) != ("False", "SchedulerError"):
        return None
    message = pod.scheduled.message
    if refuser := re.search(r"""(admission webhook|ValidatingAdmissionPolicy) ["']([^"']+)""", message):
        where, step = f" from the {refuser[1]} {refuser[2]}", f"Look at the {refuser[1]} {refuser[2]}."
    elif "is forbidden" in message:
        where, step = (
            " because it lacks a permission",
            f"Give {pod.scheduler} the permission that the error names.",
        )
    else:
        plugin = re.search(r'running "?(\w+)"? (?:filter )?plugin(?: "(\w+)")?', message)
        where = f" in {plugin[2] or plugin[1]}" if plugin else ""
        step = f"Read the log of {pod.scheduler}. It tries again by itself."
    return Finding(
        "SchedulerError",
        f"{pod.scheduler} met an error{where}",
        step,
        headline=f"is Pending because of an error in {pod.scheduler}: {quoted(message)}",
    )
