"""The three backends: a running scheduler, a cluster read on the user's credentials, and files."""

import time
from collections.abc import Sequence

import msgspec
import structlog

from debug_scheduler.assembly import Assembler, Policy
from debug_scheduler.config.settings import Settings
from debug_scheduler.documents.secrets import with_public_messages
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.errors import UserError
from debug_scheduler.explanation.lookup import PodName
from debug_scheduler.explanation.outlook import Outlook
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.trace import Trace
from debug_scheduler.kube.api import Api, ApiError
from debug_scheduler.kube.credentials import Credentials
from debug_scheduler.kube.export import read_cluster, readable
from debug_scheduler.kube.reflector import UNFINISHED, Reflector
from debug_scheduler.kube.tasks import first_to_end
from debug_scheduler.live.service import SchedulerService
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.live.upgrades import VersionFollower
from debug_scheduler.live.watching.cache import SchedulerSink
from debug_scheduler.live.watching.reflectors import Reflectors
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.model.version_choice import VersionChoice
from debug_scheduler.objects.store import Ref, changed
from debug_scheduler.sandbox.targets import is_name
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.loading import pod_of, scheduler_of
from debug_scheduler.web.backend import Answer, Backend
from debug_scheduler.web.contact import Contact
from debug_scheduler.web.surveys import Reading
from debug_scheduler.web.traces import Traces

log = structlog.get_logger(__name__)

MOST_PODS_TO_READ = 20_000
_RECENT_SECONDS = 10


class ClusterBackend(Backend):
    """Its client cannot write, and spends none of the scheduler's rate limit. Open `api` before use."""

    reads_manifests = True

    def __init__(self, scheduler: Scheduler, lock: StateLock, credentials: Credentials) -> None:
        super().__init__(scheduler, lock)
        self.api = Api(credentials, read_only=True)
        self.contact, self._namespace = Contact(self.api), ""

    async def read(self) -> Reading:
        policy = Policy(self.scheduler.settings, self.scheduler.factories)
        snapshot = await read_cluster(self.api, self._namespace)
        snapshot.store.features = policy.settings.features
        return Reading(snapshot, policy)

    async def objects(self) -> ClusterInput | None:
        survey = await self.surveyor.survey()
        return (
            survey.reading.snapshot if survey and time.monotonic() - survey.ended < _RECENT_SECONDS else None
        )

    async def pod(self, namespace: str, name: str) -> Pod | None:
        if not (is_name(namespace) and is_name(name)):
            return None
        if self.contact and self.contact.silence is not None:
            raise ApiError(0, "Timeout", "the API server does not answer, so the pod cannot be read")
        try:
            raw = await self.api.call("GET", kinds.POD.path(namespace, name), retries=1)
        except ApiError as error:
            if error.status != 404:
                raise
            return None
        raw = msgspec.json.encode(with_public_messages(msgspec.json.decode(raw)))
        return decode_pod(raw, self.scheduler.cluster.features, whole=True)


class Running(ClusterBackend):
    title = "Running scheduler"
    reads_manifests = False

    def __init__(self, service: SchedulerService) -> None:
        super().__init__(service.scheduler, service.lock, service.api.credentials)
        self.ready, self.traces = service.synced, Traces()
        service.loop.listeners += [self.traces.keep, self._keep_preemption]

    def _keep_preemption(self, decision: Decision) -> None:
        self.preemptions.note_pod(decision.pod)
        if decision.victims:
            self.lock.apply(self.preemptions.keep, decision, self.scheduler.cluster)

    async def read(self) -> Reading:
        """A page must not cost a real scheduler its memory."""
        if len(self.scheduler.cluster.pods) > MOST_PODS_TO_READ:
            raise UserError(
                f"the scheduler does not read the manifests of more than {MOST_PODS_TO_READ:,} pods; "
                "use `debug-scheduler explain -A` or `debug-scheduler ui`"
            )
        return await super().read()

    async def objects(self) -> ClusterInput | None:
        """It may not list the workloads and Events that would add to an answer."""
        return None


