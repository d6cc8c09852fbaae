"""Spares kopf the departures of pods that it was never shown, which in a backlog is every one.

Each bind ends in a DELETED event, and costs kopf a quarter of what the whole bind costs us. kopf must still
see the other departures, or it would remember those pods for good.
"""

from collections.abc import AsyncIterator

import aiohttp
import msgspec

from debug_scheduler.kube.api import LineSplitter, decode_answer


class _Metadata(msgspec.Struct):
    uid: str = ""


class _Object(msgspec.Struct):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


class _Event(msgspec.Struct):
    type: str
    object: _Object


class FilteredWatch:
    """Stands in for the body of a watch. `shown` holds UIDs, and is shared by one operator's watches."""

    def __init__(self, body: aiohttp.StreamReader, shown: set[str]) -> None:
        self._body, self._shown = body, shown

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        splitter = LineSplitter()
        async for chunk in self._body.iter_chunked(size):
            if kept := [line for line in splitter.feed(chunk) if self._passes(line)]:
                yield b"\n".join((*kept, b""))

    def __getattr__(self, name: str) -> object:
        return getattr(self._body, name)

    def _passes(self, line: bytes) -> bool:
        event = decode_answer(line, _Event)
        uid = event.object.metadata.uid
        if event.type == "DELETED":
            was_shown = uid in self._shown
            self._shown.discard(uid)
            return was_shown
        if uid:
            self._shown.add(uid)
        return True
