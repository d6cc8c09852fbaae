"""Finds the manifests in documents: single objects, Lists, and our own or the simulator's snapshots."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from debug_scheduler.documents import reading
from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.text import clip, nearest
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.version import Version
from debug_scheduler.model.words import listed
from debug_scheduler.objects import device_betas, events
from debug_scheduler.objects.autoscaler_status import NodeGroup, is_status, node_groups_in
from debug_scheduler.objects.history.database import is_history
from debug_scheduler.objects.history.reading import open_history
from debug_scheduler.objects.schema import BUILT_IN_KINDS, Checker, Manifest, shallow
from debug_scheduler.objects.store import Ref, clone, group_in, is_from_cluster, is_stored, kind_in
from debug_scheduler.objects.strays import (
    looks_like_manifests,
    names_a_kind_that_is_read,
    without_logs,
    without_null_texts,
)
from debug_scheduler.objects.values import InvalidManifest, field_path, suggestion

API_VERSION = "debug-scheduler/v1"

_SIMULATOR_KEYS = {
    "namespaces": kinds.NAMESPACE,
    "priorityClasses": kinds.PRIORITY_CLASS,
    "storageClasses": kinds.STORAGE_CLASS,
    "pvs": kinds.VOLUME,
    "pvcs": kinds.VOLUME_CLAIM,
    "nodes": kinds.NODE,
    "pods": kinds.POD,
}
_SNAPSHOT_KEYS = ("apiVersion", "kind", "takenAt", "kubernetesVersion", "unseen", "schedulerConfig", "items")
_BUILT_IN_GROUPS = {kind.group for kind in kinds.BY_NAME.values() if kind not in kinds.ADDED_ON} | {
    "extensions"
}
_MAX_WARNINGS = 20


class Document(NamedTuple):
    """An object as its file holds it. No API server has seen it, or its kind is not read."""

    written: Manifest
    place: int | None  # Of its checked copy among the `objects`, if it has one.

    def ref(self, namespace: str) -> Ref:
        """`namespace` is for one that names none. Its name is empty if the API server is to make one."""
        metadata = self.written.get("metadata")
        metadata = metadata if isinstance(metadata, dict) else {}
        kind = kinds.BY_NAME.get(name := kind_in(self.written))
        home = "" if kind and not kind.namespaced else str(metadata.get("namespace") or namespace)
        return Ref(name, home, str(metadata.get("name") or ""))


@dataclass
class Manifests:
    """Checked copies of what some files hold, before the API server's defaults."""

    objects: list[tuple[str, Manifest]] = field(default_factory=list)  # Each with where it was found.
    scheduler_config: Manifest | None = None
    taken_at: str | None = None
    version: Version | None = None  # Of the cluster that a snapshot was taken from.
    unseen: list[Unseen] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    documents: list[Document] = field(default_factory=list)
    node_groups: tuple[NodeGroup, ...] | None = None  # From cluster-autoscaler's status.
    is_stripped: bool = False  # Whether some came from a snapshot, which keeps few annotations.
    _listed: set[str] = field(default_factory=set)  # Kinds that were given, if only as an empty typed list.
    _checker: Checker = field(default_factory=Checker)
    _outermost: str = ""  # Where the document that is being added starts.
    _doubts: set[str] = field(default_factory=set)

    def copy(self) -> "Manifests":
        """Admission changes the objects."""
        return replace(self, objects=[(where, clone(manifest)) for where, manifest in self.objects])

    def read_files(self, sources: Collection[reading.PathName], at: float | None = None) -> None:
        """A history gives the cluster as it was `at` that time, or else at its end."""
        empty, strays = [], []
        files, had_snapshot = list(reading.files_in(sources)), self.is_stripped
        for source in files:
            # A folder may hold a chart's values, or a support bundle's reports.
            name, is_in_folder = reading.display_name(source), source not in sources
            if is_history(source):
                with open_history(source, at) as history:
                    self.add(history.snapshot_at(history.ended if at is None else at), name)
                continue
            text = without_logs(reading.read_text(source))
            try:
                parsed = reading.parse(text, name, warnings=self.warnings)
            except reading.BadDocument:
                if not is_in_folder or names_a_kind_that_is_read(text):
                    raise
                strays.append(name)
                continue
            if not parsed:
                empty.append(name)
            for where, document in parsed:
                if is_in_folder and not looks_like_manifests(document):
                    strays.append(where)
                else:
                    self.add(document, where)
        # A failed `kubectl get` or `helm template` leaves this, and must not pass for a cluster that is fine.
        snapshots = int(self.is_stripped and not had_snapshot)
        if empty and len(empty) + snapshots == len(files):
            raise UserError(f"{empty[0]}: is empty")
        if strays and not (self.objects or self.skipped or self.scheduler_config or self._listed):
            raise UserError(f"{listed(strays)}: no Kubernetes object was found")
        self.warnings += [f"{name}: is empty" for name in empty]
        if strays:
            self.warnings.append(f"{listed(strays)}: skipped, since no Kubernetes object could be read there")

    def listed_kinds(self, *, on_their_own: bool) -> frozenset[str]:
        """Those of which an object that is not here can be taken not to exist."""
        real = self._listed | {each["kind"] for _, each in self.objects if is_from_cluster(each)}
        deciding, context = ({kind.name for kind in group} for group in (kinds.DECIDING, kinds.CONTEXT))
        if self.taken_at:  # Every cluster has ServiceAccounts, so a snapshot with no context predates it.
            has_context = context & (real | {gap.kind for gap in self.unseen})
            return frozenset(deciding | context if has_context else deciding)
        if not on_their_own:
            return frozenset(real)
        given = {each["kind"] for _, each in self.objects}
        is_dump = any(each["kind"] in deciding and is_from_cluster(each) for _, each in self.objects)
        return frozenset(real | (given & deciding) if is_dump else real | given | deciding)

    def add(self, document: Any, where: str, depth: int = 0) -> None:
        if depth == 0:
            self._outermost = where
        if depth > reading.MAX_DEPTH:
            raise UserError(f"{self._outermost}: {reading.TOO_DEEP}")
        if document is None or document == {}:
            return
        if depth == 0:
            document = without_null_texts(document)
        if isinstance(document, list):
            self._add_items(document, where, depth, {})
        elif not isinstance(document, dict):
            raise UserError(f"{where}: expected a Kubernetes object, found {clip(repr(document), 60)}")
        elif "kind" not in document and isinstance(document.get("items"), list):
            self._add_items(document["items"], where, depth, {})  # A list, as Go programs save one.
        elif "kind" not in document:
            self._add_without_kind(document, where)
        elif not isinstance(kind := document["kind"], str):
            raise UserError(f"{where}: kind: expected text")
        elif str(document.get("apiVersion")).startswith("debug-scheduler/"):
            self._add_snapshot(document, where)
        elif kind == "KubeSchedulerConfiguration":
            self._set_config(document, where)
        elif kind == "List" or (kind.endswith("List") and kind[:-4] in kinds.BY_NAME):
            if stray := document.keys() - {"apiVersion", "kind", "metadata", "items"}:
                raise UserError(f"{where}: {min(stray)}: unknown field; a {kind} holds items")
            # The API server leaves the kind off the items of a PodList.
            implied = {"apiVersion": document.get("apiVersion"), "kind": kind[:-4]} if kind != "List" else {}
            if implied:
                self._listed.add(kind[:-4])
            self._add_items(document.get("items"), where, depth, implied)
        elif kind.endswith("List") and isinstance(document.get("items"), list) and _is_unread(document):
            implied = {"apiVersion": document.get("apiVersion"), "kind": kind[:-4]}
            self._add_items(document["items"], where, depth, implied)
        else:
            self._add_object(document, where)

    def _add_items(self, items: Any, where: str, depth: int, implied: Manifest, label: str = "item") -> None:
        if not isinstance(items, list | None):
            raise UserError(f"{where}: expected a list of objects")
        for index, item in enumerate(items or ()):
            if implied and isinstance(item, dict):
                item = item | {key: item.get(key) or value for key, value in implied.items()}
            self.add(item, f"{where} {label} {index + 1}", depth + 1)

    def _add_without_kind(self, document: Manifest, where: str) -> None:
        if document.keys() >= {"event", "resource"}:
            raise UserError(f"{where}: this is a recording; pass it to `replay`")
        if not document.keys() & _SIMULATOR_KEYS.keys():
            raise UserError(f"{where}: kind: is required; is this a Kubernetes object?")
        known = [*_SIMULATOR_KEYS, "schedulerConfig"]
        for key in document.keys() - known:
            raise UserError(f"{where}: {key}: not a key of a simulator snapshot{suggestion(key, known)}")
        for key, kind in _SIMULATOR_KEYS.items():
            implied = {"apiVersion": kind.api_version, "kind": kind.name}
            self._listed.add(kind.name)
            self._add_items(document.get(key), where, 0, implied, f"{key} item")
        if isinstance(config := document.get("schedulerConfig"), dict):
            # Its export may leave out the configuration's type as well.
            implied = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
            if "healthzBindAddress" in config:  # Only versions before v1beta3 had it.
                implied["apiVersion"] += "beta2"
            config = config | {key: config.get(key) or value for key, value in implied.items()}
        self._set_config(config, where)

    def _add_snapshot(self, document: Manifest, where: str) -> None:
        check_version(document, where)
        if document["kind"] == "Recording":
            raise UserError(f"{where}: this is a recording; pass it to `replay`")
        if document["kind"] != "Snapshot":
            raise UserError(f"{where}: this is a {document['kind']}, not a Snapshot or a manifest")
        for key in document.keys() - _SNAPSHOT_KEYS:
            raise UserError(f"{where}: {key}: unknown field{suggestion(key, _SNAPSHOT_KEYS)}")
        self.unseen += unseen_in(document, where)
        self.is_stripped = True
        self.taken_at = str(document.get("takenAt") or "") or self.taken_at
        self.version = kubernetes_version_in(document, where) or self.version
        self._set_config(document.get("schedulerConfig"), where)
        self._add_items(document.get("items"), where, 0, {})

    def _set_config(self, config: Any, where: str) -> None:
        if not isinstance(config, dict | None):
            raise UserError(f"{where}: schedulerConfig: expected a mapping")
        try:
            self.scheduler_config = shallow(config) or self.scheduler_config
        except InvalidManifest as error:
            raise UserError(f"{where}: {error}") from None

    def _set_node_groups(self, config_map: Manifest, where: str) -> None:
        try:
            self.node_groups = node_groups_in(config_map)
        except ValueError as error:
            self.warnings.append(f"{where}: {title(config_map)}: {clip(str(error), 400)}; it is skipped")

    def _add_object(self, document: Manifest, where: str) -> None:
        if document["kind"] == "Event" and str(document.get("apiVersion")).startswith("events.k8s.io/"):
            document = events.as_core(document)
        if document.get("apiVersion") == device_betas.V1BETA1:
            document = device_betas.as_v1(document)
        if is_status(document):
            self._set_node_groups(document, where)
            return
        try:
            kind = _kind_of(document)
            if kind is None:
                self.skipped[document["kind"]] += 1
                self.documents.append(Document(shallow(document), None))
                return
            manifest, doubts = self._checker.check(document, kind.name)
            metadata = manifest.get("metadata", {})
            if not metadata.get("name") and not metadata.get("generateName"):
                raise InvalidManifest("is required", "metadata", "name")
        except InvalidManifest as error:
            known = kinds.BY_NAME.get(kind_in(document))
            if known not in kinds.CONTEXT or (known in kinds.OPERATED and not _is_live(document)):
                raise refusal(where, document, error) from None
            # No placement depends on it, so the answer can do without.
            if len(self.warnings) < _MAX_WARNINGS:
                self.warnings.append(f"{refusal(where, document, error)}; it is skipped")
            if known and known in kinds.ADDED_ON:
                self.unseen.append(Unseen(known.name, f"{title(document)} is malformed"))
            return
        if _is_noise(manifest):
            return
        manifest["kind"] = kind.name
        if kind not in kinds.ADDED_ON:
            manifest["apiVersion"] = kind.api_version
        if not is_stored(manifest):
            self.documents.append(Document(document, len(self.objects)))
        self.objects.append((where, manifest))
        for doubt in doubts:
            if doubt not in self._doubts and len(self._doubts) < _MAX_WARNINGS:
                self._doubts.add(doubt)
                self.warnings.append(f"{where}: {title(manifest)}: {doubt}")


