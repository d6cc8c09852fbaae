"""kubectl's flags, shared by the commands that read files or a cluster."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import click

from debug_scheduler.cli import output
from debug_scheduler.errors import UserError

if TYPE_CHECKING:
    from debug_scheduler.kube.credentials import Credentials
    from debug_scheduler.model.version_choice import VersionChoice
    from debug_scheduler.objects.answers import ObjectAnswer
    from debug_scheduler.objects.reading import Manifests
    from debug_scheduler.simulator.inputs import ClusterInput
    from debug_scheduler.simulator.node_changes import NodeChanges

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class InputFile(click.Path):
    """A file to read, or `-` for standard input, which only one parameter can have."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_dash=True, readable=False, **options)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "-" and param and ctx:
            first = ctx.meta.setdefault(f"{__name__}.standard_input", param)
            if first is not param:
                both = " and ".join(each.get_error_hint(ctx) for each in (first, param))
                raise click.UsageError(f"{both} cannot both read standard input.", ctx)
        return super().convert(value, param, ctx)


class Time(click.ParamType[float]):
    """A time as people type it, in seconds since the epoch."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from debug_scheduler.objects.history.times import parse_time

        try:
            return parse_time(value)
        except UserError as error:
            self.fail(str(error), param, ctx)


CONFIG_FILE = InputFile(path_type=Path)


def collected(name: str, make: Callable[..., object], *options: _Decorator) -> _Decorator:
    """Adds options to a command, which gets one argument, `name`: what `make` makes of their values."""
    parameters = inspect.signature(make).parameters

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def wrapper(**given: Any) -> Any:
            ours = {key: given.pop(key) for key in parameters if key in given}
            return command(**given, **{name: make(**ours)})

        decorated: Callable[..., Any] = wrapper
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


class SnapshotReader(Protocol):
    def __call__(self, choice: VersionChoice | None, *, again: bool) -> ClusterInput:
        """Unless it may be called `again`, it takes the manifests over and spares a copy."""


@dataclass(frozen=True)
class Source:
    """Where the objects come from: files, a cluster, or files on top of a cluster."""

    files: tuple[str, ...] = ()
    live: bool = False
    given_namespace: str | None = None
    all_namespaces: bool = False
    context: str | None = None
    kubeconfig: str | None = None
    helm_release: str | None = None
    no_dry_run: bool = False
    at_hpa_max: bool = False
    no_autoscaler: bool = False
    node_types: str | None = None
    at: float | None = None

    def __post_init__(self) -> None:
        if self.helm_release and not self.files:  # It would be an empty release, and delete everything.
            raise click.UsageError("--helm-release needs the release's manifests; give them with -f.")

    @property
    def uses_cluster(self) -> bool:
        return self.live or not self.files or bool(self.context or self.kubeconfig)

    @functools.cached_property
    def history(self) -> str | None:
        """The file that is a history, if one is."""
        from debug_scheduler.objects.history.database import is_history

        return next(filter(is_history, self.files), None)

    @property
    def is_only_history(self) -> bool:
        return bool(self.history) and not (self.files[1:] or self.uses_cluster)

    @functools.cached_property
    def credentials(self) -> Credentials:
        from debug_scheduler.kube.credentials import load_credentials

        return load_credentials(self.kubeconfig, self.context)

    @property
    def namespace(self) -> str:
        """For names and manifests that give none: -n, or the context's, or `default`."""
        return self.given_namespace or (self.credentials.namespace if self.uses_cluster else "default")

    @property
    def shown_namespace(self) -> str | None:
        """The only namespace to report on, or None for all. Pods of every namespace take up room."""
        return None if self.all_namespaces else self.given_namespace

    def load(
        self, choice: VersionChoice | None = None, changes: NodeChanges | None = None, *, quiet: bool = False
    ) -> ClusterInput:
        """Read it, showing progress. Unless `quiet`, also show its warnings and what could not be seen."""
        return self.reader(changes, quiet=quiet)(choice, again=False)

    def reader(self, changes: NodeChanges | None = None, *, quiet: bool = False) -> SnapshotReader:
        """Reads it once, so that the files can be admitted by several versions."""
        import gc

        from debug_scheduler.documents.reading import without_gc
        from debug_scheduler.objects.clock import seconds_of
        from debug_scheduler.objects.history.times import local_time
        from debug_scheduler.objects.reading import Manifests
        from debug_scheduler.simulator.inputs import ClusterInput

        if self.at is not None and not self.history:
            raise click.UsageError("--at needs a history: give -f the file that `record FILE.db` keeps.")
        cluster, manifests = ClusterInput(), Manifests()
        with without_gc():
            if self.uses_cluster:
                from debug_scheduler.kube.export import take_snapshot
                from debug_scheduler.kube.installed import with_policy_in_force

                credentials = self.credentials  # A login plugin may prompt, so before the spinner.
                with output.progress("Reading the cluster") as update:
                    cluster = with_policy_in_force(
                        credentials, take_snapshot(credentials, self.namespace, update)
                    )
            if self.files:
                with output.progress("Reading files"):
                    manifests.read_files(self.files, self.at)
        if self.history and (taken_at := seconds_of(manifests.taken_at)):
            output.note(f"This is the cluster as it was at {local_time(taken_at)}.")

        def admit(choice: VersionChoice | None, *, again: bool) -> ClusterInput:
            snapshot = cluster.under(choice) if choice else cluster
            with without_gc():
                # A caller that comes again may have a spinner of its own.
                with contextlib.nullcontext() if again else output.progress("Applying the files"):
                    snapshot = self._applied(snapshot, manifests.copy() if again else manifests, changes)
                snapshot = snapshot.with_autoscaler(is_on=not self.no_autoscaler, node_types=self.node_types)
                gc.freeze()  # The manifests last as long as the command, so no collection need visit them.
            if not quiet:
                output.warn(*snapshot.warnings)
                output.warn_unseen(snapshot.store.unseen)
            return snapshot

        return admit

    def _applied(
        self, cluster: ClusterInput, manifests: Manifests, changes: NodeChanges | None
    ) -> ClusterInput:
        from debug_scheduler.simulator.applying.files import ApplyOptions
        from debug_scheduler.simulator.nodes import node_names

        options = ApplyOptions(self.namespace, self.helm_release)
        closed = [*changes.drain, *changes.outage] if changes else []

        def apply(answers: Sequence[ObjectAnswer] = ()) -> ClusterInput:
            given = (
                cluster.with_manifests(manifests, replace(options, answers=answers))
                if self.files
                else cluster
            )
            return given.at_hpa_max() if self.at_hpa_max else given

        if self.no_dry_run or not self.uses_cluster or not (manifests.documents or closed or self.at_hpa_max):
            return apply()
        from debug_scheduler.kube.dry_run.asking import with_dry_run

        return with_dry_run(
            self.credentials, manifests, options, apply, lambda given: node_names(given.store, closed)
        )


