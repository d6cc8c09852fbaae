"""The cluster page's data: a quick copy of the scheduler's memory, then the slow part outside its turn."""

import functools
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from debug_scheduler.annotations.waiting import read_wait
from debug_scheduler.cluster.arrays import Ints
from debug_scheduler.cluster.places import Places, pool_of, short_name
from debug_scheduler.documents.secrets import public_message
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.explanation.reasons import causes_in
from debug_scheduler.model.node import ZONE, Node
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.text import clip
from debug_scheduler.model.words import amount
from debug_scheduler.reports.base import Shape
from debug_scheduler.web.search import Term, meets, terms_of, unmet_by_node
from debug_scheduler.whatif.planning.room import closure_of

PAGE_SIZE = 25
_CAUSES, _PODS_OF_A_CAUSE, _PODS_OF_THE_CAUSE = 20, 8, 500
_PODS_FOUND = 60
_FIRST = ("cpu", "memory", "pods")


@dataclass
class ClusterCopy:
    """Nodes and pods never change once made, so it is enough to copy the lists."""

    nodes: list[Node]
    requested: dict[str, Ints]
    placed: list[Pod]
    pending: list[Pod]
    gated: set[str]
    hosts: Counter[str]  # For the nodes' short names.
    foreign: set[str]  # Pending pods that no profile here serves.
    messages: dict[str, str] = field(default_factory=dict)  # Our own verdicts, by UID. Empty if it fits.


def copy_of(scheduler: Scheduler) -> ClusterCopy:
    cluster, table = scheduler.cluster, scheduler.cluster.nodes
    resources = set(_FIRST).union(*(node.allocatable for node in table.nodes))
    entries = [entry for uid, entry in scheduler.queue.entries.items() if uid not in cluster.pods]
    return ClusterCopy(
        nodes=list(table.nodes),
        requested={resource: table.requested(resource).copy() for resource in resources},
        placed=list(cluster.pods.values()),
        pending=[*(entry.pod for entry in entries), *scheduler.foreign.values()],
        hosts=Places(table).hosts,
        foreign=set(scheduler.foreign),
        gated={entry.pod.uid for entry in entries if entry.gate is not None},
    )


class Usage(Shape):
    requested: str
    allocatable: str
    percent: int


class NodeView(Shape):
    name: str
    short_name: str
    pool: str
    zone: str
    state: str  # Why it takes no ordinary pod, such as `cordoned`.
    labels: dict[str, str]
    taints: list[str]
    cordoned: bool
    resources: dict[str, Usage]
    pods: list[str]  # As NAMESPACE/NAME, those that match the search first.


class PendingGroup(Shape):
    cause: str
    count: int
    pods: list[str]  # Some of them.


class Overview(Shape):
    api_version: Literal["debug-scheduler/v1"] = "debug-scheduler/v1"
    kind: Literal["Cluster"] = "Cluster"
    node_count: int
    placed_count: int
    pending_count: int
    resources: dict[str, Usage]
    pending: list[PendingGroup]
    more_causes: int
    matches: int  # The nodes that match the search.
    page: int
    pages: int
    nodes: list[NodeView]
    unseen: list[str] = []
    pods: list[str] = []  # The first placed pods that were asked for, or all of them if they are few.
    pod_matches: int = 0


class Selection(NamedTuple):
    search: str = ""
    namespace: str = ""  # It narrows only the pods.
    cause: str = ""  # With one, the pages are of its pods, and no nodes are listed.
    order: str = "name"  # One of `ORDERS`, with a - in front for the reverse.
    page: int = 1
    size: int = PAGE_SIZE


