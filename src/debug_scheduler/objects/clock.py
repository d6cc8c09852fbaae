"""When some objects were read."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property

import msgspec

from debug_scheduler.objects.schema import Manifest

# Only these never lie ahead, as a deletionTimestamp or a certificate's expiry does.
_PAST = re.compile(
    rb'"(?:creationTimestamp|last(?:Heartbeat|Transition|Update|Probe|Observed|Schedule)Time|lastTimestamp'
    rb'|renewTime|eventTime|startTime|startedAt|finishedAt)":"([^"]{20,40})"'
)


def seconds_of(timestamp: object) -> float | None:
    try:
        moment = datetime.fromisoformat(str(timestamp))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class Clock:
    def __init__(self, taken_at: str | None, objects: Iterable[Manifest] = ()) -> None:
        self.taken_at, self._objects = seconds_of(taken_at), objects

    @cached_property
    def now(self) -> float | None:
        """Plain files do not say, but were saved after their newest timestamp."""
        if self.taken_at is not None:
            return self.taken_at
        written = {found for each in self._objects for found in _PAST.findall(msgspec.json.encode(each))}
        return max(filter(None, (seconds_of(each.decode()) for each in written)), default=None)

    def age_of(self, timestamp: str) -> float:
        """Returns 0 if there is no telling."""
        moment = seconds_of(timestamp)
        return 0 if moment is None or self.now is None else max(self.now - moment, 0)
