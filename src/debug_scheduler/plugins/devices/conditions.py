"""Binding conditions: a pod is bound only once its devices' drivers say that they are ready."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.documents.secrets import public_message
from debug_scheduler.framework.effects import Remote
from debug_scheduler.model.device_claims import AllocatedDevice, ResourceClaim
from debug_scheduler.model.pod import Condition
from debug_scheduler.model.records import is_newer
from debug_scheduler.model.words import listed


def _awaited(claim: ResourceClaim) -> Iterator[tuple[AllocatedDevice, dict[str, Condition]]]:
    """Each device that has binding conditions, with the conditions that are true of it."""
    allocation = claim.status.allocation
    for result in allocation.devices.results if allocation else ():
        if result.binding_conditions:
            reported = next((each.conditions for each in claim.status.devices if each.id == result.id), None)
            yield result, {each.type: each for each in reported or () if each.status == "True"}


def pending(claim: ResourceClaim) -> list[str]:
    return [
        f"{name} on device {result.id}"
        for result, true in _awaited(claim)
        for name in result.binding_conditions
        if name not in true
    ]


def failure(claim: ResourceClaim) -> Condition | None:
    failed = (
        true.get(name) for result, true in _awaited(claim) for name in result.binding_failure_conditions
    )
    return next(filter(None, failed), None)


def seconds_left(claim: ResourceClaim, timeout: float, now: str | None = None) -> float:
    allocation = claim.status.allocation
    if allocation is None or allocation.allocation_timestamp is None:
        return timeout
    moment = datetime.fromisoformat(now).astimezone(UTC) if now else datetime.now(UTC)
    return timeout - (moment - datetime.fromisoformat(allocation.allocation_timestamp)).total_seconds()


def is_given_up(claim: ResourceClaim, timeout: float, cluster: Cluster) -> bool:
    return bool(failure(claim) or (pending(claim) and seconds_left(claim, timeout, cluster.taken_at) < 0))


async def wait_for_devices(
    cluster: Cluster, claims: Sequence[ResourceClaim], node: str, timeout: float, remote: Remote
) -> str:
    """`claims` are as PreBind wrote them. Returns why the pod cannot be bound, or "" once it can."""
    written = [claim for claim in claims if any(_awaited(claim))]
    if not written:
        return ""
    remote.tell("BindingConditionsPending", f"waiting for binding conditions for device on node {node}")
    waiting, problem = written, ""

    def look() -> bool:
        """True once there is news."""
        nonlocal waiting, problem
        before, now = len(waiting), [_latest(cluster, claim) for claim in written]
        problem = next(filter(None, map(_problem, written, now)), "")
        waiting = [claim for claim in now if claim is not None and pending(claim)]
        return bool(problem) or len(waiting) != before

    await remote.read(look)
    while waiting and not problem:
        first = min(waiting, key=lambda claim: seconds_left(claim, timeout))
        what = listed([each for claim in waiting for each in pending(claim)])
        if not await remote.wait_until(look, seconds_left(first, timeout), what):
            return f"device binding timeout: claim={first.metadata.name}"
    return problem


def _latest(cluster: Cluster, written: ResourceClaim) -> ResourceClaim | None:
    cached = cluster.records(ResourceClaim).get(written.key)
    is_behind = cached is not None and is_newer(
        written.metadata.resource_version, cached.metadata.resource_version
    )
    return written if is_behind else cached


def _problem(written: ResourceClaim, claim: ResourceClaim | None) -> str:
    if claim is None or claim.metadata.uid != written.metadata.uid:
        return f"claim {written} got deleted in the meantime"
    if claim.status.allocation != written.status.allocation:
        return f"claim {written} got deallocated in the meantime"
    if failed := failure(claim):
        name, message = claim.metadata.name, json.dumps(public_message(failed.message), ensure_ascii=False)
        return f"device binding failed: claim={name}, reason={failed.reason}, message={message}"
    return ""
