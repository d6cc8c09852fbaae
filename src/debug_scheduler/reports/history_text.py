"""A pod's life for a terminal, in local time."""

from datetime import datetime

from rich.console import RenderableType
from rich.text import Text

from debug_scheduler.model.durations import lasting
from debug_scheduler.model.words import counted
from debug_scheduler.objects.history.times import local_time
from debug_scheduler.reports.explanation_text import Lines, item, line
from debug_scheduler.reports.history import Life, PodHistory, Span

_COLOURS = {"waiting": "red", "placed": "green", "ended": "default"}
_INDENT = 11


def render_lives(result: PodHistory) -> list[RenderableType]:
    lines = [line(result.verdict, style="bold"), Text()] if result.verdict else []
    for life in result.lives:
        lines += [*_life(life, is_one_of_several=len(result.lives) > 1), Text()]
    lines += (item("Note:", note, style="yellow") for note in result.notes)
    meaning = "Reconstructed lines come from running the scheduler's rules on the cluster as it was then. "
    has_any = any(step.reconstructed for life in result.lives for step in life.steps)
    return [*lines, line(f"{meaning * has_any}{reach_of(result.history, [])}", style="dim")]


def _life(life: Life, *, is_one_of_several: bool) -> Lines:
    if is_one_of_several:
        yield line(f"The pod with UID {life.uid}", style="dim")
    yield line(life.verdict, style=f"bold {_COLOURS[life.state]}")
    day = None
    for step in life.steps:
        moment = step.time.astimezone()
        if day != (day := f"{moment:%A %Y-%m-%d, %z}"):
            yield line(day, style="dim")
        texts = [step.recorded, *step.details]
        for index, text in enumerate(filter(None, texts)):
            yield line(text, _INDENT) if index else item(f"{moment:%H:%M:%S}", text, 2)
        if step.reconstructed:
            yield item("Reconstructed:", step.reconstructed, _INDENT, "cyan")


def reach_of(history: Span, gaps: list[Span]) -> str:
    missing = lasting(sum((gap.ended - gap.began).total_seconds() for gap in gaps))
    broken = f", with {counted(len(gaps), 'gap')} of {missing} in all" if gaps else ""
    return f"The history runs from {shown(history.began)} to {shown(history.ended)}{broken}."


def shown(moment: datetime) -> str:
    return local_time(moment.timestamp())
