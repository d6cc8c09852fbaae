"""Turns the runs into a verdict."""

from collections import Counter
from collections.abc import Sequence

from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.idle_rules import has_rules
from debug_scheduler.explanation.rehearsal.unchecked import absent_kinds, assumptions, unchecked_in
from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import from_nanos, nanos
from debug_scheduler.model.words import amount
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import node_of
from debug_scheduler.objects.store import Ref, Source
from debug_scheduler.reports import verdict as schema
from debug_scheduler.reports.headline import headline
from debug_scheduler.simulator.play import Ending
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.runs import Gate, Runs
from debug_scheduler.simulator.stalls import Stall
from debug_scheduler.simulator.supply.autoscaler import Launch

_MOST_EXPLAINED, _MOST_NAMED = 12, 10


def judge(runs: Runs, *, seed: int | None = None, explains: bool = True) -> schema.Verdict:
    """Unless it `explains`, a pod without a node has only the scheduler's message for a cause."""
    (run, ending), endings, gate = runs.shown, runs.endings, runs.gate
    unchecked = unchecked_in(run, gate)
    failed = sum(bool(gate.reasons(each)) for each in endings)
    fails_as_unchecked = bool(unchecked) and "unchecked" in gate.fail_on
    is_in_doubt = not failed and any(each.counts for each in unchecked)
    needs_unsure_node = bool(gate.doubts(ending))
    # With other node types than were assumed, the pods that are left might have fitted.
    may_fit = needs_unsure_node and all(
        each.stage == "unscheduled" for each in filter(gate.counts, ending.stalls)
    )
    is_failure = fails_as_unchecked or (
        failed == len(endings) and not (may_fit and _only_shares(ending, gate))
    )
    stalls = sorted(filter(gate.shows, ending.stalls), key=lambda each: each.origin == "existing")
    needs_evidence = explains and any(gate.counts(each) and not each.cause for each in stalls)
    evidence = Evidence.after(runs.current(), ending, seed=seed or 0) if needs_evidence else None
    problems = [
        _problem(stall, runs, evidence if index < _MOST_EXPLAINED and gate.counts(stall) else None)
        for index, stall in enumerate(stalls)
    ]
    harm, applied = ending.harm, run.start.store.applied
    verdict = schema.Verdict(
        outcome="fails"
        if is_failure
        else "mayFail"
        if failed or is_in_doubt or needs_unsure_node
        else "passes",
        reasons=gate.reasons(ending)
        + ["unchecked"] * (fails_as_unchecked or is_in_doubt)
        + ["autoscaler"] * needs_unsure_node,
        runs=len(endings),
        failed_runs=failed,
        problems=problems,
        rollouts=[
            _rollout(each.ref, run, ending, endings)
            for each in run.start.cluster.makers
            if _is_updated(run, each.ref)
        ],
        nodes=_nodes(run, ending),
        added_nodes=added_nodes(ending.launched),
        preempted=[schema.Preempted(pod=victim, by=preemptor) for victim, preemptor in harm.preempted],
        broken_budgets=_budgets([ending, *endings], len(endings)),
        deleted=list(map(str, applied.deleted)),
        lost_pods=list(harm.bare_pods),
        lost_local_data=list(harm.local_data),
        unchecked=unchecked,
        absent_kinds=absent_kinds(run),
        notes=list(assumptions(run, gate)),
        server_asked=applied.server_asked if applied.has_objects or applied.pods else None,
        kubernetes_version=str(run.start.policy.settings.features.version),
    )
    is_thin = runs.depends_on_order and len(endings) == 1
    return verdict.model_copy(update={"headline": headline(verdict, is_played_once=is_thin)})


def _only_shares(ending: Ending, gate: Gate) -> bool:
    """Whether every workload that is left short got a node that is in doubt for some other pod."""
    helped = {ref for each in ending.launched if each.doubt for ref in each.workloads}
    return gate.reasons(ending) == ["stall"] and all(
        each.ref in helped for each in filter(gate.counts, ending.stalls)
    )


def added_nodes(launched: Sequence[Launch]) -> list[schema.AddedNode]:
    return [
        schema.AddedNode(
            name=each.name,
            pool=each.pool.name,
            autoscaler=each.pool.autoscaler,
            zone=each.zone,
            instance_type=each.instance_type,
            doubt=each.doubt,
        )
        for each in launched
    ]


