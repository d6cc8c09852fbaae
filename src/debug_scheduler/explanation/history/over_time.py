"""Counts the pods that waited in each slice of a history, by their recorded cause."""

from collections import Counter
from typing import NamedTuple

from debug_scheduler.explanation.history.waits import BRIEF_SECONDS, causes_of
from debug_scheduler.objects.history.reading import History, Period

SLICES, MOST_CAUSES, OTHER = 96, 6, "other causes"


class Slice(NamedTuple):
    period: Period
    waiting: Counter[str]  # A pod counts once, under the cause that it had longest in this slice.
    moment: float | None  # A recorded one, during the slice's longest wait if it has any.
    has_gap: bool


def waiting_over_time(history: History, since: float) -> tuple[list[str], list[Slice]]:
    """Returns the causes, the commonest first, and the slices."""
    began = min(max(since, history.began), history.ended)
    width = max(history.ended - began, 1e-3) / SLICES
    periods = [Period(began + index * width, began + (index + 1) * width) for index in range(SLICES)]
    counts = [Counter[str]() for _ in periods]
    longest: dict[int, Period] = {}
    for _, waits in history.waits(began, None):
        own: dict[int, tuple[float, str]] = {}
        for wait in waits:
            whole = Period(max(wait.began, began), min(wait.ended, history.ended))
            if whole.seconds <= 0 or (wait.state == "untried" and whole.seconds < BRIEF_SECONDS):
                continue
            cause = "; ".join(title for _, title in causes_of(wait.state, wait.message))
            first, last = (min(int((each - began) / width), SLICES - 1) for each in whole)
            for index in range(first, last + 1):
                part = _overlap(whole, periods[index])
                own[index] = max(own.get(index, (0, "")), (part.seconds, cause))
                if index not in longest or part.seconds > longest[index].seconds:
                    longest[index] = part
        for index, (_, cause) in own.items():
            counts[index][cause] += 1
    causes = [cause for cause, _ in sum(counts, Counter()).most_common()]
    slices = []
    for index, (period, count) in enumerate(zip(periods, counts, strict=True)):
        if rare := sum(count.pop(cause, 0) for cause in causes[MOST_CAUSES:]):
            count[OTHER] = rare
        parts = (
            _overlap(around, each)
            for around in (longest.get(index, period), period)
            for each in history.periods
        )
        moment = next((each.began + each.seconds / 2 for each in parts if each.seconds > 0), None)
        slices.append(
            Slice(period, count, moment, any(_overlap(period, gap).seconds > 0 for gap in history.gaps))
        )
    return [*causes[:MOST_CAUSES], *[OTHER] * bool(causes[MOST_CAUSES:])], slices


def _overlap(one: Period, other: Period) -> Period:
    return Period(max(one.began, other.began), min(one.ended, other.ended))
