"""One round of an autoscaler: which nodes to ask for, so that a batch of Pending pods fits."""

import copy
import itertools
import random
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.attempt import attempt
from debug_scheduler.engine.sampling import Sampler
from debug_scheduler.framework.decision import Decision
from debug_scheduler.model import kinds
from debug_scheduler.model.demand import Amounts, largest
from debug_scheduler.model.node import HOSTNAME, ZONE
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.selectors import Selector
from debug_scheduler.model.taints import untolerated
from debug_scheduler.objects.store import Store
from debug_scheduler.simulator.supply.labels import ANOTHER
from debug_scheduler.simulator.supply.offers import (
    UNBOUNDED,
    Obstacle,
    Offer,
    Stage,
    large_enough,
    matching,
    price_rank,
    size_text,
    within_limits,
)
from debug_scheduler.simulator.supply.pools import Pool
from debug_scheduler.simulator.supply.sources import Supply
from debug_scheduler.simulator.supply.wishes import Wish, plain_wishes, wishes

_LOWEST_PRIORITY = -10  # cluster-autoscaler adds no node for a pod below it.


@dataclass
class Request:
    """A node to ask for. It stands in the engine, with room for anything, while pods are added to it."""

    pool: Pool
    name: str
    offers: list[Offer]  # Those that suit all its pods.
    needed: Counter[str]
    used: Amounts  # Of the pool's limits, before it.
    needs_its_zone: bool = False
    pods: list[Pod] = field(default_factory=list)


