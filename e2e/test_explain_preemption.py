"""A preemption is explained from both sides, during the victim's grace period and after it."""

import json

import pytest

from e2e.harness.client import wait_for
from tests.builders.manifests import run
from tests.builders.objects import node, pod, resource


def priority(name, value):
    return resource("scheduling.k8s.io/v1", "PriorityClass", name, value=value)


@pytest.mark.parametrize(
    "upstream", [pytest.param(False, id="ours"), pytest.param(True, id="upstream", marks=pytest.mark.slow)]
)
def test_victim_and_preemptor_tell_of_each_other(upstream, cluster, start_scheduler):
    def explained(name):
        return json.loads(run("explain", name, "--kubeconfig", cluster.kubeconfig, "-o", "json").stdout)

    cluster.create_all([node("a"), node("b"), priority("low", 10), priority("mid", 20), priority("top", 99)])
    guarded = {"cpu": "3", "labels": {"app": "shop"}, "terminationGracePeriodSeconds": 30}
    victim = cluster.create(pod("shop-1", nodeName="a", priorityClassName="low", **guarded))
    cluster.create(pod("shop-2", nodeName="b", priorityClassName="mid", **guarded))
    spec = {"minAvailable": 2, "selector": {"matchLabels": {"app": "shop"}}}
    cluster.create(resource("policy/v1", "PodDisruptionBudget", "shop", "default", spec=spec))
    start_scheduler(upstream=upstream)
    urgent = cluster.create(pod("urgent", cpu="3", priorityClassName="top"))
    wait_for(lambda: any(event["reason"] == "Preempted" for event in cluster.list("Event")), "the Event")
    cluster.wait_for(urgent, lambda now: now["status"].get("nominatedNodeName"))

    terminating = explained("shop-1")
    assert "to make room for default/urgent, and is terminating" in terminating["verdict"]
    assert "has priority 99, against this pod's 10" in terminating["status"]["details"][0]
    waiting = explained("urgent")
    assert waiting["state"] == "preempting"
    assert upstream or waiting["preemption"]["brokenBudgets"] == ["default/shop"]

    cluster.delete(victim)
    bound = cluster.wait_bound(urgent)
    assert "no longer exists: it was preempted on a" in explained("shop-1")["verdict"]
    preemption = explained("urgent")["preemption"]
    assert (preemption["node"], preemption["evicted"]) == ("a", ["default/shop-1"])
    if not upstream:
        assert (preemption["victims"][0]["priority"], preemption["violations"]) == (10, 1)
        assert "its victims have the lowest priority" in preemption["whyNode"]
        assert "shop" not in json.dumps(bound["metadata"]["annotations"])
