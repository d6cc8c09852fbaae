"""Whether the API server still answers. A watch on one that does not is only silent."""

import asyncio
import time

from debug_scheduler.kube.api import Api, ApiError

_TRUSTED_SECONDS = 2.0
_PATIENCE_SECONDS = 3.0


class Contact:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._asking: asyncio.Task[None] | None = None
        self._heard_at = 0.0
        self._lost_at: float | None = None

    @property
    def silence(self) -> float | None:
        """The seconds for which it is known not to have answered, or None if it answers."""
        return None if self._lost_at is None else time.monotonic() - self._lost_at

    async def check(self) -> None:
        """Only the request that finds it silent has to wait."""
        if time.monotonic() - self._heard_at < _TRUSTED_SECONDS:
            return
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._ask())
        await asyncio.wait([self._asking], timeout=None if self._lost_at is None else 0.2)

    async def _ask(self) -> None:
        began = time.monotonic()
        try:
            await self._api.call("GET", "/version", timeout=_PATIENCE_SECONDS, retries=0)
        except ApiError as error:
            if error.status != 403:  # A refusal is an answer.
                self._lost_at = self._lost_at or began
                return
        self._heard_at, self._lost_at = time.monotonic(), None
