"""What offline commands make of a manifest is what the real API server and controllers make of it."""

import copy
import json

from debug_scheduler import Snapshot
from debug_scheduler.model.quantity import nanos
from debug_scheduler.objects.schema import scrubbed
from e2e.harness import node, pod, resource, wait_for
from tests.builders.manifests import container, workload

_AMOUNTS = ("requests", "limits", "overhead", "allocatable", "capacity", "default", "defaultRequest")
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def comparable(value, key=""):
    """Quantities as numbers, and nothing empty."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    if key in _AMOUNTS and "podFixed" not in value:
        return {name: nanos(amount) for name, amount in value.items()}
    return {k: kept for k, item in value.items() if (kept := comparable(item, k)) not in ({}, [])}


def essence(manifest):
    kept = comparable(scrubbed(manifest))
    kept["metadata"] = kept["metadata"].get("labels")
    kept.get("spec", {}).pop("volumeName", None)  # We stand in for a provisioner, and this cluster has none.
    status = kept.pop("status", {})
    conditions = [(c["type"], c["reason"], c["message"]) for c in status.get("conditions", ())]
    return kept, status.get("allocatable"), conditions


def _supporting():
    limits = [
        {
            "type": "Container",
            "max": {"cpu": "2"},
            "min": {"memory": "10Mi"},
            "defaultRequest": {"cpu": "300m"},
        }
    ]
    default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    scheduling = {"nodeSelector": {"runtime": "vm"}, "tolerations": [{"key": "vm", "operator": "Exists"}]}
    return [
        resource("v1", "Namespace", "limited"),
        resource("v1", "LimitRange", "limits", "limited", spec={"limits": limits}),
        resource("scheduling.k8s.io/v1", "PriorityClass", "usual", value=10, globalDefault=True),
        resource("scheduling.k8s.io/v1", "PriorityClass", "polite", value=99, preemptionPolicy="Never"),
        resource("storage.k8s.io/v1", "StorageClass", "usual", provisioner="example.com/disk", meta=default),
        resource(
            "node.k8s.io/v1",
            "RuntimeClass",
            "vm",
            handler="vm",
            overhead={"podFixed": {"cpu": "250m"}},
            scheduling=scheduling,
        ),
    ]


def _subjects():
    term = {
        "topologyKey": "zone",
        "labelSelector": {},
        "matchLabelKeys": ["rev", "absent"],
        "mismatchLabelKeys": ["tenant"],
    }
    rules = {
        "requiredDuringSchedulingIgnoredDuringExecution": [term],
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": term}],
    }
    spread = {
        "maxSkew": 1,
        "topologyKey": "zone",
        "whenUnsatisfiable": "DoNotSchedule",
        "matchLabelKeys": ["rev"],
    }
    mixed = {
        "containers": [
            container(limits={"cpu": 1, "memory": "1Gi"}, requests={"cpu": 0.0001}),
            container("b"),
        ],
        "initContainers": [
            container("side", requests={"cpu": "200m"}) | {"restartPolicy": "Always"},
            container("once", limits={"cpu": "1500m"}),
        ],
    }
    ports = {"ports": [{"containerPort": 80}, {"containerPort": 53, "protocol": "UDP"}]}
    huge = container(limits={"hugepages-2Mi": "4Mi", "memory": "1Gi"})
    devices = [
        {"name": "a", "exactly": {"deviceClassName": "gpu"}},
        {"name": "b", "firstAvailable": [{"name": "x", "deviceClassName": "gpu", "allocationMode": "All"}]},
    ]
    return [
        pod("plain", schedulerName=""),
        pod("mixed", **mixed),
        pod("limited", namespace="limited", **mixed),
        pod("pod-limits", resources={"limits": {"cpu": "4", "memory": "2Gi"}}),
        pod("pod-limits-mixed", resources={"limits": {"cpu": "4"}}, **mixed),
        pod("pod-requests", resources={"requests": {"cpu": "4"}}, **mixed),
        pod("pod-huge", resources={"limits": {"memory": "2Gi"}}, containers=[huge]),
        pod(
            "host",
            hostNetwork=True,
            containers=[container() | ports],
            initContainers=[container("i") | ports],
        ),
        pod("polite", priorityClassName="polite"),
        pod("critical", priorityClassName="system-node-critical"),
        pod("vm", runtimeClassName="vm", nodeSelector={"disk": "ssd"}),
        pod("tolerant", tolerations=[{"operator": "Exists"}]),
        pod("patient", tolerations=[{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]),
        pod("gated", schedulingGates=[{"name": "example.com/wait"}]),
        pod(
            "keys",
            labels={"rev": "2", "tenant": "blue"},
            affinity={"podAffinity": rules, "podAntiAffinity": rules},
            topologySpreadConstraints=[spread | {"labelSelector": {"matchLabels": {"tenant": "blue"}}}],
        ),
        resource("v1", "Node", "bare", status={"capacity": {"cpu": 2, "pods": 10}}),
        resource("v1", "PersistentVolumeClaim", "usual", "default", spec=_CLAIM),
        resource(
            "v1", "PersistentVolumeClaim", "classless", "default", spec=_CLAIM | {"storageClassName": ""}
        ),
        resource(
            "resource.k8s.io/v1", "ResourceClaim", "gpus", "default", spec={"devices": {"requests": devices}}
        ),
    ]


def test_defaults_and_admission(cluster):
    supporting, subjects = _supporting(), _subjects()
    live = cluster.create_all(supporting)

    def dry_run(manifest):
        return cluster.call("POST", cluster.path(manifest).rpartition("/")[0] + "?dryRun=All", manifest)

    # Admission reads from caches.
    wait_for(lambda: dry_run(pod("x"))["spec"]["priority"] == 10)
    wait_for(lambda: dry_run(subjects[-3])["spec"].get("storageClassName"))
    live += cluster.create_all(subjects)

    ours = Snapshot.from_objects([*subjects, *supporting])
    for theirs in live:
        assert essence(ours.given.store.find(theirs)) == essence(theirs)

    # Without the marks of a stored object, everything is admitted again, and nothing may change.
    unmarked = copy.deepcopy(live)
    for manifest in unmarked:
        del manifest["metadata"]["resourceVersion"]
    for again in (Snapshot.from_objects(live), Snapshot.from_objects(unmarked)):
        assert [essence(again.given.store.find(each)) for each in live] == [essence(each) for each in live]
    assert Snapshot.from_objects(live).warnings == ()


def test_workloads_get_the_controllers_pods(full_cluster):
    scratch = {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": _CLAIM}}}
    gpu = {"spec": {"devices": {"requests": [{"name": "a", "exactly": {"deviceClassName": "gpu"}}]}}}
    templates = [{"metadata": {"name": "data"}, "spec": _CLAIM}]
    objects = [
        node("a", labels={"logs": "yes"}),
        node("b"),
        node("c", labels={"logs": "yes"}, taints=[{"key": "gpu", "effect": "NoSchedule"}]),
        node("d", labels={"logs": "yes"}, unschedulable=True),
        resource("resource.k8s.io/v1", "ResourceClaimTemplate", "gpu", "default", spec=gpu),
        workload("Deployment", "web", replicas=2, template={"volumes": [scratch]}),
        workload(
            "StatefulSet",
            "db",
            replicas=2,
            ordinals={"start": 5},
            podManagementPolicy="Parallel",
            volumeClaimTemplates=templates,
        ),
        workload("DaemonSet", "logs", template={"nodeSelector": {"logs": "yes"}, "hostNetwork": True}),
        workload("Job", "batch", parallelism=2, completions=5, completionMode="Indexed"),
        workload(
            "ReplicaSet",
            "ml",
            template={"resourceClaims": [{"name": "g", "resourceClaimTemplateName": "gpu"}]},
        ),
    ]
    ours = Snapshot.from_objects(objects)
    full_cluster.create_all(objects)
    for kind, count in (("Pod", 9), ("PersistentVolumeClaim", 4), ("ResourceClaim", 1), ("ReplicaSet", 2)):
        assert len(ours.all(kind)) == count
        wait_for(lambda kind=kind, count=count: len(full_cluster.list(kind, "default")) == count, kind)

    def shape(manifest):
        metadata, spec = manifest["metadata"], comparable(scrubbed(manifest)["spec"])
        spec["tolerations"].sort(key=str)
        labels = {
            key: "" if key.endswith(("hash", "uid")) else value for key, value in metadata["labels"].items()
        }
        labels.pop("pod-template-generation", None)
        return json.dumps([metadata["ownerReferences"][0]["kind"], labels, spec], sort_keys=True)

    assert sorted(map(shape, ours.all("Pod"))) == sorted(map(shape, full_cluster.list("Pod", "default")))
