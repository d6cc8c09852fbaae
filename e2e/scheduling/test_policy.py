"""Changing the policy of a running scheduler."""

import base64
import json
import subprocess
import sys

import pytest

from debug_scheduler.annotations import keys
from e2e.harness import node, pod, wait_for
from tests.builders.extender import serve

FLAG = "--policy-configmap=default/policy"
HEAD = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
RELOADS = "debug_scheduler_policy_reloads_total"


def test_apply_rollback_reset_and_a_broken_policy(cluster, start_scheduler, tmp_path):
    cluster.create_all([node(f"n{i}") for i in range(4)])
    scheduler = start_scheduler(flags=[FLAG])

    def config(*words, text=None):
        if text is not None:
            (tmp_path / "policy.yaml").write_text(HEAD + text, encoding="utf-16")
            words += (tmp_path / "policy.yaml",)
        command = [sys.executable, "-m", "debug_scheduler", "config", *words, FLAG, "--wait=60"]
        return subprocess.run(
            [*command, f"--kubeconfig={cluster.kubeconfig}"], capture_output=True, text=True
        )

    def place_four(keep=False):
        """The number of nodes used, and the revisions that decided."""
        bound = [cluster.wait_bound(cluster.create(pod(f"p{i}", cpu="1", memory="4Gi"))) for i in range(4)]
        if not keep:
            clear()
        revisions = {json.loads(live["metadata"]["annotations"][keys.SUMMARY])["revision"] for live in bound}
        return len({live["spec"]["nodeName"] for live in bound}), revisions

    def clear():
        for live in cluster.list("Pod"):
            cluster.delete(live)
        wait_for(lambda: scheduler.metric("scheduler_cache_size", type="pods") == 0)

    spread = place_four(keep=True)
    assert spread[0] == 4
    dry = config("apply", "--compact", "--dry-run")
    assert ["Nodes", "used,", "of", "4", "4", "1"] in [line.split() for line in dry.stdout.splitlines()]
    assert cluster.find("ConfigMap/policy") is None
    clear()

    applied = config("apply", "--compact")
    packed = place_four()
    assert (packed[0], applied.stdout) == (1, f"Applied: revision {min(packed[1])} is in force.\n")

    stored = cluster.get("ConfigMap/policy")["data"]
    for refused, cause in (
        (config("apply", text="profiles: [{plugins: {score: {enabled: [{name: Nope}]}}}]"), "Nope"),
        (config("apply", text="profiles: [{schedulerName: another}]"), "its pods would wait"),
    ):
        assert (refused.returncode, cause in refused.stderr) == (2, True)
    assert cluster.get("ConfigMap/policy")["data"] == stored

    assert config("rollback").returncode == 0
    assert place_four() == spread

    waiting = cluster.wait_decided(cluster.create(pod("picky", nodeSelector={"a": "b"})))
    assert (
        config(
            "apply", text="profiles: [{plugins: {multiPoint: {disabled: [{name: NodeAffinity}]}}}]"
        ).returncode
        == 0
    )
    assert cluster.wait_bound(waiting)
    assert config("reset").returncode == 0
    clear()
    assert place_four() == spread


