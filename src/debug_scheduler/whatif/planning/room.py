"""Nodes by pool and zone, the room that is free, and the part of it that is of no use."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from debug_scheduler.cluster.arrays import Ints, Mask
from debug_scheduler.cluster.nodes import POD_COUNT, NodeTable
from debug_scheduler.errors import UserError
from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.triage.grouping import grouped
from debug_scheduler.framework.node_rules import NodeRules
from debug_scheduler.model import kinds
from debug_scheduler.model.demand import Amounts
from debug_scheduler.model.node import ZONE, Node, is_reported_unready
from debug_scheduler.model.quantity import show
from debug_scheduler.model.taints import FORBIDDING, Taint
from debug_scheduler.model.well_known import CONTROL_PLANE_TAINTS, POOL_LABELS, passing_taint
from debug_scheduler.model.words import amount, listed
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Store, key_of
from debug_scheduler.objects.values import suggestion
from debug_scheduler.reports.plan import PoolRoom, Room
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.start import Start

_Shape = frozenset[tuple[str, int]]


class Place(NamedTuple):
    pool: str
    zone: str


def places_of(store: Store, pool_label: str | None) -> dict[str, Place]:
    """Returns the pool and zone of each node."""
    labels = {key_of(node)[1]: node["metadata"].get("labels", {}) for node in store.all(kinds.NODE)}
    known = {key for each in labels.values() for key in each}
    if pool_label is not None and pool_label not in known:
        raise UserError(
            f"--pool-label: no node has the label {pool_label}{suggestion(pool_label, sorted(known))}"
        )
    keys = POOL_LABELS if pool_label is None else (pool_label,)
    return {
        name: Place(next((each[key] for key in keys if each.get(key)), ""), each.get(ZONE, ""))
        for name, each in labels.items()
    }


def is_control_plane(node: Manifest) -> bool:
    return any(key in node["metadata"].get("labels", ()) for key in CONTROL_PLANE_TAINTS)


def room_of(evidence: Evidence, places: dict[str, Place], made: Iterable[Manifest] = ()) -> list[PoolRoom]:
    """Room is stranded on a node that is closed, or that lacks what every running pod needs besides it.

    `made` are pods that the cluster's controllers are yet to make.
    """
    nodes = evidence.scheduler.cluster.nodes
    names = {
        name for node in nodes.nodes for name, total in node.allocatable.items() if total and "/" in name
    }
    resources = ["cpu", "memory", *sorted(names)]
    rows: dict[Place, list[int]] = defaultdict(list)
    for row, name in enumerate(nodes.names):
        rows[places[name]].append(row)
    is_open = np.array([not closure_of(node) for node in nodes.nodes], np.bool_) & (
        _free(nodes, POD_COUNT) > 0
    )
    running, usable = _running(nodes), {}
    for resource in resources:
        besides = {shape - {each} for shape in running for each in shape if each[0] == resource}
        usable[resource] = is_open & _fitting(nodes, besides) if besides else is_open
    waiting, result = _waiting(evidence, [*evidence.given.pending_pods, *made]), []
    for pool in sorted({place.pool for place in rows}):
        in_pool = nodes.at([row for place in rows if place.pool == pool for row in rows[place]])
        too_large = {
            name: None for name, shape, meant in waiting
            if (meant & in_pool).any() and not (_fitting(nodes, [shape]) & meant & is_open).any()
        }  # fmt: skip
        takes_any = is_open & _without_own_taints(nodes, in_pool & is_open)
        for place in sorted(each for each in rows if each.pool == pool):
            here = nodes.at(rows[place])
            rooms = {
                each: _room(nodes, each, here, usable[each], takes_any)
                for each in resources
                if nodes.allocatable(each)[here].any()
            }
            result.append(
                PoolRoom(
                    pool=pool,
                    zone=place.zone,
                    nodes=len(rows[place]),
                    resources=rooms,
                    stranded_for=list(too_large),
                )
            )
    return result


def closure_of(node: Node) -> str:
    """Returns the state in which a node takes no ordinary pod, such as "cordoned", or nothing."""
    if is_reported_unready(node):
        return "not ready"
    states = (passing_taint(each.key) for each in node.taints if each.effect in FORBIDDING)
    return "cordoned" if node.unschedulable else next((each.state for each in states if each), "")


def shared_taints(nodes: Sequence[Node]) -> set[Taint]:
    """Returns the taints that reserve all of these nodes."""
    first = {each for node in nodes[:1] for each in node.taints if not passing_taint(each.key)}
    return first.intersection(*(node.taints for node in nodes))


def _without_own_taints(nodes: NodeTable, among: Mask) -> Mask:
    """A pool's pods tolerate the taints that all its nodes have, and probably no others."""
    shared = shared_taints([nodes.nodes[row] for row in np.flatnonzero(among)])
    found = (all(each in shared or each.effect not in FORBIDDING for each in n.taints) for n in nodes.nodes)
    return np.fromiter(found, np.bool_, len(nodes))


