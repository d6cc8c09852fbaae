"""Reads cluster-autoscaler's status ConfigMap: YAML since 1.30, and a text report before."""

import re
from typing import NamedTuple

import msgspec

from debug_scheduler.documents.reading import parse, without_nulls
from debug_scheduler.documents.secrets import public_message
from debug_scheduler.errors import UserError
from debug_scheduler.model.records import Part
from debug_scheduler.model.text import clip
from debug_scheduler.objects.schema import Manifest

PROGRAM = "cluster-autoscaler"  # Its pods have this in their names.
STATUS_NAME = f"{PROGRAM}-status"
_LONGEST_MESSAGE = 200
_IN_A_REPORT = re.compile(
    r"Name:\s+(?P<name>\S+)\s+Health:\s+(?P<health>\w+)[^\n]*?"
    r"cloudProviderTarget=(?P<size>\d{1,9}) \(minSize=(?P<least>\d{1,9}), maxSize=(?P<most>\d{1,9})\)"
    r"(?:(?:(?!Name:).)*?ScaleUp:\s+(?P<state>\w+))?",
    re.DOTALL,
)


class NodeGroup(NamedTuple):
    name: str
    size: int
    least: int
    most: int
    trouble: str = ""  # Why cluster-autoscaler passes it over for now.


class _Health(Part, frozen=True):
    max_size: int = 0
    min_size: int = 0
    cloud_provider_target: int = 0
    status: str = ""


class _Backoff(Part, frozen=True):
    error_code: str = ""
    error_message: str = ""


class _ScaleUp(Part, frozen=True):
    status: str = ""
    backoff_info: _Backoff = _Backoff()


class _Group(Part, frozen=True):
    name: str
    health: _Health = _Health()
    scale_up: _ScaleUp = _ScaleUp()


class _Status(Part, frozen=True):
    node_groups: tuple[_Group, ...] = ()


def is_status(document: Manifest) -> bool:
    metadata = document.get("metadata")
    return (
        document["kind"] == "ConfigMap" and isinstance(metadata, dict) and metadata.get("name") == STATUS_NAME
    )


def node_groups_in(config_map: Manifest) -> tuple[NodeGroup, ...]:
    """Raises ValueError, with the field and the cause."""
    data = config_map.get("data")
    if not isinstance(data, dict) or not isinstance(text := data.get("status"), str):
        raise ValueError("data.status: expected text")
    if text.lstrip().startswith("Cluster-autoscaler status at"):
        return tuple(
            _group(
                found["name"],
                _Health(int(found["most"]), int(found["least"]), int(found["size"]), found["health"]),
                _ScaleUp(found["state"] or ""),
            )
            for found in _IN_A_REPORT.finditer(text)
        )
    try:
        documents = [without_nulls(each) for _, each in parse(text, "data.status")]
        status = msgspec.convert(documents[0] if documents else {}, _Status)
    except UserError as error:
        raise ValueError(str(error)) from None
    except msgspec.ValidationError as error:
        raise ValueError(f"data.status: {error}") from None
    return tuple(_group(each.name, each.health, each.scale_up) for each in status.node_groups)


def as_config_map(groups: tuple[NodeGroup, ...]) -> Manifest:
    """Returns what a snapshot keeps, which reads back as the same groups."""
    written = []
    for each in groups:
        health = _Health(each.most, each.least, each.size, "Unhealthy" * (each.trouble == _UNHEALTHY))
        is_backing_off = each.trouble.startswith(_BACKING_OFF)
        message = each.trouble.removeprefix(_BACKING_OFF).removeprefix(": ") * is_backing_off
        written.append(_Group(each.name, health, _ScaleUp("Backoff" * is_backing_off, _Backoff("", message))))
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": STATUS_NAME, "namespace": "kube-system"},
        "data": {"status": msgspec.json.encode(_Status(tuple(written))).decode()},
    }


_UNHEALTHY, _BACKING_OFF = "too many of its nodes are not ready", "it is backing off after a failed scale-up"


def _group(name: str, health: _Health, scale_up: _ScaleUp) -> NodeGroup:
    trouble = _UNHEALTHY if health.status == "Unhealthy" else ""
    if scale_up.status == "Backoff":
        said = scale_up.backoff_info.error_message or scale_up.backoff_info.error_code
        trouble = _BACKING_OFF + f": {clip(public_message(said), _LONGEST_MESSAGE)}" * bool(said)
    # Google's names are URLs, and Cluster API's have a kind and a namespace in front.
    short = name.rpartition("/")[2]
    return NodeGroup(short, health.cloud_provider_target, health.min_size, health.max_size, trouble)
