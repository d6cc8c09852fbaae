"""A legacy Policy decides as it did in kube-scheduler 1.21, one rule at a time.

That kube-scheduler runs on its own API server. Our engine is given the same objects, and must find the
same feasible nodes with the same gaps between their totals, so the same winners.
"""

import contextlib
import json
import random
import re

import pytest

from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.model import kinds
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.sandbox.control_plane import ControlPlane
from debug_scheduler.sandbox.servers import find_servers
from e2e.harness import Client, node, pod, resource, scheduled_condition, wait_for
from tests.config.helpers import named, read

pytestmark = pytest.mark.slow

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
APPS = ("web", "db", "cache", "new")
DISKS = {
    "awsElasticBlockStore": ("volumeID", "aws-ebs"),
    "gcePersistentDisk": ("pdName", "gce-pd"),
    "azureDisk": ("diskName", "azure-disk"),
    "cinder": ("volumeID", "cinder"),
}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
READ = (kinds.NAMESPACE, kinds.NODE, kinds.SERVICE, kinds.REPLICA_SET, kinds.POD)
STORAGE = (kinds.STORAGE_CLASS, kinds.VOLUME, kinds.VOLUME_CLAIM, kinds.CSI_NODE)


def make_node(index):
    labels = {"room": f"r{index % 2}"}
    labels |= {"rack": f"r{index % 4}"} if index != 5 else {}
    labels |= {ZONE: f"z{index % 3}"} if index < 8 else {}
    labels |= {"ssd": "yes"} if index % 2 else {}
    labels |= {"old": ""} if index % 3 == 0 else {}
    limits = {f"attachable-volumes-{key}": str(1 + index % 3) for _, key in DISKS.values()}
    taints = {2: ["NoSchedule"], 3: ["PreferNoSchedule"], 4: ["NoExecute", "PreferNoSchedule"]}.get(index, [])
    made = node(
        f"n{index}", cpu=str(3 + index), memory=f"{20 - index}Gi", labels=labels, allocatable=limits,
        taints=[{"key": "special", "effect": effect} for effect in taints], unschedulable=index == 9,
    )  # fmt: skip
    if index == 7:  # On one node only: 1.21 miscounts the nodes that share an image.
        made["status"]["images"] = [{"names": ["example:latest"], "sizeBytes": 900 * 2**20}]
    if index in (0, 1):
        avoid = {"preferAvoidPods": [{"podSignature": {"podController": owner_of("web")}}]}
        made["metadata"]["annotations"] = {"scheduler.alpha.kubernetes.io/preferAvoidPods": json.dumps(avoid)}
    return made


def owner_of(app):
    return {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "name": app,
        "uid": f"uid-{app}",
        "controller": True,
    }


def disk(source, name):
    return {
        source: {DISKS[source][0]: name}
        | ({"diskURI": f"https://disks.example/{name}"} if "azure" in source else {})
    }


