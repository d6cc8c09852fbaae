"""`compare` and `capacity`. Their documents are public: fields may be added, but these must stay."""

import json

import pytest

from debug_scheduler import simulate
from tests.builders.manifests import node, pod, resource, run, workload, write
from tests.whatif.test_simulate import CONFIG, ZONE
from tests.whatif.test_snapshot import SAMPLE

NODES = [node(name, labels={ZONE: name}) for name in "abcd"]


def test_compact_scheduling_uses_fewer_nodes(tmp_path):
    file = write(tmp_path / "in.json", *NODES, workload("Job", "batch", parallelism=4))
    report = json.loads(run("compare", "-f", file, "--compact", "-o", "json").stdout)
    assert (report["apiVersion"], report["kind"], report["nodes"], report["pods"]) == (
        "debug-scheduler/v1",
        "Comparison",
        4,
        4,
    )
    figures = (
        "name",
        "scheduled",
        "pending",
        "preempted",
        "nodesUsed",
        "mostReplicasOnANode",
        "largestZoneSkew",
    )
    assert [report["baseline"][each] for each in figures] == ["defaults", 4, 0, 0, 4, 1, 0]
    assert [report["candidate"][each] for each in figures] == ["defaults --compact", 4, 0, 0, 1, 4, 4]
    assert report["baseline"]["utilisation"]["cpu"] == {"mean": 25, "peak": 25, "deviation": 0}
    assert report["candidate"]["utilisation"]["cpu"] == {"mean": 100, "peak": 100, "deviation": 43.3}
    assert report["baseline"]["revision"] != report["candidate"]["revision"]
    assert len(report["moved"]) == 3
    assert report["moved"][0].keys() == {"namespace", "name", "baseline", "candidate", "message", "causes"}


def test_two_files_and_a_pod_that_only_one_places(tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(CONFIG))
    lenient = {"plugins": {"filter": {"disabled": [{"name": "NodeUnschedulable"}]}}}
    (tmp_path / "new.json").write_text(json.dumps(CONFIG | {"profiles": [lenient]}))
    file = write(tmp_path / "in.json", node("a", unschedulable=True), pod("web"))
    result = run(
        "compare", "-f", file, "--baseline", tmp_path / "old.json", "--config", tmp_path / "new.json"
    )
    assert result.exit_code == 0
    assert result.stdout.splitlines()[-1].split() == ["default", "web", "Pending", "a"]
    assert run("compare", "-f", file).exit_code == 2


def test_with_nothing_pending_running_pods_are_placed_afresh(tmp_path):
    simulate([*NODES, workload("DaemonSet", "logs"), workload("Job", "batch", parallelism=3)]).snapshot.save(
        tmp_path / "s.json"
    )
    report = json.loads(run("compare", "-f", tmp_path / "s.json", "--compact", "-o", "json").stdout)
    assert (report["pods"], report["baseline"]["nodesUsed"], report["candidate"]["nodesUsed"]) == (3, 3, 1)


def capacity(tmp_path, objects, *arguments):
    result = run("capacity", "-f", write(tmp_path / "in.json", *objects), *arguments, "-o", "json")
    return result.exit_code, json.loads(result.stdout or "null")


def test_capacity_counts_beyond_the_running_replicas(tmp_path):
    running = simulate([*NODES[:2], workload("Deployment", "web", replicas=2)]).snapshot
    assert capacity(tmp_path, [*running, pod("first", cpu="2", nodeSelector={ZONE: "a"})], "deploy/web") == (
        0,
        {
            "apiVersion": "debug-scheduler/v1",
            "kind": "Capacity",
            "target": {"kind": "Deployment", "namespace": "default", "name": "web"},
            "running": 2,
            "more": 4,
            "nodes": {"b": 3, "a": 1},
            "stop": {
                "code": "Unschedulable",
                "message": "0/2 nodes are available: 2 Insufficient cpu.",
                "reasons": {"Insufficient cpu": 2},
            },
            "addedNodes": [],
            "autoscaler": None,
            "warnings": [],
            "kubernetesVersion": "1.34",
        },
    )


@pytest.mark.parametrize(
    "target", [pod("web", cpu="1"), *(workload(k, "web") for k in ("Deployment", "StatefulSet", "Job"))]
)
def test_pending_replicas_count_among_the_further_ones(tmp_path, target):
    assert capacity(tmp_path, [*NODES, target])[1]["more"] == 16
    limited = capacity(tmp_path, [*NODES, target], "web", "--max", 5)[1]
    assert (limited["more"], limited["stop"]) == (5, None)


def test_capacity_never_preempts(tmp_path):
    code, report = capacity(
        tmp_path, [node("a"), pod("old", cpu="4", nodeName="a"), pod("web", cpu="1", priority=9)]
    )
    assert (code, report["more"]) == (1, 0)


@pytest.mark.parametrize("mode", ["Immediate", "WaitForFirstConsumer"])
def test_capacity_runs_out_of_volumes(tmp_path, mode):
    shape = {"accessModes": ["ReadWriteOnce"], "storageClassName": "local"}
    volumes = [
        resource("v1", "PersistentVolume", n, spec=shape | {"capacity": {"storage": "1Gi"}}) for n in "xyz"
    ]
    claims = [{"metadata": {"name": "data"}, "spec": shape | {"resources": {"requests": {"storage": "1Gi"}}}}]
    local = resource(
        "storage.k8s.io/v1",
        "StorageClass",
        "local",
        provisioner="kubernetes.io/no-provisioner",
        volumeBindingMode=mode,
    )
    objects = [*NODES, *volumes, local, workload("StatefulSet", "db", volumeClaimTemplates=claims)]
    assert capacity(tmp_path, objects)[1]["more"] == 3


def test_capacity_asks_which_workload(tmp_path):
    file = write(tmp_path / "in.json", *NODES, workload("Deployment", "web"), workload("Job", "batch"))
    assert "Deployment default/web, Job default/batch" in run("capacity", "-f", file).stderr
    assert "did you mean web?" in run("capacity", "-f", file, "deployment/wev").stderr
    assert "room for 15 more replicas (0 running)" in run("capacity", "-f", file, "web").stdout


def test_devices_are_counted_copied_with_their_node_and_lost_with_it():
    def more(*arguments):
        return json.loads(run("capacity", "trainer", "-f", SAMPLE, *arguments, "-o", "json").stdout)["nodes"]

    assert more() == {"east-1": 1}
    assert more("--add-node", "east-1:2") == {"east-1": 1, "east-1-new-1": 1, "east-1-new-2": 1}
    assert more("--remove-node", "east-1") == {}
