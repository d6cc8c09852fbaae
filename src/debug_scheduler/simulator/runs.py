"""Plays a change several times, with ties and timing falling differently, since one pass proves little."""

from dataclasses import dataclass
from functools import cached_property

from debug_scheduler.annotations.rendering import SizeLimits
from debug_scheduler.model import kinds
from debug_scheduler.objects.store import Ref
from debug_scheduler.simulator.driver import NO_ANNOTATIONS, Progress
from debug_scheduler.simulator.play import Ending, play
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.stalls import Stall
from debug_scheduler.simulator.start import Start

MOST_RUNS = 64
_RUNS_AFTER_A_FAILURE = 16  # They only tell "fails" from "may fail".
# Work is counted, not timed, so that the same input gives the same answer. A unit is about one attempt.
_WORK, _WORK_FOR_AN_UPGRADE, _WORK_FOR_A_SECOND_RUN = 1_500, 10_000, 10_000


@dataclass(frozen=True)
class Gate:
    """What makes a rehearsal fail."""

    fail_on: frozenset[str] = frozenset()  # Of `preemption`, `budget` and `unchecked`.
    changed_only: bool = False
    namespace: str | None = None
    allowed_unchecked: tuple[str, ...] = ()  # Each is KIND or KIND/NAME.

    def allows_unchecked(self, ref: Ref) -> bool:
        """A kind may be written in any case, and with its API group."""
        asked = (each.partition("/") for each in self.allowed_unchecked)
        kind = ref.kind.partition(".")[0].lower()
        return any(
            word.partition(".")[0].lower() == kind and name in ("", ref.name) for word, _, name in asked
        )

    def shows(self, stall: Stall) -> bool:
        """Harm to running pods shows in any namespace, and so does an object that is refused."""
        is_refused_object = stall.stage == "refused" and not stall.count
        return stall.origin == "harm" or is_refused_object or self.namespace in (None, stall.ref.namespace)

    def counts(self, stall: Stall) -> bool:
        if (
            stall.ref.kind not in kinds.BY_NAME
            and stall.origin == "change"
            and self.allows_unchecked(stall.ref)
        ):
            return False  # Its pod was only a sample.
        return self.shows(stall) and not (self.changed_only and stall.origin == "existing")

    def doubts(self, ending: Ending) -> list[str]:
        """Returns why nodes that the run relies on may not come."""
        return [
            each.doubt
            for each in ending.launched
            if each.doubt
            and (each.is_for_change or not self.changed_only)
            and any(self.namespace in (None, ref.namespace) for ref in each.workloads)
        ]

    def reasons(self, ending: Ending) -> list[str]:
        found = {"preemption": ending.harm.preempted, "budget": ending.harm.breaches}
        stalled = ["stall"] if any(map(self.counts, ending.stalls)) else []
        return stalled + [reason for reason, cases in found.items() if cases and reason in self.fail_on]

    def is_our_doing(self, ending: Ending) -> bool:
        return any(self.counts(each) and each.origin != "existing" for each in ending.stalls)

    def severity(self, ending: Ending) -> tuple[bool, bool, int, bool]:
        stuck = sum(each.count for each in ending.stalls if self.counts(each))
        return bool(self.reasons(ending)), self.is_our_doing(ending), stuck, bool(self.doubts(ending))


class Runs:
    def __init__(
        self,
        start: Start,
        gate: Gate,
        *,
        seed: int | None = None,
        limits: SizeLimits = NO_ANNOTATIONS,
        progress: Progress = lambda _: None,
    ) -> None:
        self.start, self.gate = start, gate
        self._seed, self._limits, self._progress = seed, limits, progress
        self.first = self._run(0, limits)
        self.first_ending = play(self.first)

    @property
    def depends_on_order(self) -> bool:
        """Whether controllers took part. Pods that are given one by one go in the order of the queue."""
        start = self.start
        joins_in_turn = start.changes.may_join_in_turn and len(start.added) > 1
        has_choices = len(self.first_ending.launched) > 1
        return bool(start.displaced) or joins_in_turn or self.first.has_asked_for_pods or has_choices

    @property
    def endings(self) -> list[Ending]:
        return self._played[0]

    @cached_property
    def shown(self) -> tuple[Run, Ending]:
        """The first of the worst runs."""
        endings, run = self._played
        if run.number and self._limits != NO_ANNOTATIONS:  # Only the first was annotated.
            run = self._run(run.number, self._limits)
            play(run)
        return run, endings[run.number]

    def current(self, *, or_as_bad: bool = False) -> Run:
        """Returns the run that is shown, with the engine as that run left it. It may be played again."""
        run, ending = self.shown
        is_as_bad = self.gate.severity(self.endings[self._latest.number]) == self.gate.severity(ending)
        if or_as_bad and is_as_bad and self.start.cluster.is_running(self._latest.undo):
            return self._latest
        if not self.start.cluster.is_running(run.undo):
            play(run := self._run(run.number, self._limits))
            self.shown = run, ending
        return run

    @cached_property
    def _played(self) -> tuple[list[Ending], Run]:
        endings, most, worst = [self.first_ending], self._affordable(), self.first
        while len(endings) < most:
            self._progress(f"Trying other ties and timings: run {len(endings) + 1} of {most}")
            run = self._run(len(endings), NO_ANNOTATIONS)
            endings.append(play(run))
            if self.gate.severity(endings[-1]) > self.gate.severity(endings[worst.number]):
                worst = run
            if any(map(self.gate.is_our_doing, endings)):
                most = min(most, _RUNS_AFTER_A_FAILURE)
        return endings, worst

    def _run(self, number: int, limits: SizeLimits) -> Run:
        progress = self._progress if number == 0 else lambda _: None
        self._latest = Run(self.start, number, seed=self._seed, limits=limits, progress=progress)
        return self._latest

    def _affordable(self) -> int:
        if self.start.policy.extenders or not self.depends_on_order:  # An extender may write.
            return 1
        nodes, pods = (len(self.start.store.all(kind)) for kind in (kinds.NODE, kinds.POD))
        work = 5 + (nodes + pods) / 10 + self.first.driver.attempts * (1 + nodes / 500)
        allowed = _WORK_FOR_AN_UPGRADE if self.start.changes.one_at_a_time else _WORK
        return max(2 if work < _WORK_FOR_A_SECOND_RUN else 1, min(MOST_RUNS, int(allowed / work)))
