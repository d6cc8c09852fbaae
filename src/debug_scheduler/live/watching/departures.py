"""Notices the pods that leave the intake's watch, by reading kopf's responses before kopf does.

Every bind ends in a DELETED event, and kopf spends over a millisecond on an event even when nothing handles
it. kopf also says nothing of the pods that went while it was not watching.
"""

import time
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

import aiohttp
import msgspec

from debug_scheduler.kube.api import LineSplitter

_BOOKMARK_SECONDS = 1.0


class _Metadata(msgspec.Struct, rename="camel"):
    uid: str = ""
    resource_version: str = ""
    token: str = msgspec.field(default="", name="continue")


class _Object(msgspec.Struct):
    """A pod, a page of pods, a bookmark or an error."""

    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    items: "list[_Object] | None" = None


class _Event(msgspec.Struct):
    type: str
    object: _Object


class Departures:
    def __init__(self, on_gone: Callable[[str], None], waiting: Iterable[str] = ()) -> None:
        # The UIDs of the pods still unscheduled. It runs ahead of kopf, whose queues may hold others.
        self.waiting = set(waiting)
        self._unlisted: set[str] = set()
        self._on_gone = on_gone
        self._bookmark_due = 0.0

    def read_page(self, body: bytes, *, first: bool) -> None:
        page = msgspec.json.decode(body, type=_Object)
        listed = {item.metadata.uid for item in page.items or ()}
        self._unlisted = (self.waiting if first else self._unlisted) - listed
        self.waiting |= listed
        while self._unlisted and not page.metadata.token:
            self._depart(self._unlisted.pop())

    def read_events(self, lines: list[bytes]) -> bytes:
        """What kopf should see of these lines of a watch."""
        kept, skipped_to = [], ""
        for line in lines:
            event = msgspec.json.decode(line, type=_Event)
            metadata = event.object.metadata
            if event.type == "DELETED":
                self._depart(metadata.uid)
                skipped_to = metadata.resource_version
                continue
            if event.type in ("ADDED", "MODIFIED"):
                self.waiting.add(metadata.uid)
            kept.append(line)
            skipped_to = ""
        if skipped_to and time.monotonic() >= self._bookmark_due:  # So that kopf resumes from about there.
            self._bookmark_due = time.monotonic() + _BOOKMARK_SECONDS
            bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": skipped_to}}}
            kept.append(msgspec.json.encode(bookmark))
        return b"\n".join((*kept, b""))

    def divert_from(self, watch: aiohttp.ClientResponse) -> None:
        watch.content = _Filtered(watch.content, self.read_events)  # type: ignore[assignment]

    def _depart(self, uid: str) -> None:
        self.waiting.discard(uid)
        self._on_gone(uid)


class _Filtered:
    """Stands in for a response's stream. kopf reads a watch through `iter_chunked`."""

    def __init__(self, stream: aiohttp.StreamReader, rewrite: Callable[[list[bytes]], bytes]) -> None:
        self._stream = stream
        self._rewrite = rewrite

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        splitter = LineSplitter()
        while chunk := await self._stream.read(size):
            if kept := self._rewrite(splitter.feed(chunk)):
                yield kept

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
