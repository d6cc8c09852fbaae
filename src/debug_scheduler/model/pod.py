"""A pod, as scheduling sees it. There may be 150,000, so replicas share their equal parts."""

from typing import NamedTuple

import msgspec
from msgspec import Struct

from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import NO_NODE_RULES, BadTerms, NodeRules, PodRules, SpreadConstraint
from debug_scheduler.model.demand import Demand
from debug_scheduler.model.groups import GroupKey
from debug_scheduler.model.manifest_parts import annotations_of
from debug_scheduler.model.records import Owner, Part
from debug_scheduler.model.selectors import EVERYTHING, Labels, PodQuery, Selector
from debug_scheduler.model.sizing import Sizing
from debug_scheduler.model.taints import Toleration
from debug_scheduler.model.volumes import Volume

ANY_ADDRESS = "0.0.0.0"


class HostPort(NamedTuple):
    protocol: str
    port: int
    address: str

    def conflicts_with(self, other: "HostPort") -> bool:
        return self[:2] == other[:2] and (
            self.address == other.address or ANY_ADDRESS in (self.address, other.address)
        )


class DeviceClaim(NamedTuple):
    """An entry of `spec.resourceClaims`. One from a template has no `claim` until it is made."""

    name: str
    claim: str | None
    from_template: bool


class Condition(Part, frozen=True):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""


class PendingSpec(Struct, frozen=True, gc=False):
    """What matters only until a pod has a node."""

    node_selector: Selector = EVERYTHING
    node_rules: NodeRules = NO_NODE_RULES
    tolerations: tuple[Toleration, ...] = ()
    spread: tuple[SpreadConstraint, ...] = ()
    images: tuple[str, ...] = ()
    image_volumes: tuple[str, ...] = ()
    bad_terms: tuple[BadTerms, ...] = ()  # They are left out of the pod's `rules`.
    needed_features: tuple[str, ...] = ()  # What a node must declare.
    gates: tuple[str, ...] = ()
    may_preempt: bool = True
    device_claims: tuple[DeviceClaim, ...] = ()
    unmodelled: tuple[str, ...] = ()  # Paths of fields that may affect placement, and that we ignore.


NO_SPEC = PendingSpec()


class Pod(Struct, frozen=True, eq=False, gc=False):
    uid: str
    namespace: str
    name: str
    version: str
    labels: Labels
    controller: Owner | None
    scheduler_name: str
    node_name: str
    nominated_node: str
    priority: int
    demand: Demand
    host_ports: tuple[HostPort, ...]
    rules: PodRules
    volumes: tuple[Volume, ...]
    started: float  # Seconds since the epoch; infinite until the pod has started.
    terminating: bool
    preempted: bool  # A scheduler has marked it as a victim.
    finished: bool
    # What `demand` and `host_ports` came from, for another version's rules. Sidecars' ports come first.
    sizing: Sizing
    ports_by_owner: tuple[tuple[HostPort, ...], tuple[HostPort, ...]] | None
    # Kept only for a pod without a node, or on request.
    spec: PendingSpec = NO_SPEC
    scheduled: Condition | None = None
    manifest: bytes = b""
    # Why little but its name could be decoded. Such a pod is not scheduled, and has its node to itself.
    unreadable: str = ""
    group: GroupKey | None = None  # A pod that has failed is in none.

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def is_daemon(self) -> bool:
        return self.controller is not None and self.controller.kind == kinds.DAEMON_SET.name

    @property
    def belongs_to_node(self) -> bool:
        """Whether it stays as long as its node does, as a DaemonSet's pod and a static pod do."""
        return self.is_daemon or (self.controller is not None and self.controller.kind == kinds.NODE.name)

    def on(self, node_name: str) -> "Pod":
        return msgspec.structs.replace(self, node_name=node_name)

    def is_in(self, query: PodQuery) -> bool:
        return (
            (query.namespaces is None or self.namespace in query.namespaces)
            and (query.with_terminating or not self.terminating)
            and query.selector.matches(self.labels)
        )

    @property
    def footprint(self) -> tuple[object, ...]:
        """All that the pod means to the filters and scores of other pods."""
        held = self.demand, self.host_ports, self.volumes
        return self.labels, held, self.rules, self.terminating, self.unreadable, self.group

    def differs_from(self, other: "Pod") -> bool:
        """Whether the built-in rules could judge two versions of a pending pod differently."""
        return (self.footprint, self.spec, self.controller) != (
            other.footprint,
            other.spec,
            other.controller,
        )

    @property
    def annotations(self) -> dict[str, str]:
        return annotations_of(self.manifest) if self.manifest else {}
