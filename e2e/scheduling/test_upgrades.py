"""Which version a real API server is taken for, and following a change of it."""

import json
import math
import subprocess
import sys

import pytest

from debug_scheduler.annotations import keys
from e2e.harness import node, pod, wait_for
from e2e.proxy import FaultProxy
from e2e.web.support import Command

RULES = "debug_scheduler_kubernetes_version_info"
RELOADS = "debug_scheduler_policy_reloads_total"
DEVICE_APIS = r"^GET /apis/resource\.k8s\.io/v1(/|$)"
GANGS = {"profiles": [{"plugins": {"multiPoint": {"enabled": [{"name": "GangScheduling"}]}}}]}
# The same command, but it asks for the version more often.
HASTY = (
    sys.executable,
    "-c",
    "import runpy; from debug_scheduler.live import upgrades;"
    "upgrades._POLL_SECONDS = upgrades._CONFIRM_SECONDS = 0.02; runpy.run_module('debug_scheduler')",
)


@pytest.fixture
def proxy(cluster):
    with FaultProxy(cluster.control_plane) as running:
        yield running


def pretend(proxy, version, **more):
    return proxy.answer("^GET /version", json.dumps({"gitVersion": version, **more}), times=math.inf)


def change(proxy, old, version):
    new = pretend(proxy, version)
    old.clear()
    return new


def summary_of(live):
    return json.loads(live["metadata"]["annotations"][keys.SUMMARY])


def run(proxy, *words):
    command = [sys.executable, "-m", "debug_scheduler", *words, f"--kubeconfig={proxy.kubeconfig}"]
    return subprocess.run(command, capture_output=True, text=True)


def test_an_upgrade_and_a_rollback_are_followed(cluster, proxy, start_scheduler):
    cluster.create(node("n", cpu="4"))
    answer, unserved = pretend(proxy, "v1.33.5-eks-113cf36"), proxy.inject(DEVICE_APIS, 404, times=math.inf)
    scheduler = start_scheduler(kubeconfig=proxy.kubeconfig, command=HASTY)
    assert scheduler.metric(RULES, version="1.33.5", source="cluster") == 1
    stuck = cluster.wait_decided(cluster.create(pod("stuck", cpu="9")))
    assert summary_of(stuck)["kubernetesVersion"] == "1.33.5"
    assert not proxy.count("/resourceslices")

    unserved.clear()
    answer = change(proxy, answer, "v1.36.3-gke.100")
    cluster.wait_for(stuck, lambda live: summary_of(live)["kubernetesVersion"] == "1.36.3")
    assert proxy.count("/resourceslices")
    assert (scheduler.metric(RULES, version="1.36.3"), scheduler.metric(RULES)) == (1, 1)

    proxy.inject(DEVICE_APIS, 404, times=math.inf)
    change(proxy, answer, "v1.33.5")
    wait_for(lambda: scheduler.metric(RULES, version="1.33.5"))
    assert "No longer watching" in scheduler.logs()
    assert summary_of(cluster.wait_bound(cluster.create(pod("p"))))["kubernetesVersion"] == "1.33.5"


def test_a_rollback_that_outdates_the_configuration_stops_nothing(cluster, proxy, start_scheduler):
    cluster.create(node("n"))
    answer = pretend(proxy, "v1.36.3")
    options = {"kubeconfig": proxy.kubeconfig, "command": HASTY}
    gates = ["--feature-gates=TaintTolerationComparisonOperators=true"]
    following = start_scheduler(GANGS, flags=gates, **options)
    pinned = start_scheduler(flags=["--kubernetes-version=1.36", "--shadow=other"], **options)
    change(proxy, answer, "v1.34.3")
    wait_for(lambda: following.metric(RULES, version="1.34.3"))
    assert "GangScheduling needs Kubernetes 1.35" in following.logs()
    cluster.wait_bound(cluster.create(pod("p")))
    wait_for(lambda: "version has changed" in pinned.logs())
    assert pinned.metric(RULES, version="1.36", source="flag") == 1

    refused = start_scheduler(GANGS, wait=False, **options)
    assert refused.wait_exit() == 2
    assert "GangScheduling needs Kubernetes 1.35" in refused.logs()


def test_cached_pods_are_counted_by_the_new_rules(cluster, proxy, start_scheduler):
    cluster.create(node("n", cpu="4"))
    cluster.create(pod("holder", nodeName="n", resources={"requests": {"cpu": "4"}}))
    answer = pretend(proxy, "v1.34.3")
    start_scheduler(kubeconfig=proxy.kubeconfig, command=HASTY)
    waiting = cluster.wait_decided(cluster.create(pod("p", cpu="1")))
    assert summary_of(waiting)["outcome"] == "unschedulable"
    change(proxy, answer, "v1.33.5")  # Where pod-level requests do not count.
    cluster.wait_bound(waiting)


def test_a_policy_that_needs_a_newer_version_takes_effect_with_it(cluster, proxy, start_scheduler, tmp_path):
    flag, answer = "--policy-configmap=default/policy", pretend(proxy, "v1.34.3")
    (tmp_path / "gangs.json").write_text(json.dumps(GANGS))
    refused = run(proxy, "config", "apply", tmp_path / "gangs.json", flag)
    assert (refused.returncode, "needs Kubernetes 1.35" in refused.stderr) == (2, True)
    assert (
        run(proxy, "config", "apply", tmp_path / "gangs.json", flag, "--unchecked", "--wait=0").returncode
        == 0
    )
    scheduler = start_scheduler(kubeconfig=proxy.kubeconfig, command=HASTY, flags=[flag])
    assert scheduler.metric(RELOADS, result="refused") == 1
    change(proxy, answer, "v1.35.0")
    wait_for(lambda: scheduler.metric(RELOADS, result="applied"))


def test_snapshots_and_recordings_store_the_emulated_version(cluster, proxy):
    cluster.create(node("n"))
    answer = pretend(proxy, "v1.36.3", emulationMajor="1", emulationMinor="35")
    assert json.loads(run(proxy, "snapshot").stdout)["kubernetesVersion"] == "1.35"
    answer.clear()
    header = json.loads(run(proxy, "record", "--duration=0").stdout.splitlines()[0])
    assert header["kubernetesVersion"] == "1.34.3"
    proxy.inject("^GET /version", 403, times=math.inf)
    assert "kubernetesVersion" not in json.loads(run(proxy, "snapshot").stdout)


@pytest.mark.slow
def test_the_page_follows_an_upgrade(cluster, proxy):
    answer, unserved = pretend(proxy, "v1.33.5"), proxy.inject(DEVICE_APIS, 404, times=math.inf)
    with Command("ui", f"--kubeconfig={proxy.kubeconfig}") as site:
        assert site.json("/api/v1/config")["kubernetes"]["version"] == "1.33.5"
        unserved.clear()
        change(proxy, answer, "v1.35.1")
        wait_for(lambda: site.json("/api/v1/config")["kubernetes"]["version"] == "1.35.1", timeout=120)
    assert proxy.count("/resourceslices.*watch=true")
