"""What decides whether pods run, besides finding a node."""

import json

import pytest

from debug_scheduler import simulate
from tests.builders.manifests import container, node, pod, resource, workload
from tests.simulator.helpers import (
    budget,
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

DRIVER = "disk.example.com"
MOUNTED = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
STUCK = [("web", "placed", "MultiAttach")]


def disk(mode="ReadWriteOnce", *, attaches=True):
    """The claim is provisioned at once."""
    wanted = {
        "accessModes": [mode],
        "storageClassName": "disk",
        "resources": {"requests": {"storage": "1Gi"}},
    }
    return [
        resource("storage.k8s.io/v1", "StorageClass", "disk", provisioner=DRIVER),
        resource("storage.k8s.io/v1", "CSIDriver", DRIVER, spec={"attachRequired": attaches}),
        resource("v1", "PersistentVolumeClaim", "data", "default", spec=wanted),
    ]


@pytest.mark.parametrize(
    ("storage", "strategy", "expected"),
    [
        (disk(), {}, STUCK),
        (disk(), {"strategy": {"type": "Recreate"}}, []),
        (disk(), {"surge": 1, "unavailable": 1}, []),
        (disk("ReadWriteMany"), {}, []),
        (disk(attaches=False), {}, []),
    ],
)
def test_a_volume_that_is_attached_elsewhere_stalls_a_rollout(storage, strategy, expected):
    web = deployment(replicas=1, cpu="3", template=MOUNTED, **strategy)
    assert causes(simulate([running(*nodes(), *storage, web), new_image(web)]).verdict) == expected


def test_a_volume_follows_a_drain_but_not_an_outage():
    cluster = running(*nodes(), *disk(), deployment(replicas=1, template=MOUNTED))
    home = items(cluster, "Pod")[0]["spec"]["nodeName"]
    assert simulate(cluster, drain=home).verdict.passes
    assert causes(simulate(cluster, outage=home).verdict) == STUCK


def test_replicas_share_a_volume_only_on_one_node(tmp_path):
    web = deployment(replicas=2, template=MOUNTED)
    assert simulate([node("a"), *disk(), web]).verdict.passes
    assert causes(simulate([*nodes(), *disk(), web]).verdict) == STUCK
    result = command(tmp_path, "explain", [*nodes(), *disk(), web])
    assert (result.exit_code, "Multi-Attach" in result.stdout) == (1, True)


def test_an_immediate_claim_keeps_to_the_zones_that_its_class_allows():
    storage = disk()
    term = {"key": "topology.kubernetes.io/zone", "values": ["c"]}
    storage[0]["allowedTopologies"] = [{"matchLabelExpressions": [term]}]
    assert simulate([*nodes(), *storage, pod("db", **MOUNTED)]).placements == {"default/db": "c"}


def on_disruption(action):
    return {
        "podFailurePolicy": {"rules": [{"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}]}
    }


@pytest.mark.parametrize(
    ("spec", "failed", "passes"),
    [
        ({"backoffLimit": 0}, 0, False),
        ({"backoffLimit": 1}, 0, True),
        ({"backoffLimit": 2}, 2, False),
        ({"backoffLimit": 0} | on_disruption("Ignore"), 0, True),
        ({"backoffLimit": 6} | on_disruption("FailJob"), 0, False),
        ({"backoffLimit": 99, "backoffLimitPerIndex": 0}, 0, False),
    ],
)
@pytest.mark.parametrize("how", ["drain", "remove_nodes"])
def test_an_eviction_may_fail_a_job(spec, failed, passes, how):
    cluster = running(node("a"), workload("Job", "train", **spec))
    items(cluster, "Job")[0]["status"] = {"active": 1, "failed": failed}
    verdict = simulate([cluster, node("b")], **{how: "a"}).verdict
    assert causes(verdict) == [("train", "waiting", "JobFails")] * (not passes)


def test_a_job_that_is_preempted_may_fail_too():
    cluster = running(node("a"), workload("Job", "train", cpu="3", backoffLimit=0))
    assert causes(simulate([cluster, pod("urgent", cpu="3", priority=9)]).verdict) == [
        ("train", "waiting", "JobFails")
    ]


@pytest.mark.parametrize(("seconds", "passes"), [(10, True), (300, True), (3600, False)])
def test_a_long_toleration_keeps_a_pod_on_a_lost_node(seconds, passes):
    toleration = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
    web = deployment(template={"tolerations": [toleration | {"tolerationSeconds": seconds}]})
    assert simulate(running(*nodes(), web), outage="a").verdict.passes == passes


@pytest.mark.parametrize(
    ("toleration", "is_evicted"),
    [({"key": "other"}, True), ({}, False), ({"effect": "NoExecute", "tolerationSeconds": 60}, True)],
)
def test_a_new_no_execute_taint_evicts_whatever_the_budget_says(toleration, is_evicted):
    web = deployment(template={"tolerations": [{"operator": "Exists"} | toleration]})
    tainted = resource("v1", "Node", "a", spec={"taints": [{"key": "maintenance", "effect": "NoExecute"}]})
    result = simulate([running(*nodes(), web, budget("web", minAvailable=3)), tainted])
    assert len(result.pods) == is_evicted
    assert [each.cause for each in result.verdict.broken_budgets] == ["taint"] * is_evicted


def enforcing(level, version=None):
    labels = {"pod-security.kubernetes.io/enforce": level}
    labels |= {"pod-security.kubernetes.io/enforce-version": version} if version else {}
    return resource("v1", "Namespace", "default", meta={"labels": labels})


def test_the_replacement_of_a_pod_that_breaks_todays_level_is_refused(tmp_path):
    dump = dumped(*nodes(), deployment(template={"volumes": [{"name": "logs", "hostPath": {"path": "/"}}]}))
    assert simulate(dump, drain="a").verdict.passes
    items(dump, "Namespace")[0]["metadata"]["labels"] |= enforcing("baseline")["metadata"]["labels"]
    saved = command(tmp_path, "snapshot", [dump]).stdout
    for cluster in (dump, json.loads(saved)):
        assert causes(simulate(cluster, drain="a").verdict) == [("web", "refused", "PodSecurity")]


@pytest.mark.parametrize(
    ("spec", "pinned", "passes"),
    [
        ({"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_rmem"}]}}, None, True),
        ({"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_rmem"}]}}, "v1.31", False),
        ({"containers": [container() | {"livenessProbe": {"tcpSocket": {"host": "db"}}}]}, "latest", False),
        ({"containers": [container() | {"livenessProbe": {"tcpSocket": {"host": "db"}}}]}, "v1.33", True),
        ({"securityContext": {"sysctls": "nonsense", "seLinuxOptions": ["too"]}}, None, True),
    ],
)
def test_pod_security_goes_by_the_pinned_version(spec, pinned, passes):
    assert simulate([node("a"), enforcing("baseline", pinned), pod("web", **spec)]).verdict.passes == passes


