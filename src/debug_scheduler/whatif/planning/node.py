"""Explains one node: what it holds, what keeps pods off it, and whether it could be removed."""

from collections.abc import Iterator
from itertools import islice

from debug_scheduler.errors import UserError
from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.triage.grouping import grouped
from debug_scheduler.model import kinds
from debug_scheduler.model.node import Node
from debug_scheduler.model.taints import FORBIDDING
from debug_scheduler.model.well_known import passing_taint
from debug_scheduler.model.words import amount, counted
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition, target_node
from debug_scheduler.objects.store import key_of
from debug_scheduler.objects.values import suggestion
from debug_scheduler.reports.node import NodeExplanation, Refused, Resident, Use
from debug_scheduler.simulator.start import Start
from debug_scheduler.whatif.planning.packing import Checker
from debug_scheduler.whatif.planning.removing import nodes_to_remove
from debug_scheduler.whatif.planning.room import places_of

_MOST_REFUSED = 10


def explain_node(start: Start, name: str, *, seed: int | None = None) -> NodeExplanation:
    places, manifest = places_of(start.store, None), start.store.get(kinds.NODE, name)
    if manifest is None:
        raise UserError(f"there is no node named {name}{suggestion(name, places)}")
    evidence, cluster = Evidence(start), start.cluster.scheduler.cluster
    node = cluster.nodes.nodes[cluster.nodes.row_of[name]]
    pods = sorted(cluster.pods_on(name), key=lambda pod: (pod.demand.scored, str(pod)), reverse=True)
    used = {each: sum(pod.demand.requests.get(each, 0) for pod in pods) for each in node.allocatable}
    used["pods"] = len(pods)
    barriers, refused = (
        list(_barriers(node, manifest, used)),
        list(islice(_refused(evidence, name), _MOST_REFUSED)),
    )
    owner = start.supply.owner_of(name, node.labels)
    removal = nodes_to_remove(Checker(start, seed, lambda _: None), {name: places[name]})
    if pin := removal.pins.get(name):
        text = f"It cannot be removed, since {pin.text}."
    else:
        moved = (
            f"Its {counted(removal.pods[name], 'pod')} would fit elsewhere"
            if removal.pods[name]
            else "It is empty"
        )
        remark = removal.remarks[name]
        text = f"{moved}, so it could be removed{f'; {remark}' * bool(remark)}."
    return NodeExplanation(
        name=name,
        verdict=f"Node {name}{f' of {owner}' * bool(owner)} holds {counted(len(pods), 'pod')}. {text}",
        pool=owner.name if owner else places[name].pool,
        zone=places[name].zone,
        autoscaler=owner.autoscaler if owner else "",
        resources=[
            Use(resource=each, requested=amount(each, used[each]), allocatable=amount(each, total))
            for each, total in node.allocatable.items()
            if total
        ],
        pods=[
            Resident(
                pod=str(pod),
                requests={each: amount(each, value) for each, value in pod.demand.requests.items()},
                belongs_to_node=pod.belongs_to_node,
            )
            for pod in pods
        ],
        barriers=barriers,
        refused=refused,
        can_be_removed=pin is None,
        pin=pin.code if pin else "",
        removal=text,
        kubernetes_version=str(start.policy.settings.features.version),
    )


def _barriers(node: Node, manifest: Manifest, used: dict[str, int]) -> Iterator[str]:
    if (ready := condition(manifest, "Ready")).get("status") in ("False", "Unknown"):
        yield f"It is not ready: {ready.get('message') or ready.get('reason') or 'no reason is given'}"
    if node.unschedulable:
        yield "It is cordoned"
    for taint in node.taints:
        known = passing_taint(taint.key)
        if taint.effect in FORBIDDING and not (known and known.state == "cordoned" and node.unschedulable):
            meaning = (
                f"means that it is {known.state}" if known else "keeps off the pods that do not tolerate it"
            )
            yield f"The taint {taint} {meaning}"
    for resource, total in node.allocatable.items():
        if total and used[resource] >= total:
            yield (
                f"It has reached its limit of {total} pods"
                if resource == "pods"
                else f"All its {resource} is requested"
            )


def _refused(evidence: Evidence, name: str) -> Iterator[Refused]:
    waiting = (pod for pod in evidence.given.pending_pods if target_node(pod) in ("", name))
    for pods in grouped(evidence, waiting):
        answer = evidence.explain(pods[0], nodes=[name], most_fixes=0).answers[0]
        if answer.problems:
            why = "; ".join(each.details[0] if each.details else each.title for each in answer.problems)
            yield Refused(pod="/".join(key_of(pods[0])), count=len(pods), why=why)
