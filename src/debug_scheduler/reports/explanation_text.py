"""An Explanation for a terminal: the answer first, then the evidence."""

import json
from collections.abc import Iterator, Sequence

from rich.console import Console, ConsoleOptions, RenderableType
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from debug_scheduler.model.text import clip, printable
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.words import capitalised, counted, listed, sentence
from debug_scheduler.reports.explanation import (
    Explanation,
    Filtering,
    Fix,
    Focus,
    IdleRule,
    Margin,
    NodeAnswer,
    Patch,
    Preemption,
    Problem,
    Ranking,
    Record,
)

Lines = Iterator[RenderableType]
_GROUPS, _RANKED, _FIXES = 5, 5, 3
_COLOURS = {"placed": "green", "fits": "green", "pending": "red", "error": "red", "uncreated": "red"}


def render(
    result: Explanation, *, history: bool = False, only_answers: bool = False, verbose: bool = False
) -> list[RenderableType]:
    """With `history` or `only_answers`, the rest of the evidence is left out."""
    sections = [_head(result, verbose), idle_lines(result.idle_rules), *map(_answer, result.answers)]
    if history:
        sections.append(_history(result))
    elif not only_answers:
        sections += _evidence(result, verbose)
    sections.append(_caveats(result))
    lines: list[RenderableType] = []
    for section in map(list, sections):
        lines += [Text(), *section] if section and lines else section
    return lines


def line(text: str, indent: int = 0, style: str = "") -> RenderableType:
    return Padding(_text(text, style), (0, 0, 0, indent), expand=False)


def _text(text: object, style: str = "") -> Text:
    """A line break in users' text could pass for a line of ours."""
    return Text(printable(str(text)).replace("\n", "\\n"), style, overflow="fold")


def item(label: str, text: str, indent: int = 0, style: str = "") -> RenderableType:
    """Wrapped lines hang under the text, not the label."""
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=len(label) < 30, overflow="fold")
    grid.add_column(overflow="fold")
    grid.add_row(_text(label, style), _text(text))
    return Padding(grid, (0, 0, 0, indent), expand=False)


def _head(result: Explanation, verbose: bool) -> Lines:
    yield line(result.verdict, style=f"bold {_COLOURS.get(result.state, 'yellow')}")
    yield from (item(label, text) for label, text in status_lines(result))
    if result.status and result.status.next_step:
        yield from _command(result)
    if result.ranking and result.ranking.margin and result.ranking.margin.points:
        yield line(result.ranking.margin.text)
    details = list(result.focus.details) if result.focus else []
    if verbose and result.filtering and not result.filtering.feasible and result.state != "preempting":
        details += [detail for cause in result.filtering.causes for detail in cause.details if not details]
    yield from map(line, dict.fromkeys(details))


def _evidence(result: Explanation, verbose: bool) -> Iterator[Lines]:
    if result.focus:
        yield _focus(result.focus)
    if result.ranking:
        yield _ranking(result.ranking, result.node)
    if result.preemption and result.preemption.victims:
        yield _evictions(result.preemption)
    yield _outlook(result)
    yield _fixes(result, verbose)
    if result.focus and not verbose:
        return
    if result.filtering:
        yield _causes(result.filtering, brief=bool(result.filtering.feasible))
    if result.record:
        yield _record(result.record)
        yield _outsiders(result.record, "a record", _objections(result.record))
    yield _outsiders(result, "a reconstruction", [])


def idle_lines(rules: Sequence[IdleRule]) -> Lines:
    for rule in rules:
        yield item("Warning:", rule.text, style="yellow")
        if rule.edit:
            yield line(f"{rule.edit} {rule.effect}", 9)
        yield from (Unwrapped(f"         {printable(command)}") for command in rule.commands)


def _focus(focus: Focus) -> Lines:
    by_details: dict[tuple[str, ...], list[str]] = {}
    for sample in focus.samples:
        by_details.setdefault(tuple(_details(sample.problems)), []).append(
            sample.name.removesuffix(focus.domain)
        )
    for details, names in by_details.items():
        if details:
            example = ", for example" if focus.count > len(focus.samples) else ""
            yield line(f"On {listed(names)}{example}:", style="bold")
            yield from (item("-", detail, 2) for detail in details)
    if focus.set_aside:
        parts = [f"{counted(each.count, 'node')} by {each.by}" for each in focus.set_aside]
        yield item("Ruled out:", f"{listed(parts, most=len(parts))}.", style="dim")


def _ranking(ranking: Ranking, own: str) -> Lines:
    nodes = [node for index, node in enumerate(ranking.nodes) if index < _RANKED or node.name == own]
    yield line("Ranking", style="bold")
    rows = [(str(node.rank), node.name, str(node.total)) for node in nodes]
    yield _table(("#", "NODE", "TOTAL"), rows, left=1)
    if ranking.scored > len(nodes):
        yield line(f"and {counted(ranking.scored - len(nodes), 'more node')}", 2, "dim")
    if ranking.margin and ranking.margin.plugins:
        yield Text()
        yield from _margin(ranking.margin, ranking)


