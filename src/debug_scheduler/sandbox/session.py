"""The sandbox as a whole while it runs: its configuration, import, export and reset."""

import asyncio
import re
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

import structlog

from debug_scheduler.annotations.rendering import SizeLimits
from debug_scheduler.assembly import EXTENDERS_MAY_WRITE, Assembler
from debug_scheduler.config.describe import as_document
from debug_scheduler.config.fields import InvalidConfig, read_document
from debug_scheduler.config.settings import Knobs, Settings
from debug_scheduler.documents.reading import PathName, parse, read_stream, to_yaml
from debug_scheduler.documents.secrets import public_document
from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import Api
from debug_scheduler.kube.credentials import Credentials, load_credentials
from debug_scheduler.kube.export import read_cluster
from debug_scheduler.kube.tasks import first_to_end
from debug_scheduler.live.service import SchedulerService
from debug_scheduler.model import kinds
from debug_scheduler.model.permission import Permission
from debug_scheduler.model.version import NOT_FOUND, Origin, VersionSource
from debug_scheduler.objects.reading import Manifests, title
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import clone
from debug_scheduler.objects.strays import without_logs
from debug_scheduler.sandbox.copying import Copier
from debug_scheduler.sandbox.following import Follower
from debug_scheduler.sandbox.loading import Loading
from debug_scheduler.sandbox.locating import RefusedText, refusal_of
from debug_scheduler.sandbox.masking import masked, unmasked
from debug_scheduler.sandbox.sandbox import Sandbox, sandbox_configuration
from debug_scheduler.sandbox.selecting import pod_spec_of, select
from debug_scheduler.sandbox.targets import target_of
from debug_scheduler.simulator.inputs import ClusterInput

log = structlog.get_logger(__name__)

_SOURCE = "configuration"
_MOST_NOTES = 50
_COPIED = (*kinds.DECIDING, kinds.RESOURCE_QUOTA)
_STALE = "the configuration has changed since this form was opened, so nothing was saved"
_STRIPPED = (
    "A snapshot leaves out environment values, commands, arguments, probes and mounts, so its pods have none"
)
EXTENDERS_SKIPPED = (
    "the file's extenders are not called, so placement may differ; to call them, save the configuration"
)


@dataclass(frozen=True)
class Contents:
    """What some files hold, as written: the real controllers make the workloads' pods."""

    objects: Sequence[Manifest] = ()
    scheduler_config: Manifest | None = None
    warnings: Sequence[str] = ()
    origin: Origin = NOT_FOUND
    is_cluster: bool = False  # Otherwise it is a configuration alone.
    is_stripped: bool = False

    @classmethod
    def read(cls, files: Sequence[PathName]) -> "Contents":
        manifests = Manifests()
        manifests.read_files(files)
        return cls._of(manifests)

    @classmethod
    def of_upload(cls, file: IO[bytes], name: str) -> "Contents":
        manifests = Manifests()
        if not (documents := parse(without_logs(read_stream(file, name)), name, warnings=manifests.warnings)):
            raise UserError(f"{name}: is empty")
        for where, document in documents:
            manifests.add(document, where)
        is_of_use = any(kinds.BY_NAME[each["kind"]] in _COPIED for _, each in manifests.objects)
        if not is_of_use and not manifests.scheduler_config:
            raise UserError(f"{name}: holds nothing that scheduling reads")
        return cls._of(manifests)

    @classmethod
    def _of(cls, manifests: Manifests) -> "Contents":
        """Refuses all that `simulate` would, so that a bad file changes nothing."""
        given = [manifest for _, manifest in manifests.objects]
        objects = [clone(each) for each in given if kinds.BY_NAME[each["kind"]] in _COPIED]
        # Events, Leases and accounts go unmentioned: every snapshot has them.
        context = Counter(each["kind"] for each in given if each["kind"] == "CronJob")
        origin = ClusterInput().with_manifests(manifests).origin
        for manifest in objects:
            target_of(manifest)
        skipped = [f"Skipped {count} of kind {kind}" for kind, count in (manifests.skipped + context).items()]
        return cls(
            objects,
            manifests.scheduler_config,
            [*manifests.warnings, *skipped],
            origin,
            bool(objects) or manifests.is_stripped,
            manifests.is_stripped,
        )


