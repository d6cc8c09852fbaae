"""Rules that have no effect are named, with an edit that was tried; sound ones are left alone."""

import json

import jsonpatch
import pytest

from debug_scheduler.model.affinity import PREFERRED, REQUIRED
from debug_scheduler.model.node import HOSTNAME, ZONE
from tests.builders.manifests import container, node, pod, run, workload, write
from tests.simulator.helpers import SAMPLES

SPOT = {"key": "spot", "value": "true", "effect": "NoSchedule"}
NODES = [
    node("big", cpu="64", memory="256Gi", labels={ZONE: "a", "disk": "hdd"}),
    node("small", labels={ZONE: "b", "disk": "ssd"}),
    node("cheap", labels={ZONE: "b", "capacity": "spot"}, taints=[SPOT]),
]
OWN = {"matchLabels": {"app": "web"}}


def spread(key=ZONE, selector=OWN, force="ScheduleAnyway"):
    rule = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": force, "labelSelector": selector}
    return {"topologySpreadConstraints": [rule]}


def preferring(key, value):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    return {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 100, "preference": term}]}}}


def apart(labels, key=HOSTNAME, **more):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": labels}, **more}
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}


def asked(tmp_path, manifest, *others, flags=(), name="deployment/web"):
    file = write(tmp_path / "cluster.json", *NODES, *others, manifest)
    result = run("explain", name, "-f", file, "-o", "json", *flags)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["idleRules"], file


@pytest.mark.parametrize(
    ("template", "code", "edit"),
    [
        ({"tolerations": [SPOT]}, "TolerationOnlyPermits", "add capacity=spot to the nodeSelector"),
        ({"tolerations": [SPOT | {"value": "yes"}]}, "TolerationMisses", "tolerate the taint spot=true"),
        (spread(selector=None), "SelectorMatchesNoPod", "set its labelSelector to app=web"),
        (spread(selector={"matchLabels": {"app": "api"}}), "SelectorMissesOwnPods", "to app=web"),
        (spread("topology.kubernetes.io/zones"), "TopologyKeyOnNoNode", f"set its topologyKey to {ZONE}"),
        (apart({"name": "web"}), "SelectorMatchesNoPod", "set its labelSelector to app=web"),
        (apart({"app": "web"}, "hostname"), "TopologyKeyOnNoNode", f"set its topologyKey to {HOSTNAME}"),
        (preferring("disk", "SSD"), "PreferenceMatchesNoNode", "correct disk=SSD to disk=ssd"),
        (preferring("capacity", "spot"), "PreferenceRuledOut", "tolerate the taint spot=true"),
    ],
)
def test_each_form_names_the_rule_and_its_edit_ends_the_warning(tmp_path, template, code, edit):
    manifest = workload("Deployment", "web", replicas=1, template=template)
    [rule], file = asked(tmp_path, manifest)
    assert (rule["code"], edit in rule["edit"], "rollout then completes" in rule["effect"]) == (
        code,
        True,
        True,
    )
    rehearsed = run("simulate", "-f", file)
    assert (rehearsed.exit_code, f"Deployment default/web: {rule['text']}" in rehearsed.stderr) == (0, True)
    alone = pod("web", labels={"app": "web"}, nodeName="big", **template)
    assert [each["text"] for each in asked(tmp_path, alone, name="web")[0]] == [rule["text"]]
    edited = jsonpatch.apply_patch(manifest, rule["patches"][0]["operations"])
    assert code not in [each["code"] for each in asked(tmp_path, edited)[0]]


def test_a_preference_that_is_outweighed(tmp_path):
    manifest = workload("Deployment", "web", cpu="3", replicas=1, template=preferring("disk", "ssd"))
    [rule], _ = asked(tmp_path, manifest, flags=["--weight", "NodeResourcesFit=20"])
    assert "is outweighed. small meets it, but big beats small" in rule["text"]
    assert rule["effect"] == "Its rollout then completes, with 1 pod on small."
    assert asked(tmp_path, manifest)[0] == []


