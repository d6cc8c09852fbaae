"""An attempt in the simulator's 13 keys, for all of its nodes or for some."""

from collections.abc import Iterable, Sequence

import numpy as np

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.keys import go_json
from debug_scheduler.config.catalog import Point
from debug_scheduler.framework.trace import Trace
from debug_scheduler.framework.verdicts import Screening
from debug_scheduler.model.durations import go_duration
from debug_scheduler.model.text import clip

_STATUS_KEYS = {
    keys.PRE_FILTER_STATUS: Point.PRE_FILTER,
    keys.PRE_SCORE: Point.PRE_SCORE,
    keys.RESERVE: Point.RESERVE,
    keys.PERMIT: Point.PERMIT,
    keys.PRE_BIND: Point.PRE_BIND,
    keys.BIND: Point.BIND,
}
_SHORT_MESSAGE = 400


def visited_rows(trace: Trace) -> list[int]:
    return [] if trace.screening is None else np.flatnonzero(trace.screening.codes >= 0).tolist()


def least_size(trace: Trace) -> int:
    """Bytes that the whole tables take at least, so that nobody renders them only to throw them away."""
    if trace.screening is None:
        return 0

    def row(plugins: Iterable[str], cell: str) -> int:
        return len(cell.join((*plugins, "")))

    size = int(np.count_nonzero(trace.screening.standing)) * row(trace.filters, '"":"passed",')
    size += 2 * len(trace.scored) * row(trace.scores, '"":"0",')
    for _, (plugin, _), count in trace.screening.tally():
        size += count * row(_up_to_failure(trace.filters, plugin, ""), '"":"",')
    return size


def own_rows(trace: Trace) -> list[int]:
    """Returns the row of the node that was chosen or nominated for the pod, if there is one."""
    if trace.nominated and trace.nominated in trace.names:
        return [trace.names.index(trace.nominated)]
    return [] if trace.selected is None else [trace.selected]


def telling_rows(trace: Trace, ranking: Sequence[int]) -> list[int]:
    """The most telling nodes first: the chosen one, a sample of each failure, and the runners-up."""
    rows = own_rows(trace)
    best = trace.scored[list(ranking)].tolist()
    rows += best[:2]
    if trace.screening is not None:
        samples: dict[tuple[str, str], int] = {}
        for code, failure, _ in sorted(trace.screening.tally(), key=lambda entry: -entry[2]):
            cause = failure.plugin, failure.rejection.message
            if cause not in samples:
                samples[cause] = int((trace.screening.codes == code).argmax())
        rows += _new_reasons_first(trace.screening, list(samples.values()))
    return list(dict.fromkeys(rows + best[2:]))


def _new_reasons_first(screening: Screening, rows: list[int]) -> list[int]:
    """Failures that only recombine reasons already shown are the first to go when space is short."""
    seen: set[str] = set()
    first: list[int] = []
    rest: list[int] = []
    for row in rows:
        failure = screening.at(row)
        codes = {reason.code for reason in failure.rejection.reasons} if failure else set()
        (rest if codes <= seen else first).append(row)
        seen |= codes
    return first + rest


def tables(trace: Trace, rows: Sequence[int], *, whole: bool) -> dict[str, str]:
    """Unless `whole`, long messages are clipped and PreFilter's node sets keep only these rows."""
    names = [trace.names[row] for row in rows]

    def shown(message: str) -> str:
        return message if whole or len(message) < _SHORT_MESSAGE // 4 else clip(message, _SHORT_MESSAGE)

    verdicts, rejected = {}, {}
    wordings = trace.wordings
    by_code: dict[int, dict[str, str]] = {0: dict.fromkeys(trace.filters, keys.PASSED)}
    codes = [] if trace.screening is None else trace.screening.codes[list(rows)].tolist()
    for row, name, code in zip(rows, names, codes, strict=False):
        if code > 0 and trace.screening is not None:
            plugin, rejection = trace.screening.failures[code - 1]
            if wordings and (worded := wordings.get(rejection)):
                by_code[code] = _up_to_failure(trace.filters, plugin, shown(worded.texts[worded.codes[row]]))
            elif code not in by_code:
                by_code[code] = _up_to_failure(trace.filters, plugin, shown(rejection.message))
            rejected[name] = {trace.nominator: keys.VICTIM} if name == trace.nominated else {}
        if by_code.get(code):
            verdicts[name] = by_code[code]
    raw, final = _scores(trace, rows)
    node_sets = {
        p: sorted(nodes if whole else nodes.intersection(names)) for p, nodes in trace.node_sets.items()
    }
    return {
        **{
            key: go_json({plugin: shown(status) for plugin, status in trace.statuses[point].items()})
            if point in trace.statuses
            else "{}"
            for key, point in _STATUS_KEYS.items()
        },
        keys.PRE_FILTER: go_json(node_sets),
        keys.FILTER: go_json(verdicts),
        keys.POST_FILTER: go_json(rejected) if trace.post_filtered else "{}",
        keys.SCORE: go_json(raw),
        keys.FINAL_SCORE: go_json(final),
        keys.PERMIT_TIMEOUT: go_json({plugin: go_duration(s) for plugin, s in trace.permit_timeouts.items()}),
        keys.SELECTED_NODE: "" if trace.selected is None else trace.names[trace.selected],
    }


def _up_to_failure(filters: tuple[str, ...], plugin: str, message: str) -> dict[str, str]:
    if plugin not in filters:  # An extender's verdict has its own key.
        return dict.fromkeys(filters, keys.PASSED)
    return dict.fromkeys(filters[: filters.index(plugin)], keys.PASSED) | {plugin: message}


def _scores(trace: Trace, rows: Sequence[int]) -> tuple[dict[str, dict[str, str]], dict[str, dict[str, str]]]:
    if not trace.scores or trace.screening is None:
        return {}, {}
    scored = [row for row in rows if trace.screening.standing[row]]
    positions = trace.scored.searchsorted(scored)
    raw: dict[str, dict[str, str]] = {trace.names[row]: {} for row in scored}
    final: dict[str, dict[str, str]] = {name: {} for name in raw}
    for plugin, (before, after, weight) in trace.scores.items():
        for cells, score in zip(raw.values(), before[positions].tolist(), strict=True):
            cells[plugin] = f"{score}"
        for cells, score in zip(final.values(), after[positions].tolist(), strict=True):
            cells[plugin] = f"{score * weight}"
    return raw, final
