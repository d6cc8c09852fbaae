"""Small inputs that only the controllers' and the API server's own rules get right."""

import json

import pytest

from debug_scheduler import Snapshot, explain, simulate
from debug_scheduler.objects.store import Source
from tests.agreement.scenarios import CLAIM, CLASSES
from tests.builders.manifests import node, pod, resource, workload
from tests.simulator.helpers import budget, command, items, nodes, quota, running
from tests.web.client import ask


def answer(tmp_path, objects, name, *arguments):
    return json.loads(command(tmp_path, name, objects, *arguments, "-o", "json").stdout)


def test_a_quota_on_claims_holds_in_every_command(tmp_path):
    db = workload("StatefulSet", "db", cpu="100m", replicas=4, volumeClaimTemplates=[CLAIM])
    objects = [node("a"), *CLASSES, quota({"persistentvolumeclaims": "2"}), db]
    [problem] = simulate(objects).verdict.problems
    [finding] = answer(tmp_path, objects, "explain", "-A")["findings"]
    capacity = answer(tmp_path, objects, "capacity", "sts/db")
    assert (problem.count, finding["count"], capacity["more"]) == (2, 2, 2)
    assert problem.code == finding["code"] == capacity["stop"]["code"] == "QuotaExceeded"


def test_no_replica_fits_where_pod_security_refuses_them(tmp_path):
    level = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    objects = [node("a"), resource("v1", "Namespace", "default", meta=level), workload("Deployment", "web")]
    capacity = answer(tmp_path, objects, "capacity", "deploy/web")
    assert (capacity["more"], capacity["stop"]["code"]) == (0, "PodSecurity")


def test_a_node_is_not_advised_if_its_daemons_would_fill_it(tmp_path):
    agent = workload("DaemonSet", "agent", cpu="1500m")
    objects = [node("a"), pod("old", cpu="2", nodeName="a"), agent, pod("big", cpu="3")]
    assert not any(fix.added_nodes for fix in explain(objects, "big").fixes)
    plan = answer(tmp_path, objects, "plan")
    assert (plan["add"], [each["name"] for each in plan["unhelped"]]) == ([], ["big"])


def test_a_pod_behind_a_pending_one_is_not_created():
    result = explain([node("a"), workload("StatefulSet", "db", cpu="3", replicas=3)], "db-2")
    assert (result.state, result.node, result.root_cause.code) == ("uncreated", "", "EarlierPodNotReady")


def test_a_stored_daemon_set_may_compare_a_taints_value(tmp_path):
    tolerant = {"tolerations": [{"key": "tier", "operator": "Lt", "value": "5", "effect": "NoSchedule"}]}
    agent = workload("DaemonSet", "agent", template=tolerant)
    agent["metadata"] |= {"uid": "u", "resourceVersion": "9"}
    objects = [node("a", taints=[{"key": "tier", "value": "3", "effect": "NoSchedule"}]), agent]
    rules = ["--kubernetes-version", "1.35", "--feature-gates", "TaintTolerationComparisonOperators=true"]
    result = answer(tmp_path, objects, "explain", "ds/agent", *rules)
    assert result["replicas"]["desired"] == 1
    assert "TolerationMismatch" not in [each["code"] for each in result["findings"]]


@pytest.mark.parametrize(("is_ready", "broken"), [(True, []), (False, ["default/web"])])
def test_preemption_counts_only_a_budgets_ready_pods(is_ready, broken):
    cluster = running(node("a"), workload("ReplicaSet", "web", cpu="2", replicas=2))
    for each in items(cluster, "Pod")[:1]:
        each["spec"]["priority"] = 2000
        each["status"]["conditions"] = [{"type": "Ready", "status": str(is_ready)}]
    result = explain([cluster, budget("web", minAvailable=1), pod("urgent", cpu="2", priority=9)], "urgent")
    assert result.preemption.broken_budgets == broken


@pytest.mark.parametrize("change", ["drain", "outage"])
def test_the_next_step_does_not_undo_the_change(change):
    cluster = running(*nodes("ab"), workload("Deployment", "web", cpu="3", replicas=2))
    [problem] = simulate([cluster], **{change: "a"}).verdict.problems
    assert problem.next_step.startswith("add 1 main node like b")


def test_every_limit_ranges_defaults_come_before_any_check():
    limits = [{"type": "Pod", "max": {"cpu": "3"}}, {"type": "Container", "default": {"cpu": "1"}}]
    ranges = [
        resource("v1", "LimitRange", name, "default", spec={"limits": [each]})
        for name, each in zip("ab", limits, strict=True)
    ]
    assert simulate([node("a"), *ranges, workload("Deployment", "web")]).verdict.passes


def test_reading_a_file_makes_no_pods():
    web = workload("Deployment", "web", replicas=3)
    store = Snapshot.from_objects([node("a"), web]).given.store
    assert [(each["kind"], store.source(each)) for each in store if each["kind"] != "Namespace"] == [
        ("Node", Source.DESCRIBED),
        ("Deployment", Source.FILE),
    ]


def test_the_page_counts_as_many_pending_pods_as_the_triage(tmp_path):
    objects = [node("a"), workload("StatefulSet", "db", cpu="3", replicas=4)]
    page = json.loads(ask(Snapshot.from_objects(objects), "/api/v1/cluster").text)
    findings = answer(tmp_path, objects, "explain", "-A")["findings"]
    assert (
        page["pendingCount"] == sum(each["count"] for each in findings if each["stage"] == "unscheduled") == 1
    )


def test_a_failure_that_depends_on_ties_is_not_missed(tmp_path):
    db = workload("StatefulSet", "db", cpu="1500m", replicas=2)
    objects = [node("a", cpu="2"), node("b", cpu="2"), node("c"), pod("big", cpu="3"), db]
    assert simulate(objects).verdict.outcome == "mayFail"
    triage = answer(tmp_path, objects, "explain", "-A")
    assert [each["name"] for each in triage["findings"]] == ["big"]
    assert "depends on ties and timing" in triage["verdict"]


def test_added_nodes_come_with_a_caution_if_others_may_take_them():
    cluster = [node("a"), pod("old", cpu="3", nodeName="a"), pod("mine", cpu="3")]
    for other, is_rival in [(pod("other", cpu="3"), True), (pod("other", cpu="30"), False)]:
        [fix] = [each for each in explain([*cluster, other], "mine").fixes if each.added_nodes]
        assert any("Pods of other may take" in each for each in fix.cautions) == is_rival


def test_losing_the_last_node_has_a_cause_of_its_own():
    cluster = running(node("a"), workload("Deployment", "web"))
    assert [each.code for each in simulate([cluster], remove_nodes="a").verdict.problems] == ["NoNodes"]


def test_a_pod_that_a_rollout_deletes_does_not_pass_for_pending():
    web = workload("Deployment", "web", cpu="9")
    pods = simulate([running(node("a"), web), workload("Deployment", "web")]).to_list()["items"]
    assert sorted(("deletionTimestamp" in each["metadata"], "nodeName" in each["spec"]) for each in pods) == [
        (False, True),
        (True, False),
    ]


def test_a_stall_that_a_drain_frees_by_accident_keeps_its_own_cause():
    cluster = running(node("a"), pod("bare", cpu="2"), workload("DaemonSet", "agent"))
    [problem] = simulate(
        [cluster, workload("DaemonSet", "agent", cpu="3")], drain="a", force=True
    ).verdict.problems
    assert (problem.name, problem.code) == ("agent", "StallsEarlier")
    assert "Insufficient cpu" in problem.cause
