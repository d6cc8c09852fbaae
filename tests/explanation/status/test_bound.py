"""Pods that have a node, and do not run there."""

import json

import pytest

from tests.builders.manifests import run
from tests.builders.objects import node, resource
from tests.explanation.status.world import (
    MOUNTS,
    NODES,
    ago,
    claim,
    condition,
    event,
    node_with,
    placed,
    said,
    stored,
    told,
    waiting,
)

LOW_MEMORY = "The node was low on resource: memory. Threshold quantity: 100Mi."
DOWN = [
    node_with("a", condition("Ready", "Unknown", message="Kubelet stopped posting node status.")),
    node("b"),
]


def failed(reason, message="", **rest):
    return placed(phase="Failed", status={"reason": reason, "message": message}, **rest)


def leaving(reason=None, due=-20, metadata=None, **rest):
    conditions = [condition("DisruptionTarget", reason=reason)] if reason else []
    return placed(conditions=conditions, metadata={"deletionTimestamp": ago(due)} | (metadata or {}), **rest)


def crashing(reason):
    last = {"restartCount": 5, "lastState": {"terminated": {"exitCode": 137, "reason": reason}}}
    return waiting("CrashLoopBackOff", container=last, phase="Running")


def setup(reason, message):
    return [waiting(), event(reason, message)]


TIMED_OUT = event("FailedMount", "Unable to attach or mount volumes: timed out", age=5)
STUCK = [
    ([failed("Evicted", LOW_MEMORY)], "Evicted", "by the kubelet because the node was low on memory"),
    (
        [failed("Evicted", "Pod was rejected: The node had condition: [DiskPressure]. ")],
        "Evicted",
        "DiskPressure",
    ),
    (
        [failed("Evicted", 'Usage of EmptyDir volume "t" exceeds the limit "1Gi".')],
        "Evicted",
        "local storage",
    ),
    ([failed("OutOfcpu")], "Rejected", "rejected by the kubelet of a (OutOfcpu)"),
    ([failed("NodeAffinity")], "Rejected", "labels did not match"),
    ([failed("UnexpectedAdmissionError")], "Rejected", "devices"),
    ([failed("VolumeAttachmentLimitExceeded")], "Rejected", "could not attach any more volumes"),
    ([failed("PodFeatureUnsupported")], "Rejected", "lacks a feature"),
    ([waiting("SignatureValidationFailed")], "ImagePull", "refuses the signature"),
    ([waiting("ImagePullBackOff", "SignatureValidationFailed: denied")], "ImagePull", "the signature"),
    ([waiting("RegistryUnavailable")], "ImagePull", "is unavailable"),
    ([waiting("InvalidImageName")], "ImagePull", "not a valid image name"),
    ([waiting("PostStartHookError")], "ContainerConfig", "postStart hook"),
    (setup("FailedAttachVolume", 'Waiting for detach for volume "v"'), "MultiAttach", "another node"),
    (setup("FailedCreatePodContainer", "unable to ensure pod container exists"), "SandboxFailed", "cgroup"),
    ([failed("Novel", "Pod was rejected: no")], "Rejected", "(Novel)"),
    (
        [leaving(due=900, metadata={"finalizers": ["example.com/hold"]})],
        "StuckTerminating",
        "example.com/hold",
    ),
    ([placed(on="c")], "NodeGone", "bound to c, which is not among"),
    ([waiting()], "NotStarted", "has not started for 10m"),
    ([placed(phase="Pending")], "KubeletSilent", "kubelet has not reported"),
    (
        [*setup("FailedAttachVolume", "Multi-Attach error for volume"), TIMED_OUT],
        "MultiAttach",
        "another node",
    ),
    (setup("FailedAttachVolume", "AttachVolume.Attach failed"), "FailedAttachVolume", "cannot be attached"),
    (setup("FailedMount", 'SetUp failed: secret "tls" not found'), "MissingConfig", "Secret"),
    (setup("FailedMount", "mount.nfs: access denied"), "FailedMount", "cannot be mounted"),
    (setup("FailedCreatePodSandBox", "failed to assign an IP address"), "NoPodAddress", "IP address"),
    (
        setup("FailedCreatePodSandBox", 'plugin type="calico" failed to setup network'),
        "NetworkSetup",
        "network",
    ),
    ([waiting("ErrImagePull", "no match for platform in manifest")], "WrongPlatform", "shop/web:1"),
    (
        [waiting("ImagePullBackOff"), event("Failed", 'Failed to pull image "shop/web:1": not found')],
        "ImagePull",
        "shop/web:1 does not exist",
    ),
    ([waiting("CreateContainerConfigError", 'configmap "env" not found')], "MissingConfig", "ConfigMap"),
    (
        setup("FailedCreatePodSandBox", "failed to get sandbox image: network is down"),
        "SandboxFailed",
        "pause",
    ),
    (setup("FailedCreatePodSandBox", "mkdir /var/lib/cni: no space left"), "SandboxFailed", "no space"),
    ([waiting("ErrImagePull", "x509: certificate signed by unknown authority")], "ImagePull", "certificate"),
    ([waiting("ErrImagePull", "server gave HTTP response to HTTPS client")], "ImagePull", "plain HTTP"),
    ([waiting("ErrImagePull", "lookup registry: no such host")], "ImagePull", "cannot resolve"),
    ([waiting("ErrImagePull", "credentials: executable file not found")], "ImagePull", "cannot be pulled"),
    (
        [waiting("CreateContainerConfigError", "has runAsNonRoot and image will run as root")],
        "ContainerConfig",
        "non-root",
    ),
    ([crashing("OOMKilled")], "CrashLoop", "out of memory. Scheduling is done"),
    ([crashing("Error")], "CrashLoop", "main keeps exiting"),
    ([stored(nodeName="a", volumes=MOUNTS), *claim()], "ClaimNeedsScheduler", "nodeName bypasses"),
]


