"""Which constraint a node would break, what holds its minimum down, and how it might be eased."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.matching import corrected_key, forbidden_by_taints, wanted_by
from debug_scheduler.framework.diagnosis import (
    BY_NEED,
    Account,
    Case,
    Confinement,
    Diagnosis,
    IdleRule,
    NodeFinding,
    Preference,
)
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import (
    MODERATE,
    SLIGHT,
    Proposal,
)
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.framework.verdicts import unresolvable, unschedulable
from debug_scheduler.model.affinity import SpreadConstraint
from debug_scheduler.model.node import HOSTNAME, domain_of
from debug_scheduler.model.words import counted, listed
from debug_scheduler.plugins.pod_topology_spread.idle import idle_constraints, preferences
from debug_scheduler.plugins.pod_topology_spread.skew import Skew

SKEWED = unschedulable(
    "TopologySpread",
    "node(s) didn't match pod topology spread constraints",
    "spread would be too uneven",
    "matching pods come or go",
)
UNLABELLED = unresolvable(
    "TopologySpreadMissingLabel", f"{SKEWED.message} (missing required label)", "no label to spread by"
)


class _Barrier(NamedTuple):
    name: str
    rule: str  # Why such nodes count nevertheless.


_CORDON = _Barrier("a cordon", "Cordoned nodes still count.")
_TAINT = _Barrier(
    "a taint",
    "Nodes with a taint that the pod does not tolerate still count, unless nodeTaintsPolicy is Honor.",
)
_SELECTOR = _Barrier(
    "the node selector or affinity",
    "Nodes that the pod does not select still count, because nodeAffinityPolicy is Ignore.",
)


def _emptiest(skew: Skew) -> Mask:
    emptiest: Mask = skew.eligible & (skew.in_domain == skew.lowest)
    return emptiest


class SpreadDiagnosis(Diagnosis):
    def __init__(self, case: Case, skews: list[Skew]) -> None:
        super().__init__(case)
        self._skews = skews

    def _unlabelled(self, row: int) -> list[Skew]:
        return [skew for skew in self._skews if not skew.labelled[row]]

    def _broken(self, row: int) -> list[Skew]:
        return [skew for skew in self._skews if skew.labelled[row] and skew.exceeded(self.case.view)[row]]

    def confinement(self, reason: Reason, failing: Mask, among: Mask) -> Confinement | None:
        return (
            Confinement(failing, "the label that it spreads by", BY_NEED)
            if reason.code == UNLABELLED.code
            else None
        )

    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        row = int(nodes.argmax())
        skew = next(iter([*self._unlabelled(row), *self._broken(row)]), None)
        if skew is None:
            return super().account(reasons, nodes, where)
        key = skew.rule.constraint.topology_key
        whose = "its" if self.pod.spec.spread else "the scheduler profile's default"
        if skew.labelled[row]:
            text, cause = f"{whose} spread over {key} would be too uneven on {where}", self._unusable(skew)
            return Account(f"{text}, because {cause}" if cause else text)
        if corrected := self._corrected(key):
            return Account(f"{whose} spread uses the topologyKey {key}, but the nodes have {corrected}")
        return Account(
            f"{whose} spread uses the label {key}, which is missing on {where}",
            f"label the nodes with {key}",
        )

    def _corrected(self, key: str) -> str | None:
        return None if self.nodes.label(key).present.any() else corrected_key(self.nodes, key)

    def idle_rules(self) -> Iterator[IdleRule]:
        return idle_constraints(self.case)

    def preferences(self) -> Iterator[Preference]:
        return preferences(self.case)

    def at_node(self, reason: Reason, row: int) -> NodeFinding:
        if reason.code == SKEWED.code:
            return NodeFinding([self._described(skew, row) for skew in self._broken(row)])
        keys = sorted({skew.rule.constraint.topology_key for skew in self._unlabelled(row)})
        return NodeFinding([f"has no label {key}, which the pod spreads by" for key in keys])

    def _described(self, skew: Skew, row: int) -> str:
        constraint, count = skew.rule.constraint, int(skew.in_domain[row])
        lowest = 0 if skew.too_few_domains else skew.lowest
        return (
            f"{domain_of(self.nodes.nodes[row], constraint.topology_key)} has "
            f"{counted(count, 'pod')} matching {skew.rule.selector}, and the minimum is {lowest}: "
            f"the skew would be {count + skew.counts_itself - lowest}, over maxSkew {constraint.max_skew}"
        )

    def overall(self, reason: Reason, failing: Mask) -> Iterable[str]:
        return filter(None, map(self._minimum, self._skews)) if reason.code == SKEWED.code else ()

    def _minimum(self, skew: Skew) -> str:
        constraint = skew.rule.constraint
        if not (skew.exceeded(self.case.view) & skew.labelled).any():
            return ""
        key = constraint.topology_key
        if skew.too_few_domains:
            return f"{key} has fewer values than minDomains ({constraint.min_domains}), so the minimum is 0."
        emptiest = _emptiest(skew)
        rows = np.flatnonzero(emptiest)
        if not len(rows):
            return ""
        nodes = [self.nodes.nodes[row] for row in rows]
        domains = list(dict.fromkeys(n.name if key == HOSTNAME else f"{key}={n.labels[key]}" for n in nodes))
        text = f"The skew is measured from the {skew.lowest} matching pods in {listed(domains)}"
        where = "" if key == HOSTNAME else f" ({self.case.places.described(emptiest)})"
        barrier = self._barrier(emptiest)
        return f"{text}{where}. {barrier.rule}" if barrier else f"{text}{where}."

    def _barrier(self, nodes: Mask) -> _Barrier | None:
        """Returns what keeps the pod off all of these nodes."""
        wanted = wanted_by(self.nodes, self.pod)
        if all(self.nodes.nodes[row].unschedulable for row in np.flatnonzero(nodes)):
            return _CORDON
        if forbidden_by_taints(self.nodes, self.pod.spec.tolerations)[nodes].all():
            return _TAINT
        return _SELECTOR if wanted is not None and not wanted[nodes].any() else None

    def _unusable(self, skew: Skew) -> str:
        """Returns a clause if the skew is measured from nodes that the pod cannot use."""
        emptiest = _emptiest(skew)
        if skew.too_few_domains or not emptiest.any() or not (barrier := self._barrier(emptiest)):
            return ""
        where = self.case.places.described(emptiest)
        return f"the spread also counts {where}, where {barrier.name} keeps the pod out"

    def proposals(self, reason: Reason, row: int) -> Iterator[Proposal]:
        skew = next(iter([*self._unlabelled(row), *self._broken(row)]), None)
        if skew is None or not self.pod.spec.spread:  # The scheduler's default constraints are not the pod's.
            return
        constraint = skew.rule.constraint
        if corrected := self._corrected(constraint.topology_key):
            yield _setting(constraint, "topologyKey", corrected, SLIGHT)
        if skew.labelled[row]:
            if constraint.node_taints_policy != "Honor":
                yield _setting(constraint, "nodeTaintsPolicy", "Honor", SLIGHT)
            if constraint.node_affinity_policy != "Honor":
                yield _setting(constraint, "nodeAffinityPolicy", "Honor", SLIGHT)
            domains = int(self.nodes.label(constraint.topology_key).holding(skew.eligible).sum())
            if skew.too_few_domains and domains:
                yield _setting(
                    constraint, "minDomains", domains, SLIGHT, "The pods may then be in fewer domains."
                )
            lowest = 0 if skew.too_few_domains else skew.lowest
            if (needed := int(skew.in_domain[row]) + skew.counts_itself - lowest) > constraint.max_skew:
                yield _setting(
                    constraint, "maxSkew", needed, MODERATE, "The pods may then be less evenly spread."
                )
        yield _setting(
            constraint,
            "whenUnsatisfiable",
            "ScheduleAnyway",
            MODERATE + 1,
            "The spread is then only a preference.",
        )


def _setting(
    constraint: SpreadConstraint, name: str, value: object, cost: int, gives_up: str = ""
) -> Proposal:
    identity = constraint.topology_key, constraint.when_unsatisfiable

    def edit(manifest: Manifest) -> None:
        for written in manifest["spec"]["topologySpreadConstraints"]:
            if (written["topologyKey"], written["whenUnsatisfiable"]) == identity:
                written[name] = value
                if name == "whenUnsatisfiable":  # The API server allows it only on a hard constraint.
                    written.pop("minDomains", None)

    return Proposal(
        f"set {name}: {value} on the {constraint.topology_key} spread constraint",
        cost,
        edit,
        gives_up=gives_up,
    )
