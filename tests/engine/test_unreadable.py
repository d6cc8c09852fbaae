"""An object that cannot be decoded, or an amount that cannot be counted, never gives room away."""

import random
import tracemalloc

import msgspec
import pytest

from debug_scheduler.explanation.members import explain
from debug_scheduler.model import kinds
from debug_scheduler.model.decode import decode_record
from debug_scheduler.model.lenient import repaired
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.model.quantity import INT64_MAX
from debug_scheduler.model.selectors import Requirement
from debug_scheduler.reports.explanation_text import render
from tests.builders.objects import node, pod, resource
from tests.driver import Driver, apart, raw

NO_FILTERS = {"plugins": {"filter": {"disabled": [{"name": "*"}]}}}


def asking(name, requests, **spec):
    return pod(name, containers=[{"name": "main", "resources": {"requests": requests}}], **spec)


def test_a_pending_pod_is_told_why_and_is_scheduled_once_it_can_be_read():
    driver = Driver(node("a"), pod("odd", cpu="1 core"), pod("sound"))
    decisions = {each.pod.name: each for each in iter(driver.step, None)}
    assert (decisions["odd"].reason, decisions["sound"].node) == ("SchedulerError", "a")
    assert decisions["odd"].message.startswith("debug-scheduler cannot read this pod: '1 core' is not")
    driver.put(pod("odd", cpu="1"))
    driver.now += 10
    assert driver.drain() == {"odd": "a"}


@pytest.mark.parametrize("profile", [None, NO_FILTERS])
@pytest.mark.parametrize(
    ("odd", "mended", "reason"),
    [
        (node("a", taints="none"), node("a"), "could not be read (Expected `array`"),
        (pod("x", nodeName="a", volumes=1), pod("x", nodeName="a"), "had a pod that could not be read"),
    ],
)
def test_a_node_whose_room_is_unknown_gets_no_pods_until_it_is_known(profile, odd, mended, reason):
    driver = Driver(node("gone"), node("a"), odd, pod("urgent", priority=9), profile=profile)
    driver.delete("Node", "gone")  # Moves the other's row.
    decision = driver.step()
    assert (decision.node, decision.victims) == ("", ())
    assert f"1 node(s) {reason}" in decision.message
    driver.put(mended)
    driver.now += 10
    assert driver.drain() == {"urgent": "a"}


def test_an_unreadable_pod_still_counts_for_others_rules():
    nodes = [node(name, labels={"zone": "z"}) for name in "ab"]
    driver = Driver(*nodes, pod("x", nodeName="a", labels={"app": "db"}, volumes=1))
    assert driver.judge(pod("p")).node == "b"
    assert driver.judge(pod("p", affinity=apart("db", "zone"))).node == ""


@pytest.mark.parametrize("asked", [pod("p"), pod("p", cpu="1 core")])
def test_the_explanation_says_what_could_not_be_read(asked):
    driver = Driver(node("a", cpu="1 core"))
    result = explain(driver.scheduler, decode_pod(raw(asked)))
    assert "'1 core' is not a quantity" in result.model_dump_json()
    assert (result.node, result.fixes, bool(render(result))) == ("", [], True)


@pytest.mark.parametrize("holders", [1, 2, 3, 4])
@pytest.mark.parametrize("amount", ["4Ei", "8Ei", "1e10000"])
def test_a_sum_does_not_wrap_around(amount, holders):
    placed = [pod(f"h{index}", memory=amount, nodeName="a") for index in range(holders)]
    driver = Driver(node("a"), pod("small", memory="10Gi", nodeName="a"), *placed)
    assert "Insufficient memory" in driver.judge(pod("p", memory="1")).message
    for index in range(holders):
        driver.delete("Pod", f"h{index}", "default")
    assert [driver.judge(pod("p", memory=size)).node for size in ("6Gi", "6145Mi")] == ["a", ""]


def test_large_amounts_are_exact_and_those_beyond_counting_fit_nowhere():
    driver = Driver(node("a", memory="7Ei"), pod("x", memory="4Ei", nodeName="a"))
    assert [driver.judge(pod("p", memory=size)).node for size in ("3Ei", 3 * 2**60 + 1)] == ["a", ""]
    assert Driver(node("a", memory="1e20")).judge(pod("p", memory="1e21")).node == ""


