"""Keeps two pods from using one host port."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from debug_scheduler.cluster.arrays import Mask, RowCounts
from debug_scheduler.cluster.state import Change, Cluster, Index
from debug_scheduler.cluster.view import View
from debug_scheduler.config.catalog import FILTERING
from debug_scheduler.framework.cycle import Cycle, Filter
from debug_scheduler.framework.diagnosis import (
    Account,
    Diagnosis,
    NodeFinding,
)
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.plugin import Hint, Plugin
from debug_scheduler.framework.proposals import (
    MODERATE,
    Proposal,
)
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.framework.verdicts import Verdicts, unschedulable
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import ANY_ADDRESS, HostPort, Pod
from debug_scheduler.model.well_known import LOAD_BALANCER_OF
from debug_scheduler.model.words import listed

PORT_TAKEN = unschedulable(
    "HostPortTaken", "node(s) didn't have free ports for the requested pod ports", "host port taken"
)


def count_conflicts(pod: Pod, other: Pod) -> int:
    return sum(wanted.conflicts_with(held) for held in other.host_ports for wanted in pod.host_ports)


class _HeldPorts(Index):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.by_number: dict[int, dict[HostPort, RowCounts]] = {}

    def pod_changed(self, row: int, pod: Pod, sign: int) -> None:
        for port in pod.host_ports:
            holders = self.by_number.setdefault(port.port, {})
            holders.setdefault(port, RowCounts()).add(row, sign)
            if not holders[port].total:
                del holders[port]


class _PortsDiagnosis(Diagnosis):
    def _holders(self, row: int) -> dict[HostPort, list[Pod]]:
        """Of each of the pod's ports that is taken on the node."""
        residents = self.case.view.pods(row)
        holders = {
            port: [pod for pod in residents if any(map(port.conflicts_with, pod.host_ports))]
            for port in self.pod.host_ports
        }
        return {port: pods for port, pods in holders.items() if pods}

    @cached_property
    def _on_host_network(self) -> bool:
        return bool(self.case.spec_of(self.pod).get("hostNetwork"))

    @cached_property
    def _rows_held_by_daemons(self) -> set[int]:
        return {row for row, daemon in self.case.daemons.pods.values() if count_conflicts(self.pod, daemon)}

    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        holders = self._holders(int(nodes.argmax()))
        ports = listed([f"{port.port}/{port.protocol}" for port in holders])
        text = f"its host ports {ports} are" if len(holders) > 1 else f"its host port {ports} is"
        text += f" taken on {where}"
        owners = {self._rival(pod) for pods in holders.values() for pod in pods}
        rival = owners.pop() if len(owners) == 1 else ""
        if service := self.pod.labels.get(LOAD_BALANCER_OF):
            text += f" by {rival}" if rival else ""
            advice = f"give the Service {service} other ports, as k3s makes them host ports on every node"
            return Account(text, f"{advice}; or remove {rival or 'what holds them'}")
        if rival and all(row in self._rows_held_by_daemons for row in nodes.nonzero()[0].tolist()):
            return Account(f"{text} by {rival}", f"use another port, or keep {rival} off those nodes")
        return Account(text)

    def _rival(self, holder: Pod) -> str:
        """What keeps such a pod on the node for good, unless that is the pod's own controller."""
        owner = holder.controller
        if not (owner and holder.is_daemon) or owner == self.pod.controller:
            return ""
        if service := holder.labels.get(LOAD_BALANCER_OF):
            return f"the LoadBalancer Service {service}"
        return f"{owner.kind} {holder.namespace}/{owner.name}"

    def at_node(self, reason: Reason, row: int) -> NodeFinding:
        holders = self._holders(row)
        details = [
            f"port {port.port}/{port.protocol} is held by {listed([self.case.named(pod) for pod in pods])}"
            for port, pods in holders.items()
        ]
        return NodeFinding(details, [pod for pods in holders.values() for pod in pods])

    def overall(self, reason: Reason, failing: Mask) -> Iterator[str]:
        if self._on_host_network:
            yield "The pod has hostNetwork: true, which makes each containerPort a host port."

    def clears(self, reason: Reason, row: int) -> str:
        return "" if row in self._rows_held_by_daemons else reason.clears

    def proposals(self, reason: Reason, row: int) -> Iterator[Proposal]:
        if LOAD_BALANCER_OF in self.pod.labels:  # The ports are all that such a pod is for.
            return
        taken = list(self._holders(row))
        text = f"drop host port {listed([str(port.port) for port in taken])}"
        yield Proposal(
            f"turn off hostNetwork, and {text}" if self._on_host_network else text,
            MODERATE,
            lambda manifest: _drop_ports(manifest["spec"], taken),
            gives_up="The port is then no longer open on the node's address.",
        )


def _drop_ports(spec: Manifest, taken: list[HostPort]) -> None:
    spec.pop("hostNetwork", None)
    for container in (*spec["containers"], *(spec.get("initContainers") or ())):
        for port in container.get("ports") or ():
            held = port.get("protocol") or "TCP", port.get("hostPort"), port.get("hostIP") or ANY_ADDRESS
            if held in taken:
                del port["hostPort"]


class NodePorts(Plugin):
    name = "NodePorts"
    points = FILTERING
    rejections = (PORT_TAKEN,)
    diagnosis = _PortsDiagnosis
    watches = (kinds.POD,)
    previews = True

    def hint_key(self, pod: Pod) -> Hashable:
        return pod.host_ports

    def hint(self, change: Change, cluster: Cluster) -> Hint | None:
        if change.new is not None or not change.old.host_ports:
            return None
        return lambda pod: count_conflicts(pod, change.old) > 0

    def pre_filter(self, cycle: Cycle) -> Filter | None:
        pod, cluster = cycle.pod, cycle.cluster
        if not pod.host_ports:
            return None
        conflicts = RowCounts().column(len(cluster.nodes))
        for wanted in pod.host_ports:
            for held, counts in cluster.index(_HeldPorts).by_number.get(wanted.port, {}).items():
                if wanted.conflicts_with(held):
                    conflicts += counts.column(len(conflicts))

        def judge(view: View, standing: Mask) -> Verdicts:
            shift = view.shift(self.name, lambda other: count_conflicts(pod, other))
            return Verdicts.where(view.take(conflicts) + shift > 0, PORT_TAKEN)

        return judge
