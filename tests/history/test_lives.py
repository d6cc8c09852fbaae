"""A pod's life, and who waited longest."""

import pytest

from tests.builders.manifests import node, pod, resource, run, workload
from tests.builders.queues import cluster_queue, flavor, local_queue, members, pod_group, queued_job
from tests.history.nights import at

TAINT = {"key": "dedicated", "effect": "NoSchedule"}


def owned(manifest, kind, name):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": True}
    manifest["metadata"]["ownerReferences"] = [owner]
    return manifest


def step(life, kind):
    return next(each for each in life["steps"] if each["kind"] == kind)


@pytest.mark.parametrize(
    ("cluster", "spec", "change", "ending"),
    [
        ([node("a", cpu="1")], {}, lambda n: n.create(node("b")), "Node b joined the cluster."),
        (
            [node("b", unschedulable=True)],
            {},
            lambda n: n.change("b", "Node", spec={"unschedulable": None}),
            "Node b was uncordoned.",
        ),
        (
            [node("b")],
            {"nodeSelector": {"disk": "ssd"}},
            lambda n: n.change(
                "b", "Node", metadata={"labels": node("b")["metadata"]["labels"] | {"disk": "ssd"}}
            ),
            "Node b got the label disk=ssd.",
        ),
        (
            [node("b"), pod("job", cpu="3", nodeName="b")],
            {},
            lambda n: n.change("job", status={"phase": "Succeeded"}),
            "Pod default/job finished on b.",
        ),
        (
            [node("b", taints=[TAINT])],
            {},
            lambda n: n.change("p", spec={"tolerations": [{"operator": "Exists"}]}),
            "Pod default/p was given other spec.tolerations.",
        ),
        (
            [node("b")],
            {"schedulingGates": [{"name": "example.com/hold"}]},
            lambda n: n.change("p", spec={"schedulingGates": None}),
            "The scheduling gate example.com/hold was removed from Pod default/p.",
        ),
    ],
)
def test_what_ended_the_wait(night, cluster, spec, change, ending):
    night.create(*cluster, pod("other", nodeName="b"))
    night.record()
    night.create(pod("p", cpu="2", **spec))
    night.refuse("p")
    night.wait(1200)
    change(night)
    night.wait(1)
    night.delete("other")  # Nearer to the bind, and beside the point.
    night.bind("p", "b")
    [life] = night.ask("explain", "p")["lives"]
    assert (step(life, "waitEnded")["recorded"], life["waitedSeconds"]) == (ending, 1201)
    assert life["verdict"].startswith(
        "default/p waited 20m 1s for a node, and went to b. Reconstructed cause: "
    )


def test_room_that_another_pod_took_did_not_end_the_wait(night):
    night.create(node("a"), pod("first", cpu="3", nodeName="a"))
    night.record()
    night.create(pod("p", cpu="3"), pod("second", cpu="3"))
    night.refuse("p")
    for gone, heir in (("first", "second"), ("second", "p")):
        night.wait(60)
        night.delete(gone)
        night.bind(heir, "a")
    assert (
        "the wait ended when Pod default/second was deleted"
        in night.ask("explain", "p")["lives"][0]["verdict"]
    )


def test_a_cause_that_is_seen_just_after_the_bind_is_still_found(night):
    night.create(node("a", taints=[TAINT]))
    night.record()
    night.create(pod("p"))
    night.refuse("p", "1 node(s) had untolerated taint(s)")
    night.wait(60)
    night.bind("p", "a")
    night.change("a", "Node", spec={"taints": None})
    [life] = night.ask("explain", "p")["lives"]
    assert step(life, "waitEnded")["recorded"] == "Node a lost the taint dedicated:NoSchedule."
    assert step(life, "placed")["reconstructed"] == "It went to a, the only node that fit."


def test_a_wait_that_the_rules_do_not_account_for_is_not_guessed_at(night):
    night.create(node("a"), pod("other", nodeName="a"))
    night.record()
    night.create(pod("p"))
    night.refuse("p", "1 an extender said no")
    night.wait(60)
    night.delete("other")
    night.bind("p", "a")
    [life] = night.ask("explain", "p")["lives"]
    assert "The recorded cause: an extender said no" in life["verdict"]
    assert step(life, "waited")["reconstructed"].startswith("We cannot tell why")
    assert step(life, "placed")["details"][0].startswith("We cannot tell what ended the wait")


