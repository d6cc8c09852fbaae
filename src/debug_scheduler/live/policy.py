"""Changes the policy of a running scheduler, through a ConfigMap."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

import msgspec
import structlog

from debug_scheduler.assembly import Assembler
from debug_scheduler.config.fields import as_written
from debug_scheduler.config.settings import Settings
from debug_scheduler.config.stored import APPLIED_AT, Applied, StoredPolicy, read_history, read_stored
from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import MERGE_PATCH, Api, ApiError
from debug_scheduler.kube.reflector import Reflector, Sink
from debug_scheduler.live.service import SchedulerService
from debug_scheduler.model.kinds import CONFIG_MAP
from debug_scheduler.model.permission import Permission
from debug_scheduler.model.records import Metadata, Part

log = structlog.get_logger(__name__)

APPLIED, REFUSED = "PolicyApplied", "PolicyRefused"


class Location(NamedTuple):
    namespace: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "Location":
        if not re.fullmatch("[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9.-]*", text):
            raise UserError(f"--policy-configmap: expected NAMESPACE/NAME, got {text!r}")
        return cls(*text.split("/"))

    def __str__(self) -> str:
        return f"ConfigMap {self.namespace}/{self.name}"


class _Metadata(Metadata, frozen=True):
    annotations: dict[str, str] = {}


class ConfigMap(Part, frozen=True):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    data: dict[str, str] = {}

    @property
    def tag(self) -> str:
        """Starts the note of each Event about this version, so that `config apply` can find its answer."""
        return f"Version {self.metadata.resource_version}: "


def settings_of(applied: Applied, started: Settings, assembler: Assembler, source: str) -> Settings:
    """An applied document replaces the one given at start, knobs and all."""
    if applied == Applied():
        return assembler.read_again(started, strict=False)  # The version may have changed since.
    return assembler.parse(applied.document or as_written(started.configuration), source, applied.knobs)


class PolicyWatcher(Sink):
    """A companion of the service. Every replica follows the ConfigMap; the leader answers with an Event."""

    def __init__(
        self, service: SchedulerService, assembler: Assembler, location: Location, call_extenders: bool
    ) -> None:
        self._call_extenders = call_extenders
        self._service, self._assembler, self._location = service, assembler, location
        self._started = service.scheduler.settings
        self.needs = [Permission(verb, "configmaps", "", *location) for verb in ("list", "watch")]
        selector = f"metadata.name={location.name}"
        self._reflector = Reflector(
            service.api, CONFIG_MAP, self, field_selector=selector, namespace=location.namespace
        )
        self.synced = self._reflector.synced
        self._refused: ConfigMap | None = None
        if service.versions is not None:
            service.versions.listeners.append(self._reconsider)
        self._reloads = service.metrics.counter(
            "debug_scheduler_policy_reloads_total",
            "Changes to the policy ConfigMap, by result.",
            "result",
            known=("applied", "refused"),
        )

    async def run(self) -> None:
        await self._reflector.run()

    def changed(self, raw: bytes) -> None:
        self._service.lock.apply(self._reload, msgspec.json.decode(raw, type=ConfigMap))

    def deleted(self, namespace: str, name: str, uid: str) -> None:
        self._service.lock.apply(self._reload, ConfigMap(_Metadata(name, namespace, uid)))

    def _reconsider(self) -> None:
        """Another version may accept it, and then a replica that starts now would use it."""
        if self._refused is not None:
            self._reload(self._refused)

    def _reload(self, config_map: ConfigMap) -> None:
        self._refused = None
        try:
            settings = self._put_in_force(read_stored(config_map.data, str(self._location)).current)
        except UserError as error:
            self._refused = config_map
            self._reloads.labels("refused").inc()
            log.error("Refused a policy", error=str(error))
            self._answer(config_map, "Warning", REFUSED, str(error))
            if not self.synced.is_set():
                self._resume_last_good(config_map)
        else:
            self._reloads.labels("applied").inc()
            log.info("Applied a policy", revision=settings.revision, warnings=list(settings.warnings))
            self._answer(config_map, "Normal", APPLIED, f"revision {settings.revision} is in force")

    def _resume_last_good(self, config_map: ConfigMap) -> None:
        """A replica that starts now must decide as those do that saw the good policy before the bad one."""
        for applied in reversed(read_history(config_map.data)):
            with contextlib.suppress(UserError):
                self._put_in_force(applied)
                return

    def _put_in_force(self, applied: Applied) -> Settings:
        settings = settings_of(applied, self._started, self._assembler, str(self._location))
        names = {plan.scheduler_name for plan in settings.profiles}
        if lost := [
            plan.scheduler_name for plan in self._started.profiles if plan.scheduler_name not in names
        ]:
            raise UserError(
                f"{self._location}: profiles: none has schedulerName {lost[0]}, so its pods would wait"
            )
        try:
            policy = self._assembler.policy(settings, call_extenders=self._call_extenders)
            self._service.scheduler.configure(settings, policy.extenders)
        except UserError:
            raise
        except Exception as error:  # A user's plugin may refuse its arguments only when it is made.
            raise UserError(f"{self._location}: {type(error).__name__}: {error}") from error
        return settings

    def _answer(
        self, config_map: ConfigMap, kind: Literal["Normal", "Warning"], reason: str, note: str
    ) -> None:
        if self._service.api.write_guard() and config_map.metadata.resource_version:
            self._service.events.record(
                controller=self._started.profiles[0].scheduler_name,
                namespace=self._location.namespace,
                name=self._location.name,
                uid=config_map.metadata.uid,
                kind=CONFIG_MAP.name,
                type=kind,
                reason=reason,
                action="Configuring",
                note=config_map.tag + note,
            )


class _Event(Part, frozen=True):
    reason: str = ""
    message: str = ""


class _Events(Part, frozen=True):
    items: tuple[_Event, ...] = ()


class PolicyEditor:
    """The other end: what `config apply`, `rollback` and `reset` do."""

    def __init__(self, api: Api, location: Location) -> None:
        self._api, self._location = api, location

    async def read(self) -> ConfigMap:
        try:
            return msgspec.json.decode(
                await self._api.call("GET", CONFIG_MAP.path(*self._location)), type=ConfigMap
            )
        except ApiError as error:
            if error.status != 404:
                raise
            return ConfigMap()

    def stored(self, config_map: ConfigMap, warn: Callable[[str], None]) -> StoredPolicy:
        """A ConfigMap that was broken by hand can still be replaced, or rolled back."""
        try:
            return read_stored(config_map.data, str(self._location))
        except UserError as error:
            if config_map.data.get("format", "").isdecimal() and config_map.data["format"] != "1":
                raise
            warn(str(error))
            return StoredPolicy(
                Applied(policy=config_map.data.get("policy", "")), read_history(config_map.data)
            )

    async def write(self, before: ConfigMap, data: dict[str, str], times: str | None) -> ConfigMap:
        """Fails with 409 if someone else has written since `before` was read."""
        if version := before.metadata.resource_version:
            metadata = {"resourceVersion": version, "annotations": {APPLIED_AT: times}}
            body = {"metadata": metadata, "data": dict.fromkeys(before.data) | data}
            path = CONFIG_MAP.path(*self._location)
            answer = await self._api.call("PATCH", path, body, content_type=MERGE_PATCH)
        else:
            path = CONFIG_MAP.path(self._location.namespace)
            answer = await self._api.call(
                "POST",
                path,
                {"metadata": {"name": self._location.name, "annotations": {APPLIED_AT: times}}, "data": data},
            )
        return msgspec.json.decode(answer, type=ConfigMap)

    async def answer_to(self, written: ConfigMap, seconds: float) -> tuple[str, str] | None:
        """The reason and the note of the scheduler's Event, if one comes in time and may be read."""
        deadline = time.monotonic() + seconds
        path = f"/api/v1/namespaces/{self._location.namespace}/events"
        params = {"fieldSelector": f"involvedObject.uid={written.metadata.uid}"}
        with contextlib.suppress(ApiError):
            while True:
                for event in msgspec.json.decode(
                    await self._api.call("GET", path, params=params), type=_Events
                ).items:
                    if event.message.startswith(written.tag):
                        return event.reason, event.message.removeprefix(written.tag)
                if time.monotonic() >= deadline:
                    break
                await asyncio.sleep(0.2)
        return None

    async def charts_configuration(self) -> str | None:
        """What the chart starts the scheduler with, from the ConfigMap beside this one."""
        namespace, name = self._location
        with contextlib.suppress(ApiError):
            if name.endswith("-policy"):
                beside = PolicyEditor(self._api, Location(namespace, name.removesuffix("-policy")))
                return (await beside.read()).data.get("config.yaml")
        return None
