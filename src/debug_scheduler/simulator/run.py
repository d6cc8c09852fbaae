"""One way that things may go: the controllers, the scheduler and the kubelets take turns until all rest."""

import itertools
import random
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Protocol

from debug_scheduler.annotations.rendering import SizeLimits
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.model import kinds
from debug_scheduler.model.node import Node
from debug_scheduler.model.pod import Pod
from debug_scheduler.objects.answers import NO_ANSWER
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import counts_as_ready, is_static, node_of
from debug_scheduler.objects.store import Ref, Source, changed, key_of, stable_uid
from debug_scheduler.simulator import claims
from debug_scheduler.simulator.admission.creation import Creation
from debug_scheduler.simulator.budgets import Budgets
from debug_scheduler.simulator.driver import NO_ANNOTATIONS, Driver, Progress
from debug_scheduler.simulator.harm import Harm
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.pace import Pace
from debug_scheduler.simulator.start import Start
from debug_scheduler.simulator.starting import Startups
from debug_scheduler.workloads.controller import Change, Controller, TrackedPod
from debug_scheduler.workloads.ownership import Ownership
from debug_scheduler.workloads.registry import type_named
from debug_scheduler.workloads.replicas import CopyingController
from debug_scheduler.workloads.workload import Workload


class Actor(Protocol):
    def sync(self) -> bool:
        """Takes one step, if it can."""


class NodeSource(Protocol):
    def sync(self, *, is_at_rest: bool) -> bool:
        """Asks for nodes or lets them arrive, and returns whether it did."""


