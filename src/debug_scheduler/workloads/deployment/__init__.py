"""A Deployment keeps a ReplicaSet for each of its templates."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from debug_scheduler.framework.objects import TEMPLATE_HASH, Manifest, OwningWorkload
from debug_scheduler.framework.proposals import SLIGHT, ObjectEdit, Proposal, section, setting
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import counted
from debug_scheduler.objects.states import node_of
from debug_scheduler.objects.store import Ref, clone, owned_by
from debug_scheduler.objects.templates import compare_templates
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.controller import Change, Controller, Simulator, share_of
from debug_scheduler.workloads.deployment.controller import DeploymentController
from debug_scheduler.workloads.deployment.status import assess
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.replica_set import ReplicaSet
from debug_scheduler.workloads.workload import Workload


class RolloutLimits(NamedTuple):
    surge: int
    unavailable: int


class Deployment(Workload):
    KIND, SHORT_NAME, CHILD = kinds.DEPLOYMENT, "deploy", kinds.REPLICA_SET
    ROLLS_OUT = HAS_TEMPLATE_DIGEST = True

    @property
    def is_paused(self) -> bool:
        return bool(self.spec.get("paused"))

    @property
    def recreates(self) -> bool:
        return bool(self.spec.get("strategy", {}).get("type") == "Recreate")

    @property
    def limits(self) -> RolloutLimits:
        if self.recreates:
            return RolloutLimits(0, self.wanted)
        written = self.spec.get("strategy", {}).get("rollingUpdate", {})
        surge = share_of(self.wanted, written.get("maxSurge", "25%"))
        unavailable = share_of(self.wanted, written.get("maxUnavailable", "25%"), round_up=False)
        return RolloutLimits(surge, unavailable if surge else max(unavailable, 1))

    def may_adopt(self, pod: Manifest, absent_owner: Ref | None) -> bool:
        """It adopts only through a ReplicaSet, which selects by the template's hash too."""
        return absent_owner is not None or TEMPLATE_HASH in View(pod).labels

    def replica_set(self, revision: str) -> ReplicaSet:
        spec = clone({key: self.spec[key] for key in ("replicas", "selector", "template")})
        section(spec, "selector", "matchLabels")[TEMPLATE_HASH] = revision
        section(spec, "template", "metadata", "labels")[TEMPLATE_HASH] = revision
        metadata = {"name": f"{self.name}-{revision}", "namespace": self.namespace}
        owned = metadata | {"ownerReferences": owned_by(self.manifest)}
        return ReplicaSet({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": owned, "spec": spec})

    def current_among(self, sets: Iterable[ReplicaSet]) -> ReplicaSet | None:
        """Templates that differ only in what a snapshot leaves out look alike, so revisions decide."""
        same = [each for each in sets if compare_templates(each.manifest, self.manifest) == "same"]
        return max(reversed(same), key=lambda each: (each.age[0], each.wanted > 0, each.age), default=None)

    def fill_in(self, before: Self | None) -> None:
        super().fill_in(before)
        if before and "paused" in before.spec:
            self.spec.setdefault("paused", before.spec["paused"])

    def wants_other_pods(self, before: Self) -> bool:
        return super().wants_other_pods(before) or self.is_paused != before.is_paused

    def controller(self, simulator: Simulator, change: Change) -> Controller:
        return DeploymentController(simulator, self, change)

    def assess(self, progress: Progress) -> None:
        assess(self, progress)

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
                    caution="A rollout may then take down every replica at once, so that nothing serves."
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
            caution="It is paused. Whatever else was changed meanwhile then rolls out too.",
        )


WORKLOAD = Deployment
