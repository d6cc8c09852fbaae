"""Nodes by pool and zone."""

from typing import NamedTuple

from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.node import ZONE
from debug_scheduler.model.well_known import CONTROL_PLANE_TAINTS, POOL_LABELS
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Store, key_of
from debug_scheduler.objects.values import suggestion


class Place(NamedTuple):
    pool: str
    zone: str


def places_of(store: Store, pool_label: str | None) -> dict[str, Place]:
    """Returns the pool and zone of each node."""
    labels = {key_of(node)[1]: node["metadata"].get("labels", {}) for node in store.all(kinds.NODE)}
    known = {key for each in labels.values() for key in each}
    if pool_label is not None and pool_label not in known:
        raise UserError(
            f"--pool-label: no node has the label {pool_label}{suggestion(pool_label, sorted(known))}"
        )
    keys = POOL_LABELS if pool_label is None else (pool_label,)
    return {
        name: Place(next((each[key] for key in keys if each.get(key)), ""), each.get(ZONE, ""))
        for name, each in labels.items()
    }


def is_control_plane(node: Manifest) -> bool:
    return any(key in node["metadata"].get("labels", ()) for key in CONTROL_PLANE_TAINTS)
