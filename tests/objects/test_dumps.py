"""Dumps, bundles and exports, with all that lies in and beside them."""

import gzip
import json

import pytest
import yaml

from debug_scheduler import Snapshot, UserError, explain, simulate
from debug_scheduler.documents import reading
from debug_scheduler.plugin import Reject, filter_plugin
from tests.builders.manifests import names, node, pod, resource, run, workload, write
from tests.simulator.helpers import SAMPLES
from tests.workloads.test_rollouts import CLAIMS


def test_a_repeated_key_warns_and_the_last_value_wins(tmp_path):
    (tmp_path / "in.yaml").write_text(
        (SAMPLES / "repeated-key.yaml").read_text().replace("app: web", "app: old", 1)
    )
    snapshot = Snapshot.from_files(tmp_path / "in.yaml")
    assert snapshot.get("Pod", "probe")["metadata"]["labels"] == {"app": "web"}
    assert "in.yaml:13: the key 'app' is repeated" in snapshot.warnings[0]


@pytest.mark.parametrize(
    "log", ["listening\n", '{"kind": "Pod"}\n---\nno newline', "==== END logs for another ====\n"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_logs_of_cluster_info_dump_are_skipped(tmp_path, log, newline):
    text = (SAMPLES / "dump-with-logs.txt").read_text().replace("listening\n", log)
    (tmp_path / "dump.txt").write_text(text, newline=newline)
    assert names(Snapshot.from_files(tmp_path / "dump.txt")) == ["default", "n1", "a"]


def test_a_bundles_other_files_are_skipped_with_one_warning():
    snapshot = Snapshot.from_files(SAMPLES / "bundle")
    [warning] = snapshot.warnings
    assert names(snapshot.all("Node")) == ["n1"]
    assert "custom-resource-definitions.json" in warning
    assert "replicas.yaml" in warning


@pytest.mark.parametrize(
    "text", ["kind: Deployment\nspec: [", '{"kind": "PodList", "items": [', "metadata: {name: x}\nspec: {}"]
)
def test_a_broken_manifest_in_a_folder_is_not_skipped(tmp_path, text):
    write(tmp_path / "nodes.json", node("a"))
    (tmp_path / "web.yaml").write_text(text)
    with pytest.raises(UserError, match=r"web\.yaml"):
        Snapshot.from_files(tmp_path)


def test_a_folder_without_any_manifest_does_not_pass(tmp_path):
    (tmp_path / "values.yaml").write_text("kind: Deployment\nreplicaCount: 3\n")
    assert run("simulate", "-f", tmp_path).exit_code == 2


def test_objects_older_than_a_recordings_first_line_are_its_start():
    [result] = json.loads(run("replay", SAMPLES / "simulator-slow-list.jsonl", "-o", "json").stdout)["items"]
    assert (result["metadata"]["name"], result["spec"].get("nodeName")) == ("a-pending", None)


def test_an_extender_of_tkes_stays_ignorable():
    converted = yaml.safe_load(run("config", "convert", SAMPLES / "tke-ignorable.json").stdout)
    assert converted["extenders"][0]["ignorable"] is True


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_the_betas_of_the_device_api(version):
    group, is_first = f"resource.k8s.io/{version}", version == "v1beta1"

    def device(name):
        fields = {"attributes": {"model": {"string": name}}}
        return {"name": name} | ({"basic": fields} if is_first else fields)

    selector = {"cel": {"expression": 'device.attributes["d"].model == "large"'}}
    wanted = {"deviceClassName": "gpu", "selectors": [selector]}
    claim = {"devices": {"requests": [{"name": "r"} | (wanted if is_first else {"exactly": wanted})]}}
    pool = {"generation": 1, "resourceSliceCount": 1}
    objects = [
        *(node("small"), node("large"), resource(group, "DeviceClass", "gpu")),
        *(
            resource(
                group,
                "ResourceSlice",
                n,
                spec={"driver": "d", "nodeName": n, "pool": pool | {"name": n}, "devices": [device(n)]},
            )
            for n in ("small", "large")
        ),
        resource(group, "ResourceClaimTemplate", "one", spec={"spec": claim}),
        resource(group, "ResourceClaim", "other", spec=claim),
        pod("x", resourceClaims=[{"name": "g", "resourceClaimTemplateName": "one"}]),
        pod("y", resourceClaims=[{"name": "g", "resourceClaimName": "other"}]),
    ]
    assert simulate(objects).placements == {"default/x": "large", "default/y": None}


def export(config, *pods):
    return {"nodes": [node("a")], "pods": list(pods), "schedulerConfig": config}


def test_an_old_export_of_the_simulator():
    filters = {"enabled": [{"name": "NodeResourcesFit"}, {"name": "EBSLimits"}]}
    config = {"healthzBindAddress": "0.0.0.0:10251", "profiles": [{"plugins": {"filter": filters}}]}
    assert simulate(export(config, pod("web"))).pod("web").node == "a"


def test_a_go_plugin_is_left_out_and_named_where_it_matters():
    enabled = [{"name": "NodeNumber", "weight": 10}, {"name": "NodeAffinityWrapped"}]
    theirs = {"schedulerName": "theirs", "plugins": {"multiPoint": {"enabled": enabled}}}
    config = {
        "profiles": [
            {"schedulerName": "debug-scheduler"},
            theirs | {"pluginConfig": [{"name": "NodeNumber"}]},
        ]
    }
    assert not simulate(export(config, pod("web"))).verdict.unchecked
    asking = export(config, pod("web", schedulerName="theirs"))
    assert "Not checked: the plugin NodeNumber." in simulate(asking).verdict.headline
    assert explain(asking, "web").verdict.endswith("Not checked: the plugin NodeNumber.")


def test_an_unusable_configuration_stops_only_a_question_that_needs_it():
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1alpha1"}
    answer = explain(export(config, pod("web", nodeName="a")), "web")
    assert answer.verdict.endswith("Not checked: the configuration among the files.")
    with pytest.raises(UserError, match="pass --config"):
        simulate(export(config, pod("web")))


@filter_plugin
def licensed(pod, node):
    return None if "example.com/licence" in node.annotations else Reject("no licence")


def test_a_snapshot_keeps_chosen_annotations_and_plugins_are_warned_of_the_rest(tmp_path):
    machine = node("a")
    machine["metadata"]["annotations"] = {"example.com/licence": "yes", "other.com/note": "private"}
    file = write(tmp_path / "in.json", machine, pod("web"))
    run("snapshot", "-f", file, tmp_path / "s.json", "--keep-annotations", "example.com/")
    assert "private" not in (tmp_path / "s.json").read_text()
    found = simulate(tmp_path / "s.json", plugins=[licensed])
    assert found.pod("web").node == "a"
    assert "--keep-annotations" in found.warnings[0]
    assert not simulate(tmp_path / "s.json").warnings
    assert not simulate(file, plugins=[licensed]).warnings


@pytest.mark.parametrize(
    "text", ["[" + "{}," * 2**21 + "{}]", "items:\n" + "- []\n" * 2**21], ids=["json", "yaml"]
)
@pytest.mark.parametrize("command", [("simulate", "-f"), ("replay",)])
def test_a_small_file_cannot_unpack_into_millions_of_values(tmp_path, text, command):
    (tmp_path / "in.gz").write_bytes(gzip.compress(text.encode(), 1))
    result = run(*command, tmp_path / "in.gz")
    assert result.exit_code == 2
    assert "values, which is the limit for its size" in result.stderr


def test_claims_and_the_pods_that_a_dump_leaves_out_count_against_the_limit():
    claims = [CLAIMS[0] | {"metadata": {"name": f"v{n}"}} for n in range(100)]
    adopted = pod("stray", labels={"app": "web"})
    for objects in (
        [workload("StatefulSet", "db", replicas=100_000, volumeClaimTemplates=claims)],
        [workload("ReplicaSet", "web", replicas=2**31 - 1), adopted],
    ):
        with pytest.raises(UserError, match="150,000 pods and claims"):
            simulate(objects)


def test_a_mappings_own_keys_win_over_merged_ones_and_then_the_earlier():
    [(_, found)] = reading.parse("a: &a {x: 1, w: 1}\nb: &b {x: 2, z: 2}\nc: {<<: [*a, *b], w: 3}", "in")
    assert found["c"] == {"x": 1, "w": 3, "z": 2}
