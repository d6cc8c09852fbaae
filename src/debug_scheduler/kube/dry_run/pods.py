"""Dry-runs one pod, and its claims, for each workload that will make pods."""

import asyncio
from collections.abc import Collection, Iterator
from contextlib import suppress

from debug_scheduler.kube.dry_run.objects import DECIDED_BY
from debug_scheduler.kube.dry_run.server import NotAsked, Refused, Server
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.objects.answers import PodAnswer
from debug_scheduler.objects.claims import claim_from, ephemeral_claims
from debug_scheduler.objects.configuration import maker_of, needed_by
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.reading import Document
from debug_scheduler.objects.releases import HelmRelease, is_deleted_with, is_hook
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import is_active, is_static, node_of
from debug_scheduler.objects.store import Ref, Source, Store, changed, clone, key_of
from debug_scheduler.objects.templates import compare_templates
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.workloads.registry import as_workload, workloads_in
from debug_scheduler.workloads.workload import Workload

_CONFIG_KINDS = {kind.name: kind for kind in (kinds.CONFIG_MAP, kinds.SECRET)}
_NAMED_BY = {
    "priorityClassName": kinds.PRIORITY_CLASS,
    "runtimeClassName": kinds.RUNTIME_CLASS,
    "serviceAccountName": kinds.SERVICE_ACCOUNT,
}
_FROM_CLASSES = ("overhead", "preemptionPolicy", "priority")


