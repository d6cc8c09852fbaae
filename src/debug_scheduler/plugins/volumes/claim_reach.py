"""Where one claim, taken alone, lets a pod go; or why it cannot be used at all."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.model.quantity import show
from debug_scheduler.model.selectors import selector_of
from debug_scheduler.model.storage import Claim, PersistentVolume, Reach, StorageClass
from debug_scheduler.plugins.volumes.claims import waits_for_consumer
from debug_scheduler.plugins.volumes.matching import UnboundClaims, volume_nodes
from debug_scheduler.plugins.volumes.stock import Stock
from debug_scheduler.plugins.volumes.zones import outside_zones, zones_of


class ClaimReach(NamedTuple):
    """Where one claim, taken alone, lets the pod go."""

    claim: Claim
    nodes: Mask
    text: str
    values: Mapping[str, set[str]] = {}  # If it is bound: by label, the values that a node may have.


def bound_reach(cluster: Cluster, claim: Claim, *, zoned: bool) -> ClaimReach | str:
    volume = cluster.get(PersistentVolume, claim.spec.volume_name)
    if volume is None:
        return f'its volume "{claim.spec.volume_name}" does not exist'
    zones = list(zones_of(volume)) if zoned else []
    rules = ", ".join((*described(volume.reach), *(f"{key}={' or '.join(values)}" for key, values in zones)))
    return ClaimReach(
        claim,
        volume_nodes(cluster, volume) & ~outside_zones(cluster.nodes, zones),
        f"claim {claim.metadata.name} (volume {claim.spec.volume_name}) is only in {rules}",
        _required_values(volume.reach) | {key: set(values) for key, values in zones},
    )


def _required_values(reach: Reach) -> dict[str, set[str]]:
    """Terms are alternatives, so a label counts only if every term lists values for it."""
    terms = [{r.key: r.values for r in term.match_expressions if r.operator == "In"} for term in reach or ()]
    keys = [key for key in terms[0] if all(key in term for term in terms)] if terms else []
    return {key: {value for term in terms for value in term[key]} for key in keys}


def why_not_waiting(cluster: Cluster, claim: Claim) -> str:
    """Empty if the unbound claim waits for its first consumer, as the scheduler needs it to."""
    if waits_for_consumer(cluster, claim):
        return ""
    if claim.spec.volume_name:
        return f'it names the volume "{claim.spec.volume_name}", which has not been bound to it'
    if not claim.class_name:
        return "it names no storage class, and no volume has been bound to it"
    if cluster.get(StorageClass, claim.class_name) is None:
        return (
            f'its storage class "{claim.class_name}" does not exist, so only an existing volume can serve it'
        )
    return f'no volume of class "{claim.class_name}" has been bound to it'


def waiting_reach(cluster: Cluster, claim: Claim) -> ClaimReach:
    current = cluster.index(Stock).current(claim)
    unbound, storage_class = UnboundClaims(cluster, [current]), cluster.get(StorageClass, claim.class_name)
    rules = ["only existing volumes"]
    if storage_class and storage_class.provisions:
        rules = described(storage_class.reach)
    if current.selected_node is not None:
        rules.append(f"being provisioned on {current.selected_node}")
    if unbound.no_room.any():
        rules.append(f"too little free storage on {np.count_nonzero(unbound.no_room)} node(s)")
    text = f"claim {claim.metadata.name} needs {show('storage', claim.size)} of class {claim.class_name}"
    nodes = ~(unbound.unmet | unbound.no_room)
    return ClaimReach(claim, nodes, f"{text} ({', '.join(rules)})" if rules else text)


def described(reach: Reach) -> list[str]:
    return [" or ".join(",".join(map(str, term.match_expressions)) for term in reach)] if reach else []


def shortfall(volume: PersistentVolume, claim: Claim, *, of_any_class: bool = False) -> str:
    """Why a volume cannot serve a claim, its node affinity aside. Empty if it can."""
    if volume.class_name != claim.class_name and not of_any_class:
        return f'is of class "{volume.class_name}", not "{claim.class_name}"'
    if volume.metadata.deletion_timestamp:
        return "is being deleted"
    if volume.size < claim.size:
        return f"has only {show('storage', volume.size)}"
    if missing := set(claim.spec.access_modes) - set(volume.spec.access_modes):
        return f"does not offer {min(missing)}"
    if volume.spec.volume_mode != claim.spec.volume_mode:
        return f"has volumeMode {volume.spec.volume_mode}"
    if claim.spec.selector and not selector_of(claim.spec.selector).matches(volume.metadata.labels):
        return "does not match the claim's selector"
    return ""
