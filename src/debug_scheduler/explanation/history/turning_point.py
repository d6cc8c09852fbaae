"""Finds the change that ended a wait, by undoing the changes before the bind until the pod fits nowhere."""

from typing import NamedTuple

import msgspec

from debug_scheduler.engine.queue import gate_of
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.explanation.groups import standing_of
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.status.evictions import is_preempted
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.model import kinds
from debug_scheduler.model.node import decode_node
from debug_scheduler.model.words import amount, listed
from debug_scheduler.objects.history.reading import History, Period, RecordedObject, just_before
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import finished, node_of
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.start import Start

_READ = frozenset(kind.name for kind in kinds.CACHED)
_LOOK_BACK_SECONDS = 900  # A scheduler tries every waiting pod at least once in five minutes.
_MOST_UNDONE = 5000
LATE_SECONDS = 2  # Each kind has its own watch, so a cause may be seen a little after its effect.


class TurningPoint(NamedTuple):
    time: float
    subject: RecordedObject
    before: Manifest | None
    after: Manifest | None

    @property
    def text(self) -> str:
        subject, before, after = self.subject, self.before, self.after
        if subject.kind == "Pod":
            return _of_pod(subject, before, after)
        if subject.kind == "Node" and before and after:
            return _of_node(subject.name, before, after)
        if not (before and after):
            verb = "joined the cluster" if subject.kind == "Node" else "was created"
            return f"{subject.ref} {verb if after else 'was deleted'}."
        phases = [View(each).status.get("phase") for each in (before, after)]
        return f"{subject.ref} {f'became {phases[1]}' if phases[1] not in (phases[0], None) else 'changed'}."


def find_turning_point(
    history: History, scheduler: Scheduler, pod: RecordedObject, bound_at: float, waiting: list[Manifest]
) -> TurningPoint | None:
    """The scheduler holds the cluster at `bound_at`, and is left changed. `waiting` are its Pending pods."""
    period, start = history.period_at(bound_at), Start.without_manifests(scheduler)
    own = history.manifest_at(pod, just_before(bound_at))
    if period is None or own is None:
        return None

    def set_to(subject: RecordedObject, manifest: Manifest | None) -> None:
        kind = kinds.BY_NAME[subject.kind]
        if manifest is None or kind is kinds.POD:  # The scheduler would take an older pod for stale news.
            scheduler.delete(kind, subject.namespace, subject.name, subject.uid)
        if manifest is not None:
            scheduler.update(kind, msgspec.json.encode(manifest))

    def change_at(time: float, subject: RecordedObject) -> TurningPoint:
        before, after = (history.manifest_at(subject, each) for each in (just_before(time), time))
        return TurningPoint(time, subject, before, after)

    def fits(manifest: Manifest) -> bool:
        asked = pod_of(manifest, scheduler.cluster.features)
        probe = Probe(scheduler, asked, without=(), call_extenders=False, seed=0)
        if gate_of(probe.profile, asked, probe.cluster):
            return False
        standing = standing_of(probe, start)
        return standing.trial.is_enough if standing else bool(probe.attempt(asked, preempt=False).node)

    for each in waiting:
        scheduler.update(kinds.POD, msgspec.json.encode(each))
    set_to(pod, own)
    if not fits(own):
        late = Period(bound_at, min(bound_at + LATE_SECONDS, period.ended))
        for change in (change_at(*each) for each in history.changes_in(late, _READ - {"Pod"})):
            set_to(change.subject, change.after)
            if fits(own):
                return change
        return None
    earlier = Period(max(period.began, pod.began, bound_at - _LOOK_BACK_SECONDS), just_before(bound_at))
    for change in (change_at(*each) for each in history.changes_in(earlier, _READ)[::-1][:_MOST_UNDONE]):
        set_to(change.subject, change.before)
        own = change.before if change.subject == pod and change.before else own
        if not fits(own):
            return change
    return None


def _of_pod(subject: RecordedObject, before: Manifest | None, after: Manifest | None) -> str:
    name, was_on = subject.ref, node_of(before) if before else ""
    if before is None:
        return f"{name} was created{f' on {node_of(after)}' if after and node_of(after) else ''}."
    if after is None or (finished(after) and not finished(before)):
        if not was_on:
            return f"{name}, which was waiting too, was deleted."
        if is_preempted(PodFacts(after or before)):
            return f"{name}, which had been preempted, left {was_on}."
        has_finished = after is not None and not View(after).is_terminating
        return f"{name} finished on {was_on}." if has_finished else f"{name} was deleted from {was_on}."
    if node_of(after) != was_on:
        return f"{name} was placed on {node_of(after)}."
    old, new = (View(each).spec for each in (before, after))
    if gates := [each["name"] for each in old.get("schedulingGates", ()) if not new.get("schedulingGates")]:
        return f"The scheduling gate {listed(gates)} was removed from {name}."
    if View(after).is_terminating and not View(before).is_terminating:
        return f"{name} began to terminate{f' on {was_on}' if was_on else ''}."
    if fields := [field for field in old | new if old.get(field) != new.get(field)]:
        return f"{name} was given other {listed([f'spec.{field}' for field in fields])}."
    return f"{name} changed."


def _of_node(name: str, before: Manifest, after: Manifest) -> str:
    old, new = (decode_node(msgspec.json.encode(each)) for each in (before, after))
    changes = []
    if old.unschedulable and not new.unschedulable:
        changes.append("was uncordoned")
    if taints := [str(each) for each in old.taints if each not in new.taints]:
        changes.append(f"lost the taint{'s' * bool(taints[1:])} {listed(taints)}")
    if labels := [f"{key}={value}" for key, value in new.labels.items() if old.labels.get(key) != value]:
        changes.append(f"got the label{'s' * bool(labels[1:])} {listed(labels)}")
    if dropped := [key for key in old.labels if key not in new.labels]:
        changes.append(f"lost the label{'s' * bool(dropped[1:])} {listed(dropped)}")
    grown = [(key, value) for key, value in new.allocatable.items() if value > old.allocatable.get(key, 0)]
    if grown:
        changes.append(f"began to offer {listed([f'{amount(key, value)} {key}' for key, value in grown])}")
    return f"Node {name} {listed(changes, most=len(changes)) or 'changed'}."
