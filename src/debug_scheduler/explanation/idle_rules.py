"""Finds the rules of a pod that have no effect, and tries the edit that would give each one."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from debug_scheduler.explanation.asked import NOTHING_ASKED
from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.fixes.editing import Edits, NotApplicable, edited_pod, edits_of
from debug_scheduler.explanation.fixes.patches import patches_of
from debug_scheduler.explanation.fixes.trying import MOST_REPLICAS
from debug_scheduler.explanation.focus import narrow
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.ranking import Scoreboard, margin_between, scoreboard_of
from debug_scheduler.explanation.survey import ask_every_filter
from debug_scheduler.framework import diagnosis
from debug_scheduler.framework.cycle import PluginError
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.proposals import Proposal
from debug_scheduler.model.well_known import passing_taint
from debug_scheduler.model.words import counted
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import controller_of
from debug_scheduler.reports.explanation import IdleRule
from debug_scheduler.simulator.start import Start
from debug_scheduler.simulator.trials import Trial
from debug_scheduler.workloads.controller import Change


def has_rules(spec: Manifest) -> bool:
    """Whether a pod has anything that could be idle. Most have not, and then the engine need not run."""
    return bool(spec.get("affinity") or spec.get("topologySpreadConstraints") or _is_tolerant(spec))


def _is_tolerant(spec: Manifest) -> bool:
    keys = (each.get("key") for each in spec.get("tolerations") or ())
    return any(key and not passing_taint(key) for key in keys)


class IdleRules:
    def __init__(self, probe: Probe, node: str, start: Start) -> None:
        """`node` is where the pod is, or would go. The engine must hold the cluster as it is."""
        self._probe, self._node, self._start, self._pod = probe, node, start, probe.manifest()
        self._cluster = probe.cluster

    def find(self, known: frozenset[tuple[str, str]] = frozenset()) -> list[IdleRule]:
        """`known` has the code and the rule of those that are not wanted again."""
        if self._probe.pod.belongs_to_node or not has_rules(self._pod["spec"]) or not self._cluster.nodes:
            return []
        with self._probe.lifted():
            diagnoses = Diagnoses(self._probe, self._probe.pod, self._start.ownership)
            if diagnoses.case.workload and diagnoses.case.written.get("nodeName"):
                return []
            if _is_tolerant(diagnoses.case.written):
                with suppress(PluginError):  # A need for a GPU or a volume may do what a toleration does not.
                    narrow(ask_every_filter(self._probe, diagnoses), diagnoses, NOTHING_ASKED)
            self._case, plugins = diagnoses.case, list(map(diagnoses.of_plugin, self._probe.profile.plugins))
            found = [(rule.text, rule) for each in plugins for rule in each.idle_rules()]
            found += (
                pair for each in plugins for wish in each.preferences() for pair in self._outweighed(wish)
            )
        return [self._checked(name, rule) for name, rule in found if (rule.code, name) not in known]

    @cached_property
    def _board(self) -> Scoreboard | None:
        return scoreboard_of(self._probe.attempt(self._probe.pod, preempt=False).trace, "reconstruction")

    def _attempt_with(self, edit: Proposal) -> Decision:
        return self._probe.attempt(self._probe.decode(edited_pod((edit,), self._pod)), preempt=False)

    def _outweighed(self, wish: diagnosis.Preference) -> Iterator[tuple[str, diagnosis.IdleRule]]:
        """It was if some nodes meet it and fit, and the engine would again choose one that does not."""
        if (board := self._board) is None:
            return
        try:
            trace = self._attempt_with(wish.requiring).trace
        except NotApplicable:
            return
        meeting = (
            {trace.names[row] for row in trace.screening.standing.nonzero()[0]} if trace.screening else set()
        )
        order = [place for place in board.order() if board.names[place] in meeting]
        if not order or self._node in meeting:
            return
        margin = margin_between(board.ranked(board.order()[0]), board.ranked(order[0]))
        if margin.points:
            text = f"The {wish.name} is outweighed. {margin.other} meets it, but {margin.text}"
            yield wish.name, diagnosis.IdleRule("PreferenceOutweighed", text, wish.requiring)

    def _checked(self, name: str, rule: diagnosis.IdleRule) -> IdleRule:
        result, ownership = IdleRule(code=rule.code, rule=name, text=rule.text), self._start.ownership
        if rule.edit is None:
            return result
        workload = ownership.workload(ownership.top(self._pod)) if self._case.workload else None
        try:
            edits = edits_of((rule.edit,), [self._pod], workload)
            with self._probe.lifted():
                decision = self._attempt_with(rule.edit)
        except NotApplicable:
            return result
        works, result.effect = self._rolled_out(edits) or (
            (True, f"The pod would then go to {self._case.places.short(decision.node)}.")
            if decision.node
            else (False, "But the pod would then fit no node.")
        )
        owner = controller_of(self._pod)
        where = (
            workload.ref if workload else f"the pod template of {owner}" if owner else "the pod's manifest"
        )
        result.edit = f"In {where}, {rule.edit.text}."
        if works and workload and not edits.deletions:  # No command here deletes a pod that runs well.
            result.patches, result.commands, _ = patches_of(edits, [self._pod], self._start.store)
        return result

    def _rolled_out(self, edits: Edits) -> tuple[bool, str] | None:
        """Plays the workload's controller. Returns None if that would not replace the pods."""
        start, probe, after = self._start, self._probe, edits.workload
        maker = start.ownership.workload(start.ownership.maker(self._pod))
        if not (after and maker and maker.ref == after.ref and maker.ROLLS_OUT):
            return None
        if not 0 < len(pods := start.cluster.pods_of(maker.ref)) <= MOST_REPLICAS:
            return None
        with Trial(start, [probe.profile], None, probe.seed) as trial:
            trial.activate(trial.follow(maker.ref, after, Change(maker, True, is_due=True), pods))
            trial.settle()
            nodes, stuck = [each.node for each in trial.decisions.values()], trial.unplaced()
        if stuck:
            return (
                False,
                f"But its rollout would then stall, with {counted(len(stuck), 'pod')} left without a node.",
            )
        if len(nodes) < maker.wanted:
            return None
        where = self._case.places.described(self._cluster.nodes.named(nodes))
        return True, f"Its rollout then completes, with {counted(len(nodes), 'pod')} on {where}."
