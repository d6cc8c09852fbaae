"""An Argo Rollout moves replicas between ReplicaSets as a Deployment does. Its steps are taken to pass."""

from collections.abc import Iterator
from typing import Self

from debug_scheduler.framework.objects import ROLLOUT_HASH, Manifest, OwningWorkload
from debug_scheduler.framework.proposals import Proposal
from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import TEMPLATE_DIGEST
from debug_scheduler.objects.store import Ref, changed
from debug_scheduler.objects.templates import digest_of
from debug_scheduler.workloads.deployment import Deployment, RolloutLimits


class Rollout(Deployment):
    KIND, SHORT_NAME, HASH_LABEL = kinds.ROLLOUT, "ro", ROLLOUT_HASH
    HAS_STEPS = True

    @property
    def template_source(self) -> Ref | None:
        written = self.spec.get("workloadRef")
        return Ref(written["kind"], self.namespace, written["name"]) if written else None

    @property
    def template(self) -> Manifest:
        found = super().template
        return found if found.get("spec", {}).get("containers") else {}

    def with_source(self, source: Manifest) -> Self:
        borrowed = {key: source["spec"][key] for key in ("selector", "template") if key in source["spec"]}
        own = {key: value for key, value in self.spec.items() if key != "template"}
        notes = self.annotations | {TEMPLATE_DIGEST: digest_of(source) or ""}
        return type(self)(changed(self.manifest, metadata={"annotations": notes}) | {"spec": borrowed | own})

    @property
    def keeps_old_pods(self) -> bool:
        """So it is with blue-green, and with a canary that has a traffic router."""
        strategy = self.spec.get("strategy", {})
        canary = strategy.get("canary", {})
        return "blueGreen" in strategy or (
            "trafficRouting" in canary and not canary.get("dynamicStableScale")
        )

    @property
    def limits(self) -> RolloutLimits:
        return RolloutLimits(self.wanted, 0) if self.keeps_old_pods else super().limits

    @property
    def written_limits(self) -> Manifest:
        canary: Manifest = self.spec.get("strategy", {}).get("canary", {})
        return canary

    def looser_rollouts(self, owned: OwningWorkload) -> Iterator[Proposal]:
        yield from ()


WORKLOAD = Rollout
