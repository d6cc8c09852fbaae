"""Tries a plan. One attempt rules most out, and the simulator carries out the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

import msgspec

from debug_scheduler.explanation.asked import AskedChange
from debug_scheduler.explanation.fixes.editing import (
    Edits,
    NotApplicable,
    Plan,
    edits_of,
    edits_pod,
    needs_new_pod,
    remade_pod,
)
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.diagnosis import Case
from debug_scheduler.framework.node_copies import proposed_node, unused_names
from debug_scheduler.framework.proposals import NewNodes, manifest_of
from debug_scheduler.model import kinds
from debug_scheduler.model.decode import decode_record
from debug_scheduler.model.label_keys import unmerge_label_keys
from debug_scheduler.model.node import decode_node
from debug_scheduler.model.pod import Pod
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import is_active, node_of, target_node
from debug_scheduler.objects.store import Ref, Source, Store, changed, clone
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.admission.creation import Creation
from debug_scheduler.simulator.nodes import NewNode
from debug_scheduler.simulator.start import Start
from debug_scheduler.simulator.supply.autoscaler import Autoscaler
from debug_scheduler.simulator.trials import Trial
from debug_scheduler.workloads.controller import Change, Controller
from debug_scheduler.workloads.registry import type_named

MOST_REPLICAS = 200  # Only so many stuck ones are tried, and a larger workload's controller is not played.
_MOST_RIVALS = 50
_MOST_ORDERS = 6  # A rollout with up to so many old pods is played with each of them going first.


@dataclass
class PlanResult:
    placed: int = 0
    short: int = 1  # Pods that are then still without a node, or not created.
    old_left: int = 0  # Pods of the former template that the rollout could not take down.
    is_complete: bool = False
    depends_on_order: bool = False  # It does better if the controller takes another old pod down first.
    refusal: Finding | None = None
    first: Decision | None = None
    added: Counter[NewNodes] = field(default_factory=Counter)
    doubts: Sequence[str] = ()  # Why the nodes that an autoscaler added may not come.

    @property
    def helps(self) -> bool:
        return self.is_complete or self.placed > 0


class Fellows(NamedTuple):
    """The other waiting members of a pod's group."""

    pods: list[Manifest]
    needed: int  # So many must get nodes, the pod included.
    supposed: list[str]  # The UIDs of those that stand in the engine while the pod is explained.


