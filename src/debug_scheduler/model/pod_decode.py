"""From a pod's JSON to a Pod. Parts that replicas repeat are decoded once, keyed by their bytes."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from sys import intern

import msgspec
from msgspec import Raw, field

from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import NO_NODE_RULES, BadTerms, NodeRules, SpreadConstraint, pod_rules
from debug_scheduler.model.demand import Written, exact
from debug_scheduler.model.features import Features
from debug_scheduler.model.groups import GROUP_LABEL, VOLCANO_ANNOTATION, GroupKey
from debug_scheduler.model.lenient import UNREADABLE, cause_of, leniently
from debug_scheduler.model.node import (
    BIND_MOUNT_OPTIONS,
    HOST_NETWORK_IN_USER_NAMESPACE,
    RESTART_ALL_CONTAINERS,
)
from debug_scheduler.model.pod import ANY_ADDRESS, NO_SPEC, Condition, DeviceClaim, HostPort, PendingSpec, Pod
from debug_scheduler.model.quantity import Quantity
from debug_scheduler.model.records import Owner, Part
from debug_scheduler.model.selectors import Labels, Selector
from debug_scheduler.model.sizing import Items, Requests, Sizing, sized
from debug_scheduler.model.taints import ComparingToleration, Toleration
from debug_scheduler.model.unmodelled import unmodelled_fields
from debug_scheduler.model.volumes import Volume

_SHARED_PARTS = 16384
_USUAL = Features()
_NO_REQUESTS = Requests()


class _Resources(Part, frozen=True):
    requests: dict[str, Quantity] = {}


class _Port(Part, frozen=True):
    host_port: int = 0
    protocol: str = ""
    host_ip: str = field(default="", name="hostIP")


class _RestartRule(Part, frozen=True):
    action: str = ""


class _Container(Part, frozen=True):
    name: str = ""
    image: str = ""
    resources: _Resources = field(default_factory=_Resources)
    ports: tuple[_Port, ...] = ()
    restart_policy: str = ""
    restart_policy_rules: tuple[_RestartRule, ...] = ()

    @property
    def is_sidecar(self) -> bool:
        return self.restart_policy == "Always"


class _Affinity(Part, frozen=True):
    node_affinity: Raw = Raw()
    pod_affinity: Raw = Raw()
    pod_anti_affinity: Raw = Raw()


class _Named(Part, frozen=True):
    name: str = ""
    resource_claim_name: str | None = None


class _GroupName(Part, frozen=True):
    pod_group_name: str = ""


class _WorkloadPart(Part, frozen=True):
    name: str = ""
    pod_group: str = ""
    pod_group_replica_key: str = ""


class _Notes(Part, frozen=True):
    volcano_group: str = field(default="", name=VOLCANO_ANNOTATION)


class _Spec(Part, frozen=True):
    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()
    resources: _Resources = field(default_factory=_Resources)
    overhead: dict[str, Quantity] = {}
    node_name: str = ""
    scheduler_name: str = "default-scheduler"
    priority: int = 0
    preemption_policy: str = ""
    host_network: bool = False
    host_users: bool = True
    node_selector: dict[str, str] = {}
    affinity: _Affinity = _Affinity()
    tolerations: Raw = Raw()
    topology_spread_constraints: Raw = Raw()
    scheduling_gates: tuple[_Named, ...] = ()
    volumes: tuple[Volume, ...] = ()
    resource_claims: tuple[_Named, ...] = ()
    scheduling_group: _GroupName | None = None
    workload_ref: _WorkloadPart | None = None


class _Granted(Part, frozen=True):
    resources: _Resources | None = None
    allocated_resources: dict[str, Quantity] = {}


class _ContainerStatus(_Granted, frozen=True):
    name: str = ""

    def has_just(self, written: Written) -> bool:
        applied = written if self.resources is None else self.resources.requests
        return applied == written and self.allocated_resources in (written, {})


class _Status(_Granted, frozen=True):
    phase: str = ""
    start_time: str | None = None
    nominated_node_name: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[_ContainerStatus, ...] = ()
    init_container_statuses: tuple[_ContainerStatus, ...] = ()
    resource_claim_statuses: tuple[_Named, ...] = ()


class _Metadata(Part, frozen=True):
    name: str = ""
    namespace: str = "default"
    uid: str = ""
    resource_version: str = ""
    labels: Raw = Raw(b"{}")  # Not empty, so that an outline can be encoded.
    owner_references: Raw = Raw(b"[]")
    deletion_timestamp: str | None = None
    annotations: _Notes = _Notes()


class _Pod(Part, frozen=True):
    metadata: _Metadata
    spec: _Spec
    status: _Status = _Status()


class _SpecOutline(Part, frozen=True):
    node_name: str = ""
    scheduler_name: str = "default-scheduler"
    priority: int = 0


class _StatusOutline(Part, frozen=True):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()


class _Outline(Part, frozen=True):
    """Enough to know whose the pod is and where, and to write its condition."""

    metadata: _Metadata
    spec: _SpecOutline = _SpecOutline()
    status: _StatusOutline = _StatusOutline()


_decode = msgspec.json.Decoder(_Pod).decode
_decode_outline = msgspec.json.Decoder(_Outline).decode


def decode_pod(raw: bytes, features: Features = _USUAL, *, whole: bool = False) -> Pod:
    """A pod on a node keeps its `spec` and manifest only if `whole` is set.

    One that cannot be decoded comes back as `unreadable`, since leaving it out would give its room away.
    Give `features` if the pod is to be judged, or to hold room.
    """
    try:
        return leniently(lambda text: _read(text, features, whole), raw)
    except UNREADABLE as error:
        pod = leniently(lambda text: _read(msgspec.json.encode(_decode_outline(text)), features, whole), raw)
        manifest = bytes(raw) if pod.manifest else b""
        return msgspec.structs.replace(pod, manifest=manifest, unreadable=cause_of(error))


def decoded_again(pod: Pod, features: Features) -> Pod:
    """The pod under another version's rules. An upgrade thus needs no new list of pods."""
    sidecar_ports, ports = pod.ports_by_owner or ((), pod.host_ports)
    return msgspec.structs.replace(
        pod,
        demand=sized(pod.sizing, features)[1],
        host_ports=sidecar_ports + ports if features.sidecar_host_ports else ports,
        spec=decode_pod(pod.manifest, features, whole=True).spec if pod.manifest else pod.spec,
    )


