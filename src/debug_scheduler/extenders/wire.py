"""The extender protocol's JSON. Replies are kept in Go's field order, since annotations show them."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct, field

from debug_scheduler.documents.secrets import public_message
from debug_scheduler.framework.trace import Candidate
from debug_scheduler.model.node import Node
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.quantity import show
from debug_scheduler.model.text import clip

_Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_LONGEST_REASON = 1024


class _Go(Struct, rename="pascal"):
    pass


class NodeList(Struct):
    """Of each node only its name: whole objects would fill the annotation, and tell tenants too much."""

    metadata: dict[str, str]
    items: list[dict[str, dict[str, str]]]

    @classmethod
    def of(cls, names: Iterable[str]) -> "NodeList":
        return cls({}, [{"metadata": {"name": name}} for name in names])

    @property
    def names(self) -> list[str]:
        return [item["metadata"]["name"] for item in self.items]


class FilterReply(_Go):
    nodes: NodeList | None = None
    node_names: list[str] | None = None
    failed_nodes: dict[str, str] | None = None
    failed_and_unresolvable_nodes: dict[str, str] | None = None
    error: str = ""


class HostPriority(_Go):
    host: str
    score: int


class MetaPod(_Go):
    uid: str = field(name="UID")


class MetaVictims(_Go):
    pods: list[MetaPod] | None
    violations: int = field(name="NumPDBViolations")


class PreemptReply(_Go):
    node_name_to_meta_victims: dict[str, MetaVictims] | None


class ErrorReply(_Go):
    error: str


def failure(verb: str, cause: str) -> object:
    """The record of a failed call. It keeps the shape of the verb's reply, so that readers can parse it."""
    if verb == "prioritize":
        return [{"Error": cause, "Host": "", "Score": 0}]
    return FilterReply(error=cause) if verb == "filter" else ErrorReply(cause)


def nodes_request(pod: Pod, nodes: Sequence[Node], *, by_name: bool) -> dict[str, Any]:
    return {
        "Pod": Raw(pod.manifest),
        "Nodes": None if by_name else {"metadata": {}, "items": [Raw(node.manifest) for node in nodes]},
        "NodeNames": [node.name for node in nodes] if by_name else None,
    }


def preempt_request(pod: Pod, candidates: Sequence[Candidate], *, by_uid: bool) -> dict[str, Any]:
    victims = {
        candidate.node: {
            "Pods": [MetaPod(victim.uid) if by_uid else _outline(victim) for victim in candidate.victims],
            "NumPDBViolations": candidate.violations,
        }
        for candidate in candidates
    }
    return {
        "Pod": Raw(pod.manifest),
        "NodeNameToVictims": None if by_uid else victims,
        "NodeNameToMetaVictims": victims if by_uid else None,
    }


def bind_request(pod: Pod, node: str) -> dict[str, str]:
    return {"PodName": pod.name, "PodNamespace": pod.namespace, "PodUID": pod.uid, "Node": node}


def _outline(pod: Pod) -> dict[str, Any]:
    """A placed pod, from the little that is kept of it. One container stands for all of its requests."""
    amounts = {resource: show(resource, amount) for resource, amount in pod.demand.requests.items()}
    extended = {resource: amount for resource, amount in amounts.items() if "/" in resource}
    metadata = {"name": pod.name, "namespace": pod.namespace, "uid": pod.uid, "resourceVersion": pod.version}
    started = None if math.isinf(pod.started) else datetime.fromtimestamp(pod.started, UTC)
    return {
        "metadata": metadata
        | ({"labels": pod.labels} if pod.labels else {})
        | ({"ownerReferences": [pod.controller]} if pod.controller else {}),
        "spec": {
            "containers": [{"name": "total", "resources": {"requests": amounts, "limits": extended}}],
            "nodeName": pod.node_name,
            "schedulerName": pod.scheduler_name,
            "priority": pod.priority,
        },
        "status": {"startTime": started} if started else {},
    }


class _Fields:
    """An object as Go reads it: keys match in any case, and null is the same as missing."""

    def __init__(self, raw: bytes | Raw) -> None:
        given = msgspec.json.decode(raw, type=dict[str, Raw] | None) or {}
        self._folded = {key.lower(): value for key, value in given.items()}

    def get(self, name: str, form: Any, default: Any = None) -> Any:
        try:
            value = msgspec.json.decode(self._folded.get(name.lower(), b"null"), type=form | None)
        except msgspec.ValidationError as error:
            raise msgspec.ValidationError(f"{name}: {error}") from None
        return default if value is None else value

    def inner(self, name: str) -> "_Fields | None":
        return None if self.get(name, dict[str, Raw]) is None else _Fields(self._folded[name.lower()])

    def each(self, name: str) -> list["_Fields"]:
        return [_Fields(raw) for raw in self.get(name, list[Raw], [])]

    def text(self, name: str) -> str:
        return clip(self.get(name, str, ""), _LONGEST_REASON)


def read_filter(body: bytes) -> FilterReply:
    reply = _Fields(body)

    def reasons(name: str) -> dict[str, str] | None:
        given = reply.get(name, dict[str, str | None])
        if given is None:
            return None
        public = {why: public_message(clip(why or "", _LONGEST_REASON)) for why in set(given.values())}
        return {node: public[why] for node, why in given.items()}

    nodes = None
    if listed := reply.inner("Nodes"):
        headers = (item.inner("metadata") for item in listed.each("items"))
        nodes = NodeList.of(header.text("name") if header else "" for header in headers)
    names = reply.get("NodeNames", list[str])
    failed = reasons("FailedNodes"), reasons("FailedAndUnresolvableNodes")
    return FilterReply(nodes, names, *failed, reply.text("Error"))


def read_prioritize(body: bytes) -> list[HostPriority]:
    entries = map(_Fields, msgspec.json.decode(body, type=list[Raw] | None) or [])
    return [HostPriority(entry.text("Host"), entry.get("Score", _Int64, 0)) for entry in entries]


def read_preempt(body: bytes) -> PreemptReply:
    def victims(raw: Raw) -> MetaVictims:
        entry = _Fields(raw)
        pods = [MetaPod(pod.text("UID")) for pod in entry.each("Pods")]
        return MetaVictims(pods or None, entry.get("NumPDBViolations", _Int64, 0))

    given = _Fields(body).get("NodeNameToMetaVictims", dict[str, Raw])
    return PreemptReply(None if given is None else {node: victims(raw) for node, raw in given.items()})


def read_bind(body: bytes) -> ErrorReply:
    return ErrorReply(_Fields(body).text("Error"))
