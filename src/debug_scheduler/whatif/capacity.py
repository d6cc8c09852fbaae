"""How many more replicas fit."""

import itertools
from collections import Counter
from collections.abc import Sequence

from debug_scheduler.errors import UserError
from debug_scheduler.explanation.rehearsal.judging import added_nodes
from debug_scheduler.framework.decision import count_reasons
from debug_scheduler.model import kinds
from debug_scheduler.objects.reading import title
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import finished, pending
from debug_scheduler.objects.store import Ref, Store, changed, controller_of, key_of
from debug_scheduler.objects.values import suggestion
from debug_scheduler.reports.capacity import Autoscaler, Capacity, Stop, Target
from debug_scheduler.simulator.autoscaling import autoscalers_in
from debug_scheduler.simulator.driver import Driver, Progress
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.play import play, warnings_of
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.start import Start
from debug_scheduler.simulator.supply.autoscaler import Autoscaler as NodeAutoscaler
from debug_scheduler.simulator.supply.autoscaler import Launch
from debug_scheduler.simulator.supply.prospects import prospect_of
from debug_scheduler.workloads.controller import Controller, TrackedPod, copy_of_pod
from debug_scheduler.workloads.names import workload_kind
from debug_scheduler.workloads.registry import TYPES

# In the order in which a bare name is looked for.
_COUNTABLE = (*(each.KIND for each in TYPES.values() if each.MAKES_PODS and not each.ONE_PER_NODE), kinds.POD)
_ENOUGH_NODES = 200  # Counting ends there for a pool that has no limit.


def find_target(store: Store, written: str | None, namespace: str | None) -> Manifest:
    """Reads `deployment/web` or `web`. Without a name it takes the only candidate."""
    word, _, name = (written or "").rpartition("/")
    named = kinds.POD if word.lower() in ("po", "pod", "pods") else workload_kind(word)
    if word and named not in _COUNTABLE:
        choices = ", ".join(kind.name.lower() for kind in _COUNTABLE[:-1])
        raise UserError(f"cannot count replicas of a {word}; name a {choices} or pod")
    wanted = [named] if named else _COUNTABLE
    known = [each for kind in wanted for each in store.all(kind) if namespace in (None, key_of(each)[0])]
    if name:
        found = [each for each in known if key_of(each)[1] == name]
        found = [each for each in found if each["kind"] == found[0]["kind"]]
    else:
        found = [
            each for each in known if not controller_of(each) and (each["kind"] != "Pod" or pending(each))
        ]
    if len(found) == 1:
        return found[0]
    if found:
        listed = ", ".join(map(title, found[:5])) + (", ..." if found[5:] else "")
        raise UserError(f"say which to count, as KIND/NAME with -n: {listed}")
    hint = suggestion(name, [key_of(each)[1] for each in known])
    raise UserError(
        f"found no {written or 'workload or pending pod'}{f' in {namespace}' if namespace else ''}{hint}"
    )


def capacity(
    start: Start, ref: Ref, *, most: int, seed: int | None = None, progress: Progress = lambda _: None
) -> Capacity:
    """Other pending pods go first. The target's own count among the further replicas, which evict nobody."""
    counting, nodes, stop = _Counting(start, ref, seed, progress), Counter[str](), None
    play(counting, may_assume=False)
    autoscaler = counting.autoscaler if isinstance(counting.autoscaler, NodeAutoscaler) else None
    launched = autoscaler.launched if autoscaler else []
    warnings = warnings_of(counting, with_refusals=True)
    running = sum(bool(pod.node) for pod in counting.own if not pod.is_gone)
    while nodes.total() < most and stop is None:
        pod = counting.add_replica()
        if pod is not None and pod.node:
            nodes[pod.node] += 1
            stop = (
                _without_limit(launched) if len(launched) >= _ENOUGH_NODES and nodes.total() < most else None
            )
        elif pod is not None:
            stop = _with_prospect(counting, pod, _unschedulable(counting.driver, pod.uid))
        elif refusal := counting.target.refusal:
            stop = Stop(code=refusal.code, message=refusal.text, reasons={})
    launched = autoscaler.outcome() if autoscaler else []
    doubts = [each.doubt for each in launched if each.doubt]
    return Capacity(
        kubernetes_version=str(start.policy.settings.features.version),
        target=Target(kind=ref.kind, namespace=ref.namespace, name=ref.name),
        running=running,
        more=nodes.total(),
        nodes=dict(sorted(nodes.items(), key=lambda each: (-each[1], each[0]))),
        stop=stop,
        autoscaler=_autoscaler(
            start.store, ref, running + nodes.total(), is_exact=bool(stop and stop.is_final)
        ),
        added_nodes=added_nodes(launched),
        warnings=list(dict.fromkeys([*warnings, *warnings_of(counting, with_refusals=False), *doubts])),
    )


