"""`debug-scheduler snapshot`."""

import sys

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.options import Source, output_option, source_options
from debug_scheduler.model import kinds
from debug_scheduler.model.words import counted


@click.command("snapshot")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, readable=False), default="-")
@source_options
@output_option
@click.option("--no-results", is_flag=True, help="Leave out the annotations that explain past decisions.")
@click.option(
    "--keep-annotations",
    "prefixes",
    multiple=True,
    metavar="PREFIX",
    help="Keep annotations that start with this too, for an extender or a plugin. Repeatable.",
)
def command(
    file: str, source: Source, output_format: str | None, no_results: bool, prefixes: tuple[str, ...]
) -> None:
    """Export all that scheduling reads, to FILE or standard output, for use with -f.

    Environment values, commands, arguments and unrelated annotations are left out. The format is JSON,
    which reads fastest, unless -o or the file's name says YAML. A name ending in .gz is compressed.
    """
    from debug_scheduler.documents.reading import MAX_BYTES

    snapshot = source.load()
    if snapshot.store.earlier:
        from debug_scheduler.whatif.snapshot import Snapshot

        snapshot = Snapshot(snapshot).to_save()
    if file == "-":
        pieces = snapshot.dump(output_format or "json", results=not no_results, keep_annotations=prefixes)
        size = sum(map(sys.stdout.buffer.write, pieces))
    else:
        with output.progress(f"Writing {file}"):
            size = snapshot.save(file, output_format, results=not no_results, keep_annotations=prefixes)
        nodes, pods = len(snapshot.store.all(kinds.NODE)), len(snapshot.store.all(kinds.POD))
        output.note(f"Saved {counted(nodes, 'node')} and {counted(pods, 'pod')} to {file}.")
    if size > MAX_BYTES:
        output.warn(f"-f reads at most {MAX_BYTES // 2**20} MiB, and this is more; try --no-results")
