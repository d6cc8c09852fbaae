"""Which pods and lesser workloads belong to which workload."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

import msgspec

from debug_scheduler.framework.objects import Manifest, NodeAgent, OwningWorkload
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.pod import Pod
from debug_scheduler.objects.states import finished, is_active
from debug_scheduler.objects.store import Ref, Store, controller_of
from debug_scheduler.objects.views import label_test
from debug_scheduler.workloads.other_owner import OtherOwner, owners_of
from debug_scheduler.workloads.registry import TYPES, type_named, workloads_in
from debug_scheduler.workloads.workload import Workload

# A dump may leave these out, and hold both their owners and their pods.
_BETWEEN = {each.CHILD.name for each in TYPES.values() if each.CHILD and each.ROLLS_OUT}
_NAMED_BY_LABEL = {
    each.CHILD.name: [(each.KIND.name, each.CHILD_LABEL)]
    for each in TYPES.values()
    if each.CHILD and each.CHILD_LABEL
}


class Ownership:
    """The store must not change afterwards."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._workloads = {each.ref: each for each in workloads_in(store) if "spec" in each.manifest}
        for ref, each in self._workloads.items():
            if source := self.workload(each.template_source):
                self._workloads[ref] = each.with_source(source.manifest)
        self._parents: dict[Ref, Ref] = {}
        self._children: dict[Ref, list[Workload]] = defaultdict(list)
        self._selectors: dict[str, list[tuple[Workload, Callable[[Manifest], bool]]]] = {}
        for ref, workload in self._workloads.items():
            if parent := self._parent_of_workload(workload):
                self._parents[ref] = parent
                self._children[parent].append(workload)

    @cached_property
    def _pods(self) -> dict[Ref | None, list[Manifest]]:
        by_parent = defaultdict(list)
        for pod in self._store.all(kinds.POD):
            by_parent[self._parent_of_pod(pod)].append(pod)
        return by_parent

    @cached_property
    def pods_by_maker(self) -> dict[Ref, list[Manifest]]:
        """Holds every pod that has an owner, and has not finished."""
        found: dict[Ref, list[Manifest]] = defaultdict(list)
        for parent, pods in self._pods.items():
            if parent:
                found[self._maker_above(parent)] += (pod for pod in pods if not finished(pod))
        return dict(found)

    def get(self, kind: Kind, name: str, namespace: str = "") -> Manifest | None:
        return self._store.get(kind, name, namespace)

    def all(self, kind: Kind) -> Collection[Manifest]:
        return self._store.all(kind)

    def has_all(self, kind: Kind, namespace: str = "") -> bool:
        return self._store.has_all(kind, namespace)

    def workload(self, ref: Ref | None) -> Workload | None:
        return self._workloads.get(ref) if ref else None

    def top_workloads(self) -> Iterator[Workload]:
        return (each for ref, each in self._workloads.items() if ref not in self._parents)

    def makers(self) -> Iterator[Workload]:
        """Yields the workloads whose controllers keep pods, as `maker` names them."""
        for ref, each in self._workloads.items():
            if (
                self._makes_pods(each)
                and each.template
                and not each.is_terminating
                and self._maker_above(ref) == ref
            ):
                yield each

    def parent(self, manifest: Manifest) -> Ref | None:
        return (
            self._parent_of_pod(manifest)
            if manifest["kind"] == "Pod"
            else self._parents.get(Ref.of(manifest))
        )

    def top(self, manifest: Manifest) -> Ref:
        """Returns what the user edits. A pod that nothing controls is its own."""
        ref = self.parent(manifest) or Ref.of(manifest)
        while ref in self._parents:
            ref = self._parents[ref]
        return ref

    def top_manifest(self, ref: Ref) -> Manifest | None:
        """Returns the workload that the user edits, unless an operator controls it in turn."""
        workload = self.workload(ref)
        top = workload and self.workload(self.top(workload.manifest))
        return top.manifest if top else None

    def maker(self, manifest: Manifest) -> Ref:
        """Returns what would replace a pod, such as its ReplicaSet's Deployment. A bare pod is its own."""
        parent = self._parent_of_pod(manifest) if manifest["kind"] == "Pod" else None
        return self._maker_above(parent or Ref.of(manifest))

    def children(self, workload: Workload) -> list[Workload]:
        return self._children.get(workload.ref, [])

    def own_pods(self, workload: Workload) -> list[Manifest]:
        """Returns its pods without those of its children."""
        return self._pods.get(workload.ref, [])

    def pods(self, workload: Workload) -> list[Manifest]:
        if isinstance(workload, OtherOwner):
            pods = self._store.all_in(kinds.POD, workload.namespace)
            return [pod for pod in pods if workload.ref in owners_of(self._store, pod)]
        return [
            *(pod for child in self.children(workload) for pod in self.pods(child)),
            *self.own_pods(workload),
        ]

    def workload_of(self, pod: Pod) -> OwningWorkload | None:
        owners = [msgspec.to_builtins(pod.controller)] if pod.controller else []
        metadata = {
            "name": pod.name,
            "namespace": pod.namespace,
            "labels": pod.labels,
            "ownerReferences": owners,
        }
        outline = {"kind": "Pod", "metadata": metadata}
        maker, top = self.workload(self.maker(outline)), self.workload(self.top(outline))
        if not (maker and top and top.template.get("spec") and top.IS_EDITABLE) or top.template_source:
            return None
        return OwningWorkload(top.manifest, top.template, pod, list(filter(is_active, self.pods(maker))))

    @cached_property
    def node_agents(self) -> list[NodeAgent]:
        found = (
            each.as_agent(self.own_pods(each), self._store.features) for each in self._workloads.values()
        )
        return [each for each in found if each]

    def _makes_pods(self, workload: Workload) -> bool:
        """An operator's Jobs and StatefulSets keep their own pods, unless the files ask it for others."""
        if workload.IS_EDITABLE or workload.ref not in self._children:
            return workload.MAKES_PODS
        before = self._store.earlier.get(workload.ref)
        return bool(before and workload.wants_other_pods(type(workload)(before)))

    def _maker_above(self, ref: Ref) -> Ref:
        while (parent := self._parents.get(ref)) and self._makes_pods(self._workloads[parent]):
            ref = parent
        return ref

    def _selecting(self, manifest: Manifest) -> Iterator[Workload]:
        namespace = manifest["metadata"]["namespace"]
        if not self._selectors:
            # A ReplicaSet adopts a pod before its Deployment does.
            for each in sorted(self._workloads.values(), key=lambda each: each.CHILD is not None):
                if any(each.selector.values()):
                    self._selectors.setdefault(each.namespace, []).append((each, label_test(each.selector)))
        return (each for each, selects in self._selectors.get(namespace, ()) if selects(manifest))

    def _parent_of_workload(self, workload: Workload) -> Ref | None:
        for kind, label in _NAMED_BY_LABEL.get(workload.kind, ()):
            if (named := Ref(kind, workload.namespace, workload.labels.get(label, ""))) in self._workloads:
                return named
        if owner := controller_of(workload.manifest):
            known = type_named(owner.kind)
            return owner if known and known.CHILD is workload.KIND and owner in self._workloads else None
        adopters = self._selecting(workload.manifest) if workload.kind in _BETWEEN else ()
        return next((each.ref for each in adopters if each.CHILD is workload.KIND), None)

    def _parent_of_pod(self, pod: Manifest) -> Ref | None:
        owner = controller_of(pod)
        if owner and owner.kind == "Node":  # It is a static pod.
            return None
        if owner and (owner.kind not in _BETWEEN or owner in self._workloads):
            return owner
        return next((each.ref for each in self._selecting(pod) if each.may_adopt(pod, owner)), owner)
