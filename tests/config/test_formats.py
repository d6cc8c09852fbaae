import base64
import copy
import json
import random

import pytest
import yaml

from debug_scheduler.config.catalog import Point
from debug_scheduler.config.describe import as_document, effective, effective_text
from debug_scheduler.config.formats.policy_schema import PREDICATES, PRIORITIES
from debug_scheduler.config.settings import Knobs
from debug_scheduler.errors import UserError
from tests.builders.settings import OPTIONAL
from tests.config.helpers import SAMPLES, V1, named, read, refusal, sample

NAMES = sorted(path.name for path in SAMPLES.iterdir())


def policy(**fields):
    return {"kind": "Policy", "apiVersion": "v1", **fields}


def strategy(profile):
    return profile.arguments["NodeResourcesFit"].scoring_strategy.type


@pytest.mark.parametrize("name", NAMES)
def test_converting_keeps_the_meaning(name):
    settings = sample(name, knobs=Knobs({"ImageLocality": 3}))
    again = read(as_document(settings))
    assert (again.profiles, again.revision, again.warnings) == (settings.profiles, settings.revision, ())


@pytest.mark.parametrize("name", NAMES)
def test_a_file_in_a_config_map(name):
    wrapped = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"policy.cfg": (SAMPLES / name).read_text()}}
    assert read(wrapped).revision == sample(name).revision


@pytest.mark.parametrize("name", NAMES)
def test_any_damage_gives_settings_or_a_message(name):
    original, chance = yaml.safe_load((SAMPLES / name).read_text()), random.Random(1)
    junk = [None, 0, -1, 1.5, 10**30, "", "*", "x", "\x1b", True, [], {}, [None], [[]], {"a": {}}, ["x"]]
    refused = 0
    for _ in range(250):
        document = place = copy.deepcopy(original)
        while True:
            key = chance.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not (isinstance(place[key], dict | list) and place[key] and chance.random() < 0.85):
                break
            place = place[key]
        place[key] = chance.choice(junk)
        try:
            settings = read(json.dumps(document), knobs=Knobs(compact=chance.random() < 0.3))
        except UserError as error:
            assert str(error).startswith("file: ")
            refused += 1
        else:
            assert settings.revision in effective_text(settings)
    assert 0 < refused < 250


def test_v1beta2_keeps_its_weights_and_order():
    (profile,) = sample("v1beta2.yaml").profiles
    weights = [profile.weights[name] for name in ("TaintToleration", "NodeAffinity", "InterPodAffinity")]
    assert weights == [1, 4, 1]
    assert profile.plugins[Point.FILTER] == read(V1).profiles[0].plugins[Point.FILTER]
    bare = read(V1 | {"apiVersion": "kubescheduler.config.k8s.io/v1beta2"})
    assert bare.profiles[0].weights["TaintToleration"] == 1


def test_v1beta2_ignored_multi_point():
    profiles = [{"plugins": {"multiPoint": {"disabled": named("NodePorts")}}}]
    settings = read(V1 | {"apiVersion": "kubescheduler.config.k8s.io/v1beta2", "profiles": profiles})
    assert "NodePorts" in settings.profiles[0].plugins[Point.FILTER]
    assert "profiles[0].plugins.multiPoint is left out" in settings.warnings[0]


def test_v1beta3():
    (profile,) = sample("v1beta3.yaml").profiles
    assert (profile.weights["NodeAffinity"], profile.weights["TaintToleration"]) == (7, 3)
    assert profile.arguments["InterPodAffinity"].hard_pod_affinity_weight == 20


