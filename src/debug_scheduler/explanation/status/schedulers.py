"""Whether anything serves a scheduler name: Leases, Events, other pods, and the scheduler's own pods."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model import kinds
from debug_scheduler.objects.clock import seconds_of
from debug_scheduler.workloads.registry import workloads_in

DEFAULT = "default-scheduler"
_LEASE_SLACK_SECONDS = 60  # Listing a large cluster takes a while.


@dataclass
class Signs:
    """Each text is a sentence without its full stop."""

    alive: list[str] = field(default_factory=list)
    down: list[str] = field(default_factory=list)
    has_answered: bool = False  # For some pod, at some time.
    last_answer: float | None = None


def signs_of(name: str, evidence: StatusEvidence) -> Signs:
    return evidence.once(("scheduler", name), lambda: _gather(name, evidence))


def _gather(name: str, evidence: StatusEvidence) -> Signs:
    answers = _answers(evidence)
    signs = Signs(has_answered=name in answers, last_answer=answers.get(name) or None)
    own_name = "kube-scheduler" if name == DEFAULT else name
    for lease in evidence.objects.all(kinds.LEASE):
        if lease["metadata"]["name"] in (own_name, f"{own_name}-scheduler"):
            _read_lease(lease, signs, evidence)
    if signs.alive:
        return signs
    program = own_name if "scheduler" in own_name else f"{own_name}-scheduler"
    pods = evidence.pods_named_like(lambda pod_name: pod_name == program or f"{program}-" in pod_name)
    if (running := next(filter(is_working, pods), None)) and not signs.down:
        signs.alive.append(f"The pod {running} is running")
    elif pods and not running:
        signs.down.append(f"Its pod {pods[0]} is {state_of(pods[0])}")
    elif not pods:
        signs.down += [
            f"The {workload.ref} has no pod"
            for workload in workloads_in(evidence.objects)
            if workload.name == program
        ]
    return signs


def _read_lease(lease: Manifest, signs: Signs, evidence: StatusEvidence) -> None:
    spec, metadata = lease.get("spec", {}), lease["metadata"]
    title, renewed = (
        f"Its Lease {metadata['namespace']}/{metadata['name']}",
        seconds_of(spec.get("renewTime")),
    )
    if not spec.get("holderIdentity"):
        signs.down.append(f"{title} has no holder")
    elif evidence.is_older(renewed, spec.get("leaseDurationSeconds", 15) + _LEASE_SLACK_SECONDS):
        signs.down.append(f"{title} was last renewed{evidence.ago(renewed)}")
    else:
        signs.alive.append(f"{title} is being renewed")


def is_working(pod: PodFacts) -> bool:
    return state_of(pod) == "Running"


def state_of(pod: PodFacts) -> str:
    """Of a component's pod. The engine's records have no phase, and are taken to run."""
    for container in pod.status.containers:
        if container.state.waiting and container.state.waiting.reason:
            return f"in {container.state.waiting.reason}"
    if pod.status.phase == "Running" and pod.status.condition("Ready").status == "False":
        return "not ready"
    return pod.status.phase or "Running"


def _answers(evidence: StatusEvidence) -> dict[str, float]:
    """When each scheduler last placed a pod or turned one down; 0 if it has, at an unknown time."""

    def gather() -> dict[str, float]:
        latest: dict[str, str] = {}  # The API's times sort as text.
        for pod in evidence.objects.all(kinds.POD):
            spec, times = pod["spec"], [""] if pod["spec"].get("nodeName") else []
            for condition in pod.get("status", {}).get("conditions") or ():
                if condition.get("type") == "PodScheduled" and condition.get("reason") != "SchedulingGated":
                    times.append(str(condition.get("lastTransitionTime") or ""))
            if times:
                name = spec.get("schedulerName") or DEFAULT
                latest[name] = max(latest.get(name, ""), *times)
        answers = {name: seconds_of(time) or 0.0 for name, time in latest.items()}
        for event in (*evidence.events_with("Scheduled"), *evidence.events_with("FailedScheduling")):
            if event.is_from_scheduler and event.reporter:
                answers[event.reporter] = max(answers.get(event.reporter, 0.0), event.time or 0.0)
        return answers

    return evidence.once("answers", gather)


def probably_meant(name: str, evidence: StatusEvidence) -> str | None:
    """A served name that this one is a slip for. Sharing the word "scheduler" does not make two alike."""
    if name in ("kube-scheduler", "scheduler"):
        return DEFAULT

    def stem(text: str) -> str:
        return re.sub(r"[-_.]|sch[a-z]{3,5}r", "", text.lower())

    leases = [lease["metadata"]["name"] for lease in evidence.objects.all(kinds.LEASE)]
    served = {DEFAULT, *_answers(evidence), *(lease for lease in leases if lease.endswith("-scheduler"))}
    others = served - {name, "kube-scheduler"}
    likeness = ((SequenceMatcher(None, stem(name), stem(other)).ratio(), other) for other in others)
    ratio, best = max(likeness, default=(0, ""))
    return best if ratio >= 0.8 else None
