"""`debug-scheduler ui`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.config_options import ConfigOptions, config_options
from debug_scheduler.cli.options import Source, source_options
from debug_scheduler.cli.scheduling import policies_for, policy_for

if TYPE_CHECKING:
    import asyncio

listen_option = click.option(
    "--ui-listen",
    metavar="HOST:PORT",
    help="Where to serve the page. Beyond loopback it needs a token in DEBUG_SCHEDULER_UI_TOKEN."
    "  [default: 127.0.0.1:10252, or else a free port]",
)


@click.command("ui")
@listen_option
@click.option(
    "--wait", is_flag=True, help="Wait for the history to begin, as beside a recorder that is starting."
)
@click.option(
    "--no-token", is_flag=True, help="Make no token. This is for a loopback that only you can reach."
)
@source_options
@config_options
def command(ui_listen: str | None, wait: bool, no_token: bool, source: Source, config: ConfigOptions) -> None:
    """Browse decisions in a web page, read-only.

    It follows your cluster on your own credentials, for the pods of any scheduler. With -f it shows files,
    or a history at any of its times.
    """

    from debug_scheduler.kube.tasks import first_to_end
    from debug_scheduler.live.process import run_until_signalled
    from debug_scheduler.logs import configure_logging
    from debug_scheduler.web.archive import Archive
    from debug_scheduler.web.server import listen, serving
    from debug_scheduler.web.sources import Files, Watching

    configure_logging(level="warning")
    listener = listen(ui_listen, makes_token=not no_token)
    backend: Archive | Files | Watching
    if wait:
        _wait_for_history(source.files)
    if source.is_only_history:
        backend = Archive(source.files[0], source.at, config.choice, policies_for(config))
    elif source.files or source.at is not None:
        snapshot = source.load(config.choice)
        policy = policy_for(config, snapshot, call_extenders=False)
        output.warn(*policy.settings.warnings)
        backend = Files(snapshot, policy)
    else:
        assembler, settings = config.provisional()
        backend = Watching(source.credentials, assembler, settings, config.choice)

    async def announce(stop: asyncio.Event) -> None:
        await backend.ready.wait()
        await backend.at("")  # A bad file or time is refused now.
        click.echo(f"The page is at {listener.link}\nPress Ctrl-C to stop.")
        await stop.wait()

    async def serve(stop: asyncio.Event) -> None:
        async with serving(listener, backend):
            if isinstance(backend, Watching):
                async with backend.api:
                    await first_to_end(backend.follow(source.namespace), announce(stop), stop.wait())
            else:
                await announce(stop)

    run_until_signalled(serve)


def _wait_for_history(files: tuple[str, ...]) -> None:
    import time

    from debug_scheduler.objects.history.reading import has_begun

    if len(files) != 1:
        raise click.UsageError("--wait needs one history, given with -f.")
    while not has_begun(files[0]):
        time.sleep(1)
