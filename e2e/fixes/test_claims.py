"""Claims that the real controllers do not create or bind, and the next step for each."""

import pytest

from e2e.harness.client import wait_for
from tests.builders.manifests import workload
from tests.builders.objects import node, pod, resource
from tests.plugins.volumes.objects import bound, claim, ephemeral, storage_class, uses, volume

pytestmark = pytest.mark.slow
DEVICES = "resource.k8s.io/v1"
PROBE = pod("probe", schedulerName="default-scheduler", volumes=[uses("data")])


def test_a_restored_claim_gets_its_volume_back(user):
    cluster = user.cluster
    disk, restored = (each | {"status": {}} for each in bound("data"))
    disk["spec"]["claimRef"]["uid"] = "before-the-restore"
    cluster.create_all([node("a"), disk, restored])
    uid = cluster.wait_for(restored, lambda found: found["status"]["phase"] == "Lost")["metadata"]["uid"]
    cluster.create(PROBE)

    answer = user.explain(user.stuck_pods()[0])
    assert answer["rootCause"]["nextStep"].startswith("set spec.claimRef of the PersistentVolume")
    assert not answer.get("fixes")
    cluster.patch(disk, {"spec": {"claimRef": {"uid": uid}}})
    user.sees_running()


@pytest.mark.parametrize(
    ("wanted", "offered"), [({"class_name": "zonal", "volumeName": "disk"}, ""), ({}, "manual")]
)
def test_a_claim_is_given_the_class_of_the_volume_that_it_was_meant_for(user, wanted, offered):
    disk = volume("disk", storageClassName=offered) | {"status": {}}
    user.cluster.create_all([node("a"), *[storage_class("zonal")] * bool(wanted), disk])
    user.cluster.wait_for(disk, lambda found: found["status"]["phase"] == "Available")
    user.cluster.create_all([claim("data", **wanted), PROBE])
    user.fix(f'set storageClassName of claim data to "{offered}"')
    user.sees_running()


def test_a_claim_is_freed_from_a_node_that_has_gone(user):
    pinned = claim("data", "zonal", meta={"annotations": {"volume.kubernetes.io/selected-node": "gone"}})
    user.cluster.create_all([node("a"), storage_class("zonal"), pinned, PROBE])
    cause = user.explain(user.stuck_pods()[0])["rootCause"]
    assert cause["code"] == "SelectedNodeGone"
    user.shell(cause["command"])
    user.sees_running()


@pytest.mark.parametrize(
    ("counted", "spec"),
    [
        ("persistentvolumeclaims", {"volumes": [ephemeral("scratch")]}),
        (
            "count/resourceclaims.resource.k8s.io",
            {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]},
        ),
    ],
)
def test_a_quota_that_refuses_the_pods_own_claims_is_raised(user, counted, spec):
    cluster = user.cluster
    quota = resource("v1", "ResourceQuota", "claims", "default", spec={"hard": {counted: "0"}})
    wish = {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}
    template = resource(DEVICES, "ResourceClaimTemplate", "gpu", "default", spec={"spec": {"devices": wish}})
    cluster.create_all([node("a"), storage_class("zonal"), template, quota])
    cluster.wait_for(quota, lambda found: found.get("status", {}).get("used"))
    cluster.create(workload("Deployment", "web", replicas=2, template=spec))
    # kube-scheduler gives no condition to a pod whose ResourceClaim is missing.
    stuck = wait_for(lambda: len(found := cluster.list("Pod", "default")) == 2 and found, "two pods")

    def refusal(each):
        cause = user.explain(each)["rootCause"]
        return "exceeded quota: claims" in cause["text"] and cause

    first, second = (wait_for(lambda each=each: refusal(each), "the controller's Event") for each in stuck)
    assert first == second
    user.shell(first["command"])
    cluster.wait_for(quota, lambda found: found["status"]["used"][counted] == "2")
    assert cluster.get(quota)["spec"]["hard"] == {counted: "2"}
