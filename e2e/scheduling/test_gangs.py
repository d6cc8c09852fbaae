"""Groups of pods on a real API server."""

import json
import random
import signal
from collections import Counter

import pytest

from debug_scheduler.annotations import keys
from e2e.harness import node, pod, wait_for
from e2e.kube.support import custom_kind
from e2e.proxy import FaultProxy
from e2e.web.support import Command
from tests.builders.objects import scheduled_condition
from tests.builders.queues import GROUP, members, pod_group

ELECTION = {"leaderElect": True, "leaseDuration": "3s", "renewDeadline": "2s", "retryPeriod": "500ms"}
# Slow enough for a leader to die in the middle of a group.
CONFIG = {"leaderElection": ELECTION, "clientConnection": {"qps": 20, "burst": 2}, "podMaxBackoffSeconds": 1}


def with_groups(cluster):
    custom_kind(cluster, "scheduling.x-k8s.io/v1alpha1", "PodGroup")


def placed(cluster):
    pods = cluster.list("Pod", labelSelector=GROUP)
    return Counter(each["metadata"]["labels"][GROUP] for each in pods if each["spec"].get("nodeName"))


def test_a_crd_that_comes_later_is_noticed_and_each_member_is_told(own_cluster, start_scheduler):
    cluster, scheduler = own_cluster, start_scheduler()
    with_groups(cluster)
    wait_for(lambda: "podgroups" in scheduler.logs())
    cluster.create_all([node("a"), node("b"), pod_group("train", 3)])
    for each in cluster.create_all(members("train", 3)):
        told = cluster.wait_for(
            each, lambda live: "2 fit" in (scheduled_condition(live) or {}).get("message", "")
        )
        assert "Insufficient cpu" in scheduled_condition(told)["message"]
        assert "2 fit" in json.dumps(
            {k: v for k, v in told["metadata"]["annotations"].items() if keys.is_result(k)}
        )
    cluster.delete(cluster.wait_bound(cluster.create(pod("other", cpu="3"))))
    cluster.create(node("c"))
    wait_for(lambda: placed(cluster)["train"] == 3)


def test_the_page_does_not_explain_a_member_alone(own_cluster):
    with_groups(own_cluster)
    *_, member = own_cluster.create_all([node("a"), node("b"), pod_group("train", 3), *members("train", 3)])
    with Command("ui", "--kubeconfig", own_cluster.kubeconfig) as site:
        answer = site.json(f"/api/v1/pods/default/{member['metadata']['name']}/explanation")
    assert "needs 3 pods" in answer["verdict"]


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 7))])
def test_competing_groups_with_failed_binds_and_a_killed_leader(own_cluster, start_scheduler, seed):
    cluster, chance, room = own_cluster, random.Random(seed), 24
    sizes = {f"g{n}": chance.randint(3, 9) for n in range(9)}
    pods = [each for name, size in sizes.items() for each in members(name, size, cpu="1")]
    chance.shuffle(pods)
    with_groups(cluster)
    cluster.create_all(
        [*(node(f"n{n}") for n in range(room // 4)), *(pod_group(*each) for each in sizes.items())]
    )

    def is_settled():
        counts = placed(cluster)
        free = room - counts.total()
        return all(counts[name] == size or (not counts[name] and size > free) for name, size in sizes.items())

    with FaultProxy(cluster.control_plane) as proxy:
        for each in chance.sample(pods, len(pods) // 4):
            proxy.inject(f"POST .*/{each['metadata']['name']}/binding", 500, times=chance.randint(1, 6))
        leader = start_scheduler(CONFIG, kubeconfig=proxy.kubeconfig)
        wait_for(lambda: leader.metric("leader_election_master_status") == 1)
        start_scheduler(CONFIG, kubeconfig=proxy.kubeconfig)
        cluster.create_all(pods)
        wait_for(lambda: any(0 < count < sizes[name] for name, count in placed(cluster).items()))
        leader.send_signal(signal.SIGKILL)
        while sizes:  # Each group that ends lets others in, until all have run.
            wait_for(is_settled, f"whole groups, and not {placed(cluster)} of {sizes}", 90)
            for name in list(placed(cluster)):
                del sizes[name]
                for each in cluster.list("Pod", labelSelector=f"{GROUP}={name}"):
                    cluster.delete(each)
