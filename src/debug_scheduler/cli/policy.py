"""`debug-scheduler config apply`, `rollback` and `reset`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.config_options import ConfigOptions, config_options, file_argument, with_file
from debug_scheduler.cli.options import CONFIG_FILE, Source, collected, context_option, kubeconfig_option
from debug_scheduler.errors import UserError
from debug_scheduler.model.well_known import POLICY_CONFIG_MAP
from debug_scheduler.model.words import listed

if TYPE_CHECKING:
    from debug_scheduler.assembly import Assembler
    from debug_scheduler.config.stored import Applied, StoredPolicy
    from debug_scheduler.live.policy import ConfigMap, PolicyEditor
    from debug_scheduler.model.version_choice import VersionChoice
    from debug_scheduler.objects.schema import Manifest

    _Edit = Callable[[StoredPolicy], StoredPolicy]

_SAFE_WAY = (
    "Mount a Secret in the scheduler's pod, with the chart's extraVolumes and extraVolumeMounts. Name a "
    "key's file in tlsConfig.keyFile. Put a user and password in a netrc file, and name that file in the "
    'scheduler\'s variable DEBUG_SCHEDULER_NETRC. See "Secrets" in docs/extenders.md.'
)


@dataclass(frozen=True)
class _Target:
    policy_configmap: str
    kubeconfig: str | None
    context: str | None
    dry_run: bool
    baseline: Path | None
    wait: float


_target_options = collected(
    "target",
    _Target,
    click.option(
        "--policy-configmap",
        default=POLICY_CONFIG_MAP,
        show_default=True,
        metavar="NAMESPACE/NAME",
        help="The ConfigMap that the scheduler follows.",
    ),
    kubeconfig_option,
    context_option,
    click.option("--dry-run", is_flag=True, help="Change nothing; show what would be placed differently."),
    click.option(
        "--baseline",
        type=CONFIG_FILE,
        metavar="FILE",
        help="The configuration that the scheduler was started with, if not the defaults.",
    ),
    click.option(
        "--wait",
        type=click.FloatRange(0, 3600),
        default=5,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for the scheduler's answer.",
    ),
)


@click.command()
@file_argument
@click.option(
    "--unchecked", is_flag=True, help="Leave the check to the scheduler, which may have more plugins."
)
@config_options
@_target_options
def apply(file: Path | None, unchecked: bool, config: ConfigOptions, target: _Target) -> None:
    """Put a policy in force, without a restart.

    FILE replaces the whole policy. With only --weight or --compact, the document stays and the knobs
    are replaced. Exits with 2 if the policy is refused; the old one then stays. A policy that holds a
    password or a private key is always refused.
    """
    from debug_scheduler.assembly import Assembler
    from debug_scheduler.config.fields import as_written
    from debug_scheduler.config.stored import Applied
    from debug_scheduler.documents.reading import display_name

    config = with_file(config, file, required=not (config.weights or config.compact))
    assembler, text = Assembler(config.plugins), None if config.path is None else _read(config.path)

    if config.path and text:
        _refuse_secrets(Applied(policy=text), display_name(config.path))

    def check(*, strict: bool) -> tuple[str, ...]:
        document = (
            as_written(assembler.load(target.baseline, strict=False).configuration) if text is None else text
        )
        return assembler.parse(
            document, str(config.path or "the knobs"), config.knobs, strict=strict
        ).warnings

    if not unchecked:
        check(strict=False)  # What no version accepts is refused before the cluster is asked for its own.

    def edit(stored: StoredPolicy) -> StoredPolicy:
        if not unchecked:
            output.warn(*check(strict=True))
        policy = stored.current.policy if text is None else text
        return stored.followed_by(Applied(dict(config.weights), config.compact, policy))

    _change(target, assembler, edit, config.choice)


@click.command()
@_target_options
def rollback(target: _Target) -> None:
    """Go back to the policy before the last apply or reset."""
    from debug_scheduler.assembly import Assembler

    _change(target, Assembler(), lambda stored: stored.rolled_back())


@click.command()
@_target_options
def reset(target: _Target) -> None:
    """Go back to the configuration that the scheduler was started with."""
    from debug_scheduler.assembly import Assembler
    from debug_scheduler.config.stored import Applied

    _change(target, Assembler(), lambda stored: stored.followed_by(Applied()))


def _read(path: Path) -> str:
    """A ConfigMap holds only UTF-8, so the document is stored as it was understood."""
    from debug_scheduler.config.fields import InvalidConfig, read_document
    from debug_scheduler.config.settings import text_of
    from debug_scheduler.documents.reading import display_name, to_yaml

    try:
        return to_yaml(read_document(text_of(path)))
    except InvalidConfig as error:
        raise error.within(display_name(path)) from None


def _refuse_secrets(applied: Applied, source: str, *advice: str) -> None:
    if fields := applied.secret_fields:
        problem = "holds a password or a private key, which must not be stored in a ConfigMap"
        raise UserError(
            "\n".join([*(f"{source}: {field}: {problem}" for field in fields), _SAFE_WAY, *advice])
        )


def _change(target: _Target, assembler: Assembler, edit: _Edit, choice: VersionChoice | None = None) -> None:
    """By the time of `edit`, the assembler has the cluster's version, or the one chosen."""
    import asyncio

    from debug_scheduler.kube.api import Api, ApiError
    from debug_scheduler.kube.export import read_version
    from debug_scheduler.live.policy import Location, PolicyEditor
    from debug_scheduler.model.version import found_in_cluster
    from debug_scheduler.model.version_choice import VersionChoice

    location, source = (
        Location.parse(target.policy_configmap),
        Source(context=target.context, kubeconfig=target.kubeconfig),
    )

    async def work() -> tuple[StoredPolicy, StoredPolicy]:
        async with Api(source.credentials, read_only=target.dry_run) as api:
            editor = PolicyEditor(api, location)
            config_map = await editor.read()
            found = found_in_cluster(await read_version(api))
            assembler.features = (choice or VersionChoice()).features(found)
            before = editor.stored(config_map, output.warn)
            edited = edit(before)
            advice = "Then apply a file without the secret, or run `config reset`."
            _refuse_secrets(edited.current, f"the policy stored in {location}", advice)
            after = edited.without_secret_history()
            if not target.dry_run:
                await _store(editor, config_map, before, after, target)
                if after != edited:
                    output.warn(
                        "earlier policies that held a password or a private key were removed from the "
                        "history; change those secrets, since the ConfigMap's readers could see them"
                    )
            return before, after

    try:
        before, after = asyncio.run(work())
    except ApiError as error:
        raise UserError(f"{location}: {error.message}") from None
    if target.dry_run:
        _show_difference(source, assembler, target, before, after)