class Sandboxed(Running):
    title = "Sandbox"
    reads_manifests = True
    read, objects = ClusterBackend.read, ClusterBackend.objects


class Watching(ClusterBackend):
    """Any scheduler's pods, as far as the credentials allow."""

    title = "Cluster, read-only"

    def __init__(
        self, credentials: Credentials, assembler: Assembler, settings: Settings, choice: VersionChoice
    ) -> None:
        super().__init__(assembler.policy(settings).scheduler(adopts_strays=True), StateLock(), credentials)
        self._versions = VersionFollower(self.api, self.scheduler, self.lock, assembler, choice)

    async def follow(self, namespace: str) -> None:
        """Runs until cancelled. What may not be listed everywhere is listed in `namespace`."""
        self._namespace = namespace
        scopes, self.unseen = await readable(self.api, namespace)
        await self._versions.start()

        def reflector(kind: kinds.Kind) -> Reflector:
            sink = SchedulerSink(kind, self.scheduler, self.lock)
            selector = UNFINISHED if kind is kinds.POD else ""
            return Reflector(self.api, kind, sink, namespace=scopes[kind], field_selector=selector)

        async def check_again() -> None:
            nonlocal scopes
            try:
                scopes, self.unseen = await readable(self.api, namespace)
            except UserError as error:
                log.warning("Cannot tell what the cluster serves now", error=str(error))
            else:
                await reflectors.watch_only([kind for kind in scopes if kind in kinds.WATCHED])

        async def serve() -> None:
            await reflectors.sync()
            self.ready.set()
            await self._versions.run(check_again)

        reflectors = Reflectors(reflector, (kind for kind in scopes if kind in kinds.WATCHED))
        await first_to_end(reflectors.run(), serve())


class Files(Backend):
    title = "Files, read-only"
    is_live = False

    def __init__(self, given: ClusterInput, policy: Policy) -> None:
        """The pages show the cluster that `explain` answers for: with what the files ask for carried out."""
        self._given, self._policy, self._reading = given, policy, Reading(given, policy)
        evidence = self._reading.outlook.evidence
        self._snapshot, self._foreseen = evidence.given, evidence.foreseen
        super().__init__(scheduler_of(self._snapshot, policy), StateLock())
        self.unseen = given.store.unseen
        for manifest in self._snapshot.pending_pods:
            self.scheduler.offer(pod_of(manifest, self.scheduler.cluster.features))
        self.ready.set()

    async def pod(self, namespace: str, name: str) -> Pod | None:
        stores = self._snapshot.store, self._given.store
        manifest = next(filter(None, (each.get(kinds.POD, name, namespace) for each in stores)), None)
        if manifest and Ref.of(manifest) in self._foreseen:
            manifest = changed(manifest, spec={"nodeName": None}, status={"conditions": None})
        return (
            decode_pod(msgspec.json.encode(manifest), self.scheduler.cluster.features, whole=True)
            if manifest
            else None
        )

    def _answer(
        self, pod: Pod, objects: ClusterInput | None, trace: Trace | None, nodes: Sequence[str], limit: int
    ) -> Answer:
        """A pod that the simulation placed or removed is explained as of an earlier moment."""
        is_left = self._snapshot.store.get(kinds.POD, pod.name, pod.namespace) is not None
        if is_left and Ref("Pod", pod.namespace, pod.name) not in self._foreseen:
            return super()._answer(pod, objects, trace, nodes, limit)
        outlook = Outlook(self._given, self._policy)
        result = outlook.explain(PodName(pod.name, pod.namespace), nodes=nodes, limit=limit)
        return self._with_boards(result, self._probe(pod, outlook.scheduler), pod, None)

    async def read(self) -> Reading:
        return self._reading

    async def objects(self) -> ClusterInput | None:
        return self._snapshot
