"""What a plugin can say about its own rejections. It may name other pods, so it never goes in annotations."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from debug_scheduler.cluster.arrays import Ints, Mask
from debug_scheduler.cluster.places import Places
from debug_scheduler.cluster.residents import Residents
from debug_scheduler.framework.cycle import Cycle, Trial
from debug_scheduler.framework.objects import Manifest, OwnedObjects, OwningWorkload
from debug_scheduler.framework.proposals import Proposal
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.text import clip
from debug_scheduler.model.words import listed


class Case:
    """The pod in question, and the cluster as its filters see it: with the room promised to others taken."""

    def __init__(self, cycle: Cycle, objects: OwnedObjects) -> None:
        self.cycle, self.view, self.objects = cycle, Trial(cycle).view(), objects
        self.places = Places(cycle.cluster.nodes)
        self.meant = np.ones(len(cycle.cluster.nodes), np.bool_)  # Narrowed once the confinements are known.
        self._free: dict[str, Ints] = {}

    def free(self, resource: str) -> Ints:
        if resource not in self._free:
            allocatable = self.cycle.cluster.nodes.allocatable(resource)
            self._free[resource] = allocatable - self.view.requested(resource)
        return self._free[resource]

    def is_everywhere(self, failing: Mask) -> bool:
        """Whether these are all the nodes that the pod was meant for."""
        return bool(failing[self.meant].all())

    def spec_of(self, pod: Pod) -> Manifest:
        """As it is written. Empty if that is not known."""
        if pod.manifest:
            manifest = msgspec.json.decode(pod.manifest)
        else:
            manifest = self.objects.get(kinds.POD, pod.name, pod.namespace)
        return manifest["spec"] if manifest else {}

    def named(self, other: Pod, *facts: str) -> str:
        """A pod that is in the way, with what matters about it."""
        if other.uid in self.cycle.cluster.nominated:
            facts += ("nominated for the node",)
        elif other.terminating:
            facts += ("terminating",)
        elif self.workload and other.uid in self.workload.predecessors:
            facts += ("its own predecessor",)
        elif other.is_daemon:
            facts += ("of a DaemonSet",)
        return f"{other} ({', '.join(facts)})" if facts else str(other)

    @cached_property
    def workload(self) -> OwningWorkload | None:
        return self.objects.workload_of(self.cycle.pod)

    @cached_property
    def written(self) -> Manifest:
        """The pod's spec as its author wrote it, before admission added to it, as far as that is known."""
        return self.workload.template["spec"] if self.workload else self.spec_of(self.cycle.pod)

    @property
    def daemons(self) -> Residents:
        return self.cycle.cluster.index(Residents)


class ResourceGap(NamedTuple):
    resource: str
    requested: int
    free: int
    allocatable: int


class NodeFinding(NamedTuple):
    """The numbers and the names behind one reason on one node."""

    details: Sequence[str] = ()
    blockers: Sequence[Pod] = ()
    gap: ResourceGap | None = None


class Confinement(NamedTuple):
    """Nodes that the pod was never meant for. Those of a lower `order` are set aside first."""

    nodes: Mask
    by: str  # Such as "its volume".
    order: int
    lead: str = ""  # A clause for the headline, if the reader could not tell why these nodes are left.


BY_CHOICE, BY_NEED, BY_OTHERS = range(3)  # The pod's own selector; its volume or hardware; a pool's taint.


class Account(NamedTuple):
    """What is wrong with some nodes, as a clause that does not name the pod, and what to do about it."""

    text: str
    advice: str = ""  # For when no change can be checked here. It outranks adding nodes.


class IdleRule(NamedTuple):
    """A rule of the pod that has no effect, or not the one that its author probably expects."""

    code: str
    text: str  # In whole sentences.
    edit: Proposal | None = None


class Preference(NamedTuple):
    """A rule of the pod that only adds to a score, and the edit that makes it a requirement."""

    name: str
    requiring: Proposal


class Diagnosis:
    """One plugin's account of one case. A subclass overrides what it has more to say about."""

    def __init__(self, case: Case) -> None:
        self.case, self.pod = case, case.cycle.pod
        self.cluster, self.nodes = case.cycle.cluster, case.cycle.cluster.nodes

    def covers(self, reason: Reason) -> bool:
        """A hook may reject in the plugin's name, for reasons that the plugin knows nothing of."""
        return bool(reason.title)

    def confinement(self, reason: Reason, failing: Mask, among: Mask) -> Confinement | None:
        """Which of the nodes `among` the reason merely rules out, as opposed to being wrong with them."""
        return None

    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        """For the headline. `nodes` each fail for some of these reasons, and `where` names them."""
        titles = (reason.title or clip(reason.text.removeprefix("node(s) "), 200) for reason in reasons)
        return Account(f"{listed(list(dict.fromkeys(titles)))} on {where}")

    def at_node(self, reason: Reason, row: int) -> NodeFinding:
        return NodeFinding()

    def overall(self, reason: Reason, failing: Mask) -> Iterable[str]:
        """What would be missed node by node, and where the rule came from."""
        return [f"{reason.text}."] if reason.subjects else []

    def clears(self, reason: Reason, row: int) -> str | None:
        """As `Reason.clears`, on this node. None if there is no telling."""
        return reason.clears if reason.title else None

    def never(self, reason: Reason) -> str:
        """Why not even a new node could help, if so."""
        return ""

    def recurs(self, reason: Reason, row: int) -> bool:
        """Whether a copy of this node would be of no use, though the engine would place the pod there."""
        return False

    def surprises(self, row: int) -> Iterable[str]:
        """For a pod that has this node: what works otherwise than its author probably thinks."""
        return ()

    def idle_rules(self) -> Iterable[IdleRule]:
        return ()

    def preferences(self) -> Iterable[Preference]:
        return ()

    def proposals(self, reason: Reason, row: int) -> Iterable[Proposal]:
        return ()

    def variant(self, row: int) -> Hashable:
        """Nodes that fail for the same reasons are taken to need the same fix, unless this differs."""
        return None

    def pods_for_later_rules(self) -> Iterable[Pod]:
        """For a filter that stops at the first rule that fails: the pod without its earlier rules."""
        return ()

    def upstream_faults(self) -> Iterable[tuple[str, Pod]]:
        """Each fault of kube-scheduler that touches the pod, with a pod that it would treat as was meant."""
        return ()