def limits_of(start: Start) -> dict[str, str]:
    """Returns a sentence on the autoscaler of each pool that has one, by the pool's name in `places_of`."""
    places, supply, found = places_of(start.store, None), start.supply, defaultdict(list)
    for pool in supply.pools() if supply else ():
        members, used = supply.nodes_of(pool, start.store), supply.usage(pool, start.store)
        parts = [
            f"{amount(r, used[r])} of its limit of {amount(r, most)} {r}" for r, most in pool.limits.items()
        ]
        name = places[key_of(members[0])[1]].pool if members else pool.name
        found[name].append(f"{pool.autoscaler}'s {pool} has {listed(parts) or 'no limit'}.")
    return {name: " ".join(sentences) for name, sentences in found.items()}


def _waiting(evidence: Evidence, pods: list[Manifest]) -> list[tuple[str, _Shape, Mask]]:
    """Returns, for each sort of Pending pod, its workload, its size and the nodes that it is meant for."""
    found, nodes = [], evidence.nodes
    for pod, *_ in grouped(evidence, pods):
        allows = NodeRules(pod["spec"], evidence.features).allows
        name = f"{key_of(pod)[0]}/{evidence.ownership.top(pod).name}"
        shape = _shape(pod_of(pod, evidence.features).demand.requests)
        found.append((name, shape, np.fromiter(map(allows, nodes), np.bool_, len(nodes))))
    return found


def _running(nodes: NodeTable) -> set[_Shape]:
    pods = (pod for row in range(len(nodes)) for pod in nodes.pods[row].values())
    return {_shape(pod.demand.requests) for pod in pods if not pod.belongs_to_node}


def _shape(requests: Amounts) -> _Shape:
    return frozenset(each for each in requests.items() if each[1])


def _free(nodes: NodeTable, resource: str) -> Ints:
    free: Ints = np.maximum(nodes.allocatable(resource) - nodes.requested(resource), 0)
    return free


def _fitting(nodes: NodeTable, shapes: Iterable[_Shape]) -> Mask:
    """Returns the nodes with room for at least one of them."""
    found = np.zeros(len(nodes), np.bool_)
    for shape in shapes:
        found |= np.all([_free(nodes, name) >= least for name, least in (*shape, (POD_COUNT, 1))], axis=0)
    return found


def _room(nodes: NodeTable, resource: str, here: Mask, usable: Mask, takes_any: Mask) -> Room:
    free = _free(nodes, resource)
    return Room(
        allocatable=show(resource, sum(nodes.allocatable(resource)[here].tolist())),
        free=show(resource, sum(free[here].tolist())),
        stranded=show(resource, sum(free[here & ~usable].tolist())),
        most_on_a_node=show(resource, int(free[here & takes_any].max(initial=0))),
    )
