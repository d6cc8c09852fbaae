"""Why a pod may fail on a node that the scheduler accepts."""

from collections.abc import Iterator

import msgspec

from debug_scheduler.cluster.state import Cluster
from debug_scheduler.explanation.status.evidence import StatusEvidence, span
from debug_scheduler.explanation.status.platforms import OS, oddities
from debug_scheduler.explanation.status.provisioning import driver_of, nodes_with_driver
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model import kinds
from debug_scheduler.model.node import Node
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.model.words import listed
from debug_scheduler.objects.claims import claim_names

_CONDITIONS = {
    "DiskPressure": "its kubelet may reject or evict the pod",
    "PIDPressure": "its kubelet may reject or evict the pod",
    "MemoryPressure": "its kubelet may evict the pod",
    "NetworkUnavailable": "the pod may get no network",
}
_RIVALS_COMPARED = 200
# In-tree sources that are attached to one node at a time. NFS and the like do not enforce an access mode.
_DISKS = ("awsElasticBlockStore", "gcePersistentDisk", "azureDisk", "cinder", "vsphereVolume", "rbd", "iscsi")


def node_risks(
    facts: PodFacts, pod: Pod, name: str, cluster: Cluster, evidence: StatusEvidence
) -> Iterator[str]:
    if (row := cluster.nodes.row_of.get(name)) is None:
        return
    node = cluster.nodes.nodes[row]
    yield from _platform(facts, node, evidence)
    yield from _runtime(facts, node, cluster, evidence)
    yield from _health(facts, pod, node, evidence)
    yield from _evicting_taints(facts, pod, node)
    yield from _room(pod, row, cluster, evidence)


def _platform(facts: PodFacts, node: Node, evidence: StatusEvidence) -> Iterator[str]:
    declared = facts.spec.get("os", {}).get("name")
    if declared and node.labels.get(OS, declared) != declared:
        yield (
            f"The kubelet will reject it: its spec.os is {declared}, which the scheduler ignores, "
            f"and {node.name} runs {node.labels[OS]}. Select {OS}={declared}."
        )
    for label, value, usual in oddities(facts, node.labels, evidence):
        yield (
            f"It may not run there: {node.name} is {value}, other nodes are {usual}, and the pod "
            f"does not select by {label}. Its images must be built for {value}."
        )


def _runtime(facts: PodFacts, node: Node, cluster: Cluster, evidence: StatusEvidence) -> Iterator[str]:
    name = facts.spec.get("runtimeClassName", "")
    if (runtime := evidence.objects.get(kinds.RUNTIME_CLASS, name)) is None:
        return
    handler = runtime.get("handler", name)
    if handlers := [each.name for each in evidence.node_status(node.name).runtime_handlers]:
        if handler not in handlers:
            yield f"It will not start: {node.name} lacks the handler {handler} of its RuntimeClass {name}."
        return
    is_directed = runtime.get("scheduling", {}).get("nodeSelector") or facts.spec.get("nodeSelector")
    if not is_directed and handler not in ("runc", "crun") and len(cluster.nodes) > 1:
        yield (
            f"It may not start: its RuntimeClass {name} selects no nodes, "
            f"so nothing ensures that {node.name} has the handler {handler}."
        )


def _health(facts: PodFacts, pod: Pod, node: Node, evidence: StatusEvidence) -> Iterator[str]:
    status = evidence.node_status(node.name)
    if status.is_down and not facts.node:
        yield f"It may not start: {node.name} is not Ready, yet nothing keeps the pod off it."
    for condition, effect in _CONDITIONS.items():
        is_spared = condition == "NetworkUnavailable" and facts.spec.get("hostNetwork")
        if status.condition(condition).status == "True" and not is_spared:
            yield f"{node.name} has {condition}, so {effect}."
    if node.unschedulable and not facts.node and not pod.is_daemon:
        yield f"{node.name} is cordoned, which the pod tolerates, so a drain may soon evict it."


def _evicting_taints(facts: PodFacts, pod: Pod, node: Node) -> Iterator[str]:
    tolerations = list(zip(pod.spec.tolerations, facts.spec.get("tolerations") or (), strict=True))
    for taint in (taint for taint in node.taints if taint.effect == "NoExecute"):
        # The eviction controller goes by the first toleration that matches.
        first = next((written for rule, written in tolerations if rule.tolerates(taint)), None)
        if first is None and facts.node:
            yield f"It will be evicted or rejected: it does not tolerate the taint {taint} of {node.name}."
        elif first and (seconds := first.get("tolerationSeconds")) is not None:
            yield f"It will be evicted after {span(seconds)} unless {node.name} loses the taint {taint}."


