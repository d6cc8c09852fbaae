"""How full the nodes would be with one more pod, for the plugins that score by resources."""

from debug_scheduler.cluster.arrays import Ints, Rows
from debug_scheduler.cluster.nodes import CHARGED_CPU, CHARGED_MEMORY, NodeTable
from debug_scheduler.model.pod import Pod

_CHARGED = {"cpu": (CHARGED_CPU, 0), "memory": (CHARGED_MEMORY, 1)}


def usage_with(
    nodes: NodeTable, rows: Rows, pod: Pod, resource: str, *, padded: bool
) -> tuple[Ints, Ints] | None:
    """Requested and allocatable amounts; None for an extended resource that the pod does not use.

    With `padded`, a container that requests no cpu or no memory counts as requesting a little.
    """
    column, request = resource, pod.demand.requests.get(resource, 0)
    if resource not in _CHARGED:
        if not request and resource != "ephemeral-storage":
            return None
    elif padded:
        column, index = _CHARGED[resource]
        request = pod.demand.scored[index]
    return nodes.requested(column)[rows] + request, nodes.allocatable(resource)[rows]
