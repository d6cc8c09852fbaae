"""Offline commands answer for our own pods with the policy that the cluster's release runs."""

import json

from e2e.chart.release import Release
from e2e.harness import node, pod
from tests.builders.manifests import run

HEAD = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"


def test_the_values_and_then_an_applied_policy_decide_for_our_pods_alone(own_cluster, tmp_path):
    cluster, snapshot = own_cluster, tmp_path / "cluster.json"
    live = ("--kubeconfig", cluster.kubeconfig)
    cluster.create_all(
        [
            node("busy"),
            node("idle"),
            pod("old", cpu="2", memory="8Gi", nodeName="busy", schedulerName="other"),
        ]
    )

    def placed(scheduler_name, *source, **spec):
        new = pod("new", cpu="1", memory="4Gi", schedulerName=scheduler_name, **spec)
        result = run("simulate", *(source or live), "-f-", "-ojson", stdin=json.dumps(new))
        pods = {each["metadata"]["name"]: each for each in json.loads(result.stdout)["items"]}
        return pods["new"]["spec"].get("nodeName")

    release = Release("packer", "default", cluster.kubeconfig)
    assert "WARNING" not in release.install(schedulerName="packer", compact=True)
    run("snapshot", *live, snapshot)
    for source in (live, ("-f", snapshot)):
        assert (placed("packer", *source), placed("default-scheduler", *source)) == ("busy", "idle")

    (policy := tmp_path / "policy.yaml").write_text(
        HEAD
        + "profiles: [{schedulerName: packer, plugins: {multiPoint: {disabled: [{name: NodeAffinity}]}}}]"
    )
    apply = (
        "config",
        "apply",
        policy,
        *live,
        "--policy-configmap=default/packer-debug-scheduler-policy",
        "--wait=0",
    )
    cluster.create(pod("ours", nodeName="idle", schedulerName="packer"))
    assert "1 pod" in run(*apply, "--dry-run").stdout
    assert run(*apply).exit_code == 0
    nowhere = {"nodeSelector": {"no": "where"}}
    assert (placed("packer", **nowhere), placed("default-scheduler", **nowhere)) == ("idle", None)
    assert "overrides the values" in release.upgrade(schedulerName="packer", compact=True)