def _margin(margin: Margin, ranking: Ranking | None = None) -> Lines:
    weights = ranking.weights if ranking else {}
    rows = [
        (
            f"{d.plugin} (x{weights[d.plugin]})" if (weights.get(d.plugin) or 1) > 1 else d.plugin,
            str(d.winner),
            str(d.other),
            f"{d.points:+}",
        )
        for d in margin.plugins
    ]
    yield _table(("WHERE THEY DIFFER", margin.winner, margin.other, "LEAD"), rows, left=0)


def _table(headers: tuple[str, ...], rows: Sequence[Sequence[str]], left: int) -> RenderableType:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for index, header in enumerate(headers):
        table.add_column(_text(header), justify="left" if index == left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    return Padding(table, (0, 0, 0, 2), expand=False)


def _causes(filtering: Filtering, *, brief: bool) -> Lines:
    if not filtering.causes:
        return
    first_only = " (a record has only each node's first failure)" if filtering.basis == "record" else ""
    yield line(f"Nodes that do not fit{first_only}", style="bold")
    if not filtering.groups or (brief and len(filtering.groups) > _GROUPS):
        for cause in filtering.causes[:_GROUPS]:
            yield item(f"{counted(cause.nodes, 'node')}:", cause.title, 2)
        return
    for group in filtering.groups[:_GROUPS]:
        titles = " + ".join(cause.title for cause in group.causes)
        yield item(
            f"{counted(group.count, 'node')}:",
            f"{titles} ({listed(group.nodes, group.count, 3 if group.count < 4 else 1)})",
            2,
            "bold",
        )
        samples = [] if brief else group.samples[: 1 if filtering.total > 6 else None]
        by_details: dict[tuple[str, ...], list[str]] = {}
        for sample in samples:
            by_details.setdefault(tuple(_details(sample.problems)), []).append(sample.name)
        for details, names in by_details.items():
            if details and group.count > len(names):
                yield line(f"on {listed(names)}{', for example' if group.count > len(samples) else ''}:", 4)
            yield from (item("-", detail, 4) for detail in details)
    if rest := filtering.ungrouped + sum(group.count for group in filtering.groups[_GROUPS:]):
        yield line(f"and {counted(rest, 'node')} with other causes; ask about one with --node", 2, "dim")


def _details(problems: list[Problem]) -> list[str]:
    return list(dict.fromkeys(detail for problem in problems for detail in problem.details))


def _evictions(preemption: Preemption) -> Lines:
    yield line(f"Preemption on {preemption.node}", style="bold")
    for victim in preemption.victims[:10]:
        frees = listed([f"{value} {name}" for name, value in victim.frees.items()])
        text = f"evicts {victim.pod} (priority {victim.priority}){f', freeing {frees}' if frees else ''}"
        yield item("-", text, 2)
    if preemption.victims[10:]:
        yield item("-", f"and {len(preemption.victims) - 10:,} more", 2)
    if preemption.broken_budgets:
        text = f"{listed(preemption.broken_budgets)}. A disruption budget does not stop preemption."
        yield item("Broken budget:", text, 2, "yellow")
    if preemption.why_node:
        yield item("Why that node:", preemption.why_node, 2)
        yield item(
            "Why those pods:" if preemption.victims[1:] else "Why that pod: ", preemption.why_victims, 2
        )


def _outlook(result: Explanation) -> Lines:
    if result.waiting:
        yield item("Will waiting help?", result.waiting.text, style="bold")
    if result.preemption and not result.preemption.victims:
        label = "Preemption:" if result.preemption.node else "Can it preempt?   "
        yield item(label, f"{'' if result.preemption.node else 'No. '}{result.preemption.text}", style="bold")


def _command(result: Explanation) -> Lines:
    if result.root_cause and result.root_cause.command:
        yield Unwrapped(f"  {printable(result.root_cause.command)}")


def _fixes(result: Explanation, verbose: bool) -> Lines:
    if step := own_next_step(result):
        yield item("Next step:", step, style="bold")
        yield from _command(result)
    if not result.fixes:
        return
    title = "To avoid the eviction" if result.state == "preempting" else "Fixes"
    yield line(f"{title} (each was checked in a simulation)", style="bold")
    shown = result.fixes if verbose else result.fixes[:_FIXES]
    for number, fix in enumerate(shown, 1):
        yield item(f"{number}.", capitalised("; and ".join(fix.changes)), 2)
        yield line(effect_of(fix, result), 5, "dim")
        if verbose or number == 1:
            yield from (Unwrapped(f"     {printable(command)}") for command in fix.commands)
    if not verbose and result.focus:
        more = f"{counted(len(result.fixes) - len(shown), 'more fix', 'more fixes')}, " * (
            shown != result.fixes
        )
        yield line(f"Add --verbose to see {more}all the commands and every node's causes.", style="dim")


def first_fix(result: Explanation) -> Lines:
    """What follows from the root cause's next step, if that is a fix that was tried."""
    if fix := result.next_fix:
        yield line(effect_of(fix, result), 2, "dim")
        yield from (Unwrapped(f"  {printable(command)}") for command in fix.commands)


class Unwrapped:
    """A command must stay on one line, or it could not be pasted."""

    def __init__(self, text: str, style: str = "none") -> None:
        self.plain, self._style = text, style

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        yield from (Segment(self.plain, console.get_style(self._style)), Segment.line())


def own_next_step(result: Explanation) -> str:
    """The root cause's next step, unless the first fix or the status says the same."""
    cause = result.root_cause
    if cause is None or not cause.next_step or result.next_fix or (result.status and result.status.next_step):
        return ""
    return sentence(capitalised(cause.next_step))


def effect_of(fix: Fix, result: Explanation) -> str:
    domain = result.focus.domain if result.focus else ""
    if fix.stuck == 1:
        outcome = "places the pod" if fix.opens else "leaves the pod unwanted"
    elif fix.solved < fix.stuck:
        outcome = f"places {fix.solved:,} of the {fix.stuck:,} stuck replicas"
    elif fix.opens:
        outcome = f"places {'both' if fix.stuck == 2 else f'all {fix.stuck:,}'} stuck replicas"
    else:
        outcome = "leaves no replica stuck"
    patches = [each for each in fix.patches if fix.commands and not each.makes_copy]
    effects = list(dict.fromkeys(map(_edit_of, patches)))[:3]
    has_nodes = 0 < fix.opens <= 3 and not fix.added_nodes
    effects += [] if has_nodes and fix.stuck == 1 else [outcome]
    sentences = [f"This {listed(effects, most=4)}."] if effects else []
    if has_nodes:
        nodes = sorted(name.removesuffix(domain) for name in fix.nodes)
        sentences.append(f"The pod then fits on {listed(nodes)}.")
    return " ".join([*sentences, *fix.cautions])


def _edit_of(patch: Patch) -> str:
    return f"{'edits' if patch.in_place else 'recreates'} {patch.kind} {patch.name}"


def _record(record: Record) -> Lines:
    if record.message:
        yield line(
            f"The scheduler's own words (a record{f', {record.time}' if record.time else ''})", style="bold"
        )
        yield line(clip(record.message, 2000), 2)


def _objections(record: Record) -> list[str]:
    return [
        f"{plugin} at {point}: {word}"
        for point, said in record.phases.items()
        for plugin, word in said.items()
        if word not in ("success", "") and word not in record.message
    ]


def _outsiders(source: Record | Explanation, basis: str, words: list[str]) -> Lines:
    replies = [
        f"extender {url}, {verb}: {json.dumps(reply, ensure_ascii=False)}"
        for verb, by_url in source.extenders.items()
        for url, reply in by_url.items()
    ]
    if others := [*words, *replies, *(f"{key}: {value}" for key, value in source.custom.items())]:
        yield line(f"From plugins and extenders ({basis})", style="bold")
        yield from (item("-", clip(text, 240), 2) for text in others[:12])


def _answer(answer: NodeAnswer) -> Lines:
    if answer.recorded:
        yield item("Then (record):", answer.recorded, style="bold")
        yield item("Now (reconstruction):", answer.text, style="bold")
    else:
        yield line(answer.text, style="bold")
    for problem in answer.problems:
        yield from (item("-", detail, 2) for detail in problem.details)
    if answer.margin:
        yield line(answer.margin.text, 2)
        if answer.margin.plugins:
            yield from _margin(answer.margin)


def _history(result: Explanation) -> Lines:
    if not result.history:
        yield line("No attempts are recorded on this pod.", style="bold")
        return
    yield line("Attempts (a record, oldest first)", style="bold")
    for number, attempt in enumerate(result.history, 1):
        yield item(f"{number}.", f"{attempt.time} {attempt.text}".strip(), 2)
        yield from (item("changed:", change, 5, "dim") for change in attempt.changes)


def _caveats(result: Explanation) -> Lines:
    by_reach: dict[str, list[str]] = {}
    for gap in map(Unseen.parse, result.unseen):  # An Explanation is a stored format, which holds the text.
        reach = f" (only outside namespace {gap.namespace})" if gap.namespace else ""
        by_reach.setdefault(reach, []).append(gap.kind)
    for reach, kinds in by_reach.items():
        yield item("Could not see:", ", ".join(kinds) + reach, style="yellow")
    for note in result.notes:
        yield item("Note:", note, style="yellow")
    yield line(f"{result.basis_text} {result.version_text}".strip(), style="dim")


def status_lines(result: Explanation) -> Iterator[tuple[str, str]]:
    """Yields the lines that go under the verdict, each as a label and its text."""
    if (status := result.status) is None:
        return
    yield from (("-", detail) for detail in status.details)
    yield from (("Warning:", risk) for risk in status.risks if risk not in result.verdict)
    if status.autoscaler:
        yield "Autoscaler:", status.autoscaler
    if status.next_step:
        yield "Next step:", sentence(capitalised(status.next_step))
