"""The cluster's objects, indexed for questions about what happened. Each index is built when first used."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from debug_scheduler.explanation.status.shapes import (
    Event,
    NodeStatus,
    PodFacts,
    shaped,
)
from debug_scheduler.framework.objects import Manifest, Objects
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.objects.claims import claim_names
from debug_scheduler.objects.clock import Clock, seconds_of
from debug_scheduler.objects.store import Ref, controller_of

T = TypeVar("T")


def span(seconds: float) -> str:
    """Such as 45s, 12m, 3h or 9d."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(int(seconds), 0)}s"


class StatusEvidence:
    """Make one for all the pods of a snapshot."""

    def __init__(self, objects: Objects, clock: Clock) -> None:
        self.objects, self._clock = objects, clock
        self.is_dated = clock.taken_at is not None
        self._remembered: dict[Hashable, Any] = {}

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        if key not in self._remembered:
            self._remembered[key] = work()
        answer: T = self._remembered[key]
        return answer

    @property
    def now(self) -> float | None:
        return self._clock.now

    def age(self, moment: float | None) -> float | None:
        return None if moment is None or self.now is None else max(self.now - moment, 0)

    def is_older(self, moment: float | None, seconds: float) -> bool:
        """False if there is no telling."""
        return (self.age(moment) or 0) > seconds

    def ago(self, moment: float | None) -> str:
        """Like `lasting`, it starts with a space, and is empty if there is no telling."""
        age = self.age(moment)
        return "" if age is None else f" {span(age)} ago"

    def lasting(self, moment: float | None) -> str:
        age = self.age(moment)
        return "" if age is None else f" for {span(age)}"

    def _events_by(self, index: str, key_of: Callable[[Manifest], Hashable], key: Hashable) -> list[Event]:
        """Oldest first."""

        def read() -> list[Event]:
            events = (shaped(each, Event) for each in self._grouped(kinds.EVENT, index, key_of).get(key, ()))
            return sorted(events, key=lambda event: event.time or 0)

        return self.once((kinds.EVENT, index, key), read)

    def events_with(self, reason: str) -> list[Event]:
        return self._events_by("reason", lambda event: event.get("reason"), reason)

    def events_named(self, kind: str, namespace: str | None, name: str) -> list[Event]:
        """Of every object that has had this name; with no `namespace`, anywhere."""
        events = self._events_by("subject", lambda event: event.get("involvedObject", {}).get("name"), name)
        return [
            event
            for event in events
            if event.involved_object.kind == kind and namespace in (None, event.namespace)
        ]

    def events_of(self, manifest: Manifest, kind: str = "Pod") -> list[Event]:
        """Without those of an earlier object of the same name, as a StatefulSet's pods have."""
        metadata = manifest["metadata"]
        uid, created = metadata.get("uid"), seconds_of(metadata.get("creationTimestamp")) or 0
        return [
            event
            for event in self.events_named(kind, metadata.get("namespace", "default"), metadata["name"])
            if (
                event.involved_object.uid == uid
                if event.involved_object.uid and uid
                else (event.time or created) >= created
            )
        ]

    def node_status(self, name: str) -> NodeStatus:
        node = self.objects.get(kinds.NODE, name) or {}
        return self.once(("node", name), lambda: shaped(node.get("status"), NodeStatus))

    def lacks_node(self, name: str) -> bool:
        """Files with no nodes at all prove nothing."""
        objects = self.objects
        is_absent = objects.get(kinds.NODE, name) is None
        return is_absent and objects.has_all(kinds.NODE) and bool(objects.all(kinds.NODE))

    def claims_of(self, pod: PodFacts) -> list[Manifest]:
        claims = (
            self.objects.get(kinds.VOLUME_CLAIM, name, pod.namespace) for name in claim_names(pod.manifest)
        )
        return [claim for claim in claims if claim]

    def class_of(self, claim: Manifest) -> Manifest:
        return self.objects.get(kinds.STORAGE_CLASS, claim["spec"].get("storageClassName") or "") or {}

    def pods_by(self, index: str, key_of: Callable[[Manifest], Hashable], key: Hashable) -> list[PodFacts]:
        """`index` names `key_of`, which is run over all pods only once."""
        pods = self._grouped(kinds.POD, index, key_of).get(key, ())
        return self.once((kinds.POD, index, key), lambda: list(map(PodFacts, pods)))

    def _grouped(
        self, kind: Kind, index: str, key_of: Callable[[Manifest], Hashable]
    ) -> dict[Hashable, list[Manifest]]:
        def build() -> dict[Hashable, list[Manifest]]:
            grouped: dict[Hashable, list[Manifest]] = {}
            for manifest in self.objects.all(kind):
                grouped.setdefault(key_of(manifest), []).append(manifest)
            return grouped

        return self.once((kind, index), build)

    def pods_of(self, controller: Ref) -> list[PodFacts]:
        return self.pods_by("controller", controller_of, controller)

    def pods_named_like(self, is_wanted: Callable[[str], bool]) -> list[PodFacts]:
        pods: Iterable[Manifest] = self.objects.all(kinds.POD)
        found = (PodFacts(pod) for pod in pods if is_wanted(pod["metadata"]["name"]))
        return [pod for pod in found if not pod.is_finished]
