"""What a snapshot keeps of an object, with notes that stand in for what it leaves out."""

import msgspec

from debug_scheduler.documents.secrets import public_annotations
from debug_scheduler.model import kinds
from debug_scheduler.model.well_known import KIND_PROVIDER
from debug_scheduler.objects.merging import applied_fields, fields_of, intersection
from debug_scheduler.objects.schema import (
    APPLIED_FIELDS,
    POD_SECURITY_VIOLATIONS,
    TEMPLATE_DIGEST,
    Manifest,
    scrubbed,
)
from debug_scheduler.objects.states import is_active
from debug_scheduler.objects.store import Store, controller_of, is_from_cluster
from debug_scheduler.objects.templates import digest_of
from debug_scheduler.simulator.admission.pod_security import violations_of_running
from debug_scheduler.workloads.registry import type_named


def exported(store: Store, manifest: Manifest, results: bool, prefixes: tuple[str, ...]) -> Manifest:
    """Another scheduler's result annotations may name an extender by its whole URL."""
    kept = scrubbed(manifest, results=results, prefixes=prefixes)
    if str(manifest.get("spec", {}).get("providerID")).startswith(
        KIND_PROVIDER
    ):  # A cloud's names an account.
        kept["spec"]["providerID"] = KIND_PROVIDER
    notes, workload = {}, type_named(manifest["kind"])
    if workload and workload.HAS_TEMPLATE_DIGEST and "spec" in manifest and (digest := digest_of(manifest)):
        notes[TEMPLATE_DIGEST] = digest
    if is_from_cluster(manifest) and not controller_of(manifest):
        applied = applied_fields(manifest, is_stripped=store.is_stripped)
        # The names of the fields that are left out, such as variables', stay out too.
        if applied or (workload and applied is not None):
            fields = intersection(applied, fields_of(kept))
            notes[APPLIED_FIELDS] = msgspec.json.encode(fields, order="sorted").decode()
    is_pod = manifest["kind"] == "Pod" and is_from_cluster(manifest) and is_active(manifest)
    if is_pod and (broken := violations_of_running(store, manifest)):
        notes[POD_SECURITY_VIOLATIONS] = "; ".join(broken)
    if annotations := kept["metadata"].get("annotations", {}):
        annotations = public_annotations(annotations)
    if annotations or notes:
        kept["metadata"] = kept["metadata"] | {"annotations": annotations | notes}
    return kept | {"kind": kinds.BY_NAME[kept["kind"]].bare}
