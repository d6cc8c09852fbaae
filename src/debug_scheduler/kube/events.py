"""Kubernetes Events, sent in the background. They are a courtesy: losing one never affects scheduling."""

import asyncio
import contextlib
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import structlog

from debug_scheduler.kube.api import MERGE_PATCH, Api, ApiError, NotLeading, micro_time
from debug_scheduler.logs import Outage
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.text import clip

log = structlog.get_logger(__name__)

_EVENT = Kind("Event", "events.k8s.io/v1", "events", True)
_NOTE_BYTES = 1024
_INSTANCE_BYTES = 128
_NAME_LENGTH = 253
_SENDERS = 32  # As many as the binds in flight, or Events would fall ever further behind in a backlog.
_RETRIES = 8

# As in client-go, a series is written when it starts, when it ends, and often enough to outlive the
# API server's one-hour expiry.
_IDLE_SECONDS = 6 * 60.0
_REFRESH_SECONDS = 30 * 60.0
_SWEEP_SECONDS = 30.0


class _Occurrence(NamedTuple):
    """Equal occurrences are counted in one Event."""

    controller: str
    namespace: str
    name: str
    uid: str
    type: str
    reason: str
    action: str
    note: str
    kind: str


@dataclass(slots=True)
class _Series:
    what: _Occurrence
    first_ns: int
    last: float = 0.0
    count: int = 0
    written: int = 0  # The count that the server has.
    written_at: float = 0.0
    queued: bool = False  # Or being sent: one sender at a time has a series.


class EventRecorder:
    def __init__(
        self, api: Api, instance: str, *, max_pending: int = 20_000, max_series: int = 8_192
    ) -> None:
        self.dropped = 0  # Writes given up: the queue was full, or the server refused them or was away.
        self._api = api
        self._instance = clip(instance, _INSTANCE_BYTES)
        self._pending: asyncio.Queue[_Series] = asyncio.Queue(max_pending)
        self._series: OrderedDict[_Occurrence, _Series] = OrderedDict()  # The longest idle comes first.
        self._max_series = max_series
        self._last_ns = 0
        self._outage = Outage(log, "write Events")

    def record(
        self,
        *,
        controller: str,
        namespace: str,
        name: str,
        uid: str,
        type: Literal["Normal", "Warning"],
        reason: str,
        action: str,
        note: str,
        kind: str = "Pod",
    ) -> None:
        """Never blocks. `kind` is one of the core group."""
        note = clip(note.encode(errors="replace").decode(), _NOTE_BYTES)
        what = _Occurrence(controller, namespace, name, uid, type, reason, action, note, kind)
        if series := self._series.get(what):
            self._series.move_to_end(what)
        else:
            self._last_ns = max(time.time_ns(), self._last_ns + 1)  # Unique, since it names the Event.
            series = self._series[what] = _Series(what, self._last_ns)
            if len(self._series) > self._max_series:
                self._enqueue(self._series.popitem(last=False)[1])
        series.count += 1
        series.last = time.time()
        if series.written < 2:
            self._enqueue(series)

    def about(
        self,
        pod: Pod,
        type: Literal["Normal", "Warning"],
        reason: str,
        action: str,
        note: str,
        controller: str = "",
    ) -> None:
        self.record(
            controller=controller or pod.scheduler_name,
            namespace=pod.namespace,
            name=pod.name,
            uid=pod.uid,
            type=type,
            reason=reason,
            action=action,
            note=note,
        )

    def warn_of_unmodelled(self, pod: Pod, fields: Sequence[str]) -> None:
        if fields:
            note = f"These fields were not taken into account: {', '.join(dict.fromkeys(fields))}"
            self.about(pod, "Warning", "UnmodelledField", "Scheduling", note)

    async def run(self) -> None:
        """Sends until cancelled."""
        async with asyncio.TaskGroup() as senders:
            for _ in range(_SENDERS):
                senders.create_task(self._send_pending())
            while True:
                await asyncio.sleep(_SWEEP_SECONDS)
                self._sweep(time.time())

    async def flush(self, timeout: float) -> None:
        """Waits, for that many seconds at most, until `run` has sent all that was recorded."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._pending.join()
                for series in self._series.values():
                    if series.written:  # The others have just been given up.
                        self._enqueue(series)
                await self._pending.join()

    def _sweep(self, now: float) -> None:
        for series in list(self._series.values()):
            if now - series.last >= _IDLE_SECONDS:
                self._enqueue(self._series.pop(series.what))
            elif now - series.written_at >= _REFRESH_SECONDS:
                self._enqueue(series)

    def _enqueue(self, series: _Series) -> None:
        if series.queued or series.written == series.count:
            return
        if self._pending.full():
            self._give_up(series, "too many are waiting")
        else:
            series.queued = True
            self._pending.put_nowait(series)

    def _give_up(self, series: _Series, cause: object) -> None:
        self.dropped += 1
        if not series.written:  # Forgotten, so that it is tried again only if it happens again.
            self._series.pop(series.what, None)
        if not isinstance(cause, NotLeading):
            self._outage.failed(cause)

    async def _send_pending(self) -> None:
        while True:
            series = await self._pending.get()
            count = series.count
            try:
                await self._write(series)
            except Exception as error:
                series.queued = False
                self._give_up(series, error)
            else:
                series.queued, series.written, series.written_at = False, count, time.time()
                self._outage.ended()
                if count < 2 or series.what not in self._series:  # It may have recurred meanwhile.
                    self._enqueue(series)
            finally:
                self._pending.task_done()

    async def _write(self, series: _Series) -> None:
        what = series.what
        namespace = what.namespace or "default"
        suffix = f".{series.first_ns:x}"
        name = what.name[: _NAME_LENGTH - len(suffix)].rstrip(".-") + suffix
        body: dict[str, Any] = {}
        if series.count > 1:
            body["series"] = {"count": series.count, "lastObservedTime": micro_time(series.last)}
        if series.written:
            try:
                path = _EVENT.path(namespace, name)
                await self._api.call("PATCH", path, body, content_type=MERGE_PATCH, retries=_RETRIES)
                return
            except ApiError as error:
                if error.status != 404:  # An Event that has expired is created again.
                    raise
        body |= {
            "metadata": {"name": name},
            "eventTime": micro_time(series.first_ns / 1e9),
            "reportingController": what.controller,
            "reportingInstance": self._instance,
            "type": what.type,
            "reason": what.reason,
            "action": what.action,
            "note": what.note,
            "regarding": {
                "apiVersion": "v1",
                "kind": what.kind,
                "namespace": what.namespace,
                "name": what.name,
                "uid": what.uid,
            },
        }
        try:
            await self._api.call("POST", _EVENT.path(namespace), body, retries=_RETRIES)
        except ApiError as error:
            if error.status != 409:  # An earlier try got through.
                raise
