"""The two plans: to grow, and to shrink."""

from collections import Counter

from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.rehearsal.judging import judge
from debug_scheduler.explanation.status import classify
from debug_scheduler.explanation.triage.grouping import grouped
from debug_scheduler.model.words import capitalised, counted, listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import is_reported_on
from debug_scheduler.objects.store import Ref, Source
from debug_scheduler.reports.headline import additions, doubts, name_of
from debug_scheduler.reports.plan import Addition, Plan, PlannedNode
from debug_scheduler.reports.verdict import Problem
from debug_scheduler.simulator.driver import Progress
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.start import Start
from debug_scheduler.whatif.planning.adding import nodes_to_add
from debug_scheduler.whatif.planning.packing import Checker
from debug_scheduler.whatif.planning.removing import nodes_to_remove
from debug_scheduler.whatif.planning.room import Place, places_of, room_of


def plan(
    start: Start,
    *,
    removes: bool = False,
    pool_label: str | None = None,
    seed: int | None = None,
    progress: Progress = lambda _: None,
) -> Plan:
    places = places_of(start.store, pool_label)
    causes = _hold_back(start)
    checker = Checker(start, seed, progress)
    if removes:
        removal = nodes_to_remove(checker, places)
        runs, verdict = removal.runs, judge(removal.runs, explains=False)
    else:
        counts, runs = nodes_to_add(checker, places)
        progress("Explaining the pods that are left")
        verdict = judge(runs, seed=seed)
    run = runs.shown[0]
    start.cluster.end_run()
    new = (run.pods[uid] for uid in run.driver.as_offered)
    made = [run.driver.as_offered[pod.uid] for pod in new if pod.is_made and pod.controller.change.is_due]
    result = Plan(
        room=room_of(Evidence(start), places, made),
        runs=verdict.runs,
        unchecked=verdict.unchecked,
        absent_kinds=verdict.absent_kinds,
        kubernetes_version=verdict.kubernetes_version,
    )
    if removes:
        result.keep = [
            _node(name, places, removal.pods, removal.pins[name]) for name in places if name in removal.pins
        ]
        result.remove = [
            _node(name, places, removal.pods, Finding("", removal.remarks[name]))
            for name in sorted(removal.going)
        ]
        going = len(result.remove)
        headline = f"{going:,} of {counted(len(places), 'node')} could go" if going else "No node could go"
    else:
        _fill_in_additions(result, counts, run, places)
        result.unhelped = [_with_cause(each, causes) for each in verdict.problems]
        result.added_nodes = verdict.added_nodes
        headline = _growth(result, is_autoscaled=bool(start.supply))
    unsure = [
        f"we cannot tell whether every node will be added: {each.doubt}"
        for each in result.added_nodes
        if each.doubt
    ]
    sentences = [*unsure[:1], headline, *doubts(result.unchecked, result.absent_kinds)]
    result.headline = " ".join(f"{capitalised(each)}." for each in sentences)
    return result


def _hold_back(start: Start) -> dict[Ref, Finding]:
    """Holds the pods that wait for something other than room. Returns why, by workload."""
    evidence, causes, held = Evidence(start), {}, set[Ref]()
    waiting = evidence.given.pending_pods
    for pods in grouped(
        evidence, (p for p in waiting if is_reported_on(p) and start.store.source(p) is not Source.FILE)
    ):
        if not (classify(pods[0], evidence.status) or evidence.attempt(pods[0]).node):
            continue  # It waits for room.
        explanation = evidence.explain(pods[0], most_fixes=0)
        if explanation.status and explanation.status.code and explanation.root_cause:
            causes[evidence.ownership.maker(pods[0])] = explanation.root_cause.finding
            held.update(map(Ref.of, pods))
    start.holds = lambda pod: Ref.of(pod) in held
    return causes


def _with_cause(problem: Problem, causes: dict[Ref, Finding]) -> Problem:
    cause = causes.get(Ref(problem.kind, problem.namespace, problem.name))
    if cause is None:
        return problem
    return problem.model_copy(
        update={"code": cause.code, "cause": cause.text, "next_step": cause.next_step, "commands": []}
    )


def _fill_in_additions(result: Plan, counts: Counter[str], run: Run, places: dict[str, Place]) -> None:
    result.add = [
        Addition(
            pool=places[name].pool,
            zone=places[name].zone,
            like=name,
            count=counts[name],
            pods=_hosted(run, name, places),
        )
        for name in sorted(counts, key=lambda name: (places[name], name))
    ]
    result.placed = sum(
        bool(each.node) and not run.pods[uid].belongs_to_node for uid, each in run.driver.results.items()
    )


def _hosted(run: Run, model: str, places: dict[str, Place]) -> dict[str, int]:
    refs = (
        pod.controller.ref
        for pod in run.pods.values()
        if pod.node not in places
        and pod.node.rpartition("-new-")[0] == model
        and not (pod.is_gone or pod.belongs_to_node)
    )
    return dict(Counter(f"{ref.namespace}/{ref.name}" for ref in refs))


def _node(name: str, places: dict[str, Place], pods: dict[str, int], pin: Finding) -> PlannedNode:
    pool, zone = places[name]
    return PlannedNode(name=name, pool=pool, zone=zone, pods=pods[name], pin=pin.code, why=pin.text)


def _growth(result: Plan, *, is_autoscaled: bool) -> str:
    left = sum(each.count for each in result.unhelped)
    names = list(dict.fromkeys(name_of(each) for each in result.unhelped if each.count))
    unhelped = "no node will be added for" if is_autoscaled else "no new node would help"
    parts = [
        *additions(result.added_nodes),
        *[f"{unhelped} {counted(left, 'pod')} of {listed(names)}"] * bool(names),
    ]
    if refused := [f"{each.kind} {name_of(each)}" for each in result.unhelped if not each.count]:
        parts.append(f"{listed(refused)} would be refused")
    rest = "; ".join(parts)
    if total := sum(each.count for each in result.add):
        return f"add {counted(total, 'node')} to place {counted(result.placed, 'pod')}" + (
            rest and f"; {rest}"
        )
    if result.placed and not result.added_nodes:
        return f"{counted(result.placed, 'Pending pod')} would be placed without a new node" + (
            rest and f"; {rest}"
        )
    return rest or "no pod is Pending, so no node is needed"
