"""Manifests by kind, namespace and name."""

import copy
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

import msgspec

from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.objects.answers import PodAnswer
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.releases import Phase
from debug_scheduler.objects.schema import Manifest

_UID_SPACE = uuid.UUID("5d0f6d5e-8f0b-4a53-9c0e-3b1d7a6c2e41")


class Ref(NamedTuple):
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, manifest: Manifest) -> "Ref":
        metadata = manifest["metadata"]
        return cls(manifest["kind"], metadata.get("namespace", ""), metadata["name"])

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class Source(Enum):
    """Where an object came from."""

    CLUSTER = "A real API server stored it."
    FILE = "A file asks for it, and no API server has seen it."
    DESCRIBED = "A file describes it as existing, such as a hand-written pod that has a node."
    SIMULATION = "The simulator has created or applied it."


@dataclass(frozen=True)
class Applied:
    """What applying the files does, besides storing their objects."""

    refused: Mapping[Ref, Finding] = field(default_factory=dict)
    accepted: frozenset[Ref] = frozenset()  # By a real API server, which knows better than we do.
    deleted: tuple[Ref, ...] = ()  # A workload among them stays in the store until a run has ended its pods.
    hooks: Mapping[Ref, Phase] = field(default_factory=dict)  # Jobs that run to their end, one by one.
    unsimulated: tuple[Ref, ...] = ()  # Changed objects that may make pods, of kinds that are not read.
    unchecked: Mapping[str, str] = field(default_factory=dict)  # What else could not be checked, with why.
    notes: tuple[str, ...] = ()
    pods: Mapping[Ref, PodAnswer] = field(default_factory=dict)  # By workload, or for a bare pod.
    has_objects: bool = False
    server_asked: Literal["no", "partly", "yes"] = "no"


class Store:
    """Copies of a store share their manifests, so replace a manifest rather than change it."""

    def __init__(self) -> None:
        self._by_kind: dict[str, dict[tuple[str, str], Manifest]] = {name: {} for name in kinds.BY_NAME}
        self._sources: dict[str, dict[tuple[str, str], Source]] = {name: {} for name in kinds.BY_NAME}
        self._unshared = set(kinds.BY_NAME)  # A copy shares each kind's tables until one side writes to them.
        self.unseen: tuple[Unseen, ...] = ()
        self.unseen_context: tuple[Unseen, ...] = ()  # Gaps in `kinds.CONTEXT`.
        # The kinds that the input set out to give. A dump of nodes and pods says nothing about claims.
        self.listed = frozenset(kind.name for kind in kinds.DECIDING)
        self.features = Features()  # Of the API server that admits new objects.
        self.earlier: Mapping[Ref, Manifest] = {}  # The workloads that were given again, as they were before.
        self.is_stripped = False  # Whether objects came from a snapshot file, which keeps few annotations.
        self.applied = Applied()
        # What existed before the files replaced or deleted it. A quota's status still includes these.
        self.superseded: Mapping[Ref, Manifest] = {}
        self.others: Mapping[Ref, Manifest] = {}  # A dump's objects of the kinds that are not read.

    def source(self, manifest: Manifest) -> Source:
        recorded = self._sources[manifest["kind"]].get(key_of(manifest))
        return recorded or (Source.CLUSTER if is_from_cluster(manifest) else Source.DESCRIBED)

    def with_source(self, kind: Kind, wanted: Source) -> list[Manifest]:
        """`wanted` is `Source.FILE` or `Source.SIMULATION`, as only those are recorded."""
        objects = self._by_kind[kind.name]
        return [objects[key] for key, source in self._sources[kind.name].items() if source is wanted]

    def from_files(self, kind: Kind) -> list[Manifest]:
        return self.with_source(kind, Source.FILE)

    def mark_applied(self) -> None:
        """A simulation has carried out all that the files asked for."""
        self.earlier, self.applied = {}, Applied()
        for kind in [kind for kind, sources in self._sources.items() if Source.FILE in sources.values()]:
            self._sources[kind] = dict.fromkeys(self._sources[self._writable(kind)], Source.SIMULATION)

    def add_gaps(self, gaps: Iterable[Unseen]) -> None:
        for gap in gaps:
            if kinds.BY_NAME.get(gap.kind) in kinds.CONTEXT:
                self.unseen_context += (gap,)
            else:
                self.unseen += (gap,)

    @property
    def unseen_kinds(self) -> frozenset[str]:
        """Some objects of these kinds may be missing."""
        return frozenset(gap.kind for gap in self.unseen)

    def copy(self) -> "Store":
        other = copy.copy(self)
        other._by_kind, other._sources = dict(self._by_kind), dict(self._sources)
        self._unshared, other._unshared = set(), set()
        return other

    def get(self, kind: Kind, name: str, namespace: str = "") -> Manifest | None:
        return self._by_kind[kind.name].get((namespace if kind.namespaced else "", name))

    def all(self, kind: Kind) -> Collection[Manifest]:
        return self._by_kind[kind.name].values()

    def all_in(self, kind: Kind, namespace: str) -> list[Manifest]:
        return [each for key, each in self._by_kind[kind.name].items() if key[0] == namespace]

    def has_all(self, kind: Kind, namespace: str = "") -> bool:
        return self.gap_in(kind, namespace) is None

    def gap_in(self, kind: Kind, namespace: str = "") -> Unseen | None:
        """Returns why some objects of a kind may be missing, in one namespace or anywhere."""
        for gap in (*self.unseen, *self.unseen_context):
            if gap.kind == kind.name and gap.namespace != namespace:
                return gap
        return None if kind.name in self.listed else Unseen(kind.name, f"the input holds no {kind.plural}")

    def __iter__(self) -> Iterator[Manifest]:
        for objects in self._by_kind.values():
            yield from objects.values()

    def put(self, manifest: Manifest, source: Source | None = None) -> None:
        """Without `source`, the object keeps the one that it has."""
        kind, key = self._writable(manifest["kind"]), key_of(manifest)
        self._by_kind[kind][key] = manifest
        if source in (Source.FILE, Source.SIMULATION):
            self._sources[kind][key] = source
        elif source:
            self._sources[kind].pop(key, None)

    def find(self, manifest: Manifest) -> Manifest | None:
        """Returns the stored object of the same kind and name."""
        return self._by_kind[manifest["kind"]].get(key_of(manifest))

    def discard(self, manifest: Manifest) -> None:
        kind, key = self._writable(manifest["kind"]), key_of(manifest)
        self._by_kind[kind].pop(key, None)
        self._sources[kind].pop(key, None)

    def _writable(self, kind: str) -> str:
        if kind not in self._unshared:
            self._by_kind[kind], self._sources[kind] = dict(self._by_kind[kind]), dict(self._sources[kind])
            self._unshared.add(kind)
        return kind


