"""A node, as scheduling sees it."""

from sys import intern

import msgspec
from msgspec import Struct

from debug_scheduler.model.demand import Amounts
from debug_scheduler.model.lenient import UNREADABLE, cause_of, leniently
from debug_scheduler.model.quantity import INT64_MAX, Quantity, from_nanos, nanos
from debug_scheduler.model.records import Metadata, Part, Record
from debug_scheduler.model.selectors import Labels
from debug_scheduler.model.taints import Taint

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"

# The features that a node may declare, and that a pod may need from the start.
RESTART_ALL_CONTAINERS = "RestartAllContainersOnContainerExits"
HOST_NETWORK_IN_USER_NAMESPACE = "UserNamespacesHostNetworkSupport"
BIND_MOUNT_OPTIONS = "VolumeBindMountOptions"
NEEDING_FIELDS = {
    BIND_MOUNT_OPTIONS: "spec.containers[].volumeMounts[].bindMountOptions",
    RESTART_ALL_CONTAINERS: "spec.containers[].restartPolicyRules",
    HOST_NETWORK_IN_USER_NAMESPACE: "spec.hostUsers",
}


class Node(Struct, frozen=True, gc=False):
    name: str
    labels: Labels
    taints: tuple[Taint, ...]
    unschedulable: bool
    allocatable: Amounts
    images: Amounts  # Bytes by name.
    manifest: bytes  # The whole object's JSON, for extenders and users' plugins.
    unreadable: str = ""  # Why only its metadata could be decoded. Such a node gets no pods.
    declared_features: tuple[str, ...] = ()


def domain_of(node: Node, topology_key: str) -> str:
    return "the node" if topology_key == HOSTNAME else f"{topology_key}={node.labels.get(topology_key)}"


class _Spec(Part, frozen=True):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False


class _Image(Part, frozen=True):
    names: tuple[str, ...] | None = None
    size_bytes: int = 0


class _Status(Part, frozen=True):
    allocatable: dict[str, Quantity] = {}
    images: tuple[_Image, ...] = ()
    declared_features: tuple[str, ...] = ()


class _Node(Part, frozen=True):
    metadata: Metadata
    spec: _Spec = _Spec()
    status: _Status = _Status()


_decode = msgspec.json.Decoder(_Node).decode
_decode_outline = msgspec.json.Decoder(Record).decode


def decode_node(raw: bytes) -> Node:
    try:
        return leniently(_read, raw)
    except UNREADABLE as error:
        # It stays in the cluster, as its pods still count for affinity and spreading.
        meta = leniently(_decode_outline, raw).metadata
        return Node(meta.name, meta.labels, (), False, {}, {}, bytes(raw), cause_of(error))


def _room(resource: str, quantity: Quantity) -> int:
    """Always less than a request that is too large to count."""
    return min(max(from_nanos(resource, nanos(quantity)), 0), INT64_MAX - 1)


def _read(raw: bytes) -> Node:
    node = _decode(raw)
    return Node(
        name=intern(node.metadata.name),
        labels={intern(key): intern(value) for key, value in node.metadata.labels.items()},
        taints=node.spec.taints,
        unschedulable=node.spec.unschedulable,
        allocatable={intern(n): _room(n, q) for n, q in node.status.allocatable.items()},
        images={intern(name): image.size_bytes for image in node.status.images for name in image.names or ()},
        manifest=bytes(raw),
        declared_features=tuple(map(intern, node.status.declared_features)),
    )


class _Condition(Part, frozen=True):
    type: str = ""
    status: str = ""


class _Conditions(Part, frozen=True):
    conditions: tuple[_Condition, ...] | None = None


class _Reported(Part, frozen=True):
    status: _Conditions | None = None


def is_reported_unready(node: Node) -> bool:
    """The scheduler goes only by taints, which follow the condition a little later."""
    status = None if node.unreadable else msgspec.json.decode(node.manifest, type=_Reported).status
    return any(
        each.type == "Ready" and each.status != "True" for each in (status and status.conditions) or ()
    )