def test_a_policy():
    settings = sample("policy.json")
    (profile,), (extender,) = settings.profiles, settings.configuration.extenders
    assert profile.plugins[Point.FILTER] == (
        "NodeUnschedulable", "NodePorts", "NodeResourcesFit", "TaintToleration", "VolumeBinding",
        "InterPodAffinity", "DynamicResources",
    )  # fmt: skip
    assert profile.weights == {"NodeResourcesFit": 5, "InterPodAffinity": 2, "PodTopologySpread": 3}
    assert strategy(profile) == "MostAllocated"
    assert profile.arguments["PodTopologySpread"].defaulting_type == "List"
    assert profile.arguments["InterPodAffinity"].hard_pod_affinity_weight == 10
    assert (extender.http_timeout, extender.enable_https) == (30, True)
    assert extender.managed_resources[0].ignored_by_scheduler


def test_an_absent_list_is_the_defaults_and_an_empty_one_is_none():
    (default,) = read(policy(predicates=None)).profiles
    assert "EBSLimits" in default.plugins[Point.FILTER]
    assert default.weights["NodePreferAvoidPods"] == 10_000
    (empty,) = read(policy(predicates=[], priorities=[])).profiles
    assert empty.plugins[Point.FILTER] == ("NodeUnschedulable", "TaintToleration", "DynamicResources")
    assert empty.weights == {}


def test_every_rule_together_uses_every_optional_plugin():
    shape = [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]
    predicates = [
        *named(*PREDICATES),
        {"name": "a", "argument": {"labelsPresence": {"labels": ["x"], "presence": True}}},
        {"name": "b", "argument": {"labelsPresence": {"labels": ["y"]}}},
        {"name": "c", "argument": {"serviceAffinity": {"labels": ["zone"]}}},
    ]
    priorities = [
        *named(**dict.fromkeys(PRIORITIES, 1)),
        {"name": "d", "weight": 3, "argument": {"labelPreference": {"label": "x", "presence": True}}},
        {"name": "e", "weight": 3, "argument": {"labelPreference": {"label": "z"}}},
        {"name": "f", "weight": 2, "argument": {"serviceAntiAffinity": {"label": "rack"}}},
        {"name": "g", "weight": 4, "argument": {"requestedToCapacityRatioArguments": {"shape": shape}}},
    ]
    (profile,) = read(policy(predicates=predicates, priorities=priorities)).profiles
    assert OPTIONAL.keys() - {"Coscheduling"} <= {*profile.plugins[Point.FILTER], *profile.weights}
    assert [profile.weights[name] for name in ("NodeLabel", "ServiceAffinity", "NodeResourcesFit")] == [
        6,
        2,
        4,
    ]
    assert strategy(profile) == "RequestedToCapacityRatio"
    assert list(profile.arguments["NodeLabel"].model_dump().values()) == [("x",), ("y",), ("x",), ("z",)]


def prefer(label, weight):
    return {"name": label, "weight": weight, "argument": {"labelPreference": {"label": label}}}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"predicates": named("PodFitsResource")}, "predicates[0].name: no predicate is called"),
        ({"priorities": named(LeastRequested=1)}, "did you mean LeastRequestedPriority?"),
        ({"priorities": named(EqualPriority=0)}, "priorities[0].weight: must be at least 1, got 0"),
        ({"priorities": [prefer("a", 1), prefer("b", 2)]}, "priorities[1].weight: must be 1"),
        ({"predicates": [{"name": "a", "argument": {}}]}, "predicates[0].argument: must hold exactly one of"),
        ({"extenders": [{"urlPrefix": "http://a.example", "URLPrefix": ""}]}, "urlPrefix: is given twice"),
        ({"extenders": [{"urlPrefix": "http://a.example", "filterVreb": "f"}]}, "did you mean filterVerb?"),
    ],
)
def test_a_bad_policy(fields, message):
    assert message in refusal(policy(**fields))


def test_a_policy_reports_what_it_loses():
    extenders = [{"urlPrefix": "http://a.example", "httpTimeout": 30}]
    first, second = read(policy(alwaysCheckAllPredicates=True, extenders=extenders)).warnings
    assert "alwaysCheckAllPredicates has no counterpart" in first
    assert "httpTimeout is in nanoseconds" in second


