"""One attempt, from PreFilter to the choice of a node. It changes nothing in the cluster."""

from collections.abc import Iterable

import numpy as np

from debug_scheduler.cluster.arrays import Mask, Rows
from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.profile import Profile
from debug_scheduler.engine.unreadable import OWN_CHECK, UnreadablePod, unreadable_filter
from debug_scheduler.framework.cycle import Cycle, Filter, PluginError, Trial
from debug_scheduler.framework.decision import Decision, Outcome, count_reasons, no_fit_message
from debug_scheduler.framework.plugin import OUTSIDE_NODE_SET, Narrowed
from debug_scheduler.framework.trace import SKIPPED, SUCCESS, PluginScores
from debug_scheduler.framework.verdicts import PluginRejection, Rejection, Screening, Verdicts

NO_NODES = "no nodes available to schedule pods"


def attempt(profile: Profile, cycle: Cycle, queue_error: PluginError | None = None) -> Decision:
    nominee = cycle.cluster.nominated.get(cycle.pod.uid)
    decision = Decision(cycle, Outcome.UNSCHEDULABLE, nominated=nominee.node_name if nominee else "")
    cycle.trace.unmodelled += cycle.cluster.groups.unmodelled(cycle.pod)
    if failure := UnreadablePod(cycle.pod) if cycle.pod.unreadable else queue_error:
        decision.fail_with(failure)
        return decision
    if not cycle.cluster.nodes:
        decision.message, decision.nominated = NO_NODES, ""
        return decision
    try:
        _decide(profile, decision)
    except PluginError as error:
        decision.fail_with(error)
    except Exception as error:
        decision.fail_with(PluginError.internal(Point.FILTER, error))
    return decision


def _decide(profile: Profile, decision: Decision) -> None:
    cycle, trace = decision.cycle, decision.trace
    allowed = prepare_filters(profile, cycle)
    if trace.refusal is not None:
        screening = Screening(np.ones(len(allowed), np.bool_))
        screening.add(trace.refusal.plugin, Verdicts.where(screening.standing, trace.refusal.rejection))
    else:
        trace.filters = tuple(cycle.filters)
        trace.screening = screening = _filter(profile, cycle, allowed, decision.nominated)
    rows = screening.standing.nonzero()[0]
    if not len(rows):
        _remedy(profile, decision, screening)
        return
    trace.selected = int(rows[0]) if len(rows) == 1 else _pick_best(profile, cycle, rows)
    decision.outcome, decision.node = Outcome.SCHEDULED, trace.names[trace.selected]


def prepare_filters(profile: Profile, cycle: Cycle, *, exhaustive: bool = False) -> Mask:
    """PreFilter. Fills `cycle.filters` and returns the rows worth filtering; a refusal goes in the trace.

    With `exhaustive` no refusal ends the phase, so that a diagnosis can hear every plugin.
    """
    if cycle.pod.unreadable:
        raise UnreadablePod(cycle.pod)
    trace, listed = cycle.trace, profile.at[Point.PRE_FILTER]
    prepared: dict[str, Filter] = {}
    names: frozenset[str] | None = None
    for name, plugin in (listed | profile.at[Point.FILTER]).items():
        result = cycle.call(
            Point.PRE_FILTER if name in listed else Point.FILTER, name, plugin.pre_filter, cycle
        )
        status, refusal = SUCCESS, None
        if result is None:
            status = SKIPPED
        elif isinstance(result, Rejection):
            status, refusal, prepared[name] = result.message, result, _rejecting_all(result)
        elif isinstance(result, Narrowed):
            prepared[name] = result.filter
            if name in listed:
                trace.node_sets[name] = result.nodes
                names = result.nodes if names is None else names & result.nodes
                refusal = None if names else _no_common_node(sorted(trace.node_sets))
        else:
            prepared[name] = result
        if name in listed:
            trace.note(Point.PRE_FILTER, name, status)
            if refusal is not None:
                trace.refusal = PluginRejection(name, refusal)
                if refusal.unresolvable and not exhaustive:
                    break
    cycle.filters = {name: prepared[name] for name in profile.at[Point.FILTER] if name in prepared}
    if trace.refusal is not None:  # Preemption must not evict for a pod that would be refused again.
        cycle.filters.setdefault(trace.refusal.plugin, _rejecting_all(trace.refusal.rejection))
    else:
        cycle.blind_to_pods, cycle.hindered_by_pods = profile.blind_to_pods, profile.hindered_by_pods
    nodes = cycle.cluster.nodes
    if own_filter := unreadable_filter(nodes):
        cycle.filters = {OWN_CHECK: own_filter} | cycle.filters
    return np.ones(len(nodes), np.bool_) if names is None else nodes.named(names)