@pytest.mark.slow
def test_show_and_history_tell_what_is_in_force_and_a_new_profile_takes_waiting_pods(
    cluster, start_scheduler, tmp_path
):
    def config(*words):
        command = [sys.executable, "-m", "debug_scheduler", "config", *words, FLAG]
        done = subprocess.run(
            [*command, f"--kubeconfig={cluster.kubeconfig}"], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert config("show").startswith("Not confirmed")
    cluster.create_all([node("n"), pod("early", schedulerName="second")])
    start_scheduler(flags=[FLAG])
    config("apply", "--weight=ImageLocality=7", "--wait=60")
    assert config("show").startswith("In force, as the scheduler confirmed.")
    assert ["ImageLocality", "7"] in [line.split()[:2] for line in config("show").splitlines()]
    assert "nodeName" not in cluster.get("Pod/early")["spec"]

    file = tmp_path / "policy.yaml"
    file.write_text(HEAD + "profiles: [{schedulerName: debug-scheduler}, {schedulerName: second}]")
    applied = config("apply", file, "--wait=60")
    assert cluster.wait_bound("Pod/early")
    entries = json.loads(config("history", "-o", "json"))["entries"]
    assert [each["description"] for each in entries] == [
        "a document for debug-scheduler, second",
        "as started --weight ImageLocality=7",
        "as started",
    ]
    assert entries[0]["revision"] in applied
    assert entries[0]["appliedAt"] >= entries[1]["appliedAt"] > entries[2]["appliedAt"] == ""
    assert entries[1]["revision"] in config("rollback", "--wait=60")
    assert config("history").splitlines()[1].split()[:2] == ["now", entries[1]["revision"]]


def test_a_stored_policy_of_format_1_is_in_force_from_the_first_pod(cluster, start_scheduler):
    """Its newest entry is broken, so the one before it holds, as in a scheduler that kept running."""
    data = {"format": "1", "policy": "kind: Nonsense", "knobs": "{}", "history": '[{},{"compact":true}]'}
    cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "policy"}, "data": data})
    cluster.create_all(
        [node("empty"), node("busy"), pod("x", cpu="2", memory="8Gi", nodeName="busy"), pod("p")]
    )
    scheduler = start_scheduler(flags=[FLAG])
    assert cluster.wait_bound("Pod/p")["spec"]["nodeName"] == "busy"
    assert scheduler.metric(RELOADS, result="refused") == 1
    assert wait_for(lambda: cluster.list("Event", fieldSelector="reason=PolicyRefused"))

    cluster.patch("ConfigMap/policy", {"data": {"knobs": "]"}})
    wait_for(lambda: scheduler.metric(RELOADS, result="refused") == 2)
    assert cluster.wait_bound(cluster.create(pod("q")))["spec"]["nodeName"] == "busy"


def test_secrets_that_an_earlier_release_stored_leave_with_the_next_change(cluster):
    def config(*words):
        command = [sys.executable, "-m", "debug_scheduler", "config", *words, FLAG]
        return subprocess.run(
            [*command, f"--kubeconfig={cluster.kubeconfig}"], capture_output=True, text=True
        )

    policy = HEAD + "extenders: [{urlPrefix: 'http://me:hunter2@127.0.0.1:1', filterVerb: f}]"
    history = json.dumps([{"compact": True}, {"policy": policy, "compact": True}])
    data = {"format": "1", "policy": policy, "knobs": "{}", "history": history}
    cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "policy"}, "data": data})
    shown = config("history")
    assert shown.stdout.count("a document for") == 2 and "hunter2" not in shown.stdout
    for refused in (config("rollback"), config("apply", "--compact")):
        assert refused.returncode == 2 and "extenders[0].urlPrefix: holds a password" in refused.stderr
    assert cluster.get("ConfigMap/policy")["data"] == data

    assert "removed from the history" in config("reset", "--wait=0").stderr
    stored = cluster.get("ConfigMap/policy")
    assert "hunter2" not in json.dumps(stored)
    assert json.loads(stored["data"]["history"]) == [{"compact": True}]


def test_an_applied_extender_logs_in_from_a_mounted_file(cluster, start_scheduler, tmp_path, monkeypatch):
    logins = []

    def answer(verb, request, handler):
        logins.append(handler.headers["Authorization"])
        return {"NodeNames": ["n"]}

    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login me password first\n")
    monkeypatch.setenv("DEBUG_SCHEDULER_NETRC", str(netrc))
    cluster.create(node("n"))
    start_scheduler(flags=[FLAG])
    with serve(answer) as server:
        extender = {"urlPrefix": server.url, "filterVerb": "f", "nodeCacheCapable": True}
        (policy := tmp_path / "policy.yaml").write_text(f"{HEAD}extenders: [{json.dumps(extender)}]")
        command = [sys.executable, "-m", "debug_scheduler", "config", "apply", policy, FLAG, "--wait=60"]
        subprocess.run([*command, f"--kubeconfig={cluster.kubeconfig}"], check=True)
        cluster.wait_bound(cluster.create(pod("p")))
        netrc.write_text("machine 127.0.0.1 login me password second\n")
        cluster.wait_bound(cluster.create(pod("q")))
    assert [base64.b64decode(each.removeprefix("Basic ")) for each in logins] == [b"me:first", b"me:second"]
