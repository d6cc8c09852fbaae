"""What we add to one node's pods stays inside its budget."""

from collections import Counter

from debug_scheduler.annotations.rendering import size_of
from e2e.faults.support import annotations_of, summary_of
from e2e.harness import node, pod, wait_for
from e2e.harness.client import in_parallel

LIMITED = "debug_scheduler_nodes_over_annotation_budget"


def run_to_completion(cluster, pods):
    cluster.create_all(pods)
    wait_for(lambda: not cluster.list("Pod", fieldSelector="spec.nodeName="))
    in_parallel(lambda each: cluster.patch(each, {"status": {"phase": "Succeeded"}}, "status"), pods)


def test_400_finished_pods_on_one_node_of_50_with_a_restart_halfway(cluster, start_scheduler):
    names = [f"ip-10-0-{i}-100.ec2.internal" for i in range(50)]
    cluster.create_all(node(name) for name in names)
    # A preference, not a selector, so that all 50 nodes are scored and each result is as large as it gets.
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": names[:1]}]}
    rules = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]}
    for half in range(2):
        scheduler = start_scheduler()
        for batch in range(2):
            jobs = [pod(f"job-{half}-{batch}-{i}", affinity={"nodeAffinity": rules}) for i in range(100)]
            run_to_completion(cluster, jobs)
            wait_for(lambda s=scheduler: s.metric("scheduler_cache_size", type="pods") == 0)
        if half == 0:
            scheduler.stop()
    there = cluster.list("Pod", fieldSelector=f"spec.nodeName={names[0]}")
    total = sum(size_of(annotations_of(each)) for each in there)
    details = Counter((summary_of(each)["detail"], summary_of(each).get("limitedBy")) for each in there)
    print(f"{total / 2**20:.2f} MiB: {details}")
    assert len(there) == 400
    assert total < 6 * 2**20
    assert details.keys() == {("full", None), ("compact", "nodeBudget"), ("summary", "nodeBudget")}
    assert (scheduler.metric(LIMITED), scheduler.metric(LIMITED, detail="summary")) == (1, 1)
    elsewhere = cluster.create(pod("elsewhere", nodeSelector={"kubernetes.io/hostname": names[1]}))
    assert summary_of(cluster.wait_bound(elsewhere))["detail"] == "full"


def test_a_full_node_gets_nothing_until_its_pods_are_deleted(cluster, start_scheduler):
    scheduler = start_scheduler(flags=["--node-kib=16"])
    pods = cluster.create_all(pod(f"p{i}") for i in range(40))
    for each in pods:  # They arrive with the results of a failure, which must not reach the node either.
        cluster.wait_decided(each)
    cluster.create(node("n"))
    sizes = [size_of(annotations_of(cluster.wait_bound(each))) for each in pods]
    assert 0 in sizes
    assert 12 * 1024 < sum(sizes) <= 16 * 1024
    for each in pods:
        cluster.delete(each)
    wait_for(lambda: scheduler.metric(LIMITED) == 0)
    assert summary_of(cluster.wait_bound(cluster.create(pod("fresh"))))["detail"] == "full"
