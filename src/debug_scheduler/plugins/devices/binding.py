"""PreBind: writes each claim's finalizer, allocation and reservation, or takes them all back."""

import contextlib
from dataclasses import dataclass
from functools import partial

import msgspec

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.framework.cycle import ExpectedError
from debug_scheduler.framework.effects import Conflict, MergePatch, Remote, Write
from debug_scheduler.model import kinds
from debug_scheduler.model.device_claims import Allocation, ResourceClaim
from debug_scheduler.model.devices import Json
from debug_scheduler.model.durations import timestamp
from debug_scheduler.model.features import Features
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.protobuf import field
from debug_scheduler.model.records import is_newer
from debug_scheduler.plugins.devices.conditions import wait_for_devices
from debug_scheduler.plugins.devices.double_booking import given_twice
from debug_scheduler.plugins.devices.ledger import Ledger, Promise

FINALIZER = "resource.kubernetes.io/delete-protection"
DEALLOCATED: Json = {"allocation": None, "reservedFor": None, "devices": None}
# A conflict means that another writer got through, and a claim has at most 256 consumers.
_MOST_TRIES = 300
CACHE_PATIENCE = 30.0
# Protobuf field numbers: of a claim, its metadata, its status, and a consumer.
_METADATA, _STATUS = 1, 3
_VERSION, _FINALIZERS = 6, 14
_RESERVED_FOR = 2
_RESOURCE, _NAME, _UID = 3, 4, 5

_decode = msgspec.json.Decoder(ResourceClaim).decode


def status_patch(claim: ResourceClaim, status: Json) -> MergePatch:
    body = {"metadata": {"resourceVersion": claim.metadata.resource_version}, "status": status}
    return MergePatch(kinds.RESOURCE_CLAIM, *claim.key, body, "status")


def _finalizer_patch(claim: ResourceClaim) -> MergePatch:
    version = claim.metadata.resource_version
    metadata = {"resourceVersion": version, "finalizers": [*claim.metadata.finalizers, FINALIZER]}
    fields = field(_METADATA, field(_VERSION, version), field(_FINALIZERS, FINALIZER))
    return MergePatch(kinds.RESOURCE_CLAIM, *claim.key, {"metadata": metadata}, as_protobuf=fields)


def _reservation_patch(claim: ResourceClaim, pod: Pod, allocation: Json | None) -> MergePatch:
    status = {
        "reservedFor": [*claim.status.reserved_for, {"resource": "pods", "name": pod.name, "uid": pod.uid}]
    }
    if allocation is not None:
        return status_patch(claim, {**status, "allocation": allocation})
    consumer = field(_RESERVED_FOR, field(_RESOURCE, "pods"), field(_NAME, pod.name), field(_UID, pod.uid))
    fields = field(_METADATA, field(_VERSION, claim.metadata.resource_version)) + field(_STATUS, consumer)
    return status_patch(claim, status)._replace(as_protobuf=fields)


