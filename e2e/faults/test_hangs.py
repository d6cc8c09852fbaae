"""Users' code that hangs, and pods that wait after they have been given a node."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from debug_scheduler.annotations import keys
from e2e.faults.support import annotations_of, events_of, summary_of
from e2e.harness import node, pod, resource, scheduled_condition, wait_for

HANGING = """
import time
from pathlib import Path
from debug_scheduler.plugin import SKIP, Plugin, Wait

def hang(pod, phase):
    while pod.labels.get("hang") == phase and not Path(__file__).with_name("go").exists():
        time.sleep(0.2)

class Slow(Plugin):
    def filter(self, pod): hang(pod, "filter")
    def reserve(self, pod): hang(pod, "reserve")
    def permit(self, pod): return Wait(int(pod.labels["wait"])) if "wait" in pod.labels else None
    def pre_bind(self, pod): hang(pod, "pre_bind")
    def bind(self, pod): return hang(pod, "bind") or SKIP
    def post_bind(self, pod): hang(pod, "post_bind")
"""
TIMEOUTS, WAITING = "debug_scheduler_plugin_timeouts_total", "debug_scheduler_waiting_pods"


@pytest.fixture
def start(cluster, start_scheduler, tmp_path):
    (tmp_path / "slow.py").write_text(HANGING)
    cluster.create(node("n", pods="500"))
    plugin = f"--plugin={tmp_path / 'slow.py'}"
    return lambda *flags: start_scheduler({"podMaxBackoffSeconds": 1}, flags=[plugin, *flags])


def threads_of(scheduler):
    return len(list(Path(f"/proc/{scheduler.pid}/task").iterdir()))


def test_a_hang_fails_its_own_pod_and_shows(cluster, start, tmp_path):
    scheduler = start("--plugin-timeout=1")
    points = {"filter": "Filter", "reserve": "Reserve", "pre_bind": "PreBind", "bind": "Bind"}
    hung = {phase: pod(phase.replace("_", "-"), labels={"hang": phase}) for phase in [*points, "post_bind"]}
    cluster.create_all(hung.values())
    cluster.wait_bound(cluster.create(pod("plain")))
    for phase, point in points.items():
        live = cluster.wait_decided(hung[phase])
        assert "timed out" in scheduled_condition(live)["message"]
        assert (summary_of(live)["error"]["plugin"], summary_of(live)["error"]["point"]) == ("Slow", point)
    [event] = wait_for(lambda: events_of(cluster, "post-bind", "PluginTimedOut"))
    assert 'PostBind plugin "Slow": timed out' in event["message"]
    wait_for(lambda: scheduler.metric("scheduler_schedule_attempts_total", result="error") > 8)
    assert scheduler.metric(TIMEOUTS, plugin="Slow") == 5  # No retry adds a thread to the one that hangs.
    assert scheduler.logs().count("A plugin hangs") == 5
    (tmp_path / "go").touch()
    for each in hung.values():
        cluster.wait_bound(each)


@pytest.mark.parametrize("phase", ["pre_bind", "post_bind"])
def test_many_hangs_hold_up_nobody_and_take_few_threads(cluster, start, phase):
    scheduler = start("--plugin-timeout=600")
    cluster.create_all(pod(f"p{i}", labels={"hang": phase}) for i in range(150))
    wait_for(lambda: scheduler.metric("scheduler_cache_size", type="pods") == 150)
    cluster.wait_bound(cluster.create(pod("plain")))
    if sys.platform == "linux":
        assert threads_of(scheduler) < 100
    scheduler.stop(9)


def explained(cluster, name):
    command = [sys.executable, "-m", "debug_scheduler", "explain", name, f"--kubeconfig={cluster.kubeconfig}"]
    done = subprocess.run([*command, "-o", "json"], capture_output=True, check=False)
    return done.returncode, json.loads(done.stdout)["verdict"]


def test_a_wait_shows_what_it_is_for_where_and_until_when(cluster, start):
    scheduler = start()
    storage_class = resource(
        "storage.k8s.io/v1", "StorageClass", "late", provisioner="example.com/csi",
        volumeBindingMode="WaitForFirstConsumer",
    )  # fmt: skip
    spec = {"storageClassName": "late", "accessModes": ["ReadWriteOnce"]}
    spec["resources"] = {"requests": {"storage": "1Gi"}}
    cluster.create_all([storage_class, resource("v1", "PersistentVolumeClaim", "data", "default", spec=spec)])
    cluster.create(pod("db", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]))
    cluster.create_all([pod("member", labels={"wait": "600"}), pod("brief", labels={"wait": "2"})])
    for name, words in (
        ("member", "at Permit for Slow"),
        ("db", "at PreBind for claim data to be provisioned (VolumeBinding)"),
    ):
        live = cluster.wait_for(f"Pod/{name}", lambda each: keys.WAITING in annotations_of(each))
        until = json.loads(annotations_of(live)[keys.WAITING])["until"]
        said = f"has been given n, and waits {words} until {until}"
        assert scheduled_condition(live) is None  # An autoscaler would add a node for it.
        assert said in wait_for(lambda n=name: events_of(cluster, n, "WaitingToBind"))[0]["message"]
        assert explained(cluster, name) == (1, f"default/{name} is Pending: it {said}.")
    assert keys.WAITING not in annotations_of(cluster.wait_decided("Pod/brief"))
    cluster.delete("Pod/brief")
    wait_for(lambda: scheduler.metric(WAITING, extension_point="Permit", plugin="Slow") == 1)
    assert scheduler.metric(WAITING, extension_point="PreBind", plugin="VolumeBinding") == 1
    for name in ("member", "db"):
        cluster.delete(f"Pod/{name}")
    wait_for(lambda: scheduler.metric(WAITING) == 0)
