"""A member of a group is never explained alone, and neither is what waits in a queue."""

import json

import pytest

from debug_scheduler import Snapshot, simulate
from tests.builders.manifests import run, workload, write
from tests.builders.objects import node, pod, resource
from tests.builders.pools import group_status, machine, node_pool
from tests.builders.queues import (
    GROUP,
    KUEUE,
    cluster_queue,
    flavor,
    local_queue,
    members,
    pod_group,
    queued_job,
    queued_pod,
)

TWO = [node("a"), node("b")]
VOLCANO = "scheduling.volcano.sh/v1beta1"


def explained(tmp_path, name, *objects):
    return json.loads(run("explain", name, "-f", write(tmp_path / "a.json", *objects), "-o", "json").stdout)


def stored(manifest, **more):
    return (
        manifest
        | {"metadata": manifest["metadata"] | {"uid": manifest["metadata"]["name"], "resourceVersion": "7"}}
        | more
    )


@pytest.mark.parametrize("name", ["g-0", "g-3"])
def test_every_member_gets_the_counts_and_a_fix_for_all(tmp_path, name):
    result = explained(tmp_path, name, *TWO, pod_group("g", 4), *members("g", 4))
    counts = [result["group"][each] for each in ("needed", "existing", "placed", "fitting")]
    assert (result["pod"]["name"], result["state"], counts) == (name, "pending", [4, 4, 0, 2])
    # A smaller request for one pod would place that pod, and not the group.
    assert [fix["changes"] for fix in result["fixes"]] == [["add 2 nodes like a"]]


def test_what_the_placed_members_hold_meanwhile(tmp_path):
    begun = pod("g-9", cpu="3", nodeName="a", labels={GROUP: "g"})
    result = explained(tmp_path, "g-0", *TWO, pod_group("g", 3), begun, *members("g", 2))
    assert "Meanwhile it holds 3 cpu, with 1 placed pod." in result["status"]["details"]


@pytest.mark.parametrize(
    ("group", "code", "words"),
    [
        (pod_group("gang", 3), "GroupIncomplete", "only 2 exist"),
        (pod_group("gangs", 2), "NoPodGroup", "in gangs"),
    ],
)
def test_a_group_that_is_short_or_missing(tmp_path, group, code, words):
    cause = explained(tmp_path, "gang-0", *TWO, group, *members("gang", 2))["rootCause"]
    assert (cause["code"], words in cause["text"] + cause["nextStep"]) == (code, True)


def test_a_snapshot_keeps_each_kind_of_group_apart(tmp_path):
    volcano = resource(VOLCANO, "PodGroup", "g", "default", spec={"minMember": 1})
    Snapshot.from_objects([*TWO, pod_group("g", 3), volcano]).save(tmp_path / "a.json")
    assert [each["kind"] for each in json.loads((tmp_path / "a.json").read_text())["items"]].count(
        "PodGroup"
    ) == 2
    assert not any(simulate([tmp_path / "a.json", *members("g", 3)]).placements.values())


def test_an_autoscaler_adds_the_nodes_that_the_group_lacks():
    objects = [machine("a", pool="p"), node_pool("p"), pod_group("g", 3), *members("g", 3, cpu="1")]
    verdict = simulate(objects).verdict
    assert (verdict.outcome, len(verdict.added_nodes)) == ("passes", 2)


@pytest.mark.parametrize(("most", "code"), [("2", "PoolLimit"), ("3", "NodeComing")])
def test_waiting_is_no_advice_if_the_pool_has_room_for_only_some_members(tmp_path, most, code):
    pool, waiting = node_pool("p", limits={"nodes": most}), map(stored, members("g", 3, cpu="1"))
    cause = explained(tmp_path, "g-2", machine("a", pool="p"), pool, pod_group("g", 3), *waiting)["rootCause"]
    assert (cause["code"], "spec.limits.nodes from 2 to 3" in cause["nextStep"]) == (code, most == "2")


def test_a_node_groups_maximum_is_raised_by_what_the_group_lacks(tmp_path):
    first, status = (
        node("a", labels={"eks.amazonaws.com/nodegroup": "web"}),
        group_status(("eks-web", 1, 0, 2)),
    )
    answer = explained(tmp_path, "g-3", first, status, pod_group("g", 4), *map(stored, members("g", 4)))
    assert answer["rootCause"]["nextStep"].endswith("eks-web by 2 nodes, to 4")


