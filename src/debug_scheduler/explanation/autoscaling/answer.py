"""Puts the autoscaler's part at the head of a stuck pod's explanation."""

from debug_scheduler.explanation.autoscaling.empty_groups import empty_group_cause
from debug_scheduler.explanation.autoscaling.remedies import Remedies
from debug_scheduler.explanation.fixes.ranking import best_fixes
from debug_scheduler.explanation.fixes.trying import Trier
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.status import StatusEvidence
from debug_scheduler.explanation.status.autoscalers import ScaleUp, autoscaler_outlook
from debug_scheduler.explanation.status.evidence import span
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.framework.diagnosis import Case
from debug_scheduler.model.words import capitalised, counted, listed, sentence
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import target_node
from debug_scheduler.objects.store import Source
from debug_scheduler.reports.explanation import AutoscalerAnswer, Explanation, Fix, Waiting
from debug_scheduler.simulator.supply.claims import PROVISION_SECONDS
from debug_scheduler.simulator.supply.offers import Stage
from debug_scheduler.simulator.supply.pools import Pool
from debug_scheduler.simulator.supply.prospects import Prospect, prospect_of

_CODES = {
    Stage.IDENTITY: "NoPoolMatches",
    Stage.TAINT: "PoolTaint",
    Stage.REQUIREMENT: "PoolRequirement",
    Stage.CLOSED: "PoolClosed",
    Stage.SIZE: "NoNodeTypeFits",
    Stage.FILTER: "PoolRequirement",
    Stage.LIMIT: "PoolLimit",
}


