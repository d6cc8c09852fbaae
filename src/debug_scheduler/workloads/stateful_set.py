"""A StatefulSet numbers its pods, and gives each its own claims."""

import itertools
from collections.abc import Sequence
from typing import Any, Self

from debug_scheduler.framework.objects import REVISION_HASH, Manifest
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import counted
from debug_scheduler.objects.claims import claim_from
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import condition, created_at, is_active
from debug_scheduler.objects.store import Ref, clone, is_from_cluster, key_of
from debug_scheduler.objects.templates import is_whole, without_defaults
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.controller import (
    Change,
    Controller,
    Simulator,
    TrackedPod,
    copy_of_pod,
    share_of,
)
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.workload import PodSet, Workload

_PATIENCE_SECONDS = 600  # A database may take minutes to become ready.


class StatefulSet(Workload):
    KIND, SHORT_NAME, REPLACES_AT_ONCE = kinds.STATEFUL_SET, "sts", False
    ROLLS_OUT = HAS_TEMPLATE_DIGEST = PODS_OUTLIVE_IT = True

    @property
    def ordinals(self) -> range:
        first = self.spec.get("ordinals", {}).get("start", 0)
        return range(first, first + self.wanted)

    @property
    def is_ordered(self) -> bool:
        return self.spec.get("podManagementPolicy") != "Parallel"

    @property
    def updates_on_delete(self) -> bool:
        return bool(self.spec.get("updateStrategy", {}).get("type") == "OnDelete")

    @property
    def partition(self) -> int:
        return int(self.spec.get("updateStrategy", {}).get("rollingUpdate", {}).get("partition", 0))

    @property
    def max_unavailable(self) -> int | None:
        written = self.spec.get("updateStrategy", {}).get("rollingUpdate", {}).get("maxUnavailable")
        return None if written is None else max(1, share_of(self.wanted, written, round_up=False))

    @property
    def update_revision(self) -> str | None:
        revision: str | None = self.status.get("updateRevision")
        return revision

    @property
    def claim_templates(self) -> dict[str, Manifest]:
        return {each["metadata"]["name"]: each for each in self.spec.get("volumeClaimTemplates", ())}

    @property
    def pod_sets(self) -> list[PodSet]:
        return [each._replace(claim_templates=[*self.claim_templates.values()]) for each in super().pod_sets]

    def ordinal_of(self, pod: Manifest) -> int | None:
        start, _, number = key_of(pod)[1].rpartition("-")
        return int(number) if start == self.name and number.isascii() and number.isdigit() else None

    def may_adopt(self, pod: Manifest, absent_owner: Ref | None) -> bool:
        return absent_owner is None and self.ordinal_of(pod) is not None

    def new_pod(self, name: str) -> Manifest:
        pod = super().new_pod(name)
        if own := self.claim_templates:
            mounted = [
                {"name": each, "persistentVolumeClaim": {"claimName": f"{each}-{name}"}} for each in own
            ]
            others = [volume for volume in pod["spec"].get("volumes", ()) if volume["name"] not in own]
            pod["spec"]["volumes"] = mounted + others
        return pod

    def replica(self, index: int) -> Manifest:
        pod = super().replica(index)
        pod["metadata"]["labels"] |= {
            "statefulset.kubernetes.io/pod-name": key_of(pod)[1],
            "apps.kubernetes.io/pod-index": str(index),
            REVISION_HASH: f"{self.name}-{self.revision}",
        }
        return pod

    def claims_of(self, ordinal: int) -> list[Manifest]:
        return [
            claim_from(
                kinds.VOLUME_CLAIM, each, name=f"{name}-{self.name}-{ordinal}", namespace=self.namespace
            )
            for name, each in self.claim_templates.items()
        ]

    def next_objects(self, pods: Sequence[Manifest]) -> list[Manifest]:
        taken = set(map(self.ordinal_of, pods))
        ordinal = next(each for each in itertools.count(self.ordinals.start) if each not in taken)
        return [*self.claims_of(ordinal), self.replica(ordinal)]

    def fill_in(self) -> None:
        super().fill_in()
        for index, template in enumerate(self.spec.get("volumeClaimTemplates", ())):
            if not template.get("metadata", {}).get("name"):
                raise InvalidManifest(
                    "is required", "spec", "volumeClaimTemplates", index, "metadata", "name"
                )

    def fixed_fields(self) -> dict[str, Any]:
        claims = [
            (name, without_defaults(each.get("spec")), View(each).labels)
            for name, each in self.claim_templates.items()
        ]
        return super().fixed_fields() | {
            "serviceName": self.spec.get("serviceName", ""),
            "podManagementPolicy": self.is_ordered,
            "volumeClaimTemplates": claims,
        }

    def forbidden_change(self, before: Self, features: Features) -> str:
        old, new = (
            [View(claim).annotations for claim in each.claim_templates.values()] for each in (before, self)
        )
        is_annotated_anew = old != new and is_whole(before.manifest)
        return super().forbidden_change(before, features) or "volumeClaimTemplates" * is_annotated_anew

    def controller(self, simulator: Simulator, change: Change) -> Controller:
        return StatefulSetController(simulator, self, change)

    def step_for_stuck(self, pod: Manifest) -> str:
        revision, view = self.update_revision, View(pod)
        is_old = revision and view.labels.get(REVISION_HASH, revision) != revision
        if is_old and self.is_ordered and not (self.updates_on_delete or self.partition):
            return f"Delete {view.name}: it has an older template, and is not replaced while stuck"
        return ""

    def assess(self, progress: Progress) -> None:
        _assess(self, progress)

    def is_outdated(self, pod: Pod, child: Workload | None) -> bool:
        latest = self.update_revision
        return bool(latest) and pod.labels.get(REVISION_HASH, latest) != latest

    def makes_claim(self, name: str) -> bool:
        return any(name.rpartition("-")[0] == f"{each}-{self.name}" for each in self.claim_templates)

    def with_claims_like(self, claims: Sequence[Manifest]) -> Manifest:
        made = StatefulSet(clone(self.manifest))
        for claim in claims:
            volume = key_of(claim)[1].rpartition("-")[0].removesuffix(f"-{self.name}")
            made.claim_templates[volume]["spec"]["storageClassName"] = claim["spec"]["storageClassName"]
        return made.manifest


