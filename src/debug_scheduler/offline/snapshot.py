"""A cluster as manifests: what the API server would hold after some files were applied to it."""

from __future__ import annotations

import gzip
import itertools
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.offline import claims
from debug_scheduler.offline.admission import admit, stored
from debug_scheduler.offline.documents import Source, to_yaml, without_gc
from debug_scheduler.offline.manifests import API_VERSION, Manifests, refusal, title
from debug_scheduler.offline.schema import Manifest, scrubbed
from debug_scheduler.offline.store import Store, key_of, pending
from debug_scheduler.offline.values import Invalid, suggestion
from debug_scheduler.offline.workloads import WORKLOADS, Workloads

# Admission reads these, so they go in first, wherever they stand in the files.
_ADMITTED_FIRST = ("PriorityClass", "RuntimeClass", "LimitRange", "StorageClass")
_WORKLOAD_NAMES = frozenset(kind.name for kind in WORKLOADS)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Never changes: the `with_` methods return a new one. Treat the manifests it hands out as read-only.

    Every object has been checked and given the API server's defaults, and workloads have their pods.
    """

    store: Store = field(default_factory=Store, repr=False)
    scheduler_config: Manifest | None = field(default=None, repr=False)
    unseen: tuple[str, ...] = ()  # What could not be read, each as "Kind: why".
    warnings: tuple[str, ...] = ()
    taken_at: str | None = None

    @classmethod
    def from_files(cls, paths: Source | Iterable[Source], *, namespace: str = "default") -> Snapshot:
        """Read files and folders; `-` is standard input. `namespace` is for objects that name none."""
        return cls().with_files(paths, namespace=namespace)

    @classmethod
    def from_objects(cls, objects: Iterable[Mapping[str, Any]], *, namespace: str = "default") -> Snapshot:
        return cls().with_objects(objects, namespace=namespace)

    @classmethod
    def from_server(
        cls, objects: Iterable[Manifest], *, unseen: Iterable[str] = (), taken_at: str | None = None
    ) -> Snapshot:
        """Objects exactly as an API server gave them: neither checked, copied nor expanded."""
        snapshot = cls(unseen=tuple(unseen), taken_at=taken_at)
        snapshot.store.unseen_kinds = _unseen_kinds(snapshot.unseen)
        for manifest in objects:
            snapshot.store.put(manifest)
        return snapshot

    def with_files(self, paths: Source | Iterable[Source], *, namespace: str = "default") -> Snapshot:
        """Apply files on top. An object replaces the one of its name, and a workload replaces its pods."""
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

    def with_manifests(self, manifests: Manifests, namespace: str) -> Snapshot:
        """The manifests are taken over, not copied."""
        store, unseen = self.store.copy(), (*self.unseen, *manifests.unseen)
        store.unseen_kinds = _unseen_kinds(unseen)
        warnings = _Applying(store, namespace).apply(manifests.objects)
        if manifests.skipped["CronJob"]:
            warnings.append("CronJobs are skipped; to place their pods, give a Job")
        return Snapshot(
            store,
            manifests.scheduler_config or self.scheduler_config,
            unseen,
            (*self.warnings, *manifests.warnings, *warnings),
            self.taken_at or manifests.taken_at,
        )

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

    def dump(self, output: str = "json", *, results: bool = True) -> Iterator[bytes]:
        """Format version 1, in pieces, holding only what scheduling reads."""
        header: Manifest = {"apiVersion": API_VERSION, "kind": "Snapshot", "takenAt": self.taken_at}
        header |= {"unseen": list(self.unseen), "schedulerConfig": _without_keys(self.scheduler_config)}
        header = {key: value for key, value in header.items() if value}
        items = (scrubbed(manifest, results=results) for manifest in self)
        if output == "yaml":
            yield to_yaml(header).encode() + b"items:\n"
            yield from (to_yaml([item]).encode() for item in items)
            return
        # An object a line, so that grep and diff work.
        yield msgspec.json.encode(header)[:-1] + b',"items":['
        for index, item in enumerate(items):
            yield (b",\n" if index else b"\n") + msgspec.json.encode(item)
        yield b"\n]}\n"

    def save(self, path: Source, output: str | None = None, *, results: bool = True) -> int:
        """Write a file whole or not at all: YAML or gzip if its name says so. Returns the size unzipped."""
        target = Path(path)
        output = output or ("yaml" if {".yaml", ".yml"} & set(target.suffixes[-2:]) else "json")
        is_device = target.exists() and not target.is_file()
        draft = target if is_device else target.resolve().with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with gzip.open(draft, "wb", 6) if target.suffix == ".gz" else draft.open("wb") as file:
                size = sum(map(file.write, self.dump(output, results=results)))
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


def _unseen_kinds(unseen: Iterable[str]) -> frozenset[str]:
    return frozenset(entry.partition(":")[0] for entry in unseen)


def _without_keys(config: Any) -> Any:
    """An extender's TLS settings may hold a private key, in any of the policy formats."""
    if isinstance(config, dict):
        return {key: _without_keys(value) for key, value in config.items() if key.lower() != "keydata"}
    return [_without_keys(item) for item in config] if isinstance(config, list) else config


