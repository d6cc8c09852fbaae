import json
import random

import pytest

from debug_scheduler.annotations import keys
from debug_scheduler.explanation.members import explain
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.reports.explanation_text import render
from tests.builders.objects import node, pod
from tests.driver import Driver, raw
from tests.explanation.asking import probe, recorded, taint

NODES = node("small", cpu="2"), node("large", cpu="8"), node("closed", cpu="500m", taints=taint("pool"))


def read(manifest, *cluster, **options):
    return explain(Driver(*cluster).scheduler, decode_pod(raw(manifest), whole=True), **options)


@pytest.fixture
def decision():
    return Driver(*NODES).judge(probe(cpu="1"))


def test_annotations_tell_what_the_trace_tells(decision):
    manifest = recorded(probe(cpu="1"), decision)
    annotated, traced = read(manifest), read(manifest, trace=decision.trace)
    assert (annotated.record.source, traced.record.source) == ("annotations", "trace")
    assert annotated.basis == traced.basis == "record"
    assert annotated.verdict == "default/probe is on large, the best of the 2 nodes that passed the filters."
    assert (annotated.ranking, annotated.filtering) == (traced.ranking, traced.filtering)
    assert annotated.ranking.nodes[0].scores["TaintToleration"].model_dump() == {
        "raw": 0, "normalized": 100, "weighted": 300,
    }  # fmt: skip


@pytest.mark.parametrize("prefix", [keys.PREFIX, keys.OLD_PREFIX])
def test_the_simulators_annotations_are_read_and_their_weights_worked_out(prefix):
    tables = {
        "filter-result": {
            "a": {"TaintToleration": "passed"},
            "b": {"TaintToleration": "passed"},
            "c": {"TaintToleration": "node(s) had untolerated taint {pool: x}"},
            "d": {"TaintToleration": "passed"},
        },
        "score-result": {
            n: {"NodeResourcesFit": s, "TaintToleration": "0"} for n, s in (("a", "47"), ("b", "73"))
        },
        "finalscore-result": {
            n: {"NodeResourcesFit": s, "TaintToleration": "300"} for n, s in (("a", "94"), ("b", "146"))
        },
        "extender-filter-result": {"http://x": {"NodeNames": ["a", "b"], "FailedNodes": {"d": "no licence"}}},
        "extender-prioritize-result": {"http://x": [{"Host": "a", "Score": 100}]},
    }
    written = {prefix + key: json.dumps(table) for key, table in tables.items()} | {
        prefix + "selected-node": "a"
    }
    history = {prefix + "result-history": json.dumps([written | {"example.com/note": "cheap"}])}
    result = read(probe(nodeName="a", annotations=written | history))
    assert (result.record.source, result.record.custom) == ("simulator", {"example.com/note": "cheap"})
    assert result.ranking.weights == {"NodeResourcesFit": 2, "TaintToleration": 3, "http://x": None}
    assert "494 to 446: 100 points gained on http://x outweigh the 52 lost" in result.ranking.margin.text
    assert [cause.title for cause in result.filtering.causes] == [
        "taint not tolerated",
        "http://x: no licence",
    ]
    assert [attempt.text for attempt in result.history] == ["chose a"]


def test_a_compact_record_counts_every_node_and_a_missing_one_is_reconstructed():
    nodes = [node(f"n{i}", cpu=str(i + 1)) for i in range(60)]
    manifest = recorded(probe(cpu="11"), Driver(*nodes).judge(probe(cpu="11")), "compact")
    result = read(manifest, *nodes, manifest, nodes=["n20"])
    assert (result.record.detail, result.ranking.scored, result.filtering.total) == ("compact", 50, 60)
    assert [(cause.title, cause.nodes) for cause in result.filtering.causes] == [("not enough cpu", 10)]
    answer = result.answers[0]
    assert (answer.basis, answer.fits, answer.recorded) == (
        "reconstruction",
        True,
        "The record does not list n20.",
    )


