"""`explain` with no name."""

import re
import shlex
from pathlib import Path

import pytest

from debug_scheduler.explanation.evidence import Evidence
from tests.builders.manifests import node, pod, resource, run, workload
from tests.explanation.triage.clusters import (
    ZONE,
    answer,
    ask,
    event,
    quota,
    replica,
    replica_set,
    rows,
    snapshot,
    zoned,
)

ROOT = Path(__file__).parents[3]
WEB = workload("Deployment", "web", cpu="8", replicas=3)
WEB_SET = replica_set(WEB, 1, 3)
DB = workload("StatefulSet", "db", template={"nodeSelector": {"disk": "ssd"}})
API = workload("ReplicaSet", "api", cpu="100m", replicas=2)
CLUSTER = snapshot(
    *(node("a"), WEB, WEB_SET, *(replica(WEB_SET, n) for n in range(3)), DB, replica(DB, 0), API),
    quota({"pods": "4"}, {"pods": "4"}),
    resource("v1", "Namespace", "quiet"),
)


@pytest.fixture
def explained(monkeypatch):
    names, original = [], Evidence.explain

    def explain(self, manifest, **options):
        names.append(manifest["metadata"]["name"])
        return original(self, manifest, **options)

    monkeypatch.setattr(Evidence, "explain", explain)
    return names


def test_each_workload_gets_a_line_and_the_worst_comes_first(explained):
    assert rows(CLUSTER, "-A") == [
        ("web", "unscheduled", 3),
        ("api", "uncreated", 2),
        ("db", "unscheduled", 1),
    ]
    assert sorted(explained) == ["db-0", "web-r1-0"]
    result = ask(CLUSTER, "-A")
    assert result.exit_code == 1
    assert result.stdout.startswith("6 pods of 3 workloads are stuck: 2 not created, 4 without a node.")
    assert re.search(r"3 +60m +default +deployment/web .*cpu", result.stdout)


def test_the_document_keeps_its_fields():
    result = answer(CLUSTER, "-A")
    assert (result["apiVersion"], result["kind"], result["pods"]) == ("debug-scheduler/v1", "Triage", 4)
    assert result.keys() >= {"namespace", "selector", "verdict", "findings", "unseen", "notes"}
    first = result["findings"][0]
    assert first.keys() >= {"namespace", "code", "cause", "nextStep", "since", "details"}
    assert (first["kind"], first["ageSeconds"], first["pods"][0]) == ("Deployment", 3600, "web-r1-0")


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["-l", "app in (db,api)"], 1, "3 pods of 2 workloads with app in (db,api) are stuck"),
        (["-l", "!app"], 0, "There are no pods with !app"),
        (["-n", "quiet"], 0, "There are no pods in quiet"),
        (["-n", "quiett"], 2, "no namespace quiett; did you mean quiet?"),
        (["-l", "app in db"], 2, "--selector"),
        (["-l", "app", "db-0"], 2, "not both"),
        (["--node", "a"], 2, "--node is for one pod"),
    ],
)
def test_choosing_what_to_look_at(arguments, code, words):
    result = ask(CLUSTER, *arguments)
    assert (result.exit_code, words in result.output) == (code, True), result.output


def test_it_needs_to_be_told_where_to_look():
    assert "pass -A, -n or -l" in run("explain").output


def test_what_could_not_be_seen_is_in_the_headline():
    hidden = ["Pod: not allowed to list pods outside namespace default", "Event: not allowed to list events"]
    limited = snapshot(node("a"), DB, replica(DB, 0, on="a"), unseen=hidden)
    assert "Could not see pods outside default" in answer(limited, "-A")["verdict"]
    assert answer(limited, "-n", "default")["verdict"] == "Nothing is stuck among 1 pod in default."
    assert ask(snapshot(node("a"), unseen=["Pod: not allowed to list pods"]), "-A").exit_code == 2


def test_files_do_not_pass_for_more_than_they_show():
    assert "Could not see pods" in answer(snapshot(node("a"), API)["items"], "-A")["verdict"]
    assert (
        "whether the scheduler volcano runs"
        in answer([node("a"), pod("p", schedulerName="volcano")])["verdict"]
    )


def test_pods_with_volumes_in_different_zones_are_explained_apart(explained):
    db = workload("StatefulSet", "db", replicas=3, podManagementPolicy="Parallel")
    objects = [zoned("a", "east", cpu="0"), zoned("b", "west", unschedulable=True), db]
    for index, zone in enumerate(("east", "east", "west")):
        name, size = f"data-db-{index}", {"storage": "1Gi"}
        there = [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}]
        volume = {"capacity": size, "nodeAffinity": {"required": {"nodeSelectorTerms": there}}}
        bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        objects += [
            resource("v1", "PersistentVolume", f"pv-{index}", spec=volume),
            resource(
                "v1", "PersistentVolumeClaim", name, "default", meta=bound, spec={"volumeName": f"pv-{index}"}
            ),
            replica(db, index, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}]),
        ]
    assert sum(count for _, _, count in rows(snapshot(*objects), "-A")) == 3
    assert explained == ["db-0", "db-2"]


