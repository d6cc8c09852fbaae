"""The flags that change nodes."""

import click

from debug_scheduler.cli.options import collected
from debug_scheduler.simulator.node_changes import NodeChanges

_NODES = (
    click.option(
        "--remove-node",
        "remove",
        multiple=True,
        metavar="NAME|SELECTOR",
        help="Delete nodes, and place their pods again. Repeatable.",
    ),
    click.option(
        "--add-node",
        "add",
        multiple=True,
        metavar="NAME|SELECTOR|FILE[:COUNT]",
        help="Add empty copies of a node, copies spread over a pool's zones, or a file's nodes. Repeatable.",
    ),
)
_DISRUPTIONS = (
    click.option(
        "--drain",
        multiple=True,
        metavar="NAME|SELECTOR",
        help="Cordon nodes, and evict their pods within the budgets. Repeatable.",
    ),
    click.option(
        "--force", is_flag=True, help="With --drain: delete pods that nothing recreates, as kubectl does."
    ),
    click.option("--one-at-a-time", is_flag=True, help="Drain node after node, as a pool's upgrade does."),
    click.option(
        "--surge",
        type=click.IntRange(0, 10_000),
        default=0,
        metavar="N",
        help="With --one-at-a-time: replace the nodes, with N new ones ready ahead of each drain.",
    ),
    click.option(
        "--outage",
        multiple=True,
        metavar="NAME|SELECTOR",
        help="Make nodes unreachable and leave them in place, as a real failure does. Repeatable.",
    ),
)

node_options = collected("changes", NodeChanges, *_NODES)
what_if_options = collected("changes", NodeChanges, *_NODES, *_DISRUPTIONS)
