"""Puts the plans that worked in order, and into words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from debug_scheduler.cluster.places import pool_of
from debug_scheduler.explanation.fixes.editing import AddingNodes, Plan, edits_of, edits_pod
from debug_scheduler.explanation.fixes.patches import patches_of
from debug_scheduler.explanation.fixes.trying import MOST_REPLICAS, PlanResult, Trier
from debug_scheduler.framework.cordon import CORDON
from debug_scheduler.framework.diagnosis import Case
from debug_scheduler.framework.proposals import MODERATE, NewNodes
from debug_scheduler.model.node import ZONE
from debug_scheduler.model.well_known import passing_taint
from debug_scheduler.model.words import capitalised, counted, listed, sentence
from debug_scheduler.objects.store import Ref, controller_of
from debug_scheduler.reports.explanation import AddedNodes, Fix, Patch
from debug_scheduler.workloads.other_owner import owners_of

_MOST_NAMES = 10


class Tried(NamedTuple):
    plan: Plan
    models: tuple[NewNodes, ...]
    result: PlanResult

    def is_as_good_as(self, other: "Tried") -> bool:
        ours, theirs = self.result, other.result
        does_as_much = ours.is_complete or (not theirs.is_complete and ours.placed >= theirs.placed)
        return does_as_much and ours.added.total() <= theirs.added.total()


def weakens(plan: Plan) -> bool:
    return any(change.gives_up for change in plan)


def best_fixes(found: Iterable[Tried], trier: Trier, case: Case) -> list[Fix]:
    """Of plans that set the same fields, or add nodes to the same pool, only the first is kept."""
    distinct: dict[object, Fix] = {}
    for tried in sorted(found, key=_rank):
        fix = _fix(tried, trier, case)
        fields = [
            (patch.kind, op["op"], op["path"], str(op.get("value")) if "/tolerations" in op["path"] else "")
            for patch in fix.patches
            for op in patch.operations
        ]
        distinct.setdefault((*fields, *{added.pool for added in fix.added_nodes}, fix.keeps_intent), fix)
    return list(distinct.values())


def _rank(tried: Tried) -> tuple[int, ...]:
    plan, _, result = tried
    cost = _cost(plan) + MODERATE * bool(result.added)
    return weakens(plan), not result.is_complete, cost, result.added.total(), -len(_opened(result))


def _cost(plan: Plan) -> int:
    """Changes to several nodes cost as much as those to one, just as with added nodes."""
    by_node: Counter[str] = Counter()
    for change in plan:
        nodes = [
            edit.target["metadata"]["name"] for edit in change.objects[:1] if edit.target["kind"] == "Node"
        ]
        if not change.new_nodes:
            by_node["".join(nodes)] += change.cost
    return by_node.pop("", 0) + max(by_node.values(), default=0)


def _opened(result: PlanResult) -> list[str]:
    """Returns the nodes that the first replica fits, the best first."""
    if result.first is None or (trace := result.first.trace).screening is None:
        return []
    rows = np.flatnonzero(trace.screening.standing)
    ranked = trace.scored[trace.ranking(len(rows))] if trace.totals is not None else rows
    return [trace.names[row] for row in ranked.tolist()]


def _fix(tried: Tried, trier: Trier, case: Case) -> Fix:
    plan, _, result = tried
    patches, commands, steps = patches_of(
        edits_of(plan, trier.stuck, trier.workload), trier.stuck, trier.start.store
    )
    added = [_added(model, count, case) for model, count in result.added.items()]
    changes = [change.text for change in plan if not change.new_nodes]
    if added:
        changes.append(_adding(added, case) + "".join(f" {c.text}" for c in plan if c.new_nodes and c.text))
    cautions = [text for change in plan for text in (change.gives_up, change.caution) if text]
    cautions += [f"Checked on the assumption that {change.assumes}." for change in plan if change.assumes]
    cautions += [text for model in result.added for text in _doubts(model, case)]
    cautions += [f"This may not be enough, since {each}." for each in result.doubts[:1]]
    cautions += [*_shortfall(result, len(trier.stuck)), *trier.cautions(plan)]
    if rivals := [ref.name for model in result.added for ref in trier.rivals(model)]:
        names = listed(list(dict.fromkeys(rivals)))
        cautions.append(
            f"Pods of {names} may take the new room first. `plan` counts the nodes that all pods need."
        )
    cautions += _owners_cautions(plan, case, trier)
    if operator := _operator_over(patches, case):
        # Its operator would undo what the commands do.
        changes[-1], commands = (
            f"{changes[-1]} (edit {operator.kind} {operator.name}, not {case.workload})",
            [],
        )
        cautions.append(
            f"{operator.kind} {operator.name} controls {case.workload}, and would undo an edit of it."
        )
    stuck, opened = len(trier.stuck), _opened(result)
    return Fix(
        changes=changes,
        opens=len(opened),
        nodes=opened[:_MOST_NAMES],
        patches=patches,
        cautions=list(dict.fromkeys(cautions)),
        keeps_intent=not weakens(plan),
        stuck=stuck,
        solved=min(stuck, MOST_REPLICAS if result.is_complete else result.placed),
        added_nodes=added,
        commands=commands,
        steps=[*(AddingNodes(model, count) for model, count in result.added.items()), *steps],
    )


def _owners_cautions(plan: Plan, case: Case, trier: Trier) -> Iterator[str]:
    if case.workload is None:
        owners = list(owners_of(trier.start.store, trier.stuck[0]))
        if edits_pod(plan) and owners[1:]:
            workload = trier.start.ownership.workload(owners[-1])
            edited = (workload and workload.template_source) or owners[-1]
            yield f"Make the change in the pod template of {edited.kind} {edited.name}, which owns the pod."
        elif edits_pod(plan) and owners and trier.start.ownership.workload(owners[0]):
            yield f"Make the change in the pod template of {owners[0].kind} {owners[0].name}."
        elif edits_pod(plan) and (owner := case.cycle.pod.controller):
            yield f"Make the change in the template of {owner.kind} {owner.name}, which was not read."


def _operator_over(patches: list[Patch], case: Case) -> Ref | None:
    """Returns what controls the pod's workload, if a patch is to that workload."""
    if case.workload is None:
        return None
    manifest = case.workload.manifest
    is_patched = any((each.kind, each.namespace, each.name) == Ref.of(manifest) for each in patches)
    return controller_of(manifest) if is_patched else None


