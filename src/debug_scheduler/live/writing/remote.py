"""The API server and the cache, as a PreBind plugin reaches them."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from debug_scheduler.framework.cycle import ExpectedError
from debug_scheduler.framework.effects import Conflict, Deletion, MergePatch, Write
from debug_scheduler.kube.api import MERGE_PATCH, PROTOBUF, STRATEGIC_PATCH, Api, ApiError
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.model import protobuf
from debug_scheduler.model.kinds import Kind

_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25


class LiveRemote:
    def __init__(
        self,
        api: Api,
        lock: StateLock,
        why_give_up: Callable[[], str] = lambda: "",
        showing_wait: Callable[[float, str], AbstractContextManager[None]] = lambda *_: nullcontext(),
        tell: Callable[[str, str], None] = lambda *_: None,
    ) -> None:
        self._api, self._lock, self._why_give_up, self._showing_wait = api, lock, why_give_up, showing_wait
        self._tell = tell

    def tell(self, reason: str, note: str) -> None:
        self._tell(reason, note)

    async def perform(self, write: Write) -> None:
        await (self._delete(write) if isinstance(write, Deletion) else self.patch(write))

    async def create(self, kind: Kind, namespace: str, manifest: Mapping[str, Any]) -> bytes:
        return await self._api.call("POST", kind.path(namespace), manifest)

    async def _delete(self, deletion: Deletion) -> None:
        path, uid = deletion.kind.path(deletion.namespace, deletion.name), {"uid": deletion.uid}
        unprotected = {"metadata": uid | {"$deleteFromPrimitiveList/finalizers": [deletion.finalizer]}}
        try:
            await self._api.call("PATCH", path, unprotected, content_type=STRATEGIC_PATCH, retries=2)
            await self._api.call("DELETE", path, {"preconditions": uid}, retries=2)
        except ApiError as error:
            if error.status != 404:
                raise

    async def get(self, kind: Kind, namespace: str, name: str) -> bytes:
        return await self._api.call("GET", kind.path(namespace, name))

    async def patch(self, patch: MergePatch) -> bytes:
        path = patch.kind.path(patch.namespace, patch.name, patch.subresource)
        try:
            return await self._write(path, patch)
        except ApiError as error:
            if error.status == 409:
                raise Conflict(error.message) from None
            raise

    async def _write(self, path: str, patch: MergePatch) -> bytes:
        try:
            return await self._api.call("PATCH", path, patch.body, content_type=MERGE_PATCH, retries=2)
        except ApiError as error:
            if not (patch.as_protobuf and error.status == 422 and error.message.endswith("immutable")):
                raise
        stored = await self._api.call("GET", patch.kind.path(patch.namespace, patch.name), accept=PROTOBUF)
        body = protobuf.appended(stored, patch.as_protobuf)
        return await self._api.call("PUT", path, body, content_type=PROTOBUF, retries=2)

    async def read(self, look: Callable[[], Any]) -> Any:
        return await self._lock.quick(look)

    async def wait_until(self, done: Callable[[], bool], seconds: float, what: str = "") -> bool:
        """Polls the cache: waking every waiter on every change would cost far more in a busy cluster."""
        deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
        with self._showing_wait(seconds, what):
            while not await self._lock.quick(done):
                if reason := self._why_give_up():
                    raise ExpectedError(reason)
                if time.monotonic() >= deadline:
                    return False
                await asyncio.sleep(pause)
                pause = min(pause * 1.5, _LONGEST_PAUSE)
        return True
