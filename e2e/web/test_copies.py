"""The sandbox gives back what it was given."""

import json
import random
import re

import pytest

from e2e.harness import Client, node, pod, resource, scheduled_condition, wait_for
from e2e.rehearsal.scenarios import SHARED, generate
from e2e.web.support import Command, editor_text, problem_in
from tests.builders.manifests import run, workload, write
from tests.simulator.helpers import SAMPLES, budget, quota

HOST = "kubernetes.io/hostname"
CLAIM = {
    "accessModes": ["ReadWriteOnce"],
    "resources": {"requests": {"storage": "1Gi"}},
    "storageClassName": "",
}
WEB = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": HOST}
KEYED = {
    "topologySpreadConstraints": [
        WEB | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "matchLabelKeys": ["version"]}
    ],
    "affinity": {
        "podAntiAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": [WEB | {"mismatchLabelKeys": ["version"]}]
        }
    },
}


def volume(name, **spec):
    shape = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}
    return resource("v1", "PersistentVolume", name, spec=shape | spec)


def state(sandbox):
    """Every pod's node and owner, once nothing is on its way. Then the causes that `explain -A` gives."""

    def settled():
        pods = sandbox.client.list("Pod")
        is_done = all(
            "deletionTimestamp" not in p["metadata"]
            and (
                p["status"]["phase"] == "Running"
                or p["spec"]["schedulerName"] == "absent"
                or (scheduled_condition(p) or {}).get("status") == "False"
            )
            for p in pods
        )
        seen.append(
            {
                (p["metadata"]["namespace"], p["metadata"]["name"]): (
                    p["spec"].get("nodeName"),
                    [o["name"] for o in p["metadata"].get("ownerReferences", ())],
                )
                for p in pods
            }
        )
        return is_done and len(seen) > 12 and all(each == seen[-1] for each in seen[-8:])

    seen = []
    wait_for(settled)
    triage = json.loads(run("explain", "-A", "--kubeconfig", sandbox.kubeconfig, "-o", "json").stdout)
    return seen[-1], sorted((each["name"], each["count"], each["code"]) for each in triage["findings"])


def export_reset_import(sandbox):
    exported = sandbox.text("/sandbox/export")
    assert sandbox.post("/sandbox/reset").status == 303
    assert sandbox.post("/sandbox/import", file=("snapshot.json", exported)).status == 303


def test_pods_and_storage_come_back_as_they_were(sandbox):
    cluster, web = sandbox.client, workload("Deployment", "app", cpu="100m", replicas=2)
    scratch = [{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM}}}]
    released = volume("old", claimRef={"namespace": "default", "name": "data", "uid": "gone"})
    cluster.create_all(
        [released, web, workload("Job", "job", cpu="100m"), workload("DaemonSet", "agent", cpu="100m")]
    )
    cluster.create_all(
        [pod("keyed", labels={"app": "web", "version": "1"}, **KEYED), pod("scratch", volumes=scratch)]
    )
    cluster.wait_for(released, lambda found: found["status"]["phase"] == "Released")
    cluster.create(resource("v1", "PersistentVolumeClaim", "data", spec=CLAIM))
    cluster.create(pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]))
    web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "A", "value": "b"}]
    cluster.patch(web, {"spec": web["spec"]})
    cluster.wait_for(
        web,
        lambda d: (
            d["status"].get("observedGeneration") == 2
            and d["status"].get("updatedReplicas") == d["status"]["replicas"] == 2
        ),
    )
    before = state(sandbox)
    assert [name for (_, name), (at, _) in before[0].items() if not at] == ["db", "scratch"]

    export_reset_import(sandbox)

    assert state(sandbox) == before
    notes = re.search(r'id="notes".*?</details>', sandbox.text("/sandbox"), re.DOTALL)[0]
    assert notes.count("<li>") == 1 and "A snapshot leaves out" in notes
    assert cluster.get("DaemonSet/agent")["spec"]["updateStrategy"]["type"] == "RollingUpdate"
    own = {"namespace": "default", "name": "scratch-tmp"}
    cluster.create(volume("new", claimRef=own))
    cluster.wait_bound("Pod/scratch")
    assert cluster.get("PersistentVolumeClaim/data")["status"]["phase"] == "Pending"


@pytest.mark.parametrize("seed", [1, *(pytest.param(each, marks=pytest.mark.slow) for each in range(2, 8))])
def test_a_random_sandbox_comes_back_as_it_was(sandbox, seed):
    cluster, scenarios = sandbox.client, [generate(seed, number) for number in range(6)]
    cluster.create_all([*SHARED, *(resource("v1", "Namespace", each.name) for each in scenarios)])
    cluster.create_all([part for each in scenarios for part in (*each.nodes, *each.objects)])
    cluster.create(pod("huge", cpu=str(random.Random(seed).randint(7, 9))))
    state(sandbox)
    for each in (part for scenario in scenarios for part in scenario.applied):  # Some rollouts stall.
        cluster.patch(each, {"spec": each["spec"]}) if cluster.find(each) else cluster.create(each)
    before = state(sandbox)
    assert len(before[0]) > 15 and before[1]

    export_reset_import(sandbox)

    assert state(sandbox) == before


