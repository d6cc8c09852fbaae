"""`debug-scheduler sandbox`."""

from __future__ import annotations

import contextlib
import shlex
import shutil
import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from debug_scheduler.cli.config_options import ConfigOptions, config_options
from debug_scheduler.model.text import printable

if TYPE_CHECKING:
    from debug_scheduler.sandbox.sandbox import Sandbox


@click.command("sandbox")
@click.option(
    "--nodes",
    type=click.IntRange(0, 10_000),
    default=3,
    show_default=True,
    metavar="N",
    help="How many stand-in nodes to start with.",
)
@click.option(
    "--servers",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="A folder with etcd, kube-apiserver and kube-controller-manager."
    " Default: $K8S_BIN, or else a download from conda-forge, which is cached.",
)
@config_options
def command(nodes: int, servers: Path | None, config: ConfigOptions) -> None:
    """Start a local cluster to play in, with no Docker.

    It has a real API server and controllers, stand-in nodes that run nothing, and this scheduler.
    Ctrl-C stops it and deletes everything in it.
    """
    from debug_scheduler.cli.assembly import assemble
    from debug_scheduler.live.logs import configure_logging
    from debug_scheduler.sandbox.sandbox import Sandbox
    from debug_scheduler.sandbox.servers import find_servers

    settings = assemble(config).settings  # First, so that a bad file is refused before anything starts.
    for warning in settings.warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)
    configure_logging(level="warning")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        sandbox = Sandbox(find_servers(servers), nodes=nodes)
        click.echo("Starting the control plane ...", err=True)
        with sandbox:
            scheduler = sandbox.start_scheduler(settings, [f"--plugin={each}" for each in config.plugins])
            click.echo(_welcome(sandbox, scheduler.log_file))
            sandbox.serve_forever()
    click.echo("The sandbox is gone.", err=True)


def _welcome(sandbox: Sandbox, log_file: Path) -> str:
    kubectl = "kubectl" if shutil.which("kubectl") else shlex.quote(sandbox.kubectl or "kubectl")
    return f"""The sandbox is ready. In another terminal:

  export KUBECONFIG={shlex.quote(str(sandbox.kubeconfig))}
  {kubectl} create deployment web --image=web --replicas=3
  {kubectl} get pods -o wide

The scheduler's log is {log_file}
Press Ctrl-C to stop the sandbox and delete everything in it."""