def test_a_pod_that_was_placed_in_a_gap(night):
    night.create(node("a", cpu="1"))
    night.record()
    night.create(pod("p", cpu="2"))
    night.refuse("p")
    night.wait(100)
    night.kill()
    night.wait(50)
    night.create(node("b"))
    night.bind("p", "b")
    night.wait(500)
    night.record()
    [life] = night.ask("explain", "p")["lives"]
    assert [(each["kind"], each["seconds"]) for each in life["steps"]] == [
        ("created", None), ("waited", 100), ("gap", 50), ("placed", None),
    ]  # fmt: skip
    assert step(life, "placed")["time"] == at(151)
    assert "cannot tell" in step(life, "placed")["details"][0]


def test_a_group_waits_for_its_last_member(night):
    first, second = members("train", 2)
    night.create(node("a", cpu="8"), pod_group("train", 2))
    night.record()
    night.create(first)
    night.wait(300)
    night.create(second)
    for each in (second, first):
        night.bind(each["metadata"]["name"], "a")
    [life] = night.ask("explain", first["metadata"]["name"])["lives"]
    assert step(life, "waitEnded")["recorded"] == f"Pod default/{second['metadata']['name']} was created."


def test_time_in_kueues_queue_counts(night):
    job = queued_job("default", cpu="1")
    job["spec"]["suspend"] = True
    night.create(node("a"), flavor(), cluster_queue("default"), local_queue("default"))
    night.record()
    night.create(job)
    night.wait(1200)
    assert (
        "has waited 20m 1s in Kueue's queue main" in night.ask("explain", "job/train")["lives"][0]["verdict"]
    )
    night.change("train", "Job", spec={"suspend": False})
    night.create(owned(pod("train-1"), "Job", "train"))
    night.bind("train-1", "a")
    [life] = night.ask("explain", "job/train")["lives"]
    assert "Before that, Job default/train waited 20m 1s in Kueue's queue main." in life["verdict"]
    assert night.ask("waits")["workloads"][0]["codes"] == ["Queued"]


def test_waits_ranks_workloads_with_the_cause_that_held_longest(night):
    night.create(
        node("a"), workload("Deployment", "web"), owned(workload("ReplicaSet", "web-1"), "Deployment", "web")
    )
    night.create(resource("v1", "Namespace", "batch"))
    night.record()
    for name, seconds in (("web-a", 10), ("web-b", 600), ("web-c", 30)):
        night.create(owned(pod(name), "ReplicaSet", "web-1"))
        night.refuse(name, "1 Insufficient memory")
        night.wait(seconds - 5)
        night.refuse(name, "1 Insufficient memory, 1 node(s) had untolerated taint(s)")
        night.wait(5)
        night.bind(name, "a")
        night.delete(name)
    night.create(pod("stuck", namespace="batch"))
    night.refuse("stuck", "1 \x1b[2J")
    night.wait(100)
    web, stuck = night.ask("waits")["workloads"]
    wanted = {"kind": "Deployment", "pods": 3, "medianSeconds": 30, "worstSeconds": 600, "worstPod": "web-b"}
    assert web.items() >= (wanted | {"cause": "not enough memory"}).items()
    assert (stuck["stillWaiting"], stuck["codes"]) == (1, [])
    assert [each["namespace"] for each in night.ask("waits", "-n", "batch")["workloads"]] == ["batch"]
    assert night.ask("waits", "--since", at(620), "-n", "default")["workloads"][0]["worstPod"] == "web-c"
    assert night.ask("explain", "deploy/web")["lives"][0]["name"] == "web-b"
    shown = run("waits", "-f", night.path).output
    assert ("deployment/web" in shown, "\x1b" in shown) == (True, False)
    assert run("explain", "stuck", "-f", night.path).exit_code == 1
    assert "did you mean web-c?" in run("explain", "web", "-f", night.path).output


def test_the_taint_of_a_node_that_joins_during_the_wait_is_part_of_the_cause(night):
    night.create(node("full", cpu="1"), node("reserved", taints=[TAINT]))
    night.record()
    night.create(pod("p", cpu="2"))
    night.refuse("p")
    night.wait(60)
    night.create(node("new", taints=[{"key": "example.com/starting", "effect": "NoSchedule"}]))
    night.wait(5)
    verdict = night.ask("explain", "p", "--at", at(63))["verdict"]
    assert ("example.com/starting" in verdict, TAINT["key"] in verdict) == (True, False)
