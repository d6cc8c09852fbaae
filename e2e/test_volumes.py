"""Binding volumes with the real controllers. The tests themselves play the provisioner."""

import pytest

from e2e.harness import node, pod, resource, scheduled_condition, wait_for
from tests.plugins.volumes.objects import (
    HOST,
    ZONE,
    claim,
    ephemeral,
    local,
    storage_class,
    uses,
    volume,
    within,
)

SELECTED_NODE = "volume.kubernetes.io/selected-node"
# Seconds. Without a hint, a pod would not be retried for five minutes.
PROMPTLY = 30
# kube-scheduler passing the same test shows that the test expects the right thing.
either_scheduler = pytest.mark.parametrize(
    "upstream", [pytest.param(False, id="ours"), pytest.param(True, id="upstream", marks=pytest.mark.slow)]
)


def selected_node(live_claim):
    return live_claim["metadata"].get("annotations", {}).get(SELECTED_NODE)


def provision(cluster, name, zone=None):
    """Once a node is selected for the claim, make a volume in that node's zone."""
    waiting = cluster.wait_for(f"PersistentVolumeClaim/{name}", selected_node)
    zone = zone or cluster.get(f"Node/{selected_node(waiting)}")["metadata"]["labels"][ZONE]
    spec = {
        "claimRef": {"namespace": "default", "name": name, "uid": waiting["metadata"]["uid"]},
        "storageClassName": waiting["spec"]["storageClassName"],
        "nodeAffinity": within(ZONE, zone),
    }
    made = volume(f"for-{name}", **spec)
    del made["status"]
    cluster.create(made)
    return selected_node(waiting)


def ready(cluster, *nodes):
    cluster.create_all(nodes)
    for each in nodes:
        cluster.wait_for(each, lambda live: not live["spec"].get("taints"))


def wait_message(cluster, created, text):
    conditions = map(scheduled_condition, cluster.follow(created))
    return next(c for c in conditions if c and text in c.get("message", ""))


@either_scheduler
def test_pods_racing_for_volumes_never_share_one(upstream, full_cluster, start_scheduler):
    cluster, names = full_cluster, [f"racer-{index}" for index in range(6)]
    ready(cluster, node("a"), node("b"))
    volumes = [local("on-a", "a"), local("on-b", "b"), local("too-small", "b", "1Gi")]
    cluster.create_all([storage_class("static", "kubernetes.io/no-provisioner"), *volumes])
    cluster.create_all(claim(name, "static") for name in names)
    # Two processes share no memory, so only the preconditions keep them apart.
    start_scheduler(upstream=upstream)
    start_scheduler({"profiles": [{"schedulerName": "rival"}]}, upstream=upstream)
    schedulers = ["debug-scheduler", "rival"] * 3
    cluster.create_all(
        pod(n, volumes=[uses(n)], schedulerName=s) for n, s in zip(names, schedulers, strict=True)
    )

    def settled():
        pods = cluster.list("Pod")
        placed = {p["metadata"]["name"]: p["spec"]["nodeName"] for p in pods if "nodeName" in p["spec"]}
        told = [p for p in pods if "volumes to bind" in (scheduled_condition(p) or {}).get("message", "")]
        return len(placed) + len(told) == len(names) and len(placed) >= 2 and placed

    placed = wait_for(settled)
    claims = {
        c["metadata"]["name"]: c["spec"].get("volumeName") for c in cluster.list("PersistentVolumeClaim")
    }
    assert sorted(placed.values()) == ["a", "b"]
    assert {name: v for name, v in claims.items() if v} == {name: f"on-{n}" for name, n in placed.items()}

    cluster.create_all([local("late-large", "a", "50Gi")])
    wait_for(lambda: sum("nodeName" in p["spec"] for p in cluster.list("Pod")) == 3, timeout=PROMPTLY)


def test_a_stateful_set_and_an_ephemeral_volume_are_provisioned(full_cluster, start_scheduler):
    cluster = full_cluster
    ready(cluster, *(node(zone, labels={ZONE: zone}) for zone in "abc"))
    cluster.create(storage_class("zonal", zones=["a", "b"]))
    start_scheduler()
    spec = {
        "replicas": 3,
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": {"app": "db"}},
        "template": {"metadata": {"labels": {"app": "db"}}, "spec": pod("")["spec"]},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim("", "zonal")["spec"]}],
    }
    cluster.create(resource("apps/v1", "StatefulSet", "db", "default", spec=spec))
    cluster.create(pod("job", volumes=[ephemeral("scratch")]))
    homes = {f"db-{index}": provision(cluster, f"data-db-{index}") for index in range(3)}
    homes["job"] = provision(cluster, "job-scratch")
    assert {name: cluster.wait_bound(f"Pod/{name}")["spec"]["nodeName"] for name in homes} == homes
    assert set(homes.values()) <= {"a", "b"}

    first = cluster.get("Pod/db-0")
    cluster.delete(first)
    again = cluster.wait_for(
        first, lambda p: p["metadata"]["uid"] != first["metadata"]["uid"] and scheduled_condition(p)
    )
    assert cluster.wait_bound(again)["spec"]["nodeName"] == homes["db-0"]


