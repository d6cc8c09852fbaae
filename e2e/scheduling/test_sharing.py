"""Sharing nodes with another scheduler."""

import math
from collections import Counter

import pytest

from e2e.faults.support import events_of
from e2e.harness import node, pod, resource, scheduled_condition, wait_for
from e2e.proxy import FaultProxy
from tests.plugins.devices.objects import allocated, claim, device_class, device_slice, user

OTHER = {"schedulerName": "default-scheduler"}
CLASHES = "debug_scheduler_placement_clashes_total"


@pytest.fixture
def proxy(cluster):
    with FaultProxy(cluster.control_plane) as started:
        yield started


def test_room_that_kube_scheduler_clears_is_left_to_its_pod(cluster, start_scheduler):
    cluster.create_all([node("n"), resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=9)])
    victims = cluster.create_all(pod(f"victim-{i}", cpu="1", nodeName="n") for i in range(4))
    start_scheduler({"profiles": [OTHER]}, upstream=True)
    start_scheduler()
    cluster.wait_decided(cluster.create(pod("high", cpu="4", priorityClassName="high", **OTHER)))
    for i, victim in enumerate(victims[1:]):
        cluster.delete(cluster.wait_for(victim, lambda live: "deletionTimestamp" in live["metadata"]))
        low = cluster.wait_decided(cluster.create(pod(f"low-{i}", cpu="1")))
        assert "nodeName" not in low["spec"]
    cluster.delete(victims[0])
    assert cluster.wait_bound("Pod/high")


def test_bursts_beside_kube_scheduler_seldom_clash_and_never_in_silence(cluster, start_scheduler):
    cluster.create_all(node(f"n{i}") for i in range(20))
    start_scheduler({"profiles": [OTHER]}, upstream=True)
    scheduler, twice = start_scheduler(), 0
    for turn in range(3):
        pods = cluster.create_all(pod(f"p{turn}-{i}", cpu="3", **(OTHER if i % 2 else {})) for i in range(20))
        nodes = Counter(cluster.wait_bound(each)["spec"]["nodeName"] for each in pods)
        twice += len(pods) - len(nodes)
        wait_for(lambda twice=twice: scheduler.metric(CLASHES) == twice)
        for each in pods:
            cluster.delete(each)
    assert twice <= 4  # Without giving way it is about 15.


def test_a_clash_is_reported_and_a_bind_that_is_yet_to_be_sent_is_called_off(cluster, proxy, start_scheduler):
    cluster.create(node("a"))
    scheduler = start_scheduler(kubeconfig=proxy.kubeconfig)
    cluster.wait_bound(cluster.create(pod("first", cpu="3")))
    cluster.create(pod("secret-name", cpu="3", nodeName="a"))
    (event,) = wait_for(lambda: events_of(cluster, "first", "PlacementClash"))
    assert "Insufficient cpu" in event["message"] and "secret-name" not in event["message"]

    cluster.create(node("b"))
    fault = proxy.inject("second/binding", 429, times=math.inf, retry_after=1)
    cluster.create(pod("second", cpu="3"))
    wait_for(lambda: fault.hits)
    cluster.create(pod("theirs", cpu="3", nodeName="b"))
    wait_for(lambda: "another scheduler has just taken" in scheduler.logs())
    fault.clear()
    cluster.wait_for("Pod/second", lambda live: "Unschedulable" in str(scheduled_condition(live)))
    assert scheduler.metric(CLASHES) == scheduler.metric(CLASHES, plugin="NodeResourcesFit") == 1


def test_a_device_is_checked_again_before_the_bind_and_after_it(cluster, proxy, start_scheduler):
    def allocate(name, device):
        cluster.patch(cluster.create(claim(name)), {"status": allocated("a", device)}, "status")

    cluster.create_all([node("a"), device_class(), device_slice("a", 2), claim("ours")])
    scheduler = start_scheduler(kubeconfig=proxy.kubeconfig)
    fault = proxy.inject("resourceclaims/ours/status", 429, times=math.inf, retry_after=1)
    cluster.create(user("ours"))
    wait_for(lambda: fault.hits)
    allocate("sooner", "d0")
    fault.clear()
    cluster.wait_bound("Pod/ours")
    (result,) = cluster.get("ResourceClaim/ours")["status"]["allocation"]["devices"]["results"]
    assert (result["device"], scheduler.metric(CLASHES)) == ("d1", 0)

    allocate("later", "d1")
    (event,) = wait_for(lambda: events_of(cluster, "ours", "PlacementClash"))
    assert "a/d1 is also allocated" in event["message"]
    assert scheduler.metric(CLASHES, plugin="DynamicResources") == 1
