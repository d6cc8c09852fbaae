"""Keeps a pod in the zones and regions that its volumes are labelled with."""

from collections.abc import Iterator

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.nodes import NodeTable
from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.framework.cycle import Cycle, Filter
from debug_scheduler.framework.plugin import Hint, any_pod
from debug_scheduler.framework.verdicts import Rejection, Verdicts, unresolvable
from debug_scheduler.model import kinds
from debug_scheduler.model.node import ZONE
from debug_scheduler.model.storage import Claim, PersistentVolume, StorageClass
from debug_scheduler.plugins.volumes.claims import (
    VolumePlugin,
    claim_not_found,
    is_news,
    labels_changed,
    named_claims,
    users_of,
    with_claim,
)
from debug_scheduler.plugins.volumes.migration import BETA_REGION, BETA_ZONE, REGION

WRONG_ZONE = unresolvable("VolumeZoneConflict", "node(s) had no available volume zone")
NO_CLASS = unresolvable("ClaimUnbound", "PersistentVolumeClaim had no pv name and storageClass name")
NO_VOLUME = unresolvable("ClaimUnbound", "PersistentVolume had no name")

# Each label of a volume, and the one that is read on a node that lacks it.
_FALLBACKS = {BETA_ZONE: ZONE, BETA_REGION: REGION, ZONE: ZONE, REGION: REGION}


def zones_of(volume: PersistentVolume) -> Iterator[tuple[str, list[str]]]:
    """Each of its zone and region labels, with the values that it allows. A malformed one is ignored."""
    for key in _FALLBACKS:
        if key in volume.metadata.labels and all(values := volume.metadata.labels[key].split("__")):
            yield key, values


def outside_zones(nodes: NodeTable, zones: list[tuple[str, list[str]]]) -> Mask:
    """A node with none of the four labels is never outside."""
    outside = np.zeros(len(nodes), np.bool_)
    for key, values in zones:
        label = nodes.label(key)
        outside |= ~np.where(label.present, label.among(values), nodes.label(_FALLBACKS[key]).among(values))
    outside &= np.any([nodes.label(key).present for key in _FALLBACKS], axis=0)
    return outside


class VolumeZone(VolumePlugin):
    name = "VolumeZone"
    watches = (kinds.NODE, kinds.VOLUME_CLAIM, kinds.VOLUME, kinds.STORAGE_CLASS)

    def hint(self, change: Change, cluster: Cluster) -> Hint | None:
        old, new = change.old, change.new
        if change.kind is kinds.NODE:
            moved = labels_changed(change) and any(old.labels.get(k) != new.labels.get(k) for k in _FALLBACKS)
            return any_pod if moved else None
        if new is None or not is_news(change):
            return None
        if change.kind is kinds.VOLUME_CLAIM:
            return users_of(new)
        if change.kind is kinds.STORAGE_CLASS:
            return with_claim(cluster, lambda c: not c.spec.volume_name and c.class_name == new.metadata.name)
        return with_claim(cluster, lambda claim: claim.spec.volume_name == new.metadata.name)

    def pre_filter(self, cycle: Cycle) -> Filter | Rejection | None:
        pod, cluster = cycle.pod, cycle.cluster
        if not pod.volumes:
            return None
        zones: list[tuple[str, list[str]]] = []
        for name in named_claims(pod):
            claim = cluster.get(Claim, name, pod.namespace)
            found = claim_not_found(name) if claim is None else _volume_of(cluster, claim)
            if isinstance(found, Rejection):
                return found
            if found is not None:
                zones += zones_of(found)
        if not zones:
            return None
        outside = outside_zones(cluster.nodes, zones)
        return lambda view, standing: Verdicts.where(view.take(outside), WRONG_ZONE)


def _volume_of(cluster: Cluster, claim: Claim) -> PersistentVolume | Rejection | None:
    """None for a claim that waits for its first consumer."""
    if name := claim.spec.volume_name:
        volume = cluster.get(PersistentVolume, name)
        return volume or unresolvable("VolumeNotFound", f'persistentvolume "{name}" not found')
    if not claim.class_name:
        return NO_CLASS
    storage_class = cluster.get(StorageClass, claim.class_name)
    if storage_class is None:
        text = f'storageclass.storage.k8s.io "{claim.class_name}" not found'
        return unresolvable("StorageClassNotFound", text)
    return None if storage_class.waits_for_consumer else NO_VOLUME
