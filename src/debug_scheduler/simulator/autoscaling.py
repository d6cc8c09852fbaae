"""What HorizontalPodAutoscalers do whatever the load: they keep their targets within their bounds."""

from dataclasses import replace

from debug_scheduler.model import kinds
from debug_scheduler.model.words import counted
from debug_scheduler.objects.store import Ref, Source, Store, changed, kind_in
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.registry import as_workload, type_named
from debug_scheduler.workloads.workload import Workload


class Autoscaler(View):
    @property
    def target(self) -> Ref:
        reference = self.spec["scaleTargetRef"]
        return Ref(kind_in(reference), self.namespace, reference["name"])

    @property
    def least(self) -> int:
        return int(self.spec.get("minReplicas", 1))

    @property
    def most(self) -> int:
        return int(self.spec["maxReplicas"])


def autoscalers_in(store: Store) -> dict[Ref, Autoscaler]:
    """Returns each by its target."""
    return {each.target: each for each in map(Autoscaler, store.all(kinds.POD_AUTOSCALER))}


def autoscale(store: Store, *, to_maximum: bool = False) -> None:
    """Changes the store. Unless `to_maximum`, only what the files touch is scaled."""
    earlier, notes = dict(store.earlier), []
    for ref, autoscaler in autoscalers_in(store).items():
        workload = _scalable(store, ref)
        if workload is None or not workload.wanted:  # At 0 replicas, autoscaling is off.
            continue
        if to_maximum:
            replicas = autoscaler.most
        elif Source.FILE in map(store.source, (autoscaler.manifest, workload.manifest)):
            replicas = min(max(workload.wanted, autoscaler.least), autoscaler.most)
        else:
            continue
        if replicas != workload.wanted:
            if store.source(workload.manifest) is not Source.FILE:
                earlier.setdefault(ref, workload.manifest)
            store.put(changed(workload.manifest, spec={"replicas": replicas}))
            bound = "maxReplicas" if replicas > autoscaler.least or to_maximum else "minReplicas"
            notes.append(f"{autoscaler.ref} takes {ref} to {counted(replicas, 'replica')}, its {bound}.")
            if (was := View(earlier.get(ref, {})).spec.get("replicas", 0)) > workload.wanted < replicas:
                notes.append(f"Until that happens, {ref} is down from {was:,} to {workload.wanted:,}.")
    if to_maximum:
        unread = (each for each in autoscalers_in(store) if not type_named(each.kind))
        store.applied = replace(store.applied, unsimulated=(*store.applied.unsimulated, *unread))
    store.earlier, store.applied = earlier, replace(store.applied, notes=(*store.applied.notes, *notes))


def _scalable(store: Store, ref: Ref) -> Workload | None:
    known = type_named(ref.kind)
    manifest = store.get(known.KIND, ref.name, ref.namespace) if known and known.HAS_SCALE else None
    workload = as_workload(manifest) if manifest and "spec" in manifest else None
    return None if workload is None or workload.is_terminating else workload