def _problem(stall: Stall, runs: Runs, evidence: Evidence | None) -> schema.Problem:
    cause, commands = stall.cause or Finding("Unschedulable", stall.message, ""), list[str]()
    pod = evidence and not stall.cause and evidence.store.get(kinds.POD, stall.pods[0], stall.ref.namespace)
    if evidence and pod and (explanation := evidence.explain(pod, most_fixes=1)).root_cause:
        cause, commands = (
            explanation.root_cause.finding,
            explanation.next_fix.commands if explanation.next_fix else [],
        )
    return schema.Problem(
        kind=stall.ref.kind,
        namespace=stall.ref.namespace,
        name=stall.ref.name,
        stage=stall.stage,
        count=stall.count,
        pods=list(stall.pods[:_MOST_NAMED]),
        code=cause.code,
        cause=cause.text,
        next_step=cause.next_step,
        commands=commands or [cause.command] * bool(cause.command),
        already_stuck=stall.origin == "existing",
        counts=runs.gate.counts(stall),
        runs=sum(any(other.ref == stall.ref for other in each.stalls) for each in runs.endings),
    )


def _is_updated(run: Run, ref: Ref) -> bool:
    return bool(run.start.change_of(ref).before or ref in run.start.store.earlier) and bool(
        run.start.cluster.pods_of(ref)
    )


def _rollout(ref: Ref, run: Run, ending: Ending, endings: list[Ending]) -> schema.Rollout:
    controller = run.controller(ref)
    made = sum(pod.is_made and bool(pod.node) for pod in controller.pods)
    state: schema.RolloutState = "complete" if controller.change.wants_other_pods or made else "unchanged"
    if controller.held_back:
        state = "untried"
    if state != "unchanged" and any(stall.ref == ref for stall in ending.stalls):
        state = "stalled"
    peak: Counter[str] = Counter()
    for each in endings:
        peak |= each.harm.peaks.get(ref, Counter())
    return schema.Rollout(
        kind=ref.kind,
        namespace=ref.namespace,
        name=ref.name,
        state=state,
        new_pods=made,
        peak_extra={
            name: str(value // nanos(1)) if name == "pods" else amount(name, from_nanos(name, value))
            for name, value in sorted(peak.items())
        },
    )


def _nodes(run: Run, ending: Ending) -> schema.Nodes:
    start = run.start
    return schema.Nodes(
        removed=start.removed,
        lost=start.lost,
        drained=start.drained,
        emptied=ending.drained,
        evictions=ending.evicted,
        one_at_a_time=start.changes.one_at_a_time,
        surge=start.changes.surge,
    )


def _budgets(endings: list[Ending], runs: int) -> list[schema.BrokenBudget]:
    """Returns those of any run. The first ending, which is the one shown, is among the others too."""
    found: dict[Ref, schema.BrokenBudget] = {}
    for ending in endings:
        for ref, breach in ending.harm.breaches.items():
            if ref not in found:
                found[ref] = schema.BrokenBudget(
                    namespace=ref.namespace,
                    name=ref.name,
                    rule=breach.rule,
                    cause=breach.cause,
                    pods=breach.pods,
                    runs=sum(ref in each.harm.breaches for each in endings[-runs:]),
                )
    return list(found.values())


def idle_rule_warnings(runs: Runs, seed: int | None) -> list[str]:
    """Returns a warning for each rule in the files that has no effect once their pods are placed."""
    start, warnings = runs.shown[0].start, []
    workloads = [each for each in start.cluster.makers if start.store.source(each.manifest) is Source.FILE]
    written = [(each.ref, each.template.get("spec", {})) for each in workloads if not each.ONE_PER_NODE]
    written += ((Ref.of(each), each["spec"]) for each in start.store.from_files(kinds.POD))
    if not (
        refs := [
            ref for ref, spec in written if has_rules(spec) and runs.gate.namespace in (None, ref.namespace)
        ]
    ):
        return []
    evidence = Evidence.after(runs.current(), runs.shown[1], seed=seed or 0)
    for ref in refs[:_MOST_EXPLAINED]:
        for rule in evidence.idle_rules(list(filter(node_of, evidence.start.cluster.pods_of(ref)))):
            warnings.append(" ".join(filter(None, (f"{ref}: {rule.text}", rule.edit, rule.effect))))
    return warnings
