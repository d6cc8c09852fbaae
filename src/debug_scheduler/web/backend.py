"""What the pages ask of a scheduler's memory, whoever keeps it current."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import msgspec

from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.errors import UserError
from debug_scheduler.explanation.blind_spots import unusable_plugins
from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.groups import manifests_of
from debug_scheduler.explanation.members import explain
from debug_scheduler.explanation.past import past_of
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.ranking import Scoreboard, scoreboard_of
from debug_scheduler.framework.trace import Trace
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.model import kinds
from debug_scheduler.model.decode import decode_record
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.reports.explanation import Explanation, Fix, IdleRule
from debug_scheduler.sandbox.masking import masked
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.start import Start
from debug_scheduler.web.contact import Contact
from debug_scheduler.web.overview import ClusterCopy, copy_of
from debug_scheduler.web.preemptions import Preemptions
from debug_scheduler.web.surveys import Reading, Surveyor
from debug_scheduler.web.traces import Traces

T = TypeVar("T")

_REST = 4  # While pods are being scheduled, a page's turn is followed by this many times as long without one.
_FRESH_SECONDS = 5.0
_REMEMBERED = 8
_TRYING_SECONDS = 0.3


@dataclass(frozen=True)
class Answer:
    explanation: Explanation
    board: Scoreboard | None  # Every scored node, so that other weights can bring any of them to the top.
    today: Scoreboard | None = None  # If the record lacks a node that was asked about.
    age: float | None = None  # Its seconds, if it is an earlier answer that nothing newer can yet replace.
    is_partial: bool = False  # Whether it was made without the manifests, which are still being read.


class Backend:
    """A subclass says where a pod's manifest comes from, and keeps the scheduler's memory current."""

    title = ""  # Says what the pages show.
    is_live = True
    moment: float | None = None  # Of a history.
    contact: Contact | None = None
    reads_manifests = False  # Whether `objects` gives them once they have been read.

    def __init__(self, scheduler: Scheduler, lock: StateLock) -> None:
        self.scheduler, self.lock = scheduler, lock
        self.ready = asyncio.Event()
        self.unseen: Sequence[Unseen] = ()
        self.traces: Traces | None = None  # Only the process that schedules has any.
        self.preemptions = Preemptions()
        self.surveyor = Surveyor(self.read, self._state, is_live=self.is_live)
        self._answers: OrderedDict[Hashable, tuple[float, Answer]] = OrderedDict()
        self._full: OrderedDict[Hashable, tuple[float, Answer]] = OrderedDict()  # Made with manifests.
        self._tried: dict[tuple[str, str], str] = {}
        self._one_at_a_time = asyncio.Lock()
        self._rested_at, self._decisions = 0.0, 0

    async def at(self, written: str) -> "Backend":
        """Returns the backend for the time that a request names. Only a history has others."""
        if written:
            raise UserError("this page has no history, so it cannot show another time")
        if self.contact:
            await self.contact.check()
        return self

    async def pod(self, namespace: str, name: str) -> Pod | None:
        """With its manifest, which the scheduler does not keep for a placed pod."""
        raise NotImplementedError

    async def read(self) -> Reading:
        raise NotImplementedError

    async def objects(self) -> ClusterInput | None:
        """Manifests that are recent enough to explain a pod with, if that is worth reading them."""
        return None

    def explain(self, pod: Pod, objects: ClusterInput | None = None, **options: Any) -> Explanation:
        if objects is None:
            return explain(self.scheduler, pod, unseen=self.unseen, **options)
        [manifest] = manifests_of([pod])
        cluster = self.scheduler.cluster
        groups = [
            decode_record(kind, msgspec.json.encode(each))
            for kind in kinds.GROUPS
            for each in objects.store.all(kind)
            if pod.group and kind not in cluster.groups.watched
        ]
        with cluster.supposing(records=groups):
            return Evidence(Start.around(self.scheduler, objects)).explain(manifest, **options)

    def _state(self) -> Hashable:
        return self.lock.changes, self.scheduler.settings.revision

    def _version_of(self, pod: Pod, nodes: Sequence[str]) -> Hashable:
        """Changes when there may be something new to say. Only a record of a placement needs no more."""
        kept = self.traces.of(pod) if self.traces else None
        is_record = kept and pod.node_name and not nodes
        state = self.scheduler.settings.revision if is_record else self._state()
        return pod.uid, pod.version, kept.serial if kept else 0, state

    def trace_of(self, pod: Pod) -> Trace | None:
        kept = self.traces.of(pod) if self.traces else None
        return kept.trace if kept else None

    async def answer(self, pod: Pod, nodes: Sequence[str], limit: int) -> Answer:
        objects = await self.objects()
        key = self._version_of(pod, nodes), id(objects), tuple(nodes), limit
        question = pod.uid, pod.node_name, pod.terminating, tuple(nodes), limit
        if objects is None and question in self._full:
            made_at, full = self._full[question]
            return replace(full, age=time.monotonic() - made_at)
        async with self._one_at_a_time:
            made_at, answer = self._answers.get(key, (0.0, None))
            if answer is None or time.monotonic() - made_at > _FRESH_SECONDS:
                answer = await self._take_turn(
                    partial(self._answer, pod, objects, self.trace_of(pod), nodes, limit)
                )
                _remember(self._answers, key, answer)
                if objects is not None:
                    _remember(self._full, question, answer)
            return replace(answer, is_partial=True) if objects is None and self.reads_manifests else answer

    async def verdicts_on(self, requests: Mapping[str, str]) -> dict[str, str]:
        """Returns each node's reasons against a pod that has only these requests."""
        containers = [{"name": "main", "resources": {"requests": dict(requests)}}]
        spec = {"containers": containers, "preemptionPolicy": "Never"}
        manifest = {"metadata": {"namespace": "default", "name": "supposed", "uid": "supposed"}, "spec": spec}
        pod = decode_pod(msgspec.json.encode(manifest), self.scheduler.cluster.features, whole=True)
        result = await self._take_turn(partial(self.explain, pod, most_fixes=0, limit=2))
        return result.filtering.by_node if result.filtering else {}

    def forget(self) -> None:
        """Another cluster has taken this one's place."""
        self.surveyor.forget()
        self.preemptions = Preemptions()
        self._answers.clear()
        self._full.clear()

    async def fixes_for(self, pod: Pod, objects: ClusterInput) -> list[Fix]:
        """With nothing masked, to be carried out."""
        return (await self._take_turn(partial(self.explain, pod, objects))).fixes

    async def inventory(self) -> ClusterCopy:
        inventory = await self.lock.quick(partial(copy_of, self.scheduler))
        if self.traces is None:  # Nobody here schedules, so a pod may never get a verdict of its own.
            unjudged = {(pod.uid, pod.version): pod for pod in inventory.pending if pod.scheduled is None}
            async with self._one_at_a_time:
                self._tried = {key: message for key, message in self._tried.items() if key in unjudged}
                if untried := [pod for key, pod in unjudged.items() if key not in self._tried]:
                    await self._take_turn(partial(self._try, untried))
                inventory.messages = {uid: message for (uid, _), message in self._tried.items()}
        return inventory

    async def _take_turn(self, work: Callable[[], T]) -> T:
        """No attempt runs during a turn, so pages get only a share of a busy scheduler's time."""
        if self.traces and self.traces.count != self._decisions:
            await asyncio.sleep(max(0.0, self._rested_at - time.monotonic()))
        self._decisions = self.traces.count if self.traces else 0
        began = time.monotonic()
        try:
            return await self.lock.slow(work)
        finally:
            self._rested_at = time.monotonic() + _REST * (time.monotonic() - began)
            await asyncio.sleep(0.01)  # A waiting attempt goes before the next page.

    def _probe(self, pod: Pod, scheduler: Scheduler | None = None) -> Probe:
        without = unusable_plugins(pod, self.unseen)
        return Probe(scheduler or self.scheduler, pod, without=without, call_extenders=False, seed=0)

    def _answer(
        self, pod: Pod, objects: ClusterInput | None, trace: Trace | None, nodes: Sequence[str], limit: int
    ) -> Answer:
        result = self.explain(pod, objects=objects, trace=trace, nodes=nodes, limit=limit)
        return self._with_boards(result, self._probe(pod), pod, trace)

    def _with_boards(self, result: Explanation, probe: Probe, pod: Pod, trace: Trace | None) -> Answer:
        board, today = None, None
        if result.ranking and result.ranking.basis == "record":
            board = past_of(probe, pod, trace).board
        if result.ranking and (
            board is None or not {each.name for each in result.answers} <= set(board.names)
        ):
            with probe.lifted():
                today = scoreboard_of(probe.attempt(probe.pod, preempt=False).trace, "reconstruction")
        hide_environment(result)
        return Answer(result, board, today) if board else Answer(result, today)

    def _try(self, pods: Sequence[Pod]) -> None:
        """As many as time allows. The next request carries on."""
        deadline = time.monotonic() + _TRYING_SECONDS
        for pod in pods:
            self._tried[pod.uid, pod.version] = self._probe(pod).attempt(pod, preempt=False).message
            if time.monotonic() > deadline:
                return


def _remember(answers: OrderedDict[Hashable, tuple[float, Answer]], key: Hashable, answer: Answer) -> None:
    answers.pop(key, None)
    answers[key] = time.monotonic(), answer
    if len(answers) > _REMEMBERED:
        answers.popitem(last=False)


def hide_environment(result: Explanation) -> None:
    result.extenders = masked(result.extenders)  # An extender may echo a pod.
    if result.record:
        result.record.extenders = masked(result.record.extenders)
    edits: list[Fix | IdleRule] = [*result.fixes, *result.idle_rules]
    for fix in edits:
        for patch in fix.patches:
            if (shown := masked(patch.operations)) != patch.operations:
                patch.operations, fix.commands = shown, []
