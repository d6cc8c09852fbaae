"""The verdict in a few sentences. Whatever it could not check is among them."""

from collections import Counter
from collections.abc import Iterator

from debug_scheduler.model.words import capitalised, counted, listed
from debug_scheduler.reports.verdict import AddedNode, Nodes, Problem, Unchecked, Verdict

_OPENINGS = {"passes": "Passes", "fails": "Fails", "mayFail": "May stall"}
_CAVEATS = {
    "no": "The API server was not asked, and may still refuse it",
    "partly": "The API server was not asked about all of it",
}


def headline(verdict: Verdict, *, is_played_once: bool) -> str:
    opening = _OPENINGS[verdict.outcome]
    if verdict.outcome == "mayFail" and "stall" not in verdict.reasons:
        opening = "May fail"
    if verdict.outcome == "passes" and (verdict.unchecked or verdict.absent_kinds):
        opening = "Passes as far as it was checked"
    parts = list(_troubles(verdict)) or list(_successes(verdict))
    is_in_doubt = verdict.outcome == "mayFail" and not verdict.failed_runs
    sentences = [
        f"{opening}: {'; '.join(parts)}",
        *additions([each for each in verdict.added_nodes if not each.doubt]),
        *_costs(verdict),
        *doubts(
            [each for each in verdict.unchecked if not (is_in_doubt and each.counts)], verdict.absent_kinds
        ),
        *filter(None, [server_caveat(verdict)]),
    ]
    if verdict.outcome == "mayFail" and 0 < verdict.failed_runs < verdict.runs:
        sentences.insert(
            1, f"It depends on ties and timing: {verdict.failed_runs} of {verdict.runs} runs end this way"
        )
    if is_played_once and verdict.outcome == "passes":
        sentences.append("It was simulated once, and other tie-breaks may give another result")
    return " ".join(f"{capitalised(each)}." for each in sentences)


def server_caveat(verdict: Verdict) -> str:
    """Returns a sentence without its full stop, for a pass that no dry run confirms."""
    return _CAVEATS.get(verdict.server_asked or "", "") if verdict.passes else ""


def name_of(problem: Problem) -> str:
    return f"{problem.namespace}/{problem.name}".removeprefix("/")


def _troubles(verdict: Verdict) -> Iterator[str]:
    problems = [each for each in verdict.problems if each.counts]
    nodes, rolling = (
        verdict.nodes,
        [(r.kind, r.namespace, r.name) for r in verdict.rollouts if r.state == "stalled"],
    )
    if problems and nodes.one_at_a_time and nodes.emptied < len(nodes.drained):
        name = nodes.drained[nodes.emptied]
        yield f"the upgrade stops at {name}, node {nodes.emptied + 1} of {len(nodes.drained)}"
    if blocking := [name_of(each) for each in problems if each.stage == "drain"]:
        yield f"the drain cannot evict {listed(blocking)}"
    stalled = [
        each
        for each in problems
        if (each.kind, each.namespace, each.name) in rolling and each.stage != "drain" and each.count
    ]
    if names := list(dict.fromkeys(map(name_of, stalled))):
        yield f"the rollout of {listed(names)} stalls"
    others = [each for each in problems if each not in stalled]
    for stage, one, many in (
        ("unscheduled", "finds no node", "find no node"),
        ("refused", "is refused", "are refused"),
        ("waiting", "is not replaced", "are not replaced"),
        ("placed", "does not start", "do not start"),
    ):
        if found := [each for each in others if each.stage == stage and each.count]:
            total, names = sum(each.count for each in found), list(map(name_of, found))
            is_bare = all(each.kind == "Pod" for each in found)
            subject = listed(names) if is_bare else f"{counted(total, 'pod')} of {listed(names)}"
            yield f"{subject} {one if total == 1 else many}"
    if rejected := [f"{each.kind} {name_of(each)}" for each in others if not each.count]:
        yield f"{listed(rejected)} {'are' if rejected[1:] else 'is'} refused"
    unsimulated = [each.what for each in verdict.unchecked if each.counts]
    if "autoscaler" in verdict.reasons:
        yield next(each.doubt for each in verdict.added_nodes if each.doubt)
    if verdict.outcome == "mayFail" and not verdict.failed_runs and "unchecked" in verdict.reasons:
        yield f"{listed(unsimulated)} could make pods, which were not simulated"
    elif asked := [reason for reason in verdict.reasons if reason not in ("stall", "autoscaler")]:
        yield f"it meets --fail-on {','.join(asked)}"


def _successes(verdict: Verdict) -> Iterator[str]:
    parts = list(_of_nodes(verdict.nodes))
    if done := [f"{each.namespace}/{each.name}" for each in verdict.rollouts if each.state == "complete"]:
        parts.insert(0, f"the rollout of {listed(done)} completes")
    if same := [f"{each.namespace}/{each.name}" for each in verdict.rollouts if each.state == "unchanged"]:
        parts.append(f"{listed(same)} {'are' if same[1:] else 'is'} unchanged")
    yield from parts or [
        "no new pod is left without a node" if verdict.problems else "no pod is left without a node"
    ]


def _of_nodes(nodes: Nodes) -> Iterator[str]:
    if nodes.removed:
        yield f"the pods of {counted(len(nodes.removed), 'removed node')} fit elsewhere"
    if nodes.lost:
        yield f"every workload recovers from the loss of {counted(len(nodes.lost), 'node')}"
    if nodes.drained:
        manner = " one at a time" * nodes.one_at_a_time
        evictions = counted(nodes.evictions, "eviction")
        yield f"{counted(len(nodes.drained), 'node')} can be drained{manner}, with {evictions}"


def additions(nodes: list[AddedNode]) -> Iterator[str]:
    """Yields a sentence without its full stop for each autoscaler."""
    for who in dict.fromkeys(each.autoscaler for each in nodes):
        pools = Counter(each.pool for each in nodes if each.autoscaler == who)
        kind = "NodePool" if who == "Karpenter" else "node group"
        added = listed([f"{counted(count, 'node')} to {kind} {name}" for name, count in pools.items()])
        yield f"{who} would add {added}"


def _costs(verdict: Verdict) -> Iterator[str]:
    costs = []
    if verdict.preempted:
        costs.append(f"preempts {counted(len(verdict.preempted), 'pod')}")
    for verb, is_certain in (("breaks", True), ("may break", False)):
        budgets = [b for b in verdict.broken_budgets if (b.runs == verdict.runs) == is_certain]
        if names := [f"{each.namespace}/{each.name}" for each in budgets]:
            costs.append(f"{verb} the budget{'s' * bool(names[1:])} {listed(names)}")
    if verdict.deleted:
        costs.append(f"deletes {listed(verdict.deleted)}")
    if verdict.lost_pods:
        costs.append(f"loses {counted(len(verdict.lost_pods), 'pod')} that nothing recreates")
    if verdict.lost_local_data:
        costs.append(f"loses the local data of {counted(len(verdict.lost_local_data), 'pod')}")
    if costs:
        yield f"it {listed(costs, most=5)}"
    if ignored := sum(each.count for each in verdict.problems if not each.counts):
        yield f"left out: {counted(ignored, 'pod')} already stuck"


def doubts(unchecked: list[Unchecked], absent_kinds: list[str]) -> Iterator[str]:
    if unchecked:
        yield f"not checked: {listed(list(dict.fromkeys(each.what for each in unchecked)))}"
    if absent_kinds:
        yield f"the input does not show {listed([f'{kind}s' for kind in absent_kinds])}"