@pytest.mark.parametrize(("objects", "code", "words"), STUCK)
def test_a_stuck_pod(objects, code, words):
    result = told(*objects)
    assert (result.state, result.root_cause.code) == ("placed", code)
    assert words in result.verdict
    assert result.root_cause.next_step
    assert "probe" not in result.root_cause.model_dump_json()


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([placed(phase="Succeeded")], "ran to completion on a"),
        ([failed("DeadlineExceeded")], "failed on a (DeadlineExceeded)"),
        ([leaving()], "is being deleted from a"),
        ([leaving("PreemptionByScheduler")], "was preempted on a"),
        ([leaving("DeletionByTaintManager")], "for a NoExecute taint"),
        ([leaving("EvictionByEvictionAPI")], "through the eviction API"),
        (
            [leaving("EvictionByEvictionAPI"), event("Evicted", "Underutilized", by="karpenter")],
            "by karpenter",
        ),
        ([waiting(age=20)], "has not started yet"),
        ([waiting(), event("Pulling", "Pulling image")], "its image is being pulled"),
        ([waiting(age=20), event("FailedMount", "timed out", age=10)], "cannot be mounted"),
        ([waiting(age=99), event("FailedMount", "x", age=90), event("Pulling", "")], "being pulled"),
        ([waiting(age=99), event("FailedMount", "x", uid="its-predecessor")], "has not started yet"),
        ([failed("Evicted", LOW_MEMORY, owner="web"), placed("new", age=60, owner="web")], "low on memory"),
        ([stored(nodeName="a", age=5)], "no scheduler chose that: it was created with nodeName"),
        ([placed(annotations={"kubernetes.io/config.mirror": "1"})], "it is a static pod"),
    ],
)
def test_a_pod_that_is_not_stuck(objects, words):
    result = told(*objects)
    assert result.root_cause is None
    assert words in result.verdict


def test_a_running_pod_gets_no_status():
    assert told(placed(), event("FailedMount", "long ago", age=590)).status is None


def test_a_node_that_is_not_ready():
    assert (
        "is on a, which has not been Ready for 10m"
        in told(placed(conditions=[condition("Ready")]), nodes=DOWN).verdict
    )
    assert told(leaving(due=900), nodes=DOWN).root_cause.text.startswith("stuck terminating: its node is not")


def test_files_without_nodes_do_not_show_that_a_node_is_gone():
    assert told(placed(), nodes=[]).root_cause is None


def retired_replica_set():
    labels = {"app": "web"}
    template = {"metadata": {"labels": labels}, "spec": stored(nodeName="a")["spec"]}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    return resource("apps/v1", "ReplicaSet", "web", "default", spec=spec)


def test_a_rejection_is_traced_to_node_name_in_the_template():
    assert "Replace nodeName" in said(told(retired_replica_set(), failed("OutOfmemory", owner="web")))


