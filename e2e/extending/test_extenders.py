import json
import re
import threading

import pytest

from e2e.differential.outcome import PREFIX, without_noise
from e2e.differential.play import first_decision
from e2e.harness import node, pod, resource, scheduled_condition, wait_for
from tests.builders.extender import offered, serve
from tests.driver import spread

VERBS = {f"{verb}Verb": verb for verb in ("filter", "prioritize", "preempt", "bind")}


def picky(cluster):
    """Refuses d, e and f in the three possible ways, favours b, and lets only c be preempted."""

    def answer(verb, request, _):
        if verb == "filter":
            passed = [name for name in offered(request) if name in "abc"]
            reasons = {"failedNodes": {"d": "too hot"}, "FailedAndUnresolvableNodes": {"e": "too far"}}
            if request["NodeNames"]:
                return reasons | {"nodenames": passed}
            items = [item for item in request["Nodes"]["items"] if item["metadata"]["name"] in passed]
            return reasons | {"Nodes": {"items": items}}
        if verb == "prioritize":
            return [{"host": name, "score": {"a": 1, "b": 3}.get(name, 0)} for name in offered(request)]
        if verb == "preempt":
            pods = (request["NodeNameToVictims"] or request["NodeNameToMetaVictims"])["c"]["Pods"]
            uids = [{"UID": each.get("UID") or each["metadata"]["uid"]} for each in pods]
            return {"NodeNameToMetaVictims": {"c": {"Pods": uids}}}
        name = request["PodName"]
        binding = {"metadata": {"name": name, "uid": request["PodUID"]}, "target": {"name": request["Node"]}}
        cluster.call("POST", cluster.path(f"Pod/{name}", "binding"), binding)
        return {}

    return answer


def essence(verb, request):
    """Without what differs between two runs, and between whole victims and our outlines of them."""
    if verb == "bind":
        return request | {"PodUID": bool(request["PodUID"])}
    found = {key: value is not None for key, value in request.items()}
    found["spec"] = request["Pod"]["spec"]
    if verb == "preempt":
        for name, entry in (request["NodeNameToVictims"] or request["NodeNameToMetaVictims"]).items():
            pods = [
                list(each) if "UID" in each else [each["metadata"]["name"], each["spec"]["priority"]]
                for each in entry["Pods"]
            ]
            found[name] = entry | {"Pods": pods}
        return found
    items = request["Nodes"]["items"] if request["Nodes"] else []
    return found | {"names": sorted(offered(request))} | {i["metadata"]["name"]: i["status"] for i in items}


def play(cluster, start_scheduler, *, upstream, cached):
    nodes = [node(name, cpu=str(4 + index)) for index, name in enumerate("abcdef")]
    nodes[0]["status"]["images"] = [{"names": ["example:latest"], "sizeBytes": 500 << 20}]
    cluster.create_all(nodes)
    cluster.create(pod("resident", cpu="2", memory="8Gi", nodeName="a", labels={"app": "web"}))
    softly = spread("web", "kubernetes.io/hostname", whenUnsatisfiable="ScheduleAnyway")
    web = pod("web", cpu="1", memory="1Gi", topologySpreadConstraints=softly)
    cluster.create(resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=10))
    with serve(picky(cluster)) as server:
        config = {"extenders": [{"urlPrefix": server.url, "weight": 2, "nodeCacheCapable": cached, **VERBS}]}
        flags = ["--vmodule=schedule_one=10"] if upstream else []
        scheduler = start_scheduler(config, upstream=upstream, flags=flags)
        found = {"winner": first_decision(cluster, web)["spec"]["nodeName"]}
        if upstream:
            line = r'final score for pod" pod="default/web" node="(\w)" score=(\d+)'
            found["totals"] = {name: int(total) for name, total in re.findall(line, scheduler.logs())}
        else:
            written = cluster.wait_for("Pod/web", lambda p: p["metadata"].get("annotations"))
            annotations = written["metadata"]["annotations"]
            top = json.loads(annotations["debug-scheduler/summary"])["top"]
            found["totals"] = {entry["node"]: entry["total"] for entry in top}
            assert json.loads(annotations[PREFIX + "extender-bind-result"]) == {server.url: {"Error": ""}}
            assert '{"Host":"b","Score":60}' in annotations[PREFIX + "extender-prioritize-result"]
            assert "allocatable" not in annotations[PREFIX + "extender-filter-result"]
        wide = first_decision(cluster, pod("wide", cpu="7"))
        found["message"] = without_noise(scheduled_condition(wide)["message"])
        cluster.delete("Pod/wide")
        cluster.delete("Pod/web")
        cluster.delete("Pod/resident")
        scheduler.stop()  # A new one has certainly seen the pods that follow.
        cluster.create_all(pod(f"low-{n}", cpu=str(4 + i), nodeName=n) for i, n in enumerate("abcdef"))
        scheduler = start_scheduler(config, upstream=upstream)
        urgent = first_decision(cluster, pod("urgent", cpu="2", priorityClassName="high"))
        found["nominated"] = urgent["status"]["nominatedNodeName"]
        cluster.wait_for("Pod/low-c", lambda p: p["metadata"].get("deletionTimestamp"))
        scheduler.stop()
    found["requests"] = {verb: essence(verb, request) for verb, request in reversed(server.requests)}
    cluster.wipe()
    return found


@pytest.mark.parametrize("cached", [True, False])
def test_one_extender_hears_and_achieves_the_same_under_kube_scheduler(cluster, start_scheduler, cached):
    ours, theirs = (play(cluster, start_scheduler, upstream=each, cached=cached) for each in (False, True))
    assert (ours["winner"], ours["nominated"], len(ours["totals"]), len(ours["requests"])) == ("b", "c", 3, 4)
    assert ours == theirs


def test_a_slow_extender_stalls_neither_probes_nor_the_lease_nor_watches(cluster, start_scheduler):
    release = threading.Event()

    def answer(verb, request, _):
        release.wait(120)
        return {"NodeNames": request["NodeNames"]}

    def renewed():
        return cluster.get("Lease/kube-system/debug-scheduler")["spec"]["renewTime"]

    cluster.create(node("a"))
    with serve(answer) as server:
        extender = {"urlPrefix": server.url, "filterVerb": "f", "nodeCacheCapable": True, "httpTimeout": "2m"}
        election = {"leaderElect": True, "retryPeriod": "200ms"}
        scheduler = start_scheduler({"extenders": [extender], "leaderElection": election})
        cluster.create(pod("first"))
        wait_for(lambda: server.requests)
        cluster.create_all([node("b"), pod("second", nodeSelector={"kubernetes.io/hostname": "b"})])
        times = set()
        wait_for(lambda: times.add(renewed()) or len(times) > 3, "three renewals of the Lease")
        assert (scheduler.status("/healthz"), scheduler.status("/readyz")) == (200, 200)
        assert not scheduled_condition(cluster.get("Pod/first"))
        release.set()
        assert cluster.wait_bound("Pod/first")["spec"]["nodeName"] == "a"
        assert cluster.wait_bound("Pod/second")["spec"]["nodeName"] == "b"
