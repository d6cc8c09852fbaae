"""`explain` against a real API server."""

import json
from contextlib import contextmanager

import pytest

from e2e.differential.situations import NAMES, load_situation
from e2e.harness.client import wait_for
from e2e.kube.support import limited_kubeconfig
from tests.builders.manifests import run
from tests.builders.objects import SCHEDULER_NAME, node, pod, resource
from tests.explanation.asking import patched, probe
from tests.explanation.stuck import STUCK

JSON_PATCH = {"Content-Type": "application/json-patch+json"}
UNFIXABLE = ("two-nodes", "imagelocality-wins", "volumes-in-two-zones")


def explained(kubeconfig, *arguments):
    return json.loads(run("explain", "probe", "--kubeconfig", kubeconfig, "-o", "json", *arguments).stdout)


def cases():
    yield from ((name, objects) for name, (objects, _) in STUCK.items())
    for name in NAMES:
        if name not in UNFIXABLE:
            case = load_situation(name)
            stuck = case["probes"][0]["pod"]
            stuck["spec"]["schedulerName"] = SCHEDULER_NAME
            if name == "preempt-despite-pdb":  # It would evict at once, and then need no fix.
                del stuck["spec"]["priorityClassName"]
            yield name, [*case["objects"], stuck]


@contextmanager
def standing(cluster, objects, stuck):
    """A fix may change any object, so each starts from its own."""
    created = cluster.create_all([each for each in objects if each["kind"] != "Namespace"])
    cluster.create(stuck)
    yield cluster.wait_decided("Pod/probe")
    cluster.delete("Pod/probe")
    for each in reversed(created):
        cluster.delete(each)


def carry_out(cluster, fix, stored):
    for patch in fix["patches"]:
        if patch["inPlace"]:
            target = f"{patch['kind']}/{patch['name']}"
            cluster.call("PATCH", cluster.path(target), patch["operations"], JSON_PATCH)
        else:
            cluster.delete(stored)
            cluster.create(anew(patched(stored, patch["operations"])))


def anew(stored):
    metadata = {
        key: stored["metadata"][key] for key in ("name", "namespace", "labels") if key in stored["metadata"]
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": stored["spec"]}


@pytest.mark.parametrize(
    "upstream", [pytest.param(False, id="ours"), pytest.param(True, id="upstream", marks=pytest.mark.slow)]
)
def test_every_suggested_fix_gets_the_pod_scheduled(upstream, cluster, start_scheduler):
    start_scheduler(upstream=upstream)
    for name, (*objects, stuck) in cases():
        cluster.create_all([each for each in objects if each["kind"] == "Namespace"])
        with standing(cluster, objects, stuck):
            result = explained(cluster.kubeconfig)
        assert result["state"] in ("pending", "gated") and result["fixes"], name
        # Fixes that add nodes are carried out in e2e/fixes.
        for fix in (each for each in result["fixes"] if not each["addedNodes"]):
            with standing(cluster, objects, stuck) as stored:
                assert "nodeName" not in stored["spec"], name
                carry_out(cluster, fix, stored)
                assert cluster.wait_bound("Pod/probe")["spec"]["nodeName"] in fix["nodes"], (name, fix)


def test_our_schedulers_record_is_read_back(cluster, start_scheduler):
    cluster.create(node("small", cpu="1"))
    start_scheduler()
    cluster.create(probe(cpu="2"))
    cluster.wait_decided("Pod/probe")
    pending = run("explain", "probe", "--verbose", "--kubeconfig", cluster.kubeconfig)
    assert pending.exit_code == 1
    assert "A reconstruction" in pending.stdout and "0/1 nodes are available" in pending.stdout

    cluster.create(node("large"))
    cluster.wait_bound("Pod/probe")
    placed = explained(cluster.kubeconfig)
    assert (placed["state"], placed["node"], placed["basis"]) == ("placed", "large", "record")
    assert [attempt["outcome"] for attempt in placed["history"]][-2:] == ["unschedulable", "scheduled"]


def test_with_too_few_permissions_it_says_what_it_could_not_see(cluster, tmp_path):
    claim = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    cluster.create_all(
        [
            resource("v1", "Namespace", "theirs"),
            node("a"),
            pod("hog", cpu="4", namespace="theirs", nodeName="a"),
            probe(cpu="1", volumes=[claim]),
        ]
    )
    rbac = "rbac.authorization.k8s.io"
    listing = {"apiGroups": [""], "verbs": ["list"]}
    grant = {
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "pods"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "limited"}],
    }
    cluster.create(
        resource(f"{rbac}/v1", "Role", "pods", "default", rules=[listing | {"resources": ["pods"]}])
    )
    cluster.create(resource(f"{rbac}/v1", "RoleBinding", "pods", "default", **grant))
    kubeconfig = limited_kubeconfig(cluster, tmp_path / "kubeconfig", listing | {"resources": ["nodes"]})

    text = run("explain", "probe", "--kubeconfig", kubeconfig).stdout
    assert "Could not see: Pod (only outside namespace default)" in text
    assert "nodes may be fuller than shown" in text
    assert (
        "VolumeBinding" in text.partition("Not checked, because permissions are missing: ")[2].split("\n")[0]
    )
    assert "hog" not in text

    cluster.delete("ClusterRoleBinding/limited")
    wait_for(lambda: "without permission to list nodes" in explained(kubeconfig)["verdict"])
