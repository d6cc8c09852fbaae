"""Who removed a pod from its node, and why: from its status, or from Events once it is deleted."""

import re
from collections.abc import Sequence

from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import Event, PodFacts, StatusCondition, quoted
from debug_scheduler.explanation.status.victims import preemption_of
from debug_scheduler.model import kinds
from debug_scheduler.model.words import counted
from debug_scheduler.objects.findings import Finding
from debug_scheduler.reports.explanation import Explanation, PodInfo, Status
from debug_scheduler.workloads.stateful_set import StatefulSet

_NODE_TAINTED = "Find out why the node has that taint. A toleration would only delay or hide the problem."
_DEVICE_TAINTED = "Look for the taint in the DeviceTaintRules, and in the ResourceSlice of the device."
_FOR_DEVICE = "for a NoExecute taint on one of its devices"
# By the reason of the DisruptionTarget condition: the code, what happened, and the next step.
_DISRUPTIONS = {
    "DeletionByTaintManager": ("EvictedByTaint", "for a NoExecute taint", _NODE_TAINTED),
    "DeletionByDeviceTaintManager": ("EvictedByDeviceTaint", _FOR_DEVICE, _DEVICE_TAINTED),
    "EvictionByEvictionAPI": (
        "EvictedByAPI",
        "through the eviction API, as by a drain, an autoscaler or a descheduler",
        "A PodDisruptionBudget limits how many such pods go at once.",
    ),
    "DeletionByPodGC": ("NodeGone", "because the node is gone or out of service", ""),
}
_EVICTORS = {"ScaleDown": "cluster-autoscaler", "EvictedByVPA": "the vertical pod autoscaler"}


def is_preempted(pod: PodFacts) -> bool:
    target = pod.status.condition("DisruptionTarget")
    return target.status == "True" and target.reason in ("PreemptionByScheduler", "PreemptionByKubeScheduler")


