"""`explain KIND/NAME`."""

import pytest
from click.shell_completion import ShellComplete

from debug_scheduler.cli import main
from tests.builders.manifests import node, pod, workload, write
from tests.explanation.triage.clusters import (
    NOW,
    UNREADY,
    answer,
    ask,
    cron_job,
    owned,
    replica,
    replica_set,
    rows,
    snapshot,
    zoned,
)

WEB = workload("Deployment", "web")
GPU_TAINT = {"key": "example.com/gpu", "value": "true", "effect": "NoSchedule"}


def said(objects, name):
    return ask(objects, name).stdout


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        *(([f"{kind}/web"], 0, "Deployment default/web fits") for kind in ("deploy", "Deployment")),
        *(([f"deployments.{group}/web"], 0, "Deployment default/web") for group in ("apps", "v1.apps")),
        (["job/web"], 0, "job/web would go to a"),
        (["sts/web"], 2, "no statefulset web in namespace default; did you mean deployment/web?"),
        (["deploy/webb"], 2, "did you mean web?"),
        (["deploy/web", "-n", "job"], 2, "did you mean -n default?"),
        (["deploy/web", "--history"], 2, "--history is for one pod"),
    ],
)
def test_naming_a_workload(arguments, code, words):
    result = ask(
        [node("a"), WEB, workload("Job", "web"), pod("web", namespace="job", schedulerName="")], *arguments
    )
    assert (result.exit_code, words in result.output) == (code, True), result.output


@pytest.mark.parametrize(("start", "offered"), [("dep", ["deployment/"]), ("deploy/w", ["deploy/web"])])
def test_completion(tmp_path, start, offered):
    arguments = ["explain", "-f", write(tmp_path / "c.json", WEB)]
    assert [
        each.value for each in ShellComplete(main, {}, "", "").get_completions(arguments, start)
    ] == offered


def rollout(new_pod, **spec):
    web = workload("Deployment", "web", cpu="2", replicas=2, **spec)
    old, new = replica_set(web, 1, 2), replica_set(web, 2, 1)
    return [
        node("a"),
        web,
        old,
        new,
        replica(old, 0, on="a"),
        replica(old, 1, on="a"),
        replica(new, 0, **new_pod),
    ]


def test_a_rollout_that_waits_on_its_old_pods():
    result = answer(snapshot(*rollout({})), "deploy/web")
    assert (result["kind"], result["state"]) == ("WorkloadExplanation", "stuck")
    assert result["replicas"] == {"desired": 2, "created": 3, "placed": 2, "ready": 2}
    assert result["facts"] == [
        "Rollout: 1 new pod of 2 (0 ready), and 2 old.",
        "maxSurge is 1 and maxUnavailable is 0, so no more old pods stop until a new one is ready.",
    ]
    assert result["pod"]["pod"]["name"] == "web-r2-0"


