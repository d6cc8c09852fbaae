"""Devices, with the real claim controller."""

import math

from e2e.harness import node, pod, resource, scheduled_condition, wait_for
from e2e.proxy import FaultProxy
from tests.plugins.devices.objects import API, claim, device_class, device_slice, user

# The queue retries a pod without a hint after five minutes, so each wait here shows that a hint fired.


def devices_of(cluster, name):
    allocation = cluster.get(f"ResourceClaim/{name}").get("status", {}).get("allocation")
    return [result["device"] for result in allocation["devices"]["results"]] if allocation else []


def bound(cluster):
    return sorted(p["metadata"]["name"] for p in cluster.list("Pod", "default") if p["spec"].get("nodeName"))


def test_racing_pods_take_turns_with_one_device(full_cluster, start_scheduler):
    cluster, names = full_cluster, [f"racer-{i}" for i in range(3)]
    cluster.create_all([node("a"), device_class(), device_slice("a", 1), *map(claim, names)])
    cluster.create_all(map(user, names))
    start_scheduler()
    while names:
        wait_for(lambda: bound(cluster), "a pod to be bound")
        for name in names:
            cluster.wait_decided(f"Pod/{name}")
        (winner,) = bound(cluster)
        assert {name: devices_of(cluster, name) for name in names} == {
            name: ["d0"] if name == winner else [] for name in names
        }
        names.remove(winner)
        cluster.delete(f"Pod/{winner}")


def test_templates_shared_claims_and_late_arrivals(full_cluster, start_scheduler):
    cluster = full_cluster
    template = resource(API, "ResourceClaimTemplate", "one", "default", spec={"spec": claim("")["spec"]})
    entry = {"name": "gpu", "resourceClaimTemplateName": "one"}
    sharers = [user(f"sharer-{i}", "shared") for i in range(8)]
    cluster.create_all([node("a"), node("b"), template, *sharers])
    start_scheduler()

    cluster.create(pod("own", resourceClaims=[entry]))
    for text, remedy in (
        ("request r0: device class gpu does not exist", device_class()),
        ("2 cannot allocate all claims", device_slice("b", 2)),
    ):
        cluster.wait_for("Pod/own", lambda p, text=text: text in str(scheduled_condition(p)))
        cluster.create(remedy)
    own = cluster.wait_bound("Pod/own")
    assert devices_of(cluster, own["status"]["resourceClaimStatuses"][0]["resourceClaimName"]) == ["d0"]
    assert bound(cluster) == ["own"]

    cluster.create(claim("shared"))
    placed = [cluster.wait_bound(sharer) for sharer in sharers]
    assert {p["spec"]["nodeName"] for p in placed} == {"b"}
    assert devices_of(cluster, "shared") == ["d1"]
    consumers = cluster.get("ResourceClaim/shared")["status"]["reservedFor"]
    assert sorted(c["uid"] for c in consumers) == sorted(p["metadata"]["uid"] for p in placed)


def test_a_failed_pre_bind_frees_its_devices(full_cluster, start_scheduler):
    cluster = full_cluster
    cluster.create_all([node("a"), device_class(), device_slice("a", 2)])
    cluster.create_all([*map(claim, ("first", "second", "x", "y")), user("unlucky", "first", "second")])
    with FaultProxy(cluster.control_plane) as proxy:
        proxy.inject("PATCH .*/resourceclaims/second/status", 403, times=math.inf)
        lost = proxy.drop_answer("PATCH .*/resourceclaims/x/status")
        scheduler = start_scheduler(kubeconfig=proxy.kubeconfig)
        condition = scheduled_condition(cluster.wait_decided("Pod/unlucky"))
        assert condition["message"].startswith('running PreBind plugin "DynamicResources"')

        cluster.wait_bound(cluster.create(user("next", "x", "y")))
        assert devices_of(cluster, "x") + devices_of(cluster, "y") == ["d0", "d1"]
        assert not cluster.get("ResourceClaim/first")["status"]
        assert lost.hits == 1
        assert len(cluster.get("ResourceClaim/x")["status"]["reservedFor"]) == 1
        scheduler.stop()
