import json
from pathlib import Path

from e2e.differential.outcome import PREFIX
from e2e.harness import node, pod, resource, scheduled_condition, wait_for

EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"
OWN = """
import sys
from pathlib import Path
from debug_scheduler.plugin import SKIP, SUCCESS, Plugin, Reject, filter_plugin
from e2e.harness import Client

class Binder(Plugin):
    def bind(self, pod, node_name):
        if not (kubeconfig := pod.annotations.get("bind-with")):
            return SKIP
        client = Client(Path(kubeconfig))
        body = {"metadata": {"name": pod.name}, "target": {"name": node_name}}
        client.call("POST", client.path(pod.manifest, "binding"), body)
        return SUCCESS

@filter_plugin
def own(pod, node):
    if pod.name == "fatal":
        sys.exit(1)
    if (wanted := pod.annotations.get("wants")) and node.annotations.get("has") != wanted:
        return Reject("node(s) lacked it")
"""


def member(name):
    return pod(name, cpu="1", labels={"example.com/gang": "g", "example.com/gang-size": "3"})


def test_a_gang_times_out_until_it_is_complete(cluster, start_scheduler):
    cluster.create_all([node("a"), member("one"), member("two")])
    profile = {"pluginConfig": [{"name": "Gang", "args": {"waitSeconds": 2}}]}
    config = {"profiles": [profile], "podMaxBackoffSeconds": 1}
    start_scheduler(config, flags=[f"--plugin={EXAMPLES / 'gang.py'}"])
    waited = [cluster.wait_decided(f"Pod/{name}") for name in ("one", "two")]
    assert not any(each["spec"].get("nodeName") for each in waited)
    assert any("timeout after waiting 2s" in scheduled_condition(each)["message"] for each in waited)
    cluster.create(member("three"))
    bound = [cluster.wait_bound(f"Pod/{name}")["metadata"]["annotations"] for name in ("one", "two", "three")]
    assert sorted(json.loads(a[PREFIX + "permit-result"])["Gang"] for a in bound) == [
        "success",
        "wait",
        "wait",
    ]
    assert "3 of 3" in [annotations["example.com/gang-progress"] for annotations in bound]


def test_plugins_fail_alone_bind_bring_retries_and_guide_preemption(cluster, start_scheduler, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    cluster.create_all([node("a"), pod("red", labels={"team": "red"}, nodeName="a")])
    cluster.create(resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=10))
    start_scheduler(
        flags=[f"--plugin={tmp_path}", f"--plugin={EXAMPLES / 'one_team_per_node.py'}"],
        env={"PYTHONPATH": str(EXAMPLES.parents[1])},
    )

    summary = cluster.wait_decided(cluster.create(pod("fatal")))["metadata"]["annotations"]
    assert json.loads(summary["debug-scheduler/summary"])["error"]["plugin"] == "Own"

    bound = cluster.create(pod("bound", annotations={"bind-with": str(cluster.kubeconfig)}))
    bound = cluster.wait_for(bound, lambda p: PREFIX + "bind-result" in p["metadata"]["annotations"])
    assert bound["metadata"]["annotations"][PREFIX + "bind-result"] == '{"Binder":"success"}'
    assert bound["spec"]["nodeName"] == "a"

    for name, wanted in (("x", "1"), ("y", "2")):
        refused = cluster.wait_decided(cluster.create(pod(name, annotations={"wants": wanted})))
        assert "1 node(s) lacked it" in scheduled_condition(refused)["message"]
    cluster.patch("Node/a", {"metadata": {"annotations": {"has": "1"}}})
    cluster.wait_bound("Pod/x")
    cluster.patch("Pod/y", {"metadata": {"annotations": {"wants": "1"}}})
    cluster.wait_bound("Pod/y")

    cluster.create(pod("blue", labels={"team": "blue"}, priorityClassName="high"))
    leaving = wait_for(lambda: [p for p in cluster.list("Pod") if "deletionTimestamp" in p["metadata"]])
    assert [victim["metadata"]["name"] for victim in leaving] == ["red"]
    cluster.delete("Pod/red")
    cluster.wait_bound("Pod/blue")
