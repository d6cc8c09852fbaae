"""Adds up the recorded waits by workload. Nothing here is reconstructed."""

import functools
import math
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from debug_scheduler.documents.reading import without_gc
from debug_scheduler.explanation.history.moments import as_span, as_time
from debug_scheduler.explanation.reasons import causes_in
from debug_scheduler.model.durations import lasting
from debug_scheduler.model.text import clip
from debug_scheduler.model.words import sentence
from debug_scheduler.objects.history.reading import History, Period, RecordedObject, Wait
from debug_scheduler.objects.history.times import local_time
from debug_scheduler.objects.history.waiting import State
from debug_scheduler.objects.store import Ref
from debug_scheduler.reports.history import Waits, WorkloadWaits

Cause = tuple[str, str]  # Its code and its title.
NOT_RECORDED: Cause = ("NotRecorded", "the cause was not recorded")
BRIEF_SECONDS = 2  # A scheduler usually answers sooner, so a shorter silence is no wait worth telling.
_DEEPEST = 10
_NEARLY = 0.9  # A reason that held for this share of the main one's time is named beside it.


@functools.lru_cache(maxsize=4096)
def causes_of(state: State, message: str) -> tuple[Cause, ...]:
    """Returns what was recorded as holding an object back."""
    match state:
        case "refused":
            found = {why.title: why.reason.code for why in causes_in(message)}
            return tuple((code, title) for title, code in found.items()) or (("", clip(message, 200)),)
        case "gated":
            return (("SchedulingGated", f"the scheduling gate {message}"),)
        case "queued":
            return (("Queued", f"Kueue had not admitted it from the queue {message}"),)
        case "nominated":
            return (("Nominated", "nominated for a node that could not take it yet"),)
        case "error":
            return (("SchedulerError", "an error in its scheduler"),)
        case "untried":
            return (("Untried", "its scheduler had not answered yet"),)
    return (NOT_RECORDED,)


def workload_of(subject: RecordedObject, controllers: Mapping[Ref, Ref]) -> Ref:
    """Returns the last of its chain of controllers. A pod that nothing controls is its own."""
    ref = subject.parent if subject.parent and subject.parent_kind != "Node" else subject.ref
    for _ in range(_DEEPEST):
        if ref not in controllers:
            break
        ref = controllers[ref]
    return ref


def period_of(waits: list[Wait], history: History) -> Period:
    return Period(waits[0].began, min(waits[-1].ended, max(history.ended, waits[0].began)))


def seconds_by_cause(waits: list[Wait], history: History) -> Iterator[tuple[Cause, float]]:
    for wait in waits:
        seconds = max(min(wait.ended, history.ended) - wait.began, 0)
        for gap in history.gaps:
            if (missed := min(wait.ended, gap.ended) - max(wait.began, gap.began)) > 0:
                seconds -= missed
        for cause in causes_of(wait.state, wait.message):
            yield cause, seconds


@dataclass(slots=True)
class _Tally:
    worst: Period
    worst_pod: str
    pods: int = 0
    still_waiting: int = 0
    seconds: list[float] = field(default_factory=list)
    causes: dict[Cause, float] = field(default_factory=dict)


def main_causes(seconds: Mapping[Cause, float]) -> list[Cause]:
    """A scheduler gives a reason for every node, and does not say which of them mattered."""
    known = {cause: each for cause, each in seconds.items() if cause != NOT_RECORDED}
    most = max(known.values(), default=0)
    if len(known) == 1 and next(iter(known))[0] == "Untried" and seconds.get(NOT_RECORDED, 0) > most:
        return [NOT_RECORDED]
    return [cause for cause, each in Counter(known).most_common() if each >= most * _NEARLY] or [NOT_RECORDED]


def rank_waits(history: History, since: float | None = None, namespace: str | None = None) -> Waits:
    """A wait that lasted past `since` counts in full."""
    asked = Period(min(max(since or 0, history.began), history.ended), history.ended)
    tallies: dict[Ref, _Tally] = {}
    with without_gc():
        controllers = history.controllers()
        for subject, waits in history.waits(max(since or 0, history.began), namespace):
            whole, pod = period_of(waits, history), subject.name if subject.kind == "Pod" else ""
            workload = workload_of(subject, controllers)
            tally = tallies.get(workload) or tallies.setdefault(workload, _Tally(whole, pod))
            if whole.seconds > tally.worst.seconds:
                tally.worst, tally.worst_pod = whole, pod
            tally.pods += bool(pod)
            tally.still_waiting += waits[-1].ended == math.inf
            tally.seconds.append(whole.seconds)
            for cause, seconds in seconds_by_cause(waits, history):
                tally.causes[cause] = tally.causes.get(cause, 0) + seconds
        ranked = sorted(tallies.items(), key=lambda each: (-each[1].worst.seconds, each[0]))
        workloads = [_workload_waits(*each) for each in ranked]
    if since and since > history.ended:
        verdict = f"The history ends at {local_time(history.ended)}, before the time that you asked about."
    else:
        verdict = _verdict(workloads, namespace)
    return Waits(
        verdict=verdict,
        namespace=namespace or "",
        history=as_span(asked),
        gaps=[as_span(gap) for gap in history.gaps if gap.ended > asked.began],
        workloads=workloads,
    )


def _workload_waits(workload: Ref, tally: _Tally) -> WorkloadWaits:
    causes = main_causes(tally.causes)
    return WorkloadWaits(
        namespace=workload.namespace,
        kind=workload.kind,
        name=workload.name,
        pods=tally.pods,
        still_waiting=tally.still_waiting,
        median_seconds=round(statistics.median(tally.seconds), 3),
        worst_seconds=round(tally.worst.seconds, 3),
        worst_pod=tally.worst_pod,
        worst_since=as_time(tally.worst.began),
        cause="; ".join(title for _, title in causes),
        codes=[code for code, _ in causes if code],
    )


def _verdict(workloads: list[WorkloadWaits], namespace: str | None) -> str:
    if not workloads:
        return f"No pod{f' in namespace {namespace}' if namespace else ''} waited for a node in this time."
    first = workloads[0]
    who = Ref(first.kind, first.namespace, first.name)
    return sentence(f"{who} waited longest, for {lasting(first.worst_seconds)}: {first.cause}")
