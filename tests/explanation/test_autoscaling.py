"""What `explain` says where an autoscaler adds the nodes."""

import json

import jsonpatch
import pytest

from debug_scheduler import simulate
from tests.builders.claims import bound_claim
from tests.builders.manifests import run, write
from tests.builders.objects import node, pod, resource
from tests.builders.pools import ARCH, CPU, POOL, ZONE, every_type, group_status, machine, node_pool, rule
from tests.simulator.helpers import deployment, running

TAINT = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
FULL = [machine("a", pool="main"), pod("filler", cpu="1800m", nodeName="a")]
IN_ZONE_C = {"required": {"nodeSelectorTerms": [{"matchExpressions": [rule(ZONE, "In", "zone-c")]}]}}
WITH_VOLUME = {"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]}


def at(minute):
    return f"2026-03-03T10:{minute:02}:00Z"


def stored(manifest, minute=0):
    marks = {
        "uid": f"uid-{manifest['metadata']['name']}",
        "resourceVersion": "7",
        "creationTimestamp": at(minute),
    }
    return manifest | {"metadata": manifest["metadata"] | marks}


def stuck(**spec):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    made = pod("web", **{"cpu": "1", "schedulerName": "default-scheduler"} | spec)
    return stored(made) | {"status": {"phase": "Pending", "conditions": [condition]}}


def event(reason, message, minute, about=("Pod", "web"), by="karpenter"):
    subject = {"kind": about[0], "name": about[1], "namespace": "default"}
    fields = {"reason": reason, "message": message, "type": "Warning", "lastTimestamp": at(minute)}
    return resource(
        "v1", "Event", reason, "default", involvedObject=subject, source={"component": by}, **fields
    )


def until(minute):
    """A dump's clock is its newest timestamp."""
    return stored(resource("v1", "Namespace", "latest"), minute)


def explained(tmp_path, objects, *flags, name="web"):
    file = write(tmp_path / "in.json", *objects)
    return json.loads(run("explain", name, "-f", file, "-o", "json", *flags).stdout)


@pytest.mark.parametrize(
    ("pools", "spec", "code", "change"),
    [
        ([node_pool("main", limits={"cpu": "2"})], {}, "PoolLimit", "spec.limits.cpu from 2 to 4"),
        ([node_pool("main", limits={"nodes": "1"})], {}, "PoolLimit", "spec.limits.nodes from 1 to 2"),
        (
            [node_pool("main"), node_pool("gpu", labels={"gpu": "yes"}, taints=[TAINT])],
            {"nodeSelector": {"gpu": "yes"}},
            "PoolTaint",
            "tolerate the taint gpu=yes:NoSchedule of NodePool gpu",
        ),
        (
            [node_pool("main", rule(ARCH, "In", "amd64")), node_pool("gpu", taints=[TAINT], weight=9)],
            {"nodeSelector": {ARCH: "arm64"}},
            "PoolRequirement",
            "NodePool main to allow arm64",
        ),
        ([node_pool("main", rule(CPU, "Lte", "4"))], {"cpu": "6"}, "NoNodeTypeFits", "to allow 8"),
        ([node_pool("main", rule(ZONE, "NotIn", "zone-c"))], WITH_VOLUME, "PoolRequirement", "remove the"),
    ],
)
def test_the_meant_pool_its_one_obstacle_and_a_fix_that_works(tmp_path, pools, spec, code, change):
    types = write(tmp_path / "types.json", *every_type())
    objects = [*FULL, *pools, *bound_claim("data", "ReadWriteOnce", nodeAffinity=IN_ZONE_C), stuck(**spec)]
    result = explained(tmp_path, objects, "--node-types", types)
    assert (result["rootCause"]["code"], result["autoscaler"]["outcome"]) == (code, "refuses")
    assert change in result["rootCause"]["nextStep"]
    assert not any(each["addedNodes"] for each in result["fixes"])
    [patch] = result["fixes"][0]["patches"]
    fixed = [
        jsonpatch.apply_patch(each, patch["operations"])
        if (each["kind"], each["metadata"]["name"]) == (patch["kind"], patch["name"])
        else each
        for each in objects
    ]
    assert simulate(fixed, node_types=types).verdict.passes


@pytest.mark.parametrize(("limit", "outcome"), [("0", "refuses"), ("100", "adds")])
def test_a_cluster_without_nodes_still_has_its_pools(tmp_path, limit, outcome):
    types = write(tmp_path / "types.json", *every_type())
    result = explained(tmp_path, [node_pool("main", limits={"cpu": limit}), stuck()], "--node-types", types)
    assert (result["autoscaler"]["outcome"], "NodePool main" in result["verdict"]) == (outcome, True)


def test_a_dump_that_only_leaves_out_the_nodes_is_not_such_a_cluster(tmp_path):
    web = stuck()
    web["status"]["conditions"][0]["message"] = "0/3 nodes are available: 3 Insufficient cpu."
    assert not explained(tmp_path, [node_pool("main"), web]).get("autoscaler")


def test_a_limit_is_raised_for_every_replica_in_each_form(tmp_path):
    web = deployment(replicas=4, cpu="1500m")
    objects = [running(machine("a", pool="main"), node_pool("main", limits={"cpu": "2"}), web)]
    for name in ("deployment/web", "-A"):
        [finding] = explained(tmp_path, objects, name=name)["findings"]
        assert finding["code"] == "PoolLimit"
        assert int(finding["nextStep"].rpartition(" ")[2]) >= 8


def test_the_new_limit_has_room_for_other_pods_that_wait_for_the_pool(tmp_path):
    rival = stuck(cpu="1500m")
    rival["metadata"] |= {"name": "rival", "uid": "rival"}
    result = explained(tmp_path, [*FULL, node_pool("main", limits={"cpu": "2"}), stuck(), rival])
    assert result["rootCause"]["nextStep"].endswith("from 2 to 6")


@pytest.mark.parametrize(
    ("cpu", "minute", "code"), [("1", 1, "NodeComing"), ("3", 1, "NodeInDoubt"), ("1", 40, "NodeOverdue")]
)
def test_waiting_is_advised_only_for_a_known_type_and_before_the_deadline(tmp_path, cpu, minute, code):
    cause = explained(tmp_path, [*FULL, node_pool("main"), stuck(cpu=cpu), until(minute)])["rootCause"]
    assert (cause["code"], cause["nextStep"].startswith("Wait")) == (code, code == "NodeComing")


def test_a_new_pod_is_told_of_its_new_node(tmp_path):
    verdict = explained(tmp_path, [*FULL, node_pool("main"), pod("web", cpu="1")])["verdict"]
    assert verdict.startswith(
        "Karpenter would add 1 node to NodePool main. default/web would go to main-new-1"
    )


def claim(*conditions):
    written = [{"type": name, "status": "True"} for name in conditions[:-1]]
    name, reason, message = conditions[-1]
    written.append({"type": name, "status": "Unknown", "reason": reason, "message": message})
    made = resource("karpenter.sh/v1", "NodeClaim", "main-x", meta={"labels": {POOL: "main"}})
    return stored(made) | {"status": {"conditions": written}}


@pytest.mark.parametrize(
    ("trace", "minute", "words"),
    [
        (claim(("Launched", "LaunchFailed", "vCPU limit")), 1, 'could not be launched: "vCPU limit"'),
        (claim("Launched", ("Registered", "NodeNotFound", "")), 16, "never joined the cluster"),
        (claim("Launched", "Registered", ("Initialized", "ResourceNotRegistered", "no gpu")), 16, "no gpu"),
        (event("InsufficientCapacityError", "sold out", 1, ("NodeClaim", "main-x")), 1, "sold out"),
        (claim("Launched", ("Registered", "NodeNotFound", "")), 2, None),
    ],
)
def test_a_node_that_was_asked_for_is_followed(tmp_path, trace, minute, words):
    asked = event("Nominated", "Pod should schedule on: nodeclaim/main-x", minute)
    cause = explained(tmp_path, [*FULL, node_pool("main"), stuck(), asked, trace])["rootCause"]
    assert cause["nextStep"].startswith("Wait") == (words is None)
    assert (words or "") in cause["text"]


def test_a_gpu_node_without_its_driver(tmp_path):
    web = stuck()
    web["spec"]["containers"][0]["resources"] = {
        each: {"nvidia.com/gpu": "1"} for each in ("requests", "limits")
    }
    gpu = stored(node("gpu", labels={"cloud.google.com/gke-accelerator": "t4"}))
    asked = event("TriggeredScaleUp", "pod triggered scale-up", 20, by="cluster-autoscaler")
    assert explained(tmp_path, [gpu, web, asked])["rootCause"]["code"] == "DriverMissing"


def test_an_empty_group_needs_a_tag_and_the_selector_stays(tmp_path):
    refused = event("NotTriggerScaleUp", "pod didn't trigger scale-up", 1, by="cluster-autoscaler")
    groups = group_status(("eks-solver-1", 0, 0, 5), ("eks-other-1", 0, 0, 5))
    result = explained(tmp_path, [node("a"), groups, stuck(nodeSelector={"role": "solver"}), refused])
    step = "node group eks-solver-1, tag that group k8s.io/cluster-autoscaler/node-template/label/role=solver"
    assert result["rootCause"]["nextStep"].endswith(step)
    assert result["fixes"] == []


@pytest.mark.parametrize(
    "message",
    [
        "1 max node group size reached",
        "1 max cluster cpu limit reached",
        'exceeded quota: "cluster-wide", resources: cpu',
        "max total nodes in cluster reached",
    ],
)
def test_each_versions_words_for_a_limit(tmp_path, message):
    refused = event("NotTriggerScaleUp", message, 1, by="cluster-autoscaler")
    assert explained(tmp_path, [*FULL, stuck(), refused])["rootCause"]["nextStep"].startswith(
        "Raise the limit"
    )


def test_on_kind_the_advice_is_a_larger_machine(tmp_path):
    objects = [
        node("dev-worker", providerID="kind://docker/dev/dev-worker"),
        pod("x", cpu="4", nodeName="dev-worker"),
    ]
    run("snapshot", "-f", write(tmp_path / "a.json", *objects, stuck()), tmp_path / "b.json")
    result = json.loads(run("explain", "web", "-f", tmp_path / "b.json", "-o", "json").stdout)
    assert result["rootCause"]["nextStep"].startswith("Give the machine")
    assert not any(each["addedNodes"] for each in result["fixes"])