class SandboxSession:
    """A companion of the sandbox's scheduler, which it holds back until the first objects are in."""

    def __init__(
        self,
        sandbox: Sandbox,
        settings: Settings,
        assembler: Assembler,
        start: Contents,
        source: Credentials | None,
        *,
        call_extenders: bool = True,
    ) -> None:
        """Extenders that only came along with a file may be a real cluster's, so they wait for a save."""
        self.needs: list[Permission] = []
        self.synced = asyncio.Event()
        self.notes: deque[str] = deque(maxlen=_MOST_NOTES)  # What the last import, or the copying, left out.
        self._sandbox, self._assembler, self._start = sandbox, assembler, start
        self._settings = self._first_settings = settings
        self._calling = self._first_calling = call_extenders
        self._changing = asyncio.Lock()
        credentials, running = load_credentials(str(sandbox.kubeconfig)), self._for_sandbox(settings)
        scheduler = assembler.policy(running, call_extenders=call_extenders).scheduler(adopts_strays=False)
        self.api, self.service = Api(credentials), SchedulerService(credentials, scheduler, SizeLimits())
        self.service.companions.append(self)
        self._copier = Copier(self.api, lambda: scheduler.profiles)
        self.follower = Follower(source, self._copier, self._note) if source else None

    async def run(self) -> None:
        async with self.api:
            await self._load(self._start)
            await first_to_end(self._watch_over(), *([self.follower.run()] if self.follower else []))

    def configuration_text(self) -> str:
        document = as_document(self._settings)
        document.setdefault("profiles", [{"schedulerName": self._settings.profiles[0].scheduler_name}])
        return to_yaml(masked(document))

    @property
    def revision(self) -> str:
        return self.service.scheduler.settings.revision

    @property
    def own_profiles(self) -> list[str]:
        """Without the one that only gives the first a second name."""
        return [plan.scheduler_name for plan in self._settings.profiles]

    async def configure(self, text: str, revision: str | None = None) -> None:
        """`revision` is the one that the text was based on."""
        async with self._changing:
            if revision not in (None, self.revision):
                raise UserError(f"{_STALE}. Save again to overwrite it, or cancel to see it.")
            try:
                document = unmasked(dict(read_document(text)), as_document(self._settings))
                settings = self._parse(document)
            except InvalidConfig as error:
                position = re.match(r"line (\d+), column \d+: ", error.problems[0])
                problem = error.problems[0][position.end() :] if position else str(error.within(_SOURCE))
                raise RefusedText(problem, position and int(position[1])) from None
            except UserError as error:
                raise refusal_of(str(error), text) from None
            await self._put_in_force(settings, calling=True)

    async def reweigh(
        self, weights: Mapping[str, int], profile: str = "", revision: str | None = None
    ) -> None:
        """In one profile, by default the first."""
        async with self._changing:
            names = self.own_profiles
            if revision not in (None, self.revision) or profile not in ("", *names):
                raise UserError(f"{_STALE}. These are the weights now.")
            index = names.index(profile or names[0])
            now, document = self._settings.profiles[index].weights, as_document(self._settings)
            knobs = Knobs(
                {plugin: weight for plugin, weight in weights.items() if weight != now.get(plugin, 0)}
            )
            if knobs.weights:
                profiles = document.setdefault("profiles", [{"schedulerName": names[0]}])
                alone = self._assembler.parse(document | {"profiles": [profiles[index]]}, _SOURCE, knobs)
                [profiles[index]] = as_document(alone)["profiles"]
                await self._put_in_force(self._parse(document), calling=self._calling)

    async def export(self) -> ClusterInput:
        origin = Origin(self._settings.features.version, VersionSource.CLUSTER)  # The servers may be older.
        return replace(
            await read_cluster(self.api), scheduler_config=as_document(self._settings), origin=origin
        )

    async def import_(self, file: IO[bytes], name: str) -> None:
        """In place of all that the sandbox holds, unless it is only a configuration."""
        self._refuse_while_following()
        contents = await asyncio.to_thread(Contents.of_upload, file, name)
        async with self._changing:
            await self._refuse_unless_any_is_valid(contents, name)
            if contents.is_stripped and any(map(pod_spec_of, contents.objects)):
                contents = replace(contents, warnings=[_STRIPPED, *contents.warnings])
            if contents.scheduler_config:
                settings = self._assembler.parse_found(
                    contents.scheduler_config, f"{name}: schedulerConfig", Knobs()
                )
                await self._adopt(settings)
                own = [each for each in settings.warnings if each not in settings.features.warnings]
                contents = replace(contents, warnings=[*contents.warnings, *own])
            if contents.is_cluster:
                await self._copier.clear()
            await self._load(contents)

    async def reset(self) -> None:
        """Back to how the sandbox started."""
        self._refuse_while_following()
        async with self._changing:
            await self._copier.clear()
            await self._put_in_force(self._first_settings, calling=self._first_calling)
            await self._sandbox.add_starter_nodes()
            await self._load(self._start)

    async def _refuse_unless_any_is_valid(self, contents: Contents, name: str) -> None:
        """Such a file would only empty the sandbox."""
        objects, notes = select(contents.objects, self.own_profiles)
        refusals = []
        async with Api(self.api.credentials, is_dry_run=True) as api:
            copier = Copier(api, lambda: self.own_profiles)
            for manifest in objects:
                if not (problem := await copier.invalidity_of(manifest)):
                    return
                refusals.append(f"{title(manifest)}: {problem}")
        if contents.objects:
            problems = (*refusals, *notes)[:_MOST_NOTES]
            raise UserError(
                "\n".join([f"{name}: none of its objects can be imported, so nothing was changed", *problems])
            )

    async def _adopt(self, imported: Settings) -> None:
        """An Export of this sandbox lacks its extenders' secrets, so those in force stay as they are."""
        document, own = as_document(imported), as_document(self._settings).get("extenders", [])
        if own and document.get("extenders") == public_document(own):
            await self._put_in_force(self._parse(document | {"extenders": own}), calling=self._calling)
        else:
            await self._put_in_force(imported, calling=False)

    async def _watch_over(self) -> None:
        while True:
            self._sandbox.check()
            if self.follower is None or self.follower.copied.is_set():
                self.synced.set()
            await asyncio.sleep(0.5)

    async def _load(self, contents: Contents) -> None:
        self.notes.clear()
        if self._settings.configuration.extenders:
            self._note(EXTENDERS_MAY_WRITE if self._calling else EXTENDERS_SKIPPED)
        theirs, ours = contents.origin, self._settings.features.version
        if theirs != NOT_FOUND and theirs.version.minor != ours.minor:
            self._note(
                f"the objects are from Kubernetes {theirs.version}, and the rules of {ours} decide here"
            )
        loading = Loading(self._copier)
        losses, refusals = await loading.load(contents.objects), loading.refusals
        for note in (*refusals, *contents.warnings, *losses):
            self._note(note)
        if len(refusals) >= _MOST_NOTES:
            self._note(f"In all, {len(refusals):,} objects were refused. The log names each.")

    def _note(self, note: str) -> None:
        log.warning(note)
        self.notes.append(note)

    def _refuse_while_following(self) -> None:
        if self.follower:
            raise UserError(
                "this sandbox follows a cluster, so it cannot be reset or replaced; start it again"
            )

    def _parse(self, document: Mapping[str, Any]) -> Settings:
        """Without the command line's knobs, which the first settings have written in."""
        return self._assembler.parse(document, _SOURCE, Knobs())

    def _for_sandbox(self, settings: Settings) -> Settings:
        return self._parse(sandbox_configuration(settings))

    async def _put_in_force(self, settings: Settings, *, calling: bool) -> None:
        running = self._for_sandbox(settings)
        extenders = self._assembler.policy(running, call_extenders=calling).extenders
        configure = partial(self.service.scheduler.configure, running, extenders)
        try:
            await self.service.lock.quick(configure)
        except UserError:
            raise
        except Exception as error:  # A user's plugin may refuse its arguments only when it is made.
            raise UserError(f"{_SOURCE}: {type(error).__name__}: {error}") from error
        self.service.lock.changed.set()
        self._settings, self._calling = settings, calling
