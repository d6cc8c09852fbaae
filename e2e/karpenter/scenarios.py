"""Random rollouts and drains on NodePools. A label keeps each scenario to its own pools."""

import copy
import random
from dataclasses import dataclass, field

from tests.builders.manifests import container, workload
from tests.builders.objects import resource
from tests.builders.pools import ARCH, CPU, FAMILY, ZONE, ZONES, node_pool, rule

CASE = "case"
TAINT = {"key": "batch", "value": "true", "effect": "NoSchedule"}
_LEFT_ALONE = {"consolidateAfter": "Never", "budgets": [{"nodes": "0"}]}


@dataclass
class Scenario:
    name: str
    pools: list
    objects: list
    files: list = field(default_factory=list)
    drained: int = 0  # So many of its nodes.
    slack: dict = field(default_factory=dict)  # By pool and resource: what the limit leaves, once it runs.


def generate(seed, count):
    return [_scenario(f"k{seed}-{index}", random.Random(f"{seed}/{index}")) for index in range(count)]


def _scenario(name, chance):
    pools = [_pool(name, "main", chance, weight=50)]
    if chance.random() < 0.4:
        pools.append(_pool(name, "spare", chance, weight=10, taints=[TAINT] * (chance.random() < 0.6)))
    web = _deployment(name, "web", chance)
    objects = [web]
    if chance.random() < 0.5:
        objects.append(_deployment(name, "api", chance))
    if chance.random() < 0.6:
        template = {"nodeSelector": {CASE: name}, "tolerations": [{"operator": "Exists"}]}
        objects.append(workload("DaemonSet", "agent", cpu=chance.choice(["100m", "300m"]), template=template))
    scenario = Scenario(name, pools, objects)
    if chance.random() < 0.4:
        scenario.drained = chance.choice([1, 1, 2])
        if chance.random() < 0.5:
            spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}}
            objects.append(resource("policy/v1", "PodDisruptionBudget", "web", name, spec=spec))
    else:
        scenario.files = [_changed(web, chance, has_spare=len(pools) > 1)]
    for pool in pools:
        if chance.random() < 0.7:
            slack = [{"cpu": each} for each in (0, 1, 2, 4, 6, 8, 16)] + [{"memory": 16}, {"memory": 64}]
            scenario.slack[pool["metadata"]["name"]] = chance.choice([*slack, {"nodes": 0}])
    for each in (*objects, *scenario.files):
        each["metadata"]["namespace"] = name
    return scenario


def _pool(case, tier, chance, **options):
    rules = [rule(ARCH, "In", "amd64")]
    if chance.random() < 0.5:
        rules.append(rule(FAMILY, *chance.choice([("In", "std"), ("In", "std", "cpu"), ("NotIn", "mem")])))
    if chance.random() < 0.4:
        rules.append(rule(CPU, *chance.choice([("Lt", "5"), ("Lte", "8"), ("Gt", "2")])))
    if chance.random() < 0.3:
        rules.append(rule(ZONE, "In", *chance.sample(ZONES, 2)))
    return node_pool(
        f"{case}-{tier}", *rules, labels={CASE: case, "tier": tier}, disruption=_LEFT_ALONE, **options
    )


def _deployment(case, name, chance):
    requests = {
        "cpu": chance.choice(["500m", "900m", "1500m", "3"]),
        "memory": chance.choice(["1Gi", "3Gi", "6Gi"]),
    }
    template = {"nodeSelector": {CASE: case}, "containers": [container(requests=requests)]}
    own = {"labelSelector": {"matchLabels": {"app": name}}}
    match chance.choice(["", "", "zones", "soft zones", "apart"]):
        case "zones" | "soft zones" as how:
            when = "DoNotSchedule" if how == "zones" else "ScheduleAnyway"
            template["topologySpreadConstraints"] = [
                own | {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": when}
            ]
        case "apart":
            terms = [own | {"topologyKey": "kubernetes.io/hostname"}]
            template["affinity"] = {
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}
            }
    limits = chance.choice([(1, 0), (1, 0), (2, 0), ("25%", "25%"), (0, 1)])
    strategy = {"rollingUpdate": dict(zip(("maxSurge", "maxUnavailable"), limits, strict=True))}
    return workload("Deployment", name, template=template, replicas=chance.randint(2, 4), strategy=strategy)


def _changed(web, chance, *, has_spare):
    made = copy.deepcopy(web)
    spec = made["spec"]["template"]["spec"]
    how = chance.choice(["image", "image", "larger", "more", "zone", "arm", *["spare"] * 2 * has_spare])
    spec["containers"][0]["image"] = "example" if how == "more" else "example:2"
    match how:
        case "larger":
            spec["containers"][0]["resources"]["requests"] |= chance.choice(
                [{"cpu": "5"}, {"memory": "20Gi"}]
            )
        case "more":
            made["spec"]["replicas"] += chance.randint(1, 5)
        case "zone":
            spec["nodeSelector"][ZONE] = chance.choice(ZONES)
        case "arm":
            spec["nodeSelector"][ARCH] = "arm64"
        case "spare":
            spec["nodeSelector"]["tier"] = "spare"
    return made
