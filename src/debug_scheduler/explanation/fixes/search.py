"""Combines the plugins' proposals into plans, and keeps those that the engine bears out."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from debug_scheduler.cluster.places import pool_of
from debug_scheduler.engine.queue import gate_of
from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.fixes.editing import NotApplicable, Plan
from debug_scheduler.explanation.fixes.ranking import Tried, best_fixes, weakens
from debug_scheduler.explanation.fixes.trying import Trier
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.reasons import Why
from debug_scheduler.explanation.survey import Survey, ask_every_filter
from debug_scheduler.framework.cycle import PluginError
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import NewNodes, Proposal, manifest_of
from debug_scheduler.model.node import ZONE, Node
from debug_scheduler.reports.explanation import Fix

MOST_CHANGES = 6
_MOST_GROUPS, _MOST_VARIANTS, _MOST_SURVEYS = 8, 4, 60
_MANY_NODES = 1000


class _Branch(NamedTuple):
    """A plan that works toward one node. The least is tried first."""

    gives_up: bool  # It weakens a rule, or leads to a node that the pod was not meant for.
    estimate: int  # Of the changes that it will take in all.
    shortness: int  # Among equals, a plan that is nearer its end goes first.
    order: int
    row: int
    plan: Plan


def find_fixes(probe: Probe, survey: Survey, diagnoses: Diagnoses, trier: Trier, most: int) -> list[Fix]:
    """With `most` at 1, changes that give something up are tried only if no other helps."""
    return best_fixes(_Search(probe, survey, diagnoses, trier).run(most), trier, diagnoses.case)[:most]


class _Search:
    def __init__(self, probe: Probe, survey: Survey, diagnoses: Diagnoses, trier: Trier) -> None:
        self._probe, self._survey, self._diagnoses, self._trier = probe, survey, diagnoses, trier
        self._case, self._nodes = diagnoses.case, probe.cluster.nodes
        self._tried: dict[tuple[frozenset[Proposal], tuple[NewNodes, ...]], Tried] = {}
        # Every plan begins with what lets the pod into the queue, if it is kept out.
        gate = gate_of(probe.profile, probe.pod, probe.cluster)
        opening = diagnoses.proposals(Why(gate.plugin, gate.rejection.reasons[0]), 0) if gate else iter(())
        self._start = tuple(islice(opening, 1))

    def run(self, most: int) -> list[Tried]:
        start, order, meant = self._start, count(), self._case.meant
        if start and (tried := self._try(start)).result.helps:
            return [tried]
        workload = self._trier.workload
        renewal = workload.renewal() if workload and self._trier.is_outdated else None
        if renewal and (tried := self._try((renewal,))).result.is_complete:
            return [tried]
        queue = sorted(
            _Branch(not meant[row], changes, 0, next(order), row, start) for changes, row in self._targets()
        )
        found = []
        for branch in queue:
            if (tried := self._complete(start, branch.row)).result.helps:
                found.append(tried)
            if self._will_do(tried, most):
                return found
        fewest = dict.fromkeys((False, True), MOST_CHANGES)  # By whether a plan gives something up.
        for _ in range(_MOST_SURVEYS):
            while queue and queue[0].estimate > fewest[queue[0].gives_up]:
                heapq.heappop(queue)
            if not queue or (queue[0].gives_up and most == 1 and found):
                break
            branch = heapq.heappop(queue)
            remaining, options = self._next_changes(branch.plan, branch.row)
            for plan in ((*branch.plan, change) for change in options if change not in branch.plan):
                gives_up, size = branch.gives_up or weakens(plan), len(plan) - len(start)
                if most == 1 and weakens(plan) and any(not weakens(each.plan) for each in found):
                    continue
                if (tried := self._complete(plan, branch.row)).result.helps:
                    found.append(self._trimmed(tried))
                if self._will_do(tried, most):
                    return found
                if self._try(plan).result.helps:
                    fewest[gives_up] = min(fewest[gives_up], size)
                elif len(plan) < MOST_CHANGES:
                    estimate = size + max(remaining - 1, 1)
                    heapq.heappush(queue, _Branch(gives_up, estimate, -size, next(order), branch.row, plan))
        return found

    def _will_do(self, tried: Tried, most: int) -> bool:
        """A triage of a large cluster cannot afford to compare fixes that all keep the intent."""
        is_hurried = most == 1 and len(self._nodes) > _MANY_NODES
        return is_hurried and tried.result.helps and tried.result.is_complete and not weakens(tried.plan)

    def _targets(self) -> Iterator[tuple[int, int]]:
        """Yields rows to work toward, each after a guess at the number of changes it needs."""
        diagnoses, groups = self._diagnoses, self._survey.groups(self._diagnoses.nearest_first)
        for among in (self._case.meant, ~self._case.meant):
            parts = [(causes, rows[among[rows]]) for causes, rows in groups if among[rows].any()]
            for causes, rows in parts[:_MOST_GROUPS]:
                concerned = [diagnoses.of(why) for why in causes]
                by_variant: dict[object, int] = {}
                for row in rows.tolist():
                    variant = _make_of(self._nodes.nodes[row]), *(each.variant(row) for each in concerned)
                    by_variant.setdefault(variant, row)
                for row in islice(by_variant.values(), _MOST_VARIANTS):
                    yield len({next(diagnoses.proposals(why, row), why) for why in causes}), row

    def _next_changes(self, plan: Plan, row: int) -> tuple[int, list[Proposal]]:
        """Returns how many causes remain on the row, and ways to remove one of them."""
        try:
            with self._trier.applied(plan) as pod:
                diagnoses = Diagnoses(self._probe, pod, self._case.objects)
                if plan == self._start:  # A change may alter which nodes the pod is meant for.
                    diagnoses.case.meant = self._case.meant
                causes = ask_every_filter(self._probe, diagnoses, row).causes_at(row)
                options = [list(diagnoses.proposals(why, row)) for why in causes]
        except (PluginError, NotApplicable):
            return 0, []
        options = [[self._on_real_nodes(change) for change in each] for each in options]
        if not all(options):
            # One change may remove several causes, or leave only such as new nodes or a rollout remove.
            return len(causes), [change for each in options for change in each if len(plan) < 2]
        keeping = (each for each in options if not all(change.gives_up for change in each))
        return len(causes), next(keeping, options[0] if options else [])

    def _on_real_nodes(self, change: Proposal) -> Proposal:
        """It was made under a plan, and must not smuggle in what that plan did to a node."""

        def real(target: Manifest) -> Manifest:
            if target["kind"] != "Node":
                return target
            return manifest_of(self._nodes.nodes[self._nodes.row_of[target["metadata"]["name"]]])

        return replace(
            change, objects=tuple(edit._replace(target=real(edit.target)) for edit in change.objects)
        )

    def _try(self, plan: Plan, models: tuple[NewNodes, ...] = ()) -> Tried:
        models = tuple(change.new_nodes for change in plan if change.new_nodes) or models
        plan = self._trier.completed(plan)
        key = frozenset(plan), models
        if key not in self._tried:
            self._tried[key] = Tried(plan, models, self._trier.run(plan, models))
        return self._tried[key]

    def _complete(self, plan: Plan, row: int) -> Tried:
        """Tries the plan; and, if it leaves replicas stuck, the plan with what else they need."""
        alone, workload = self._try(plan), self._trier.workload
        if alone.result.is_complete:
            return alone
        if workload and self._case.workload and alone.result.old_left:
            for setting in workload.looser_rollouts(self._case.workload):
                if (looser := self._try((*plan, setting))).result.is_complete:
                    return looser
        if alone.result.helps and (wider := self._on_more_nodes(alone, row)):
            return wider
        if weakens(plan) or not self._case.meant[row]:
            return alone
        if self._recurs(row):
            return alone
        grown = self._try(plan, self._models(row))
        return grown if grown.result.placed > alone.result.placed else alone

    def _recurs(self, row: int) -> bool:
        return any(self._diagnoses.of(why).recurs(why.reason, row) for why in self._survey.causes_at(row))

    def _on_more_nodes(self, tried: Tried, row: int) -> Tried | None:
        """Tries a change to one node, such as an uncordon, on others like it too."""
        if [edit.target["kind"] for change in tried.plan[-1:] for edit in change.objects][:1] != ["Node"]:
            return None
        causes, plan = self._survey.causes_at(row), tried.plan
        alike = np.all([self._case.meant, *(self._survey.failing[why] for why in causes)], axis=0)
        for other in np.flatnonzero(alike)[:MOST_CHANGES].tolist():
            more = (change for why in causes for change in islice(self._diagnoses.proposals(why, other), 1))
            plan = tuple(dict.fromkeys((*plan, *more)))
            if (wider := self._try(plan)).result.is_complete:
                return wider
        return None

    def _models(self, row: int) -> tuple[NewNodes, ...]:
        """Returns one node of that make from each zone where the pod may go."""
        make, by_zone = _make_of(self._nodes.nodes[row]), {}
        meant = (self._nodes.nodes[each] for each in np.flatnonzero(self._diagnoses.copyable).tolist())
        # Not an ailing one, if there is a choice; and the same one in whatever order they were seen.
        for node in sorted(meant, key=lambda node: (len(node.taints), node.name)):
            if node.labels.get(ZONE) not in by_zone and _make_of(node) == make and not node.unreadable:
                by_zone[node.labels.get(ZONE)] = NewNodes(node.name)
        return tuple(each for each in by_zone.values() if not self._recurs(self._nodes.row_of[each.like]))

    def _trimmed(self, tried: Tried) -> Tried:
        """Leaves out the changes that others made needless."""
        for change in tried.plan[len(self._start) :]:
            if len(tried.plan) > 1 or tried.result.added:
                shorter = self._try(tuple(other for other in tried.plan if other != change), tried.models)
                if not change.new_nodes and shorter.is_as_good_as(tried):
                    tried = shorter
        return tried


def _make_of(node: Node) -> tuple[object, ...]:
    """Nodes of one make could stand in for each other. Their memory often differs by a few pages."""
    return (
        pool_of(node),
        node.allocatable.get("cpu"),
        node.allocatable.get("memory", 0) >> 30,
        len(node.allocatable),
    )
