"""Tolerations that do not do what their author probably expects."""

from collections.abc import Iterator
from functools import partial

import msgspec
import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.matching import taint_sets, wanted_by
from debug_scheduler.framework.diagnosis import Case, IdleRule
from debug_scheduler.framework.proposals import SLIGHT, Proposal, setting
from debug_scheduler.framework.tolerating import near_miss, tolerate
from debug_scheduler.model.node import HOSTNAME
from debug_scheduler.model.taints import FORBIDDING, Taint, Toleration, untolerated
from debug_scheduler.model.well_known import ARCH, CONTROL_PLANE_TAINTS, POOL_LABELS, passing_taint

# People tolerate these to say that a pod may go there too.
_ONLY_PERMITTING = (*CONTROL_PLANE_TAINTS, "CriticalAddonsOnly", ARCH)


def idle_tolerations(case: Case) -> Iterator[IdleRule]:
    nodes, pod = case.cycle.cluster.nodes, case.cycle.pod
    written = msgspec.convert(case.written.get("tolerations") or (), list[Toleration])
    if not (own := [each for each in written if each.key and not passing_taint(each.key)]):
        return
    sets, wanted = taint_sets(nodes), wanted_by(nodes, pod)
    allowed = np.ones(len(nodes), np.bool_) if wanted is None else wanted
    ordinary = allowed & case.meant & sets.where(lambda taints: not any(map(_reserves, taints or ())))
    for resource, request in pod.demand.requests.items():
        ordinary &= nodes.allocatable(resource) >= request
    taints = dict.fromkeys(each for taints in sets.code_of for each in taints or () if _reserves(each))
    tolerated = [each for each in taints if not untolerated([each], pod.spec.tolerations)]
    for taint in taints:
        reserved = allowed & sets.where(partial(_has, taint))
        if not reserved.any() or taint.key in _ONLY_PERMITTING or taint.key in pod.demand.requests:
            continue
        if taint not in tolerated:
            # One that works for another taint has missed nothing.
            useless = [each for each in own if not any(map(each.tolerates, taints))]
            if how := near_miss(useless, taint):
                edit = Proposal(f"tolerate the taint {taint}", SLIGHT, partial(tolerate, taint))
                text = f"The pod cannot go to {case.places.described(reserved)}, since {how}."
                yield IdleRule("TolerationMisses", text, edit)
        elif (
            ordinary.any()
            and (reserved & case.meant).any()
            and any(each.tolerates(taint) for each in own)
            and not _chooses(case, reserved, ordinary)
        ):
            where = case.places.described(reserved)
            text = (
                f"The toleration of {taint} allows the pod on {where}, but does not send it there. "
                "That takes a nodeSelector or a node affinity too."
            )
            yield IdleRule("TolerationOnlyPermits", text, _selecting(case, taint, reserved, ordinary))


def _has(taint: Taint, taints: tuple[Taint, ...] | None) -> bool:
    return taint in (taints or ())


def _reserves(taint: Taint) -> bool:
    return taint.effect in FORBIDDING and not passing_taint(taint.key)


def _values(case: Case, key: str, among: Mask) -> set[str | None]:
    nodes = case.cycle.cluster.nodes.nodes
    return {nodes[row].labels.get(key) for row in np.flatnonzero(among).tolist()}


def _chooses(case: Case, reserved: Mask, ordinary: Mask) -> bool:
    """Whether the pod has a rule on a label that tells the two sorts of node apart."""
    rules = case.cycle.pod.spec.node_rules
    terms = [
        *(rules.required.terms if rules.required else ()),
        *(each.preference for each in rules.preferred),
    ]
    keys = {rule.key for term in terms for rule in term.match_expressions}
    return any(_values(case, key, reserved).isdisjoint(_values(case, key, ordinary)) for key in keys)


def _selecting(case: Case, taint: Taint, reserved: Mask, ordinary: Mask) -> Proposal | None:
    labels = case.cycle.cluster.nodes.nodes[int(reserved.argmax())].labels
    for key in dict.fromkeys(each for each in (taint.key, *POOL_LABELS, *labels) if each in labels):
        is_theirs = _values(case, key, reserved) == {labels[key]} and labels[key] not in _values(
            case, key, ordinary
        )
        if is_theirs and key != HOSTNAME:
            text = f"if it should run only there, add {key}={labels[key]} to the nodeSelector"
            return Proposal(text, SLIGHT, setting("spec", "nodeSelector", **{key: labels[key]}))
    return None
