"""The budgets that every write of annotations must keep to: that of etcd, and that of the pod's node."""

from collections.abc import Mapping

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.rendering import Limit, Room, SizeLimits, size_of
from debug_scheduler.live.writing.etcd_budget import EtcdBudget
from debug_scheduler.live.writing.node_budget import NodeBudgets
from debug_scheduler.model.manifest_parts import annotations_of
from debug_scheduler.model.pod import Pod


class Budgets:
    def __init__(self, limits: SizeLimits) -> None:
        self.etcd, self.nodes = EtcdBudget(limits.etcd), NodeBudgets(limits)

    def rooms(self, uid: str, existing: Mapping[str, str], node: str) -> dict[Limit, Room]:
        """`existing` is what the pod carries now. `node` is empty for a failure."""
        rooms: dict[Limit, Room] = {"etcdBudget": self.etcd.room(uid, is_failure=not node)}
        if node:
            own = size_of({key: value for key, value in existing.items() if not keys.is_result(key)})
            rooms["nodeBudget"] = {detail: room - own for detail, room in self.nodes.room(node, uid).items()}
        return rooms

    def observe(self, pod: Pod, raw: bytes) -> None:
        annotations = annotations_of(raw)
        self.etcd.observe(pod.uid, annotations)
        if pod.node_name:
            self.nodes.observe(pod, annotations)

    def promise(self, uid: str, annotations: Mapping[str, str], node: str) -> None:
        """`annotations` is all that the pod will carry."""
        self.etcd.promise(uid, annotations)
        if node:
            self.nodes.promise(uid, node, size_of(annotations))

    def cancel(self, uid: str) -> None:
        self.etcd.cancel(uid)
        self.nodes.cancel(uid)

    def forget(self, uid: str) -> None:
        self.etcd.forget(uid)
        self.nodes.forget(uid)
