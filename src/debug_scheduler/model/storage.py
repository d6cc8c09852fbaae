"""Records of the storage kinds."""

from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import force_setattr

from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import Quantity, units
from debug_scheduler.model.records import Key, Metadata, Owner, Part, Record
from debug_scheduler.model.selectors import LabelSelector, NodeSelector, NodeTerm, Requirement, selector_of
from debug_scheduler.model.volumes import InTreeSources

SELECTED_NODE = "volume.kubernetes.io/selected-node"
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
DEFAULT_MARKS = DEFAULT_CLASS, "storageclass.beta.kubernetes.io/is-default-class"

# The nodes that match any of these terms, by their labels alone; None for all nodes.
Reach = tuple[NodeTerm, ...] | None


def is_default_class(manifest: dict[str, Any]) -> bool:
    annotations = manifest.get("metadata", {}).get("annotations", {})
    return "true" in map(annotations.get, DEFAULT_MARKS)


class _Annotations(Part, frozen=True):
    class_name: str | None = field(default=None, name="volume.beta.kubernetes.io/storage-class")
    bind_completed: str | None = field(default=None, name="pv.kubernetes.io/bind-completed")
    selected_node: str | None = field(default=None, name=SELECTED_NODE)
    migrated_plugins: str = field(default="", name="storage.alpha.kubernetes.io/migrated-plugins")


class _Metadata(Metadata, frozen=True):
    annotations: _Annotations = _Annotations()
    owner_references: tuple[Owner, ...] = ()


class _Status(Part, frozen=True):
    phase: str = ""


class _Storage(Part, frozen=True):
    storage: Quantity | None = None


class _Resources(Part, frozen=True):
    requests: _Storage = _Storage()


class _ClaimSpec(Part, frozen=True):
    access_modes: tuple[str, ...] = ()
    selector: LabelSelector | None = None
    resources: _Resources = _Resources()
    volume_name: str = ""
    storage_class_name: str | None = None
    volume_mode: str = "Filesystem"
    volume_attributes_class_name: str | None = None


_CLAIM_FIELDS = frozenset((*_ClaimSpec.__struct_encode_fields__, "dataSource", "dataSourceRef"))


class Claim(Record, frozen=True):
    KIND = kinds.VOLUME_CLAIM
    metadata: _Metadata
    status: _Status = _Status()
    # The spec is read in two steps, so as to notice fields that Kubernetes 1.34 does not have.
    written_spec: dict[str, Any] | None = field(default=None, name="spec")
    spec: _ClaimSpec = field(default=_ClaimSpec(), name=" spec")
    unmodelled: tuple[str, ...] = field(default=(), name=" unmodelled")

    def __post_init__(self) -> None:
        if (written := self.written_spec) is not None:
            force_setattr(self, "spec", msgspec.convert(written, _ClaimSpec))
            force_setattr(self, "unmodelled", tuple(sorted(written.keys() - _CLAIM_FIELDS)))
            force_setattr(self, "written_spec", None)

    @property
    def class_name(self) -> str:
        legacy = self.metadata.annotations.class_name
        return (self.spec.storage_class_name or "") if legacy is None else legacy

    @property
    def size(self) -> int:
        return units(self.spec.resources.requests.storage or 0)

    @property
    def is_bound(self) -> bool:
        return bool(self.spec.volume_name) and self.metadata.annotations.bind_completed is not None

    @property
    def selected_node(self) -> str | None:
        """Where its volume is being provisioned."""
        return self.metadata.annotations.selected_node

    def is_controlled_by(self, uid: str) -> bool:
        return any(owner.controller and owner.uid == uid for owner in self.metadata.owner_references)

    def selecting(self, node: str) -> "Claim":
        annotations = msgspec.structs.replace(self.metadata.annotations, selected_node=node)
        metadata = msgspec.structs.replace(self.metadata, annotations=annotations)
        return msgspec.structs.replace(self, metadata=metadata)


