"""From the API's JSON to records."""

import msgspec

from debug_scheduler.model import device_claims, devices, groups, records, storage
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.lenient import leniently
from debug_scheduler.model.records import Record

RECORD_TYPES: dict[Kind, type[Record]] = {
    record.KIND: record
    for record in (
        *records.RECORDS,
        *storage.RECORDS,
        *devices.RECORDS,
        *device_claims.RECORDS,
        *groups.RECORDS,
    )
}


def decode_record(kind: Kind, raw: bytes) -> Record:
    return leniently(lambda text: msgspec.json.decode(text, type=RECORD_TYPES[kind]), raw)
