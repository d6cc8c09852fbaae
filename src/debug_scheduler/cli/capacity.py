"""`debug-scheduler capacity`."""

import sys

import click

from debug_scheduler.cli import output, scheduling
from debug_scheduler.model.words import counted

_MOST_NODES = 20


@click.command("capacity")
@click.argument("target", metavar="[KIND/NAME]", required=False)
@click.option(
    "--max",
    "most",
    type=click.IntRange(1, 150_000),
    default=10_000,
    show_default=True,
    metavar="N",
    help="Stop counting here.",
)
@scheduling.run_options
def command(target: str | None, most: int, run: scheduling.RunOptions) -> None:
    """Count how many more replicas of a workload or a pod fit, and say what stops the next.

    Name it as deployment/web, or not at all if there is only one. Other pending pods are placed first,
    and no pod is preempted for a replica.

    Exits with 0 if at least one more fits, 1 if none does, and 2 on bad input.
    """
    from debug_scheduler.objects.store import Ref
    from debug_scheduler.reports.headline import additions
    from debug_scheduler.whatif.capacity import capacity, find_target

    snapshot = run.source.load(run.config.choice)
    source = run.source
    namespace = (
        source.namespace if source.uses_cluster and not source.all_namespaces else source.shown_namespace
    )
    found = Ref.of(find_target(snapshot.store, target, namespace))
    policy = scheduling.policy_for(run.config, snapshot, run.call_extenders)
    start = scheduling.start_of(run, snapshot, policy)
    with output.progress("Scheduling") as progress:
        report = capacity(start, found, most=most, seed=run.seed, progress=progress)
    output.warn(*report.warnings)
    if run.output_format:
        output.print_document(report, run.output_format)
    else:
        what = f"{report.target.kind} {report.target.namespace}/{report.target.name}"
        is_exact = report.stop and report.stop.is_final
        amount = f"{'' if is_exact else 'at least '}{counted(report.more, 'more replica')}"
        output.show(output.styled(f"{what}: room for {amount} ({report.running:,} running).", "bold"))
        if (hpa := report.autoscaler) and hpa.fits is not None:
            asked = counted(hpa.max_replicas, "replica")
            room = "which fit" if hpa.fits else f"but only {report.running + report.more:,} fit"
            output.show(f"HorizontalPodAutoscaler {hpa.name} may ask for {asked}, {room}.")
        output.show(*(f"For them, {each}." for each in additions(report.added_nodes)))
        rows = list(report.nodes.items())
        if rows:
            output.show("", output.table(("NODE", "MORE"), rows[:_MOST_NODES], right=[1]))
        if rows[_MOST_NODES:]:
            output.show(f"... and {counted(len(rows) - _MOST_NODES, 'more node')}")
        output.show("", scheduling.rules_of(policy))
        if report.stop is None:
            output.show("Counting ended at --max.")
        else:
            ending = "The next is stopped" if report.stop.is_final else "Counting ended, and more may fit"
            output.show(f"{ending}: {report.stop.message}")
    if not report.more:
        sys.exit(output.EXIT_PENDING)
