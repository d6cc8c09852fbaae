"""A cluster as manifests: what the API server would hold just after some files were applied to it."""

from __future__ import annotations

import gzip
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from debug_scheduler.documents.reading import PathName, to_yaml, without_gc
from debug_scheduler.documents.secrets import public_document, with_public_messages
from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.version import NOT_FOUND, Origin, Version, VersionSource
from debug_scheduler.model.version_choice import VersionChoice, newest_kubelet
from debug_scheduler.objects.autoscaler_status import NodeGroup, as_config_map
from debug_scheduler.objects.clock import Clock
from debug_scheduler.objects.events import in_whole_seconds
from debug_scheduler.objects.reading import API_VERSION, Manifests, refusal
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import created_at, pending
from debug_scheduler.objects.store import Store
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.simulator.applying.files import ApplyOptions
from debug_scheduler.simulator.applying.storing import apply
from debug_scheduler.simulator.autoscaling import autoscale
from debug_scheduler.simulator.config_maps import config_in
from debug_scheduler.simulator.exporting import exported
from debug_scheduler.simulator.supply.node_types import NodeType, types_of
from debug_scheduler.workloads.ownership import Ownership


@dataclass(frozen=True, eq=False)
class ClusterInput:
    """It never changes. Every object has been checked and given the API server's defaults."""

    store: Store = field(default_factory=Store, repr=False)
    scheduler_config: Manifest | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()
    taken_at: str | None = None
    origin: Origin = field(default=NOT_FOUND, repr=False)  # The version of its cluster, as far as is known.
    choice: VersionChoice = field(default_factory=VersionChoice, repr=False)  # For admitting new objects.
    node_groups: tuple[NodeGroup, ...] = field(default=(), repr=False)  # cluster-autoscaler's.
    node_types: tuple[NodeType, ...] | None = field(
        default=None, repr=False
    )  # All that Karpenter can launch.
    autoscales: bool = True
    read_at: Clock | None = field(
        default=None, repr=False
    )  # Set once a simulation has written its own times.

    @cached_property
    def clock(self) -> Clock:
        return self.read_at or Clock(self.taken_at, self.store)

    @cached_property
    def ownership(self) -> Ownership:
        return Ownership(self.store)

    @cached_property
    def pending_pods(self) -> list[Manifest]:
        """The pods that wait for a node, oldest first; then those from files, in their order."""
        return sorted(filter(pending, self.store.all(kinds.POD)), key=lambda pod: created_at(pod) or "9")

    @classmethod
    def from_server(
        cls,
        objects: Iterable[Manifest],
        *,
        unseen: Iterable[Unseen] = (),
        taken_at: str | None = None,
        version: Version | None = None,
    ) -> ClusterInput:
        """Takes an API server's objects. Only custom ones are checked, as a CRD may let anything through."""
        store, custom = Store(), Manifests()
        for manifest in objects:
            if kinds.BY_NAME[manifest["kind"]] in kinds.ADDED_ON:
                custom.add(manifest, "the cluster")
            else:
                is_event = manifest["kind"] == kinds.EVENT.name
                store.put(with_public_messages(in_whole_seconds(manifest) if is_event else manifest))
        for _, manifest in custom.objects:
            store.put(manifest)
        store.add_gaps((*unseen, *custom.unseen))
        if store.unseen_context or any(map(store.all, kinds.CONTEXT)):
            store.listed = frozenset(kinds.BY_NAME)
        origin = Origin(version, VersionSource.CLUSTER) if version else newest_kubelet(store.all(kinds.NODE))
        store.features = VersionChoice().features(origin)
        return cls(store, warnings=tuple(custom.warnings), taken_at=taken_at, origin=origin)

    def under(self, choice: VersionChoice) -> ClusterInput:
        """Returns the same objects. Those that are added from now on are admitted as `choice` says."""
        store = self.store.copy()
        store.features = choice.features(self.origin, strict=False)
        return replace(self, store=store, choice=choice)

    def with_files(self, paths: PathName | Iterable[PathName], *, namespace: str = "default") -> ClusterInput:
        """Applies files on top, as `kubectl apply` does."""
        manifests = Manifests()
        with without_gc():
            manifests.read_files([paths] if isinstance(paths, str | os.PathLike) else list(paths))
            return self.with_manifests(manifests, ApplyOptions(namespace))

    def with_objects(
        self, objects: Iterable[Mapping[str, Any]], *, namespace: str = "default"
    ) -> ClusterInput:
        """As `with_files`, for manifests in memory. They are copied."""
        manifests = Manifests()
        with without_gc():
            for index, manifest in enumerate([objects] if isinstance(objects, Mapping) else objects):
                manifests.add(
                    dict(manifest) if isinstance(manifest, Mapping) else manifest, f"object {index + 1}"
                )
            return self.with_manifests(manifests, ApplyOptions(namespace))

    def with_manifests(self, manifests: Manifests, options: ApplyOptions | None = None) -> ClusterInput:
        """The manifests are taken over, not copied."""
        store = self.store.copy()
        store.add_gaps(manifests.unseen)
        store.is_stripped |= manifests.is_stripped
        is_first = next(iter(store), None) is None
        listed = manifests.listed_kinds(on_their_own=is_first)
        store.listed = listed if is_first else store.listed | listed
        origin = self._origin_with(manifests)
        store.features = self.choice.features(origin, strict=False)
        warnings = apply(store, manifests, options or ApplyOptions())
        config = manifests.scheduler_config or self.scheduler_config
        mapped, remarks = config_in(manifests, store, has_one=bool(config))
        return replace(
            self,
            store=store,
            scheduler_config=config or mapped,
            warnings=(*self.warnings, *manifests.warnings, *warnings, *remarks),
            taken_at=self.taken_at or manifests.taken_at,
            origin=origin,
            node_groups=self.node_groups if manifests.node_groups is None else manifests.node_groups,
        )

    def with_autoscaler(self, *, is_on: bool, node_types: PathName | None) -> ClusterInput:
        """`node_types` is a file with a Node for each type, zone and capacity type that can be launched."""
        if node_types is None:
            return replace(self, autoscales=is_on)
        manifests = Manifests()
        manifests.read_files([node_types])
        nodes = [(where, each) for where, each in manifests.objects if each["kind"] == "Node"]
        if not nodes:
            raise UserError(f"{os.fspath(node_types)}: holds no Node")
        for where, node in nodes:
            status = node.setdefault("status", {})
            if "pods" not in status.setdefault("allocatable", status.get("capacity", {})):
                raise refusal(where, node, InvalidManifest("is required", "status", "allocatable", "pods"))
        unused = "--node-types changes nothing: the input holds no NodePool"
        warnings = (*self.warnings, *manifests.warnings, *[unused] * (not self.store.all(kinds.NODE_POOL)))
        types = types_of(node for _, node in nodes)
        return replace(self, autoscales=is_on, node_types=types, warnings=warnings)

    def at_hpa_max(self) -> ClusterInput:
        """Returns the cluster with the target of every HorizontalPodAutoscaler at its maximum."""
        store = self.store.copy()
        autoscale(store, to_maximum=True)
        absent = "--at-hpa-max changes nothing: the input holds no HorizontalPodAutoscaler"
        return replace(
            self, store=store, warnings=self.warnings + (absent,) * (not store.all(kinds.POD_AUTOSCALER))
        )

    def _origin_with(self, manifests: Manifests) -> Origin:
        if manifests.version and self.origin.source is not VersionSource.CLUSTER:
            return Origin(manifests.version, VersionSource.SNAPSHOT)
        if self._knows_its_version:
            return self.origin
        added = (each for _, each in manifests.objects if each["kind"] == "Node")
        return newest_kubelet((*self.store.all(kinds.NODE), *added))

    @property
    def _knows_its_version(self) -> bool:
        return self.origin.source not in (VersionSource.NODES, VersionSource.DEFAULT)

    def header(self) -> Manifest:
        """Returns a snapshot's fields other than `items`."""
        header: Manifest = {"apiVersion": API_VERSION, "kind": "Snapshot", "takenAt": self.taken_at}
        header["kubernetesVersion"] = self._knows_its_version and str(self.origin.version)
        unseen = list(map(str, (*self.store.unseen, *self.store.unseen_context)))
        header |= {"unseen": unseen, "schedulerConfig": public_document(self.scheduler_config)}
        return {key: value for key, value in header.items() if value}

    def dump(
        self, output: str = "json", *, results: bool = True, keep_annotations: Iterable[str] = ()
    ) -> Iterator[bytes]:
        """Yields format version 1 in pieces: what scheduling reads, and annotations with these prefixes."""
        header = self.header()
        prefixes = (keep_annotations,) if isinstance(keep_annotations, str) else tuple(keep_annotations)
        items = itertools.chain(
            (exported(self.store, manifest, results, prefixes) for manifest in self.store),
            [as_config_map(self.node_groups)] if self.node_groups else (),
        )
        if output == "yaml":
            yield to_yaml(header).encode() + b"items:\n"
            yield from (to_yaml([item]).encode() for item in items)
            return
        # An object a line, so that grep and diff work.
        yield msgspec.json.encode(header)[:-1] + b',"items":['
        for index, item in enumerate(items):
            yield (b",\n" if index else b"\n") + msgspec.json.encode(item)
        yield b"\n]}\n"

    def save(
        self,
        path: PathName,
        output: str | None = None,
        *,
        results: bool = True,
        keep_annotations: Iterable[str] = (),
    ) -> int:
        """Write a file whole or not at all: YAML or gzip if its name says so. Returns the size unzipped."""
        target = Path(path)
        output = output or ("yaml" if {".yaml", ".yml"} & set(target.suffixes[-2:]) else "json")
        is_device = target.exists() and not target.is_file()
        draft = target if is_device else target.resolve().with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with gzip.open(draft, "wb", 6) if target.suffix == ".gz" else draft.open("wb") as file:
                pieces = self.dump(output, results=results, keep_annotations=keep_annotations)
                size = sum(map(file.write, pieces))
            if not is_device:
                draft.replace(target.resolve())
        except OSError as error:
            raise UserError(f"{path}: cannot be written: {error.strerror}") from None
        finally:
            if not is_device and draft.exists():
                draft.unlink()
        return size