def _read(raw: bytes, features: Features, whole: bool) -> Pod:
    pod = _decode(raw)
    meta, spec, status = pod.metadata, pod.spec, pod.status
    whole = whole or not spec.node_name
    namespace = intern(meta.namespace)
    conditions = {condition.type: condition for condition in status.conditions}
    disruption, resize = conditions.get("DisruptionTarget"), conditions.get("PodResizePending")
    sizing, demand = sized(
        _sizing(spec, status, resize is not None and resize.reason == "Infeasible"), features
    )
    ports = _host_ports(spec.containers)
    sidecar_ports = (
        _host_ports(c for c in spec.init_containers if c.is_sidecar) if spec.init_containers else ()
    )
    labels = _labels(bytes(meta.labels))
    rules, bad_terms = pod_rules(
        namespace, bytes(spec.affinity.pod_affinity), bytes(spec.affinity.pod_anti_affinity)
    )
    return Pod(
        uid=meta.uid or f"{namespace}/{meta.name}",
        namespace=namespace,
        name=meta.name,
        version=meta.resource_version,
        labels=labels,
        controller=_controller(bytes(meta.owner_references)),
        scheduler_name=intern(spec.scheduler_name),
        node_name=intern(spec.node_name),
        nominated_node=status.nominated_node_name,
        priority=spec.priority,
        demand=demand,
        sizing=sizing,
        host_ports=sidecar_ports + ports if features.sidecar_host_ports else ports,
        ports_by_owner=(sidecar_ports, ports) if sidecar_ports else None,
        rules=rules,
        volumes=tuple(volume for volume in spec.volumes if volume.affects_scheduling),
        started=_seconds(status.start_time) if status.start_time else math.inf,
        terminating=meta.deletion_timestamp is not None,
        preempted=disruption is not None
        and (disruption.status, disruption.reason) == ("True", "PreemptionByScheduler"),
        finished=status.phase in ("Succeeded", "Failed"),
        spec=_pending_spec(spec, status, raw, bad_terms, features) if whole else NO_SPEC,
        scheduled=conditions.get("PodScheduled") if whole else None,
        manifest=bytes(raw) if whole else b"",
        group=None if status.phase == "Failed" else _group(meta, spec, labels),
    )


def _group(meta: _Metadata, spec: _Spec, labels: Labels) -> GroupKey | None:
    if spec.scheduling_group and (name := spec.scheduling_group.pod_group_name):
        return GroupKey(kinds.POD_GROUP, meta.namespace, name)
    if part := spec.workload_ref:
        return GroupKey(
            kinds.GROUP_WORKLOAD, meta.namespace, part.name, part.pod_group, part.pod_group_replica_key
        )
    if name := labels.get(GROUP_LABEL, ""):
        return GroupKey(kinds.COSCHEDULING_GROUP, meta.namespace, name)
    name = meta.annotations.volcano_group
    return GroupKey(kinds.VOLCANO_GROUP, meta.namespace, name) if name else None


def _seconds(timestamp: str) -> float:
    try:
        return datetime.fromisoformat(timestamp).timestamp()
    except ValueError:  # Go also has years before 1 and after 9999.
        limit = datetime.min if timestamp.startswith(("0000", "-")) else datetime.max
        return limit.replace(tzinfo=UTC).timestamp()


