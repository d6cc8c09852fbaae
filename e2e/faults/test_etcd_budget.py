"""What our annotations take in etcd stays inside its budget."""

import json

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.rendering import size_of
from e2e.faults.support import annotations_of, summary_of
from e2e.harness import node, pod, wait_for
from e2e.harness.client import in_parallel

MIB = 1 << 20
USED, LIMITED = "debug_scheduler_etcd_budget_used_bytes", "debug_scheduler_annotations_limited_total"


def held(cluster):
    return sum(size_of(annotations_of(each)) for each in cluster.list("Pod"))


def test_results_shrink_as_the_ten_minutes_fill_and_failures_come_first(cluster, start_scheduler):
    cluster.create_all(node(f"node-{i}") for i in range(20))
    scheduler, details = start_scheduler(flags=["--etcd-mib=1"]), []
    while "none" not in details:
        live = cluster.wait_bound(cluster.create(pod(f"p{len(details)}")))
        details.append(summary_of(live)["detail"] if annotations_of(live) else "none")
        assert details[-1] in ("full", "none") or summary_of(live)["limitedBy"] == "etcdBudget"
    assert list(dict.fromkeys(details)) == ["full", "compact", "summary", "none"]
    assert (
        summary_of(cluster.wait_decided(cluster.create(pod("stuck", cpu="9"))))["outcome"] == "unschedulable"
    )
    assert 8 * held(cluster) <= MIB
    assert scheduler.metric(LIMITED, limit="etcdBudget", detail="none") == 1
    wait_for(lambda: scheduler.metric(USED, account="recent") == 8 * held(cluster))


def test_pending_and_finished_pods_stay_within_it_across_restarts(cluster, start_scheduler):
    def age(live):
        """Makes the results older than ten minutes, so that only what pods hold limits the next ones."""
        if annotations_of(live):
            summary = json.dumps(summary_of(live) | {"time": "2020-01-01T00:00:00Z"}, separators=(",", ":"))
            phase = {"phase": "Succeeded"} if live["spec"].get("nodeName") else {}
            cluster.patch(
                live, {"metadata": {"annotations": {keys.SUMMARY: summary}}, "status": phase}, "status"
            )

    cluster.create_all(node(f"node-{i}") for i in range(20))
    sizes = [0]
    for turn in range(10):
        made = cluster.create_all(pod(f"p{turn}-{i}", cpu="9" if i % 2 else "1m") for i in range(30))
        scheduler = start_scheduler(flags=["--etcd-mib=1"])
        decided = [cluster.wait_decided(each) for each in made]
        wait_for(lambda s=scheduler: s.metric(USED, account="held") == held(cluster))
        scheduler.stop()
        sizes.append(held(cluster))
        in_parallel(age, decided)
    assert 0.9 * MIB < sizes[-1] <= MIB
    assert sizes[-1] - sizes[-2] < sizes[1] / 4
