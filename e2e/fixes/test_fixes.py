"""Fixes are carried out as printed, and the real controllers and kube-scheduler must then place the pods."""

from pathlib import Path

import pytest
import yaml

from e2e.fixes.user import SECRET, ZONE
from e2e.harness.client import wait_for
from tests.builders.manifests import workload
from tests.builders.objects import node, pod, resource
from tests.driver import apart, spread
from tests.explanation.asking import SITUATIONS, taint
from tests.explanation.triage.clusters import quota

SAMPLES = Path(__file__).parents[2] / "tests" / "samples"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
OURS = {"schedulerName": "default-scheduler"}
ONE_AT_A_TIME = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
ENVIRONMENT = [{"name": "PASSWORD", "value": SECRET}]
NOTES = {"example.com/note": "kept"}
MOUNT = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
slow = pytest.mark.slow
either_source = pytest.mark.parametrize("from_snapshot", [False, True], ids=["live", "snapshot"])


def load(name):
    path = next(each for folder in (SITUATIONS, SAMPLES) if (each := folder / f"{name}.yaml").exists())
    return list(yaml.safe_load_all(path.read_text()))


def containers(cpu):
    return [{"name": "main", "image": "example", "env": ENVIRONMENT, "resources": {"requests": {"cpu": cpu}}}]


def probe(cpu="1", **spec):
    made = pod("probe", containers=containers(cpu), **OURS, **spec)
    made["metadata"]["annotations"] = NOTES
    return made


def web(kind, cpu="1", template=None, **spec):
    made = workload(kind, "web", template={"containers": containers(cpu)} | (template or {}), **spec)
    made["spec"]["template"]["metadata"]["annotations"] = NOTES
    return made


def assert_nothing_lost(found):
    template = found["spec"].get("template", found)
    assert template["spec"]["containers"][0]["env"] == ENVIRONMENT
    assert NOTES.items() <= template["metadata"]["annotations"].items()


def storage_class(name, mode="WaitForFirstConsumer", annotations=None):
    made = resource("storage.k8s.io/v1", "StorageClass", name, provisioner="disk.csi.example")
    made["metadata"]["annotations"] = annotations or {}
    return made | {"volumeBindingMode": mode, "parameters": {"key": SECRET}}


def claim(**spec):
    made = resource("v1", "PersistentVolumeClaim", "data", "default", spec=CLAIM | spec)
    made["metadata"]["annotations"] = NOTES
    return made


def zones(*names):
    return [node(name, labels={ZONE: name}) for name in names]


def roll_out(user, target, **spec):
    """Once it runs, change its template."""
    user.sees_running(target)
    user.cluster.patch(target, {"spec": {"template": {"spec": spec}}})


@pytest.mark.parametrize(
    ("name", "saying"),
    [
        ("cpu-without-m", "100m"),
        pytest.param("spread-tainted-node", "nodeTaintsPolicy", marks=slow),
        pytest.param("init-request-held", "add 1 node", marks=slow),
        pytest.param("hostnetwork-port", "add 1 node", marks=slow),
        pytest.param("volumes-in-two-zones", "recreate claim", marks=slow),
        pytest.param("blocked-by-others-antiaffinity", "add 1 node", marks=slow),
        pytest.param("gpu-fragmented", "add 1 node", marks=slow),
        pytest.param("claim-without-class", "the class block", marks=slow),
        pytest.param("runtimeclass-selector", "label n1", marks=slow),
        pytest.param("autoscaler-taint", "add 1 node", marks=slow),
    ],
)
def test_the_first_fix_of_a_situation(user, name, saying):
    objects = load(name)
    for each in objects:
        if each["kind"] == "PersistentVolumeClaim":
            each["metadata"].pop("annotations", None)  # The real controller binds it.
        user.cluster.create(
            {key: value for key, value in each.items() if key != "status" or "capacity" in value}
        )
    for each in objects:
        if each["kind"] == "PersistentVolumeClaim" and "volumeName" in each["spec"]:
            user.cluster.wait_for(each, lambda found: found["status"]["phase"] == "Bound")
    user.fix(saying)
    user.sees_running(objects[-1])


