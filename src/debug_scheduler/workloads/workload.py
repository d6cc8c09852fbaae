"""What the rest of the program knows of a workload. A kind overrides where it differs from a ReplicaSet."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import msgspec

from debug_scheduler.framework.objects import (
    REVISION_HASH,
    TEMPLATE_HASH,
    Manifest,
    NodeAgent,
    OwningWorkload,
)
from debug_scheduler.framework.proposals import SLIGHT, Proposal, section
from debug_scheduler.model.features import Features
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.pod import Pod
from debug_scheduler.objects.queues import QUEUE_LABEL
from debug_scheduler.objects.states import is_active
from debug_scheduler.objects.store import Ref, clone, is_from_cluster, owned_by
from debug_scheduler.objects.templates import without_defaults
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.controller import Change, Controller, Simulator
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.replicas import ReplicaController

# What controllers add to a template's labels.
_OWN_LABELS = (TEMPLATE_HASH, REVISION_HASH, "statefulset.kubernetes.io/", "apps.kubernetes.io/", "batch.")


class PodSet(NamedTuple):
    template: Manifest
    size: int
    claim_templates: Sequence[Manifest] = ()
    name: str = ""


class Workload(View):
    KIND: ClassVar[Kind]
    SHORT_NAME: ClassVar[str]  # As for kubectl.
    TEMPLATE_PATH: ClassVar[tuple[str, ...]] = ("spec", "template")
    CHILD: ClassVar[Kind | None] = None  # The kind of workload that stands between it and its pods.
    CHILD_LABEL: ClassVar[str] = ""  # Names it on those children that it does not own directly.
    IS_EDITABLE: ClassVar[bool] = True  # Otherwise a fix only names it, as it has no one template to patch.
    MAKES_PODS: ClassVar[bool] = True  # Otherwise each child keeps its own pods.
    HAS_SCALE: ClassVar[bool] = True  # Whether a PodDisruptionBudget can tell how many replicas it wants.
    ONE_PER_NODE: ClassVar[bool] = False
    REPLACES_AT_ONCE: ClassVar[bool] = True  # Otherwise it waits until a terminating pod is gone.
    ROLLS_OUT: ClassVar[bool] = False  # Whether it replaces running pods when its template changes.
    HAS_TEMPLATE_DIGEST: ClassVar[bool] = False  # Whether a snapshot records one, to notice later changes.
    PODS_OUTLIVE_IT: ClassVar[bool] = False  # Whether a fix that creates it anew orphans its pods.
    # A caution, for a kind that can change its pods only by deleting them all and being created anew.
    STARTING_OVER: ClassVar[str] = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    # Its pods.

    @property
    def template(self) -> Manifest:
        found = self.manifest
        for name in self.TEMPLATE_PATH:
            found = found.get(name) or {}
        return found

    @property
    def wanted(self) -> int:
        return int(self.spec.get("replicas", 1))

    @property
    def is_held(self) -> bool:
        """Whether it is suspended. What the files submit to Kueue is played as if it were admitted."""
        is_submitted = QUEUE_LABEL in self.labels and not is_from_cluster(self.manifest)
        return bool(self.spec.get("suspend")) and not is_submitted

    @property
    def template_source(self) -> Ref | None:
        """The workload whose template it uses, if it has none of its own."""
        return None

    def with_source(self, source: Manifest) -> Self:
        return self

    @property
    def pod_sets(self) -> list[PodSet]:
        return [PodSet(self.template, self.wanted)] if self.template else []

    @property
    def selector(self) -> Manifest:
        selector: Manifest = self.spec.get("selector", {})
        return selector

    @property
    def revision(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.template, order="sorted")).hexdigest()[:10]

    def may_adopt(self, pod: Manifest, absent_owner: Ref | None) -> bool:
        """Whether a pod that its selector matches is its own. The input lacks `absent_owner`."""
        return absent_owner is None

    def new_pod(self, name: str) -> Manifest:
        """Returns a pod of its template, which has yet to be admitted."""
        template = clone(self.template)
        given = template.get("metadata", {})
        metadata = {"name": name, "namespace": self.namespace, "labels": given.get("labels", {})}
        if "annotations" in given:
            metadata["annotations"] = given["annotations"]
        metadata["ownerReferences"] = owned_by(self.manifest)
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}

    def replica(self, index: int) -> Manifest:
        return self.new_pod(f"{self.name}-{index}")

    def next_objects(self, pods: Sequence[Manifest]) -> list[Manifest]:
        """Returns what its controller would create for one more replica than `pods`, the pod last."""
        return [self.replica(len(pods))]

    def as_agent(self, pods: Sequence[Manifest], features: Features) -> NodeAgent | None:
        """Returns None unless it keeps a pod on each node."""
        return None

    # What the API server does to it.

    def fill_in(self) -> None:
        """Sets its defaults. May raise `InvalidManifest`."""
        self.manifest.setdefault("spec", {}).setdefault("replicas", 1)

    def fixed_fields(self) -> dict[str, Any]:
        """Returns the fields of its spec that an update may not change."""
        return {"selector": without_defaults(self.spec.get("selector"))}

    def forbidden_change(self, before: Self, features: Features) -> str:
        """Returns the field for which the API server would refuse the update, if there is one."""
        old, new = before.fixed_fields(), self.fixed_fields()
        return next((name for name in old if old[name] != new[name]), "")

    # Its controller and its status.

    def wants_other_pods(self, before: Self) -> bool:
        """Whether an update changes its pods, though the template may be the same."""
        return self.wanted != before.wanted

    def controller(self, simulator: Simulator, change: Change) -> Controller:
        return ReplicaController(simulator, self, change)

    @property
    def reported_pods(self) -> int | None:
        """How many pods its status counts, or None if it has no status."""
        return self.reported("replicas")

    @property
    def reported_wanted(self) -> int:
        return self.wanted

    @property
    def has_all_replicas(self) -> bool:
        """Whether its status shows every replica ready, and they are interchangeable."""
        return self.HAS_SCALE and self.REPLACES_AT_ONCE and self.status.get("readyReplicas", 0) >= self.wanted

    def reported(self, field: str) -> int | None:
        """Returns a count from its status, which leaves out a 0; or None if it has no status."""
        return int(self.status.get(field, 0)) if self.status else None

    def assess(self, progress: Progress) -> None:
        """Says how far it has got, and what keeps its controller from making pods."""
        progress.desired = self.wanted
        progress.lacks(self, self.wanted, sum(map(is_active, progress.pods)))

    def step_for_stuck(self, pod: Manifest) -> str:
        """Returns what must be done about a stuck pod of its own, whatever the cause; or nothing."""
        return ""

    # Fixes.

    def with_template(self, template: Manifest) -> Self:
        made, (*path, last) = clone(self.manifest), self.TEMPLATE_PATH
        section(made, *path)[last] = template
        return type(self)(made)

    def is_outdated(self, pod: Pod, child: Workload | None) -> bool:
        """Whether the template has changed since the pod was made. `child` is the pod's own controller."""
        return False

    def renewal(self) -> Proposal | None:
        """Returns the fix for an outdated pod, unless its controller replaces such a pod by itself."""
        what = "the pod" if self.CHILD is None else f"its {self.CHILD.name}"
        text = f"delete {what}, which is older than the template of {self}"
        return Proposal(text, SLIGHT, readmit=lambda _: None)

    def remade(self, pod: Manifest) -> Manifest:
        """Returns the pod as today's template would make it, before admission."""
        made = self.new_pod(pod["metadata"]["name"])
        labels = {k: v for k, v in View(pod).labels.items() if k.startswith(_OWN_LABELS)}
        metadata = pod["metadata"] | {"labels": labels | made["metadata"]["labels"]}
        return pod | {"metadata": metadata, "spec": made["spec"]}

    @property
    def replaces_stuck_pods(self) -> bool:
        """Whether a change to its template is enough, or a pod that is stuck must be deleted too."""
        return False

    def looser_rollouts(self, owned: OwningWorkload) -> Iterator[Proposal]:
        """Yields settings under which a stalled rollout may go on, the mildest first."""
        yield from ()

    def needed_for(self, edited: Self) -> Proposal | None:
        """Returns a further change without which its controller would ignore the edit."""
        return None

    def as_created_anew(self) -> Manifest:
        """Returns the manifest without what the API server generated for this very object."""
        return self.manifest

    def makes_claim(self, name: str) -> bool:
        return False

    def with_claims_like(self, claims: Sequence[Manifest]) -> Manifest:
        """Returns the manifest under which its controller would make these claims of its own."""
        return self.manifest
