"""What a filter says about one node, and about all of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.framework.reasons import PODS_LEAVE, Reason

Codes = NDArray[np.integer[Any]]
_MOST_COMBINED = 6  # Each check doubles the table of combinations.
_FEW = 8  # Up to this many failures are quicker to count one by one.


class Rejection(NamedTuple):
    """`unresolvable` means that evicting pods cannot help."""

    reasons: tuple[Reason, ...]
    unresolvable: bool = False

    @property
    def message(self) -> str:
        return ", ".join(reason.text for reason in self.reasons)

    @property
    def code(self) -> str:
        return self.reasons[0].code

    def about(self, *subjects: object) -> "Rejection":
        return Rejection((self.reasons[0].about(*subjects),), self.unresolvable)


def unschedulable(code: str, text: str, title: str = "", clears: str = PODS_LEAVE) -> Rejection:
    """Evicting pods might help. The arguments are those of `Reason`."""
    return Rejection((Reason(code, text, title, clears),))


def unresolvable(code: str, text: str, title: str = "", clears: str = "") -> Rejection:
    return Rejection((Reason(code, text, title, clears),), unresolvable=True)


@lru_cache(maxsize=4096)
def _both(first: Rejection, second: Rejection) -> Rejection:
    reasons = tuple(dict.fromkeys(first.reasons + second.reasons))
    return Rejection(reasons, first.unresolvable or second.unresolvable)


@dataclass(slots=True)
class Verdicts:
    """A code for each position of a view: 0 is passed, and n is `rejections[n - 1]`."""

    codes: Codes
    rejections: Sequence[Rejection]

    def at(self, position: int) -> Rejection | None:
        code = int(self.codes[position])
        return self.rejections[code - 1] if code else None

    @classmethod
    def where(cls, rejected: Mask, rejection: Rejection) -> "Verdicts":
        return cls(rejected.view(np.uint8), (rejection,))

    @classmethod
    def first(cls, checks: Sequence[tuple[Mask, Rejection]]) -> "Verdicts | None":
        """Each node gets the rejection of the first check that it fails."""
        if len(checks) < 2:
            return cls.where(*checks[0]) if checks else None
        codes = np.zeros(len(checks[0][0]), np.int32)
        for code, (rejected, _) in enumerate(checks, 1):
            codes += (rejected & (codes == 0)) * np.int32(code)
        return cls(codes, [rejection for _, rejection in checks])

    @classmethod
    def every(cls, checks: Iterable[tuple[Mask, Rejection]]) -> "Verdicts | None":
        """Each node gets the reasons of all the checks that it fails."""
        failed = [check for check in checks if np.count_nonzero(check[0])]
        if len(failed) > _MOST_COMBINED:
            return cls._of_those_that_occur(failed)
        if not failed:
            return None
        verdicts = cls.where(*failed[0])
        for rejected, rejection in failed[1:]:
            known = verdicts.rejections
            codes = verdicts.codes + rejected * np.int32(len(known) + 1)
            verdicts = cls(codes, [*known, rejection, *(_both(earlier, rejection) for earlier in known)])
        return verdicts

    @classmethod
    def _of_those_that_occur(cls, checks: Sequence[tuple[Mask, Rejection]]) -> "Verdicts":
        """As `every`, and in its order, without a table of all combinations."""
        failed = np.stack([rejected for rejected, _ in checks], axis=1)
        patterns = [row.tobytes() for row in np.packbits(failed[:, ::-1], axis=1)]
        position_of = {pattern: position for position, pattern in enumerate(patterns) if any(pattern)}
        code_of = {pattern: code for code, pattern in enumerate(sorted(position_of), 1)}
        every, rejections = [rejection for _, rejection in checks], []
        for pattern in code_of:
            parts = list(compress(every, failed[position_of[pattern]].tolist()))
            reasons = dict.fromkeys([reason for part in parts for reason in part.reasons])
            rejections.append(Rejection(tuple(reasons), any(part.unresolvable for part in parts)))
        return cls(np.array([code_of.get(pattern, 0) for pattern in patterns], np.int32), rejections)

    @classmethod
    def one_by_one(cls, standing: Mask, judge: Callable[[int], Rejection | None]) -> "Verdicts":
        """Asks `judge` about each position that is still standing."""
        codes = np.zeros(len(standing), np.int32)
        code_of: dict[Rejection, int] = {}
        for position in np.flatnonzero(standing).tolist():
            if (rejection := judge(position)) is not None:
                codes[position] = code_of.setdefault(rejection, len(code_of) + 1)
        return cls(codes, list(code_of))


class PluginRejection(NamedTuple):
    plugin: str
    rejection: Rejection


class Screening:
    """The first failure of each position, over a run of filters. Codes are as in `Verdicts`."""

    UNVISITED = -1

    def __init__(self, standing: Mask) -> None:
        self.standing = standing.copy()
        self.codes: NDArray[np.int32] = standing.astype(np.int32) - np.int32(1)
        self.failures: list[PluginRejection] = []
        self._tally: list[tuple[int, PluginRejection, int]] | None = []

    def add(self, plugin: str, verdicts: Verdicts | None, among: Mask | None = None) -> None:
        if verdicts is None or not np.count_nonzero(verdicts.codes):
            return
        rejected = (verdicts.codes != 0) & (self.standing if among is None else among & self.standing)
        if np.count_nonzero(rejected):
            self.codes += (verdicts.codes.astype(np.int32) + np.int32(len(self.failures))) * rejected
            self.standing ^= rejected
            self._tally = None
            self.failures += [PluginRejection(plugin, rejection) for rejection in verdicts.rejections]

    def leave_out(self, positions: NDArray[np.intp]) -> None:
        self.codes[positions] = self.UNVISITED
        self.standing[positions] = False
        self._tally = None

    def at(self, position: int) -> PluginRejection | None:
        code = int(self.codes[position])
        return self.failures[code - 1] if code > 0 else None

    def tally(self) -> list[tuple[int, PluginRejection, int]]:
        """The code of each failure that occurred, the failure, and its number of nodes."""
        if self._tally is None:
            if len(self.failures) > _FEW:
                counts = np.bincount(self.codes + 1)[2:].tolist()
            else:
                counts = [int(np.count_nonzero(self.codes == i + 1)) for i in range(len(self.failures))]
            self._tally = [(i + 1, self.failures[i], count) for i, count in enumerate(counts) if count]
        return self._tally

    def resolvable(self) -> Mask:
        """The rejected positions where evicting pods might help."""
        by_code = [False, *(not failure.rejection.unresolvable for failure in self.failures), False]
        return np.array(by_code)[self.codes]


class Wordings(NamedTuple):
    """What one rejection's message is on each row: `texts[codes[row]]`.

    Only the condition and the annotations show these. To all else the rows failed in the same way.
    """

    codes: Codes
    texts: Sequence[str]
