"""A printed fix either makes its object anew or leaves it as it was."""

import json

import pytest

from e2e.fixes.test_fixes import (
    CLAIM,
    MOUNT,
    assert_nothing_lost,
    claim,
    either_source,
    probe,
    slow,
    storage_class,
    web,
)
from e2e.fixes.user import User
from e2e.harness.client import wait_for
from tests.builders.manifests import run, write
from tests.builders.objects import node, pod, resource
from tests.explanation.triage.clusters import quota

ADMISSION = "admissionregistration.k8s.io/v1"
DEFAULT_PRIORITY = resource("scheduling.k8s.io/v1", "PriorityClass", "usual", value=10, globalDefault=True)


def command_for(user, saying, **options):
    fixes = user.explain(user.stuck_pods()[0], **options)["fixes"]
    (command,) = next(each for each in fixes if saying in "; ".join(each["changes"]))["commands"]
    return command


def assert_refused(user, command, reason, *kept):
    before = [user.cluster.get(each)["metadata"]["uid"] for each in kept]
    assert reason in user.shell(command, succeeds=False)
    after = [user.cluster.get(each)["metadata"] for each in kept]
    assert [each["uid"] for each in after if "deletionTimestamp" not in each] == before


def forbid_creating(user, manifest, plural):
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": [plural]}
    name = manifest["metadata"]["name"]
    check = {"expression": f"object.metadata.name != '{name}'", "message": "not today"}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]}
    binding = {"policyName": plural, "validationActions": ["Deny"]}
    user.cluster.create(resource(ADMISSION, "ValidatingAdmissionPolicy", plural, spec=policy))
    user.cluster.create(resource(ADMISSION, "ValidatingAdmissionPolicyBinding", plural, spec=binding))
    trial = "kubectl create --dry-run=server -f -"
    wait_for(lambda: "not today" in user.shell(trial, json.dumps(manifest), succeeds=False))


def fill_quota(user, hard):
    user.stuck_pods()
    user.cluster.create(quota(hard))
    wait_for(lambda: user.cluster.list("ResourceQuota")[0]["status"].get("used", {}).keys() == hard.keys())


@pytest.mark.parametrize("spec", [{"cpu": "100"}, {"nodeSelector": {"pool": "a"}}], ids=["json", "merge"])
def test_a_pod_gets_a_newer_default_priority(user, spec):
    user.cluster.create_all([node("a", labels={"pool": "A"}), probe(**spec)])
    command = command_for(user, "correct")
    user.cluster.create(DEFAULT_PRIORITY)
    user.shell(command)
    made = user.sees_running()
    assert_nothing_lost(made)
    assert made["spec"]["priority"] == 10


@pytest.mark.parametrize(
    ("made", "plural"),
    [(probe("100"), "pods"), pytest.param(web("Job", "100"), "jobs", marks=slow)],
    ids=["pod", "job"],
)
def test_an_object_stays_if_its_replacement_is_refused(user, made, plural):
    user.cluster.create_all([node("a"), made])
    command = command_for(user, "100m")
    forbid_creating(user, made, plural)
    assert_refused(user, command, "not today", made, *user.stuck_pods())


@slow
def test_a_claim_stays_if_its_replacement_is_refused(user):
    made = claim(storageClassName="standrad")
    user.cluster.create_all([node("a"), storage_class("standard"), made, probe(volumes=MOUNT)])
    command = command_for(user, "recreate claim")
    forbid_creating(user, made, "persistentvolumeclaims")
    assert_refused(user, command, "not today", made)


def test_nothing_is_deleted_after_a_step_that_failed(user):
    templates = [{"metadata": {"name": "data"}, "spec": CLAIM | {"storageClassName": "standrad"}}]
    made = web("StatefulSet", volumeClaimTemplates=templates)
    user.cluster.create_all([node("a"), storage_class("standard"), made])
    command = command_for(user, "recreate claim")
    forbid_creating(user, made, "statefulsets")
    assert_refused(user, command, "not today", made, "Pod/web-0", "PersistentVolumeClaim/data-web-0")


def test_a_pod_that_a_finalizer_would_hold_stays(user):
    user.cluster.create_all([node("a"), probe("100")])
    command = command_for(user, "100m")
    user.cluster.patch("Pod/probe", {"metadata": {"finalizers": ["example.com/hold"]}})
    assert_refused(user, command, "example.com/hold", "Pod/probe")


@either_source
def test_a_pod_that_fills_its_quota_is_made_anew(user, from_snapshot):
    limits = {"limits": [{"type": "Container", "defaultRequest": {"memory": "1Mi"}}]}
    user.cluster.create_all(
        [node("a"), resource("v1", "LimitRange", "small", "default", spec=limits), probe("100")]
    )
    fill_quota(user, {"pods": "1", "requests.cpu": "100"})
    user.fix("100m", from_snapshot=from_snapshot)
    assert_nothing_lost(user.sees_running())


@slow
def test_a_job_that_fills_its_quota_is_made_anew(user):
    user.cluster.create_all([node("a"), web("Job", "100", parallelism=1)])
    fill_quota(user, {"count/jobs.batch": "1"})
    user.fix("100m")
    user.sees_running("Job/web")


@pytest.mark.parametrize("change", ["lowered", "awaited"])
def test_a_pod_stays_if_it_might_not_get_its_quota_back(user, change):
    user.cluster.create_all([node("a"), probe("100")])
    fill_quota(user, {"pods": "1"})
    command = command_for(user, "100m")
    if change == "lowered":
        user.cluster.patch("ResourceQuota/compute", {"spec": {"hard": {"pods": "0"}}})
    else:
        user.cluster.create(web("ReplicaSet"))
        wait_for(lambda: user.cluster.list("Event", fieldSelector="reason=FailedCreate"))
    assert_refused(user, command, "exceeded quota", "Pod/probe")


def test_a_pod_stays_if_no_controller_counts_its_quota(cluster, tmp_path):
    user, count = User(cluster, tmp_path), {"pods": "1"}
    *_, made, _ = cluster.create_all([node("a"), probe("100"), quota(count)])
    status = json.dumps({"status": {"hard": count, "used": count}})
    user.shell(f"kubectl patch quota compute --subresource=status --type=merge -p '{status}'")
    (command,) = user.explain(made)["fixes"][0]["commands"]
    assert_refused(user, command, "exceeded quota", made)


@pytest.mark.parametrize("name", ["x;>ran", "$(>ran)'", "--all"])
@pytest.mark.parametrize("kind", ["Pod", "StatefulSet"])
def test_a_name_from_a_file_stays_a_name(user, tmp_path, kind, name):
    made = probe("100") if kind == "Pod" else web(kind, "100")
    made["metadata"]["name"] = name
    user.cluster.create(pod("bystander"))
    path = write(tmp_path / "odd.json", node("a"), made)
    answer = run("explain", f"default/{name}{'-0' * (kind != 'Pod')}", "-f", path, "-o", "json").stdout
    (command,) = json.loads(answer)["fixes"][0]["commands"]
    assert f'"{name}" not found' in user.shell(command, succeeds=False)
    assert not (tmp_path / "ran").exists() and user.cluster.find("Pod/bystander")
