"""The release itself on real nodes: its metrics, the loss of its leader, and an upgrade."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from e2e.chart.release import CHART
from e2e.kind.cluster import PATIENCE, RELEASE, RELEASE_NAMESPACE, name, summary, until

pytestmark = pytest.mark.timeout(3 * PATIENCE)


def metric(kind, replica, metric_name, **labels):
    """The API server's proxy calls the pod's own address from another node, as Prometheus would."""
    port = replica["spec"]["containers"][0]["ports"][0]["containerPort"]
    text = kind.call("GET", f"{kind.path(replica)}:{port}/proxy/metrics")
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return sum(
        each.value for each in samples if each.name == metric_name and labels.items() <= each.labels.items()
    )


def test_the_metrics_name_the_leader_and_count_a_bind(kind):
    leader, standby = kind.replicas()
    assert [metric(kind, each, "leader_election_master_status") for each in (leader, standby)] == [1, 0]
    assert metric(kind, leader, "scheduler_cache_size", type="nodes") == len(kind.list("Node"))
    assert "# TYPE" in kind.call(
        "GET", kind.path(f"Service/{RELEASE_NAMESPACE}/{RELEASE}:metrics", "proxy/metrics")
    )
    before = metric(kind, leader, "scheduler_schedule_attempts_total", result="scheduled")

    kind.run_pod("web")

    assert metric(kind, leader, "scheduler_schedule_attempts_total", result="scheduled") == before + 1


def test_the_standby_takes_over_from_a_deleted_leader(kind):
    leader, standby = kind.replicas()

    kind.delete(leader, force=False)

    states = (each["status"]["containerStatuses"][0]["state"] for each in kind.follow(leader, PATIENCE))
    # Process 1 ignores a SIGTERM that it does not handle, and the kubelet would then kill it.
    assert next(each["terminated"] for each in states if "terminated" in each)["exitCode"] == 0
    web = kind.run_pod("web")
    assert summary(web)["node"] == web["spec"]["nodeName"]
    successor, _ = kind.replicas()
    assert name(successor) == name(standby)
    assert successor["status"]["containerStatuses"] == standby["status"]["containerStatuses"]


def test_an_upgrade_replaces_the_replicas_and_changes_the_policy(kind, request):
    def helm(verb, *arguments):
        return kind.command("helm", verb, RELEASE, *arguments, f"--namespace={RELEASE_NAMESPACE}")

    old = set(map(name, kind.replicas()))
    first = kind.run_pod("first", 0.4)

    helm("upgrade", CHART, "--reuse-values", "--set=compact=true")
    request.addfinalizer(lambda: helm("rollback", "--wait", f"--timeout={PATIENCE}s"))

    kind.run_pod("meanwhile")
    until(lambda: old.isdisjoint(map(name, kind.replicas())), "new replicas")
    packed = kind.run_pod("packed", 0.4)
    assert summary(packed)["revision"] != summary(first)["revision"]
    assert packed["spec"]["nodeName"] == first["spec"]["nodeName"]
