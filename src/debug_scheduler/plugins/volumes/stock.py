"""The volumes and capacity that unbound claims can have, less what is reserved."""

from collections.abc import Hashable
from functools import partial
from typing import TypeVar

from debug_scheduler.cluster.links import Links
from debug_scheduler.cluster.state import Cluster, Index
from debug_scheduler.model.records import Key, Record
from debug_scheduler.model.storage import Claim, PersistentVolume, StorageCapacity
from debug_scheduler.plugins.volumes.reach import StorageColumns

R = TypeVar("R", Claim, PersistentVolume)


def shape_of(volume: PersistentVolume) -> Hashable:
    return volume.spec.access_modes, volume.spec.volume_mode, volume.spec.volume_attributes_class_name


def labels_of(volume: PersistentVolume) -> Hashable:
    return tuple(volume.metadata.labels.items())


class Stock(Index):
    """An assumed volume or claim stands in for the stored one until another version arrives."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.free: dict[str, StorageColumns[PersistentVolume]] = {}  # By class.
        self.capacity: dict[str, StorageColumns[StorageCapacity]] = {}
        self.last_freed_by = ""  # The UID of the last pod to give back something that it had assumed.
        self._promised: Links[Key, Key] = Links()  # Volumes, by the claim that they name.
        self._assumed: dict[tuple[type[Record], Key], Record] = {}

    def current(self, record: R) -> R:
        assumed = self._assumed.get((type(record), record.key))
        return assumed if isinstance(assumed, type(record)) else record

    def promised_to(self, claim: Claim) -> list[PersistentVolume]:
        stored = self.cluster.records(PersistentVolume)
        volumes = (self.current(stored[key]) for key in self._promised[claim.key])
        return [volume for volume in volumes if volume.is_promised_to(claim)]

    def assume(self, record: R) -> None:
        self._set_assumed(type(record), record.key, record)

    def forget(self, record: R) -> bool:
        """False if this assumption has already given way to another, or to a newer version."""
        if self._assumed.get((type(record), record.key)) is not record:
            return False
        self._set_assumed(type(record), record.key, None)
        return True

    def record_changed(self, old: Record | None, new: Record | None) -> None:
        if isinstance(old or new, Claim | PersistentVolume | StorageCapacity) and old != new:
            if old is not None:
                if assumed := self._assumed.pop((type(old), old.key), None):
                    self.cluster.journal.add(partial(self._set_assumed, type(old), old.key, assumed))
                self._file(assumed or old, -1)
            if new is not None:
                self._file(new, 1)

    def _set_assumed(self, kind: type[Record], key: Key, record: Record | None) -> None:
        stored, before = self.cluster.records(kind)[key], self._assumed.pop((kind, key), None)
        self.cluster.journal.add(partial(self._set_assumed, kind, key, before))
        self._file(before or stored, -1)
        if record is not None:
            self._assumed[kind, key] = record
        self._file(record or stored, 1)

    def _file(self, record: Record, sign: int) -> None:
        if isinstance(record, StorageCapacity):
            if record.storage_class_name not in self.capacity:
                self.capacity[record.storage_class_name] = StorageColumns()
            _shelve(self.capacity, record.storage_class_name, record, sign)
        elif isinstance(record, PersistentVolume):
            if record.claim_key is not None:
                self._promised.change(record.claim_key, record.key, sign)
            elif record.is_free:
                if record.class_name not in self.free:
                    self.free[record.class_name] = StorageColumns(shape_of, labels_of)
                _shelve(self.free, record.class_name, record, sign)


S = TypeVar("S", PersistentVolume, StorageCapacity)


def _shelve(by_class: dict[str, StorageColumns[S]], class_name: str, record: S, sign: int) -> None:
    if sign > 0:
        by_class[class_name].add(record)
        return
    by_class[class_name].remove(record.key)
    if not by_class[class_name]:
        del by_class[class_name]
