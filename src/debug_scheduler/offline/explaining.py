"""Explains a pod of a snapshot, whose manifests say more than the engine keeps."""

from typing import Any

import msgspec

from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.model import kinds
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.offline.admission import admit
from debug_scheduler.offline.schema import Manifest
from debug_scheduler.offline.snapshot import Snapshot
from debug_scheduler.offline.store import changed, clone
from debug_scheduler.offline.values import Invalid
from debug_scheduler.report.explain import Explanation, explain


def explain_in(snapshot: Snapshot, scheduler: Scheduler, manifest: Manifest, **options: Any) -> Explanation:
    """`scheduler` is from `scheduler_of(snapshot, ...)`. The options are those of `explain`."""

    def admits(pod: Manifest) -> bool:
        try:
            admit(clone(changed(pod, metadata={"uid": None})) | {"status": {}}, snapshot.store)
        except Invalid:
            return False
        return True

    return explain(
        scheduler,
        decode_pod(msgspec.json.encode(manifest), whole=True),
        manifest_of=lambda other: snapshot.get(kinds.POD, other.name, other.namespace),
        # A pod that today's rules refuse as it is says nothing about a change to it.
        admits=admits if admits(manifest) else None,
        unseen=snapshot.unseen,
        **options,
    )
