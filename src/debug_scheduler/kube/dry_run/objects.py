"""Dry-runs the apply of each object in the files."""

import asyncio
from contextlib import suppress

from debug_scheduler.documents.reading import without_nulls
from debug_scheduler.kube.api import MERGE_PATCH
from debug_scheduler.kube.dry_run.server import NotAsked, Refused, Server
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.merge_patch import merge_patch_between
from debug_scheduler.objects.answers import ObjectAnswer
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.merging import applied_fields, fields_of, merged, server_side_applier, union
from debug_scheduler.objects.reading import Document
from debug_scheduler.objects.releases import HelmRelease, conflict_with, is_recreated, release_of
from debug_scheduler.objects.schema import BUILT_IN_KINDS, Manifest
from debug_scheduler.objects.states import node_of
from debug_scheduler.objects.store import Ref, changed, group_in
from debug_scheduler.simulator.admission.creation import WORKED_OUT

_APPLY_PATCH = "application/apply-patch+yaml"
_NOT_FORCING = ("helm", "kubectl")  # Other managers, such as Flux and Argo CD, take conflicting fields over.
_NOT_FOR_A_SERVER = ("config.k8s.io", "troubleshoot.sh")  # The groups of kustomization files and the like.
# A refusal may no longer hold once the release has changed an object of this kind.
DECIDED_BY = {code: kind.name for code, kind in WORKED_OUT.items()} | {"PodSecurity": "Namespace"}


async def ask_about_objects(
    server: Server, documents: list[Document], namespace: str, release: HelmRelease | None
) -> list[ObjectAnswer]:
    """Returns an answer for each document."""
    asking = _Asking(server, documents, namespace, release)
    answers = await asyncio.gather(*map(asking.answer, documents))
    changing = [each for each, answer in zip(documents, answers, strict=True) if not answer.is_unchanged]
    new_kinds = {_defined_by(each.written) for each in changing}
    deciding = {each.written["kind"] for each in changing}

    def is_overtaken(written: Manifest, refusal: Finding) -> bool:
        return (group_in(written), written["kind"]) in new_kinds or DECIDED_BY.get(refusal.code) in deciding

    for index, (each, answer) in enumerate(zip(documents, answers, strict=True)):
        if answer.refusal and is_overtaken(each.written, answer.refusal):
            answers[index] = answer._replace(refusal=None)
            server.skipped += 1
    return answers


def _defined_by(document: Manifest) -> tuple[str, str] | None:
    """Returns the group and the kind, if this is a CustomResourceDefinition."""
    spec = document.get("spec")
    names = spec.get("names") if isinstance(spec, dict) else None
    if (
        document["kind"] != "CustomResourceDefinition"
        or not isinstance(spec, dict)
        or not isinstance(names, dict)
    ):
        return None
    return str(spec.get("group")), str(names.get("kind"))


