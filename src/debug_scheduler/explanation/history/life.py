"""Tells one pod's life: what the history recorded, and apart from that, what we reconstruct."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import msgspec

from debug_scheduler.explanation import verdicts
from debug_scheduler.explanation.history.moments import Moments, as_time
from debug_scheduler.explanation.history.turning_point import LATE_SECONDS, find_turning_point
from debug_scheduler.explanation.history.waits import (
    BRIEF_SECONDS,
    causes_of,
    main_causes,
    period_of,
    seconds_by_cause,
)
from debug_scheduler.explanation.status import StatusEvidence
from debug_scheduler.explanation.status.ending import removal
from debug_scheduler.explanation.status.shapes import PodFacts, quoted
from debug_scheduler.explanation.triage.answers import explain_workload
from debug_scheduler.model import kinds
from debug_scheduler.model.durations import lasting
from debug_scheduler.model.node import decode_node
from debug_scheduler.model.words import capitalised, listed, sentence
from debug_scheduler.objects.clock import Clock
from debug_scheduler.objects.history.reading import Period, RecordedObject, Wait, just_before
from debug_scheduler.objects.states import finished, is_active
from debug_scheduler.objects.store import Ref, Store
from debug_scheduler.reports.explanation import Explanation
from debug_scheduler.reports.history import Life, Step, StepKind
from debug_scheduler.reports.triage import WorkloadInfo

_MOST_RECONSTRUCTED, _MOST_STRETCHES = 3, 12


class LifeTeller:
    def __init__(self, moments: Moments, pod: RecordedObject, workload: Ref, *, reconstructs: bool) -> None:
        """Each reconstruction loads a whole cluster, so a caller with many pods asks for only a few."""
        self._moments, self._history, self._reconstructs = moments, moments.history, reconstructs
        self._pod, self._workload = pod, workload
        self._last = PodFacts(self._history.last_manifest(pod))
        self._waits = self._history.waits_of(pod)
        self._waited = period_of(self._waits, self._history) if self._waits else None
        self._steps: list[Step] = []
        self._root_cause = ""  # Of its longest stretch.

    def tell(self) -> Life:
        pod, last = self._pod, self._last
        is_seen_new = self._history.period_at(pod.began) is not None
        created = pod.began if is_seen_new else min(last.created or pod.began, pod.began)
        self._tell_queueing(created)
        maker = f"{pod.parent_kind} {pod.parent_name} created it" if pod.parent else "It was created"
        self._add(created, "created", f"{maker}{f' on {last.node}' * (not self._waits and is_seen_new)}.")
        cause = self._tell_waiting()
        if last.node and self._waited:
            self._tell_placement(self._waited.ended)
        fate = self._tell_ending()
        is_owned = self._workload != pod.ref
        return Life(
            namespace=pod.namespace,
            name=pod.name,
            uid=pod.uid,
            workload=WorkloadInfo(**self._workload._asdict()) if is_owned else None,
            state="ended" if fate else "placed" if last.node else "waiting",
            node=last.node,
            waited_seconds=round(self._waited.seconds, 3) if self._waited else None,
            verdict=self._verdict(cause, fate),
            steps=sorted(self._steps, key=lambda step: (step.kind in ("placed", "ended"), step.time)),
        )

    def _add(self, time: float, kind: StepKind, recorded: str, **more: Any) -> Step:
        self._steps.append(step := Step(time=as_time(time), kind=kind, recorded=recorded, **more))
        return step

    def _verdict(self, cause: str, fate: str) -> str:
        """What was recorded comes first."""
        last, waited, history = self._last, self._waited, self._history
        steps = {each.kind: each for each in self._steps}
        if waited is None:
            found = [f"{last} was on {last.node} from the start"] if last.node else []
        elif last.node and waited.seconds < BRIEF_SECONDS and not cause:
            found = [f"{last} went to {last.node} without waiting"]
        else:
            is_cut_short = not last.node and any(waited.ended == gap.began for gap in history.gaps)
            verb = "waited at least" if is_cut_short else "waited" if last.node or fate else "has waited"
            outcome = f", and went to {last.node}" if last.node else ", and never got one" * bool(fate)
            found = [f"{last} {verb} {lasting(waited.seconds)} for a node{outcome}"]
            found += [f"The recorded cause: {cause}"] * bool(cause and not self._root_cause)
        found += [f"Before that, {steps['queued'].recorded}"] if "queued" in steps else []
        found += [f"{'It' if found else last} {fate}"] * bool(fate)
        found += [f"Reconstructed cause: {self._root_cause}"] * bool(self._root_cause)
        if ending := steps.get("waitEnded"):
            found.append(f"By our reconstruction, the wait ended when {_within(ending.recorded)}")
        return " ".join(map(sentence, found))

    def _tell_queueing(self, created: float) -> None:
        """Kueue holds a Job back before it has any pods."""
        for owner in dict.fromkeys(filter(None, (self._pod.parent, self._workload))):
            namesakes = self._history.objects(**owner._asdict()) if owner != self._pod.ref else []
            found = [each for each in namesakes if each.began <= self._pod.began + LATE_SECONDS][-1:]
            waits = [each for subject in found for each in self._history.waits_of(subject)]
            if waits := [each for each in waits if each.began < created][-2:]:
                waits = waits if waits[0].state == "unrecorded" else waits[-1:]
                if abs(created - waits[-1].ended) < 60:
                    self._steps.append(step := queueing_step(self._moments, owner, waits))
                    if self._reconstructs:
                        reconstruct_queueing(self._moments, owner, waits[-1], step)

    def _stretches(self) -> Iterator[tuple[Period, Wait | None]]:
        """Yields the time of each cause with its first record, and each gap without one."""
        history = self._history
        for _, grouped in itertools.groupby(self._waits, lambda each: causes_of(each.state, each.message)):
            waits = list(grouped)
            whole = period_of(waits, history)
            if waits[0].state == "unrecorded":
                yield whole, None
                continue
            if whole.began < history.began:  # The scheduler's words outlive the versions that were dropped.
                yield Period(whole.began, min(whole.ended, history.began)), waits[0]
            for part in sorted((*history.periods, *history.gaps)):
                overlap = Period(max(whole.began, part.began), min(whole.ended, part.ended))
                if overlap.seconds > 0:
                    yield overlap, None if part in history.gaps else waits[0]

    def _tell_waiting(self) -> str:
        """Returns the main cause that was recorded, if it had to wait."""
        stretches = [
            (period, wait)
            for period, wait in self._stretches()
            if period.seconds >= BRIEF_SECONDS
            or (wait.state != "untried" if wait else period in self._history.gaps)
        ]
        longest = sorted(stretches, key=lambda each: -each[0].seconds)[:_MOST_STRETCHES]
        to_reconstruct = _MOST_RECONSTRUCTED * self._reconstructs
        for period, wait in longest:
            seconds, how_long = round(period.seconds, 3), lasting(period.seconds)
            if wait is None:
                text = f"It waited {how_long}, during which nothing was recorded."
                self._add(period.began, "gap", text, seconds=seconds)
                continue
            step = self._add(period.began, "waited", f"It waited {how_long}. {_said(wait)}", seconds=seconds)
            if to_reconstruct and period.began >= self._history.began:
                is_main, to_reconstruct = to_reconstruct == _MOST_RECONSTRUCTED, to_reconstruct - 1
                found = self._reconstruct_wait(period, wait, step)
                self._root_cause = found if is_main else self._root_cause
        if left_out := len(stretches) - len(longest):
            self._steps[-1].details.append(f"Shorter stretches are left out: {left_out:,} of them.")
        seconds_of_each: dict[tuple[str, str], float] = {}
        for each, seconds in seconds_by_cause(self._waits, self._history):
            seconds_of_each[each] = seconds_of_each.get(each, 0) + seconds
        return "; ".join(title for _, title in main_causes(seconds_of_each) if stretches)

    def _explained(self, moment: float) -> Explanation | None:
        evidence = self._moments.evidence_at(moment)
        manifest = evidence.store.get(kinds.POD, self._pod.name, self._pod.namespace)
        later = [self._last.node] if evidence.store.get(kinds.NODE, self._last.node) else []
        return evidence.explain(manifest, most_fixes=0, nodes=later) if manifest else None

    def _reconstruct_wait(self, period: Period, wait: Wait, step: Step) -> str:
        """Halfway, an autoscaler has had its say. But by then the pod may only be sitting out its backoff."""
        middle = period.began + period.seconds / 2
        for moment in (just_before(period.ended),) if wait.state == "untried" else (middle, period.began):
            result = self._explained(moment)
            if result and result.root_cause:
                step.code, step.reconstructed = result.root_cause.code, _as_sentence(result.root_cause.text)
                for answer in result.answers if result.focus and result.focus.set_aside else ():
                    if answer.problems and result.focus and answer.name not in result.focus.nodes:
                        said = (text for each in answer.problems for text in each.details or [each.title])
                        step.reconstructed += (
                            f" On {answer.name}, where it went later: {sentence(next(said))}"
                        )
                return result.root_cause.text
            if result and (result.state == "preempting" or (result.status and result.status.code)):
                step.reconstructed = result.verdict
                return ""
        if wait.state == "refused":
            step.reconstructed = "We cannot tell why: by the rules that we can check, it would have fitted."
        return ""

    def _tell_placement(self, bound_at: float) -> None:
        history, node = self._history, self._last.node
        step = self._add(bound_at, "placed", f"It was placed on {node}.")
        self._tell_of_new_node(node, bound_at)
        was_held = any(each.state in ("refused", "gated", "nominated") for each in self._waits)
        if history.period_at(bound_at) is None or self._waits[-1].state == "unrecorded":
            step.details.append("Nothing was being recorded then, so we cannot tell why, or why there.")
            return
        if not self._reconstructs:
            return
        evidence = self._moments.evidence_at(bound_at)
        if (manifest := evidence.store.get(kinds.POD, self._pod.name, self._pod.namespace)) is None:
            return
        result = evidence.explain(manifest, most_fixes=0)
        if was_held or (self._waited and self._waited.seconds >= BRIEF_SECONDS):
            waiting = evidence.given.pending_pods
            point = find_turning_point(history, evidence.scheduler, self._pod, bound_at, waiting)
            refused_at = max((each.began for each in self._waits if each.state == "refused"), default=0)
            if point and point.time > refused_at - LATE_SECONDS:
                why = "This ended the wait: before it the pod could get no node, and from then on it could."
                self._add(point.time, "waitEnded", point.text, reconstructed=why)
                result = (point.time > bound_at and self._explained(point.time)) or result
            elif was_held:
                step.details.append("We cannot tell what ended the wait: no recorded change accounts for it.")
        if result.preemption and result.preemption.basis == "record":
            step.details.append(result.preemption.text)
        if result.basis == "record" and result.record and result.filtering:
            step.details.append(f"Its scheduler recorded why: {_within(verdicts.why_there(result))}")
        else:
            step.reconstructed = verdicts.why_there(result)

    def _tell_of_new_node(self, name: str, bound_at: float) -> None:
        for node in self._history.objects(kind="Node", name=name):
            first = self._history.manifest_at(node, node.began)
            joined = node.began if self._history.period_at(node.began) else None
            if first and joined and self._waits[0].began < joined <= bound_at + LATE_SECONDS:
                taints = list(map(str, decode_node(msgspec.json.encode(first)).taints))
                marked = f", with the taint{'s' * bool(taints[1:])} {listed(taints)}" if taints else ""
                self._add(joined, "nodeJoined", f"Node {name} joined the cluster{marked}.")

    def _tell_ending(self) -> str:
        """Returns the words that follow "It", or nothing for a pod that has not ended."""
        history, pod, last = self._history, self._pod, self._last
        is_gone = pod.ended < math.inf
        if is_active(last.manifest) and not is_gone:
            return ""
        versions = ((time, history.manifest_at(pod, time)) for time in history.changes_of(pod))
        time, first = next(
            ((time, each) for time, each in versions if each and not is_active(each)), (pod.ended, None)
        )
        # A pod that is deleted also fails, once its containers have been stopped.
        has_finished = first is not None and finished(first) and not PodFacts(first).is_terminating
        found = removal(PodFacts(first) if first and has_finished else last, self._evidence_of_removal(time))
        if found:
            fate, code = found.headline, found.code
        elif has_finished:
            is_done = last.status.phase == "Succeeded"
            fate, code = ("ran to completion", "Finished") if is_done else ("failed", "Failed")
        else:
            fate, code = "was deleted" if is_gone else "is being deleted", "Deleted"
        step = self._add(time, "ended", f"It {fate}.", code=code, details=found.details if found else [])
        if history.period_at(time) is None:
            step.details.append("That happened at some time before this, while nothing was being recorded.")
        if is_gone and pod.ended - time >= BRIEF_SECONDS:
            self._add(pod.ended, "ended", "It was gone from the cluster.")
        return fate

    def _evidence_of_removal(self, time: float) -> StatusEvidence:
        """The Event about a removal may come after the pod is gone, so this has all of the pod's Events."""
        history, pod, store = self._history, self._pod, Store()
        if self._last.status.condition("DisruptionTarget").status and history.period_at(just_before(time)):
            store = self._moments.input_at(just_before(time)).store
        for event in history.objects(kind="Event", namespace=pod.namespace, parent_name=pod.name):
            store.put(history.last_manifest(event))
        return StatusEvidence(store, Clock(None))


