"""Spread constraints that have no effect."""

from collections.abc import Iterator
from functools import partial

from debug_scheduler.framework.diagnosis import Case, IdleRule, Preference
from debug_scheduler.framework.idle import changing, missing_topology_key, selecting_itself, selector_in
from debug_scheduler.framework.objects import Manifest


def _constraint(index: int, manifest: Manifest) -> Manifest:
    found: Manifest = manifest["spec"]["topologySpreadConstraints"][index]
    return found


def idle_constraints(case: Case) -> Iterator[IdleRule]:
    for index, rule in enumerate(case.written.get("topologySpreadConstraints") or ()):
        locate, named = partial(_constraint, index), f"spread constraint by {rule['topologyKey']}"
        if rule.get("labelSelector") is None:
            text = f"The {named} does nothing, since it has no labelSelector, and so counts no pods."
            yield IdleRule("SelectorMatchesNoPod", text, selecting_itself(case, locate))
        elif not (selector := selector_in(rule)).matches(case.cycle.pod.labels):
            text = f"The {named} does not count these pods: its labelSelector {selector} misses them."
            yield IdleRule("SelectorMissesOwnPods", text, selecting_itself(case, locate))
        if found := missing_topology_key(case, named, rule["topologyKey"], locate):
            yield found


def preferences(case: Case) -> Iterator[Preference]:
    for index, rule in enumerate(case.written.get("topologySpreadConstraints") or ()):
        if rule["whenUnsatisfiable"] == "ScheduleAnyway":
            # Without the policy, a node that the pod may not use would hold the minimum at zero.
            fields = {"whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"}
            text = "set whenUnsatisfiable: DoNotSchedule and nodeTaintsPolicy: Honor on it"
            named = f"ScheduleAnyway spread constraint by {rule['topologyKey']}"
            yield Preference(named, changing(partial(_constraint, index), text, **fields))