class _ClaimRef(Part, frozen=True):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class _Csi(Part, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class _VolumeAffinity(Part, frozen=True):
    required: NodeSelector | None = None


class _VolumeSpec(InTreeSources, frozen=True):
    capacity: _Storage = _Storage()
    access_modes: tuple[str, ...] = ()
    claim_ref: _ClaimRef | None = None
    storage_class_name: str = ""
    volume_mode: str = "Filesystem"
    volume_attributes_class_name: str | None = None
    node_affinity: _VolumeAffinity = _VolumeAffinity()
    csi: _Csi | None = None


class PersistentVolume(Record, frozen=True):
    KIND = kinds.VOLUME
    metadata: _Metadata
    spec: _VolumeSpec = _VolumeSpec()
    status: _Status = _Status()

    @property
    def class_name(self) -> str:
        legacy = self.metadata.annotations.class_name
        return self.spec.storage_class_name if legacy is None else legacy

    @property
    def size(self) -> int:
        return units(self.spec.capacity.storage or 0)

    @property
    def terms(self) -> Reach:
        """Its node affinity as written."""
        required = self.spec.node_affinity.required
        return None if required is None else required.terms

    @property
    def reach(self) -> Reach:
        return by_labels_alone(self.terms)

    @property
    def is_free(self) -> bool:
        return (
            self.spec.claim_ref is None
            and self.status.phase == "Available"
            and self.metadata.deletion_timestamp is None
        )

    @property
    def claim_key(self) -> Key | None:
        reference = self.spec.claim_ref
        return None if reference is None else (reference.namespace, reference.name)

    def is_promised_to(self, claim: Claim) -> bool:
        reference = self.spec.claim_ref
        return (
            reference is not None
            and self.claim_key == claim.key
            and reference.uid in ("", claim.metadata.uid)
        )

    def promised_to(self, claim: Claim) -> "PersistentVolume":
        spec = msgspec.structs.replace(self.spec, claim_ref=_ClaimRef(*claim.key, claim.metadata.uid))
        return msgspec.structs.replace(self, spec=spec)


def by_labels_alone(terms: Reach) -> Reach:
    """Kubernetes ignores a volume's `matchFields`, so a term that has nothing else matches every node."""
    if terms is None or not any(term.match_fields for term in terms):
        return terms
    if any(term.match_fields and not term.match_expressions for term in terms):
        return None
    return tuple(NodeTerm(term.match_expressions) for term in terms)


class _AllowedValues(Part, frozen=True):
    key: str = ""
    values: tuple[str, ...] = ()


class _Topology(Part, frozen=True):
    match_label_expressions: tuple[_AllowedValues, ...] = ()


class StorageClass(Record, frozen=True):
    KIND = kinds.STORAGE_CLASS
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[_Topology, ...] = ()

    @property
    def waits_for_consumer(self) -> bool:
        return self.volume_binding_mode == "WaitForFirstConsumer"

    @property
    def provisions(self) -> bool:
        return self.provisioner not in ("", "kubernetes.io/no-provisioner")

    @property
    def reach(self) -> Reach:
        terms = tuple(
            NodeTerm(tuple(Requirement(rule.key, "In", rule.values) for rule in term.match_label_expressions))
            for term in self.allowed_topologies
        )
        return terms or None


class _Allocatable(Part, frozen=True):
    count: int | None = None


class _NodeDriver(Part, frozen=True):
    name: str = ""
    allocatable: _Allocatable = _Allocatable()


class _CsiNodeSpec(Part, frozen=True):
    drivers: tuple[_NodeDriver, ...] | None = None


class CsiNode(Record, frozen=True):
    KIND = kinds.CSI_NODE
    metadata: _Metadata
    spec: _CsiNodeSpec = _CsiNodeSpec()

    @property
    def limits(self) -> dict[str, int]:
        """How many volumes each driver can attach, for those that say."""
        drivers = self.spec.drivers or ()
        return {d.name: d.allocatable.count for d in drivers if d.allocatable.count is not None}

    @property
    def driver_names(self) -> list[str]:
        return [driver.name for driver in self.spec.drivers or ()]

    @property
    def migrated_plugins(self) -> list[str]:
        return [name for name in self.metadata.annotations.migrated_plugins.split(",") if name]


class _DriverSpec(Part, frozen=True):
    storage_capacity: bool = False
    prevent_pod_scheduling_if_missing: bool = False


class CsiDriver(Record, frozen=True):
    KIND = kinds.CSI_DRIVER
    spec: _DriverSpec = _DriverSpec()


class StorageCapacity(Record, frozen=True):
    KIND = kinds.STORAGE_CAPACITY
    storage_class_name: str = ""
    node_topology: LabelSelector | None = None
    capacity: Quantity | None = None
    maximum_volume_size: Quantity | None = None

    @property
    def size(self) -> int:
        """Of the largest volume that it has room for; -1 if it does not say."""
        limit = self.capacity if self.maximum_volume_size is None else self.maximum_volume_size
        return -1 if limit is None else units(limit)

    @property
    def reach(self) -> Reach:
        if self.node_topology is None:
            return ()
        requirements = selector_of(self.node_topology).requirements
        return (NodeTerm(requirements),) if requirements else None


class _AttachedSource(Part, frozen=True):
    persistent_volume_name: str = ""


class _AttachmentSpec(Part, frozen=True):
    attacher: str = ""
    node_name: str = ""
    source: _AttachedSource = _AttachedSource()


class VolumeAttachment(Record, frozen=True):
    KIND = kinds.VOLUME_ATTACHMENT
    spec: _AttachmentSpec = _AttachmentSpec()


RECORDS: tuple[type[Record], ...] = (
    PersistentVolume, Claim, StorageClass, CsiNode, CsiDriver, StorageCapacity, VolumeAttachment,
)  # fmt: skip
