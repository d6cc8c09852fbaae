"""A group is tried in one attempt. e2e/scheduling/test_gangs.py does the same on an API server."""

import random
from collections import Counter

import pytest

from debug_scheduler.model import kinds
from tests.builders.objects import node, pod, resource
from tests.builders.queues import GROUP, members, pod_group
from tests.driver import Driver

PROFILE = {"schedulerName": "debug-scheduler"}


def group(name, minimum):
    return pod_group(name, minimum) | {"kind": kinds.COSCHEDULING_GROUP.name}


class Groups(Driver):
    def __init__(self, *manifests, profile=PROFILE):
        super().__init__(*manifests, profile=profile)
        self.latest, self.placements = {}, {}

    def settle(self):
        """Returns each pod's node. Victims stay where they are."""
        self.now += 20
        while pod := self.scheduler.next_pod():
            if found := self.scheduler.members_of(pod):
                decided = self.scheduler.decide_group(self.queue.entries[pod.uid], found)
            else:
                decision = self.scheduler.attempt(pod)
                decided = [(None, decision, self.scheduler.admit(decision))]
            for _, decision, placement in decided:
                self.latest[decision.pod.name], self.placements[decision.pod.name] = decision, placement
                if placement is None:
                    self.scheduler.release(decision.pod.uid)
        return {each.name: each.node_name for each in self.cluster.pods.values()}

    def fail_bind(self, name):
        self.placements[name].fail(RuntimeError("refused"))
        self.scheduler.abandon(self.placements[name])
        self.scheduler.release(name)


def test_a_group_that_does_not_fit_holds_nothing_and_says_why():
    driver = Groups(node("a"), node("b"), group("g", 3), *members("g", 3), pod("other", cpu="3"))
    assert list(driver.settle()) == ["other"]
    said = (
        "PodGroup g needs 3 pods at once, and 2 fit. For the next, "
        "0/2 nodes are available: 2 Insufficient cpu."
    )
    assert {driver.latest[f"g-{n}"].message for n in range(3)} == {said}
    assert not driver.cluster.nominated
    driver.put(node("c"), node("d"))
    assert len(driver.settle()) == 4


def test_members_beyond_the_minimum_go_alone():
    driver = Groups(node("a"), node("b"), group("g", 2), *members("g", 3))
    assert len(driver.settle()) == 2
    driver.put(node("c"))
    assert len(driver.settle()) == 3


def test_it_waits_for_its_object_and_for_its_members():
    first, second = members("g", 2, cpu="1")
    driver = Groups(node("a"), group("other", 1), first)
    assert (driver.settle(), driver.latest["g-0"].message) == ({}, "PodGroup g does not exist.")
    driver.put(group("g", 2))
    assert (driver.settle(), "fewer are ready" in driver.latest["g-0"].message) == ({}, True)
    driver.put(second)
    assert len(driver.settle()) == 2


def test_without_the_kind_or_with_coscheduling_disabled_pods_go_one_by_one():
    assert len(Groups(node("a"), *members("g", 3)).settle()) == 1
    disabled = PROFILE | {"plugins": {"multiPoint": {"disabled": [{"name": "Coscheduling"}]}}}
    assert len(Groups(node("a"), group("g", 3), *members("g", 3), profile=disabled).settle()) == 1


@pytest.mark.parametrize(("policy", "placed"), [({"gang": {"minCount": 2}}, 0), ({"basic": {}}, 1)])
def test_kubernetes_own_pod_group(policy, placed):
    own = resource("scheduling.k8s.io/v1beta1", "PodGroup", "g", "default", spec={"schedulingPolicy": policy})
    driver = Groups(node("a"), own, *(pod(n, cpu="3", schedulingGroup={"podGroupName": "g"}) for n in "xy"))
    assert len(driver.settle()) == placed
    assert not driver.latest["x"].trace.unmodelled


@pytest.mark.parametrize(("second", "victims"), [(0, ["low-a", "low-b"]), (100, [])])
def test_it_preempts_only_if_that_places_the_whole_group(second, victims):
    held = [pod("low-a", cpu="3", nodeName="a"), pod("low-b", cpu="3", nodeName="b", priority=second)]
    driver = Groups(node("a"), node("b"), *held, group("g", 2), *members("g", 2, priority=10))
    driver.settle()
    assert sorted(victim.name for each in driver.latest.values() for victim in each.victims) == victims
    assert len(driver.cluster.nominated) == len(victims)
    for name in victims:
        driver.delete("Pod", name, "default")
        placed = driver.settle()
        assert not any(each.victims for each in driver.latest.values())
        assert sum(name.startswith("g-") for name in placed) == (2 if name == victims[-1] else 0)


def test_after_a_failed_bind_the_room_is_kept_for_the_group():
    driver = Groups(node("a"), node("b"), group("g", 2), *members("g", 2))
    driver.settle()
    driver.fail_bind("g-1")
    driver.put(pod("other", cpu="3"))
    assert driver.step().node == ""
    assert sorted(driver.settle()) == ["g-0", "g-1"]


@pytest.mark.parametrize("is_seen_last", [False, True])
def test_a_group_that_another_leader_began_goes_first(is_seen_last):
    begun = pod("g-9", cpu="3", nodeName="a", labels={GROUP: "g"})
    waiting = [pod("urgent", cpu="3", priority=5, preemptionPolicy="Never"), *members("g", 2)]
    objects = [*waiting, begun] if is_seen_last else [begun, *waiting]
    assert "urgent" not in Groups(node("a"), node("b"), node("c"), group("g", 3), *objects).settle()


@pytest.mark.parametrize(("phase", "placed"), [("Succeeded", 1), ("Failed", 0)])
def test_a_member_that_has_succeeded_still_counts(phase, placed):
    ended = pod("g-9", nodeName="a", labels={GROUP: "g"}) | {"status": {"phase": phase}}
    assert len(Groups(node("a"), group("g", 2), ended, *members("g", 1)).settle()) == placed


@pytest.mark.parametrize("seed", range(40))
def test_no_group_is_left_in_part_or_waits_beside_room(seed):
    chance = random.Random(seed)
    sizes = {f"g{n}": chance.randint(2, 5) for n in range(6)}
    arrivals = [node(f"n{n}", cpu="2") for n in range(chance.randint(2, 8))]
    room = 2 * len(arrivals)
    arrivals += [
        each for name, size in sizes.items() for each in (group(name, size), *members(name, size, cpu="1"))
    ]
    chance.shuffle(arrivals)
    driver = Groups(group("first", 1))
    for each in arrivals:
        driver.put(each)
        if chance.random() < 0.4 and (placed := driver.settle()) and chance.random() < 0.5:
            driver.fail_bind(chance.choice(sorted(placed)))
    counts = Counter(name.partition("-")[0] for name in driver.settle())
    assert all(counts[name] in (0, size) for name, size in sizes.items())
    assert all(counts[name] or size > room - counts.total() for name, size in sizes.items())
