"""The claims that a pod uses, and those that are made from templates."""

from collections.abc import Iterator

from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import clone, key_of, owned_by


def claim_names(pod: Manifest) -> Iterator[str]:
    for volume in pod["spec"].get("volumes", ()):
        if "persistentVolumeClaim" in volume:
            yield volume["persistentVolumeClaim"]["claimName"]
        elif "ephemeral" in volume:
            yield f"{pod['metadata']['name']}-{volume['name']}"


def claim_from(kind: kinds.Kind, template: Manifest, **metadata: object) -> Manifest:
    inherited = template.get("metadata", {})
    own = {key: inherited[key] for key in ("labels", "annotations") if key in inherited} | metadata
    return clone(
        {"apiVersion": kind.api_version, "kind": kind.name, "metadata": own, "spec": template["spec"]}
    )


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