@functools.lru_cache(maxsize=16384)
def natural(name: str) -> str:
    """Sorts node-2 before node-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _share(resource: str) -> Callable[[ClusterCopy, int], float]:
    return lambda c, row: int(c.requested[resource][row]) / max(c.nodes[row].allocatable.get(resource, 0), 1)


ORDERS: dict[str, Callable[[ClusterCopy, int], Any]] = {
    "name": lambda cluster, row: natural(cluster.nodes[row].name),
    "pool": lambda cluster, row: pool_of(cluster.nodes[row]) or "",
    "zone": lambda cluster, row: cluster.nodes[row].labels.get(ZONE, ""),
    **{resource: _share(resource) for resource in _FIRST},
    "state": lambda cluster, row: (closure_of(cluster.nodes[row]), len(cluster.nodes[row].taints)),
}


def overview_of(inventory: ClusterCopy, selection: Selection) -> Overview:
    search, namespace, cause, order, page, size = selection
    nodes, terms = inventory.nodes, terms_of(search)
    unmet = {node.name: unmet_by_node(terms, node) for node in nodes}
    placed = (
        [pod for pod in inventory.placed if pod.namespace == namespace] if namespace else inventory.placed
    )
    found = [pod for pod in placed if (left := unmet.get(pod.node_name)) and meets(left, pod)]
    hosts = {pod.node_name for pod in found}
    rows = [row for row, node in enumerate(nodes) if node.name in hosts or not unmet[node.name]]
    rows.sort(key=lambda row: (nodes[row].name != search.strip().lower(), natural(nodes[row].name)))
    if order != "name":
        rows.sort(key=functools.partial(ORDERS[order.removeprefix("-")], inventory), reverse=order[0] == "-")
    groups, wanted = _by_cause(inventory, terms, namespace), set(map(str, found))
    extended = sorted(
        name for name in inventory.requested if "/" in name and any(n.allocatable.get(name) for n in nodes)
    )
    size, count = (_PODS_OF_THE_CAUSE, len(groups.get(cause, ()))) if cause else (size, len(rows))
    pages = max(1, math.ceil(count / size))
    page = min(max(page, 1), pages)
    window = slice((page - 1) * size, page * size)
    shown = [] if cause else rows[window]
    pods: dict[str, list[str]] = {nodes[row].name: [] for row in shown}
    for pod in inventory.placed:
        if pod.node_name in pods:
            pods[pod.node_name].append(str(pod))
    listed = found if terms else placed if namespace or len(placed) <= _PODS_FOUND else []
    causes = [each for each in groups if each == cause] if cause else list(groups)[:_CAUSES]
    return Overview(
        node_count=len(nodes),
        placed_count=len(inventory.placed),
        pending_count=len(inventory.pending),
        resources={
            name: usage_of(
                name, sum(inventory.requested[name].tolist()), sum(n.allocatable.get(name, 0) for n in nodes)
            )
            for name in (*_FIRST, *extended)
        },
        pending=[
            PendingGroup(
                cause=each,
                count=len(groups[each]),
                pods=sorted(groups[each])[window if cause else slice(_PODS_OF_A_CAUSE)],
            )
            for each in causes
        ],
        more_causes=0 if cause else len(groups) - len(causes),
        matches=len(rows),
        page=page,
        pages=pages,
        nodes=[_node_view(inventory, row, pods[nodes[row].name], wanted) for row in shown],
        pods=sorted(map(str, listed))[:_PODS_FOUND],
        pod_matches=len(listed),
    )


def node_view(inventory: ClusterCopy, name: str) -> NodeView | None:
    """`name` may be the node's short name."""
    for row, node in enumerate(inventory.nodes):
        if name in (node.name, short_name(node.name, inventory.hosts)):
            return _node_view(
                inventory, row, [str(p) for p in inventory.placed if p.node_name == node.name], set()
            )
    return None


@functools.lru_cache(maxsize=1024)
def cause_in(message: str) -> str:
    """The reasons in a scheduler's message, without the counts, so that pods that are stuck alike agree."""
    return clip("; ".join(sorted({why.title for why in causes_in(message)})), 300) or clip(message, 200)


def _cause_of(pod: Pod, inventory: ClusterCopy) -> str:
    if pod.uid in inventory.foreign and not (pod.scheduled and pod.scheduled.message):
        return f"waits for the scheduler {pod.scheduler_name}"
    if pod.uid in inventory.gated:
        return "held back by a gate"
    if pod.nominated_node and (pod.scheduled is None or read_wait(pod.annotations)):
        return "has been given a node, and waits to be bound"
    if pod.nominated_node:
        return "waiting for evicted pods to leave"
    if pod.scheduled is not None and pod.scheduled.message:
        return cause_in(public_message(pod.scheduled.message))
    if pod.uid in inventory.messages:
        return cause_in(inventory.messages[pod.uid]) or "would fit, and waits for its scheduler"
    return "not tried yet"


def _by_cause(inventory: ClusterCopy, terms: list[Term], namespace: str) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for pod in inventory.pending:
        cause = _cause_of(pod, inventory)
        if namespace in ("", pod.namespace) and (not terms or meets(terms, pod, cause)):
            groups.setdefault(cause, []).append(str(pod))
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))


def percent_of(requested: int, allocatable: int) -> int:
    """It is 100 only if nothing is left."""
    return 100 * requested // allocatable if allocatable else 100 * (requested > 0)


def usage_of(resource: str, requested: int, allocatable: int) -> Usage:
    percent = percent_of(requested, allocatable)
    return Usage(
        requested=amount(resource, requested), allocatable=amount(resource, allocatable), percent=percent
    )


def _node_view(inventory: ClusterCopy, row: int, pods: list[str], wanted: set[str]) -> NodeView:
    node = inventory.nodes[row]
    others = sorted(name for name, room in node.allocatable.items() if room and name not in _FIRST)
    return NodeView(
        name=node.name,
        short_name=short_name(node.name, inventory.hosts),
        pool=pool_of(node) or "",
        zone=node.labels.get(ZONE, ""),
        state=closure_of(node),
        labels=dict(node.labels),
        taints=[str(taint) for taint in node.taints],
        cordoned=node.unschedulable,
        resources={
            name: usage_of(name, int(inventory.requested[name][row]), node.allocatable.get(name, 0))
            for name in (*_FIRST, *others)
        },
        pods=sorted(pods, key=lambda pod: (pod not in wanted, pod)),
    )
