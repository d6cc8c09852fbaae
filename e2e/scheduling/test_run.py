"""`debug-scheduler run` on a real API server."""

import json
import signal
import subprocess
import sys
from collections import Counter

from debug_scheduler.annotations import keys
from e2e.harness import node, pod, resource, scheduled_condition, wait_for

ATTEMPTS = "scheduler_schedule_attempts_total"


def summary(live):
    return json.loads(live["metadata"]["annotations"][keys.SUMMARY])


def history(live):
    return json.loads(live["metadata"]["annotations"][keys.HISTORY])


def events(cluster, name, reason):
    found = cluster.list("Event", fieldSelector=f"involvedObject.name={name},reason={reason}")
    return [event["message"] for event in found]


def priority_class(name, value):
    return resource("scheduling.k8s.io/v1", "PriorityClass", name, value=value)


def test_a_pending_pod_is_explained_left_in_peace_and_bound_when_room_comes(cluster, start_scheduler):
    cluster.create(node("small", cpu="1"))
    theirs = cluster.create(pod("theirs", schedulerName="default-scheduler"))
    scheduler = start_scheduler(flags=["--log-format=json"])
    failed = cluster.wait_decided(cluster.create(pod("p", cpu="2", annotations={keys.HISTORY: "{corrupt"})))
    message = scheduled_condition(failed)["message"]
    assert message.startswith("0/1 nodes are available: 1 Insufficient cpu. ")
    assert summary(failed)["reasons"] == {"Insufficient:cpu": 1}
    assert wait_for(lambda: events(cluster, "p", "FailedScheduling")) == [message]
    assert scheduler.metric("scheduler_unschedulable_pods", plugin="NodeResourcesFit") == 1
    assert scheduler.metric("scheduler_pending_pods", queue="unschedulable") == 1
    assert scheduler.metric("scheduler_queue_incoming_pods_total", event="ScheduleAttemptFailure") >= 1
    assert scheduler.metric(ATTEMPTS) == 1  # Our own write caused no attempt.

    edited = cluster.patch(failed, {"metadata": {"labels": {"try": "again"}}})
    wait_for(lambda: scheduler.metric(ATTEMPTS) == 2)
    cluster.create(node("large"))
    bound = next(cluster.follow(edited))  # So the repeat wrote nothing, and the bind came with its reasons.
    assert bound["spec"]["nodeName"] == summary(bound)["node"] == "large"
    assert [json.loads(entry[keys.SUMMARY])["outcome"] for entry in history(bound)] == [
        "unschedulable",
        "scheduled",
    ]
    [note] = wait_for(lambda: events(cluster, "p", "Scheduled"))
    assert note.startswith("Successfully assigned default/p to large. It was the ")
    assert cluster.get(theirs)["metadata"]["resourceVersion"] == theirs["metadata"]["resourceVersion"]
    assert scheduler.stop(signal.SIGTERM) == 0
    logged = [json.loads(line)["event"] for line in scheduler.logs().splitlines()]
    assert logged.count("Replaced a corrupt result-history") == 1


def test_a_backlog_goes_by_priority_and_gates_hold(cluster, start_scheduler):
    cluster.create_all([priority_class("urgent", 100), node("n", pods="2")])
    cluster.create_all([pod(f"a-{i}") for i in range(30)])
    cluster.create(pod("z", priorityClassName="urgent"))
    gated = cluster.create(pod("gated", priorityClassName="urgent", schedulingGates=[{"name": "hold"}]))
    scheduler = start_scheduler()
    assert len(history(cluster.wait_bound("Pod/z"))) == 1
    wait_for(lambda: scheduler.metric(ATTEMPTS) == 31)
    assert scheduler.metric("scheduler_pending_pods", queue="gated") == 1
    assert "annotations" not in cluster.get(gated)["metadata"]
    cluster.patch(gated, {"spec": {"schedulingGates": None}})
    cluster.wait_for(gated, lambda live: live["status"].get("nominatedNodeName") == "n")


