"""The command line. A command's module is imported only when it is used, so `--help` is instant."""

import atexit
import gc
import importlib
from typing import Any

import click

from debug_scheduler.documents.secrets import public_text
from debug_scheduler.errors import UserError
from debug_scheduler.model.text import printable

# Each name is a module of this package with a click command called `command`.
_COMMANDS = {
    "run": "Run the scheduler against a cluster.",
    "explain": "Say why a pod is Pending, or why it is on its node.",
    "waits": "Rank workloads by how long their pods waited.",
    "simulate": "Rehearse manifests, a rollout, a drain or an outage.",
    "plan": "Say which nodes to add, and which could be removed.",
    "compare": "Show what another configuration would change.",
    "capacity": "Count how many more replicas fit.",
    "snapshot": "Export what scheduling reads from a cluster.",
    "record": "Keep a cluster's history, or record its changes.",
    "replay": "Schedule a recording's pods again.",
    "config": "Check, convert, show and apply configuration.",
    "ui": "Browse decisions in a web page, read-only.",
    "sandbox": "Start a local cluster to play in.",
}


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise _BadInput(printable(public_text(str(error)))) from None
        except MemoryError:
            pass  # Leaving this block frees what was being built.
        raise _BadInput("the input does not fit in the memory that this process may use")


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="debug-scheduler")
def main() -> None:
    """A Kubernetes scheduler that shows its work."""
    gc.set_threshold(50_000, 50)  # Python's defaults spend a tenth of a command on young objects.
    atexit.register(gc.freeze)  # And another twentieth on collecting what the process is about to give up.