async def _store(
    editor: PolicyEditor, before: ConfigMap, was: StoredPolicy, after: StoredPolicy, target: _Target
) -> None:
    from debug_scheduler.config.stored import APPLIED_AT
    from debug_scheduler.live.policy import REFUSED
    from debug_scheduler.model.durations import timestamp

    if before.data == after.as_data():
        output.show("Unchanged.")
        return
    notes = before.metadata.annotations
    written = await editor.write(before, after.as_data(), after.dated(was, notes, timestamp()))
    answer = await editor.answer_to(written, target.wait) if target.wait else None
    if answer is None:
        output.show(f"Stored in ConfigMap {target.policy_configmap}.")
        if target.wait:
            output.warn(
                f"no scheduler has answered; does one run with --policy-configmap {target.policy_configmap}?"
            )
    elif answer[0] == REFUSED:
        await editor.write(written, before.data, notes.get(APPLIED_AT))
        raise UserError(f"the scheduler refused it and keeps the old policy: {answer[1]}")
    else:
        output.show(f"Applied: {answer[1]}.")


def _show_difference(
    source: Source, assembler: Assembler, target: _Target, before: StoredPolicy, after: StoredPolicy
) -> None:
    from debug_scheduler.cli.compare import show_comparison
    from debug_scheduler.live.policy import settings_of
    from debug_scheduler.simulator.nodes import rescheduled
    from debug_scheduler.simulator.start import Start
    from debug_scheduler.whatif.comparison import ComparedSetup, compare

    started = assembler.load(target.baseline)
    sides = [
        (name, assembler.policy(settings_of(stored.current, started, assembler, name)))
        for name, stored in (("the policy in force", before), ("the new policy", after))
    ]
    names = sorted({plan.scheduler_name for _, policy in sides for plan in policy.settings.profiles})

    def is_ours(pod: Manifest) -> bool:
        return pod["spec"].get("schedulerName") in names

    given = rescheduled(source.load(), is_ours)
    setups = [ComparedSetup(name, Start.of(given, policy)) for name, policy in sides]
    for each in setups:
        each.start.holds = lambda pod: not is_ours(pod)
    output.note(
        f"Placing the pods of {listed(names)} again, in memory. A new policy never moves a running pod."
    )
    with output.progress("Scheduling") as progress:
        report = compare(*setups, counts=is_ours, progress=progress)
    output.warn(*report.warnings)
    show_comparison(report, assembler.features, assembler.features)
