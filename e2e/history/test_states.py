"""The state at any time equals a snapshot taken then."""

import random
import signal

import pytest

from e2e.harness import ApiError, node, pod, resource
from e2e.history.support import Recorder, asked
from tests.builders.manifests import workload

LEVEL = "pod-security.kubernetes.io/enforce"
# As kube-scheduler writes them, with microseconds.
MODERN_EVENT = resource(
    "events.k8s.io/v1", "Event", "modern", "gone", type="Warning", reason="FailedScheduling",
    regarding={"kind": "Pod", "namespace": "gone", "name": "p"}, eventTime="2026-01-01T03:00:00.250000Z",
    series={"count": 2, "lastObservedTime": "2026-01-01T03:05:00.750000Z"},
    action="Scheduling", reportingController="default-scheduler", reportingInstance="one",
)  # fmt: skip


def change_something(cluster, dice):
    name, host = f"p{dice.randrange(6)}", f"n{dice.randrange(3)}"
    target, number = f"Pod/night/{name}", str(dice.randrange(100))
    secret = pod(name, namespace="night", cpu=f"{number}m", hostPID=dice.random() < 0.3)
    secret["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": "hunter2"}]
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": number}
    about = {"kind": "Pod", "namespace": "night", "name": name}
    reason = dice.choice(["FailedScheduling", "Unhealthy", "Preempted"])
    event = resource(
        "v1", "Event", f"e{number}", "night", involvedObject=about, reason=reason, type="Warning"
    )
    binding = resource("v1", "Binding", name, "night", target={"name": host})
    taints = dice.choice([None, [{"key": "a", "value": number, "effect": "NoSchedule"}]])
    result = {"debug-scheduler/summary": dice.choice([None, number]), "example.com/other": number}
    changes = [
        lambda: cluster.create(secret),
        lambda: cluster.create(secret),
        lambda: cluster.create(node(host)),
        lambda: cluster.create(event | {"message": "password=hunter2"}),
        lambda: cluster.create(workload("Deployment", name)),
        lambda: cluster.call("POST", cluster.path(target, "binding"), binding),
        lambda: cluster.patch(target, {"status": {"conditions": [refusal]}}, "status"),
        lambda: cluster.patch(target, {"metadata": {"annotations": result}}),
        lambda: cluster.patch(f"Node/{host}", {"spec": {"taints": taints}}),
        lambda: cluster.patch(f"Deployment/{name}", {"spec": {"replicas": int(number)}}),
        lambda: cluster.patch(f"Deployment/{name}", {"status": {"replicas": int(number)}}, "status"),
        lambda: cluster.delete(target, force=dice.random() < 0.7),
        lambda: cluster.delete(dice.choice([f"Node/{host}", f"Deployment/{name}", f"Event/night/e{number}"])),
    ]
    try:
        dice.choice(changes)()
    except ApiError as error:
        assert error.code in (403, 404, 409)


def comparable(snapshot):
    """A write that changes only stripped fields is no new version, and a Lease's renewals share one."""
    for each in snapshot["items"]:
        del each["metadata"]["resourceVersion"]
        if each["kind"] == "Lease":
            del each["spec"]["renewTime"]
    snapshot["items"].sort(key=lambda each: each["metadata"]["uid"])
    return snapshot | {"takenAt": None}


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 7))])
def test_the_state_at_any_time_equals_a_snapshot_taken_then(cluster, tmp_path, seed):
    dice, file, taken = random.Random(seed), tmp_path / "history.db", {}
    cluster.create_all(resource("v1", "Namespace", name) for name in ("night", "gone"))
    cluster.call("POST", "/apis/events.k8s.io/v1/namespaces/gone/events", MODERN_EVENT)
    cluster.delete("Namespace/gone")
    for start in range(2):
        for _ in range(30):
            change_something(cluster, dice)
        with Recorder(cluster.kubeconfig, file) as recorder:
            for turn in range(4):
                for _ in range(30):
                    change_something(cluster, dice)
                if (start, turn) == (1, 2):
                    cluster.patch("Namespace/night", {"metadata": {"labels": {LEVEL: "baseline"}}})
                    recorder.settled()
                taken[recorder.settled()] = asked("snapshot", "--kubeconfig", cluster.kubeconfig)
            recorder.process.popen.send_signal(signal.SIGKILL)
            recorder.process.popen.wait()
    assert len({str(each["items"]) for each in taken.values()}) == 8
    for moment, snapshot in taken.items():
        recorded = asked("snapshot", "-f", file, "--at", moment)
        assert "hunter2" not in str(recorded)
        found, expected = comparable(recorded), comparable(snapshot)
        for one, other in zip(found["items"], expected["items"], strict=False):
            assert one == other  # This shows what differs.
        assert found == expected
