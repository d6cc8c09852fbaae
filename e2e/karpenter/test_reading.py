"""Autoscalers' objects are read from a real API server. Neither autoscaler runs here."""

import json

from e2e.harness import pod, wait_for
from e2e.kube.support import custom_kind, limited_kubeconfig
from tests.builders.manifests import run, write
from tests.builders.pools import group_status, machine, node_pool


def test_pools_are_read_if_they_exist_and_may_be_listed(own_cluster, tmp_path):
    def rehearsed(kubeconfig=own_cluster.kubeconfig):
        flags = ["-f", write(tmp_path / "a.json", pod("web", cpu="1")), "--no-dry-run", "--verdict"]
        result = run("simulate", "--kubeconfig", kubeconfig, *flags)
        verdict = json.loads(result.stdout)
        return (
            verdict["outcome"],
            [each["pool"] for each in verdict["addedNodes"]],
            "nodepools" in result.output,
        )

    own_cluster.create_all([machine("a", pool="main"), pod("filler", cpu="1800m", nodeName="a")])
    own_cluster.patch("Node/a", {"spec": {"taints": None}})
    groups = [
        "",
        "apps",
        "batch",
        "policy",
        "storage.k8s.io",
        "scheduling.k8s.io",
        "node.k8s.io",
        "resource.k8s.io",
    ]
    limited = limited_kubeconfig(
        own_cluster, tmp_path / "limited", {"apiGroups": groups, "resources": ["*"], "verbs": ["list"]}
    )
    assert rehearsed() == rehearsed(limited) == ("fails", [], False)

    custom_kind(own_cluster, "karpenter.sh/v1", "NodePool", is_namespaced=False)
    own_cluster.create(node_pool("main"))
    assert rehearsed() == ("passes", ["main"], False)
    assert rehearsed(limited) == ("fails", [], True)

    own_cluster.create(node_pool("broken", limits={"cpu": "many"}))
    said = run("explain", "-A", "--kubeconfig", own_cluster.kubeconfig).stderr
    assert "NodePool broken: spec.limits.cpu" in " ".join(said.split())

    own_cluster.create(group_status(("empty", 0, 0, 1)))
    wait_for(lambda: rehearsed(limited)[:2] == ("mayFail", ["empty"]))
