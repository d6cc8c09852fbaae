"""Gives each pod a UID of its own."""

from collections import Counter

from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Store, changed, clone, key_of, stable_uid


def separate_uids(store: Store) -> None:
    """An anonymised dump may give all pods the same UID. Each gets its own, also where it is referred to."""
    counts = Counter(pod["metadata"]["uid"] for pod in store.all(kinds.POD))
    renamed: dict[tuple[str, str, str], str] = {}
    for pod in [each for each in store.all(kinds.POD) if counts[each["metadata"]["uid"]] > 1]:
        identity = (*key_of(pod), pod["metadata"]["uid"])
        renamed[identity] = stable_uid("Pod", *identity)
        store.put(changed(pod, metadata={"uid": renamed[identity]}))
    if not renamed:
        return
    for kind in (kinds.VOLUME_CLAIM, kinds.RESOURCE_CLAIM, kinds.EVENT):
        for manifest in map(clone, list(store.all(kind))):
            for reference in _references(manifest):
                namespace = reference.get("namespace", manifest["metadata"]["namespace"])
                if uid := renamed.get((namespace, reference.get("name", ""), reference.get("uid", ""))):
                    reference["uid"] = uid
            store.put(manifest)


def _references(manifest: Manifest) -> list[Manifest]:
    return [
        *manifest["metadata"].get("ownerReferences", ()),
        *manifest.get("status", {}).get("reservedFor", ()),
        *(manifest[field] for field in ("involvedObject", "related") if field in manifest),
    ]