@slow
def test_a_daemon_set_that_surges_onto_its_own_port(user):
    *nodes, daemon_set = load("daemon-surge-hostport")[:3]
    user.cluster.create_all([*nodes, daemon_set])
    roll_out(user, "DaemonSet/edge", terminationGracePeriodSeconds=5)
    user.fix("maxSurge: 0")
    user.sees_running("DaemonSet/edge")


@slow
def test_a_device_plugin_that_is_kept_off_its_node(user):
    objects = [each for each in load("gpu-plugin-kept-off") if each["metadata"]["name"] != "labeller-a"]
    user.cluster.create_all(objects)
    user.sees_running("DaemonSet/kube-system/labeller")
    user.fix("labeller tolerate")
    # No program runs here, so the labeller and the plugin can only be seen to reach the node.
    wait_for(lambda: user.cluster.list("Pod", "kube-system", fieldSelector="spec.nodeName=gpu-1"))


@pytest.mark.parametrize(
    "rule",
    [
        {"topologySpreadConstraints": spread("web", ZONE)},
        pytest.param({"affinity": apart("web", ZONE)}, marks=slow),
    ],
    ids=["room", "anti-affinity"],
)
def test_a_stalled_rollout(user, rule):
    deployment = web("Deployment", "2500m", rule, replicas=3, strategy=ONE_AT_A_TIME)
    user.cluster.create_all([*zones("a", "b", "c"), deployment])
    roll_out(user, "Deployment/web", terminationGracePeriodSeconds=5)
    user.fix("maxUnavailable: 1")
    user.sees_running("Deployment/web")


@slow
def test_a_bare_pod_is_edited_in_place(user):
    pool = {"pool": "arm"}
    _, made = user.cluster.create_all([node("a", labels=pool, taints=taint("arm")), probe(nodeSelector=pool)])
    user.fix("tolerate")
    assert user.sees_running()["metadata"]["uid"] == made["metadata"]["uid"]


@slow
@either_source
def test_a_bare_pod_is_made_anew_though_the_api_server_added_to_its_selectors(user, from_snapshot):
    rules = {"affinity": apart("web"), "topologySpreadConstraints": spread("web", ZONE, matchLabelKeys=["v"])}
    [[term]] = rules["affinity"]["podAntiAffinity"].values()
    term["matchLabelKeys"] = ["v"]
    user.cluster.create_all([*zones("a"), probe("100", labels={"v": "1"}, **rules)])
    user.fix("100m", from_snapshot=from_snapshot)
    assert_nothing_lost(user.sees_running())


@pytest.mark.parametrize(
    ("kind", "spec", "stuck"),
    [
        ("Job", {"parallelism": 2}, 2),
        pytest.param("Deployment", {"replicas": 3}, 3, marks=slow),
        pytest.param("StatefulSet", {"replicas": 3}, 1, marks=slow),
        pytest.param("StatefulSet", {"replicas": 3, "podManagementPolicy": "Parallel"}, 3, marks=slow),
        pytest.param("DaemonSet", {}, 2, marks=slow),
        pytest.param("DaemonSet", {"updateStrategy": {"type": "OnDelete"}}, 2, marks=slow),
        pytest.param("ReplicaSet", {"replicas": 22}, 22, marks=slow),
    ],
)
def test_a_template_is_changed(user, kind, spec, stuck):
    user.cluster.create_all([*zones("a", "b"), web(kind, "100", **spec)])
    user.fix("100m", stuck, from_snapshot=True)
    assert_nothing_lost(user.sees_running(f"{kind}/web"))


