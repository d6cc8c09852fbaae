"""Support bundles, configurations inside ConfigMaps, and other schedulers' plugins."""

import json

import pytest

from debug_scheduler import Snapshot
from tests.builders.claims import volume_claim
from tests.builders.manifests import node, pod, resource, run, write

STORED = {"uid": "1", "resourceVersion": "5"}


def test_a_bundles_null_is_absent_or_empty():
    tainted = node("a", taints=[{"key": "k", "value": "null", "effect": "NoSchedule", "timeAdded": "null"}])
    tainted["metadata"]["labels"]["role"] = "null"
    claim = volume_claim("data", "ReadWriteOnce", storageClassName="null", selector="null")
    bundle = {"kind": "List", "metadata": {"continue": "null"}, "items": [tainted, claim]}
    snapshot = Snapshot.from_objects([bundle])
    assert snapshot.get("Node", "a")["spec"]["taints"] == [{"key": "k", "effect": "NoSchedule"}]
    assert snapshot.get("Node", "a")["metadata"]["labels"]["role"] == ""
    assert snapshot.get("PersistentVolumeClaim", "data")["spec"]["storageClassName"] == ""


def test_outside_a_bundle_null_may_be_a_name():
    named = pod("null", labels={"app": "null"})
    named["metadata"] |= STORED | {"creationTimestamp": "null"}
    assert Snapshot.from_objects([named]).get("Pod", "null")["metadata"]["labels"] == {"app": "null"}


def config_map(name, **profile):
    packing = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    profiles = [{"schedulerName": name, "pluginConfig": [packing]} | profile]
    text = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return resource(
        "v1", "ConfigMap", "packer", "tools", data={"x": json.dumps(text | {"profiles": profiles})}
    )


@pytest.mark.parametrize(
    ("found", "asks_for", "placed", "said"),
    [
        (config_map("packer"), "packer", "small", "placed by the configuration in ConfigMap tools/packer"),
        (config_map("packer"), "default-scheduler", "large", "give it with --config"),
        (config_map("default-scheduler"), "default-scheduler", "large", "give it with --config"),
        (config_map("packer", nonsense=1), "packer", "large", "give it with --config"),
    ],
)
def test_a_config_map_is_used_for_its_own_pods_or_else_named(tmp_path, found, asks_for, placed, said):
    nodes = [node("small"), node("large", cpu="8", memory="32Gi")]
    pods = [
        pod(name, cpu="1", memory="4Gi", schedulerName=whose)
        for name, whose in (("p", asks_for), ("q", "default-scheduler"))
    ]
    result = run("simulate", "-f", write(tmp_path / "all.json", *nodes, found, *pods), "-o", "json")
    assert [each["spec"]["nodeName"] for each in json.loads(result.stdout)["items"]] == [placed, "large"]
    assert said in result.stderr


def test_an_outside_plugin_is_not_taken_for_a_slip(tmp_path):
    plugins = {"score": {"enabled": [{"name": "NodeResourcesAllocatable"}]}}
    (file := tmp_path / "config.json").write_text(config_map("a", plugins=plugins)["data"]["x"])
    said = run("config", "validate", file).output
    assert ("of the scheduler-plugins project" in said, "did you mean" in said) == (True, False)
