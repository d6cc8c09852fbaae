import pytest

from debug_scheduler.config.catalog import Point
from debug_scheduler.config.settings import Knobs
from tests.config.helpers import V1, named, plan, refusal, sample


def fit(profile):
    return profile.arguments["NodeResourcesFit"].scoring_strategy.type, profile.weights.get(
        "NodeResourcesFit"
    )


@pytest.mark.parametrize(
    ("knobs", "expected"),
    [
        (Knobs(compact=True), ("MostAllocated", 5)),
        (Knobs({"MostAllocated": 9}, compact=True), ("MostAllocated", 9)),
        (Knobs({"NodeResourcesFit": 2}, compact=True), ("MostAllocated", 2)),
        (Knobs({"MostAllocated": 3, "LeastAllocated": 0}), ("MostAllocated", 3)),
        (Knobs({"LeastAllocated": 4}), ("LeastAllocated", 4)),
        (Knobs({"LeastAllocated": 0}), ("LeastAllocated", None)),
        (Knobs({"MostAllocated": 0}), ("LeastAllocated", 1)),
    ],
)
def test_the_resource_strategy(knobs, expected):
    assert fit(plan({}, knobs=knobs)) == expected


def test_zero_turns_off_the_score_and_keeps_the_filter():
    result = plan(
        {"plugins": {"score": {"enabled": named(NodeAffinity=9)}}}, knobs=Knobs({"NodeAffinity": 0})
    )
    assert [point for point in Point if "NodeAffinity" in result.plugins[point]] == ["PreFilter", "Filter"]


def test_a_weight_turns_on_what_the_file_left_off():
    off = {"disabled": named("*")}
    result = plan({"plugins": {"score": off, "preScore": off}}, knobs=Knobs({"TaintToleration": 7}))
    assert result.weights == {"TaintToleration": 7}
    assert result.plugins[Point.PRE_SCORE] == ("TaintToleration",)


def test_compact_reaches_every_profile_and_keeps_the_other_arguments():
    resources = [{"name": "cpu", "weight": 3}]
    shape = {"shape": [{"utilization": 0, "score": 1}]}
    ratio = {"type": "RequestedToCapacityRatio", "resources": resources, "requestedToCapacityRatio": shape}
    given = {"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": ratio}}]}
    strategy = plan(given, knobs=Knobs(compact=True)).arguments["NodeResourcesFit"].scoring_strategy
    assert strategy.model_dump(mode="json", exclude_none=True) == {
        "type": "MostAllocated",
        "resources": resources,
    }
    assert ratio["type"] == "RequestedToCapacityRatio"
    assert {fit(p) for p in sample("v1.yaml", knobs=Knobs(compact=True)).profiles} == {("MostAllocated", 5)}


@pytest.mark.parametrize(
    ("knobs", "message"),
    [
        (Knobs({"LeastAllocated": 1}, compact=True), "would cancel out"),
        (Knobs({"LeastAllocated": 1, "MostAllocated": 1}), "would cancel out"),
        (Knobs({"NodeResourcesLeastAllocated": 1}, compact=True), "would cancel out"),
        (Knobs({"NodeResourcesFit": 0}, compact=True), "a weight of 0 turns off"),
        (Knobs({"NodeResourcesFit": 1, "MostAllocated": 2}), "different weights"),
        (Knobs({"ImageLocality": 101}), "must be from 0 to 100, got 101"),
        (Knobs({"imagelocality": 1}), "did you mean ImageLocality?"),
        (Knobs({"NodePorts": 1}), "'NodePorts' is not a scoring plugin"),
    ],
)
def test_refused(knobs, message):
    assert message in refusal(V1, knobs=knobs)
