"""`debug-scheduler sandbox`."""

from __future__ import annotations

import contextlib
import shutil
import signal
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.config_options import ConfigOptions, config_options
from debug_scheduler.cli.options import files_option
from debug_scheduler.cli.ui import listen_option
from debug_scheduler.errors import UserError
from debug_scheduler.model.version import NOT_FOUND, Origin, found_in_cluster
from debug_scheduler.model.words import shell_words

if TYPE_CHECKING:
    from collections.abc import Callable

    from debug_scheduler.kube.credentials import Credentials
    from debug_scheduler.sandbox.sandbox import Sandbox
    from debug_scheduler.sandbox.session import SandboxSession
    from debug_scheduler.web.server import Listener


@click.command("sandbox")
@click.option(
    "--nodes",
    type=click.IntRange(0, 10_000),
    metavar="N",
    help="How many stand-in nodes to start with.  [default: 3, or 0 with -f or --sync-from]",
)
@click.option(
    "--servers",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="A folder with etcd, kube-apiserver and kube-controller-manager."
    " Default: $K8S_BIN, or else a download from conda-forge, which is cached.",
)
@files_option("Start from a snapshot or manifests: a file, a folder, or - for standard input. Repeatable.")
@click.option(
    "--sync-from",
    type=click.Path(exists=True, dir_okay=False),
    metavar="KUBECONFIG",
    help="Copy that cluster and keep following it. It is only read.",
)
@listen_option
@config_options
def command(
    nodes: int | None,
    servers: Path | None,
    files: tuple[str, ...],
    sync_from: str | None,
    ui_listen: str | None,
    config: ConfigOptions,
) -> None:
    """Start a local cluster to play in, with no Docker.

    It has a real API server and controllers, stand-in nodes that run nothing, this scheduler, and a web page.
    Ctrl-C stops it and deletes everything in it.
    """
    from debug_scheduler.assembly import EXTENDERS_MAY_WRITE
    from debug_scheduler.kube.credentials import load_credentials
    from debug_scheduler.logs import configure_logging
    from debug_scheduler.model.version_choice import describe
    from debug_scheduler.sandbox.sandbox import Sandbox
    from debug_scheduler.sandbox.session import EXTENDERS_SKIPPED, Contents, SandboxSession
    from debug_scheduler.sandbox.versions import gates_to_turn_on, nearest_servers
    from debug_scheduler.web.server import listen

    # All input first, so that anything bad is refused before a server starts.
    assembler, settings = config.provisional(simulated=False)
    start = Contents.read(files) if files else Contents()
    if start.scheduler_config and config.path is None:
        output.note("Using the scheduler configuration found among the files.")
        settings = assembler.parse_found(start.scheduler_config, "schedulerConfig", strict=False)
    source = load_credentials(sync_from) if sync_from else None
    listener = listen(ui_listen, makes_token=True)
    if nodes is None:
        nodes = 0 if files or sync_from else 3
    configure_logging()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        found = _version_of(source) if source and not config.version else start.origin
        programs = nearest_servers(servers, config.version)
        running = programs.version()
        assembler.features = config.choice.features(
            found_in_cluster(running) if found == NOT_FOUND else found
        )
        settings = assembler.read_again(settings)
        output.warn(*settings.warnings)
        calling = config.path is not None
        if settings.configuration.extenders:
            output.warn(EXTENDERS_MAY_WRITE if calling else EXTENDERS_SKIPPED)
        gates = gates_to_turn_on(settings.features, running)
        sandbox = Sandbox(programs, nodes=nodes, gates=gates)
        turned_on = f", with {', '.join(gates)} turned on" if gates else ""
        output.note(f"The servers are Kubernetes {running or 'of an unknown version'}{turned_on}.")
        output.note(f"The scheduler decides by the rules of {describe(settings.features)}.")
        click.echo("Starting the control plane ...", err=True)
        with sandbox:
            _serve(
                sandbox,
                lambda: SandboxSession(sandbox, settings, assembler, start, source, call_extenders=calling),
                listener,
            )
    click.echo("The sandbox is gone.", err=True)


def _version_of(source: Credentials) -> Origin:
    import asyncio

    from debug_scheduler.kube.api import Api
    from debug_scheduler.kube.export import read_version

    async def ask() -> Origin:
        async with Api(source, read_only=True) as api:
            return found_in_cluster(await read_version(api))

    return asyncio.run(ask())


def _serve(sandbox: Sandbox, make_session: Callable[[], SandboxSession], listener: Listener) -> None:
    """The scheduler and its page, until a signal comes. Their log goes to a file."""
    import asyncio

    from debug_scheduler.kube.tasks import first_to_end
    from debug_scheduler.live.process import run_until_signalled
    from debug_scheduler.sandbox.workspace import LOOPBACK
    from debug_scheduler.web.server import PageCompanion

    log_file, terminal = sandbox.control_plane.folder / "debug-scheduler.log", sys.stderr

    async def announce(session: SandboxSession) -> None:
        await session.service.synced.wait()
        with contextlib.redirect_stderr(terminal):
            output.warn(*session.notes)
        click.echo(_welcome(sandbox, listener.link, log_file))
        await asyncio.Future()

    async def serve(stop: asyncio.Event) -> None:
        session = make_session()
        service = session.service
        service.companions.append(PageCompanion(service, listener, session))
        # Nothing here outlives the sandbox, so there are no writes to finish first.
        await first_to_end(service.run(LOOPBACK, 0, stop), announce(session), stop.wait())

    try:
        with log_file.open("w", buffering=1) as log, contextlib.redirect_stderr(log):
            run_until_signalled(serve)
    except UserError:
        raise
    except Exception as error:
        ending = (log_file.read_text() + traceback.format_exc()).splitlines()[-15:]
        raise UserError("\n".join(["the scheduler stopped. Its log ends:", *ending])) from error
    finally:  # The event loop that its handlers would wake is closed.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)


def _welcome(sandbox: Sandbox, url: str, log_file: Path) -> str:
    kubectl = "kubectl" if shutil.which("kubectl") else shell_words(sandbox.kubectl or "kubectl")
    return f"""The sandbox is ready. Open {url}

Or use kubectl, in another terminal:

  export KUBECONFIG={shell_words(sandbox.kubeconfig)}
  {kubectl} create deployment web --image=web --replicas=3
  {kubectl} get pods -o wide

The scheduler's log is {log_file}
Press Ctrl-C to stop the sandbox and delete everything in it."""
