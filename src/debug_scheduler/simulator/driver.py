"""The in-memory driver: it applies the engine's effects to a store, on a simulated clock."""

import datetime
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from debug_scheduler.annotations.rendering import SizeLimits, annotate
from debug_scheduler.engine.entry import QueueState
from debug_scheduler.engine.placement import BlockingCall, Placement, Stage, Step
from debug_scheduler.engine.queue import gate_of
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.framework.effects import Deletion, MergePatch
from debug_scheduler.framework.waiting import HeldPod
from debug_scheduler.model import kinds
from debug_scheduler.model.durations import timestamp
from debug_scheduler.model.merge_patch import merge_patch
from debug_scheduler.model.node import REGION, ZONE
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.objects.claims import left_out, without_claims
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import pending
from debug_scheduler.objects.store import changed, key_of
from debug_scheduler.simulator import claims
from debug_scheduler.simulator.loading import LoadedCluster, unreadable

Progress = Callable[[str], None]
State = Literal["Scheduled", "Pending", "Gated", "Preempted", "Deleted"]

VICTIMS_ANNOTATION = "debug-scheduler/simulated-victims"
FIXED_TIME = datetime.datetime(2000, 1, 1, tzinfo=datetime.UTC)
NO_ANNOTATIONS = SizeLimits("off")
# Live, an error or a rejection at Permit is retried for ever. Here the answer would not change.
_MOST_SETBACKS = 2


@dataclass
class PodResult:
    """What became of one pod that had no node."""

    namespace: str
    name: str
    manifest: Manifest = field(repr=False)  # As the live scheduler would leave it.
    state: State = "Pending"
    node: str | None = None
    message: str = ""  # Why it has no node.
    victims: tuple[str, ...] = ()  # The pods it preempted, as namespace/name.

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Paused(Exception):
    """The driver has reached the attempt that `pause_before` names."""


