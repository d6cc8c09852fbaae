import pytest

from debug_scheduler.explanation.members import explain
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.plugins.devices.ledger import Ledger
from tests.builders.claims import DRIVER
from tests.builders.objects import node, pod, resource
from tests.driver import Driver, raw
from tests.explanation.asking import ask, details, probe
from tests.explanation.status.world import told, turned_down
from tests.plugins.volumes.objects import ZONE, bound, claim, csi_node, storage_class, uses, within

DEVICES = "resource.k8s.io/v1"
DATA = [uses("data")]
WANTS = [{"name": "gpu", "resourceClaimName": "gpus"}]


def devices(count):
    pool = {"name": "a", "generation": 1, "resourceSliceCount": 1}
    supply = {"driver": "gpu.example.com", "nodeName": "a", "pool": pool, "devices": [{"name": "gpu-0"}]}
    wish = {
        "name": "gpu",
        "exactly": {"deviceClassName": "gpu", "allocationMode": "ExactCount", "count": count},
    }
    return [
        resource(DEVICES, "DeviceClass", "gpu", spec={}),
        resource(DEVICES, "ResourceSlice", "a", spec=supply),
        resource(DEVICES, "ResourceClaim", "gpus", "default", spec={"devices": {"requests": [wish]}}),
    ]


@pytest.mark.parametrize(
    ("objects", "title", "words", "can_help"),
    [
        ([probe(volumes=DATA)], "volume claim missing", '"data" not found', True),
        (
            [claim("data", "gone"), probe(volumes=DATA)],
            "volume claim not bound",
            'storage class "gone" does not exist',
            False,
        ),
        (
            [storage_class("zonal", zones=["east"]), claim("data", "zonal"), probe(volumes=DATA)],
            "no volume available",
            "claim data needs 5Gi of class zonal (topology.kubernetes.io/zone=east)",
            True,
        ),
        (
            [
                *bound("data", "ReadWriteOncePod"),
                pod("first", nodeName="a", volumes=DATA),
                probe(volumes=DATA),
            ],
            "volume claim in use",
            "in use by default/first",
            True,
        ),
        (
            [
                csi_node("a", {DRIVER: 1}),
                *bound("data"),
                *bound("other"),
                pod("first", nodeName="a", volumes=[uses("other")]),
                probe(volumes=DATA),
            ],
            "too many volumes attached",
            "1 volume of 1 attached, and the pod needs 1 more",
            True,
        ),
        ([*devices(2), probe(resourceClaims=WANTS)], "not enough devices", "1 matching, 1 free", False),
    ],
)
def test_volumes_and_devices_have_one_cause_with_particulars(objects, title, words, can_help):
    result = ask(node("a"), *objects)
    assert [cause.title for cause in result.filtering.causes] == [title]
    assert words in details(result)
    assert result.waiting.can_help is can_help


def test_explaining_a_pod_leaves_it_the_devices_it_has_reserved():
    driver = Driver(node("a"), *devices(1), manifest := probe(resourceClaims=WANTS))
    decision = driver.step()
    being_bound = explain(driver.scheduler, decode_pod(raw(manifest)), trace=decision.trace)
    assert "has been given a, and waits for" in being_bound.verdict
    driver.put(placed := probe(resourceClaims=WANTS, nodeName="a"))
    assert explain(driver.scheduler, decode_pod(raw(placed), whole=True)).state == "placed"
    assert len(Ledger.of(driver.cluster).promises) == 1


def zoned(name, zone):
    return node(name, labels={ZONE: zone})


@pytest.mark.parametrize(("second", "never"), [(("b", "c"), False), (("c", "d"), True)])
def test_only_volumes_with_no_zone_in_common_can_never_fit(second, never):
    volumes = [
        *bound("one", nodeAffinity=within(ZONE, "a", "b")),
        *bound("two", nodeAffinity=within(ZONE, *second)),
    ]
    result = ask(zoned("x", "a"), zoned("y", "c"), *volumes, probe(volumes=[uses("one"), uses("two")]))
    assert "The pod's volumes share no node" in details(result)
    assert ("No node can ever fit" in result.waiting.text) is never


def test_the_holders_of_a_disk_and_of_a_claim_are_named():
    disk = {"name": "disk", "iscsi": {"iqn": "iqn.example", "lun": 0, "targetPortal": "10.0.0.1"}}
    for volume, words in [
        (disk, "the disk iSCSI target iqn.example is in use by default/holder"),
        (uses("once"), "Claim once is ReadWriteOncePod, and in use by default/holder"),
    ]:
        holder = pod("holder", nodeName="a", volumes=[volume])
        result = ask(node("a"), *bound("once", "ReadWriteOncePod"), holder, probe(volumes=[volume]))
        assert words in details(result)
        assert result.filtering.groups[0].samples[0].problems[0].blockers == ["default/holder"]


def test_a_deleted_claim_from_a_template_is_not_to_be_made_by_hand():
    *supply, made = devices(1)
    template = resource(DEVICES, "ResourceClaimTemplate", "t", "default", spec={"spec": made["spec"]})
    wanting = turned_down(resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "t"}])
    wanting["status"]["resourceClaimStatuses"] = WANTS
    assert told(*supply, template, wanting).root_cause.next_step == "look at kube-controller-manager"


def test_a_missing_device_class_is_named():
    result = ask(node("a"), *devices(1)[1:], probe(resourceClaims=WANTS))
    assert [cause.title for cause in result.filtering.causes] == ["device class missing"]
    assert all("device class gpu does not exist" in text for text in (result.verdict, details(result)))
