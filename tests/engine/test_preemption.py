import random
from collections import Counter

import numpy as np
import pytest

from debug_scheduler.cluster.view import Moves
from debug_scheduler.framework.cycle import Trial
from debug_scheduler.framework.waiting import HeldPod
from debug_scheduler.plugins.default_preemption.dry_run import dry_run
from tests.builders.objects import node, pod
from tests.cluster.test_indexes import random_node, random_pod
from tests.driver import Driver


def fits_on(world, without, probe, name):
    trace = Driver(*(m for m in world if m["metadata"]["name"] not in without)).judge(probe).trace
    return trace.screening.at(trace.names.index(name)) is None


@pytest.mark.parametrize("seed", range(25))
def test_victims_found_on_all_rows_at_once_equal_those_found_by_really_removing_pods(seed):
    rng = random.Random(seed)
    nodes = [random_node(rng, f"n{i}") for i in range(5)]
    pods = [random_pod(rng, f"p{i:02}", nodeName=f"n{i % 5}", priority=-i) for i in range(15)]
    probe = random_pod(rng, "probe", priority=-3)
    probe["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "1500m"
    expected = {}
    for name in (each["metadata"]["name"] for each in nodes):
        lower = [
            p["metadata"]["name"]
            for p in pods
            if p["spec"]["nodeName"] == name and p["spec"]["priority"] < -3
        ]
        victims = set(lower)
        if fits_on(nodes + pods, victims, probe, name):
            for spared in lower:
                if fits_on(nodes + pods, victims - {spared}, probe, name):
                    victims.remove(spared)
            if victims:
                expected[name] = victims
    cycle = Driver(*nodes, *pods).judge(probe).cycle
    found = {c.node: {victim.name for victim in c.victims} for c in dry_run(cycle, np.arange(5), Counter())}
    assert found == expected


@pytest.mark.parametrize("seed", range(10))
def test_a_dry_run_after_other_dry_runs_and_changes_equals_the_first_on_a_new_cluster(seed):
    rng = random.Random(seed)

    def victims(driver, probe):
        found = dry_run(driver.judge(probe).cycle, np.arange(3), Counter())
        return {each.node: [victim.name for victim in each.victims] for each in found}

    nodes, pods = [node(f"n{i}") for i in range(3)], {}
    driver = Driver(*nodes)
    for step in range(40):
        index = rng.randrange(9)
        if index in pods and rng.random() < 0.2:
            driver.delete("Pod", pods.pop(index)["metadata"]["name"])
        else:  # Often, only its start time is new.
            made = pod(
                f"p{index}", cpu=rng.choice(("1", "1", "500m")), nodeName=f"n{index % 3}", priority=index // 6
            )
            pods[index] = made | {"status": {"startTime": f"2025-01-01T00:00:{step:02}Z"}}
            driver.put(pods[index])
        probe = pod("probe", cpu=rng.choice("34"), priority=rng.choice((1, 2, 2)))
        assert victims(driver, probe) == victims(Driver(*nodes, *pods.values()), probe)


@pytest.mark.parametrize("seed", range(40))
def test_the_short_check_of_a_dry_run_equals_the_full_one_among_nominees(seed):
    rng = random.Random(seed)
    placed = [random_pod(rng, f"p{i}", nodeName=f"n{i % 8}") for i in range(24)]
    nominees = [
        random_pod(rng, f"q{i}") | {"status": {"nominatedNodeName": f"n{rng.randrange(9)}"}} for i in range(8)
    ]
    driver = Driver(*(random_node(rng, f"n{i}") for i in range(8)), *placed, *nominees)
    rows, pods = zip(*driver.cluster.placed(), strict=True)
    for index in range(10):
        trial = Trial(driver.judge(random_pod(rng, f"probe{index}")).cycle)
        moves = Moves(pods, np.array(rows), np.full(len(rows), -1))
        emptied = trial.run(np.ones(8, np.bool_), moves).standing
        moves.change(np.arange(8) * 3 + rng.randrange(3), 0)
        afresh = Moves(pods, moves.positions, moves.signs)
        assert trial.passing(emptied, moves).tolist() == trial.run(emptied, afresh).standing.tolist()


def test_a_nominated_pod_holds_its_room_and_does_not_preempt_twice():
    driver = Driver(
        node("n"),
        pod("a", cpu="2", nodeName="n"),
        pod("b", cpu="2", nodeName="n"),
        pod("p", cpu="4", priority=9),
    )
    first = driver.step()
    assert (first.nominated, {victim.name for victim in first.victims}) == ("n", {"a", "b"})
    driver.delete("Pod", "a")
    second = driver.step()
    assert (second.nominated, second.victims) == ("n", ())
    assert second.message.endswith("not eligible due to a terminating pod on the nominated node.")
    assert [driver.judge(pod("q", cpu="1", priority=p)).node for p in (0, 9, 10)] == ["", "", "n"]
    driver.put(node("roomier", cpu="64"))
    driver.delete("Pod", "b")
    last = driver.step()
    assert (last.node, last.trace.totals) == ("n", None)


def test_a_greater_preemptor_takes_a_nomination_away():
    driver = Driver(node("n"), pod("x", cpu="4", nodeName="n"), pod("lesser", cpu="4", priority=1))
    driver.drain()
    driver.put(pod("greater", cpu="4", priority=2))
    assert [(d.pod.name, d.nominated) for d in iter(driver.step, None)] == [("greater", "n"), ("lesser", "")]


def test_deleting_a_nominee_wakes_those_it_kept_out():
    nominee = pod("nominee", cpu="4", priority=9, schedulingGates=[{"name": "g"}])
    driver = Driver(node("n"), nominee | {"status": {"nominatedNodeName": "n"}}, pod("p", cpu="1"))
    assert driver.drain() == {"p": ""}
    driver.delete("Pod", "nominee")
    assert driver.drain() == {"p": "n"}


def test_the_search_stops_at_enough_candidates():
    world = [m for i in range(300) for m in (node(f"n{i}"), pod(f"x{i}", cpu="4", nodeName=f"n{i}"))]
    assert Driver(*world).judge(pod("p", cpu="1", priority=1)).trace.preemption.candidates == 100
    arguments = {"minCandidateNodesPercentage": 50, "minCandidateNodesAbsolute": 1}
    driver = Driver(*world, profile={"pluginConfig": [{"name": "DefaultPreemption", "args": arguments}]})
    assert driver.judge(pod("p", cpu="1", priority=1)).trace.preemption.candidates == 150


@pytest.mark.parametrize(("allowed", "evicted"), [(False, []), (True, ["low"])])
def test_a_victim_at_permit_is_turned_away_unless_it_has_just_been_allowed(allowed, evicted):
    driver = Driver(node("n"), pod("low", cpu="4"))
    held = driver.scheduler.waiting["low"] = HeldPod(driver.step().pod.on("n"), {"Gang": 60})
    if allowed:  # The driver has yet to notice, and will go on to bind it.
        held.allow("Gang")
    driver.put(pod("high", cpu="4", priority=5))
    assert [victim.name for victim in driver.step().victims] == evicted
    assert (held.failure is None) == allowed
