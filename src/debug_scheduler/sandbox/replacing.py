"""Makes an object anew, by the steps that `explanation.fixes.replacing` gives."""

import asyncio
import time
from collections.abc import Mapping

from debug_scheduler.explanation.fixes.replacing import OVER_QUOTA, WAITING_FOR_QUOTA, keeps_its_pods
from debug_scheduler.kube.api import Api, ApiError
from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import Checker, Manifest
from debug_scheduler.objects.store import Store, changed
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.sandbox.removing import remove_and_wait
from debug_scheduler.sandbox.targets import EditTarget, manifests
from debug_scheduler.simulator.admission.quota import limits_freed_for

_CREATING_SECONDS = 60
_READ_BY_ADMISSION = (
    kinds.RESOURCE_QUOTA,
    kinds.LIMIT_RANGE,
    kinds.PRIORITY_CLASS,
    kinds.RUNTIME_CLASS,
    kinds.STORAGE_CLASS,
)


async def replace(api: Api, target: EditTarget, new: Manifest, params: Mapping[str, str]) -> None:
    """Raises the API server's refusal of `new`, if there is one, before anything is deleted."""
    collection = target.kind.path(target.namespace)
    try:
        await api.call("POST", collection, new, params={**params, "dryRun": "All"})
    except ApiError as error:
        if error.reason != "AlreadyExists":
            await _check_that_deletion_makes_room(api, target, new, error)
    await remove_and_wait(api, target, orphans=keeps_its_pods(target.kind.name))
    deadline = time.monotonic() + _CREATING_SECONDS
    while True:
        try:
            await api.call("POST", collection, new, params=params)
            return
        except ApiError as error:
            if not (error.transient or OVER_QUOTA in error.message) or time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.2)


async def _check_that_deletion_makes_room(
    api: Api, target: EditTarget, new: Manifest, refusal: ApiError
) -> None:
    if OVER_QUOTA not in refusal.message or not await _frees_enough(api, target, new):
        raise refusal
    if [each async for each in api.list_all(kinds.EVENT, target.namespace, WAITING_FOR_QUOTA)]:
        why = (
            f"Deleting {target} would make room, but a controller in the namespace has also been refused"
            " a pod, and could take that room first. Nothing was changed. Raise the quota, and save again."
        )
        raise ApiError(refusal.status, refusal.reason, f"{refusal.message}\n{why}")


async def _frees_enough(api: Api, target: EditTarget, new: Manifest) -> bool:
    store = Store()
    for kind in (*_READ_BY_ADMISSION, target.kind):
        for each in await manifests(api, kind, target.namespace if kind.namespaced else ""):
            store.put(each)
    try:
        checked, _ = Checker().check(new, target.kind.name)
    except InvalidManifest:
        return False
    return bool(limits_freed_for(store, changed(checked, metadata={"namespace": target.namespace})))
