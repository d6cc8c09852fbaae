"""A StatefulSet numbers its pods, and gives each its own claims."""

import itertools
from collections.abc import Sequence
from typing import Any, Self

from debug_scheduler.framework.objects import REVISION_HASH, Manifest
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.objects.claims import claim_from
from debug_scheduler.objects.store import Ref, clone, key_of
from debug_scheduler.objects.templates import without_defaults
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.workloads.controller import Change, Controller, Simulator
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.stateful_set.controller import StatefulSetController
from debug_scheduler.workloads.stateful_set.status import assess
from debug_scheduler.workloads.workload import PodSet, Workload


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

    def fill_in(self, before: Self | None) -> None:
        super().fill_in(before)
        for index, template in enumerate(self.spec.get("volumeClaimTemplates", ())):
            if not template.get("metadata", {}).get("name"):
                raise InvalidManifest(
                    "is required", "spec", "volumeClaimTemplates", index, "metadata", "name"
                )

    def fixed_fields(self) -> dict[str, Any]:
        claims = [(name, without_defaults(each.get("spec"))) for name, each in self.claim_templates.items()]
        return super().fixed_fields() | {
            "serviceName": self.spec.get("serviceName", ""),
            "podManagementPolicy": self.is_ordered,
            "volumeClaimTemplates": claims,
        }

    def controller(self, simulator: Simulator, change: Change) -> Controller:
        return StatefulSetController(simulator, self, change)

    def assess(self, progress: Progress) -> None:
        assess(self, progress)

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


WORKLOAD = StatefulSet
