"""Who is evicted and why, or why evicting does not help."""

from debug_scheduler.cluster.budgets import Budgets
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.framework.trace import Candidate, Trace
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import amount, counted, listed
from debug_scheduler.reports.explanation import Basis, Preemption, Victim


def eviction_of(trace: Trace, pod: Pod, cluster: Cluster, basis: Basis) -> Preemption | None:
    if trace.preemption is None:
        return None
    chosen, candidates, criterion, runner_up = trace.preemption
    victims = [
        Victim(
            pod=str(victim),
            priority=victim.priority,
            frees={r: amount(r, a) for r, a in victim.demand.requests.items() if r in pod.demand.requests},
            broken_budgets=_broken_budgets(cluster, chosen, victim),
        )
        for victim in chosen.victims
    ]
    names = listed([victim.pod for victim in victims])
    why_node = f"{chosen.node} is the only node where evicting pods makes room."
    if runner_up is not None:
        rival = listed([f"{victim} (priority {victim.priority})" for victim in runner_up.victims])
        why_node = (
            f"Of {counted(candidates, 'possible node')}, {criterion}. "
            f"On {runner_up.node} it would be {rival}."
        )
    return Preemption(
        basis=basis,
        text=f"Evicting {names} from {chosen.node} makes room.",
        node=chosen.node,
        victims=victims,
        why_victims=(
            f"Their priorities are below the pod's ({pod.priority}), "
            "and the pod does not fit if any of them stays."
        )
        if victims[1:]
        else f"Its priority is below the pod's ({pod.priority}), and the pod does not fit if it stays.",
        why_node=why_node,
        broken_budgets=sorted({budget for victim in victims for budget in victim.broken_budgets}),
        candidates=candidates,
    )


def _broken_budgets(cluster: Cluster, chosen: Candidate, victim: Pod) -> list[str]:
    if victim not in chosen.violating:
        return []
    covering = cluster.index(Budgets).covering
    drawn = [budget.key for each in chosen.victims for budget in covering(each)]
    budgets = covering(victim)
    overdrawn = [b for b in budgets if drawn.count(b.key) > b.status.disruptions_allowed]
    return sorted("/".join(budget.key) for budget in overdrawn or budgets)


def awaited_evictions(pod: Pod, node: str, cluster: Cluster) -> Preemption | None:
    """For a pod that has already preempted, and waits for its victims to stop."""
    row = cluster.nodes.row_of.get(node)
    leaving = [
        Victim(pod=str(other), priority=other.priority)
        for other in (() if row is None else cluster.nodes.pods[row].values())
        if other.priority < pod.priority
        and ((other.terminating and other.preempted) or other.uid in cluster.evicting)
    ]
    if not leaving:
        return None
    text = f"The pod is nominated for {node}, and waits for {listed([v.pod for v in leaving])} to stop."
    return Preemption(basis="reconstruction", text=text, node=node, victims=leaving)


def no_eviction(trace: Trace, pod: Pod, cluster: Cluster) -> Preemption:
    if not trace.post_filtered:
        text = "This scheduler does not preempt."
    elif not pod.spec.may_preempt:
        text = "The pod cannot evict others, because its preemptionPolicy is Never."
    elif trace.screening is None or not trace.screening.resolvable().any():
        text = "Evicting pods would not help."
    elif not any(
        other.priority < pod.priority
        for row in trace.screening.resolvable().nonzero()[0].tolist()
        for other in cluster.nodes.pods[row].values()
    ):
        text = f"No pod in its way has a priority below its own ({pod.priority})."
    else:
        text = f"Evicting every pod of a priority below its own ({pod.priority}) would not be enough."
    return Preemption(basis="reconstruction", text=text)
