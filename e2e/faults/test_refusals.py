"""A refused annotation costs only the annotation, and a refused pod holds up no other."""

import pytest

from debug_scheduler.annotations import keys
from e2e.faults.support import annotations_of, broken_webhook, events_of, policy, summary_of
from e2e.harness import node, pod, resource, scheduled_condition, wait_for

HIGH = resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=10)
ERRORS = "debug_scheduler_write_errors_total"


def values_up_to(size):
    return f"!has(object.metadata.annotations) || object.metadata.annotations.all(k, size(object.metadata.annotations[k]) <= {size})"  # noqa: E501


@pytest.mark.parametrize(("size", "detail"), [(8000, "compact"), (700, "summary"), (10, None)])
def test_the_condition_the_event_the_eviction_and_the_bind_go_ahead(cluster, start_scheduler, size, detail):
    others = [node(f"cordoned-node-number-{i}", unschedulable=True) for i in range(100)]
    cluster.create_all([HIGH, node("n", cpu="1"), *others])
    scheduler = start_scheduler()
    filler = cluster.wait_bound(cluster.create(pod("filler", cpu="1")))  # Its results break the policy.
    assert summary_of(filler)["detail"] == "full"
    with policy(cluster, ["status", "binding"], values_up_to(size)):
        cluster.create_all([pod("large", cpu="8"), pod("urgent", cpu="1", priorityClassName="high")])
        large = cluster.wait_decided("Pod/large")
        assert scheduled_condition(large)["reason"] == "Unschedulable"
        assert wait_for(lambda: events_of(cluster, "large", "FailedScheduling"))
        assert cluster.wait_decided("Pod/urgent")["status"]["nominatedNodeName"] == "n"
        cluster.wait_for(filler, lambda live: "deletionTimestamp" in live["metadata"])
        cluster.delete(filler)
        for live in (large, cluster.wait_bound("Pod/urgent")):
            if detail is None:
                assert annotations_of(live) == {}
            else:
                assert (summary_of(live)["detail"], summary_of(live)["limitedBy"]) == (detail, "refusal")
    assert scheduler.metric(ERRORS, operation="annotations") >= 2
    assert scheduler.metric(ERRORS) == scheduler.metric(ERRORS, operation="annotations")


def test_a_bare_bind_leaves_no_results_of_an_earlier_failure(cluster, start_scheduler):
    start_scheduler()
    assert keys.SUMMARY in annotations_of(cluster.wait_decided(cluster.create(pod("early"))))
    with policy(cluster, ["binding"], "!has(object.metadata.annotations)"):
        cluster.create(node("n"))
        assert annotations_of(cluster.wait_bound("Pod/early")) == {}


def test_a_bind_brings_nothing_for_which_the_kubelet_would_be_refused(cluster, proxy, start_scheduler):
    cluster.create_all(node(f"node-{i}") for i in range(30))
    with policy(cluster, ["status"], values_up_to(8000)):
        start_scheduler(kubeconfig=proxy.kubeconfig)
        for each in cluster.create_all(pod(f"p{i}") for i in range(40)):
            summary = summary_of(cluster.wait_bound(each))
            assert (summary["detail"], summary["limitedBy"]) == ("compact", "refusal")
            assert cluster.patch(each, {"status": {"phase": "Running"}}, "status")
    assert 3 <= proxy.count("status.dryRun") < 20  # The answers are remembered.


def test_a_pod_at_the_size_limit_of_etcd(cluster, start_scheduler):
    def heavy(name, cpu):
        manifest = pod(name, cpu=cpu)
        manifest["spec"]["containers"][0]["args"] = ["x" * (1536 * 1024 - 4000)]
        return manifest

    cluster.create_all([node(f"node-{i}") for i in range(30)])
    start_scheduler()
    cluster.create_all([heavy("fits", "1"), heavy("stuck", "8")])
    assert summary_of(cluster.wait_bound("Pod/fits"))["limitedBy"] == "refusal"
    assert summary_of(cluster.wait_decided("Pod/stuck"))["limitedBy"] == "refusal"


def test_evictions_go_ahead_when_even_the_bare_condition_is_refused(cluster, start_scheduler):
    cluster.create_all([HIGH, node("n", cpu="1"), pod("filler", cpu="1", nodeName="n")])
    start_scheduler()
    with broken_webhook(cluster, "status", hangs=False):
        cluster.create(pod("team-0", cpu="1", priorityClassName="high"))
        cluster.delete(cluster.wait_for("Pod/filler", lambda live: "deletionTimestamp" in live["metadata"]))
        assert wait_for(lambda: events_of(cluster, "team-0", "FailedScheduling"))
        cluster.wait_bound("Pod/team-0")


@pytest.mark.parametrize("hangs", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_failing_binds_of_high_priority_starve_nobody(cluster, start_scheduler, hangs):
    cluster.create_all([HIGH, node("a"), node("b")])
    team = [pod(f"team-{i}", priorityClassName="high") for i in range(60)]
    # The rate limit could not serve all these retries, even if it served nothing else.
    config = {"clientConnection": {"qps": 50, "burst": 50}, "podMaxBackoffSeconds": 1}
    with broken_webhook(cluster, "binding", hangs=hangs):
        cluster.create_all(team)
        scheduler = start_scheduler(config)
        wait_for(lambda: scheduler.metric(ERRORS, operation="bind") > len(team))
        cluster.wait_bound(cluster.create(pod("plain")))
        assert "failed calling webhook" in scheduled_condition(cluster.wait_decided("Pod/team-0"))["message"]
    for member in team:
        cluster.wait_bound(member)