def test_500_pods_on_room_for_400_and_then_on_1000_nodes(cluster, start_scheduler):
    cluster.create_all([node(f"n-{i}", cpu="20") for i in range(20)])
    scheduler = start_scheduler()
    cluster.create_all([pod(f"p-{i}", cpu="1") for i in range(500)])

    def settled(bound):
        results = (scheduler.metric(ATTEMPTS, result=result) for result in ("scheduled", "unschedulable"))
        return next(results) >= bound and next(results) >= 100

    wait_for(lambda: settled(400), timeout=120)
    placed = Counter(live["spec"].get("nodeName") for live in cluster.list("Pod"))
    assert placed == {None: 100, **{f"n-{i}": 20 for i in range(20)}}
    cluster.create_all([node(f"more-{i}", cpu="100") for i in range(980)])
    wait_for(lambda: settled(500), timeout=120)
    assert not cluster.list("Pod", fieldSelector="spec.nodeName=")

    wait_for(lambda: scheduler.metric("scheduler_cache_size", type="nodes") == 1000)
    for own_kib, details in ((0, ["compact"]), (220, ["compact", "summary"]), (225, [None])):
        bound = cluster.wait_bound(
            cluster.create(pod(f"own-{own_kib}", annotations={"own": "x" * (own_kib << 10)}))
        )
        assert (
            summary(bound)["detail"] if keys.SUMMARY in bound["metadata"]["annotations"] else None
        ) in details
        assert (
            cluster.patch(bound, {"status": {"phase": "Running"}}, "status")["status"]["phase"] == "Running"
        )
    assert scheduler.metric("debug_scheduler_annotation_truncations_total", detail="none") == 1


def test_a_preemptor_gets_the_room_once_its_victims_have_gone(full_cluster, start_scheduler):
    cluster = full_cluster
    cluster.create_all([priority_class("urgent", 100), node("n")])
    start_scheduler()
    victims = [cluster.create(pod(name, cpu="2")) for name in "ab"]
    for victim in victims:
        cluster.wait_for(victim, lambda live: live["status"]["phase"] == "Running")
    versions = cluster.follow(cluster.get(victims[0]))
    urgent = cluster.create(pod("urgent", cpu="4", priorityClassName="urgent"))
    marked = next(versions)
    versions.close()
    assert {"DisruptionTarget": "PreemptionByScheduler"}.items() <= {
        c["type"]: c.get("reason") for c in marked["status"]["conditions"]
    }.items()
    assert cluster.wait_bound(urgent)["spec"]["nodeName"] == "n"
    note = f"Preempted by pod {urgent['metadata']['uid']} on node n"
    assert wait_for(lambda: events(cluster, "b", "Preempted")) == [note]


def test_nobody_takes_the_room_while_victims_terminate(cluster, start_scheduler):
    cluster.create_all(
        [priority_class("urgent", 100), node("n"), *(pod(v, cpu="2", nodeName="n") for v in "ab")]
    )
    first = start_scheduler()
    urgent = cluster.create(pod("urgent", cpu="4", priorityClassName="urgent"))
    for victim in "ab":
        assert cluster.wait_for(f"Pod/{victim}", lambda live: "deletionTimestamp" in live["metadata"])
    first.stop()  # The nomination must outlive the process.
    cluster.delete("Pod/a")
    start_scheduler()
    thief = cluster.wait_decided(cluster.create(pod("thief", cpu="1")))
    assert "1 Insufficient cpu" in scheduled_condition(thief)["message"]
    cluster.wait_for(urgent, lambda live: "terminating pod" in scheduled_condition(live)["message"])
    cluster.delete("Pod/b")
    assert cluster.wait_bound(urgent)["spec"]["nodeName"] == "n"
    assert "nodeName" not in cluster.get(thief)["spec"]


def test_each_profile_takes_its_own_pods(cluster, start_scheduler):
    cluster.create_all([node("empty"), node("busy"), pod("x", cpu="2", memory="8Gi", nodeName="busy")])
    packing = [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}]
    start_scheduler(
        {"profiles": [{}, {"schedulerName": "packer", "pluginConfig": packing}]}, flags=["--annotations=off"]
    )
    for name, expected in (("packer", "busy"), ("debug-scheduler", "empty")):
        bound = cluster.wait_bound(cluster.create(pod(name, cpu="100m", schedulerName=name)))
        assert (bound["spec"]["nodeName"], bound["metadata"].get("annotations")) == (expected, None)


def test_a_bad_file_is_refused_at_start(tmp_path):
    file = tmp_path / "config.yaml"
    file.write_text(
        "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
        "profiles: [{schedulerNmae: x}]"
    )
    command = [
        sys.executable,
        "-m",
        "debug_scheduler",
        "run",
        f"--config={file}",
        f"--kubeconfig={tmp_path}/none",
    ]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, "Traceback" in ended.stderr) == (2, False)
    assert all(part in ended.stderr for part in (str(file), "profiles[0].schedulerNmae", "schedulerName"))
