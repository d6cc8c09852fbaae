"""Parts of a manifest that few readers need, and that are therefore decoded only on request."""

import msgspec

from debug_scheduler.model.quantity import Quantity
from debug_scheduler.model.records import Part


class Resources(Part, frozen=True):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}


class Container(Part, frozen=True):
    resources: Resources | None = None


class PodResources(Container, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()


class _Pod(Part, frozen=True):
    spec: PodResources


class _Annotations(Part, frozen=True):
    annotations: dict[str, str] = {}


class _Annotated(Part, frozen=True):
    metadata: _Annotations


_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def resources_in(manifest: bytes) -> PodResources:
    return msgspec.json.decode(manifest, type=_Pod).spec


def as_watched(listed_pod: bytes) -> bytes:
    """Returns the pod without its managedFields, and with the `kind` and `apiVersion` that a list omits."""
    pod = _members(listed_pod)
    metadata = _members(pod["metadata"])
    metadata.pop("managedFields", None)
    return msgspec.json.encode({"kind": "Pod", "apiVersion": "v1", **pod, "metadata": metadata})


def annotations_of(manifest: bytes) -> dict[str, str]:
    return msgspec.json.decode(manifest, type=_Annotated).metadata.annotations if manifest else {}