def files_option(help: str) -> _Decorator:
    return click.option(
        "-f", "--filename", "files", multiple=True, type=InputFile(), metavar="FILE", help=help
    )


context_option = click.option("--context", metavar="NAME", help="The kubeconfig context to use.")
kubeconfig_option = click.option(
    "--kubeconfig", type=click.Path(), metavar="FILE", help="The kubeconfig file to use."
)
_CLUSTER = (
    click.option(
        "-n", "--namespace", "given_namespace", metavar="NAME", help="The namespace, as for kubectl."
    ),
    click.option("-A", "--all-namespaces", is_flag=True, help="All namespaces."),
    context_option,
    kubeconfig_option,
)
_FILES = (
    files_option(
        "Manifests, a snapshot or a history: a file, a folder, or - for standard input. Repeatable. "
        "Without it, the cluster is read."
    ),
    click.option(
        "--at", type=Time(), help="With a history: the cluster as it was then, such as 03:00 or '2h ago'."
    ),
    click.option(
        "--live",
        is_flag=True,
        help="Read the cluster too, and put the files on top. --context and --kubeconfig imply it.",
    ),
    click.option(
        "--no-dry-run", is_flag=True, help="Do not ask the cluster's API server what it would accept."
    ),
    click.option(
        "--helm-release",
        metavar="NAME",
        help="The files are this whole Helm release, so what they no longer hold is deleted.",
    ),
    click.option(
        "--at-hpa-max", is_flag=True, help="Scale every HorizontalPodAutoscaler's target to its maximum."
    ),
    click.option(
        "--node-types",
        type=InputFile(),
        metavar="FILE",
        help="Node manifests for every type of machine that Karpenter can launch.",
    ),
    click.option("--no-autoscaler", is_flag=True, help="Answer as if no autoscaler added nodes."),
)


source_options = collected("source", Source, *_FILES, *_CLUSTER)
cluster_options = collected("source", Source, *_CLUSTER)

output_option = click.option(
    "-o", "--output", "output_format", type=click.Choice(["json", "yaml"]), help="Print for programs to read."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    metavar="N",
    help="Decides ties between nodes (0 unless given), and fixes the times in the output.",
)
