"""Reads attempts back from annotations: ours, full or compact, and the simulator's under either prefix."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.history import read_history
from debug_scheduler.annotations.summary import VERSION, Choice, Summary, read_summary
from debug_scheduler.cluster.arrays import Ints
from debug_scheduler.config.catalog import Point
from debug_scheduler.documents.secrets import without_environment
from debug_scheduler.engine.registry import BUILT_IN
from debug_scheduler.explanation import versions
from debug_scheduler.explanation.ranking import Scoreboard
from debug_scheduler.explanation.reasons import Why, recognised, with_code
from debug_scheduler.explanation.survey import Survey
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.model.words import counted, listed
from debug_scheduler.reports.explanation import Attempt, Record

_PHASES = {
    keys.PRE_FILTER_STATUS: Point.PRE_FILTER,
    keys.PRE_SCORE: Point.PRE_SCORE,
    keys.RESERVE: Point.RESERVE,
    keys.PERMIT: Point.PERMIT,
    keys.PRE_BIND: Point.PRE_BIND,
    keys.BIND: Point.BIND,
}
FINE = ("success", "", "wait")
_NORMALIZING = {name for name, plugin in BUILT_IN.items() if plugin.normalizes}
_Points = Annotated[int, Meta(ge=-(2**53), le=2**53)]
_Table = dict[str, dict[str, str]]


class _HostScore(Struct, rename="pascal"):
    host: str
    score: _Points


class _FilterReply(Struct, rename="pascal"):
    failed_nodes: dict[str, str] | None = None
    failed_and_unresolvable_nodes: dict[str, str] | None = None


def _current(annotations: Mapping[str, str]) -> dict[str, str]:
    """Under today's prefix, which wins where a pod has both."""
    old = {
        keys.PREFIX + key.removeprefix(keys.OLD_PREFIX): value
        for key, value in annotations.items()
        if key.startswith(keys.OLD_PREFIX)
    }
    return old | {key: value for key, value in annotations.items() if not key.startswith(keys.OLD_PREFIX)}


