"""Objects as an API server would hold them, in a snapshot taken at a fixed time."""

import itertools
from datetime import UTC, datetime, timedelta

from debug_scheduler import Snapshot, explain
from debug_scheduler.model.durations import timestamp
from tests.builders.objects import node, pod, resource

_TAKEN = datetime(2020, 5, 1, 12, tzinfo=UTC)
_SERIAL = itertools.count()
NODES = [node("a"), node("b")]


def ago(seconds):
    return timestamp(_TAKEN - timedelta(seconds=seconds))


def snapshot(*objects):
    return Snapshot.from_objects(
        [{"apiVersion": "debug-scheduler/v1", "kind": "Snapshot", "takenAt": ago(0), "items": list(objects)}]
    )


def told(*objects, name="probe", nodes=NODES):
    return explain(snapshot(*nodes, *objects), name)


def said(result):
    """All that the status adds."""
    status = result.status
    parts = [*status.details, *status.risks, status.autoscaler, status.next_step] if status else []
    return "\n".join([result.verdict, *parts])


def stored(name="probe", *, age=600, status=None, metadata=None, owner=None, **spec):
    made = pod(name, **{"schedulerName": "default-scheduler"} | spec)
    made["metadata"] |= {"uid": f"uid-{name}", "resourceVersion": "7", "creationTimestamp": ago(age)}
    made["metadata"] |= metadata or {}
    if owner:
        reference = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": owner}
        made["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return made | {"status": {"phase": "Pending"} | (status or {})}


def condition(type, status="True", reason="", message="", age=600):
    words = {"reason": reason, "message": message}
    return {"type": type, "status": status, "lastTransitionTime": ago(age)} | words


def placed(name="probe", *, on="a", age=600, phase="Running", conditions=(), status=None, **rest):
    conditions = [condition("PodScheduled", age=age), *conditions]
    status = {"phase": phase, "conditions": conditions} | (status or {})
    return stored(name, age=age, status=status, nodeName=on, **rest)


def waiting(reason="ContainerCreating", message="", *, container=None, **rest):
    state = {"name": "main", "state": {"waiting": {"reason": reason, "message": message}}}
    status = {"containerStatuses": [state | (container or {})]}
    rest = {"phase": "Pending", "containers": [{"name": "main", "image": "shop/web:1"}]} | rest
    return placed(status=status, **rest)


def turned_down(reason="Unschedulable", message="0/2 nodes are available", **rest):
    return stored(status={"conditions": [condition("PodScheduled", "False", reason, message)]}, **rest)


def event(reason, message, *, about="probe", kind="Pod", by="kubelet", age=30, uid=None, **rest):
    subject = {"kind": kind, "namespace": "default", "name": about}
    subject |= {"uid": uid or f"uid-{about}"} if kind == "Pod" else {}
    fields = {"type": "Warning", "reason": reason, "message": message, "source": {"component": by}}
    fields |= {"involvedObject": subject, "lastTimestamp": ago(age)} | rest
    return resource("v1", "Event", f"{about}.{next(_SERIAL)}", "default", **fields)


def lease(name, age):
    spec = {"holderIdentity": "one", "leaseDurationSeconds": 15, "renewTime": ago(age)}
    return resource("coordination.k8s.io/v1", "Lease", name, "kube-system", spec=spec)


def node_with(name, *conditions, **rest):
    made = node(name, **rest)
    made["status"]["conditions"] = list(conditions)
    return made


DRIVER = "ebs.csi.aws.com"
MOUNTS = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
_CLAIMED = {"storageClassName": "gp3", "accessModes": ["ReadWriteOnce"]}


def claim(selected=None, **spec):
    spec = _CLAIMED | {"resources": {"requests": {"storage": "1Gi"}}} | spec
    made = resource("v1", "PersistentVolumeClaim", "data", "default", spec=spec)
    if selected:
        made["metadata"]["annotations"] = {"volume.kubernetes.io/selected-node": selected}
    delayed = {"provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer"}
    return [resource("storage.k8s.io/v1", "StorageClass", "gp3", **delayed), made]


def disk(**spec):
    storage_class, bound = claim(volumeName="pv")
    bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    source = {} if "nfs" in spec else {"csi": {"driver": DRIVER, "volumeHandle": "vol-1"}}
    spec = _CLAIMED | {"capacity": {"storage": "1Gi"}} | source | spec
    return [storage_class, bound, resource("v1", "PersistentVolume", "pv", spec=spec)]


def csi_node(name, *drivers):
    spec = {"drivers": [{"name": driver, "nodeID": name} for driver in drivers]}
    return resource("storage.k8s.io/v1", "CSINode", name, spec=spec)
