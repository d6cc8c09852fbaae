"""A Deployment keeps a ReplicaSet for each of its templates."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple, Self

from debug_scheduler.framework.objects import TEMPLATE_HASH, Manifest, OwningWorkload
from debug_scheduler.framework.proposals import SLIGHT, ObjectEdit, Proposal, section, setting
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import counted
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.refusals import refusal_in
from debug_scheduler.objects.schema import TEMPLATE_DIGEST
from debug_scheduler.objects.states import condition, created_at, is_active, node_of
from debug_scheduler.objects.store import Ref, changed, clone, controller_of, owned_by
from debug_scheduler.objects.templates import compare_templates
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
from debug_scheduler.workloads.replica_set import REVISION, ReplicaSet
from debug_scheduler.workloads.replicas import Replicas
from debug_scheduler.workloads.workload import Workload


class RolloutLimits(NamedTuple):
    surge: int
    unavailable: int


class Deployment(Workload):
    KIND, SHORT_NAME, CHILD = kinds.DEPLOYMENT, "deploy", kinds.REPLICA_SET
    ROLLS_OUT = HAS_TEMPLATE_DIGEST = True
    HASH_LABEL: ClassVar[str] = TEMPLATE_HASH
    HAS_STEPS: ClassVar[bool] = False  # Whether a rollout that is under way may be waiting for someone.

    @property
    def is_paused(self) -> bool:
        return bool(self.spec.get("paused"))

    @property
    def recreates(self) -> bool:
        return bool(self.spec.get("strategy", {}).get("type") == "Recreate")

    @property
    def written_limits(self) -> Manifest:
        limits: Manifest = self.spec.get("strategy", {}).get("rollingUpdate", {})
        return limits

    @property
    def keeps_old_pods(self) -> bool:
        """Whether no old pod goes before every new one is ready."""
        return False

    @property
    def limits(self) -> RolloutLimits:
        if self.recreates:
            return RolloutLimits(0, self.wanted)
        written = self.written_limits
        surge = share_of(self.wanted, written.get("maxSurge", "25%"))
        unavailable = share_of(self.wanted, written.get("maxUnavailable", "25%"), round_up=False)
        return RolloutLimits(surge, unavailable if surge else max(unavailable, 1))

    def may_adopt(self, pod: Manifest, absent_owner: Ref | None) -> bool:
        """It adopts only through a ReplicaSet, which selects by the template's hash too."""
        return absent_owner is not None or self.HASH_LABEL in View(pod).labels

    def replica_set(self, revision: str) -> ReplicaSet:
        spec = clone({"replicas": self.wanted, "selector": self.selector, "template": self.template})
        section(spec, "selector", "matchLabels")[self.HASH_LABEL] = revision
        section(spec, "template", "metadata", "labels")[self.HASH_LABEL] = revision
        metadata = {"name": f"{self.name}-{revision}", "namespace": self.namespace}
        owned = metadata | {"ownerReferences": owned_by(self.manifest)}
        return ReplicaSet({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": owned, "spec": spec})

    def current_among(self, sets: Iterable[ReplicaSet]) -> ReplicaSet | None:
        """Templates that differ only in what a snapshot leaves out look alike, so revisions decide."""
        same = [each for each in sets if compare_templates(each.manifest, self.manifest) == "same"]
        return max(reversed(same), key=lambda each: (each.age[0], each.wanted > 0, each.age), default=None)

    def wants_other_pods(self, before: Self) -> bool:
        return super().wants_other_pods(before) or self.is_paused != before.is_paused

    def controller(self, simulator: Simulator, change: Change) -> Controller:
        return DeploymentController(simulator, self, change)

    def assess(self, progress: Progress) -> None:
        _assess(self, progress)

    def is_outdated(self, pod: Pod, child: Workload | None) -> bool:
        return bool(
            child and child.template and compare_templates(child.manifest, self.manifest) == "different"
        )

    def renewal(self) -> None:
        return None

    @property
    def replaces_stuck_pods(self) -> bool:
        return True

    def looser_rollouts(self, owned: OwningWorkload) -> Iterator[Proposal]:
        replicas, unavailable = self.wanted, self.limits.unavailable
        missing = replicas - sum(bool(node_of(pod)) for pod in owned.pods)
        for allowed in sorted({unavailable + 1, missing + 1, replicas}):
            if unavailable < allowed <= replicas:
                edit = setting("spec", "strategy", "rollingUpdate", maxUnavailable=allowed)
                yield Proposal(
                    f"set maxUnavailable: {allowed} on {self}",
                    SLIGHT,
                    objects=(ObjectEdit(self.manifest, edit),),
                    caution="A rollout may then take down every replica at once, which is an outage."
                    if allowed == replicas
                    else f"A rollout may then have {allowed} of {counted(replicas, 'replica')} down.",
                )

    def needed_for(self, edited: Self) -> Proposal | None:
        """While it is paused, it acts on no change to its template or its strategy."""
        if not edited.is_paused or all(
            edited.spec.get(k) == self.spec.get(k) for k in ("template", "strategy")
        ):
            return None
        return Proposal(
            f"resume {self}",
            SLIGHT,
            objects=(ObjectEdit(self.manifest, setting("spec", paused=False)),),
            caution="Any other change that was made during the pause then rolls out too.",
        )


class DeploymentController(Controller):
    """A Deployment moves replicas from its old ReplicaSets to the one of its template."""

    def __init__(self, simulator: Simulator, deployment: Deployment, change: Change) -> None:
        super().__init__(simulator, deployment.ref, change)
        self._deployment = deployment
        self._earlier = type(deployment)(change.before.manifest) if change.before else deployment
        self._is_rescaled = self._earlier.wanted != deployment.wanted
        self._is_still = deployment.is_paused  # Then each ReplicaSet only keeps the pods that it has.
        self._sets: list[Replicas] = []  # The oldest first.

    def begin(self) -> None:
        waits = self._deployment.HAS_STEPS and bool(self.pods) and not self.change.has_new_template
        self._is_still = self._deployment.is_paused or waits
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
        if self._is_still:
            return False
        return self._recreate() if self._deployment.recreates else self._roll()

    def add_replica(self) -> None:
        if self._new or self._make_new_set():
            assert self._new is not None
            self._new.add()

    def missing(self) -> int:
        if self._is_still:
            return sum(max(0, each.wanted - len(each.active())) for each in self._sets)
        return max(0, self._deployment.wanted - (len(self._new.active()) if self._new else 0))

    def outdated(self) -> int:
        return 0 if self._is_still else sum(len(each.active()) for each in self._old)

    def is_current(self, pod: Manifest) -> bool:
        labels = self._new.maker.template.get("metadata", {}).get("labels", {}) if self._new else None
        return labels is not None and View(pod).labels.get(self._deployment.HASH_LABEL) == labels.get(
            self._deployment.HASH_LABEL
        )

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
        return f"{self.ref.name}-{pod.labels.get(self._deployment.HASH_LABEL, 'pods')}"

    def _with_template(self, manifest: Manifest) -> ReplicaSet:
        if (found := ReplicaSet(manifest)).template:
            return found
        revision = found.selector.get("matchLabels", {}).get(self._deployment.HASH_LABEL, "")
        return found.with_template(self._earlier.replica_set(revision).template)

    def _stand_in(self, name: str, pods: list[TrackedPod], *, is_latest: bool) -> ReplicaSet:
        """`kubectl get deployments,pods` leaves out the ReplicaSets in between."""
        made = self._earlier.replica_set(pods[0].labels.get(self._deployment.HASH_LABEL, "")).manifest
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
        if digest := self._deployment.annotations.get(TEMPLATE_DIGEST):  # For what a snapshot left out.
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
        if self._deployment.keeps_old_pods and new.available() < replicas:
            return False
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


def _assess(deployment: Deployment, progress: Progress) -> None:
    ownership, progress.desired = progress.seen.ownership, deployment.wanted
    sets = [ReplicaSet(each.manifest) for each in ownership.children(deployment)]
    has_all_sets = sets and not ownership.own_pods(deployment)
    if has_all_sets:
        for each in sets:
            progress.lacks(each, each.wanted, sum(map(is_active, ownership.pods(each))))
    elif progress.active or not deployment.is_paused:
        progress.lacks(deployment, deployment.wanted, len(progress.active))

    new = deployment.current_among(sets)
    if new is None and not deployment.is_paused:  # A paused one gets no ReplicaSet for a new template.
        new = max(sets, key=lambda each: each.age, default=None)
    new_pods = list(filter(is_active, ownership.pods(new))) if new else []
    old = len(progress.active) - len(new_pods) if has_all_sets else 0
    leaving = sum(View(pod).is_terminating for pod in progress.pods)
    if deployment.is_paused:
        state = f"{len(new_pods):,} of {counted(progress.desired, 'pod')} have the current template"
        progress.settle("paused", f"is paused: {state}" if old or not progress.active else "is paused")
        progress.facts.append("No change to the template rolls out until kubectl rollout resume.")
        return
    if old:
        _tell_of_rollout(deployment, progress, new_pods, old)
    elif leaving and not progress.active and deployment.recreates:
        progress.facts.append(f"Its strategy is Recreate, so it waits for {counted(leaving, 'pod')} to end.")
    _check_progressing(progress, new_pods)


def _tell_of_rollout(deployment: Deployment, progress: Progress, new_pods: list[Manifest], old: int) -> None:
    desired, is_ready = progress.desired, progress.seen.is_ready
    ready, (surge, unavailable) = sum(map(is_ready, new_pods)), deployment.limits
    progress.settle("progressing", "is rolling out")
    progress.facts.append(
        f"Rollout: {counted(len(new_pods), 'new pod')} of {desired:,} ({ready:,} ready), and {old:,} old."
    )
    if deployment.recreates:
        return
    if ready < desired and sum(map(is_ready, progress.active)) <= desired - unavailable:
        progress.facts.append(
            f"maxSurge is {surge:,} and maxUnavailable is {unavailable:,}, so no more old pods stop "
            "until a new one is ready."
        )
    for finding, _, _ in progress.shortfalls:
        if finding.code == "QuotaExceeded" and not unavailable:
            finding.next_step += "; or set maxUnavailable: 1, so that an old pod frees its share first"


def _check_progressing(progress: Progress, new_pods: list[Manifest]) -> None:
    progressing = condition(progress.workload.manifest, "Progressing")
    since = progressing.get("lastTransitionTime", "")
    if progressing.get("reason") == "ReplicaSetCreateError":
        progress.shortfalls.clear()  # With no ReplicaSet, no pod has been tried.
        progress.report(refusal_in(progressing.get("message", ""), since), progress.desired)
    if progressing.get("reason") != "ProgressDeadlineExceeded":
        return
    progress.facts.append("It has passed its progress deadline. Kubernetes does not roll it back.")
    unready = [pod for pod in new_pods if not progress.seen.is_ready(pod)]
    if unready and not any(map(progress.is_stuck, unready)):
        step = f"Read the logs and probes of {View(unready[0]).name}, or kubectl rollout undo"
        stall = Finding("RolloutStalled", "its new pods do not become ready", step, since=since)
        progress.report(stall, len(unready), are_placed=True)


WORKLOAD = Deployment
