import pytest

from debug_scheduler.engine.contention import Contention
from debug_scheduler.model.pod_decode import decode_pod
from tests.builders.objects import node, pod
from tests.driver import Driver, apart, raw
from tests.plugins.devices.objects import allocated, claim, device_class, device_slice, user

THEIRS = {"schedulerName": "other"}
PORT = {"containers": [{"name": "c", "image": "x", "ports": [{"containerPort": 80, "hostPort": 80}]}]}
LONER = {"labels": {"app": "x"}, "affinity": apart("x", "zone")}


def contention(*more):
    driver = Driver(node("a", labels={"zone": "z"}), node("b", labels={"zone": "z"}), *more)
    return driver, Contention(driver.scheduler, *driver.scheduler.profiles.values())


def decoded(manifest):
    return decode_pod(raw(manifest))


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ({"cpu": "3"}, {"cpu": "3"}, True),
        ({"cpu": "2"}, {"cpu": "2"}, False),
        ({"cpu": "3"}, {"cpu": "5"}, False),
        ({"cpu": "3"}, {"cpu": "3", "nodeSelector": {"kubernetes.io/hostname": "b"}}, False),
        (PORT, PORT, True),
        (LONER, {"labels": {"app": "x"}}, True),
        ({"labels": {"app": "x"}}, LONER, True),
        ({"labels": {"app": "y"}}, LONER, False),
    ],
)
def test_a_place_is_contested_only_if_the_rival_could_use_it(ours, theirs, expected):
    rival = decoded(pod("theirs", **theirs, **THEIRS))
    assert contention()[1].takes_place_of(decoded(pod("ours", **ours)).on("a"), rival) == expected


@pytest.mark.parametrize("priority", [0, 5])
def test_a_rival_that_may_be_clearing_the_node_counts(priority):
    _, contest = contention(pod("victim", cpu="2", nodeName="a"))
    rival = decoded(pod("theirs", cpu="4", priority=priority, **THEIRS))
    assert contest.takes_place_of(decoded(pod("ours", cpu="1")).on("a"), rival) == bool(priority)


def test_devices_are_contested_even_with_enough_for_both():
    """Both schedulers would pick the first that is free."""
    _, contest = contention(device_class(), device_slice("a", 4), claim("ours"), claim("theirs"))
    rival = decoded(user("theirs", **THEIRS))
    assert contest.takes_place_of(decoded(user("ours")).on("a"), rival)
    assert not contest.takes_place_of(decoded(pod("plain")).on("a"), rival)


def test_a_clash_names_the_pod_that_took_the_last_room():
    recent = [pod(f"p{i}", cpu="1", nodeName="a") for i in range(4)] + [pod("loner", nodeName="a", **LONER)]
    driver, contest = contention(*recent, pod("old", cpu="4", nodeName="b"))

    def clash(**theirs):
        ours = [driver.cluster.pods[each["metadata"]["name"]] for each in recent]
        found = contest.clash_with(decoded(pod("theirs", **theirs)), ours)
        return found and (found.ours.name, found.plugin)

    assert clash(cpu="2", nodeName="a") == ("p2", "NodeResourcesFit")
    assert clash(labels={"app": "x"}, nodeName="b") == ("loner", "InterPodAffinity")
    assert clash(nodeName="a") is None
    assert clash(cpu="1", nodeName="b") is None  # The node was full without us.


@pytest.mark.parametrize(("device", "is_twice"), [("d0", True), ("d1", False)])
def test_a_device_that_is_allocated_twice_is_found(device, is_twice):
    driver, _ = contention(device_class(), device_slice("a", 2), claim("ours"), user("ours"))
    ours = driver.step().pod
    driver.put(claim("theirs", status=allocated("a", device)))
    plugin = driver.scheduler.profile_of(ours).plugins["DynamicResources"]
    assert ("a/d0 is also allocated" in plugin.picked_twice(ours, driver.cluster)) == is_twice


def test_another_schedulers_nomination_keeps_its_room_until_it_is_dropped():
    nominee = pod("theirs", cpu="4", priority=5, **THEIRS) | {"status": {"nominatedNodeName": "a"}}
    driver = Driver(node("a"), nominee, pod("low", cpu="1"))
    assert driver.drain() == {"low": ""}
    assert driver.judge(pod("high", cpu="1", priority=6)).node == "a"
    driver.scheduler.drop_nomination(driver.scheduler.foreign["theirs"])
    driver.put(nominee)  # An unrelated update does not bring it back.
    assert driver.drain() == {"low": "a"}
