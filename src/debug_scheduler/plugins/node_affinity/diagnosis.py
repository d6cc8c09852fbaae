"""Which of the pod's rules a node misses, and how they might be corrected or loosened."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.matching import matching_term
from debug_scheduler.framework.diagnosis import (
    BY_CHOICE,
    Account,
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
    NewNodes,
    ObjectEdit,
    Proposal,
    manifest_of,
    setting,
)
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.framework.verdicts import unresolvable
from debug_scheduler.model import kinds
from debug_scheduler.model.node import HOSTNAME, Node
from debug_scheduler.model.selectors import NAME_FIELD, NodeTerm, Requirement
from debug_scheduler.model.well_known import (
    ARCH,
    CONTROL_PLANE_TAINTS,
    FACT_LABELS,
    OS,
    POOL_LABELS,
    current_name,
    is_zone_label,
)
from debug_scheduler.model.words import listed
from debug_scheduler.plugins.node_affinity.idle import idle_preferences, idle_requirements, preferences
from debug_scheduler.plugins.node_affinity.rules import correction, is_written, replace_rule, unmet, values_of

MISMATCH = unresolvable(
    "NodeAffinity", "node(s) didn't match Pod's node affinity/selector", "node selector or affinity not met"
)
ENFORCED = unresolvable(
    "EnforcedNodeAffinity",
    "node(s) didn't match scheduler-enforced node affinity",
    "scheduler's own node affinity not met",
)
CONFLICT = unresolvable(
    "NodeAffinityConflict", "pod affinity terms conflict", "node affinity contradicts itself"
)


class NodeAffinityDiagnosis(Diagnosis):
    @cached_property
    def _alternatives(self) -> list[tuple[Requirement, ...]]:
        """The sets of rules of which a node must meet one."""
        selected, required = self.pod.spec.node_selector.requirements, self.pod.spec.node_rules.required
        terms = [term for term in required.terms if not term.is_empty] if required else [NodeTerm()]
        return [(*term.match_fields, *selected, *term.match_expressions) for term in terms]

    def _meeting(self, rule: Requirement) -> Mask:
        term = NodeTerm((), (rule,)) if rule.key == NAME_FIELD else NodeTerm((rule,))
        return matching_term(self.nodes, term)

    @cached_property
    def _nearest(self) -> tuple[Mask, list[Requirement]]:
        """Where no node meets all the rules: the nodes that come nearest, and the rules that those miss."""
        outcomes = []
        for rules in self._alternatives or [()]:
            left, missed = np.ones(len(self.nodes), np.bool_), []
            for rule in rules:
                corrected = correction(self.nodes, rule)
                narrowed = left & self._meeting(corrected or rule)
                missed += [rule] if corrected or not narrowed.any() else []
                left = narrowed if narrowed.any() else left
            outcomes.append((left, missed))
        return min(outcomes, key=lambda outcome: len(outcome[1]))

    def confinement(self, reason: Reason, failing: Mask, among: Mask) -> Confinement | None:
        if reason.code == ENFORCED.code:
            return Confinement(failing, "the scheduler profile's addedAffinity", BY_CHOICE)
        if reason.code != MISMATCH.code:
            return None
        by = "its DaemonSet" if self._is_daemon else "its node selector or affinity"
        return Confinement(~self._nearest[0] if failing.all() else failing, by, BY_CHOICE)

    @property
    def _is_daemon(self) -> bool:
        return self.pod.is_daemon

    @cached_property
    def _runtime_class(self) -> Manifest | None:
        name = self.case.spec_of(self.pod).get("runtimeClassName")
        return self.case.objects.get(kinds.RUNTIME_CLASS, name) if name else None

    def _is_from_class(self, rule: Requirement) -> bool:
        selector = (self._runtime_class or {}).get("scheduling", {}).get("nodeSelector", {})
        return (selector.get(rule.key),) == rule.values

    def _is_injected(self, rule: Requirement) -> bool:
        return bool(self.case.workload) and rule.key != NAME_FIELD and not is_written(rule, self.case.written)

    def _origin(self, rule: Requirement) -> str:
        if self._runtime_class and self._is_from_class(rule):
            return f"its RuntimeClass {self._runtime_class['metadata']['name']}"
        if rule.key == NAME_FIELD and self._is_daemon:
            return "its DaemonSet"
        if self._is_injected(rule):
            return "a rule that is not in its template (from admission, or an earlier template)"
        return "its nodeSelector" if rule in self.pod.spec.node_selector.requirements else "its node affinity"

    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        if reasons[0].code == ENFORCED.code:
            text = f"the scheduler profile's own node affinity rules out {where}"
            return Account(text, "look at addedAffinity in the scheduler's configuration")
        if reasons[0].code != MISMATCH.code or not (missed := self._nearest[1]):
            return super().account(reasons, nodes, where)
        rule = missed[0]
        asks = f"{self._origin(rule)} asks for"
        if corrected := correction(self.nodes, rule):
            return Account(f"{asks} {rule}, but the nodes have {corrected}")
        if self._names_absent_node(rule):
            name = listed(rule.values)
            absent = f"nodes {name}, which do" if rule.values[1:] else f"node {name}, which does"
            return Account(f"{asks} the {absent} not exist", self._without_node(name))
        if self._meeting(rule).any():
            return Account(f"{asks} {rule}, which no node has together with the rest of its rules")
        if rule.operator not in ("In", "Exists"):
            return Account(f"{asks} {rule}, which rules out every node")
        advice = f"add a node with {rule}, or find out why there is none" if _is_fact(rule.key) else ""
        return Account(f"{asks} {rule}, which no node has", advice)

    def _names_absent_node(self, rule: Requirement) -> bool:
        names_nodes = rule.key in (HOSTNAME, NAME_FIELD) and rule.operator == "In"
        return names_nodes and not (self._meeting(rule) | self.nodes.named(rule.values)).any()

    @cached_property
    def _data_warning(self) -> str:
        volumes = self.case.spec_of(self.pod).get("volumes") or ()
        paths = [each["hostPath"].get("path", "") for each in volumes if each.get("hostPath")]
        return f"On another node, the pod lacks any data in its hostPath {listed(paths)}" if paths else ""

    @cached_property
    def _operator(self) -> str:
        """Names the object that controls the pod's workload, if one does."""
        metadata = self.case.workload.manifest["metadata"] if self.case.workload else {}
        owners = (each for each in metadata.get("ownerReferences") or () if each.get("controller"))
        return next((f"{each['kind']} {each['name']}" for each in owners), "")

    def _without_node(self, name: str) -> str:
        edited = self._operator or self.case.workload
        step = f"edit {edited} to name a node that exists" if edited else "name a node that exists"
        if not self._data_warning:
            return step
        if self._operator:
            step = f"have the operator of {self._operator} replace {self.case.workload}"
        return f"bring {name} back, or {step}. {self._data_warning}"

    def idle_rules(self) -> Iterator[IdleRule]:
        yield from idle_requirements(self.case)
        yield from idle_preferences(self.case)

    def preferences(self) -> Iterator[Preference]:
        return preferences(self.case)

    def at_node(self, reason: Reason, row: int) -> NodeFinding:
        if reason.code != MISMATCH.code:
            return NodeFinding()
        node, required = self.nodes.nodes[row], self.pod.spec.node_rules.required
        selected = self.pod.spec.node_selector.requirements
        details = [f"nodeSelector wants {_described(rule, node)}" for rule in unmet(node, selected)]
        if required is not None and not required.matches(node.name, node.labels):
            terms = [
                (term, unmet(node, term.match_expressions + term.match_fields)) for term in required.terms
            ]
            # A term with a malformed value fails even where each of its rules is met.
            missed = [rules for term, rules in terms if rules or term.is_empty]
            for index, rules in enumerate(missed[:3]):
                wanted = " and ".join(_described(rule, node) for rule in rules) or "an empty term"
                details.append(f"{'or' if index else 'node affinity wants'} {wanted}")
        return NodeFinding(details)

    def overall(self, reason: Reason, failing: Mask) -> Iterator[str]:
        if reason.code != MISMATCH.code or not self.case.is_everywhere(failing):
            return
        for rule in self._nearest[1]:
            values = values_of(self.nodes, rule.key)
            if (
                rule.operator == "In"
                and rule.key not in (HOSTNAME, NAME_FIELD)
                and not set(values) & set(rule.values)
            ):
                shown = [value or '""' for value in values]
                in_use = f"; the values in use are {listed(shown, most=5)}" if values else ""
                yield f"No node has the label {rule if values else rule.key}{in_use}."
            if self._is_from_class(rule):
                yield "Admission adds it from the RuntimeClass, so removing it from the pod has no effect."
            elif self._is_injected(rule):
                yield f"{rule} is not in the template of {self.case.workload}: a webhook may add it."

    def never(self, reason: Reason) -> str:
        return "its node affinity names different nodes in one term" if reason.code == CONFLICT.code else ""

    def proposals(self, reason: Reason, row: int) -> Iterator[Proposal]:
        node = self.nodes.nodes[row]
        misses = [unmet(node, rules) for rules in self._alternatives]
        if reason.code not in (MISMATCH.code, CONFLICT.code) or not any(misses):
            return
        rule = min(filter(None, misses), key=len)[0]
        if self._is_daemon and rule.key == NAME_FIELD:
            return
        corrected = correction(self.nodes, rule)
        loss = self._data_warning if not corrected and self._names_absent_node(rule) else ""
        if loss and self._operator:  # The operator ties the pod to its data, and has to move both.
            return
        if corrected and not unmet(node, [corrected]):
            yield self._replacing(rule, corrected, f"correct {rule} to {corrected}", SLIGHT)
        elif not corrected and rule.operator in ("In", "Exists") and not self._meeting(rule).any():
            yield from _providing(rule, node)
        if current_name(rule.key) not in (OS, ARCH):  # The image would not run there.
            is_shunning = rule.operator in ("NotIn", "DoesNotExist")
            which = f"that it avoids by their label {rule.key}" if is_shunning else f"without {rule}"
            gives_up = f"The pod may then run on nodes {which}." + (f" {loss}." if loss else "")
            yield replace(self._replacing(rule, None, f"drop {rule}", MODERATE), gives_up=gives_up)

    def _replacing(self, rule: Requirement, new: Requirement | None, text: str, cost: int) -> Proposal:
        edit, place = partial(replace_rule, rule, new), "in" if new else "from"
        if not (runtime := self._runtime_class) or not self._is_from_class(rule):
            is_selector = rule in self.pod.spec.node_selector.requirements
            return Proposal(
                f"{text} {place} the {'nodeSelector' if is_selector else 'required node affinity'}",
                cost,
                edit,
            )
        # A pod that exists keeps what its class gave it, so it is made anew without.
        class_edit = ObjectEdit(runtime, lambda manifest: edit({"spec": manifest["scheduling"]}))
        text = f"{text} {place} RuntimeClass {runtime['metadata']['name']}"
        caution = "This affects every new pod of the RuntimeClass."
        return Proposal(text, cost, readmit=edit, objects=(class_edit,), caution=caution)