def test_what_an_earlier_rollout_left_behind_is_not_stuck():
    assert told(retired_replica_set(), failed("Evicted", LOW_MEMORY, owner="web")).root_cause is None


def test_the_command_exits_with_1_for_a_stuck_pod_that_has_a_node(tmp_path):
    path = tmp_path / "cluster.json"
    path.write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [*NODES, failed("Evicted", LOW_MEMORY)]})
    )
    result = run("explain", "probe", "-f", path)
    assert result.exit_code == 1
    assert "Next step: Request as much memory" in result.stdout


def preempted(about, by="pod uid-urgent", **rest):
    return event("Preempted", f"Preempted by {by} on node a", about=about, by="default-scheduler", **rest)


@pytest.mark.parametrize(
    "told_so",
    [
        preempted("low"),
        preempted("low", "default/urgent"),
        preempted("low", "a pod", related={"kind": "Pod", "namespace": "default", "name": "urgent"}),
    ],
)
def test_a_deleted_victim_and_its_preemptor_name_each_other(told_so):
    objects = placed("urgent", priority=9), told_so
    victim = told(*objects, name="low")
    assert victim.state == "ended"
    assert victim.verdict == (
        "default/low no longer exists: it was preempted on a 30s ago to make room for default/urgent."
    )
    assert "It preempted default/low on a." in told(*objects, name="urgent").verdict


def test_a_bound_preemptor_keeps_its_reasons_when_the_events_have_expired():
    choice = {"node": "a", "victims": 3, "priorities": [2, 1], "violations": 1, "candidates": 2}
    summary = {"version": 1, "time": ago(9), "outcome": "scheduled", "detail": "summary", "node": "a"}
    summary |= {"nodes": {"total": 2, "feasible": 1}, "preemption": choice | {"criterion": "it was best"}}
    result = told(placed(annotations={"debug-scheduler/summary": json.dumps(summary)}))
    assert "It preempted 3 pods (priority 1 and 2) on a, which broke a disruption budget." in result.verdict
    assert "Of 2 possible nodes a was taken, since it was best." in result.preemption.text


def test_a_terminating_victim_finds_its_preemptor_without_events():
    preemptor = stored("urgent", priority=9, status={"nominatedNodeName": "a"})
    words = said(told(leaving("PreemptionByScheduler"), preemptor))
    assert "probably default/urgent" in words
    assert "has priority 9, against this pod's 0" in words


def test_a_preemptor_is_stuck_behind_a_victim_that_does_not_go():
    refused = condition("PodScheduled", "False", "Unschedulable", "no room")
    preemptor = stored(
        "urgent", cpu="3", priority=9, status={"nominatedNodeName": "a", "conditions": [refused]}
    )
    victim = leaving("PreemptionByScheduler", due=900, cpu="3")
    assert told(victim, preemptor, name="urgent", nodes=NODES[:1]).root_cause.code == "VictimStuck"


def test_a_pod_tells_of_its_preempted_namesake():
    result = told(placed(age=10), preempted("probe", uid="earlier"))
    assert "preempted" not in result.verdict
    assert "An earlier pod of this name was preempted" in said(result)


@pytest.mark.parametrize(
    ("told_so", "words"),
    [
        (event("Evicted", LOW_MEMORY), "low on memory"),
        (event("TaintManagerEviction", "Marking for deletion Pod default/probe"), "NoExecute taint"),
        (event("ScaleDown", "deleting pod for node scale down"), "by cluster-autoscaler"),
    ],
)
def test_a_deleted_pod_that_was_evicted(told_so, words):
    assert words in told(placed("other"), told_so).verdict


def test_an_eviction_for_a_device_taint_is_told_by_the_condition_or_the_event():
    marked = event("DeviceTaintManagerEviction", "Marking for deletion", type="Normal")
    for objects in ([leaving("DeletionByDeviceTaintManager")], [leaving(), marked]):
        assert told(*objects).status.code == "EvictedByDeviceTaint"
    spared = event("DeviceTaintManagerEviction", "Cancelling deletion", age=5, type="Normal")
    assert told(leaving(), marked, spared).status.code == "Terminating"


def test_a_preemptor_may_be_a_pod_group():
    group = {"kind": "PodGroup", "namespace": "ml", "name": "train", "uid": "g"}
    result = told(leaving(), event("Preempted", "Preempted by podgroup g on node a", related=group))
    assert "to make room for the PodGroup ml/train" in result.verdict
    assert "is gone" not in said(result)
