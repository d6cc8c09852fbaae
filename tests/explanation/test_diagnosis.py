import pytest

from debug_scheduler.explanation.members import explain
from debug_scheduler.model.pod_decode import decode_pod
from tests.builders.objects import node, pod
from tests.driver import Driver, apart, raw, spread
from tests.explanation.asking import REQUIRED, ask, details, offered, probe, taint

DAEMON = [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "d", "controller": True}]


def codes(explanation):
    return {tuple(g.nodes): [cause.code for cause in g.causes] for g in explanation.filtering.groups}


def test_every_failing_filter_is_listed_and_nodes_are_grouped_by_them():
    result = ask(
        node("a", cpu="1", memory="1Gi", taints=taint("pool", "x"), unschedulable=True),
        node("b", cpu="1", labels={"disk": "ssd"}),
        node("c", cpu="1500m", labels={"disk": "ssd"}),
        probe(cpu="2", memory="2Gi", nodeSelector={"disk": "ssd"}),
    )
    assert codes(result) == {
        ("c", "b"): ["Insufficient:cpu"],
        ("a",): [
            "NodeUnschedulable",
            "UntoleratedTaint",
            "NodeAffinity",
            "Insufficient:cpu",
            "Insufficient:memory",
        ],
    }
    cpu = result.filtering.causes[0]
    assert (cpu.code, cpu.nodes, cpu.alone) == ("Insufficient:cpu", 3, 2)
    assert result.filtering.groups[0].samples[0].problems[0].shortage.missing == "500m"
    row = next(row for row in result.filtering.rows if row.name == "a")
    assert row.filters["NodeResourcesFit"] == "Insufficient cpu, Insufficient memory"


def test_all_three_inter_pod_rules_are_reported_though_the_filter_stops_at_one():
    result = ask(
        node("a"),
        pod("rival", nodeName="a", labels={"app": "rival"}, affinity=apart("me")),
        probe(labels={"app": "me"}, affinity=apart("rival") | apart("db", kind="podAffinity")),
    )
    assert codes(result) == {("a",): ["PodAffinity", "PodAntiAffinity", "ExistingPodAntiAffinity"]}
    assert "none is placed in namespace default" in details(result)
    assert result.filtering.groups[0].samples[0].problems[1].blockers == ["default/rival"]


def test_a_blocker_elsewhere_in_the_zone_is_named():
    zone = {"zone": "z"}
    result = ask(
        node("a", labels=zone),
        node("b", labels=zone),
        pod("twin", nodeName="b", labels={"app": "me"}),
        probe(affinity=apart("me", "zone")),
        nodes=["a"],
    )
    assert result.answers[0].problems[0].details == [
        "must avoid pods matching app=me; zone=z has default/twin"
    ]


def test_a_pod_tied_to_one_node_has_one_cause_on_the_others():
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}
    result = ask(node("a", cpu="1"), node("b"), probe(cpu="2", affinity=affinity))
    assert codes(result) == {("a",): ["Insufficient:cpu"], ("b",): ["NodeAffinity"]}


def test_room_promised_to_another_pod_is_shown_as_such():
    nominee = pod("urgent", cpu="3") | {"status": {"nominatedNodeName": "a"}}
    assert "held by default/urgent (3, nominated for the node)" in details(
        ask(node("a"), nominee, probe(cpu="2"))
    )


def daemon(**spec):
    made = pod("daemon", nodeName="a", **spec)
    made["metadata"]["ownerReferences"] = DAEMON
    return made


@pytest.mark.parametrize(
    ("objects", "can_help"),
    [
        ([node("a"), pod("big", cpu="3", nodeName="a"), probe(cpu="2")], True),
        ([node("a"), daemon(cpu="3"), probe(cpu="2")], False),
        ([node("a"), probe(cpu="5")], False),
        ([node("a", taints=taint("pool")), probe()], False),
        ([node("a", taints=taint("node.kubernetes.io/not-ready")), probe()], True),
        ([node("a", taints=taint("pool")), pod("big", cpu="3", nodeName="a"), probe(cpu="2")], False),
        ([node("a"), probe(affinity=apart("db", kind="podAffinity"))], True),
        ([node("a"), probe(topologySpreadConstraints=spread("me"))], False),
    ],
)
def test_whether_waiting_can_help(objects, can_help):
    assert ask(*objects).waiting.can_help is can_help


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"cpu": "2"}, "No pod in its way has a priority below"),
        ({"cpu": "2", "priority": 5, "preemptionPolicy": "Never"}, "preemptionPolicy is Never"),
        ({"cpu": "9", "priority": 5}, "would not help"),
        ({"cpu": "3", "priority": 5}, "would not be enough"),
        ({"cpu": "2", "priority": 5}, "Evicting default/low from a"),
    ],
)
def test_the_preemption_outcome(spec, words):
    neighbours = pod("low", cpu="1", nodeName="a"), pod("high", cpu="2", nodeName="a", priority=9)
    assert words in ask(node("a"), *neighbours, probe(**spec)).preemption.text


