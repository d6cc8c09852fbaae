"""The nodes and pods to schedule. Requests differ from pod to pod, so no result can be reused."""

import random

from tests.builders.objects import Json, node, pod, resource

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
WORKLOADS = ("basic", "spread", "anti-affinity", "mixed")
DRIVER = "disk.example.com"


def node_name(index: int) -> str:
    return f"node-{index:05}.cluster.example.com"


def cores_of(index: int) -> int:
    return (16, 32, 64)[index % 3]


def worker(index: int) -> Json:
    labels = {ZONE: f"zone-{index % 5}", "pool": f"pool-{index % 7}", "kubernetes.io/os": "linux"}
    taints = [{"key": "spot", "effect": "NoSchedule"}] if index % 10 == 0 else []
    cores = cores_of(index)
    made = node(node_name(index), cpu=str(cores), memory=f"{cores * 4}Gi", labels=labels, taints=taints)
    made["status"]["images"] = [
        {"names": [f"app-{(index + i) % 50}:1"], "sizeBytes": 300 << 20} for i in range(5)
    ]
    return made


def on_nodes(key: str, *values: str) -> Json:
    return {
        "nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}]
    }


def replica(name: str, workload: str, rng: random.Random, *, apps: int = 50, **spec) -> Json:
    number = rng.randrange(apps)
    app, affinity = f"app-{number}", {}
    peers = {"labelSelector": {"matchLabels": {"app": app}}}
    cpu, memory = f"{rng.randint(50, 900)}m", f"{rng.randint(64, 2048)}Mi"
    if workload == "mixed":
        workload = rng.choice(WORKLOADS[:3])
        affinity["nodeAffinity"] = {
            REQUIRED: on_nodes("pool", *(f"pool-{i}" for i in rng.sample(range(7), 4)))
        }
    if workload == "spread":
        spec["topologySpreadConstraints"] = [
            {"topologyKey": ZONE, "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule", **peers},
            {"topologyKey": HOST, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway", **peers},
        ]
    if workload == "anti-affinity":
        affinity["podAntiAffinity"] = {
            REQUIRED: [{"topologyKey": HOST, **peers}],
            PREFERRED: [{"weight": 50, "podAffinityTerm": {"topologyKey": ZONE, **peers}}],
        }
    made = pod(name, **({"cpu": cpu, "memory": memory, "labels": {"app": app}, "affinity": affinity} | spec))
    made["spec"]["containers"][0]["image"] = f"app-{number % 50}:1"
    return made


def placed(count: int, nodes: int, workload: str, rng: random.Random) -> list[Json]:
    return [replica(f"placed-{i}", workload, rng, nodeName=node_name(i % nodes)) for i in range(count)]


def fillers(nodes: int) -> list[Json]:
    """Two pods that fill each node, and go at once when they are evicted."""
    return [
        pod(
            f"filler-{i}-{half}",
            cpu=str(cores_of(i) // 2),
            nodeName=node_name(i),
            terminationGracePeriodSeconds=0,
        )
        for i in range(nodes)
        for half in "ab"
    ]


def attach_limit(index: int) -> Json:
    driver = {"name": DRIVER, "nodeID": node_name(index), "allocatable": {"count": 16}}
    return resource("storage.k8s.io/v1", "CSINode", node_name(index), spec={"drivers": [driver]})


def bound_volume(name: str, zone: int) -> tuple[Json, Json]:
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": DRIVER, "volumeHandle": name},
        "nodeAffinity": {"required": on_nodes(ZONE, f"zone-{zone}")},
    }
    wanted = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
        "volumeName": name,
    }
    bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    return (
        resource("v1", "PersistentVolume", name, spec=spec),
        resource("v1", "PersistentVolumeClaim", name, "default", meta=bound, spec=wanted),
    )


def mount(claim: str) -> Json:
    return {"name": "data", "persistentVolumeClaim": {"claimName": claim}}
