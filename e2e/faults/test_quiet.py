"""A stuck pod is not written again and again."""

import json

import pytest

from debug_scheduler.annotations import keys
from e2e.faults.support import annotations_of, events_of, policy, summary_of
from e2e.harness import node, pod, scheduled_condition, wait_for

ATTEMPTS = "scheduler_schedule_attempts_total"


def version(live):
    return live["metadata"]["resourceVersion"]


def test_denied_binds_are_written_once_whichever_node_wins_the_tie(cluster, start_scheduler):
    cluster.create_all(node(f"n{i}") for i in range(20))
    with policy(cluster, ["binding"], "false"):
        scheduler = start_scheduler({"podMaxBackoffSeconds": 1})
        first = cluster.wait_decided(cluster.create(pod("p")))
        wait_for(lambda: scheduler.metric(ATTEMPTS, result="error") >= 3)
        [event] = events_of(cluster, "p", "FailedScheduling")
        assert event["series"]["count"] >= 2  # Each repeat is counted, which is what keeps the Event alive.
        scheduler.stop()
        successor = start_scheduler({"podMaxBackoffSeconds": 1})
        wait_for(lambda: successor.metric(ATTEMPTS, result="error") >= 2)
        assert version(cluster.get(first)) == version(first)
    assert summary_of(cluster.wait_bound(first))["outcome"] == "scheduled"


def test_nodes_that_come_and_go_with_the_same_fault_cause_no_write(cluster, start_scheduler):
    cluster.create_all(node(f"old-{i}", cpu="1") for i in range(3))
    scheduler = start_scheduler()
    first = cluster.wait_decided(cluster.create(pod("p", cpu="2")))
    cluster.delete("Node/old-0")
    cluster.create_all(node(f"new-{i}", cpu="1") for i in range(3))
    wait_for(lambda: scheduler.metric("scheduler_cache_size", type="nodes") == 5)
    attempts = scheduler.metric(ATTEMPTS)
    edited = cluster.patch(first, {"metadata": {"labels": {"try": "again"}}})
    wait_for(lambda: scheduler.metric(ATTEMPTS) > attempts)
    wait_for(lambda: "series" in events_of(cluster, "p", "FailedScheduling")[0])
    assert version(cluster.get(first)) == version(edited)


def flapping(cluster, start_scheduler, tmp_path):
    """A pod whose cause has changed eight times."""
    (tmp_path / "moody.py").write_text(
        "from debug_scheduler.plugin import Reject, filter_plugin\n"
        "@filter_plugin\n"
        "def moody(pod):\n"
        "    return Reject(pod.labels['mood']) if pod.labels['mood'] != 'fine' else None\n"
    )
    cluster.create(node("n"))
    start_scheduler(flags=[f"--plugin={tmp_path / 'moody.py'}"])
    cluster.wait_decided(cluster.create(pod("p", labels={"mood": "a"})))
    for mood in "bcdefghi":
        cluster.patch("Pod/p", {"metadata": {"labels": {"mood": mood}}})
        said = f"1 {mood}."
        wait_for(lambda s=said: any(s in e["message"] for e in events_of(cluster, "p", "FailedScheduling")))
    return cluster.get("Pod/p")


def test_rewrites_are_limited_and_the_bind_is_not(cluster, start_scheduler, tmp_path):
    live = flapping(cluster, start_scheduler, tmp_path)
    assert len(json.loads(annotations_of(live)[keys.HISTORY])) == 4
    cluster.patch(live, {"metadata": {"labels": {"mood": "fine"}}})
    cluster.wait_bound(live, timeout=30)


@pytest.mark.slow
def test_what_was_held_back_is_written_later(cluster, start_scheduler, tmp_path):
    live = flapping(cluster, start_scheduler, tmp_path)
    assert "1 i." not in scheduled_condition(live)["message"]
    cluster.wait_for(live, lambda each: "1 i." in scheduled_condition(each)["message"], timeout=120)
