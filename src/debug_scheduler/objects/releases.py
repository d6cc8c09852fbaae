"""What the annotations of Helm and Argo CD say about an object."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest

Phase = Literal["before", "after", "never"]

_HELM_HOOK, _ARGO_HOOK = "helm.sh/hook", "argocd.argoproj.io/hook"
_MARKS_OF_TOOLS = (
    "argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id", "kustomize.toolkit.fluxcd.io/name",
    "meta.helm.sh/release-name",
)  # fmt: skip


class HelmRelease(NamedTuple):
    name: str
    namespace: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


def _marks(manifest: Manifest, field: str = "annotations") -> Mapping[str, object]:
    """An object of a kind that is not read has not been checked."""
    metadata = manifest.get("metadata")
    marks = metadata.get(field) if isinstance(metadata, dict) else None
    return marks if isinstance(marks, dict) else {}


def _words(manifest: Manifest, annotation: str) -> set[str]:
    return {each.strip() for each in str(_marks(manifest).get(annotation) or "").split(",")} - {""}


def release_of(manifest: Manifest) -> HelmRelease | None:
    name, namespace = (_marks(manifest).get(f"meta.helm.sh/release-{each}") for each in ("name", "namespace"))
    return HelmRelease(str(name), str(namespace)) if name else None


def is_installed_by_a_tool(manifest: Manifest) -> bool:
    """Such a tool records what it applied in a place that a dump leaves out."""
    marks = {**_marks(manifest), **_marks(manifest, "labels")}
    return marks.get("app.kubernetes.io/managed-by") == "Helm" or any(key in marks for key in _MARKS_OF_TOOLS)


def is_deleted_with(release: HelmRelease, manifest: Manifest) -> bool:
    """Whether Helm deletes the object once the release no longer holds it."""
    return release_of(manifest) == release and "keep" not in _words(manifest, "helm.sh/resource-policy")


def hook_phase(manifest: Manifest, *, is_upgrade: bool) -> Phase | None:
    """Returns when a hook runs, or None if the object is no hook. Argo CD's own annotation wins."""
    if moments := _words(manifest, _ARGO_HOOK):
        before, after = {"PreSync"}, {"Sync", "PostSync"}
    elif moments := _words(manifest, _HELM_HOOK):
        action = "upgrade" if is_upgrade else "install"
        before, after = {f"pre-{action}"}, {f"post-{action}"}
    else:
        return None
    return "before" if moments & before else "after" if moments & after else "never"


def is_hook(manifest: Manifest) -> bool:
    return hook_phase(manifest, is_upgrade=True) is not None


def is_recreated(manifest: Manifest) -> bool:
    """Whether an object of the same name is deleted first, so that this one is no update."""
    return is_hook(manifest) or _words(manifest, "argocd.argoproj.io/sync-options") >= {
        "Force=true",
        "Replace=true",
    }


def conflict_with(written: Manifest, live: Manifest, release: HelmRelease | None) -> Finding | None:
    """Returns why Helm would stop at an object that exists already."""
    if is_hook(written):
        policies = _words(written, "helm.sh/hook-delete-policy")
        if _words(written, _ARGO_HOOK) or not policies or "before-hook-creation" in policies:
            return None
        return Finding(
            "AlreadyExists",
            "the hook of an earlier release is still there, and its hook-delete-policy does not remove it",
            "Delete the old one, or add before-hook-creation to helm.sh/hook-delete-policy",
        )
    owner = release_of(live)
    # Helm installs the CRDs of a chart's crds/ folder, and may create the namespace, without owning them.
    if release is None or owner == release or written["kind"] in ("CustomResourceDefinition", "Namespace"):
        return None
    return Finding(
        "NotInRelease",
        f"it exists, and belongs to {f'the Helm release {owner}' if owner else 'no Helm release'}",
        "Check --helm-release and -n. To adopt the object, give Helm --take-ownership",
    )
