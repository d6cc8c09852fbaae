"""Which devices are taken: by allocated claims, and by our allocations that the cache has yet to show."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import msgspec

from debug_scheduler.cluster.links import Links
from debug_scheduler.cluster.state import Cluster, Index
from debug_scheduler.model.device_claims import AllocatedDevice, Allocation, ResourceClaim
from debug_scheduler.model.devices import Json
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.quantity import nanos
from debug_scheduler.model.records import Key, Record, is_newer
from debug_scheduler.plugins.devices.pools import PoolId


class Holding(NamedTuple):
    """A device, or a share of one, that a claim has."""

    uid: str
    claim: Key
    result: AllocatedDevice


def consumed(holdings: Iterable[Holding]) -> dict[str, int]:
    """By capacity, in billionths."""
    amounts: Counter[str] = Counter()
    for holding in holdings:
        amounts.update({name: nanos(amount) for name, amount in holding.result.consumed_capacity.items()})
    return amounts


@dataclass(slots=True, eq=False)
class Promise:
    """An allocation in flight."""

    body: Json
    allocation: Allocation
    claim: Key = ("", "")  # Set when it is reserved.
    written: str = ""  # The version of the claim that has it.

    @classmethod
    def of(cls, body: Json) -> "Promise":
        return cls(body, msgspec.convert(body, Allocation))


class Ledger(Index):
    """Claims and pods go by UID. Read it through `Ledger.of`."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.promises: dict[str, Promise] = {}
        self.users: Links[str, str] = Links()  # By claim: the pods past Reserve that it does not list yet.
        self.writers: set[str] = set()  # The pods whose PreBind may be writing.
        self._claims_of: Links[str, str] = Links()
        self._departed: set[str] = set()
        self._extended: Links[str, Key] = Links()  # By pod: the claims for its extended resources.
        self.holdings: dict[PoolId, dict[str, list[Holding]]] = {}  # By pool and device.
        self.taken: dict[PoolId, frozenset[str]] = {}  # Those devices. Any change makes a new set.

    @classmethod
    def of(cls, cluster: Cluster) -> "Ledger":
        ledger = cluster.index(cls)
        # Not as soon as a pod goes: the queue's hint must first see that it held something.
        while ledger._departed:
            uid = ledger._departed.pop()
            cluster.journal.add(partial(ledger._departed.add, uid))
            if uid not in ledger.writers:
                ledger.release(uid)
        return ledger

    def holds_for(self, pod: str) -> bool:
        return bool(self._claims_of[pod])

    def made_for(self, pod: str) -> list[ResourceClaim]:
        claims = self.cluster.records(ResourceClaim)
        return [claims[key] for key in sorted(self._extended[pod])]

    def allocation(self, claim: ResourceClaim) -> Allocation | None:
        promise = self.promises.get(claim.metadata.uid)
        return promise.allocation if promise else claim.status.allocation

    def reserve(self, pod: str, claim: ResourceClaim, promise: Promise | None) -> None:
        uid = claim.metadata.uid
        if promise is not None and uid not in self.promises:
            promise.claim = claim.key
            self._begin_promise(uid, promise)
        if pod not in claim.consumers:
            self._link(pod, uid)

    def move_promise(self, pod: str, stand_in: ResourceClaim, created: ResourceClaim) -> None:
        promise = self.promises.get(stand_in.metadata.uid)
        self._unlink(pod, stand_in.metadata.uid)
        self._end_promise(stand_in.metadata.uid)
        if promise is not None:
            self.reserve(pod, created, promise)

    def release(self, pod: str) -> None:
        """A promise ends with its last pod, unless it is written: then only the cache can end it."""
        self.writers.discard(pod)
        for claim in list(self._claims_of[pod]):
            self._unlink(pod, claim)
            if not self.users[claim] and claim in self.promises and not self.promises[claim].written:
                self._end_promise(claim)

    def note_written(self, claim: ResourceClaim) -> None:
        """`claim` is the API server's answer, with the allocation."""
        if promise := self.promises.get(claim.metadata.uid):
            promise.written = claim.metadata.resource_version
            cached = self.cluster.records(ResourceClaim).get(claim.key)
            if cached is not None:
                self._catch_up(cached)

    def record_changed(self, old: Record | None, new: Record | None) -> None:
        if isinstance(old, ResourceClaim) and old.made_for:
            self._extended.discard(old.made_for, old.key)
        if isinstance(new, ResourceClaim):
            if new.made_for:
                self._extended.add(new.made_for, new.key)
            self._count(new.metadata.uid, new.key, new.status.allocation, 1)
            self._catch_up(new)
        if isinstance(old, ResourceClaim):
            self._count(old.metadata.uid, old.key, old.status.allocation, -1)
            if new is None or new.metadata.uid != old.metadata.uid:
                self._end_promise(old.metadata.uid)
                for pod in list(self.users[old.metadata.uid]):
                    self._unlink(pod, old.metadata.uid)

    def pod_changed(self, row: int, pod: Pod, sign: int) -> None:
        if sign > 0:
            self._departed.discard(pod.uid)

    def pod_gone(self, pod: Pod) -> None:
        if self.holds_for(pod.uid):
            self._departed.add(pod.uid)
            self.cluster.journal.add(partial(self._departed.discard, pod.uid))

    def _catch_up(self, claim: ResourceClaim) -> None:
        uid, version = claim.metadata.uid, claim.metadata.resource_version
        if (promise := self.promises.get(uid)) and (
            claim.status.allocation is not None
            or (promise.written and not is_newer(promise.written, version))
        ):
            self._end_promise(uid)
        for pod in [pod for pod in self.users[uid] if pod in claim.consumers]:
            self._unlink(pod, uid)

    def _link(self, pod: str, claim: str) -> None:
        if pod not in self.users[claim]:
            self.cluster.journal.add(partial(self._unlink, pod, claim))
        self.users.add(claim, pod)
        self._claims_of.add(pod, claim)

    def _unlink(self, pod: str, claim: str) -> None:
        if pod in self.users[claim]:
            self.cluster.journal.add(partial(self._link, pod, claim))
        self.users.discard(claim, pod)
        self._claims_of.discard(pod, claim)

    def _begin_promise(self, claim: str, promise: Promise) -> None:
        self.promises[claim] = promise
        self._count(claim, promise.claim, promise.allocation, 1)
        self.cluster.journal.add(partial(self._end_promise, claim))

    def _end_promise(self, claim: str) -> None:
        if promise := self.promises.pop(claim, None):
            self.cluster.journal.add(partial(self._begin_promise, claim, promise))
            self._count(claim, promise.claim, promise.allocation, -1)

    def _count(self, uid: str, claim: Key, allocation: Allocation | None, sign: int) -> None:
        for result in allocation.taken if allocation else ():
            pool = result.driver, result.pool
            devices = self.holdings.setdefault(pool, {})
            holdings = devices.setdefault(result.device, [])
            (holdings.append if sign > 0 else holdings.remove)(Holding(uid, claim, result))
            if not holdings:
                del devices[result.device]
            self.taken[pool] = frozenset(devices)
            if not devices:
                del self.holdings[pool], self.taken[pool]