class ClaimWriter:
    """For one claim of one pod. Pods that share a promise each try to write it, and the first one wins."""

    def __init__(
        self,
        cluster: Cluster,
        pod: Pod,
        claim: ResourceClaim,
        expected: Allocation,
        promise: Promise | None,
        features: Features,
    ) -> None:
        self._cluster, self._pod, self._claim = cluster, pod, claim
        self._expected, self._promise, self._features = expected, promise, features
        self._touched = False

    async def write(self, remote: Remote) -> ResourceClaim:
        claim = await remote.read(self._cached) or self._claim
        for _ in range(_MOST_TRIES):
            try:
                return await self._try_write(remote, claim)
            except Conflict:
                claim = await self._fetch(remote)
        raise ExpectedError(f"add reservation to claim {claim}: it keeps changing")

    def undoing(self) -> tuple[Write, ...]:
        """For when the pod is not bound after all. An ordinary claim stays usable by its next attempt."""
        return ()

    async def undo(self, remote: Remote, *, deallocate: bool) -> None:
        """Also after a write that failed, since it may have arrived all the same."""
        for _ in range(_MOST_TRIES if self._touched or not deallocate else 0):
            claim = await self._fetch(remote)
            if self._pod.uid not in claim.consumers:
                return
            await self._note_written(remote, claim)
            others = [entry for entry in claim.status.reserved_for if entry.get("uid") != self._pod.uid]
            is_ours_alone = self._promise is not None and not others
            status = DEALLOCATED if deallocate and is_ours_alone else {"reservedFor": others}
            with contextlib.suppress(Conflict):
                await remote.patch(status_patch(claim, status))
                return

    async def _try_write(self, remote: Remote, claim: ResourceClaim) -> ResourceClaim:
        if claim.metadata.deletion_timestamp or claim.metadata.uid != self._claim.metadata.uid:
            raise ExpectedError(f"claim {claim} got deleted in the meantime")
        allocation = None
        if claim.status.allocation is None:
            allocation = await self._standing_promise(remote, claim)
            await self._check_devices(remote, claim)
            if self._features.device_binding_conditions:
                allocation = allocation | {"allocationTimestamp": timestamp()}
            if FINALIZER not in claim.metadata.finalizers:
                claim = _decode(await remote.patch(_finalizer_patch(claim)))
        elif claim.status.allocation.essence != self._expected.essence:
            raise ExpectedError(f"claim {claim} got allocated elsewhere in the meantime")
        if self._pod.uid not in claim.consumers:
            self._touched = True
            claim = _decode(await remote.patch(_reservation_patch(claim, self._pod, allocation)))
        await self._note_written(remote, claim)
        if allocation is not None:
            # A cache that shows our allocation shows every earlier one, whichever scheduler made it.
            await remote.wait_until(partial(self._has_caught_up, claim), CACHE_PATIENCE)
            await self._check_devices(remote, claim)
        return claim

    async def _check_devices(self, remote: Remote, claim: ResourceClaim) -> None:
        if problem := await remote.read(
            lambda: given_twice(self._cluster, self._pod, [claim], self._features)
        ):
            raise ExpectedError(problem)

    def _has_caught_up(self, claim: ResourceClaim) -> bool:
        cached, version = self._cached(), claim.metadata.resource_version
        return cached is None or not is_newer(version, cached.metadata.resource_version)

    async def _standing_promise(self, remote: Remote, claim: ResourceClaim) -> Json:
        """Only a cache that has reached this version can say that the devices are still set aside."""

        def stands() -> bool:
            return Ledger.of(self._cluster).promises.get(claim.metadata.uid) is self._promise

        has_caught_up = partial(self._has_caught_up, claim)
        if self._promise is not None and await remote.wait_until(has_caught_up, CACHE_PATIENCE):
            if await remote.read(stands):
                return self._promise.body
            cached = await remote.read(self._cached)
            if cached is not None and cached.status.allocation is not None:
                raise Conflict
        raise ExpectedError(f"claim {claim} got deallocated in the meantime")

    async def _note_written(self, remote: Remote, claim: ResourceClaim) -> None:
        if self._promise is not None:
            await remote.read(lambda: Ledger.of(self._cluster).note_written(claim))

    async def _fetch(self, remote: Remote) -> ResourceClaim:
        return _decode(await remote.get(kinds.RESOURCE_CLAIM, *self._claim.key))

    def _cached(self) -> ResourceClaim | None:
        return self._cluster.records(ResourceClaim).get(self._claim.key)


@dataclass(slots=True)
class DeviceReservation:
    """All the claims of a pod that has a node."""

    cluster: Cluster
    pod: Pod
    node: str
    writers: list[ClaimWriter]
    patience: float | None  # For binding conditions. None if they are ignored.

    async def carry_out(self, remote: Remote) -> None:
        await remote.read(partial(self._mark, True))
        try:
            claims = [await writer.write(remote) for writer in self.writers]
        except Exception:
            await self._undo(remote, deallocate=True)
            raise
        await remote.read(partial(self._mark, False))
        if self.patience is not None and (
            problem := await wait_for_devices(self.cluster, claims, self.node, self.patience, remote)
        ):
            # The next attempt deallocates the claim that failed, unless another pod still has it.
            await self._undo(remote, deallocate=False)
            raise ExpectedError(problem)

    def _mark(self, writing: bool) -> None:
        ledger = Ledger.of(self.cluster)
        (ledger.writers.add if writing else ledger.writers.discard)(self.pod.uid)

    async def _undo(self, remote: Remote, *, deallocate: bool) -> None:
        for writer in self.writers:
            # The first error is the one to report. What is left stays usable by this pod's next attempt.
            with contextlib.suppress(Exception):
                await writer.undo(remote, deallocate=deallocate)
