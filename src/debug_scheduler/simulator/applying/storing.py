"""Stores the objects of some files, and records where each came from and what else they change."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from debug_scheduler.model import kinds
from debug_scheduler.model.durations import timestamp
from debug_scheduler.objects.answers import ObjectAnswer, PodAnswer
from debug_scheduler.objects.custom_kinds import kinds_that_own_pods, may_make_pods, sample_pod
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.merging import applied_fields, fields_of, merged, union
from debug_scheduler.objects.reading import Document, Manifests, refusal, title
from debug_scheduler.objects.releases import (
    Phase,
    hook_phase,
    is_deleted_with,
    is_hook,
    is_recreated,
    release_of,
)
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import is_reported_on, pending
from debug_scheduler.objects.store import (
    Ref,
    Source,
    Store,
    changed,
    controller_of,
    is_from_cluster,
    is_stored,
)
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.objects.views import View
from debug_scheduler.simulator import claims
from debug_scheduler.simulator.admission.admitting import admit
from debug_scheduler.simulator.applying.files import ApplyOptions, Asked
from debug_scheduler.simulator.applying.refusing import Refusals, account_made_too_late
from debug_scheduler.simulator.applying.uids import separate_uids
from debug_scheduler.simulator.applying.updating import as_not_stored, is_update, updated
from debug_scheduler.simulator.autoscaling import autoscale
from debug_scheduler.simulator.limits import PodAllowance
from debug_scheduler.workloads.registry import as_workload, type_named

# Admission reads these, so they go in first, wherever they stand in the files.
_ADMITTED_FIRST = ("PriorityClass", "RuntimeClass", "LimitRange", "StorageClass")
_MOST_WARNINGS = 20
_NOT_ASKED = ObjectAnswer()


def apply(store: Store, manifests: Manifests, options: ApplyOptions) -> list[str]:
    """Changes the store, and returns warnings."""
    return _Applying(store, manifests, options).run()


class _Applying:
    def __init__(self, store: Store, manifests: Manifests, options: ApplyOptions) -> None:
        self._store, self._objects, self._options = store, manifests.objects, options
        answers = options.answers or [_NOT_ASKED] * len(manifests.documents)
        self._documents = list(zip(manifests.documents, answers, strict=True))
        # Unless there is a cluster to join, a hand-written node describes one.
        self._has_cluster = bool(store.all(kinds.NODE)) or any(
            each["kind"] == "Node" and is_from_cluster(each) for _, each in self._objects
        )
        self._is_upgrade = self._finds_earlier_release()
        self._warnings: list[str] = []
        self._found_at: dict[Ref, str] = {}
        self._new: dict[str, list[Manifest]] = defaultdict(list)  # Those that never met an API server.
        self._asked: dict[Ref, Asked] = {}
        self._earlier, self._superseded = dict(store.earlier), dict(store.superseded)
        self._numbers = itertools.count()

    def run(self) -> list[str]:
        store = self._store
        documents = {each.place: (each, answer) for each, answer in self._documents}
        order = sorted(enumerate(self._objects), key=lambda each: each[1][1]["kind"] not in _ADMITTED_FIRST)
        for place, (where, manifest) in order:
            self._add(where, manifest, *documents.get(place, ()))
        self._add_unread()
        asked = [each for each in self._asked.values() if not each.stored or self._is_current(each.stored)]
        refusals = Refusals(store, self._options.release, is_upgrade=self._is_upgrade)
        refused = refusals.among(asked)
        for ref in refused:
            self._take_back(self._asked[ref])
        deleted = list(self._delete_the_rest())
        # An Event may outlive its namespace, so it does not show that one exists.
        others = (each for _, each in self._objects if each["kind"] != kinds.EVENT.name)
        for name in sorted({each["metadata"].get("namespace", "default") for each in others}):
            if not store.get(kinds.NAMESPACE, name):
                self._add("", {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        separate_uids(store)
        store.earlier, store.superseded = self._earlier, self._superseded
        self._record([each for each in asked if each.ref not in refused], refused, deleted, refusals.doubts)
        self._add_samples()
        autoscale(store)
        made = [claim for pod in self._current("Pod") for claim in claims.create_pod_claims(store, pod)]
        claims.bind_claims(store, [*self._current(kinds.VOLUME_CLAIM.name), *made])
        if full := [n for n in self._current("Node") if "pods" not in n["status"].get("allocatable", ())]:
            self._warn(f"{title(full[0])} gives no status.allocatable.pods, so no pod fits on it")
        return self._warnings

    def _finds_earlier_release(self) -> bool:
        """Whether the cluster holds some of the release already. Helm then runs the hooks for an upgrade."""
        own = [(each, answer) for each, answer in self._documents if not is_hook(each.written)]
        own = [(each, answer) for each, answer in own if each.written["kind"] not in ("Namespace", "Node")]
        refs, release = {each.ref(self._options.namespace) for each, _ in own}, self._options.release
        given = itertools.chain(self._store, (each for _, each in self._objects)) if refs or release else ()
        return any(answer.exists for _, answer in own) or any(
            Ref.of(each) in refs or (release and release_of(each) == release)
            for each in given
            if is_from_cluster(each) and "name" in each["metadata"]
        )

    def _phase(self, written: Manifest) -> Phase | None:
        return hook_phase(written, is_upgrade=self._is_upgrade)

    def _add(
        self,
        where: str,
        manifest: Manifest,
        document: Document | None = None,
        answer: ObjectAnswer = _NOT_ASKED,
    ) -> None:
        if document and self._phase(document.written) == "never":
            return
        self._name(manifest)
        store, ref = self._store, Ref.of(manifest)
        before, source = store.find(manifest), self._source_of(manifest)
        if document:
            if before and ref in self._found_at and "creationTimestamp" not in before["metadata"]:
                self._warn(f"{where}: {title(manifest)} replaces the one at {self._found_at[ref]}")
            asked = Asked(ref, document.written, answer, before, store.source(before) if before else None)
            manifest = self._as_applied(manifest, asked)
            asked.stored, before = manifest, store.find(manifest)
            if before and ref.kind == "Pod" and is_update(before):
                source = Source.DESCRIBED
            if source is Source.FILE or (before and is_from_cluster(before)):
                self._asked[ref] = asked
        try:
            admit(manifest, store)
            if source is Source.FILE and (workload := as_workload(manifest)):
                PodAllowance().take(workload)  # Only here is its place in the files known.
        except InvalidManifest as error:
            raise refusal(where, manifest, error) from None
        if document and not (before and is_update(before) and ref.kind in ("Pod", kinds.VOLUME_CLAIM.name)):
            self._new[ref.kind].append(manifest)
        is_workload = before and type_named(ref.kind) and "spec" in before and "spec" in manifest
        if before and is_workload and (document or before["spec"] != manifest["spec"]):
            self._earlier.setdefault(ref, before)
        if before and document and store.source(before) is not Source.FILE:
            self._superseded.setdefault(ref, before)
        self._found_at[ref] = where
        store.put(manifest, source)

    def _as_applied(self, manifest: Manifest, asked: Asked) -> Manifest:
        before, result = asked.before, asked.answer.result and asked.answer.result | {"kind": asked.ref.kind}
        if before and is_recreated(asked.written):
            self._discard_with_pods(before)
            before = None
        if result:
            named = changed(result, metadata={"name": asked.ref.name, "creationTimestamp": None})
            return as_not_stored(result if before else named | {"status": {}})
        return updated(self._store, before, manifest, asked.written) if before else manifest

    def _discard_with_pods(self, manifest: Manifest) -> None:
        ref = Ref.of(manifest)
        for pod in self._store.all_in(kinds.POD, ref.namespace) if ref.kind == kinds.JOB.name else ():
            if controller_of(pod) == ref:
                self._superseded.setdefault(Ref.of(pod), pod)
                claims.remove_pod(self._store, pod)
        self._superseded.setdefault(ref, manifest)
        self._store.discard(manifest)

    def _add_unread(self) -> None:
        """A dump's objects show what exists, and the others are asked for."""
        others = dict(self._store.others)
        for document, answer in self._documents:
            if document.place is not None or self._phase(document.written) == "never":
                continue
            written, ref = document.written, document.ref(self._options.namespace * answer.is_namespaced)
            if isinstance(written.get("metadata"), dict) and is_stored(written):
                others[ref] = written
            else:
                self._asked[ref] = Asked(ref, written, answer, others.get(ref))
        self._store.others = others

    def _add_samples(self) -> None:
        """One pod stands for each unsimulated object that holds a pod spec. It takes an old pod's place."""
        store = self._store
        for asked in [each for ref, each in self._asked.items() if ref in store.applied.unsimulated]:
            if sample := sample_pod(asked.written, asked.ref):
                old = (
                    pod
                    for pod in store.all_in(kinds.POD, asked.ref.namespace)
                    if controller_of(pod) == asked.ref
                )
                with suppress(InvalidManifest):
                    admit(sample, store)
                    for pod in itertools.islice(old, 1):
                        claims.remove_pod(store, pod)
                    store.put(sample, Source.FILE)

    def _take_back(self, refused: Asked) -> None:
        """A new workload stays, so that it can be asked about. It gets no pods."""
        if refused.stored and refused.before:
            self._store.put(refused.before, refused.source_before)
            self._earlier.pop(refused.ref, None)
            self._superseded.pop(refused.ref, None)
        elif refused.stored and not type_named(refused.ref.kind):
            self._store.discard(refused.stored)

    def _delete_the_rest(self) -> Iterator[Ref]:
        """Deletes what the Helm release no longer holds."""
        if (release := self._options.release) is None:
            return
        for each in [each for each in self._store if is_deleted_with(release, each)]:
            if (ref := Ref.of(each)) in self._asked or controller_of(each) or ref.kind == "Namespace":
                continue
            if type_named(ref.kind):
                self._store.put(changed(each, metadata={"deletionTimestamp": timestamp()}))
            elif ref.kind != "Pod":
                self._superseded.setdefault(ref, each)
                self._store.discard(each)
            yield ref

    def _record(
        self, accepted: list[Asked], refused: dict[Ref, Finding], deleted: list[Ref], doubts: list[str]
    ) -> None:
        store, so_far = self._store, self._store.applied
        jobs = [each for each in accepted if each.stored and each.ref.kind == kinds.JOB.name]
        hooks = {each.ref: phase for each in jobs if (phase := self._phase(each.written))}
        first = (each for each in jobs if hooks.get(each.ref) == "before")
        too_late = {each.ref: account_made_too_late(store, each, accepted) for each in first}
        unread = [each for each in accepted if not each.stored and not _is_unchanged(each)]
        owners = kinds_that_own_pods(store) if unread else set()
        store.applied = replace(
            so_far,
            refused={**so_far.refused, **refused},
            accepted=so_far.accepted | {each.ref for each in accepted if each.answer.result},
            deleted=(*so_far.deleted, *deleted),
            hooks={**so_far.hooks, **hooks},
            unsimulated=(*so_far.unsimulated, *(e.ref for e in unread if may_make_pods(e.written, owners))),
            notes=(*so_far.notes, *doubts, *self._doubts(accepted)),
            pods={**so_far.pods, **{ref: PodAnswer(refusal=why) for ref, why in too_late.items() if why}},
            has_objects=so_far.has_objects or bool(self._asked),
        )

    def _doubts(self, accepted: list[Asked]) -> Iterator[str]:
        store, release = self._store, self._options.release
        if release and self._is_upgrade and store.is_stripped and not any(map(release_of, self._known())):
            yield (
                f"This snapshot does not say which objects belong to the Helm release {release}, so none is "
                "deleted. A new snapshot would tell."
            )
        for each in accepted:
            replicas = View(each.before).spec.get("replicas", 1) if each.before and each.stored else 1
            if (
                not each.before
                or replicas <= 1
                or "replicas" in View(each.written).spec
                or each.answer.result
            ):
                continue
            if is_update(each.before) and applied_fields(each.before, is_stripped=store.is_stripped) is None:
                yield (
                    f"We assume that {each.ref} keeps its {replicas:,} replicas. It drops to 1 if an earlier "
                    "release set spec.replicas, which the input does not say."
                )

    def _known(self) -> Iterator[Manifest]:
        return itertools.chain(self._store, self._superseded.values())

    def _source_of(self, manifest: Manifest) -> Source:
        """Call this before merging and admission, which make every object look stored."""
        if is_stored(manifest):
            return Source.CLUSTER if is_from_cluster(manifest) else Source.DESCRIBED
        if manifest["kind"] == "Node":
            before = self._store.find(manifest)
            is_asked_for = self._has_cluster and (before is None or self._store.source(before) is Source.FILE)
        elif manifest["kind"] == "Pod":
            is_asked_for = pending(manifest) and not is_reported_on(manifest)
        else:
            is_asked_for = not any(manifest.get("status", {}).values())
        return Source.FILE if is_asked_for else Source.DESCRIBED

    def _is_current(self, manifest: Manifest) -> bool:
        """Whether no later object has replaced it."""
        return self._store.find(manifest) is manifest

    def _current(self, kind: str) -> list[Manifest]:
        return list(filter(self._is_current, self._new[kind]))

    def _warn(self, message: str) -> None:
        if len(self._warnings) < _MOST_WARNINGS:
            self._warnings.append(message)

    def _name(self, manifest: Manifest) -> None:
        metadata = manifest["metadata"]
        if kinds.BY_NAME[manifest["kind"]].namespaced:
            metadata["namespace"] = metadata.get("namespace") or self._options.namespace
        else:
            metadata.pop("namespace", None)
        while not metadata.get("name"):
            metadata["name"] = f"{metadata['generateName']}{next(self._numbers)}"
            if self._store.find(manifest):
                del metadata["name"]


def _is_unchanged(unread: Asked) -> bool:
    """Only its spec can change an operator's pods."""
    if unread.answer.exists is not None or unread.before is None:
        return unread.answer.is_unchanged
    applied = union(applied_fields(unread.before) or {}, fields_of(unread.written))
    return merged(unread.before, unread.written, applied, is_custom=True).get("spec") == unread.before.get(
        "spec"
    )
