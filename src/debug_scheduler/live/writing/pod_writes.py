"""The writes to pods: binding, reporting a failure or a wait, and evicting.

None of them depends on its annotations: a write that is refused is tried again with fewer, then with none.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Container, Mapping
from datetime import UTC, datetime
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import structlog

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.causes import digest_of_causes
from debug_scheduler.annotations.rendering import Detail, SizeLimits, size_of
from debug_scheduler.annotations.summary import recorded_causes
from debug_scheduler.annotations.tenancy import why_nodes_are_hidden
from debug_scheduler.annotations.waiting import BindWait
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.framework.decision import Decision
from debug_scheduler.kube.api import STRATEGIC_PATCH, Api, ApiError, NotLeading, backoff
from debug_scheduler.kube.bindings import Bindings
from debug_scheduler.live.metrics import Metrics
from debug_scheduler.live.writing.budgets import Budgets
from debug_scheduler.live.writing.drafts import Draft, Drafts, removal
from debug_scheduler.live.writing.rewrites import Rewrites
from debug_scheduler.live.writing.slots import Slot
from debug_scheduler.live.writing.status_check import StatusCheck
from debug_scheduler.model.durations import timestamp
from debug_scheduler.model.kinds import POD
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.model.text import clip

log = structlog.get_logger(__name__)

_TRIES = 5  # After conflicts and outages.
_LONGEST_MESSAGE = 16 * 1024  # An extender may give each of 5,000 nodes a reason of its own.
_SLOW_WRITE_SECONDS = 1.0  # A webhook may take 30.

_DryRun = Callable[[Pod, Mapping[str, str | None]], Awaitable[object]]


class Overtaken(Exception):
    """The pod is no longer the one that was judged. `current` is what it is now, or None if it is gone."""

    def __init__(self, current: Pod | None) -> None:
        self.current = current


class FailureReport(NamedTuple):
    """What became of a failure."""

    note: str  # For the Event. A repeat keeps the earlier words, so that it is counted in the same one.
    written: Pod | None = None
    due_in: float = 0.0  # Seconds until news that was held back may be written.


class PodWriter:
    def __init__(
        self, api: Api, limits: SizeLimits, metrics: Metrics, cluster: Cluster, content_type: str = ""
    ) -> None:
        self._cluster, self._bindings = cluster, Bindings(api, content_type)
        self.budgets = metrics.state.budgets = Budgets(limits)
        self._api, self._limits, self._metrics = api, limits, metrics
        self._rewrites, self._status_check = Rewrites(), StatusCheck(self._dry_run_patch)
        # By UID, where more was refused. A Binding may pass a policy that would block every later update.
        self._accepted: dict[str, Detail] = {}
        self._shown_waiting: set[str] = set()

    def keep_only(self, pending: Container[str]) -> None:
        self._rewrites.keep_only(pending)
        self._shown_waiting = {uid for uid in self._shown_waiting if uid in pending}
        self._accepted = {uid: detail for uid, detail in self._accepted.items() if uid in pending}

    def hides_other_nodes(self, pod: Pod) -> bool:
        return bool(why_nodes_are_hidden(self._cluster, pod.namespace, self._limits.hide_other_nodes))

    async def fetch(self, pod: Pod) -> Pod | None:
        """The pod as it is now; None if it is gone, or another has taken its name."""
        try:
            raw = await self._api.call("GET", POD.path(pod.namespace, pod.name))
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        current = decode_pod(raw, self._cluster.features, whole=True)
        return current if current.uid == pod.uid else None

    async def bind(self, decision: Decision, slot: Slot, check: Callable[[], None]) -> None:
        """The annotations travel on the Binding. `check` may raise to call it off."""

        def before_try() -> None:
            check()
            slot.release_in(_SLOW_WRITE_SECONDS)

        post = partial(self._bindings.create, before_try=before_try)

        async def write(pod: Pod, draft: Draft) -> None:
            if draft.detail != "none":
                slot.release_in(_SLOW_WRITE_SECONDS)
                await self._status_check.check(pod, draft)
            if not draft.removes:
                await post(pod, decision.node, draft.values)
                return
            # A Binding cannot remove the results of a failure. If it will be refused anyway, they must stay.
            await post(pod, decision.node, {}, dry_run=True)
            await post(await self._patch(pod, draft.values, before_try=before_try), decision.node, {})

        async def dry_run(pod: Pod, annotations: Mapping[str, str | None]) -> None:
            await post(pod, decision.node, annotations, dry_run=True)

        try:
            await self._write(decision, decision.pod, write, slot, node=decision.node, dry_run=dry_run)
        except Overtaken as overtaken:
            # A try whose answer was lost may have been the one that bound it.
            if overtaken.current is None or overtaken.current.node_name != decision.node:
                raise

    async def annotate(self, decision: Decision, pod: Pod, node: str) -> None:
        """For a pod that someone else has bound to `node`, or has found no node for."""
        if not node:
            if not self._is_news(decision) or self._rewrites.delay_of_news(pod.uid):
                return
            self._rewrites.count_write(pod.uid)

        async def write(pod: Pod, draft: Draft) -> None:
            if draft.values:
                await self._patch(pod, draft.values)

        await self._write(decision, pod, write, None, node=node, may_be_bound=bool(node))

    async def report_failure(self, decision: Decision, slot: Slot) -> FailureReport:
        pod, message = decision.pod, clip(decision.message, _LONGEST_MESSAGE)
        earlier, is_news = pod.scheduled.message if pod.scheduled else "", self._is_news(decision)
        if not _must_be_written(decision) and pod.uid not in self._shown_waiting:
            if not is_news and (message == earlier or not self._are_counts_due(pod)):
                return FailureReport(earlier)
            if is_news and (delay := self._rewrites.delay_of_news(pod.uid)):
                return FailureReport(message, due_in=delay)
        written = None

        async def write(pod: Pod, draft: Draft) -> None:
            nonlocal written
            condition = {"type": "PodScheduled", "status": "False", "reason": decision.reason}
            condition["message"] = message
            if pod.scheduled is None or pod.scheduled.status != "False":
                condition["lastTransitionTime"] = timestamp(datetime.now(UTC))
            status = {"conditions": [condition], "nominatedNodeName": decision.nominated or None}
            over = {keys.WAITING: None} if keys.WAITING in pod.annotations else {}
            written = await self._patch(
                pod, {**draft.values, **over}, status, lambda: slot.release_in(_SLOW_WRITE_SECONDS)
            )

        await self._write(decision, pod, write, slot, renew=is_news)
        self._rewrites.count_write(pod.uid)
        self._shown_waiting.discard(pod.uid)
        return FailureReport(message, written)

    async def nominate(self, pod: Pod, node: str) -> Pod:
        """Returns the version of the pod that later writes should name. A failure does not stop the bind."""
        body = {"metadata": {"uid": pod.uid}, "status": {"nominatedNodeName": node}}
        path = POD.path(pod.namespace, pod.name, "status")
        try:
            raw = await self._api.call("PATCH", path, body, content_type=STRATEGIC_PATCH)
        except ApiError as error:
            self._metrics.write_errors.labels("status").inc()
            log.warning("Cannot nominate a node", pod=str(pod), node=node, error=str(error))
            return pod
        written = decode_pod(raw, self._cluster.features)
        has_moved_on = written.node_name or written.terminating or written.differs_from(pod)
        return pod if has_moved_on else written

    async def report_wait(self, pod: Pod, wait: BindWait) -> None:
        """A courtesy, which is given up at the first obstacle."""
        if self._limits.mode == "off":
            return
        await asyncio.sleep(self._rewrites.delay_of_news(pod.uid))
        with contextlib.suppress(ApiError, NotLeading):
            if (current := await self.fetch(pod)) and not current.node_name:
                self._rewrites.count_write(pod.uid)
                self._shown_waiting.add(pod.uid)
                await self._patch(current, {keys.WAITING: keys.go_json(wait)})

    async def evict(self, victim: Pod, scheduler_name: str) -> bool:
        """Marks the pod and deletes it gracefully. False if it was gone already."""
        try:
            if not victim.preempted:
                await self._mark_as_victim(victim, scheduler_name)
            path = POD.path(victim.namespace, victim.name)
            await self._api.call("DELETE", path, {"preconditions": {"uid": victim.uid}}, retries=2)
        except ApiError as error:
            if error.status in (404, 409, 422) and await self.fetch(victim) is None:
                return False
            raise
        return True

    async def _mark_as_victim(self, victim: Pod, scheduler_name: str) -> None:
        condition = {
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "PreemptionByScheduler",
            "message": f"{scheduler_name}: preempting to accommodate a higher priority pod",
            "lastTransitionTime": timestamp(datetime.now(UTC)),
        }
        path = POD.path(victim.namespace, victim.name, "status")

        async def mark(annotations: Mapping[str, None]) -> None:
            body = {
                "metadata": {"uid": victim.uid, "annotations": annotations},
                "status": {"conditions": [condition]},
            }
            await self._api.call("PATCH", path, body, content_type=STRATEGIC_PATCH, retries=2)

        try:
            await mark({})
        except ApiError as error:  # It may be for the annotations that we once gave the victim.
            current = await self.fetch(victim) if error.is_refusal else None
            if current is None or not (ours := removal(current.annotations)):
                raise
            await mark(ours)

    def _is_news(self, decision: Decision) -> bool:
        recorded = recorded_causes(decision.pod.annotations)
        if not recorded and (self._limits.mode == "off" or self._accepted.get(decision.pod.uid) == "none"):
            return False  # There are no results to renew.
        return recorded != digest_of_causes(decision)

    def _are_counts_due(self, pod: Pod) -> bool:
        """A pod without results costs what it would under kube-scheduler, so its message is kept exact."""
        if not recorded_causes(pod.annotations):
            return True
        is_affordable = (
            size_of(pod.annotations) <= self.budgets.etcd.room(pod.uid, is_failure=True)["compact"]
        )
        return is_affordable and self._rewrites.are_counts_due(pod.uid)

    async def _dry_run_patch(self, pod: Pod, annotations: Mapping[str, str | None]) -> None:
        body = {"metadata": {"uid": pod.uid, "annotations": annotations}}
        path = POD.path(pod.namespace, pod.name, "status")
        await self._api.call("PATCH", path, body, params={"dryRun": "All"}, content_type=STRATEGIC_PATCH)

    async def _patch(
        self,
        pod: Pod,
        annotations: Mapping[str, str | None],
        status: Mapping[str, Any] = {},
        before_try: Callable[[], None] | None = None,
    ) -> Pod:
        metadata = {"uid": pod.uid, "resourceVersion": pod.version, "annotations": annotations}
        body = {"metadata": metadata, "status": status}
        path = POD.path(pod.namespace, pod.name, "status")
        raw = await self._api.call("PATCH", path, body, content_type=STRATEGIC_PATCH, before_try=before_try)
        return decode_pod(raw, self._cluster.features)

    async def _write(
        self,
        decision: Decision,
        pod: Pod,
        send: Callable[[Pod, Draft], Awaitable[None]],
        slot: Slot | None,
        *,
        node: str = "",
        renew: bool = True,
        may_be_bound: bool = False,
        dry_run: _DryRun | None = None,
    ) -> None:
        """Every write names the version that it was made for, so none lands on a pod that has moved on.

        After a conflict or a lost answer the pod is read again, for however long the server is away:
        until then nobody knows whether it is bound.
        """
        drafts = Drafts(decision, self._limits, self._accepted.get(pod.uid, "full"), renew=renew)
        setbacks, refusal = count(1), None
        while True:
            existing = pod.annotations
            draft = drafts.best(existing, self.budgets.rooms(pod.uid, existing, node))
            if draft is None:
                assert refusal is not None
                raise refusal
            if draft.annotations is not None and draft.detail != "none":
                self.budgets.promise(pod.uid, existing | draft.annotations.values, node)
            try:
                await send(pod, draft)
                break
            except Exception as error:
                self.budgets.etcd.cancel(pod.uid)
                if not isinstance(error, ApiError):
                    raise
                if error.is_refusal:
                    refusal = error
                    drafts.refuse(draft)
                if error.is_refusal and error.status != 422:  # 422 is also the answer to a wrong UID.
                    continue
                if not (error.is_refusal or error.transient or error.status in (404, 409)):
                    raise
                tries = 0 if error.is_refusal else next(setbacks)
                if error.transient:
                    if slot is not None:
                        slot.release()
                    await asyncio.sleep(backoff(tries))
                pod = await self._read_again(pod, may_be_bound)
                if tries == _TRIES:
                    if not (
                        error.transient and await _is_the_cause(draft, pod, dry_run or self._dry_run_patch)
                    ):
                        raise
                    setbacks, refusal = count(_TRIES), error
                    drafts.refuse(draft)
        self._note_written(pod, draft, refusal)

    async def _read_again(self, pod: Pod, may_be_bound: bool) -> Pod:
        while True:
            try:
                current = await self.fetch(pod)
                break
            except ApiError as error:
                if not error.transient:
                    raise
            await asyncio.sleep(1)
        if current is None:
            raise Overtaken(None)
        if not may_be_bound and (current.node_name or current.terminating or current.differs_from(pod)):
            raise Overtaken(current)
        return current

    def _note_written(self, pod: Pod, draft: Draft, refusal: ApiError | None) -> None:
        if refusal is not None:
            log.warning("Annotations were refused", pod=str(pod), kept=draft.detail, error=str(refusal))
            self._metrics.write_errors.labels("annotations").inc()
            if draft.annotations is not None:
                self._accepted[pod.uid] = draft.detail
        if draft.annotations is not None and self._limits.mode != "off":
            self._metrics.annotated(draft.annotations)
            if draft.detail == "none" and draft.annotations.limited_by == "podSize":
                log.warning("The pod's own annotations leave no room for ours", pod=str(pod))
            if draft.annotations.replaced_corrupt_history:
                log.warning("Replaced a corrupt result-history", pod=str(pod))


async def _is_the_cause(draft: Draft, pod: Pod, dry_run: _DryRun) -> bool:
    """Tells an outage from a gateway that fails on large requests only. An outage may end at any moment."""

    async def fails(annotations: Mapping[str, str | None]) -> bool:
        try:
            await dry_run(pod, annotations)
        except ApiError:
            return True
        return False

    return draft.detail != "none" and not await fails({}) and await fails(draft.values)


def _must_be_written(decision: Decision) -> bool:
    """What other components act on, or what would mislead if it stayed, is never held back."""
    pod, condition = decision.pod, decision.pod.scheduled
    return (
        condition is None
        or condition.status != "False"
        or condition.reason not in (decision.reason, "Unschedulable")
        or pod.nominated_node != decision.nominated
        or keys.WAITING in pod.annotations
    )
