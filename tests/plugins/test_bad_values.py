"""Malformed label values: what the scheduler does with a stored pod, and the API server with a new one."""

import pytest

from debug_scheduler.framework.decision import Outcome
from debug_scheduler.model.affinity import PREFERRED, REQUIRED
from debug_scheduler.model.pod_decode import decode_pod
from tests.builders.dice import HOST
from tests.builders.manifests import run, workload, write
from tests.builders.objects import node, pod
from tests.driver import Driver, raw
from tests.explanation.status.world import said, told, turned_down

BAD = "${APP}"
NODES = [node("a"), node("b")]


def on_nodes(value, operator="NotIn"):
    return {"matchExpressions": [{"key": HOST, "operator": operator, "values": [value]}]}


def required_nodes(*terms):
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}}


def preferred_nodes(term):
    return {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": term}]}}}


def pods_with(value, field="labelSelector"):
    return {"topologyKey": HOST, field: {"matchLabels": {"app": value}}}


def avoiding(*required, preferred=()):
    weighted = [{"weight": 1, "podAffinityTerm": term} for term in preferred]
    return {"affinity": {"podAntiAffinity": {REQUIRED: list(required), PREFERRED: weighted}}}


def spreading(action):
    return {"topologySpreadConstraints": [pods_with(BAD) | {"maxSkew": 1, "whenUnsatisfiable": action}]}


def attempt(spec, *world):
    return Driver(*world).scheduler.attempt(decode_pod(raw(pod("p", labels={"app": "web"}, **spec))))


def test_a_required_node_term_matches_nothing_and_the_other_terms_still_count():
    assert attempt(required_nodes(on_nodes(BAD)), *NODES).outcome is Outcome.UNSCHEDULABLE
    spec = required_nodes(on_nodes(BAD), on_nodes("b", "In"))
    assert attempt(spec, *NODES).trace.screening.standing.tolist() == [False, True]
    assert not decode_pod(raw(pod("p", **spec))).spec.node_rules.required.matches("a", {HOST: "a"})


@pytest.mark.parametrize(
    "spec",
    [preferred_nodes(on_nodes(BAD)), preferred_nodes(on_nodes("x", "Gt")), spreading("ScheduleAnyway")],
)
def test_a_preference_fails_only_if_nodes_are_scored(spec):
    assert attempt(spec, *NODES).message.startswith("running PreScore plugin")
    assert attempt(spec, node("a")).node == "a"


def test_a_hard_spread_constraint_fails_at_pre_filter():
    assert attempt(spreading("DoNotSchedule"), node("a")).message.startswith("running PreFilter plugin")


@pytest.mark.parametrize(
    "spec", [avoiding(preferred=[pods_with(BAD)]), avoiding(pods_with(BAD, "namespaceSelector"))]
)
def test_any_inter_pod_term_rejects_the_pod(spec):
    decision = attempt(spec, node("a"))
    assert decision.outcome is Outcome.UNSCHEDULABLE
    assert "parsing pod: " in decision.message


def test_a_placed_pod_loses_only_the_list_that_holds_the_value():
    def beside(spec):
        return attempt({}, node("a"), pod("old", nodeName="a", **spec)).node

    assert beside(avoiding(pods_with("web"), pods_with(BAD))) == "a"
    assert not beside(avoiding(pods_with("web"), preferred=[pods_with(BAD)]))


@pytest.mark.parametrize(
    "spec",
    [
        required_nodes(on_nodes(BAD)),
        preferred_nodes(on_nodes(BAD)),
        avoiding(pods_with(BAD)),
        spreading("DoNotSchedule"),
    ],
)
def test_explain_names_the_value(spec):
    result = told(turned_down(**spec), nodes=NODES)
    assert f'"{BAD}"' in result.verdict, said(result)
    assert "an empty term" not in result.model_dump_json()


@pytest.mark.parametrize(
    ("spec", "version", "is_refused"),
    [
        ({"nodeSelector": {"pool": BAD}}, "1.31", True),
        ({"nodeSelector": {BAD: "a"}}, "1.31", True),
        (avoiding(preferred=[pods_with(BAD)]), "1.31", True),
        (spreading("ScheduleAnyway"), "1.31", True),
        (required_nodes(on_nodes(BAD), on_nodes("a", "In")), "1.32", False),
        (required_nodes(on_nodes(BAD), on_nodes("a", "In")), "1.33", True),
        (preferred_nodes(on_nodes(BAD)), "1.37", False),
    ],
)
def test_what_the_api_server_refuses(tmp_path, spec, version, is_refused):
    idle = workload("Deployment", "web", replicas=0)
    idle["spec"]["template"]["spec"] |= spec
    for manifest in (pod("p", **spec), idle):
        file = write(tmp_path / "in.yaml", node("a"), manifest)
        result = run("simulate", "-f", file, "--kubernetes-version", version)
        assert (result.exit_code, "is not a valid label" in " ".join(result.output.split())) == (
            int(is_refused),
            is_refused,
        )