class Round:
    """Use it within a checkpoint of the engine. A `chance` picks among zones and types that would all do."""

    def __init__(
        self,
        supply: Supply,
        store: Store,
        *,
        chance: random.Random | None = None,
        closed_zones: Collection[str] = (),
    ) -> None:
        self._supply, self._store, self._chance, self._closed_zones = supply, store, chance, closed_zones
        self._scheduler = supply.cluster.scheduler
        self._engine, self.pools = self._scheduler.cluster, supply.pools(store)
        self._names = (f"candidate-{number}.debug-scheduler" for number in itertools.count())
        self._used: dict[Pool, Counter[str]] = {}
        self.requests: list[Request] = []

    def add_all(self, pods: Iterable[Pod], *, may_assume: bool) -> None:
        """Takes the largest first. Once a pod gets no node, those like it are not tried."""
        failed: list[Pod] = []
        for pod in sorted(
            pods, key=lambda pod: [-pod.demand.requests.get(name, 0) for name in ("cpu", "memory")]
        ):
            is_hopeless = any(
                each.namespace == pod.namespace and not each.differs_from(pod) for each in failed
            )
            if not is_hopeless and not self.add(pod, may_assume=may_assume):
                failed.append(pod)

    def add(self, pod: Pod, *, may_assume: bool) -> bool:
        """Returns whether a node was found for it. Only if it `may_assume` is an unknown type tried."""
        if existing := self._fitting(pod).keys() - {each.name for each in self.requests}:
            self._engine.put_pod(pod.on(min(existing)))  # It waits for its group, whose others need the rest.
            return True
        for is_assumed in (False, True)[: 1 + may_assume]:
            for wish, pools in self._tries(pod):
                if self._join(wish, pools, is_assumed) or any(
                    self._ask(each, wish, is_assumed) for each in pools
                ):
                    return True
        return False

    def _tries(self, pod: Pod) -> Iterator[tuple[Wish, list[Pool]]]:
        pools = [each for each in self.pools if not ignores(each, pod)]
        if own := [each for each in pools if each.is_karpenters]:
            yield from ((wish, own) for wish in wishes(pod))
        if groups := [each for each in pools if not each.is_karpenters]:
            if self._chance:
                self._chance.shuffle(groups)
            groups.sort(key=lambda each: bool(each.doubt))
            yield from ((wish, groups) for wish in plain_wishes(pod))

    def _join(self, wish: Wish, pools: list[Pool], is_assumed: bool) -> bool:
        asked, demand = Selector(tuple(r for r in wish.rules if r.key != HOSTNAME)), _demand([wish.pod])
        open_to = []
        for each in sorted(self.requests, key=lambda each: len(each.pods)):
            if each.pool not in pools or not (is_assumed or each.offers[0].type):
                continue
            offers = [o for o in each.offers if o.holds(each.needed + demand) and asked.matches(o.labels)]
            found = offers and self._affordable(each.pool, offers, each.needed + demand, each.used)
            if found and not untolerated(each.pool.taints, wish.pod.spec.tolerations, wish.effects):
                open_to.append((each, found))
        if not open_to:
            return False
        undo = self._engine.checkpoint()
        self._put_domains(wish, open_to[0][0].pool, open_to[0][1][0])
        fitting = self._fitting(wish.pod)
        undo()
        for each, offers in open_to:
            if each.name in fitting:
                each.offers = offers
                self._place(each, wish.pod)
                return True
        return False

    def _affordable(self, pool: Pool, offers: list[Offer], needed: Amounts, used: Amounts) -> list[Offer]:
        found = large_enough(pool, offers, needed)
        found = found if isinstance(found, Obstacle) else within_limits(pool, found, needed, used)
        return [] if isinstance(found, Obstacle) else found

    def _ask(self, pool: Pool, wish: Wish, is_assumed: bool) -> bool:
        found = self.assess(pool, wish, is_assumed)
        if isinstance(found, Obstacle):
            return False
        first = pick(found, self._chance)
        varying = self._varying(wish)
        offers = [each for each in found if _domains(each, varying) == _domains(first, varying)]
        zones = {each.labels.get(ZONE) for each in found}
        reached = (
            self._supply.seen.get(ZONE, ())
            if pool.is_karpenters
            else [t.labels.get(ZONE) for t in pool.types]
        )
        is_narrowed = not zones.issuperset(reached)
        used = self.used(pool)
        request = Request(pool, next(self._names), offers, self._overhead(pool), used.copy(), is_narrowed)
        self._put(pool, first, request.name, wish.pod)
        self.requests.append(request)
        self._place(request, wish.pod)
        # As Karpenter does, this round counts the largest node that the request may turn into.
        used.update(largest(*(each.cost(request.needed) for each in offers)))
        return True

    def _place(self, request: Request, pod: Pod) -> None:
        request.pods.append(pod)
        request.needed += _demand([pod])
        self._engine.put_pod(pod.on(request.name))

    def used(self, pool: Pool) -> Counter[str]:
        if pool not in self._used:
            self._used[pool] = self._supply.usage(pool, self._store)
        return self._used[pool]

    def _overhead(self, pool: Pool) -> Counter[str]:
        return _demand(self._supply.daemons(pool))

    def _varying(self, wish: Wish) -> frozenset[str]:
        return frozenset((wish.topology_keys | self._supply.topology_keys) - {HOSTNAME})

    def assess(self, pool: Pool, wish: Wish, is_assumed: bool | None = None) -> list[Offer] | Obstacle:
        """Returns the new nodes that would take the pod. Without `is_assumed`, any type counts."""
        needed, varying = self._overhead(pool) + _demand([wish.pod]), self._varying(wish)
        found = matching(pool, wish, varying, self._supply.seen)
        if isinstance(found, Obstacle):
            return found
        offers = [each for each in found if is_assumed in (None, each.type is None)]
        found = large_enough(pool, offers, needed)
        if isinstance(found, Obstacle):
            return found
        found = self._passing(pool, wish, found, varying)
        if isinstance(found, Obstacle):
            return found
        found = within_limits(pool, found, needed, self.used(pool))
        return found if isinstance(found, Obstacle) else large_enough(pool, found, needed)

    def _passing(
        self, pool: Pool, wish: Wish, offers: list[Offer], varying: frozenset[str]
    ) -> list[Offer] | Obstacle:
        """The engine judges one node of each set of topology domains."""
        samples = {_domains(o, varying): o for o in offers if o.labels.get(ZONE) not in self._closed_zones}
        if not samples:
            return Obstacle(Stage.FILTER, "can add a node only in a zone that is down")
        undo = self._engine.checkpoint()
        try:
            names = {key: self._put(pool, each, next(self._names), wish.pod) for key, each in samples.items()}
            self._put_domains(wish, pool, next(iter(samples.values())))
            decision = self._attempt(wish.pod)
            fitting, screening = _fitting(decision), decision.trace.screening
            if found := [each for each in offers if names.get(_domains(each, varying)) in fitting]:
                return found
            rows = (self._engine.nodes.row_of[name] for name in names.values())
            failures = filter(None, map(screening.at, rows)) if screening else ()
            titles = dict.fromkeys(each.rejection.reasons[0].title for each in failures)
        finally:
            undo()
        return Obstacle(
            Stage.FILTER, f"can add no node that would take it: {', or '.join(titles) or decision.message}"
        )

    def _put(self, pool: Pool, offer: Offer, name: str, pod: Pod | None) -> str:
        """Without a `pod`, the node only stands for its domain."""
        daemons = self._supply.daemons(pool) if pod else []
        names = (*offer.allocatable, *_demand([pod, *daemons]), "cpu", "memory") if pod else ()
        room = dict.fromkeys(names, UNBOUNDED)
        for part in self._supply.node(pool, offer, name, room, room).parts:
            self._engine.update(kinds.BY_NAME[part["kind"]], msgspec.json.encode(part))
        for each in daemons:
            self._engine.put_pod(
                msgspec.structs.replace(each, uid=f"{each.uid}-{each.name}-{name}", node_name=name)
            )
        return name

    def _put_domains(self, wish: Wish, pool: Pool, like: Offer) -> None:
        """Karpenter spreads over every domain that any NodePool could reach, even one that has no node."""
        if not pool.is_karpenters:
            return
        for key in wish.spread_keys:
            if key == HOSTNAME:
                self._put(pool, like, next(self._names), None)
                continue
            for other, value in self._reachable(key, wish.pod):
                self._put(other, like._replace(labels={**like.labels, key: value}), next(self._names), None)

    def _reachable(self, key: str, pod: Pod) -> Iterator[tuple[Pool, str]]:
        found: dict[object, tuple[Pool, str]] = {}
        for pool in (each for each in self.pools if each.is_karpenters):
            offers = matching(pool, Wish(pod, (), ()), frozenset([key]), self._supply.seen)
            for each in () if isinstance(offers, Obstacle) else offers:
                if (value := each.labels.get(key, ANOTHER)) != ANOTHER:
                    found.setdefault((pool.taints, value), (pool, value))
        yield from found.values()

    def _attempt(self, pod: Pod) -> Decision:
        scheduler = self._scheduler
        profile = copy.copy(scheduler.profile_of(pod) or next(iter(scheduler.profiles.values())))
        profile.at = profile.at | {Point.POST_FILTER: {}, Point.PRE_SCORE: {}, Point.SCORE: {}}
        profile.sampler = Sampler(100)
        cycle = scheduler.cycle(pod)
        cycle.random, cycle.extenders = random.Random(0), None
        return attempt(profile, cycle)

    def _fitting(self, pod: Pod) -> dict[str, None]:
        return _fitting(self._attempt(pod))