def _without_limit(launched: Sequence[Launch]) -> Stop | None:
    pool = launched[-1].pool
    text = f"{pool} has no limit, so only the cloud's quota and capacity would stop {pool.autoscaler}"
    return None if pool.limits else Stop(code="NoLimit", message=text, reasons={})


def _with_prospect(run: Run, pod: TrackedPod, stop: Stop) -> Stop:
    supply = run.start.supply
    prospect = prospect_of(supply, run.store, pod_of(pod.manifest, run.engine.features)) if supply else None
    if prospect and prospect.doubt:
        return Stop(code="NodeInDoubt", message=prospect.doubt, reasons=stop.reasons)
    if prospect and prospect.obstacle:
        stop.message = f"{prospect.refusal}. On the nodes that exist: {stop.message}"
    return stop


def _autoscaler(store: Store, ref: Ref, room: int, *, is_exact: bool) -> Autoscaler | None:
    if (found := autoscalers_in(store).get(ref)) is None:
        return None
    fits = room >= found.most
    return Autoscaler(name=found.name, max_replicas=found.most, fits=fits if fits or is_exact else None)


class _Counting(Run):
    """The target's controller does nothing but add a replica when it is asked to."""

    def __init__(self, start: Start, ref: Ref, seed: int | None, progress: Progress) -> None:
        super().__init__(start, seed=seed, progress=progress)
        self._model = (
            start.cluster.given.store.get(kinds.POD, ref.name, ref.namespace) if ref.kind == "Pod" else None
        )
        workload = start.ownership.workload(ref)
        if ref.kind == "Pod" and self._model is None:
            raise UserError(f"{ref} goes with its node")
        if self._model is None and not (workload and workload.template):
            raise UserError(f"{ref} has no pod template")
        pods = start.ownership.pods(workload) if workload else [self._model] if self._model else []
        self.own = [self.tracked(pod) for pod in pods if not finished(pod)]
        self.target = self.controller(ref)
        self._held = {self.target, *(pod.controller for pod in self.own)}
        self._names = (f"{ref.name}-{number}" for number in itertools.count())
        self._latest: TrackedPod | None = None
        self._is_counting = False
        self.target.begin()
        for pod in self.own:
            if not pod.node or self.target.change.has_new_template:
                self.remove(pod)

    def add_replica(self) -> TrackedPod | None:
        self._latest, self._is_counting = None, True
        for profile in self.driver.scheduler.profiles.values():
            profile.places_groups = False  # A replica is not to wait for the ones that come after it.
        if self._model:
            namespace = self.target.ref.namespace
            name = next(each for each in self._names if not self.store.get(kinds.POD, each, namespace))
            self.target.create(copy_of_pod(self._model, name))
        else:
            self.target.add_replica()
        self.settle()
        return self._latest

    def activate(self, controller: Controller) -> None:
        if controller not in self._held:
            super().activate(controller)

    def create_pod(self, controller: Controller, manifest: Manifest, missing: int) -> TrackedPod | None:
        if controller is not self.target:
            return super().create_pod(controller, manifest, missing)
        self._latest = super().create_pod(controller, manifest, 1)
        return self._latest

    def offer(self, pod: Manifest) -> None:
        is_replica = self._is_counting and self.tracked(pod).controller is self.target
        super().offer(
            changed(pod, spec={"preemptionPolicy": "Never", "schedulingGates": None}) if is_replica else pod
        )


def _unschedulable(driver: Driver, uid: str) -> Stop:
    entry = driver.scheduler.queue.entries[uid]
    if entry.gate:
        return Stop(code="Gated", message=entry.gate.rejection.message, reasons={})
    decision = driver.scheduler.attempt(entry.pod)
    screening = decision.trace.screening
    reasons = count_reasons(screening) if screening and not screening.standing.any() else Counter[str]()
    message = driver.results[uid].message.removesuffix(f" {decision.remark}" if decision.remark else "")
    return Stop(code="Unschedulable", message=message, reasons=dict(reasons.most_common()))
