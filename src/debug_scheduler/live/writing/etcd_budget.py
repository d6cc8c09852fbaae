"""How many bytes of etcd our annotations take: on all pods now, and in the revisions of the last ten minutes.

Every update of a pod stores its annotations again, and etcd keeps each revision for up to ten minutes. Both
accounts are read from the watch on pods. So a standby keeps them too, and a restart rebuilds them from the
pods that still exist.
"""

import heapq
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.rendering import Detail, size_of
from debug_scheduler.annotations.summary import read_summary

# Of a short-lived pod: its bind, a kubelet's five updates, a finalizer's removal and its deletion.
COPIES = 8
WINDOW_SECONDS = 600.0
# How much of the budget may be in use after a write of each detail. A failure is what users come to read.
_SUCCESS_SHARES: dict[Detail, float] = {"full": 0.4, "compact": 0.8, "summary": 0.9}
_FAILURE_SHARES: dict[Detail, float] = {"full": 0.5, "compact": 0.9, "summary": 1.0}


class _Results(NamedTuple):
    size: int
    summary_hash: int  # It tells one write from the next.
    paid_copies: int = 0  # Those that were counted with the write, and are yet to be stored.
    written_at: float = 0.0


class EtcdBudget:
    def __init__(self, limit: int, clock: Callable[[], float] = time.time) -> None:
        self.limit, self._clock = limit, clock
        self._seen: dict[str, _Results] = {}  # By UID.
        self._promised: dict[str, _Results] = {}  # By UID: our writes that the watch is yet to show.
        self._seen_size = self._promised_size = self._spent = 0
        self._spendings: list[tuple[float, int]] = []  # A heap, by time.

    @property
    def held(self) -> int:
        return self._seen_size + self._promised_size

    @property
    def recent(self) -> int:
        self._expire()
        return self._spent + self._promised_size * COPIES

    def room(self, uid: str = "", *, is_failure: bool) -> dict[Detail, int]:
        """Returns the bytes that new results may take on this pod, for each detail."""
        held, recent = self.held - (own.size if (own := self._seen.get(uid)) else 0), self.recent
        return {
            detail: min(int(self.limit * share) - held, (int(self.limit * share) - recent) // COPIES)
            for detail, share in (_FAILURE_SHARES if is_failure else _SUCCESS_SHARES).items()
        }

    def observe(self, uid: str, annotations: Mapping[str, str]) -> None:
        """Takes in one revision of a pod, from the watch."""
        before, now = self._seen.pop(uid, None), self._clock()
        self._seen_size -= before.size if before else 0
        if keys.SUMMARY not in annotations:
            return
        results = _results_in(annotations)
        if before and before.summary_hash == results.summary_hash:
            if before.paid_copies <= 0 or now - before.written_at >= WINDOW_SECONDS:
                self._spend(now, results.size)
            results = results._replace(paid_copies=before.paid_copies - 1, written_at=before.written_at)
        else:
            if (promised := self._promised.get(uid)) and promised.summary_hash == results.summary_hash:
                self.cancel(uid)
            written_at = now if promised else _time_of(annotations, now)
            results = results._replace(paid_copies=COPIES - 1, written_at=written_at)
            self._spend(written_at, results.size * COPIES)
        self._seen[uid] = results
        self._seen_size += results.size

    def promise(self, uid: str, annotations: Mapping[str, str]) -> None:
        """Call this before a write is sent, so that those in flight together cannot overdraw the budget."""
        self.cancel(uid)
        results, seen = _results_in(annotations), self._seen.get(uid)
        if seen is None or seen.summary_hash != results.summary_hash:
            self._promised[uid] = results
            self._promised_size += results.size

    def cancel(self, uid: str) -> None:
        """The promised write has failed. If it arrived all the same, the watch will show it."""
        if promised := self._promised.pop(uid, None):
            self._promised_size -= promised.size

    def forget(self, uid: str) -> None:
        """The pod is deleted, but its revisions stay."""
        if promised := self._promised.get(uid):
            self._spend(self._clock(), promised.size * COPIES)
            self.cancel(uid)
        self.observe(uid, {})

    def _spend(self, at: float, size: int) -> None:
        heapq.heappush(self._spendings, (at, size))
        self._spent += size
        self._expire()

    def _expire(self) -> None:
        too_old = self._clock() - WINDOW_SECONDS
        while self._spendings and self._spendings[0][0] <= too_old:
            self._spent -= heapq.heappop(self._spendings)[1]


def _results_in(annotations: Mapping[str, str]) -> _Results:
    ours = {key: value for key, value in annotations.items() if keys.is_result(key)}
    return _Results(size_of(ours), hash(annotations[keys.SUMMARY]))


def _time_of(annotations: Mapping[str, str], now: float) -> float:
    summary = read_summary(annotations)
    with suppress(ValueError, OverflowError):
        return min(now, datetime.fromisoformat(summary.time if summary else "").timestamp())
    return now
