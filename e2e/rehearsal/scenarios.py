"""Small random clusters, each with a change. Many share a control plane, kept apart by a node selector."""

import copy
import random
from dataclasses import dataclass, field

from tests.builders.objects import Json, node, resource

ZONE, HOST, OWNER = "topology.kubernetes.io/zone", "kubernetes.io/hostname", "scenario"
DRIVER = "disk.example.com"
FINISHES, NEEDS_VOLUME = "finishes", "needs-volume"  # Labels of pods, for the stand-ins.
SHARED = [
    resource("resource.k8s.io/v1", "DeviceClass", "gpu", spec={}),
    resource("storage.k8s.io/v1", "StorageClass", "immediate", provisioner=DRIVER),
    resource("storage.k8s.io/v1", "StorageClass", "manual", provisioner="kubernetes.io/no-provisioner"),
    resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=100),
    resource(
        "storage.k8s.io/v1",
        "StorageClass",
        "zonal",
        provisioner="kubernetes.io/no-provisioner",
        volumeBindingMode="WaitForFirstConsumer",
    ),
]
KINDS = ("rollout", "rollout", "rollout", "drain", "drain", "upgrade", "outage", "quota")


@dataclass
class Scenario:
    name: str  # Its namespace too.
    kind: str
    nodes: list[Json] = field(default_factory=list)
    objects: list[Json] = field(default_factory=list)
    applied: list[Json] = field(default_factory=list)
    drain: list[str] = field(default_factory=list)
    outage: list[str] = field(default_factory=list)
    surge: int = 0
    force: bool = False
    tool: str = "kubectl"  # Or helm or helm3. It applies both `objects` and `applied`.
    patches: list[tuple[Json, Json]] = field(default_factory=list)  # Made by hand, once the objects run.

    def flags(self):
        flags = [f"--drain={name}" for name in self.drain] + [f"--outage={name}" for name in self.outage]
        flags += ["--force"] * self.force + ["--helm-release=shop"] * (self.tool != "kubectl")
        return [*flags, f"--namespace={self.name}"] + ["--one-at-a-time", f"--surge={self.surge}"] * (
            self.kind == "upgrade"
        )


def generate(seed, number):
    chance = random.Random(f"{seed}/{number}")
    scenario = Scenario(f"s{seed}-{number}", KINDS[number % len(KINDS)])
    zones = "abc"[: chance.choice((1, 2, 3, 3))]
    for index in range(chance.randint(3, 5)):
        labels = {OWNER: scenario.name, ZONE: f"{scenario.name}-{zones[index % len(zones)]}"}
        scenario.nodes.append(node(f"{scenario.name}-n{index}", cpu=chance.choice("4446"), labels=labels))
    kinds = [chance.choice(("Deployment", "Deployment", "StatefulSet")) for _ in range(chance.randint(1, 3))]
    workloads = [_workload(chance, scenario, kind, f"w{n}") for n, kind in enumerate(kinds)]
    if chance.random() < 0.4:
        workloads.insert(0, _workload(chance, scenario, "DaemonSet", "agent"))
    scenario.objects += workloads
    for each in workloads:
        if each["kind"] != "DaemonSet" and chance.random() < 0.5:
            scenario.objects.append(_budget(chance, scenario, each))
    if scenario.kind == "quota" or chance.random() < 0.15:
        scenario.objects.insert(0, _quota(chance, scenario, workloads))
    _change(chance, scenario, workloads)
    return scenario


def _change(chance, scenario, workloads):
    names = [each["metadata"]["name"] for each in scenario.nodes]
    zone = [
        each["metadata"]["name"] for each in scenario.nodes if each["metadata"]["labels"][ZONE].endswith("a")
    ]
    some = chance.choice(([chance.choice(names)], [chance.choice(names)], chance.sample(names, 2), zone[:3]))
    match scenario.kind:
        case "drain":
            scenario.drain = some
        case "outage":
            scenario.outage = some
        case "upgrade":
            scenario.drain, scenario.surge = names, chance.choice((0, 1, 1, 2))
        case "quota" if chance.random() < 0.5:
            scenario.applied = [
                _workload(chance, scenario, chance.choice(("Job", "Deployment", "StatefulSet")), "new")
            ]
        case _:
            chosen = chance.sample(workloads, min(len(workloads), chance.choice((1, 1, 2))))
            scenario.applied = [_edited(chance, each) for each in chosen]


