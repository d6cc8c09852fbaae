"""Places pods near to or away from other pods, by the pod's own terms and by those of its neighbours."""

from collections.abc import Callable, Hashable, Iterator
from functools import reduce
from itertools import chain
from operator import and_

import numpy as np

from debug_scheduler.cluster.arrays import Counts, Mask, Rows
from debug_scheduler.cluster.pod_counts import PodCounts
from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.cluster.terms import PlacedTerms, own_term_matches, query_of, term_matches
from debug_scheduler.cluster.view import View
from debug_scheduler.config.catalog import FILTERING, SCORING
from debug_scheduler.config.fields import Flag, Model, Percent
from debug_scheduler.framework.cycle import Cycle, ExpectedError, Filter
from debug_scheduler.framework.diagnosis import Case, Diagnosis
from debug_scheduler.framework.plugin import MAX_SCORE, Hint, Plugin, Scorer, Scores, any_pod
from debug_scheduler.framework.verdicts import Rejection, Verdicts
from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import PodTerm
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.selectors import EVERYTHING, PodQuery
from debug_scheduler.plugins.inter_pod_affinity.bad_values import UNPARSABLE, BadValueDiagnosis, rejection_for
from debug_scheduler.plugins.inter_pod_affinity.diagnosis import (
    NO_PEER,
    RIVAL,
    UNWELCOME,
    PodAffinityDiagnosis,
)

_Check = Callable[[View], Mask]


class InterPodAffinityArgs(Model):
    hard_pod_affinity_weight: Percent = 1
    ignore_preferred_terms_of_existing_pods: Flag = False


class InterPodAffinity(Plugin):
    name = "InterPodAffinity"
    points = (*FILTERING, *SCORING)
    weight = 2
    arguments: InterPodAffinityArgs
    rejections = (NO_PEER, RIVAL, UNWELCOME, UNPARSABLE)
    diagnosis = PodAffinityDiagnosis
    normalizes = True
    watches = (kinds.POD, kinds.NODE, kinds.NAMESPACE)
    indexes = (PodCounts, PlacedTerms)
    previews = reads_other_nodes = True

    def hint_key(self, pod: Pod) -> Hashable:
        return pod.namespace, tuple(pod.labels.items()), pod.rules, pod.spec.bad_terms

    def hint(self, change: Change, cluster: Cluster) -> Hint | None:
        kind, old, new = change
        if kind is kinds.POD:
            return _pod_hint(cluster, old, new)
        if kind is kinds.NAMESPACE:
            unchanged = old and new and old.metadata.labels == new.metadata.labels
            return None if unchanged else _namespace_hint(cluster, (old or new).metadata.name)
        if old and new:
            keys = {key for key, _ in old.labels.items() ^ new.labels.items()}
            return (lambda pod: not keys.isdisjoint(_topology_keys(cluster, pod))) if keys else None
        # A node's pods count only while it is known.
        residents = cluster.pods_on((old or new).name)
        hints = [_pod_hint(cluster, other if old else None, other if new else None) for other in residents]
        return (lambda pod: any(hint(pod) for hint in hints)) if hints else None

    def diagnose(self, case: Case) -> Diagnosis:
        return BadValueDiagnosis(case) if case.cycle.pod.spec.bad_terms else super().diagnose(case)

    def pre_filter(self, cycle: Cycle) -> Filter | Rejection | None:
        cluster, pod = cycle.cluster, cycle.pod
        if pod.spec.bad_terms:
            return rejection_for(pod.spec.bad_terms[0])
        checks = [(_lacks_peers(cluster, pod), NO_PEER)] if pod.rules.affinity else []
        checks += [(_has_rivals(cluster, term), RIVAL) for term in pod.rules.anti_affinity]
        objections = [
            cluster.nodes.label(term.topology_key).shared(owners)
            for term, owners in cluster.index(PlacedTerms).anti_affinity.selecting(pod)
        ]
        if not checks and not any(counts.any() for counts in objections):
            return None
        checks.append((_is_unwelcome(cluster, pod, objections), UNWELCOME))
        return lambda view, standing: Verdicts.first(
            [(check(view), rejection) for check, rejection in checks]
        )

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer | None:
        cluster, pod = cycle.cluster, cycle.pod
        bad = pod.spec.bad_terms
        if self.arguments.ignore_preferred_terms_of_existing_pods and not (
            pod.rules.preferred or any(each.strength == "preferred" for each in bad)
        ):
            return None
        if bad:  # Only a profile without this plugin's filter gets here.
            raise ExpectedError(f"in the pod's {bad[0]}, {bad[0].value}; {bad[0].value.advice}")
        by_key: dict[str, Counts] = {}
        for key, weight, counts in self._pulls(cluster, pod):
            if (counts * cluster.nodes.label(key).present).any():
                by_key[key] = by_key.get(key, 0) + counts * np.int64(weight)

        def score() -> Scores:
            raw = np.zeros(len(rows), np.int64)
            for key, pull in by_key.items():
                raw += cluster.nodes.label(key).shared(pull)[rows]
            lowest = raw.min()
            return Scores(raw, (MAX_SCORE * ((raw - lowest) / max(raw.max() - lowest, 1))).astype(np.int64))

        return score if by_key else None

    def _pulls(self, cluster: Cluster, pod: Pod) -> Iterator[tuple[str, int, Counts]]:
        """A topology key, a weight, and how many pods on each node pull (or push) with that weight."""
        for term in pod.rules.preferred:
            yield term.topology_key, term.weight, cluster.index(PodCounts).count(query_of(cluster, term))
        placed = cluster.index(PlacedTerms)
        for term, owners in placed.preferred.selecting(pod):
            yield term.topology_key, term.weight, owners
        if weight := self.arguments.hard_pod_affinity_weight:
            for term, owners in placed.affinity.selecting(pod):
                yield term.topology_key, weight, owners