def _is_live(document: Manifest) -> bool:
    return isinstance(document.get("metadata"), dict) and is_from_cluster(document)


def _is_unread(typed_list: Manifest) -> bool:
    return "." in group_in(typed_list) or typed_list["kind"][:-4] in BUILT_IN_KINDS


def _is_noise(manifest: Manifest) -> bool:
    if manifest["kind"] == "Lease":
        return bool(manifest["metadata"].get("namespace") == kinds.HEARTBEAT_NAMESPACE)
    return manifest["kind"] == "Event" and not events.is_relevant(manifest)


def _kind_of(document: Manifest) -> kinds.Kind | None:
    """None for a kind that scheduling does not read, such as a ConfigMap or Knative's Service."""
    name, api_version = document["kind"], document.get("apiVersion")
    kind = kinds.BY_NAME.get(kind_in(document)) or kinds.BY_NAME.get(name)
    group = api_version.rpartition("/")[0] if isinstance(api_version, str) else ""
    if kind and (api_version == kind.api_version or (kind in kinds.ADDED_ON and group == kind.group)):
        return kind
    if kind and api_version in kind.older_versions:
        return kind
    if kind in kinds.ADDED_ON and "." in group:
        return None
    if "." in group and group not in _BUILT_IN_GROUPS:
        return None
    if kind is None:
        if "items" in document and not name.endswith("List"):  # Skipping it would hide all that it holds.
            raise InvalidManifest("unknown kind; did you mean List?", "kind")
        if not name.isascii():
            raise InvalidManifest("unknown kind; a kind is written in ASCII letters", "kind")
        meant = None if name in BUILT_IN_KINDS else nearest(name[:200], BUILT_IN_KINDS)
        is_read = kinds.BY_NAME.get(meant or "") in kinds.DECIDING
        if is_read and name.removesuffix("List") not in BUILT_IN_KINDS:
            raise InvalidManifest(f"unknown kind; did you mean {meant}?", "kind")
        return None
    if group == kind.group and (re.search("/v[12]beta", str(api_version)) or api_version == "autoscaling/v1"):
        return kind
    raise InvalidManifest(f"must be {kind.api_version}", "apiVersion")