def _shortfall(result: PlanResult, stuck: int) -> Iterator[str]:
    if result.is_complete:
        return
    if result.depends_on_order:
        yield "The rollout may then finish or stall, depending on which old pod goes first."
    elif result.old_left:
        yield f"The rollout then stalls with {counted(result.old_left, 'old pod')} left."
    elif result.placed + result.short > stuck:
        yield f"The workload then still lacks {counted(result.short, 'replica')}."
    if result.refusal:
        yield sentence(capitalised(result.refusal.text))


def _doubts(model: NewNodes, case: Case) -> Iterator[str]:
    nodes = case.cycle.cluster.nodes
    for taint in nodes.nodes[nodes.row_of[model.like]].taints:
        if (known := passing_taint(taint.key)) and known.remover and taint != CORDON:
            yield f"Checked on the assumption that a new node does not stay {known.state} too."


def _added(model: NewNodes, count: int, case: Case) -> AddedNodes:
    nodes = case.cycle.cluster.nodes
    node = nodes.nodes[nodes.row_of[model.like]]
    zone = dict(model.labels).get(ZONE) or node.labels.get(ZONE, "")
    return AddedNodes(like=model.like, count=count, pool=pool_of(node) or "", zone=zone)


def _adding(added: list[AddedNodes], case: Case) -> str:
    first, zones = added[0], case.places.zones
    kind = f"{first.pool} node" if first.pool else "node"
    text = f"add {counted(sum(each.count for each in added), kind)} like {case.places.short(first.like)}"
    if added[1:]:
        return f"{text}: {listed([f'{each.count} in {each.zone}' for each in added])}"
    elsewhere = case.meant & zones.present & ~zones.among([first.zone])
    is_confined = not elsewhere.any() and len(zones.code_of) > 2
    is_spread = case.cycle.pod.spec.spread or case.cycle.pod.rules.anti_affinity
    nodes = case.cycle.cluster.nodes
    is_moved = first.zone != nodes.nodes[nodes.row_of[first.like]].labels.get(ZONE)
    return f"{text} in {first.zone}" if first.zone and (is_confined or is_spread or is_moved) else text
