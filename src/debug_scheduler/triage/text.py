"""A Triage or a WorkloadExplanation as lines for a terminal."""

import textwrap
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from debug_scheduler.explanation.text import Unwrapped, first_fix, render
from debug_scheduler.model.shell import shell_words
from debug_scheduler.model.text import printable
from debug_scheduler.model.words import capitalised, counted, listed, sentence
from debug_scheduler.triage.names import workload_kind
from debug_scheduler.triage.schema import STAGES, Finding, Spread, Triage, WorkloadExplanation

_HEADERS = ("PODS", "AGE", "NAMESPACE", "WORKLOAD", "CAUSE AND NEXT STEP")
_CAUSE_LINES = 6  # Under a row that is too wide for the terminal.
_MOST_FINDINGS = 4
_COLOURS = {"healthy": "green", "fits": "green", "stuck": "red"}


def render_triage(result: Triage, width: int) -> Iterator[RenderableType]:
    yield from _wrapped(result.verdict, width, style="bold red" if result.findings else "bold green")
    if result.findings:
        yield from _table(result.findings, width)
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
    if result.spread:
        yield Text()
        yield from _spread(result.spread, width)
    if pod:
        yield Text()
        command = shell_words("debug-scheduler", "explain", f"{pod.pod.namespace}/{pod.pod.name}")
        yield from render(pod, verbose=True) if verbose else [_more(command)]


def _table(findings: list[Finding], width: int) -> Iterator[Text]:
    rows = [(f"{f.count:,}", _age(f), _plain(f.namespace), _plain(_workload(f))) for f in findings]
    widths = [max(len(row[column]) for row in (_HEADERS, *rows)) for column in range(4)]

    def start(row: tuple[str, ...]) -> str:
        return f"{row[0]:>{widths[0]}}  " + "".join(f"{row[c]:<{widths[c]}}  " for c in (1, 2, 3))

    causes = [(_plain(_cause(each)), _plain(_next_step(each))) for each in findings]
    is_wide = len(start(_HEADERS)) + max(len(f"{cause} {step}") for cause, step in causes) <= width
    yield Text(start(_HEADERS) + _HEADERS[4] * is_wide, "bold")
    for row, (cause, step) in zip(rows, causes, strict=True):
        if is_wide:
            yield Text(f"{start(row)}{cause} {step}")
        else:
            yield Text(start(row).rstrip(), "bold")
            yield from map(Text, _shortened(cause, step, width))


def _shortened(cause: str, step: str, width: int) -> list[str]:
    """A long cause loses its end, so that the next step stays."""
    words, indent = cause.split(), " " * 6
    for count in range(len(words), 0, -1):
        text = " ".join([*words[:count], *["..."] * (count < len(words)), step])
        lines = _lines(text, width, indent, indent)
        if len(lines) <= _CAUSE_LINES or count <= 16:
            return lines
    return _lines(step, width, indent, indent)


def _finding(finding: Finding, width: int) -> Iterator[Text]:
    age = f", for {_age(finding)}" if finding.age_seconds is not None else ""
    label = f"{counted(finding.count, 'pod')} {STAGES[finding.stage]}{age}" if finding.count else "Cause"
    yield from _wrapped(sentence(f"{label}: {finding.cause}"), width, rest="  ", style="bold")
    for detail in finding.details:
        yield from _wrapped(detail, width, "  - ", "    ")
    if finding.next_step:
        yield from _wrapped(_next_step(finding), width, "  ", "        ")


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


def _cause(finding: Finding) -> str:
    prefix = "not created: " if finding.stage == "uncreated" else ""
    return sentence(prefix + finding.cause)


def _next_step(finding: Finding) -> str:
    return sentence(f"Next: {capitalised(finding.next_step)}") if finding.next_step else ""


def _workload(finding: Finding) -> str:
    others = f" +{finding.count - 1:,}" if finding.kind == "Pod" and finding.count > 1 else ""
    return f"{finding.kind.lower()}/{finding.name}{others}"


def _command(finding: Finding) -> str:
    is_known = workload_kind(finding.kind) is not None
    target = f"{finding.kind.lower()}/{finding.name}" if is_known else finding.pods[0]
    return shell_words("debug-scheduler", "explain", target, "-n", finding.namespace)


def _more(command: str) -> Unwrapped:
    return Unwrapped(f"More: {_plain(command)}", "dim")


def _age(finding: Finding) -> str:
    if (seconds := finding.age_seconds) is None:
        return "-"
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{seconds // size}{unit}" for unit, size in units if seconds >= 2 * size), f"{seconds}s")


def _plain(text: str) -> str:
    """A line break in users' text could pass for a line of ours."""
    return printable(text).replace("\n", "\\n")


def _lines(text: str, width: int, first: str, rest: str) -> list[str]:
    return textwrap.wrap(
        text, max(width, 20), initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _wrapped(text: str, width: int, first: str = "", rest: str = "", style: str = "") -> Iterator[Text]:
    return (Text(line, style) for line in _lines(_plain(text), width, first, rest))
