"""What a pod asks of a new node. Karpenter treats preferences as rules, and drops them one at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from debug_scheduler.model.affinity import PodRules
from debug_scheduler.model.node import HOSTNAME
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.selectors import NodeTerm, Requirement
from debug_scheduler.model.taints import FORBIDDING
from debug_scheduler.simulator.supply.node_types import standard_key

_HARD = "DoNotSchedule"


class Wish(NamedTuple):
    pod: Pod  # For the engine, with the preferences about other pods that still stand as rules.
    rules: tuple[Requirement, ...]  # For the node's labels.
    effects: tuple[str, ...] = FORBIDDING  # Of the taints that keep it off.

    @property
    def topology_keys(self) -> set[str]:
        pod = self.pod
        terms = (*pod.rules.affinity, *pod.rules.anti_affinity)
        return {standard_key(each.topology_key) for each in terms} | self.spread_keys

    @property
    def spread_keys(self) -> set[str]:
        hard = (each for each in self.pod.spec.spread if each.when_unsatisfiable == _HARD)
        return {standard_key(each.topology_key) for each in hard}


def plain_wishes(pod: Pod) -> list[Wish]:
    """Returns one for each term of its required node affinity."""
    required = pod.spec.node_rules.required
    return [Wish(pod, _rules(pod, term)) for term in (required and required.terms) or [NodeTerm()]]


def wishes(pod: Pod) -> Iterator[Wish]:
    """Yields them in Karpenter's order. A required term that it has given up is not tried again."""
    near = sorted((each for each in pod.rules.preferred if each.weight > 0), key=lambda each: -each.weight)
    away = sorted((each for each in pod.rules.preferred if each.weight < 0), key=lambda each: each.weight)
    nodes = [each.preference for each in sorted(pod.spec.node_rules.preferred, key=lambda each: -each.weight)]
    soft = [each for each in pod.spec.spread if each.when_unsatisfiable != _HARD]
    hard = [each for each in pod.spec.spread if each.when_unsatisfiable == _HARD]

    def strict(plain: Wish) -> Wish:
        rules = PodRules(
            (*pod.rules.affinity, *(replace(each, weight=0) for each in near)),
            (*pod.rules.anti_affinity, *(replace(each, weight=0) for each in away)),
        )
        spread = (*hard, *(replace(each, when_unsatisfiable=_HARD) for each in soft))
        made = replace(pod, rules=rules, spec=replace(pod.spec, spread=spread))
        preferred = _standard(nodes[0].match_expressions) if nodes else ()
        return Wish(made, plain.rules + preferred, (*FORBIDDING, "PreferNoSchedule"))

    terms = plain_wishes(pod)
    yield from map(strict, terms)
    for preferences in (near, away, nodes, soft):
        while preferences:
            del preferences[0]
            yield strict(terms[-1])
    yield terms[-1]


def _rules(pod: Pod, term: NodeTerm) -> tuple[Requirement, ...]:
    names = (replace(each, key=HOSTNAME) for each in term.match_fields)
    return _standard((*pod.spec.node_selector.requirements, *term.match_expressions, *names))


def _standard(rules: tuple[Requirement, ...]) -> tuple[Requirement, ...]:
    return tuple(replace(each, key=standard_key(each.key)) for each in rules)
