"""Pod affinity and anti-affinity terms that have no effect."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from debug_scheduler.cluster.pod_counts import PodCounts
from debug_scheduler.framework.diagnosis import Case, IdleRule, Preference
from debug_scheduler.framework.idle import changing, missing_topology_key, selecting_itself, selector_in
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import SLIGHT, Proposal
from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import PREFERRED, REQUIRED
from debug_scheduler.model.selectors import PodQuery, Selector
from debug_scheduler.model.typos import meant_by

_AWAY = "podAntiAffinity"
_WITH_TEMPLATES = (kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.DAEMON_SET, kinds.JOB, kinds.CRON_JOB)


class _Place(NamedTuple):
    """Where a term stands in a pod's affinity."""

    side: str
    force: str
    position: int

    def term_in(self, manifest: Manifest) -> Manifest:
        entry: Manifest = manifest["spec"]["affinity"][self.side][self.force][self.position]
        term: Manifest = entry if self.force == REQUIRED else entry["podAffinityTerm"]
        return term

    def named(self, term: Manifest) -> str:
        what = "pod anti-affinity" if self.side == _AWAY else "pod affinity"
        return f"{'required' if self.force == REQUIRED else 'preferred'} {what} by {term['topologyKey']}"


def _terms(case: Case) -> Iterator[tuple[_Place, Manifest]]:
    for side, force in ((_AWAY, REQUIRED), (_AWAY, PREFERRED), ("podAffinity", PREFERRED)):
        for position in range(len(case.written.get("affinity", {}).get(side, {}).get(force) or ())):
            place = _Place(side, force, position)
            yield place, place.term_in({"spec": case.written})


def idle_terms(case: Case) -> Iterator[IdleRule]:
    for place, term in _terms(case):
        if found := missing_topology_key(case, place.named(term), term["topologyKey"], place.term_in):
            yield found
        if not term.get("mismatchLabelKeys") and (found := _without_pods(case, place, term)):
            yield found


def _without_pods(case: Case, place: _Place, term: Manifest) -> IdleRule | None:
    pod, selector, idle = case.cycle.pod, selector_in(term), f"The {place.named(term)} does nothing, since"
    if term.get("labelSelector") is None:
        text = f"{idle} it has no labelSelector, and so matches no pod."
        return IdleRule("SelectorMatchesNoPod", text, selecting_itself(case, place.term_in))
    searched = term.get("namespaces") or [pod.namespace]
    if selector.matches(pod.labels) and pod.namespace in searched:
        return None
    homes = _namespaces_with(case, selector)
    if homes & set(searched) or (homes and "namespaceSelector" in term):
        return None
    # A dump of one workload, or of one namespace, proves nothing about others.
    sees_all = any(each.namespace != pod.namespace for each in case.cycle.cluster.pods.values())
    sees_all = sees_all and case.objects.has_all(kinds.POD)
    text = f"{idle} its labelSelector {selector} matches no pod"
    if _was_meant_for_itself(selector, case) and not homes:
        return IdleRule(
            "SelectorMatchesNoPod", f"{text}, not even this one.", selecting_itself(case, place.term_in)
        )
    if not sees_all and (not homes or searched != [pod.namespace]):
        return None
    if not homes:
        return IdleRule("SelectorMatchesNoPod", f"{text}.")
    edit = changing(place.term_in, f"add {min(homes)} to its namespaces", namespaces=[*searched, min(homes)])
    return IdleRule("SelectorMatchesNoPod", f"{text} in the namespaces that it looks in.", edit)


def _namespaces_with(case: Case, selector: Selector) -> set[str]:
    """Returns those that have a matching pod, or a workload that would make one."""
    pod = case.cycle.pod
    found = {pod.namespace} if selector.matches(pod.labels) else set()
    found |= {each.namespace for each in case.cycle.cluster.index(PodCounts).find(PodQuery(None, selector))}
    for each in (each for kind in (kinds.POD, *_WITH_TEMPLATES) for each in case.objects.all(kind)):
        spec = each.get("spec", {}).get("jobTemplate", each).get("spec", {})
        if selector.matches(spec.get("template", each).get("metadata", {}).get("labels", {})):
            found.add(each["metadata"]["namespace"])
    return found


def _was_meant_for_itself(selector: Selector, case: Case) -> bool:
    """Whether each rule that the pod fails has a value of the pod's under another key, or nearly so."""
    labels = case.cycle.pod.labels
    unmet = [rule for rule in selector.requirements if not rule.accepts(labels.get(rule.key))]
    own = set(labels.values())
    return all(any(value in own or meant_by(value, own) for value in rule.values) for rule in unmet)


def preferences(case: Case) -> Iterator[Preference]:
    for place, term in _terms(case):
        if place.force == PREFERRED:
            yield Preference(
                place.named(term), Proposal("make that term required", SLIGHT, partial(_require, place))
            )


def _require(place: _Place, manifest: Manifest) -> None:
    rules = manifest["spec"]["affinity"][place.side]
    rules.setdefault(REQUIRED, []).append(place.term_in(manifest))
    del rules[PREFERRED][place.position]
    if not rules[PREFERRED]:
        del rules[PREFERRED]
