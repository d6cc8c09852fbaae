"""When the input holds the deciding fact, every form of `explain` states it, in a dump and in a snapshot."""

import json

import pytest

from tests.builders.manifests import container, node, pod, resource, run, workload
from tests.explanation.status.world import DRIVER, MOUNTS, claim, disk
from tests.explanation.triage.clusters import (
    RUNNING,
    answer,
    ask,
    event,
    owned,
    quota,
    replica,
    replica_set,
    snapshot,
)

GPU = "nvidia.com/gpu"
LEVEL = "pod-security.kubernetes.io/enforce"
TENANT = resource("example.com/v1", "Tenant", "store", "default")


@pytest.fixture(params=["dump", "snapshot"])
def told(request, tmp_path):
    """Returns the cause, the next step and the command for the workload `web`, as one text."""

    def tell(*objects):
        given = snapshot(*objects)
        if request.param == "snapshot":
            made = run("snapshot", "-f", "-", tmp_path / "s.json", stdin=json.dumps(given))
            assert made.exit_code == 0, made.output
            given = json.loads((tmp_path / "s.json").read_text())
        (row,) = (each for each in answer(given, "-A")["findings"] if each["name"] == "web")
        said = [row["cause"], row["nextStep"], row.get("command", "")]
        own = answer(given, f"{row['kind']}/web")["findings"][0]
        assert [own["cause"], own["nextStep"], own.get("command", "")] == said
        forms = [["-A"], [f"{row['kind']}/web"], *([name] for name in row["pods"][:1])]
        if row["pods"]:
            cause = answer(given, row["pods"][0])["rootCause"]
            assert [cause["text"], cause["nextStep"], cause.get("command", "")] == said
        assert all(said[2] in ask(given, *form).stdout for form in forms if said[2])
        return " | ".join(said)

    return tell


def pending(kind="StatefulSet", **template):
    web = workload(kind, "web", template=template, replicas=1)
    return [web, replica(web, 0)]


def failing(message, mode="ReadWriteOnce", binding="Immediate"):
    storage_class, made = claim(accessModes=[mode])
    said = event(made, "ProvisioningFailed", f'failed to provision volume with StorageClass "gp3": {message}')
    return [node("a"), storage_class | {"volumeBindingMode": binding}, made, said]


@pytest.mark.parametrize("binding", ["Immediate", "WaitForFirstConsumer"])
def test_a_provisioners_error_about_access_modes_names_the_claim_and_the_mode(told, binding):
    error = "rpc error: code = InvalidArgument desc = invalid access_mode, MULTI_NODE_MULTI_WRITER"
    said = told(*failing(error, "ReadWriteMany", binding), *pending(volumes=MOUNTS))
    assert f'{DRIVER} fails to provision its claim data: "invalid access_mode, MULTI_NODE' in said
    assert "from ReadWriteMany to ReadWriteOnce in PersistentVolumeClaim default/data" in said


def test_another_error_is_quoted_without_secrets_and_blames_no_access_mode(told):
    said = told(
        *failing("UnauthorizedOperation: password=hunter2", "ReadWriteMany"), *pending(volumes=MOUNTS)
    )
    assert "UnauthorizedOperation" in said and "credentials" in said
    assert "hunter2" not in said and "ReadWriteOnce" not in said


@pytest.mark.parametrize(
    "error", ["Quota exceeded: Queries per minute", "mount.nfs: access denied by server"]
)
def test_an_error_that_only_sounds_like_space_or_credentials_gets_no_such_advice(told, error):
    assert "Correct what this error reports" in told(*failing(error), *pending(volumes=MOUNTS))


def test_replicas_whose_errors_differ_only_by_ids_share_a_row_that_names_the_template(told):
    web = workload("StatefulSet", "web", replicas=2, podManagementPolicy="Parallel")
    objects = [*failing("")[:2], web]
    for index in range(2):
        made = claim(accessModes=["ReadWriteMany"])[1]
        made["metadata"]["name"] = name = f"data-web-{index}"
        error = f"pvc-{index}bbd83ff-e3c8-4fac-b514-91510b56afa6 of {name}: access mode not supported"
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
        objects += [made, event(made, "ProvisioningFailed", error), replica(web, index, volumes=volumes)]
    assert "in the volumeClaimTemplate data of StatefulSet default/web" in told(*objects)


