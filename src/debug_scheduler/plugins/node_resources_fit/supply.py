"""For an extended resource that no node offers: which nodes should, and what keeps its plugin from them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.framework.components import Absence, absence_from, shows_system_pods
from debug_scheduler.framework.device_plugins import (
    fault_among,
    is_driver,
    is_for_other_hardware,
    is_plugin,
    name_of,
    words_in,
)
from debug_scheduler.framework.diagnosis import Account, Case
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import ObjectEdit, Proposal, manifest_of, setting
from debug_scheduler.model import kinds
from debug_scheduler.model.node import Node
from debug_scheduler.model.quantity import from_nanos, nanos
from debug_scheduler.model.typos import meant_by
from debug_scheduler.model.words import listed, shell_words

_MOST_NODES = 50  # Their manifests are decoded.


def offered(case: Case) -> set[str]:
    return {
        name for node in case.cycle.cluster.nodes.nodes for name, room in node.allocatable.items() if room
    }


def corrected(case: Case, resource: str) -> str | None:
    return meant_by(resource, offered(case))


def relatives(case: Case, resource: str) -> list[str]:
    """Other resources of the same vendor or kind, such as slices of a GPU."""
    return sorted(name for name in offered(case) if "/" in name and words_in(name) & words_in(resource))


def likely_nodes(case: Case, resource: str) -> Mask:
    """Those that list the resource though they have none, or that are named, labelled or tainted after it."""
    words = words_in(resource)

    def is_likely(node: Node) -> bool:
        marks = " ".join((node.name, *node.labels, *node.labels.values(), *(t.key for t in node.taints)))
        return resource in node.allocatable or not words.isdisjoint(words_in(marks))

    nodes = case.cycle.cluster.nodes
    return nodes.derived(("likely", resource), lambda: np.array(list(map(is_likely, nodes.nodes)), np.bool_))


def absences(case: Case, resource: str, node: Node) -> list[Absence]:
    """Of the DaemonSets that are named after the resource, or that tolerate a taint named after it."""
    words, found = words_in(resource), []
    for agent in case.objects.node_agents:
        name, keys = agent.manifest["metadata"]["name"], " ".join(each.key for each in agent.own_tolerations)
        is_named = not words.isdisjoint(words_in(name))
        is_related = is_named or not words.isdisjoint(words_in(keys)) or "feature-discovery" in name
        if is_related and (absence := absence_from(case.objects, agent, node)):
            found.append((not is_named, absence))
    return [absence for _, absence in sorted(found, key=lambda each: each[0])]


def mendings(case: Case, resource: str, node: Node) -> Iterator[Proposal]:
    request = case.cycle.pod.demand.requests[resource]
    result = ObjectEdit(
        manifest_of(node), setting("status", "allocatable", **{resource: request}), "consequence"
    )
    row = case.cycle.cluster.nodes.row_of[node.name]
    has_plugin = any(is_plugin(pod, resource) for pod in _pods_on(case, row))
    for absence in absences(case, resource, node):
        is_control_plane = absence.taint and absence.taint.key.startswith("node-role.")
        if is_control_plane and not likely_nodes(case, resource)[row]:
            continue
        if has_plugin and not is_driver(absence.daemon_set, resource):
            continue
        for proposal in absence.tolerating():
            assumes = f"{node.name} then offers {resource}"
            yield replace(proposal, objects=(*proposal.objects, result), assumes=assumes)


def _pods_on(case: Case, row: int) -> list[Manifest]:
    found = (case.objects.get(kinds.POD, pod.name, pod.namespace) for pod in case.view.pods(row))
    return [pod for pod in found if pod]


def _capacity(node: Node, resource: str) -> int:
    return from_nanos(
        resource, nanos(manifest_of(node).get("status", {}).get("capacity", {}).get(resource, 0))
    )


def unhealthy(case: Case, resource: str, nodes: Mask) -> str:
    """Returns a clause on a node that counts devices in its capacity, and does not offer them."""
    for row in np.flatnonzero(nodes)[:_MOST_NODES].tolist():
        node = case.cycle.cluster.nodes.nodes[row]
        if (capacity := _capacity(node, resource)) > (allocatable := node.allocatable.get(resource, 0)):
            return f"{node.name} has a capacity of {capacity} {resource}, but {allocatable} allocatable"
    return ""


def why_missing(case: Case, resource: str, nodes: Mask, lead: str) -> Account:
    """Follows the resource on the node that is likeliest to have the hardware. `lead` opens the text."""
    table, likely = case.cycle.cluster.nodes, nodes & likely_nodes(case, resource)
    rows = np.flatnonzero(likely if likely.any() else nodes)[:_MOST_NODES].tolist()
    plugins = {row: [pod for pod in _pods_on(case, row) if is_plugin(pod, resource)] for row in rows}
    row = min(rows, key=lambda row: (not _capacity(table.nodes[row], resource), not plugins[row]))
    node, withheld = table.nodes[row], unhealthy(case, resource, table.at([row]))
    start = f"{lead}: {withheld}; " if withheld else f"{lead}: "
    if fault := fault_among(_pods_on(case, row), resource, node.name):
        return Account(start + fault.text, fault.next_step)
    if others := [name for name in relatives(case, resource) if node.allocatable.get(name)]:
        is_other = all(is_for_other_hardware(name, resource) for name in others)
        otherwise = "add a node that offers" if is_other else "set up the device plugin to offer"
        return Account(
            f"{start}{node.name} offers {listed(others)}",
            f"ask for {others[0]} if that will do, or {otherwise} {resource}",
        )
    if plugins[row]:
        pod = plugins[row][0]["metadata"]
        log = shell_words("kubectl", "logs", pod["name"], "-n", pod["namespace"])
        result = "reports no healthy device" if withheld else "has registered no device"
        doubt = "" if likely.any() else "that hardware, "
        return Account(
            f"{start}on {node.name}, the device plugin's pod {name_of(plugins[row][0])} runs, but {result}",
            f"check that {node.name} has {doubt}a working driver and a container runtime set up for it. "
            f"Read the plugin's log: {log}",
        )
    return _without_plugin(case, resource, node, start, lead if not withheld else f"{lead}: {withheld}")


def _on(node: Node, absence: Absence) -> str:
    return absence.text.replace(" there", f" on {node.name}", 1)


def _without_plugin(case: Case, resource: str, node: Node, start: str, known: str) -> Account:
    """`start` leads up to a further clause, and `known` is the same without one."""
    found = absences(case, resource, node)
    agents = [each for each in case.objects.node_agents if is_plugin(each.manifest, resource)]
    own = [each for agent in agents if (each := absence_from(case.objects, agent, node))]
    otherwise = "Otherwise, add a node that has the hardware"
    if own:
        plugin = min(own, key=lambda each: (each.taint is None, len(each.text)))
        # What sets the label that the plugin selects by may itself be kept off the node.
        helpers = [each for each in found if each.taint and not plugin.taint and each not in own]
        texts = "; and ".join(_on(node, each) for each in (plugin, *helpers[:1]))
        step = f"if {node.name} has the hardware, get DaemonSet {name_of(plugin.daemon_set)} to run there"
        return Account(start + texts, f"{step}. {otherwise}")
    step = f"if a node has the hardware, install its driver and the device plugin for {resource}. {otherwise}"
    if found:
        return Account(start + _on(node, found[0]), step)
    if agents or not case.objects.has_all(kinds.POD):
        unseen = f"check that the device plugin for {resource} runs on a node that has the hardware"
        return Account(known, f"{unseen}. The input does not show its pods")
    if not shows_system_pods(case.objects):
        return Account(
            f"{start}the input shows no system pods, so we cannot tell whether its device plugin runs", step
        )
    return Account(f"{start}no pod on {node.name}, and no DaemonSet, is named like its device plugin", step)
