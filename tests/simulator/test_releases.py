"""Helm's and Argo CD's hooks and deletions, CronJobs' next runs, and HorizontalPodAutoscalers."""

import json

import pytest

from debug_scheduler import simulate
from debug_scheduler.objects.store import changed
from tests.builders.manifests import node, resource, workload
from tests.simulator.helpers import budget, causes, command, deployment, dumped, new_image, nodes, running

OWNED = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "default"}


def annotated(manifest, annotations):
    return changed(manifest, metadata={"annotations": annotations})


def hook(name="migrate", when="pre-upgrade", *, cpu="1", policy=None, **spec):
    policies = {"helm.sh/hook-delete-policy": policy} if policy else {}
    return annotated(workload("Job", name, cpu=cpu, **spec), {"helm.sh/hook": when} | policies)


def verdict_of(tmp_path, objects, *flags):
    return json.loads(command(tmp_path, "simulate", objects, "--verdict", *flags).stdout)


def test_each_hook_gives_its_room_back_before_the_rollout():
    web = deployment(replicas=1, cpu="2")
    hooks = [
        hook("one", cpu="2"),
        hook("two", cpu="1", parallelism=3),
        hook("three", "post-upgrade", cpu="2"),
    ]
    result = simulate([running(node("a"), web), *hooks, new_image(web)])
    assert result.verdict.passes
    assert (len(result.pods), set(result.placements.values())) == (6, {"a"})


@pytest.mark.parametrize(
    ("annotations", "is_upgrade", "runs"),
    [
        ({"helm.sh/hook": "pre-install, pre-upgrade"}, True, True),
        ({"helm.sh/hook": "post-install"}, True, False),
        ({"helm.sh/hook": "post-install"}, False, True),
        ({"helm.sh/hook": "test"}, True, False),
        ({"helm.sh/hook": "pre-delete"}, False, False),
        ({"argocd.argoproj.io/hook": "PreSync", "helm.sh/hook": "test"}, True, True),
        ({"argocd.argoproj.io/hook": "SyncFail"}, True, False),
    ],
)
def test_only_the_hooks_of_this_operation_run(annotations, is_upgrade, runs):
    cluster = running(*nodes(), *[deployment()] * is_upgrade)
    too_large = annotated(workload("Job", "hook", cpu="9"), annotations)
    assert simulate([cluster, deployment(), too_large]).verdict.passes != runs


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        (hook(), []),
        (annotated(hook(), {"argocd.argoproj.io/sync-options": "Force=true,Replace=true"}), []),
        (hook(policy="hook-succeeded"), [("migrate", "refused", "AlreadyExists")]),
        (workload("Job", "migrate"), [("migrate", "refused", "Immutable")]),
    ],
)
def test_a_hook_replaces_its_predecessor(job, expected):
    cluster = running(*nodes(), deployment(), workload("Job", "migrate"))
    assert causes(simulate([cluster, deployment(), new_image(job)]).verdict) == expected


def test_a_first_hook_cannot_use_an_account_of_the_release():
    job, account = hook(template={"serviceAccountName": "shop"}), resource("v1", "ServiceAccount", "shop")
    objects = [running(*nodes(), deployment()), deployment(), job]
    assert causes(simulate([*objects, account]).verdict) == [("migrate", "refused", "NoServiceAccount")]
    assert simulate([*objects, annotated(account, {"helm.sh/hook": "pre-upgrade"})]).verdict.passes


def test_helm_deletes_only_its_own_objects_that_the_files_no_longer_hold(tmp_path):
    def small(name, annotations):
        return annotated(deployment(name, replicas=1, cpu="100m"), annotations)

    cluster = dumped(
        node("a"),
        annotated(deployment(replicas=1, cpu="3"), OWNED),
        annotated(budget("web", minAvailable=1), OWNED),
        small("kept", OWNED | {"helm.sh/resource-policy": "keep"}),
        small("elsewhere", OWNED | {"meta.helm.sh/release-namespace": "other"}),
    )
    cluster = json.loads(command(tmp_path, "snapshot", [cluster]).stdout)
    renamed = [cluster, deployment("shop", replicas=1, cpu="3")]
    assert verdict_of(tmp_path, renamed)["outcome"] == "fails"
    verdict = verdict_of(tmp_path, renamed, "--helm-release=shop", "--fail-on=budget")
    assert verdict["outcome"] == "passes"
    assert sorted(verdict["deleted"]) == ["Deployment default/web", "PodDisruptionBudget default/web"]
    [problem] = verdict_of(tmp_path, [cluster, small("elsewhere", {})], "--helm-release=shop")["problems"]
    assert problem["code"] == "NotInRelease"


def cron_job(name="nightly", *, cpu, **spec):
    spec |= {"schedule": "@daily", "jobTemplate": {"spec": workload("Job", name, cpu=cpu)["spec"]}}
    return resource("batch/v1", "CronJob", name, "default", spec=spec)


def test_the_next_run_of_each_new_or_changed_cron_job_is_tried_alone(tmp_path):
    assert simulate([node("a"), cron_job(cpu="3"), cron_job("weekly", cpu="3")]).verdict.passes
    assert simulate([node("a"), cron_job(cpu="9", suspend=True)]).verdict.passes
    [problem] = simulate([node("a"), cron_job(cpu="9")]).verdict.problems
    assert (problem.kind, problem.name, problem.stage) == ("CronJob", "nightly", "unscheduled")
    as_before = running(node("a"), cron_job(cpu="9", suspend=True))
    next(each for each in as_before["items"] if each["kind"] == "CronJob")["spec"].pop("suspend")
    assert simulate([as_before, cron_job(cpu="9")]).verdict.passes
    for cpu, code, words in (("3", 0, "fits: 1 of 1 pod would be placed"), ("9", 1, "is stuck")):
        result = command(tmp_path, "explain", [node("a"), cron_job(cpu=cpu)], "cronjob/nightly")
        assert (result.exit_code, words in result.stdout) == (code, True)


def autoscaler(least, most, version="autoscaling/v2"):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most}
    return resource(version, "HorizontalPodAutoscaler", "web", "default", spec=spec)


@pytest.mark.parametrize("version", ["autoscaling/v1", "autoscaling/v2"])
def test_an_autoscaler_keeps_its_target_within_its_bounds(version):
    def made(*files, replicas=3):
        return len(simulate([running(*nodes(), deployment(replicas=replicas)), *files]).pods)

    assert made(autoscaler(5, 9, version)) == 2
    assert made(autoscaler(1, 9, version)) == 0
    assert made(autoscaler(1, 4, version), deployment(replicas=8)) == 1
    assert made(autoscaler(5, 9, version), replicas=0) == 0


def test_at_the_maximum_of_every_autoscaler(tmp_path):
    for most, fits in ((12, True), (13, False)):
        cluster = [running(*nodes(), deployment(), autoscaler(1, most))]
        assert verdict_of(tmp_path, cluster)["outcome"] == "passes"
        assert (
            verdict_of(tmp_path, cluster, "--at-hpa-max", "--changed-only")["outcome"] == "passes"
        ) == fits
        report = json.loads(command(tmp_path, "capacity", cluster, "-o", "json").stdout)
        assert report["autoscaler"] == {"name": "web", "maxReplicas": most, "fits": fits}
    assert "may ask for 13 replicas, but only 12 fit" in command(tmp_path, "capacity", cluster).stdout
    assert "changes nothing" in command(tmp_path, "simulate", nodes(), "--at-hpa-max").stderr
