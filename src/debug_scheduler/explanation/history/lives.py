"""Finds the pods that a name has stood for, and tells the lives that matter most."""

import math

from debug_scheduler.errors import UserError
from debug_scheduler.explanation.history.life import LifeTeller, queueing_step, reconstruct_queueing
from debug_scheduler.explanation.history.moments import Moments, as_span
from debug_scheduler.explanation.history.waits import period_of, workload_of
from debug_scheduler.explanation.lookup import PodName
from debug_scheduler.model.words import counted
from debug_scheduler.objects.history.reading import History, Period, RecordedObject
from debug_scheduler.objects.history.times import local_time
from debug_scheduler.objects.store import Ref
from debug_scheduler.objects.values import suggestion
from debug_scheduler.reports.history import Life, PodHistory

_MOST_TOLD, _MOST_RECONSTRUCTED = 10, 3


def find_named(history: History, kind: str, asked: PodName) -> list[RecordedObject]:
    """Returns all that had the name in one namespace, oldest first."""
    namesakes = history.objects(kind=kind, name=asked.name)
    if found := [each for each in namesakes if each.namespace == asked.namespace]:
        return found
    homes = list(dict.fromkeys(each.namespace for each in namesakes))
    if len(homes) == 1 and asked.or_elsewhere:
        return namesakes
    where = f" in namespace {asked.namespace}" if asked.namespace and not asked.or_elsewhere else ""
    missing = f"{history.name} holds no {kind.lower()} {asked.name}{where}"
    if homes:
        problem = f"several {kind.lower()}s were called {asked.name}" if asked.or_elsewhere else missing
        raise UserError(f"{problem}; did you mean {' or '.join(f'-n {each}' for each in homes[:5])}?")
    names = [each.name for each in history.objects(kind=kind) if asked.may_be_in(each.namespace)][::-1]
    longer = next((each for each in names if each.startswith(f"{asked.name}-")), "")
    hint = f"; did you mean {longer}?" if longer else suggestion(asked.name, names[:2000]) or "."
    raise UserError(
        f"{missing}{hint} It runs from {local_time(history.began)} to {local_time(history.ended)}."
    )


def lives_of_pod(moments: Moments, asked: PodName) -> PodHistory:
    pods = find_named(moments.history, "Pod", asked)
    told = [pods[-1], *_by_wait(moments.history, pods[:-1])][:_MOST_TOLD]
    result = _told(moments, told)
    if pods[1:]:
        shown = (
            ""
            if len(told) == len(pods)
            else f" These are the newest and the {len(told) - 1} that waited longest."
        )
        result.verdict = f"{len(pods):,} pods had the name {pods[0].namespace}/{asked.name}.{shown}"
    return result


def lives_of_workload(moments: Moments, kind: str, asked: PodName) -> PodHistory:
    """Tells the life of its pod that waited longest."""
    history = moments.history
    named = find_named(history, kind, asked)
    controllers, ref = history.controllers(), named[-1].ref
    controllers.pop(ref, None)  # A Job of a CronJob may be asked about on its own.
    waited = list(history.waits(0, ref.namespace))
    own = [each for each in waited if workload_of(each[0], controllers) == ref]
    pods = [each for each in own if each[0].kind == "Pod"]
    longest = max(own, key=lambda each: period_of(each[1], history).seconds, default=None)
    if longest and longest[0].kind != "Pod":  # It waited in a queue, which the life of its first pod tells.
        first = [pod for pod, _ in pods if pod.began > longest[1][-1].began][:1]
        if not first:
            return _only_queued(moments, longest[0])
        result = _told(moments, first)
    else:
        result = _told(moments, [longest[0]] if longest else [])
    if not pods:
        result.verdict = f"No pod of {ref} waited for a node. To see its state at an earlier time, add --at."
    elif pods[1:]:
        result.verdict = f"{ref} had {counted(len(pods), 'pod')}, of which this one waited longest."
    return result


def _only_queued(moments: Moments, subject: RecordedObject) -> PodHistory:
    waits = moments.history.waits_of(subject)
    step = queueing_step(moments, subject.ref, waits)
    reconstruct_queueing(moments, subject.ref, waits[-1], step)
    result = _told(moments, [])
    result.lives.append(
        Life(
            namespace=subject.namespace,
            name=subject.name,
            uid=subject.uid,
            state="waiting" if waits[-1].ended == math.inf else "ended",
            verdict=f"{step.recorded} It had no pods after that.",
            steps=[step],
        )
    )
    return result


def _by_wait(history: History, pods: list[RecordedObject]) -> list[RecordedObject]:
    def seconds(pod: RecordedObject) -> float:
        return period_of(waits, history).seconds if (waits := history.waits_of(pod)) else 0

    return sorted(pods, key=seconds, reverse=True)


def _told(moments: Moments, pods: list[RecordedObject]) -> PodHistory:
    """`pods` has those first that deserve a reconstruction."""
    history = moments.history
    controllers = history.controllers() if any(pod.parent for pod in pods) else dict[Ref, Ref]()
    lives = {
        pod: LifeTeller(
            moments, pod, workload_of(pod, controllers), reconstructs=place < _MOST_RECONSTRUCTED
        ).tell()
        for place, pod in enumerate(pods)
    }
    return PodHistory(
        history=as_span(Period(history.began, history.ended)),
        lives=[lives[pod] for pod in sorted(lives, reverse=True)],
        notes=list(moments.doubts),
    )