@dataclass
class Recorded:
    """One attempt. A key that does not parse reads as empty, and is named in `corrupt`."""

    values: Mapping[str, str]
    corrupt: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.summary: Summary | None = self.read(keys.SUMMARY, Summary, None)
        self.is_newer = self.summary is not None and self.summary.version > VERSION
        self.filters: _Table = self.read(keys.FILTER, _Table, {})
        self.phases = {
            point.value: words
            for key, point in _PHASES.items()
            if (words := self.read(key, dict[str, str], {}))
        }
        self.raw, self.final = (
            self.read(key, dict[str, dict[str, _Points]], {}) for key in (keys.SCORE, keys.FINAL_SCORE)
        )
        self.selected = self.values.get(keys.SELECTED_NODE) or (self.summary.node if self.summary else "")
        victims: _Table = self.read(keys.POST_FILTER, _Table, {})
        self.nominated = next((node for node, words in victims.items() if keys.VICTIM in words.values()), "")
        if self.summary and self.summary.nominated:
            self.nominated = self.summary.nominated.node

    def read(self, key: str, shape: Any, fallback: Any) -> Any:
        if not self.values.get(key):
            return fallback
        try:
            return msgspec.json.decode(self.values[key], type=shape, strict=False)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            if key not in self.corrupt:
                self.corrupt.append(key)
            return fallback

    @property
    def is_empty(self) -> bool:
        return not (self.summary or self.filters or self.phases or self.final)

    @property
    def is_whole(self) -> bool:
        return self.summary is None or self.summary.detail == "full"

    @property
    def refusal(self) -> str:
        """A plugin's rejection of the pod as a whole."""
        for point, words in self.phases.items():
            for plugin, word in words.items():
                if word not in FINE:
                    return f"{plugin} refused it at {point}: {word}"
        return ""

    @property
    def outcome(self) -> Literal["scheduled", "unschedulable", "error"]:
        if self.summary is None:
            return "scheduled" if self.selected and not self.refusal else "unschedulable"
        if self.summary.outcome == "error":
            return "error"
        return "scheduled" if self.summary.outcome == "scheduled" else "unschedulable"

    def record(self, message: str, custom: Mapping[str, str]) -> Record:
        replies = {verb: self.read(key, dict[str, Any], {}) for verb, key in keys.EXTENDERS.items()}
        summary = self.summary
        return Record(
            source="annotations" if summary or keys.SUMMARY in self.values else "simulator",
            detail="full" if self.is_whole else "compact" if self.filters or self.phases else "summary",
            time=summary.time if summary else "",
            revision=summary.revision if summary else "",
            kubernetes_version=summary.kubernetes_version if summary else "",
            message=message,
            phases=self.phases,
            extenders={verb: without_environment(reply) for verb, reply in replies.items() if reply},
            custom=dict(custom),
        )

    def survey(self, order: list[str]) -> Survey:
        """`order` is of the filters, which the annotation sorts by name."""
        failures: dict[Why, list[str]] = {}
        for node, cells in self.filters.items():
            for plugin, message in cells.items():
                for why in recognised(plugin, message) if message != keys.PASSED else ():
                    failures.setdefault(why, []).append(node)
        for url, reply in self.read(keys.EXTENDERS["filter"], dict[str, _FilterReply], {}).items():
            for node, message in (
                (reply.failed_nodes or {}) | (reply.failed_and_unresolvable_nodes or {})
            ).items():
                if node in self.filters:
                    failures.setdefault(Why(url, Reason("", message)), []).append(node)
        names = list(self.filters)
        row_of = {name: row for row, name in enumerate(names)}
        ran = dict.fromkeys(plugin for cells in self.filters.values() for plugin in cells)
        columns = list(dict.fromkeys([*(plugin for plugin in order if plugin in ran), *ran]))
        survey = Survey("record", names, np.ones(len(names), np.bool_), columns, cells=self.filters)
        for why, nodes in failures.items():
            mask = np.zeros(len(names), np.bool_)
            mask[[row_of[node] for node in nodes]] = True
            survey.add(why, mask)
        return survey

    def reasons(self) -> Counter[str]:
        """Nodes by the title of a cause."""
        survey = self.survey([])
        if self.summary is None:
            counts: Counter[str] = Counter()
            for why, nodes in survey.failing.items():
                counts[why.title] += int(nodes.sum())
            return counts
        return Counter({with_code(code).title: count for code, count in self.summary.reasons.items()})

    def scoreboard(self, known_weights: Mapping[str, int]) -> Scoreboard | None:
        summary = self.summary
        top = {each.node: each.total for each in summary.top if abs(each.total) < 2**53} if summary else {}
        names = list(self.final or top)
        if not names:
            return None

        def columns(table: Mapping[str, Mapping[str, int]]) -> dict[str, Ints]:
            plugins = dict.fromkeys(plugin for cells in table.values() for plugin in cells)
            return {p: np.array([table.get(n, {}).get(p, 0) for n in names], np.int64) for p in plugins}

        raw, weighted = columns(self.raw), columns(self.final)
        weights = {p: known_weights.get(p) or _weight(p, raw.get(p), final) for p, final in weighted.items()}
        replies = self.read(keys.EXTENDERS["prioritize"], dict[str, list[_HostScore] | None], {})
        for url, scores in replies.items():
            by_host = {each.host: each.score for each in scores or ()}
            weighted[url], weights[url] = np.array([by_host.get(n, 0) for n in names], np.int64), None
        sums = sum(weighted.values(), np.zeros(len(names), np.int64)).tolist()
        totals = np.array([top.get(name, total) for name, total in zip(names, sums, strict=True)], np.int64)
        ties = (summary and summary.ties) or int(np.count_nonzero(totals == totals.max()))
        scored = summary.nodes.feasible if summary else len(names)
        return Scoreboard("record", names, self.selected, raw, weighted, weights, totals, scored, ties)

    def attempt(self) -> Attempt:
        outcome, summary = self.outcome, self.summary
        if outcome == "scheduled":
            text = f"chose {self.selected}"
        elif summary and summary.error:
            text = f"{summary.error.plugin} failed at {summary.error.point}: {summary.error.cause}"
        elif self.refusal:
            text = self.refusal
        else:
            causes = [f"{title} ({count:,})" for title, count in self.reasons().most_common()]
            text = f"no node fit: {listed(causes)}" if causes else "no node fit"
            text += f"; nominated {self.nominated} for preemption" if self.nominated else ""
            if summary and summary.nominated and summary.nominated.victims and (made := summary.preemption):
                text += f" of {counted(made.victims, 'pod')}"
                text += ", breaking a disruption budget" if made.violations else ""
        node = self.selected if outcome == "scheduled" else self.nominated
        return Attempt(time=summary.time if summary else "", outcome=outcome, node=node, text=text)