def scenery():
    yield from map(make_node, range(10))
    for app in APPS:
        if app != "cache":
            spec = {"selector": {"app": app}, "ports": [{"port": 80}]}
            yield resource("v1", "Service", app, "default", spec=spec)
        labels = {"app": app, "version": "1"}
        template = {"metadata": {"labels": labels}, "spec": pod("")["spec"]}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        yield resource("apps/v1", "ReplicaSet", app, "default", spec=spec)
    for index in range(10):
        driver = {"name": "disks.example", "nodeID": f"n{index}", "allocatable": {"count": 1 + index % 3}}
        yield resource("storage.k8s.io/v1", "CSINode", f"n{index}", spec={"drivers": [driver]})
        csi = {"csi": {"driver": "disks.example", "volumeHandle": f"h{index}"}}
        yield from bound_pair(f"csi-{index}", csi, {})
    for source, (_, key) in DISKS.items():
        yield resource("storage.k8s.io/v1", "StorageClass", key, provisioner=f"kubernetes.io/{key}")
        claim = CLAIM | {"storageClassName": key}
        yield resource("v1", "PersistentVolumeClaim", f"{key}-unbound", "default", spec=claim)
        for zone in range(2):
            term = {"matchExpressions": [{"key": "rack", "operator": "In", "values": [f"r{zone}", "r3"]}]}
            spec = disk(source, f"d{zone}") | {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
            yield from bound_pair(f"{key}-{zone}", spec, {ZONE: f"z{zone}"})


def bound_pair(name, spec, labels):
    spec = spec | {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    yield resource("v1", "PersistentVolume", name, meta={"labels": labels}, spec=spec)
    done = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    bound = {"spec": CLAIM | {"volumeName": name}, "status": {"phase": "Bound"}}
    yield resource("v1", "PersistentVolumeClaim", name, "default", meta=done, **bound)


def make_pod(name, chance, traits):
    app = chance.choice(APPS)
    labels = {"app": app, "version": "2" if traits.get("ownerless") else chance.choice("112")}
    cpu, memory = (
        ("250m", f"{chance.randint(1, 900)}Mi")
        if traits.get("small")
        else chance.choice([(None, None), ("300m", "1Gi"), ("2", "700Mi"), ("1100m", "5Gi"), ("4", "2Gi")])
    )
    made = pod(name, cpu=cpu, memory=memory, labels=labels, schedulerName="default-scheduler")
    spec = made["spec"]
    if labels["version"] == "1":
        made["metadata"]["ownerReferences"] = [owner_of(app)]
    if chance.random() < 0.4:
        spec["tolerations"] = [{"operator": "Exists"}]
    if traits.get("united"):  # Among siblings that disagree, 1.21 follows an arbitrary one.
        spec["nodeSelector"] = {"room": "r1"} if app == "db" else {}
    elif chance.random() < 0.3:
        spec["nodeSelector"] = {"rack": chance.choice(["r0", "r1"])}
    if chance.random() < 0.5:
        spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    preference = {"matchExpressions": [{"key": chance.choice(["ssd", "old"]), "operator": "Exists"}]}
    spec["affinity"] = {
        "nodeAffinity": {PREFERRED: [{"weight": chance.randint(1, 100), "preference": preference}]}
    }
    if "affinity" in traits:
        term = {
            "labelSelector": {"matchLabels": {"app": chance.choice(APPS)}},
            "topologyKey": chance.choice([ZONE, HOST]),
        }
        rule = chance.choice([{REQUIRED: [term]}, {PREFERRED: [{"weight": 7, "podAffinityTerm": term}]}])
        spec["affinity"][chance.choice(["podAffinity", "podAntiAffinity"])] = rule
    if "spread" in traits and chance.random() < 0.7:
        constraint = {"maxSkew": chance.randint(1, 2), "topologyKey": chance.choice([ZONE, HOST])}
        constraint |= {"whenUnsatisfiable": traits["spread"], "labelSelector": {"matchLabels": {"app": app}}}
        spec["topologySpreadConstraints"] = [constraint]
    if source := traits.get("disk"):
        claims = [f"{DISKS[source][1] if source in DISKS else source}-{n}" for n in traits["claims"]]
        choices = [disk(source, f"d{n}") for n in range(4) if source in DISKS]
        choices += [{"persistentVolumeClaim": {"claimName": claim}} for claim in claims]
        spec["volumes"] = [
            {"name": f"v{n}"} | one for n, one in enumerate(chance.sample(choices, chance.randint(1, 2)))
        ]
    return made


def predicate(name, argument=None, **traits):
    entry = {"name": name} | ({"argument": argument} if argument else {})
    # Every node gets a total only if something scores.
    policy = {"predicates": [entry], "priorities": named(NodePreferAvoidPodsPriority=1)}
    return pytest.param(policy, traits, id=name)


def priority(name, *arguments, policy=None, **traits):
    entries = [{"name": name, "weight": 3, "argument": argument} for argument in arguments] or named(
        **{name: 3}
    )
    return pytest.param(
        {"predicates": named("PodFitsResources"), "priorities": entries} | (policy or {}), traits, id=name
    )


SHAPE = [{"utilization": 0, "score": 2}, {"utilization": 60, "score": 10}, {"utilization": 100, "score": 1}]
RATIO = {"requestedToCapacityRatioArguments": {"shape": SHAPE, "resources": named(cpu=3, memory=1)}}
FLAT = {"requestedToCapacityRatioArguments": {"shape": SHAPE[:1], "resources": named(cpu=1)}}
ANY_CLAIM, BOUND = ("0", "1", "unbound"), ("0", "1")
RULES = [
    predicate("CheckNodeUnschedulable"),
    predicate("PodToleratesNodeTaints"),
    predicate("GeneralPredicates"),
    predicate("HostName"),
    predicate("PodFitsHostPorts"),
    predicate("PodFitsPorts"),
    predicate("MatchNodeSelector"),
    predicate("PodFitsResources"),
    predicate("Present", {"labelsPresence": {"labels": ["rack", ZONE], "presence": True}}),
    predicate("Absent", {"labelsPresence": {"labels": ["old"], "presence": False}}),
    predicate("Together", {"serviceAffinity": {"labels": ["room"]}}, united=True, placed=0),
    predicate("EvenPodsSpread", spread="DoNotSchedule"),
    predicate("MatchInterPodAffinity", affinity=True),
    predicate("NoDiskConflict", disk="gcePersistentDisk", claims=()),
    predicate("MaxEBSVolumeCount", disk="awsElasticBlockStore", claims=ANY_CLAIM),
    predicate("MaxGCEPDVolumeCount", disk="gcePersistentDisk", claims=ANY_CLAIM),
    predicate("MaxAzureDiskVolumeCount", disk="azureDisk", claims=ANY_CLAIM),
    predicate("MaxCinderVolumeCount", disk="cinder", claims=ANY_CLAIM),
    predicate("MaxCSIVolumeCountPred", disk="csi", claims=range(10)),
    predicate("CheckVolumeBinding", disk="gcePersistentDisk", claims=ANY_CLAIM),
    predicate("NoVolumeZoneConflict", disk="gcePersistentDisk", claims=BOUND),
    priority("LeastRequestedPriority"),
    priority("MostRequestedPriority", small=True),
    priority("Ratio", RATIO, formula_changed=True),
    priority(
        "AllThree",
        policy={
            "priorities": [
                *named(LeastRequestedPriority=1, MostRequestedPriority=4),
                {"name": "Ratio", "weight": 2, "argument": FLAT},
            ]
        },
    ),
    priority("BalancedResourceAllocation", formula_changed=True),
    priority("NodeAffinityPriority"),
    priority("TaintTolerationPriority"),
    priority("InterPodAffinityPriority", policy={"hardPodAffinitySymmetricWeight": 20}, affinity=True),
    priority("ImageLocalityPriority"),
    priority("EvenPodsSpreadPriority", spread="ScheduleAnyway", formula_changed=True),
    priority("SelectorSpreadPriority"),
    priority("ServiceSpreadingPriority", ownerless=True),
    priority("NodePreferAvoidPodsPriority"),
    priority(
        "Prefer",
        {"labelPreference": {"label": "ssd", "presence": True}},
        {"labelPreference": {"label": "old"}},
    ),
    priority("Apart", {"serviceAntiAffinity": {"label": "rack"}}, {"serviceAntiAffinity": {"label": ZONE}}),
]


@pytest.fixture(scope="module")
def old():
    # Admission would ask a cloud for each volume's labels.
    flags = ["--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,PersistentVolumeLabel"]
    with ControlPlane(find_servers(version="1.21"), api_server_flags=flags) as control_plane:
        client = Client(control_plane.kubeconfig)
        client.create_all(scenery())
        yield control_plane, client


@contextlib.contextmanager
def kube_scheduler(control_plane, policy):
    path = control_plane.folder / "policy.json"
    path.write_text(json.dumps(policy))
    flags = f"""
        --kubeconfig={control_plane.kubeconfig} --policy-config-file={path} --leader-elect=false --port=0
        --secure-port=0 --vmodule=generic_scheduler=10 --feature-gates=DefaultPodTopologySpread=false
    """
    process = control_plane.workspace.spawn(
        "scheduler", [control_plane.servers.program("kube-scheduler"), *flags.split()]
    )
    try:
        yield process
    finally:
        process.kill()


def their_totals(log, name):
    line = rf'final score for pod" pod="default/{name}" node="(\w+)" score=(\d+)'
    return {node: int(total) for node, total in re.findall(line, log)}


def leads(totals):
    """A plugin with nothing to say gave every node the same score then, and is skipped now."""
    return {node: total - min(totals.values()) for node, total in totals.items()}


@pytest.mark.parametrize(("rules", "traits"), RULES)
def test_a_rule_decides_as_it_did(old, rules, traits):
    control_plane, client = old
    chance, policy = random.Random(json.dumps(rules)), {"kind": "Policy", "apiVersion": "v1", **rules}
    client.call("DELETE", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0")
    for index in range(traits.get("placed", 8)):
        placed = make_pod(f"old{index}", chance, traits)
        placed["spec"]["nodeName"] = f"n{chance.randrange(10)}"
        client.create(placed)
    ours = Scheduler(read(policy), adopts_strays=True)
    for kind in READ + (STORAGE if "disk" in traits else ()):
        for item in client.list(kind.name):
            ours.update(kind, json.dumps(item).encode())

    pairs = []
    with kube_scheduler(control_plane, policy) as theirs:
        for index in range(16):
            name = f"p{index}-{chance.randrange(10**6)}"
            created = client.create(make_pod(name, chance, traits))
            decision = ours.attempt(decode_pod(json.dumps(created).encode()))
            wait_for(lambda created=created: theirs.check() or scheduled_condition(client.get(created)), name)
            decided, trace = client.get(created), decision.trace
            if not (winner := decided["spec"].get("nodeName")):
                assert decision.outcome == "unschedulable", scheduled_condition(decided)
                client.delete(decided)
                continue
            if trace.totals is None:
                assert (decision.node, {}) == (winner, their_totals(theirs.log(), name)), decision.message
            else:
                totals = dict(
                    zip((trace.names[row] for row in trace.scored), trace.totals.tolist(), strict=True)
                )
                expected = their_totals(theirs.log(), name)
                assert totals.keys() == expected.keys(), created["spec"]
                pairs.append((leads(totals), leads(expected)))
            ours.update(kinds.POD, json.dumps(decided).encode())
    assert pairs
    # docs/policies.md lists the rules whose formula upstream has since changed. It must list no others.
    unlike = [pair for pair in pairs if pair[0] != pair[1]]
    assert bool(unlike) == traits.get("formula_changed", False), json.dumps(unlike, sort_keys=True)
