"""The pod's required rules on nodes' labels, one by one: what each was meant to say, and how to edit it."""

from collections.abc import Iterable, Iterator

import msgspec

from debug_scheduler.cluster.matching import corrected_key, meeting
from debug_scheduler.cluster.nodes import NodeTable
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model.affinity import REQUIRED
from debug_scheduler.model.node import HOSTNAME, Node
from debug_scheduler.model.selectors import NAME_FIELD, NodeTerm, Requirement
from debug_scheduler.model.typos import meant_by


def unmet(node: Node, rules: Iterable[Requirement]) -> list[Requirement]:
    return [
        rule
        for rule in rules
        if not rule.accepts(node.name if rule.key == NAME_FIELD else node.labels.get(rule.key))
    ]


def values_of(nodes: NodeTable, key: str) -> list[str]:
    return sorted(value for value in nodes.label(key).code_of if value is not None)


def correction(nodes: NodeTable, rule: Requirement) -> Requirement | None:
    """For a rule that no node meets: one that some do, and that differs by a slip in its key or a value."""
    if rule.operator not in ("In", "Exists") or rule.key == NAME_FIELD or meeting(nodes, rule).any():
        return None
    key = rule.key if values_of(nodes, rule.key) else corrected_key(nodes, rule.key) or rule.key
    in_use = values_of(nodes, key)
    values = tuple(_label_of_name(nodes, key, value) for value in rule.values)
    values = tuple(value if value in in_use else meant_by(value, in_use) or value for value in values)
    if len(in_use) == 1 and {*in_use, *values} == {"", "true"}:  # Role labels are written both ways.
        values = (in_use[0],)
    corrected = Requirement(key, rule.operator, values)
    return corrected if meeting(nodes, corrected).any() else None


def _label_of_name(nodes: NodeTable, key: str, value: str) -> str:
    """People select a node by its name, though its hostname label may differ from that."""
    row = nodes.row_of.get(value) if key == HOSTNAME else None
    return value if row is None else nodes.nodes[row].labels.get(HOSTNAME, value)


def replace_rule(old: Requirement, new: Requirement | None, manifest: Manifest) -> None:
    """In the nodeSelector and in every required term. With no `new`, the rule is dropped."""
    spec = manifest["spec"]
    if old.operator == "In" and (spec.get("nodeSelector", {}).get(old.key),) == old.values:
        del spec["nodeSelector"][old.key]
        spec["nodeSelector"] |= {new.key: new.values[0]} if new else {}
    affinity = spec.get("affinity", {}).get("nodeAffinity", {})
    for term in affinity.get(REQUIRED, {}).get("nodeSelectorTerms", ()):
        if msgspec.convert(term, NodeTerm).is_empty:
            continue
        for part in list(term):
            term[part] = list(_replaced(term[part], old, new))
            if not term[part]:
                del term[part]
        if not term:  # An empty term would match no node, where this one now allows all.
            del affinity[REQUIRED]
            return


def _replaced(rules: list[Manifest], old: Requirement, new: Requirement | None) -> Iterator[Manifest]:
    for written in rules:
        if msgspec.convert(written, Requirement) != old:
            yield written
        elif new:
            yield written | {"key": new.key} | ({"values": list(new.values)} if new.values else {})


def is_written(rule: Requirement, spec: Manifest) -> bool:
    edited = msgspec.json.decode(msgspec.json.encode(spec))
    replace_rule(rule, None, {"spec": edited})
    return bool(edited != spec)
