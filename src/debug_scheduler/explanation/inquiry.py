"""Puts an Explanation together from what was recorded and what the engine says now."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from debug_scheduler.annotations.waiting import BindWait, read_wait
from debug_scheduler.engine.attempt import NO_NODES
from debug_scheduler.engine.queue import gate_of
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.explanation import blind_spots, verdicts, versions
from debug_scheduler.explanation.asked import NOTHING_ASKED, AskedChange
from debug_scheduler.explanation.blind_spots import deciding_faults
from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.filtering import filtering_of, problems_at
from debug_scheduler.explanation.fixes.trying import Fellows
from debug_scheduler.explanation.idle_rules import IdleRules
from debug_scheduler.explanation.past import past_of
from debug_scheduler.explanation.preemption import awaited_evictions, eviction_of, no_eviction
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.ranking import Scoreboard, margin_between, scoreboard_of
from debug_scheduler.explanation.root_cause import follow_causes, no_nodes, waiting_of
from debug_scheduler.explanation.status import StatusEvidence, with_status
from debug_scheduler.explanation.survey import Survey, ask_every_filter
from debug_scheduler.framework.cycle import PluginError
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.framework.objects import OwnedObjects
from debug_scheduler.framework.trace import Trace
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.text import nearest
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.words import amount, counted, listed
from debug_scheduler.reports.explanation import Explanation, Gate, NodeAnswer, PodInfo, Preemption, RootCause
from debug_scheduler.simulator.start import Start


def explain_alone(
    scheduler: Scheduler,
    pod: Pod,
    *,
    trace: Trace | None = None,
    nodes: Sequence[str] = (),
    start: Start,
    fellows: Fellows | None = None,
    asked: AskedChange = NOTHING_ASKED,
    status: StatusEvidence | None = None,
    unseen: Sequence[Unseen] = (),
    most_fixes: int = 5,
    call_extenders: bool = False,
    limit: int = 50,
    seed: int | random.Random = 0,
) -> Explanation:
    """Explain a pod, decoded with `decode_pod(raw, whole=True)`.

    The cluster is changed on the way and put back, so nothing else may use it meanwhile.

    `trace` is of the pod's latest attempt (`Decision.trace`); without it, annotations are the record.
    `nodes` asks "why not there?". `start` has the manifests, to follow a cause beyond the pod.
    `status` indexes the same manifests. `asked` is what no fix may undo.
    A fix must place enough of the pod's `fellows` too.
    With `most_fixes` at 1, the search for them is shorter.
    `unseen` is `Store.unseen`. `limit` bounds the rows of the matrix and of the ranking.
    """
    without = blind_spots.unusable_plugins(pod, unseen)
    probe = Probe(scheduler, pod, without=without, call_extenders=call_extenders, seed=seed)
    nodes = [_full_name(name, probe.cluster.nodes.names) for name in nodes]
    inquiry = _Inquiry(probe, pod, trace, nodes, limit)
    result = inquiry.result
    versions.tell(result, scheduler.settings.features)
    result.unseen = [str(gap) for gap in unseen]
    if not pod.node_name and pod.uid in probe.cluster.pods:
        return with_status(inquiry.tell_of_binding(), probe, pod, status)
    if result.state == "pending" and (wait := read_wait(pod.annotations)):
        return with_status(inquiry.tell_of_recorded_wait(wait), probe, pod, status)
    is_on_record = bool(pod.node_name) and inquiry.past.selected == pod.node_name
    awaits_first_node = (
        not probe.cluster.nodes
        and all(gap.kind != "Node" for gap in unseen)
        and result.state == "pending"
        and (not result.record or result.record.message == NO_NODES)
    )
    can_look = bool(probe.cluster.nodes or (awaits_first_node and start.store.all(kinds.NODE_POOL)))
    if is_on_record or not can_look:
        inquiry.tell_the_record()
    if can_look and (not is_on_record or inquiry.record_lacks_nodes()):
        with probe.lifted():
            today = inquiry.look_now(start.ownership, as_verdict=not is_on_record)
            if today and _fits_nowhere(result, today.survey):
                follow_causes(
                    result, probe, today.survey, today.diagnoses, start, asked, most_fixes, status, fellows
                )
            elif today and today.survey.fitting.sum() > 1:
                result.notes += today.diagnoses.surprises(result.node)
        result.notes += blind_spots.notes(probe, pod, unseen, without)
    else:
        result.answers = [inquiry.answer(name, None) for name in nodes]
    if awaits_first_node and result.state == "pending":
        result.root_cause = result.root_cause or RootCause.of(no_nodes())
    elif not can_look and result.record and not unseen:
        result.notes.append("There are no nodes to look at, so this is only what was recorded.")
    if pod.node_name and inquiry.past.selected not in ("", pod.node_name):
        result.notes.append(
            f"The recorded attempt chose {inquiry.past.selected}; something else placed the pod."
        )
    result.verdict = verdicts.verdict(result, pod, inquiry.error)
    result.basis_text = verdicts.basis_text(result)
    if probe.cluster.nodes and not inquiry.error and result.state != "ended":
        with probe.lifted():
            result.verdict = " ".join([result.verdict, *deciding_faults(probe, start.ownership)])
    if (
        most_fixes
        and pod.manifest
        and result.state in ("placed", "fits")
        and not (pod.finished or pod.terminating)
    ):
        result.idle_rules = IdleRules(probe, result.node, start).find()
    result.root_cause = result.root_cause or verdicts.plain_cause(result, inquiry.error)
    return with_status(result, probe, pod, status)


def _full_name(given: str, names: Sequence[str]) -> str:
    """A node may be named by a prefix that no other has, or without its domain."""
    for prefix in () if given in names or not given else (f"{given}.", given):
        if len(matches := [name for name in names if name.startswith(prefix)]) == 1:
            return matches[0]
    return given


def _fits_nowhere(result: Explanation, survey: Survey) -> bool:
    is_stuck = result.filtering is not None and not survey.fitting.any()
    return result.state == "gated" or (is_stuck and result.state in ("pending", "preempting"))


@dataclass
class _Today:
    survey: Survey
    diagnoses: Diagnoses
    board: Scoreboard | None


class _Inquiry:
    def __init__(self, probe: Probe, pod: Pod, trace: Trace | None, nodes: Sequence[str], limit: int) -> None:
        self.probe, self.pod, self.trace, self.nodes, self.limit = probe, pod, trace, nodes, limit
        self.past = past_of(probe, pod, trace)
        self.error = ""
        has_ended = not pod.node_name and (pod.finished or pod.terminating)
        self.result = Explanation(
            pod=PodInfo(
                namespace=pod.namespace,
                name=pod.name,
                uid=pod.uid,
                scheduler_name=pod.scheduler_name,
                priority=pod.priority,
                requests={name: amount(name, value) for name, value in pod.demand.requests.items()},
            ),
            state="placed" if pod.node_name else "ended" if has_ended else "pending",
            node=pod.node_name,
            verdict="",
            basis="reconstruction",
            basis_text="",
            record=self.past.record,
            history=self.past.history,
            notes=self.past.notes,
        )
        if self.result.state == "pending" and (gate := gate_of(probe.profile, pod, probe.cluster)):
            self.result.state = "gated"
            names = list(pod.spec.gates) if pod.spec.gates in gate.rejection.reasons[0].subjects else []
            self.result.gate = Gate(plugin=gate.plugin, message=gate.rejection.message, names=names)

    def _leaders(self) -> list[str]:
        ranked = [node.name for node in self.result.ranking.nodes] if self.result.ranking else []
        return [*self.nodes, self.result.node, *ranked]

    def record_lacks_nodes(self) -> bool:
        """A record says no more of a rejected node than its first failure, so today's view adds to it."""
        return any(self.answer(name, None).fits is not True for name in self.nodes)

    def tell_the_record(self) -> None:
        past, result = self.past, self.result
        if past.record is None or (result.node and past.selected != result.node):
            return
        result.basis = "record"
        if past.board is not None:
            result.ranking = past.board.ranking(self.limit, self.nodes)
        result.filtering = past.filtering(self._leaders(), self.limit)
        if (
            result.state == "pending"
            and not result.node
            and (node := self._nominated_by_preemption(past.nominated))
        ):
            result.state, result.node = "preempting", node
            result.preemption = Preemption(
                basis="record", text=f"The pod is nominated for {node}.", node=node
            )

    def _nominated_by_preemption(self, recorded: str | None) -> str | None:
        """In newer versions a pod that only waits to be bound is nominated too."""
        node = self.pod.nominated_node
        if node and node != recorded and self.probe.cluster.features.nominates_before_binding:
            return node if awaited_evictions(self.pod, node, self.probe.cluster) else None
        return node or recorded

    def tell_of_binding(self) -> Explanation:
        """The running scheduler holds a node for the pod. Lifting it out would give up its reservations."""
        result, uid = self.result, self.pod.uid
        result.state, result.node = "pending", self.probe.cluster.pods[uid].node_name
        self.tell_the_record()
        waiting = self.probe.scheduler.waiting.get(uid)
        if waiting is not None and waiting.timeouts:
            step = f"{listed(list(waiting.timeouts))} to permit it"
        else:
            step = "its volumes, devices and binding"
        result.verdict = f"{self.pod} is Pending: it has been given {result.node}, and waits for {step}."
        if (wait := read_wait(self.pod.annotations)) and wait.node == result.node:
            result.verdict = f"{self.pod} is Pending: it {wait}."
        result.basis = "record"
        result.basis_text = "A record from the running scheduler."
        result.answers = [self.answer(name, None) for name in self.nodes]
        return result

    def tell_of_recorded_wait(self, wait: BindWait) -> Explanation:
        """Any other results on the pod are of an earlier attempt."""
        result = self.result
        result.node, result.record, result.basis = wait.node, None, "record"
        result.verdict = f"{self.pod} is Pending: it {wait}."
        result.basis_text = "A record that the scheduler wrote when the wait began."
        result.notes.append("If that time has passed, the scheduler has stopped, or cannot write to the pod.")
        result.answers = [self.answer(name, None) for name in self.nodes]
        return result

    def look_now(self, objects: OwnedObjects, *, as_verdict: bool) -> _Today | None:
        probe, result = self.probe, self.result
        decision = probe.attempt(probe.pod)
        try:
            diagnoses = Diagnoses(probe, probe.pod, objects)
            survey = ask_every_filter(probe, diagnoses)
            today, errors = (
                _Today(survey, diagnoses, scoreboard_of(decision.trace, "reconstruction")),
                survey.errors,
            )
        except PluginError as error:
            today, errors = None, [str(error)]
        result.notes += [f"Not every filter answered: {text}" for text in errors if text != decision.message]
        if as_verdict:
            self._judge(decision, today)
        result.answers = [self.answer(name, today) for name in self.nodes]
        return today

    def _judge(self, decision: Decision, today: _Today | None) -> None:
        result, checked = self.result, self.probe.profile.plugins
        has_failed = result.state == "pending" and result.record is not None and bool(result.record.message)
        summary, revision = self.past.summary, self.probe.scheduler.settings.revision
        # Revisions also differ by profiles that have nothing to do with this pod.
        disagrees = has_failed and result.record is not None and result.record.message != decision.message
        same_rules = not versions.other_version(result.record, self.probe.scheduler.settings.features)
        if disagrees and summary and summary.revision != revision and same_rules:
            result.notes.append(
                "The scheduler used a different configuration from this check. "
                "Pass its configuration with --config."
            )
        if has_failed and decision.node and not self.probe.extenders and self.past.blames_other_than(checked):
            result.notes.append(f"By the rules that could be checked here, it would fit on {decision.node}.")
            self.tell_the_record()
            return
        if today and today.board:
            result.ranking = today.board.ranking(self.limit, [*self.nodes, result.node], self.pod.node_name)
        if result.state == "pending":
            self._settle_state(decision)
        result.extenders = msgspec.to_builtins(decision.trace.extender_results)
        result.custom = dict(decision.trace.custom)
        if today is None:
            return
        result.filtering = filtering_of(today.survey, today.diagnoses, self._leaders(), self.limit)
        own = today.survey.row_of(self.pod.node_name)
        if own is not None and not self.nodes and not today.survey.fitting[own]:
            self.nodes = [self.pod.node_name]
        if result.state == "pending" and not result.filtering.feasible:
            result.waiting = waiting_of(today.survey, today.diagnoses)

    def _settle_state(self, decision: Decision) -> None:
        result, pod, cluster = self.result, self.pod, self.probe.cluster
        if decision.outcome is Outcome.ERROR:
            result.state, self.error = "error", decision.message
        elif decision.node:
            # After a recorded failure the pod is still Pending, whatever we think: we may not see it all.
            result.node = decision.node
            result.state = "pending" if result.record and result.record.message else "fits"
        elif cluster.nodes:
            node = decision.nominated or pod.nominated_node
            awaited = awaited_evictions(pod, node, cluster)
            recorded = eviction_of(self.trace, pod, cluster, "record") if self.trace and awaited else None
            result.preemption = (
                recorded
                or eviction_of(decision.trace, pod, cluster, "reconstruction")
                or awaited
                or no_eviction(decision.trace, pod, cluster)
            )
            if result.preemption.node:
                result.state, result.node = "preempting", result.preemption.node

    def answer(self, name: str, today: _Today | None) -> NodeAnswer:
        then = self.past.survey if self.result.basis == "record" else None
        row = then.row_of(name) if then else None
        recorded = self._answer(name, then, row, None, self.past.board) if then and row is not None else None
        if recorded and (recorded.fits or today is None):
            return recorded
        row = today.survey.row_of(name) if today else None
        if today is None or row is None:
            known = [*self.probe.cluster.nodes.names, *(then.names if then else ())]
            hint = f" Did you mean {near}?" if name not in known and (near := nearest(name, known)) else ""
            if (longer := [each for each in dict.fromkeys(known) if each.startswith(name)])[1:] and name:
                hint = f" Several names start that way: {listed(longer)}."
            where = "in the cluster" if today else "in the record"
            missing = NodeAnswer(name=name, basis=self.result.basis, text=f"No node {name} is {where}.{hint}")
            return recorded or missing
        answer = self._answer(name, today.survey, row, today.diagnoses, today.board)
        if then is not None:
            answer.recorded = recorded.text if recorded else f"The record does not list {name}."
        return answer

    def _answer(
        self, name: str, survey: Survey, row: int, diagnoses: Diagnoses | None, board: Scoreboard | None
    ) -> NodeAnswer:
        answer = NodeAnswer(
            name=name, basis=survey.basis, text="", problems=problems_at(survey, row, diagnoses)
        )
        answer.fits = not answer.problems
        is_past = survey.basis == "record"
        if answer.problems:
            titles = "; ".join(problem.title for problem in answer.problems)
            answer.text = f"{name} {'was rejected' if is_past else 'does not fit'}: {titles}."
        elif board is None or name not in board.names:
            answer.text = f"{name} {'passed every filter' if is_past else 'fits'}."
        else:
            order = board.order()
            best, own = board.ranked(order[0]), board.ranked(board.names.index(name))
            place = f"{'ranked' if is_past else 'ranks'} {own.rank:,} of {counted(board.scored, 'node')}"
            answer.text = f"{name} {'passed every filter' if is_past else 'fits'}, and {place}."
            if best.name != name:
                answer.margin = margin_between(best, own)
        return answer