class Driver:
    def __init__(
        self,
        cluster: LoadedCluster,
        *,
        seed: int | None = None,
        limits: SizeLimits = NO_ANNOTATIONS,
        start: datetime.datetime | None = None,
        progress: Progress = lambda _: None,
        ties: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> None:
        """It changes the loaded cluster's engine, and a copy of its store. `ties` overrides `seed`."""
        self.store = cluster.store.copy()
        self.unchecked: dict[str, Unseen] = {}  # For `volumes` and `devices`, what the input lacks.
        self.seconds, self.attempts = 0.0, 0
        self.results: dict[str, PodResult] = {}  # By UID.
        self.as_offered: dict[str, Manifest] = {}  # By UID: the same pods before any attempt.
        self.decided_at: dict[str, int] = {}  # By UID: the first attempt that chose the pod a node.
        self.pause_before: int | None = None
        self.warnings = dict.fromkeys(cluster.policy.warnings)
        self.scheduler = scheduler or cluster.policy.scheduler(
            cluster.scheduler.cluster,
            adopts_strays=True,
            seed=(seed if ties is None else ties) or 0,
            queue_clock=lambda: self.seconds,
        )
        self._start = start or (datetime.datetime.now(datetime.UTC) if seed is None else FIXED_TIME)
        self._limits, self._progress = limits, progress
        self._tried: dict[str, None] = {}
        # The pods held at Permit: since when, and what remains to be done for each.
        self._waiting: dict[HeldPod, tuple[float, Placement, Iterator[Step]]] = {}
        self._setbacks: Counter[str] = Counter()
        self._given_up: list[str] = []
        self.on_bound: Callable[[Manifest], None] = lambda pod: None
        self.on_preempting: Callable[[Manifest, Pod], None] = lambda victim, preemptor: None

    def put(self, manifest: Manifest) -> None:
        """Takes in an object that is new or has changed. A pending pod is queued."""
        kind = kinds.BY_NAME[manifest["kind"]]
        manifest = self.keep(manifest)
        try:
            if kind in kinds.CACHED:
                self.scheduler.update(kind, msgspec.json.encode(manifest))
        except (ValueError, TypeError, OverflowError) as error:
            raise unreadable(manifest, error) from None

    def keep(self, manifest: Manifest) -> Manifest:
        """Stores an object without telling the scheduler. Returns it as the scheduler should see it."""
        self.store.put(manifest)
        if manifest["kind"] != "Pod":
            return manifest
        if (uid := manifest["metadata"]["uid"]) in self.results:
            self.results[uid].manifest = manifest
        elif pending(manifest):
            self.results[uid], self.as_offered[uid] = PodResult(*key_of(manifest), manifest), manifest
        if pending(manifest) and (found := left_out(self.store, manifest)):
            self.unchecked |= found  # The scheduler would report, wrongly, that its claims do not exist.
            self.warnings |= {f"{what} were not checked: {gap.why}": None for what, gap in found.items()}
            return without_claims(manifest, found)
        return manifest

    def place(self, pod: Pod) -> Decision | None:
        """Tries a pod at once, for a trial: outside the queue, and with no phase after Reserve.

        Returns None if the pod is gated. Only a pod that `keep` has stored gets a result.
        """
        scheduler = self.scheduler
        profile = scheduler.profile_of(pod)
        if profile is None or gate_of(profile, pod, scheduler.cluster):
            return None
        decision = scheduler.attempt(pod)
        if decision.node and (placement := scheduler.admit(decision)):
            if placement.failed:
                placement.unreserve()
                scheduler.cluster.remove_pod(pod.uid)
                return None
            self._bind(decision)
        return decision

    def delete(self, manifest: Manifest) -> None:
        kind = kinds.BY_NAME[manifest["kind"]]
        affected = claims.remove_pod(self.store, manifest) if kind is kinds.POD else []
        self.store.discard(manifest)
        if kind in kinds.CACHED:
            self.scheduler.delete(kind, *key_of(manifest), manifest["metadata"]["uid"])
        for claim in affected:
            if (left := self.store.find(claim)) is None:
                self.delete(claim)
            elif left is not claim:
                self.write(left)

    def run(self, until: float = math.inf) -> None:
        """Schedule until nothing more can happen, or the clock would pass `until`."""
        scheduler = self.scheduler
        while self._given_up:
            scheduler.release(self._given_up.pop())
        while True:
            while settled := [held for held in self._waiting if held.is_settled]:
                self._end_wait(settled[0])
            if pod := scheduler.next_pod():
                self._attempt(pod)
                continue
            ends = {held: began + held.patience for held, (began, _, _) in self._waiting.items()}
            backoff = scheduler.queue.next_timer() if scheduler.queue.sizes[QueueState.BACKOFF] else None
            soonest = min([*ends.values(), math.inf if backoff is None else backoff])
            if soonest == math.inf or soonest > until:
                break
            self.seconds = max(self.seconds, soonest)
            for held in [held for held, end in ends.items() if end <= self.seconds]:
                self._end_wait(held)
        if until != math.inf:
            self.seconds = max(self.seconds, until)

    def victims_on_their_way(self) -> list[Manifest]:
        """Returns the pods that a scheduler had evicted already when the snapshot was taken."""
        pods = self.scheduler.cluster.pods.values()
        return [self._manifest(pod) for pod in pods if pod.terminating and pod.preempted]

    def outcome(self) -> list[PodResult]:
        """Returns the results as things stand, in the order of their first attempts."""
        self.note_gates()
        return [self.results[uid] for uid in self._tried | dict.fromkeys(self.results)]

    def note_gates(self) -> None:
        for uid, entry in self.scheduler.queue.entries.items():
            if entry.state is QueueState.GATED and entry.gate:
                self.results[uid].state, self.results[uid].message = "Gated", entry.gate.rejection.message

    def _attempt(self, pod: Pod) -> None:
        if self.attempts == self.pause_before:
            raise Paused
        self._tried[pod.uid] = None
        self.attempts += 1
        if len(self._tried) % 20 == 0:
            self._progress(f"Scheduling: {len(self._tried):,} of {len(self.results):,} pods")
        if members := self.scheduler.members_of(pod):
            for _, decision, placement in self.scheduler.decide_group(
                self.scheduler.queue.entries[pod.uid], members
            ):
                self._tried[decision.pod.uid] = None
                self._carry_out(decision, placement)
        else:
            decision = self.scheduler.attempt(pod)
            self._carry_out(decision, self.scheduler.admit(decision))

    def _carry_out(self, decision: Decision, placement: Placement | None) -> None:
        if placement or decision.victims:
            self.decided_at.setdefault(decision.pod.uid, self.attempts - 1)
        for path in decision.trace.unmodelled:
            self.warnings[f"{path} is not modelled, so placement may differ"] = None
        if placement:
            self._perform(placement, placement.steps())
        else:
            self._fail(decision, is_setback=decision.outcome is Outcome.ERROR)

    def _end_wait(self, held: HeldPod) -> None:
        _, placement, steps = self._waiting.pop(held)
        self.scheduler.end_wait(held)
        self._perform(placement, steps)

    def _perform(self, placement: Placement, steps: Iterator[Step]) -> None:
        """Goes on to the end, or to a wait. Steps that only write to the API server are passed over."""
        decision = placement.decision
        decision.cycle.extenders = None  # An extender's bind would bind a real pod.
        for step in steps:
            match step:
                case HeldPod():
                    self._waiting[step] = self.seconds, placement, steps
                    return
                case BlockingCall():
                    step.run()
                case Stage.FAILED:
                    self.warnings |= dict.fromkeys(map(str, self.scheduler.abandon(placement)))
                    self._fail(decision, is_setback=True)
                case Stage.BOUND:
                    self._bind(decision)
                case Stage.POST_BIND:
                    self.warnings |= dict.fromkeys(map(str, placement.post_bind()))

    def _bind(self, decision: Decision) -> None:
        pod, node, result = decision.pod, decision.node, self.results.get(decision.pod.uid)
        if self.scheduler.cluster.features.binding_copies_topology_labels:
            nodes = self.scheduler.cluster.nodes
            labels = nodes.nodes[nodes.row_of[node]].labels if node in nodes.row_of else {}
            if copied := {key: labels[key] for key in (ZONE, REGION) if key in labels}:
                pod = msgspec.structs.replace(pod, labels={**pod.labels, **copied})
                if result:
                    result.manifest = changed(result.manifest, metadata={"labels": pod.labels})
        self.scheduler.place(pod.on(node))
        if result:
            self._record(decision, {"status": "True"})
            result.state, result.node, result.message = "Scheduled", node, ""
            self.on_bound(result.manifest)

    def _fail(self, decision: Decision, *, is_setback: bool) -> None:
        uid = decision.pod.uid
        if uid not in self.scheduler.queue.entries:
            return  # It was deleted while it waited.
        self.results[uid].message = decision.message
        self.results[uid].victims += tuple(map(str, decision.victims))
        self._record(decision, {"status": "False", "reason": decision.reason, "message": decision.message})
        for victim in decision.victims:
            self._evict(victim, decision.pod)
        for patch in decision.patches:
            target = self.store.get(patch.kind, patch.name, patch.namespace)
            if target and isinstance(patch, Deletion):
                self.delete(target)
            elif target and isinstance(patch, MergePatch):
                self.write(merge_patch(target, {k: v for k, v in patch.body.items() if k != "metadata"}))
        self._setbacks[uid] += is_setback or bool(decision.patches)
        if self._setbacks[uid] >= _MOST_SETBACKS:
            self._given_up.append(uid)
        else:
            self.scheduler.release(uid)

    def _record(self, decision: Decision, condition: Manifest) -> PodResult:
        result = self.results[decision.pod.uid]
        manifest = _with_condition(
            result.manifest, {"type": "PodScheduled"} | condition, timestamp(self._now)
        )
        annotations = manifest["metadata"].get("annotations", {})
        written = annotate(decision, annotations, self._limits, self._now)
        if not written.is_repeat:
            annotations = annotations | written.values
        if result.victims:
            annotations = annotations | {VICTIMS_ANNOTATION: ",".join(result.victims)}
        nominated = decision.nominated or None
        stays = decision.node and not self.scheduler.cluster.features.binding_clears_nomination
        if stays and manifest["status"].get("nominatedNodeName") == decision.node:
            nominated = decision.node
        result.manifest = changed(
            manifest,
            metadata={"annotations": annotations or None},
            spec={"nodeName": decision.node or None},
            status={"nominatedNodeName": nominated},
        )
        self.store.put(result.manifest)
        return result

    def _evict(self, victim: Pod, preemptor: Pod) -> None:
        manifest, now = self._manifest(victim), timestamp(self._now)
        self.on_preempting(manifest, preemptor)
        self.delete(manifest)
        if result := self.results.get(victim.uid):
            result.state, result.node, result.message = "Preempted", None, f"preempted by {preemptor}"
            condition = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
            result.manifest = changed(
                _with_condition(manifest, condition, now), metadata={"deletionTimestamp": now}
            )

    def announce(self, made: list[Manifest]) -> None:
        """Tells the scheduler of objects that were just stored, once any claims among them are bound."""
        claims.bind_claims(self.store, made)
        for each in filter(None, map(self.store.find, made)):
            if volume := self.store.get(kinds.VOLUME, each["spec"].get("volumeName", "")):
                self.put(volume)
            self.put(each)

    def write(self, manifest: Manifest) -> None:
        """Change an object as the API server would, with a newer version."""
        version = manifest["metadata"].get("resourceVersion", "0")
        newer = str(int(version) + 1) if version.isdecimal() else version + "+"
        self.put(changed(manifest, metadata={"resourceVersion": newer}))

    def _manifest(self, pod: Pod) -> Manifest:
        manifest = self.store.get(kinds.POD, pod.name, pod.namespace)
        assert manifest is not None
        return manifest

    @property
    def timestamp(self) -> str:
        return timestamp(self._now)

    @property
    def _now(self) -> datetime.datetime:
        return self._start + datetime.timedelta(seconds=self.seconds)


def _with_condition(pod: Manifest, condition: Manifest, now: str) -> Manifest:
    conditions = {each["type"]: each for each in pod.get("status", {}).get("conditions", ())}
    before = conditions.get(condition["type"], {})
    since = before.get("lastTransitionTime") if before.get("status") == condition["status"] else None
    conditions[condition["type"]] = condition | {"lastTransitionTime": since or now}
    return changed(pod, status={"conditions": list(conditions.values())})