@either_scheduler
def test_a_slow_provisioner_holds_up_nobody_and_a_failed_one_frees_the_room(
    upstream, full_cluster, start_scheduler
):
    cluster = full_cluster
    ready(cluster, node("a", cpu="2", labels={ZONE: "a"}))
    cluster.create_all([storage_class("zonal"), claim("slow", "zonal"), claim("astray", "zonal")])
    start_scheduler({"podInitialBackoffSeconds": 5}, upstream=upstream)
    slow = cluster.create(pod("slow", cpu="2", volumes=[uses("slow")]))
    cluster.wait_for("PersistentVolumeClaim/slow", selected_node)

    cluster.wait_bound(cluster.create(pod("small")), PROMPTLY)
    wait_message(cluster, cluster.create(pod("large", cpu="2")), "Insufficient cpu")
    assert "nodeName" not in cluster.get(slow)["spec"]

    cluster.patch("PersistentVolumeClaim/slow", {"metadata": {"annotations": {SELECTED_NODE: None}}})
    condition = wait_message(cluster, slow, "PreBind")
    assert (condition["reason"], condition["message"]) == (
        "SchedulerError",
        'running PreBind plugin "VolumeBinding": binding volumes: provisioning failed for PVC "slow"',
    )
    cluster.wait_bound("Pod/large", PROMPTLY)

    astray = cluster.create(pod("astray", volumes=[uses("astray")]))
    provision(cluster, "astray", zone="elsewhere")
    assert wait_message(cluster, astray, "PreBind")["message"].endswith(
        'pv "for-astray" node affinity doesn\'t match node "a": no matching NodeSelectorTerms'
    )


@either_scheduler
def test_a_timed_out_pod_frees_the_room(upstream, full_cluster, start_scheduler):
    cluster = full_cluster
    ready(cluster, node("a", cpu="2"))
    cluster.create_all([storage_class("zonal"), claim("slow", "zonal")])
    profile = {"pluginConfig": [{"name": "VolumeBinding", "args": {"bindTimeoutSeconds": 1}}]}
    start_scheduler({"profiles": [profile], "podInitialBackoffSeconds": 5}, upstream=upstream)
    slow = cluster.create(pod("slow", cpu="2", volumes=[uses("slow")]))
    cluster.wait_for("PersistentVolumeClaim/slow", selected_node)
    cluster.create(pod("large", cpu="2"))
    assert wait_message(cluster, slow, "PreBind")["message"].endswith(
        "binding volumes: context deadline exceeded"
    )
    cluster.wait_bound("Pod/large", PROMPTLY)


def test_pods_are_scheduled_when_their_claim_appears(full_cluster, start_scheduler):
    cluster = full_cluster
    ready(cluster, node("a"), node("b"))
    cluster.create_all([storage_class("static", "kubernetes.io/no-provisioner")])
    cluster.create_all([local("large", "b", "50Gi"), local("snug", "b", "6Gi")])
    cluster.create(volume("ready", nodeAffinity=within(HOST, "a")))
    start_scheduler()
    homes = {"one": ("shared", "b"), "two": ("shared", "b"), "three": ("ready", "a")}
    for name, (wanted, _) in homes.items():
        wait_message(cluster, cluster.create(pod(name, volumes=[uses(wanted)])), f'"{wanted}" not found')

    # The controller binds "ready". It would mark as Lost a claim that only said that it was bound.
    cluster.create_all([claim("shared", "static"), claim("ready", volumeName="ready")])
    for name, (_, home) in homes.items():
        assert cluster.wait_bound(f"Pod/{name}", PROMPTLY)["spec"]["nodeName"] == home
    assert cluster.get("PersistentVolumeClaim/shared")["spec"]["volumeName"] == "snug"
    assert (
        "pv.kubernetes.io/bound-by-controller"
        in cluster.get("PersistentVolume/snug")["metadata"]["annotations"]
    )
    assert "claimRef" not in cluster.get("PersistentVolume/large")["spec"]
    assert not [event for event in cluster.list("Event") if "PreBind" in event.get("message", "")]


def test_in_1_36_a_waiting_pod_is_nominated_and_is_requeued_for_a_preemptor(full_cluster, start_scheduler):
    cluster = full_cluster
    ready(cluster, node("a", labels={ZONE: "a"}))
    urgent = resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000)
    cluster.create_all([storage_class("zonal"), claim("data", "zonal"), urgent])
    start_scheduler(flags=["--kubernetes-version=1.36"])
    created = cluster.create(pod("waiter", cpu="3", volumes=[uses("data")]))
    cluster.wait_for(created, lambda live: live["status"].get("nominatedNodeName") == "a")
    cluster.wait_for("PersistentVolumeClaim/data", selected_node)

    cluster.wait_bound(cluster.create(pod("urgent", cpu="3", priorityClassName="urgent")))
    requeued = cluster.wait_for(created, scheduled_condition)
    assert "nominatedNodeName" not in requeued["status"]
    assert "deletionTimestamp" not in requeued["metadata"]
    wait_for(lambda: any(e["message"].endswith("(in kube-scheduler memory).") for e in cluster.list("Event")))

    cluster.delete("Pod/urgent")
    cluster.wait_for(created, lambda live: live["status"].get("nominatedNodeName") == "a")
    provision(cluster, "data")
    cluster.wait_bound(created)
