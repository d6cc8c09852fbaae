"""`debug-scheduler explain`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.config_options import ConfigOptions, config_options
from debug_scheduler.cli.explain_many import ExplainFlags, refuse_flags
from debug_scheduler.cli.options import Source, output_option, source_options
from debug_scheduler.cli.scheduling import extenders_option
from debug_scheduler.cli.what_if_options import what_if_options
from debug_scheduler.errors import UserError
from debug_scheduler.simulator.node_changes import NodeChanges

if TYPE_CHECKING:
    from debug_scheduler.explanation.lookup import PodName
    from debug_scheduler.objects.schema import Manifest
    from debug_scheduler.reports.explanation import Explanation

TOKEN_VARIABLE = "DEBUG_SCHEDULER_UI_TOKEN"
_PATIENCE, _COMPLETION_PATIENCE = 60, 3
_LARGEST_REPLY = 64 * 2**20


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
@click.option("-l", "--selector", metavar="SELECTOR", help="With no POD: only these labels, as for kubectl.")
@click.option(
    "--node", "nodes", multiple=True, metavar="NAME", help="Why not that node? A unique prefix will do."
)
@click.option("--history", is_flag=True, help="Show the recorded attempts, and what changed between them.")
@click.option(
    "-v", "--verbose", is_flag=True, help="Show every node's causes, and every fix with its commands."
)
@source_options
@what_if_options
@output_option
@click.option(
    "--scheduler-url",
    metavar="URL",
    help=f"Ask a running scheduler's web page, which has the full trace. Its token goes in {TOKEN_VARIABLE}.",
)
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
        with output.progress("Running the scheduler's rules"):
            result = outlook.explain(_pod_name(namespace, name, source), nodes=nodes)
        rehearsal_passes = outlook.passes
    elif source.files or config != ConfigOptions() or call_extenders or changes:
        raise click.UsageError("--scheduler-url uses that scheduler's own cluster and configuration.")
    else:
        result = _ask_scheduler(scheduler_url, namespace or _default_namespace(source), name, nodes)
    if unknown := [answer.text for answer in result.answers if answer.fits is None and answer.name in nodes]:
        raise UserError(" ".join(unknown))
    if output_format:
        output.print_document(result, output_format)
    else:
        output.show(*render(result, history=history, only_answers=bool(nodes), verbose=verbose))
    if result.root_cause or result.state not in ("placed", "fits") or not rehearsal_passes:
        raise SystemExit(output.EXIT_PENDING)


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


def _ask_scheduler(url: str, namespace: str, name: str, nodes: tuple[str, ...]) -> Explanation:
    import asyncio
    import os
    from urllib.parse import quote

    import aiohttp
    import pydantic

    from debug_scheduler.model.text import clip
    from debug_scheduler.reports.explanation import Explanation

    if not url.startswith(("http://", "https://")):
        raise UserError(f"--scheduler-url must start with http:// or https://, got {url!r}")
    address = f"{url.rstrip('/')}/api/v1/pods/{quote(namespace, safe='')}/{quote(name, safe='')}/explanation"
    token = os.environ.get(TOKEN_VARIABLE, "").strip()

    async def fetch() -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        query = [("node", node) for node in nodes]
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_PATIENCE)) as session,
            session.get(address, params=query, headers=headers, allow_redirects=False) as reply,
        ):
            body = bytearray()
            async for chunk in reply.content.iter_any():
                body += chunk
                if len(body) > _LARGEST_REPLY:
                    raise UserError(f"{url}: the reply is larger than {_LARGEST_REPLY // 2**20} MiB")
            return reply.status, bytes(body)

    try:
        status, body = asyncio.run(fetch())
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise UserError(f"cannot reach the scheduler at {url}: {error or 'it did not answer'}") from None
    if status == 401:
        raise UserError(f"{url} {'refused the' if token else 'needs a'} token in {TOKEN_VARIABLE}")
    if status != 200:
        raise UserError(f"{address} answered {status}: {clip(body.decode(errors='replace').strip(), 300)}")
    try:
        return Explanation.model_validate_json(body)
    except pydantic.ValidationError:
        raise UserError(f"{address} did not answer with a debug-scheduler/v1 Explanation") from None
