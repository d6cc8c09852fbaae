"""A cluster as manifests: what the API server would hold after some files were applied to it."""

from __future__ import annotations

import gzip
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from debug_scheduler.documents.reading import PathName, to_yaml, without_gc
from debug_scheduler.documents.secrets import public_annotations, public_document, with_public_messages
from debug_scheduler.emulation import claims
from debug_scheduler.emulation.applying import Applying
from debug_scheduler.errors import UserError
from debug_scheduler.manifests.finding import API_VERSION, Manifests
from debug_scheduler.manifests.schema import TEMPLATE_DIGEST, Manifest, scrubbed
from debug_scheduler.manifests.store import Store, pending
from debug_scheduler.manifests.templates import ROLLING_KINDS, digest_of
from debug_scheduler.manifests.values import suggestion
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.version import NOT_FOUND, Origin, Version, VersionSource
from debug_scheduler.model.version_choice import VersionChoice, newest_kubelet


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Never changes: the `with_` methods return a new one. Treat the manifests it hands out as read-only.

    Every object has been checked and given the API server's defaults, and workloads have their pods.
    """

    store: Store = field(default_factory=Store, repr=False)
    scheduler_config: Manifest | None = field(default=None, repr=False)
    unseen: tuple[str, ...] = ()  # What could not be read, as "Kind: why". `store.unseen` has the values.
    warnings: tuple[str, ...] = ()
    taken_at: str | None = None
    origin: Origin = field(default=NOT_FOUND, repr=False)  # The version of its cluster, as far as is known.
    choice: VersionChoice = field(default_factory=VersionChoice, repr=False)  # For admitting new objects.

    def __post_init__(self) -> None:
        if self.unseen and not self.store.unseen:  # A caller of the Python API gave the text alone.
            self.store.unseen = tuple(map(Unseen.parse, self.unseen))

    @classmethod
    def from_files(cls, paths: PathName | Iterable[PathName], *, namespace: str = "default") -> Snapshot:
        """Read files and folders; `-` is standard input. `namespace` is for objects that name none."""
        return cls().with_files(paths, namespace=namespace)

    @classmethod
    def from_objects(cls, objects: Iterable[Mapping[str, Any]], *, namespace: str = "default") -> Snapshot:
        return cls().with_objects(objects, namespace=namespace)

    @classmethod
    def from_server(
        cls,
        objects: Iterable[Manifest],
        *,
        unseen: Iterable[Unseen | str] = (),
        taken_at: str | None = None,
        version: Version | None = None,
    ) -> Snapshot:
        """Takes an API server's objects without checking or expanding them. Only their messages change."""
        store = Store()
        store.add_gaps(Unseen.parse(gap) if isinstance(gap, str) else gap for gap in unseen)
        for manifest in objects:
            store.put(with_public_messages(manifest))
        if store.unseen_context or any(map(store.all, kinds.CONTEXT)):
            store.listed = frozenset(kinds.BY_NAME)
        origin = Origin(version, VersionSource.CLUSTER) if version else newest_kubelet(store.all(kinds.NODE))
        store.features = VersionChoice().features(origin)
        return cls(store, unseen=tuple(map(str, store.unseen)), taken_at=taken_at, origin=origin)

    def under(self, choice: VersionChoice) -> Snapshot:
        """The same objects. Those that are added from now on are admitted as `choice` says."""
        store = self.store.copy()
        store.features = choice.features(self.origin, strict=False)
        return replace(self, store=store, choice=choice)

    def with_files(self, paths: PathName | Iterable[PathName], *, namespace: str = "default") -> Snapshot:
        """Apply files on top. An object replaces the one of its name.

        A changed workload shows its new pods, as after a finished rollout. `simulate` plays that rollout.
        """
        manifests = Manifests()
        with without_gc():
            manifests.read_files([paths] if isinstance(paths, str | os.PathLike) else list(paths))
            return self.with_manifests(manifests, namespace)

    def with_objects(self, objects: Iterable[Mapping[str, Any]], *, namespace: str = "default") -> Snapshot:
        """As `with_files`, for manifests in memory. They are copied."""
        manifests = Manifests()
        with without_gc():
            for index, manifest in enumerate([objects] if isinstance(objects, Mapping) else objects):
                manifests.add(
                    dict(manifest) if isinstance(manifest, Mapping) else manifest, f"object {index + 1}"
                )
            return self.with_manifests(manifests, namespace)

    def with_manifests(self, manifests: Manifests, namespace: str, *, for_triage: bool = False) -> Snapshot:
        """The manifests are taken over, not copied."""
        store = self.store.copy()
        store.add_gaps(manifests.unseen)
        store.unsimulated = (*store.unsimulated, *manifests.unsimulated)
        store.is_stripped |= manifests.is_stripped
        is_first = next(iter(store), None) is None
        listed = manifests.listed_kinds(on_their_own=is_first)
        store.listed = listed if is_first else store.listed | listed
        origin = self._origin_with(manifests)
        store.features = self.choice.features(origin, strict=False)
        warnings = Applying(store, namespace, for_triage=for_triage).apply(manifests.objects)
        return Snapshot(
            store,
            manifests.scheduler_config or self.scheduler_config,
            tuple(map(str, store.unseen)),
            (*self.warnings, *manifests.warnings, *warnings),
            self.taken_at or manifests.taken_at,
            origin,
            self.choice,
        )

    def _origin_with(self, manifests: Manifests) -> Origin:
        if manifests.version and self.origin.source is not VersionSource.CLUSTER:
            return Origin(manifests.version, VersionSource.SNAPSHOT)
        if self._knows_its_version:
            return self.origin
        added = (each for _, each in manifests.objects if each["kind"] == "Node")
        return newest_kubelet((*self.all(kinds.NODE), *added))

    @property
    def _knows_its_version(self) -> bool:
        return self.origin.source not in (VersionSource.NODES, VersionSource.DEFAULT)

    def with_missing_pods(self) -> Snapshot:
        """For one from a server: give pods to workloads that have none, as reading it from a file would."""
        store = self.store.copy()
        warnings = Applying(store, "default").expand_all()
        return replace(self, store=store, warnings=(*self.warnings, *warnings))

    def without(self, *objects: Mapping[str, Any]) -> Snapshot:
        """Remove some of this snapshot's objects. A pod takes the claims that it owns with it."""
        store = self.store.copy()
        for manifest in map(dict, objects):
            if manifest["kind"] == "Pod":
                claims.remove_pod(store, manifest)
            else:
                store.discard(manifest)
        return replace(self, store=store)

    def get(self, kind: Kind | str, name: str, namespace: str = "default") -> Manifest | None:
        return self.store.get(_kind(kind), name, namespace)

    def all(self, kind: Kind | str) -> Collection[Manifest]:
        """In the order they were given."""
        return self.store.all(_kind(kind))

    def __iter__(self) -> Iterator[Manifest]:
        return iter(self.store)

    def pending_pods(self) -> list[Manifest]:
        """Pods that wait for a node, oldest first; then those from files, in their order."""
        waiting = filter(pending, self.all(kinds.POD))
        return sorted(waiting, key=lambda pod: pod["metadata"].get("creationTimestamp", "9"))

    def dump(
        self, output: str = "json", *, results: bool = True, keep_annotations: Iterable[str] = ()
    ) -> Iterator[bytes]:
        """Format version 1, in pieces: what scheduling reads, and annotations with the given prefixes."""
        header: Manifest = {"apiVersion": API_VERSION, "kind": "Snapshot", "takenAt": self.taken_at}
        header["kubernetesVersion"] = self._knows_its_version and str(self.origin.version)
        unseen = [*self.unseen, *map(str, self.store.unseen_context)]
        header |= {"unseen": unseen, "schedulerConfig": public_document(self.scheduler_config)}
        header = {key: value for key, value in header.items() if value}
        prefixes = (keep_annotations,) if isinstance(keep_annotations, str) else tuple(keep_annotations)
        items = (_exported(manifest, results, prefixes) for manifest in self)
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


def _kind(kind: Kind | str) -> Kind:
    if isinstance(kind, str) and kind not in kinds.BY_NAME:
        raise UserError(f"scheduling does not read the kind {kind}{suggestion(kind, kinds.BY_NAME)}")
    return kinds.BY_NAME[kind] if isinstance(kind, str) else kind


def _exported(manifest: Manifest, results: bool, prefixes: tuple[str, ...]) -> Manifest:
    """Another scheduler's result annotations may name an extender by its whole URL."""
    kept = scrubbed(manifest, results=results, prefixes=prefixes)
    annotations = kept["metadata"].get("annotations", {})
    if manifest["kind"] in ROLLING_KINDS and "spec" in manifest and (digest := digest_of(manifest)):
        annotations = annotations | {TEMPLATE_DIGEST: digest}
    if annotations:
        kept["metadata"] = kept["metadata"] | {"annotations": public_annotations(annotations)}
    return kept
