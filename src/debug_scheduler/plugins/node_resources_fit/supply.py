"""For an extended resource that no node offers: which nodes should, and what keeps its plugin from them."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.framework.components import Absence, absence_from
from debug_scheduler.framework.diagnosis import Case
from debug_scheduler.framework.proposals import ObjectEdit, Proposal, manifest_of, setting
from debug_scheduler.model.node import Node
from debug_scheduler.model.typos import meant_by

_COMMON_WORDS = frozenset({"com", "io", "org", "net", "example", "k8s", "kubernetes", "devices"})


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z][a-z0-9]+", text.lower())) - _COMMON_WORDS


def offered(case: Case) -> set[str]:
    return {
        name for node in case.cycle.cluster.nodes.nodes for name, room in node.allocatable.items() if room
    }


def corrected(case: Case, resource: str) -> str | None:
    return meant_by(resource, offered(case))


def relatives(case: Case, resource: str) -> list[str]:
    """Other resources of the same vendor or kind, such as slices of a GPU."""
    return sorted(name for name in offered(case) if "/" in name and _words(name) & _words(resource))


def likely_nodes(case: Case, resource: str) -> Mask:
    """Those that list the resource though they have none, or that are named, labelled or tainted after it."""
    words = _words(resource)

    def is_likely(node: Node) -> bool:
        marks = " ".join((node.name, *node.labels, *node.labels.values(), *(t.key for t in node.taints)))
        return resource in node.allocatable or not words.isdisjoint(_words(marks))

    nodes = case.cycle.cluster.nodes
    return nodes.derived(("likely", resource), lambda: np.array(list(map(is_likely, nodes.nodes)), np.bool_))


def absences(case: Case, resource: str, node: Node) -> list[Absence]:
    """Of the DaemonSets that are named after the resource, or that tolerate a taint named after it."""
    words, found = _words(resource), []
    for agent in case.objects.node_agents:
        name, keys = agent.manifest["metadata"]["name"], " ".join(each.key for each in agent.own_tolerations)
        is_named = not words.isdisjoint(_words(name))
        is_related = is_named or not words.isdisjoint(_words(keys)) or "feature-discovery" in name
        if is_related and (absence := absence_from(case.objects, agent, node)):
            found.append((not is_named, absence))
    return [absence for _, absence in sorted(found, key=lambda each: each[0])]


def mendings(case: Case, resource: str, node: Node) -> Iterator[Proposal]:
    request = case.cycle.pod.demand.requests[resource]
    result = ObjectEdit(
        manifest_of(node), setting("status", "allocatable", **{resource: request}), "consequence"
    )
    for absence in absences(case, resource, node):
        for proposal in absence.tolerating():
            assumes = f"{node.name} then offers {resource}"
            yield replace(proposal, objects=(*proposal.objects, result), assumes=assumes)