@slow
def test_a_cron_job(user):
    spec = {"schedule": "* * * * *", "concurrencyPolicy": "Forbid"}
    spec["jobTemplate"] = {"spec": web("Job", "100")["spec"]}
    user.cluster.create_all([node("a"), resource("batch/v1", "CronJob", "web", "default", spec=spec)])
    wait_for(lambda: user.cluster.list("Job"), "the first run", 90)
    user.fix("100m")
    running = wait_for(lambda: user.cluster.list("Pod", fieldSelector="status.phase=Running"), "the next", 90)
    assert_nothing_lost(running[0])


@slow
@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "Job"])
def test_a_template_is_changed_under_running_replicas(user, kind):
    spec = {"parallelism": 3} if kind == "Job" else {"replicas": 3}
    user.cluster.create_all([*zones("a", "b"), web(kind, "3", **spec)])
    user.fix("lower the cpu request", first=False)
    assert_nothing_lost(user.sees_running(f"{kind}/web"))


@slow
def test_old_pods_keep_their_anti_affinity_through_a_rollout(user):
    deployment = web("Deployment", template={"affinity": apart("web", ZONE)}, replicas=3)
    user.cluster.create_all([*zones("a", "b"), deployment])
    user.fix("maxUnavailable")
    user.sees_running("Deployment/web")


@slow
def test_a_deployment_is_scaled(user):
    deployment = web("Deployment", template={"affinity": apart("web", ZONE)}, replicas=4)
    user.cluster.create_all([*zones("a", "b"), deployment])
    user.fix("scale", 2, first=False)
    user.sees_running("Deployment/web")


@slow
def test_a_paused_deployment(user):
    user.cluster.create_all([node("a"), web("Deployment", "100", replicas=2)])
    user.stuck_pods(2)
    user.cluster.patch("Deployment/web", {"spec": {"paused": True}})
    user.fix("100m", 2)
    user.sees_running("Deployment/web")


@slow
def test_a_quota_that_leaves_no_room_to_surge(user):
    user.cluster.create_all([node("a"), quota({"pods": "2"})])
    wait_for(lambda: user.cluster.list("ResourceQuota")[0]["status"].get("used"))
    user.cluster.create(web("Deployment", "100", replicas=2))
    user.fix("100m", 2)
    user.sees_running("Deployment/web")


@slow
def test_a_stateful_set_whose_template_was_mended_already(user):
    user.cluster.create_all([node("a"), web("StatefulSet", "100", replicas=2)])
    user.stuck_pods()
    user.cluster.patch("StatefulSet/web", {"spec": {"template": {"spec": {"containers": containers("1")}}}})
    user.cluster.wait_for("StatefulSet/web", lambda found: found["status"]["observedGeneration"] == 2)
    user.fix("delete")
    assert user.sees_running("StatefulSet/web")["metadata"]["generation"] == 2


@slow
def test_a_stateful_set_makes_its_further_replicas_later(user):
    user.cluster.create_all(
        [node("a"), pod("big", cpu="3", nodeName="a"), web("StatefulSet", "3", replicas=3)]
    )
    user.fix("add")
    user.sees_running("StatefulSet/web")


@slow
@pytest.mark.parametrize("count", [1, 3])
def test_nodes_are_uncordoned(user, count):
    nodes = [node(f"n{n}", unschedulable=True) for n in range(count)]
    user.cluster.create_all([*nodes, web("Deployment", "3", replicas=count)])
    user.fix("uncordon", count)
    user.sees_running("Deployment/web")


@slow
def test_a_taint_is_taken_off(user):
    taints = taint("node-role.kubernetes.io/control-plane") + taint("soft", effect="PreferNoSchedule")
    user.cluster.create_all([node("a", taints=taints), probe()])
    user.fix("remove the taint", first=False)
    user.sees_running()
    assert [each["key"] for each in user.cluster.get("Node/a")["spec"]["taints"]] == ["soft"]


@slow
@pytest.mark.parametrize("kind", ["Pod", "Deployment"])
def test_a_runtime_class_is_edited(user, kind):
    rule = {"runtimeClassName": "microvm"}
    made = probe(**rule) if kind == "Pod" else web(kind, template=rule)
    user.cluster.create_all([*load("runtimeclass-selector")[:3], made])
    user.fix("RuntimeClass", first=False)
    assert_nothing_lost(user.sees_running(made))


