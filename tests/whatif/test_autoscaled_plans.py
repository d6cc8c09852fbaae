"""`plan` and `explain node/NAME` follow the autoscaler that owns a node."""

import json

import pytest

from tests.builders.manifests import run, write
from tests.builders.objects import node, pod
from tests.builders.pools import group_status, machine, node_pool
from tests.simulator.helpers import deployment, running

SCRATCH = {"volumes": [{"name": "tmp", "emptyDir": {}}]}
GROUP = {"eks.amazonaws.com/nodegroup": "web"}


def answer(tmp_path, objects, *words):
    return json.loads(run(*words, "-f", write(tmp_path / "in.json", *objects), "-o", "json").stdout)


def on_a(**options):
    """Its one pod prefers the node a, and may go elsewhere."""
    near = {
        "weight": 100,
        "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]},
    }
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [near]}}
    return deployment(replicas=1, template={"affinity": affinity} | options.pop("template", {}), **options)


@pytest.mark.parametrize(
    ("disruption", "pin"),
    [
        ({}, ""),
        ({"budgets": [{"nodes": "0"}]}, "PoolBudget"),
        ({"budgets": [{"nodes": "0", "reasons": ["Drifted"]}]}, ""),
        ({"consolidationPolicy": "WhenEmpty"}, "PoolPolicy"),
        ({"consolidateAfter": "Never"}, "PoolPolicy"),
    ],
)
def test_karpenter_ignores_emptydir_and_has_budgets(tmp_path, disruption, pin):
    pool = node_pool("p", disruption=disruption)
    objects = [running(machine("a", pool="p"), node("b"), pool, on_a(template=SCRATCH))]
    result = answer(tmp_path, objects, "explain", "node/a")
    assert (result["pin"], result["canBeRemoved"], result["autoscaler"]) == (pin, not pin, "Karpenter")


@pytest.mark.parametrize(
    ("least", "web", "pin"),
    [
        (0, on_a(), ""),
        (1, on_a(), "MinimumSize"),
        (0, on_a(cpu="2"), "Utilization"),
        (0, on_a(template=SCRATCH), "LocalData"),
    ],
)
def test_cluster_autoscaler_has_other_rules(tmp_path, least, web, pin):
    objects = [running(node("a", labels=GROUP), node("b"), web), group_status(("eks-web-1", 1, least, 3))]
    assert answer(tmp_path, objects, "explain", "node/a")["pin"] == pin


def test_no_node_is_removed_only_to_be_replaced(tmp_path):
    result = answer(tmp_path, [running(machine("a", pool="p"), node_pool("p"), on_a())], "plan", "--remove")
    assert [(each["name"], each["pin"]) for each in result["keep"]] == [("a", "NoOtherNode")]
    assert "every other node is cordoned, or is removed" in str(result["keep"])


@pytest.mark.parametrize(("limits", "added"), [({}, 1), ({"cpu": "2"}, 0)])
def test_a_plan_adds_no_node_by_hand_to_a_pool(tmp_path, limits, added):
    objects = [
        machine("a", pool="p"),
        pod("x", cpu="1", nodeName="a"),
        node_pool("p", limits=limits),
        pod("y", cpu="1"),
    ]
    result = answer(tmp_path, objects, "plan")
    assert (result["add"], len(result["addedNodes"])) == ([], added)
    assert [each["code"] for each in result["unhelped"]] == ["PoolLimit"] * (not added)


def test_a_node_says_what_it_holds_and_what_keeps_pods_off(tmp_path):
    taints = [{"key": "db", "effect": "NoSchedule"}]
    file = write(
        tmp_path / "a.json", node("a", taints=taints), pod("x", cpu="3", nodeName="a"), pod("y", cpu="2")
    )
    text = " ".join(run("explain", "node/a", "-f", file).stdout.split())
    for words in (
        "holds 1 pod",
        "nothing would recreate default/x",
        "cpu 3 4",
        "taint db:NoSchedule",
        "not take default/y",
    ):
        assert words in text
    assert "did you mean a?" in run("explain", "node/A", "-f", file).stderr
