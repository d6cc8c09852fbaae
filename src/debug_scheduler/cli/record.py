"""`debug-scheduler record`."""

import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.options import Source, cluster_options
from debug_scheduler.errors import UserError
from debug_scheduler.model.durations import parse_duration
from debug_scheduler.model.quantity import units
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.words import counted

_LEAST_BYTES = 2**18
_Started = Callable[[Sequence[Unseen]], None]


def _seconds(ctx: click.Context, parameter: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    in_hours = re.sub(r"^([0-9]{1,5})d", lambda days: f"{int(days[1]) * 24}h", value)
    seconds = parse_duration(f"{value}s" if value[-1:].isdigit() else in_hours)  # A bare number is seconds.
    if seconds is None or (parameter.name == "keep" and not seconds):
        raise click.BadParameter(f"expected a duration such as 90s, 1h30m or 7d, got {value!r}")
    return seconds


def _bytes(ctx: click.Context, parameter: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    try:
        size = units(value.replace(" ", "").removesuffix("B"))
    except ValueError:
        raise click.BadParameter(f"expected a size such as 500MiB or 2Gi, got {value!r}") from None
    if size < _LEAST_BYTES:
        raise click.BadParameter(f"{value} is too small for any history; give at least 256KiB")
    return size


@click.command("record")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, readable=False), default="-")
@cluster_options
@click.option(
    "--duration",
    callback=_seconds,
    metavar="TIME",
    help="Stop after this long, such as 10m. Otherwise, stop on Ctrl-C.",
)
@click.option(
    "--keep", callback=_seconds, metavar="TIME", help="How long a history reaches back.  [default: 7d]"
)
@click.option(
    "--max-size", callback=_bytes, metavar="SIZE", help="A history's largest size.  [default: 1GiB]"
)
@click.option("--force", is_flag=True, help="Overwrite FILE if it exists.")
@click.option("--log-format", type=click.Choice(["console", "json"]), default="console", show_default=True)
def command(
    file: str,
    source: Source,
    duration: float | None,
    keep: float | None,
    max_size: int | None,
    force: bool,
    log_format: Literal["console", "json"],
) -> None:
    """Record a cluster and its changes.

    A FILE that ends in .db is a history, for `explain`, `waits` and --at. If it exists it is resumed, with
    the limits that it had. Any other FILE, or standard output, gets JSON Lines for `replay`.

    Like a snapshot, both leave out environment values, commands and arguments.
    """
    from debug_scheduler.logs import configure_logging
    from debug_scheduler.objects.history.database import has_history_suffix, is_history

    def started(unseen: Sequence[Unseen]) -> None:
        output.warn_unseen(unseen)
        output.note("Recording." if duration is not None else "Recording. Press Ctrl-C to stop.")

    configure_logging(log_format)
    try:
        if has_history_suffix(file) or is_history(file):
            changes = _keep_history(Path(file), source, duration, keep, max_size, force, started)
        elif keep or max_size:
            raise click.UsageError("--keep and --max-size are for a history; give FILE the ending .db.")
        else:
            changes = _write_lines(file, source, duration, force, started)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f"{file}: cannot be written: {error.strerror}") from None
    output.note(f"Recorded {counted(changes, 'change')}.")


def _keep_history(
    path: Path,
    source: Source,
    duration: float | None,
    keep: float | None,
    max_size: int | None,
    force: bool,
    started: _Started,
) -> int:
    import asyncio
    import math

    from debug_scheduler.kube.api import Api
    from debug_scheduler.kube.recorder import Recorder
    from debug_scheduler.kube.tasks import first_to_end
    from debug_scheduler.live.process import run_until_signalled
    from debug_scheduler.objects.history.file import history_file

    async def last() -> None:
        await recorder.started.wait()
        started(recorder.unseen)
        await asyncio.sleep(math.inf if duration is None else duration)

    async def record(stop: asyncio.Event) -> None:
        async with recorder.api:
            await first_to_end(recorder.run(), last(), stop.wait())

    with history_file(path, keep, max_size, anew=force) as file:
        recorder = Recorder(Api(source.credentials, read_only=True), source.namespace, file)
        run_until_signalled(record)
    return recorder.changes


def _write_lines(file: str, source: Source, duration: float | None, force: bool, started: _Started) -> int:
    import asyncio
    import contextlib
    import functools
    from typing import BinaryIO

    from debug_scheduler.kube.export import record

    if file != "-" and Path(file).is_file() and not force:
        raise UserError(f"{file} exists, and a recording cannot be made again; pass --force to overwrite it")
    with contextlib.ExitStack() as stack:
        # Opened at the first line, so that an unreachable cluster leaves no empty file.
        @functools.cache
        def stream() -> BinaryIO:
            return sys.stdout.buffer if file == "-" else stack.enter_context(Path(file).open("wb"))

        def write(line: bytes) -> None:
            stream().write(line)
            stream().flush()

        return asyncio.run(record(source.credentials, source.namespace, write, duration, started))
