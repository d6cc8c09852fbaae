"""The moment after `kubectl apply`, before any controller has acted. Every run begins here."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import msgspec

from debug_scheduler.assembly import Policy
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.model import kinds
from debug_scheduler.model.node import ZONE
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.taints import Taint
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.objects.claims import without_claims
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.queues import QUEUE_LABEL
from debug_scheduler.objects.reading import refusal
from debug_scheduler.objects.refusals import reported_refusal
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import holds, is_active, is_reported_on, node_of
from debug_scheduler.objects.store import Ref, Source, Store, controller_of, is_from_cluster, key_of
from debug_scheduler.objects.templates import compare_templates
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.limits import PodAllowance
from debug_scheduler.simulator.loading import LoadedCluster, pod_of
from debug_scheduler.simulator.node_changes import NodeChanges
from debug_scheduler.simulator.nodes import NewNode, node_names, nodes_to_add, without_nodes
from debug_scheduler.simulator.queueing import Admission, Admitting
from debug_scheduler.simulator.supply.sources import Supply
from debug_scheduler.workloads.controller import Change
from debug_scheduler.workloads.ownership import Ownership
from debug_scheduler.workloads.registry import as_workload
from debug_scheduler.workloads.workload import Workload


class Start:
    def __init__(self, cluster: LoadedCluster) -> None:
        self.cluster, self.store, self.policy = cluster, cluster.store, cluster.policy
        self.changes = NodeChanges()
        self.added: list[NewNode] = []
        self.removed: list[str] = []
        self.drained: list[str] = []
        self.lost: list[str] = []
        self.closed_zones: set[str] = set()  # Those that are down, so that no node can be launched there.
        self.displaced: dict[Ref, Manifest] = {}  # The pods of the removed nodes, as they were.
        self.rejected = dict(self.store.applied.refused)  # The objects that the API server refuses.
        # With `only_new`, a controller acts only if the input shows that it has never done so.
        self.only_new = False
        self.autoscales = True  # Whether a run adds the nodes that the cluster's autoscaler would.
        self.holds: Callable[[Manifest], bool] = lambda pod: False  # Whether no scheduler gets a pending pod.
        self._changes: dict[Ref, Change] = {}
        self._admissions: dict[Ref, Admission | None] = {}
        self._refusals: dict[Ref, Finding | None] = {}

    @classmethod
    def of(cls, given: ClusterInput, policy: Policy, changes: NodeChanges | None = None) -> "Start":
        changes = changes or NodeChanges()
        removed = node_names(given.store, changes.remove)
        kept, rejected = _without_forbidden_updates(without_nodes(given, set(removed)) if removed else given)
        start = cls(LoadedCluster(kept, policy))
        start.removed, start.rejected = removed, start.rejected | rejected
        if names := set(removed):
            start.displaced = {
                Ref.of(pod): pod for pod in given.store.all(kinds.POD) if node_of(pod) in names
            }
        return start.with_nodes(changes, given)

    @classmethod
    def around(cls, scheduler: Scheduler, given: ClusterInput) -> "Start":
        """Returns a start on a scheduler whose cluster holds these objects already."""
        return cls(LoadedCluster(given, Policy(scheduler.settings, scheduler.factories), scheduler))

    @classmethod
    def without_manifests(cls, scheduler: Scheduler) -> "Start":
        """Returns a start on the running scheduler, which keeps no manifests."""
        store = Store()
        store.add_gaps(Unseen(name, "the scheduler keeps no manifests") for name in kinds.BY_NAME)
        store.features = scheduler.settings.features
        return cls.around(scheduler, ClusterInput(store))

    def with_nodes(self, changes: NodeChanges, given: ClusterInput | None = None) -> "Start":
        """Returns a start on the same loaded cluster, with other nodes to add, drain or lose."""
        other, store = copy.copy(self), given.store if given else self.store
        other.drained, other.lost = (
            [name for name in node_names(store, each) if name not in self.removed]
            for each in (changes.drain, changes.outage)
        )
        other.closed_zones = _zones_down(store, set(other.lost), changes)
        other.changes, other.added = changes, nodes_to_add(store, changes.add)
        return other

    def only_for_new(self) -> "Start":
        other = copy.copy(self)
        other.only_new, other._changes = True, {}
        return other

    @property
    def ownership(self) -> Ownership:
        return self.cluster.given.ownership

    @cached_property
    def supply(self) -> Supply:
        return Supply(self.cluster)

    @property
    def is_rehearsal(self) -> bool:
        """Whether nodes change, or a workload that exists. Otherwise the files only add to the cluster."""
        updated = [ref for ref, before in self.store.earlier.items() if _exists(self.cluster.given, before)]
        borrowers = map(self.ownership.workload, map(Ref.of, self.store.all(kinds.ROLLOUT)))
        updated += [each.ref for each in borrowers if each and each.template_source in updated]
        return bool(self.changes or self.rejected or self.store.applied.deleted or self.new_taints) or any(
            self.change_of(ref).wants_other_pods for ref in updated
        )

    @cached_property
    def new_taints(self) -> dict[str, set[Taint]]:
        """The NoExecute taints that the files add, by node."""
        store = self.store
        replaced = (each for ref, each in store.superseded.items() if ref.kind == kinds.NODE.name)
        added = {key_of(each)[1]: _evicting(store.find(each) or each) - _evicting(each) for each in replaced}
        return {name: taints for name, taints in added.items() if taints and store.applied.has_objects}

    @cached_property
    def unplaced(self) -> dict[Ref, Pod]:
        """For each workload, one pod that is Pending or that only a simulation has placed."""
        first: dict[Ref, Manifest] = {}
        # A volume that only a simulation has provisioned ties its pod to no node.
        made = (
            without_claims(pod, ["volumes"]) for pod in self.store.with_source(kinds.POD, Source.SIMULATION)
        )
        for pod in (*self.cluster.given.pending_pods, *made):
            first.setdefault(self.ownership.top(pod), pod)
        return {ref: pod_of(pod, self.policy.settings.features) for ref, pod in first.items()}

    def due(self) -> list[Workload]:
        """Returns the workloads whose controllers have work from the start. Raises if that is too much."""
        candidates = self.cluster.makers
        if self.only_new:  # This spares a look at the pods of a large cluster.
            candidates = [each for each in candidates if not is_from_cluster(each.manifest)]
        due, allowance = [each for each in candidates if self.change_of(each.ref).is_due], PodAllowance()
        nodes = len(self.store.all(kinds.NODE)) + len(self.added)
        for each in due:
            try:
                allowance.take(each, existing=len(self.cluster.pods_of(each.ref)), nodes=nodes)
            except InvalidManifest as error:
                raise refusal("", each.manifest, error) from None
        return due

    def next_runs(self) -> list[Ref]:
        """Returns the CronJobs that the files add or change, and that will start a Job."""
        asked = map(Ref.of, self.store.from_files(kinds.CRON_JOB))
        workloads = (self.ownership.workload(ref) for ref in asked if self.change_of(ref).wants_other_pods)
        return [each.ref for each in workloads if each and each.wanted]

    def change_of(self, ref: Ref) -> Change:
        if ref not in self._changes:
            workload = self.ownership.workload(ref)
            self._changes[ref] = self._change(workload) if workload and ref not in self.rejected else Change()
        return self._changes[ref]

    def admission_of(self, ref: Ref) -> Admission | None:
        """Returns what Kueue would do with a workload that the files submit to it."""
        if ref not in self._admissions:
            workload, queues = self.ownership.workload(ref), self.cluster.queues
            queued, self._admissions[ref] = queues.workload_of(ref), None
            is_submitted = (
                workload and QUEUE_LABEL in workload.labels and not is_from_cluster(workload.manifest)
            )
            if workload and is_submitted and not (workload.ROLLS_OUT or (queued and queued.holder)):
                self._admissions[ref] = Admitting(queues, workload, workload.pod_sets, queued).assess()
        return self._admissions[ref]

    def is_observed(self, workload: Workload) -> bool:
        """Whether the input shows that a controller has acted on the workload."""
        family = [workload, *self.ownership.children(workload)]
        return is_from_cluster(workload.manifest) or any(
            any(each.status.values()) or self.cluster.events.about(each.manifest) for each in family
        )

    def refusal_of(self, ref: Ref) -> Finding | None:
        """Returns what the real cluster says of a workload that is short of pods."""
        if ref not in self._refusals:
            workload = self.ownership.workload(ref)
            self._refusals[ref] = self._refusal(self._before(ref) or workload) if workload else None
        return self._refusals[ref]

    def _before(self, ref: Ref) -> Workload | None:
        earlier, now = self.store.earlier, self.ownership.workload(ref)
        before = as_workload(earlier[ref]) if ref in earlier else None
        if now and (source := self.ownership.workload(now.template_source)):
            is_changed = before or source.ref in earlier
            was = before or as_workload(self.store.find(now.manifest) or now.manifest)
            return was.with_source(earlier.get(source.ref, source.manifest)) if was and is_changed else None
        return before

    def _change(self, workload: Workload) -> Change:
        before, source = self._before(workload.ref), self.store.source(workload.manifest)
        lacks_pods = self._lacks_pods(workload)
        is_due = bool(before) or source in (Source.FILE, Source.SIMULATION) or lacks_pods
        if self.only_new:
            pods = self.cluster.pods_of(workload.ref)
            is_due = is_due and not self.is_observed(workload) and not any(map(self._is_observed_pod, pods))
        else:
            is_due = is_due or self.refusal_of(workload.ref) is not None
        if before is None:
            is_new = source is Source.FILE or (source is Source.DESCRIBED and lacks_pods)
            return Change(wants_other_pods=is_new, is_due=is_due)
        has_new_template = compare_templates(before.manifest, workload.manifest) != "same"
        is_new = not _exists(self.cluster.given, before.manifest)
        return Change(
            before, has_new_template, has_new_template or is_new or workload.wants_other_pods(before), is_due
        )

    def _is_observed_pod(self, pod: Manifest) -> bool:
        return self.store.source(pod) is not Source.FILE and is_reported_on(pod)

    def _lacks_pods(self, workload: Workload) -> bool:
        """A cluster's workload may have pods that we were not allowed to list."""
        return (
            workload.wanted > 0 and "Pod" not in self.store.unseen_kinds and not self.ownership.pods(workload)
        )

    def _refusal(self, workload: Workload) -> Finding | None:
        is_short = sum(map(is_active, self.cluster.pods_of(workload.ref))) < workload.reported_wanted
        family = [each.manifest for each in (*self.ownership.children(workload), workload)]
        for maker in family:
            is_failing = is_short or holds(maker, "ReplicaFailure")
            if is_failing and (found := reported_refusal(self.store, self.cluster.events, maker)):
                return found
        if is_short and workload.ref not in self.store.earlier and self._made_no_pod(workload, family):
            text = "its controller has made no pod, and the input does not say why"
            return Finding("NoPods", text, "Look at its Events")
        return None

    def _made_no_pod(self, workload: Workload, family: list[Manifest]) -> bool:
        """Tells a workload that the cluster has refused from one that is new, or whose pods are left out."""
        if not is_from_cluster(workload.manifest) or workload.reported_pods or not self._lacks_pods(workload):
            return False
        if any(holds(each, "ReplicaFailure") for each in family):
            return True
        has_reported = "observedGeneration" in workload.status or "startTime" in workload.status
        return has_reported or (self.store.has_all(kinds.POD, workload.namespace) and self._controllers_run)

    @cached_property
    def _controllers_run(self) -> bool:
        children = (each.manifest for maker in self.cluster.makers for each in self.ownership.children(maker))
        return any(
            is_from_cluster(each) and controller_of(each) for each in (*children, *self.store.all(kinds.POD))
        )