@slow
@pytest.mark.parametrize("kind", ["Pod", "Deployment"])
def test_a_request_that_a_limit_range_supplied(user, kind):
    limits = {"limits": [{"type": "Container", "default": {"cpu": "6"}}]}
    made = probe() if kind == "Pod" else web(kind)
    del made["spec"].get("template", made)["spec"]["containers"][0]["resources"]
    user.cluster.create_all([resource("v1", "LimitRange", "large", "default", spec=limits), node("a"), made])
    user.fix("cpu", from_snapshot=True)
    assert_nothing_lost(user.sees_running(made))


@slow
def test_a_class_is_made_the_default(user):
    user.cluster.create_all(
        [node("a"), storage_class("disk", annotations=NOTES), claim(), probe(volumes=MOUNT)]
    )
    user.fix("the default class", first=False, from_snapshot=True)
    user.sees_running()
    assert NOTES.items() < user.cluster.get("StorageClass/disk")["metadata"]["annotations"].items()


@slow
@pytest.mark.parametrize("mark", [DEFAULT_CLASS, "storageclass.beta.kubernetes.io/is-default-class"])
def test_a_default_class_is_copied(user, mark):
    model = storage_class("disk", annotations={mark: "true"})
    user.cluster.create_all([node("a"), model, claim(storageClassName="disk-safe"), probe(volumes=MOUNT)])
    user.fix("create the class", from_snapshot=True)
    user.sees_running()
    copy = user.cluster.get("StorageClass/disk-safe")
    assert copy["parameters"] == model["parameters"] and mark not in copy["metadata"].get("annotations", {})


@slow
def test_a_stateful_sets_claim_is_made_anew(user):
    templates = [{"metadata": {"name": "data"}, "spec": CLAIM | {"storageClassName": "standrad"}}]
    retention = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}
    made = web("StatefulSet", replicas=3, volumeClaimTemplates=templates, **retention)
    sound = resource(
        "v1", "PersistentVolumeClaim", "data-web-0", "default", spec=CLAIM | {"storageClassName": "standard"}
    )
    user.cluster.create_all([node("a"), storage_class("standard"), sound, made])
    kept = user.sees_running("Pod/web-0"), user.cluster.get(sound)
    user.fix("recreate claim", from_snapshot=True)
    assert_nothing_lost(user.sees_running("StatefulSet/web"))
    for each in kept:
        assert user.cluster.get(each)["metadata"]["uid"] == each["metadata"]["uid"]


def local_volume(**spec):
    term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a"]}]}
    spec |= {
        "storageClassName": "disk",
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": "/mnt/disk"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }
    return resource("v1", "PersistentVolume", "old", spec=spec)


@slow
@either_source
def test_a_bound_claim_is_made_anew(user, from_snapshot):
    made = claim(storageClassName="disk", volumeName="old")
    user.cluster.create_all([*zones("b"), storage_class("disk"), local_volume(), made])
    user.cluster.wait_for(made, lambda found: found["status"]["phase"] == "Bound")
    user.cluster.create(probe(volumes=MOUNT))
    user.fix("empty volume", first=False, from_snapshot=from_snapshot)
    user.sees_running()
    assert NOTES.items() < user.cluster.get(made)["metadata"]["annotations"].items()


@slow
@pytest.mark.parametrize("mode", ["WaitForFirstConsumer", "Immediate"])
def test_a_released_volume_is_freed(user, mode):
    static = storage_class("disk", mode) | {"provisioner": "kubernetes.io/no-provisioner"}
    volume = local_volume(claimRef={"namespace": "default", "name": "data", "uid": "gone"})
    user.cluster.create_all([*zones("a"), static, volume])
    user.cluster.wait_for(volume, lambda found: found["status"]["phase"] == "Released")
    user.cluster.create_all([claim(storageClassName="disk"), probe(volumes=MOUNT)])
    user.fix("free the Released")
    user.sees_running()