def _pending_spec(
    spec: _Spec, status: _Status, raw: bytes, bad_terms: tuple[BadTerms, ...], features: Features
) -> PendingSpec:
    made = {entry.name: entry.resource_claim_name for entry in status.resource_claim_statuses}
    tolerations = _tolerations(bytes(spec.tolerations), features.comparison_tolerations)
    needed_features = _needed_features(spec, raw)
    return PendingSpec(
        node_selector=Selector.equal_to(spec.node_selector),
        node_rules=_node_rules(bytes(spec.affinity.node_affinity)),
        bad_terms=bad_terms,
        tolerations=tolerations,
        spread=_spread(bytes(spec.topology_spread_constraints)),
        images=tuple(container.image for container in (*spec.init_containers, *spec.containers)),
        image_volumes=tuple(volume.image.reference for volume in spec.volumes if volume.image),
        needed_features=tuple(
            name
            for name in needed_features
            if name != BIND_MOUNT_OPTIONS or features.mount_options_need_a_feature
        ),
        gates=tuple(gate.name for gate in spec.scheduling_gates),
        may_preempt=spec.preemption_policy != "Never",
        device_claims=tuple(
            DeviceClaim(c.name, c.resource_claim_name or made.get(c.name), c.resource_claim_name is None)
            for c in spec.resource_claims
            # A status entry without a name says that this template needs no claim.
            if c.resource_claim_name or made.get(c.name, "unmade")
        ),
        unmodelled=unmodelled_fields(raw, tolerations, needed_features, features),
    )


def _sizing(spec: _Spec, status: _Status, infeasible: bool) -> Sizing:
    statuses = {s.name: s for s in (*status.container_statuses, *status.init_container_statuses)}

    def requests(container: _Container) -> Requests:
        written, state = container.resources.requests, statuses.get(container.name)
        # Nearly every running pod has just what it asks for.
        if state is None or (not infeasible and state.has_just(written)):
            return Requests(_items(written), None, None, container.is_sidecar)
        return _granted(written, state, container.is_sidecar)

    return Sizing(
        tuple(map(requests, spec.containers)),
        tuple(map(requests, spec.init_containers)),
        _granted(spec.resources.requests, status)
        if spec.resources.requests or status.resources
        else _NO_REQUESTS,
        _items(spec.overhead),
        infeasible,
    )


def _granted(written: Written, state: _Granted, is_sidecar: bool = False) -> Requests:
    applied = None if state.resources is None else _items(state.resources.requests)
    return Requests(_items(written), _items(state.allocated_resources), applied, is_sidecar)


def _items(written: Written) -> Items:
    return tuple(exact(written).items()) if written else ()


def _host_ports(containers: Iterable[_Container]) -> tuple[HostPort, ...]:
    return tuple(
        HostPort(port.protocol or "TCP", port.host_port, port.host_ip or ANY_ADDRESS)
        for container in containers
        for port in container.ports
        if port.host_port > 0
    )


def _has_mount_options(raw: bytes) -> bool:
    if b'"bindMountOptions"' not in bytes(raw):  # It is rare, so other pods' mounts are never decoded.
        return False
    spec = msgspec.json.decode(raw)["spec"]
    containers = (each for side in ("initContainers", "containers") for each in spec.get(side) or ())
    mounts = (mount for each in containers for mount in each.get("volumeMounts") or ())
    return any(isinstance(mount, dict) and mount.get("bindMountOptions") for mount in mounts)


def _needed_features(spec: _Spec, raw: bytes) -> tuple[str, ...]:
    rules = (rule for each in (*spec.init_containers, *spec.containers) for rule in each.restart_policy_rules)
    needs = {
        RESTART_ALL_CONTAINERS: any(rule.action == "RestartAllContainers" for rule in rules),
        HOST_NETWORK_IN_USER_NAMESPACE: spec.host_network and not spec.host_users,
        BIND_MOUNT_OPTIONS: _has_mount_options(raw),
    }
    return tuple(name for name, is_needed in needs.items() if is_needed)


@lru_cache(maxsize=_SHARED_PARTS)
def _labels(raw: bytes) -> Labels:
    labels = msgspec.json.decode(raw, type=dict[str, str])
    return {key: labels[key] for key in map(intern, labels)}


@lru_cache(maxsize=_SHARED_PARTS)
def _controller(raw: bytes) -> Owner | None:
    return next((o for o in msgspec.json.decode(raw, type=list[Owner]) if o.controller), None)


@lru_cache(maxsize=1024)
def _tolerations(raw: bytes, may_compare: bool) -> tuple[Toleration, ...]:
    if may_compare:
        return msgspec.json.decode(raw or b"[]", type=tuple[ComparingToleration, ...])
    return msgspec.json.decode(raw or b"[]", type=tuple[Toleration, ...])


@lru_cache(maxsize=1024)
def _node_rules(raw: bytes) -> NodeRules:
    return msgspec.json.decode(raw, type=NodeRules) if raw else NO_NODE_RULES


@lru_cache(maxsize=1024)
def _spread(raw: bytes) -> tuple[SpreadConstraint, ...]:
    return msgspec.json.decode(raw or b"[]", type=tuple[SpreadConstraint, ...])
