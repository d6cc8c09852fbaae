"""A preemption that has happened, as its victims and the preemptor show it."""

import re

from debug_scheduler.annotations.summary import Choice, read_summary
from debug_scheduler.cluster.budgets import Budgets
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.explanation.recorded import recorded_choice
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import Event, PodFacts
from debug_scheduler.model import kinds
from debug_scheduler.model.words import counted, listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.reports.explanation import Preemption, Victim

# Kubernetes has named the preemptor as NAMESPACE/NAME, then as "a pod", and now by its UID.
_MESSAGE = re.compile(r"Preempted by (?:a pod|podgroup \S+|(?:pod )?(?P<by>\S+)) on node (?P<node>\S+)")
_BY_GROUP = "Preempted by podgroup "  # From 1.36.
_NEXT_STEP = "To keep such a pod, give it a higher priority, or add room for both."


def preemptor_named(event: Event) -> set[str]:
    """The UID, NAMESPACE/NAME or both."""
    if event.message.startswith(_BY_GROUP):
        return set()
    said, related = _MESSAGE.match(event.message), event.related
    names = {said["by"] if said else "", related.uid, related.name and f"{related.namespace}/{related.name}"}
    return set(filter(None, names))


def node_named(event: Event) -> str:
    said = _MESSAGE.match(event.message)
    return said["node"] if said else ""


def preempted_by(pod: PodFacts, evidence: StatusEvidence) -> list[Event]:
    """One Event for each of its victims."""
    by_victim = {}
    for event in evidence.events_with("Preempted"):
        names = preemptor_named(event)
        is_by_name = names == {str(pod)} and (event.time or 0) >= (pod.created or 0)
        if pod.uid in names or is_by_name:
            by_victim[event.involved_object] = event
    return list(by_victim.values())


def preemption_of(victim: PodFacts | None, event: Event | None, evidence: StatusEvidence) -> Finding:
    """`victim` is None once it has been deleted."""
    node = (node_named(event) if event else "") or (victim.node if victim else "")
    preemptor = _named_preemptor(event, evidence) if event else None
    who = str(preemptor) if preemptor else ""
    if not who and event and event.related.name:
        kind = "the PodGroup " if event.message.startswith(_BY_GROUP) else ""
        who = f"{kind}{event.related.namespace}/{event.related.name}"
    if not who and victim and (preemptor := _nominated_preemptor(victim, evidence)):
        who = f"a pod of higher priority, probably {preemptor}"
    when = evidence.ago(event.time) if event else ""
    where = f" on {node}" if node else ""
    headline = f"was preempted{where}{when} to make room for {who or 'a pod of higher priority'}"
    if preemptor:
        details = _reasons(victim, preemptor, node)
    elif event and (names := preemptor_named(event)):
        details = [f"The preemptor ({min(names)}) is gone, or cannot be seen."]
    else:
        details = []
    return Finding("Preempted", next_step=_NEXT_STEP, details=details, node=node, headline=headline)


def _named_preemptor(event: Event, evidence: StatusEvidence) -> PodFacts | None:
    names = preemptor_named(event)
    if uids := [name for name in names if "/" not in name]:
        return next(iter(evidence.pods_by("uid", lambda pod: pod["metadata"].get("uid"), uids[0])), None)
    namespace, _, name = min(names, default="").partition("/")
    found = evidence.objects.get(kinds.POD, name, namespace)
    return PodFacts(found) if found else None


def _nominated_preemptor(victim: PodFacts, evidence: StatusEvidence) -> PodFacts | None:
    nominees = evidence.pods_by(
        "nominee", lambda p: p.get("status", {}).get("nominatedNodeName"), victim.node
    )
    higher = [pod for pod in nominees if pod.priority > victim.priority and not pod.node]
    return higher[0] if len(higher) == 1 else None


def _reasons(victim: PodFacts | None, preemptor: PodFacts, node: str) -> list[str]:
    against = f", against this pod's {victim.priority}" if victim else ""
    reasons = [f"{preemptor} did not fit on any node, and has priority {preemptor.priority}{against}."]
    summary = read_summary(preemptor.annotations)
    if summary and (choice := summary.preemption) and choice.node == node:
        reasons.append(choice.why_node)
        if choice.violations:
            reasons.append("That preemption broke a disruption budget, which does not stop a scheduler.")
    return reasons


def past_preemption(pod: PodFacts, cluster: Cluster, evidence: StatusEvidence) -> Preemption | None:
    choice, events = recorded_choice(pod.annotations), preempted_by(pod, evidence)
    if choice is None and not events:
        return None
    node = choice.node if choice else node_named(events[-1]) or pod.node
    subjects = [event.involved_object for event in events if node_named(event) in (node, "")]
    marked = [other for other in cluster.pods_on(node) if other.preempted and other.terminating]
    leaving = {str(other): other.priority for other in marked if other.priority < pod.priority}
    names = sorted(f"{subject.namespace}/{subject.name}" for subject in subjects)
    if not names and choice and not pod.node and len(leaving) <= choice.victims:
        names = sorted(leaving)
    choice = choice or Choice(node, len(names))
    count, levels = max(choice.victims, len(names)), sorted(set(choice.priorities))
    # A deleted victim's priority is known only if they all had the same.
    shared = dict.fromkeys(names, levels[0]) if len(levels) == 1 and count == choice.victims else {}
    priorities = shared | leaving
    who = listed(names, count) if names else counted(count, "pod")
    of_priority = f" (priority {listed([str(level) for level in levels])})" if levels else ""
    breaking = ", which broke a disruption budget" if choice.violations else ""
    # Which budget it was shows only while the victims, and so their labels, are there.
    covering = cluster.index(Budgets).covering
    budgets = {"/".join(budget.key) for other in marked if str(other) in names for budget in covering(other)}
    is_certain = (
        choice.violations and len(budgets) == 1 and leaving.keys() >= set(names) and len(names) == count
    )
    return Preemption(
        basis="record",
        text=f"It preempted {who}{of_priority} on {node}{breaking}.",
        node=node,
        victims=[Victim(pod=name, priority=priorities[name]) for name in names if name in priorities],
        why_victims=(
            f"Only pods with a priority below {pod.priority} could be evicted, "
            "and only those that were in its way."
        ),
        why_node=choice.why_node,
        broken_budgets=sorted(budgets) if is_certain else [],
        candidates=choice.candidates,
        evicted=names,
        victim_count=count,
        violations=choice.violations,
    )
