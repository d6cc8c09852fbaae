"""The harness itself: other tests are only as good as its wipe and its scheduler wrapper."""

import pytest

from e2e.harness import ApiError, Client, node, pod, resource


def test_a_wipe_removes_what_a_test_made_and_nothing_else(cluster):
    held = pod("held", namespace="blue", nodeName="a", priorityClassName="high") | {
        "status": {"phase": "Running"}
    }
    held["metadata"]["finalizers"] = ["example.com/hold"]
    objects = [
        resource("v1", "Namespace", "blue"),
        resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=10),
        resource("v1", "Service", "web", "blue", spec={"ports": [{"port": 80}]}),
        resource("coordination.k8s.io/v1", "Lease", "lock", "default"),
        node("a"),
        held,
    ]
    for _ in range(2):
        assert cluster.create_all(objects)[-1]["status"]["phase"] == "Running"
        cluster.wipe()
        assert [obj for obj in objects if cluster.find(obj)] == []
    assert cluster.find("PriorityClass/system-node-critical")
    assert cluster.find("ClusterRole/system:kube-scheduler")


def test_kube_scheduler_runs_from_the_same_configuration(cluster, start_scheduler):
    cluster.create_all([node("a"), pod("web", cpu="1")])
    scheduler = start_scheduler(upstream=True)
    assert cluster.wait_bound("Pod/web")["spec"]["nodeName"] == "a"
    assert scheduler.metric("scheduler_queue_incoming_pods_total", queue="active") == 1
    assert "Starting Kubernetes Scheduler" in scheduler.logs()


def test_a_restarted_api_server_keeps_its_data_tokens_and_rules(own_cluster, tmp_path):
    control_plane = own_cluster.control_plane
    account = own_cluster.create(resource("v1", "ServiceAccount", "nobody", "default"))
    token = own_cluster.call("POST", own_cluster.path(account, "token"), {"spec": {}})["status"]["token"]
    nobody = Client(control_plane.write_kubeconfig(tmp_path / "kubeconfig", token=token))

    control_plane.restart_api_server()

    assert own_cluster.get(account) == account
    with pytest.raises(ApiError, match=r"403: .*system:serviceaccount:default:nobody"):
        nobody.list("Pod")