@pytest.mark.parametrize(("version", "placed"), [("1.36", 0), ("1.37", 2)])
def test_which_jobs_are_gangs_depends_on_the_version(version, placed):
    job = workload("Job", "train", cpu="3", parallelism=3, completions=3, completionMode="Indexed")
    result = simulate(
        [*TWO, job], kubernetes_version=version, feature_gates="GenericWorkload=true,WorkloadWithJob=true"
    )
    assert sum(map(bool, result.placements.values())) == placed


def test_volcano_is_followed_to_its_queue(tmp_path):
    spec = {"minMember": 2, "queue": "lab", "minResources": {"cpu": "6"}}
    group = resource(VOLCANO, "PodGroup", "g", "default", spec=spec, status={"phase": "Pending"})
    queue = resource(VOLCANO, "Queue", "lab", spec={"capability": {"cpu": "4"}})
    [finding] = explained(tmp_path, "-A", *TWO, group, queue)["findings"]
    assert (finding["code"], finding["count"]) == ("ExceedsQuota", 2)


@pytest.mark.parametrize(
    ("job", "labels", "code"),
    [
        (queued_job("ml", pods=2), {}, None),
        (queued_job("ml", pods=5), {}, "ExceedsQuota"),
        (queued_job("ml"), {"pool": "none"}, "NodeAffinity"),
    ],
)
def test_a_job_that_the_files_submit_goes_through_its_queue(job, labels, code):
    verdict = simulate([*TWO, flavor(nodeLabels=labels), cluster_queue("ml"), local_queue("ml"), job]).verdict
    assert [each.code for each in verdict.problems] == [code] * bool(code)


def test_quota_that_other_teams_hold_counts_without_their_workloads(tmp_path):
    held = [{"name": "usual", "resources": [{"name": "cpu", "total": "4"}]}]
    queue = stored(cluster_queue("ml"), status={"reservingWorkloads": 2, "flavorsReservation": held})
    objects = [node("a"), flavor(), queue, local_queue("ml"), stored(queued_job("ml"))]
    [finding] = explained(tmp_path, "job/train", *objects)["findings"]
    assert (finding["code"], "Workloads that were not seen (4)" in str(finding)) == ("WaitsForQuota", True)


def test_whether_the_pods_fit_once_admitted(tmp_path):
    objects = [
        node("a"),
        flavor(),
        cluster_queue("ml", cpu="9"),
        local_queue("ml"),
        stored(queued_job("ml", pods=2, cpu="3")),
    ]
    [finding] = explained(tmp_path, "job/train", *objects)["findings"]
    assert finding["details"][-1].startswith("Once admitted, only 1 of its 2 pods would fit")


def test_a_gated_pod_gets_no_fix_that_passes_kueue_by(tmp_path):
    result = explained(tmp_path, "train", *TWO, queued_pod("ml"))
    assert ("cannot tell" in result["verdict"], result["fixes"]) == (True, [])


def test_the_workload_of_any_kind_appears_in_the_triage(tmp_path):
    owner = {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "name": "llm",
        "uid": "u",
        "controller": True,
    }
    sets = [{"name": "main", "count": 8, "template": queued_job("ml")["spec"]["template"]}]
    queued = resource(
        KUEUE,
        "Workload",
        "w",
        "ml",
        meta={"ownerReferences": [owner]},
        spec={"podSets": sets, "queueName": "main"},
    )
    for name in ("-A", "pytorchjob/llm"):
        [finding] = explained(tmp_path, name, *TWO, flavor(), cluster_queue("ml"), local_queue("ml"), queued)[
            "findings"
        ]
        assert (finding["kind"], finding["code"]) == ("PyTorchJob", "ExceedsQuota")


def test_capacity_counts_the_members_of_a_group_one_by_one(tmp_path):
    job = workload("Job", "train", cpu="2", parallelism=3)
    job["spec"]["template"]["metadata"]["labels"][GROUP] = "g"
    file = write(tmp_path / "a.json", *TWO, pod_group("g", 3), job)
    assert json.loads(run("capacity", "job/train", "-f", file, "-o", "json").stdout)["more"] == 4


def test_a_plan_adds_nodes_for_the_whole_group(tmp_path):
    file = write(tmp_path / "a.json", *TWO, pod_group("g", 5), *members("g", 5))
    plan = json.loads(run("plan", "-f", file, "-o", "json").stdout)
    assert ([each["count"] for each in plan["add"]], plan["placed"]) == ([3], 5)
