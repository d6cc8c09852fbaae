"""The pods that belong with a pod: those that its Services and its controller select."""

from debug_scheduler.cluster.selector_map import SelectorMap
from debug_scheduler.cluster.state import Cluster, Index
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.records import Record, ReplicaSet, ReplicationController, Service, StatefulSet
from debug_scheduler.model.selectors import EVERYTHING, NOTHING, Selector

_CONTROLLERS: dict[tuple[str, str], type[ReplicationController | ReplicaSet | StatefulSet]] = {
    ("v1", "ReplicationController"): ReplicationController,
    ("apps/v1", "ReplicaSet"): ReplicaSet,
    ("apps/v1", "StatefulSet"): StatefulSet,
}


class _Services(Index):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.selectors: SelectorMap[tuple[str, str]] = SelectorMap()

    def record_changed(self, old: Record | None, new: Record | None) -> None:
        if isinstance(old, Service):
            self.selectors.remove(old.key)
        if isinstance(new, Service) and new.spec.selector:
            self.selectors.add(new.key, new.selector)


def services_of(cluster: Cluster, pod: Pod) -> list[Service]:
    """The Services that select the pod, by name."""
    keys = cluster.index(_Services).selectors.matching(pod.labels)
    return [cluster.records(Service)[key] for key in sorted(keys) if key[0] == pod.namespace]


def peer_selector(cluster: Cluster, pod: Pod) -> Selector:
    """Has no requirements if nothing claims the pod."""
    selector = EVERYTHING
    for service in services_of(cluster, pod):
        selector &= service.selector
    owner = pod.controller
    if owner and (record_type := _CONTROLLERS.get((owner.api_version, owner.kind))):
        controller = cluster.get(record_type, owner.name, pod.namespace)
        if controller is not None and controller.selector != NOTHING:
            selector &= controller.selector
    return selector
