"""Nodes by pool and zone, the room that is free, and the part of it that is of no use."""

from collections import defaultdict
from collections.abc import Iterable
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
from debug_scheduler.model.node import ZONE
from debug_scheduler.model.quantity import show
from debug_scheduler.model.well_known import CONTROL_PLANE_TAINTS, POOL_LABELS, passing_taint
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Store, key_of
from debug_scheduler.objects.values import suggestion
from debug_scheduler.reports.plan import PoolRoom, Room
from debug_scheduler.simulator.loading import pod_of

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
    """Room is stranded on a node that is closed, or that no pod wanting that resource fits on.

    Those pods are the Pending ones that are too large for the whole pool, or else those that the pool runs.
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
    is_open = np.array(
        [not (n.unschedulable or any(_closes(t.key, t.effect) for t in n.taints)) for n in nodes.nodes],
        np.bool_,
    )
    waiting, result = _waiting(evidence, [*evidence.given.pending_pods, *made]), []
    for pool in sorted({place.pool for place in rows}):
        in_pool = nodes.at([row for place in rows if place.pool == pool for row in rows[place]])
        too_large = {
            name: shape for name, shape, meant in waiting
            if (meant & in_pool).any() and not (_fitting(nodes, [shape]) & meant & is_open).any()
        }  # fmt: skip
        running = _running(nodes, in_pool)
        usable = {}
        for resource in resources:
            wanting = _wanting(too_large.values(), resource) or _wanting(running, resource)
            usable[resource] = is_open & _fitting(nodes, wanting) if wanting else is_open
        for place in sorted(each for each in rows if each.pool == pool):
            here = nodes.at(rows[place])
            rooms = {
                each: _room(nodes, each, here, usable[each])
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


def _closes(key: str, effect: str) -> bool:
    return effect != "PreferNoSchedule" and passing_taint(key) is not None


def _waiting(evidence: Evidence, pods: list[Manifest]) -> list[tuple[str, _Shape, Mask]]:
    """Returns, for each sort of Pending pod, its workload, its size and the nodes that it is meant for."""
    found, nodes = [], evidence.nodes
    for pod, *_ in grouped(evidence, pods):
        allows = NodeRules(pod["spec"], evidence.features).allows
        name = f"{key_of(pod)[0]}/{evidence.ownership.top(pod).name}"
        shape = _shape(pod_of(pod, evidence.features).demand.requests)
        found.append((name, shape, np.fromiter(map(allows, nodes), np.bool_, len(nodes))))
    return found


def _running(nodes: NodeTable, among: Mask) -> set[_Shape]:
    pods = (pod for row in np.flatnonzero(among) for pod in nodes.pods[row].values())
    return {_shape(pod.demand.requests) for pod in pods if not pod.belongs_to_node}


def _shape(requests: Amounts) -> _Shape:
    return frozenset((name, amount) for name, amount in requests.items() if amount)


def _wanting(shapes: Iterable[_Shape], resource: str) -> list[_Shape]:
    return [shape for shape in shapes if resource in dict(shape)]


def _free(nodes: NodeTable, resource: str) -> Ints:
    free: Ints = np.maximum(nodes.allocatable(resource) - nodes.requested(resource), 0)
    return free


def _fitting(nodes: NodeTable, shapes: Iterable[_Shape]) -> Mask:
    """Returns the nodes with room for at least one of them."""
    found = np.zeros(len(nodes), np.bool_)
    for shape in shapes:
        found |= np.all([_free(nodes, name) >= amount for name, amount in (*shape, (POD_COUNT, 1))], axis=0)
    return found


def _room(nodes: NodeTable, resource: str, here: Mask, usable: Mask) -> Room:
    free = _free(nodes, resource)
    return Room(
        allocatable=show(resource, sum(nodes.allocatable(resource)[here].tolist())),
        free=show(resource, sum(free[here].tolist())),
        stranded=show(resource, sum(free[here & ~usable].tolist())),
        most_on_a_node=show(resource, int(free[here].max())),
    )
