import random
from collections import Counter

import pytest

from debug_scheduler.explanation.ranking import scoreboard_of
from debug_scheduler.framework.decision import Outcome
from debug_scheduler.plugins.node_ports import NodePorts
from debug_scheduler.web.traces import BUDGET, size_of, trace_document
from tests.builders.objects import node, pod
from tests.driver import Driver

ZONE = "topology.kubernetes.io/zone"
WEB = {"app": "web"}


def scores(decision, plugin):
    trace = decision.trace
    return dict(
        zip((trace.names[row] for row in trace.scored), trace.scores[plugin].raw.tolist(), strict=True)
    )


def test_every_node_is_scored_unless_a_percentage_is_set():
    nodes = [node(f"n{i}", labels={ZONE: f"z{i // 250}"}) for i in range(1000)]
    assert len(Driver(*nodes).judge(pod("p")).trace.scored) == 1000
    driver = Driver(*nodes, percentageOfNodesToScore=20)
    samples = [driver.judge(pod("p")).trace.scored.tolist() for _ in range(5)]
    assert Counter(row // 250 for row in samples[0]) == {0: 50, 1: 50, 2: 50, 3: 50}
    assert sorted(row for sample in samples for row in sample) == list(range(1000))


def test_ties_are_broken_at_random():
    driver = Driver(node("a"), node("b"), node("c"))
    assert {driver.judge(pod("p")).node for _ in range(40)} == {"a", "b", "c"}


def test_a_node_short_of_many_resources_lists_them_all():
    names = [f"example.com/r{i:02}" for i in range(12)]
    nodes = [
        node(f"n{i}", allocatable={n: "1" for j, n in enumerate(names) if i >> j & 1})
        for i in range(0, 4095, 37)
    ]
    container = {"name": "c", "image": "i", "resources": {"requests": dict.fromkeys(names, "1")}}
    screening = Driver(*nodes).judge(pod("p", containers=[container])).trace.screening
    for row, manifest in enumerate(nodes):
        missing = [f"Insufficient {name}" for name in names if name not in manifest["status"]["allocatable"]]
        assert screening.at(row).rejection.message == ", ".join(missing)


@pytest.mark.parametrize("seed", range(10))
def test_the_ranking_is_the_selected_node_and_then_by_total_and_row(seed):
    rng = random.Random(seed)
    nodes = [node(f"n{i}", cpu=rng.choice("1248"), unschedulable=rng.random() < 0.2) for i in range(60)]
    trace = Driver(*nodes).judge(pod("p", cpu="500m")).trace
    expected = sorted(
        range(len(trace.scored)), key=lambda i: (trace.scored[i] != trace.selected, -trace.totals[i])
    )
    for most in (1, 5, 32, 33, 100):
        assert trace.ranking(most) == expected[:most]


def test_a_nodes_score_does_not_depend_on_how_many_others_are_feasible():
    sizes = [(cpu, memory) for cpu in "1248" for memory in ("0", "2Gi", "16Gi")]
    nodes = [node(f"n{i}", cpu=cpu, memory=memory) for i, (cpu, memory) in enumerate(sizes)]
    cordoned = [node(f"c{i}", unschedulable=True) for i in range(20)]
    most, few = (Driver(*others, *nodes).judge(pod("p", cpu="700m")) for others in (cordoned[:2], cordoned))
    for plugin in ("NodeResourcesFit", "NodeResourcesBalancedAllocation"):
        assert scores(most, plugin) == scores(few, plugin) and len(set(scores(few, plugin).values())) > 3


def test_a_quiet_node_keeps_its_old_count_of_an_images_holders():
    def holder(name):
        made = node(name)
        made["status"]["images"] = [{"names": ["example:latest"], "sizeBytes": 1000 << 20}]
        return made

    driver = Driver(holder("a"), node("b"), node("c"), pod("first", cpu="100"))
    driver.drain()
    driver.put(holder("d"))
    assert scores(driver.judge(pod("p")), "ImageLocality") == {"a": 23, "b": 0, "c": 0, "d": 48}
    driver.put(pod("x", nodeName="a"))
    assert scores(driver.judge(pod("p")), "ImageLocality")["a"] == 48


def test_a_plugin_that_raises_fails_only_that_pod(monkeypatch):
    monkeypatch.setattr(NodePorts, "pre_filter", lambda self, cycle: 1 / (cycle.pod.name != "bad") and None)
    driver = Driver(node("n"), pod("bad"), pod("good"))
    bad, good = driver.step(), driver.step()
    assert (bad.outcome, good.node) == (Outcome.ERROR, "n")
    assert bad.message == 'running PreFilter plugin "NodePorts": ZeroDivisionError: division by zero'


@pytest.mark.parametrize("phase", ["Succeeded", "Failed"])
def test_a_finished_pod_holds_no_room(phase):
    driver = Driver(node("n"), pod("x", cpu="4", nodeName="n"))
    assert not driver.judge(pod("p", cpu="1")).node
    driver.put(pod("x", cpu="4", nodeName="n") | {"status": {"phase": phase}})
    assert driver.judge(pod("p", cpu="1")).node == "n"


def test_a_packed_trace_says_the_same_in_a_fraction_of_the_bytes():
    driver = Driver(
        *(node(f"n{i}", cpu=str(1 + i % 9)) for i in range(5000)), pod("x", labels=WEB, nodeName="n1")
    )
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": WEB}}
    away = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": term}] * 3}
    trace = driver.judge(pod("p", cpu="1", affinity={"podAntiAffinity": away})).trace
    before = trace_document(trace), scoreboard_of(trace, "record").ranking(5, ["n1"])
    trace.pack()
    assert (trace_document(trace), scoreboard_of(trace, "record").ranking(5, ["n1"])) == before
    assert BUDGET // size_of(trace) >= 300
