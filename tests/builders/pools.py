"""Autoscalers' objects, and made-up instance types."""

import yaml

from tests.builders.objects import node, resource

ZONE, TYPE = "topology.kubernetes.io/zone", "node.kubernetes.io/instance-type"
POOL, ARCH = "karpenter.sh/nodepool", "kubernetes.io/arch"
FAMILY, CPU = "karpenter.kwok.sh/instance-family", "karpenter.kwok.sh/instance-cpu"
ZONES = ("zone-a", "zone-b", "zone-c")
# CPUs, Gi of memory, and the zones that have it.
TYPES = {
    "std.small": (2, 8, ZONES),
    "std.medium": (4, 16, ZONES),
    "std.large": (8, 32, ZONES),
    "std.xlarge": (16, 64, ZONES[:2]),
    "mem.small": (2, 32, ZONES[1:]),
    "mem.medium": (4, 64, ZONES),
    "cpu.large": (8, 16, ZONES),
    "arm.medium": (4, 16, ZONES),
}


def machine(name, kind="std.small", zone="zone-a", pool=None, labels=None, **spec):
    """A Node of that type. The system reserves 100m and 10Mi of it."""
    cpu, memory, _ = TYPES[kind]
    facts = {TYPE: kind, ZONE: zone, FAMILY: kind.partition(".")[0], CPU: str(cpu)}
    facts |= {ARCH: "arm64" if kind.startswith("arm") else "amd64", "kubernetes.io/os": "linux"}
    facts |= {"karpenter.sh/capacity-type": "on-demand"} | ({POOL: pool} if pool else {}) | (labels or {})
    made = node(name, cpu=f"{cpu * 1000 - 100}m", memory=f"{memory * 1024 - 10}Mi", labels=facts, **spec)
    made["status"]["capacity"] = {"cpu": str(cpu), "memory": f"{memory}Gi", "pods": "110"}
    return made


def every_type():
    return [machine(f"{kind}-{zone}", kind, zone) for kind, (_, _, zones) in TYPES.items() for zone in zones]


def rule(key, operator, *values, **more):
    return {"key": key, "operator": operator, "values": list(values), **more}


def node_pool(name, *requirements, labels=None, taints=(), status=None, **spec):
    reference = {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"}
    template = {
        "metadata": {"labels": labels or {}},
        "spec": {"nodeClassRef": reference, "requirements": list(requirements), "taints": list(taints)},
    }
    made = resource("karpenter.sh/v1", "NodePool", name, spec={"template": template} | spec)
    return made | ({"status": status} if status else {})


def config_map(status):
    return resource("v1", "ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": status})


def group_status(*groups, state="NoActivity"):
    """Each group is its name, its size, its minimum and its maximum."""
    written = [
        {
            "name": name,
            "health": {"cloudProviderTarget": size, "minSize": least, "maxSize": most},
            "scaleUp": {"status": state},
        }
        for name, size, least, most in groups
    ]
    return config_map(yaml.safe_dump({"autoscalerStatus": "Running", "nodeGroups": written}))
