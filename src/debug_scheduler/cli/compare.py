"""`debug-scheduler compare`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from debug_scheduler.cli import output, scheduling
from debug_scheduler.cli.config_options import ConfigOptions, version_value
from debug_scheduler.cli.options import CONFIG_FILE
from debug_scheduler.model.words import counted

if TYPE_CHECKING:
    from debug_scheduler.model.features import Features
    from debug_scheduler.model.version import Version
    from debug_scheduler.reports.comparison import Comparison, Side


@click.command("compare")
@click.option(
    "--baseline",
    type=CONFIG_FILE,
    metavar="FILE",
    help="The configuration to compare with. Without it, the snapshot's own or the defaults.",
)
@click.option(
    "--baseline-version",
    metavar="1.N",
    callback=version_value,
    help="The version of Kubernetes to compare with, before an upgrade to --kubernetes-version.",
)
@click.option("--reschedule", is_flag=True, help="Place running pods again too. Implied if none is pending.")
@scheduling.run_options
def command(
    baseline: Path | None, baseline_version: Version | None, reschedule: bool, run: scheduling.RunOptions
) -> None:
    """Schedule one workload under two configurations or versions, and show what differs.

    --config, --weight, --compact and --plugin describe the candidate. Without --config, the last three
    change the baseline. --kubernetes-version and --feature-gates hold for both sides, unless they are all
    that is given. Exits with 0, or with 2 on bad input.
    """
    from debug_scheduler.cli.compare_sides import Sides
    from debug_scheduler.whatif.comparison import changes_between, compare, with_causes

    if run.config == ConfigOptions() and baseline is None and baseline_version is None:
        raise click.UsageError(
            "Say what to compare: --config, --weight, --compact, --plugin, --baseline, "
            "--kubernetes-version, --feature-gates or --baseline-version."
        )
    sides = Sides(run, baseline, baseline_version, reschedule)
    features = [each.start.policy.settings.features for each in (sides.baseline, sides.candidate)]
    changes = changes_between(*features, configuration=sides.configurations_differ)
    with output.progress("Scheduling") as progress:
        shown = run.source.shown_namespace
        report = compare(sides.baseline, sides.candidate, namespace=shown, seed=run.seed, progress=progress)
        report = with_causes(report, changes, sides.with_only, seed=run.seed, progress=progress)
    output.warn(*report.warnings)
    if run.output_format:
        output.print_document(report, run.output_format)
    else:
        show_comparison(report, *features)


def _figures(side: Side, nodes: int) -> Iterator[tuple[str, object]]:
    yield "Pods scheduled", side.scheduled
    yield "Pods Pending", side.pending
    yield "Pods preempted", side.preempted
    yield f"Nodes used, of {nodes:,}", side.nodes_used
    for resource, share in side.utilisation.items():
        yield f"{resource} requested, mean of used nodes", f"{share.mean:.0f}%"
        yield f"{resource} requested, fullest node", f"{share.peak:.0f}%"
        yield f"{resource} requested, standard deviation", f"{share.deviation:.0f}%"
    yield "Most replicas on one node", side.most_replicas_on_a_node
    yield "Largest skew between zones", side.largest_zone_skew


def show_comparison(report: Comparison, baseline: Features, candidate: Features) -> None:
    from debug_scheduler.model.version_choice import describe, rules_line

    rules_differ = baseline != candidate
    before, after = (dict(_figures(side, report.nodes)) for side in (report.baseline, report.candidate))
    rows = [(label, before.get(label, "-"), after.get(label, "-")) for label in before | after]
    output.show(
        f"Baseline:  {report.baseline.name}" + f", on {describe(baseline)}" * rules_differ,
        f"Candidate: {report.candidate.name}" + f", on {describe(candidate)}" * rules_differ,
        *([] if rules_differ else [output.styled(rules_line(candidate), "dim")]),
        "",
        output.table(("", "BASELINE", "CANDIDATE"), rows, right=[1, 2]),
        "",
        output.styled(f"{len(report.moved):,} of {counted(report.pods, 'pod')} placed differently.", "bold"),
    )
    # Pods that gain or lose a node matter most.
    moved = sorted(report.moved, key=lambda move: bool(move.baseline and move.candidate))[:20]
    if moved:
        headers = ["NAMESPACE", "POD", "BASELINE", "CANDIDATE", *["CAUSE"] * rules_differ]
        moves = [
            (
                m.namespace,
                m.name,
                m.baseline or "Pending",
                m.candidate or "Pending",
                " or ".join(m.causes) or "several together",
            )
            for m in moved
        ]
        output.show(output.table(headers, [move[: len(headers)] for move in moves]))
    if len(moved) < len(report.moved):
        output.show(f"... and {len(report.moved) - len(moved):,} more; -o json lists them all.")
    if rules_differ and (
        causes := [(each.name, each.pods, each.text) for each in report.changes if each.pods]
    ):
        output.show("", output.table(("CAUSE", "PODS", "WHAT CHANGES"), causes, right=[1]))
