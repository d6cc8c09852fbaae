"""What all simulated controllers share. e2e/rehearsal compares them with the real ones."""

from __future__ import annotations

import random
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import section
from debug_scheduler.model.affinity import REQUIRED
from debug_scheduler.model.node import Node
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import created_at, is_static, node_of, target_node
from debug_scheduler.objects.store import Ref, Store, changed, clone, is_from_cluster
from debug_scheduler.objects.views import View

if TYPE_CHECKING:
    from debug_scheduler.workloads.ownership import Ownership
    from debug_scheduler.workloads.workload import Workload

_CONTAINER_FIELDS = ("containers", "initContainers")
# What admission and webhooks may have given a pod, beyond its template.
_MUTATED_FIELDS = (
    *_CONTAINER_FIELDS, "affinity", "nodeSelector", "overhead", "preemptionPolicy", "priority",
    "priorityClassName", "resources", "runtimeClassName", "schedulerName", "tolerations",
    "topologySpreadConstraints",
)  # fmt: skip


class TrackedPod(View):
    """A pod during a run."""

    __slots__ = ("controller", "is_gone", "is_made", "is_ready", "obstacle")

    def __init__(self, manifest: Manifest, controller: Controller, *, is_ready: bool = False) -> None:
        self.manifest, self.controller, self.is_ready = manifest, controller, is_ready
        self.is_gone = False
        self.is_made = False  # By a controller, in this run.
        self.obstacle: Finding | None = None  # Why it does not start, though it has a node.

    @property
    def node(self) -> str:
        return node_of(self.manifest)

    @property
    def belongs_to_node(self) -> bool:
        return self.controller.one_per_node or is_static(self.manifest)

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class Change(NamedTuple):
    """What the files do to one workload."""

    before: Workload | None = None  # The workload as it was, if they update it.
    has_new_template: bool = False
    wants_other_pods: bool = False
    is_due: bool = False  # Whether its controller has work from the start.
    starts_over: bool = False  # Whether it is created anew, so that nothing it had is left.


class Simulator(Protocol):
    """What a controller may see and do."""

    store: Store
    chance: random.Random
    down: set[str]  # The nodes whose kubelets do not answer.

    @property
    def ownership(self) -> Ownership: ...

    @property
    def shuffles(self) -> bool: ...

    @property
    def nodes(self) -> Collection[Node]: ...

    def node_named(self, name: str) -> Node | None: ...

    def create(self, controller: Controller, manifest: Manifest, missing: int) -> bool:
        """Creates anything but a pod, or sets `controller.refusal`. It is `missing` so many pods."""

    def create_pod(self, controller: Controller, manifest: Manifest, missing: int) -> TrackedPod | None: ...

    def terminate(self, pod: TrackedPod) -> None: ...

    def deletion_rank(self, pod: TrackedPod) -> float:
        """Decides which of equal pods goes first. The real order ends on ages that cannot be known."""


