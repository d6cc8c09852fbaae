"""Small questions about pods, and about the status of any object."""

from debug_scheduler.model.affinity import REQUIRED
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import controller_of, is_from_cluster


def condition(manifest: Manifest, name: str) -> Manifest:
    """Returns the condition of that type, or an empty mapping."""
    return next(
        (each for each in manifest.get("status", {}).get("conditions", ()) if each["type"] == name), {}
    )


def holds(manifest: Manifest, name: str) -> bool:
    return condition(manifest, name).get("status") == "True"


def is_reported_on(pod: Manifest) -> bool:
    """Whether its status came from a cluster, or was written to look so, rather than being a default."""
    return is_from_cluster(pod) or any(
        value for field, value in pod.get("status", {}).items() if (field, value) != ("phase", "Pending")
    )


def finished(pod: Manifest) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def pending(pod: Manifest) -> bool:
    return not node_of(pod) and is_active(pod)


def is_static(pod: Manifest) -> bool:
    """Whether a kubelet runs it from a file on its node."""
    owner = controller_of(pod)
    is_mirror = "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", ())
    return is_mirror or (owner is not None and owner.kind == "Node")


def has_local_data(pod: Manifest) -> bool:
    return any("emptyDir" in volume for volume in pod["spec"].get("volumes", ()))


def is_active(pod: Manifest) -> bool:
    """Whether its controller counts it as a replica."""
    return not finished(pod) and "deletionTimestamp" not in pod["metadata"]


def node_of(pod: Manifest) -> str:
    return str(pod["spec"].get("nodeName", ""))


def counts_as_ready(pod: Manifest) -> bool:
    """A pod on a node is taken to be ready, or about to be, unless its kubelet says otherwise."""
    if not node_of(pod) or not is_active(pod):
        return False
    if ready := condition(pod, "Ready"):
        return bool(ready["status"] == "True")
    return not any("waiting" in each.get("state", ()) for each in container_statuses(pod))


def is_ready(pod: Manifest) -> bool:
    """Unlike `counts_as_ready`, this is false for a pod that is yet to start."""
    has_started = pod.get("status", {}).get("phase") == "Running" or condition(pod, "Ready")
    return counts_as_ready(pod) and (bool(has_started) or not is_reported_on(pod))


def container_statuses(pod: Manifest) -> list[Manifest]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def created_at(manifest: Manifest) -> str:
    return str(manifest["metadata"].get("creationTimestamp", ""))


def target_node(pod: Manifest) -> str:
    """Returns the node that it is on, or the only one that its affinity names, as for a DaemonSet."""
    required = pod["spec"].get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED, {})
    names = {
        name
        for term in required.get("nodeSelectorTerms", ())
        for field in term.get("matchFields", ())
        if field["operator"] == "In"
        for name in field["values"]
    }
    return node_of(pod) or (names.pop() if len(names) == 1 else "")
