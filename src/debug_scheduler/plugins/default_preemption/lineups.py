"""The pods that could be evicted from each node, in the order in which they get the chance to stay."""

from operator import attrgetter
from typing import NamedTuple

from debug_scheduler.cluster.state import Cluster, Index
from debug_scheduler.model.pod import Pod

_STARTED, _PRIORITY = attrgetter("started"), attrgetter("priority")
_MOST_RESOURCES = 4  # That are remembered for a node. A pod may ask for hundreds.


def sort_by_importance(pods: list[Pod]) -> None:
    """The highest priority first, and then the earliest start."""
    pods.sort(key=_STARTED)
    pods.sort(key=_PRIORITY, reverse=True)


class Lineup(dict[str, list[int]]):
    """Some pods, and for each resource that is looked up, what each of them requests."""

    def __init__(self, pods: list[Pod]) -> None:
        self.pods = pods

    def __missing__(self, resource: str) -> list[int]:
        amounts = [pod.demand.requests.get(resource, 0) for pod in self.pods]
        if len(self) < _MOST_RESOURCES:
            self[resource] = amounts
        return amounts


class _Remembered(NamedTuple):
    priority: int
    residents: tuple[Pod, ...]
    lineup: Lineup


class Lineups(Index):
    """In a wave of preemptions, most nodes are as the last attempt found them."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._by_row: dict[int, _Remembered] = {}

    def pod_changed(self, row: int, pod: Pod, sign: int) -> None:
        self._by_row.pop(row, None)

    def below(self, priority: int, row: int) -> Lineup:
        # An index does not hear of every new version of a pod, so the pods themselves are compared.
        residents = tuple(self.cluster.nodes.pods[row].values())
        known = self._by_row.get(row)
        if known is None or known.priority != priority or known.residents != residents:
            lower = [pod for pod in residents if pod.priority < priority]
            sort_by_importance(lower)
            known = self._by_row[row] = _Remembered(priority, residents, Lineup(lower))
        return known.lineup
