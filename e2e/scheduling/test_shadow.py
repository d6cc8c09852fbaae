"""Shadowing the real kube-scheduler."""

import json
import random

import pytest

from debug_scheduler.annotations import keys
from e2e.harness import node, pod, wait_for
from e2e.proxy import FaultProxy
from tests.builders.extender import offered, serve
from tests.driver import apart, spread

DECISIONS = "debug_scheduler_shadow_decisions_total"


def test_its_choice_is_among_our_best_and_we_write_only_where_asked(cluster, start_scheduler):
    rng = random.Random(0)
    cluster.create_all(
        [node(f"n{i}", cpu=rng.choice("248"), labels={"zone": "abc"[i % 3]}) for i in range(12)]
    )
    theirs = {"profiles": [{"schedulerName": "default-scheduler"}], "percentageOfNodesToScore": 100}
    start_scheduler(theirs, upstream=True)
    with FaultProxy(cluster.control_plane) as proxy:
        flags = ["--shadow=default-scheduler", "--shadow-annotate=labelled"]
        shadow = start_scheduler(
            {"leaderElection": {"leaderElect": True}}, flags=flags, kubeconfig=proxy.kubeconfig
        )
        contrary = start_scheduler(flags=["--shadow=default-scheduler", "--compact"])
        ours = cluster.create(pod("ours"))
        for index in range(40):
            app = rng.choice(["web", "db"])
            rules = rng.choice([{}, {"affinity": apart(app)}, {"topologySpreadConstraints": spread(app)}])
            labels = {"app": app} | ({"debug-scheduler/explain": "true"} if index in (5, 39) else {})
            cpu = "99" if index == 39 else f"{rng.randint(1, 9)}00m"
            made = pod(f"p{index}", cpu=cpu, labels=labels, schedulerName="default-scheduler", **rules)
            cluster.wait_decided(cluster.create(made))
        for name in ("p5", "p39"):
            live = cluster.wait_for(f"Pod/{name}", lambda each: each["metadata"].get("annotations"))
            summary = json.loads(live["metadata"]["annotations"][keys.SUMMARY])
            assert summary["shadow"].pop("node", None) == summary.get("node") == live["spec"].get("nodeName")
            assert summary["shadow"] == {"scheduler": "default-scheduler", "agrees": True}
        assert shadow.metric(DECISIONS, result="agree") >= 40
        assert shadow.metric(DECISIONS, result="disagree") == 0
        assert wait_for(lambda: contrary.metric(DECISIONS, result="disagree"))
        assert sum("annotations" in live["metadata"] for live in cluster.list("Pod")) == 2
        assert "nodeName" not in cluster.get(ours)["spec"]
        assert proxy.count("^DELETE|^PUT|^POST (?!/apis/authorization)") == 0
        assert proxy.count("^PATCH .*/status") >= 2
        assert shadow.stop() == 0


@pytest.mark.parametrize("told", [False, True])
def test_extenders_are_called_only_when_told(cluster, start_scheduler, told):
    cluster.create(node("n"))
    with serve(lambda verb, request, _: {"NodeNames": offered(request)}) as extender:
        config = {
            "extenders": [{"urlPrefix": extender.url, "filterVerb": "filter", "nodeCacheCapable": True}]
        }
        shadow = start_scheduler(config, flags=["--shadow=theirs", *["--call-extenders"] * told])
        waiting = cluster.create(pod("p", schedulerName="theirs"))
        cluster.call(
            "POST", cluster.path(waiting, "binding"), {"metadata": {"name": "p"}, "target": {"name": "n"}}
        )
        wait_for(lambda: shadow.metric(DECISIONS) == 1)
        assert len(extender.requests) == told
    assert ("some write during filter" if told else "not called without --call-extenders") in shadow.logs()
