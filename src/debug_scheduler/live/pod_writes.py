"""The writes to pods: binding, reporting a failure, and evicting."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from itertools import count
from typing import Any

import structlog

from debug_scheduler.framework.decision import Decision
from debug_scheduler.live.api import MERGE_PATCH, STRATEGIC_PATCH, Api, ApiError, backoff
from debug_scheduler.live.metrics import Metrics
from debug_scheduler.model.kinds import POD
from debug_scheduler.model.pod import Condition, Pod
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.model.text import clip
from debug_scheduler.report.annotations import Annotations, Budget, annotate

log = structlog.get_logger(__name__)

_TRIES = 5
_LONGEST_MESSAGE = 16 * 1024  # An extender may give each of 5,000 nodes a reason of its own.


class Overtaken(Exception):
    """The pod is no longer the one that was judged. `current` is what it is now, or None if it is gone."""

    def __init__(self, current: Pod | None) -> None:
        self.current = current


def _timestamp() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class PodWriter:
    def __init__(self, api: Api, budget: Budget, metrics: Metrics) -> None:
        self._api, self._budget, self._metrics = api, budget, metrics

    async def fetch(self, pod: Pod) -> Pod | None:
        """The pod as it is now; None if it is gone, or another has taken its name."""
        try:
            current = decode_pod(await self._api.call("GET", POD.path(pod.namespace, pod.name)))
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        return current if current.uid == pod.uid else None

    async def bind(self, decision: Decision, before_try: Callable[[], None]) -> None:
        """The annotations travel on the Binding, so that no pod is bound without them."""

        async def write(pod: Pod) -> None:
            annotations = self._annotations(decision, pod)
            body = {
                "metadata": {"name": pod.name, **_precondition(pod), "annotations": annotations.values},
                "target": {"kind": "Node", "name": decision.node},
            }
            path = POD.path(pod.namespace, pod.name, "binding")
            await self._api.call("POST", path, body, before_try=before_try)
            self._count(annotations, pod)

        try:
            await self._write_current(decision.pod, write)
        except Overtaken as overtaken:
            # A try whose answer was lost may have been the one that bound it.
            if overtaken.current is None or overtaken.current.node_name != decision.node:
                raise

    async def annotate(self, decision: Decision, pod: Pod) -> None:
        """For a pod that someone else binds."""
        for tries in count(1):
            annotations = self._annotations(decision, pod)
            if annotations.is_repeat or not annotations.values:
                return
            body = {"metadata": {**_precondition(pod), "annotations": annotations.values}}
            try:
                await self._api.call(
                    "PATCH", POD.path(pod.namespace, pod.name, "status"), body, content_type=MERGE_PATCH
                )
            except ApiError as error:
                if tries == _TRIES or not (error.transient or error.status in (404, 409)):
                    raise
                raw = await self._api.call("GET", POD.path(pod.namespace, pod.name))
                if (current := decode_pod(raw, whole=True)).uid != pod.uid:
                    raise Overtaken(None) from None
                pod = current
            else:
                self._count(annotations, pod)
                return

    async def report_failure(self, decision: Decision) -> Pod | None:
        """Returns the pod as written, or None if it said all this already."""
        message = clip(decision.message, _LONGEST_MESSAGE)
        written: Pod | None = None

        async def write(pod: Pod) -> None:
            nonlocal written
            annotations = self._annotations(decision, pod)
            is_known = (
                pod.scheduled == Condition("PodScheduled", "False", decision.reason, message)
                and pod.nominated_node == decision.nominated
                and (annotations.is_repeat or not annotations.values)
            )
            if is_known:
                written = None if pod is decision.pod else pod
                return
            condition = {
                "type": "PodScheduled",
                "status": "False",
                "reason": decision.reason,
                "message": message,
            }
            if pod.scheduled is None or pod.scheduled.status != "False":
                condition["lastTransitionTime"] = _timestamp()
            body = {
                "metadata": {**_precondition(pod), "annotations": annotations.values},
                "status": {"conditions": [condition], "nominatedNodeName": decision.nominated or None},
            }
            written = decode_pod(await self._patch_status(pod, body))
            self._count(annotations, pod)

        await self._write_current(decision.pod, write)
        return written

    async def evict(self, victim: Pod, scheduler_name: str) -> bool:
        """Marks the pod and deletes it gracefully. False if it was gone already."""
        condition = {
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "PreemptionByScheduler",
            "message": f"{scheduler_name}: preempting to accommodate a higher priority pod",
            "lastTransitionTime": _timestamp(),
        }
        try:
            if not victim.preempted:
                body = {"metadata": {"uid": victim.uid}, "status": {"conditions": [condition]}}
                await self._patch_status(victim, body, retries=2)
            path = POD.path(victim.namespace, victim.name)
            await self._api.call("DELETE", path, {"preconditions": {"uid": victim.uid}}, retries=2)
        except ApiError as error:
            if error.status in (404, 409, 422) and await self.fetch(victim) is None:
                return False
            raise
        return True

    async def _patch_status(self, pod: Pod, body: dict[str, Any], retries: int = 0) -> bytes:
        path = POD.path(pod.namespace, pod.name, "status")
        return await self._api.call("PATCH", path, body, content_type=STRATEGIC_PATCH, retries=retries)

    async def _write_current(self, pod: Pod, write: Callable[[Pod], Awaitable[None]]) -> None:
        """Every write names the version that it was made for, so none lands on a pod that has moved on.

        After a conflict or a lost answer the pod is read again, for however long the server is away:
        until then nobody knows whether it is bound.
        """
        for tries in count(1):
            try:
                await write(pod)
                return
            except ApiError as error:
                if not error.transient and error.status not in (404, 409, 422):
                    raise
                if error.transient:
                    await asyncio.sleep(backoff(tries))
                current = await self._fetch_patiently(pod)
                if current is None or current.node_name or current.terminating or current.differs_from(pod):
                    raise Overtaken(current) from None
                if tries == _TRIES or error.status == 422:
                    raise
                pod = current

    async def _fetch_patiently(self, pod: Pod) -> Pod | None:
        while True:
            try:
                return await self.fetch(pod)
            except ApiError as error:
                if not error.transient:
                    raise
            await asyncio.sleep(1)

    def _annotations(self, decision: Decision, pod: Pod) -> Annotations:
        return annotate(decision, pod.annotations, self._budget, datetime.now(UTC))

    def _count(self, annotations: Annotations, pod: Pod) -> None:
        if self._budget.mode != "off":
            self._metrics.annotated(annotations)
        if annotations.replaced_corrupt_history:
            log.warning("Replaced a corrupt result-history", pod=str(pod))


def _precondition(pod: Pod) -> dict[str, str]:
    return {"uid": pod.uid, "resourceVersion": pod.version}
