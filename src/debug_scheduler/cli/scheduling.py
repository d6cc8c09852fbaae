"""What the commands that schedule in memory share: their policy, what-if options and the table of pods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.config_options import ConfigOptions, config_options
from debug_scheduler.cli.options import Source, collected, output_option, seed_option, source_options
from debug_scheduler.cli.what_if_options import node_options, what_if_options
from debug_scheduler.model.version import NOT_FOUND, Origin
from debug_scheduler.model.words import counted
from debug_scheduler.simulator.node_changes import NodeChanges

if TYPE_CHECKING:
    from rich.text import Text

    from debug_scheduler.assembly import Policy
    from debug_scheduler.simulator.driver import PodResult
    from debug_scheduler.simulator.inputs import ClusterInput
    from debug_scheduler.simulator.start import Start

MOST_ROWS = 500
_STYLES = {"Scheduled": "green", "Pending": "red", "Gated": "yellow", "Preempted": "yellow"}

extenders_option = click.option(
    "--call-extenders",
    is_flag=True,
    help="Call the configuration's extenders, though never to bind. This may change a real cluster: "
    "some write during filter (HAMi assigns GPUs there).",
)


@dataclass(frozen=True)
class RunOptions:
    config: ConfigOptions
    seed: int | None
    output_format: str | None
    call_extenders: bool = False
    source: Source = field(default_factory=Source)
    changes: NodeChanges = field(default_factory=NodeChanges)


_COMMON = (extenders_option, seed_option, output_option)
run_options = collected("run", RunOptions, source_options, config_options, node_options, *_COMMON)
rehearsal_options = collected("run", RunOptions, source_options, config_options, what_if_options, *_COMMON)
plan_options = collected("run", RunOptions, source_options, config_options, seed_option, output_option)
replay_options = collected("run", RunOptions, config_options, *_COMMON)


def policy_for(
    config: ConfigOptions, snapshot: ClusterInput | None, call_extenders: bool, found: Origin = NOT_FOUND
) -> Policy:
    """`found` is the version of objects that are in no snapshot."""
    from debug_scheduler.api import load_policy
    from debug_scheduler.assembly import EXTENDERS_MAY_WRITE

    if config.path is None and snapshot and snapshot.scheduler_config:
        output.note("Using the scheduler configuration that came with the cluster or the files.")
    policy = load_policy(
        config.path,
        snapshot,
        knobs=config.knobs,
        features=config.choice.features(snapshot.origin if snapshot else found),
        plugins=config.plugins,
        call_extenders=call_extenders,
    )
    if policy.extenders:
        output.warn(EXTENDERS_MAY_WRITE)  # Now, before the first call.
    return policy


def policies_for(config: ConfigOptions) -> Callable[[ClusterInput], Policy]:
    """Returns what gives the policy for each moment of a history, whose own may change over time."""
    from debug_scheduler.api import load_policy

    loaded: dict[str, Policy] = {}

    def policy_at(given: ClusterInput) -> Policy:
        key = "" if config.path else repr((given.scheduler_config, given.origin))  # A file may be a pipe.
        if key not in loaded:
            features = config.choice.features(given.origin)
            loaded[key] = load_policy(
                config.path, given, knobs=config.knobs, features=features, plugins=config.plugins
            )
            output.warn(*loaded[key].settings.warnings)
        return loaded[key]

    return policy_at


def start_of(run: RunOptions, given: ClusterInput, policy: Policy) -> Start:
    """Returns the cluster to schedule on, and warns of what the changes to its nodes leave."""
    from debug_scheduler.model.kinds import NODE
    from debug_scheduler.simulator.start import Start

    start = Start.of(given, policy, run.changes)
    output.warn(*start.cluster.given.warnings)
    if not (start.store.all(NODE) or start.added):
        output.warn("there are no nodes; add them with another -f, or read the cluster's with --live")
    return start


def show_pods(
    results: Sequence[PodResult], columns: dict[str, Callable[[PodResult], str]], most: int = MOST_ROWS
) -> None:
    """A row for each pod, with some further columns; then who was preempted, and why pods have no node."""
    listed = results if len(results) <= most else sorted(results, key=lambda r: bool(r.node))[:most]
    rows = [
        (
            r.namespace,
            r.name,
            output.styled(r.state, _STYLES.get(r.state, "")),
            r.node or "-",
            *(c(r) for c in columns.values()),
        )
        for r in listed
    ]
    output.show(output.table(("NAMESPACE", "POD", "STATUS", "NODE", *columns), rows))
    if len(listed) < len(results):
        output.show(f"... and {len(results) - len(listed):,} more; -o json lists them all.")
    if preemptions := [f"{r.key} preempts {', '.join(r.victims)}" for r in results if r.victims]:
        output.show("", *preemptions[:most])
        if preemptions[most:]:
            output.show(f"... and {len(preemptions) - most:,} more preemptors.")
    by_message = defaultdict(list)
    for result in results:
        if result.message:
            by_message[result.message].append(result.key)
    for message, pods in list(by_message.items())[:most]:
        more = f" and {len(pods) - 3:,} more" if pods[3:] else ""
        output.show("", output.styled(f"{', '.join(pods[:3])}{more}:", "bold"), f"  {message}")


def rules_of(policy: Policy) -> Text:
    from debug_scheduler.model.version_choice import rules_line

    return output.styled(rules_line(policy.settings.features), "dim")


def tally(results: Sequence[PodResult]) -> str:
    scheduled = [result.node for result in results if result.node]
    parts = [f"{counted(len(scheduled), 'pod')} scheduled on {counted(len(set(scheduled)), 'node')}"]
    counts = {
        state: sum(result.state == state for result in results) for state in ("Pending", "Gated", "Deleted")
    }
    counts["preempted"] = sum(len(result.victims) for result in results)
    return ", ".join(parts + [f"{count:,} {state}" for state, count in counts.items() if count]) + "."
