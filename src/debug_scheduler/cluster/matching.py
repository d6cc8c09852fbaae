"""Node selectors and tolerations, tested on every node at once. The masks are cached: only read them."""

import numpy as np

from debug_scheduler.cluster.arrays import Ints, Mask
from debug_scheduler.cluster.nodes import Grouping, NodeTable
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.selectors import NAME_FIELD, NodeSelector, NodeTerm, Requirement, bad_value_of
from debug_scheduler.model.taints import FORBIDDING, Taint, Toleration, untolerated
from debug_scheduler.model.typos import meant_by
from debug_scheduler.model.well_known import current_name


def meeting(nodes: NodeTable, rule: Requirement) -> Mask:
    label = nodes.label(rule.key)
    if rule.operator in ("In", "NotIn"):
        return label.among(rule.values) ^ (rule.operator == "NotIn")
    return label.where(rule.accepts)


def _meeting_field(nodes: NodeTable, rule: Requirement) -> Mask:
    if rule.key != NAME_FIELD:
        return np.full(len(nodes), rule.accepts(""))
    return nodes.named(rule.values) ^ (rule.operator == "NotIn")


def matching_term(nodes: NodeTable, term: NodeTerm) -> Mask:
    def build() -> Mask:
        mask = np.full(len(nodes), not term.is_empty and not bad_value_of(term))
        for rule in term.match_expressions:
            mask &= meeting(nodes, rule)
        for rule in term.match_fields:
            mask &= _meeting_field(nodes, rule)
        return mask

    return nodes.derived(term, build)


def matching_selector(nodes: NodeTable, selector: NodeSelector) -> Mask:
    mask = np.zeros(len(nodes), np.bool_)
    for term in selector.terms:
        mask |= matching_term(nodes, term)
    return mask


def wanted_by(nodes: NodeTable, pod: Pod) -> Mask | None:
    """The nodes that meet the pod's nodeSelector and required affinity, or None if it has neither."""
    labels, required = pod.spec.node_selector.requirements, pod.spec.node_rules.required
    by_labels = matching_term(nodes, NodeTerm(labels)) if labels else None
    if required is None:
        return by_labels
    by_affinity = matching_selector(nodes, required)
    return by_affinity if by_labels is None else by_affinity & by_labels


def taint_sets(nodes: NodeTable) -> Grouping[tuple[Taint, ...]]:
    return nodes.grouped("taints", lambda node: node.taints)


def count_untolerated(
    nodes: NodeTable, tolerations: tuple[Toleration, ...], effects: tuple[str, ...]
) -> Ints:
    def build() -> Ints:
        sets = taint_sets(nodes)
        counts = [len(untolerated(taints or (), tolerations, effects)) for taints in sets.code_of]
        return np.array(counts, np.int64)[sets.codes]

    return nodes.derived((effects, tolerations), build)


def forbidden_by_taints(nodes: NodeTable, tolerations: tuple[Toleration, ...]) -> Mask:
    return count_untolerated(nodes, tolerations, FORBIDDING) > 0


def corrected_key(nodes: NodeTable, key: str) -> str | None:
    """For a label that no node has: the one that was probably meant."""
    keys = nodes.derived("label keys", lambda: sorted({key for node in nodes.nodes for key in node.labels}))
    # People also leave out a prefix, or add one.
    namesakes = {current_name(each) for each in keys if each.rpartition("/")[2] == key.rpartition("/")[2]}
    current = [each for each in keys if each == current_name(each) or current_name(each) not in keys]
    return meant_by(key, current) or (
        namesakes.pop() if len(namesakes) == 1 and namesakes <= set(keys) else None
    )
