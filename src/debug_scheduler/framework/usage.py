"""How full the nodes would be with one more pod, for the plugins that score by resources."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from debug_scheduler.cluster.arrays import Ints, Rows
from debug_scheduler.cluster.nodes import CHARGED_CPU, CHARGED_MEMORY
from debug_scheduler.framework.cycle import Cycle
from debug_scheduler.framework.plugin import Scores
from debug_scheduler.model.quantity import INT64_MAX

_CHARGED = {"cpu": (CHARGED_CPU, 0), "memory": (CHARGED_MEMORY, 1)}


class DeviceUsage(NamedTuple):
    """Kept in the cycle. By extended resource that devices serve: those in use on some rows, and all."""

    counters: Mapping[str, Callable[[Rows], tuple[Ints, Ints]]]


def scores_on(cycle: Cycle, rows: Rows, score: Callable[[Rows | None], Ints]) -> Scores:
    """When most nodes are feasible, it is quicker to score all (None) than to pick their amounts out."""
    if 2 * len(rows) > len(cycle.cluster.nodes) and not cycle.kept(DeviceUsage):
        scores = score(None).take(rows)
    else:
        scores = score(rows)
    return Scores(scores, scores)


def usage_with(
    cycle: Cycle, rows: Rows | None, resource: str, padded: tuple[int, int] | None = None
) -> tuple[Ints, Ints] | None:
    """Requested and allocatable amounts, to be read; None for an extended resource that the pod ignores.

    `padded` is the pod's cpu and memory where a container that requests none counts as requesting a little.
    """
    nodes, demand = cycle.cluster.nodes, cycle.pod.demand
    column, request = resource, demand.requests.get(resource, 0)
    if resource not in _CHARGED:
        if not request and resource != "ephemeral-storage":
            return None
    elif padded:
        column, index = _CHARGED[resource]
        request = padded[index]
    held = np.zeros(len(nodes), np.int64) if cycle.bare_nodes else nodes.requested(column)
    allocatable = nodes.allocatable(resource)
    if rows is not None:
        held, allocatable = held.take(rows), allocatable.take(rows)
        if (devices := cycle.kept(DeviceUsage)) and resource in devices.counters:
            lacking = allocatable == 0
            held[lacking], allocatable[lacking] = devices.counters[resource](rows[lacking])
    requested = np.minimum(held, INT64_MAX - request)
    requested += request
    return requested, allocatable
