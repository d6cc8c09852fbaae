"""The answer in a sentence, and what it rests on."""

from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import counted, listed, sentence
from debug_scheduler.reports.explanation import Explanation, Filtering, RootCause

_SOURCES = {
    "trace": "the scheduler's full trace",
    "annotations": "the scheduler's annotations",
    "simulator": "kube-scheduler-simulator's annotations",
    "condition": "the pod's status",
}


def verdict(result: Explanation, pod: Pod, error: str) -> str:
    preemption, filtering = result.preemption, result.filtering
    match result.state:
        case "placed" if filtering is None:
            return (
                f"{pod} is on {result.node}. We cannot tell why, "
                "because there is no record and the input has no nodes."
            )
        case "placed" if result.basis == "record":
            return f"{pod} is on {result.node}, {_standing(result)}."
        case "placed":
            return f"{pod} is on {result.node}, {_standing_now(result)}."
        case "fits":
            return f"{pod} would go to {result.node}, {_standing(result)}."
        case "gated" if result.gate and result.gate.names:
            gates = f"gate{'s' if result.gate.names[1:] else ''} {listed(result.gate.names)}"
            return f"{pod} is Pending: it is not tried until someone removes its scheduling {gates}."
        case "gated" if result.gate:
            return sentence(f"{pod} is Pending: {result.gate.plugin} holds it back: {result.gate.message}")
        case "error":
            return sentence(f"{pod} is Pending because of an error: {error}")
        case "ended":
            return f"{pod} {'is being deleted' if pod.terminating else 'has ended'}, and never had a node."
        case "preempting" if preemption and preemption.victims:
            victims = listed([victim.pod for victim in preemption.victims])
            budgets = preemption.broken_budgets
            breaking = f", which breaks the disruption budget {listed(budgets)}" if budgets else ""
            if not preemption.why_node:
                return f"{pod} is Pending: it waits for the preempted {victims} to leave {result.node}."
            return f"{pod} fits nowhere, but gets {result.node} by evicting {victims}{breaking}."
        case "preempting":
            return f"{pod} is Pending: it waits for evicted pods to leave {result.node}."
    if result.node:
        return f"{pod} is Pending, though by this check it would now fit on {result.node}."
    if result.root_cause:
        return sentence(f"{pod} is Pending: {result.root_cause.text}")
    if filtering is not None and filtering.causes and not filtering.feasible:
        return f"{pod} is Pending: {_obstacles(filtering)}."
    if result.history and result.basis == "record" and result.history[-1].outcome != "scheduled":
        return sentence(f"{pod} is Pending: {result.history[-1].text}")
    if result.record:
        what = "rejected it" if result.record.message else "has not bound it"
        return f"{pod} is Pending: its scheduler {what}."
    return f"{pod} is Pending. We cannot tell why without permission to list nodes."


def plain_cause(result: Explanation, error: str) -> RootCause | None:
    """For a stuck pod whose causes could not be followed: only a record, or an error, tells of them."""
    if result.state == "error":
        return RootCause(code="SchedulerError", text=f"its attempts end in an error: {error}")
    if result.state not in ("pending", "gated"):
        return None
    if result.filtering and result.filtering.causes and not result.filtering.feasible:
        return RootCause(code=result.filtering.causes[0].code, text=_obstacles(result.filtering))
    return None


def _obstacles(filtering: Filtering) -> str:
    total, causes = filtering.total, filtering.causes
    everywhere = {1: "the only node", 2: "both nodes"}.get(total, f"all {total:,} nodes")
    parts = [
        f"{c.title} ({everywhere if c.nodes == total else f'{c.nodes:,} of {total:,} nodes'})" for c in causes
    ]
    return "; ".join([*parts[:3], *([f"and {counted(len(parts) - 3, 'more cause')}"] if parts[3:] else [])])


def _standing(result: Explanation) -> str:
    ranking, filtering = result.ranking, result.filtering
    fit = "passed the filters" if result.basis == "record" else "fit"
    if ranking is None:
        if filtering and filtering.feasible > 1:
            return f"one of {filtering.feasible:,} nodes that {fit}"
        was_promised = len(result.history) > 1 and result.history[-2].node == result.node
        if was_promised and result.history[-2].outcome == "unschedulable":
            return "where it had made room by preemption"
        return f"the only node that {'fits' if fit == 'fit' else fit}"
    if ranking.ties > 1:
        return f"picked at random from {ranking.ties:,} nodes that share the best score"
    return f"the best of the {ranking.scored:,} nodes that {fit}"


def _standing_now(result: Explanation) -> str:
    own = next((n for n in result.ranking.nodes if n.name == result.node), None) if result.ranking else None
    if result.ranking is None or own is None:
        fits = result.filtering and any(r.name == result.node and r.fits for r in result.filtering.rows)
        return "the only node that fits it now" if fits else "where it would not be placed now"
    if own.rank == 1:
        tied = f", level with {counted(result.ranking.ties - 1, 'other')}" if result.ranking.ties > 1 else ""
        return f"which is the best of the {result.ranking.scored:,} nodes that fit it now{tied}"
    return f"which ranks {own.rank:,} of the {result.ranking.scored:,} nodes that fit it now"


def why_there(result: Explanation) -> str:
    """Returns why a pod got its node, from an explanation of the moment at which it was bound."""
    ranking = result.ranking
    own = next((each for each in ranking.nodes if each.name == result.node), None) if ranking else None
    rows = result.filtering.rows if result.filtering else ()
    if ranking and own and own.rank > 1:
        return (
            f"We cannot tell why: {own.name} ranks {own.rank:,} of the {ranking.scored:,} nodes that fit. "
            "The scheduler may have scored only some nodes, had other pods in flight, or had other settings."
        )
    if result.basis != "record" and not own and not any(row.name == result.node and row.fits for row in rows):
        return f"We cannot tell why: by the rules that we can check, it did not fit on {result.node}."
    margin = f" {ranking.margin.text}" if ranking and ranking.margin and ranking.margin.points else ""
    standing = _standing(result).replace("that fits", "that fit")
    return f"It went to {result.node}, {standing}.{margin}"


def basis_text(result: Explanation) -> str:
    record = result.record
    if result.basis == "record" and record is not None:
        when = f" at {record.time}" if record.time else ""
        cut = (
            "" if record.detail == "full" or record.source == "condition" else ", which list only some nodes"
        )
        return f"A record of what was decided{when}, from {_SOURCES[record.source]}{cut}."
    if result.state == "placed":
        return "A reconstruction from the current cluster, since the placement was not recorded."
    return "A reconstruction from the current cluster."
