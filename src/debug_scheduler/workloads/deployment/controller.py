"""A Deployment moves replicas from its old ReplicaSets to the one of its template."""

from __future__ import annotations

from typing import TYPE_CHECKING

from debug_scheduler.framework.objects import TEMPLATE_HASH, Manifest
from debug_scheduler.objects.schema import TEMPLATE_DIGEST
from debug_scheduler.objects.states import created_at
from debug_scheduler.objects.store import changed, controller_of
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.controller import Change, Controller, Simulator, TrackedPod, copy_of_pod
from debug_scheduler.workloads.replica_set import REVISION, ReplicaSet
from debug_scheduler.workloads.replicas import Replicas

if TYPE_CHECKING:
    from debug_scheduler.workloads.deployment import Deployment


class DeploymentController(Controller):
    def __init__(self, simulator: Simulator, deployment: Deployment, change: Change) -> None:
        super().__init__(simulator, deployment.ref, change)
        self._deployment = deployment
        self._earlier = type(deployment)(change.before.manifest) if change.before else deployment
        self._is_rescaled = self._earlier.wanted != deployment.wanted
        self._sets: list[Replicas] = []  # The oldest first.

    def begin(self) -> None:
        by_set: dict[str, list[TrackedPod]] = {}
        for pod in self.pods:
            by_set.setdefault(self._set_of(pod), []).append(pod)
        children = () if self.change.starts_over else self.simulator.ownership.children(self._deployment)
        listed = sorted((self._with_template(each.manifest) for each in children), key=lambda each: each.age)
        self._sets = [Replicas(self, each, each.wanted, by_set.pop(each.name, [])) for each in listed]
        unlisted = sorted(by_set.items(), key=lambda each: max(created_at(pod.manifest) for pod in each[1]))
        for name, pods in unlisted:
            listed.append(stand_in := self._stand_in(name, pods, is_latest=name == unlisted[-1][0]))
            self._sets.append(Replicas(self, stand_in, stand_in.wanted, pods))
        current = self._deployment.current_among(listed)
        self._new = next((each for each in self._sets if each.maker is current), None)
        for each in self._sets:
            self.learn_injections(each.existing(), each.maker.template)

    def sync(self) -> bool:
        if self._is_rescaled:
            self._is_rescaled = False
            self._rescale()
            return True
        if any(each.sync() for each in self._sets):
            return True
        if self._deployment.is_paused:
            return False
        return self._recreate() if self._deployment.recreates else self._roll()

    def add_replica(self) -> None:
        if self._new or self._make_new_set():
            assert self._new is not None
            self._new.add()

    def missing(self) -> int:
        if self._deployment.is_paused:
            return sum(max(0, each.wanted - len(each.active())) for each in self._sets)
        return max(0, self._deployment.wanted - (len(self._new.active()) if self._new else 0))

    def outdated(self) -> int:
        return 0 if self._deployment.is_paused else sum(len(each.active()) for each in self._old)

    def is_current(self, pod: Manifest) -> bool:
        labels = self._new.maker.template.get("metadata", {}).get("labels", {}) if self._new else None
        return labels is not None and View(pod).labels.get(TEMPLATE_HASH) == labels.get(TEMPLATE_HASH)

    @property
    def scale(self) -> int:
        return self._deployment.wanted

    @property
    def held_back(self) -> str:
        return "it is paused" if self._deployment.is_paused and self._new is None else ""

    @property
    def _old(self) -> list[Replicas]:
        return [each for each in self._sets if each is not self._new]

    def _set_of(self, pod: TrackedPod) -> str:
        for owner in (self.simulator.ownership.parent(pod.manifest), controller_of(pod.manifest)):
            if owner and owner.kind == ReplicaSet.KIND.name:
                return owner.name
        return f"{self.ref.name}-{pod.labels.get(TEMPLATE_HASH, 'pods')}"

    def _with_template(self, manifest: Manifest) -> ReplicaSet:
        if (found := ReplicaSet(manifest)).template:
            return found
        revision = found.selector.get("matchLabels", {}).get(TEMPLATE_HASH, "")
        return found.with_template(self._earlier.replica_set(revision).template)

    def _stand_in(self, name: str, pods: list[TrackedPod], *, is_latest: bool) -> ReplicaSet:
        """`kubectl get deployments,pods` leaves out the ReplicaSets in between."""
        made = self._earlier.replica_set(pods[0].labels.get(TEMPLATE_HASH, "")).manifest
        identity = {
            key: self._earlier.manifest["metadata"].get(key) for key in ("resourceVersion", "annotations")
        }
        spec: Manifest = {"replicas": sum(not pod.is_terminating for pod in pods)}
        if not is_latest:
            copy = copy_of_pod(pods[0].manifest, name)
            spec["template"] = {"metadata": {"labels": pods[0].labels}, "spec": copy["spec"]}
        return ReplicaSet(changed(made, metadata=identity | {"name": name, "uid": name}, spec=spec))

    def _make_new_set(self) -> bool:
        made = self._deployment.replica_set(self._deployment.revision)
        latest = max((ReplicaSet(each.maker.manifest).age[0] for each in self._sets), default=0)
        made.manifest["metadata"]["annotations"] = {REVISION: str(latest + 1)}
        if digest := self._deployment.annotations.get(
            TEMPLATE_DIGEST
        ):  # It stands for what a snapshot left out.
            made.annotations[TEMPLATE_DIGEST] = digest
        made.spec["replicas"] = 0
        if not self.simulator.create(self, made.manifest, 1):
            return False
        self._new = Replicas(self, made, 0, [])
        self._sets.append(self._new)
        return True

    def _set(self, replicas: Replicas, wanted: int) -> bool:
        was, replicas.wanted = replicas.wanted, wanted
        if wanted != was and (stored := self.simulator.store.find(replicas.maker.manifest)):
            self.simulator.store.put(changed(stored, spec={"replicas": wanted}))
        return wanted != was

    def _rescale(self) -> None:
        """Before any rollout, the ReplicaSets that have pods share a change of `replicas`."""
        replicas, active = self._deployment.wanted, [each for each in self._sets if each.wanted]
        if not active and self._deployment.is_paused:
            active = [self._new] if self._new else self._sets[-1:]
        if len(active) == 1:
            self._set(active[0], replicas)
        elif active and not self._deployment.recreates:
            total, allowed = (
                sum(each.wanted for each in active),
                replicas and replicas + self._deployment.limits.surge,
            )
            for each in active:
                self._set(each, round(each.wanted * allowed / total))
            largest = max(active, key=lambda each: each.wanted)
            self._set(largest, max(0, largest.wanted + allowed - sum(each.wanted for each in active)))

    def _recreate(self) -> bool:
        if any([self._set(each, 0) for each in self._old]):  # noqa: C419 (all of them, in one step)
            return True
        if any(each.existing() for each in self._old):
            return False
        return self._set(self._new, self._deployment.wanted) if self._new else self._make_new_set()

    def _roll(self) -> bool:
        if self._new is None:
            return self._make_new_set()
        new, replicas, (surge, unavailable) = self._new, self._deployment.wanted, self._deployment.limits
        total = sum(each.wanted for each in self._sets)
        if self._set(new, min(replicas, new.wanted + max(0, replicas + surge - total))):
            return True
        least = max(0, replicas - unavailable)
        spare = total - least - (new.wanted - new.available())
        if spare <= 0:
            return False
        for each in self._old:  # Those that do not serve go first.
            unready = min(spare, max(0, each.wanted - each.available()))
            spare -= unready
            self._set(each, each.wanted - unready)
        surplus = max(0, sum(each.available() for each in self._sets) - least)
        for each in self._old:
            going = min(surplus, each.wanted)
            surplus -= going
            self._set(each, each.wanted - going)
        return sum(each.wanted for each in self._sets) < total
