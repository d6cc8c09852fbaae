"""Karpenter as a source of nodes. tests/recorded holds outcomes from the real one."""

import json

import pytest

from debug_scheduler import simulate
from tests.builders.claims import bound_claim
from tests.builders.manifests import run, workload, write
from tests.builders.objects import pod, resource
from tests.builders.pools import ARCH, CPU, FAMILY, POOL, TYPE, ZONE, every_type, machine, node_pool, rule
from tests.simulator.helpers import deployment, new_image, reported, running, spread

TAINT = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
FULL = [machine("a", pool="main"), pod("filler", cpu="1800m", nodeName="a")]


@pytest.fixture
def types(tmp_path):
    return write(tmp_path / "types.json", *every_type())


def added(verdict):
    return [(each.pool, each.instance_type) for each in verdict.added_nodes]


def needing(*rules, preferred=()):
    terms = {"nodeSelectorTerms": [{"matchExpressions": list(rules)}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": terms} if rules else {}
    liked = [{"weight": 1, "preference": {"matchExpressions": [each]}} for each in preferred]
    return {"nodeAffinity": required | {"preferredDuringSchedulingIgnoredDuringExecution": liked}}


def test_the_heaviest_pool_that_suits_adds_its_smallest_type(types):
    pools = [node_pool("light"), node_pool("heavy", weight=9), node_pool("gpu", weight=99, taints=[TAINT])]
    verdict = simulate([*pools, pod("web", cpu="3")], node_types=types).verdict
    assert (verdict.outcome, added(verdict)) == ("passes", [("heavy", "std.medium")])
    assert "Karpenter would add 1 node to NodePool heavy" in verdict.headline
    assert (
        simulate([*pools, pod("web", cpu="3")], node_types=types, autoscaler=False).verdict.outcome == "fails"
    )


@pytest.mark.parametrize(
    ("pool", "spec", "kind"),
    [
        (node_pool("p", rule(CPU, "Gte", "8"), rule(FAMILY, "In", "std")), {}, "std.large"),
        (node_pool("p", rule(CPU, "Lte", "2")), {"cpu": "3"}, None),
        (node_pool("p", rule("team", "In", "a", "b")), {"nodeSelector": {"team": "b"}}, "std.small"),
        (node_pool("p", rule("team", "Exists")), {"nodeSelector": {"team": "c"}}, "std.small"),
        (node_pool("p"), {"nodeSelector": {"team": "b"}}, None),
        (node_pool("p"), {"nodeSelector": {"beta.kubernetes.io/arch": "arm64"}}, "arm.medium"),
        (node_pool("p"), {"cpu": "9", "nodeSelector": {ZONE: "zone-c"}}, None),
        (node_pool("p", rule(TYPE, "Exists", minValues=2)), {"cpu": "9"}, None),
        (node_pool("p", limits={"cpu": "3"}), {"cpu": "2"}, None),
        (node_pool("p", limits={"nodes": "0"}), {}, None),
        (node_pool("p", replicas=0), {}, None),
        (node_pool("p", status={"conditions": [{"type": "Ready", "status": "False"}]}), {}, None),
        (node_pool("p"), {"affinity": needing(preferred=[rule(FAMILY, "In", "cpu")])}, "cpu.large"),
        (node_pool("p"), {"affinity": needing(preferred=[rule(FAMILY, "In", "none")])}, "std.small"),
        (node_pool("p", taints=[TAINT | {"effect": "PreferNoSchedule"}]), {}, "std.small"),
    ],
)
def test_a_pools_rules(types, pool, spec, kind):
    verdict = simulate([pool, pod("web", **{"cpu": "1"} | spec)], node_types=types).verdict
    assert (verdict.outcome, added(verdict)) == (("passes", [("p", kind)]) if kind else ("fails", []))


def test_startup_taints_keep_no_pod_off(types):
    pool = node_pool("p")
    pool["spec"]["template"]["spec"]["startupTaints"] = [TAINT]
    assert simulate([pool, pod("web")], node_types=types).verdict.passes


def test_daemons_take_room_and_ports_first(types):
    ported = {"containers": [{"name": "a", "image": "a", "ports": [{"containerPort": 1, "hostPort": 80}]}]}
    agents = [node_pool("p", rule(ARCH, "In", "amd64")), workload("DaemonSet", "agent", cpu="500m")]
    result = simulate([*agents, pod("web", cpu="1500m")], node_types=types)
    assert added(result.verdict) == [("p", "std.medium")]
    assert len(result.placements) == 2
    proxy = workload("DaemonSet", "proxy", template=ported)
    assert not simulate(
        [node_pool("p"), proxy, pod("web") | {"spec": ported}], node_types=types
    ).verdict.passes


def test_a_volume_chooses_the_zone(types):
    terms = [{"matchExpressions": [rule("topology.ebs.csi.aws.com/zone", "In", "zone-c")]}]
    claim = bound_claim("data", "ReadWriteOnce", nodeAffinity={"required": {"nodeSelectorTerms": terms}})
    web = pod("web", volumes=[{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}])
    [node] = simulate([node_pool("p"), *claim, web], node_types=types).verdict.added_nodes
    assert node.zone == "zone-c"
    assert not simulate(
        [node_pool("p", rule(ZONE, "In", "zone-a")), *claim, web], node_types=types
    ).verdict.passes


def test_replicas_share_a_node_unless_they_spread(types):
    assert len(simulate([node_pool("p"), deployment()], node_types=types).verdict.added_nodes) == 1
    verdict = simulate([node_pool("p"), deployment(template=spread("web"))], node_types=types).verdict
    assert sorted(each.zone for each in verdict.added_nodes) == ["zone-a", "zone-b", "zone-c"]


def test_karpenter_spreads_over_the_zones_of_pools_that_the_pod_cannot_use(types):
    web, one_zone = deployment(template=spread("web")), node_pool("p", rule(ZONE, "In", "zone-a"))
    assert simulate([one_zone, web], node_types=types).verdict.passes
    assert not simulate([one_zone, node_pool("gpu", taints=[TAINT]), web], node_types=types).verdict.passes


@pytest.mark.parametrize(
    ("pool", "cpu", "outcome"),
    [
        (node_pool("main"), "1", "passes"),
        (node_pool("main"), "3", "mayFail"),
        (node_pool("main", rule(CPU, "Lt", "4")), "3", "fails"),
        (node_pool("main", rule(TYPE, "In", "std.small")), "3", "fails"),
        (node_pool("main", limits={"cpu": "5"}), "3", "fails"),
        (node_pool("main", taints=[TAINT]), "3", "fails"),
    ],
)
def test_without_a_list_of_types_only_those_of_its_nodes_are_certain(pool, cpu, outcome):
    verdict = simulate([*FULL, pool, pod("web", cpu=cpu)]).verdict
    assert verdict.outcome == outcome
    assert ("a node type with room for 3 cpu" in verdict.headline) == (outcome == "mayFail")


def test_a_family_that_is_seen_has_no_other_architecture():
    web = pod("web", nodeSelector={ARCH: "arm64"})
    outcomes = [
        simulate([*FULL, node_pool("main", rule(FAMILY, "In", *each)), web]).verdict.outcome
        for each in (["std"], ["std", "new"])
    ]
    assert outcomes == ["fails", "mayFail"]


@pytest.mark.parametrize(("limit", "outcome"), [("4", "passes"), ("3", "fails")])
def test_a_rollout_and_a_drain_near_the_limit(tmp_path, limit, outcome):
    web = deployment(replicas=1, cpu="1500m")
    before = write(
        tmp_path / "a.json", running(machine("a", pool="p"), node_pool("p", limits={"cpu": limit}), web)
    )
    for change in (["-f", write(tmp_path / "b.json", new_image(web))], ["--drain", "a"]):
        _, verdict = reported("-f", before, *change)
        assert verdict["outcome"] == outcome
        assert [each["pool"] for each in verdict["addedNodes"]] == ["p"] * (outcome == "passes")
        assert reported("-f", before, *change, "--no-autoscaler")[1]["outcome"] == "fails"


def test_a_removed_node_gives_its_share_of_the_limit_back(tmp_path, types):
    pool = node_pool("p", limits={"cpu": "2"}, status={"resources": {"cpu": "2"}})
    before = write(tmp_path / "a.json", running(machine("a", pool="p"), pool, deployment(replicas=1)))
    assert reported("-f", before, "--remove-node", "a", "--node-types", types)[1]["outcome"] == "passes"


def test_no_node_is_launched_in_a_zone_that_is_down(tmp_path, types):
    web = deployment(replicas=1, template={"nodeSelector": {POOL: "p"}})
    objects = [machine("a", pool="p"), machine("b", zone="zone-b"), node_pool("p"), web]
    flags = ["-f", write(tmp_path / "a.json", running(*objects)), "--node-types", types]
    [node] = reported(*flags, "--outage", f"{ZONE}=zone-a")[1]["addedNodes"]
    assert node["zone"] != "zone-a"


def test_a_pool_whose_newest_node_failed_is_in_doubt():
    failed = {"type": "Launched", "status": "Unknown", "reason": "LaunchFailed", "message": "no quota"}
    claim = resource(
        "karpenter.sh/v1", "NodeClaim", "c", meta={"labels": {POOL: "main"}}, status={"conditions": [failed]}
    )
    verdict = simulate([*FULL, node_pool("main"), claim, pod("web", cpu="1")]).verdict
    assert verdict.outcome == "mayFail"
    assert "no quota" in verdict.headline


@pytest.mark.parametrize(
    ("limits", "more", "code"), [({"cpu": "6"}, 2, "Unschedulable"), ({}, 200, "NoLimit")]
)
def test_capacity_counts_the_nodes_to_come(tmp_path, limits, more, code):
    file = write(tmp_path / "a.json", *FULL, node_pool("main", limits=limits), deployment(replicas=0))
    report = json.loads(run("capacity", "deployment/web", "-f", file, "-o", "json").stdout)
    assert (report["more"], len(report["addedNodes"]), report["stop"]["code"]) == (more, more, code)


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"limits": {"cpu": "many"}}, "spec.limits.cpu"),
        ({"weight": "high"}, "spec.weight"),
        (node_pool("p", rule(CPU, "Above", "4"))["spec"], "spec.template.spec.requirements[0].operator"),
        (node_pool("p", rule(CPU, "Gt", "four"))["spec"], "spec.template.spec.requirements[0].values"),
        ({"disruption": {"budgets": [{"nodes": "some"}]}}, "spec.disruption.budgets[0].nodes"),
        ({"template": None}, "spec.template"),
    ],
)
def test_a_malformed_pool_is_named_and_skipped(spec, field):
    pool = node_pool("p")
    pool["spec"] |= spec
    result = simulate([*FULL, pool, pod("web", cpu="1")])
    assert any(f"NodePool p: {field}: " in each for each in result.warnings)
    assert "nodepools" in result.verdict.headline


def test_a_file_of_types_must_hold_nodes_with_room(tmp_path):
    file, empty = write(tmp_path / "a.json", node_pool("p")), machine("x") | {"status": {}}
    for objects, error in (([pod("x")], "holds no Node"), ([empty], "status.allocatable.pods: is required")):
        result = run("simulate", "-f", file, "--node-types", write(tmp_path / "types.json", *objects))
        assert (result.exit_code, error in result.stderr) == (2, True)
