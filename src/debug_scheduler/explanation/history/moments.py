"""The cluster at a moment of its history, ready for questions."""

from collections.abc import Callable
from datetime import UTC, datetime

from debug_scheduler.assembly import Policy
from debug_scheduler.documents.reading import without_gc
from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.model.version_choice import VersionChoice
from debug_scheduler.objects.history.reading import History, Period
from debug_scheduler.objects.reading import Manifests
from debug_scheduler.reports.history import Span
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.start import Start


def input_at(history: History, moment: float, choice: VersionChoice) -> ClusterInput:
    manifests = Manifests()
    with without_gc():
        manifests.add(history.snapshot_at(moment), history.name)
        return ClusterInput(choice=choice).with_manifests(manifests)


class Moments:
    def __init__(
        self, history: History, choice: VersionChoice, policy_for: Callable[[ClusterInput], Policy]
    ) -> None:
        self.history, self._choice, self._policy_for = history, choice, policy_for
        self.doubts: dict[str, None] = {}  # What the reconstructions could not see or run.

    def input_at(self, moment: float) -> ClusterInput:
        return input_at(self.history, moment, self._choice)

    def evidence_at(self, moment: float) -> Evidence:
        given = self.input_at(moment)
        policy = self._policy_for(given)
        self.doubts |= dict.fromkeys(f"The recorder could not see every {gap}." for gap in given.store.unseen)
        return Evidence(Start.of(given, policy))


def as_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def as_span(period: Period) -> Span:
    return Span(began=as_time(period.began), ended=as_time(period.ended))
