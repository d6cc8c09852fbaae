"""A night in miniature under kube-scheduler, asked about once its pods and Events are gone."""

import signal
import time

from e2e.harness import node, pod, resource, wait_for
from e2e.history.support import Recorder, asked, written
from e2e.web.support import Command
from tests.builders.manifests import run, workload

STARTUP = {"key": "node.example.com/starting", "effect": "NoSchedule"}
THEIRS = {"schedulerName": "default-scheduler"}


def steps(life, kind):
    return [step for step in life["steps"] if step["kind"] == kind]


def test_every_question_about_the_night(full_cluster, start_scheduler, tmp_path):
    cluster, file = full_cluster, tmp_path / "history.db"
    start_scheduler({"profiles": [THEIRS]}, upstream=True)
    cluster.create_all([node("old", cpu="4"), node("small", cpu="1")])
    cluster.create(resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000))
    cluster.create(pod("resident", cpu="3", priorityClassName="high", **THEIRS))
    cluster.wait_bound("Pod/resident")

    with Recorder(cluster.kubeconfig, file) as recorder:
        cluster.create(workload("Job", "report", cpu="3"))
        [name] = wait_for(
            lambda: [each["metadata"]["name"] for each in cluster.list("Pod", labelSelector="app=report")]
        )
        cluster.wait_decided(f"Pod/{name}")
        while_full = recorder.settled()
        time.sleep(3)
        cluster.create(node("new", cpu="4", taints=[STARTUP]))
        cluster.wait_for("Node/new", lambda found: found["spec"]["taints"] == [STARTUP])
        while_starting = recorder.settled()
        cluster.patch("Node/new", {"spec": {"taints": None}})
        cluster.wait_for(f"Pod/{name}", lambda found: found["status"]["phase"] == "Running")
        cluster.patch(f"Pod/{name}", {"status": {"phase": "Succeeded"}}, "status")

        cluster.create(pod("db-0", cpu="3", **THEIRS))
        victim = cluster.wait_for("Pod/db-0", lambda found: found["status"]["phase"] == "Running")
        cluster.create(pod("urgent", cpu="3", priorityClassName="high", **THEIRS))
        cluster.wait_bound("Pod/urgent")
        cluster.wait_gone("Pod/db-0")
        heir = cluster.create(pod("db-0", cpu="3", **THEIRS))
        cluster.wait_decided("Pod/db-0")
        cluster.create(pod("unlucky", cpu="3", **THEIRS))
        cluster.wait_decided("Pod/unlucky")
        recorder.settled()
        recorder.process.popen.send_signal(signal.SIGKILL)
        recorder.process.popen.wait()

    cluster.delete("Pod/unlucky")
    in_the_gap = written(time.time())
    with Recorder(cluster.kubeconfig, file) as recorder:
        time.sleep(2)
        cluster.delete("Pod/urgent", force=False)
        cluster.wait_bound("Pod/db-0")
        for each in (*cluster.list("Job"), *cluster.list("Pod"), *cluster.list("Event", "default")):
            cluster.delete(each)
        recorder.settled()
    assert not cluster.list("Pod")

    [life] = asked("explain", name, "-f", file)["lives"]
    assert (life["state"], life["node"], life["workload"]["name"]) == ("ended", "new", "report")
    wait = max(steps(life, "waited"), key=lambda step: step["seconds"])
    assert "Insufficient cpu" in wait["recorded"]
    assert wait["code"] == "Insufficient:cpu"
    assert STARTUP["key"] in steps(life, "nodeJoined")[0]["recorded"]
    assert steps(life, "waitEnded")[0]["recorded"] == f"Node new lost the taint {STARTUP['key']}:NoSchedule."
    assert "the only node that fit" in steps(life, "placed")[0]["reconstructed"]
    assert steps(life, "ended")[0]["code"] == "Finished"
    assert asked("explain", "job/report", "-f", file)["lives"] == [life]

    second, first = asked("explain", "db-0", "-f", file)["lives"]
    assert (first["uid"], second["uid"]) == (victim["metadata"]["uid"], heir["metadata"]["uid"])
    assert steps(first, "ended")[0]["recorded"] == "It was preempted on new to make room for default/urgent."
    assert steps(second, "gap")
    assert steps(second, "waitEnded")[0]["recorded"].endswith("default/urgent was deleted from new.")
    assert steps(second, "ended")[0]["code"] == "Deleted"

    [urgent] = asked("explain", "urgent", "-f", file)["lives"]
    assert (
        steps(urgent, "waitEnded")[0]["recorded"] == "Pod default/db-0, which had been preempted, left new."
    )
    assert steps(urgent, "placed")[0]["details"][0].startswith("It preempted default/db-0 on new.")
    [unlucky] = asked("explain", "unlucky", "-f", file)["lives"]
    assert "never got one" in unlucky["verdict"]
    assert "nothing was being recorded" in steps(unlucky, "ended")[0]["details"][0]

    assert asked("explain", name, "-f", file, "--at", while_full)["rootCause"]["code"] == "Insufficient:cpu"
    assert STARTUP["key"] in asked("explain", name, "-f", file, "--at", while_starting)["verdict"]
    assert run("simulate", "-f", file, "--at", while_full).exit_code == 1
    assert run("simulate", "-f", file, "--at", while_full, "--add-node", "old").exit_code == 0
    assert "--add-node old:1" in run("plan", "-f", file, "--at", while_full).output
    refused = run("explain", "-A", "-f", file, "--at", in_the_gap)
    assert (refused.exit_code, "is in a gap" in refused.output) == (2, True)

    waits = asked("waits", "-f", file)
    rows = {each["name"]: each for each in waits["workloads"]}
    assert (rows["report"]["worstPod"], rows["report"]["codes"]) == (name, ["Insufficient:cpu"])
    assert rows["report"]["worstSeconds"] == life["waitedSeconds"] > 4
    assert (rows["db-0"]["pods"], len(waits["gaps"]), "resident" in rows) == (2, 1, False)

    with Command("ui", "-f", file, "--at", while_full) as page:
        assert name in page.text("/")
        url = page.for_the_command
        assert asked("explain", name, *url)["lives"] == [life]
        assert asked("waits", *url) == waits
        assert STARTUP["key"] in asked("explain", name, *url, "--at", while_starting)["verdict"]
