"""A configuration is read by the version whose rules decide."""

import json

import pytest

from debug_scheduler import UserError
from debug_scheduler.assembly import Assembler
from debug_scheduler.config.describe import as_document
from debug_scheduler.config.settings import Knobs
from debug_scheduler.model.features import Features
from debug_scheduler.model.version import MODELLED, Version
from tests.builders.manifests import run


def read(minor, profile, knobs=None, **options):
    assembler = Assembler(features=Features.of(Version(minor)))
    return assembler.parse({"profiles": [profile]}, "file", knobs, **options)


def enabling(point, name):
    return {"plugins": {point: {"enabled": [{"name": name}]}}}


def giving(name, **args):
    return {"pluginConfig": [{"name": name, "args": args}]}


NEWER = [
    (35, enabling("multiPoint", "NodeDeclaredFeatures")),
    (35, enabling("permit", "GangScheduling")),
    (35, enabling("score", "DynamicResources")),
    (36, giving("DynamicResources", bindingTimeout="1m")),
    (36, enabling("placementGenerate", "TopologyPlacementGenerator")),
    (36, enabling("placementScore", "NodeResourcesFit")),
    (37, enabling("podGroupPostFilter", "DefaultPreemption")),
    (37, enabling("preFilter", "NodeName")),
    (37, enabling("preFilter", "TaintToleration")),
    (37, enabling("preFilter", "NodeUnschedulable")),
    (37, enabling("multiPoint", "DeferredPodScheduling")),
    (37, giving("VolumeBinding", shape=[{"utilization": 0, "score": 10}])),
]


@pytest.mark.parametrize(("since", "profile"), NEWER)
def test_what_a_version_lacks_is_refused_or_left_out(since, profile):
    assert as_document(read(since, profile))["profiles"] == [profile]
    with pytest.raises(UserError, match=f"profiles.0.* needs Kubernetes 1.{since}"):
        read(since - 1, profile)
    lenient = read(since - 1, profile, strict=False)
    assert lenient.profiles == read(since - 1, {}).profiles
    assert "left out" in lenient.warnings[0]


def test_a_weight_for_a_plugin_that_scores_only_later():
    knobs = Knobs({"DynamicResources": 7})
    assert read(35, {}, knobs).profiles[0].weights["DynamicResources"] == 7
    with pytest.raises(UserError, match=r"--weight: DynamicResources at score needs Kubernetes 1\.35"):
        read(34, {}, knobs)


def test_groups_of_pods_have_no_effect_and_their_names_are_checked():
    gangs = read(36, enabling("multiPoint", "GangScheduling"), Knobs({"NodeAffinity": 2}))
    assert gangs.profiles[0].weights == read(36, {}).profiles[0].weights
    assert "always tried in one attempt" in gangs.warnings[0]
    with pytest.raises(UserError, match="no plugin is called 'Nope'"):
        read(36, enabling("placementScore", "Nope"))


RATIO = {"type": "MostAllocated", "requestedToCapacityRatio": {"shape": [{"utilization": 0, "score": 1}]}}


@pytest.mark.parametrize(
    ("profile", "refused_upstream"),
    [
        (enabling("filter", "DynamicResources") | giving("DynamicResources", filterTimeout="5s"), []),
        (enabling("preEnqueue", "DefaultPreemption"), [31]),
        (giving("NodeResourcesFit", scoringStrategy=RATIO), [36, 37]),
    ],
)
def test_what_is_valid_for_1_34_is_accepted_on_every_version(profile, refused_upstream):
    warnings = {minor: " ".join(read(minor, profile).warnings) for minor, _ in MODELLED}
    assert [minor for minor, text in warnings.items() if "would refuse" in text] == refused_upstream


def test_show_and_validate_mark_a_version_that_is_not_compared():
    flags = ["--kubernetes-version=1.37", "--feature-gates=DRADeviceTaints=false"]
    assert json.loads(run("config", "show", "-o", "json", *flags).stdout)["kubernetes"] == {
        "version": "1.37",
        "source": "flag",
        "compared": False,
        "featureGates": {"DRADeviceTaints": False},
    }
    assert "not yet compared with the real scheduler" in run("config", "show", *flags).stdout
    validated = run("config", "validate", "--strict", "-", *flags, stdin="profiles: [{}]")
    assert (validated.exit_code, "not yet compared" in validated.stderr) == (0, True)