def _room(pod: Pod, row: int, cluster: Cluster, evidence: StatusEvidence) -> Iterator[str]:
    nodes, name = cluster.nodes, cluster.nodes.names[row]
    wanted = {resource: amount for resource, amount in pod.demand.requests.items() if amount}
    free = {r: int(nodes.allocatable(r)[row]) - int(nodes.requested(r)[row]) for r in wanted}
    others = {other.scheduler_name for other in nodes.pods[row].values()} - {pod.scheduler_name}
    if pod.node_name:  # Its own requests are already counted.
        if short := [resource for resource, left in free.items() if left < 0]:
            shared = f" {listed(sorted(others))} also places pods there." if others else ""
            excess = f"the pods on {name} ask for more {listed(short)} than it has"
            yield f"The kubelet may reject it: {excess}.{shared}"
        return
    unplaced = evidence.pods_by("node", lambda each: each["spec"].get("nodeName", ""), "") if others else []
    rivals = [each for each in unplaced if each.scheduler in others and not each.scheduled.status]
    for rival in rivals[:_RIVALS_COMPARED]:
        theirs = decode_pod(msgspec.json.encode(rival.manifest), cluster.features)
        asked = {resource: theirs.demand.requests.get(resource, 0) for resource in wanted}
        is_selected = theirs.spec.node_selector.matches(nodes.nodes[row].labels)
        fits_alone = is_selected and all(asked[r] <= free[r] for r in wanted)
        if fits_alone and any(asked[r] + wanted[r] > free[r] for r in wanted):
            yield (
                f"The kubelet may reject it: {rival.scheduler} also places pods on {name}, "
                f"and could give the same room to {rival}."
            )
            return


def volume_risks(pod: PodFacts, node: str, evidence: StatusEvidence) -> Iterator[str]:
    drivers = [volume["csi"].get("driver") for volume in pod.spec.get("volumes") or () if volume.get("csi")]
    for claim in evidence.claims_of(pod):
        volume = evidence.objects.get(kinds.VOLUME, claim["spec"].get("volumeName") or "")
        if volume is None:
            if nodes_with_driver(driver := driver_of(claim, evidence), evidence):  # Else it may not be CSI.
                drivers.append(driver)
            continue
        drivers.append((volume["spec"].get("csi") or {}).get("driver", ""))
        if is_attached_once(claim, evidence) and (held := _holder(pod, claim, node, evidence)):
            name = claim["metadata"]["name"]
            yield f"It may not start: its ReadWriteOnce claim {name} is {held}."
    for driver in dict.fromkeys(filter(None, drivers)):
        nodes = nodes_with_driver(driver, evidence)
        if node not in nodes and (nodes or evidence.objects.get(kinds.CSI_NODE, node)):
            yield f"Its volume cannot be mounted until the CSI driver {driver} is registered on {node}."


def _is_exclusive(volume: Manifest, driver: str, evidence: StatusEvidence) -> bool:
    if {"ReadWriteMany", "ReadOnlyMany"} & set(volume.get("accessModes", ())):
        return False
    if not driver:
        return any(volume.get(source) for source in _DISKS)
    declared = evidence.objects.get(kinds.CSI_DRIVER, driver) or {}
    return declared.get("spec", {}).get("attachRequired") is not False


def is_attached_once(claim: Manifest, evidence: StatusEvidence) -> bool:
    """Goes by the claim's access modes if its volume is not in the input."""
    if volume := evidence.objects.get(kinds.VOLUME, claim["spec"].get("volumeName") or ""):
        return _is_exclusive(volume["spec"], (volume["spec"].get("csi") or {}).get("driver", ""), evidence)
    return not {"ReadWriteMany", "ReadOnlyMany"} & set(claim["spec"].get("accessModes", ()))


def user_elsewhere(pod: PodFacts, claim: Manifest, node: str, evidence: StatusEvidence) -> PodFacts | None:
    for other in evidence.pods_by("mounting", _namespace_if_mounting, pod.namespace):
        is_elsewhere = other.node not in ("", node) and other.uid != pod.uid and not other.is_finished
        is_waiting_too = pod.node and other.status.phase == "Pending" and other.created is not None
        if is_elsewhere and not is_waiting_too and claim["metadata"]["name"] in claim_names(other.manifest):
            return other
    return None


def _holder(pod: PodFacts, claim: Manifest, node: str, evidence: StatusEvidence) -> str:
    if other := user_elsewhere(pod, claim, node, evidence):
        return f"in use by {other} on {other.node}"
    for attachment in evidence.objects.all(kinds.VOLUME_ATTACHMENT):
        spec = attachment["spec"]
        is_ours = spec.get("source", {}).get("persistentVolumeName") == claim["spec"]["volumeName"]
        if is_ours and spec.get("nodeName") != node and attachment.get("status", {}).get("attached", True):
            return f"still attached to {spec.get('nodeName')}"
    return ""


def _namespace_if_mounting(pod: Manifest) -> str | None:
    return pod["metadata"].get("namespace") if pod["spec"].get("volumes") else None
