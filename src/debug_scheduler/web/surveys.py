"""The cluster's manifests at one moment, for the answers that need more than a scheduler keeps."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import structlog

from debug_scheduler.assembly import Policy
from debug_scheduler.errors import UserError
from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.outlook import Outlook
from debug_scheduler.explanation.triage.answers import triage
from debug_scheduler.live.state_lock import in_thread
from debug_scheduler.objects.store import Ref
from debug_scheduler.reports.node import NodeExplanation
from debug_scheduler.reports.plan import PoolRoom
from debug_scheduler.reports.triage import Triage
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.whatif.planning.room import limits_of, places_of, room_of

log = structlog.get_logger(__name__)
T = TypeVar("T")

_PATIENCE_SECONDS = 1.0  # A page waits this long for a new one.
_UNWATCHED_SECONDS = 5.0  # Workloads, quotas and Events change without the scheduler's noticing.
_QUICK_SECONDS, _REST = 0.5, 4  # A slower one is followed by this many times as long without any.


class Reading:
    """It has a scheduler of its own, so its questions hold no attempt up."""

    def __init__(self, snapshot: ClusterInput, policy: Policy) -> None:
        self.snapshot, self._policy = snapshot, policy
        self._one_at_a_time = asyncio.Lock()

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook(self.snapshot, self._policy)

    async def ask(self, question: Callable[[Evidence], T]) -> T:
        async def in_turn() -> T:
            async with self._one_at_a_time:
                return await in_thread(lambda: question(self.outlook.evidence))

        return await asyncio.shield(in_turn())  # A browser that leaves does not stop the thread.


@dataclass
class ClusterSurvey:
    reading: Reading
    triage: Triage | None
    no_triage: str  # Why there is none.
    room: list[PoolRoom]
    limits: dict[str, str]  # What each pool's autoscaler may add.
    workloads: list[Ref]
    version: Hashable
    began: float
    ended: float = field(default_factory=time.monotonic)
    nodes: dict[str, NodeExplanation | None] = field(
        default_factory=dict
    )  # Those that have been asked about.

    @property
    def age(self) -> float:
        return time.monotonic() - self.began


class Surveyor:
    """Reads only while a page asks, and at most a fifth of the time."""

    def __init__(
        self, read: Callable[[], Awaitable[Reading]], version: Callable[[], Hashable], *, is_live: bool
    ) -> None:
        self._read, self._version, self._is_live = read, version, is_live
        self.latest: ClusterSurvey | None = None
        self.problem = ""  # Why the latest try failed.
        self._task: asyncio.Task[None] | None = None
        self._rested_at = 0.0

    def is_current(self, survey: ClusterSurvey) -> bool:
        return not self._is_live or (survey.version == self._version() and survey.age < _UNWATCHED_SECONDS)

    async def survey(self, *, waits: bool = True) -> ClusterSurvey | None:
        """The latest, which may not be current. None until there is one."""
        if self.latest is None or not self.is_current(self.latest):
            if (self._task is None or self._task.done()) and time.monotonic() >= self._rested_at:
                self._task = asyncio.create_task(self._refresh())
            if self._task and waits:
                await asyncio.wait([self._task], timeout=_PATIENCE_SECONDS if self._is_live else None)
        return self.latest

    def forget(self) -> None:
        """Another cluster has taken this one's place."""
        if self._task:
            self._task.cancel()
        self.latest, self.problem, self._task, self._rested_at = None, "", None, 0.0

    async def fresh(self) -> Reading:
        return await self._read()

    async def _refresh(self) -> None:
        began, version = time.monotonic(), self._version()
        try:
            reading = await self._read()
            (found, why_not), room = await reading.ask(_triage), await reading.ask(_room)
            limits, workloads = await reading.ask(_names)
        except Exception as error:
            if not isinstance(error, UserError):
                log.exception("Cannot survey the cluster")
            self.latest, self.problem = None, str(error)
        else:
            self.latest = ClusterSurvey(reading, found, why_not, room, limits, workloads, version, began)
            self.problem = ""
        took = time.monotonic() - began
        self._rested_at = time.monotonic() + (_REST * took if took > _QUICK_SECONDS else 0)


def _triage(evidence: Evidence) -> tuple[Triage | None, str]:
    try:
        return triage(evidence), ""
    except UserError as error:
        return None, str(error)


def _room(evidence: Evidence) -> list[PoolRoom]:
    """Without every pod, nodes would look emptier than they are."""
    return [] if "Pod" in evidence.store.unseen_kinds else room_of(evidence, places_of(evidence.store, None))


def _names(evidence: Evidence) -> tuple[dict[str, str], list[Ref]]:
    return limits_of(evidence.start), sorted(each.ref for each in evidence.ownership.top_workloads())
