"""Everything that an attempt reads, kept current one change at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from debug_scheduler.cluster.groups import Groups
from debug_scheduler.cluster.journal import Journal, Undo
from debug_scheduler.cluster.nodes import NodeTable
from debug_scheduler.cluster.nominees import Nominees
from debug_scheduler.model import kinds
from debug_scheduler.model.decode import decode_record
from debug_scheduler.model.features import Features
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.node import Node, decode_node
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod, decoded_again
from debug_scheduler.model.records import Key, Namespace, Record
from debug_scheduler.model.selectors import Labels

R = TypeVar("R", bound=Record)
I = TypeVar("I", bound="Index")  # noqa: E741


class Change(NamedTuple):
    """`old` is None for an addition and `new` for a deletion. Pods here always have a node."""

    kind: Kind
    old: Any
    new: Any


class Index:
    """Derived state that follows the cluster. `Cluster.index` makes one on first use and replays the present.

    A row's pods are always removed before its node is. A pod is reported again only if its footprint changed.
    A change that is undone is reported in reverse. If that would not leave the index as it was, the index
    adds its own step to `Cluster.journal`, which then runs after that report.
    """

    def __init__(self, cluster: "Cluster") -> None:
        self.cluster = cluster

    def pod_changed(self, row: int, pod: Pod, sign: int) -> None:
        """`sign` is 1 when the pod arrives on the row, and -1 when it leaves."""

    def pod_gone(self, pod: Pod) -> None:
        """The pod has really left the cluster: not for an edit, nor with its node, nor in a hypothesis."""

    def node_changed(self, row: int, old: Node | None, new: Node | None) -> None:
        """The row has a new version of its node, or a node has entered or left it."""

    def record_changed(self, old: Record | None, new: Record | None) -> None:
        """An object of any other kind has changed."""

    def features_changed(self) -> None:
        """The cluster now follows another version's rules."""


