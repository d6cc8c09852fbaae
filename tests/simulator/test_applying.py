"""Files on top of a cluster: what they become, and what is refused. e2e/rehearsal runs the real tools."""

import json

import pytest

from debug_scheduler import Snapshot, simulate
from debug_scheduler.objects.store import clone
from tests.builders.manifests import container, node, pod, resource, run, workload
from tests.simulator.helpers import (
    LAST_APPLIED,
    causes,
    command,
    deployment,
    dumped,
    items,
    new_image,
    nodes,
    quota,
    running,
)

SSD = {"nodeSelector": {"disk": "ssd"}}


def saved(tmp_path, dump):
    return json.loads(command(tmp_path, "snapshot", [dump]).stdout)


def spec_after(cluster, file):
    return Snapshot.from_objects([cluster, file]).get("Deployment", "web")["spec"]


def without_replicas(manifest):
    return manifest | {"spec": {key: value for key, value in manifest["spec"].items() if key != "replicas"}}


@pytest.mark.parametrize("through_snapshot", [False, True])
def test_a_patched_field_stays_and_an_applied_one_goes(tmp_path, through_snapshot):
    def cluster(last_applied):
        dump = dumped(node("a", labels={"disk": "ssd"}), deployment(template=SSD), applied=[last_applied])
        return saved(tmp_path, dump) if through_snapshot else dump

    file = without_replicas(deployment())
    kept, dropped = spec_after(cluster(file), file), spec_after(cluster(deployment(template=SSD)), file)
    assert (kept["replicas"], kept["template"]["spec"].get("nodeSelector")) == (3, {"disk": "ssd"})
    assert (dropped["replicas"], dropped["template"]["spec"].get("nodeSelector")) == (1, None)
    with_null = deployment(template={"nodeSelector": None})
    assert "nodeSelector" not in spec_after(cluster(file), with_null)["template"]["spec"]
    assert simulate([cluster(file), file]).verdict.rollouts[0].state == "unchanged"


def test_a_snapshot_keeps_neither_values_nor_the_names_of_variables(tmp_path):
    main = container(requests={"cpu": "1"}) | {"env": [{"name": "HUSH_NAME", "value": "hush-value"}]}
    web = deployment(template={"containers": [main]})
    text = json.dumps(saved(tmp_path, dumped(*nodes(), web, applied=[web])))
    assert "applied-fields" in text
    assert not any(word in text for word in ("HUSH_NAME", "hush-value", LAST_APPLIED))


def test_an_older_snapshot_keeps_the_replicas_and_says_that_it_cannot_tell():
    verdict = simulate([running(*nodes(), deployment()), without_replicas(deployment())]).verdict
    assert verdict.rollouts[0].state == "unchanged"
    assert "It drops to 1 if an earlier release set spec.replicas" in verdict.notes[0]


def test_a_finished_job_that_is_applied_again_does_not_run_again():
    job = workload("Job", "once")
    for cluster in (running(node("a"), job), dumped(node("a"), job, applied=[job])):
        items(cluster, "Job")[0]["status"] = {"conditions": [{"type": "Complete", "status": "True"}]}
        items(cluster, "Pod")[0]["status"] = {"phase": "Succeeded"}
        assert simulate([cluster, job]).pods == ()


def test_a_running_pod_cannot_be_changed_and_a_pending_one_is_tried_anew():
    cluster = dumped(node("a"), pod("runs", cpu="1"), pod("waits", cpu="9"))
    fixed = simulate([cluster, pod("runs", cpu="1"), pod("waits", cpu="1")])
    assert (fixed.placements, fixed.verdict.passes) == ({"default/waits": "a"}, True)
    assert ("runs", "refused", "Immutable") in causes(simulate([cluster, pod("runs", cpu="2")]).verdict)


def test_a_namespace_must_exist_or_be_among_the_files():
    web = deployment()
    web["metadata"]["namespace"] = "shpo"
    cluster = running(*nodes(), resource("v1", "Namespace", "shop"))
    [problem] = simulate([cluster, web]).verdict.problems
    assert (problem.code, problem.next_step.split(",")[0]) == ("NoNamespace", "Use shop")
    assert simulate([cluster, web, resource("v1", "Namespace", "shpo")]).verdict.passes
    assert simulate([*nodes(), web]).verdict.passes


@pytest.mark.parametrize(
    ("api_version", "kind", "version", "passes"),
    [
        ("networking.k8s.io/v1beta1", "Ingress", "1.34", False),
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "1.31", True),
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "1.32", False),
        ("networking.k8s.io/v1beta1", "ServiceCIDR", "1.34", True),
        ("networking.k8s.io/v1beta1", "Ingress", None, True),
    ],
)
def test_a_removed_api_version_is_refused(api_version, kind, version, passes):
    objects = [node("a"), resource(api_version, kind, "x")]
    assert simulate(objects, kubernetes_version=version).verdict.passes == passes


