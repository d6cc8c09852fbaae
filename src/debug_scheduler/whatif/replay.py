"""Plays a recording, scheduling afresh every pod that was pending at some point in it."""

import itertools
from dataclasses import replace

from debug_scheduler.annotations.keys import REPLAYED
from debug_scheduler.annotations.rendering import SizeLimits
from debug_scheduler.assembly import Policy
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.objects.reading import refusal
from debug_scheduler.objects.recording import RecordedChange, Recording
from debug_scheduler.objects.schema import RESULT_ANNOTATIONS, Manifest
from debug_scheduler.objects.states import finished
from debug_scheduler.objects.store import annotations_without, changed, key_of, stable_uid
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.simulator.admission.admitting import admit
from debug_scheduler.simulator.budgets import Budget
from debug_scheduler.simulator.driver import Driver, Progress
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.loading import LoadedCluster
from debug_scheduler.whatif.simulation import Simulation
from debug_scheduler.whatif.snapshot import Snapshot

RECORDED_NODE = "debug-scheduler/recorded-node"


def replay(
    recording: Recording,
    policy: Policy,
    *,
    limits: SizeLimits,
    seed: int | None,
    progress: Progress = lambda _: None,
) -> Simulation:
    """Recorded times drive the clock, so backoff and Permit's timeouts run as they would have."""
    began = min(each[0].time for each in (recording.start, recording.changes) if each)
    empty = ClusterInput.from_server((), unseen=recording.unseen)
    empty.store.features = policy.settings.features
    driver = Driver(LoadedCluster(empty, policy), seed=seed, limits=limits, start=began, progress=progress)
    player = _Player(driver)
    driver.on_preempting = player.spend_budgets
    # Nothing is scheduled until the whole starting state is in, as with a scheduler's caches.
    for change in sorted(recording.start, key=_listing_order):
        player.apply(change)
    for time, simultaneous in itertools.groupby(recording.changes, key=lambda change: change.time):
        driver.run(until=(time - began).total_seconds())
        for change in simultaneous:
            player.apply(change)
    driver.run()
    for victim in driver.victims_on_their_way():
        driver.delete(victim)
    driver.run()
    for uid, result in driver.results.items():
        if result.state == "Pending" and uid not in driver.scheduler.queue.entries:
            result.state = "Deleted"
        notes = result.manifest["metadata"].get("annotations", {}) | {REPLAYED: "true"}
        if node := player.recorded_nodes.get(uid):
            notes[RECORDED_NODE] = node
        result.manifest = changed(result.manifest, metadata={"annotations": notes})
    return Simulation(
        tuple(driver.outcome()),
        Snapshot(replace(empty, store=driver.store), is_settled=True),
        (*recording.warnings, *driver.warnings),
        str(policy.settings.features.version),
    )


def _listing_order(change: RecordedChange) -> tuple[bool, str]:
    """Pods last, since admission reads the rest, and oldest first."""
    is_pod = change.resource["kind"] == "Pod"
    return is_pod, str(change.resource["metadata"].get("creationTimestamp", "9")) if is_pod else ""


class _Player:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._versions = itertools.count(2)
        self._uids: dict[tuple[str, ...], str] = {}  # Of what the recording holds; we may have evicted some.
        self.recorded_nodes: dict[str, str] = {}  # By UID.

    def apply(self, change: RecordedChange) -> None:
        driver, manifest = self._driver, change.resource
        metadata, kind = manifest["metadata"], kinds.BY_NAME[manifest["kind"]]
        metadata["namespace"] = metadata.get("namespace") or "default"
        if not kind.namespaced:
            del metadata["namespace"]
        metadata["name"] = metadata.get("name") or f"{metadata.get('generateName')}{next(self._versions)}"
        before, key = driver.store.find(manifest), (kind.name, *key_of(manifest))
        if change.event == "Delete":
            self._uids.pop(key, None)
            if before:
                driver.delete(before)
            return
        metadata["uid"] = self._uids[key] = (
            metadata.get("uid") or self._uids.get(key) or stable_uid(change.where)
        )
        try:
            admit(manifest, driver.store)
        except InvalidManifest as error:
            raise refusal(change.where, manifest, error) from None
        metadata["resourceVersion"] = str(next(self._versions))
        if before and before["metadata"]["uid"] != metadata["uid"]:
            driver.delete(before)
        if kind is kinds.POD:
            self._apply_pod(manifest)
        else:
            driver.put(manifest)

    def spend_budgets(self, victim: Manifest, _: Pod) -> None:
        """The recording's statuses know nothing of the pods that only we preempt."""
        for budget in map(Budget, list(self._driver.store.all(kinds.DISRUPTION_BUDGET))):
            allowed = budget.status.get("disruptionsAllowed", 0)
            if allowed and budget.namespace == key_of(victim)[0] and budget.selects(victim):
                self._driver.write(changed(budget.manifest, status={"disruptionsAllowed": allowed - 1}))

    def _apply_pod(self, pod: Manifest) -> None:
        driver, uid, node = self._driver, pod["metadata"]["uid"], pod["spec"].get("nodeName")
        result = driver.results.get(uid)
        if node and result is None:
            driver.put(pod)
            return
        if node:
            self.recorded_nodes[uid] = node
        if result and not driver.store.find(pod):
            return  # We preempted it.
        # The recorded scheduler's traces give way to ours.
        ours = result.manifest if result else {"metadata": {}, "status": {}}
        notes = annotations_without(pod, RESULT_ANNOTATIONS)
        notes |= {
            k: v
            for k, v in ours["metadata"].get("annotations", {}).items()
            if k.startswith(RESULT_ANNOTATIONS)
        }
        placed = result.node if result else None
        status = {field: ours["status"].get(field) for field in ("conditions", "nominatedNodeName")}
        if not placed and not finished(pod):
            status |= {"phase": "Pending", "startTime": None}
        driver.put(
            changed(pod, metadata={"annotations": notes or None}, spec={"nodeName": placed}, status=status)
        )
