import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.causes import digest_of_causes
from debug_scheduler.annotations.rendering import API_LIMIT, HEADROOM, SizeLimits, annotate, size_of
from debug_scheduler.annotations.tables import least_size, tables, visited_rows
from tests.builders.objects import node, pod
from tests.driver import Driver

NOW = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
TAINT = [{"key": "secret-team", "effect": "NoSchedule"}]


def world(count, width=12):
    def one(i):
        return node(
            f"node-{i}".ljust(width, "x"),
            cpu=str(1 + i % 5),
            taints=TAINT * (i % 7 == 0),
            unschedulable=i == 8,
        )

    return Driver(*map(one, range(count)))


def written(decision, existing=None, budget=None, now=NOW):
    return annotate(decision, existing or {}, budget or SizeLimits(), now)


def test_the_encoding_is_gos():
    assert keys.go_json({"b": "<é>&\u2028\x01\n'/", "a10": [], "a2": {}}) == (
        '{"a10":[],"a2":{},"b":"\\u003cé\\u003e\\u0026\\u2028\\u0001\\n\'/"}'
    )


def test_a_failure_in_full():
    decision = world(3).judge(pod("p", cpu="9"))
    values = written(decision).values
    assert json.loads(values[keys.SUMMARY]) == {
        "version": 1,
        "time": "2026-01-02T03:04:05Z",
        "causes": digest_of_causes(decision),
        "outcome": "unschedulable",
        "detail": "full",
        "nodes": {"total": 3, "feasible": 0},
        "reasons": {"Insufficient:cpu": 2, "UntoleratedTaint": 1},
        "revision": decision.trace.revision,
        "kubernetesVersion": "1.34",
    }
    assert json.loads(values[keys.FILTER])["node-0xxxxxx"] == {
        "NodeUnschedulable": "passed",
        "NodeName": "passed",
        "TaintToleration": "node(s) had untolerated taint(s)",
    }
    assert values[keys.POST_FILTER] == '{"node-0xxxxxx":{},"node-1xxxxxx":{},"node-2xxxxxx":{}}'
    assert (values[keys.SELECTED_NODE], values[keys.SCORE], values[keys.RESERVE]) == ("", "{}", "{}")
    assert json.loads(values.pop(keys.HISTORY)) == [values]
    assert len(values) == 14


def test_preemption_names_the_node_and_never_the_victim():
    driver = Driver(node("n"), node("m", cpu="1"), pod("secret-pod", cpu="4", nodeName="n"))
    values = written(driver.judge(pod("p", cpu="2", priority=1))).values
    assert values[keys.POST_FILTER] == '{"m":{},"n":{"DefaultPreemption":"preemption victim"}}'
    assert json.loads(values[keys.FILTER])["n"]["NodeResourcesFit"] == "Insufficient cpu"
    assert json.loads(values[keys.SUMMARY])["nominated"] == {"node": "n", "victims": 1}
    choice = {"node": "n", "victims": 1, "priorities": [0], "candidates": 1}
    assert json.loads(values[keys.SUMMARY])["preemption"] == choice
    assert "secret" not in str(values)


def test_a_large_attempt_keeps_the_winner_the_runners_up_and_a_node_for_each_reason():
    decision = world(1000).judge(pod("p", cpu="2"))
    result = written(decision)
    summary, filters = (json.loads(result.values[key]) for key in (keys.SUMMARY, keys.FILTER))
    assert result.detail == summary["detail"] == "compact"
    assert size_of(result.values) <= 12 * 1024
    assert summary["top"][0]["node"] == decision.node
    assert json.loads(result.values[keys.FINAL_SCORE]).keys() == {each["node"] for each in summary["top"][:3]}
    assert (
        len({word for row in filters.values() for word in row.values()} - {"passed"})
        == len(summary["reasons"])
        == 3
    )
    assert summary["omitted"] == {"nodes": 1000 - len(filters)}


@pytest.mark.parametrize(("mode", "detail"), [("auto", "compact"), ("full", "full"), ("off", "none")])
def test_modes(mode, detail):
    assert written(world(150).judge(pod("p")), budget=SizeLimits(mode)).detail == detail
    assert written(world(3).judge(pod("p")), budget=SizeLimits("compact")).detail == "compact"


@pytest.mark.parametrize("count", [3, 1000])
def test_the_same_failure_again_is_a_repeat(count):
    driver = world(count)
    existing = written(driver.judge(pod("p", cpu="9"))).values
    assert written(driver.judge(pod("p", cpu="9")), existing, now=NOW + timedelta(hours=1)).is_repeat
    driver.put(node("new"))
    assert not written(driver.judge(pod("p", cpu="9")), existing).is_repeat


