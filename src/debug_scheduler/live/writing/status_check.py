"""Finds out whether a pod's status could still be updated once a Binding has given it some annotations.

A policy may limit annotations on `pods/status` and not on `pods/binding`. The bind would then succeed, and
every update by the kubelet would be refused.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from debug_scheduler.annotations.rendering import Detail, size_of
from debug_scheduler.kube.api import ApiError
from debug_scheduler.live.writing.drafts import Draft, removal
from debug_scheduler.model.pod import Pod

_REMEMBERED_SECONDS = 30.0  # Policies change.
_PATIENCE_SECONDS = 3.0


@dataclass(slots=True)
class _Known:
    """What dry runs have shown of one namespace."""

    expires_at: float
    total: int = 0  # The most that was accepted: in all, and in one value.
    longest: int = 0
    refusals: dict[Detail, ApiError] = field(default_factory=dict)
    is_hanging: bool = False
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def covers(self, total: int, longest: int) -> bool:
        return self.is_hanging or (total <= self.total and longest <= self.longest)


class StatusCheck:
    def __init__(self, dry_run: Callable[[Pod, Mapping[str, str | None]], Awaitable[object]]) -> None:
        """`dry_run` patches a pod's status with some annotations, and stores nothing."""
        self._dry_run = dry_run
        self._known: dict[str, _Known] = {}  # By namespace.

    async def check(self, pod: Pod, draft: Draft) -> None:
        """Raises the refusal that the draft would bring. When nothing can be found out, the draft passes."""
        now, known = time.monotonic(), self._known.get(pod.namespace)
        if known is None or known.expires_at < now:
            self._known = {name: each for name, each in self._known.items() if each.expires_at >= now}
            known = self._known[pod.namespace] = _Known(now + _REMEMBERED_SECONDS)
        values = {key: value or "" for key, value in draft.values.items()}
        total, longest = size_of(pod.annotations | values), max(map(len, values.values()))
        if known.covers(total, longest):
            return
        try:
            # The pods of a burst share one dry run.
            async with asyncio.timeout(_PATIENCE_SECONDS), known.lock:
                if not known.covers(total, longest):
                    await self._find_out(known, pod, draft, total, longest)
        except TimeoutError:
            known.is_hanging = True

    async def _find_out(self, known: _Known, pod: Pod, draft: Draft, total: int, longest: int) -> None:
        try:
            refusal = known.refusals.get(draft.detail) or await self._refusal_of(pod, draft)
        except ApiError:
            return
        if refusal is not None:
            known.refusals[draft.detail] = refusal
            raise refusal.with_traceback(None)
        known.total, known.longest = max(known.total, total), max(known.longest, longest)

    async def _refusal_of(self, pod: Pod, draft: Draft) -> ApiError | None:
        try:
            await self._dry_run(pod, draft.values)
        except ApiError as error:
            if not error.is_refusal:
                raise
            await self._dry_run(pod, removal(pod.annotations))  # If this fails too, we are not the cause.
            return error
        return None