def _is_fact(key: str) -> bool:
    return (
        current_name(key) in (*FACT_LABELS, *POOL_LABELS) or is_zone_label(key) or key in CONTROL_PLANE_TAINTS
    )


def _providing(rule: Requirement, node: Node) -> Iterator[Proposal]:
    """For a label that no node has."""
    value = rule.values[0] if rule.values else "true"
    if is_zone_label(rule.key):
        labels = {key: value for key in node.labels if is_zone_label(key)} | {rule.key: value}
        yield Proposal("", SLIGHT, new_nodes=NewNodes(node.name, tuple(labels.items())))
    elif not _is_fact(rule.key) and rule.key != NAME_FIELD and rule.key not in node.labels:
        edit = ObjectEdit(manifest_of(node), setting("metadata", "labels", **{rule.key: value}))
        caution = (
            "Do this only if the label is true of the node. Set it on the node pool too, "
            "so that new nodes get it."
        )
        yield Proposal(
            f"label {node.name} with {rule.key}={value}", MODERATE, objects=(edit,), caution=caution
        )


def _described(rule: Requirement, node: Node) -> str:
    if rule.key == NAME_FIELD:
        return str(rule)
    has = f"{rule.key}={node.labels[rule.key]}" if rule.key in node.labels else "no such label"
    return f"{rule} (the node has {has})"
