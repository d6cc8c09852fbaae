"""Seeded random clusters, each with a change to ask about."""

import random
from dataclasses import dataclass

from tests.builders.manifests import container, node, pod, resource, workload
from tests.simulator.helpers import ZONE, budget, new_image, quota, running, spread

_KINDS = ["Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod"]
CLASSES = [
    resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000),
    resource(
        "storage.k8s.io/v1",
        "StorageClass",
        "disks",
        provisioner="example.com/disk",
        volumeBindingMode="WaitForFirstConsumer",
    ),
]
CLAIM = {
    "metadata": {"name": "data"},
    "spec": {
        "storageClassName": "disks",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    },
}


@dataclass
class Scenario:
    cluster: dict  # A snapshot.
    policies: list[dict]
    workloads: list[dict]  # New ones, and edits of those that run.
    flags: list[str]


def scenario(seed):
    rng = random.Random(seed)
    nodes = [_node(rng, f"n{number}") for number in range(rng.randint(1, 4))]
    old = [_workload(rng, f"old{number}", cpus=("250m", "500m", "1")) for number in range(rng.randint(0, 2))]
    workloads = [_workload(rng, f"new{number}") for number in range(rng.randint(0 if old else 1, 2))]
    editable = [each for each in old if each["kind"] in ("Deployment", "StatefulSet", "DaemonSet")]
    if editable and rng.random() < 0.4:
        workloads.insert(0, _edited(rng, editable[0]))
    flags = []
    if rng.random() < 0.35:
        flags = [rng.choice(["--drain", "--drain", "--outage", "--remove-node", "--add-node"]), "n0"]
    budgets = [budget("old0", **{rng.choice(["minAvailable", "maxUnavailable"]): 1})] * (rng.random() < 0.3)
    return Scenario(running(*CLASSES, *nodes, *old, *budgets), _policies(rng), workloads, flags)


def _node(rng, name):
    taints = [{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}] * (rng.random() < 0.15)
    labels = {ZONE: rng.choice("ab"), "disk": rng.choice(["ssd", "hdd"])}
    return node(name, cpu=rng.choice(["2", "4", "4"]), labels=labels, taints=taints)


def _workload(rng, name, cpus=("500m", "1", "1500m", "3")):
    kind, cpu = rng.choice(_KINDS), rng.choice(cpus)
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": name}}}
    port = container(requests={"cpu": cpu}) | {"ports": [{"containerPort": 80, "hostPort": 80}]}
    rules = rng.choice(
        [
            *[{}] * 4,
            {"nodeSelector": {"disk": rng.choice(["ssd", "nvme"])}},
            {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}},
            {"priorityClassName": "urgent"},
            {"containers": [port]},
            spread(name),
        ]
    )
    if kind == "Pod":
        return pod(name, cpu=cpu, labels={"app": name}, schedulerName="default-scheduler", **rules)
    count = rng.randint(1, 4)
    spec = {"Job": {"parallelism": count}, "DaemonSet": {}}.get(kind, {"replicas": count})
    if kind == "StatefulSet":
        spec |= {"podManagementPolicy": rng.choice(["OrderedReady", "Parallel"])}
        spec |= {"volumeClaimTemplates": [CLAIM] * (rng.random() < 0.5)}
    return workload(kind, name, cpu=cpu, template=rules, **spec)


def _edited(rng, manifest):
    edited = new_image(manifest)
    requests = edited["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]
    requests["cpu"] = rng.choice([requests["cpu"], "1500m", "3"])
    return edited


def _policies(rng):
    hard = rng.choice([{"pods": "4"}, {"requests.cpu": "4"}, {"persistentvolumeclaims": "1"}])
    limits = {"limits": [{"type": "Container", "max": {"cpu": "2"}}]}
    baseline = {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}
    chances = [
        (0.25, quota(hard)),
        (0.1, resource("v1", "LimitRange", "limits", "default", spec=limits)),
        (0.15, resource("v1", "Namespace", "default", meta=baseline)),
    ]
    return [each for chance, each in chances if rng.random() < chance]
