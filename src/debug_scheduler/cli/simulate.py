"""`debug-scheduler simulate`."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from debug_scheduler.cli import output, scheduling
from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.words import counted

if TYPE_CHECKING:
    from debug_scheduler.assembly import Policy
    from debug_scheduler.reports.verdict import Verdict
    from debug_scheduler.whatif.simulation import Simulation

_REASONS = ("preemption", "budget", "unchecked")
_ROWS_UNDER_A_VERDICT = 20
_REMOVAL_IS_NO_OUTAGE = (
    "--remove-node deletes the Nodes and waits for no budget. A failed node stays, and still counts for "
    "spreading: use --outage for that, and --drain for maintenance"
)


def _reasons(ctx: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> frozenset[str]:
    given = [word.strip() for value in values for word in value.split(",")]
    for word in given:
        if word not in _REASONS:
            raise click.BadParameter(f"expected some of {','.join(_REASONS)}, got {word!r}")
    return frozenset(given)


def _reports(ctx: click.Context, parameter: click.Parameter, paths: tuple[Path, ...]) -> tuple[Path, ...]:
    for path in paths:
        if path.suffix.lower() not in (".md", ".xml", ".json"):
            raise click.BadParameter(f"expected a name that ends in .md, .xml or .json, got {str(path)!r}")
    return paths


@click.command("simulate")
@scheduling.rehearsal_options
@click.option(
    "--fail-on",
    multiple=True,
    metavar=",".join(_REASONS),
    callback=_reasons,
    help="Also exit with 1 if a pod is preempted, a budget is broken, or something is not checked.",
)
@click.option("--changed-only", is_flag=True, help="Leave pods that were already stuck out of the verdict.")
@click.option(
    "--allow-unchecked",
    "allowed",
    multiple=True,
    metavar="KIND[/NAME]",
    help="Accept that these objects, which could make pods, are not simulated. Repeatable.",
)
@click.option(
    "--report",
    "reports",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    callback=_reports,
    help="Also write the verdict, as Markdown (.md), JUnit (.xml) or JSON (.json). Repeatable.",
)
@click.option("--verdict", "wants_verdict", is_flag=True, help="Print the verdict as JSON, or as -o says.")
def command(
    run: scheduling.RunOptions,
    fail_on: frozenset[str],
    changed_only: bool,
    allowed: tuple[str, ...],
    reports: tuple[Path, ...],
    wants_verdict: bool,
) -> None:
    """Rehearse a change in memory, on files, a cluster, or files on top of a cluster.

    Workloads get their pods, within quotas, and a changed one is rolled out step by step. Then come
    --outage and --drain. A cluster is asked for a dry run, and stores nothing. With -o, the result is a v1
    List of the pods as the scheduler would leave them, annotations included, but without environment values,
    commands and arguments.

    Exits with 0 if it gets through, 1 if it stalls or may stall, and 2 on bad input.
    """
    from debug_scheduler.annotations.rendering import SizeLimits
    from debug_scheduler.explanation.rehearsal.judging import idle_rule_warnings, judge
    from debug_scheduler.reports.headline import server_caveat
    from debug_scheduler.simulator.driver import NO_ANNOTATIONS
    from debug_scheduler.simulator.runs import Gate, Runs
    from debug_scheduler.whatif.simulation import simulation_of

    given = run.source.load(run.config.choice, run.changes)
    policy = scheduling.policy_for(run.config, given, run.call_extenders)
    start = scheduling.start_of(run, given, policy)
    if start.removed:
        output.warn(_REMOVAL_IS_NO_OUTAGE)
    namespace, prints_list = run.source.shown_namespace, bool(run.output_format) and not wants_verdict
    limits = SizeLimits() if prints_list else NO_ANNOTATIONS
    with output.progress("Scheduling") as progress:
        words = tuple(word.strip() for each in allowed for word in each.split(","))
        gate = Gate(fail_on, changed_only, namespace, words)
        runs = Runs(start, gate, seed=run.seed, limits=limits, progress=progress)
        verdict = judge(runs, explains=False)
        is_plain = not wants_verdict and _is_plain(verdict)
        if reports or not (is_plain or prints_list):
            verdict = judge(runs, seed=run.seed)
    whole = simulation_of(runs.shown[0])
    verdict.warnings = idle_rule_warnings(runs, run.seed)
    output.warn(*whole.warnings, *verdict.warnings)
    shown = replace(whole, pods=tuple(pod for pod in whole.pods if namespace in (None, pod.namespace)))
    if hidden := len(whole.pods) - len(shown.pods):
        output.note(f"Not shown: {counted(hidden, 'pod')} in other namespaces; -A shows all.")
    if wants_verdict:
        output.print_document(verdict, run.output_format or "json")
    elif run.output_format:
        if not is_plain:
            output.note(verdict.headline)
        output.print_document(shown.to_list(), run.output_format)
    else:
        _show(None if is_plain else verdict, shown, policy)
        if is_plain and (caveat := server_caveat(verdict)):
            output.show(f"{caveat}.")
    for path in reports:
        _write(path, verdict)
    if not verdict.passes:
        sys.exit(output.EXIT_PENDING)


def _write(path: Path, verdict: Verdict) -> None:
    from debug_scheduler.reports.verdict_files import FORMATS

    try:
        path.write_text(FORMATS[path.suffix.lower()](verdict), encoding="utf-8", errors="replace")
    except OSError as error:
        raise UserError(f"{path}: cannot be written: {error.strerror}") from None


def _is_plain(verdict: Verdict) -> bool:
    """Whether the table of pods says it all."""
    nodes = verdict.nodes
    return not (
        verdict.outcome == "mayFail"
        or any(reason != "stall" for reason in verdict.reasons)
        or any(each.stage != "unscheduled" or not each.counts for each in verdict.problems)
        or any(kinds.BY_NAME.get(each.kind) not in kinds.DECIDING for each in verdict.problems)
        or any((verdict.rollouts, nodes.drained, nodes.lost, verdict.broken_budgets, verdict.preempted))
        or any((verdict.unchecked, verdict.absent_kinds, verdict.notes, verdict.deleted, verdict.added_nodes))
    )


def _show(verdict: Verdict | None, simulation: Simulation, policy: Policy) -> None:
    from debug_scheduler.reports.verdict_text import render_verdict

    if verdict:
        output.show(*render_verdict(verdict), *[""] * bool(simulation.pods))
    if simulation.pods:
        is_brief = verdict and (verdict.rollouts or verdict.nodes.drained or verdict.nodes.lost)
        scheduling.show_pods(simulation.pods, {}, _ROWS_UNDER_A_VERDICT if is_brief else scheduling.MOST_ROWS)
        output.show("", scheduling.rules_of(policy), scheduling.tally(simulation.pods))
    elif verdict is None:
        output.show("No pod is waiting for a node.")
