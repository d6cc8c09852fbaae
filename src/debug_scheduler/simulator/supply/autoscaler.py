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
from debug_scheduler.simulator.joining import shape_of
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.node_supply import add_node
from debug_scheduler.simulator.nodes import MAX_ADDED_NODES, NewNode
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.supply.claims import PROVISION_SECONDS
from debug_scheduler.simulator.supply.labels import ANOTHER
from debug_scheduler.simulator.supply.offers import Offer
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
    workloads: frozenset[Ref]  # Of the pods that it is for.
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
        waiting = [(pod_of(each, run.engine.features), shape_of(each)) for each in self._waiting()]
        waiting.sort(key=lambda each: [-each[0].demand.requests.get(name, 0) for name in ("cpu", "memory")])
        closed = run.start.closed_zones if run.down.issuperset(run.start.lost) else ()
        for assumes in (False, True)[: bool(waiting) * (1 + may_assume)]:
            chance = run.chance if run.number else None
            batch = Round(self._supply, run.store, chance=chance, closed_zones=closed)
            failed, undo = set(), run.engine.checkpoint()
            try:
                for pod, shape in waiting:
                    if shape not in failed and not batch.add(pod, may_assume=assumes):
                        failed.add(shape)
            finally:
                undo()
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
                doubt_about(request, offer) or self._near_limit(request, offer),
                frozenset(run.pods[pod.uid].controller.ref for pod in request.pods),
                any(self._is_new(run.pods[pod.uid].manifest) for pod in request.pods),
            )
        )

    def _near_limit(self, request: Request, offer: Offer) -> str:
        """Karpenter may pick larger types than the ones we know, and have less left for later nodes."""
        pool = request.pool
        earlier = [each.capacity for each in self.launched if each.pool.name == pool.name]
        if pool.known_keys is not None or not earlier:
            return ""
        for name, limit in pool.limits.items():
            margin = sum(each.get(name, 0) for each in earlier) * (name != "nodes")
            if request.used.get(name, 0) + offer.capacity.get(name, 0) + margin > limit:
                return f"{pool} nears its {name} limit, so it depends on the types that Karpenter picks"
        return ""