def test_an_edit_that_would_stall_the_rollout_gets_no_command(tmp_path):
    [rule], _ = asked(tmp_path, workload("Deployment", "web", replicas=3, template=apart({"name": "web"})))
    assert ("would then stall" in rule["effect"], rule["commands"]) == (True, [])


def test_a_term_that_looks_in_the_wrong_namespace(tmp_path):
    database = pod("db", namespace="data", labels={"app": "db"}, nodeName="big")
    [rule], _ = asked(tmp_path, workload("Deployment", "web", template=apart({"app": "db"})), database)
    assert "add data to its namespaces" in rule["edit"]


def test_a_term_for_its_namesakes_in_another_namespace_is_sound(tmp_path):
    namesake = pod("web", namespace="prod", labels={"app": "web"}, nodeName="big")
    manifest = workload("Deployment", "web", template=apart({"app": "web"}, namespaces=["prod"]))
    assert asked(tmp_path, manifest, namesake)[0] == []
    assert asked(tmp_path, manifest)[0] == []  # The input may be of one namespace.
    [rule], _ = asked(tmp_path, manifest, pod("db", namespace="prod", nodeName="big"))
    assert "add default to its namespaces" in rule["edit"]


GPU = {"key": "sku", "value": "gpu", "effect": "NoSchedule"}
WITH_GPU = {"containers": [{"name": "main", "image": "x", "resources": {"limits": {"nvidia.com/gpu": "1"}}}]}
NEAR_DB = {
    "podAffinity": {REQUIRED: [{"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "db"}}}]}
}


@pytest.mark.parametrize(
    "template",
    [
        {"tolerations": [GPU], **WITH_GPU},
        {"tolerations": [GPU, SPOT], **WITH_GPU},
        {"tolerations": [GPU], "affinity": NEAR_DB},
        {"tolerations": [GPU], "nodeName": "gpu"},
        {"tolerations": [GPU], "containers": [container(requests={"memory": "500Gi"})]},
    ],
)
def test_a_toleration_is_sound_when_another_need_sends_the_pod_there(tmp_path, template):
    machine = node("gpu", memory="1Ti", allocatable={"nvidia.com/gpu": "4"}, taints=[GPU])
    peer = pod("db", labels={"app": "db"}, nodeName="gpu")
    assert (
        asked(tmp_path, workload("Deployment", "web", replicas=1, template=template), machine, peer)[0] == []
    )


@pytest.mark.parametrize(
    "template",
    [
        {"tolerations": [SPOT], "nodeSelector": {"capacity": "spot"}},
        {"tolerations": [SPOT], **preferring("capacity", "spot")},
        {"tolerations": [SPOT], "nodeSelector": {"disk": "ssd"}},
        {"tolerations": [{"operator": "Exists"}]},
        {"tolerations": [{"key": "not-in-this-cluster", "operator": "Exists"}]},
        spread(),
        apart({"app": "web"}),
        apart({"app": "db"}),  # Nothing shows that the input holds every pod.
    ],
)
def test_sound_rules_get_no_warning(tmp_path, template):
    assert asked(tmp_path, workload("Deployment", "web", replicas=1, template=template))[0] == []


def test_a_workload_with_a_node_name_is_not_said_to_be_spread_by_the_scheduler(tmp_path):
    _, file = asked(tmp_path, workload("Deployment", "web", replicas=2, template={"nodeName": "small"}))
    said = json.loads(run("explain", "deployment/web", "-f", file, "-o", "json").stdout)["spread"]
    assert said["reasons"] == ["Its template sets nodeName, so no scheduler chooses its pods' node."]


def test_the_healthy_fleet_gets_no_warning():
    from debug_scheduler.api import as_input, load_policy
    from debug_scheduler.explanation.outlook import Outlook

    given = as_input(SAMPLES / "healthy.json.gz")
    evidence = Outlook(given, load_policy(None, given)).evidence
    pods = [evidence.ownership.pods(each) for each in evidence.ownership.top_workloads()]
    assert len(pods) > 50
    assert [rule.text for each in pods for rule in evidence.idle_rules(each)] == []
