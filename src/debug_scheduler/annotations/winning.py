"""One sentence on why a node won, for the `Scheduled` Event."""

from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.trace import Trace
from debug_scheduler.model.words import counted


def why_it_won(decision: Decision, *, hides_other_nodes: bool) -> str:
    trace = decision.trace
    if trace.totals is None or len(trace.scored) < 2:
        if decision.pod.nominated_node == decision.node:
            return "The pod had been nominated for that node."
        return "It was the only node that passed the filters."
    among = f"of the {len(trace.scored):,} nodes that were scored"
    if trace.ties > 1:
        others = counted(trace.ties - 1, "other")
        return f"It shared the best score {among} with {others}, and the tie was broken at random."
    first, second = trace.ranking(2)
    mostly = f"mostly for {_greatest_lead(trace, first, second)}"
    if hides_other_nodes:
        return f"It was the best {among}, {mostly}."
    totals = f"{trace.totals[first]} points against {trace.totals[second]}"
    return f"It was the best {among}, with {totals} for {trace.names[trace.scored[second]]}, {mostly}."


def _greatest_lead(trace: Trace, first: int, second: int) -> str:
    leads = {
        plugin: (int(scores.normalized[first]) - int(scores.normalized[second])) * scores.weight
        for plugin, scores in trace.scores.items()
    }
    if trace.extender_scores:  # An extender's URL is not for every reader of a pod's Events.
        leads["an extender"] = sum(int(each[first] - each[second]) for each in trace.extender_scores.values())
    return max(leads, key=leads.__getitem__)
