"""The chart's history, with and without the scheduler, under its own ServiceAccount."""

from functools import partial

import pytest

from debug_scheduler.model import kinds
from e2e.chart.kubelet import Container
from e2e.chart.release import Release, only
from e2e.harness import node, pod, resource, wait_for
from e2e.history.support import asked
from tests.builders.manifests import run

ON = {"history": {"enabled": True}}


def test_it_only_reads_and_shares_nothing_with_the_scheduler():
    objects = Release().render(**ON, networkPolicy={"enabled": True})
    rules = [
        *only(objects, "ClusterRole", "history:kube-system")["rules"],
        *only(objects, "Role", "history")["rules"],
    ]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}
    watched = {
        (rule["apiGroups"][0], name)
        for rule in rules
        for name in rule["resources"]
        if "watch" in rule["verbs"]
    }
    assert watched == {(kind.group, kind.plural) for kind in kinds.BY_NAME.values()}
    assert all(rule.get("resourceNames") for rule in rules if "configmaps" in rule["resources"])
    template = only(objects, "Deployment", "history")["spec"]["template"]
    assert not only(objects, "Service")["spec"]["selector"].items() <= template["metadata"]["labels"].items()
    assert "priorityClassName" not in template["spec"]
    assert [each for each in objects if "history" not in each["metadata"]["name"]] == Release().render(
        networkPolicy={"enabled": True}
    )


@pytest.mark.parametrize("with_scheduler", [False, True])
def test_the_command_reaches_it(own_cluster, start_pod, tmp_path, with_scheduler):
    cluster, restricted = own_cluster, {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.create_all([resource("v1", "Namespace", "tools", meta={"labels": restricted}), node("a")])
    notes = Release(namespace="tools", kubeconfig=cluster.kubeconfig).install(
        enabled=with_scheduler, compact=True, **ON
    )
    assert "port-forward deployment/debug-scheduler-history" in notes
    assert len(cluster.list("Deployment")) == 1 + with_scheduler
    template = cluster.get("Deployment/tools/debug-scheduler-history")["spec"]["template"]
    admitted = resource("v1", "Pod", "check", "tools", spec=template["spec"])
    cluster.call("POST", "/api/v1/namespaces/tools/pods?dryRun=All", admitted)
    page, recorder = (
        start_pod(
            cluster, "tools", "debug-scheduler-history", runtime=partial(Container, index=i, claims=tmp_path)
        )
        for i in (1, 0)
    )
    wait_for(lambda: "Ctrl-C" in page.logs())
    cluster.create(pod("late", cpu="64", schedulerName="default-scheduler"))
    url = ("--scheduler-url", f"http://127.0.0.1:{page.ui_port}")
    wait_for(lambda: run("explain", "default/late", *url).exit_code == 1)
    assert asked("waits", *url)["workloads"][0]["name"] == "late"
    snapshot = asked("snapshot", "-f", tmp_path / "history.db")
    assert "unseen" not in snapshot, recorder.logs()
    assert ("MostAllocated" in str(snapshot.get("schedulerConfig"))) == with_scheduler