class Autoscaling:
    def __init__(
        self, result: Explanation, probe: Probe, trier: Trier, case: Case, status: StatusEvidence
    ) -> None:
        self._result, self._probe, self._trier, self._case, self._status = result, probe, trier, case, status
        self._start, self._facts = trier.start, PodFacts(probe.manifest())

    def revise(self, cause: Finding, most_fixes: int) -> Finding:
        """Takes the cause on the nodes that exist, and returns the cause to lead with."""
        start, result = self._start, self._result
        if not start.supply or target_node(self._facts.manifest):
            return cause
        by_hand, result.fixes = result.fixes, [each for each in result.fixes if not self._owner(each)]
        said = autoscaler_outlook(self._facts, self._status)
        if said and (
            said.is_node_coming or said.cause
        ):  # A node that was asked for says more than a forecast.
            return cause
        fellows = self._trier.unplaced_fellows()
        prospect = prospect_of(start.supply, start.store, self._probe.pod, start.closed_zones, None, fellows)
        if prospect is None:
            return cause
        if prospect.request:
            found, outcome = self._coming(prospect, said), "unknown"
        else:
            found, outcome = self._refused(prospect, cause, by_hand, most_fixes), "refuses"
        pool = prospect.pool
        outcome = {"NodeComing": "adds", "AutoscalerRefuses": "refuses"}.get(found.code, outcome)
        result.autoscaler = AutoscalerAnswer.model_validate(
            {"name": pool.autoscaler, "pool": pool.name, "outcome": outcome}
        )
        if result.focus and cause.text not in found.text:
            result.focus.details.insert(0, sentence(f"On the nodes that exist, {cause.text}"))
        result.fixes = result.fixes[:most_fixes]
        return found

    def _owner(self, fix: Fix) -> Pool | None:
        """Nobody adds a node by hand to a pool that an autoscaler owns."""
        nodes = self._probe.cluster.nodes
        models = (nodes.nodes[nodes.row_of[each.like]] for each in fix.added_nodes)
        return next(
            filter(None, (self._start.supply.owner_of(each.name, each.labels) for each in models)), None
        )

    def _coming(self, prospect: Prospect, said: ScaleUp | None) -> Finding:
        result, pool, doubt, facts = self._result, prospect.pool, prospect.doubt, self._facts
        who, is_real = pool.autoscaler, self._start.store.source(facts.manifest) is Source.CLUSTER
        is_overdue = is_real and self._status.is_older(facts.created, PROVISION_SECONDS)
        if pool.is_unseen and (said or is_overdue):
            result.fixes = _without_workarounds(result.fixes)
            result.waiting = Waiting(
                can_help=False, text=f"No. {who} will not add a node until something changes."
            )
            return empty_group_cause(self._start, self._probe.pod, pool)
        if said and said.is_refusal:
            step = said.step or f"Read the pod's Event from {who}, and the log of {who}"
            if said.is_about_size:  # The Event settles the doubt, and the pod belongs on a new node.
                doubt = ""
                result.fixes = _without_workarounds(result.fixes)
            return Finding(
                "AutoscalerRefuses", f"{said.meaning.rstrip('.')}{f'; {doubt}' * bool(doubt)}", step
            )
        if said or is_overdue:
            text = (
                said.meaning.rstrip(".")
                if said
                else f"no node has been added for it in over {span(PROVISION_SECONDS)}"
            )
            result.waiting = Waiting(can_help=False, text="No. A new node would have joined by now.")
            rest = doubt or f"{pool} allows one"
            return Finding("NodeOverdue", f"{text}; {rest}", f"Check that {who} is running, and read its log")
        if doubt:
            result.waiting = Waiting(can_help=True, text=sentence(f"Perhaps. {capitalised(doubt)}"))
            step = f"Read the Events and the log of {who}"
            if pool.is_karpenters and pool.known_keys is None and not pool.doubt:
                step = (
                    f"Check that {pool} allows such an instance type, or pass --node-types to have it checked"
                )
            result.fixes = _without_workarounds(result.fixes)
            return Finding(
                "NodeInDoubt", f"we cannot tell whether {who} will add a node for it: {doubt}", step
            )
        result.fixes = []
        result.waiting = Waiting(can_help=True, text="Probably. A new node usually takes a few minutes.")
        text = f"it fits no node that exists, and {who} can add one to {pool}"
        return Finding("NodeComing", text, f"Wait: {who} usually takes a few minutes to add a node")

    def _refused(self, prospect: Prospect, cause: Finding, by_hand: list[Fix], most_fixes: int) -> Finding:
        result, pool, obstacle = self._result, prospect.pool, prospect.obstacle
        assert obstacle is not None
        if self._probe.attempt(self._probe.pod, preempt=False).trace.refusal:  # No node at all would do.
            return cause
        remedies = Remedies(self._probe, self._trier, prospect)
        tried = remedies.find()
        fixes = best_fixes([tried], self._trier, self._case) if tried and most_fixes else []
        if not pool.is_karpenters and obstacle.stage is Stage.LIMIT:
            size = self._start.supply.usage(pool, self._start.store)["nodes"]
            fixes = [_as_new_maximum(each, pool, size) for each in by_hand if self._owner(each) is pool][:1]
        result.fixes = sorted([*fixes, *result.fixes], key=lambda each: not each.keeps_intent)
        if result.waiting and not result.waiting.can_help:
            result.waiting.text = "No. No node will be added, so something must be changed."
        is_beside_the_point = obstacle.stage is Stage.FILTER or (
            obstacle.stage <= Stage.TAINT and not prospect.is_named
        )
        if is_beside_the_point and not remedies.in_the_way:
            return Finding(cause.code, f"{cause.text}; and {prospect.refusal}", cause.next_step)
        text = prospect.refusal
        if remedies.in_the_way and obstacle.stage is not Stage.REQUIREMENT:
            text += f"; the obstacle is its requirement {listed(remedies.in_the_way)}"
        step = "" if fixes else _advice(prospect, has_fixes=bool(result.fixes))
        return Finding(_CODES[obstacle.stage], text, step)


def _without_workarounds(fixes: list[Fix]) -> list[Fix]:
    """Leaves out those that loosen the pod's rules or edit a node, for a pod that belongs on a new node."""
    return [fix for fix in fixes if fix.keeps_intent and all(patch.kind != "Node" for patch in fix.patches)]


def _as_new_maximum(fix: Fix, pool: Pool, size: int) -> Fix:
    most = size + sum(each.count for each in fix.added_nodes)
    step = f"raise the maximum size of {pool} by {counted(most - pool.limits['nodes'], 'node')}, to {most}"
    return fix.model_copy(update={"changes": [*fix.changes[:-1], step]})


def _advice(prospect: Prospect, *, has_fixes: bool) -> str:
    assert prospect.obstacle is not None
    pool, stage = prospect.pool, prospect.obstacle.stage
    if stage is Stage.LIMIT:
        return f"Raise the {'limit' if pool.is_karpenters else 'maximum size'} of {pool}"
    if stage is Stage.CLOSED and pool.closed:
        is_static = "replicas" in pool.manifest["spec"]
        return (
            f"Raise spec.replicas of {pool}"
            if is_static
            else f"Look at the status of {pool} and its NodeClass"
        )
    return "" if has_fixes else "Change what the pod asks for, or add a pool whose nodes suit it"