class Controller:
    """On its own it stands for no controller, as for a bare pod."""

    one_per_node = False

    def __init__(self, simulator: Simulator, ref: Ref, change: Change) -> None:
        self.simulator, self.ref, self.change = simulator, ref, change
        self.pods: dict[TrackedPod, None] = {}  # Terminating ones too.
        self.is_active = False
        self.refusal: Finding | None = None  # Of the latest object that it tried to create.
        self.failure: Finding | None = None  # Why it has stopped making pods for good.
        self.injected: dict[str, list[Manifest]] = {}
        self.model: Manifest | None = None  # A pod that shows what admission does to the current template.
        self.is_model_exact = False  # Whether the model came from a dry run, so that nothing need be guessed.
        self.served: int | None = None  # How many pods it had on nodes before one was taken from it.

    def begin(self) -> None:
        """Called once, when it becomes active. Until then it is asked only for its `scale`."""

    def notice(self, pod: TrackedPod) -> None:
        """One of its pods is changing."""

    def count_loss(self) -> None:
        """One of its pods is evicted, preempted or lost with its node."""

    def node_added(self, name: str) -> None:
        pass

    def limit_to(self, pods: Collection[Manifest]) -> bool:
        """Keeps to these pods and a few others, if it can. Returns whether it does."""
        return False

    def sync(self) -> bool:
        """Takes one step, if it can."""
        return False

    def add_replica(self) -> None:
        """From now on it wants one more pod."""
        raise NotImplementedError

    def missing(self) -> int:
        """Returns how many of the pods that it wants do not exist."""
        return 0

    def outdated(self) -> int:
        """Returns how many pods it has yet to replace or remove."""
        return 0

    def is_current(self, pod: Manifest) -> bool:
        """Whether the pod is of the current template."""
        return True

    @property
    def scale(self) -> int | None:
        """What a PodDisruptionBudget counts it for. None if it has no scale, which makes a budget fail."""
        return 0

    @property
    def held_back(self) -> str:
        """Why its new template is not tried on any pod, if that is so."""
        return ""

    @property
    def is_bare(self) -> bool:
        return self.ref.kind == "Pod"

    def active(self) -> list[TrackedPod]:
        return [pod for pod in self.pods if not pod.is_terminating]

    def serving(self) -> int:
        down = self.simulator.down
        return sum(bool(pod.node) and pod.node not in down and not pod.obstacle for pod in self.active())

    @property
    def is_harmed(self) -> bool:
        return self.served is not None and self.serving() < self.served

    def learn_injections(self, pods: Iterable[TrackedPod], template: Manifest) -> None:
        """Containers that a real pod has, and its template has not, come from a webhook."""
        real = [pod.manifest for pod in pods if is_from_cluster(pod.manifest)]
        if real and template and not self.is_model_exact:
            spec, own = max(real, key=created_at)["spec"], _container_names(template["spec"])
            found = {
                f: [each for each in spec.get(f, ()) if each["name"] not in own] for f in _CONTAINER_FIELDS
            }
            if own <= _container_names(spec):
                self.injected = {field: added for field, added in found.items() if added}

    def create(self, pod: Manifest, missing: int = 1) -> TrackedPod | None:
        if self.model and self.is_current(pod):
            pod = admitted_like(self.model, pod)
        for field, containers in self.injected.items():
            added = [clone(each) for each in containers if each["name"] not in _container_names(pod["spec"])]
            pod["spec"][field] = [*pod["spec"].get(field, ()), *added]
        return self.simulator.create_pod(self, pod, missing)


def admitted_like(model: Manifest, pod: Manifest) -> Manifest:
    """Returns the pod with what admission and webhooks gave the model."""
    fields = set(_MUTATED_FIELDS) - ({"affinity"} if target_node(pod) else set())
    spec = clone({key: value for key, value in model["spec"].items() if key in fields})
    return changed(pod, metadata={"labels": View(model).labels | View(pod).labels}, spec=spec)


def copy_of_pod(pod: Manifest, name: str) -> Manifest:
    """Returns a new pod with the same owner, labels and spec, and without a node."""
    kept = {key: pod["metadata"][key] for key in ("namespace", "ownerReferences") if key in pod["metadata"]}
    metadata = {"name": name, **kept, "labels": View(pod).labels}
    spec = {field: value for field, value in pod["spec"].items() if field != "nodeName"}
    return clone({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


def pinned_to(node: str, pod: Manifest) -> Manifest:
    """Changes a new pod so that it fits only that node, and returns it."""
    only_there = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    section(pod, "spec", "affinity", "nodeAffinity")[REQUIRED] = {"nodeSelectorTerms": [only_there]}
    return pod


def share_of(total: int, amount: object, *, round_up: bool = True) -> int:
    """Returns a number as it is, or a percentage of the total."""
    text = str(amount)
    number = int(text.removesuffix("%")) if text.removesuffix("%").isdecimal() else 0
    return (number * total + 99 * round_up) // 100 if text.endswith("%") else number


def _container_names(spec: Manifest) -> set[str]:
    return {each["name"] for field in _CONTAINER_FIELDS for each in spec.get(field, ())}
