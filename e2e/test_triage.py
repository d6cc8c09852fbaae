"""Triage and workloads, on what the real controllers and the real API server make of them."""

import json

from debug_scheduler import Snapshot
from debug_scheduler.model import kinds
from e2e.harness.client import wait_for
from e2e.kube.support import limited_kubeconfig
from tests.builders.manifests import names, node, pod, resource, run, workload
from tests.builders.objects import SCHEDULER_NAME
from tests.explanation.triage.clusters import quota, rows
from tests.explanation.triage.test_refusals import CASES

OURS = {"schedulerName": SCHEDULER_NAME}


def asked(*arguments):
    return json.loads(run("explain", *arguments, "-o", "json").stdout)


def in_namespace(namespace, manifest):
    if manifest["kind"] == "Namespace":
        return manifest | {"metadata": manifest["metadata"] | {"name": namespace}}
    return manifest | {"metadata": manifest["metadata"] | {"namespace": namespace}}


def test_the_api_server_refuses_the_pods_that_are_worked_out_to_be_refused(full_cluster, tmp_path):
    # This API server runs without the admission of accounts.
    cases = {f"case-{n}": case for n, case in enumerate(CASES) if "serviceAccountName" not in case[1]}
    cases = {name: case for name, case in cases.items() if "activeDeadlineSeconds" not in case[1]}
    for name, (others, *_) in cases.items():
        home = (
            [] if any(each["kind"] == "Namespace" for each in others) else [resource("v1", "Namespace", name)]
        )
        for each in (*home, *others):
            full_cluster.create(in_namespace(name, each))
    wait_for(lambda: all(each["status"].get("used") for each in full_cluster.list("ResourceQuota")))
    for name, (_, template, *_) in cases.items():
        full_cluster.create(in_namespace(name, workload("Deployment", "web", replicas=3, template=template)))

    def has_settled():
        statuses = {each["metadata"]["namespace"]: each["status"] for each in full_cluster.list("ReplicaSet")}
        return all(
            name in statuses
            and statuses[name]["replicas"] == 3 - refused
            and ("conditions" in statuses[name]) == bool(refused)
            for name, (_, _, refused, _) in cases.items()
        )

    wait_for(has_settled)
    saved = tmp_path / "cluster.json"
    run("snapshot", saved, "--kubeconfig", full_cluster.kubeconfig)
    for source in (["--kubeconfig", full_cluster.kubeconfig], ["-f", saved]):
        found = {
            each["namespace"]: each
            for each in asked("-A", *source)["findings"]
            if each["stage"] == "uncreated"
        }
        assert {name: each["count"] for name, each in found.items()} == {
            name: refused for name, (_, _, refused, _) in cases.items() if refused
        }
        assert not {each["code"] for each in found.values()} & {"NotCreated", "FailedCreate"}


def test_it_agrees_with_the_controllers_about_what_they_wait_for(full_cluster, start_scheduler):
    start_scheduler()
    taint = {"key": "gpu", "value": "true", "effect": "NoSchedule"}
    objects = [
        node("a", cpu="5"),
        node("gpu", taints=[taint]),
        workload("StatefulSet", "db", cpu="9", replicas=3, template=OURS),
        workload("DaemonSet", "agent", cpu="0", template=OURS | {"tolerations": [taint | {"value": "yes"}]}),
        workload("Deployment", "web", cpu="2", replicas=2, template=OURS),
    ]
    full_cluster.create_all(objects)
    full_cluster.wait_for(objects[-1], lambda web: web["status"].get("availableReplicas") == 2)
    full_cluster.patch(objects[-1], {"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}})
    live = ("--kubeconfig", full_cluster.kubeconfig)

    def stuck():
        return sorted((each["name"], each["stage"], each["count"]) for each in asked("-A", *live)["findings"])

    expected = [("agent", "uncreated", 1), ("db", "unscheduled", 1), ("web", "unscheduled", 1)]
    wait_for(lambda: stuck() == expected)
    assert sorted(rows(objects)) == expected[:2]
    assert "Rollout: 1 new pod of 2 (0 ready), and 2 old." in asked("deploy/web", *live)["facts"]
    assert "2 later pods will not be created until db-0" in asked("sts/db", *live)["facts"][0]


def test_a_snapshot_keeps_context_and_is_quiet_without_it(cluster, tmp_path):
    about = {"kind": "Pod", "namespace": "default", "name": "web"}
    cluster.create_all(
        [
            pod("web"),
            quota({"pods": "9"}, scopes=["Terminating"]),
            *(resource("coordination.k8s.io/v1", "Lease", "a", ns) for ns in ("default", "kube-node-lease")),
            resource(
                "v1", "Event", "kept", "default", involvedObject=about, type="Warning", reason="FailedMount"
            ),
            resource("v1", "Event", "idle", "default", involvedObject=about, type="Normal", reason="Pulled"),
        ]
    )
    run("snapshot", tmp_path / "all.json", "--kubeconfig", cluster.kubeconfig)
    whole = Snapshot.from_files(tmp_path / "all.json")
    assert ("kept" in names(whole.all("Event")), "idle" in names(whole.all("Event"))) == (True, False)
    assert (whole.warnings, names(whole.all("ResourceQuota"))) == ((), ["compute"])
    assert (bool(whole.get("Lease", "a")), whole.get("Lease", "a", "kube-node-lease")) == (True, None)

    rule = {"apiGroups": ["*"], "verbs": ["list"], "resources": [kind.plural for kind in kinds.DECIDING]}
    kubeconfig = limited_kubeconfig(cluster, tmp_path / "kubeconfig", rule)
    assert "Warning" not in run("snapshot", tmp_path / "some.json", "--kubeconfig", kubeconfig).stderr
    some = Snapshot.from_files(tmp_path / "some.json")
    assert (some.unseen, some.given.store.has_all(kinds.EVENT, "default")) == ((), False)
