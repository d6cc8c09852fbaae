"""Argo Rollouts, JobSet, LeaderWorkerSet, RayCluster, and owners of any other kind."""

import json

import pytest

from debug_scheduler import simulate
from debug_scheduler.objects.store import clone
from tests.builders.manifests import run, workload, write
from tests.builders.objects import node, pod, resource
from tests.simulator.helpers import budget, dumped, new_image, nodes, reported, running


def template(cpu="1"):
    return workload("Job", "web", cpu=cpu)["spec"]["template"]


def rollout(strategy, **spec):
    made = workload("Deployment", "web", cpu="2", replicas=4, strategy=strategy, **spec)
    return made | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}


def job_set(cpu):
    parts = [
        {"name": "w", "replicas": 2, "template": {"spec": {"parallelism": 2, "template": template(cpu)}}}
    ]
    return resource("jobset.x-k8s.io/v1alpha2", "JobSet", "web", "default", spec={"replicatedJobs": parts})


def leader_worker_set(cpu):
    written = {"size": 2, "leaderTemplate": template(), "workerTemplate": template(cpu)}
    spec = {"replicas": 2, "leaderWorkerTemplate": written}
    return resource("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "web", "default", spec=spec)


def ray_cluster(cpu):
    workers = [{"groupName": "w", "replicas": 1, "minReplicas": 3, "template": template(cpu)}]
    spec = {"headGroupSpec": {"template": template(), "rayStartParams": {}}, "workerGroupSpecs": workers}
    return resource("ray.io/v1", "RayCluster", "web", "default", spec=spec)


def rehearsed(tmp_path, before, *files):
    flags = ["-f", write(tmp_path / "b.json", *files)]
    return reported("-f", write(tmp_path / "a.json", running(*nodes(), *before)), *flags)[1]


@pytest.mark.parametrize(
    ("strategy", "outcome"),
    [
        ({"canary": {"steps": [{"pause": {}}]}}, "passes"),
        ({"canary": {"trafficRouting": {"istio": {}}}}, "fails"),
        ({"blueGreen": {"activeService": "web"}}, "fails"),
    ],
)
def test_some_rollouts_need_room_for_every_pod_twice(tmp_path, strategy, outcome):
    verdict = rehearsed(tmp_path, [rollout(strategy)], new_image(rollout(strategy)))
    assert verdict["outcome"] == outcome
    assert [each["state"] for each in verdict["rollouts"]] == [
        "complete" if outcome == "passes" else "stalled"
    ]
    assert rehearsed(tmp_path, [rollout(strategy)], rollout(strategy))["outcome"] == "passes"


def test_a_rollout_follows_the_deployment_that_it_refers_to(tmp_path):
    source = workload("Deployment", "source", cpu="2", replicas=0)
    borrowing = rollout(
        {"blueGreen": {}}, workloadRef={"apiVersion": "apps/v1", "kind": "Deployment", "name": "source"}
    )
    del borrowing["spec"]["template"], borrowing["spec"]["selector"]
    assert len(simulate([*nodes(), source, borrowing]).placements) == 4
    verdict = rehearsed(tmp_path, [source, borrowing], new_image(source))
    assert [(each["kind"], each["stage"]) for each in verdict["problems"]] == [("Rollout", "unscheduled")]


@pytest.mark.parametrize("make", [job_set, leader_worker_set, ray_cluster])
def test_each_set_of_pods_is_tried(tmp_path, make):
    result = simulate([*nodes(), make("1")])
    assert (result.verdict.outcome, len(result.placements)) == ("passes", 4)
    kind, file = make("1")["kind"], write(tmp_path / "a.json", *nodes(), make("9"))
    answer = json.loads(run("explain", f"{kind}/web", "-f", file, "-o", "json").stdout)
    assert [(each["kind"], "9 cpu" in each["cause"]) for each in answer["findings"]] == [(kind, True)]
    assert f"Make the change in the pod template of {kind} web." in answer["pod"]["fixes"][0]["cautions"]
    assert reported("-f", write(tmp_path / "a.json", running(*nodes(), make("1"))), "--drain", "a")[0] == 0


def test_what_a_new_template_does_to_each(tmp_path):
    verdicts = [
        rehearsed(tmp_path, [make("1")], make("9")) for make in (job_set, leader_worker_set, ray_cluster)
    ]
    assert [[each["stage"] for each in verdict["problems"]] for verdict in verdicts] == [
        ["refused"],
        ["unscheduled"],
        [],
    ]
    assert "does not replace its pods" in verdicts[2]["unchecked"][0]["why"]
    [done] = rehearsed(tmp_path, [leader_worker_set("1")], leader_worker_set("2"))["rollouts"]
    assert (done["state"], done["newPods"]) == ("complete", 2)


@pytest.mark.parametrize(
    ("mistaken", "field"),
    [
        (ray_cluster("many"), "spec.workerGroupSpecs[0].template"),
        (rollout({"canary": {"maxSurge": "some"}}), "spec.strategy.canary.maxSurge"),
        (rollout({}) | {"spec": rollout({})["spec"] | {"replicas": -1}}, "spec.replicas"),
    ],
)
def test_a_mistake_in_one_is_an_error_that_names_the_field(tmp_path, mistaken, field):
    result = run("simulate", "-f", write(tmp_path / "a.json", mistaken))
    assert (result.exit_code, field in result.stderr) == (2, True)


@pytest.mark.parametrize(("cpu", "outcome"), [("1", "mayFail"), ("9", "fails")])
def test_one_pod_of_any_other_kind_is_tried(cpu, outcome):
    widget = resource("example.com/v1", "Widget", "one", "default", spec={"worker": template(cpu)})
    assert simulate([*nodes(), widget]).verdict.outcome == outcome


def owned(manifest, kind, name):
    made = clone(manifest)
    owner = {"apiVersion": "example.com/v1", "kind": kind, "name": name, "uid": name, "controller": True}
    made["metadata"] |= {
        "ownerReferences": [owner],
        "uid": manifest["metadata"]["name"],
        "resourceVersion": "7",
    }
    return made


def test_any_owner_is_found_through_its_references(tmp_path):
    between = owned(resource("example.com/v1", "PodSet", "brokers", "default"), "Kafka", "main")
    file = write(
        tmp_path / "a.json", node("a"), between, owned(pod("broker-0", cpu="9"), "PodSet", "brokers")
    )
    answer = json.loads(run("explain", "kafkas/main", "-f", file, "-o", "json").stdout)
    assert (answer["state"], answer["pod"]["pod"]["name"]) == ("stuck", "broker-0")
    assert any("Kafka main" in each for each in answer["pod"]["fixes"][0]["cautions"])


def test_a_fix_is_for_all_of_an_operators_pods_that_are_alike(tmp_path):
    files = ["-f", write(tmp_path / "a.json", node("a"), ray_cluster("3"))]
    assert "Add 2 nodes like a" in run("explain", "raycluster/web", *files).stdout


def test_an_operators_budget_is_not_ours_to_edit(tmp_path):
    primary = owned(pod("db-1", nodeName="a", labels={"app": "db"}), "Cluster", "db")
    objects = [running(*nodes(), primary, owned(budget("db", minAvailable=1), "Cluster", "db"))]
    [problem] = reported("-f", write(tmp_path / "a.json", *objects), "--drain", "a")[1]["problems"]
    assert problem["cause"].endswith("belongs to Cluster db")
    assert "oosen" not in problem["nextStep"]


def test_a_job_sets_own_job_still_decides_what_a_lost_pod_means(tmp_path):
    job = owned(workload("Job", "web-w-0", backoffLimit=0), "JobSet", "web")
    job["metadata"]["ownerReferences"][0]["apiVersion"] = job_set("1")["apiVersion"]
    del job["metadata"]["resourceVersion"]
    before = running(node("a"), job)
    before["items"] += [node("b"), job_set("1") | {"status": {"conditions": [{"type": "Started"}]}}]
    [problem] = reported("-f", write(tmp_path / "a.json", before), "--drain", "a")[1]["problems"]
    assert (problem["kind"], problem["stage"]) == ("Job", "waiting")


def test_an_unchanged_rollout_in_a_dump_is_not_rolled_out(tmp_path):
    web = rollout({"blueGreen": {}})
    web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "A", "value": "1"}]
    flags = ["-f", write(tmp_path / "a.json", dumped(*nodes(), web, applied=[web]))]
    [same] = reported(*flags, "-f", write(tmp_path / "b.json", web))[1]["rollouts"]
    assert same["state"] == "unchanged"
