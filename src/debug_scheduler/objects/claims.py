"""The claims that a pod uses, those that are made from templates, and those that a dump leaves out."""

from collections.abc import Collection, Iterator

from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Store, changed, clone, key_of, owned_by

_DEVICE_KINDS = (kinds.RESOURCE_CLAIM, kinds.DEVICE_CLASS, kinds.RESOURCE_SLICE)


def claim_names(pod: Manifest) -> Iterator[str]:
    for volume in pod["spec"].get("volumes", ()):
        if volume.get("persistentVolumeClaim"):
            yield volume["persistentVolumeClaim"]["claimName"]
        elif volume.get("ephemeral"):
            yield f"{pod['metadata']['name']}-{volume['name']}"


def claim_from(kind: kinds.Kind, template: Manifest, **metadata: object) -> Manifest:
    inherited = template.get("metadata", {})
    own = {key: inherited[key] for key in ("labels", "annotations") if key in inherited} | metadata
    return clone(
        {"apiVersion": kind.api_version, "kind": kind.name, "metadata": own, "spec": template["spec"]}
    )


def own_claims(store: Store, pod: Manifest) -> list[Manifest]:
    """Returns the claims that controllers make for a pod, as they are made."""
    return [*ephemeral_claims(pod), *device_claims(store, pod).values()]


def device_claims(store: Store, pod: Manifest) -> dict[str, Manifest]:
    """Returns the ResourceClaims of a pod's templates, by their names within the pod."""
    (namespace, name), made = key_of(pod), {}
    statuses = pod.get("status", {}).get("resourceClaimStatuses", ())
    named = {each["name"]: each.get("resourceClaimName") for each in statuses}
    for wanted in pod["spec"].get("resourceClaims", ()):
        if template := store.get(
            kinds.CLAIM_TEMPLATE, wanted.get("resourceClaimTemplateName", ""), namespace
        ):
            made[wanted["name"]] = claim_from(
                kinds.RESOURCE_CLAIM, template["spec"],
                name=named.get(wanted["name"]) or f"{name}-{wanted['name']}", namespace=namespace,
                ownerReferences=owned_by(pod),
            )  # fmt: skip
    return made


def ephemeral_claims(pod: Manifest) -> list[Manifest]:
    namespace, name = key_of(pod)
    return [
        claim_from(
            kinds.VOLUME_CLAIM, volume["ephemeral"]["volumeClaimTemplate"],
            name=f"{name}-{volume['name']}", namespace=namespace, ownerReferences=owned_by(pod),
        )
        for volume in pod["spec"].get("volumes", ())
        if "ephemeral" in volume
    ]  # fmt: skip


def left_out(store: Store, pod: Manifest) -> dict[str, Unseen]:
    """Returns, for `volumes` and `devices`, the gap that keeps them from being checked, if there is one."""
    found: dict[str, Unseen] = {}
    for kind in _needed(store, pod):
        if kind.name not in store.listed and not store.all(kind) and (gap := store.gap_in(kind)):
            found.setdefault("devices" if kind in _DEVICE_KINDS else "volumes", gap)
    return found


def without_claims(pod: Manifest, gaps: Collection[str]) -> Manifest:
    """Returns the pod without the `volumes` or `devices` that cannot be checked."""
    spec: Manifest = {"resourceClaims": None} if "devices" in gaps else {}
    if "volumes" in gaps:
        volumes = pod["spec"].get("volumes", ())
        spec["volumes"] = [
            each for each in volumes if not each.keys() & {"persistentVolumeClaim", "ephemeral"}
        ]
    return changed(pod, spec=spec)


def _needed(store: Store, pod: Manifest) -> Iterator[Kind]:
    for name in claim_names(pod):
        claim = store.get(kinds.VOLUME_CLAIM, name, key_of(pod)[0])
        if claim is None:
            yield kinds.VOLUME_CLAIM
        elif claim["spec"].get("volumeName"):
            yield kinds.VOLUME
        elif claim["spec"].get("storageClassName"):
            yield kinds.STORAGE_CLASS
    if pod["spec"].get("resourceClaims"):
        yield kinds.RESOURCE_CLAIM
        if not pod["spec"].get("nodeName"):
            yield from (kinds.DEVICE_CLASS, kinds.RESOURCE_SLICE)
