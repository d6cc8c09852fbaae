"""Which Events are kept, all in the shape of core/v1."""

from collections import Counter
from collections.abc import Iterable

from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref, is_from_cluster

MOST_EVENTS = 20_000
MOST_FOR_AN_OBJECT = 10

# Of type Normal. Warnings are kept whatever their reason.
_TELLING = frozenset((
    "Preempted", "Preempting", "Evicted", "TaintManagerEviction", "NodeNotReady", "NodeNotSchedulable",
    "Provisioning", "ExternalProvisioning", "WaitForFirstConsumer", "WaitForPodScheduled", "FailedBinding",
    "SuccessfulAttachVolume", "DeviceTaintManagerEviction", "Descheduled", "EvictedByVPA",
    "Pulling", "BackOff", "JobAlreadyActive", "Suspended",
    "TriggeredScaleUp", "NotTriggerScaleUp", "ScaleDown",  # cluster-autoscaler
    "Unschedulable",  # Volcano, of a PodGroup
    "Nominated", "DisruptionTerminating", "DisruptionBlocked",  # Karpenter
))  # fmt: skip
# These quote a container's command or its output.
_PRIVATE = frozenset(("Unhealthy", "ProbeWarning", "FailedPostStartHook", "FailedPreStopHook"))
_CORE_NAMES = {
    "regarding": "involvedObject",
    "note": "message",
    "reportingController": "reportingComponent",
    "deprecatedCount": "count",
    "deprecatedSource": "source",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
}


def as_core(event: Manifest) -> Manifest:
    """An Event of events.k8s.io, which is the same object under other field names."""
    return {_CORE_NAMES.get(field, field): value for field, value in event.items()} | {"apiVersion": "v1"}


def is_relevant(event: Manifest) -> bool:
    reason = str(event.get("reason"))
    return reason in _TELLING or (event.get("type") == "Warning" and reason not in _PRIVATE)


def last_seen(event: Manifest) -> str:
    """Empty if it gives no time."""
    times = (
        event.get("series", {}).get("lastObservedTime"),
        event.get("lastTimestamp"),
        event.get("eventTime"),
        event["metadata"].get("creationTimestamp"),
    )
    return max(filter(None, times), default="")


def in_whole_seconds(event: Manifest) -> Manifest:
    """Returns a server's Event with its times as they are read from a file, so that they compare as text."""

    def cut(holder: Manifest, field: str) -> Manifest:
        return holder | {field: f"{holder[field][:19]}Z"} if holder.get(field) else holder

    series = {"series": cut(event["series"], "lastObservedTime")} if event.get("series") else {}
    return cut(event, "eventTime") | series


def subject_of(event: Manifest) -> tuple[str, str, str]:
    """The kind, namespace and name of what it is about."""
    about = event.get("involvedObject", {})
    return about.get("kind", ""), about.get("namespace", ""), about.get("name", "")


def newest(events: Iterable[Manifest]) -> list[Manifest]:
    """As many as the limits allow, oldest first."""
    kept, counts = [], Counter[tuple[str, str, str]]()
    for event in sorted(events, key=last_seen, reverse=True):
        subject = subject_of(event)
        counts[subject] += 1
        if counts[subject] <= MOST_FOR_AN_OBJECT:
            kept.append(event)
    return kept[:MOST_EVENTS][::-1]


class EventIndex:
    def __init__(self, events: Iterable[Manifest]) -> None:
        self._by_subject: dict[tuple[str, str, str], list[Manifest]] = {}
        for event in sorted(events, key=last_seen):
            kind, namespace, name = subject_of(event)
            subject = kind, namespace or event["metadata"]["namespace"], name
            self._by_subject.setdefault(subject, []).append(event)

    def about(self, manifest: Manifest, *reasons: str) -> list[Manifest]:
        """Returns the object's Events, oldest first, without those of an earlier object of the same name."""
        uids = ("", manifest["metadata"].get("uid"))
        return [
            event
            for event in self._by_subject.get(Ref.of(manifest), ())
            if (not reasons or event.get("reason") in reasons)
            and (event["involvedObject"].get("uid", "") in uids or not is_from_cluster(manifest))
        ]
