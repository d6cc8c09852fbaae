"""The map of the nodes: a tile for each, by pool and zone, coloured by requests or by a pod's verdicts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from debug_scheduler.cluster.places import pool_of, short_name
from debug_scheduler.model.node import ZONE
from debug_scheduler.model.taints import FORBIDDING
from debug_scheduler.web.overview import ClusterCopy, Usage, natural, percent_of, usage_of
from debug_scheduler.whatif.planning.room import closure_of, shared_taints

HEAT = (25, 50, 75, 90)  # Each colour after the first begins at one of these percentages.
_HOTTEST = 5
_COLOURS = {
    "A": "c1",
    "B": "c0",
    "C": "c3",
    "D": "c4",
    "E": "c5",
    "F": "c6",
}  # Green is for a node that fits.


class Tile(NamedTuple):
    name: str
    label: str  # All that the colour and the marks say, in words.
    classes: str
    mark: str


@dataclass
class PoolTiles:
    name: str
    nodes: int = 0
    usage: Usage | None = None  # None if its nodes have none of the resource.
    taints: list[str] = field(default_factory=list)
    limit: str = ""
    zones: dict[str, list[Tile]] = field(default_factory=dict)


class LegendEntry(NamedTuple):
    classes: str
    mark: str
    text: str
    nodes: int


class NodeMap(NamedTuple):
    resource: str
    pools: list[PoolTiles]  # The fullest first.
    hottest: list[tuple[str, str, int]]  # Each node's name, short name and percentage.
    reasons: list[LegendEntry]  # Only for a pod's verdicts.


def map_of(
    cluster: ClusterCopy,
    resource: str,
    limits: Mapping[str, str],
    verdicts: Mapping[str, str] | None = None,
) -> NodeMap:
    """`verdicts` has each node's reasons against a pod, which are empty where the pod fits."""
    nodes, requested = cluster.nodes, cluster.requested[resource].tolist()
    percents = [
        percent_of(used, node.allocatable.get(resource, 0))
        for used, node in zip(requested, nodes, strict=True)
    ]
    legend = {} if verdicts is None else _legend([verdicts.get(node.name) for node in nodes])
    rows_of: dict[str, list[int]] = {name: [] for name in limits}
    for row in sorted(range(len(nodes)), key=lambda row: natural(nodes[row].name)):
        rows_of.setdefault(pool_of(nodes[row]) or "", []).append(row)

    def tile(row: int) -> Tile:
        node, closure = nodes[row], closure_of(nodes[row])
        is_tainted = any(each.effect in FORBIDDING for each in node.taints)
        if verdicts is not None:
            entry = legend[verdicts.get(node.name)]
            classes, mark, says = entry.classes, entry.mark, verdicts.get(node.name) or entry.text
        elif node.allocatable.get(resource):
            heat = sum(percents[row] >= each for each in HEAT)
            classes, mark, says = f"h{heat}", "", f"{percents[row]}% of its {resource} requested"
        else:
            classes, mark, says = "none", "", f"has no {resource}"
        state = "cordoned" if closure == "cordoned" else "unready" if closure else "tainted" * is_tainted
        label = "; ".join(filter(None, (says, closure or state)))
        return Tile(node.name, f"{short_name(node.name, cluster.hosts)}: {label}", f"{classes} {state}", mark)

    pools = []
    for name, rows in rows_of.items():
        pool = PoolTiles(name, len(rows), limit=limits.get(name, ""))
        if total := sum(nodes[row].allocatable.get(resource, 0) for row in rows):
            pool.usage = usage_of(resource, sum(requested[row] for row in rows), total)
        pool.taints = sorted(map(str, shared_taints([nodes[row] for row in rows])))
        for row in sorted(rows, key=lambda row: nodes[row].labels.get(ZONE, "")):
            pool.zones.setdefault(nodes[row].labels.get(ZONE, ""), []).append(tile(row))
        pools.append(pool)
    pools.sort(key=lambda pool: (-pool.usage.percent if pool.usage else 1, pool.name))
    hottest = sorted(range(len(nodes)), key=lambda row: (-percents[row], nodes[row].name))[:_HOTTEST]
    named = [(nodes[row].name, short_name(nodes[row].name, cluster.hosts), percents[row]) for row in hottest]
    return NodeMap(resource, pools, [each for each in named if each[2]], list(dict.fromkeys(legend.values())))


def _legend(verdicts: list[str | None]) -> dict[str | None, LegendEntry]:
    """The nodes with the fewest reasons are the nearest to fitting, so those get the letters."""
    counts, legend = Counter(verdicts), dict[str | None, LegendEntry]()
    if "" in counts:
        legend[""] = LegendEntry("fits", "✓", "fits", counts[""])
    reasons = sorted(filter(None, counts), key=lambda each: (each.count(" + "), -counts[each], each))
    for letter, reason in zip(_COLOURS, reasons, strict=False):
        legend[reason] = LegendEntry(_COLOURS[letter], letter, reason, counts[reason])
    rest = reasons[len(_COLOURS) :]
    legend |= dict.fromkeys(rest, LegendEntry("c7", "…", "other reasons", sum(counts[each] for each in rest)))
    if None in counts:
        legend[None] = LegendEntry("none", "", "not tried", counts[None])
    return legend
