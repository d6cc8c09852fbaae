"""`snapshot`, `record` and the dry run, against a real API server."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import yaml

from debug_scheduler import Snapshot
from debug_scheduler.annotations import keys
from e2e.harness import node, pod, resource, scheduled_condition, wait_for
from tests.builders.manifests import container, names, run, workload, write

ZONE = "topology.kubernetes.io/zone"
SECRET = container(requests={"cpu": "1"}) | {"env": [{"name": "A", "value": "hunter2"}], "args": ["hunter2"]}


def test_a_snapshot_simulates_to_the_live_scores(cluster, start_scheduler, tmp_path):
    web = {"app": "web"}
    term = {"topologyKey": ZONE, "labelSelector": {"matchLabels": web}}
    near_web = {
        "podAffinity": {
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 7, "podAffinityTerm": term}]
        }
    }
    cached = node(
        "c", cpu="16", labels={ZONE: "west"}, taints=[{"key": "spot", "effect": "PreferNoSchedule"}]
    )
    cached["status"]["images"] = [{"names": ["example:latest"], "sizeBytes": 900 << 20}]
    cluster.create_all(
        [
            *(
                node("a", labels={ZONE: "east"}),
                node("b", cpu="8", labels={ZONE: "east"}),
                cached,
                node("d", cpu="1"),
            ),
            resource("v1", "Service", "web", "default", spec={"selector": web, "ports": [{"port": 80}]}),
            pod("old-1", nodeName="a", labels=web, containers=[SECRET], annotations={"token": "hunter2"}),
            pod("old-2", nodeName="d", cpu="500m", memory="3Gi", affinity=near_web),
            pod("probe", cpu="700m", memory="1Gi", labels=web, affinity=near_web),
        ]
    )
    file = tmp_path / "snapshot.json"
    assert run("snapshot", file, "--kubeconfig", cluster.kubeconfig).exit_code == 0
    assert "hunter2" not in file.read_text()
    assert Snapshot.from_files(file).warnings == ()
    [simulated] = json.loads(run("simulate", "-f", file, "-o", "json").stdout)["items"]

    start_scheduler()
    live = cluster.wait_bound("Pod/probe")
    ours, theirs = simulated["metadata"]["annotations"], live["metadata"]["annotations"]
    assert ours.keys() == theirs.keys()
    assert len(json.loads(ours[keys.FINAL_SCORE])["a"]) == 6
    timed = (keys.SUMMARY, keys.HISTORY)
    assert {k: v for k, v in ours.items() if k not in timed} == {
        k: v for k, v in theirs.items() if k not in timed
    }
    assert simulated["spec"]["nodeName"] == live["spec"]["nodeName"]
    assert scheduled_condition(simulated)["status"] == scheduled_condition(live)["status"]


def test_a_dry_run_writes_nothing(cluster, tmp_path):
    limits = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "1"}}]}
    cluster.create_all([node("a", cpu="3"), pod("old", cpu="1", nodeName="a"), pod("waiting", cpu="1")])
    cluster.create(resource("v1", "LimitRange", "usual", "default", spec=limits))
    before = cluster.list("Pod")
    file = write(
        tmp_path / "new.json", workload("Job", "new", parallelism=2, template={"containers": [container()]})
    )
    result = run("simulate", "-f", file, "--kubeconfig", cluster.kubeconfig, "-o", "json")
    items = json.loads(result.stdout)["items"]
    assert result.exit_code == 1
    assert [(p["metadata"]["name"], p["spec"].get("nodeName")) for p in items] == [
        ("waiting", "a"),
        ("new-0", "a"),
        ("new-1", None),
    ]
    assert cluster.list("Pod") == before
    assert not cluster.list("Job")


def test_odd_but_valid_objects_survive_a_snapshot(cluster, tmp_path):
    custom = {"limits": [{"type": "openshift.io/Image", "max": {"storage": "1Gi"}}]}
    cluster.create_all(
        [
            node("a"),
            resource("storage.k8s.io/v1", "CSINode", "a", spec={}),
            resource("storage.k8s.io/v1", "CSIDriver", "disk.example.com", spec={}),
            resource("v1", "LimitRange", "empty", "default", spec={}),
            resource("v1", "LimitRange", "custom", "default", spec=custom),
            resource(
                "v1",
                "Service",
                "far",
                "default",
                spec={"type": "ExternalName", "externalName": "example.com"},
            ),
            resource("policy/v1", "PodDisruptionBudget", "none", "default", spec={}),
            resource("resource.k8s.io/v1", "DeviceClass", "any", spec={}),
            resource("resource.k8s.io/v1", "ResourceClaim", "nothing", "default", spec={}),
            workload("Deployment", "stuck", template={"priorityClassName": "deleted"}),
            workload("Deployment", "web"),
        ]
    )
    assert run("snapshot", tmp_path / "s.yaml", "--kubeconfig", cluster.kubeconfig).exit_code == 0
    for source in (("-f", tmp_path / "s.yaml"), ("--kubeconfig", cluster.kubeconfig)):
        result = run("simulate", *source)
        assert result.exit_code == 1, result.stderr
        assert "1 pod scheduled on 1 node." in result.stdout
        assert 'PriorityClass "deleted" does not exist' in result.stdout


def test_a_snapshot_says_what_it_could_not_see(cluster, tmp_path):
    rbac = "rbac.authorization.k8s.io"
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]
    grant = {
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "pods"},
        "subjects": [{"kind": "User", "name": "tenant"}],
    }
    cluster.create_all(
        [
            *(node("a"), resource("v1", "Namespace", "ours"), pod("mine", namespace="ours"), pod("theirs")),
            resource(f"{rbac}/v1", "Role", "pods", "ours", rules=rules),
            resource(f"{rbac}/v1", "RoleBinding", "pods", "ours", **grant),
        ]
    )
    settings = yaml.safe_load(Path(cluster.kubeconfig).read_text())
    for user in settings["users"]:
        user["user"]["as"] = "tenant"
    kubeconfig = tmp_path / "tenant.json"
    kubeconfig.write_text(json.dumps(settings))

    def take():
        result = run("snapshot", "--kubeconfig", kubeconfig, "-n", "ours")
        return result if result.exit_code == 0 else None

    result = wait_for(take, "the grant to take effect")
    saved = json.loads(result.stdout)
    assert names(saved["items"]) == ["mine"]
    assert "Pod: not allowed to list pods outside namespace ours" in saved["unseen"]
    assert "results may differ: Namespace, Node, Pod," in result.stderr
    refused = run("snapshot", "--kubeconfig", kubeconfig)
    assert (refused.exit_code, refused.stdout) == (2, "")


def test_record_and_replay(cluster, tmp_path):
    cluster.create_all([node("a", cpu="2"), pod("gone", cpu="1", nodeName="a")])
    file = tmp_path / "changes.jsonl"
    command = [sys.executable, "-m", "debug_scheduler", "record", file, "--kubeconfig", cluster.kubeconfig]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:

        def recorded(text):
            wait_for(lambda: file.exists() and text in file.read_text(), text)

        def bind(name, target):
            cluster.call(
                "POST",
                cluster.path(f"Pod/{name}", "binding"),
                resource("v1", "Binding", name, target={"name": target}),
            )

        try:
            recorded("Synced")
            cluster.create_all([pod("small", containers=[SECRET]), pod("large", cpu="8")])
            cluster.patch("Pod/small", {"metadata": {"annotations": {"token": "hunter2"}}})
            bind("small", "a")
            recorded("PodScheduled")
            cluster.create(node("b", cpu="8"))
            bind("large", "b")
            cluster.delete("Pod/gone")
            recorded('"Delete"')
            recorded('"name":"b"')
        finally:
            recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
        assert "Recorded" in recorder.stderr.read()
    assert "hunter2" not in file.read_text()
    assert "--force" in run("record", file, "--kubeconfig", cluster.kubeconfig).stderr

    rows = [row.split()[1:] for row in run("replay", file).stdout.splitlines()[1:3]]
    assert sorted(rows) == [["large", "Scheduled", "b", "b"], ["small", "Scheduled", "a", "a"]]
