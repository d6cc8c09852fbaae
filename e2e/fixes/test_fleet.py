"""The first fix for each stuck workload of a whole fleet, one after the other."""

import gzip
import json
from pathlib import Path

import pytest

from e2e.fixes.user import is_stuck

FLEET = Path(__file__).parents[2] / "tests" / "samples" / "trouble.json.gz"
STUCK = {
    "Deployment/media/transcoder": ("tolerate", 6),
    "Deployment/ads/bidder": ("SPOT", 8),
    "Deployment/identity/sso": ("spread evenly", 2),
    "StatefulSet/analytics/clickhouse": ("gp3", 1),
    "StatefulSet/postgres/pg-reporting": ("1 data node", 1),
    "Job/ml/train-llm": ("gpu node", 4),
    "Deployment/search/indexer": ("general node", 12),
}
LEDGER = "Deployment/payments/ledger"
STAGES = ("Namespace", "PriorityClass", "StorageClass", "Node", "PersistentVolume", "PersistentVolumeClaim")


def as_new(manifest):
    kept = {
        key: manifest["metadata"][key]
        for key in ("name", "namespace", "labels")
        if key in manifest["metadata"]
    }
    made = {key: value for key, value in manifest.items() if key != "status" or manifest["kind"] == "Node"}
    if manifest["kind"] == "PersistentVolume":
        made["spec"]["claimRef"] = {key: made["spec"]["claimRef"][key] for key in ("namespace", "name")}
    if manifest["kind"] == "Job":
        del made["spec"]["selector"], kept["labels"]
        made["spec"]["template"]["metadata"]["labels"] = {"app": kept["name"]}
    return made | {"metadata": kept}


def set_up(user):
    """The controllers make the pods of DaemonSets and of the workloads under test. The rest have no owner."""
    items, cluster = json.loads(gzip.decompress(FLEET.read_bytes()))["items"], user.cluster

    def of(kind):
        return [each for each in items if each["kind"] == kind]

    for kind in STAGES:
        there = {each["metadata"]["name"] for each in cluster.list(kind)}
        cluster.create_all(as_new(each) for each in of(kind) if each["metadata"]["name"] not in there)
    for each in cluster.create_all(map(as_new, of("DaemonSet"))):
        user.sees_running(each, 300)
    apps = {target.rpartition("/")[2] for target in (*STUCK, LEDGER)}
    cluster.create_all(
        as_new(each)
        for each in of("Pod")
        if each["spec"].get("nodeName")
        and each["metadata"]["labels"]["app"] not in apps
        and each["metadata"]["ownerReferences"][0]["kind"] != "DaemonSet"
    )
    for each in of("PersistentVolumeClaim"):  # A claim can be Bound 15 seconds later than its volume.
        if each["spec"].get("volumeName"):
            cluster.wait_for(each, lambda found: found["status"]["phase"] == "Bound")
    for target in (*reversed(STUCK), LEDGER):
        kind, _, name = target.split("/")
        cluster.create(as_new(next(each for each in of(kind) if each["metadata"]["name"] == name)))


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_first_fix_of_each_workload(user):
    set_up(user)
    user.sees_running(LEDGER)
    for target, (saying, stuck) in STUCK.items():
        _, namespace, name = target.split("/")
        user.fix(saying, stuck, namespace=namespace, app=name)
        user.sees_running(target, 120)
    strategy = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    template = {"metadata": {"annotations": {"version": "2"}}}
    user.cluster.patch(LEDGER, {"spec": {"strategy": strategy, "template": template}})
    user.fix("maxUnavailable: 1", namespace="payments", app="ledger")
    user.sees_running(LEDGER)
    assert not any(map(is_stuck, user.cluster.list("Pod")))
