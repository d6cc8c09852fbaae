"""From a decision to the annotations to write, inside a size budget."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, get_args

import msgspec

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.history import read_history, write_history
from debug_scheduler.annotations.keys import go_json
from debug_scheduler.annotations.summary import TOP_NODES, Omitted, Summary, read_summary, summarize
from debug_scheduler.annotations.tables import least_size, own_rows, tables, telling_rows, visited_rows
from debug_scheduler.annotations.tenancy import Hiding
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.trace import Trace
from debug_scheduler.model.durations import timestamp

Mode = Literal["auto", "full", "compact", "off"]
Detail = Literal["full", "compact", "summary", "none"]
DETAILS: tuple[Detail, ...] = ("full", "compact", "summary", "none")
Limit = Literal["etcdBudget", "nodeBudget", "podSize", "namespace", "refusal"]
LIMITS: tuple[Limit, ...] = get_args(Limit)
Room = Mapping[Detail, int]  # The bytes that our annotations may take on a pod, for each detail.

# The API server's limit on all keys and values together. It is not checked on a Binding, and a pod
# that is bound past it can never be updated again. The headroom is for those who annotate it later.
API_LIMIT = 256 * 1024
HEADROOM = 32 * 1024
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
    etcd: int = 256 * 1024 * 1024  # For all pods at once, and for all that is stored in ten minutes.
    hide_other_nodes: Hiding = "podSecurity"


class Annotations(NamedTuple):
    values: dict[str, str]  # To be merged into the pod's own.
    detail: Detail
    is_repeat: bool = False  # The pod already says all this, apart from the time.
    replaced_corrupt_history: bool = False
    limited_by: Limit | None = None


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
    budgets: Mapping[Limit, Room] = {},
    nodes_hidden: str = "",
) -> Annotations:
    """`existing` is all that the pod carries now. `most` is lower after the API server has refused more.

    `nodes_hidden` says why the pod may learn of no other node than its own, if that is so.
    """
    if limits.mode == "off":
        return Annotations({}, "none")
    trace = decision.trace
    ranked = max(limits.compact // _BYTES_PER_RANKED_NODE, 1)
    ranking = trace.ranking(1 if nodes_hidden else max(ranked, TOP_NODES))
    summary = summarize(decision, timestamp(now), ranking, read_summary(existing) if existing else None)
    limited_by: Limit | None = None if most == "full" else "refusal"
    earlier = read_history(existing.get(keys.HISTORY))
    if nodes_hidden:
        summary.nodes_hidden = nodes_hidden
        earlier = earlier and [each for each in earlier if (was := read_summary(each)) and was.nodes_hidden]
        if most == "full":
            most, limited_by = "compact", "namespace"
    # A Binding cannot delete a key, so results that this attempt does not renew are emptied.
    emptied = {key: _empty(key) for key in existing if keys.is_result(key)}
    others = {key: value for key, value in existing.items() if key not in emptied}

    for detail in DETAILS[DETAILS.index(most) : -1]:
        summary.detail, limit, least = detail, limits.compact, 0
        if detail == "full":
            limit = API_LIMIT if limits.mode == "full" else limits.full
            least = 2 * least_size(trace)  # The history entry repeats it all.
            if limits.mode == "compact" or least > limit:
                continue
        tightest = min(budgets, key=lambda name: budgets[name][detail], default=None)
        budget = API_LIMIT if tightest is None else budgets[tightest][detail]
        if least >= budget:  # This spares the rendering of what could only be thrown away.
            limited_by = tightest
            continue
        for values in _drafts(trace, summary, ranking[:ranked], limits):
            summary.limited_by = limited_by or ""
            values[keys.SUMMARY] = go_json(summary)
            written = emptied | values
            if detail != "summary":
                written[keys.HISTORY] = f"[{go_json(values)}]"
            size, kept = size_of(written), size_of({k: v for k, v in others.items() if k not in values})
            if size > limit:
                continue
            if size > (room := API_LIMIT - HEADROOM - kept):
                limited_by = "podSize"
                continue
            if size > (room := min(room, budget)):
                limited_by = tightest
                break
            is_repeat = bool(existing) and _is_repeat(values, existing)
            if keys.HISTORY in written:
                newest = _bytes_in(written[keys.HISTORY])
                space = min(limits.history, room - size + newest)
                if earlier or newest > space:
                    written |= _with_history(earlier or [], values, summary, space)
            return Annotations(written, detail, is_repeat, earlier is None, limited_by)
    is_repeat = all(existing[key] == value for key, value in emptied.items())
    return Annotations(emptied, "none", is_repeat, limited_by=limited_by)


def _empty(key: str) -> str:
    return {keys.HISTORY: "[]", keys.SELECTED_NODE: "", keys.SUMMARY: "", keys.WAITING: ""}.get(key, "{}")


def _drafts(
    trace: Trace, summary: Summary, ranking: list[int], limits: SizeLimits
) -> Iterator[dict[str, str]]:
    """Yields ever smaller versions at the summary's detail, and updates its `omitted` for each."""
    visited, extras = summary.nodes.total - summary.nodes.unvisited, _extras(trace)

    def omit_all_but(rows: int, kept: Mapping[str, str]) -> None:
        cut = tuple(key.removeprefix(keys.PREFIX) for key in extras if key not in kept)
        summary.omitted = Omitted(visited - rows, keys=cut[:_MOST_OMITTED_KEYS])

    if summary.detail == "full":
        yield extras | tables(trace, visited_rows(trace), whole=True)
        return
    if summary.detail == "summary":
        omit_all_but(0, {})
        yield {}
        return
    stand_ins = {key: "{}" for key in keys.EXTENDERS.values() if key in extras}
    small = {
        key: value for key, value in extras.items() if len(value) <= limits.compact // _EXTRAS_PER_COMPACT
    }
    if summary.nodes_hidden:  # An extender's replies name every node that it was asked about.
        rows, small = own_rows(trace), {key: value for key, value in small.items() if key not in stand_ins}
    else:
        rows = telling_rows(trace, ranking)[:_MOST_SAMPLES]
    while True:
        omit_all_but(len(rows), small)
        yield stand_ins | small | tables(trace, rows, whole=False)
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
