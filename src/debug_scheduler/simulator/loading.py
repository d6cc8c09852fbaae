"""Loads a cluster into the engine, once. Runs and trials change it, and are then undone."""

from collections import defaultdict
from functools import cached_property

import msgspec

from debug_scheduler.assembly import Policy
from debug_scheduler.cluster.journal import Undo
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.documents.reading import without_gc
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.groups import GroupKey
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.objects.claims import claim_names
from debug_scheduler.objects.events import EventIndex
from debug_scheduler.objects.queues import Queues
from debug_scheduler.objects.reading import title
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition, finished
from debug_scheduler.objects.store import Ref, key_of
from debug_scheduler.simulator.admission.quota import Quotas
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.workloads.workload import Workload


class LoadedCluster:
    """Each index is built when it is first used."""

    def __init__(self, given: ClusterInput, policy: Policy, scheduler: Scheduler | None = None) -> None:
        """Pass a `scheduler` whose cluster holds these objects already, if there is one."""
        self.given, self.store, self.policy = given, given.store, policy
        self._scheduler = scheduler
        self._quotas: dict[str, Quotas] = {}
        self._undo_run: Undo | None = None

    @property
    def scheduler(self) -> Scheduler:
        """It answers questions, and its queue is empty."""
        self._scheduler = self._scheduler or scheduler_of(self.given, self.policy)
        return self._scheduler

    def begin_run(self) -> Undo:
        """Undoes the previous run. Returns a token, which `is_running` takes."""
        self.end_run()
        self._undo_run = self.scheduler.cluster.checkpoint()
        return self._undo_run

    def end_run(self) -> None:
        if self._undo_run:
            self._undo_run()
        self._undo_run = None

    def is_running(self, token: Undo) -> bool:
        return self._undo_run is token

    @cached_property
    def events(self) -> EventIndex:
        return EventIndex(self.store.all(kinds.EVENT))

    @cached_property
    def makers(self) -> list[Workload]:
        return list(self.given.ownership.makers())

    @cached_property
    def daemon_makers(self) -> list[Workload]:
        return [each for each in self.makers if each.ONE_PER_NODE]

    @cached_property
    def unreachable_nodes(self) -> list[str]:
        """Their kubelets do not answer. One that reports NotReady still ends pods."""
        nodes = self.store.all(kinds.NODE)
        return [key_of(each)[1] for each in nodes if condition(each, "Ready").get("status") == "Unknown"]

    @cached_property
    def queues(self) -> Queues:
        return Queues(self.store)

    @cached_property
    def waiting_members(self) -> dict[GroupKey, list[Pod]]:
        found: dict[GroupKey, list[Pod]] = {}
        has_groups = any(map(self.store.all, kinds.GROUPS))
        for manifest in self.given.pending_pods if has_groups else ():
            if group := (pod := pod_of(manifest, self.store.features)).group:
                found.setdefault(group, []).append(pod)
        return found

    def pods_of(self, maker: Ref) -> list[Manifest]:
        """Returns those that have not finished. A bare pod is its own maker."""
        if maker.kind != "Pod":
            return self.given.ownership.pods_by_maker.get(maker, [])
        pod = self.store.get(kinds.POD, maker.name, maker.namespace)
        return [pod] if pod and not finished(pod) else []

    def pods_in(self, namespace: str) -> list[Manifest]:
        return self._by_namespace.get(namespace, [])

    def pods_with_claim(self, namespace: str, claim: str) -> list[Manifest]:
        return self._by_claim.get((namespace, claim), [])

    def quotas_in(self, namespace: str) -> Quotas:
        if namespace not in self._quotas:
            pods = self.pods_in(namespace) if self.store.all_in(kinds.RESOURCE_QUOTA, namespace) else ()
            self._quotas[namespace] = Quotas(self.store, namespace, pods)
        return self._quotas[namespace]

    @cached_property
    def _by_claim(self) -> dict[tuple[str, str], list[Manifest]]:
        found = defaultdict(list)
        for pod in self.store.all(kinds.POD):
            for name in claim_names(pod):
                found[pod["metadata"]["namespace"], name].append(pod)
        return found

    @cached_property
    def _by_namespace(self) -> dict[str, list[Manifest]]:
        found = defaultdict(list)
        for pod in self.store.all(kinds.POD):
            found[pod["metadata"]["namespace"]].append(pod)
        return found


def pod_of(manifest: Manifest, features: Features) -> Pod:
    """Returns the engine's view of a pod, as if it had no node yet."""
    spec = {name: value for name, value in manifest["spec"].items() if name != "nodeName"}
    return decode_pod(msgspec.json.encode(manifest | {"spec": spec}), features)


def unreadable(manifest: Manifest, error: Exception) -> UserError:
    return UserError(f"{title(manifest)}: {error}")


def scheduler_of(given: ClusterInput, policy: Policy) -> Scheduler:
    """Returns a scheduler with an empty queue, whose cluster holds all that an attempt reads."""
    cluster = Cluster(policy.settings.features)
    cluster.taken_at = given.taken_at
    with without_gc():
        for kind in kinds.CACHED:
            for manifest in given.store.all(kind):
                try:
                    cluster.update(kind, msgspec.json.encode(manifest))
                except (ValueError, TypeError, OverflowError) as error:
                    raise unreadable(manifest, error) from None
        for manifest in given.pending_pods:
            if node := manifest.get("status", {}).get("nominatedNodeName"):
                pod = pod_of(manifest, cluster.features)
                cluster.nominated[pod.uid] = pod.on(node)
        return policy.scheduler(cluster, adopts_strays=True, seed=0)
