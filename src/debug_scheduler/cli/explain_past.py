"""`debug-scheduler explain` for a history."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from debug_scheduler.cli import output
from debug_scheduler.cli.asking_page import NotThere, ask_page
from debug_scheduler.cli.explain_many import ExplainFlags
from debug_scheduler.cli.scheduling import policies_for
from debug_scheduler.errors import UserError

if TYPE_CHECKING:
    from debug_scheduler.explanation.lookup import PodName
    from debug_scheduler.model.kinds import Kind
    from debug_scheduler.reports.history import PodHistory


def lives_in_file(flags: ExplainFlags, kind: Kind | None, asked: PodName) -> PodHistory:
    """`kind` is None for a pod."""
    from debug_scheduler.explanation.history.lives import lives_of_pod, lives_of_workload
    from debug_scheduler.explanation.history.moments import Moments
    from debug_scheduler.objects.history.reading import open_history

    with output.progress("Reading the history"), open_history(flags.source.files[0]) as history:
        moments = Moments(history, flags.config.choice, policies_for(flags.config))
        return lives_of_workload(moments, kind.name, asked) if kind else lives_of_pod(moments, asked)


def lives_on_page(url: str, kind: Kind | None, namespace: str, name: str) -> PodHistory | None:
    """Returns None if the page has no history."""
    from debug_scheduler.reports.history import PodHistory

    path = ["workloads", namespace, kind.name.lower(), name] if kind else ["pods", namespace, name]
    try:
        return ask_page(url, [*path, "history"], (), PodHistory)
    except NotThere:
        return None


def show_lives(result: PodHistory, output_format: str | None) -> None:
    from debug_scheduler.reports.history_text import render_lives

    if output_format:
        output.print_document(result, output_format)
    else:
        output.show(*render_lives(result))
    if any(life.state == "waiting" for life in result.lives):
        raise SystemExit(output.EXIT_PENDING)


def absent_then(file: str, at: float | None, asked: PodName, error: UserError) -> UserError:
    """Returns a better error for a pod that the history holds at other times."""
    from debug_scheduler.objects.history.reading import open_history
    from debug_scheduler.objects.history.times import local_time

    with open_history(file) as history:
        pods = [
            each for each in history.objects(kind="Pod", name=asked.name) if asked.may_be_in(each.namespace)
        ]
        moment = history.ended if at is None else at
        if not pods or any(each.began <= moment < each.ended for each in pods):
            return error
        nearest = min(pods, key=lambda each: min(abs(each.began - moment), abs(each.ended - moment)))
        began, ended = math.ceil(max(nearest.began, history.began)), min(nearest.ended, history.ended)
    return UserError(
        f"pod {nearest.namespace}/{nearest.name} did not exist at {local_time(moment)}, but from "
        f"{local_time(began)} to {local_time(ended)}. Give such a time with --at, or only -f to see its life."
    )
