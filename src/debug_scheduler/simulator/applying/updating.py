"""What an object of the files becomes when one of its name exists."""

from debug_scheduler.model import kinds
from debug_scheduler.objects.merging import applied_fields, fields_of, merged, union
from debug_scheduler.objects.schema import SNAPSHOT_NOTES, Manifest
from debug_scheduler.objects.states import is_active, node_of
from debug_scheduler.objects.store import Store, annotations_without, changed, clone, is_from_cluster
from debug_scheduler.objects.templates import without_defaults
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.registry import type_named

# Other statuses are counted anew from the pods.
_KEEPING_STATUS = (
    kinds.CRON_JOB, kinds.JOB, kinds.NAMESPACE, kinds.NODE, kinds.POD, kinds.RESOURCE_CLAIM, kinds.VOLUME,
    kinds.VOLUME_CLAIM, kinds.NODE_POOL, kinds.NODE_CLAIM, *kinds.GROUPS, *kinds.QUEUES,
)  # fmt: skip
_CHANGED_BY_HAND = ("replicas", "paused")


def is_update(before: Manifest) -> bool:
    """A pod that does not run is created anew, which is how a fix for it is tried."""
    is_idle_pod = before["kind"] == "Pod" and not (node_of(before) and is_active(before))
    return is_from_cluster(before) and not is_idle_pod


def updated(store: Store, before: Manifest, manifest: Manifest, written: Manifest) -> Manifest:
    """`manifest` is the checked copy of `written`, which still has its nulls."""
    applied = applied_fields(before, is_stripped=store.is_stripped) if is_update(before) else None
    if applied is not None:
        made = merged(before, manifest, union(applied, fields_of(written)))
        return as_not_stored(made, keeps_status="status" in manifest)
    if type_named(manifest["kind"]) and "spec" in manifest:
        kept = {field: View(before).spec[field] for field in _CHANGED_BY_HAND if field in View(before).spec}
        status = {"status": before.get("status", {})} if is_from_cluster(before) else {}
        return as_not_stored(status | manifest | {"spec": kept | manifest["spec"]}, keeps_status=not status)
    return manifest


def as_not_stored(manifest: Manifest, *, keeps_status: bool = False) -> Manifest:
    """Returns a copy of a merged object, or of an API server's answer, that is ready for admission."""
    notes = annotations_without(manifest, SNAPSHOT_NOTES) or None
    made = changed(manifest, metadata={"resourceVersion": None, "managedFields": None, "annotations": notes})
    if not keeps_status and kinds.BY_NAME[manifest["kind"]] not in _KEEPING_STATUS:
        made.pop("status", None)
    return clone(made)


def changes_running_pod(before: Manifest, after: Manifest) -> bool:
    """Whether the update changes what decided the pod's place. The API server refuses that."""

    def deciding(pod: Manifest) -> object:
        spec = pod["spec"]
        sizes = {each["name"]: each.get("resources", {}) for each in spec["containers"]}
        rules = [spec.get(field) for field in ("affinity", "nodeName", "nodeSelector", "priorityClassName")]
        return without_defaults([sizes, *rules])

    return deciding(before) != deciding(after)