def test_a_pod_that_has_preempted_waits_for_its_victims():
    driver = Driver(node("a"), pod("low", cpu="3", nodeName="a"), manifest := probe(cpu="2", priority=5))
    decision = driver.step()
    fresh, traced = (
        explain(driver.scheduler, decode_pod(raw(manifest)), trace=t) for t in (None, decision.trace)
    )
    assert (fresh.state, fresh.node) == ("preempting", "a")
    assert "waits for default/low to stop" in fresh.preemption.text
    assert (traced.preemption.basis, traced.preemption.victims[0].frees) == ("record", {"cpu": "3"})


def test_a_gate_is_the_verdict_and_what_lies_behind_it_is_shown_too():
    result = ask(node("a"), probe(cpu="5", schedulingGates=[{"name": "example.com/quota"}]))
    assert (result.state, result.gate.names, result.record) == ("gated", ["example.com/quota"], None)
    assert result.fixes[0].changes == [
        "remove the scheduling gate example.com/quota",
        "lower the cpu request from 5 to 4",
    ]


def test_a_placed_pod_does_not_stand_in_its_own_way():
    result = ask(node("a"), node("b", cpu="64"), probe(cpu="3", nodeName="a", schedulerName="other"))
    assert (result.state, result.basis) == ("placed", "reconstruction")
    assert "ranks 2 of the 2 nodes" in result.verdict
    assert "asks for the scheduler other" in result.notes[0]


def test_a_pod_on_a_node_that_would_now_refuse_it():
    result = ask(node("a", unschedulable=True), node("b"), probe(nodeName="a"))
    assert "would not be placed now" in result.verdict
    assert result.answers[0].text == "a does not fit: cordoned."


def test_any_node_can_be_asked_about_beyond_the_limit():
    nodes = [node(f"n{i}", cpu=str(i + 1)) for i in range(30)]
    result = ask(*nodes, probe(cpu="2"), nodes=["n1", "n0", "n300"], limit=4)
    assert len(result.filtering.rows) == 4
    assert [(n.name, n.rank) for n in result.ranking.nodes[4:]] == [("n1", 29)]
    assert [answer.fits for answer in result.answers] == [True, False, None]
    assert result.answers[0].margin.points == sum(d.points for d in result.answers[0].margin.plugins) > 0


def test_a_plugin_error_is_the_verdict():
    rule = {"key": "size", "operator": "Gt", "values": ["big"]}
    wish = {"weight": 1, "preference": {"matchExpressions": [rule]}}
    manifest = probe(affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}})
    result = explain(Driver(node("a"), node("b")).scheduler, decode_pod(raw(manifest)))
    assert result.state == "error"
    assert "is not a whole number" in result.verdict


def test_no_nodes():
    assert ask(probe()).verdict == "default/probe is Pending: there are no nodes."


def test_asking_does_not_move_the_schedulers_ties_or_sampling():
    def placements(curious):
        driver = Driver(*(node(f"n{i}") for i in range(150)), percentageOfNodesToScore=10)
        chosen = []
        for index in range(5):
            driver.put(manifest := pod(f"p{index}", cpu="1"))
            chosen.append(driver.step().node)
            if curious:
                explain(driver.scheduler, decode_pod(raw(manifest)))
        return chosen, driver.cluster.assumed

    assert placements(True) == placements(False)


def test_the_taint_for_stuck_volumes_is_never_tolerated():
    result = ask(node("a", taints=taint("NodeWithImpairedVolumes", "true")), probe())
    assert "unable to attach volumes" in result.verdict
    assert "Tolerate" not in str(offered(result))
