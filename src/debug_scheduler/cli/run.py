"""`debug-scheduler run`."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Literal

import click

from debug_scheduler.cli.config_options import ConfigOptions, config_options
from debug_scheduler.cli.options import context_option, kubeconfig_option

if TYPE_CHECKING:
    import asyncio

    from debug_scheduler.annotations.rendering import Mode
    from debug_scheduler.annotations.tenancy import Hiding
    from debug_scheduler.live.shadow import Annotate

_KIB = click.IntRange(1, 256)
# Python's own 700 has it search for cycles all through the imports, and among the pods of every burst.
_ALLOCATIONS_PER_COLLECTION = 5000


@click.command()
@config_options
@kubeconfig_option
@context_option
@click.option(
    "--listen",
    default="127.0.0.1:10251",
    show_default=True,
    metavar="HOST:PORT",
    help="Where to serve /healthz, /readyz and /metrics.",
)
@click.option(
    "--ui-listen",
    metavar="HOST:PORT",
    help="Serve the web page here. Beyond loopback it needs a token in DEBUG_SCHEDULER_UI_TOKEN.",
)
@click.option(
    "--annotations",
    "mode",
    type=click.Choice(["auto", "full", "compact", "off"]),
    default="auto",
    show_default=True,
    help="How much of each attempt to write on the pod.",
)
@click.option(
    "--full-kib", type=_KIB, default=64, show_default=True, help="In auto mode, the largest full attempt."
)
@click.option("--compact-kib", type=_KIB, default=12, show_default=True, help="The largest compact attempt.")
@click.option(
    "--history-kib", type=click.IntRange(0, 256), default=64, show_default=True, help="The largest history."
)
@click.option(
    "--node-kib",
    type=click.IntRange(0),
    default=6144,
    show_default=True,
    help="The most that annotations may add to the pods of one node together.",
)
@click.option(
    "--etcd-mib",
    type=click.IntRange(0),
    default=256,
    show_default=True,
    help="The most that annotations may hold in etcd at once, and may add to it in any ten minutes.",
)
@click.option(
    "--hide-other-nodes",
    type=click.Choice(["podSecurity", "always", "never"]),
    default="podSecurity",
    show_default=True,
    help="Where annotations name only the pod's own node. podSecurity: in namespaces that enforce the "
    "baseline or restricted level. The namespace label debug-scheduler/show-all-nodes=true lifts it.",
)
@click.option(
    "--plugin-timeout",
    type=click.IntRange(1, 86400),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="How long one phase of a plugin or hook of yours may take.",
)
@click.option(
    "--policy-configmap",
    metavar="NAMESPACE/NAME",
    help="Follow the policy that `config apply` stores in this ConfigMap.",
)
@click.option("--shadow", metavar="SCHEDULER", help="Only judge this scheduler's pods: never bind or evict.")
@click.option(
    "--shadow-annotate",
    type=click.Choice(["never", "labelled", "always"]),
    help="Which shadowed pods to annotate. labelled: debug-scheduler/explain=true.  [default: never]",
)
@click.option(
    "--call-extenders",
    is_flag=True,
    help="In shadow mode, call the extenders too. Beware: some write to the cluster when asked to filter.",
)
@click.option("--log-format", type=click.Choice(["console", "json"]), default="console", show_default=True)
@click.option(
    "--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info", show_default=True
)
def command(
    config: ConfigOptions,
    kubeconfig: str | None,
    context: str | None,
    listen: str,
    ui_listen: str | None,
    mode: Mode,
    full_kib: int,
    compact_kib: int,
    history_kib: int,
    node_kib: int,
    etcd_mib: int,
    hide_other_nodes: Hiding,
    plugin_timeout: int,
    policy_configmap: str | None,
    shadow: str | None,
    shadow_annotate: Annotate | None,
    call_extenders: bool,
    log_format: Literal["console", "json"],
    log_level: str,
) -> None:
    """Run the scheduler against a cluster.

    It places the pods whose spec.schedulerName is one of its profiles (debug-scheduler, unless
    configured), and writes every plugin's verdict in their annotations.
    """

    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION, 10)

    import structlog

    from debug_scheduler.annotations.rendering import SizeLimits
    from debug_scheduler.assembly import EXTENDERS_MAY_WRITE
    from debug_scheduler.kube.credentials import load_credentials
    from debug_scheduler.live.policy import Location, PolicyWatcher
    from debug_scheduler.live.probes import parse_address
    from debug_scheduler.live.process import run_until_signalled
    from debug_scheduler.live.service import SchedulerService
    from debug_scheduler.live.upgrades import VersionFollower
    from debug_scheduler.logs import configure_logging

    if shadow == "" or (shadow_annotate and not shadow):
        raise click.UsageError("--shadow needs a scheduler's name, and --shadow-annotate needs --shadow.")
    configure_logging(log_format, log_level)
    location = None if policy_configmap is None else Location.parse(policy_configmap)
    host, port = parse_address(listen)
    if ui_listen is not None:
        from debug_scheduler.web import server  # Only on request: it takes a quarter of a second.

        page = server.listen(ui_listen)
    assembler, settings = config.provisional(simulated=False)
    calls_extenders = call_extenders or not shadow
    policy = assembler.policy(settings, call_extenders=calls_extenders)
    # The configuration's own warnings wait until the version is known.
    warnings = [each for each in policy.warnings if each not in settings.warnings]
    for warning in (*warnings, *([EXTENDERS_MAY_WRITE] if shadow and call_extenders else [])):
        structlog.get_logger().warning(warning)
    credentials = load_credentials(
        kubeconfig or settings.configuration.client_connection.kubeconfig or None, context
    )
    scheduler = policy.scheduler(adopts_strays=bool(shadow))
    full, compact, history, node = (kib * 1024 for kib in (full_kib, compact_kib, history_kib, node_kib))
    limits = SizeLimits(mode, full, compact, history, node, etcd_mib * 1024 * 1024, hide_other_nodes)

    async def serve(stop: asyncio.Event) -> None:
        service = SchedulerService(credentials, scheduler, limits, plugin_timeout)
        service.versions = VersionFollower(service.api, scheduler, service.lock, assembler, config.choice)
        if location is not None:
            service.companions.append(PolicyWatcher(service, assembler, location, calls_extenders))
        if ui_listen is not None:
            service.companions.append(server.PageCompanion(service, page))
        if shadow:
            from debug_scheduler.live.shadow import Shadow

            service.observer = Shadow(service, shadow, shadow_annotate or "never")
        await service.run(host, port, stop)

    run_until_signalled(serve)
