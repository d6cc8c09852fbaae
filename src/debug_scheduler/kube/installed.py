"""Reads the policy that the cluster's releases of debug-scheduler run."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from debug_scheduler.config.knobs import Knobs
from debug_scheduler.config.stored import Applied, read_stored
from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import Api, ApiError
from debug_scheduler.kube.credentials import Credentials
from debug_scheduler.kube.lookup import find
from debug_scheduler.model import kinds
from debug_scheduler.model.well_known import POLICY_CONFIG_MAP
from debug_scheduler.model.words import listed
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.inputs import ClusterInput

_CHARTS_CONFIG = "--config=/etc/debug-scheduler/config/config.yaml"
_DEFAULT_PROFILE = {"schedulerName": "default-scheduler"}


class _Release(NamedTuple):
    config_map: str  # As NAMESPACE/NAME. It holds the configuration that the scheduler starts with.
    arguments: list[str]

    def values(self, flag: str) -> list[str]:
        return [each.removeprefix(f"{flag}=") for each in self.arguments if each.startswith(f"{flag}=")]

    @property
    def knobs(self) -> Knobs:
        weights = (each.partition("=") for each in self.values("--weight"))
        return Knobs({name: int(n) for name, _, n in weights if n.isdecimal()}, "--compact" in self.arguments)


def with_policy_in_force(credentials: Credentials, given: ClusterInput) -> ClusterInput:
    """`read_policy_in_force`, for callers with no event loop."""

    async def read() -> ClusterInput:
        async with Api(credentials, read_only=True) as api:
            return await read_policy_in_force(api, given)

    return asyncio.run(read())


async def read_policy_in_force(api: Api, given: ClusterInput) -> ClusterInput:
    """Other schedulers' pods get a first profile of the defaults, unless a release serves them too."""
    installed = list(_releases(given))
    usual = _Release(POLICY_CONFIG_MAP.removesuffix("-policy"), [f"--policy-configmap={POLICY_CONFIG_MAP}"])
    documents, warnings = [], []
    for release in installed or [usual]:
        name = f"the scheduler {release.config_map}"
        try:
            documents.extend(await _policy_of(api, release, given))
        except (ApiError, UserError) as error:
            if installed or isinstance(error, UserError):
                warnings.append(f"the policy of {name} cannot be read, so the defaults decide: {error}")
        if plugins := release.values("--plugin"):
            warnings.append(
                f"{name} runs {listed(plugins)}; unless --plugin names them, placement may differ"
            )
    names = {pod["spec"].get("schedulerName") for pod in given.store.all(kinds.POD)}
    given = replace(given, warnings=given.warnings + tuple(warnings) * bool(names - {"default-scheduler"}))
    if not documents:
        return given
    profiles = {each["schedulerName"]: each for document in documents for each in _profiles(document)}
    first = profiles.pop("default-scheduler", _DEFAULT_PROFILE)
    document = {key: value for key, value in documents[0].items() if key != "percentageOfNodesToScore"}
    return replace(given, scheduler_config=document | {"profiles": [first, *profiles.values()]})


def _releases(given: ClusterInput) -> Iterator[_Release]:
    for deployment in map(View, given.store.all(kinds.DEPLOYMENT)):
        spec = deployment.spec["template"]["spec"]
        arguments: list[str] = next(
            (each["args"] for each in spec["containers"] if _CHARTS_CONFIG in each.get("args", ())), []
        )
        volume: Manifest = next((each for each in spec.get("volumes", ()) if each["name"] == "config"), {})
        if arguments and "configMap" in volume:
            release = _Release(f"{deployment.namespace}/{volume['configMap']['name']}", arguments)
            if not release.values("--shadow"):
                yield release


async def _policy_of(api: Api, release: _Release, given: ClusterInput) -> list[Manifest]:
    """Returns one document with the knobs written in, or none if there is nothing to read."""
    started = (await _data_of(api, release.config_map)).get("config.yaml", "")
    applied = Applied()
    for location in release.values("--policy-configmap"):
        applied = read_stored(await _data_of(api, location), f"ConfigMap {location}").current
    if not started and applied == Applied():
        return []
    from debug_scheduler.assembly import Assembler
    from debug_scheduler.config.describe import as_document
    from debug_scheduler.config.fields import InvalidConfig, as_written, read_document

    assembler, source = Assembler(features=given.store.features), f"the scheduler {release.config_map}"
    try:
        document = read_document(applied.document or started) if applied.document or started else None
    except InvalidConfig as error:
        raise error.within(source) from None
    document = document or as_written(assembler.load(None).configuration)
    # As in the scheduler, applied knobs go on top of the chart's, and an applied document replaces both.
    settings = assembler.parse_found(
        document, source, None if applied.policy else release.knobs, strict=False
    )
    left_out_for = settings.left_out_for
    settings = assembler.parse(as_written(settings.configuration), source, applied.knobs, strict=False)
    result = as_document(settings)
    result["profiles"] = [
        as_written(each) | {"schedulerName": each.scheduler_name} for each in settings.configuration.profiles
    ]
    for profile in result["profiles"]:  # They are named again, so that each answer says what it left out.
        for plugin in left_out_for(profile["schedulerName"]):
            enabled = profile.setdefault("plugins", {}).setdefault("multiPoint", {}).setdefault("enabled", [])
            enabled.append({"name": plugin.removeprefix("the plugin ")})
    return [result]


def _profiles(document: Manifest) -> list[Manifest]:
    shared = {key: document[key] for key in ("percentageOfNodesToScore",) if key in document}
    return [shared | each for each in document["profiles"]]


async def _data_of(api: Api, location: str) -> dict[str, str]:
    """It is empty if the ConfigMap does not exist."""
    namespace, _, name = location.partition("/")
    found = await find(api, kinds.CONFIG_MAP, namespace, name)
    return dict((found or {}).get("data") or {})
