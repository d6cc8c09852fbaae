"""Records of the storage kinds."""

from debug_scheduler.model.records import Record

RECORDS: tuple[type[Record], ...] = ()
