"""Explains a pod of a snapshot, whose manifests say more than the engine keeps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from debug_scheduler.emulation.admission import admit
from debug_scheduler.emulation.quota import Quotas, limits_freed_for
from debug_scheduler.emulation.snapshot import Snapshot
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.errors import UserError
from debug_scheduler.explanation import Explanation, explain
from debug_scheduler.explanation.status import StatusEvidence, explain_departed
from debug_scheduler.manifests.gaps import left_out
from debug_scheduler.manifests.schema import Manifest
from debug_scheduler.manifests.store import (
    Store,
    changed,
    clone,
    controller_of,
    is_emulated,
    is_from_cluster,
    key_of,
)
from debug_scheduler.manifests.values import InvalidManifest, suggestion
from debug_scheduler.model import kinds
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.model.words import listed


@dataclass
class _Admission:
    store: Store
    namespace: str

    def __call__(self, pod: Manifest, others: Sequence[Manifest] = ()) -> Manifest | None:
        store = self.store
        if read := [each for each in others if kinds.BY_NAME[each["kind"]] in kinds.SUPPORTING]:
            store = store.copy()
            for each in read:
                store.put(each)
        made: Manifest = clone(changed(pod, metadata={"uid": None})) | {"status": {}}
        try:
            admit(made, store)
        except InvalidManifest:
            return None
        return pod | {"spec": made["spec"]}

    @cached_property
    def _quotas(self) -> Quotas:
        def pods() -> Iterator[Manifest]:
            yield from (each for each in self.store.all(kinds.POD) if key_of(each)[0] == self.namespace)

        return Quotas(self.store, self.namespace, pods())

    def quota(self) -> Quotas:
        return self._quotas.copy()

    def limits_freed_for(self, new: Manifest) -> list[Manifest]:
        return limits_freed_for(self.store, new)


def explain_in(
    snapshot: Snapshot,
    scheduler: Scheduler,
    manifest: Manifest,
    *,
    is_rehearsed: bool = False,
    **options: Any,
) -> Explanation:
    """`scheduler` is from `scheduler_of(snapshot, ...)`. The options are those of `explain`.

    After a rehearsal, the caller says which pods are hypothetical.
    """
    admission = _Admission(snapshot.store, key_of(manifest)[0])
    unchecked = left_out(snapshot.store, manifest)
    result = explain(
        scheduler,
        decode_pod(msgspec.json.encode(manifest), scheduler.cluster.features, whole=True),
        objects=snapshot.store,
        taken_at=snapshot.taken_at,
        # A pod that today's rules refuse as it is says nothing about a change to it.
        admit=admission if admission(manifest) else None,
        unseen=(*snapshot.store.unseen, *unchecked.values()),
        **options,
    )
    for what, gap in unchecked.items():
        result.verdict += f" Its {what} were not checked: {gap.why}."
    if absent := scheduler.settings.left_out_for(manifest["spec"].get("schedulerName", "")):
        result.verdict += f" Not checked: {listed(absent)}."
    if not is_rehearsed and is_invented(snapshot.store, manifest):
        result.verdict = f"No such pod exists in the cluster. If its workload made one: {result.verdict}"
    return result


def is_invented(store: Store, pod: Manifest) -> bool:
    """Whether it was made here for a workload of a real cluster, where it has no such pod."""
    owner: Manifest | None = pod if is_emulated(store, pod) else None
    for _ in range(2):  # A ReplicaSet, and then its Deployment.
        kind, name = (owner and controller_of(owner)) or ("", "")
        owner = store.get(kinds.BY_NAME[kind], name, key_of(pod)[0]) if kind in kinds.BY_NAME else None
        if owner and is_from_cluster(owner):
            return True
    return False


def explain_if_deleted(
    snapshot: Snapshot, name: str, namespace: str | None, *, or_elsewhere: bool
) -> Explanation | None:
    """For a pod that is gone, while its Events say who removed it. The arguments are as for `find_pod`."""
    if namespace and snapshot.get("Pod", name, namespace):
        return None
    if or_elsewhere and any(pod["metadata"]["name"] == name for pod in snapshot.all("Pod")):
        return None
    evidence = StatusEvidence(snapshot.store, snapshot.taken_at)
    result = explain_departed(name, namespace, evidence) if namespace else None
    return result or (explain_departed(name, None, evidence) if or_elsewhere else None)


def find_pod(snapshot: Snapshot, name: str, namespace: str | None, *, or_elsewhere: bool) -> Manifest:
    """With `or_elsewhere`, the only pod of that name will do, whatever its namespace."""
    if namespace and (found := snapshot.get("Pod", name, namespace)):
        return found
    pods = {f"{p['metadata']['namespace']}/{p['metadata']['name']}": p for p in snapshot.all("Pod")}
    namesakes = [key for key in pods if key.partition("/")[2] == name]
    if len(namesakes) == 1 and or_elsewhere:
        return pods[namesakes[0]]
    missing = f"no pod {name} in namespace {namespace}" if namespace else f"no pod {name}"
    if namesakes:
        problem = f"several pods are called {name}" if or_elsewhere else missing
        raise UserError(f"{problem}; did you mean {' or '.join(namesakes[:5])}?")
    if hidden := [gap.why for gap in snapshot.store.unseen if gap.kind == "Pod"]:
        raise UserError(f"cannot find pod {f'{namespace}/' if namespace else ''}{name}: {hidden[0]}")
    names = [key.partition("/")[2] for key in pods if not namespace or key.startswith(f"{namespace}/")]
    longer = [each for each in names if each.startswith(f"{name}-")]
    raise UserError(missing + (f"; did you mean {longer[0]}?" if longer else suggestion(name, names[:2000])))