def _weight(plugin: str, raw: Ints | None, final: Ints) -> int | None:
    """Annotations hold no weights, but most can be worked out."""
    best = int(final.argmax())
    if final[best] <= 0:
        return None
    if plugin not in _NORMALIZING and raw is not None and raw[best] > 0:
        weight = int(final[best] // raw[best])
        if (raw * weight == final).all():
            return weight
    return int(final[best]) // 100 if plugin in _NORMALIZING and final[best] % 100 == 0 else None


@dataclass
class RecordedAttempts:
    latest: Recorded | None
    history: list[Attempt]
    custom: dict[str, str]
    corrupt: list[str]


def read_annotations(annotations: Mapping[str, str]) -> RecordedAttempts:
    latest = Recorded(_current(annotations))
    entries = [Recorded(_current(entry)) for entry in latest.read(keys.HISTORY, list[dict[str, str]], [])]
    # Only a history entry tells a plugin's own annotations from the pod's others.
    custom = {k: v for k, v in entries[-1].values.items() if not keys.is_result(k)} if entries else {}
    entries = [entry for entry in entries if not entry.is_empty]
    if not latest.is_empty and (not entries or latest.attempt() != entries[-1].attempt()):
        entries.append(latest)
    history = [entry.attempt() for entry in entries]
    for attempt, (before, after) in zip(history[1:], pairwise(entries), strict=True):
        attempt.changes = _changes(before, after)
    return RecordedAttempts(None if latest.is_empty else latest, history, custom, latest.corrupt)


def recorded_choice(annotations: Mapping[str, str]) -> Choice | None:
    """The pod's latest preemption. A summary without one may still have the number of victims."""
    latest = read_summary(annotations)
    if latest is None or latest.shadow:
        return None
    if latest.preemption:
        return latest.preemption
    earlier = map(read_summary, reversed(read_history(annotations.get(keys.HISTORY)) or []))
    nominations = (summary.nominated for summary in (latest, *earlier) if summary)
    return next((Choice(each.node, each.victims) for each in nominations if each and each.victims), None)


def _changes(before: Recorded, after: Recorded) -> list[str]:
    changes = []
    if before.summary and after.summary:
        if change := versions.change_between(before.summary, after.summary):
            changes.append(change)
        elif before.summary.revision != after.summary.revision:
            changes.append("the scheduler's configuration changed")
        if (old := before.summary.nodes.total) != (new := after.summary.nodes.total):
            changes.append(f"the cluster went from {counted(old, 'node')} to {new:,}")
    was, now = (_states(each.survey([])) for each in (before, after))
    moved: dict[str, list[str]] = {}
    for node, state in now.items():
        if node in was and was[node] != state:
            moved.setdefault(f"was: {was[node]}; now: {state}", []).append(node)
        elif node not in was and was and before.is_whole and not before.nominated:
            moved.setdefault(f"new: {state}", []).append(node)
    changes += [f"{listed(nodes)} ({change})" for change, nodes in list(moved.items())[:5]]
    if not moved and not (before.is_whole and after.is_whole) and after.outcome != "scheduled":
        earlier, later = before.reasons(), after.reasons()
        changes += [
            f"{title}: {counted(earlier[title], 'node')}, then {later[title]:,}"
            for title in earlier | later
            if earlier[title] != later[title]
        ]
    return changes


def _states(survey: Survey) -> dict[str, str]:
    return {
        name: ", ".join(why.title for why in survey.causes_at(row)) or "fits"
        for row, name in enumerate(survey.names)
    }