def disruption(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    """Of a pod that is terminating or has ended."""
    target = pod.status.condition("DisruptionTarget")
    target = target if target.status == "True" else StatusCondition()
    events = evidence.events_of(pod.manifest)
    preempted = next((event for event in reversed(events) if event.reason == "Preempted"), None)
    if preempted or is_preempted(pod):
        return preemption_of(pod, preempted, evidence)
    if target.reason == "TerminationByKubelet" or pod.status.reason in (
        "Evicted",
        "Preempting",
        "Terminated",
    ):
        return by_kubelet(pod.status.message or target.message, pod.node)
    told = told_by_events(events, pod.node, evidence)
    if target.reason not in _DISRUPTIONS:
        return told
    code, how, step = _DISRUPTIONS[target.reason]
    if told and told.code == code == "EvictedByAPI":  # The Event says who asked.
        return told
    details = _evicting_taints(pod.node, evidence) if code == "EvictedByTaint" else []
    return Finding(code, next_step=step, details=details, headline=f"was evicted from {pod.node} {how}")


def _evicting_taints(node: str, evidence: StatusEvidence) -> list[str]:
    taints = (evidence.objects.get(kinds.NODE, node) or {}).get("spec", {}).get("taints") or ()
    return [f"{node} has the taint {t['key']}:NoExecute." for t in taints if t.get("effect") == "NoExecute"]


def told_by_events(events: Sequence[Event], node: str, evidence: StatusEvidence) -> Finding | None:
    source = f" from {node}" if node else ""
    for event in reversed(events):
        when = evidence.ago(event.time)
        if event.reason == "Preempted":
            return preemption_of(None, event, evidence)
        if event.reason in ("Evicted", "Preempting") and event.reporter in ("kubelet", ""):
            return by_kubelet(event.message, node or event.source.host, when)
        if event.reason.endswith("TaintManagerEviction") and event.message.startswith("Cancelling"):
            return None
        if event.reason == "DeviceTaintManagerEviction":
            headline = f"was evicted{source}{when} {_FOR_DEVICE}"
            return Finding("EvictedByDeviceTaint", "", _DEVICE_TAINTED, headline=headline)
        if event.reason == "TaintManagerEviction":
            headline = f"was evicted{source}{when} for a NoExecute taint"
            return Finding(
                "EvictedByTaint", "", _NODE_TAINTED, _evicting_taints(node, evidence), headline=headline
            )
        if event.reason in ("Evicted", "Evict", *_EVICTORS) or "descheduler" in event.reporter:
            who = _EVICTORS.get(event.reason) or event.reporter or "a controller"
            headline = f"was evicted{source}{when} by {who}"
            return Finding(
                "EvictedByAPI", details=[f"{who} said: {quoted(event.message)}"], headline=headline
            )
    return None


def by_kubelet(message: str, node: str, when: str = "") -> Finding:
    if low := re.search(r"low on resource: \[?([\w-]+)", message):
        why = f"because the node was low on {low[1]}"
        step = (
            f"Request as much {low[1]} as the pod uses. "
            "The kubelet first evicts the pods that are furthest over their request."
        )
        if low[1] in ("pids", "inodes"):
            step = f"Find what uses up the node's {low[1]}."
    elif pressure := re.search(r"had condition: \[?(\w+)", message):
        why, step = f"because the node had {pressure[1]}", f"Clear the node's {pressure[1]}."
    elif re.search(r"exceed(s|ed) .*limit", message):
        why = "for using more local storage than its limit"
        step = "Raise its ephemeral-storage limit or the emptyDir's sizeLimit, or write less."
    elif "shutdown" in message or "shutting down" in message:
        why, step = (
            "because the node was shutting down",
            "Delete the pod. A spot node can shut down at any time.",
        )
    elif "critical pod" in message:
        why, step = "to admit a critical pod", "Leave room on the node for its static and critical pods."
    else:
        why, step = "", "Read the kubelet's log."
    return Finding(
        "Evicted",
        f"evicted by the kubelet {why}".rstrip(),
        step,
        [f"The kubelet said: {quoted(message)}"] if message else [],
        headline=f"was evicted{f' from {node}' if node else ''}{when} by the kubelet {why}".rstrip(),
    )


def explain_departed(name: str, namespace: str | None, evidence: StatusEvidence) -> Explanation | None:
    """None unless an Event says who removed it. With no `namespace`, the only pod of that name will do."""
    events = evidence.events_named("Pod", namespace, name)
    finding = _last_removal(events, evidence)
    if finding is None or len({event.namespace for event in events}) > 1:
        return None
    namespace = events[-1].namespace
    fate = "no longer exists" if evidence.objects.has_all(kinds.POD, namespace) else "cannot be seen"
    status = Status(code=finding.code, details=finding.details, next_step=finding.next_step)
    verdict = f"{namespace}/{name} {fate}: it {finding.headline}."
    if scaled := _scaled_below(name, namespace, evidence):
        status = Status(code="ScaledDown", details=[f"An earlier pod of this name {finding.headline}."])
        verdict = f"{namespace}/{name} is gone: {scaled}."
    return Explanation(
        pod=PodInfo(namespace=namespace, name=name, uid=events[-1].involved_object.uid),
        state="ended",
        verdict=verdict,
        basis="record",
        basis_text="A record from the pod's Events, which usually expire after an hour.",
        status=status,
    )


def _scaled_below(name: str, namespace: str, evidence: StatusEvidence) -> str:
    """A StatefulSet would have replaced a victim, so the Events are then of an earlier pod of this name."""
    stem, _, ordinal = name.rpartition("-")
    found = evidence.objects.get(kinds.STATEFUL_SET, stem, namespace)
    if not (found and "spec" in found and re.fullmatch("[0-9]{1,9}", ordinal)):
        return ""
    owner = StatefulSet(found)
    return (
        "" if int(ordinal) in owner.ordinals else f"StatefulSet {stem} has {counted(owner.wanted, 'replica')}"
    )


def predecessor_remark(pod: PodFacts, evidence: StatusEvidence) -> str:
    """A StatefulSet gives a victim's name to its replacement at once."""
    own = evidence.events_of(pod.manifest)
    earlier = [event for event in evidence.events_named("Pod", pod.namespace, pod.name) if event not in own]
    finding = _last_removal(earlier, evidence)
    return f"An earlier pod of this name {finding.headline}." if finding else ""


def _last_removal(events: list[Event], evidence: StatusEvidence) -> Finding | None:
    uids = [event.involved_object.uid for event in events if event.involved_object.uid]
    latest = [event for event in events if event.involved_object.uid in ("", *uids[-1:])]
    assigned = (re.match(r"Successfully assigned \S+ to (\S*[^\s.])", event.message) for event in latest)
    node = next((said[1] for said in assigned if said), "")
    return told_by_events(latest, node, evidence)
