"""Two replicas and 1,000 pods, through every fault in turn."""

import signal
from collections import Counter

import pytest

from debug_scheduler.annotations import keys
from e2e.harness import node, pod, wait_for
from e2e.proxy import FaultProxy

CONFIG = {
    "leaderElection": {
        "leaderElect": True,
        "leaseDuration": "5s",
        "renewDeadline": "4s",
        "retryPeriod": "1s",
    },
    "clientConnection": {"qps": 40, "burst": 5},  # Slow enough for each fault to meet binds in flight.
}
NODES, ROOM, PODS = 30, 30, 1000


def leads(replica):
    return replica.metric("leader_election_master_status") == 1


def bound_by(replica):
    return replica.metric("scheduler_schedule_attempts_total", result="scheduled")


def keeps_binding(*replicas):
    """Waits until one of them has bound some more pods, and returns it."""
    before = {replica: bound_by(replica) for replica in replicas}
    return wait_for(lambda: next((r for r in replicas if bound_by(r) >= before[r] + 5), None), "binds", 200)


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_no_fault_loses_a_pod_or_overcommits_a_node(own_cluster, start_scheduler):
    cluster = own_cluster
    cluster.create_all([node(f"n{i}", cpu=str(ROOM)) for i in range(NODES)])
    with FaultProxy(cluster.control_plane) as proxy:

        def replica():
            return start_scheduler(CONFIG, kubeconfig=proxy.kubeconfig)

        def more_pods(batch):
            cluster.create_all([pod(f"p{batch}-{i}", cpu="1") for i in range(PODS // 5)])

        killed, frozen = replica(), replica()
        more_pods(0)
        assert keeps_binding(killed, frozen) is killed
        assert frozen.metric("scheduler_cache_size", type="nodes") == NODES  # A standby is warm.
        killed.send_signal(signal.SIGKILL)
        third = replica()
        more_pods(1)
        if keeps_binding(frozen, third) is third:
            frozen, third = third, frozen

        frozen.send_signal(signal.SIGSTOP)
        more_pods(2)
        keeps_binding(third)
        frozen.send_signal(signal.SIGCONT)
        assert not leads(frozen)

        cluster.control_plane.restart_api_server()
        more_pods(3)
        keeps_binding(frozen, third)

        proxy.expire_watch("/pods", times=4)
        proxy.cut()
        more_pods(4)
        keeps_binding(frozen, third)
        proxy.stall()

        def is_settled():
            pending = cluster.list("Pod", fieldSelector="spec.nodeName=")
            return len(pending) <= PODS - NODES * ROOM and all(
                "annotations" in p["metadata"] for p in pending
            )

        wait_for(is_settled, "every pod to be decided", 300)
        pods = cluster.list("Pod")
        placed = Counter(live["spec"].get("nodeName") for live in pods)
        assert placed == {None: PODS - NODES * ROOM, **{f"n{i}": ROOM for i in range(NODES)}}
        for live in pods:
            assert live["metadata"]["annotations"][keys.SELECTED_NODE] == live["spec"].get("nodeName", "")

        def cache_of(each):
            sizes = [each.metric("scheduler_cache_size", type=t) for t in ("nodes", "pods", "assumed_pods")]
            return [*sizes, each.metric("scheduler_pending_pods")]

        wait_for(
            lambda: all(cache_of(r) == [NODES, NODES * ROOM, 0, placed[None]] for r in (frozen, third)),
            timeout=200,
        )
        # The counts agree; so do the contents, if each freed place is refilled exactly once.
        for name in {
            live["spec"].get("nodeName"): live["metadata"]["name"]
            for live in pods
            if "nodeName" in live["spec"]
        }.values():
            cluster.delete(f"Pod/{name}")
        wait_for(
            lambda: len(cluster.list("Pod", fieldSelector="spec.nodeName=")) <= placed[None] - NODES,
            timeout=200,
        )
        assert set(
            Counter(
                p["spec"]["nodeName"] for p in cluster.list("Pod", fieldSelector="spec.nodeName!=")
            ).values()
        ) == {ROOM}


def test_sigterm_hands_the_lease_over(cluster, start_scheduler):
    """The Lease would last an hour, so only its release can let the standby in."""
    config = {"leaderElection": {"leaderElect": True, "leaseDuration": "1h"}}
    cluster.create(node("n"))
    leader = start_scheduler(config)
    wait_for(lambda: leads(leader))
    standby = start_scheduler(config)
    cluster.wait_bound(cluster.create(pod("first")))
    assert leader.stop(signal.SIGTERM) == 0
    cluster.wait_bound(cluster.create(pod("second")))
    assert wait_for(lambda: bound_by(standby)) == 1
