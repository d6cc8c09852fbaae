"""Stand-in nodes, with the real controllers. Pods are placed by `nodeName`, so no scheduler is involved."""

from e2e.harness import node, pod, resource, wait_for


def is_ready(obj):
    return any((c["type"], c["status"]) == ("Ready", "True") for c in obj["status"].get("conditions", []))


def workload(version, kind, name, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, nodeName="a")["spec"]}
    if kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
    else:
        spec["selector"] = {"matchLabels": {"app": name}}
    return resource(version, kind, name, "default", spec={"template": template, **spec})


def test_a_bare_node_becomes_ready_with_room_and_a_hostname(full_cluster):
    full_cluster.create(resource("v1", "Node", "bare"))
    live = full_cluster.wait_for("Node/bare", lambda n: is_ready(n) and n["metadata"].get("labels"))
    assert live["status"]["allocatable"] == {"cpu": "4", "memory": "16Gi", "pods": "110"}
    assert live["metadata"]["labels"] == {"kubernetes.io/hostname": "bare"}
    assert "taints" not in live["spec"]


def test_a_node_keeps_its_own_room_and_taints_and_stays_ready(full_cluster):
    own = {"key": "pool", "value": "gpu", "effect": "NoSchedule"}
    lost = {"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}
    given = node("a", cpu="64", allocatable={"example.com/gpu": "2"}, taints=[own, lost])
    full_cluster.create(given)
    full_cluster.wait_for(given, lambda n: is_ready(n) and n["spec"]["taints"] == [own])

    full_cluster.patch(given, {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}, "status")

    assert full_cluster.wait_for(given, is_ready)["status"]["allocatable"] == given["status"]["allocatable"]


def test_a_pod_runs_once_its_node_exists_and_a_finished_pod_stays_finished(full_cluster):
    sidecar = {"name": "proxy", "image": "proxy", "restartPolicy": "Always"}
    full_cluster.create_all(
        [
            node("a"),
            pod("early", nodeName="late", initContainers=[{"name": "setup", "image": "setup"}, sidecar]),
            pod("unscheduled"),
            pod("done", nodeName="a") | {"status": {"phase": "Succeeded"}},
        ]
    )
    full_cluster.wait_for(full_cluster.create(pod("later", nodeName="a")), is_ready)
    phases = {p["metadata"]["name"]: p["status"]["phase"] for p in full_cluster.list("Pod", "default")}
    assert phases == {"early": "Pending", "unscheduled": "Pending", "done": "Succeeded", "later": "Running"}

    full_cluster.create(node("late"))

    status = full_cluster.wait_for("Pod/early", is_ready)["status"]
    assert [list(each["state"]) for each in status["initContainerStatuses"]] == [["terminated"], ["running"]]


def test_a_deleted_pod_is_terminated_and_goes_when_its_finalizers_allow(full_cluster):
    held = pod("held", nodeName="a", terminationGracePeriodSeconds=3600)
    held["metadata"]["finalizers"] = ["example.com/hold"]
    full_cluster.create_all([node("a"), held])
    full_cluster.wait_for(held, is_ready)

    full_cluster.delete(held, force=False)

    stopped = full_cluster.wait_for(held, lambda p: p["metadata"].get("deletionGracePeriodSeconds") == 0)
    assert (stopped["status"]["phase"], is_ready(stopped)) == ("Failed", False)
    full_cluster.patch(held, {"metadata": {"finalizers": None}})
    full_cluster.wait_gone(held)


def test_workloads_come_up_roll_and_go_away(full_cluster):
    web = workload("apps/v1", "Deployment", "web", replicas=3)
    db = workload("apps/v1", "StatefulSet", "db", replicas=3, serviceName="db")
    job = workload("batch/v1", "Job", "job")
    full_cluster.create_all([node("a"), web, db, job])
    for each in (web, db):
        full_cluster.wait_for(each, lambda live: live["status"].get("readyReplicas") == 3)
    full_cluster.wait_for(job, lambda live: live["status"].get("ready") == 1)

    full_cluster.patch(web, {"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}})

    def versions():
        pods = full_cluster.list("Pod", "default", labelSelector="app=web")
        return [p["metadata"]["labels"].get("version") for p in pods]

    wait_for(lambda: versions() == ["2"] * 3, "the rollout")
    for each in (web, db, job):
        full_cluster.delete(each)
    wait_for(lambda: full_cluster.list("Pod", "default") == [], "the pods to go")
