"""The stand-ins for controllers. e2e/test_offline_admission.py compares them with the real ones."""

import pytest

from debug_scheduler import Snapshot, simulate
from tests.builders.manifests import names, node, pod, resource, workload


def volume(name, size, **spec):
    spec |= {"capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    return resource("v1", "PersistentVolume", name, spec=spec)


def claim(name, size="1Gi", **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return resource("v1", "PersistentVolumeClaim", name, "default", spec=spec)


@pytest.mark.parametrize(
    ("manifest", "count"),
    [
        (workload("Deployment", "web"), 1),
        (workload("Deployment", "web", replicas=0), 0),
        (workload("ReplicaSet", "web", replicas=2), 2),
        (workload("StatefulSet", "web", replicas=3), 3),
        (workload("Job", "web"), 1),
        (workload("Job", "web", parallelism=5, completions=3), 3),
        (workload("Job", "web", parallelism=2, suspend=True), 0),
        (workload("Job", "web") | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}, 0),
    ],
)
def test_the_number_of_pods(manifest, count):
    snapshot = Snapshot.from_objects([manifest])
    assert len(snapshot.pending_pods()) == count
    assert list(Snapshot.from_objects(snapshot)) == list(snapshot)


def test_a_workload_that_has_pods_gets_no_more():
    full = Snapshot.from_objects([workload("Deployment", "web", replicas=3)])
    first, *_ = full.all("Pod")
    for others in ([first], [first, *full.all("ReplicaSet")]):
        assert len(Snapshot.from_objects([*full.all("Deployment"), *others]).all("Pod")) == 1


def test_a_snapshot_shows_a_changed_workload_as_after_its_rollout():
    before = Snapshot.from_objects([workload("Deployment", "web", replicas=3)])
    after = before.with_objects([workload("Deployment", "web", replicas=2, cpu="3")])
    assert [p["spec"]["containers"][0]["resources"]["requests"]["cpu"] for p in after.all("Pod")] == [
        "3",
        "3",
    ]
    assert len(after.all("ReplicaSet")) == 1
    assert len(before.all("Pod")) == 3


def test_it_does_so_among_the_files_of_one_command_too_but_only_if_it_changed():
    running = list(simulate([node("a"), workload("Deployment", "web", replicas=3)]).snapshot)
    scaled = Snapshot.from_objects([*running, workload("Deployment", "web", replicas=5)])
    assert (len(scaled.pending_pods()), len(scaled.all("Pod"))) == (2, 5)
    assert not Snapshot.from_objects([*running, workload("Deployment", "web", replicas=3)]).pending_pods()


def test_a_clusters_stuck_workload_does_not_spoil_its_snapshot():
    stuck = workload("Deployment", "web", template={"priorityClassName": "deleted"})
    stuck["metadata"] |= {"uid": "u", "resourceVersion": "40"}
    [warning] = Snapshot.from_objects([stuck]).warnings
    assert 'PriorityClass "deleted"' in warning


def test_a_new_node_gets_its_daemons():
    snapshot = Snapshot.from_objects([node("a"), workload("DaemonSet", "logs")])
    tainted = node("c", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    assert names(snapshot.with_objects([node("b"), tainted]).all("Pod")) == ["logs-a", "logs-b"]


def test_workloads_whose_pods_could_not_be_listed_are_not_expanded():
    stored = workload("Deployment", "web")
    stored["metadata"] |= {"uid": "u", "resourceVersion": "40"}
    saved = {"apiVersion": "debug-scheduler/v1", "kind": "Snapshot", "unseen": ["Pod: no"], "items": [stored]}
    assert not Snapshot.from_objects([saved]).all("Pod")
    assert len(Snapshot.from_objects([saved, workload("Job", "new")]).all("Pod")) == 1


def test_claims_that_need_not_wait_are_bound_to_the_smallest_volume():
    waiting = resource("storage.k8s.io/v1", "StorageClass", "local", provisioner="none")
    waiting["volumeBindingMode"] = "WaitForFirstConsumer"
    snapshot = Snapshot.from_objects(
        [
            *(
                volume(name, size)
                for name, size in (("tiny", "1Mi"), ("huge", "1Ti"), ("fits", "2Gi"), ("mine", "1Gi"))
            ),
            *(waiting, volume("late", "1Gi", storageClassName="local")),
            resource("storage.k8s.io/v1", "StorageClass", "cloud", provisioner="disk.example.com"),
            *(claim("any"), claim("named", volumeName="mine")),
            *(claim("waits", storageClassName="local"), claim("dynamic", storageClassName="cloud")),
        ]
    )
    bound = {
        c["metadata"]["name"]: c["spec"].get("volumeName") for c in snapshot.all("PersistentVolumeClaim")
    }
    assert snapshot.get("PersistentVolume", bound.pop("dynamic"))["spec"]["storageClassName"] == "cloud"
    assert bound == {"any": "fits", "named": "mine", "waits": None}


@pytest.mark.parametrize(
    ("rule", "allowed"), [({"minAvailable": 2}, 1), ({"maxUnavailable": "50%"}, 0), ({"minAvailable": 4}, 0)]
)
def test_a_budget_without_a_status_gets_one(rule, allowed):
    """Bare pods have no scale, so a budget that needs one allows nothing."""
    pods = [pod(f"web-{n}", labels={"app": "web"}, nodeName="a" if n else "") for n in range(4)]
    budget = resource(
        "policy/v1", "PodDisruptionBudget", "web", spec=rule | {"selector": {"matchLabels": {"app": "web"}}}
    )
    assert (
        Snapshot.from_objects([budget, *pods]).get("PodDisruptionBudget", "web")["status"][
            "disruptionsAllowed"
        ]
        == allowed
    )


def test_a_pod_takes_its_own_claims_with_it():
    scratch = {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": claim("x")["spec"]}}}
    snapshot = Snapshot.from_objects([pod("web", volumes=[scratch]), claim("other")])
    assert names(snapshot.all("PersistentVolumeClaim")) == ["other", "web-tmp"]
    assert names(snapshot.without(snapshot.get("Pod", "web")).all("PersistentVolumeClaim")) == ["other"]