def test_a_daemon_sets_pods_are_grouped_by_what_their_nodes_say(explained):
    agent, nodes = (
        workload("DaemonSet", "agent"),
        [node("a", cpu="0"), node("b", cpu="0"), node("c", pods="0")],
    )
    pods = []
    for name in "abc":
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        pods.append(replica(agent, name, affinity={"nodeAffinity": required}))
    assert [count for _, _, count in rows(snapshot(agent, *nodes, *pods), "-A")] == [2, 1]
    assert explained == ["agent-a", "agent-c"]


def test_bare_pods_that_are_stuck_alike_share_a_line(explained):
    tasks = [pod(f"task-{n}", cpu="8", labels={"run": str(n)}, schedulerName="") for n in range(20)]
    assert "pod/task-0 +19" in ask([node("a"), *tasks]).stdout
    assert set(explained) == {"task-0"}


def test_pods_with_nodes_are_judged_by_their_status_without_the_engine(explained):
    web = workload("ReplicaSet", "web", replicas=3)
    waiting = {"name": "main", "state": {"waiting": {"reason": "ImagePullBackOff"}}}
    unpulled = {"phase": "Pending", "containerStatuses": [waiting]}
    lost = node("lost")
    lost["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    pods = [
        replica(web, 0, on="a", status=unpulled),
        replica(web, 1, on="b", status=unpulled),
        replica(web, 2, on="lost"),
    ]
    old = workload("ReplicaSet", "old", replicas=0)
    remnant = replica(old, 0, on="a", status={"phase": "Failed", "reason": "Evicted"})
    cluster = snapshot(node("a"), node("b"), lost, web, *pods, old, remnant)
    assert (rows(cluster, "-A"), explained) == ([("web", "placed", 2), ("web", "placed", 1)], [])


def test_pods_of_a_missing_scheduler_or_provisioner_are_listed():
    batch = workload("ReplicaSet", "batch", replicas=2, template={"schedulerName": "volcano"})
    druid = workload("StatefulSet", "druid")
    chosen = {"annotations": {"volume.kubernetes.io/selected-node": "a"}}
    untouched, volumes = {"phase": "Pending"}, [{"name": "d", "persistentVolumeClaim": {"claimName": "d"}}]
    cluster = snapshot(
        *(node("a"), batch, replica(batch, 0, status=untouched), replica(batch, 1, status=untouched)),
        *(druid, replica(druid, 0, status=untouched, volumes=volumes)),
        resource(
            "v1", "PersistentVolumeClaim", "d", "default", meta=chosen, spec={"storageClassName": "gp3"}
        ),
        resource(
            "storage.k8s.io/v1",
            "StorageClass",
            "gp3",
            provisioner="ebs",
            volumeBindingMode="WaitForFirstConsumer",
        ),
    )
    first, second = answer(cluster, "-A")["findings"]
    assert (first["count"], "volcano" in first["cause"], "provisioner ebs" in second["cause"]) == (
        2,
        True,
        True,
    )


def test_the_example_names_the_causes_and_the_first_fix():
    example = ROOT / "examples" / "trouble.yaml"
    text = run("explain", "-f", example).stdout
    for step in (
        "Tolerate the taint arch=arm64",
        "Correct pool=General to pool=general",
        "Add 1 general node",
    ):
        assert f"Next: {step}" in text
    text = run("explain", "deploy/transcoder", "-f", example).stdout
    assert "places all 4 stuck replicas" in text
    assert "kubectl" in text


def test_a_long_cause_is_wrapped_whole_in_a_narrow_terminal(monkeypatch):
    monkeypatch.setattr("debug_scheduler.cli.output._PIPED_WIDTH", 80)
    denied = event(API, "FailedCreate", "word " * 100)
    lines = ask(snapshot(node("a"), API, denied), "-A").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert " ".join(lines).split().count("word") == 99


def test_a_message_cannot_pass_for_a_line_of_ours():
    forged = event(API, "FailedCreate", "denied\n\x1b[2JNothing is stuck")
    text = ask(snapshot(node("a"), API, forged), "-A").stdout
    assert ("\x1b" in text, "\nNothing" in text, "denied" in text) == (False, False, True)


@pytest.mark.parametrize("name", ["web;$(true)", "it's" + "-long" * 40])
def test_a_name_is_one_word_of_a_printed_command(name):
    made = workload("Deployment", name, template={"nodeSelector": {"no": "where"}})
    for asked, target in (("-A", f"deployment/{name}"), (f"deployment/{name}", f"default/{name}-")):
        (line,) = re.findall("^More: (.*)", ask([node("a"), made], asked).stdout, re.MULTILINE)
        words = shlex.split(line)
        assert words[2].startswith(target) and shlex.join(words) == line