def test_a_rollout_whose_new_pods_never_become_ready():
    objects = rollout({"on": "b", "status": UNREADY})
    late = {"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}
    objects[1]["status"] = {"conditions": [late]}
    assert rows(snapshot(node("b"), *objects), "-A") == [("web", "placed", 1)]


def test_a_rollout_that_cannot_begin():
    current = replica_set(WEB, 1, 1)
    running = [node("a"), current, replica(current, 0, on="a")]
    refused = {"type": "Progressing", "status": "False", "reason": "ReplicaSetCreateError"}
    status = {"conditions": [refused | {"message": "exceeded quota: q, requested: count/replicasets.apps=1"}]}
    assert rows(snapshot(*running, WEB | {"status": status}), "-A") == [("web", "uncreated", 1)]
    ignored = WEB | {"metadata": WEB["metadata"] | {"generation": 2}, "status": {"observedGeneration": 1}}
    assert "its controller has not processed yet" in said(snapshot(*running, ignored), "deploy/web")


def test_a_paused_rollout():
    result = ask(snapshot(node("b"), *rollout({"on": "b"}, paused=True)), "deploy/web")
    assert (result.exit_code, "is paused: 1 of 2 pods have the current template" in result.stdout) == (
        0,
        True,
    )


def test_a_stateful_set_waits_for_an_earlier_ordinal():
    db = workload("StatefulSet", "db", cpu="3", replicas=4)
    for objects in ([node("a"), db], snapshot(node("a"), db, replica(db, 0, on="a"), replica(db, 1))):
        assert rows(objects, "-A") == [("db", "unscheduled", 1)]
        assert "2 later pods will not be created until db-1 is ready" in said(objects, "sts/db")
    assert rows(snapshot(node("a"), db, replica(db, 0, on="a", status=UNREADY)), "-A") == [
        ("db", "uncreated", 3)
    ]


def test_a_stateful_sets_stuck_pod_outlives_its_mended_template():
    db = workload("StatefulSet", "db") | {"status": {"replicas": 1, "updateRevision": "new"}}
    stale = replica(db, 0, labels={"controller-revision-hash": "old"}, nodeSelector={"typo": "x"})
    assert (
        "Next: Delete the pod, which is older than the template"
        in ask(snapshot(node("a"), db, stale), "-A").stdout
    )


@pytest.mark.parametrize(
    ("template", "words", "is_in_triage"),
    [
        ({}, "Not on gpu-1: it does not tolerate example.com/gpu=true:NoSchedule", False),
        ({"tolerations": [GPU_TAINT | {"value": "present"}]}, "its toleration has the value present", True),
        ({"tolerations": [GPU_TAINT | {"effect": "NoExecute"}]}, "toleration has the effect NoExecute", True),
        ({"nodeSelector": {"type": "spot"}}, "it selects type=spot, and the label there is type=SPOT", True),
        (
            {"nodeSelector": {"has-gpu": "true"}},
            "runs nowhere, as it selects has-gpu=true, a label that",
            False,
        ),
        ({"nodeSelector": {"type": "SPOT"}}, "Not on gpu-1: it selects type=SPOT, not gpu", False),
    ],
)
def test_a_daemon_set_says_which_nodes_it_misses(template, words, is_in_triage):
    nodes = node("n1", labels={"type": "SPOT"}), node("gpu-1", labels={"type": "gpu"}, taints=[GPU_TAINT])
    objects = [*nodes, workload("DaemonSet", "agent", template=template)]
    assert words in said(objects, "ds/agent")
    assert bool(rows(objects, "-A")) == is_in_triage


def test_a_job_of_which_only_part_fits():
    result = ask([node("a"), workload("Job", "train", parallelism=6)], "job/train")
    assert (result.exit_code, "Only 4 of 6 pods fit at once" in result.stdout) == (1, True)


def test_a_suspended_job_or_cron_job_is_not_stuck():
    objects = snapshot(node("a"), workload("Job", "load", suspend=True), cron_job("backup", suspend=True))
    assert rows(objects, "-A") == []
    assert all("is suspended" in said(objects, name) for name in ("job/load", "cronjob/backup"))


def test_a_cron_job_is_blocked_by_its_stuck_job():
    backup = cron_job("backup", concurrencyPolicy="Forbid")
    job = owned(workload("Job", "backup-1", cpu="8"), backup)
    cluster = snapshot(node("a"), backup, job, replica(job, "x"))
    assert rows(cluster, "-A") == [("backup", "unscheduled", 1)]
    assert "no run starts until job/backup-1 ends" in said(cluster, "cj/backup")


def newer(manifest):
    return manifest | {"metadata": manifest["metadata"] | {"creationTimestamp": NOW}}


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (zoned("b", "west", taints=[GPU_TAINT]), "No node in west is among those allowed"),
        (zoned("b", "west", cpu="500m"), "No node in west could take one more now: not enough cpu"),
        (newer(zoned("b", "west")), "The nodes in west are newer than its pods"),
        (zoned("b", "west"), "One more replica would go to a node in west now"),
    ],
)
def test_why_the_replicas_are_all_in_one_zone(other, words):
    web = workload("ReplicaSet", "web", replicas=3)
    text = said(
        snapshot(zoned("a", "east"), other, web, *(replica(web, n, on="a") for n in range(3))), "rs/web"
    )
    for expected in ("is healthy: 3 of 3", "east (3) and west (0)", "It has no spread constraint", words):
        assert expected in text