def capacity(name, host, class_name="gp3", **amounts):
    where = {
        "storageClassName": class_name,
        "nodeTopology": {"matchLabels": {"kubernetes.io/hostname": host}},
    }
    return resource("storage.k8s.io/v1", "CSIStorageCapacity", name, "default", **where, **amounts)


@pytest.mark.parametrize(
    ("reported", "expected", "absent"),
    [
        (
            [capacity("x", "a", capacity="600Mi"), capacity("y", "gone", capacity="900Mi")],
            f"needs 1Gi of class gp3, but {DRIVER} reports at most 600Mi free on a",
            "900Mi",
        ),
        (
            [capacity("x", "a", capacity="9Gi", maximumVolumeSize="100Mi")],
            "maximum volume size of 100Mi",
            "again",
        ),
        ([capacity("x", "gone", capacity="9Gi")], "only elsewhere, and none on a", "9Gi"),
        ([capacity("x", "a", "other", capacity="9Gi")], "reports no capacity for that class", "9Gi"),
    ],
)
def test_the_capacity_that_a_driver_reports_is_set_against_the_claim(told, reported, expected, absent):
    driver = resource("storage.k8s.io/v1", "CSIDriver", DRIVER, spec={"storageCapacity": True})
    said = told(node("a"), driver, *claim(), *reported, *pending(volumes=MOUNTS))
    assert expected in said
    assert absent not in said


def refused(message, level=None):
    web = workload("StatefulSet", "web", replicas=3) | {"status": {"replicas": 0}}
    home = resource("v1", "Namespace", "default", meta={"labels": {LEVEL: level} if level else {}})
    return [node("a"), home, web, event(web, "FailedCreate", message)]


@pytest.mark.parametrize(
    ("enforced", "violations", "level"),
    [
        ("baseline", "hostPort (container uses hostPort 80)", "privileged"),
        (
            "restricted",
            'restricted volume types (volume "v" uses restricted volume type "hostPath")',
            "privileged",
        ),
        (
            "restricted",
            'must not include "CHOWN", "NET_ADMIN" in securityContext.capabilities.add',
            "privileged",
        ),
        ("restricted", 'must not include "CHOWN" in securityContext.capabilities.add', "baseline"),
        ("restricted", 'runAsUser=0 (container "sysctl" must not set runAsUser=0)', "baseline"),
        ("restricted", "runAsNonRoot != true (pod must set securityContext.runAsNonRoot=true)", None),
    ],
)
def test_pod_security_gives_the_lowest_level_that_admits_the_pod(told, enforced, violations, level):
    said = told(*refused(f'violates PodSecurity "{enforced}:latest": {violations}', enforced))
    if level:
        assert said.endswith(f"| kubectl label --overwrite namespace default {LEVEL}={level}")
    else:
        assert "| Set runAsNonRoot: true in each" in said
        assert "kubectl" not in said


def test_a_label_that_has_been_loosened_is_not_asked_for_again(told):
    said = told(*refused('violates PodSecurity "baseline:latest": hostPort', "privileged"))
    assert "Wait, as the namespace's Pod Security level admits the pod now" in said
    assert "kubectl" not in said


def test_a_manifest_gets_the_level_too():
    home = resource("v1", "Namespace", "default", meta={"labels": {LEVEL: "restricted"}})
    made = {"apiVersion": "v1", "kind": "List", "items": [home, node("a"), pod("web", hostPID=True)]}
    assert f"kubectl label --overwrite namespace default {LEVEL}=privileged" in ask(made, "web").stdout


def test_a_quota_that_only_an_event_shows_has_its_command(told):
    said = told(
        *refused("exceeded quota: q, requested: limits.cpu=500m, used: limits.cpu=2, limited: limits.cpu=2")
    )
    assert said.endswith(
        """resourcequota q -n default --type=merge -p '{"spec":{"hard":{"limits.cpu":"3500m"}}}'"""
    )


def test_a_quotas_command_also_raises_what_the_later_pods_would_exceed(told):
    full = quota({"requests.cpu": "1", "pods": "2"}, {"requests.cpu": "1", "pods": "1"})
    web = workload("Deployment", "web", replicas=3) | {"status": {"replicas": 0}}
    assert '{"hard":{"pods":"4","requests.cpu":"4"}}' in told(node("a"), full, web, replica_set(web, 1, 3))


