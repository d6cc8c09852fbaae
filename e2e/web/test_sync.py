"""`sandbox --sync-from` and `-f`."""

import json

from e2e.harness import Client, node, pod, resource, wait_for
from e2e.web.support import Command


def test_the_copy_follows_a_cluster_that_it_only_reads(cluster, tmp_path):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod("web")["spec"]}
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    owner = cluster.create(resource("apps/v1", "ReplicaSet", "web", spec=spec))
    reference = {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "name": "web",
        "uid": owner["metadata"]["uid"],
    }

    def replica(name, **spec):
        manifest = pod(name, cpu="1", labels={"app": "web"}, schedulerName="theirs", **spec)
        manifest["metadata"]["ownerReferences"] = [reference | {"controller": True}]
        return manifest

    cluster.create(resource("scheduling.k8s.io/v1", "PriorityClass", "gone", value=70))
    cluster.create_all([node("a"), node("b"), replica("old", nodeName="a", priorityClassName="gone")])
    cluster.delete("PriorityClass/gone")
    extra = tmp_path / "extra.json"
    extra.write_text(json.dumps(node("from-file", unschedulable=True)))

    def source():
        return [cluster.list(kind) for kind in ("Node", "Pod", "ReplicaSet", "PriorityClass", "Event")]

    with Command("sandbox", "--sync-from", cluster.kubeconfig, "-f", extra) as sandbox:
        copy = Client(sandbox.kubeconfig)
        assert [each["metadata"]["name"] for each in copy.list("Node")] == ["a", "b", "from-file"]
        assert copy.get("Pod/old")["spec"].items() >= {"nodeName": "a", "priority": 70}.items()

        cluster.create(replica("new", nodeName="a"))
        untouched = source()
        assert copy.wait_bound("Pod/new")["spec"]["nodeName"] == "b"
        trace = wait_for(lambda: sandbox.json("/api/v1/pods/default/new/trace").get("weights"))
        assert "PodTopologySpread" in trace  # Default spreading found the pod's ReplicaSet.
        assert sandbox.post("/sandbox/reset").status == 422
        assert sandbox.post("/sandbox/delete/Node/from-file").status == 303
        assert source() == untouched

        cluster.patch("Pod/new", {"metadata": {"labels": {"seen": "yes"}}})
        cluster.patch("Node/b", {"status": {"allocatable": {"cpu": "3"}}}, "status")
        cluster.delete("Pod/old")
        copy.wait_gone("Pod/old")
        copy.wait_for("Node/b", lambda found: found["status"]["allocatable"]["cpu"] == "3")
        moved = copy.wait_for("Pod/new", lambda found: "seen" in found["metadata"]["labels"])
        assert moved["spec"]["nodeName"] == "b"
        assert [each["metadata"]["name"] for each in copy.list("Pod")] == ["new"]

        cluster.delete("ReplicaSet/web")
        copy.wait_gone("ReplicaSet/web")
        assert 'id="notes"' not in sandbox.text("/sandbox")
