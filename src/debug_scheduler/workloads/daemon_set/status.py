"""How far a DaemonSet has got, and which nodes it misses."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from debug_scheduler.model import kinds
from debug_scheduler.model.node import Node
from debug_scheduler.model.selectors import Requirement
from debug_scheduler.model.taints import Taint, Toleration
from debug_scheduler.model.text import nearest
from debug_scheduler.model.words import counted, listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import target_node
from debug_scheduler.workloads.progress import Progress

if TYPE_CHECKING:
    from debug_scheduler.workloads.daemon_set import DaemonSet

_MOST_FACTS = 4


def assess(daemon_set: DaemonSet, progress: Progress) -> None:
    seen, has_pod = progress.seen, set(map(target_node, progress.pods))
    if not seen.sees(kinds.NODE) or not seen.nodes:
        progress.desired = daemon_set.reported("desiredNumberScheduled") or len(has_pod)
        progress.lacks(daemon_set, progress.desired, len(has_pod))
        return
    unselected: dict[Requirement | None, list[Node]] = defaultdict(list)
    tainted: dict[Taint, list[str]] = defaultdict(list)
    rules, wanted = daemon_set.rules(seen.features), set()
    for node in seen.nodes:
        if not rules.selects(node):
            unselected[rules.first_unmet(node)].append(node)
        elif (taints := rules.untolerated(node)) and node.name not in has_pod:
            tainted[taints[0]].append(node.name)
        else:
            wanted.add(node.name)
    progress.desired = len(wanted)
    progress.lacks(daemon_set, len(wanted), len(wanted & has_pod))
    if progress.shortfalls and wanted - has_pod:
        progress.facts.append(f"It should have a pod on {listed(sorted(wanted - has_pod))}.")
    _tell_of_taints(progress, tainted, rules.tolerations)
    _tell_of_selector(progress, unselected)
    progress.desired += sum(
        each.pods for each in progress.shortfalls if each.finding.code.endswith("Mismatch")
    )
    _tell_of_update(daemon_set, progress)


def _tell_of_taints(
    progress: Progress, tainted: dict[Taint, list[str]], tolerations: tuple[Toleration, ...]
) -> None:
    in_use = {taint for node in progress.seen.nodes for taint in node.taints} if tainted else set()
    # One that tolerates some other node's taint is taken to be meant for that.
    idle = [each for each in tolerations if not any(map(each.tolerates, in_use))]
    ranked = sorted(tainted.items(), key=lambda each: -len(each[1]))
    for index, (taint, names) in enumerate(ranked):
        if mismatch := next(filter(None, (_mismatch(each, taint) for each in idle)), None):
            text = f"it misses {listed(names)}: the taint is {taint}, and its toleration has {mismatch}"
            progress.report(
                Finding("TolerationMismatch", text, f"Correct the toleration to {taint}"), len(names)
            )
        elif index < _MOST_FACTS:
            progress.facts.append(f"Not on {_nodes(names)}: it does not tolerate {taint}.")
    if len(ranked) > _MOST_FACTS:
        progress.facts.append(
            f"It does not tolerate {counted(len(ranked) - _MOST_FACTS, 'other taint')} either."
        )
    if tainted and not progress.desired and not progress.shortfalls and progress.in_depth:
        taint, names = ranked[0]
        text = f"it runs nowhere, as every node that it selects has a taint such as {taint}"
        progress.report(Finding("NoNodeTolerated", text, "Tolerate it, if those nodes are meant"), len(names))


def _mismatch(toleration: Toleration, taint: Taint) -> str:
    """Returns how a toleration that looks meant for a taint differs from it."""
    if taint.key.startswith("node.kubernetes.io/"):  # The controller adds these, with their effects.
        return ""
    if toleration.key != taint.key:
        return f"the key {toleration.key}" if toleration.key.lower() == taint.key.lower() else ""
    if toleration.operator != "Exists" and toleration.value != taint.value:
        return f"the value {toleration.value}" if toleration.value else "no value"
    return f"the effect {toleration.effect}"


def _tell_of_selector(progress: Progress, unselected: dict[Requirement | None, list[Node]]) -> None:
    selects_none = sum(map(len, unselected.values())) == len(progress.seen.nodes)
    for index, (rule, nodes) in enumerate(sorted(unselected.items(), key=lambda each: -len(each[1]))):
        names = [node.name for node in nodes]
        if rule is None:
            progress.facts.append(f"Not on {_nodes(names)}: it names other nodes.")
        elif misspelt := _in_other_case(rule, nodes):
            label, names = next(iter(misspelt.items()))
            text = f"it misses {listed(names)}: it selects {rule}, and the label there is {label}"
            progress.report(
                Finding("SelectorMismatch", text, "Correct the selector or the label"), len(names)
            )
        elif selects_none and progress.in_depth and not index:
            text = f"it runs nowhere, as it selects {rule}{_hint(rule, nodes)}"
            step = "Label the nodes that should run it, or correct the selector"
            progress.report(Finding("NoNodeSelected", text, step), 0)
        elif progress.in_depth and index < _MOST_FACTS:
            progress.facts.append(f"Not on {_nodes(names)}: it selects {rule}{_hint(rule, nodes)}.")


def _in_other_case(rule: Requirement, nodes: list[Node]) -> dict[str, list[str]]:
    found = defaultdict(list)
    values = {value.lower() for value in rule.values} if rule.operator == "In" else set()
    for node in nodes:
        if (value := node.labels.get(rule.key)) is not None and value.lower() in values:
            found[f"{rule.key}={value}"].append(node.name)
    return found


def _hint(rule: Requirement, nodes: list[Node]) -> str:
    if rule.operator not in ("In", "Exists"):
        return ""
    if values := sorted({node.labels[rule.key] for node in nodes if rule.key in node.labels}):
        return f", and the values there are {listed(values)}" if len(values) > 1 else f", not {values[0]}"
    keys = {key for node in nodes for key in node.labels}
    alike = [key for key in keys if key.rpartition("/")[2].lower() == rule.key.rpartition("/")[2].lower()]
    meant = nearest(
        rule.key, alike or [key for key in keys if key.partition("/")[0] == rule.key.partition("/")[0]]
    )
    return ", a label that is missing there" + (f" (the nearest is {meant})" if meant else "")


def _tell_of_update(daemon_set: DaemonSet, progress: Progress) -> None:
    updated = daemon_set.reported("updatedNumberScheduled")
    if updated is None or updated >= (daemon_set.reported_pods or 0):
        return
    progress.facts.append(
        f"Update: {updated:,} of {counted(progress.desired, 'node')} run the current template."
    )
    if daemon_set.updates_on_delete:
        progress.facts.append("Its strategy is OnDelete, so each pod keeps its template until it is deleted.")
        return
    progress.settle("progressing", "is rolling out")
    unready = sum(not progress.seen.is_ready(pod) for pod in progress.active)
    if daemon_set.surge(progress.desired):
        progress.facts.append("With maxSurge, a node's old pod stays until its new one is ready.")
    elif unready >= (most := daemon_set.unavailable(progress.desired)):
        progress.facts.append(f"It waits: maxUnavailable comes to {most:,}, and {unready:,} are not ready.")


def _nodes(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{len(names):,} nodes, such as {names[0]}"
