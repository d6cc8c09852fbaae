"""What is written for the device features of 1.36, on a 1.34 API server with their gates on."""

import math

import pytest

from debug_scheduler.kube.credentials import load_credentials
from debug_scheduler.kube.export import take_snapshot
from debug_scheduler.live import needs
from debug_scheduler.model import kinds
from debug_scheduler.sandbox.control_plane import ControlPlane
from e2e.harness import Cluster, Scheduler, node, resource, scheduled_condition, wait_for
from e2e.proxy import FaultProxy
from tests.builders.settings import features_of
from tests.driver import Driver
from tests.plugins.devices import objects as make

GATES = (
    "ConsumableCapacity",
    "DeviceBindingConditions",
    "DeviceTaints",
    "ExtendedResource",
    "PartitionableDevices",
)
AS_1_36 = ["--kubernetes-version=1.36"]
RBAC = "rbac.authorization.k8s.io"


@pytest.fixture(scope="module")
def gated():
    flags = [f"--feature-gates=DRA{gate}=true" for gate in GATES]
    with ControlPlane(api_server_flags=flags) as control_plane:
        cluster = Cluster(control_plane.kubeconfig, control_plane)
        cluster.create(node("a"))
        yield cluster


@pytest.fixture(scope="module")
def proxy(gated):
    """A scheduler runs behind it."""
    arguments = {"name": "DynamicResources", "args": {"bindingTimeout": "6s"}}
    config = {"profiles": [{"pluginConfig": [arguments]}], "podMaxBackoffSeconds": 1}
    with FaultProxy(gated.control_plane) as proxy:
        scheduler = Scheduler(proxy.kubeconfig, config, flags=AS_1_36)
        try:
            scheduler.wait_ready()
            yield proxy
            print(scheduler.logs())
        finally:
            scheduler.close()


def offer(cluster, name, devices, slice_fields=None, **class_fields):
    """Devices of a driver and a class of their own, so that tests do not meet."""
    piece = make.device_slice(name, devices, nodeName="a", **(slice_fields or {}))
    piece["spec"]["driver"] = driver = f"{name}.example.com"
    cluster.create_all([piece, make.device_class(name, f'device.driver == "{driver}"', **class_fields)])


def ask(cluster, wish, *names, **spec):
    cluster.create_all(make.claim(name, wish) for name in names)
    cluster.create_all(make.user(name, **spec) for name in names)


def status_of(cluster, name):
    return cluster.get(f"ResourceClaim/{name}").get("status", {})


def results_of(cluster, name):
    return status_of(cluster, name).get("allocation", {}).get("devices", {}).get("results", [])


def winners(cluster, names):
    return [name for name in names if cluster.wait_decided(f"Pod/{name}")["spec"].get("nodeName")]


def notes(cluster, name, reason):
    events = cluster.call("GET", "/apis/events.k8s.io/v1/namespaces/default/events")["items"]
    return [each["note"] for each in events if (each["regarding"]["name"], each["reason"]) == (name, reason)]


def test_shares_and_tolerations_are_written_and_the_last_share_goes_once(gated, proxy):
    split = make.shareable("d0", default="4Gi", validRange={"min": "4Gi", "step": "4Gi"})
    offer(gated, "shares", [split | {"taints": make.tainted("")["taints"]}])
    tolerations, names = [{"key": "hot", "operator": "Exists"}], ["share-0", "share-1", "share-2"]
    ask(gated, make.share("5Gi", deviceClassName="shares", tolerations=tolerations), *names)
    first, second = winners(gated, names)
    results = results_of(gated, first) + results_of(gated, second)
    assert [(r["consumedCapacity"], r["tolerations"]) for r in results] == [
        ({"memory": "8Gi"}, tolerations)
    ] * 2
    assert results[0]["shareID"] != results[1]["shareID"]
    (loser,) = set(names) - {first, second}
    assert not results_of(gated, loser)
    gated.patch(f"ResourceClaim/{first}", {"status": {"allocation": None, "reservedFor": None}}, "status")
    gated.wait_bound(f"Pod/{loser}")


