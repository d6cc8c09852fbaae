"""Two nodes side by side, with figures of one basis, which is named."""

from typing import NamedTuple

from debug_scheduler.explanation.ranking import Scoreboard
from debug_scheduler.reports.explanation import Explanation, Margin, RankedNode, Ranking
from debug_scheduler.web.scores import margin_of


class Pair(NamedTuple):
    names: list[str]
    basis: str
    ranked: dict[str, RankedNode]
    plugins: list[str]
    margin: Margin | None
    verdicts: dict[str, dict[str, str]]  # By node, then filter.
    checked_now: list[str]  # The nodes whose verdicts are not in the record.


def pair_of(
    asked: list[str],
    result: Explanation,
    ranking: Ranking | None,
    today: Scoreboard | None,
    *,
    is_supposed: bool,
) -> Pair | None:
    """`today` is given where the record lacks a node that was asked about."""
    rows = {row.name: row.filters for row in result.filtering.rows} if result.filtering else {}
    ranked = {node.name: node for node in ranking.nodes} if ranking else {}
    names = list(dict.fromkeys([*asked, *ranked, *rows]))[:2]
    if not names:
        return None
    source = ranking or result.filtering
    basis = "as recorded" if source and source.basis == "record" else "as of now"
    plugins = list(ranking.weights) if ranking else []
    if today and (lacking := [name for name in names if name not in ranked and name in today.names]):
        ranked = {name: today.ranked(today.names.index(name)) for name in names if name in today.names}
        plugins, basis = (
            list(today.weights),
            f"as of now, since the record has no scores for {' or '.join(lacking)}",
        )
    if len(both := [ranked[name].scores for name in names if name in ranked]) == 2:
        plugins.sort(key=lambda each: -abs(both[0][each].weighted - both[1][each].weighted))
    checked_now = []
    for answer in result.answers:
        if answer.name not in rows and answer.fits is not None and result.filtering:
            failed = {problem.plugin: problem.message for problem in answer.problems}
            rows[answer.name] = {name: failed.get(name, "passed") for name in result.filtering.filters}
            checked_now += [answer.name] * (answer.basis != result.filtering.basis)
    basis = f"With the weights that you are trying; otherwise {basis}" if is_supposed and plugins else basis
    return Pair(
        names, basis, ranked, plugins, margin_of([ranked.get(name) for name in names]), rows, checked_now
    )
