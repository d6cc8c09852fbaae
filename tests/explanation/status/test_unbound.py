"""Pods without a node, of which the status knows more than the rules."""

import json

import pytest

from debug_scheduler.api import explain, load_policy
from debug_scheduler.explanation.members import explain as explain_without_manifests
from debug_scheduler.explanation.status import StatusEvidence, classify
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.objects.claims import ephemeral_claims
from debug_scheduler.objects.clock import Clock
from debug_scheduler.reports.explanation import RootCause
from debug_scheduler.simulator.loading import scheduler_of
from tests.builders.objects import pod
from tests.explanation.status.world import (
    DRIVER,
    MOUNTS,
    NODES,
    ago,
    claim,
    csi_node,
    event,
    lease,
    placed,
    said,
    snapshot,
    stored,
    told,
    turned_down,
    waiting,
)
from tests.plugins.volumes.objects import ephemeral


def test_a_scheduler_that_nobody_runs_is_the_headline():
    result = told(stored(schedulerName="batch-scheduler"), placed("web"), lease("kube-scheduler", 1))
    assert result.verdict == (
        "default/probe is Pending: no scheduler has looked at it for 10m, "
        "and nothing shows that batch-scheduler runs."
    )
    assert (result.state, result.node, result.root_cause.code) == ("pending", "", "NoScheduler")
    assert "Run a scheduler with a profile named batch-scheduler" in result.root_cause.next_step


def test_replicas_share_their_root_cause_and_the_engine_is_not_needed():
    pods = [stored(f"web-{age}", age=age, schedulerName="volcano") for age in (19, 4000)]
    evidence = StatusEvidence(snapshot(*NODES, *pods).given.store, Clock(ago(0)))
    causes = [classify(each, evidence) for each in pods]
    assert RootCause.of(causes[0]) == RootCause.of(causes[1]) == told(*pods, name="web-19").root_cause


@pytest.mark.parametrize(
    "new", [stored(age=3, schedulerName="volcano"), pod("probe", schedulerName="volcano")]
)
def test_a_new_pod_or_a_plain_manifest_is_not_stuck_but_is_warned(new):
    result = told(new)
    assert (result.state, result.root_cause) == ("fits", None)
    assert "only volcano may place it, and nothing here shows that it runs" in result.verdict


def test_files_without_a_time_still_show_an_unserved_name():
    assert explain([*NODES, stored(schedulerName="volcano")], "probe").root_cause.code == "NoScheduler"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("default-schedular", "default-scheduler"),
        ("kube-scheduler", "default-scheduler"),
        ("default", "default-scheduler"),
        ("volcano-scheduler", "volcano"),
        ("vulcano", "volcano"),
    ],
)
def test_a_near_miss_of_a_served_name(written, meant):
    result = told(stored(schedulerName=written), placed("job", schedulerName="volcano"))
    assert f"Set schedulerName to {meant}," in result.root_cause.next_step


@pytest.mark.parametrize(
    ("others", "code", "words"),
    [
        (
            [lease("kube-scheduler", 900)],
            "SchedulerDown",
            "kube-system/kube-scheduler was last renewed 15m ago",
        ),
        ([waiting("CrashLoopBackOff", name="kube-scheduler-a")], "SchedulerDown", "is in CrashLoopBackOff"),
        ([lease("kube-scheduler", 2)], "SchedulerSilent", "default-scheduler runs, but has reported nothing"),
        ([placed("later", age=20)], "SchedulerSilent", "answered for another pod 20s ago"),
        ([placed("earlier", age=9000)], "SchedulerSilent", "nothing shows that default-scheduler still runs"),
        ([], "NoScheduler", "Look at kube-scheduler"),
    ],
)
def test_the_default_scheduler_has_not_answered(others, code, words):
    result = told(stored(), *others)
    assert (result.root_cause.code, result.state) == (code, "pending")
    assert words in said(result)


def test_a_running_scheduler_is_given_time_for_its_backlog():
    assert told(stored(age=30), lease("kube-scheduler", 2)).root_cause is None


def test_a_refusal_that_no_scheduler_is_left_to_reconsider():
    assert told(turned_down(), lease("kube-scheduler", 2)).status is None
    assert told(turned_down(), lease("kube-scheduler", 900)).root_cause.code == "SchedulerDown"


def test_a_schedulers_error():
    message = (
        'running Bind plugin "DefaultBinder": admission webhook "guard.example" denied the request: probe'
    )
    result = told(turned_down("SchedulerError", message))
    assert result.state == "error"
    assert message in result.verdict
    assert result.root_cause.text == "default-scheduler met an error from the admission webhook guard.example"