def _fitting(decision: Decision) -> dict[str, None]:
    screening, names = decision.trace.screening, decision.trace.names
    return dict.fromkeys(names[row] for row in screening.standing.nonzero()[0].tolist()) if screening else {}


def doubt_about(request: Request, offer: Offer) -> str:
    pool, size = request.pool, size_text(request.needed)
    if pool.is_unseen:
        return f"{pool} has no node to show whether a new one suits the pods and has room for {size}"
    if not offer.type:
        zone = offer.labels.get(ZONE) if request.needs_its_zone else None
        where = "" if zone is None else " in a further zone" if zone == ANOTHER else f" in {zone}"
        return f"{pool} needs a node type with room for {size}{where}, and none that we know of has it"
    if pool.doubt:
        return f"{pool} may not get its node, since {pool.doubt}"
    if request.needs_its_zone and not pool.is_karpenters:
        return f"{pool} spans several zones, and the cloud may not add the node in {offer.labels.get(ZONE)}"
    return ""


def ignores(pool: Pool, pod: Pod) -> str:
    """Returns why the pool's autoscaler does not look at the pod, if it does not."""
    if pool.is_karpenters and pod.spec.device_claims:
        return "does not add nodes for pods that have ResourceClaims"
    if not pool.is_karpenters and pod.priority < _LOWEST_PRIORITY:
        return f"by default does not grow for a pod whose priority is below {_LOWEST_PRIORITY}"
    return ""


def pick(offers: Sequence[Offer], chance: random.Random | None) -> Offer:
    """Prices are not known, so the cheapest is any offer than which no other is smaller in every way."""
    ranked = sorted(offers, key=price_rank)
    if chance is None:
        return ranked[0]
    front: list[tuple[int, ...]] = []
    for rank in dict.fromkeys(map(price_rank, ranked)):
        if not any(all(ours <= theirs for ours, theirs in zip(each, rank, strict=True)) for each in front):
            front.append(rank)
    return chance.choice(
        [each for each in ranked if price_rank(each) in front and price_rank(each)[0] == front[0][0]]
    )


def _demand(pods: Iterable[Pod]) -> Counter[str]:
    total: Counter[str] = Counter()
    for pod in pods:
        total.update({**pod.demand.requests, "pods": 1})
    return total


def _domains(offer: Offer, varying: frozenset[str]) -> tuple[str | None, ...]:
    return tuple(map(offer.labels.get, varying))
