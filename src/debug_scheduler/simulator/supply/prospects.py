"""One pod's prospect of a new node: the pool that adds it, or the pool that it was meant for."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from debug_scheduler.model.pod import Pod
from debug_scheduler.model.taints import untolerated
from debug_scheduler.model.words import counted
from debug_scheduler.objects.store import Store
from debug_scheduler.simulator.supply.node_types import is_of_machine
from debug_scheduler.simulator.supply.offers import Obstacle, Stage
from debug_scheduler.simulator.supply.planning import Request, Round, doubt_about, ignores, pick
from debug_scheduler.simulator.supply.pools import Pool
from debug_scheduler.simulator.supply.sources import Supply
from debug_scheduler.simulator.supply.wishes import plain_wishes


class Prospect(NamedTuple):
    pool: Pool
    request: Request | None = None
    obstacle: Obstacle | None = None
    is_named: bool = False  # Whether the pod selects the pool's own labels, or tolerates its taints.
    served: int = 0  # So many members of its group would get room before the obstacle.

    @property
    def doubt(self) -> str:
        return doubt_about(self.request, pick(self.request.offers, None)) if self.request else ""

    @property
    def refusal(self) -> str:
        """A clause on why no node comes."""
        assert self.obstacle is not None
        others = self.obstacle.stage is Stage.IDENTITY and not self.is_named
        subject = f"no pool suits it; for example, {self.pool}" if others else self.pool
        if self.served:
            room = (
                f"{self.pool.autoscaler} adds room for only {counted(self.served, 'more pod')} of its group"
            )
            return f"{room}, since after that {subject} {self.obstacle.text}"
        return f"{self.pool.autoscaler} adds no node for it, since {subject} {self.obstacle.text}"


def prospect_of(
    supply: Supply,
    store: Store,
    pod: Pod,
    closed_zones: Collection[str] = (),
    only: Pool | None = None,
    fellows: Sequence[Pod] = (),
) -> Prospect | None:
    """Returns None if a node that exists would do. A node is of no use unless its `fellows` get room too."""
    batch = Round(supply, store, closed_zones=closed_zones)
    batch.pools = [only] if only else batch.pools
    with supply.cluster.scheduler.cluster.supposing():
        for served, member in enumerate((pod, *fellows)):
            if not batch.add(member, may_assume=True):
                found = (each for pool in batch.pools for each in _refusals(batch, pool, member))
                return max((each._replace(served=served) for each in found), key=_likeliness, default=None)
    # The node that is least sure to come decides for a group.
    return max(
        (Prospect(each.pool, each) for each in batch.requests),
        key=lambda each: bool(each.doubt),
        default=None,
    )


def _refusals(batch: Round, pool: Pool, pod: Pod) -> list[Prospect]:
    if why := ignores(pool, pod):
        return [Prospect(pool, obstacle=Obstacle(Stage.CLOSED, why))]
    # A toleration of everything names no pool.
    keyed = tuple(each for each in pod.spec.tolerations if each.key)
    is_tolerated = len(untolerated(pool.taints, keyed)) < len(untolerated(pool.taints, ()))
    own = {*pool.labels, *(each.requirement.key for each in pool.rules)}
    own |= {key for each in pool.types if not pool.is_karpenters for key in each.labels}
    found = []
    for wish in plain_wishes(pod):
        if isinstance(obstacle := batch.assess(pool, wish), Obstacle):
            selects = any(
                rule.key in own and not is_of_machine(rule.key) and not rule.accepts(None)
                for rule in wish.rules
            )
            wants_device = any(taint.key in pod.demand.requests for taint in pool.taints)
            is_named = obstacle.stage is not Stage.IDENTITY and (is_tolerated or selects or wants_device)
            found.append(Prospect(pool, None, obstacle, is_named))
    return found


def _likeliness(each: Prospect) -> tuple[bool, int, int]:
    assert each.obstacle is not None
    return each.is_named, each.obstacle.stage, each.pool.weight
