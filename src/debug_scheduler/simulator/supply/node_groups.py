"""Matches cluster-autoscaler's node groups with their nodes, which no label names."""

import re
from collections.abc import Collection, Iterator, Sequence

import msgspec

from debug_scheduler.model.node import HOSTNAME, ZONE
from debug_scheduler.model.taints import Taint
from debug_scheduler.model.well_known import NODE_POOL, POOL_LABELS, passing_taint
from debug_scheduler.objects.autoscaler_status import NodeGroup
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.supply.node_types import NodeType
from debug_scheduler.simulator.supply.pools import CLUSTER_AUTOSCALER, Pool

_ADDED_TO = "debug-scheduler/node-group"  # On the nodes that a simulation adds.


def pools_of(groups: Sequence[NodeGroup], nodes: Collection[Manifest]) -> Iterator[Pool]:
    """Groups whose nodes cannot be told apart, such as one for each zone, count as one."""
    views = [each for each in map(View, nodes) if NODE_POOL not in each.labels]
    alike: dict[object, tuple[list[NodeGroup], list[View]]] = {}
    for group in groups:
        members = _members(group, views)
        alike.setdefault(frozenset(each.name for each in members) or group.name, ([], members))[0].append(
            group
        )
    for same, members in alike.values():
        yield _pool(same, members)


def _members(group: NodeGroup, nodes: list[View]) -> list[View]:
    """Clouds put the group's name at the start of a node's, or the pool's name inside the group's."""
    if not group.size:
        return []
    stem = group.name.removesuffix("-grp").removesuffix("-vmss")
    if named := [each for each in nodes if each.name.startswith(f"{stem}-")]:
        return named
    pools = {each.name: next(filter(None, map(each.labels.get, POOL_LABELS)), "") for each in nodes}
    inside = [name for name in set(pools.values()) if name and _is_part(name, group.name)]
    found = [each for each in nodes if inside and pools[each.name] == max(sorted(inside), key=len)]
    return [each for each in found if _is_part(each.labels.get(ZONE, "?"), group.name)] or found


def _is_part(word: str, name: str) -> bool:
    return bool(re.search(rf"(^|[-_.]){re.escape(word)}($|[-_.])", name))


def _pool(groups: list[NodeGroup], members: list[View]) -> Pool:
    name = groups[0].name
    # An ailing or cordoned node is a poor model.
    ranked = sorted(members, key=lambda each: (len(each.spec.get("taints", ())), each.name))
    models = {each.labels.get(ZONE): each for each in reversed(ranked)}
    types = [
        NodeType.of(each.manifest, {key: value for key, value in each.labels.items() if key != HOSTNAME})
        for each in models.values()
    ]
    taints = msgspec.convert(ranked[0].spec.get("taints", ()) if ranked else (), list[Taint])
    unmatched = 0 if members else groups[0].size
    return Pool(
        CLUSTER_AUTOSCALER,
        name,
        (_ADDED_TO, name),
        types,
        known_keys={key for each in types for key in each.labels} if types else None,
        labels={_ADDED_TO: name},
        taints=tuple(each for each in taints if not passing_taint(each.key)),
        limits={"nodes": sum(each.most for each in groups) - unmatched},
        doubt=next(filter(None, (each.trouble for each in groups)), ""),
        members={each.name for each in members},
        least=sum(each.least for each in groups),
    )
