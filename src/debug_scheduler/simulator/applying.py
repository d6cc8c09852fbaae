"""One `kubectl apply`. It stores objects and records their source; no controller makes a pod here."""

import itertools
from collections import Counter, defaultdict

from debug_scheduler.model import kinds
from debug_scheduler.objects.reading import refusal, title
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import is_reported_on, pending
from debug_scheduler.objects.store import (
    Ref,
    Source,
    Store,
    changed,
    clone,
    is_from_cluster,
    is_stored,
    key_of,
    stable_uid,
)
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.simulator import claims
from debug_scheduler.simulator.admission.admitting import admit
from debug_scheduler.simulator.limits import PodAllowance
from debug_scheduler.workloads.registry import as_workload, type_named

# Admission reads these, so they go in first, wherever they stand in the files.
_ADMITTED_FIRST = ("PriorityClass", "RuntimeClass", "LimitRange", "StorageClass")
_MOST_WARNINGS = 20


def apply(store: Store, objects: list[tuple[str, Manifest]], namespace: str) -> list[str]:
    """Changes the store, and returns warnings. Each object comes with where it was found."""
    has_cluster = bool(store.all(kinds.NODE)) or any(
        each["kind"] == "Node" and is_from_cluster(each) for _, each in objects
    )
    applying = _Applying(store, namespace, has_cluster=has_cluster)
    for where, manifest in sorted(objects, key=lambda each: each[1]["kind"] not in _ADMITTED_FIRST):
        applying.add(where, manifest)
    for name in sorted({manifest["metadata"].get("namespace", "default") for _, manifest in objects}):
        if not store.get(kinds.NAMESPACE, name):
            applying.add("", {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    _separate_uids(store)
    return applying.finish()


class _Applying:
    def __init__(self, store: Store, namespace: str, *, has_cluster: bool) -> None:
        """Unless it `has_cluster` to join, a hand-written node describes one."""
        self._store, self._namespace, self._has_cluster = store, namespace, has_cluster
        self._warnings: list[str] = []
        self._found_at: dict[Ref, str] = {}
        self._new: dict[str, list[Manifest]] = defaultdict(list)  # Those that never met an API server.
        self._earlier = dict(store.earlier)
        self._numbers = itertools.count()

    def add(self, where: str, manifest: Manifest) -> None:
        self._name(manifest)
        ref, before, is_new = Ref.of(manifest), self._store.find(manifest), not is_stored(manifest)
        source = self._source_of(manifest, before)
        try:
            admit(manifest, self._store)
            if source is Source.FILE and (workload := as_workload(manifest)):
                PodAllowance().take(workload)  # Only here is its place in the files known.
        except InvalidManifest as error:
            raise refusal(where, manifest, error) from None
        if is_new:
            self._new[ref.kind].append(manifest)
            if before and ref in self._found_at and "creationTimestamp" not in before["metadata"]:
                self._warn(f"{where}: {title(manifest)} replaces the one at {self._found_at[ref]}")
        is_update = before and type_named(ref.kind) and "spec" in before and "spec" in manifest
        if before and is_update and (is_new or before["spec"] != manifest["spec"]):
            self._earlier.setdefault(ref, before)
        self._found_at[ref] = where
        self._store.put(manifest, source)

    def finish(self) -> list[str]:
        store = self._store
        store.earlier = self._earlier
        made = [claim for pod in self._current("Pod") for claim in claims.create_pod_claims(store, pod)]
        unbound = claims.bind_claims(store, [*self._current(kinds.VOLUME_CLAIM.name), *made])
        self._warnings += claims.provisioner_warning(unbound)
        if full := [n for n in self._current("Node") if "pods" not in n["status"].get("allocatable", ())]:
            self._warn(f"{title(full[0])} gives no status.allocatable.pods, so no pod fits on it")
        return self._warnings

    def _source_of(self, manifest: Manifest, before: Manifest | None) -> Source:
        """Call this before admission, which makes every object look stored."""
        if is_stored(manifest):
            return Source.CLUSTER if is_from_cluster(manifest) else Source.DESCRIBED
        if manifest["kind"] == "Node":
            is_asked_for = self._has_cluster and (before is None or self._store.source(before) is Source.FILE)
        elif manifest["kind"] == "Pod":
            is_asked_for = pending(manifest) and not is_reported_on(manifest)
        else:
            is_asked_for = not any(manifest.get("status", {}).values())
        return Source.FILE if is_asked_for else Source.DESCRIBED

    def _current(self, kind: str) -> list[Manifest]:
        """Returns the new objects of a kind, without those that a later one replaced."""
        return [manifest for manifest in self._new[kind] if self._store.find(manifest) is manifest]

    def _warn(self, message: str) -> None:
        if len(self._warnings) < _MOST_WARNINGS:
            self._warnings.append(message)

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


def _separate_uids(store: Store) -> None:
    """An anonymised dump may give all pods the same UID. Each gets its own, also where it is referred to."""
    counts = Counter(pod["metadata"]["uid"] for pod in store.all(kinds.POD))
    renamed: dict[tuple[str, str, str], str] = {}
    for pod in [each for each in store.all(kinds.POD) if counts[each["metadata"]["uid"]] > 1]:
        identity = (*key_of(pod), pod["metadata"]["uid"])
        renamed[identity] = stable_uid("Pod", *identity)
        store.put(changed(pod, metadata={"uid": renamed[identity]}))
    if not renamed:
        return
    for kind in (kinds.VOLUME_CLAIM, kinds.RESOURCE_CLAIM, kinds.EVENT):
        for manifest in map(clone, list(store.all(kind))):
            for reference in _references(manifest):
                namespace = reference.get("namespace", manifest["metadata"]["namespace"])
                if uid := renamed.get((namespace, reference.get("name", ""), reference.get("uid", ""))):
                    reference["uid"] = uid
            store.put(manifest)


def _references(manifest: Manifest) -> list[Manifest]:
    return [
        *manifest["metadata"].get("ownerReferences", ()),
        *manifest.get("status", {}).get("reservedFor", ()),
        *(manifest[field] for field in ("involvedObject", "related") if field in manifest),
    ]
