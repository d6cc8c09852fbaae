"""What a cluster's scheduler has in force, for `config show`, and `config history`."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from debug_scheduler.cli import output
from debug_scheduler.cli.config_options import ConfigOptions
from debug_scheduler.cli.options import CONFIG_FILE, Source, collected, context_option, kubeconfig_option
from debug_scheduler.errors import UserError
from debug_scheduler.model.well_known import POLICY_CONFIG_MAP

if TYPE_CHECKING:
    from debug_scheduler.config.settings import Settings
    from debug_scheduler.config.stored import Applied


@dataclass(frozen=True)
class Whose:
    policy_configmap: str | None
    kubeconfig: str | None
    context: str | None
    baseline: Path | None

    def __bool__(self) -> bool:
        return any((self.policy_configmap, self.kubeconfig, self.context, self.baseline))


whose_options = collected(
    "whose",
    Whose,
    click.option(
        "--policy-configmap",
        metavar="NAMESPACE/NAME",
        help=f"The ConfigMap that the scheduler follows.  [default: {POLICY_CONFIG_MAP}]",
    ),
    kubeconfig_option,
    context_option,
    click.option(
        "--baseline",
        type=CONFIG_FILE,
        metavar="FILE",
        help="The configuration that the scheduler was started with, if the chart did not install it.",
    ),
)


class ClusterPolicy:
    def __init__(self, whose: Whose, config: ConfigOptions) -> None:
        import asyncio

        from debug_scheduler.assembly import Assembler
        from debug_scheduler.kube.api import Api, ApiError
        from debug_scheduler.kube.export import read_version
        from debug_scheduler.live.policy import Location, PolicyEditor
        from debug_scheduler.model.version import found_in_cluster

        self.location = Location.parse(whose.policy_configmap or POLICY_CONFIG_MAP)
        self._assembler, self._started_with = Assembler(config.plugins), str(whose.baseline or "")

        async def read() -> str | None:
            source = Source(context=whose.context, kubeconfig=whose.kubeconfig)
            async with Api(source.credentials, read_only=True) as api:
                editor = PolicyEditor(api, self.location)
                config_map = await editor.read()
                self._assembler.features = config.choice.features(found_in_cluster(await read_version(api)))
                self.stored = editor.stored(config_map, output.warn)
                self.times = self.stored.times(config_map.metadata.annotations)
                self._answer = await editor.answer_to(config_map, 0) if config_map.metadata.uid else None
                return None if whose.baseline else await editor.charts_configuration()

        try:
            installed = asyncio.run(read())
        except ApiError as error:
            raise UserError(f"{self.location}: {error.message}") from None
        if installed:
            self._started_with = "the chart's configuration"
            self._started = self._assembler.parse_found(
                _document(installed), self._started_with, strict=False
            )
        else:
            self._started = self._assembler.load(whose.baseline, strict=False)

    def settings_of(self, applied: Applied) -> Settings:
        from debug_scheduler.live.policy import settings_of

        return settings_of(applied, self._started, self._assembler, str(self.location))

    def in_force(self) -> tuple[Settings, str]:
        """With a sentence on how sure that is."""
        from debug_scheduler.live.policy import REFUSED

        if self._answer and self._answer[0] == REFUSED:
            raise UserError(
                f"the scheduler refused {self.location} and keeps an earlier policy: {self._answer[1]}"
            )
        settings, sentence = self.settings_of(self.stored.current), f"From {self.location}"
        if not self.stored.current.policy:
            sentence += f", on top of {self._started_with or 'the defaults'}"
        if self._answer and settings.revision in self._answer[1]:
            return settings, f"In force, as the scheduler confirmed. {sentence}."
        if self._answer:
            doubt = f"Not what is in force: the scheduler says that {self._answer[1]}"
        else:
            doubt = "Not confirmed: no scheduler's answer is on record"
        advice = (
            ""
            if self.stored.current.policy
            else " If it was started with other settings, give them with --baseline."
        )
        return settings, f"{doubt}. {sentence}.{advice}"


def _document(text: str) -> dict[str, object]:
    from debug_scheduler.config.fields import InvalidConfig, read_document

    try:
        return read_document(text)
    except InvalidConfig as error:
        raise error.within("the chart's ConfigMap") from None


@click.command()
@whose_options
@click.option(
    "--plugin", "plugins", multiple=True, metavar="FILE|MODULE", help="Plugins that the policies name."
)
@click.option("-o", "--output", "output_format", type=click.Choice(["text", "json"]), default="text")
def history(whose: Whose, plugins: tuple[str, ...], output_format: str) -> None:
    """List the stored policy and those that `rollback` would go back to, newest first."""
    policy = ClusterPolicy(whose, ConfigOptions(plugins=plugins))
    entries = [
        _entry(policy, back, each)
        for back, each in enumerate([policy.stored.current, *reversed(policy.stored.history)])
    ]
    if output_format == "json":
        click.echo(
            json.dumps(
                {"apiVersion": "debug-scheduler/v1", "kind": "PolicyHistory", "entries": entries}, indent=2
            )
        )
        return
    rows = [
        (each["rollbacks"] or "now", each["revision"] or "-", each["description"], each["appliedAt"] or "-")
        for each in entries
    ]
    output.show(output.table(("ROLLBACKS", "REVISION", "POLICY", "APPLIED"), rows))


def _entry(policy: ClusterPolicy, back: int, applied: Applied) -> dict[str, object]:
    knobs = ["--compact"] * applied.compact + [f"--weight {name}={n}" for name, n in applied.weights.items()]
    try:
        settings = policy.settings_of(applied)
    except UserError as error:
        revision, what = "", f"a document that cannot be checked here ({str(error).splitlines()[0]})"
    else:
        profiles = ", ".join(plan.scheduler_name for plan in settings.profiles)
        revision, what = settings.revision, f"a document for {profiles}" if applied.policy else "as started"
    described = {"rollbacks": back, "revision": revision, "description": " ".join([what, *knobs])}
    return described | {"appliedAt": policy.times[-1 - back]}