def _workload(chance, scenario, kind, name):
    labels = {"app": name}
    cpu = chance.choice((100, 250, 500) if kind == "DaemonSet" else (500, 1000, 1000, 1500, 2000, 2500))
    container = {"name": "main", "image": "example:1", "env": [{"name": "REVISION", "value": "1"}]}
    container["resources"] = {"requests": {"cpu": f"{cpu}m"}}
    pod = {"containers": [container], "nodeSelector": {OWNER: scenario.name}}
    spec = {"template": {"metadata": {"labels": labels}, "spec": pod}, "selector": {"matchLabels": labels}}
    # A Job waits longer after each pod that it loses, so nothing in its scenarios preempts.
    if chance.random() < 0.25 and scenario.kind != "quota":
        pod["priorityClassName"] = "high"
    if kind == "DaemonSet":
        container["ports"] = [{"containerPort": 81, "hostPort": 81}] * (chance.random() < 0.3)
        limits = chance.choice(
            ({"maxUnavailable": 1}, {"maxUnavailable": "50%"}, {"maxSurge": 1, "maxUnavailable": 0})
        )
        spec["updateStrategy"] = {"type": "RollingUpdate", "rollingUpdate": limits}
    elif kind == "Job":
        spec = {"template": spec["template"], "parallelism": chance.randint(1, 3)}
        pod["restartPolicy"] = "Never"
    else:
        spec["replicas"] = chance.randint(1, 4)
        _add_rule(chance, pod, labels)
    if kind == "Deployment":
        spec["strategy"] = _strategy(chance)
    if kind == "StatefulSet":
        _make_stateful(chance, scenario, spec, name)
    return resource("batch/v1" if kind == "Job" else "apps/v1", kind, name, scenario.name, spec=spec)


def _strategy(chance):
    surge, unavailable = chance.choice(
        ((1, 0), (1, 0), (0, 1), (2, 1), ("25%", "25%"), ("50%", "50%"), ("100%", 0))
    )
    rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    return {"type": "Recreate"} if chance.random() < 0.15 else rolling


def _add_rule(chance, pod, labels):
    term = {"topologyKey": chance.choice((ZONE, HOST)), "labelSelector": {"matchLabels": labels}}
    match chance.choice(("", "", "", "spread", "spread", "apart", "port")):
        case "spread":
            term |= {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
            term |= chance.choice(
                ({}, {}, {"nodeTaintsPolicy": "Honor"}, {"matchLabelKeys": ["pod-template-hash"]})
            )
            pod["topologySpreadConstraints"] = [term]
        case "apart":
            pod["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        case "port":
            pod["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]


def _make_stateful(chance, scenario, spec, name):
    spec["podManagementPolicy"] = chance.choice(("OrderedReady", "OrderedReady", "Parallel"))
    spec["updateStrategy"] = {
        "type": "RollingUpdate",
        "rollingUpdate": {"partition": chance.choice((0, 0, 0, 1))},
    }
    if name == "new" or chance.random() < 0.6:
        return
    shape, labels = (
        {"accessModes": ["ReadWriteOnce"], "storageClassName": "zonal"},
        {OWNER: f"{scenario.name}-{name}"},
    )
    wanted = shape | {"resources": {"requests": {"storage": "1Gi"}}, "selector": {"matchLabels": labels}}
    spec["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": wanted}]
    for index in range(spec["replicas"] + 1):
        zone = scenario.nodes[index % len(scenario.nodes)]["metadata"]["labels"][ZONE]
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        offered = shape | {"capacity": {"storage": "1Gi"}, "local": {"path": "/data"}}
        offered["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
        volume = resource(
            "v1", "PersistentVolume", f"{labels[OWNER]}-{index}", meta={"labels": labels}, spec=offered
        )
        scenario.objects.append(volume)


def _budget(chance, scenario, workload):
    replicas = workload["spec"]["replicas"]
    rule = chance.choice(
        (
            *[{"maxUnavailable": 1}] * 3,
            *({"maxUnavailable": each} for each in (0, "50%")),
            *({"minAvailable": each} for each in (1, replicas - 1, replicas, "50%")),
        )
    )
    spec = rule | {"selector": workload["spec"]["selector"]}
    return resource(
        "policy/v1", "PodDisruptionBudget", workload["metadata"]["name"], scenario.name, spec=spec
    )


def _quota(chance, scenario, workloads):
    scope = chance.choice(({}, {}, {}, {"scopes": ["NotTerminating"]}, {"scopes": ["Terminating"]}))
    counts = [each["spec"].get("replicas", len(scenario.nodes)) for each in workloads]
    cpu = sum(count * int(_requests(each)["cpu"][:-1]) for count, each in zip(counts, workloads, strict=True))
    hard = chance.choice(
        (
            {"pods": sum(counts) + chance.randint(0, 2)},
            {"requests.cpu": f"{cpu + 500 * chance.randint(0, 5)}m"},
        )
    )
    return resource("v1", "ResourceQuota", "quota", scenario.name, spec=scope | {"hard": hard})


def _requests(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]


def _edited(chance, workload):
    edited = copy.deepcopy(workload)
    spec, edit = (
        edited["spec"],
        chance.choice(("env", "env", "size", "size", "size", "scale", "both", "none")),
    )
    if edit not in ("scale", "none"):
        spec["template"]["spec"]["containers"][0]["env"][0]["value"] = "2"
    if edit in ("size", "both"):
        _requests(edited)["cpu"] = (
            f"{max(100, int(_requests(edited)['cpu'][:-1]) + chance.choice((-500, 500, 1000, 2000)))}m"
        )
    if "replicas" in spec and edit in ("scale", "both"):
        spec["replicas"] = max(1, spec["replicas"] + chance.choice((-1, 1, 2)))
    elif chance.random() < 0.3:
        spec.pop("replicas", None)
    return edited
