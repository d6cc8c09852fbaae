"""Records of the resource.k8s.io kinds."""

from debug_scheduler.model.records import Record

RECORDS: tuple[type[Record], ...] = ()