def test_the_last_counter_goes_once(gated, start_scheduler):
    """1.34 accepts counters only in the slice of their devices."""
    counters = {"sharedCounters": make.counter_slice("", 3)["spec"]["sharedCounters"]}
    offer(gated, "parts", [make.partition("d0", 2), make.partition("d1", 2)], counters)
    ask(gated, make.wanted(deviceClassName="parts"), *(names := ["part-0", "part-1"]), schedulerName="old")
    config, flags = {"profiles": [{"schedulerName": "old"}]}, ["--feature-gates=DRAPartitionableDevices=true"]
    start_scheduler(config, kubeconfig=gated.kubeconfig, flags=flags)
    (winner,) = winners(gated, names)
    assert [name for name in names if results_of(gated, name)] == [winner]


def claims_of(cluster, name):
    prefix = f"{name}-extended-resources-"
    return [c for c in cluster.list("ResourceClaim", "default") if c["metadata"]["name"].startswith(prefix)]


def test_an_extended_resource_gets_a_claim_which_a_failed_bind_removes(gated, proxy):
    offer(gated, "extended", 2, extendedResourceName=make.EXTENDED)
    refusal = proxy.inject("POST .*/pods/wants/binding", 403, times=math.inf)
    gated.create(make.extended_user("wants", 2))
    wait_for(lambda: refusal.hits and not claims_of(gated, "wants"), "the claim to be removed")
    refusal.clear()
    bound = gated.wait_bound("Pod/wants")
    (made,) = claims_of(gated, "wants")
    metadata, uid, request = made["metadata"], bound["metadata"]["uid"], "container-0-request-0"
    assert metadata["annotations"] == {"resource.kubernetes.io/extended-resource-claim": "true"}
    assert [(owner["uid"], owner["controller"]) for owner in metadata["ownerReferences"]] == [(uid, True)]
    assert [consumer["uid"] for consumer in made["status"]["reservedFor"]] == [uid]
    assert [(r["request"], r["device"]) for r in results_of(gated, metadata["name"])] == [
        (request, "d0"),
        (request, "d1"),
    ]
    assert bound["status"]["extendedResourceClaimStatus"] == {
        "resourceClaimName": metadata["name"],
        "requestMappings": [{"containerName": "main", "resourceName": make.EXTENDED, "requestName": request}],
    }
    assert not notes(gated, "wants", "UnmodelledField")


def test_a_leftover_claim_is_replaced(gated, proxy):
    offer(gated, "left", 1)
    asking = make.extended_user("left", schedulingGates=[{"name": "test"}])
    asking["spec"]["containers"] = [make.container("main", 1, "deviceclass.resource.kubernetes.io/left")]
    leftover = make.made_for("left", gated.create(asking)["metadata"]["uid"])
    leftover["metadata"]["finalizers"] = ["resource.kubernetes.io/delete-protection"]
    gated.create(leftover)
    ask(
        gated, make.wanted(deviceClassName="none"), "marker"
    )  # Once it is judged, the leftover has been seen.
    gated.wait_decided("Pod/marker")
    gated.patch("Pod/left", {"spec": {"schedulingGates": None}})
    named = gated.wait_bound("Pod/left")["status"]["extendedResourceClaimStatus"]["resourceClaimName"]
    assert [made["metadata"]["name"] for made in claims_of(gated, "left")] == [named]
    assert named != leftover["metadata"]["name"]