class StatefulSetController(Controller):
    """A StatefulSet makes its pods from the lowest ordinal up, and removes or replaces them from the top."""

    def __init__(self, simulator: Simulator, stateful_set: StatefulSet, change: Change) -> None:
        super().__init__(simulator, stateful_set.ref, change)
        self._set, self._ordinals = stateful_set, stateful_set.ordinals
        self._earlier = type(stateful_set)(change.before.manifest) if change.before else stateful_set
        self._partition = self._ordinals.start + stateful_set.partition
        self._ready_below = self._ordinals.start  # So that a large set is not walked whole at each step.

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
        return self._replace_several() if self._has_max_unavailable else self._replace_one()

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

    @property
    def _has_max_unavailable(self) -> bool:
        """An API server stores the field only if its feature gate is on."""
        is_stored = is_from_cluster(self._earlier.manifest) and self._earlier.max_unavailable is not None
        is_on = is_stored or self.simulator.store.features.stateful_sets_have_max_unavailable
        return is_on and (self._set.max_unavailable or 1) > 1

    def _replace_several(self) -> bool:
        down = sum(not (pod and pod.is_ready) for pod in map(self._pod, self._ordinals))
        old = [pod for pod in map(self._pod, self._rolling()) if pod and self._is_outdated(pod)]
        going = [pod for pod in old if not pod.is_terminating][
            : max(0, (self._set.max_unavailable or 1) - down)
        ]
        for pod in going:
            self.simulator.terminate(pod)
        return bool(going)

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


def _assess(stateful_set: StatefulSet, progress: Progress) -> None:
    progress.desired, ordinals = stateful_set.wanted, stateful_set.ordinals
    numbered = ((stateful_set.ordinal_of(pod), pod) for pod in progress.pods)
    pods = {ordinal: pod for ordinal, pod in numbered if ordinal is not None and ordinal in ordinals}
    first_gap = next((ordinal for ordinal in ordinals if ordinal not in pods), ordinals.start)
    unready = [
        pods[each] for each in range(ordinals.start, first_gap) if not progress.seen.is_ready(pods[each])
    ]
    if stateful_set.is_ordered and unready:
        _tell_of_wait(progress, unready[0], progress.desired - len(pods))
    else:
        progress.lacks(stateful_set, progress.desired, len(pods))
    _tell_of_update(stateful_set, progress)


def _tell_of_wait(progress: Progress, pod: Manifest, missing: int) -> None:
    name, until = View(pod).name, "ready" if is_active(pod) else "replaced"
    progress.facts.append(
        f"{counted(missing, 'later pod')} will not be created until {name} is {until}, "
        "as podManagementPolicy is OrderedReady."
    )
    since = condition(pod, "Ready").get("lastTransitionTime") or created_at(pod)
    age = progress.seen.age(since)
    is_told = progress.is_stuck(pod) or progress.seen.is_simulated(progress.workload)
    if not is_told and (age is None or age > _PATIENCE_SECONDS):
        text, step = f"they wait for {name} to be {until}", f"Read the logs and probes of {name}"
        progress.report(Finding("EarlierPodNotReady", text, step, since=since), missing)


def _tell_of_update(stateful_set: StatefulSet, progress: Progress) -> None:
    revision = stateful_set.update_revision
    old = [
        pod
        for pod in progress.active
        if revision and View(pod).labels.get(REVISION_HASH, revision) != revision
    ]
    if not old:
        return
    progress.facts.append(
        f"Update: {len(old):,} of {counted(len(progress.active), 'pod')} have an older template."
    )
    if stateful_set.updates_on_delete:
        progress.facts.append("Its strategy is OnDelete, so each pod keeps its template until it is deleted.")
    elif stateful_set.partition:
        progress.facts.append(f"Ordinals below its partition, {stateful_set.partition}, are not updated.")
    elif stateful_set.is_ordered and (stuck := next((View(p).name for p in old if progress.is_stuck(p)), "")):
        progress.facts.append(
            f"{stuck} has an older template, and is not replaced until it becomes ready or you delete it."
        )
    else:
        progress.settle("progressing", "is rolling out")


WORKLOAD = StatefulSet
