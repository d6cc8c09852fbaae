"""Which pods are missing or in the way, and how the pod's rules or labels might give way."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec
import numpy as np

from debug_scheduler.cluster.arrays import Counts, Mask
from debug_scheduler.cluster.matching import corrected_key
from debug_scheduler.cluster.pod_counts import PodCounts
from debug_scheduler.cluster.terms import is_widened, query_of, term_matches
from debug_scheduler.framework.diagnosis import (
    BY_NEED,
    Account,
    Confinement,
    Diagnosis,
    IdleRule,
    NodeFinding,
    Preference,
)
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import (
    Proposal,
    setting,
)
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.framework.verdicts import unresolvable, unschedulable
from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import REQUIRED, PodRules, PodTerm
from debug_scheduler.model.node import HOSTNAME, Node, domain_of
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.records import Namespace
from debug_scheduler.model.selectors import EVERYTHING, PodQuery
from debug_scheduler.model.typos import meant_by
from debug_scheduler.model.words import counted, listed, shell_words
from debug_scheduler.plugins.inter_pod_affinity.idle import idle_terms, preferences
from debug_scheduler.plugins.inter_pod_affinity.proposals import (
    changing_term,
    preferring,
    scaling,
    spreading_instead,
    unit_of,
    unlabelling,
)

NO_PEER = unresolvable(
    "PodAffinity",
    "node(s) didn't match pod affinity rules",
    "pod affinity not met",
    "a pod it must be near is placed",
)
RIVAL = unschedulable(
    "PodAntiAffinity", "node(s) didn't match pod anti-affinity rules", "pod anti-affinity not met"
)
UNWELCOME = unschedulable(
    "ExistingPodAntiAffinity",
    "node(s) didn't satisfy existing pods anti-affinity rules",
    "other pods' anti-affinity",
)
_TERMS_NAMED = 5


class PodAffinityDiagnosis(Diagnosis):
    def pods_for_later_rules(self) -> Iterator[Pod]:
        own = self.pod.rules
        for rules in dict.fromkeys([PodRules(anti_affinity=own.anti_affinity), PodRules()]):
            if (rules.affinity, rules.anti_affinity) != (own.affinity, own.anti_affinity):
                yield msgspec.structs.replace(self.pod, rules=rules)

    def upstream_faults(self) -> Iterator[tuple[str, Pod]]:
        def as_meant(term: PodTerm) -> PodTerm:
            if not is_widened(self.cluster, term):
                return term
            names = (name for _, name in self.cluster.records(Namespace))
            covered = {name for name in names if term.covers(name, self.cluster.namespace_labels(name))}
            return msgspec.structs.replace(term, namespaces=frozenset(covered), namespace_selector=None)

        rules = PodRules(*(tuple(map(as_meant, terms)) for terms in msgspec.structs.astuple(self.pod.rules)))
        if rules != self.pod.rules:
            text = "a namespaceSelector of only NotIn and DoesNotExist selects every namespace"
            yield f"{text}. Add an In or Exists rule to it", msgspec.structs.replace(self.pod, rules=rules)

    def confinement(self, reason: Reason, failing: Mask, among: Mask) -> Confinement | None:
        if reason.code != NO_PEER.code:
            return None
        peers = listed([str(term.selector) for term in self.pod.rules.affinity])
        return Confinement(failing, "its pod affinity", BY_NEED, f"it must be near a pod with {peers}")

    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        codes, row = [reason.code for reason in reasons], int(nodes.argmax())
        if NO_PEER.code in codes:
            terms = self.pod.rules.affinity
            if term := next((each for each in terms if not self._nearby(each)[nodes].any()), None):
                return self._without_peer(term, where)
            selectors = listed([str(each.selector) for each in terms])
            return Account(
                f"it must be near one pod with {selectors} at once, and there is none on or near {where}"
            )
        if RIVAL.code not in codes or not (term := next(iter(self._rivals(row)), None)):
            return Account(f"other pods' anti-affinity keeps it off {where}")
        unit, workload = unit_of(term.topology_key), self.case.workload
        if not self._avoids_own_replicas(term):
            return Account(f"it must avoid pods with {term.selector}, which are on or near {where}")
        domains = int(self.nodes.label(term.topology_key).holding(nodes)[1:].sum())
        text = f"its anti-affinity allows one replica in a {unit}, and it can use {counted(domains, unit)}"
        wanted = workload.manifest["spec"].get("replicas", 0) if workload else 0
        return Account(
            f"{text}, while {workload} wants {wanted}" if wanted > domains else f"{text}, each taken"
        )

    def _nearby(self, term: PodTerm) -> Counts:
        counts = self.cluster.index(PodCounts).count(query_of(self.cluster, term))
        return self.nodes.label(term.topology_key).shared(counts)

    def _without_peer(self, term: PodTerm, where: str) -> Account:
        needs, query = f"it must be near a pod with {term.selector}", query_of(self.cluster, term)
        if not self.nodes.label(term.topology_key).present.any():
            return Account(f"{needs}, but no node has its topologyKey {term.topology_key}")
        if peers := self._peers(query):
            places = listed(sorted(f"{each} is on {each.node_name}" for each in peers))
            return Account(f"{needs}, and there is none on or near {where} ({places})")
        if namespaces := self._elsewhere(term):
            return Account(
                f"{needs}, but looks in the wrong namespace: such pods are in {listed(namespaces)}"
            )
        if name := next(self._pending(query), None):
            return Account(f"{needs}, and {name} is itself Pending", shell_words("explain", name))
        if slip := self._misspelt(term):
            return Account(f"{needs}, but the pods have {slip[0]}={slip[2]}")
        return Account(f"{needs}, and none is placed", "start a pod with those labels first")

    def _pending(self, query: PodQuery) -> Iterator[str]:
        for other in self.case.objects.all(kinds.POD):
            metadata = other["metadata"]
            is_covered = query.namespaces is None or metadata["namespace"] in query.namespaces
            is_waiting = not other["spec"].get("nodeName") and metadata["uid"] != self.pod.uid
            if is_covered and is_waiting and query.selector.matches(metadata.get("labels", {})):
                yield f"{metadata['namespace']}/{metadata['name']}"

    def idle_rules(self) -> Iterator[IdleRule]:
        return idle_terms(self.case)

    def preferences(self) -> Iterator[Preference]:
        return preferences(self.case)

    def at_node(self, reason: Reason, row: int) -> NodeFinding:
        node = self.nodes.nodes[row]
        if reason.code == NO_PEER.code:
            return NodeFinding([self._missing_peer(term, node) for term in self.pod.rules.affinity])
        if reason.code == RIVAL.code:
            found = self._rivals(row)
            details = [
                f"must avoid pods matching {term.selector}; "
                f"{domain_of(node, term.topology_key)} has {self._named(pods)}"
                for term, pods in found.items()
            ]
        else:
            found = dict(list(self._objections(row).items())[:_TERMS_NAMED])
            details = [self._objection(term, pods) for term, pods in found.items()]
        return NodeFinding(details, [pod for pods in found.values() for pod in pods])

    def overall(self, reason: Reason, failing: Mask) -> Iterator[str]:
        if reason.code == UNWELCOME.code and not self.pod.rules.anti_affinity:
            yield "The pod has no anti-affinity rule of its own: other pods' rules match its labels."

    def proposals(self, reason: Reason, row: int) -> Iterator[Proposal]:
        workload = self.case.workload
        if reason.code == NO_PEER.code:
            for term, written in self._written("podAffinity", self.pod.rules.affinity).items():
                yield from self._corrections(term, written)
                yield preferring("podAffinity", written, term)
        elif reason.code == RIVAL.code:
            for term in list(self._rivals(row))[:1]:
                written = self._written("podAntiAffinity", self.pod.rules.anti_affinity)[term]
                if self._avoids_own_replicas(term):
                    yield spreading_instead(written, term)
                    if workload and "replicas" in workload.manifest["spec"] and not workload.predecessors:
                        yield scaling(workload, sum("nodeName" in pod["spec"] for pod in workload.pods))
                yield preferring("podAntiAffinity", written, term)
        elif self.pod.controller is None or workload:  # Otherwise there is no telling what selects the pod.
            terms = [term for term in self._objections(row) if not self._avoids_own_replicas(term)]
            keys = dict.fromkeys(r.key for t in terms for r in t.selector.requirements if not r.accepts(None))
            for key in keys:
                if key in self.pod.labels and not (workload and workload.selects_by(key)):
                    yield unlabelling(key, self.pod.labels[key])

    def _written(self, side: str, terms: tuple[PodTerm, ...]) -> dict[PodTerm, Manifest]:
        return dict(zip(terms, self.case.spec_of(self.pod)["affinity"][side][REQUIRED], strict=True))

    def _avoids_own_replicas(self, term: PodTerm) -> bool:
        return term in self.pod.rules.anti_affinity and term_matches(self.cluster, term, self.pod)

    def _peers(self, query: PodQuery) -> list[Pod]:
        return list(self.cluster.index(PodCounts).find(query))

    def _elsewhere(self, term: PodTerm) -> list[str]:
        """The namespaces that have such a pod, if those that the term covers have none."""
        if self._peers(query_of(self.cluster, term)):
            return []
        return sorted({pod.namespace for pod in self._peers(PodQuery(None, term.selector))})

    def _misspelt(self, term: PodTerm) -> tuple[str, str, str] | None:
        """A label's key, a value that no pod has, and the value that was probably meant."""
        neighbours = self._peers(query_of(self.cluster, term)._replace(selector=EVERYTHING))
        for rule in term.selector.requirements:
            in_use = {pod.labels[rule.key] for pod in neighbours if rule.key in pod.labels}
            is_unmet = rule.operator == "In" and len(rule.values) == 1 and rule.values[0] not in in_use
            if is_unmet and (meant := meant_by(rule.values[0], in_use)):
                return rule.key, rule.values[0], meant
        return None

    def _corrections(self, term: PodTerm, written: Manifest) -> Iterator[Proposal]:
        key = term.topology_key
        if not self.nodes.label(key).present.any() and (corrected := corrected_key(self.nodes, key)):
            yield changing_term(
                f"correct the affinity's {key} to {corrected}", written, setting(topologyKey=corrected)
            )
        elif len(namespaces := self._elsewhere(term)) == 1:
            text = f"let the affinity for {term.selector} look in namespace {namespaces[0]}"
            yield changing_term(text, written, setting(namespaces=namespaces))
        elif (slip := self._misspelt(term)) and slip[0] in written["labelSelector"].get("matchLabels", ()):
            label, value, meant = slip
            edit = setting("labelSelector", "matchLabels", **{label: meant})
            yield changing_term(f"correct the affinity's {label}={value} to {label}={meant}", written, edit)

    def _named(self, pods: list[Pod]) -> str:
        return listed([self.case.named(pod) for pod in pods[:3]], len(pods))

    def _near(self, key: str, row: int) -> Iterator[Pod]:
        """The pods in the node's domain."""
        domains = self.nodes.label(key)
        if domains.present[row]:
            yield from self.case.view.pods(row)
            for other in np.flatnonzero(domains.codes == domains.codes[row]).tolist():
                if other != row:
                    yield from self.nodes.pods[other].values()

    def _missing_peer(self, term: PodTerm, node: Node) -> str:
        if term.topology_key not in node.labels:
            return f"has no label {term.topology_key}, which the pod's affinity needs"
        counts = self.cluster.index(PodCounts).count(query_of(self.cluster, term))
        if not counts.any():
            where = (
                f"namespace {listed(sorted(term.namespaces))}" if term.namespaces else "the namespaces given"
            )
            return f"must be near a pod matching {term.selector}, and none is placed in {where}"
        there = self._nearby(term)[self.nodes.row_of[node.name]]
        has = "has one, but a pod must match every term at once" if there else "has none"
        return f"must be near a pod matching {term.selector}; {domain_of(node, term.topology_key)} {has}"

    def _rivals(self, row: int) -> dict[PodTerm, list[Pod]]:
        found = {}
        for term in self.pod.rules.anti_affinity:
            query = query_of(self.cluster, term)
            if rivals := [pod for pod in self._near(term.topology_key, row) if pod.is_in(query)]:
                found[term] = rivals
        return found

    @cached_property
    def _objectors(self) -> dict[PodTerm, list[Pod]]:
        """The other pods whose anti-affinity matches this one, by term."""
        owners: dict[PodTerm, list[Pod]] = {}
        nominees = [p for p in self.cluster.nominated.values() if p.priority >= self.pod.priority]
        for pod in (*self.cluster.pods.values(), *nominees):
            for term in pod.rules.anti_affinity:
                if pod.uid != self.pod.uid and pod.node_name in self.nodes.row_of:
                    owners.setdefault(term, []).append(pod)
        return {term: pods for term, pods in owners.items() if term_matches(self.cluster, term, self.pod)}

    def _objections(self, row: int) -> dict[PodTerm, list[Pod]]:
        found = {}
        for term, pods in self._objectors.items():
            codes = self.nodes.label(term.topology_key).codes
            near = [pod for pod in pods if codes[self.nodes.row_of[pod.node_name]] == codes[row] != 0]
            if near:
                found[term] = near
        return found

    def _objection(self, term: PodTerm, owners: list[Pod]) -> str:
        keys = dict.fromkeys(rule.key for rule in term.selector.requirements)
        labels = [f"{key}={self.pod.labels[key]}" for key in keys if key in self.pod.labels]
        matched = f"the pod's label {listed(labels)}" if labels else f"the pod ({term.selector})"
        scope = "" if term.topology_key == HOSTNAME else f" across {term.topology_key}"
        return f"the anti-affinity of {self._named(owners)}{scope} matches {matched}"