def test_binding_waits_for_the_devices_conditions(gated, proxy):
    offer(gated, "slow", [make.slow("d0"), make.slow("d1")])

    def report(name, condition):
        (result,) = wait_for(lambda: results_of(gated, name), "an allocation")
        entry = make.reported(result["device"], condition, "slow") | {"driver": result["driver"]}
        gated.patch(f"ResourceClaim/{name}", {"status": {"devices": [entry]}}, "status")

    ask(gated, make.wanted(deviceClassName="slow"), "patient", "forgotten")
    assert (
        "Attached on device slow.example.com/slow/d"
        in wait_for(lambda: notes(gated, "patient", "WaitingToBind"))[0]
    )
    assert notes(gated, "patient", "BindingConditionsPending") == [
        "waiting for binding conditions for device on node a"
    ]
    assert "nodeName" not in gated.get("Pod/patient")["spec"]
    first = wait_for(lambda: status_of(gated, "forgotten").get("allocation"))["allocationTimestamp"]

    report("patient", "Failed")
    failed = 'device binding failed: claim=patient, reason=Driver, message="so it is"'
    gated.wait_for("Pod/patient", lambda pod: failed in str(scheduled_condition(pod)))
    wait_for(lambda: "devices" not in status_of(gated, "patient"), "the claim to be deallocated")
    report("patient", "Attached")
    gated.wait_bound("Pod/patient")

    gated.wait_for(
        "ResourceClaim/forgotten",
        lambda c: c["status"].get("allocation", {}).get("allocationTimestamp", "") > first,
    )
    wait_for(
        lambda: (
            "device binding timeout: claim=forgotten" in str(notes(gated, "forgotten", "FailedScheduling"))
        )
    )


def test_a_start_without_the_binding_permission_is_refused(gated, start_scheduler, tmp_path):
    writes = needs.to_schedule(Driver(features=features_of("1.36")).scheduler)
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}] + [
        {"apiGroups": [need.group], "resources": [need.resource], "verbs": [need.verb]}
        for need in writes
        if need.resource != "resourceclaims/binding"
    ]
    subjects = [{"kind": "ServiceAccount", "name": "old", "namespace": "default"}]
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "old"}
    gated.create(resource(f"{RBAC}/v1", "ClusterRole", "old", rules=rules))
    gated.create(resource(f"{RBAC}/v1", "ClusterRoleBinding", "old", subjects=subjects, roleRef=role))
    account = gated.create(resource("v1", "ServiceAccount", "old", "default"))
    token = gated.call("POST", gated.path(account, "token"), {"spec": {}})["status"]["token"]
    kubeconfig = gated.control_plane.write_kubeconfig(tmp_path / "kubeconfig", token=token)
    scheduler = start_scheduler(kubeconfig=kubeconfig, flags=AS_1_36, wait=False)
    assert scheduler.wait_exit() != 0
    missing = scheduler.logs().partition("these credentials may not:")[2].split()
    assert missing == [
        word for verb in ("patch", "update") for word in (verb, "resourceclaims.resource.k8s.io/binding")
    ]


def test_taint_rules_count_where_only_their_alpha_is_served():
    flags = ["--feature-gates=DRADeviceTaints=true", "--runtime-config=resource.k8s.io/v1alpha3=true"]
    rules = "/apis/resource.k8s.io/v1alpha3/devicetaintrules"
    with ControlPlane(api_server_flags=flags) as plane:
        cluster = Cluster(plane.kubeconfig, plane)
        cluster.call("POST", rules, make.taint_rule() | {"apiVersion": "resource.k8s.io/v1alpha3"})
        snapshot = take_snapshot(load_credentials(str(plane.kubeconfig)), "", lambda _: None)
        assert snapshot.store.get(kinds.DEVICE_TAINT_RULE, "drain")
        scheduler = Scheduler(
            plane.kubeconfig, None, flags=[*AS_1_36, "--feature-gates=DRADeviceTaintRules=true"]
        )
        try:
            scheduler.wait_ready()
            cluster.create(node("a"))
            offer(cluster, "gpu", 1)
            ask(cluster, make.wanted(), "p")
            assert wait_for(lambda: scheduled_condition(cluster.get("Pod/p")))["status"] == "False"
            cluster.call("DELETE", f"{rules}/drain")
            cluster.wait_bound("Pod/p")
        finally:
            scheduler.close()
