"""The preemption that a pod has already carried out: its summary has the counts, and Events the names."""

from debug_scheduler.annotations.summary import Choice
from debug_scheduler.cluster.budgets import Budgets
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.explanation.recorded import recorded_choice
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.explanation.status.victims import node_named, preempted_by
from debug_scheduler.model.words import counted, listed
from debug_scheduler.reports.explanation import Preemption, Victim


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
        why_victims=f"Only pods below its priority ({pod.priority}) could go, and only those in its way.",
        why_node=choice.why_node,
        broken_budgets=sorted(budgets) if is_certain else [],
        candidates=choice.candidates,
        evicted=names,
        victim_count=count,
        violations=choice.violations,
    )
