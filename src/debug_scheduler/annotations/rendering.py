"""From a decision to the annotations to write, inside a size budget."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.history import read_history, write_history
from debug_scheduler.annotations.keys import go_json
from debug_scheduler.annotations.summary import TOP_NODES, Omitted, Summary, read_summary, summarize
from debug_scheduler.annotations.tables import least_size, tables, telling_rows, visited_rows
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.trace import Trace
from debug_scheduler.model.durations import timestamp

Mode = Literal["auto", "full", "compact", "off"]
Detail = Literal["full", "compact", "summary", "none"]
DETAILS: tuple[Detail, ...] = ("full", "compact", "summary", "none")

# The API server's limit on all keys and values together. It is not checked on a Binding, and a pod
# that is bound past it can never be updated again. The headroom is for those who annotate it later.
API_LIMIT = 256 * 1024
HEADROOM = 2 * 1024
_BYTES_PER_RANKED_NODE = 4096  # A quarter of this is used; the rest is room for the failures' samples.
_MOST_SAMPLES = 200
_MOST_OMITTED_KEYS = 8  # That the summary names.
_EXTRAS_PER_COMPACT = 16  # An extender's or a user's key is kept if this many of its size would fit.
_SHRINKING = 0.75  # The share of its nodes that each draft keeps from the one before.
_DROPPED_NOTE_BYTES = 40  # What the summary may grow by when it says that history was dropped.


@dataclass(frozen=True)
class SizeLimits:
    """Sizes in bytes. The first two count an attempt's keys together with its history entry."""

    mode: Mode = "auto"
    full: int = 64 * 1024
    compact: int = 12 * 1024
    history: int = 64 * 1024
    node: int = 6 * 1024 * 1024  # For all the pods of one node.


class Annotations(NamedTuple):
    values: dict[str, str]  # To be merged into the pod's own.
    detail: Detail
    is_repeat: bool = False  # The pod already says all this, apart from the time.
    replaced_corrupt_history: bool = False


def size_of(annotations: Mapping[str, str]) -> int:
    return _bytes_in("".join((*annotations, *annotations.values())))


def _bytes_in(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def annotate(
    decision: Decision,
    existing: Mapping[str, str],
    limits: SizeLimits,
    now: datetime,
    most: Detail = "full",
    node_room: Mapping[Detail, int] | None = None,
) -> Annotations:
    """`existing` is all that the pod carries now. `most` is lower after the API server has refused more.

    `node_room` is what the pod's annotations may total, for each detail, within its node's budget.
    """
    if limits.mode == "off":
        return Annotations({}, "none")
    trace = decision.trace
    ranked = max(limits.compact // _BYTES_PER_RANKED_NODE, 1)
    ranking = trace.ranking(max(ranked, TOP_NODES))
    summary = summarize(decision, timestamp(now), ranking, read_summary(existing) if existing else None)
    summary.limited_by = "" if most == "full" else "refusal"
    earlier = read_history(existing.get(keys.HISTORY))
    # A Binding cannot delete a key, so results that this attempt does not renew are emptied.
    emptied = {key: _empty(key) for key in existing if keys.is_result(key)}
    others = {key: value for key, value in existing.items() if key not in emptied}

    for detail in DETAILS[DETAILS.index(most) : -1]:
        summary.detail = detail
        for values, limit in _drafts(trace, summary, ranking[:ranked], limits):
            values[keys.SUMMARY] = go_json(summary)
            written = emptied | values
            if detail != "summary":
                written[keys.HISTORY] = f"[{go_json(values)}]"
            size, kept = size_of(written), size_of({k: v for k, v in others.items() if k not in values})
            room = API_LIMIT - HEADROOM - kept
            if size > min(limit, room):
                continue
            if node_room is not None and size > (room := min(room, node_room[detail] - kept)):
                summary.limited_by = "nodeBudget"
                break
            is_repeat = bool(existing) and _is_repeat(values, existing)
            if keys.HISTORY in written:
                newest = _bytes_in(written[keys.HISTORY])
                space = min(limits.history, room - size + newest)
                if earlier or newest > space:
                    written |= _with_history(earlier or [], values, summary, space)
            return Annotations(written, detail, is_repeat, earlier is None)
    return Annotations(emptied, "none", all(existing[key] == value for key, value in emptied.items()))


def _empty(key: str) -> str:
    return {keys.HISTORY: "[]", keys.SELECTED_NODE: "", keys.SUMMARY: "", keys.WAITING: ""}.get(key, "{}")


def _drafts(
    trace: Trace, summary: Summary, ranking: list[int], limits: SizeLimits
) -> Iterator[tuple[dict[str, str], int]]:
    """Ever smaller versions at the summary's detail, each with the size it must fit. Updates `omitted`."""
    visited, extras = summary.nodes.total - summary.nodes.unvisited, _extras(trace)

    def omit_all_but(rows: int, kept: Mapping[str, str]) -> None:
        cut = tuple(key.removeprefix(keys.PREFIX) for key in extras if key not in kept)
        summary.omitted = Omitted(visited - rows, keys=cut[:_MOST_OMITTED_KEYS])

    if summary.detail == "full":
        limit = API_LIMIT if limits.mode == "full" else limits.full
        if limits.mode != "compact" and 2 * least_size(trace) <= limit:  # The history entry repeats it all.
            yield extras | tables(trace, visited_rows(trace), whole=True), limit
        return
    if summary.detail == "summary":
        omit_all_but(0, {})
        yield {}, limits.compact
        return
    rows = telling_rows(trace, ranking)[:_MOST_SAMPLES]
    small = {
        key: value for key, value in extras.items() if len(value) <= limits.compact // _EXTRAS_PER_COMPACT
    }
    while True:
        omit_all_but(len(rows), small)
        stand_ins = {key: "{}" for key in keys.EXTENDERS.values() if key in extras}
        yield stand_ins | small | tables(trace, rows, whole=False), limits.compact
        if len(rows) > 1 or (rows and not small):
            rows = rows[: int(len(rows) * _SHRINKING)]
        elif small:
            small = {}
        else:
            return


def _extras(trace: Trace) -> dict[str, str]:
    """The keys of extenders and of users' plugins."""
    extras = {key: value for key, value in trace.custom.items() if not keys.is_result(key)}
    if trace.extender_results:
        extras |= {key: go_json(trace.extender_results.get(verb, {})) for verb, key in keys.EXTENDERS.items()}
    return extras


def _with_history(
    earlier: list[dict[str, str]], values: dict[str, str], summary: Summary, space: int
) -> dict[str, str]:
    history, kept = write_history(earlier, values, space)
    if kept > len(earlier):
        return {keys.HISTORY: history}
    # The summary grows by saying what was dropped, so the second pass leaves it room, twice over.
    space -= 2 * _DROPPED_NOTE_BYTES
    dropped = len(earlier) + 1 - write_history(earlier, values, space)[1]
    summary.omitted = msgspec.structs.replace(summary.omitted or Omitted(), history=dropped)
    values = values | {keys.SUMMARY: go_json(summary)}
    return {
        keys.SUMMARY: values[keys.SUMMARY],
        keys.HISTORY: write_history(earlier[dropped:], values, space + _DROPPED_NOTE_BYTES)[0],
    }


def _is_repeat(values: Mapping[str, str], existing: Mapping[str, str]) -> bool:
    if any(existing.get(key) != value for key, value in values.items() if key != keys.SUMMARY):
        return False
    before, after = read_summary(existing), read_summary(values)
    if before is None or after is None:
        return False
    before.time, before.omitted = after.time, after.omitted
    return before == after
