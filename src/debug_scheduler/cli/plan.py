"""`debug-scheduler plan`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from debug_scheduler.cli import output, scheduling
from debug_scheduler.model.words import capitalised, counted, sentence, shell_words

if TYPE_CHECKING:
    from debug_scheduler.reports.plan import Plan


@click.command("plan")
@click.option(
    "--remove",
    "removes",
    is_flag=True,
    help="Find the nodes that could be removed, and why the others must stay.",
)
@click.option(
    "--pool-label", metavar="KEY", help="The label that names a node's pool, if it is not a well-known one."
)
@scheduling.plan_options
def command(removes: bool, pool_label: str | None, run: scheduling.RunOptions) -> None:
    """Show the room by pool and zone, and which nodes to add for the Pending pods.

    Every plan is checked by running it, as `simulate` would. A cluster is only read.

    Exits with 0, with 1 if a pod is left that no new node would help, and with 2 on bad input.
    """
    from debug_scheduler.whatif.planning.plan import plan

    snapshot = run.source.load(run.config.choice)
    policy = scheduling.policy_for(run.config, snapshot, call_extenders=False)
    output.warn(*policy.warnings)
    start = scheduling.start_of(run, snapshot, policy)
    with output.progress("Planning") as progress:
        result = plan(start, removes=removes, pool_label=pool_label, seed=run.seed, progress=progress)
    if run.output_format:
        output.print_document(result, run.output_format)
    else:
        _show(result)
        output.show("", scheduling.rules_of(policy))
    if result.unhelped or any(each.doubt for each in result.added_nodes):
        sys.exit(output.EXIT_PENDING)


def _show(result: Plan) -> None:
    from debug_scheduler.reports import plan_text as text
    from debug_scheduler.reports.verdict_text import render_problem

    output.show(output.styled(result.headline, "bold"))
    if result.room:
        rooms = output.table(text.ROOM_HEADERS, text.room_rows(result), right=[2, 4, 5, 6, 7])
        output.show("", rooms, *text.too_large(result.room))
    if result.add:
        output.show(
            "", output.table(("ADD", "POOL", "ZONE", "LIKE", "FOR"), text.addition_rows(result), right=[0])
        )
        flags = " ".join(shell_words("--add-node", f"{each.like}:{each.count}") for each in result.add)
        output.show(f"Checked in {counted(result.runs, 'run')} of: simulate {flags}")
        if sum(each.count for each in result.add) > 1 and result.runs > 1:
            output.show("In half of the runs, the nodes joined one at a time.")
    for problem in result.unhelped:
        output.show("", *render_problem(problem, result.runs))
    if result.remove:
        output.show(
            "",
            output.table(("COULD GO", "POOL", "ZONE", "PODS"), map(text.node_row, result.remove), right=[3]),
        )
        output.show(f"Checked in {counted(result.runs, 'run')} of a drain of them all.")
        output.show(*dict.fromkeys(sentence(capitalised(each.why)) for each in result.remove if each.why))
    if result.keep:
        rows = [(*text.node_row(each), each.why) for each in result.keep]
        output.show("", output.table(("STAYS", "POOL", "ZONE", "PODS", "BECAUSE"), rows, right=[3]))
    if result.unchecked:
        output.show("", *(f"Not checked: {each.what}: {each.why}." for each in result.unchecked))