@pytest.mark.parametrize("as_pods", [False, True])
def test_a_quota_counts_devices(as_pods):
    devices = {"driver": DRIVER, "nodeName": "a", "devices": [{"name": each} for each in "xyz"]}
    devices["pool"] = {"name": "a", "generation": 1, "resourceSliceCount": 1}
    wanted = {"devices": {"requests": [{"name": "one", "exactly": {"deviceClassName": "gpu"}}]}}
    uses = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]}
    result = simulate(
        [
            node("a"),
            resource("resource.k8s.io/v1", "DeviceClass", "gpu"),
            resource("resource.k8s.io/v1", "ResourceSlice", "a", spec=devices),
            resource("resource.k8s.io/v1", "ResourceClaimTemplate", "gpu", spec={"spec": wanted}),
            quota({"gpu.deviceclass.resource.k8s.io/devices": 2}),
            *([pod(name, **uses) for name in "pqr"] if as_pods else [deployment(template=uses)]),
        ]
    )
    assert (len(result.pods), [code for _, _, code in causes(result.verdict)]) == (2, ["QuotaExceeded"])


@pytest.mark.parametrize(("version", "down"), [("1.36", 1), ("1.37", 2)])
def test_a_stateful_set_takes_down_its_max_unavailable(version, down):
    cluster = running(*nodes(), workload("StatefulSet", "db", replicas=3, podManagementPolicy="Parallel"))
    strategy = {"rollingUpdate": {"maxUnavailable": 2}}
    larger = workload(
        "StatefulSet", "db", replicas=3, cpu="9", podManagementPolicy="Parallel", updateStrategy=strategy
    )
    assert simulate([cluster, larger], kubernetes_version=version).verdict.problems[0].count == down
