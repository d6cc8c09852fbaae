"""Follows a suspended workload or a gated pod to Kueue, and adds what Kueue does not say."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import quoted
from debug_scheduler.model import kinds
from debug_scheduler.model.words import counted, listed, shell_words
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.queues import ADMISSION_GATE, POD_GROUP_NAME, POD_GROUP_SIZE, QUEUE_LABEL, Queued
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition, created_at, finished, holds
from debug_scheduler.objects.store import controller_of
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.queueing import Admission, Admitting, sample_of, with_flavors
from debug_scheduler.simulator.start import Start
from debug_scheduler.simulator.supply.prospects import prospect_of
from debug_scheduler.workloads.workload import PodSet

_MOST_TRIED = 200


def is_gated_by_kueue(pod: Manifest) -> bool:
    return any(each["name"].startswith("kueue.x-k8s.io/") for each in pod["spec"].get("schedulingGates", ()))


def gated_pod_cause(start: Start, manifest: Manifest) -> Finding:
    pod, store = View(manifest), start.store
    if all(each["name"] != ADMISSION_GATE for each in pod.spec["schedulingGates"]):
        text = "Kueue has admitted it, and has yet to assign it to a topology domain or a slice"
        return Finding("Queued", text, "Read the status of its Workload, and Kueue's log")
    members = [pod]
    if group := (pod.labels | pod.annotations).get(POD_GROUP_NAME):
        others = (View(each) for each in store.all_in(kinds.POD, pod.namespace) if not finished(each))
        members = [each for each in others if (each.labels | each.annotations).get(POD_GROUP_NAME) == group]
        size = pod.annotations.get(POD_GROUP_SIZE, "")
        if size.isdecimal() and len(members) < int(size) and not start.cluster.queues.workload_of(pod.ref):
            text = f"Kueue waits for all {size} pods of its group {group}, and only {len(members)} exist"
            return Finding(
                "GroupIncomplete", text, f"Create the other {counted(int(size) - len(members), 'pod')}"
            )
    return queue_cause(start, pod, [PodSet(each.manifest, 1) for each in members])


def queue_cause(start: Start, subject: View, sets: Sequence[PodSet], queued: Queued | None = None) -> Finding:
    """Returns why Kueue holds a workload or a pod. `queued` is its owner's Workload, if it has none."""
    queues = start.cluster.queues
    if queued := queued or queues.workload_of(subject.ref):
        written = queued.spec["podSets"]
        sets = [PodSet(each["template"], each.get("minCount", each.get("count", 1))) for each in written]
    sets = [each for each in sets if each.size]
    admission = Admitting(queues, subject, sets, queued).assess()
    found = (
        (queued and _own_state(queued))
        or admission.obstacle
        or _unexplained(start, subject, admission, queued)
    )
    details = list(found.details)
    if queued and (said := condition(queued.manifest, "QuotaReserved").get("message")):
        details.append(f"Kueue says of its Workload {queued.name}: {quoted(said)}")
    if admission.queue and queued and (ahead := _ahead(start, admission, queued)):
        details.append(f"Ahead of it in {admission.queue}: {listed([each.owner for each in ahead])}.")
    if len(admission.flavors) == len(sets) or admission.queue is None:
        details += _fit_once_admitted(start, subject, sets, admission)
    return replace(found, details=details, since=created_at(subject.manifest))


def suspended_child_cause(start: Start, child: View, status: StatusEvidence) -> Finding | None:
    """Returns a finding if only an Event shows that Kueue holds an object for the sake of its owner."""
    events = status.events_of(child.manifest, child.kind)
    said = [each for each in events if each.reason == "Suspended" and "kueue" in each.reporter]
    if not said or (owner := controller_of(child.manifest)) is None:
        return None
    if queued := start.cluster.queues.workload_of(owner):
        return None if queued.holder else queue_cause(start, child, [], queued)
    return Finding(
        "Queued",
        f"Kueue keeps {child.ref} suspended until {owner} is admitted, and no Workload for that "
        f"{owner.kind} was seen",
        f"If {owner} lacks the label {QUEUE_LABEL}, create it again with that label. If Kueue should not "
        "manage it, check manageJobsWithoutQueueName and managedJobsNamespaceSelector "
        "in Kueue's configuration",
        [
            f"Kueue says{status.ago(said[-1].time)}: {quoted(said[-1].message)}",
            "Setting spec.suspend to false does not help, because Kueue sets it again.",
        ],
        since=created_at(child.manifest),
    )