def queueing_step(moments: Moments, owner: Ref, waits: list[Wait]) -> Step:
    whole = period_of(waits, moments.history)
    verb = "has waited" if waits[-1].ended == math.inf else "waited"
    text = f"{owner} {verb} {lasting(whole.seconds)} in Kueue's queue {waits[-1].message}."
    return Step(time=as_time(whole.began), kind="queued", seconds=round(whole.seconds, 3), recorded=text)


def reconstruct_queueing(moments: Moments, owner: Ref, wait: Wait, step: Step) -> None:
    whole = period_of([wait], moments.history)
    middle = whole.began + whole.seconds / 2
    if moments.history.period_at(middle) and (kind := kinds.BY_NAME.get(owner.kind)):
        evidence = moments.evidence_at(middle)
        exists = evidence.store.get(kind, owner.name, owner.namespace)
        for found in explain_workload(evidence, owner).findings[:1] if exists else ():
            step.code, step.reconstructed = found.code, _as_sentence(found.cause)


def _said(wait: Wait) -> str:
    match wait.state:
        case "refused" | "error":
            return f"Its scheduler said: {quoted(wait.message)}"
        case "nominated":
            return f"Its scheduler had nominated it for {wait.message}."
        case "gated":
            return f"It had the scheduling gate {wait.message}."
    return "Its scheduler had not answered."


def _as_sentence(text: str) -> str:
    """A node's or a pod's name keeps its case."""
    return sentence(capitalised(text) if text.split(" ", 1)[0].isalpha() else text)


def _within(text: str) -> str:
    """Returns a sentence as it reads inside another."""
    return text[0].lower() + text[1:] if text.startswith(("It ", "The ")) else text