def counted_quota(hard, used):
    return quota(hard) | {"status": {"hard": hard, "used": used}}


def claim(name, size):
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return resource("v1", "PersistentVolumeClaim", name, "default", spec=wanted)


def service(name, kind):
    return resource("v1", "Service", name, "default", spec={"type": kind, "ports": [{"port": 80}]})


@pytest.mark.parametrize(
    ("resource_name", "most", "used", "existing", "files", "refused"),
    [
        (
            "count/deployments.apps",
            2,
            1,
            [deployment()],
            [deployment(each) for each in ("web", "b", "c")],
            ["c"],
        ),
        ("requests.storage", "9Gi", "5Gi", [claim("a", "5Gi")], [claim("a", "5Gi"), claim("b", "4Gi")], []),
        ("requests.storage", "9Gi", "5Gi", [claim("a", "5Gi")], [claim("a", "10Gi")], ["a"]),
        ("services.loadbalancers", 0, 0, [service("a", "ClusterIP")], [service("a", "LoadBalancer")], ["a"]),
        ("configmaps", 1, 1, [], [deployment(), resource("v1", "ConfigMap", "a")], ["a"]),
        ("configmaps", 1, 1, [deployment()], [deployment(), resource("v1", "ConfigMap", "a")], []),
        (
            "count/secrets",
            1,
            1,
            [deployment()],
            [deployment(), *(resource("v1", "Secret", n) for n in "ab")],
            ["b"],
        ),
    ],
)
def test_quotas_count_the_files_own_objects(resource_name, most, used, existing, files, refused):
    cluster = running(*nodes(), *existing)
    cluster["items"] += items(
        running(counted_quota({resource_name: most}, {resource_name: used})), "ResourceQuota"
    )
    assert causes(simulate([cluster, *files]).verdict) == [
        (each, "refused", "QuotaExceeded") for each in refused
    ]


def test_a_limit_range_bounds_claims_however_they_are_made():
    bounds = {"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": "5Gi"}}]}
    cluster = running(*nodes(), resource("v1", "LimitRange", "sizes", "default", spec=bounds))
    template = {"metadata": {"name": "data"}, "spec": claim("data", "6Gi")["spec"]}
    scratch = {
        "volumes": [{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": template["spec"]}}}]
    }
    for file in (
        claim("x", "6Gi"),
        workload("StatefulSet", "x", volumeClaimTemplates=[template]),
        deployment("x", template=scratch),
        pod("x", **scratch),
    ):
        assert causes(simulate([cluster, file]).verdict) == [("x", "refused", "LimitRange")]


def edited(manifest, path, value):
    made = holder = clone(manifest)
    *steps, last = path.split(".")
    for step in steps:
        holder = holder[int(step)] if step.isdigit() else holder.setdefault(step, {})
    holder[last] = value
    return made


@pytest.mark.parametrize(
    ("before", "path", "value", "version", "passes"),
    [
        ({}, "spec.parallelism", 2, "1.34", True),
        ({}, "spec.completions", 9, "1.34", False),
        ({}, "spec.completionMode", "Indexed", "1.34", False),
        ({}, "spec.template.metadata.labels.chart", "2", "1.34", False),
        ({}, "spec.template.spec.containers.0.args", ["--new"], "1.34", False),
        ({"suspend": True}, "spec.template.spec.nodeSelector", {"pool": "main"}, "1.34", True),
        ({"suspend": True}, "spec.template.spec.containers.0.image", "new", "1.36", False),
        ({"suspend": True}, "spec.template.spec.containers.0.resources.requests.cpu", "2", "1.34", False),
        ({"suspend": True}, "spec.template.spec.containers.0.resources.requests.cpu", "2", "1.36", True),
    ],
)
def test_which_fields_of_a_job_may_change(tmp_path, before, path, value, version, passes):
    job = workload(
        "Job", "train", completions=3, parallelism=1, template={"dnsPolicy": "ClusterFirst"}, **before
    )
    cluster = saved(tmp_path, dumped(*nodes(), job, applied=[job]))
    assert simulate([cluster, job], kubernetes_version=version).verdict.passes
    assert simulate([cluster, edited(job, path, value)], kubernetes_version=version).verdict.passes == passes


def test_a_refused_object_counts_in_any_namespace_and_for_every_command(tmp_path):
    elsewhere = edited(new_image(deployment()), "metadata.namespace", "nowhere")
    objects = [running(*nodes()), elsewhere]
    assert command(tmp_path, "simulate", objects, "-n", "default", "--changed-only").exit_code == 1
    for name, *flags in (("explain",), ("explain", "deployment/web"), ("plan",), ("capacity",)):
        assert '"nowhere" does not exist' in command(tmp_path, name, objects, *flags).output


def test_a_helm_release_needs_files():
    result = run("simulate", "--helm-release", "shop")
    assert (result.exit_code, "needs the release's manifests" in result.stderr) == (2, True)