def check_version(document: Manifest, where: str) -> None:
    if document.get("apiVersion") != API_VERSION:
        raise UserError(
            f"{where}: apiVersion: this release reads {API_VERSION}, not {document.get('apiVersion')}; "
            "upgrade debug-scheduler"
        )


def unseen_in(document: Manifest, where: str) -> list[Unseen]:
    unseen = document.get("unseen") or []
    if not isinstance(unseen, list) or not all(isinstance(entry, str) for entry in unseen):
        raise UserError(f"{where}: unseen: expected a list of text")
    return [Unseen.parse(entry) for entry in unseen]


def kubernetes_version_in(document: Manifest, where: str) -> Version | None:
    if (written := document.get("kubernetesVersion")) is None:
        return None
    if not isinstance(written, str) or not (version := Version.parse(written)):
        found = clip(repr(written), 60)
        raise UserError(f'{where}: kubernetesVersion: expected text such as "1.34.3", found {found}')
    return version


def title(manifest: Manifest) -> str:
    """`Pod shop/web`, from as much as even a broken manifest gives."""
    metadata = manifest.get("metadata")
    parts = [metadata.get(key) for key in ("namespace", "name")] if isinstance(metadata, dict) else []
    name = "/".join(part for part in parts if part and isinstance(part, str))
    return clip(f"{manifest['kind']} {name}".strip(), 400)


def refusal(where: str, manifest: Manifest, error: InvalidManifest) -> UserError:
    parts = (where, title(manifest), clip(field_path(error.path), 400), str(error))
    return UserError(": ".join(filter(None, parts)))
