"""Our own file format."""

import copy
import json
from pathlib import Path

import pytest

from debug_scheduler import Snapshot, simulate
from debug_scheduler.errors import UserError
from tests.builders.manifests import container, node, pod, resource, run, workload, write

# Written by release 0.1.0. Never regenerate it: every later release must read it.
SAMPLE = Path(__file__).parent / "samples" / "snapshot-v1.json"


def test_format_version_1_still_opens():
    snapshot = Snapshot.from_files(SAMPLE)
    assert snapshot.warnings == ()
    assert snapshot.unseen == ("VolumeAttachment: not allowed to list volumeattachments",)
    assert snapshot.given.taken_at == "2025-06-01T12:00:00Z"
    placements = simulate(snapshot).placements
    assert placements["default/db-0"] == "west-1"
    assert placements["default/trainer"] == "east-1"
    assert placements["default/too-big"] is None


@pytest.mark.parametrize("name", ["s.json", "s.yaml", "s.json.gz", "s.yml.gz"])
def test_a_saved_snapshot_reads_back_the_same(tmp_path, name):
    snapshot = Snapshot.from_files(SAMPLE)
    snapshot.save(tmp_path / name)
    assert b"".join(Snapshot.from_files(tmp_path / name).given.dump()) == b"".join(snapshot.given.dump())
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_secrets_are_left_out_and_results_kept(tmp_path):
    leaky = container(requests={"cpu": "1"}) | {
        "env": [{"name": "A", "value": "hunter2"}],
        "command": ["hunter2"],
        "args": ["hunter2"],
        "livenessProbe": {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": "hunter2"}]}},
        "lifecycle": {"postStart": {"exec": {"command": ["hunter2"]}}},
    }
    spec = {
        "containers": [leaky],
        "initContainers": [leaky],
        "ephemeralContainers": [leaky],
        "volumes": [
            {"name": "git", "gitRepo": {"repository": "https://me:hunter2@example.com"}},
            {"name": "csi", "csi": {"driver": "d", "volumeAttributes": {"key": "hunter2"}}},
        ],
    }
    notes = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "debug-scheduler/summary": "{}"}
    web = pod("web", annotations=notes, **spec)
    web["status"] = {
        "message": "cannot fetch https://me:hunter2@example.com",
        "containerStatuses": [
            {"name": "main", "state": {"x": "hunter2", "terminated": {"message": "hunter2"}}}
        ],
    }
    deployment = workload("Deployment", "api", template=spec)
    deployment["spec"]["template"]["metadata"]["annotations"] = {"token": "hunter2"}
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    file = write(
        tmp_path / "in.json",
        *(web, deployment, resource("v1", "Secret", "s", stringData={"a": "hunter2"})),
        resource("storage.k8s.io/v1", "StorageClass", "s", provisioner="p", parameters={"key": "hunter2"}),
        config | {"extenders": [{"urlPrefix": "https://example.com", "tlsConfig": {"keyData": "hunter2"}}]},
    )
    for form in ("json", "yaml"):
        text = run("snapshot", "-f", file, "-o", form).stdout
        assert "hunter2" not in text
        assert "debug-scheduler/summary" in text
    assert "debug-scheduler/summary" not in run("snapshot", "-f", file, "--no-results").stdout


def test_a_failed_save_is_reported(tmp_path):
    with pytest.raises(UserError, match="cannot be written"):
        Snapshot().save(tmp_path / "missing" / "s.json")


def test_the_callers_objects_and_older_snapshots_are_untouched():
    objects = [node("a"), pod("web", hostNetwork=True), workload("Deployment", "api")]
    original = copy.deepcopy(objects)
    first = Snapshot.from_objects(objects)
    before = json.dumps(list(first))
    simulate(first.with_objects([pod("web", cpu="2"), workload("Deployment", "api", replicas=2)])).to_list()
    simulate(first).to_list()
    assert objects == original
    assert json.dumps(list(first)) == before


def test_a_later_limit_range_leaves_stored_pods_alone():
    stored = list(Snapshot.from_objects([pod("old")]))
    limits = resource(
        "v1", "LimitRange", "l", spec={"limits": [{"type": "Container", "default": {"cpu": "1"}}]}
    )
    snapshot = Snapshot.from_objects([*stored, pod("new"), limits])
    assert [p["spec"]["containers"][0]["resources"]["requests"] for p in snapshot.all("Pod")] == [
        {},
        {"cpu": "1"},
    ]


def test_the_namespace_is_for_objects_that_name_none():
    objects = [
        pod("a", namespace=""),
        pod("b", namespace="theirs"),
        node("n") | {"metadata": {"name": "n", "namespace": "x"}},
    ]
    snapshot = Snapshot.from_objects(objects, namespace="ours")
    assert (
        snapshot.get("Pod", "a", "ours") and snapshot.get("Pod", "b", "theirs") and snapshot.get("Node", "n")
    )
    assert snapshot.get("Namespace", "ours")["metadata"]["labels"] == {"kubernetes.io/metadata.name": "ours"}
