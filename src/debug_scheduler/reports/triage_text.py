"""A Triage or a WorkloadExplanation as lines for a terminal."""

import textwrap
from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from debug_scheduler.model import kinds
from debug_scheduler.model.text import printable
from debug_scheduler.model.words import capitalised, counted, listed, sentence, shell_words
from debug_scheduler.reports.explanation_text import Unwrapped, first_fix, idle_lines, render
from debug_scheduler.reports.triage import STAGES, Spread, StuckGroup, Triage, WorkloadExplanation

_HEADERS = ("PODS", "AGE", "NAMESPACE", "WORKLOAD", "CAUSE AND NEXT STEP")
_MOST_FINDINGS = 4
_COLOURS = {"healthy": "green", "fits": "green", "stuck": "red"}


def render_triage(result: Triage, width: int) -> Iterator[RenderableType]:
    yield from _wrapped(result.verdict, width, style="bold red" if result.findings else "bold green")
    if result.findings:
        yield _table(result.findings)
    by_command: dict[str, list[str]] = {}
    for each in (each for each in result.findings if each.command):
        by_command.setdefault(each.command, []).append(_workload(each))
    for command, workloads in by_command.items():
        yield from _wrapped(f"The command for {listed(workloads)}:", width)
        yield Unwrapped(f"  {_plain(command)}")
    for note in result.notes:
        yield from _wrapped(note, width, style="dim")
    if result.findings:
        yield _more(_command(result.findings[0]))


def render_workload(result: WorkloadExplanation, width: int, *, verbose: bool) -> Iterator[RenderableType]:
    yield from _wrapped(result.verdict, width, style=f"bold {_COLOURS.get(result.state, 'yellow')}")
    for fact in (*result.facts, *result.notes):
        yield from _wrapped(fact, width)
    shown, pod = result.findings if verbose else result.findings[:_MOST_FINDINGS], result.pod
    for finding in shown:
        yield Text()
        yield from _finding(finding, width)
        if (
            pod
            and pod.root_cause
            and pod.root_cause.next_step == finding.next_step
            and pod.pod.name in finding.pods
        ):
            yield from first_fix(pod)
    if more := len(result.findings) - len(shown):
        yield from _wrapped(f"And {counted(more, 'more cause')}, which --verbose lists.", width, style="dim")
    if result.idle_rules:
        yield Text()
        yield from idle_lines(result.idle_rules)
    if result.spread:
        yield Text()
        yield from _spread(result.spread, width)
    if pod:
        yield Text()
        command = shell_words("debug-scheduler", "explain", f"{pod.pod.namespace}/{pod.pod.name}")
        yield from render(pod, verbose=True) if verbose else [_more(command)]


def _table(findings: list[StuckGroup]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in _HEADERS:
        table.add_column(header, justify="right" if header == "PODS" else "left", overflow="fold")
    for each in findings:
        cells = (
            f"{each.count:,}",
            _age(each),
            each.namespace,
            _workload(each),
            f"{_cause(each)} {_next_step(each)}",
        )
        table.add_row(*(Text(_plain(cell)) for cell in cells))
    return table


def _finding(finding: StuckGroup, width: int) -> Iterator[RenderableType]:
    age = f", for {_age(finding)}" if finding.age_seconds is not None else ""
    label = f"{counted(finding.count, 'pod')} {STAGES[finding.stage]}{age}" if finding.count else "Cause"
    yield from _wrapped(sentence(f"{label}: {finding.cause_text}"), width, rest="  ", style="bold")
    for detail in finding.details:
        yield from _wrapped(detail, width, "  - ", "    ")
    if finding.next_step:
        yield from _wrapped(_next_step(finding), width, "  ", "        ")
    if finding.command:
        yield Unwrapped(f"  {_plain(finding.command)}")


def _spread(spread: Spread, width: int) -> Iterator[Text]:
    nodes = [f"{name} ({count:,})" for name, count in spread.nodes.items()]
    most = max(spread.nodes.values())
    where = listed(nodes) if most > 1 or len(nodes) == 1 else "one on each"
    yield from _wrapped(f"On {counted(len(nodes), 'node')}: {where}", width, rest="  ")
    if spread.zones:
        zones = [f"{zone} ({count:,})" for zone, count in spread.zones.items()]
        yield from _wrapped(f"By zone: {listed(zones, most=6)}", width, rest="  ")
    for reason in spread.reasons:
        yield from _wrapped(reason, width, "  - ", "    ")


def _cause(finding: StuckGroup) -> str:
    prefix = "not created: " if finding.stage == "uncreated" else ""
    return sentence(prefix + finding.cause_text)


def _next_step(finding: StuckGroup) -> str:
    return sentence(f"Next: {capitalised(finding.next_step)}") if finding.next_step else ""


def _workload(finding: StuckGroup) -> str:
    others = f" +{finding.count - 1:,}" if finding.kind == "Pod" and finding.count > 1 else ""
    return f"{finding.kind.lower()}/{finding.name}{others}"


def _command(finding: StuckGroup) -> str:
    is_read = finding.kind != "Pod" and (finding.kind in kinds.BY_NAME or not finding.pods)
    target = f"{finding.kind.lower()}/{finding.name}" if is_read else next(iter(finding.pods), finding.name)
    return shell_words("debug-scheduler", "explain", target, "-n", finding.namespace)


def _more(command: str) -> Unwrapped:
    return Unwrapped(f"More: {_plain(command)}", "dim")


def _age(finding: StuckGroup) -> str:
    if (seconds := finding.age_seconds) is None:
        return "-"
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{seconds // size}{unit}" for unit, size in units if seconds >= 2 * size), f"{seconds}s")


def _plain(text: str) -> str:
    """A line break in users' text could pass for a line of ours."""
    return printable(text).replace("\n", "\\n")


def _wrapped(text: str, width: int, first: str = "", rest: str = "", style: str = "") -> Iterator[Text]:
    lines = textwrap.wrap(
        _plain(text), max(width, 20), initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
    return (Text(line, style) for line in lines)
