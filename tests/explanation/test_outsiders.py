"""Users' plugins, and what the check could not take into account."""

from debug_scheduler.api import load_policy
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.explanation.members import explain
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.plugin import Reject, filter_plugin, score_plugin
from tests.builders.objects import node
from tests.driver import Driver, raw
from tests.explanation.asking import ask, offered, probe, recorded, taint


@filter_plugin
def licensed(node, annotate):
    annotate("example.com/licences", "checked")
    return None if "licence" in node.labels else Reject("has no licence")


@score_plugin
def cheap(node):
    return 100 if node.name == "a" else 0


@filter_plugin
def careless(node):
    return None if node.labels["rack"] else Reject("has no rack")


def test_a_users_filter_is_a_cause_and_fixes_must_pass_it():
    nodes = node("a", taints=taint("x")), node("b", taints=taint("y"), labels={"licence": "1"})
    result = ask(*nodes, probe(), plugins=[licensed])
    assert [cause.title for cause in result.filtering.causes] == [
        "taint not tolerated",
        "Licensed: has no licence",
    ]
    assert offered(result) == ["add 1 node like b but without its taints"]


def test_a_users_score_and_annotation_are_shown():
    nodes = (node(name, labels={"licence": "1"}) for name in "ab")
    result = ask(*nodes, probe(), plugins=[licensed, cheap])
    assert result.ranking.margin.text.endswith("Cheap 100 to 0.")
    assert result.custom == {"example.com/licences": "checked"}


def test_a_filter_that_raises_on_a_node_it_would_never_meet_does_not_spoil_the_rest():
    result = ask(node("a", taints=taint("x")), probe(), plugins=[careless])
    assert result.verdict == "default/probe is Pending: it does not tolerate the taint x:NoSchedule of a."
    assert "Careless" in result.notes[0]
    assert offered(result) == []


def test_a_rejection_that_cannot_be_repeated_here_is_told_from_the_record():
    policy = load_policy(plugins=[licensed])
    theirs = Scheduler(policy.settings, Driver(node("a")).cluster, factories=policy.factories)
    result = ask(node("a"), recorded(probe(), theirs.attempt(decode_pod(raw(probe())))))
    assert (result.basis, result.state) == ("record", "pending")
    assert result.verdict == "default/probe is Pending: Licensed: has no licence (the only node)."
    assert "By the rules that could be checked here, it would fit on a." in result.notes


def test_extenders_are_not_called_unasked_and_it_says_so():
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "extenders": [{"urlPrefix": "http://127.0.0.1:1", "filterVerb": "filter"}],
    }
    scheduler = Scheduler(load_policy(config).settings, Driver(node("a")).cluster, extenders=object())
    result = explain(scheduler, decode_pod(raw(probe())))
    assert result.state == "fits"
    assert "Extenders were not asked" in result.notes[0]
