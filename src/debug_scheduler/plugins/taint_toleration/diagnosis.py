"""Which taints are in the way, whether they will pass, and whether to tolerate them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.matching import taint_sets, wanted_by
from debug_scheduler.framework.components import (
    absence_from,
    agents_named,
    is_unseen,
    shows_system_pods,
    troubles,
)
from debug_scheduler.framework.cordon import CORDON, CORDONED, uncordon
from debug_scheduler.framework.diagnosis import (
    BY_OTHERS,
    Account,
    Confinement,
    Diagnosis,
    IdleRule,
    NodeFinding,
)
from debug_scheduler.framework.proposals import (
    DRASTIC,
    MODERATE,
    SLIGHT,
    NewNodes,
    ObjectEdit,
    Proposal,
    manifest_of,
)
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.framework.tolerating import near_miss, remove_taint, tolerate
from debug_scheduler.framework.verdicts import Rejection, unresolvable
from debug_scheduler.model import kinds
from debug_scheduler.model.node import Node
from debug_scheduler.model.taints import Taint, untolerated
from debug_scheduler.model.well_known import (
    CONTROL_PLANE_TAINTS,
    OS,
    REGION,
    SERVERLESS_TAINTS,
    PassingTaint,
    is_zone_label,
    passing_taint,
)
from debug_scheduler.model.words import listed, shell_words
from debug_scheduler.plugins.taint_toleration.idle import idle_tolerations

TAINTED = unresolvable(
    "UntoleratedTaint", "node(s) had untolerated taint(s)", "taint not tolerated", "the node recovers"
)
# Up to 1.34.1 the message named the taint.
TAINTED_BY = Rejection((TAINTED.reasons[0]._replace(text="node(s) had untolerated taint {}"),), True)


class TaintsDiagnosis(Diagnosis):
    def _taints(self, row: int) -> list[Taint]:
        return untolerated(self.nodes.nodes[row].taints, self.pod.spec.tolerations)

    def _deliberate(self, row: int) -> list[Taint]:
        return [taint for taint in self._taints(row) if not passing_taint(taint.key)]

    def _having(self, test: Callable[[Taint], object]) -> Mask:
        """The nodes with such a taint that the pod does not tolerate."""
        tolerations = self.pod.spec.tolerations
        return taint_sets(self.nodes).where(
            lambda taints: any(map(test, untolerated(taints or (), tolerations)))
        )

    def _is_asked_for(self, taint: Taint) -> bool:
        """Whether the pod's author meant it for the nodes that this taint reserves."""
        pod, required = self.pod, self.pod.spec.node_rules.required
        if near_miss(pod.spec.tolerations, taint) or taint.key in pod.demand.requests:
            return True
        rules = [rule for term in (required.terms if required else ()) for rule in term.match_expressions]
        rules += [rule for term in (required.terms if required else ()) for rule in term.match_fields]
        wishes = [
            rule
            for rule in (*pod.spec.node_selector.requirements, *rules)
            if rule.operator in ("In", "Exists")
            and rule.key not in (OS, REGION)
            and not is_zone_label(rule.key)
        ]
        if any(rule.key == taint.key and rule.accepts(taint.value) for rule in wishes):
            return True
        wanted = wanted_by(self.nodes, pod) if wishes else None
        if wanted is None or not wanted.any():
            return False
        return bool(self._having(lambda other: other.key == taint.key)[wanted].all())

    def _is_new(self, taint: Taint) -> bool:
        """Whether only nodes that joined during the pod's wait have it. They may have come for this pod."""
        own = self.case.objects.get(kinds.POD, self.pod.name, self.pod.namespace) or {"metadata": {}}
        if not (created := own["metadata"].get("creationTimestamp")) or taint.key in CONTROL_PLANE_TAINTS:
            return False
        rows = np.flatnonzero(self._having(taint.__eq__)).tolist()
        nodes = (self.case.objects.get(kinds.NODE, self.nodes.nodes[row].name) for row in rows)
        return all(node and node["metadata"].get("creationTimestamp", "") > created for node in nodes)

    def confinement(self, reason: Reason, failing: Mask, among: Mask) -> Confinement:
        is_others = cache(
            lambda taint: not (passing_taint(taint.key) or self._is_asked_for(taint) or self._is_new(taint))
        )
        return Confinement(self._having(is_others), "taints that reserve them for other pods", BY_OTHERS)

    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        rows_of: dict[Taint, list[int]] = {}
        for row in np.flatnonzero(nodes).tolist():
            taints = [
                taint for taint in self._taints(row) if taint != CORDON
            ]  # The cordon speaks for itself.
            if taints:
                rows_of.setdefault(max(taints, key=_telling), []).append(row)
        if deliberate := [taint for taint in rows_of if not passing_taint(taint.key)]:
            return self._not_tolerated(deliberate, where)
        states: dict[str, list[int]] = {}
        for taint, rows in rows_of.items():
            states.setdefault(self._state(taint), []).extend(rows)
        clauses = [
            f"{self.case.places.described(self.nodes.at(rows))} {'are' if rows[1:] else 'is'} {state}"
            for state, rows in states.items()
        ]
        steps = (self._step(taint, rows[0]) for taint, rows in rows_of.items())
        stalls = (self._stall(taint, rows[0]) for taint, rows in rows_of.items())
        text = ", and ".join(clauses) + next(filter(None, stalls), "")
        return Account(text, next(filter(None, steps), ""))

    def _lacks_agent(self, taint: Taint) -> bool:
        objects, known = self.case.objects, _known(taint)
        return known.is_of_agent and is_unseen(objects, known.pods) and shows_system_pods(objects)

    def _state(self, taint: Taint) -> str:
        known = _known(taint)
        if not self._lacks_agent(taint):
            return known.state
        return (
            f"held by the taint {taint.key}, and no pod seems to belong to {known.remover}, which removes it"
        )

    def _stall(self, taint: Taint, row: int) -> str:
        """A clause on why the taint may not pass."""
        if found := self._troubles(taint, row):
            return f", and may stay so: {found[0]}"
        if self._lacks_network(row):
            return ", as the network plugin has not been set up there"
        return ""

    def _lacks_network(self, row: int) -> bool:
        node = self.case.objects.get(kinds.NODE, self.nodes.nodes[row].name) or {}
        conditions = node.get("status", {}).get("conditions", ())
        return any("NetworkPluginNotReady" in each.get("message", "") for each in conditions)

    def _not_tolerated(self, taints: list[Taint], where: str) -> Account:
        which = f"taint{'s' if taints[1:] else ''} {listed([str(taint) for taint in taints])}"
        text = f"it does not tolerate the {which} of {where}"
        if all(map(_serverless, taints)):
            return Account(
                f"the taint {taints[0]} reserves {where} for pods that the cloud's service puts there",
                _serverless(taints[0]),
            )
        if how := near_miss(self.pod.spec.tolerations, taints[0]):
            return Account(f"{text}: {how}")
        if all(taint.key in CONTROL_PLANE_TAINTS for taint in taints):
            advice = "add a worker node. If the cluster should stay this small, remove the taint"
            return Account(text, advice)
        return Account(text)

    def _troubles(self, taint: Taint, row: int) -> list[str]:
        return troubles(self.case.objects, _known(taint).pods, self.nodes.nodes[row])

    def _step(self, taint: Taint, row: int) -> str:
        if not (remover := _known(taint).remover):
            return ""
        if found := self._troubles(taint, row):
            return f"check the component that should remove {taint.key}: {found[0]}"
        if is_unseen(self.case.objects, _known(taint).pods):
            is_shown, unshown = shows_system_pods(self.case.objects), "The input shows no system pods"
            if self._lacks_network(row):
                why = (
                    ", since no pod seems to belong to one"
                    if is_shown
                    else f" if the cluster has none. {unshown}"
                )
                return f"install a network plugin{why}"
            if self._lacks_agent(taint):
                command = shell_words("kubectl", "taint", "node", self.nodes.nodes[row].name, f"{taint.key}-")
                return (
                    f"install {remover}. If the cluster should not have {remover}, remove the taint from "
                    f"each node ({command}) and from the settings for new nodes"
                )
            if _known(taint).is_starting:
                why = ", since no pod seems to belong to it" if is_shown else f" and running. {unshown}"
                return f"check that {remover} is installed{why}"
        return (
            _known(taint).step
            or f"wait for {remover} to remove {taint.key}. If the taint stays, check that component"
        )

    def idle_rules(self) -> Iterator[IdleRule]:
        return idle_tolerations(self.case)

    def at_node(self, reason: Reason, row: int) -> NodeFinding:
        details = []
        for taint in self._taints(row):
            if known := passing_taint(taint.key):
                fate = f"it is removed by {known.remover}" if known.remover else "the node is going away"
                details += [f"has the taint {taint}: {fate}", *self._troubles(taint, row)]
            else:
                details.append(f"has the taint {taint}")
        return NodeFinding(details)

    def clears(self, reason: Reason, row: int) -> str:
        known = [passing_taint(taint.key) for taint in self._taints(row)]
        if not all(each and each.remover for each in known):
            return ""
        if self._taints(row) == [CORDON]:
            return CORDONED.reasons[0].clears
        if waiting := next(filter(self._lacks_agent, self._taints(row)), None):
            return f"{_known(waiting).remover} starts there and removes its taint"
        return "the node finishes starting" if any(e and e.is_starting for e in known) else reason.clears

    def recurs(self, reason: Reason, row: int) -> bool:
        """What holds up every node as it starts would hold up a new one too."""
        return any(
            _serverless(taint)
            or self._lacks_agent(taint)
            or (self._having(taint.__eq__).all() and self._stall(taint, row))
            for taint in self._taints(row)
        )

    def variant(self, row: int) -> Hashable:
        return self.nodes.nodes[row].taints

    def proposals(self, reason: Reason, row: int) -> Iterator[Proposal]:
        node, deliberate = self.nodes.nodes[row], self._deliberate(row)
        if any(map(_serverless, deliberate)):  # Such a node can be neither shared nor copied.
            return
        if deliberate and all(map(self._is_asked_for, deliberate)):
            yield _tolerating(deliberate[0])
        elif deliberate and self._having(lambda taint: not passing_taint(taint.key)).all():
            yield from self._without_general_nodes(node, deliberate[0])
        elif not deliberate and self._taints(row) == [CORDON] and node.unschedulable:
            yield uncordon(node)
        elif not deliberate:
            yield from self._mending(node, self._taints(row)[0])

    def _without_general_nodes(self, node: Node, taint: Taint) -> Iterator[Proposal]:
        yield Proposal("but without its taints", SLIGHT, new_nodes=NewNodes(node.name, untainted=True))
        if not self._having(lambda other: other.key == taint.key).all():
            return  # There are several pools, and the pod asked for none.
        if taint.key in CONTROL_PLANE_TAINTS:
            edit = ObjectEdit(manifest_of(node), partial(remove_taint, taint.key))
            gives_up = "Any pod may then run beside the control plane."
            yield Proposal(
                f"remove the taint {taint} from {node.name}", MODERATE, objects=(edit,), gives_up=gives_up
            )
        gives_up = "Every node has that taint, so first find out why it was set."
        yield replace(_tolerating(taint), cost=DRASTIC, gives_up=gives_up)

    def _mending(self, node: Node, taint: Taint) -> Iterator[Proposal]:
        """The agent that would take the taint off may itself be kept off the node."""
        for agent in agents_named(self.case.objects, _known(taint).pods):
            absence = absence_from(self.case.objects, agent, node)
            for proposal in absence.tolerating() if absence else ():
                result = ObjectEdit(manifest_of(node), partial(remove_taint, taint.key), "consequence")
                assumes = f"its pod then removes {taint.key}"
                yield replace(proposal, objects=(*proposal.objects, result), assumes=assumes)


def _known(taint: Taint) -> PassingTaint:
    return passing_taint(taint.key) or PassingTaint(taint.key, "tainted")


def _serverless(taint: Taint) -> str:
    return SERVERLESS_TAINTS.get(f"{taint.key}={taint.value}", "")


def _telling(taint: Taint) -> tuple[bool, bool]:
    """Of a node's taints, one that stays says most; then one that foretells the node's end."""
    return not passing_taint(taint.key), not _known(taint).remover


def _tolerating(taint: Taint) -> Proposal:
    return Proposal(f"tolerate the taint {taint}", SLIGHT, partial(tolerate, taint), in_place=True)
