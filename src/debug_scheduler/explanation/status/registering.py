"""Why the CSI driver that a placed pod waits for is not registered on its node."""

import re
from dataclasses import replace

import msgspec

from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.provisioning import nodes_with_driver
from debug_scheduler.explanation.status.shapes import PodFacts
from debug_scheduler.framework.components import Absence, absence_from, trouble_of
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model import kinds
from debug_scheduler.model.node import decode_node
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import target_node
from debug_scheduler.objects.store import Store
from debug_scheduler.workloads.daemon_set import DaemonSet

_REGISTRY = "/plugins_registry"  # The kubelet watches this directory, under its root, for drivers.
_DRIVER = re.compile(r"driver name (\S+) not found|does not contain driver (\S+)")


def with_driver_pod(finding: Finding, message: str, node: str, evidence: StatusEvidence) -> Finding:
    """Returns the finding as it is if the input shows no pod of the driver that `message` names."""
    named = _DRIVER.search(message)
    driver = (named[1] or named[2]) if named else ""
    if not (pods := evidence.once(("driver pods", driver), lambda: _pods_of(driver, evidence))):
        return finding
    pod = next((each for each in pods if node in (each.node, target_node(each.manifest))), None)
    owner = (pod or pods[0]).controller or f"the pod {pod or pods[0]}"
    if pod is None:
        absence = _absence(pods[0], node, evidence)
        fact = absence.text if absence else f"{owner} has no pod there"
        step = f"Get a pod of {owner} onto that node: check its tolerations and selector."
        if absence and absence.taint:
            step = f"Add a toleration for {absence.taint} to the pod template of {owner}."
    elif trouble := trouble_of(pod.manifest):
        fact, step = f"the driver's pod there {trouble}", f"Run explain on the pod {pod}."
    elif node in nodes_with_driver(driver, evidence):
        step = f"The node's CSINode lists the driver now. If this continues, restart the pod {pod}."
        return replace(finding, next_step=step)
    else:
        fact = "the driver's pod runs there, and perhaps registers in a directory that the kubelet ignores"
        step = (
            f"Check that {_kubelet_root(pod.manifest)} is the kubelet's --root-dir, which some distributions "
            f"move. If it is not, correct that path throughout {owner}. If it is, read the log of {pod}."
        )
    text = f"{finding.text}: {fact}"
    return finding.reworded(text, step)


def _absence(sibling: PodFacts, node: str, evidence: StatusEvidence) -> Absence | None:
    """Returns why the DaemonSet of a driver's pod has no pod on `node`, if the input shows that."""
    store, owner = evidence.objects, sibling.controller
    if not isinstance(store, Store) or owner is None or owner.kind != kinds.DAEMON_SET.name:
        return None
    daemon_set, host = store.get(kinds.DAEMON_SET, owner.name, owner.namespace), store.get(kinds.NODE, node)
    if not (daemon_set and host):
        return None
    return absence_from(
        store, DaemonSet(daemon_set).as_agent((), store.features), decode_node(msgspec.json.encode(host))
    )


def _pods_of(driver: str, evidence: StatusEvidence) -> list[PodFacts]:
    """A driver's node pod mounts the registry, and has the driver's name in a path or an argument."""
    mention = re.compile(rf"(?<![\w.-]){re.escape(driver)}(?![\w.])")
    return [
        pod
        for pod in evidence.pods_by("registering", lambda each: bool(_kubelet_root(each)), True)
        if driver and not pod.is_finished and mention.search(msgspec.json.encode(pod.spec).decode())
    ]


def _kubelet_root(pod: Manifest) -> str:
    """Returns where the pod expects the kubelet's root directory, if it mounts the registry."""
    volumes = pod["spec"].get("volumes") or ()
    paths = ((each.get("hostPath") or {}).get("path", "").rstrip("/") for each in volumes)
    return next((path.removesuffix(_REGISTRY) for path in paths if path.endswith(_REGISTRY)), "")
