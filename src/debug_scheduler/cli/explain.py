"""`debug-scheduler explain`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.asking_page import ask_page, page_option
from debug_scheduler.cli.config_options import ConfigOptions, config_options
from debug_scheduler.cli.explain_many import ExplainFlags, refuse_flags
from debug_scheduler.cli.explain_past import absent_then, lives_in_file, lives_on_page, show_lives
from debug_scheduler.cli.options import Source, output_option, source_options
from debug_scheduler.cli.scheduling import extenders_option
from debug_scheduler.cli.what_if_options import what_if_options
from debug_scheduler.errors import UserError
from debug_scheduler.simulator.node_changes import NodeChanges

if TYPE_CHECKING:
    from debug_scheduler.explanation.lookup import PodName
    from debug_scheduler.objects.schema import Manifest
    from debug_scheduler.reports.explanation import Explanation
    from debug_scheduler.reports.history import PodHistory

_COMPLETION_PATIENCE = 3


def _complete(ctx: click.Context, parameter: click.Parameter, incomplete: str) -> list[str]:
    """A shell shows no errors, so any failure completes nothing."""
    import asyncio

    import msgspec

    from debug_scheduler.kube.api import Api
    from debug_scheduler.model.kinds import POD
    from debug_scheduler.workloads.names import workload_kind
    from debug_scheduler.workloads.registry import TYPES

    word, slash, start = incomplete.rpartition("/")
    kind = workload_kind(word) or POD
    given = {name: ctx.params.get(name) for name in ("given_namespace", "context", "kubeconfig")}
    source = Source(files=ctx.params.get("files") or (), **given)  # type: ignore[arg-type]

    async def from_cluster() -> list[Manifest]:
        async with asyncio.timeout(_COMPLETION_PATIENCE), Api(source.credentials, read_only=True) as api:
            return [msgspec.json.decode(raw) async for raw in api.list_all(kind, source.namespace)]

    try:
        if "-" in source.files:
            return []
        found = (
            asyncio.run(from_cluster()) if source.uses_cluster else source.load(quiet=True).store.all(kind)
        )
    except Exception:
        return []
    names = {each["metadata"]["name"] for each in found}
    if incomplete and not slash:
        names.update(f"{each.KIND.name.lower()}/" for each in TYPES.values())
    elif kind is POD and word not in ("", "po", "pod", "pods"):
        names = {each["metadata"]["name"] for each in found if each["metadata"]["namespace"] == word}
    return sorted(word + slash + name for name in names if name.startswith(start))


@click.command("explain")
@click.argument("pod", required=False, metavar="[POD | KIND/NAME]", shell_complete=_complete)
@click.option(
    "-l",
    "--selector",
    metavar="SELECTOR",
    help="Explain only the pods with these labels, as kubectl selects them.",
)
@click.option(
    "--node",
    "nodes",
    multiple=True,
    metavar="NAME",
    help="Say why the pod is not on this node. A unique prefix is enough.",
)
@click.option("--history", is_flag=True, help="Show the recorded attempts, and what changed between them.")
@click.option(
    "-v", "--verbose", is_flag=True, help="Show every node's causes, and every fix with its commands."
)
@source_options
@what_if_options
@output_option
@page_option
@config_options
@extenders_option
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, metavar="N", help="Decides ties.")
def command(
    pod: str | None,
    selector: str | None,
    nodes: tuple[str, ...],
    history: bool,
    verbose: bool,
    source: Source,
    changes: NodeChanges,
    output_format: str | None,
    scheduler_url: str | None,
    config: ConfigOptions,
    call_extenders: bool,
    seed: int,
) -> None:
    """Say why a pod is Pending or on its node, how a workload stands, or what is stuck.

    POD is NAME or NAMESPACE/NAME. KIND/NAME is a workload, such as deployment/web, sts/db, ds/agent,
    job/load or cronjob/backup; or it is node/NAME. With neither, -A, -n, -l or -f lists every stuck workload
    and its cause.

    With a changed workload among the files, or a flag that changes nodes, it answers for the cluster after
    a rehearsal, as `simulate` plays it.

    With only a history for -f, it tells the life of a pod, even one that is gone, or of a workload's pod that
    waited longest. Add --at to ask about one moment instead.

    It works for pods of any scheduler, and only reads. Exits with 1 if something is stuck, 2 on an error,
    and otherwise 0.
    """
    from debug_scheduler.model.kinds import POD
    from debug_scheduler.reports.explanation_text import render

    question = ExplainFlags(source, config, call_extenders, seed, output_format, changes)
    for_pods = [flag for flag, given in (("--node", nodes), ("--history", history)) if given]
    if pod is None:
        refuse_flags([*for_pods, *["--scheduler-url"] * bool(scheduler_url)])
        question.triage(selector)
        return
    if selector is not None:
        raise click.UsageError("Give a name or --selector, not both.")
    namespace, name = _split(pod)
    rehearsal_passes = True
    if scheduler_url and (source.files or config != ConfigOptions() or call_extenders or changes):
        raise click.UsageError("--scheduler-url uses that scheduler's own cluster and configuration.")
    is_about_a_moment = source.at is not None or nodes or changes or source.at_hpa_max
    if not is_about_a_moment and (lives := _lives(question, scheduler_url, namespace, name)):
        show_lives(lives, output_format)
        return
    if scheduler_url is None:
        snapshot, policy = question.load(namespace)
        if namespace.lower() in ("node", "nodes", "no") and not snapshot.store.get(POD, name, namespace):
            from debug_scheduler.cli.explain_node import show_node

            refuse_flags(for_pods)
            if changes:
                raise click.UsageError("A node is explained as it is; to change nodes, use simulate.")
            show_node(question, snapshot, policy, name, verbose=verbose)
            return
        if workload := question.workload(snapshot, pod):
            refuse_flags(for_pods)
            question.explain_workload(snapshot, policy, workload, verbose=verbose)
            return
        outlook = question.outlook(snapshot, policy)
        asked = _pod_name(namespace, name, source)
        try:
            with output.progress("Running the scheduler's rules"):
                result = outlook.explain(asked, nodes=nodes)
        except UserError as error:
            raise absent_then(source.history, source.at, asked, error) if source.history else error from None
        rehearsal_passes = outlook.passes
    else:
        result = _ask_scheduler(
            scheduler_url, namespace or _default_namespace(source), name, nodes, source.at
        )
    if unknown := [answer.text for answer in result.answers if answer.fits is None and answer.name in nodes]:
        raise UserError(" ".join(unknown))
    if output_format:
        output.print_document(result, output_format)
    else:
        output.show(*render(result, history=history, only_answers=bool(nodes), verbose=verbose))
    if result.root_cause or result.state not in ("placed", "fits") or not rehearsal_passes:
        raise SystemExit(output.EXIT_PENDING)


def _lives(question: ExplainFlags, url: str | None, prefix: str, name: str) -> PodHistory | None:
    """Returns None unless a history is asked. `prefix` is what stands before the slash."""
    from debug_scheduler.workloads.names import workload_kind

    source, kind = question.source, workload_kind(prefix)
    namespace = "" if kind else prefix
    if prefix.lower() in ("node", "nodes", "no"):
        return None
    if url:
        return lives_on_page(url, kind, namespace or _default_namespace(source), name)
    return (
        lives_in_file(question, kind, _pod_name(namespace, name, source)) if source.is_only_history else None
    )


def _split(written: str) -> tuple[str, str]:
    namespace, _, name = written.rpartition("/")
    if not name or "/" in namespace:
        raise click.BadParameter(
            f"expected NAME, NAMESPACE/NAME or KIND/NAME, got {written!r}", param_hint="POD"
        )
    return "" if namespace in ("pod", "pods") else namespace, name  # As `kubectl get -o name` prints it.


def _default_namespace(source: Source) -> str:
    try:
        return source.namespace
    except UserError:  # A scheduler's page needs no kubeconfig.
        if source.context or source.kubeconfig:
            raise
        return "default"


def _pod_name(namespace: str, name: str, source: Source) -> PodName:
    from debug_scheduler.explanation.lookup import PodName

    searches_all = source.all_namespaces or (source.files and not source.given_namespace)
    home = None if source.all_namespaces and not namespace else namespace or source.namespace
    return PodName(name, home, or_elsewhere=bool(searches_all) and not namespace)


def _ask_scheduler(
    url: str, namespace: str, name: str, nodes: tuple[str, ...], at: float | None
) -> Explanation:
    from datetime import UTC, datetime

    from debug_scheduler.reports.explanation import Explanation

    query = [("node", node) for node in nodes]
    query += [] if at is None else [("at", datetime.fromtimestamp(at, UTC).isoformat())]
    return ask_page(url, ["pods", namespace, name, "explanation"], query, Explanation)