class Trier:
    def __init__(
        self, probe: Probe, case: Case, start: Start, asked: AskedChange, fellows: Fellows | None = None
    ) -> None:
        self._probe, self.start, self._asked, self._fellows = probe, start, asked, fellows
        self.owned = owned = case.workload
        pod, ownership = probe.manifest(), start.ownership
        self._ref = ownership.maker(pod)
        self._maker = ownership.workload(self._ref) if owned else None
        self.workload = ownership.workload(ownership.top(pod)) if owned else None
        others = [each for each in (owned.pods if owned else ()) if View(each).uid != probe.pod.uid]
        self._running = list(filter(node_of, others))
        self.stuck = [
            pod,
            *(each for each in others if not node_of(each) and owned and owned.is_same_revision(each)),
        ]
        if fellows:
            self.stuck = [pod, *fellows.pods]
        elif not owned:
            waiting = (
                each for each in start.cluster.pods_of(self._ref) if is_active(each) and not node_of(each)
            )
            waiting = (each for each in waiting if View(each).uid != probe.pod.uid)
            self.stuck += filter(self._is_replica, islice(waiting, MOST_REPLICAS - 1))
        child = ownership.workload(ownership.parent(pod))
        self.is_outdated = bool(self.workload and self.workload.is_outdated(probe.pod, child))
        # A pod that today's rules refuse as it is says nothing about a change to it.
        self._is_admissible = self._admitted(pod, ()) is not None
        self._order_matters = self._autoscales = False
        self._plays_controller = not fellows and self._can_play_controller(len(others) + 1)
        self._as_it_is = (
            self._simulate((), edits_of((), self.stuck, self.workload), ())
            if self._plays_controller
            else None
        )
        if self._as_it_is and self._as_it_is.helps:  # It is still moving, and any change would pass.
            self._plays_controller, self._as_it_is = False, None

    def _can_play_controller(self, pods: int) -> bool:
        maker = self._maker
        if maker is None or maker.is_terminating or not maker.template or not self._is_admissible:
            return False
        sees_every_pod = (maker.reported_pods or 0) <= len(self.start.cluster.pods_of(self._ref))
        return maker.ONE_PER_NODE or (sees_every_pod and max(maker.wanted, pods) <= MOST_REPLICAS)

    def unplaced_fellows(self) -> list[Pod]:
        """Returns the members that need room besides the pod, for its group to reach its minimum."""
        pods, needed, supposed = self._fellows or Fellows([], 0, [])
        others = [each for each in pods if View(each).uid not in supposed][:MOST_REPLICAS]
        return [self._probe.decode(each) for each in others[: max(0, needed - len(supposed) - 1)]]

    def waits_for_old_pods(self) -> bool:
        """Whether its rollout has stalled, and only its own predecessors keep the pod out."""
        if self.is_outdated or not (self.owned and self._as_it_is and self._as_it_is.old_left):
            return False
        with self._probe.cluster.supposing(absent=self.owned.predecessors):
            return bool(self._probe.attempt(self._probe.pod, preempt=False).node)

    def completed(self, plan: Plan) -> Plan:
        """Returns the plan with any further change without which the controller would ignore it."""
        if self.workload is None:
            return plan
        try:
            edited = edits_of(plan, self.stuck, self.workload).workload
        except NotApplicable:
            return plan
        return (*plan, needed) if edited and (needed := self.workload.needed_for(edited)) else plan

    def cautions(self, plan: Plan) -> Iterator[str]:
        """Yields what the plan does to the workload's other pods, and what a trial does not show."""
        if not (workload := self.workload):
            return
        if workload.STARTING_OVER and needs_new_pod(plan):
            yield workload.STARTING_OVER
        is_played = self._plays_controller and not workload.ONE_PER_NODE
        if workload.ROLLS_OUT and edits_pod(plan) and self._running and not is_played:
            yield "The workload's running pods are replaced too, and that was not simulated."

    def rivals(self, model: NewNodes) -> list[Ref]:
        """Returns other workloads whose unplaced pods could take such a node first. A trial omits them."""
        probe, start = self._probe, self.start
        node = self._new_node(start.store, model)
        with probe.cluster.supposing(nodes=[decode_node(msgspec.json.encode(node.parts[0]))]):
            return [
                ref
                for ref, pod in islice(start.unplaced.items(), _MOST_RIVALS)
                if ref != start.ownership.top(self.stuck[0])
                and not pod.spec.gates
                and not (pod.group and pod.group == probe.pod.group)
                and pod.priority >= probe.pod.priority
                and (screening := probe.attempt(pod, preempt=False).trace.screening)
                and screening.standing[probe.cluster.nodes.row_of[node.name]]
            ]

    def _new_node(self, store: Store, model: NewNodes) -> NewNode:
        nodes = self._probe.cluster.nodes
        like = manifest_of(nodes.nodes[nodes.row_of[model.like]])
        name = next(each for each in unused_names(store, model.like) if each not in nodes.row_of)
        return NewNode(proposed_node(store, like, name, model), model.like)

    @contextmanager
    def applied(self, plan: Plan, *, without_replicas: bool = False) -> Iterator[Pod]:
        """Supposes the plan's objects, and yields the pod as it would be. May raise `NotApplicable`."""
        results = edits_of(plan, self.stuck, self.workload).results
        encoded = [(kinds.BY_NAME[each["kind"]], msgspec.json.encode(each)) for each in results]
        with self._probe.cluster.supposing(
            absent=[View(each).uid for each in self._running] if without_replicas else (),
            unnominated=self._probe.pod.uid,
            nodes=[decode_node(raw) for kind, raw in encoded if kind is kinds.NODE],
            records=[
                decode_record(kind, raw)
                for kind, raw in encoded
                if kind in kinds.CACHED and kind is not kinds.NODE
            ],
        ):
            yield self._probe.decode(self._remade(plan, self.stuck[0], results))

    def run(self, plan: Plan, models: Sequence[NewNodes] = (), *, autoscales: bool = False) -> PlanResult:
        """A replica that needs a node gets a copy of one of `models`, or the one that a pool adds."""
        self._autoscales = autoscales
        try:
            edits = edits_of(plan, self.stuck, self.workload)
            if any(self._asked.is_undone_by(each.before, each.after) for each in edits.patches):
                return PlanResult()
            if not plan and not models and self._as_it_is:
                return self._as_it_is
            return (
                self._worst_of_orders(plan, edits, models)
                if models or autoscales or self._fellows or self._may_help(plan, edits)
                else PlanResult()
            )
        except NotApplicable:
            return PlanResult()

    def _may_help(self, plan: Plan, edits: Edits) -> bool:
        if self.workload and edits.workload and edits.workload.wanted != self.workload.wanted:
            return True
        may_lose_replicas = self._plays_controller and (needs_new_pod(plan) or bool(self._old_pods(plan)))
        with self.applied(plan, without_replicas=may_lose_replicas) as pod:
            return bool(self._probe.attempt(pod, preempt=False).node)

    def _old_pods(self, plan: Plan) -> list[str]:
        predecessors = self.owned.predecessors if self.owned else set()
        return [uid for each in self._running if (uid := View(each).uid) in predecessors or edits_pod(plan)]

    def _worst_of_orders(self, plan: Plan, edits: Edits, models: Sequence[NewNodes]) -> PlanResult:
        """Which old pod the controller takes down first is chance, so several orders are played."""
        old = self._old_pods(plan)
        results = [self._simulate(plan, edits, models, old)]
        if results[0].is_complete and self._order_matters and old[1:]:
            orders = (
                [old[n:] + old[:n] for n in range(1, len(old))] if len(old) <= _MOST_ORDERS else [old[::-1]]
            )
            results += (self._simulate(plan, edits, models, order) for order in orders)
        worst = min(results, key=lambda each: (each.is_complete, each.placed, -each.added.total()))
        return replace(worst, depends_on_order=results[0].is_complete and not worst.is_complete)

    def _simulate(
        self, plan: Plan, edits: Edits, models: Sequence[NewNodes], order: Sequence[str] = ()
    ) -> PlanResult:
        probe = self._probe
        with Trial(self.start, [probe.profile], probe.extenders, probe.seed) as trial:
            trial.going_first = order
            for uid in self._fellows.supposed if self._fellows else ():
                trial.engine.remove_pod(uid)
            trial.autoscaler = autoscaler = Autoscaler(trial, is_for_all=True) if self._autoscales else None
            for each in edits.results:
                trial.write(each)
            controller = (self._play_controller if self._plays_controller else self._replace_pods)(
                trial, plan, edits
            )
            trial.settle()
            added = self._add_nodes(trial, controller, models)
            self._order_matters = trial.has_chosen
            doubts = [each.doubt for each in autoscaler.outcome() if each.doubt] if autoscaler else []
            return replace(self._result(trial, controller, added), doubts=doubts)

    def _play_controller(self, trial: Trial, plan: Plan, edits: Edits) -> Controller:
        maker, workload, edited = self._maker, self.workload, edits.workload
        assert maker and workload and edited
        after = (
            edited
            if edited.ref == maker.ref
            else maker.with_template(edited.template)
            if needs_new_pod(plan)
            else maker
        )
        pods = [
            self.stuck[0],
            *(
                each
                for each in self.start.cluster.pods_of(self._ref)
                if View(each).uid != self._probe.pod.uid
            ),
        ]
        # Pods that only a simulation made do not have to be rolled out.
        is_unreal = edits_pod(plan) and all(
            self.start.store.source(each) is Source.SIMULATION for each in pods
        )
        starts_over = is_unreal or bool(workload.STARTING_OVER and needs_new_pod(plan))
        if starts_over:
            for pod in list(trial.follow(self._ref, None, Change(), pods).pods):
                trial.remove(pod)
        change = Change(maker, after.template != maker.template, is_due=True, starts_over=starts_over)
        controller = trial.follow(self._ref, after, change, () if starts_over else pods)
        controller.limit_to(
            [*self.stuck, *pods] if starts_over and len(pods) <= MOST_REPLICAS else self.stuck[:MOST_REPLICAS]
        )
        if not self.is_outdated:
            controller.model = remade_pod(plan, self.stuck[0])
            unmerge_label_keys(controller.model["spec"])
        trial.activate(controller)
        deleted = {name for each in edits.deletions if each.kind == "Pod" for name in each.names}
        for pod in controller.active():
            if pod.name in deleted:
                trial.terminate(pod)
            elif not pod.node:
                trial.offer(pod.manifest)
        return controller

    def _replace_pods(self, trial: Trial, plan: Plan, edits: Edits) -> Controller:
        """Each stuck pod keeps its identity, and with it the claims that it owns."""
        stuck = self.stuck[:MOST_REPLICAS]
        if self.workload and edits.workload and edits.workload.wanted != self.workload.wanted:
            stuck = stuck[: max(edits.workload.wanted - len(self._running), 0)]
        controller = trial.follow(self._ref, None, Change(), stuck)
        for pod in list(controller.pods):
            is_edited = pod.ref == Ref.of(stuck[0]) or self._is_replica(pod.manifest)
            made = self._remade(plan, pod.manifest, edits.results) if is_edited else pod.manifest
            if is_edited and needs_new_pod(plan) and self._is_admissible:
                trial.creation.release(pod.manifest)
                controller.refusal = trial.creation.create(made, self._ref)
                if controller.refusal:
                    break
            pod.manifest = made
            trial.offer(made)
        return controller

    def _is_replica(self, pod: Manifest) -> bool:
        """An operator may make pods of several templates. Those that ask for the same count as one."""
        top = self.start.ownership.top(self.stuck[0])
        if self.start.ownership.top(pod) != top:
            return False
        known = type_named(top.kind)
        is_operated = top.kind != "Pod" and not (known and known.IS_EDITABLE)
        return bool(self.workload) or (
            is_operated and self._probe.decode(pod).demand.requests == self._probe.pod.demand.requests
        )

    def _add_nodes(
        self, trial: Trial, controller: Controller, models: Sequence[NewNodes]
    ) -> Counter[NewNodes]:
        added = Counter[NewNodes]()

        def helps(model: NewNodes) -> bool:
            before = _short(controller)
            trial.add_node(node := self._new_node(trial.store, model))
            if _short(controller) < before:
                return True
            trial.delete_node(node)
            return False

        while _short(controller) and (model := next(filter(helps, models), None)):
            added[model] += 1
        return added

    def _result(self, trial: Trial, controller: Controller, added: Counter[NewNodes]) -> PlanResult:
        decisions = [
            each for uid, each in trial.decisions.items() if trial.pods[uid].controller is controller
        ]
        asked, active = self.stuck[0], controller.active()
        # Other replicas' nodes are of no use to the pod that was asked about, or to one in its very place.
        is_still_stuck = any(
            not pod.node
            and controller.is_current(pod.manifest)
            and (pod.ref == Ref.of(asked) or "" != target_node(pod.manifest) == target_node(asked))
            for pod in active
        )
        short = _short(controller)
        is_complete = not short and not controller.outdated()
        return PlanResult(
            placed=0
            if is_still_stuck or (self._fellows and len(decisions) < self._fellows.needed)
            else len(decisions),
            short=short,
            old_left=0 if is_complete else sum(not controller.is_current(p.manifest) for p in active),
            is_complete=is_complete,
            refusal=None if is_complete else controller.refusal,
            first=decisions[0] if decisions else None,
            added=added,
        )

    def _remade(self, plan: Plan, pod: Manifest, results: Sequence[Manifest]) -> Manifest:
        if not needs_new_pod(plan):
            return pod
        if self.workload and self.is_outdated and (edits_pod(plan) or self.workload.renewal()):
            pod = self.workload.remade(pod)
        made = remade_pod(plan, pod)
        if (admitted := self._admitted(made, results) if self._is_admissible else made) is None:
            raise NotApplicable
        return admitted

    def _admitted(self, pod: Manifest, results: Sequence[Manifest]) -> Manifest | None:
        store = self.start.store.copy()
        for each in results:
            store.put(each)
        made: Manifest = clone(changed(pod, metadata={"resourceVersion": None})) | {"status": {}}
        refusal = Creation(self.start, store).admit(made, self._ref)
        return None if refusal else changed(pod, metadata={"resourceVersion": "1"}) | {"spec": made["spec"]}


def _short(controller: Controller) -> int:
    return sum(not pod.node for pod in controller.active()) + controller.missing()
