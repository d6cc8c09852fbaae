"""The scheduler without its I/O. A driver feeds it objects, asks for decisions, and performs their effects.

pod = scheduler.next_pod()
decision = scheduler.attempt(pod)
if placement := scheduler.admit(decision):
    ...  # Perform each of `placement.steps()`.
if decision.outcome is not Outcome.SCHEDULED:
    ...  # Report it and evict `decision.victims`, then `scheduler.release(pod.uid)`.
"""

import copy
import random
from collections.abc import Callable, Sequence

from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.config.settings import Settings
from debug_scheduler.engine import queue_events
from debug_scheduler.engine.attempt import attempt
from debug_scheduler.engine.entry import Entry, QueueState
from debug_scheduler.engine.gangs import GroupTrial
from debug_scheduler.engine.placement import Placement
from debug_scheduler.engine.profile import Profile
from debug_scheduler.engine.queue import Queue
from debug_scheduler.engine.registry import BUILT_IN, Factories
from debug_scheduler.framework.cycle import Cycle, Extenders, PluginError, Supervisor
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.framework.trace import Trace
from debug_scheduler.framework.waiting import HeldPod
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod, decoded_again
from debug_scheduler.model.records import Key, is_newer

Clock = Callable[[], float]


class Scheduler:
    def __init__(
        self,
        settings: Settings,
        cluster: Cluster | None = None,
        *,
        factories: Factories = BUILT_IN,
        extenders: Extenders | None = None,
        clock: Clock = lambda: 0.0,
        queue_clock: Clock | None = None,
        seed: int | None = None,
        adopts_strays: bool = False,
    ) -> None:
        """`clock` measures and bounds work; `queue_clock`, if given, is a simulated one for backoff.

        With `adopts_strays`, a pod that names no known profile uses the first.
        """
        self.cluster = cluster or Cluster(settings.features)
        self.supervisor: Supervisor | None = None  # Without one, users' code may take any time.
        self.factories, self._clock, self._adopts_strays = factories, clock, adopts_strays
        self._start_empty(queue_clock or clock, seed)
        self.configure(settings, extenders)

    def _start_empty(self, queue_clock: Clock, seed: int | None) -> None:
        self.queue = Queue(self.cluster, queue_clock, self.cycle)
        self.waiting: dict[str, HeldPod] = {}
        self.foreign: dict[str, Pod] = {}  # Pending pods that name no profile of ours, by UID.
        self._at_pre_bind: dict[str, Placement] = {}
        self._called_off: set[str] = set()  # Victims at PreBind that have yet to give their room back.
        self.random = random.Random(seed)

    def with_profiles(
        self, profiles: dict[str, Profile], extenders: Extenders | None, seed: int
    ) -> "Scheduler":
        """Returns a scheduler on the same cluster, with an empty queue. Stray pods use the first profile."""
        other = copy.copy(self)
        other._start_empty(lambda: 0.0, seed)
        other.profiles, other.extenders, other._adopts_strays = profiles, extenders, True
        return other

    def configure(self, settings: Settings, extenders: Extenders | None = None) -> None:
        """Affects only new attempts, and retries the pending pods. Changes nothing if it raises."""
        self.profiles = {
            plan.scheduler_name: Profile(plan, self.factories, settings.features)
            for plan in settings.profiles
        }
        self.settings, self.extenders = settings, extenders
        if settings.features != self.cluster.features:
            self.cluster.follow(settings.features)
            for entry in self.queue.entries.values():
                entry.pod = decoded_again(entry.pod, settings.features)
        for plugin in (plugin for each in self.profiles.values() for plugin in each.plugins.values()):
            for index in plugin.indexes:
                self.cluster.index(index)
        configuration = settings.configuration
        self.queue.backoff = configuration.pod_initial_backoff_seconds, configuration.pod_max_backoff_seconds
        for uid, entry in list(self.queue.entries.items()):
            if profile := self.profile_of(entry.pod):
                entry.profile = profile
            else:
                self.withdraw(uid)
                self._remember(entry.pod)
        self.queue.reorder()
        for pod in [each for each in self.foreign.values() if self.profile_of(each)]:
            del self.foreign[pod.uid]
            self.offer(decoded_again(pod, settings.features))

    def profile_of(self, pod: Pod) -> Profile | None:
        first = next(iter(self.profiles.values())) if self._adopts_strays else None
        return self.profiles.get(pod.scheduler_name, first)

    def update(self, kind: Kind, raw: bytes) -> None:
        """Take in any watched object's JSON."""
        if kind is not kinds.POD:
            self._notice(change := self.cluster.update(kind, raw))
            if change and kind in kinds.GROUPS and (not change.old or change.old.spec != change.new.spec):
                self.reconsider_groups(change.new.key)
        elif (pod := decode_pod(raw, self.cluster.features)).node_name:
            self.place(pod)
        else:
            self.offer(pod)

    def reconsider_groups(self, only: Key | None = None) -> None:
        for group in [each for each in self.queue.groups if only in (None, (each.namespace, each.name))]:
            self.queue.reconsider_group(group, queue_events.FORCED)

    def delete(self, kind: Kind, namespace: str, name: str, uid: str) -> None:
        if kind is kinds.POD:
            self.withdraw(uid)
        self._notice(self.cluster.delete(kind, namespace, name, uid))
        if kind is kinds.NODE:
            for nominee in self.cluster.nominated.on(name):
                self._nominate(nominee, "")
                self.queue.wake(nominee.uid)

    def place(self, pod: Pod) -> None:
        """A pod is bound, by us or by anyone."""
        self.withdraw(pod.uid)
        if (assumed := self.cluster.pods.get(pod.uid)) and assumed.node_name != pod.node_name:
            self._notice(self.cluster.remove_pod(pod.uid))  # Someone else bound it, and elsewhere.
        # A victim stops counting for spreading at once. Its preemptor need not rush in while it still runs.
        self._notice(self.cluster.put_pod(pod), may_skip_backoff=pod.uid not in self.cluster.evicting)
        if pod.group in self.queue.groups and pod.group and assumed is None and not pod.finished:
            # Another leader has begun this group, or has brought it so far that the rest can go alone.
            groups = self.cluster.groups
            if len(groups.placed.get(pod.group, ())) == 1 or groups.served(pod) + 1 == groups.minimum(
                pod.group
            ):
                self.queue.reconsider_group(pod.group, queue_events.FORCED)

    def offer(self, pod: Pod) -> None:
        """A pod without a node is new or has changed. Another scheduler's is never queued."""
        entry, profile = self.queue.entries.get(pod.uid), self.profile_of(pod)
        if entry is not None and not is_newer(pod.version, entry.pod.version):
            return
        if pod.terminating or pod.finished:
            self.withdraw(pod.uid)
        elif profile is None:
            self._remember(pod)
        elif entry is not None and entry.pod.group != pod.group:
            self.queue.regroup(entry, pod)
        elif entry is not None:
            old, entry.pod = entry.pod, pod
            if old.nominated_node != pod.nominated_node and entry.is_idle:
                self._nominate(pod, pod.nominated_node)  # A standby follows the leader's nominations.
            elif nominee := self.cluster.nominated.get(pod.uid):
                self._nominate(pod, nominee.node_name)
            if pod.differs_from(old) or (
                entry.is_idle and any(plugin.edit_helps(old, pod) for plugin in profile.plugins.values())
            ):
                self.queue.reconsider(entry, queue_events.of_edit(old, pod))
        elif pod.uid not in self.cluster.pods:  # Otherwise this is old news of a pod that is now bound.
            self.queue.add(pod, profile)
            self._nominate(pod, pod.nominated_node)

    def withdraw(self, uid: str) -> None:
        """A pod is no longer pending. If it is assumed it keeps its room, as it may have been bound."""
        self.queue.remove(uid)
        self.foreign.pop(uid, None)
        if nominee := self.cluster.nominated.get(uid):
            self._nominate(nominee, "")
        if waiting := self.waiting.get(uid):
            waiting.reject("", "the pod is no longer pending")

    def drop_nomination(self, pod: Pod) -> None:
        """Stop keeping room for a pod, until it is nominated to another node."""
        self._nominate(pod, "")

    def next_pod(self) -> Pod | None:
        entry = self.queue.pop()
        return entry.pod if entry else None

    def may_be_slow(self, pod: Pod) -> bool:
        """Whether the attempt may block, so that an event loop should run it on another thread."""
        plugins = self._profile(pod).plugins.values()
        return (self.extenders is not None and self.extenders.concern(pod)) or any(
            p.may_be_slow(pod) for p in plugins
        )

    def members_of(self, pod: Pod) -> list[Entry]:
        """Returns the members that wait for a node, if the pod is to be tried together with them."""
        if pod.group is None or not (
            self._profile(pod).places_groups and self.cluster.groups.holds_back(pod)
        ):
            return []
        entries = self.queue.groups.get(pod.group, {}).values()
        return [each for each in entries if each.pod.uid not in self.cluster.pods and not each.gate]

    def try_group(
        self,
        pods: Sequence[Pod],
        attempt: Callable[[Pod], Decision] | None = None,
        profile: Profile | None = None,
    ) -> GroupTrial:
        """The members that fit hold their nodes until `give_back`. A question has its own `profile`."""
        groups, key = self.cluster.groups, pods[0].group
        assert key is not None
        trial = GroupTrial(self.cluster, pods, groups.minimum(key), groups.served(pods[0]))
        trial.run(
            attempt or self.attempt,
            lambda each: Placement(profile or self._profile(each.pod), each, self._at_pre_bind),
        )
        return trial

    def decide_group(
        self, turn: Entry, members: list[Entry]
    ) -> list[tuple[Entry, Decision, Placement | None]]:
        """Does `attempt` and `admit` for a whole group, on the turn of one member."""
        if busy := [each for each in members if each is not turn and not each.is_idle]:
            self.queue.put_off(turn)
            for each in busy:
                each.woken = True
            return []
        trial = self.try_group([each.pod for each in members])
        entries = {each.pod.uid: each for each in members}
        if trial.is_enough:
            placed = [entries.pop(each.decision.pod.uid) for each in trial.placements]
            for entry, placement in zip(placed, trial.placements, strict=True):
                if entry is not turn:
                    self.queue.take(entry)
                self._hold_node(placement, is_reserved=True)
            for entry in entries.values():  # The rest go on alone.
                if entry is turn:
                    self.queue.put_off(turn)
                self.queue.wake(entry.pod.uid)
            return [
                (entry, each.decision, each) for entry, each in zip(placed, trial.placements, strict=True)
            ]
        trial.give_back()
        decided: list[tuple[Entry, Decision, Placement | None]] = []
        for decision in trial.refusals(trial.preempting(self.attempt), self.cycle):
            entry = entries[decision.pod.uid]
            # While members arrive one by one, those that have been told so need not be told again.
            if (
                entry is turn
                or trial.failures
                or not (entry.state is QueueState.UNSCHEDULABLE and entry.blockers)
            ):
                if entry is not turn:
                    self.queue.take(entry)
                self.admit(decision)
                entry.may_skip_backoff = not trial.failures
                decided.append((entry, decision, None))
        return decided

    def cycle(self, pod: Pod) -> Cycle:
        trace = Trace(self.cluster.nodes.names, self.settings.revision, str(self.settings.features.version))
        cycle = Cycle(pod, self.cluster, trace, self.random, self._clock, self.waiting, self.extenders)
        cycle.supervisor, cycle.users_points = self.supervisor, self._profile(pod).users_points
        return cycle

    def attempt(self, pod: Pod) -> Decision:
        """Leaves the cluster and the queue alone, but moves the sampler and the random generator on."""
        entry = self.queue.entries.get(pod.uid)
        return attempt(self._profile(pod), self.cycle(pod), entry.error if entry else None)

    def admit(self, decision: Decision) -> Placement | None:
        """Act on a decision in memory. Returns None after a failure, which is then held until `release`."""
        pod = decision.pod
        if decision.outcome is not Outcome.SCHEDULED:
            self._nominate(pod, decision.nominated)
            if decision.victims:
                self._make_room(decision)
            self.queue.hold(decision, may_skip_backoff=True)
            return None
        placement = Placement(self._profile(pod), decision, self._at_pre_bind)
        self._hold_node(placement, is_reserved=False)
        return placement

    def _hold_node(self, placement: Placement, *, is_reserved: bool) -> None:
        decision, pod = placement.decision, placement.decision.pod
        decision.cycle.filters = {}  # They hold columns, and a pod may wait at PreBind for minutes.
        if decision.nominated != decision.node:
            self._nominate(pod, "")
        decision.nominated = ""
        if is_reserved:
            self._notice(Change(kinds.POD, None, self.cluster.pods[pod.uid]))
        else:
            self._notice(self.cluster.assume(pod, decision.node))
            placement.reserve()
        placement.permit()
        if placement.waiting is not None:
            self.waiting[pod.uid] = placement.waiting

    def end_wait(self, held: HeldPod) -> None:
        """The pod's wait at Permit is settled, or else its time is up."""
        self.waiting.pop(held.pod.uid, None)
        held.time_out()

    def abandon(self, placement: Placement) -> list[PluginError]:
        """Give back all that a failed placement held. Returns what Unreserve raised."""
        decision, uid = placement.decision, placement.decision.pod.uid
        self.waiting.pop(uid, None)
        self._at_pre_bind.pop(uid, None)
        self._called_off.discard(uid)
        errors = placement.unreserve()
        if uid in self.cluster.assumed:
            self.cluster.remove_pod(uid)
        if uid in self.queue.entries and uid not in self.cluster.pods and self._is_needed(decision):
            decision.nominated = placement.node  # Otherwise another group could take it, and both be stuck.
            self._nominate(decision.pod, placement.node)
        if uid not in self.cluster.pods:  # Even if its deletion was noticed: only now are its claims free.
            # After an error, those who want the room may well fail alike: they sit out their backoff.
            freed = Change(kinds.POD, decision.pod.on(placement.node), None)
            self._notice(freed, may_skip_backoff=decision.outcome is not Outcome.ERROR)
        # Each try frees room and so wakes others: without the backoff, two such pods would spin.
        self.queue.hold(decision, may_skip_backoff=False, missed_hints=not placement.waiting)
        return errors

    def _is_needed(self, decision: Decision) -> bool:
        pod = decision.pod
        return self._profile(pod).places_groups and self.cluster.groups.is_unfinished(pod)

    def release(self, uid: str, *, retry: bool = False) -> None:
        """A failure has been reported, or with `retry` could not be."""
        self.queue.release(uid, retry=retry)

    def _profile(self, pod: Pod) -> Profile:
        return self.profile_of(pod) or next(iter(self.profiles.values()))

    def _remember(self, pod: Pod) -> None:
        """Another scheduler's nomination counts as ours do, or we would take the room that it has cleared."""
        if pod.uid in self.cluster.pods:
            return
        old, self.foreign[pod.uid] = self.foreign.get(pod.uid), pod
        if old is None or old.nominated_node != pod.nominated_node or pod.uid in self.cluster.nominated:
            self._nominate(pod, pod.nominated_node)

    def _make_room(self, decision: Decision) -> None:
        """A victim that only waits to be bound is turned away, not deleted. Lesser nominees lose the node."""
        decision.turned_away = tuple(
            v for v in decision.victims if self._turn_away(v, decision.trace.nominator)
        )
        decision.victims = tuple(victim for victim in decision.victims if victim not in decision.turned_away)
        skips_terminating = self.cluster.features.terminating_victims_are_left_alone
        self.cluster.evicting.update(
            v.uid for v in decision.victims if not (v.terminating and skips_terminating)
        )
        for nominee in self.cluster.nominated.on(decision.nominated):
            if nominee.priority < decision.pod.priority:
                self._nominate(nominee, "")
                self.queue.wake(nominee.uid)

    def _turn_away(self, victim: Pod, plugin: str) -> bool:
        if waiting := self.waiting.get(victim.uid):
            waiting.reject(plugin, "preempted")
            return waiting.failure is not None  # Otherwise it has just been allowed, and will be bound.
        if self.cluster.features.pre_bind_victims_are_requeued and (
            placement := self._at_pre_bind.pop(victim.uid, None)
        ):
            placement.called_off = f"preempted by {plugin}"
            self._called_off.add(victim.uid)
        return victim.uid in self._called_off

    def _nominate(self, pod: Pod, node: str) -> None:
        former = self.cluster.nominated.discard(pod.uid)
        if node:
            self.cluster.nominated[pod.uid] = pod.on(node)
        if former is not None and former.node_name != node:
            self.queue.notice(Change(kinds.POD, former, None))
        elif former is not None and former.footprint != pod.footprint:
            self.queue.notice(Change(kinds.POD, former, pod.on(node)))

    def _notice(self, change: Change | None, *, may_skip_backoff: bool = True) -> None:
        if change is None:
            return
        self.queue.notice(change, may_skip_backoff)
        if change.kind is kinds.POD and change.new is None:
            # A nominee waits for its victims. Once they are gone it fits, or is free to preempt again.
            for nominee in self.cluster.nominated.on(change.old.node_name):
                if nominee.priority > change.old.priority:
                    self.queue.wake(nominee.uid, queue_events.of_change(change))