def test_what_cannot_be_kept_is_reported(sandbox):
    done = pod("done", nodeName="a") | {"status": {"phase": "Succeeded"}}
    file = json.dumps([node("a"), done, pod("theirs", schedulerName="other")])
    assert sandbox.post("/sandbox/import", file=("a.json", file)).headers["Location"] == "/sandbox"
    page = sandbox.text("/sandbox")
    assert "Left out, as finished or terminating: 1 pod" in page
    assert "Pods for the scheduler other go to ours here" in page


def test_reset_leaves_no_label_and_no_quota(sandbox):
    sandbox.client.patch("Namespace/default", {"metadata": {"labels": {"team": "a"}}})
    sandbox.client.create(quota({"pods": 0}))
    assert sandbox.post("/sandbox/reset").status == 303
    assert list(sandbox.client.get("Namespace/default")["metadata"]["labels"]) == [
        "kubernetes.io/metadata.name"
    ]
    assert sandbox.client.list("ResourceQuota") == []


def test_a_configuration_alone_changes_nothing_else(sandbox):
    sandbox.client.create(pod("web"))
    profile = {"plugins": {"score": {"enabled": [{"name": "ImageLocality", "weight": 9}]}}}
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [profile],
    }
    assert sandbox.post("/sandbox/import", file=("config.json", json.dumps(config))).status == 303
    assert sandbox.json("/api/v1/config")["profiles"][0]["weights"]["ImageLocality"] == 9
    assert sandbox.client.find("Pod/web") and sandbox.client.find("Node/node-1")


def test_a_new_pod_keeps_its_keys_its_pin_and_copes_with_finalizers(sandbox):
    pinned = pod("pinned", nodeName="small", labels={"app": "web", "version": "1"}, **KEYED)
    pinned["metadata"]["finalizers"] = ["example.com/hold"]
    sandbox.client.create_all([node("small", cpu="1"), pinned, pod("free", cpu="1")])
    sandbox.client.wait_for("Pod/pinned", lambda found: found["status"]["phase"] == "Running")
    sandbox.client.wait_for("Pod/free", lambda found: found["status"]["phase"] == "Running")
    for name, expected in (("pinned", "small"), ("free", None)):
        path = f"/sandbox/edit/Pod/{name}"
        text = editor_text(sandbox, path).replace(
            "  restartPolicy:", "  nodeSelector: {disk: none}\n  restartPolicy:"
        )
        refusal = problem_in(sandbox.post(path, yaml=text))
        assert "spec.nodeSelector cannot change in a pod that exists. Use “Save as a new pod”." in refusal
        assert sandbox.post(path, yaml=text, anew="").status == 303
        spec = sandbox.client.get(f"Pod/{name}")["spec"]
        assert (spec["nodeSelector"], spec.get("nodeName")) == ({"disk": "none"}, expected)


def test_a_followed_pod_with_label_keys_is_copied_and_updated(cluster):
    cluster.create_all(
        [node("a"), pod("keyed", nodeName="a", labels={"app": "web", "version": "1"}, **KEYED)]
    )
    with Command("sandbox", "--sync-from", cluster.kubeconfig) as sandbox:
        cluster.patch("Pod/keyed", {"metadata": {"labels": {"seen": "yes"}}})
        copy = Client(sandbox.kubeconfig).wait_for(
            "Pod/keyed", lambda found: "seen" in found["metadata"]["labels"]
        )
        assert copy["spec"]["affinity"] == cluster.get("Pod/keyed")["spec"]["affinity"]


def is_ready_for_a_drain(cluster, count):
    pods, budgets = cluster.list("Pod"), cluster.list("PodDisruptionBudget")
    assert len(pods) == count
    assert all(
        each["metadata"].get("ownerReferences") and each["status"]["phase"] == "Running" for each in pods
    )
    return all(each["status"]["currentHealthy"] == each["status"]["expectedPods"] > 0 for each in budgets)


def test_ready_means_ready(tmp_path):
    more = write(tmp_path / "b.json", *(budget("web", f"more-{n}", maxUnavailable=1) for n in range(8)))
    with Command("sandbox", "-f", SAMPLES / "web-running.json", "-f", more) as sandbox:
        assert is_ready_for_a_drain(Client(sandbox.kubeconfig), 3)


@pytest.mark.slow
def test_ready_means_ready_for_the_fleet_too():
    with Command("sandbox", "-f", SAMPLES / "healthy.json.gz") as sandbox:
        assert is_ready_for_a_drain(Client(sandbox.kubeconfig), 1256)