class _Asking:
    def __init__(
        self, server: Server, documents: list[Document], namespace: str, release: HelmRelease | None
    ) -> None:
        self._server, self._namespace, self._release = server, namespace, release
        self._refs = {each.ref(namespace) for each in documents}

    async def answer(self, document: Document) -> ObjectAnswer:
        written, ref = document.written, document.ref(self._namespace)
        # These describe a cluster that might be, and nobody would apply them.
        has_status = document.place is not None and any((written.get("status") or {}).values())
        if ref.kind == "Node" or has_status or group_in(written).endswith(_NOT_FOR_A_SERVER):
            return ObjectAnswer()
        known = ObjectAnswer()
        try:
            kind = await self._server.kind_of(str(written.get("apiVersion")), written["kind"])
            if kind is None:
                return ObjectAnswer(refusal=_not_served(written))
            ref, known = (
                ref._replace(namespace=ref.namespace * kind.namespaced),
                ObjectAnswer(is_namespaced=kind.namespaced),
            )
            live = await self._find(kind, ref)
            known = known._replace(exists=live is not None)
            if live and (conflict := conflict_with(written, live, self._release)):
                return known._replace(refusal=conflict)
            if live is None or is_recreated(written) or (ref.kind == "Pod" and not node_of(live)):
                # A new pod is asked about later, with those of the workloads.
                return (
                    known
                    if ref.kind == "Pod"
                    else known._replace(result=await self._create(kind, ref, written))
                )
            after = _after_apply(kind, live, written)
            known = known._replace(is_unchanged=_is_same(live, after))
            result = await self._update(kind, ref, live, written, after)
            return known._replace(result=result, is_unchanged=_is_same(live, result))
        except NotAsked:
            self._server.skipped += 1
            return known
        except Refused as refused:
            return known._replace(refusal=refused.finding)

    async def _find(self, kind: Kind, ref: Ref) -> Manifest | None:
        live = await self._server.find(kind, ref.namespace, ref.name) if ref.name else None
        return live and live | {"apiVersion": kind.api_version, "kind": kind.name}

    async def _create(self, kind: Kind, ref: Ref, written: Manifest) -> Manifest | None:
        try:
            return await self._post(kind, ref.namespace, written)
        except Refused as refused:
            # A hook of that name exists. The server finds that out last, so it has accepted the rest.
            if refused.status == 409:
                return None
            if refused.finding.code == "QuotaExceeded" and is_recreated(written):
                return None
            is_awaited = refused.status == 404 and any(
                f'"{e.name}" not found' in refused.finding.text for e in self._refs
            )
            if not is_awaited:
                raise
        # It needs a namespace or a Role of the same release. Validation is the same in every namespace.
        self._server.skipped += 1
        if Ref("Namespace", "", ref.namespace) in self._refs:
            try:
                with suppress(NotAsked):
                    await self._post(kind, "default", written)
            except Refused as refused:
                if refused.finding.code == "Invalid":
                    raise
        return None

    async def _post(self, kind: Kind, namespace: str, written: Manifest) -> Manifest:
        body = _in_namespace(written, namespace)
        return await self._server.write(kind, namespace, body, fieldValidation=self._validation(written))

    async def _update(
        self, kind: Kind, ref: Ref, live: Manifest, written: Manifest, after: Manifest
    ) -> Manifest:
        if manager := server_side_applier(live):
            body, content_type = _in_namespace(written, ref.namespace), _APPLY_PATCH
            options = {"fieldManager": manager, "force": str(manager not in _NOT_FORCING).lower()}
        else:
            body, content_type = merge_patch_between(live, after), MERGE_PATCH
            options = {"fieldValidation": self._validation(live)}
        return await self._server.write(
            kind, ref.namespace, body, name=ref.name, content_type=content_type, **options
        )

    def _validation(self, manifest: Manifest) -> str:
        """kubectl refuses an unknown field, and Helm 3 only warns of it."""
        return "Warn" if self._release or release_of(manifest) else "Strict"


def _in_namespace(written: Manifest, namespace: str) -> Manifest:
    is_sound = isinstance(written.get("metadata"), dict)
    metadata = {"namespace": namespace or None, "resourceVersion": None, "uid": None}
    return changed(written, metadata=metadata) if is_sound else written


def _after_apply(kind: Kind, live: Manifest, written: Manifest) -> Manifest:
    written = _in_namespace(written, live["metadata"].get("namespace", ""))
    applied = union(applied_fields(live) or {}, fields_of(written))
    applied["metadata"] = {
        key: fields for key, fields in applied["metadata"].items() if key in ("annotations", "labels")
    }
    for marks in (
        "annotations",
        "labels",
    ):  # Helm and kubectl add their own, so these are never removed whole.
        written = changed(written, metadata={marks: written["metadata"].get(marks) or {}})
    applied.pop("status", None)
    is_built_in = kind.name in BUILT_IN_KINDS and ("." not in kind.group or kind.group.endswith(".k8s.io"))
    wanted = {key: value for key, value in written.items() if key != "status"}
    return merged(live, wanted, applied, is_custom=not is_built_in)


def _is_same(live: Manifest, after: Manifest) -> bool:
    """Every release of a chart changes labels. Only a namespace's decide anything here."""
    ignored = ("apiVersion", "kind", "metadata", "status")
    old, new = ({key: value for key, value in each.items() if key not in ignored} for each in (live, after))
    labels = [each["metadata"].get("labels") for each in (live, after) if live["kind"] == "Namespace"]
    return without_nulls(old) == without_nulls(new) and labels[:1] == labels[1:]


def _not_served(written: Manifest) -> Finding:
    text = f"the cluster does not serve {written['kind']} as {written.get('apiVersion')}"
    return Finding("NotServed", text, "Correct its apiVersion, or install its CustomResourceDefinition first")
