"""Kueue's objects, read as far as explanations need. Its scheduler is not rebuilt here."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import from_nanos, nanos
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import created_at, holds
from debug_scheduler.objects.store import Ref, Store, kind_in
from debug_scheduler.objects.views import View

QUEUE_LABEL, ADMISSION_GATE = "kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/admission"
POD_GROUP_NAME, POD_GROUP_SIZE = "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"
Slot = tuple[str, str]  # A flavor and a resource.


class Quota(NamedTuple):
    nominal: int
    borrowing_limit: int | None
    lending_limit: int | None
    path: str  # Of its entry, for a JSON patch.

    @property
    def lendable(self) -> int:
        return self.nominal if self.lending_limit is None else self.lending_limit


class ClusterQueue(View):
    """A Cohort has quotas of the same shape."""

    def __str__(self) -> str:
        return f"ClusterQueue {self.name}"

    @property
    def cohort(self) -> str:
        return str(self.spec.get("cohortName") or self.spec.get("cohort") or "")

    @property
    def groups(self) -> list[Manifest]:
        return list(self.spec.get("resourceGroups", ()))

    def quota(self, flavor: str, resource: str) -> Quota | None:
        for at, group in enumerate(self.groups):
            for index, each in enumerate(group["flavors"]):
                for place, entry in enumerate(each["resources"]):
                    if (each["name"], entry["name"]) == (flavor, resource):
                        nominal, *limits = (
                            from_nanos(resource, nanos(entry[field])) if field in entry else None
                            for field in ("nominalQuota", "borrowingLimit", "lendingLimit")
                        )
                        path = f"/spec/resourceGroups/{at}/flavors/{index}/resources/{place}"
                        return Quota(nominal or 0, limits[0], limits[1], path)
        return None

    def reserved(self, flavor: str, resource: str) -> int:
        return sum(
            from_nanos(resource, nanos(entry.get("total", 0)))
            for each in self.status.get("flavorsReservation", ())
            for entry in each["resources"]
            if (each["name"], entry["name"]) == (flavor, resource)
        )


class Queued(View):
    """A Workload of Kueue's."""

    @property
    def owner(self) -> str:
        owners = self.manifest["metadata"].get("ownerReferences", ())
        is_one = len(owners) == 1 and owners[0]["kind"] != "Pod"
        return f"{self.namespace}/{owners[0]['name'] if is_one else self.name}"

    @property
    def is_finished(self) -> bool:
        return holds(self.manifest, "Finished")

    @property
    def holder(self) -> str:
        """The ClusterQueue whose quota it holds, if any."""
        return "" if self.is_finished else str(self.status.get("admission", {}).get("clusterQueue", ""))

    @property
    def usage(self) -> Counter[Slot]:
        found: Counter[Slot] = Counter()
        for each in self.status.get("admission", {}).get("podSetAssignments", ()):
            for resource, quantity in each.get("resourceUsage", {}).items():
                found[each.get("flavors", {}).get(resource, ""), resource] += from_nanos(
                    resource, nanos(quantity)
                )
        return found

    @property
    def rank(self) -> tuple[int, str]:
        return -self.spec.get("priority", 0), created_at(self.manifest)

    def owners(self) -> Iterator[Ref]:
        for each in self.manifest["metadata"].get("ownerReferences", ()):
            yield Ref(kind_in(each), self.namespace, each["name"])


class Queues:
    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def workloads(self) -> list[Queued]:
        return sorted(map(Queued, self.store.all(kinds.QUEUED_WORKLOAD)), key=lambda each: each.rank)

    @cached_property
    def _by_owner(self) -> dict[Ref, Queued]:
        latest_last = sorted(
            self.workloads, key=lambda each: (not each.is_finished, created_at(each.manifest))
        )
        return {owner: each for each in latest_last for owner in each.owners()}

    def workload_of(self, ref: Ref) -> Queued | None:
        return self._by_owner.get(ref)

    def cluster_queue(self, name: str) -> ClusterQueue | None:
        found = self.store.get(kinds.CLUSTER_QUEUE, name)
        return ClusterQueue(found) if found else None

    def waiting_in(self, queue: ClusterQueue) -> list[Queued]:
        """Returns them in the order in which Kueue looks at them."""
        local = {
            (each.namespace, each.name)
            for each in map(View, self.store.all(kinds.LOCAL_QUEUE))
            if each.spec.get("clusterQueue") == queue.name
        }
        waiting = (each for each in self.workloads if not (each.holder or each.is_finished))
        return [
            each
            for each in waiting
            if (each.namespace, each.spec.get("queueName")) in local and each.spec.get("active", True)
        ]

    def holders(self, queue: ClusterQueue, slot: Slot) -> list[tuple[Queued, int]]:
        found = ((each, each.usage[slot]) for each in self.workloads if each.holder == queue.name)
        return sorted((each for each in found if each[1]), key=lambda each: -each[1])

    def used(self, queue: ClusterQueue, slot: Slot) -> int:
        return sum(amount for _, amount in self.holders(queue, slot)) + self.held_unseen(queue, slot)

    def held_unseen(self, queue: ClusterQueue, slot: Slot) -> int:
        """A team may see only its own Workloads, but the queue's status counts them all."""
        seen = [each for each in self.workloads if each.holder == queue.name]
        is_partial = len(seen) < queue.status.get("reservingWorkloads", 0)
        return max(0, queue.reserved(*slot) - sum(each.usage[slot] for each in seen)) if is_partial else 0

    def lenders(self, queue: ClusterQueue) -> list[ClusterQueue]:
        """Returns the other queues of its cohort's tree, and the Cohorts, which may have quotas too."""
        root = self._root(queue.cohort)
        queues = (
            each for each in map(ClusterQueue, self.store.all(kinds.CLUSTER_QUEUE)) if each.name != queue.name
        )
        cohorts = (
            each for each in map(ClusterQueue, self.store.all(kinds.COHORT)) if self._root(each.name) == root
        )
        return [*(each for each in queues if self._root(each.cohort) == root), *cohorts] if root else []

    def _root(self, cohort: str) -> str:
        for _ in self.store.all(kinds.COHORT):  # A cycle ends too.
            cohort = (self.store.get(kinds.COHORT, cohort) or {}).get("spec", {}).get("parentName") or cohort
        return cohort

    def most(self, queue: ClusterQueue, slot: Slot, *, is_now: bool = False) -> int:
        """Returns what the queue could give one workload: if nothing else ran, or as things stand."""
        if (own := queue.quota(*slot)) is None:
            return 0
        spare = 0
        for each in self.lenders(queue):
            if quota := each.quota(*slot):
                used = self.used(each, slot) if is_now and each.kind == kinds.CLUSTER_QUEUE.name else 0
                spare += min(quota.lendable, quota.nominal - used)
        spare = max(spare, -own.lendable) if own.borrowing_limit is None else min(spare, own.borrowing_limit)
        return own.nominal + spare - (self.used(queue, slot) if is_now else 0)
