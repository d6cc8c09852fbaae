"""What the scheduler said of a pod, from the best source there is: a trace, annotations or the condition."""

from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec

from debug_scheduler.annotations.keys import PREFIX
from debug_scheduler.annotations.summary import Summary
from debug_scheduler.config.catalog import Point
from debug_scheduler.documents.secrets import public_annotations
from debug_scheduler.explanation.filtering import fields_of, filtering_of
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.ranking import Scoreboard, scoreboard_of
from debug_scheduler.explanation.reasons import with_code
from debug_scheduler.explanation.recorded import FINE, Recorded, read_annotations
from debug_scheduler.explanation.survey import Survey, survey_of_trace
from debug_scheduler.framework.trace import Trace
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import listed
from debug_scheduler.reports.explanation import Attempt, CauseTotal, Filtering, Record

_LATE = (Point.RESERVE, Point.PERMIT, Point.PRE_BIND, Point.BIND)


@dataclass
class Past:
    record: Record | None = None
    survey: Survey | None = None
    board: Scoreboard | None = None
    summary: Summary | None = None
    selected: str = ""
    nominated: str = ""
    history: list[Attempt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def blames_other_than(self, plugins: Collection[str]) -> bool:
        """Whether an extender, an unknown plugin or a late phase said no: a reconstruction would miss it."""
        phases = self.record.phases if self.record else {}
        late = [word for point in _LATE for word in phases.get(point, {}).values()]
        causes = self.survey.failing if self.survey else {}
        return any(word not in FINE for word in late) or any(why.plugin not in plugins for why in causes)

    def filtering(self, first: list[str], limit: int) -> Filtering | None:
        if self.survey is None:
            return None
        filtering = filtering_of(self.survey, None, first, limit)
        if (summary := self.summary) is not None:
            filtering.total, filtering.feasible = summary.nodes.total, summary.nodes.feasible
            if summary.detail != "full" or not self.survey.names:  # The tables hold only samples.
                known = {why.reason.code: why for why in self.survey.failing}
                filtering.causes = [
                    CauseTotal(
                        **fields_of(known.get(code) or with_code(code)), nodes=count, alone=0, details=[]
                    )
                    for code, count in sorted(summary.reasons.items(), key=lambda item: -item[1])
                ]
                filtering.groups = []
                filtering.ungrouped = summary.nodes.total - summary.nodes.feasible - summary.nodes.unvisited
        return filtering


def past_of(probe: Probe, pod: Pod, trace: Trace | None) -> Past:
    condition = pod.scheduled
    failed = condition is not None and condition.status == "False" and not pod.node_name
    message = condition.message if condition and failed and condition.reason != "SchedulingGated" else ""
    annotations = read_annotations(public_annotations(pod.annotations))
    past = Past(history=annotations.history)
    latest = annotations.latest
    if trace is not None:
        _from_trace(past, trace, message, latest)
    elif latest is not None:
        summary = past.summary = latest.summary
        past.record = latest.record(message, annotations.custom)
        past.survey = latest.survey(list(probe.profile.at[Point.FILTER]))
        is_ours = summary is not None and summary.revision == probe.scheduler.settings.revision
        past.board = latest.scoreboard(probe.profile.weights if is_ours else {})
        past.selected, past.nominated = latest.selected, latest.nominated
        if summary and summary.nodes_hidden:
            past.notes.append(summary.nodes_hidden)
        if latest.is_newer:
            past.notes.append("A newer release wrote the record, which may say more than is shown.")
    elif message:
        past.record = Record(source="condition", detail="summary", message=message)
    if annotations.corrupt:
        names = listed([key.removeprefix(PREFIX) for key in annotations.corrupt], most=20)
        past.notes.append(f"Some recorded annotations are corrupt, and were ignored: {names}.")
    return past


def _from_trace(past: Past, trace: Trace, message: str, latest: Recorded | None) -> None:
    past.record = Record(
        source="trace",
        time=latest.summary.time if latest and latest.summary else "",
        revision=trace.revision,
        kubernetes_version=trace.kubernetes_version,
        message=message,
        phases={point.value: dict(words) for point, words in trace.statuses.items()},
        extenders=msgspec.to_builtins(trace.extender_results),
        custom=dict(trace.custom),
    )
    past.survey, past.board = survey_of_trace(trace), scoreboard_of(trace, "record")
    past.selected = "" if trace.selected is None else trace.names[trace.selected]
    past.nominated = trace.nominated
