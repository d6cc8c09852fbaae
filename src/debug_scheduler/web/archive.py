"""A history behind the pages: a backend for any moment of it, and the questions that span time."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from debug_scheduler.assembly import Policy
from debug_scheduler.explanation.history.moments import Moments
from debug_scheduler.live.state_lock import in_thread
from debug_scheduler.model.version_choice import VersionChoice
from debug_scheduler.objects.history.reading import open_history
from debug_scheduler.objects.history.times import parse_time
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.web.backend import Backend
from debug_scheduler.web.sources import Files

T = TypeVar("T")

_FRESH_SECONDS = 10  # The newest moment is loaded again after this long, if the history has grown.


class Past(Files):
    title = "History, read-only"

    def __init__(self, given: ClusterInput, policy: Policy, moment: float) -> None:
        super().__init__(given, policy)
        self.moment, self.loaded_at = moment, time.monotonic()


class Archive:
    title, moment, contact = Past.title, None, None

    def __init__(
        self, path: str, at: float | None, choice: VersionChoice, policy_for: Callable[[ClusterInput], Policy]
    ) -> None:
        """`at` is the moment for a request that names none. With None, that is the newest."""
        self._path, self._at, self._choice, self._policy_for = path, at, choice, policy_for
        self._loaded: tuple[float | None, Past] | None = None  # Only one, since each holds a whole cluster.
        self._one_at_a_time = asyncio.Lock()
        self.ready = asyncio.Event()
        self.ready.set()

    async def ask(self, question: Callable[[Moments], T], moment: float | None = None) -> T:
        def answer() -> T:
            with open_history(self._path, moment) as history:
                return question(Moments(history, self._choice, self._policy_for))

        async def in_turn() -> T:
            async with self._one_at_a_time:
                return await in_thread(answer)

        return await asyncio.shield(in_turn())  # A browser that leaves does not stop the thread.

    async def at(self, written: str) -> Backend:
        asked = parse_time(written) if written else self._at

        def load(moments: Moments) -> Past:
            history = moments.history
            moment = history.ended if asked is None else asked
            if self._loaded and self._loaded[0] == asked:
                past = self._loaded[1]
                if past.moment == moment or time.monotonic() - past.loaded_at < _FRESH_SECONDS:
                    return past
            given, self._loaded = moments.input_at(moment), None
            past = Past(given, self._policy_for(given), moment)
            self._loaded = asked, past
            return past

        return await self.ask(load, asked)