def test_why_not_there_gives_the_record_and_then_every_failure(decision):
    manifest = recorded(probe(cpu="1"), decision)
    closed, small = read(manifest, *NODES, manifest, nodes=["closed", "small"]).answers
    assert closed.recorded == "closed was rejected: taint not tolerated."
    assert closed.text == "closed does not fit: taint not tolerated; not enough cpu."
    assert (small.basis, small.margin.winner) == ("record", "large")


def test_a_pending_pod_shows_the_recorded_message_and_todays_diagnosis():
    manifest = recorded(probe(cpu="3"), Driver(node("a", cpu="1")).judge(probe(cpu="3")))
    result = read(manifest, node("a", unschedulable=True))
    assert result.record.message.startswith("0/1 nodes are available: 1 Insufficient cpu.")
    assert (result.basis, result.verdict) == (
        "reconstruction",
        "default/probe is Pending: there is a cordon on a.",
    )
    freed, alone = read(manifest, node("a")), read(manifest)
    assert (freed.state, freed.node) == ("pending", "a")
    assert (alone.basis, alone.verdict) == (
        "record",
        "default/probe is Pending: not enough cpu (the only node).",
    )


def test_the_history_says_what_changed():
    driver, manifest = Driver(node("a", unschedulable=True)), probe(cpu="3")
    for minute, change in enumerate([node("a", unschedulable=True), node("a", cpu="1"), node("b")]):
        driver.put(change)
        manifest = recorded(manifest, driver.judge(manifest), minute=minute)
    assert [(a.time[11:16], a.text, a.changes) for a in read(manifest).history] == [
        ("09:00", "no node fit: cordoned (1)", []),
        ("09:01", "no node fit: not enough cpu (1)", ["a (was: cordoned; now: not enough cpu)"]),
        ("09:02", "chose b", ["the cluster went from 1 node to 2", "b (new: fits)"]),
    ]


def test_a_pod_placed_by_preemption_says_so():
    driver, manifest = (
        Driver(node("a"), node("b", cpu="1"), pod("low", cpu="3", nodeName="a")),
        probe(cpu="2", priority=5),
    )
    driver.put(manifest)
    first = recorded(manifest, driver.step())
    driver.delete("Pod", "low", "default")
    assert "made room by preemption" in read(recorded(first, driver.judge(manifest), minute=1)).verdict


def test_a_corrupt_annotation_is_named_and_the_rest_still_read(decision):
    manifest = recorded(probe(cpu="1"), decision)
    manifest["metadata"]["annotations"] |= {keys.FILTER: '{"a":', keys.HISTORY: "[" * 100_000}
    result = read(manifest, *NODES)
    assert result.notes == [
        "Some recorded annotations are corrupt, and were ignored: filter-result and result-history."
    ]
    assert result.ranking.nodes[0].name == "large"


def test_no_damage_to_annotations_causes_an_exception(decision):
    dice = random.Random(0)
    junk = [None, [], {}, "", "x", -1, 10**30, 1.5, True, {"a": {}}, "9" * 30]

    def damaged(value):
        if isinstance(value, dict) and value and dice.random() < 0.75:
            key = dice.choice(list(value))
            return (
                value | {key: damaged(value[key])}
                if dice.random() < 0.8
                else {k: value[k] for k in value if k != key}
            )
        if isinstance(value, list) and value and dice.random() < 0.75:
            return [*value[:-1], damaged(value[-1])]
        return dice.choice(junk)

    failure = Driver(*NODES).judge(probe(cpu="99"))
    for _ in range(200):
        manifest = recorded(
            probe(cpu="1"), dice.choice([decision, failure]), dice.choice(["full", "compact"])
        )
        annotations = manifest["metadata"]["annotations"]
        for key in dice.sample(sorted(set(annotations) - {keys.SELECTED_NODE}), 4):
            annotations[key] = json.dumps(damaged(json.loads(annotations[key])))
        result = read(manifest, *dice.choice([NODES, ()]), nodes=dice.choice([[], ["small"]]))
        assert result.verdict.startswith("default/probe ")
        assert render(result) and render(result, history=True)
