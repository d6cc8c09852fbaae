"""Helm against a real API server, and the rendered pod under the chart's own ServiceAccount."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from debug_scheduler.annotations import keys
from debug_scheduler.config.schema import API_VERSION, KIND
from debug_scheduler.sandbox.servers import find_servers
from e2e.chart.release import SHADOW, Release
from e2e.chart.tools import CHECKOUT, environment, run
from e2e.harness import ApiError, node, pod, resource, wait_for
from tests.builders.claims import persistent_volume, volume_claim

NAME, NAMESPACE, SUMMARY = "debug-scheduler", "scheduling", "debug-scheduler/summary"
_CONTROLLERS = ("deployment-controller", "replicaset-controller", "persistentvolume-binder-controller")
_KINDS = (
    "Deployment", "ConfigMap", "Secret", "Service", "ServiceAccount", "PodDisruptionBudget", "NetworkPolicy",
    "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding",
)  # fmt: skip


def restricted(name):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    return resource("v1", "Namespace", name, meta={"labels": labels})


@pytest.fixture
def audited(start_cluster, tmp_path):
    """Starts a cluster. Also returns a function that lists the answers to ServiceAccounts' requests."""
    policy, log = tmp_path / "audit-policy.json", tmp_path / "audit.log"
    rules = [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]
    policy.write_text(json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}))
    flags = [f"--audit-policy-file={policy}", f"--audit-log-path={log}"]

    def answers():
        events = map(json.loads, log.read_text().split("\n")[:-1])
        return [
            (e["responseStatus"]["code"], e["verb"], e["requestURI"]) for e in events if "responseStatus" in e
        ]

    return lambda **options: (start_cluster(api_server_flags=flags, **options), answers)


def binds(cluster, name="web"):
    cluster.create(pod(name))
    return cluster.wait_bound(f"Pod/{name}")["metadata"]["annotations"]


def preempts(cluster):
    cluster.create(resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000))
    cluster.create(pod("victim", cpu="3", nodeName="a", terminationGracePeriodSeconds=0))
    cluster.create(pod("urgent", cpu="3", priorityClassName="high"))
    cluster.wait_bound("Pod/urgent")
    assert cluster.find("Pod/victim") is None


def binds_volumes(cluster):
    """One that exists, which changes the volume, and one to provision, which changes the claim."""
    for name in ("existing", "provisioned"):
        storage = {"provisioner": f"{name}.example.com", "volumeBindingMode": "WaitForFirstConsumer"}
        cluster.create(resource("storage.k8s.io/v1", "StorageClass", name, **storage))
        cluster.create(volume_claim(name, "ReadWriteOnce", storageClassName=name))
        volume = persistent_volume(name, "ReadWriteOnce", storageClassName=name)
        if name == "existing":
            cluster.create(volume)
        cluster.create(pod(name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}]))
        if name == "provisioned":
            claim = cluster.wait_for(f"PersistentVolumeClaim/{name}", lambda c: "selected-node" in str(c))
            volume["spec"]["claimRef"] = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
            cluster.create(volume | {"status": None})
        cluster.wait_bound(f"Pod/{name}")
        assert cluster.get(f"PersistentVolumeClaim/{name}")["spec"]["volumeName"] == name


def allocates_a_device(cluster):
    api, driver = "resource.k8s.io/v1", "gpu.example.com"
    selectors = [{"cel": {"expression": f'device.driver == "{driver}"'}}]
    pool = {"name": "a", "generation": 1, "resourceSliceCount": 1}
    inventory = {"driver": driver, "nodeName": "a", "pool": pool, "devices": [{"name": "gpu-0"}]}
    requests = [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]
    cluster.create(resource(api, "DeviceClass", "gpu", spec={"selectors": selectors}))
    cluster.create(resource(api, "ResourceSlice", "a", spec=inventory))
    cluster.create(resource(api, "ResourceClaim", "gpu", spec={"devices": {"requests": requests}}))
    cluster.create(pod("trainer", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}]))
    cluster.wait_bound("Pod/trainer")
    status = cluster.get("ResourceClaim/gpu")["status"]
    assert status["allocation"]["devices"]["results"][0]["device"] == "gpu-0"
    assert status["reservedFor"][0]["name"] == "trainer"


