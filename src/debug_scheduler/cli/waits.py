"""`debug-scheduler waits`."""

from datetime import UTC, datetime

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.asking_page import ask_page, page_option
from debug_scheduler.cli.options import InputFile, Time, output_option
from debug_scheduler.errors import UserError


@click.command("waits")
@click.option(
    "-f",
    "--filename",
    "file",
    type=InputFile(),
    metavar="FILE",
    help="The history that `record FILE.db` keeps.",
)
@page_option
@click.option("-n", "--namespace", metavar="NAME", help="Only this namespace.")
@click.option("-A", "--all-namespaces", is_flag=True, help="All namespaces, which is the default.")
@click.option("--since", type=Time(), help="Only waits that lasted past this time, such as 22:00 or 8h.")
@click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, metavar="N", help="The table's rows."
)
@output_option
def command(
    file: str | None,
    scheduler_url: str | None,
    namespace: str | None,
    all_namespaces: bool,
    since: float | None,
    limit: int,
    output_format: str | None,
) -> None:
    """Rank workloads by how long their pods waited for a node, from a history.

    The main cause is what the scheduler said for most of that time. `explain POD -f FILE` follows it further.
    """
    from debug_scheduler.model.durations import lasting
    from debug_scheduler.reports.history import Waits
    from debug_scheduler.reports.history_text import reach_of

    namespace = None if all_namespaces else namespace
    if bool(file) == bool(scheduler_url):
        raise click.UsageError("Give either a history with -f, or its page with --scheduler-url.")
    if scheduler_url:
        query = [("namespace", namespace)] if namespace else []
        query += [("since", datetime.fromtimestamp(since, UTC).isoformat())] if since else []
        result = ask_page(scheduler_url, ["waits"], query, Waits)
    else:
        from debug_scheduler.explanation.history.waits import rank_waits
        from debug_scheduler.objects.history.database import is_history
        from debug_scheduler.objects.history.reading import open_history

        assert file is not None
        if not is_history(file):
            raise UserError(
                f"{file}: is missing, or is not a history; `debug-scheduler record FILE.db` keeps one"
            )
        with output.progress("Reading the history"), open_history(file) as history:
            result = rank_waits(history, since, namespace)
    if output_format:
        output.print_document(result, output_format)
        return
    output.show(output.styled(result.verdict, "bold"))
    rows = [
        (
            each.namespace,
            f"{each.kind.lower()}/{each.name}",
            f"{each.pods:,}",
            lasting(each.median_seconds),
            lasting(each.worst_seconds),
            f"{each.worst_since.astimezone():%a %H:%M}",
            each.worst_pod or "-",
            each.cause + f" ({each.still_waiting:,} still waiting)" * bool(each.still_waiting),
        )
        for each in result.workloads[:limit]
    ]
    if rows:
        headers = ("NAMESPACE", "WORKLOAD", "PODS", "MEDIAN", "WORST", "FROM", "WORST POD", "MAIN CAUSE")
        output.show("", output.table(headers, rows, right=(2, 3, 4)))
    if more := len(result.workloads) - len(rows):
        output.show(f"... and {more:,} more; raise --limit, or use -o json.")
    output.show("", output.styled(reach_of(result.history, result.gaps), "dim"))