def _zones_down(store: Store, lost: set[str], changes: NodeChanges) -> set[str]:
    """The loss of a zone's only node, by its name, says nothing of the zone."""
    zones: dict[str, list[bool]] = {}
    for node in map(View, store.all(kinds.NODE) if lost else ()):
        zones.setdefault(node.labels.get(ZONE, ""), []).append(node.name in lost)
    is_named = any("/zone" in each for each in changes.outage)
    return {zone for zone, down in zones.items() if zone and all(down) and (down[1:] or is_named)}


def _evicting(node: Manifest) -> set[Taint]:
    taints = msgspec.convert(node["spec"].get("taints", ()), list[Taint])
    return {each for each in taints if each.effect == "NoExecute"}


def _exists(given: ClusterInput, workload: Manifest) -> bool:
    return is_from_cluster(workload) or bool(given.ownership.pods_by_maker.get(Ref.of(workload)))


def _without_forbidden_updates(given: ClusterInput) -> tuple[ClusterInput, dict[Ref, Finding]]:
    store, rejected = given.store.copy(), {}
    for ref, manifest in given.store.earlier.items():
        before, workload = as_workload(manifest), given.ownership.workload(ref)
        is_judged = before and workload and _exists(given, manifest) and ref not in store.applied.accepted
        if before and workload and is_judged and (field := workload.forbidden_change(before, store.features)):
            text = f"the API server refuses the update, as spec.{field} cannot be changed"
            rejected[ref] = Finding(
                "Immutable", text, f"Keep spec.{field} as it is, or delete the {ref.kind} first"
            )
            store.put(manifest, Source.DESCRIBED)
    store.earlier = {ref: manifest for ref, manifest in store.earlier.items() if ref not in rejected}
    return replace(given, store=store) if rejected else given, rejected
