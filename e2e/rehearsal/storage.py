"""Stand-ins for a CSI driver, and for the kubelet's wait for a volume. The attach controller is real."""

from debug_scheduler.model.durations import timestamp
from debug_scheduler.sandbox.stand_ins import next_pod_write
from e2e.rehearsal.scenarios import DRIVER, NEEDS_VOLUME, OWNER
from tests.builders.objects import resource


def unless_it_needs_a_volume(pod, now):
    """Takes the place of `next_pod_write`, and leaves the start of such a pod to `serve`."""
    waits = NEEDS_VOLUME in pod["metadata"].get("labels", ()) and "deletionTimestamp" not in pod["metadata"]
    return None if waits else next_pod_write(pod, now)


def with_driver(node):
    """Returns the node as one whose volumes the controller attaches, and its CSINode."""
    name, labels = node["metadata"]["name"], {OWNER: node["metadata"]["labels"][OWNER]}
    node["metadata"]["annotations"] = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
    drivers = {"drivers": [{"name": DRIVER, "nodeID": name}]}
    return [node, resource("storage.k8s.io/v1", "CSINode", name, meta={"labels": labels}, spec=drivers)]


def serve(cluster, pods):
    volumes = {}
    for claim in cluster.list("PersistentVolumeClaim"):
        namespace, spec = claim["metadata"]["namespace"], claim["spec"]
        name = volumes[namespace] = f"{namespace}-{claim['metadata']['name']}"
        is_ours = (
            claim["metadata"].get("annotations", {}).get("volume.kubernetes.io/storage-provisioner") == DRIVER
        )
        if is_ours and not spec.get("volumeName") and not cluster.find(f"PersistentVolume/{name}"):
            offered = {key: spec[key] for key in ("accessModes", "storageClassName")}
            offered["claimRef"] = {key: claim["metadata"][key] for key in ("name", "namespace", "uid")}
            offered |= {
                "capacity": spec["resources"]["requests"],
                "csi": {"driver": DRIVER, "volumeHandle": name},
            }
            cluster.create(
                resource("v1", "PersistentVolume", name, meta={"labels": {OWNER: namespace}}, spec=offered)
            )
    attached = set()
    for each in cluster.list("VolumeAttachment"):
        if each["status"]["attached"]:
            attached.add((each["spec"]["source"]["persistentVolumeName"], each["spec"]["nodeName"]))
        else:
            cluster.patch(each, {"status": {"attached": True}}, "status")
    for pod in pods:
        metadata = pod["metadata"]
        is_mounted = (volumes.get(metadata["namespace"]), pod["spec"].get("nodeName")) in attached
        is_waiting = NEEDS_VOLUME in metadata["labels"] and "deletionTimestamp" not in metadata
        if is_mounted and is_waiting and (write := next_pod_write(pod, timestamp())):
            cluster.call(
                "PATCH",
                cluster.path(pod, "status"),
                {"status": write.body["status"]},
                {"Content-Type": write.content_type},
            )
