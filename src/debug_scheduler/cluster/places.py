"""Names nodes as an operator does: by pool, by zone, or by as much of the name as is needed."""

from collections import Counter
from functools import cached_property

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.nodes import Grouping, NodeTable
from debug_scheduler.model.node import ZONE, Node
from debug_scheduler.model.well_known import POOL_LABELS
from debug_scheduler.model.words import counted, listed

_MOST_NAMED = 3


def pool_of(node: Node) -> str | None:
    return next((node.labels[key] for key in POOL_LABELS if node.labels.get(key)), None)


def short_name(name: str, hosts: Counter[str]) -> str:
    """Drops the domain, if no other node has the same host name. An address stays whole."""
    host = name.partition(".")[0]
    return host if hosts[host] <= 1 and not host.isdigit() else name


class Places:
    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes

    @property
    def pools(self) -> Grouping[str]:
        return self._nodes.grouped("pools", pool_of)

    @property
    def zones(self) -> Grouping[str]:
        return self._nodes.label(ZONE)

    @cached_property
    def hosts(self) -> Counter[str]:
        return self._nodes.derived("hosts", lambda: Counter(n.partition(".")[0] for n in self._nodes.names))

    def short(self, name: str) -> str:
        return short_name(name, self.hosts)

    @property
    def domain(self) -> str:
        """The end, from the first dot on, that all the nodes' names share."""
        names = self._nodes.names
        end = names[0].removeprefix(self.short(names[0]))
        return end if all(name.endswith(end) for name in names) else ""

    def described(self, among: Mask) -> str:
        """Such as `the 3 data nodes in eu-1b`, `n1 and n2`, or `all 40 nodes`."""
        rows, total = np.flatnonzero(among), len(among)
        if len(rows) == total > _MOST_NAMED:
            return f"all {total:,} nodes"
        first = self._nodes.nodes[rows[0]]
        pool, zone = pool_of(first), first.labels.get(ZONE)
        in_pool, in_zone = self.pools.among([pool or ""]), self.zones.among([zone or ""])
        kind, where, whole = "node", "", np.ones(total, np.bool_)
        if in_pool[rows].all() and not in_pool.all():
            kind, whole = f"{pool} node", in_pool
        elif len(rows) <= _MOST_NAMED:
            return listed([self.short(self._nodes.names[row]) for row in rows])
        if in_zone[rows].all() and not in_zone[whole].all():
            where, whole = f" in {zone}", whole & in_zone
        if len(rows) == 1:
            return f"the {kind} {self.short(first.name)}"
        some = "" if len(rows) == whole.sum() else f"{len(rows):,} of "
        return f"{some}the {counted(int(whole.sum()), kind)}{where}"
