"""A run for a search: it evicts nobody, has no side effects, and is undone when it ends."""

from collections.abc import Collection, Iterable, Sequence
from typing import Self

from debug_scheduler.engine.profile import Profile
from debug_scheduler.framework.cycle import Extenders
from debug_scheduler.framework.decision import Decision
from debug_scheduler.objects.claims import claim_names
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import is_active, node_of, target_node
from debug_scheduler.objects.store import Ref, changed
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.node_supply import add_node, delete_node
from debug_scheduler.simulator.nodes import NewNode
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.start import Start
from debug_scheduler.workloads.controller import Change, Controller, TrackedPod
from debug_scheduler.workloads.workload import Workload


class Trial(Run):
    """Use it as a context manager. Only `follow`ed controllers act, and those of new nodes' daemons."""

    counts_budgets = False

    def __init__(
        self, start: Start, profiles: Iterable[Profile], extenders: Extenders | None = None, seed: int = 0
    ) -> None:
        choosing = {each.name: each.only_choosing() for each in profiles}
        super().__init__(
            start, seed=0, scheduler=start.cluster.scheduler.with_profiles(choosing, extenders, seed)
        )
        self.waiting: dict[str, Manifest] = {}  # By UID. They are tried in turn, and not by the queue.
        self.decisions: dict[str, Decision] = {}  # By UID: those that placed a pod.
        self.going_first: Sequence[str] = ()  # The UIDs of old pods, in the order in which they are deleted.
        self.has_chosen = False  # Whether that order has mattered.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()

    def follow(
        self, ref: Ref, workload: Workload | None, change: Change, pods: Collection[Manifest]
    ) -> Controller:
        """Returns the controller of these pods. Without a workload it does nothing, as for bare pods."""
        self._track(workload.controller(self, change) if workload else Controller(self, ref, change), pods)
        return self.controllers[ref]

    def controller(self, ref: Ref) -> Controller:
        if ref not in self.controllers:  # One pod shows what webhooks add, and the others take no part.
            sample = next(filter(is_active, reversed(self.start.cluster.pods_of(ref))), None)
            self._track(
                self._new_controller(ref, self.ownership.workload(ref), Change()), filter(None, [sample])
            )
        return self.controllers[ref]

    def offer(self, pod: Manifest) -> None:
        if node_of(pod):
            super().offer(pod)
            return
        self.engine.nominated.discard(pod["metadata"]["uid"])  # Otherwise it would look at no other node.
        self.waiting[pod["metadata"]["uid"]] = self.driver.keep(
            changed(pod, status={"nominatedNodeName": None})
        )
        self._scheduler_is_due = True

    def unplaced(self) -> list[Manifest]:
        return list(self.waiting.values())

    def remove(self, pod: TrackedPod) -> None:
        self.waiting.pop(pod.uid, None)
        self.decisions.pop(pod.uid, None)
        super().remove(pod)

    def deletion_rank(self, pod: TrackedPod) -> float:
        self.has_chosen |= pod.uid in self.going_first
        return self.going_first.index(pod.uid) if pod.uid in self.going_first else 0

    def add_node(self, node: NewNode) -> None:
        add_node(self, node)
        self.settle()

    def delete_node(self, node: NewNode) -> None:
        delete_node(self, node.name)

    def _follows_up(self, controller: Controller) -> bool:
        return False

    def _schedule(self) -> None:
        """Once a pod finds no node, those like it are not tried."""
        is_due, self._scheduler_is_due = self._scheduler_is_due, False
        failed: set[object] = set()
        pods = (self.pods[uid] for uid in self.waiting) if is_due else ()
        for pod in sorted(pods, key=lambda pod: not pod.belongs_to_node):
            manifest = self.waiting[pod.uid]
            shape = (
                pod.controller,
                pod.is_made,
                pod.controller.is_current(manifest),
                target_node(manifest),
                tuple(claim_names(manifest)),
            )
            if shape in failed:
                continue
            decision = self.driver.place(pod_of(manifest, self.engine.features))
            if decision and self.driver.results[pod.uid].node:
                self.decisions[pod.uid] = decision
                del self.waiting[pod.uid]
            else:
                failed.add(shape)