class Run:
    """Beginning a run undoes the engine's part of the one before it. That one's store and results stay."""

    counts_budgets = True
    finishes_jobs = True  # Whether hooks run to their end, and CronJobs' next runs are tried.

    def __init__(
        self,
        start: Start,
        number: int = 0,
        *,
        seed: int | None = None,
        limits: SizeLimits = NO_ANNOTATIONS,
        progress: Progress = lambda _: None,
        scheduler: Scheduler | None = None,
    ) -> None:
        self.start, self.number, self.progress = start, number, progress
        self.chance = random.Random(f"{seed or 0}/{number}")
        self.pace = Pace.of_run(number, self.chance)
        self.undo = start.cluster.begin_run()
        ties = self.chance.getrandbits(60) if number else seed
        self.driver = Driver(
            start.cluster, seed=seed, ties=ties, limits=limits, progress=progress, scheduler=scheduler
        )
        self.driver.on_bound, self.driver.on_preempting = self._bound, self._preempting
        self.store, self.engine = self.driver.store, self.driver.scheduler.cluster
        self.creation, self.harm, self._startups = Creation(start, self.store), Harm(), Startups(self)
        self.budgets = Budgets(self, start.store.all(kinds.DISRUPTION_BUDGET) if self.counts_budgets else ())
        self.controllers: dict[Ref, Controller] = {}
        self.down = set(start.cluster.unreachable_nodes)
        self.evictions = 0
        self.has_asked_for_pods = False
        self.watcher: Actor | None = None  # It gets a turn whenever a pod becomes ready or goes.
        self.autoscaler: NodeSource | None = None
        self.pods: dict[str, TrackedPod] = {}  # By UID, including those that have gone.
        self._due: dict[Actor, None] = {}
        self._starting: dict[TrackedPod, None] = {}
        self._leaving: dict[TrackedPod, None] = {}
        self._scheduler_is_due = False

    # What there is.

    @property
    def ownership(self) -> Ownership:
        return self.start.ownership

    @property
    def shuffles(self) -> bool:
        return self.pace.shuffles

    @property
    def nodes(self) -> Collection[Node]:
        return self.engine.nodes.nodes

    def node_named(self, name: str) -> Node | None:
        row = self.engine.nodes.row_of.get(name)
        return None if row is None else self.engine.nodes.nodes[row]

    def node(self, name: str) -> Manifest:
        node = self.store.get(kinds.NODE, name)
        assert node is not None
        return node

    def controller(self, ref: Ref) -> Controller:
        if ref not in self.controllers:
            made = self._new_controller(ref, self.ownership.workload(ref), self.start.change_of(ref))
            self._track(made, self.start.cluster.pods_of(ref))
        return self.controllers[ref]

    def tracked(self, manifest: Manifest) -> TrackedPod:
        if manifest["metadata"]["uid"] not in self.pods:
            self.controller(self.ownership.maker(manifest))
        return self.pods[manifest["metadata"]["uid"]]

    def pods_on(self, node: str, *, only_movable: bool = False) -> list[TrackedPod]:
        placed = (pod for pod in self.engine.pods_on(node) if not (only_movable and pod.belongs_to_node))
        found = (self.store.get(kinds.POD, pod.name, pod.namespace) for pod in placed)
        return [self.tracked(each) for each in found if each and not (only_movable and is_static(each))]

    def unplaced(self) -> list[Manifest]:
        """Returns the pods that the scheduler has tried and turned down."""
        return [
            each.manifest for each in self.driver.results.values() if each.state == "Pending" and each.message
        ]

    def settled(self) -> ClusterInput:
        """Returns the cluster as it stands now, as the input to a further question."""
        store = self.store.copy()
        store.mark_applied()
        for quota in self.creation.recounted_quotas():
            store.put(quota)
        given = self.start.cluster.given
        return replace(given, store=store, read_at=given.clock)

    def _new_controller(self, ref: Ref, workload: Workload | None, change: Change) -> Controller:
        if ref.kind == "Pod" or (workload and workload.is_terminating):
            return Controller(self, ref, Change())
        if workload is None or not workload.template:
            return CopyingController(self, ref, type_named(ref.kind))
        controller = workload.controller(self, change)
        if model := self.store.applied.pods.get(ref, NO_ANSWER).admitted:
            controller.model, controller.is_model_exact = model, True
        return controller

    def _track(self, controller: Controller, pods: Iterable[Manifest]) -> None:
        self.controllers[controller.ref] = controller
        for manifest in pods:
            is_ready = counts_as_ready(manifest) and node_of(manifest) not in self.down
            pod = self.pods[manifest["metadata"]["uid"]] = TrackedPod(manifest, controller, is_ready=is_ready)
            controller.pods[pod] = None
        if controller.change.wants_other_pods and controller.pods:
            self.harm.measure(controller)

    # What controllers and changes ask for.

    def wake(self, actor: Actor) -> None:
        self._due[actor] = None

    def activate(self, controller: Controller) -> None:
        """From now on it makes the pods that it lacks."""
        if not controller.is_active:
            controller.begin()
            controller.is_active = True
            for pod in controller.pods:
                if pod.is_terminating:
                    self.let_go(pod)
        self.wake(controller)

    def let_go(self, pod: TrackedPod) -> None:
        """A terminating pod will go, unless its node is down."""
        if pod.node not in self.down:
            self._leaving[pod] = None

    def write(self, manifest: Manifest) -> None:
        """Stores anything but a pod."""
        self.driver.write(manifest)
        self._scheduler_is_due = True

    def delete(self, manifest: Manifest) -> None:
        """Deletes anything but a pod."""
        self.driver.delete(manifest)
        self._scheduler_is_due = True

    def create(self, controller: Controller, manifest: Manifest, missing: int) -> bool:
        controller.refusal = self.creation.create(manifest, controller.ref, missing)
        if controller.refusal is None:
            self.driver.announce([manifest])
            self._scheduler_is_due = True
        return controller.refusal is None

    def create_pod(self, controller: Controller, manifest: Manifest, missing: int) -> TrackedPod | None:
        """Returns None if it is refused. A finished pod of the same name makes way."""
        self.has_asked_for_pods = True
        if admission := self.start.admission_of(controller.ref):
            if admission.obstacle:
                controller.refusal = admission.obstacle
                return None
            manifest = admission.let_go(manifest)
        self.budgets.within(controller.ref.namespace)
        uids = (stable_uid("Pod", *key_of(manifest), *["again"] * n) for n in itertools.count())
        manifest["metadata"]["uid"] = next(uid for uid in uids if uid not in self.pods)
        if namesake := self.store.find(manifest):
            self.driver.delete(namesake)
        controller.refusal = self.creation.create(
            manifest, controller.ref, missing, self._reported(controller)
        )
        if controller.refusal:
            return None
        self.driver.announce(claims.create_pod_claims(self.store, manifest))
        pod = TrackedPod(self.store.find(manifest) or manifest, controller)
        self.pods[pod.uid], controller.pods[pod], pod.is_made = pod, None, True
        self.budgets.add(pod)
        self.offer(pod.manifest)
        if pod.node:
            self._bound(pod.manifest)
        return pod

    def submit(self, pod: TrackedPod) -> None:
        """Creates a pod that the files hold."""
        if (refusal := self.creation.create(pod.manifest, pod.controller.ref)) is None:
            self.offer(pod.manifest)
            return
        self.budgets.touch(pod)
        self.budgets.remove(pod)
        claims.remove_pod(self.store, pod.manifest)
        pod.controller.refusal, pod.is_gone = refusal, True
        del pod.controller.pods[pod]

    def _reported(self, controller: Controller) -> Finding | None:
        refusal = self.start.refusal_of(controller.ref)
        is_outdated = refusal and controller.change.has_new_template and refusal.code != "WebhookDown"
        return None if is_outdated or controller.is_model_exact else refusal

    def offer(self, pod: Manifest) -> None:
        if not node_of(pod) and self.start.holds(pod):
            self.driver.keep(pod)
        else:
            self.driver.put(pod)
            self._scheduler_is_due = True

    def set_ready(self, pod: TrackedPod, is_ready: bool) -> None:
        self.budgets.touch(pod)
        pod.is_ready = is_ready
        self._starting.pop(pod, None)
        if pod.controller.is_active:
            pod.controller.notice(pod)
            self.wake(pod.controller)
        if self.watcher:
            self.wake(self.watcher)

    def disturb(self, pod: TrackedPod) -> None:
        """The pod is about to be taken from its controller."""
        if pod.controller.served is None:
            pod.controller.served = pod.controller.serving()
        self.harm.loses(pod)
        self.activate(pod.controller)

    def take_away(self, pod: TrackedPod, *, breaking: str = "") -> None:
        """Call this before the pod is ended. With `breaking`, that cause heeds no PodDisruptionBudget."""
        for budget in self.budgets.covering(pod) if breaking and pod.is_ready else ():
            if not budget.count().allowed:
                self.harm.breaks(budget, breaking, str(pod))
        self.disturb(pod)
        pod.controller.count_loss()

    def evict(self, pod: TrackedPod) -> bool:
        """Does what the eviction API does, and returns whether it allowed it."""
        if self.budgets.forbidding(pod):
            return False
        self.take_away(pod)
        self.terminate(pod)
        self.evictions += 1
        return True

    def terminate(self, pod: TrackedPod) -> None:
        """Deletes the pod gracefully."""
        if not pod.node:
            self.remove(pod)
        elif not pod.is_terminating:
            self.set_ready(pod, False)
            self.harm.count_room(pod, -1)
            pod.manifest = changed(pod.manifest, metadata={"deletionTimestamp": self.driver.timestamp})
            self.offer(pod.manifest)
            self.let_go(pod)
            if pod.node in self.down and self.pace.recounts_quotas:
                self._release(pod)

    def remove(self, pod: TrackedPod) -> None:
        self._forget(pod)
        self.driver.delete(self.store.find(pod.manifest) or pod.manifest)
        if (result := self.driver.results.get(pod.uid)) is not None:
            result.state, result.node, result.message = "Deleted", None, ""
            result.manifest = changed(result.manifest, metadata={"deletionTimestamp": self.driver.timestamp})

    def complete(self, pod: TrackedPod) -> None:
        """The pod succeeds, and gives back its room."""
        self._forget(pod)
        self.driver.delete(pod.manifest)
        self.store.put(changed(pod.manifest, status={"phase": "Succeeded"}), Source.SIMULATION)

    def deletion_rank(self, pod: TrackedPod) -> float:
        return self.chance.random()

    # Taking turns.

    def settle(self) -> None:
        pace, chance = self.pace, self.chance
        while True:
            if self._due:
                actor = chance.choice(list(self._due)) if pace.shuffles else next(iter(self._due))
                if not actor.sync():
                    del self._due[actor]
                elif chance.random() < pace.eager_scheduler:
                    self._schedule()
            elif self._leaving and chance.random() < pace.quick_exit:
                self._advance([], list(self._leaving))
            elif self._scheduler_is_due:
                self._schedule()
            elif self.autoscaler and self.autoscaler.sync(is_at_rest=not (self._starting or self._leaving)):
                continue
            elif self._starting or self._leaving:
                self._advance(*self._next_events())
            else:
                return

    def _schedule(self) -> None:
        if self._scheduler_is_due:
            self.budgets.publish()
            self.driver.run()
            self._scheduler_is_due = False

    def _next_events(self) -> tuple[list[TrackedPod], list[TrackedPod]]:
        starting, leaving = list(self._starting), list(self._leaving)
        match self.pace.order:
            case "starts first" if starting:
                return starting, []
            case "bystanders last" if own := [
                pod for pod in starting if pod.controller.change.wants_other_pods
            ]:
                return own, []
            case "mixed":
                events = [*starting, *leaving]
                chosen = set(self.chance.sample(events, self.chance.randint(1, (len(events) + 1) // 2)))
                return [pod for pod in starting if pod in chosen], [pod for pod in leaving if pod in chosen]
        return ([], leaving) if leaving else (starting, [])

    def _advance(self, starting: list[TrackedPod], leaving: list[TrackedPod]) -> None:
        for pod in starting:
            self.set_ready(pod, True)
        for pod in leaving:
            self.remove(pod)

    def _bound(self, manifest: Manifest) -> None:
        pod = self.tracked(manifest)
        pod.manifest = manifest
        self.harm.count_room(pod, 1)
        if pod.node not in self.down and self._startups.try_to_start(pod):
            self._starting[pod] = None
        if self._follows_up(pod.controller):
            self.activate(pod.controller)

    def _follows_up(self, controller: Controller) -> bool:
        """Whether it may have been waiting for its pod. Unlike a snapshot, a dump may lack its others."""
        start = self.start
        return (
            bool(start.cluster.given.taken_at) and not start.only_new and controller.ref not in start.rejected
        )

    def _preempting(self, manifest: Manifest, preemptor: Pod) -> None:
        victim = self.tracked(manifest)
        if not victim.is_terminating:
            self.harm.preempted.append((str(victim), str(preemptor)))
            self.take_away(victim, breaking="preemption")
        self._forget(victim)
        self.budgets.publish()

    def _forget(self, pod: TrackedPod) -> None:
        self.set_ready(pod, False)
        if not (pod.is_terminating and pod.node in self.down and self.pace.recounts_quotas):
            self._release(pod)
        if pod.node and not pod.is_terminating:
            self.harm.count_room(pod, -1)
        pod.is_gone = self._scheduler_is_due = True
        self._leaving.pop(pod, None)
        self.budgets.remove(pod)
        del pod.controller.pods[pod]
        self._starting |= dict.fromkeys(self._startups.freed_by(pod))

    def _release(self, pod: TrackedPod) -> None:
        if self.store.source(pod.manifest) is not Source.FILE and self.creation.release(pod.manifest):
            for controller in self.controllers.values():
                if controller.refusal and controller.is_active and controller.ref.namespace == pod.namespace:
                    self.wake(controller)