def _own_state(queued: Queued) -> Finding | None:
    if not queued.spec.get("active", True):
        why = condition(queued.manifest, "Evicted").get("message")
        patch = json.dumps({"spec": {"active": True}})
        words = "kubectl", "patch", "workloads.kueue.x-k8s.io", queued.name, "-n", queued.namespace
        return Finding(
            "WorkloadInactive",
            (
                f"Kueue will not admit it, since its Workload {queued.name} "
                f"is deactivated{f': {why}' * bool(why)}"
            ),
            "To let it run, set spec.active to true on that Workload",
            command=shell_words(*words, "--type=merge", "-p", patch),
        )
    if not queued.holder:
        return None
    checks = [each for each in queued.status.get("admissionChecks", ()) if each["state"] != "Ready"]
    if checks and not holds(queued.manifest, "Admitted"):
        said = f": {quoted(checks[0]['message'])}" if checks[0].get("message") else ""
        text = (
            "it has quota in Kueue, and its admission check "
            f"{checks[0]['name']} is {checks[0]['state']}{said}"
        )
        return Finding("AdmissionCheck", text, "Look at the controller behind that AdmissionCheck")
    return Finding(
        "Queued", "Kueue has admitted it, and has not let it start yet", "If this continues, read Kueue's log"
    )


def _ahead(start: Start, admission: Admission, queued: Queued) -> list[Queued]:
    assert admission.queue is not None
    waiting = start.cluster.queues.waiting_in(admission.queue)
    return waiting[: waiting.index(queued)] if queued in waiting else []


def _unexplained(start: Start, subject: View, admission: Admission, queued: Queued | None) -> Finding:
    queue, name = admission.queue, subject.labels.get(QUEUE_LABEL, "")
    is_strict = queue and queue.spec.get("queueingStrategy") == "StrictFIFO"
    if queue and queued and is_strict and (ahead := _ahead(start, admission, queued)):
        patch = json.dumps({"spec": {"queueingStrategy": "BestEffortFIFO"}})
        return Finding(
            "BehindInQueue",
            f"it waits in Kueue behind {ahead[0].owner}: {queue} has quota for it, but is StrictFIFO",
            f"Get {ahead[0].owner} admitted, or set queueingStrategy: "
            "BestEffortFIFO in the ClusterQueue so that others can pass",
            command=shell_words("kubectl", "patch", "clusterqueue", queue.name, "--type=merge", "-p", patch),
        )
    if queued and (said := condition(queued.manifest, "QuotaReserved").get("message")):
        return Finding(
            "Queued", f"it waits in Kueue, which says {quoted(said)}", "Correct what Kueue's message reports"
        )
    if queue:
        text = f"it waits for Kueue, though {queue} has quota for it"
        return Finding(
            "Queued", text, "If this continues, check that Kueue is running and handles this kind of object"
        )
    text = (
        f"it waits for Kueue to admit it from the queue {name}; "
        "we cannot tell why, as its queues were not seen"
    )
    command = shell_words("kubectl", "describe", "workloads.kueue.x-k8s.io", "-n", subject.namespace)
    return Finding("Queued", text, f"Read its Workload with: {command}")


def _fit_once_admitted(
    start: Start, subject: View, sets: Sequence[PodSet], admission: Admission
) -> Iterator[str]:
    """The workloads that hold its quota are taken to have gone by then."""
    store, scheduler = start.store, start.cluster.scheduler
    if not scheduler.cluster.nodes or sum(each.size for each in sets) > _MOST_TRIED:
        return
    owners = {owner for each in admission.holders for owner in each.owners()}
    pods = store.all(kinds.POD) if owners else ()
    leaving = [View(pod).uid for pod in pods if {View(pod).ref, start.ownership.top(pod)} & owners]
    placed, total = 0, sum(each.size for each in sets)
    with scheduler.cluster.supposing(absent=leaving):
        for index, each in enumerate(sets):
            sample = sample_of(store, subject.namespace, subject.name, each.template)
            sample = with_flavors(sample, admission.flavors[index] if admission.flavors else ())
            for _ in range(each.size):
                pod = pod_of(
                    sample | {"metadata": sample["metadata"] | {"uid": f"admitted-{placed}"}}, store.features
                )
                decision = Probe(scheduler, pod, without=(), call_extenders=False, seed=0).attempt(
                    pod, preempt=False
                )
                if not decision.node:
                    prospect = prospect_of(start.supply, store, pod) if start.supply else None
                    more = (
                        f" {prospect.pool.autoscaler} may add a node."
                        if prospect and prospect.request
                        else ""
                    )
                    fitting = f"only {placed}" if placed else "none"
                    yield (
                        f"Once admitted, {fitting} of its {counted(total, 'pod')} would fit: "
                        f"{decision.message}{more}"
                    )
                    return
                scheduler.cluster.put_pod(pod.on(decision.node))
                placed += 1
    yield f"Once admitted, its {counted(total, 'pod')} would fit the nodes."