def key_of(manifest: Manifest) -> tuple[str, str]:
    metadata = manifest["metadata"]
    return metadata.get("namespace", ""), metadata["name"]


def stable_uid(*parts: str) -> str:
    """Returns the same UID for the same parts, so that two runs can be compared."""
    return str(uuid.uuid5(_UID_SPACE, "/".join(parts)))


def is_from_cluster(manifest: Manifest) -> bool:
    """Whether a real API server stored it. What is admitted here gets the version 1."""
    metadata = manifest["metadata"]
    return bool(metadata.get("uid")) and metadata.get("resourceVersion", "1") not in ("", "1")


def is_stored(manifest: Manifest) -> bool:
    """Whether it has been admitted, here or by an API server. A later LimitRange must not change it."""
    metadata = manifest["metadata"]
    return bool(metadata.get("uid") and metadata.get("resourceVersion"))


def controller_of(manifest: Manifest) -> Ref | None:
    metadata = manifest["metadata"]
    for owner in metadata.get("ownerReferences", ()):
        if owner.get("controller"):
            return Ref(kind_in(owner), metadata.get("namespace", ""), owner["name"])
    return None


def group_in(reference: Manifest) -> str:
    return str(reference.get("apiVersion") or "").rpartition("/")[0]


def kind_in(reference: Manifest) -> str:
    """Returns the kind of an object or a reference, with its API group where the name alone would mislead."""
    kind, group = str(reference["kind"]), group_in(reference)
    is_namesake = "." in group and kind in kinds.BY_NAME and group != kinds.BY_NAME[kind].group
    return f"{kind}.{group}" if is_namesake else kind


def owned_by(owner: Manifest) -> list[Manifest]:
    """Returns the `ownerReferences` of what `owner` controls."""
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity, "controller": True}]


def clone(manifest: Manifest) -> Manifest:
    cloned: Manifest = msgspec.json.decode(msgspec.json.encode(manifest))
    return cloned


def changed(manifest: Manifest, **sections: Manifest) -> Manifest:
    """Returns a copy with some fields of `metadata`, `spec` or `status` set. None removes a field."""
    made = dict(manifest)
    for name, fields in sections.items():
        made[name] = {key: value for key, value in (made.get(name, {}) | fields).items() if value is not None}
    return made


def annotations_without(manifest: Manifest, prefixes: tuple[str, ...]) -> dict[str, str]:
    annotations = manifest["metadata"].get("annotations", {})
    return {key: text for key, text in annotations.items() if not key.startswith(prefixes)}
