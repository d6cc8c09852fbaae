"""A pod that no longer exists, from the Events that outlive it."""

import re

from debug_scheduler.explanation.status.evictions import told_by_events
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import Event, PodFacts
from debug_scheduler.model import kinds
from debug_scheduler.objects.findings import Finding
from debug_scheduler.reports.explanation import Explanation, PodInfo, Status


def explain_departed(name: str, namespace: str | None, evidence: StatusEvidence) -> Explanation | None:
    """None unless an Event says who removed it. With no `namespace`, the only pod of that name will do."""
    events = evidence.events_named("Pod", namespace, name)
    finding = _last_removal(events, evidence)
    if finding is None or len({event.namespace for event in events}) > 1:
        return None
    namespace = events[-1].namespace
    fate = "no longer exists" if evidence.objects.has_all(kinds.POD, namespace) else "is out of sight"
    return Explanation(
        pod=PodInfo(namespace=namespace, name=name, uid=events[-1].involved_object.uid),
        state="ended",
        verdict=f"{namespace}/{name} {fate}: it {finding.headline}.",
        basis="record",
        basis_text="A record: its Events, which usually expire after an hour.",
        status=Status(code=finding.code, details=finding.details, next_step=finding.next_step),
    )


def predecessor_remark(pod: PodFacts, evidence: StatusEvidence) -> str:
    """A StatefulSet gives a victim's name to its replacement at once."""
    own = evidence.events_of(pod.manifest)
    earlier = [event for event in evidence.events_named("Pod", pod.namespace, pod.name) if event not in own]
    finding = _last_removal(earlier, evidence)
    return f"An earlier pod of this name {finding.headline}." if finding else ""


def _last_removal(events: list[Event], evidence: StatusEvidence) -> Finding | None:
    uids = [event.involved_object.uid for event in events if event.involved_object.uid]
    latest = [event for event in events if event.involved_object.uid in ("", *uids[-1:])]
    assigned = (re.match(r"Successfully assigned \S+ to (\S+)", event.message) for event in latest)
    node = next((said[1] for said in assigned if said), "")
    return told_by_events(latest, node, evidence)
