"""What `explain` says of devices, and the fixes that it offers."""

import pytest

from debug_scheduler import explain
from tests.builders.objects import node, resource
from tests.explanation.asking import details, offered, probe
from tests.plugins.devices import objects as make
from tests.plugins.devices.objects import claim, device_class, device_slice, share, wanted

GPU, WANTS = device_class(), make.user("probe", "x")


def ask(*objects, version="1.37"):
    return explain([node("a"), node("plain"), *objects], "probe", kubernetes_version=version)


def holder(status):
    """A claim, and the pod that uses it."""
    status["reservedFor"] = [{"resource": "pods", "name": "trainer", "uid": "trainer"}]
    trainer = make.user("trainer", "held", nodeName="a")
    trainer["metadata"]["uid"] = "trainer"
    return [claim("held", status=status), trainer]


@pytest.mark.parametrize(
    ("objects", "cause", "detail", "can_help"),
    [
        (
            [device_slice("a", 1), *holder(make.allocated("a", "d0")), claim("x")],
            "are in use: they are held by claim default/held of pod default/trainer",
            "d0: in use; held by claim default/held of pod default/trainer",
            True,
        ),
        (
            [device_slice("a", [make.tainted("d0")]), claim("x")],
            "are tainted hot:NoSchedule",
            "d0: tainted hot:NoSchedule by the driver gpu.example.com",
            True,
        ),
        (
            [device_slice("a", 2), make.taint_rule(), claim("x")],
            "are tainted drain:NoSchedule",
            "d0 and d1: tainted drain:NoSchedule by DeviceTaintRule drain",
            False,
        ),
        (
            [device_slice("a", 1), claim("x", share("40Gi"))],
            "are too small",
            "d0: has only 16Gi of memory, and the request takes 40Gi",
            False,
        ),
        (
            [
                device_slice("a", [make.shareable("d0")]),
                *holder(make.shared("a", "d0", "12Gi")),
                claim("x", share("8Gi")),
            ],
            "used up by other shares",
            "4Gi of 16Gi memory left, and the request takes 8Gi; held by claim default/held (12Gi memory)",
            True,
        ),
        (
            [
                device_slice("a", [make.partition("d0", 3), make.partition("d1", 2)], slices=2),
                *(make.counter_slice("a", 4), *holder(make.allocated("a", "d0")), claim("x")),
            ],
            "short of a counter",
            "d1: draws 2 of counter chip/cores, which has 1 left of 4; held by claim default/held",
            True,
        ),
        (
            [device_slice("a", 1, slices=2), claim("x")],
            "in an incomplete pool",
            "pool gpu.example.com/a is incomplete: it has 1 slice of 2",
            True,
        ),
        (
            [device_slice("a", [make.device("d0")] * 2), claim("x")],
            "in an invalid pool",
            "duplicate device name d0",
            True,
        ),
        ([device_slice("a", 2), claim("x", wanted(3))], "at most 2", "2 matching, 2 free", False),
        (
            [
                device_slice("a", [make.device(f"d{i}", numa=i) for i in range(2)]),
                claim("x", wanted(2), constraints=[make.same("numa")]),
            ],
            "no choice among the free devices",
            "with the same gpu.example.com/numa",
            False,
        ),
    ],
)
def test_each_shortage_is_named(objects, cause, detail, can_help):
    result = ask(GPU, *objects, WANTS)
    assert cause in result.root_cause.text
    assert detail in details(result)
    assert result.focus.nodes == ["a"]
    assert result.waiting.can_help is can_help


@pytest.mark.parametrize(
    ("objects", "cause", "fix"),
    [
        (
            [device_class("gpu.example.com"), claim("x", wanted(deviceClassName="gpu.exmaple.com"))],
            "the device class gpu.exmaple.com does not exist, though gpu.example.com does",
            "change the class from gpu.exmaple.com to gpu.example.com in claim x",
        ),
        (
            [device_class("gpu", 'device.driver == "gpu.exmaple.com"'), claim("x")],
            "the driver gpu.exmaple.com publishes no devices, though gpu.example.com does",
            "correct the driver's name from gpu.exmaple.com to gpu.example.com in DeviceClass gpu",
        ),
        (
            [GPU, claim("held", status=make.allocated("a", "d0")), claim("x")],
            "are in use",
            "free the devices of claim default/held, which no pod uses",
        ),
        ([GPU, *holder(make.allocated("a", "d0")), claim("x")], "are in use", "add 1 node like a"),
        ([GPU, claim("x", wanted(2))], "at most 1", "ask for 1 device in place of 2 in claim x"),
        ([GPU, claim("x", share("40Gi"))], "too small", "ask for 16Gi of memory in claim x"),
        (
            [GPU, make.taint_rule(), claim("x")],
            "tainted",
            "tolerate the device taint drain:NoSchedule in claim x",
        ),
    ],
)
def test_the_first_fix(objects, cause, fix):
    result = ask(device_slice("a", 1), *objects, WANTS)
    assert cause in result.root_cause.text
    assert offered(result)[0].startswith(fix)


@pytest.mark.parametrize(("memory", "is_offered"), [("40Gi", True), ("160Gi", False)])
def test_a_share_is_not_lowered_to_a_tenth(memory, is_offered):
    result = ask(GPU, WANTS, device_slice("a", 1), claim("x", share(memory)))
    assert any("ask for 16Gi" in fix for fix in offered(result)) == is_offered


def test_a_misspelt_claim():
    result = ask(GPU, device_slice("a", 1), claim("training"), make.user("probe", "trainig"))
    assert result.root_cause.text == "its ResourceClaim trainig does not exist"
    assert offered(result)[0] == "correct the claim's name from trainig to training"


def test_a_claim_from_a_template_is_mended_there():
    spec = claim("", wanted(deviceClassName="GPU"))["spec"]
    template = resource(make.API, "ResourceClaimTemplate", "one", "default", spec={"spec": spec})
    asking = probe(resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "one"}])
    fix = ask(GPU, device_slice("a", 1), template, asking).fixes[0]
    assert fix.changes == ["change the class from GPU to gpu in ResourceClaimTemplate one"]
    assert (fix.patches[0].kind, fix.patches[0].in_place) == ("ResourceClaimTemplate", False)
    assert ask(GPU, asking).root_cause.text == "its ResourceClaimTemplate one does not exist"


def test_an_extended_resource_is_explained_by_its_devices():
    serving = device_class(extendedResourceName=make.EXTENDED)
    result = ask(serving, device_slice("a", 2), make.extended_user("probe", 3))
    assert "its extended resource: wants 3 devices of class gpu; 2 matching" in details(result)
    assert offered(result) == [f"lower the {make.EXTENDED} request and limit to 2"]


@pytest.mark.parametrize(
    ("reports", "words"),
    [([], "to report Attached on the device d0"), (["Failed"], "reports Failed (so it is)")],
)
def test_binding_conditions(reports, words):
    status = make.allocated("a", "d0", users=["probe"]) | {
        "devices": [make.reported("d0", c) for c in reports]
    }
    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Failed"]}
    status["allocation"]["devices"]["results"][0] |= conditions
    waiting = WANTS | {"metadata": WANTS["metadata"] | {"uid": "probe"}}
    result = ask(GPU, device_slice("a", [make.slow("d0")]), claim("x", status=status), waiting)
    assert words in result.model_dump_json()