class _Applying:
    """One `kubectl apply`, and the controllers' response to it."""

    def __init__(self, store: Store, namespace: str) -> None:
        self._store = store
        self._namespace = namespace
        self._warnings: list[str] = []
        self._found_at: dict[tuple[str, str, str], str] = {}
        self._new: dict[str, list[Manifest]] = defaultdict(list)
        self._numbers = itertools.count()

    def apply(self, objects: list[tuple[str, Manifest]]) -> list[str]:
        store = self._store
        daemon_sets, old_nodes = list(store.all(kinds.DAEMON_SET)), {key_of(n) for n in store.all(kinds.NODE)}
        for _, manifest in objects:
            self._name(manifest)
        self._retire([manifest for _, manifest in objects if manifest["kind"] in _WORKLOAD_NAMES])
        for where, manifest in sorted(objects, key=lambda each: each[1]["kind"] not in _ADMITTED_FIRST):
            self._add(where, manifest)
        for name in sorted({manifest["metadata"].get("namespace", "default") for _, manifest in objects}):
            if not store.get(kinds.NAMESPACE, name):
                self._add("", {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        made = [claim for pod in self._current("Pod") for claim in claims.create_pod_claims(store, pod)]
        made += self._expand(
            daemon_sets, [node for node in self._current("Node") if key_of(node) not in old_nodes]
        )
        self._warnings += claims.bind_claims(store, [*self._current(kinds.VOLUME_CLAIM.name), *made])
        claims.count_disruptions(store, self._current(kinds.DISRUPTION_BUDGET.name))
        if full := [n for n in self._current("Node") if "pods" not in n["status"].get("allocatable", ())]:
            self._warnings.append(f"{title(full[0])} gives no status.allocatable.pods, so no pod fits on it")
        return self._warnings

    def _current(self, kind: str) -> list[Manifest]:
        """The new objects of a kind, less those that a later one replaced."""
        return [manifest for manifest in self._new[kind] if self._store.find(manifest) is manifest]

    def _name(self, manifest: Manifest) -> None:
        metadata = manifest["metadata"]
        if kinds.BY_NAME[manifest["kind"]].namespaced:
            metadata["namespace"] = metadata.get("namespace") or self._namespace
        else:
            metadata.pop("namespace", None)
        while not metadata.get("name"):
            metadata["name"] = f"{metadata['generateName']}{next(self._numbers)}"
            if self._store.find(manifest):
                del metadata["name"]

    def _retire(self, workloads: list[Manifest]) -> None:
        """A workload given again is taken to have finished rolling out."""
        replaced = [old for new in workloads if (old := self._store.find(new))]
        if replaced:
            existing = Workloads(self._store)
            for workload in replaced:
                if count := existing.remove_pods(workload):
                    self._warnings.append(
                        f"{title(workload)} is given again, so its {count} pods are replaced"
                    )

    def _add(self, where: str, manifest: Manifest) -> None:
        key = (manifest["kind"], *key_of(manifest))
        if key in self._found_at and len(self._warnings) < 20:
            self._warnings.append(f"{where}: {title(manifest)} replaces the one at {self._found_at[key]}")
        self._found_at[key] = where
        if not stored(manifest):
            self._new[manifest["kind"]].append(manifest)
        try:
            admit(manifest, self._store)
        except Invalid as error:
            raise refusal(where, manifest, error) from None
        self._store.put(manifest)

    def _expand(self, old_daemon_sets: list[Manifest], new_nodes: list[Manifest]) -> list[Manifest]:
        """Workloads that were here before have had their turn, except DaemonSets on new nodes."""
        store = self._store
        given = [
            w for kind in WORKLOADS for w in store.all(kind) if (kind.name, *key_of(w)) in self._found_at
        ]
        growing = [each for each in old_daemon_sets if new_nodes and store.find(each) is each]
        if not given and not growing:
            return []
        workloads = Workloads(store)
        for index, workload in enumerate([*growing, *given]):
            try:
                if index < len(growing):
                    workloads.run_daemons(workload, new_nodes)
                elif self._pods_would_show(workload) and workloads.lacks_pods(workload):
                    workloads.expand(workload)
            except Invalid as error:
                raise refusal(
                    self._found_at.get((workload["kind"], *key_of(workload)), ""), workload, error
                ) from None
        return workloads.claims

    def _pods_would_show(self, workload: Manifest) -> bool:
        """A cluster's workload may have pods that we were not allowed to list."""
        return "Pod" not in self._store.unseen_kinds or workload["metadata"]["resourceVersion"] == "1"
