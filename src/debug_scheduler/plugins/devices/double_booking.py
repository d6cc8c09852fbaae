"""Finds a device that two schedulers have allocated at once. The API server accepts both allocations."""

from collections.abc import Iterable

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.model.device_claims import AllocatedDevice, ResourceClaim
from debug_scheduler.model.features import Features
from debug_scheduler.model.pod import Pod
from debug_scheduler.plugins.devices.inventory import Inventory
from debug_scheduler.plugins.devices.ledger import Ledger, consumed
from debug_scheduler.plugins.devices.pools import Pool


def given_twice(cluster: Cluster, pod: Pod, claims: Iterable[ResourceClaim], features: Features) -> str:
    """Says which device of a placed pod's claims is overbooked, or returns nothing."""
    ledger, placed = Ledger.of(cluster), cluster.pods.get(pod.uid)
    row = cluster.nodes.row_of.get(placed.node_name) if placed else None
    reached = () if row is None else Inventory.of(cluster, features).pools_on(cluster.nodes.nodes[row])
    pools = {pool.id: pool for pool in reached}
    for allocation in filter(None, map(ledger.allocation, claims)):
        for result in allocation.taken:
            if (pool := pools.get((result.driver, result.pool))) and _is_overbooked(result, pool, ledger):
                return f"device {pool}/{result.device} is also allocated to another claim"
    return ""


def _is_overbooked(result: AllocatedDevice, pool: Pool, ledger: Ledger) -> bool:
    left = pool.counters_left(ledger.taken.get(pool.id, ()))
    if any(left[position] < 0 for position, _ in pool.drawing.get(result.device, ())):
        return True
    holdings = ledger.holdings.get(pool.id, {}).get(result.device, [])
    if result.share_id is None:
        return len({holding.uid for holding in holdings}) > 1
    used = consumed(holdings)
    devices = (offer.device for offer in pool.listed if offer.device.name == result.device)
    return any(used.get(each.name, 0) > each.value for device in devices for each in device.capacities)