def follow(notes, start, cluster, cwd=None):
    """Run the line of the notes that starts so."""
    (line,) = re.findall(rf"^ +({re.escape(start)}.*)", notes, re.MULTILINE)
    path = os.pathsep.join([str(find_servers().folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    return run("sh", "-c", line, env=environment(KUBECONFIG=str(cluster.kubeconfig), PATH=path), cwd=cwd)


@pytest.mark.parametrize(("version", "helm"), [("1.34.3", "helm"), ("1.29", "helm3")])
def test_install_schedule_upgrade_uninstall(version, helm, audited, start_pod, tmp_path):
    cluster, answers = audited(version=version, controllers=_CONTROLLERS)
    assert cluster.call("GET", "/version")["gitVersion"].startswith(f"v{version}")
    cluster.create_all([restricted(NAMESPACE), node("a")])
    release = Release(NAME, NAMESPACE, cluster.kubeconfig, helm)
    notes = release.install(networkPolicy={"enabled": True})

    # Pod Security judges pods, not Deployments: it admits both replicas and refuses an ordinary pod.
    wait_for(lambda: len(cluster.list("Pod", NAMESPACE)) == 2, "the replicas to be admitted")
    assert {p["spec"]["schedulerName"] for p in cluster.list("Pod", NAMESPACE)} == {"default-scheduler"}
    with pytest.raises(ApiError, match="violates PodSecurity"):
        cluster.create(pod("ordinary", namespace=NAMESPACE))

    scheduler = start_pod(cluster, NAMESPACE, NAME)
    follow(notes, "kubectl run", cluster)
    cluster.wait_bound("Pod/first")
    assert json.loads(follow(notes, "kubectl get pod", cluster))["node"] == "a"
    assert "first" in follow(notes, "debug-scheduler explain", cluster)
    preempts(cluster)
    binds_volumes(cluster)
    if version != "1.29":
        allocates_a_device(cluster)
    wait_for(lambda: any(e["reason"] == "Preempted" for e in cluster.list("Event")), "the Events")

    policy = {"apiVersion": API_VERSION, "kind": KIND, "podMaxBackoffSeconds": 5}
    (tmp_path / "FILE").write_text(json.dumps(policy))
    follow(notes, "debug-scheduler config apply", cluster, tmp_path)
    wait_for(lambda: scheduler.metric("debug_scheduler_policy_reloads_total", result="applied"), "the policy")
    assert scheduler.stop() == 0

    release.upgrade(replicaCount=1, leaderElection={"enabled": False}, annotations={"mode": "compact"})
    assert cluster.list("PodDisruptionBudget") == cluster.list("NetworkPolicy") == []
    scheduler = start_pod(cluster, NAMESPACE, NAME)
    assert json.loads(binds(cluster)[SUMMARY])["detail"] == "compact"
    assert scheduler.stop() == 0

    assert (201, "create", "/api/v1/namespaces/default/pods/web/binding") in answers()
    assert [answer for answer in answers() if answer[0] in (401, 403)] == []

    release.helm("uninstall")
    left = [(kind, o["metadata"]["name"]) for kind in _KINDS for o in cluster.list(kind)]
    assert [each for each in left if NAME in each[1]] == [("ConfigMap", f"{NAME}-policy")]


def test_releases_coexist(cluster, start_pod):
    """Two in one namespace, and one that shares its release name with the first."""
    cluster.create_all([restricted("left"), restricted("right"), node("a")])
    places = {"red": ("one", "left"), "green": ("two", "left"), "blue": ("one", "right")}
    for colour, (name, namespace) in places.items():
        Release(name, namespace, cluster.kubeconfig).install(schedulerName=colour)
    Release(*places.pop("blue"), cluster.kubeconfig).helm("uninstall")

    running = {
        colour: start_pod(cluster, space, f"{name}-{NAME}") for colour, (name, space) in places.items()
    }
    cluster.create_all(pod(colour, schedulerName=colour) for colour in running)
    for colour, scheduler in running.items():
        cluster.wait_bound(f"Pod/{colour}")
        wait_for(lambda s=scheduler: s.metric("scheduler_schedule_attempts_total", result="scheduled") == 1)
        assert scheduler.metric("leader_election_master_status") == 1


def test_shadow_mode_needs_no_more_than_it_is_given(audited, start_pod, start_scheduler):
    cluster, answers = audited()
    cluster.create(node("a"))
    release = Release(kubeconfig=cluster.kubeconfig)
    profiles = {"profiles": [{"schedulerName": "default-scheduler"}]}
    start_scheduler(profiles, kubeconfig=cluster.kubeconfig, upstream=True)

    release.install(**SHADOW)
    shadow = start_pod(cluster, "kube-system", NAME)
    cluster.create(pod("web", schedulerName="default-scheduler"))
    wait_for(lambda: shadow.metric("debug_scheduler_shadow_decisions_total", result="agree"), "agreement")
    assert shadow.stop() == 0

    notes = release.upgrade(shadow=SHADOW["shadow"] | {"annotate": "labelled"})
    start_pod(cluster, "kube-system", NAME)
    follow(notes, "kubectl run", cluster)
    cluster.wait_for("Pod/first", lambda first: SUMMARY in first["metadata"].get("annotations", {}))
    assert answers() and [answer for answer in answers() if answer[0] in (401, 403)] == []


def test_plugins_load_from_values_a_config_map_and_a_module(cluster, start_pod, tmp_path):
    def source(name):
        return (
            "from debug_scheduler.plugin import filter_plugin\n"
            f"@filter_plugin\ndef {name}(pod, node):\n    return None\n"
        )

    (tmp_path / "installed.py").write_text(source("FromModule"))
    existing = resource("v1", "ConfigMap", "mine", "kube-system", data={"mine.py": source("FromConfigMap")})
    cluster.create_all([existing, node("a")])
    Release(kubeconfig=cluster.kubeconfig).install(
        plugins={
            "files": {"inline.py": source("FromValues")},
            "existingConfigMap": {"name": "mine", "files": ["mine.py"]},
            "modules": ["installed"],
        },
        extraEnv=[{"name": "PYTHONPATH", "value": str(tmp_path)}],
    )
    start_pod(cluster, "kube-system", NAME)
    assert {"FromValues", "FromConfigMap", "FromModule"} <= json.loads(binds(cluster)[keys.FILTER])[
        "a"
    ].keys()


def test_the_plain_manifests_schedule_a_pod_and_serve_the_page(cluster, start_pod):
    kubectl = find_servers().program("kubectl")
    run(kubectl, f"--kubeconfig={cluster.kubeconfig}", "apply", "--kustomize", CHECKOUT / "deploy")
    cluster.create(node("a"))
    scheduler = start_pod(cluster, "kube-system", NAME)
    assert SUMMARY in binds(cluster)
    assert scheduler.page_status() == 200
    assert scheduler.status("/") == 404
