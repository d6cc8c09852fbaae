"""A StatefulSet makes its pods from the lowest ordinal up, and removes or replaces them from the top."""

from __future__ import annotations

from typing import TYPE_CHECKING

from debug_scheduler.framework.objects import REVISION_HASH, Manifest
from debug_scheduler.model import kinds
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.controller import Change, Controller, Simulator, TrackedPod, copy_of_pod

if TYPE_CHECKING:
    from debug_scheduler.workloads.stateful_set import StatefulSet


class StatefulSetController(Controller):
    def __init__(self, simulator: Simulator, stateful_set: StatefulSet, change: Change) -> None:
        super().__init__(simulator, stateful_set.ref, change)
        self._set, self._ordinals = stateful_set, stateful_set.ordinals
        self._earlier = type(stateful_set)(change.before.manifest) if change.before else stateful_set
        self._partition = self._ordinals.start + stateful_set.partition
        self._ready_below = (
            self._ordinals.start
        )  # A large set is then not walked from its start at each step.

    def begin(self) -> None:
        numbered = ((self._set.ordinal_of(pod.manifest), pod) for pod in self.pods)
        self._by_ordinal = {ordinal: pod for ordinal, pod in numbered if ordinal is not None}
        highest = (
            self._by_ordinal[max(self._by_ordinal)].labels.get(REVISION_HASH) if self._by_ordinal else None
        )
        running = self._earlier.update_revision or highest
        is_fresh = self.change.has_new_template or not self._by_ordinal
        self._revision = f"{self.ref.name}-{self._set.revision}" if is_fresh else running
        of_template = [pod for pod in self.pods if pod.labels.get(REVISION_HASH) == running]
        self.learn_injections(of_template, self._earlier.template)

    def notice(self, pod: TrackedPod) -> None:
        if not pod.is_ready:
            ordinal = self._set.ordinal_of(pod.manifest) or 0
            self._ready_below = max(self._ordinals.start, min(self._ready_below, ordinal))

    def sync(self) -> bool:
        has_made = False
        for ordinal in range(self._ready_below, self._ordinals.stop):
            pod = self._pod(ordinal)
            if pod is None:
                if not self._make(ordinal):
                    return has_made
                has_made = True
            elif pod.is_ready and ordinal == self._ready_below:
                self._ready_below += 1
            if self._set.is_ordered and not (pod and pod.is_ready):
                return has_made
        if has_made:
            return True
        condemned = self._condemned()
        if self._set.is_ordered and condemned:
            highest, lowest_unready = condemned[0], [pod for pod in condemned if not pod.is_ready][-1:]
            if highest.is_terminating or not (highest.is_ready or [highest] == lowest_unready):
                return False
            condemned = [highest]
        if going := [pod for pod in condemned if not pod.is_terminating]:
            for each in going:
                self.simulator.terminate(each)
            return True
        return self._replace_one()

    def add_replica(self) -> None:
        self._ordinals = range(self._ordinals.start, self._ordinals.stop + 1)
        while self._pod(self._ready_below):
            self._ready_below += 1
        self._make(self._ready_below)

    def missing(self) -> int:
        return sum((pod := self._pod(n)) is None or pod.is_terminating for n in self._ordinals)

    def outdated(self) -> int:
        stale = sum(bool(pod := self._pod(n)) and self._is_outdated(pod) for n in self._rolling())
        return stale + sum(not pod.is_terminating for pod in self._condemned())

    def is_current(self, pod: Manifest) -> bool:
        return View(pod).labels.get(REVISION_HASH) == self._revision

    @property
    def scale(self) -> int:
        return len(self._ordinals)

    @property
    def held_back(self) -> str:
        is_tried = any(not self._is_outdated(pod) for pod in self.pods)
        if is_tried or self._rolling() or not self.pods:
            return ""
        return (
            "its pods are replaced only when deleted"
            if self._set.updates_on_delete
            else "its partition covers every pod"
        )

    def _pod(self, ordinal: int) -> TrackedPod | None:
        pod = self._by_ordinal.get(ordinal)
        return None if pod is None or pod.is_gone else pod

    def _condemned(self) -> list[TrackedPod]:
        beyond = sorted((n for n in self._by_ordinal if n not in self._ordinals), reverse=True)
        return list(filter(None, map(self._pod, beyond)))

    def _rolling(self) -> range:
        return (
            range(0)
            if self._set.updates_on_delete
            else range(self._ordinals.stop - 1, self._partition - 1, -1)
        )

    def _is_outdated(self, pod: TrackedPod | None) -> bool:
        return pod is not None and not self.is_current(pod.manifest)

    def _replace_one(self) -> bool:
        for pod in map(self._pod, self._rolling()):
            if pod and self._is_outdated(pod) and not pod.is_terminating:
                self.simulator.terminate(pod)
                return True
            if pod is None or not pod.is_ready:
                break
        return False

    def _make(self, ordinal: int) -> bool:
        simulator, is_new = self.simulator, ordinal not in self._by_ordinal
        missing = self._ordinals.stop - ordinal if is_new else 1
        # A pod that ran has its claims, whether or not a dump holds them.
        if is_new or simulator.store.has_all(kinds.VOLUME_CLAIM, self.ref.namespace):
            for claim in self._set.claims_of(ordinal):
                if not (simulator.store.find(claim) or simulator.create(self, claim, missing)):
                    return False
        if made := self.create(self._manifest(ordinal), missing):
            self._by_ordinal[ordinal] = made
        return made is not None

    def _manifest(self, ordinal: int) -> Manifest:
        """Below the partition, a pod comes back as it was."""
        former = self._by_ordinal.get(ordinal)
        if ordinal < self._partition and not self._set.updates_on_delete:
            if former and self._is_outdated(former):
                return copy_of_pod(former.manifest, former.name)
            if self.change.has_new_template:
                return self._earlier.replica(ordinal)
        pod = self._set.replica(ordinal)
        pod["metadata"]["labels"][REVISION_HASH] = self._revision
        if self._revision is None:
            del pod["metadata"]["labels"][REVISION_HASH]
        return pod