def _rejecting_all(rejection: Rejection) -> Filter:
    return lambda view, standing: Verdicts.where(np.ones(len(view), np.bool_), rejection)


def outside_node_sets(plugins: Iterable[str]) -> Rejection:
    return OUTSIDE_NODE_SET.about(f"plugin(s) [{' '.join(sorted(plugins))}]")


def _no_common_node(plugins: list[str]) -> Rejection:
    which = f"plugin {plugins[0]}" if len(plugins) == 1 else f"plugin(s) [{' '.join(plugins)}] simultaneously"
    return OUTSIDE_NODE_SET.about(which)


def _filter(profile: Profile, cycle: Cycle, allowed: Mask, nominated: str) -> Screening:
    trial, nodes = Trial(cycle), cycle.cluster.nodes

    def screen(standing: Mask) -> Screening:
        screening = trial.run(standing)
        profile.sampler.thin(nodes, screening)
        if cycle.extenders is not None:
            cycle.extenders.filter(cycle, screening)
        return screening

    if nominated in nodes.row_of and (first := screen(nodes.named([nominated]) & allowed)).standing.any():
        return first
    return screen(allowed)


def _remedy(profile: Profile, decision: Decision, screening: Screening) -> None:
    """No node fits: say why, and let PostFilter try to change that."""
    cycle, trace = decision.cycle, decision.trace
    reasons = count_reasons(screening, trace.wordings)
    if trace.node_sets and profile.features.message_counts_unnamed_nodes:
        outside = outside_node_sets(trace.node_sets).message
        reasons[outside] += int(np.count_nonzero(screening.codes == Screening.UNVISITED))
    decision.message = no_fit_message(
        len(trace.names), trace.refusal.rejection.message if trace.refusal else reasons
    )
    decision.rejected_by = frozenset(failure.plugin for _, failure, _ in screening.tally()).union(
        trace.node_sets
    )

    if not profile.at[Point.POST_FILTER] and profile.features.failure_clears_nomination:
        decision.nominated = ""
    remarks: list[str] = []
    for name, plugin in profile.at[Point.POST_FILTER].items():
        trace.post_filtered = True
        remedy = cycle.call(Point.POST_FILTER, name, plugin.post_filter, cycle, screening)
        decision.patches += remedy.patches
        if remedy.nominated is not None:
            decision.nominated = remedy.nominated
            trace.nominator, trace.nominated = name, remedy.nominated
        if remedy.preemption is not None:
            trace.preemption, decision.victims = remedy.preemption, remedy.preemption.chosen.victims
        remarks = [remedy.message] if remedy.final else [*remarks, remedy.message]
        if remedy.final:
            break
    decision.remark = ", ".join(filter(None, remarks))
    if decision.remark:
        decision.message += f" {decision.remark}"


def _pick_best(profile: Profile, cycle: Cycle, rows: Rows) -> int:
    trace, listed = cycle.trace, profile.at[Point.PRE_SCORE]
    cycle.bare_nodes &= profile.features.extender_nodes_are_bare
    scorers = {}
    for name, plugin in (listed | profile.at[Point.SCORE]).items():
        point = Point.PRE_SCORE if name in listed else Point.SCORE
        scorers[name] = cycle.call(point, name, plugin.pre_score, cycle, rows)
        if name in listed:
            trace.note(Point.PRE_SCORE, name, SKIPPED if scorers[name] is None else SUCCESS)

    trace.scored, totals = rows, np.zeros(len(rows), np.int64)
    for name in profile.at[Point.SCORE]:
        if (scorer := scorers[name]) is not None:
            raw, normalized = cycle.call(Point.SCORE, name, scorer)
            weight = profile.weights[name]
            trace.scores[name] = PluginScores(raw, normalized, weight)
            totals += normalized if weight == 1 else normalized * weight
    if cycle.extenders is not None:
        trace.extender_scores.update(cycle.extenders.prioritize(cycle, rows))
        totals += sum(trace.extender_scores.values())

    best = (totals == totals.max()).nonzero()[0]
    trace.totals, trace.ties = totals, len(best)
    return int(rows[best[cycle.random.randrange(len(best))]])
