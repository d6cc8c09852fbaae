"""A pod in a namespace that enforces Pod Security learns of no other node."""

import json
import subprocess
import sys

from e2e.faults.support import summary_of
from e2e.harness import node, pod, resource, wait_for

NODES = [f"node-{i}.internal" for i in range(6)]


def test_only_the_pods_own_node_is_named_until_the_namespace_is_labelled(cluster, start_scheduler):
    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    team = cluster.create(resource("v1", "Namespace", "team", meta={"labels": labels}))
    cluster.create_all(map(node, NODES))
    start_scheduler()
    made = []

    def nodes_learnt(namespace, cpu="1m"):
        made.append(cluster.wait_decided(cluster.create(pod(f"p{len(made)}", cpu=cpu, namespace=namespace))))
        return sum(name in json.dumps(made[-1]) for name in NODES)

    assert [nodes_learnt("team"), nodes_learnt("team", "9"), nodes_learnt("default")] == [1, 0, 6]
    assert summary_of(made[1])["reasons"] == {"Insufficient:cpu": 6}
    command = [sys.executable, "-m", "debug_scheduler", "explain", "p0", "-n", "team"]
    told = subprocess.check_output([*command, f"--kubeconfig={cluster.kubeconfig}"], text=True)
    assert "debug-scheduler/show-all-nodes=true" in told
    assert "only node" not in told
    cluster.patch(team, {"metadata": {"labels": {"debug-scheduler/show-all-nodes": "true"}}})
    wait_for(lambda: nodes_learnt("team") == 6)
