"""The parts of pods, nodes and Events that tell what has happened to them."""

from typing import TypeVar

import msgspec

from debug_scheduler.documents.reading import without_nulls
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model.records import Part
from debug_scheduler.model.text import clip
from debug_scheduler.objects.clock import seconds_of
from debug_scheduler.objects.states import finished, node_of
from debug_scheduler.objects.store import controller_of
from debug_scheduler.objects.views import View

P = TypeVar("P", bound=Part)
_MESSAGE_BYTES = 400


def shaped(part: object, shape: type[P]) -> P:
    """A part that is missing or malformed says nothing."""
    try:
        return msgspec.convert(without_nulls(part or {}), shape, strict=False)
    except msgspec.ValidationError:
        return shape()


def quoted(message: str) -> str:
    """Another component's words, on one line."""
    return f'"{clip(" ".join(message.split()), _MESSAGE_BYTES)}"'


class StatusCondition(Part, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str = ""


class _WithConditions(Part, frozen=True):
    conditions: tuple[StatusCondition, ...] = ()

    def condition(self, name: str) -> StatusCondition:
        """Its `status` is empty if there is none."""
        return next((each for each in self.conditions if each.type == name), StatusCondition())


class ContainerWait(Part, frozen=True):
    reason: str = ""
    message: str = ""


class Exit(ContainerWait, frozen=True):
    exit_code: int = 0


class ContainerState(Part, frozen=True):
    waiting: ContainerWait | None = None
    running: Part | None = None
    terminated: Exit | None = None


class ContainerStatus(Part, frozen=True):
    name: str = ""
    image: str = ""
    restart_count: int = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()


class PodStatus(_WithConditions, frozen=True):
    phase: str = ""
    reason: str = ""
    message: str = ""
    start_time: str = ""
    nominated_node_name: str = ""
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()

    @property
    def containers(self) -> tuple[ContainerStatus, ...]:
        return self.init_container_statuses + self.container_statuses


class _Named(Part, frozen=True):
    name: str = ""


class _NodeInfo(Part, frozen=True):
    container_runtime_version: str = ""


class NodeStatus(_WithConditions, frozen=True):
    node_info: _NodeInfo = _NodeInfo()
    runtime_handlers: tuple[_Named, ...] = ()

    @property
    def is_down(self) -> bool:
        return self.condition("Ready").status in ("False", "Unknown")


class Reference(Part, frozen=True):
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""


class _Source(Part, frozen=True):
    component: str = ""
    host: str = ""


class _Series(Part, frozen=True):
    last_observed_time: str = ""


class Event(Part, frozen=True):
    involved_object: Reference = Reference()
    related: Reference = Reference()
    type: str = ""
    reason: str = ""
    message: str = ""
    source: _Source = _Source()
    reporting_component: str = ""
    first_timestamp: str = ""
    last_timestamp: str = ""
    event_time: str = ""
    series: _Series = _Series()

    @property
    def namespace(self) -> str:
        return self.involved_object.namespace or "default"

    @property
    def reporter(self) -> str:
        return self.reporting_component or self.source.component

    @property
    def time(self) -> float | None:
        """When it last happened."""
        return seconds_of(
            self.series.last_observed_time or self.last_timestamp or self.event_time or self.first_timestamp
        )

    @property
    def is_from_scheduler(self) -> bool:
        """Karpenter writes FailedScheduling too."""
        return self.reason in ("Scheduled", "FailedScheduling") and "karpenter" not in self.reporter


class PodFacts:
    """A pod's manifest, with its status read."""

    def __init__(self, manifest: Manifest) -> None:
        view = View(manifest)
        self.manifest, self.metadata, self.spec = manifest, manifest["metadata"], view.spec
        self.namespace, self.name, self.uid = view.namespace, view.name, view.uid
        self.annotations, self.node, self.controller = (
            view.annotations,
            node_of(manifest),
            controller_of(manifest),
        )
        self.is_finished, self.is_terminating = finished(manifest), view.is_terminating
        self.status = shaped(manifest.get("status"), PodStatus)
        self.priority: int = self.spec.get("priority", 0)
        self.scheduler: str = self.spec.get("schedulerName") or "default-scheduler"
        # None for a manifest that has never met an API server.
        self.created = seconds_of(self.metadata.get("creationTimestamp"))
        self.scheduled = self.status.condition("PodScheduled")

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"