class PodAsker:
    def __init__(
        self,
        server: Server,
        given: ClusterInput,
        documents: list[Document],
        namespace: str,
        release: HelmRelease | None,
    ) -> None:
        """The input holds the files' objects already."""
        self._server, self._given, self._store, self._release = server, given, given.store, release
        self._written = {each.ref(namespace): each.written for each in documents}
        self._lookups: dict[Ref, asyncio.Task[bool]] = {}
        self.unchecked: dict[str, str] = {}

    async def answers(self, disturbed: Collection[str]) -> dict[Ref, PodAnswer]:
        """The pods of the `disturbed` nodes will be replaced too."""
        workloads = dict.fromkeys([*self._changed(), *self._moved(disturbed)])
        asked = [(ref, self._given.ownership.workload(ref)) for ref in workloads]
        questions = {
            ref: self._answer(ref, each.new_pod(f"{ref.name[:50]}-dry-run"), each)
            for ref, each in asked
            if each and each.template
        }
        questions |= {
            Ref.of(pod): self._answer(Ref.of(pod), pod, None) for pod in self._store.from_files(kinds.POD)
        }
        return dict(zip(questions, await asyncio.gather(*questions.values()), strict=True))

    def _changed(self) -> Iterator[Ref]:
        store = self._store
        for each in workloads_in(store):
            before = as_workload(store.earlier[each.ref]) if each.ref in store.earlier else None
            if before:
                is_changed = (
                    each.wants_other_pods(before)
                    or compare_templates(before.manifest, each.manifest) != "same"
                )
            else:
                is_changed = store.source(each.manifest) is Source.FILE
            if is_changed and each.ref not in store.applied.refused:
                yield each.ref

    def _moved(self, nodes: Collection[str]) -> Iterator[Ref]:
        pods = (pod for pod in self._store.all(kinds.POD) if node_of(pod) in nodes) if nodes else ()
        return (self._given.ownership.maker(pod) for pod in pods if is_active(pod) and not is_static(pod))

    async def _answer(self, ref: Ref, pod: Manifest, workload: Workload | None) -> PodAnswer:
        templates = (
            [each for pod_set in workload.pod_sets for each in pod_set.claim_templates] if workload else []
        )
        name = f"{ref.name[:50]}-dry-run"
        claims = [
            claim_from(kinds.VOLUME_CLAIM, each, name=name, namespace=ref.namespace) for each in templates
        ]
        answer = PodAnswer(missing_config=await self._missing_config(ref, pod))
        if not _exists(self._store, self._store.get(kinds.NAMESPACE, ref.namespace)):
            self._server.skipped += 1
            return answer
        for claim in (*claims, *ephemeral_claims(changed(pod, metadata={"uid": "dry-run"}))):
            _, refusal = await self._create(kinds.VOLUME_CLAIM, claim)
            answer = answer._replace(claim_refusal=answer.claim_refusal or refusal)
        spec = pod["spec"]
        # The release creates these first, but the server cannot know that.
        awaited = [
            field
            for field, kind in _NAMED_BY.items()
            if (named := self._store.get(kind, spec.get(field, ""), ref.namespace))
            and not _exists(self._store, named)
        ]
        withheld = [*awaited, *_FROM_CLASSES, "serviceAccount"]
        admitted, refusal = await self._create(kinds.POD, changed(pod, spec=dict.fromkeys(withheld)))
        if admitted and self._changes("LimitRange", ref.namespace) | self._changes(
            "Namespace", ref.namespace
        ):
            admitted = None  # The simulator's admission goes by the release's own.
        if admitted and (set(awaited) - {"serviceAccountName"} or spec.keys() & set(_FROM_CLASSES)):
            admitted = changed(admitted, spec=dict.fromkeys([*awaited, *_FROM_CLASSES]))
        return answer._replace(admitted=admitted, refusal=refusal)

    async def _create(self, kind: Kind, manifest: Manifest) -> tuple[Manifest | None, Finding | None]:
        namespace, name = key_of(manifest)
        unnamed = {"name": None, "generateName": f"{name[:57]}-", "uid": None, "resourceVersion": None}
        body: Manifest = clone(changed(manifest, metadata=unnamed)) | {"status": {}}
        if kind is kinds.VOLUME_CLAIM:
            body["metadata"].pop("ownerReferences", None)
        try:
            return await self._server.write(kind, namespace, body), None
        except NotAsked:
            self._server.skipped += 1
            return None, None
        except Refused as refused:
            # A rollout frees quota as it goes, which only the simulator can follow.
            code = refused.finding.code
            if code == "QuotaExceeded":
                return None, None
            if self._changes(DECIDED_BY.get(code, ""), namespace):
                self._server.skipped += 1
                return None, None
            return None, refused.finding

    def _changes(self, kind: str, namespace: str) -> bool:
        """Whether the files create, change or delete an object of that kind which bears on the namespace."""
        store, known = self._store, kinds.BY_NAME.get(kind)
        if known is None or known in _NAMED_BY.values():
            return False
        refs = (*self._written, *store.applied.deleted)
        for ref in (
            each for each in refs if each.kind == kind and namespace == (each.namespace or each.name)
        ):
            before, after = store.superseded.get(ref), store.get(known, ref.name, ref.namespace)
            if before is None or after is None or _rules(before) != _rules(after):
                return True
        return False

    async def _missing_config(self, ref: Ref, pod: Manifest) -> Finding | None:
        runs_first = self._store.applied.hooks.get(ref) == "before"
        for kind, name in needed_by(pod["spec"]):
            needed = Ref(kind, ref.namespace, name)
            written = self._written.get(needed)
            if written and (is_hook(written) or not runs_first):
                continue
            if needed not in self._lookups:
                self._lookups[needed] = asyncio.create_task(self._stays(needed))
            if await self._lookups[needed]:
                continue
            what = f'{kind} "{name}"'
            if written:
                text = f"it runs before the release creates the {what}"
                return Finding("MissingConfig", text, f"Make the {kind} a hook too")
            if maker := maker_of(needed, self._written):
                self.unchecked[f"the {what}"] = (
                    f"it does not exist yet, and we assume that {maker} creates it"
                )
                continue
            text = f"it needs the {what}, which will not exist in the namespace {ref.namespace}"
            return Finding("MissingConfig", text, f"Create the {kind}, or correct its name in {ref}")
        return None

    async def _stays(self, ref: Ref) -> bool:
        """Whether it exists, and the release does not delete it. It is taken to if that cannot be seen."""
        with suppress(NotAsked):
            found = await self._server.find(
                _CONFIG_KINDS[ref.kind], ref.namespace, ref.name, only_metadata=True
            )
            is_dropped = (
                found and self._release and is_deleted_with(self._release, found) and ref not in self._written
            )
            return found is not None and not is_dropped
        self._server.skipped += 1
        return True


def _exists(store: Store, manifest: Manifest | None) -> bool:
    """Whether the cluster has the object now. One that could not be listed is taken to be there."""
    return (
        manifest is None or store.source(manifest) is not Source.FILE or Ref.of(manifest) in store.superseded
    )


def _rules(manifest: Manifest) -> object:
    labels = manifest["metadata"].get("labels", {}) if manifest["kind"] == "Namespace" else {}
    return manifest.get("spec"), {key: value for key, value in labels.items() if "pod-security" in key}