@pytest.mark.parametrize("make", [stored, turned_down])
def test_a_chosen_node_waits_for_the_provisioner(make):
    controller = waiting("ImagePullBackOff", name="ebs-csi-controller-1")
    result = told(make(volumes=MOUNTS), *claim("b"), csi_node("a", DRIVER), controller)
    assert f"b is chosen, and it waits for {DRIVER} to provision the claim data" in result.verdict
    assert (result.state, result.node, result.root_cause.code) == ("pending", "b", "WaitingForProvisioner")
    assert "registered on 1 node, but not on b" in said(result)
    assert (
        "ebs-csi-controller-1, which is named like the driver's controller, is in ImagePullBackOff"
        in said(result)
    )


@pytest.mark.parametrize("selected", ["a", None])
def test_provisioning_fails(selected):
    failed = event("ProvisioningFailed", "UnauthorizedOperation", about="data", kind="PersistentVolumeClaim")
    result = told(stored(volumes=MOUNTS), *claim(selected), failed)
    assert result.root_cause.text == f'{DRIVER} fails to provision its claim data: "UnauthorizedOperation"'
    assert "UnauthorizedOperation" in said(result)


def test_the_running_scheduler_sees_the_provisioner_without_manifests():
    scheduler = scheduler_of(snapshot(*NODES, *claim("b"), csi_node("a", DRIVER)).given, load_policy(None))
    probe = decode_pod(json.dumps(stored(volumes=MOUNTS)).encode(), scheduler.cluster.features, whole=True)
    result = explain_without_manifests(scheduler, probe)
    assert f"b is chosen, and it waits for {DRIVER}" in result.verdict
    assert "but not on b" in said(result)


def scaler(reason, message, age=30):
    by = "karpenter" if reason in ("Nominated", "FailedScheduling") else "cluster-autoscaler"
    return event(reason, message, by=by, age=age)


def nominated(target, age=30):
    return scaler("Nominated", f"Pod should schedule on: {target}", age)


TRIGGERED = "TriggeredScaleUp", "pod triggered scale-up: [{big 1->2 (max: 8)}]"


@pytest.mark.parametrize(
    ("events", "can_help", "words"),
    [
        ([scaler(*TRIGGERED)], True, "cluster-autoscaler is adding a node"),
        ([scaler(*TRIGGERED, age=2400)], False, "asked for a node over 15m ago"),
        ([scaler("FailedScaleUp", "quota exceeded"), scaler(*TRIGGERED)], False, "and failed"),
        ([scaler("NotTriggerScaleUp", "1 max node group size reached")], False, "at its limit"),
        ([scaler("NotTriggerScaleUp", "1 in backoff", 90), scaler(*TRIGGERED)], True, "is adding a node"),
        ([nominated("nodeclaim/big-1")], True, "Karpenter is adding a node"),
        ([nominated("node/a")], False, "adds none"),
        ([nominated(f"nodeclaim/big-{n}", n) for n in (1, 2, 3)], False, "keeps adding nodes"),
        ([scaler("FailedScheduling", "incompatible with nodepool")], False, "Karpenter will not add a node"),
    ],
)
def test_autoscalers_correct_whether_waiting_helps(events, can_help, words):
    result = told(turned_down(cpu="8"), *events)
    assert result.waiting.can_help == can_help
    assert words in result.waiting.text
    assert any(each["message"] in result.status.autoscaler for each in events)


def test_the_refusal_of_an_ephemeral_volumes_claim_is_the_cause_while_the_claim_is_missing():
    objects = [claim()[0], turned_down(volumes=[ephemeral("x", "gp3")])]
    unreported = told(*objects).root_cause
    assert unreported.text == "the claim for its ephemeral volume has not been created yet"

    refusal = event(
        "FailedBinding",
        'ephemeral volume x: create PVC probe-x: persistentvolumeclaims "probe-x" is forbidden: '
        "exceeded quota: disks, requested: requests.storage=5Gi, used: requests.storage=8Gi, "
        "limited: requests.storage=10Gi",
    )
    cause = told(*objects, refusal).root_cause
    assert (cause.code, "probe" in cause.text) == (unreported.code, False)
    assert cause.next_step.startswith("Raise requests.storage to 13Gi in ResourceQuota")
    assert cause.command.startswith("kubectl patch resourcequota disks")

    both = turned_down(volumes=[ephemeral("x", "gp3"), ephemeral("y", "gp3")])
    assert told(*claim()[:1], both, *ephemeral_claims(both)[:1], refusal).root_cause == unreported


def test_a_claim_that_is_pinned_to_a_missing_node_is_the_cause_of_a_refusal_too():
    cause = told(*claim(selected="gone"), turned_down(volumes=MOUNTS)).root_cause
    assert cause.code == "SelectedNodeGone"
    assert cause.command == "kubectl annotate pvc data -n default volume.kubernetes.io/selected-node-"
