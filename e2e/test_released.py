"""The part of the released surface that needs a running scheduler. The rest is in tests/released."""

import json
import subprocess
import sys
from collections import defaultdict

from prometheus_client.parser import text_string_to_metric_families

from e2e.harness import Client, node, pod, wait_for
from e2e.web.support import Command
from tests.released.surface import STORED, broken, fields_of, released

POLICY = "--policy-configmap=default/policy"
PAGES = [
    *("/", "/pods/default/web", "/config", "/static/page.css", "/static/page.js", "/static/icon.svg"),
    *("/sandbox", "/sandbox/new/Node", "/sandbox/edit/Node/a", "/sandbox/config", "/sandbox/export"),
]
DOCUMENTS = [
    "/api/v1/cluster",
    "/api/v1/config",
    *(f"/api/v1/pods/default/{name}/{part}" for name in ("web", "huge") for part in ("explanation", "trace")),
]
FORMS = [
    *("/sandbox/new/Node", "/sandbox/edit/Node/a", "/sandbox/delete/Node/a", "/sandbox/config"),
    *("/sandbox/weights", "/sandbox/import", "/sandbox/reset"),
]


def metrics_of(*schedulers):
    found = defaultdict(set)
    for scheduler in schedulers:
        for family in text_string_to_metric_families(scheduler.metrics()):
            if family.name.startswith("process_"):  # The client library's, and only on Linux.
                continue
            found[family.name].add(f"is a {family.type}")
            for sample in family.samples:
                found[family.name].update(sample.labels)
                for label in sample.labels.keys() & {"result", "queue", "type", "detail", "operation", "le"}:
                    found[family.name].add(f"{label}={sample.labels[label]}")
    return found


def test_metrics_and_probes(cluster, start_scheduler):
    cluster.create_all([node("a"), node("b")])
    shadow = start_scheduler({"profiles": [{"schedulerName": "shadow"}]}, flags=["--shadow=debug-scheduler"])
    scheduler = start_scheduler({"leaderElection": {"leaderElect": True}}, flags=[POLICY])
    cluster.wait_bound(cluster.create(pod("web", cpu="1")))
    cluster.wait_decided(cluster.create(pod("huge", cpu="64")))
    wait_for(lambda: scheduler.metric("scheduler_pod_scheduling_sli_duration_seconds_count"))
    wait_for(lambda: scheduler.metric("scheduler_unschedulable_pods"))
    wait_for(lambda: scheduler.metric("scheduler_schedule_attempts_total", result="unschedulable"))
    wait_for(lambda: shadow.metric("debug_scheduler_shadow_decisions_total"))

    assert [scheduler.status(path) for path in ("/healthz", "/livez", "/readyz")] == [200] * 3
    assert broken(released("metrics"), metrics_of(scheduler, shadow)) == []


def test_routes():
    with Command("sandbox", "--nodes=0") as site:
        client = Client(site.kubeconfig)
        for each in (node("a"), node("b")):
            client.wait_for(client.create(each), lambda live: not live["spec"].get("taints"))
        client.wait_bound(client.create(pod("web", cpu="1")))
        client.wait_decided(client.create(pod("huge", cpu="64")))
        wait_for(lambda: all(site.request("GET", path).status == 200 for path in DOCUMENTS))

        found = defaultdict(set)
        for path in DOCUMENTS:
            if not path.endswith(("config", "explanation")):  # These are the documents of `-o json`.
                fields_of(
                    path.replace("default/web", "POD").replace("default/huge", "POD"), site.json(path), found
                )
        assert site.json("/api/v1/pods/default/web/explanation")["kind"] == "Explanation"
        assert site.json("/api/v1/config")["version"] == 1
        assert broken(released("routes"), found) == []
        assert [path for path in PAGES if site.request("GET", path).status != 200] == []
        assert [path for path in FORMS if site.post(path).status not in (303, 400, 422)] == []


def test_a_stored_policy_is_in_force_and_rolls_back(cluster, start_scheduler):
    stored = json.loads((STORED / "policy.json").read_text())
    cluster.create(stored)
    cluster.create_all([node("empty"), node("busy"), pod("x", cpu="2", memory="8Gi", nodeName="busy")])
    scheduler = start_scheduler(flags=[POLICY])

    def place(name):
        bound = cluster.wait_bound(cluster.create(pod(name)))
        results = bound["metadata"]["annotations"]["kube-scheduler-simulator.sigs.k8s.io/finalscore-result"]
        return bound["spec"]["nodeName"], json.loads(results)["busy"]

    where, scores = place("first")  # The document turns ImageLocality off; the knobs pack, and set a weight.
    assert (where, scores["TaintToleration"], "ImageLocality" in scores) == ("busy", "700", False)

    command = [sys.executable, "-m", "debug_scheduler", "config", "rollback", POLICY, "--wait=60"]
    subprocess.run([*command, f"--kubeconfig={cluster.kubeconfig}"], check=True)
    where, scores = place("second")
    assert (where, scores["TaintToleration"], "ImageLocality" in scores) == ("empty", "500", True)
    assert scheduler.metric("debug_scheduler_policy_reloads_total", result="refused") == 0