class Cluster:
    def __init__(self, features: Features | None = None) -> None:
        self.features = features or Features()  # The rules by which its pods were decoded.
        self.nodes = NodeTable()
        self.pods: dict[str, Pod] = {}  # By UID: those bound or assumed.
        self.assumed: set[str] = set()
        self.nominated = Nominees()
        self.evicting: set[str] = set()  # Victims whose deletion may not have been seen yet.
        self.taken_at: str | None = None  # When it was so, if it comes from a snapshot.
        self._homeless: dict[str, dict[str, Pod]] = {}  # Pods by the name of a node that is not known.
        self._records: dict[Kind, dict[Key, Any]] = {kind: {} for kind in kinds.CACHED}
        self.groups = Groups(self._records)
        self._indexes: dict[type[Index], Any] = {}
        self.journal = Journal()
        self._has_copied_pods = False

    def records(self, record_type: type[R]) -> Mapping[Key, R]:
        return self._records[record_type.KIND]

    def get(self, record_type: type[R], name: str, namespace: str = "") -> R | None:
        return self.records(record_type).get((namespace, name))

    def namespace_labels(self, name: str) -> Labels:
        namespace = self.get(Namespace, name)
        return namespace.metadata.labels if namespace else {}

    def placed(self) -> Iterator[tuple[int, Pod]]:
        """Each pod on a known node, with its row."""
        return ((row, pod) for row, pods in enumerate(self.nodes.pods) for pod in pods.values())

    def pods_on(self, node_name: str) -> Collection[Pod]:
        """Whether or not the node is known."""
        row = self.nodes.row_of.get(node_name)
        return (self._homeless.get(node_name, {}) if row is None else self.nodes.pods[row]).values()

    def index(self, index_type: type[I]) -> I:
        index: I | None = self._indexes.get(index_type)
        if index is None:
            index = index_type(self)
            was_open, self.journal.is_open = self.journal.is_open, False  # Catching up changes nothing.
            for records in self._records.values():
                for record in records.values():
                    index.record_changed(None, record)
            for row, node in enumerate(self.nodes.nodes):
                index.node_changed(row, None, node)
            for row, pod in self.placed():
                index.pod_changed(row, pod, 1)
            self._indexes[index_type], self.journal.is_open = index, was_open
        return index

    def update(self, kind: Kind, raw: bytes) -> Change | None:
        """Take in an object's JSON. A pod without a node is no part of the cluster."""
        if kind is kinds.POD:
            pod = decode_pod(raw, self.features)
            return self.put_pod(pod) if pod.node_name else None
        if kind is kinds.NODE:
            return self.put_node(decode_node(raw))
        record = decode_record(kind, raw)
        return self._put_record(kind, record.key, record)

    def follow(self, features: Features) -> None:
        """Count every pod by another version's rules."""
        self.features = features
        for index in self._indexes.values():
            index.features_changed()
        assumed = set(self.assumed)
        self.nominated = Nominees(decoded_again(pod, features) for pod in self.nominated.values())
        for pod in list(self.pods.values()):
            again = decoded_again(pod, features)
            if again.differs_from(pod):
                self.put_pod(again)
        self.assumed |= assumed

    def delete(self, kind: Kind, namespace: str, name: str, uid: str) -> Change | None:
        if kind is kinds.POD:
            self.groups.pod_deleted(uid)
            return self.remove_pod(uid)
        if kind is kinds.NODE:
            return self.remove_node(name)
        return self._put_record(kind, (namespace, name), None)

    def _put_record(self, kind: Kind, key: Key, new: Record | None) -> Change | None:
        old = self._records[kind].pop(key, None)
        if new is not None:
            self._records[kind][key] = new
        elif old is None:
            return None
        for index in self._indexes.values():
            index.record_changed(old, new)
        self.journal.add(partial(self._put_record, kind, key, old))
        return Change(kind, old, new)

    def put_pod(self, pod: Pod) -> Change | None:
        """Returns no change when other pods could not tell the difference."""
        if pod.finished:
            self.groups.pod_succeeded(pod)
            return self.remove_pod(pod.uid)
        self.assumed.discard(pod.uid)
        self.nominated.discard(pod.uid)
        old = self.pods.get(pod.uid)
        self._journal_pod(pod.uid)
        if old is not None and old.node_name == pod.node_name and old.footprint == pod.footprint:
            self.pods[pod.uid] = self._neighbours(pod.node_name)[pod.uid] = pod
            if (row := self.nodes.row_of.get(pod.node_name)) is not None:
                self.nodes.touch(row)
            return None
        if old is not None:
            self._detach(old)
        self._attach(pod)
        return Change(kinds.POD, old, pod)

    def assume(self, pod: Pod, node_name: str) -> Change | None:
        """Hold the pod's room until `put_pod` shows it bound, or `remove_pod` gives the room back."""
        change = self.put_pod(pod.on(node_name))
        self.assumed.add(pod.uid)
        return change

    def remove_pod(self, uid: str) -> Change | None:
        self.assumed.discard(uid)
        self.evicting.discard(uid)
        pod = self.pods.get(uid)
        if pod is None:
            return None
        self._journal_pod(uid)
        self._detach(pod)
        for index in self._indexes.values():
            index.pod_gone(pod)
        return Change(kinds.POD, pod, None)

    def put_node(self, node: Node) -> Change:
        row = self.nodes.row_of.get(node.name)
        if row is None:
            self._enter(len(self.nodes), node)
            self.journal.add(partial(self.remove_node, node.name))
            return Change(kinds.NODE, None, node)
        old = self.nodes.nodes[row]
        self.nodes.put(row, node)
        for index in self._indexes.values():
            index.node_changed(row, old, node)
        self.journal.add(partial(self.put_node, old))
        return Change(kinds.NODE, old, node)

    def remove_node(self, name: str) -> Change | None:
        row = self.nodes.row_of.get(name)
        if row is None:
            return None
        last, touched = len(self.nodes) - 1, int(self.nodes.touched[-1])
        node = self._leave(row)
        moved = self._leave(last) if row != last else None
        self.nodes.pop()
        if moved is not None:
            self._enter(row, moved)
            self.nodes.touch(row, touched)
        self.journal.add(partial(self._restore_node, row, node))
        return Change(kinds.NODE, node, None)

    def checkpoint(self) -> Undo:
        """Returns a function that undoes every later change, down to the order of nodes and pods.

        Only indexes hear of the undoing. Checkpoints may nest.
        """
        table = self.nodes
        touched, kept = table.touched.copy(), (table.epoch, self.nominated, self.assumed, self.evicting)
        self.nominated = self.nominated.without("")
        self.assumed, self.evicting = set(self.assumed), set(self.evicting)

        def restore() -> None:
            table.epoch, self.nominated, self.assumed, self.evicting = kept
            np.copyto(table.touched, touched)

        return self.journal.checkpoint(restore)

    @contextmanager
    def supposing(
        self,
        *,
        absent: Collection[str] = (),
        unnominated: str = "",
        nodes: Sequence[Node] = (),
        records: Sequence[Record] = (),
        placed: Sequence[Pod] = (),
    ) -> Iterator[None]:
        """Supposes that pods are not placed or not nominated (by UID), or that objects are new or different.

        However the block ends, all is as it was. Nothing else may change the cluster meanwhile.
        """
        undo = self.checkpoint()
        try:
            self.nominated.discard(unnominated)
            for uid in filter(self.pods.__contains__, absent):
                self._journal_pod(uid)
                self._detach(self.pods[uid])
            for node in nodes:
                self.put_node(node)
            for record in records:
                self._put_record(record.KIND, record.key, record)
            for pod in placed:
                self.put_pod(pod)
            yield
        finally:
            undo()

    def _journal_pod(self, uid: str) -> None:
        """Call this before the pod is added, changed or removed."""
        if not self.journal.is_open:
            return
        old = self.pods.get(uid)
        if old is not None and not self._has_copied_pods:  # The original keeps the order of all pods.
            self.journal.add(partial(self._restore_pods, self.pods))
            self.pods, self._has_copied_pods = dict(self.pods), True
        neighbours = dict(self._neighbours(old.node_name)) if old else {}
        self.journal.add(partial(self._restore_pod, uid, neighbours))

    def _restore_pods(self, pods: dict[str, Pod]) -> None:
        self.pods, self._has_copied_pods = pods, False

    def _restore_pod(self, uid: str, neighbours: dict[str, Pod]) -> None:
        if current := self.pods.get(uid):
            self._detach(current)
        if old := neighbours.get(uid):
            on_node = self._neighbours(old.node_name)
            on_node.clear()
            on_node.update(neighbours)
            self._attach(old)

    def _restore_node(self, row: int, node: Node) -> None:
        moved = self._leave(row) if row < len(self.nodes) else None
        self._enter(row, node)
        if moved is not None:
            self._enter(len(self.nodes), moved)

    def _enter(self, row: int, node: Node) -> None:
        self.nodes.put(row, node)
        for index in self._indexes.values():
            index.node_changed(row, None, node)
        for pod in self._homeless.pop(node.name, {}).values():
            self._attach(pod)

    def _leave(self, row: int) -> Node:
        node, pods = self.nodes.nodes[row], self.nodes.pods[row]
        for pod in pods.values():
            self._count(row, pod, -1)
        if pods:
            self._homeless[node.name], self.nodes.pods[row] = pods, {}
        for index in self._indexes.values():
            index.node_changed(row, node, None)
        return node

    def _neighbours(self, node_name: str) -> dict[str, Pod]:
        row = self.nodes.row_of.get(node_name)
        return self._homeless.setdefault(node_name, {}) if row is None else self.nodes.pods[row]

    def _attach(self, pod: Pod) -> None:
        self.pods[pod.uid] = self._neighbours(pod.node_name)[pod.uid] = pod
        if pod.group:
            self.groups.pod_changed(pod, 1)
        if (row := self.nodes.row_of.get(pod.node_name)) is not None:
            self._count(row, pod, 1)

    def _detach(self, pod: Pod) -> None:
        neighbours = self._neighbours(pod.node_name)
        del self.pods[pod.uid], neighbours[pod.uid]
        if pod.group:
            self.groups.pod_changed(pod, -1)
        if (row := self.nodes.row_of.get(pod.node_name)) is not None:
            self._count(row, pod, -1)
        elif not neighbours:
            del self._homeless[pod.node_name]

    def _count(self, row: int, pod: Pod, sign: int) -> None:
        self.nodes.charge(row, pod, sign)
        for index in self._indexes.values():
            index.pod_changed(row, pod, sign)


def _without(pods: dict[str, Pod], uids: Collection[str]) -> dict[str, Pod]:
    others = pods.copy()
    for uid in uids:
        others.pop(uid, None)
    return others