def test_tke():
    settings = sample("tke.json")
    (profile,), (extender,) = settings.profiles, settings.configuration.extenders
    assert (profile.scheduler_name, strategy(profile)) == ("batch", "MostAllocated")
    assert profile.weights["NodeResourcesFit"] == 5
    assert "ImageLocality" not in profile.weights
    assert "DefaultPreemption" in profile.plugins[Point.POST_FILTER]
    assert (extender.url_prefix, extender.weight) == ("http://extender.gpu.svc:8080/api", 2)
    assert settings.configuration.client_connection.qps == 150.5
    vendor, speed = settings.warnings
    assert "PluginSet.Disabled[1] has no counterpart and is left out: no plugin is called 'qGPU'" in vendor
    assert "HighPerformance has no counterpart" in speed


def test_tke_with_nothing_set_is_the_defaults():
    nulls = dict.fromkeys(["Extenders", "ClientConnection", "HighPerformance", "Policy"])
    settings = read({"ClusterId": "cls-1", "SchedulerPolicyConfig": [], **nulls})
    assert (settings.revision, settings.warnings) == (read(V1).revision, ())


def test_tke_falls_back_on_its_embedded_policy():
    given = {"Policy": (SAMPLES / "policy.json").read_text(), "SchedulerPolicyConfig": None}
    assert read(given).revision == sample("policy.json").revision


def test_tke_as_its_command_line_guide_writes_it():
    pem = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"
    client = {"url": "https://user:hunter2@extender.example", "cert": "/etc/cert.pem", "key": pem}
    extenders = [{"ExtenderClientConfig": client, "ManagedResources": ["*"]}]
    settings = read({"Extenders": extenders, "ClientConnection": {"Kubeconfig": "x"}})
    (extender,) = settings.configuration.extenders
    assert (extender.tls_config.cert_file, extender.tls_config.key_data) == ("/etc/cert.pem", pem.encode())
    assert extender.managed_resources == ()
    for topic in ("Kubeconfig has no counterpart", "has no verb", "'*'", "certificate is not checked"):
        assert any(topic in warning for warning in settings.warnings)
    shown = json.dumps(effective(settings))
    assert "hunter2" not in shown
    assert base64.b64encode(pem.encode()).decode() not in shown


def test_tke_as_terraform_writes_it():
    entry = {"name": "NodeResourceFit", "args": '{"scoringStrategy": {"type": "MostAllocated"}}'}
    assert (
        strategy(read({"scheduler_policy_config": [{"plugin_configs": [entry]}]}).profiles[0])
        == "MostAllocated"
    )


def test_tke_before_1_24_names_priorities():
    most = {"Enabled": [{"Name": "MostRequestedPriority", "Weight": 5}]}
    compact = most | {"Disabled": [{"Name": "LeastRequestedPriority"}, {"Name": "NodeAffinityPriority"}]}
    (profile,) = read({"SchedulerPolicyConfig": [{"PluginSet": compact}]}).profiles
    assert (strategy(profile), profile.weights["NodeResourcesFit"]) == ("MostAllocated", 5)
    assert profile.weights["TaintToleration"] == 1
    assert "NodeAffinity" not in profile.weights
    assert "NodeAffinity" in profile.plugins[Point.FILTER]
    both = read({"SchedulerPolicyConfig": [{"PluginSet": most}]})
    assert both.profiles[0].weights["NodeResourcesMostAllocated"] == 5
    assert "work against each other" in both.warnings[0]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("not base64!", "PluginConfigs[0].Args: expected a JSON object in base64"),
        (base64.b64encode(b'{"hardPodAffinityWeight": 101}').decode(), "Args.hardPodAffinityWeight: must be"),
    ],
)
def test_bad_tke_arguments(args, message):
    profile = {"PluginConfigs": [{"Name": "InterPodAffinity", "Args": args}]}
    assert message in refusal({"SchedulerPolicyConfig": [profile]})