def test_an_operators_workload_is_changed_through_the_operator(told):
    web = owned(workload("StatefulSet", "web", replicas=1), TENANT) | {"status": {"replicas": 0}}
    said = told(node("a"), quota({"limits.cpu": "9"}), web)
    assert "the container main does not set it" in said
    assert "LimitRange" in said and "in Tenant store, whose operator would undo" in said


def test_a_fix_has_no_command_that_an_operator_would_undo(told):
    web, first = pending(nodeSelector={"disk": "sdd"})
    objects = [node("a", labels={"disk": "ssd"}), owned(web, TENANT), first]
    assert "(edit Tenant store, not StatefulSet web)" in told(*objects)
    assert answer(snapshot(*objects), "web-0")["fixes"][0]["commands"] == []


@pytest.mark.parametrize(("replicas", "step"), [(1, '"type":"Recreate"'), (2, "Give each pod its own claim")])
def test_recreate_is_offered_only_where_one_pod_uses_the_volume(told, replicas, step):
    web = workload("Deployment", "web", template={"volumes": MOUNTS}, replicas=replicas)
    old, new = replica_set(web, 1, 1), replica_set(web, 2, 1)
    stuck = replica(new, "x", "b", {"phase": "Pending"})
    error = event(stuck, "FailedAttachVolume", 'Multi-Attach error for volume "pv"')
    said = told(node("a"), node("b"), *disk(), web, old, new, replica(old, "y", "a"), stuck, error)
    assert "attached to a (Multi-Attach), where the pod web-r1-y uses it" in said
    assert step in said


def test_a_placed_pod_with_an_older_template_is_to_be_deleted_in_every_form(told):
    web = workload("StatefulSet", "web") | {"status": {"replicas": 1, "updateRevision": "new"}}
    stale = replica(web, 0, "a", CRASHING, labels={"controller-revision-hash": "old"})
    assert "Delete web-0: it has an older template" in told(node("a"), web, stale)


def wanting_gpus(count=1):
    return pending(containers=[container(limits={GPU: str(count)}, requests={GPU: str(count)})])


def test_the_pod_that_holds_a_gpu_is_named(told):
    holder = pod("notebook", nodeName="a", containers=[container(requests={GPU: "1"}, limits={GPU: "1"})])
    said = told(node("a", allocatable={GPU: "1"}), holder | {"status": RUNNING}, *wanting_gpus())
    assert f"{GPU} is held by default/notebook (1) | wait until default/notebook ends" in said


def test_what_fills_the_pod_limit_is_named(told):
    crowd, agent = (
        workload("StatefulSet", "crowd", cpu="1m", replicas=3),
        workload("DaemonSet", "logs", cpu="1m"),
    )
    pods = [*(replica(crowd, index, "a") for index in range(3)), replica(agent, "x", "a")]
    said = told(node("a", pods="4"), crowd, agent, *pods, *pending())
    assert "limit of 4 pods" in said
    assert "a holds 3 pods of StatefulSet default/crowd and 1 pod of the DaemonSet logs" in said
    assert "run fewer pods of StatefulSet default/crowd" in said


def agent(name, status=RUNNING, **template):
    made = workload("DaemonSet", name, cpu="1m", template=template)
    return [made, replica(made, "x", "gpu-1", status)] if status else [made]


def in_state(state, field="containerStatuses"):
    phase = "Running" if field == "containerStatuses" else "Pending"
    return {"phase": phase, field: [{"name": "check", "state": state}]}


CRASHING = in_state({"waiting": {"reason": "CrashLoopBackOff"}})
IN_INIT = in_state({"running": {}}, "initContainerStatuses")
PLUGIN = "nvidia-device-plugin"
DNS = pod("coredns", namespace="kube-system", nodeName="gpu-1")


