"""A cluster at one moment, for questions about its pods and workloads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.explanation.asked import NOTHING_ASKED, AskedChange
from debug_scheduler.explanation.idle_rules import IdleRules, has_rules
from debug_scheduler.explanation.members import explain
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.queues import queue_cause, suspended_child_cause
from debug_scheduler.explanation.status import StatusEvidence
from debug_scheduler.framework.decision import Decision
from debug_scheduler.model.features import Features
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.node import Node
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.words import listed, sentence
from debug_scheduler.objects.claims import left_out
from debug_scheduler.objects.clock import seconds_of
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.queues import QUEUE_LABEL
from debug_scheduler.objects.refusals import has_room_now, reported_refusal, with_injected, with_remedy
from debug_scheduler.objects.remedies import through_operator
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.security_constraints import with_constraint
from debug_scheduler.objects.security_levels import is_admitted_now
from debug_scheduler.objects.states import created_at, is_active, is_ready, node_of
from debug_scheduler.objects.store import Ref
from debug_scheduler.reports.explanation import Explanation, IdleRule, RootCause
from debug_scheduler.simulator.admission.creation import WORKED_OUT, dry_run
from debug_scheduler.simulator.loading import LoadedCluster, pod_of
from debug_scheduler.simulator.play import Ending
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.stalls import Stall
from debug_scheduler.simulator.start import Start
from debug_scheduler.simulator.supply.offers import size_text
from debug_scheduler.workloads.ownership import Ownership
from debug_scheduler.workloads.workload import Workload

_MOST_JUDGED = 10


class Evidence:
    """It also collects what the answers needed and could not see. `options` are those of `explain`."""

    def __init__(self, start: Start, **options: Any) -> None:
        self.start, self.given, self.store, self.options = start, start.cluster.given, start.store, options
        self.status = StatusEvidence(self.store, self.given.clock)
        self.gaps: dict[Unseen, None] = {}
        # The rest is what a simulation found, if there was one.
        self.asked: AskedChange = NOTHING_ASKED
        self.foreseen: frozenset[Ref] = frozenset()  # The pods that it gave a node.
        self.stalls: list[Stall] = []
        self.preemptions: list[tuple[str, str]] = []  # Each victim, with its preemptor.
        self.turned_down: dict[Ref, str] = {}  # The scheduler's message for each pod that is left Pending.
        self._simulated: set[Ref] = set()

    @classmethod
    def after(cls, run: Run, ending: Ending | None = None, **options: Any) -> "Evidence":
        """The engine must be as the run left it. Without an `ending`, the run is paused."""
        given, results = run.settled(), run.driver.results
        waiting = {uid: each for uid, each in results.items() if each.state in ("Pending", "Gated")}
        if run.start.only_new:  # The simulation's record would pass for the cluster's.
            for uid in waiting:
                given.store.put(run.driver.as_offered[uid])
        evidence = cls(Start(LoadedCluster(given, run.start.policy, run.start.cluster.scheduler)), **options)
        evidence.start.closed_zones = run.start.closed_zones
        evidence.asked = AskedChange.of(run.start)
        evidence.foreseen = frozenset(Ref.of(each.manifest) for each in results.values() if each.node)
        evidence.stalls, evidence.preemptions = ending.stalls if ending else [], run.harm.preempted
        evidence.turned_down = {Ref.of(each.manifest): each.message for each in waiting.values() if ending}
        evidence._simulated = {
            ref
            for ref, each in run.controllers.items()
            if each.is_active and (each.change.is_due or not each.one_per_node)
        }
        return evidence

    @property
    def ownership(self) -> Ownership:
        return self.given.ownership

    @property
    def scheduler(self) -> Scheduler:
        return self.start.cluster.scheduler

    @property
    def features(self) -> Features:
        return self.start.policy.settings.features

    @property
    def nodes(self) -> Sequence[Node]:
        return self.scheduler.cluster.nodes.nodes

    def attempt(self, manifest: Manifest) -> Decision:
        pod = pod_of(manifest, self.features)
        return Probe(self.scheduler, pod, without=(), call_extenders=False, seed=0).attempt(pod)

    def explain(self, pod: Manifest, **options: Any) -> Explanation:
        unchecked = left_out(self.store, pod)
        self.gaps |= dict.fromkeys(unchecked.values())
        result = explain(
            self.scheduler,
            decode_pod(msgspec.json.encode(pod), self.scheduler.cluster.features, whole=True),
            start=self.start,
            asked=self.asked,
            status=self.status,
            unseen=(*self.store.unseen, *unchecked.values()),
            **self.options | options,
        )
        if result.state == "fits" and (message := self.turned_down.get(Ref.of(pod))):
            text = f"it fits {result.node}, and is then rejected: {message}"  # As at Reserve or Permit.
            result.state, result.root_cause = "pending", RootCause(code="TurnedDown", text=text)
            result.verdict = sentence(f"{result.pod.namespace}/{result.pod.name} is Pending: {text}")
        if result.root_cause and not result.fixes and (step := self.controllers_step(pod)):
            result.root_cause.next_step, result.root_cause.command = step, ""
            if result.status and result.status.next_step:
                result.status.next_step = step
        for what, gap in unchecked.items():
            result.verdict += f" Its {what} were not checked: {gap.why}."
        if absent := self.scheduler.settings.left_out_for(pod["spec"].get("schedulerName", "")):
            result.verdict += f" Not checked: {listed(absent)}."
        return result

    def idle_rules(self, pods: Sequence[Manifest]) -> list[IdleRule]:
        """`pods` are replicas that have nodes. A preference may be outweighed for only some of them."""
        found: list[IdleRule] = []
        for manifest in sorted(pods, key=created_at, reverse=True)[:_MOST_JUDGED]:
            if has_rules(manifest["spec"]):
                pod = pod_of(manifest, self.features)
                probe = Probe(self.scheduler, pod, without=(), call_extenders=False, seed=0)
                known = frozenset((each.code, each.rule) for each in found)
                found += IdleRules(probe, node_of(manifest), self.start).find(known)
        return found

    def controllers_step(self, pod: Manifest) -> str:
        """Returns the next step for a stuck pod, where its controller knows better than its cause."""
        workload = self.ownership.workload(self.ownership.parent(pod))
        return workload.step_for_stuck(pod) if workload and is_active(pod) else ""

    def events(self, manifest: Manifest, *reasons: str) -> list[Manifest]:
        return self.start.cluster.events.about(manifest, *reasons)

    def sees(self, kind: Kind, namespace: str = "") -> bool:
        """Whether all of a kind are here. If not, the answer will say so."""
        if gap := self.store.gap_in(kind, namespace):
            self.gaps[gap] = None
        return gap is None

    def age(self, time: str) -> int | None:
        """Returns the seconds from then until the cluster was read, if there is any telling."""
        age = self.status.age(seconds_of(time or None))
        return None if age is None else int(age)

    def is_ready(self, pod: Manifest) -> bool:
        return is_ready(pod) or Ref.of(pod) in self.foreseen

    def is_observed(self, workload: Workload) -> bool:
        return self.start.is_observed(workload)

    def is_simulated(self, workload: Workload) -> bool:
        owners = (self.ownership.maker(workload.manifest), self.ownership.top(workload.manifest))
        return not self._simulated.isdisjoint(owners)

    def queue_cause(self, workload: Workload) -> Finding | None:
        """Returns why Kueue holds a suspended workload, or None if it is none of Kueue's."""
        owner = self.ownership.workload(self.ownership.parent(workload.manifest))
        if self._is_queued(workload):
            return queue_cause(self.start, workload, workload.pod_sets)
        if owner and self._is_queued(owner):
            return self.queue_cause(owner) if owner.is_held else None
        return suspended_child_cause(self.start, workload, self.status)

    def _is_queued(self, workload: Workload) -> bool:
        return QUEUE_LABEL in workload.labels or bool(self.start.cluster.queues.workload_of(workload.ref))

    def admission_of(self, workload: Workload) -> str:
        """Returns a sentence if Kueue has admitted the workload."""
        queued = self.start.cluster.queues.workload_of(workload.ref)
        if not (queued and queued.holder):
            return ""
        held: Counter[str] = Counter()
        for pod in self.ownership.pods(workload):
            if placed := self.scheduler.cluster.pods.get(pod["metadata"]["uid"]):
                held.update(placed.demand.requests)
        holding = f" Meanwhile its placed pods hold {size_text(held)}." if held else ""
        return f"Kueue has admitted it to ClusterQueue {queued.holder}, so quota is not the problem.{holding}"

    def reported_refusal(self, maker: Workload, missing: int = 1) -> Finding | None:
        if (refusal := reported_refusal(self.store, self.start.cluster.events, maker.manifest)) is None:
            return None
        refusal = with_remedy(refusal, self.store, maker.namespace, missing)
        refusal = with_injected(refusal, maker.template.get("spec", {}), maker.namespace)
        refusal = with_constraint(refusal, maker.template.get("spec", {}), maker.namespace)
        return through_operator(refusal, self.ownership.top_manifest(maker.ref))

    def foreseen_refusal(self, maker: Workload, missing: int) -> Finding | None:
        """Returns what the API server would say to the workload's next pod."""
        if not maker.template:
            return None
        objects = maker.next_objects(self.ownership.pods(maker))
        refusal = dry_run(self.start, objects, self.ownership.top(maker.manifest), missing)
        is_about_class = refusal and refusal.code in ("NoPriorityClass", "NoRuntimeClass")
        return None if refusal and is_about_class and not self.sees(WORKED_OUT[refusal.code]) else refusal

    def refusal_of(self, maker: Workload, missing: int) -> Finding | None:
        """Joins what its controller reports with what the objects show."""
        reported, foreseen = self.reported_refusal(maker, missing), self.foreseen_refusal(maker, missing)
        if reported is None:
            return foreseen
        is_admitted = is_admitted_now(self.store, maker.namespace, reported.text)
        # The API server judged the pod's security with all that webhooks had added.
        if foreseen and (is_admitted or not foreseen.code == reported.code == "PodSecurity"):
            return replace(
                foreseen,
                details=[f"The API server told its controller: {reported.text}"],
                since=reported.since,
            )
        if is_admitted or has_room_now(self.store, maker.namespace, reported.text):
            why = "the namespace's Pod Security level admits the pod" if is_admitted else "the quota has room"
            detail = (
                "The controller tries again, though after many failures that can take a quarter of an hour."
            )
            return replace(reported, next_step=f"Wait, as {why} now", details=[detail], command="")
        return reported
