"""Which changes bring a Pending pod another attempt, on a real API server."""

from e2e.harness import node, pod, resource
from tests.driver import apart


def test_a_departure_from_another_node_lets_a_preemption_go_ahead(cluster, start_scheduler):
    cluster.create(resource("scheduling.k8s.io/v1", "PriorityClass", "wakes", value=100))
    for name, cpu in (("big", "4"), ("small", "1")):
        cluster.create(node(name, cpu=cpu, labels={"zone": "a"}))
    cluster.create(pod("filler", cpu="4", nodeName="big", terminationGracePeriodSeconds=0))
    rival = cluster.create(
        pod("rival", labels={"app": "db"}, nodeName="small", terminationGracePeriodSeconds=0)
    )
    start_scheduler()
    pending = pod("p", cpu="2", priorityClassName="wakes", affinity=apart("db", "zone"))
    failed = cluster.wait_decided(cluster.create(pending))
    assert "nominatedNodeName" not in failed["status"]

    cluster.delete(rival)
    assert cluster.wait_bound(failed)["spec"]["nodeName"] == "big"
