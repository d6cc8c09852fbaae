"""Pods that were never created."""

import pytest

from tests.builders.manifests import container, node, resource, workload
from tests.explanation.triage.clusters import (
    NOW,
    answer,
    ask,
    cron_job,
    event,
    quota,
    replica,
    replica_set,
    rows,
    snapshot,
)

CPU = {"requests.cpu": "2"}


def limit_range(kind="Container", **bounds):
    return resource("v1", "LimitRange", "limits", "default", spec={"limits": [{"type": kind, **bounds}]})


def enforcing(level):
    return resource(
        "v1", "Namespace", "default", meta={"labels": {"pod-security.kubernetes.io/enforce": level}}
    )


def priority_scope(operator, *values):
    rule = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [rule]}}


BURSTING = {"containers": [container(requests={"cpu": "1"}, limits={"cpu": "3"})]}
# What else is in the files, what the template adds, and how many of 3 pods are refused and why.
CASES = [
    (
        [quota(CPU)],
        {},
        1,
        "requests.cpu has 2 used of 2, and a pod needs 1. Next: Raise requests.cpu to 3",
    ),
    ([quota({"count/pods": "0"})], {}, 3, "count/pods has 0 used of 0"),
    ([quota({"limits.cpu": "4"})], BURSTING, 2, "limits.cpu has 3 used of 4"),
    ([quota({"limits.memory": "1Gi"})], {}, 3, "requires limits.memory in every container"),
    ([quota({"limits.memory": "3Gi"}), limit_range(default={"memory": "1Gi"})], {}, 0, ""),
    ([quota(CPU, scopes=["Terminating"])], {}, 0, ""),
    ([quota(CPU, scopes=["Terminating"])], {"activeDeadlineSeconds": 5}, 1, "has no room"),
    ([quota({"pods": "0"}, scopes=["BestEffort"])], {}, 0, ""),
    ([quota(CPU, **priority_scope("In", "high"))], {}, 0, ""),
    ([quota(CPU, **priority_scope("NotIn", "high"))], {}, 1, "has no room"),
    ([limit_range(max={"cpu": "2"})], BURSTING, 3, "3 is more than the maximum of 2 (LimitRange limits)"),
    ([limit_range(maxLimitRequestRatio={"cpu": "2"})], BURSTING, 3, "at most 2 times the request"),
    ([limit_range("Pod", max={"cpu": "2"})], BURSTING, 3, "the pod's limits of cpu: 3 is more than"),
    ([], {"priorityClassName": "high"}, 3, 'PriorityClass "high" does not exist'),
    ([], {"runtimeClassName": "kata"}, 3, 'RuntimeClass "kata" does not exist'),
    ([], {"serviceAccountName": "robt"}, 0, ""),
    (
        [resource("v1", "ServiceAccount", "robot")],
        {"serviceAccountName": "robt"},
        3,
        "to robot, or create robt",
    ),
    ([enforcing("baseline")], {}, 0, ""),
    ([enforcing("baseline")], {"hostPID": True}, 3, "baseline Pod Security level, and hostPID is true"),
    ([enforcing("restricted")], {}, 3, "runAsNonRoot is not true"),
]


@pytest.mark.parametrize(("others", "template", "count", "words"), CASES)
def test_refusals_are_worked_out_from_the_objects(others, template, count, words):
    objects = [node("a"), workload("Deployment", "web", replicas=3, template=template), *others]
    assert rows(objects) == ([("web", "uncreated", count)] if count else [])
    assert words in ask(objects).stdout


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet", "Job"])
def test_an_event_says_what_the_objects_cannot(kind):
    made = workload(kind, "web")
    message = (
        'Error creating: pods "web-x" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot'
    )
    [finding] = answer(snapshot(node("a"), made, event(made, "FailedCreate", message)), "-A")["findings"]
    assert (finding["code"], finding["stage"], finding["pods"]) == ("PodSecurity", "uncreated", [])
    assert finding["cause"].startswith("violates PodSecurity")


def test_a_condition_outlasts_the_events():
    web = workload("Deployment", "web", replicas=2)
    failure = {"type": "ReplicaFailure", "status": "True", "message": 'failed calling webhook "mesh"'}
    result = answer(snapshot(node("a"), web, replica_set(web, 1, 2, conditions=[failure])), "deploy/web")
    assert (result["state"], result["replicas"]["created"]) == ("stuck", 0)
    assert result["findings"][0]["code"] == "WebhookDown"


def test_a_real_workload_without_pods_is_not_said_to_have_any():
    old = snapshot(node("a"), workload("Job", "load"), has_context=False)
    result = answer(old, "job/load")
    assert (result["findings"][0]["code"], result["replicas"]["created"]) == ("NotCreated", 0)
    assert "Could not see events and resourcequotas" in result["verdict"]
    assert ask(old, "load-0").exit_code == 2


def test_a_snapshot_is_not_judged_by_the_security_settings_that_it_left_out():
    web = workload("ReplicaSet", "web", replicas=2)
    result = answer(snapshot(node("a"), enforcing("restricted"), web, replica(web, 0, on="a")), "-A")
    assert [each["code"] for each in result["findings"]] == ["NotCreated"]


def test_an_old_refusal_is_history_once_the_pods_exist():
    web = workload("ReplicaSet", "web")
    cluster = snapshot(node("a"), web, replica(web, 0, on="a"), event(web, "FailedCreate", "exceeded quota"))
    assert rows(cluster, "-A") == []


def test_a_quota_that_has_been_raised_only_needs_patience():
    web = workload("ReplicaSet", "web")
    told = "exceeded quota: compute, requested: requests.cpu=1, used: requests.cpu=0, limited: requests.cpu=0"
    cluster = snapshot(node("a"), web, event(web, "FailedCreate", told), quota(CPU, {"requests.cpu": "0"}))
    assert "the quota has room now" in ask(cluster, "-A").stdout


def test_a_cron_jobs_next_run_is_tried():
    cluster = snapshot(node("a"), cron_job("backup", {"serviceAccountName": "gone"}))
    assert answer(cluster, "cj/backup")["findings"][0]["code"] == "NoServiceAccount"


def test_a_new_workload_without_pods_is_not_called_fine_when_refusals_cannot_be_seen():
    web = workload("ReplicaSet", "web")
    web["metadata"]["creationTimestamp"] = NOW
    blind = answer(snapshot(node("a"), web, has_context=False), "rs/web")
    assert blind["state"] == "unknown" and "may have been refused" in blind["verdict"]
    assert "Could not see events" in answer(snapshot(node("a"), web, has_context=False), "-A")["verdict"]
    assert answer(snapshot(node("a"), web), "rs/web")["state"] == "progressing"