def _pod_hint(cluster: Cluster, old: Pod | None, new: Pod | None) -> Hint:
    def selects(terms: tuple[PodTerm, ...], other: Pod | None) -> list[bool]:
        return [other is not None and own_term_matches(cluster, term, other) for term in terms]

    def matters(pod: Pod) -> bool:
        near, away = pod.rules.affinity, pod.rules.anti_affinity
        # The last peer's departure helps too: the pod may then be the first of its kind.
        if near and all(selects(near, old)) != all(selects(near, new)):
            return True
        return old is not None and (
            selects(away, old) != selects(away, new)
            or (new is None and any(term_matches(cluster, term, pod) for term in old.rules.anti_affinity))
        )

    return matters


def _namespace_hint(cluster: Cluster, name: str) -> Hint:
    """Its labels decide which terms select its pods."""
    placed = cluster.index(PodCounts).find(PodQuery(frozenset([name]), EVERYTHING))
    if any(other.namespace == name for other in chain(placed, cluster.nominated.values())):
        return any_pod
    return lambda pod: pod.namespace == name


def _topology_keys(cluster: Cluster, pod: Pod) -> set[str]:
    """Of every term that can keep the pod off a node."""
    placed = (term for term, _ in cluster.index(PlacedTerms).anti_affinity.selecting(pod))
    nominated = (term for other in cluster.nominated.values() for term in other.rules.anti_affinity)
    terms = chain(pod.rules.affinity, pod.rules.anti_affinity, placed, nominated)
    return {term.topology_key for term in terms}


def _lacks_peers(cluster: Cluster, pod: Pod) -> _Check:
    """A peer must match all the terms at once."""
    query = reduce(and_, (query_of(cluster, term) for term in pod.rules.affinity))
    peers = cluster.index(PodCounts).count(query)
    topologies = [cluster.nodes.label(key) for key in {term.topology_key for term in pod.rules.affinity}]
    nearby = [topology.shared(peers) for topology in topologies]
    labelled = np.all([topology.present for topology in topologies], axis=0)
    everywhere = int(peers[np.any([topology.present for topology in topologies], axis=0)].sum())

    def check(view: View) -> Mask:
        shift = view.shift(query, lambda other: other.is_in(query))
        satisfied = np.all([view.take(counts) + shift > 0 for counts in nearby], axis=0)
        if pod.is_in(query):  # The first of a group that wants its own kind has to start somewhere.
            satisfied |= everywhere + shift == 0
        lacking: Mask = ~(satisfied & view.take(labelled))
        return lacking

    return check


def _has_rivals(cluster: Cluster, term: PodTerm) -> _Check:
    query, topology = query_of(cluster, term), cluster.nodes.label(term.topology_key)
    nearby = topology.shared(cluster.index(PodCounts).count(query))

    def check(view: View) -> Mask:
        shift = view.shift(query, lambda other: other.is_in(query))
        return (view.take(nearby) + shift > 0) & view.take(topology.present)

    return check


def _is_unwelcome(cluster: Cluster, pod: Pod, objections: list[Counts]) -> _Check:
    nodes = cluster.nodes
    total = sum(objections, np.zeros(len(nodes), np.int32))

    def count_objections(other: Pod) -> int:
        if not other.rules.anti_affinity:
            return 0
        labels = nodes.nodes[nodes.row_of[other.node_name]].labels
        return sum(
            t.topology_key in labels and term_matches(cluster, t, pod) for t in other.rules.anti_affinity
        )

    return lambda view: view.take(total) + view.shift(UNWELCOME, count_objections) > 0
