"""What `explain` makes of hooks, of users' rejections, and of users' own diagnoses."""

import pytest

from debug_scheduler import UserError
from debug_scheduler.plugin import Diagnosis, Plugin, Reject, after, before, diagnoses, filter_plugin
from tests.builders.objects import node, pod
from tests.explanation.asking import ask, details, offered, patched, probe, taint

WEB = {"app": "web"}


def racks():
    @filter_plugin
    def same_rack(pod, node):
        if node.labels.get("rack") != pod.labels.get("rack"):
            return Reject("wrong rack")
        return None

    return same_rack


RACKED = [node("a", labels={"rack": "1"}), probe(labels={"rack": "2"})]


@pytest.mark.parametrize("when", [before, after])
def test_a_hook_that_does_nothing_changes_no_explanation(when):
    @when("PodTopologySpread", "filter")
    def nothing():
        pass

    rule = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    objects = [
        node("a", labels={"zone": "a"}),
        node("b", labels={"zone": "b"}, taints=taint("pool")),
        pod("peer", nodeName="a", labels=WEB),
        probe(labels=WEB, topologySpreadConstraints=[rule | {"labelSelector": {"matchLabels": WEB}}]),
    ]
    plain, hooked = ask(*objects), ask(*objects, plugins=[nothing])
    assert "the skew would be 2" in details(plain) and len(plain.fixes) == 4
    assert (details(hooked), offered(hooked)) == (details(plain), offered(plain))


def test_a_hooks_own_rejection_is_not_taken_for_the_plugins():
    @after("NodeAffinity", "filter")
    def veto():
        return Reject("not today")

    result = ask(node("a", labels={"os": "x"}), probe(nodeSelector={"os": "x"}), plugins=[veto])
    assert "NodeAffinity: not today" in result.verdict and not details(result) and not result.fixes


@pytest.mark.parametrize("residents", [[], [pod("other", nodeName="a")]])
def test_a_rejection_that_outlasts_other_pods_is_not_blamed_on_them(residents):
    waiting = ask(*RACKED, *residents, plugins=[racks()]).waiting
    assert not waiting.can_help and waiting.text.startswith("We cannot tell") and "SameRack" in waiting.text


def test_a_rejection_that_other_pods_cause_is_blamed_on_them():
    @filter_plugin
    def alone(node):
        return Reject("taken") if node.pods else None

    waiting = ask(node("a"), pod("other", nodeName="a"), probe(), plugins=[alone]).waiting
    assert waiting.can_help and waiting.text.startswith("Only if other pods leave")


@pytest.mark.parametrize(("clears", "start"), [("a rack is added", "Only if a rack is added."), ("", "No.")])
def test_a_plugin_may_bring_a_diagnosis(clears, start):
    same_rack = racks()

    @diagnoses(same_rack)
    def why(node, message):
        rack = node.labels["rack"]
        changes = {
            "move to rack 9": {"metadata": {"labels": {"rack": "9"}}},
            f"move to rack {rack}": {"metadata": {"labels": {"rack": rack}}},
            "lose the spec": {"spec": None},
            "spoil the metadata": {"metadata": 3},
        }
        return Diagnosis(
            f"{message}: it is in {rack}", overall=["No rack 2."], clears=clears, changes=changes
        )

    result = ask(*RACKED, plugins=[same_rack])
    assert details(result) == "No rack 2.\nwrong rack: it is in 1"
    assert result.waiting.text.startswith(start)
    assert offered(result) == ["move to rack 1"]
    assert patched(RACKED[1], result.fixes[0].patches[0].operations)["metadata"]["labels"] == {"rack": "1"}


@pytest.mark.parametrize(
    ("answer", "words"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: 3, "returned 3")]
)
def test_a_broken_diagnosis_costs_only_itself(answer, words):
    class Never(Plugin):
        def filter(self):
            return Reject("no")

    diagnoses(Never)(answer)
    result = ask(node("a"), probe(), plugins=[Never])
    assert "Never: no" in result.verdict and f"the diagnosis of Never failed: {words}" in details(result)


def test_a_diagnosis_is_checked_when_it_is_loaded():
    with pytest.raises(TypeError, match="expected a Plugin class"):
        diagnoses("SameRack")
    same_rack = racks()
    diagnoses(same_rack)(lambda state: None)
    with pytest.raises(UserError, match="a diagnosis is given no parameter called state"):
        ask(*RACKED, plugins=[same_rack])
