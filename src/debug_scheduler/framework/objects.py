"""The cluster's whole manifests, which say more than the engine keeps."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from debug_scheduler.framework.node_rules import NodeRules
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.taints import Toleration

Manifest = dict[str, Any]

TEMPLATE_HASH, REVISION_HASH = "pod-template-hash", "controller-revision-hash"
ROLLOUT_HASH = "rollouts-pod-template-hash"


@dataclass
class OwningWorkload:
    """The object that a pod's author edits: its Deployment, say, and not its ReplicaSet."""

    manifest: Manifest
    template: Manifest
    pod: Pod
    pods: list[Manifest]  # Those of every revision that have not ended and are not being deleted.

    def __str__(self) -> str:
        return f"{self.manifest['kind']} {self.manifest['metadata']['name']}"

    def is_same_revision(self, other: Manifest) -> bool:
        labels = other["metadata"].get("labels", {})
        return all(
            labels.get(key) == self.pod.labels.get(key)
            for key in (TEMPLATE_HASH, REVISION_HASH, ROLLOUT_HASH)
        )

    @cached_property
    def predecessors(self) -> set[str]:
        """Holds the UIDs of its placed pods of other revisions."""
        placed = (each for each in self.pods if each["spec"].get("nodeName"))
        return {each["metadata"]["uid"] for each in placed if not self.is_same_revision(each)}

    def selects_by(self, key: str) -> bool:
        selector = self.manifest["spec"].get("selector") or {}
        rules = selector.get("matchExpressions") or ()
        return key in selector.get("matchLabels", selector) or any(rule["key"] == key for rule in rules)


class NodeAgent(NamedTuple):
    """A workload that keeps a pod on each node."""

    manifest: Manifest
    rules: NodeRules
    own_tolerations: tuple[Toleration, ...]  # Without those that its controller adds.
    pods: dict[str, Manifest]  # By node.


class Objects(Protocol):
    def get(self, kind: Kind, name: str, namespace: str = "") -> Manifest | None: ...

    def all(self, kind: Kind) -> Collection[Manifest]: ...

    def has_all(self, kind: Kind, namespace: str = "") -> bool:
        """Whether an object of this kind that is not here can be said not to exist."""


class OwnedObjects(Objects, Protocol):
    def workload_of(self, pod: Pod) -> OwningWorkload | None:
        """Returns None for a bare pod, and for one whose owner is not among the objects."""

    @property
    def node_agents(self) -> Sequence[NodeAgent]: ...