@pytest.mark.parametrize(
    ("agents", "expected"),
    [
        (
            agent("amdgpu-device-plugin"),
            ["and no DaemonSet, is named like its device plugin", "install its driver"],
        ),
        (
            agent(PLUGIN, None, nodeSelector={"x": "y"}),
            ["has no pod on gpu-1, because the node lacks the label x=y"],
        ),
        (agent(PLUGIN, CRASHING), [f"kubectl logs {PLUGIN}-x -n default -c check --previous"]),
        (
            agent(PLUGIN, IN_INIT),
            ["waits in its init container check", "no pod there is named like a driver"],
        ),
        (
            [*agent(PLUGIN, IN_INIT), *agent("nvidia-toolkit", IN_INIT), *agent("nvidia-driver", CRASHING)],
            [
                "the driver's pod default/nvidia-driver-x is in CrashLoopBackOff",
                "kubectl logs nvidia-driver-x",
            ],
        ),
        (agent(PLUGIN), ["runs, but has registered no device"]),
    ],
)
def test_a_missing_resource_is_followed_to_its_plugin_and_driver(told, agents, expected):
    said = told(node("a"), node("gpu-1"), DNS, *agents, *wanting_gpus())
    assert [each for each in expected if each not in said] == []


@pytest.mark.parametrize(
    ("wanted", "offered", "agents", "expected"),
    [
        ("gpu.intel.com/i915", {}, agent("intel-sgx-plugin"), "is named like its device plugin"),
        ("gpu.intel.com/i915", {}, agent("intel-gpu-plugin"), "intel-gpu-plugin-x runs"),
        (GPU, {}, agent("console-plugin-nvidia-gpu"), "is named like its device plugin"),
        (GPU, {"amd.com/gpu": "1"}, [], f"or add a node that offers {GPU}"),
        (GPU, {"nvidia.com/mig-1g.5gb": "7"}, [], f"or set up the device plugin to offer {GPU}"),
        ("devices.kubevirt.io/kvm", {}, [], "nested virtualization"),
    ],
)
def test_a_plugin_for_other_hardware_is_not_blamed(told, wanted, offered, agents, expected):
    asking = pending(containers=[container(limits={wanted: "1"})])
    assert expected in told(node("gpu-1", allocatable=offered), DNS, *agents, *asking)


def test_a_dump_of_one_namespace_does_not_prove_that_an_agent_is_absent(told):
    neighbour = pod("api", nodeName="gpu-1")
    assert "we cannot tell whether its device plugin runs" in told(node("gpu-1"), neighbour, *wanting_gpus())
    starting = node("gpu-1", taints=[{"key": "node.cilium.io/agent-not-ready", "effect": "NoSchedule"}])
    assert "check that Cilium is installed and running" in told(starting, neighbour, *pending())
    assert "install Cilium" in told(starting, DNS, *pending())
    assert "install Cilium" not in told(starting, DNS, *agent("anetd"), *pending())


def test_an_autoscalers_node_is_followed_to_its_plugin_too(told):
    web, first = wanting_gpus()
    new = node("gpu-1", labels={"cloud.google.com/gke-accelerator": "t4"})
    said = told(new, *agent(PLUGIN, CRASHING), web, first, event(first, "TriggeredScaleUp", "pod triggered"))
    assert "has an accelerator" in said
    assert "repair the device plugin" in said


def test_capacity_without_allocatable_is_told(told):
    sick = node("gpu-1", allocatable={GPU: "0"})
    sick["status"]["capacity"] = sick["status"]["capacity"] | {GPU: "4"}
    said = told(sick, *agent(PLUGIN), *wanting_gpus())
    assert f"capacity of 4 {GPU}, but 0 allocatable" in said and "reports no healthy device" in said


def test_no_toleration_is_offered_for_a_bystander_while_the_plugin_crashes(told):
    anywhere = {"tolerations": [{"operator": "Exists"}]}
    tainted = node("gpu-1", taints=[{"key": "pool", "effect": "NoSchedule"}])
    web = pending(containers=[container(limits={GPU: "1"}, requests={GPU: "1"})], **anywhere)
    agents = [*agent(PLUGIN, CRASHING, **anywhere), *agent("nvidia-exporter", None)]
    assert "repair the device plugin" in told(tainted, *agents, *web)


@pytest.mark.parametrize(("cpu", "is_offered"), [("8", True), ("36", False)])
def test_a_request_is_not_lowered_to_about_a_tenth(cpu, is_offered):
    fixes = answer([node("a"), pod("web", cpu=cpu)], "web")["fixes"]
    assert any("lower" in change for fix in fixes for change in fix["changes"]) == is_offered
