"""Tries a whole group of pods in one attempt. Either enough members get nodes, or none holds anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.placement import Placement
from debug_scheduler.framework.cycle import Cycle
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.framework.verdicts import PluginRejection, Rejection, unresolvable
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import counted

NAME = "Coscheduling"
GROUP_WAITS = unresolvable("GroupWaits", "{}", "its group cannot be placed")
_ANY_CHANGE = ""  # The queue retries for any node or departure if it knows no plugin of this name.


@dataclass
class GroupTrial:
    """Its `placements` are assumed and reserved, until they are admitted or given back."""

    cluster: Cluster
    members: Sequence[Pod]  # Those that wait for a node.
    minimum: int | None  # None if the group's object is missing.
    served: int  # The members that had a node before.
    placements: list[Placement] = field(default_factory=list)
    failures: list[Decision] = field(default_factory=list)  # The first is what stopped the group.
    _nominees: list[Pod] = field(default_factory=list)

    @property
    def lacking(self) -> int:
        return (self.minimum or 0) - self.served

    @property
    def is_enough(self) -> bool:
        return self.minimum is not None and len(self.placements) >= self.lacking

    @property
    def summary(self) -> str:
        group = self.members[0].group
        if self.minimum is None:
            return f"{group} does not exist"
        needs = f"{group} needs {counted(self.minimum, 'pod')} at once"
        if len(self.members) < self.lacking:
            return f"{needs}, and fewer are ready to be placed"  # A count would soon be out of date.
        fitting = self.served + len(self.placements)
        return f"{needs}, and {fitting:,} {'fits' if fitting == 1 else 'fit'}"

    def run(self, attempt: Callable[[Pod], Decision], placement_of: Callable[[Decision], Placement]) -> None:
        """Takes the largest first, and does not go back on a choice."""
        if self.minimum is None or len(self.members) < self.lacking:
            return
        for pod in self._in_order():
            if any(not pod.differs_from(each.pod) for each in self.failures):
                continue
            decision = attempt(pod)
            if not decision.node:
                self.failures.append(decision)
                continue
            self._nominees += filter(None, [self.cluster.nominated.get(pod.uid)])
            self.cluster.assume(pod, decision.node)
            placement = placement_of(decision)
            placement.reserve()
            if placement.failed:
                self._take_back(placement)
                self.failures.append(decision)
            else:
                self.placements.append(placement)

    def give_back(self) -> None:
        for placement in reversed(self.placements):
            self._take_back(placement)
        self.cluster.nominated.update((each.uid, each) for each in self._nominees)

    def _take_back(self, placement: Placement) -> None:
        placement.unreserve()
        self.cluster.remove_pod(placement.decision.pod.uid)

    def _in_order(self) -> list[Pod]:
        return sorted(self.members, key=lambda pod: (pod.priority, pod.demand.scored), reverse=True)

    def preempting(self, attempt: Callable[[Pod], Decision]) -> list[Decision]:
        """After `give_back`. Returns a nomination for each needed member, if evictions place them all."""
        if not any(each.nominated for each in self.failures):
            return []
        found: list[Decision] = []
        with self.cluster.supposing():
            for pod in self._in_order():
                decision = attempt(pod)
                node = decision.node or (
                    decision.nominated if decision.victims else self._being_cleared(decision)
                )
                if node and not any(victim.group == pod.group for victim in decision.victims):
                    for victim in decision.victims:
                        self.cluster.remove_pod(victim.uid)
                    self.cluster.put_pod(pod.on(node))
                    decision.nominated = node
                    found.append(decision)
                if len(found) == self.lacking:
                    return found
        return []

    def _being_cleared(self, decision: Decision) -> str:
        """Returns the pod's nominated node, if earlier victims are still leaving it."""
        pods = self.cluster.pods_on(decision.nominated) if decision.nominated else ()
        is_leaving = (each.terminating or each.uid in self.cluster.evicting for each in pods)
        return decision.nominated if any(is_leaving) else ""

    def refusals(self, nominations: list[Decision], cycle: Callable[[Pod], Cycle]) -> list[Decision]:
        """After `give_back`. Returns a failure for each member, which says how the group stands."""
        text = f"{self.summary}."
        if nominations:
            text += " It waits for the pods that it preempts to leave."
        elif self.failures:
            stopper = self.failures[0]
            text += f" For the next, {stopper.message.removesuffix(f' {stopper.remark}')}"
        tried = {each.pod.uid: each for each in (*(p.decision for p in self.placements), *self.failures)}
        nominated = {each.pod.uid: each for each in nominations}
        found = []
        for pod in self.members:
            decision = nominated.get(pod.uid) or tried.get(pod.uid)
            decision = decision or Decision(cycle(pod), Outcome.UNSCHEDULABLE)
            if pod.uid not in nominated:
                kept = self.cluster.nominated.get(pod.uid) if self.served else None
                decision.nominated, decision.victims = kept.node_name if kept else "", ()
                decision.trace.preemption, decision.trace.nominated = None, ""
            if decision.outcome is not Outcome.ERROR:
                _refuse(decision, GROUP_WAITS.about(text))
            found.append(decision)
        return found


def _refuse(decision: Decision, rejection: Rejection) -> None:
    trace, has_fitted = decision.trace, bool(decision.node)
    if has_fitted or (trace.screening is None and trace.refusal is None):
        trace.refusal = PluginRejection(NAME, rejection)
    point = Point.PERMIT if has_fitted else Point.PRE_FILTER
    trace.note(point, NAME, rejection.message)
    decision.outcome, decision.node, decision.remark = Outcome.UNSCHEDULABLE, "", ""
    decision.message = rejection.message
    decision.rejected_by |= {_ANY_CHANGE}