def test_a_negative_amount_in_a_status_makes_no_room():
    state = {"name": "main", "resources": {"requests": {"cpu": "-4"}}}
    liar = pod("liar", nodeName="a") | {"status": {"containerStatuses": [state]}}
    assert Driver(node("a"), pod("x", cpu="4", nodeName="a"), liar).judge(pod("p", cpu="1")).node == ""


def test_columns_follow_any_sequence_of_changes():
    rng, driver, names = random.Random(0), Driver(), ["memory", "example.com/a", "example.com/b"]
    table = driver.cluster.nodes
    for _ in range(600):
        amounts = {name: rng.choice([0, 1, 2**62, INT64_MAX]) for name in rng.sample(names, 2)}
        host, name = rng.choice("abcd"), f"p{rng.randrange(8)}"
        match rng.randrange(4):
            case 0:
                driver.put(node(host, allocatable=amounts))
            case 1:
                driver.put(asking(name, amounts, nodeName=host))
            case 2:
                driver.delete("Node", host)
            case 3:
                driver.delete("Pod", name, "default")
        for each in names:
            sums = [sum(p.demand.requests.get(each, 0) for p in pods.values()) for pods in table.pods]
            assert table.requested(each).tolist() == [min(total, INT64_MAX) for total in sums]
            assert table.allocatable(each).tolist() == [n.allocatable.get(each, 0) for n in table.nodes]


def test_no_column_is_kept_for_a_resource_that_no_node_has():
    driver = Driver(*(node(f"n{index}") for index in range(1000)))
    table, names = driver.cluster.nodes, [f"example.com/r{index}" for index in range(200)]
    tracemalloc.start()
    try:
        driver.put(asking("x", dict.fromkeys(names, 1), nodeName="n0"))
        driver.put(node("n1", allocatable=dict.fromkeys(names[:100], 1)))
        assert sum(table.requested(name).sum() + table.allocatable(name).sum() for name in names) == 300
        driver.put(node("n1"))
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 50 * 8 * len(table)  # As much as 50 columns; each resource had one or two.


def test_start_times_beyond_pythons_calendar_keep_their_order():
    times = ["0000-01-01T00:00:00Z", "2025-01-01T00:00:00Z", "10000-01-01T09:59:59Z", None]
    pods = [decode_pod(raw(pod("p") | {"status": {"startTime": time}})) for time in times]
    assert [each.started for each in pods] == sorted({each.started for each in pods})
    assert not any(each.unreadable for each in pods)


def test_null_means_absent():
    decoded = decode_pod(raw(pod("p", cpu="1", volumes=None, tolerations=None, priority=None)))
    assert (decoded.unreadable, decoded.demand.requests) == ("", {"cpu": 1000})
    budget = resource("policy/v1", "PodDisruptionBudget", "b", status={"disruptedPods": {"p": None}})
    assert list(decode_record(kinds.DISRUPTION_BUDGET, raw(budget)).status.disrupted_pods) == ["p"]


def test_a_number_of_any_length_can_be_compared():
    assert Requirement("k", "Gt", ("0" * 5000 + "1",)).accepts("2")
    assert not Requirement("k", "Lt", ("9" * 5000,)).accepts("2")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (rb'"\ud800 \uDC00"', "\ufffd \ufffd"),
        (rb'"\ud83d\ude00 \\ud800 \"["', '\U0001f600 \\ud800 "['),
        (b'"\xff"', "\ufffd"),
    ],
)
def test_text_is_repaired_as_go_reads_it(written, read):
    deep = b"[" * 4000 + b"]" * 4000
    decoded = msgspec.json.decode(repaired(b'{"a":%s,"deep":%s,"z":1}' % (written, deep)))
    assert (decoded["a"], decoded["z"]) == (read, 1)


def test_preemption_counts_what_is_left_of_a_sum_beyond_counting():
    placed = [pod(name, memory="1e30", nodeName="a", priority=rank) for name, rank in (("x", 0), ("y", 9))]
    decision = Driver(node("a"), *placed).judge(pod("p", memory="1", priority=5))
    assert (decision.nominated, decision.victims) == ("", ())


def test_a_sum_beyond_counting_scores_as_a_full_node():
    def scores(memory):
        driver = Driver(node("a"), node("b"), pod("x", memory=memory, nodeName="a"))
        return driver.judge(pod("p", cpu="1")).trace.totals.tolist()

    assert scores("1e30") == scores("16Gi")
