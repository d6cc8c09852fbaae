"""The autoscalers' part in a run: they ask for nodes for the pods that fit nowhere, and the nodes arrive."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from debug_scheduler.model import kinds
from debug_scheduler.model.demand import Amounts
from debug_scheduler.model.node import ZONE
from debug_scheduler.model.well_known import INSTANCE_TYPE
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import created_at, target_node
from debug_scheduler.objects.store import Ref, Source, changed
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.node_supply import add_node
from debug_scheduler.simulator.nodes import MAX_ADDED_NODES, NewNode
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.supply.claims import PROVISION_SECONDS
from debug_scheduler.simulator.supply.labels import ANOTHER
from debug_scheduler.simulator.supply.planning import Request, Round, doubt_about, pick
from debug_scheduler.simulator.supply.pools import Pool

_MOST_NODES_FOR_A_POD = 5  # Other pods may take its node, but one that no new node helps must not loop.
_USUAL_PODS = 110


class Launch(NamedTuple):
    name: str
    pool: Pool
    zone: str
    instance_type: str
    capacity: Amounts
    doubt: str  # Why it may not come.
    pods: int  # That it is for.
    workloads: frozenset[Ref]
    is_for_change: bool  # Otherwise they were all Pending before.


class Autoscaler:
    def __init__(self, run: Run, *, may_assume: bool = True, is_for_all: bool = False) -> None:
        """Unless it `is_for_all`, it leaves out the pods that the real autoscaler has given up on."""
        self._run, self._supply = run, run.start.supply
        self.may_assume, self.is_for_all = may_assume, is_for_all
        self.launched: list[Launch] = []
        self._coming: list[NewNode] = []
        self._starting: list[str] = []
        self._asked: Counter[str] = Counter()
        self._numbers = itertools.count(1)

    def sync(self, *, is_at_rest: bool) -> bool:
        """A node is cordoned until its daemons are there. Returns whether anything was done."""
        run = self._run
        if self._starting:
            for name in self._starting:
                run.write(changed(run.node(name), spec={"unschedulable": None}))
            self._starting = []
            return True
        if self._coming and (is_at_rest or run.chance.random() < 0.5):
            count = run.chance.randint(1, len(self._coming)) if run.shuffles else len(self._coming)
            for node in self._coming[:count]:
                node.parts[0]["spec"]["unschedulable"] = True
                add_node(run, node)
                self._starting.append(node.name)
            del self._coming[:count]
            return True
        if self._coming or not (is_at_rest or run.pace.eager_autoscaler):
            return False
        requests = self.requests(may_assume=is_at_rest and self.may_assume)
        for each in requests[: MAX_ADDED_NODES - len(self.launched)]:
            self._launch(each)
        return bool(self._coming)

    def requests(self, *, may_assume: bool) -> list[Request]:
        """Returns what it would ask for now. A type is assumed only once no known one helps any pod."""
        run = self._run
        waiting = [pod_of(each, run.engine.features) for each in self._waiting()]
        closed = run.start.closed_zones if run.down.issuperset(run.start.lost) else ()
        for assumes in (False, True)[: bool(waiting) * (1 + may_assume)]:
            chance = run.chance if run.number else None
            batch = Round(self._supply, run.store, chance=chance, closed_zones=closed)
            with run.engine.supposing():
                batch.add_all(waiting, may_assume=assumes)
            if batch.requests:
                return batch.requests
        return []

    def _waiting(self) -> Iterator[Manifest]:
        for pod in self._run.unplaced():
            is_spoken_for = target_node(pod) or pod["status"].get("nominatedNodeName")
            is_tired = self._asked[View(pod).uid] >= _MOST_NODES_FOR_A_POD
            if not (is_spoken_for or is_tired or pod["spec"].get("schedulingGates") or self._is_left(pod)):
                yield pod

    def _is_left(self, pod: Manifest) -> bool:
        """A real autoscaler has refused the pod, or let its deadline pass, and no file changes a pool."""
        start = self._run.start
        if self.is_for_all or self._is_new(pod):
            return False
        if start.only_new:
            return True
        if start.store.from_files(kinds.NODE_POOL) or start.cluster.given.node_types is not None:
            return False
        age = start.cluster.given.clock.age_of(created_at(pod))
        return age > PROVISION_SECONDS or bool(start.cluster.events.about(pod, "NotTriggerScaleUp"))

    def _is_new(self, pod: Manifest) -> bool:
        start, tracked = self._run.start, self._run.tracked(pod)
        return tracked.is_made or tracked.ref in start.displaced or start.store.source(pod) is Source.FILE

    def _launch(self, request: Request) -> None:
        run, pool = self._run, request.pool
        offer = pick(request.offers, run.chance if run.number else None)
        capacity = offer.cost(request.needed)
        room = (
            offer.allocatable
            if offer.type
            else {**request.needed, "pods": max(_USUAL_PODS, len(request.pods))}
        )
        names = (f"{pool.name}-new-{number}" for number in self._numbers)
        name = next(each for each in names if not run.store.get(kinds.NODE, each))
        self._coming.append(self._supply.node(pool, offer, name, room, capacity))
        self._asked.update(pod.uid for pod in request.pods)
        zone = offer.labels.get(ZONE, "")
        self.launched.append(
            Launch(
                name,
                pool,
                "" if zone == ANOTHER else zone,
                offer.labels.get(INSTANCE_TYPE, "") if offer.type else "",
                capacity,
                doubt_about(request, offer),
                len(request.pods),
                frozenset(run.pods[pod.uid].controller.ref for pod in request.pods),
                any(self._is_new(run.pods[pod.uid].manifest) for pod in request.pods),
            )
        )

    def outcome(self) -> list[Launch]:
        """Returns the launches, with doubts about those that leave a pool near its limit."""
        hosted = Counter(pod.node for pod in self._run.pods.values() if not pod.belongs_to_node)
        by_pool: dict[Pool, list[Launch]] = {}
        for each in self.launched:
            by_pool.setdefault(each.pool, []).append(each)
        doubts = {pool: self._near_limit(pool, found, hosted) for pool, found in by_pool.items()}
        return [each._replace(doubt=each.doubt or doubts[each.pool]) for each in self.launched]

    def _near_limit(self, pool: Pool, launched: list[Launch], hosted: Counter[str]) -> str:
        """A type that we do not know may be larger, or may have no room for the pods that came later."""
        counts = [1 + max(0, hosted[each.name] - each.pods) for each in launched]
        used = self._supply.usage(pool, self._run.store)
        for name, limit in pool.limits.items() if pool.known_keys is None and sum(counts) > 1 else ():
            sizes = [each.capacity.get(name, 0) for each in launched]
            most = sum(size * count for size, count in zip(sizes, counts, strict=True))
            most += (most - min(sizes)) * (name != "nodes")
            if used[name] - sum(sizes) + most > limit:
                return f"{pool} nears its {name} limit, so it depends on the types that Karpenter picks"
        return ""