def test_history_drops_its_oldest_entries_and_says_so():
    driver, existing = world(20), {}
    for minute in range(20):
        existing |= written(driver.judge(pod("p")), existing, now=NOW + timedelta(minutes=minute)).values
    history = json.loads(existing[keys.HISTORY])
    assert 32 * 1024 < len(existing[keys.HISTORY]) <= 64 * 1024
    assert history[-1] == {key: value for key, value in existing.items() if key != keys.HISTORY}
    times = [json.loads(entry[keys.SUMMARY])["time"] for entry in history]
    assert times == [f"2026-01-02T03:{4 + minute:02}:05Z" for minute in range(20)][-len(times) :]
    assert json.loads(existing[keys.SUMMARY])["omitted"] == {"history": 1}


@pytest.mark.parametrize("corrupt", ["{", '{"a":1}', "[1]", "[" * 100_000], ids=range(4))
def test_a_corrupt_history_is_replaced(corrupt):
    result = written(world(2).judge(pod("p")), {keys.HISTORY: corrupt})
    assert result.replaced_corrupt_history
    assert len(json.loads(result.values[keys.HISTORY])) == 1


@pytest.mark.parametrize("seed", range(10))
def test_no_write_takes_a_pod_past_the_limit(seed):
    rng = random.Random(seed)
    driver, existing = world(rng.choice([2, 40, 300]), width=rng.choice([12, 253])), {}
    for _ in range(25):
        ours = size_of({key: value for key, value in existing.items() if key != "own"})
        wanted = rng.choice([0, rng.randrange(API_LIMIT), API_LIMIT - rng.randrange(16_000)])
        existing["own"] = "é" * (min(wanted, API_LIMIT - ours - 3) // 2)
        budget = SizeLimits(
            rng.choice(["auto", "full", "compact"]), *(rng.randint(1, 256) << 10 for _ in range(3))
        )
        decision = driver.judge(pod("p", cpu=rng.choice(["1", "3", "9"])))
        before = size_of(existing)
        existing |= written(decision, existing, budget).values
        assert size_of(existing) <= max(API_LIMIT - HEADROOM, before)
        assert len(existing.get(keys.HISTORY, "")) <= budget.history
        assert isinstance(json.loads(existing.get(keys.FILTER, "{}")), dict)


@pytest.mark.parametrize("cpu", ["1", "3", "9"])
def test_the_estimate_that_skips_rendering_is_low_but_close(cpu):
    trace = world(200, width=1).judge(pod("p", cpu=cpu)).trace
    assert 0.5 < least_size(trace) / size_of(tables(trace, visited_rows(trace), whole=True)) <= 1


def test_causes_ignore_which_nodes_and_how_many():
    def causes(driver, cpu="9"):
        return digest_of_causes(driver.judge(pod("p", cpu=cpu)))

    assert causes(world(3)) == causes(world(7, width=20))
    assert causes(world(3)) != causes(world(9))  # The ninth node is cordoned.
    assert causes(world(3)) != causes(world(1))  # The first is only tainted.


@pytest.mark.parametrize("seed", range(20))
def test_a_nodes_room_is_never_exceeded(seed):
    rng = random.Random(seed)
    driver = world(rng.randint(2, 40))
    existing = written(driver.judge(pod("p", cpu="9"))).values if rng.random() < 0.5 else {}
    existing["own"] = "x" * rng.randrange(2000)
    left = rng.choice([500, 3000, 20_000, 200_000])
    room = {"full": left // 4, "compact": left // 2, "summary": left}
    result = annotate(driver.judge(pod("p")), existing, SizeLimits(), NOW, budgets={"nodeBudget": room})
    if result.detail == "none":
        assert left <= 3000
    else:
        assert size_of(result.values) <= room[result.detail]
        limited_by = json.loads(result.values[keys.SUMMARY]).get("limitedBy")
        assert limited_by == (None if result.detail == "full" else "nodeBudget")


@pytest.mark.parametrize(("own_kib", "detail"), [(205, "compact"), (223, "summary"), (225, "none")])
def test_32_kib_stay_free_and_the_summary_says_why_there_is_not_more(own_kib, detail):
    existing = {"own": "x" * (own_kib << 10)}
    result = written(world(50).judge(pod("p")), existing)
    assert (result.detail, result.limited_by) == (detail, "podSize")
    assert size_of(existing | result.values) <= max(224 << 10, size_of(existing))


def test_the_tighter_budget_is_named():
    plenty, little = (dict.fromkeys(("full", "compact", "summary"), size) for size in (1 << 20, 2000))
    decision = world(5).judge(pod("p"))
    for tight, loose in (("etcdBudget", "nodeBudget"), ("nodeBudget", "etcdBudget")):
        result = annotate(decision, {}, SizeLimits(), NOW, budgets={loose: plenty, tight: little})
        assert (result.detail, json.loads(result.values[keys.SUMMARY])["limitedBy"]) == ("summary", tight)
