"""The specifics behind the verdicts on volumes. They name other pods, so never put them in annotations."""

from typing import Literal, NamedTuple

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.framework.verdicts import Rejection
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.storage import Claim, PersistentVolume, Reach, StorageClass
from debug_scheduler.plugins.volumes.attachments import Attachments, Resolver
from debug_scheduler.plugins.volumes.drivers import NodeDrivers
from debug_scheduler.plugins.volumes.matching import UnboundClaims, volume_nodes
from debug_scheduler.plugins.volumes.stock import Stock
from debug_scheduler.plugins.volumes.volume_binding import usable_claim, waits_for_consumer
from debug_scheduler.plugins.volumes.volume_restrictions import Holders, disks_of, is_exclusive
from debug_scheduler.plugins.volumes.volume_zone import outside_zones, zones_of


class ClaimFacts(NamedTuple):
    name: str
    state: Literal["bound", "waiting", "unusable"]  # "waiting" is for its first consumer.
    nodes: Mask  # By row: where this claim, taken alone, lets the pod go.
    problem: str = ""  # Why it is unusable.
    volume: str = ""
    class_name: str = ""
    size: int = 0  # Bytes requested.
    rules: tuple[str, ...] = ()  # What confines it, such as "topology.kubernetes.io/zone=a".
    holders: tuple[Pod, ...] = ()  # Other pods that use it, if it is ReadWriteOncePod.


class AttachFacts(NamedTuple):
    driver: str
    attached: int
    wanted: int  # How many more the pod needs there.
    limit: int


def claim_facts(cluster: Cluster, pod: Pod) -> list[ClaimFacts]:
    facts = {}
    for volume in pod.volumes:
        if (name := volume.claim_name(pod.name)) is None:
            continue
        claim = usable_claim(cluster, pod, volume, name)
        if isinstance(claim, Rejection):
            facts[name] = _unusable(cluster, name, claim.message)
            continue
        uids = cluster.index(Holders).of_claim[claim.key] if is_exclusive(claim) else ()
        facts[name] = _placement(cluster, claim, zoned=not volume.ephemeral)._replace(
            volume=claim.spec.volume_name,
            class_name=claim.class_name,
            size=claim.size,
            holders=tuple(sorted((cluster.pods[uid] for uid in uids if uid != pod.uid), key=str)),
        )
    return list(facts.values())


def disk_holders(cluster: Cluster, pod: Pod) -> dict[str, list[Pod]]:
    """For each inline disk of the pod, the pods whose use of it keeps the pod off their nodes."""
    found = {}
    for disk, reads in disks_of(pod):
        if uids := set(cluster.index(Holders).clashing(disk, reads)) - {pod.uid}:
            found[disk] = sorted((cluster.pods[uid] for uid in uids), key=str)
    return found


def attach_facts(cluster: Cluster, pod: Pod, node: str) -> list[AttachFacts]:
    """For each of the pod's drivers that has a limit on the node."""
    row, wanted = cluster.nodes.row_of[node], Resolver(cluster).of_pod(pod, node)
    tally, facts = Attachments.of(cluster).tally(row), []
    for driver in sorted({attachment.driver for attachment in wanted}):
        if (limit := int(cluster.index(NodeDrivers).limits(driver)[row])) >= 0:
            new = sum(attachment.driver == driver and attachment not in tally.used for attachment in wanted)
            facts.append(AttachFacts(driver, tally.by_driver[driver], new, limit))
    return facts


def _unusable(cluster: Cluster, name: str, problem: str) -> ClaimFacts:
    return ClaimFacts(name, "unusable", np.zeros(len(cluster.nodes), np.bool_), problem)


def _placement(cluster: Cluster, claim: Claim, *, zoned: bool) -> ClaimFacts:
    name, storage_class = claim.metadata.name, cluster.get(StorageClass, claim.class_name)
    if claim.is_bound:
        volume = cluster.get(PersistentVolume, claim.spec.volume_name)
        if volume is None:
            return _unusable(cluster, name, f'its volume "{claim.spec.volume_name}" does not exist')
        zones = list(zones_of(volume)) if zoned else []
        rules = (*_describe(volume.reach), *(f"{key}={' or '.join(values)}" for key, values in zones))
        nodes = volume_nodes(cluster, volume) & ~outside_zones(cluster.nodes, zones)
        return ClaimFacts(name, "bound", nodes, rules=rules)
    if storage_class is None or not waits_for_consumer(cluster, claim):
        if claim.spec.volume_name:
            cause = f'it names the volume "{claim.spec.volume_name}", which has not been bound to it'
        elif not claim.class_name:
            cause = "it has no storage class, and no volume has been bound to it"
        elif storage_class is None:
            cause = f'its storage class "{claim.class_name}" does not exist'
        else:
            cause = f'no volume of class "{claim.class_name}" has been provisioned or bound for it'
        return _unusable(cluster, name, cause)
    claim = cluster.index(Stock).current(claim)
    unbound = UnboundClaims(cluster, [claim])
    rules = _describe(storage_class.reach) if storage_class.provisions else ("only existing volumes",)
    if claim.selected_node is not None:
        rules += (f"being provisioned on {claim.selected_node}",)
    if unbound.no_room.any():
        rules += (f"too little free storage on {np.count_nonzero(unbound.no_room)} node(s)",)
    return ClaimFacts(name, "waiting", ~(unbound.unmet | unbound.no_room), rules=rules)


def _describe(reach: Reach) -> tuple[str, ...]:
    return (" or ".join(",".join(map(str, term.match_expressions)) for term in reach),) if reach else ()
