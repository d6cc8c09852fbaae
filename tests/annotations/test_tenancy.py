import json
import re

import pytest

from debug_scheduler.annotations import keys
from debug_scheduler.annotations.rendering import SizeLimits, annotate
from debug_scheduler.annotations.tenancy import SHOW_ALL_NODES, why_nodes_are_hidden
from tests.annotations.test_annotations import NOW
from tests.builders.objects import node, pod, resource
from tests.driver import Driver

ENFORCE = "pod-security.kubernetes.io/enforce"


@pytest.mark.parametrize(
    ("labels", "hidden_under"),
    [
        ({}, {"always"}),
        ({ENFORCE: "privileged"}, {"always"}),
        ({"pod-security.kubernetes.io/warn": "restricted"}, {"always"}),
        ({ENFORCE: "baseline"}, {"podSecurity", "always"}),
        ({ENFORCE: "restricted", SHOW_ALL_NODES: "false"}, {"podSecurity", "always"}),
        ({ENFORCE: "restricted", SHOW_ALL_NODES: "true"}, set()),
        (None, {"podSecurity", "always"}),  # The namespace is not in the cache yet.
    ],
)
def test_which_namespaces_hide_nodes(labels, hidden_under):
    known = [] if labels is None else [resource("v1", "Namespace", "team", meta={"labels": labels})]
    cluster = Driver(*known).cluster
    for hiding in ("podSecurity", "always", "never"):
        why = why_nodes_are_hidden(cluster, "team", hiding)
        assert (f"{SHOW_ALL_NODES}=true" in why) if hiding in hidden_under else not why


@pytest.mark.parametrize("mode", ["auto", "full", "compact"])
@pytest.mark.parametrize(("cpu", "priority", "named"), [("1", 0, 1), ("9", 0, 0), ("4", 5, 1)])
def test_no_other_node_is_named(mode, cpu, priority, named):
    names = [f"node-{i}" for i in range(8)]
    driver = Driver(*(node(name, unschedulable=name == "node-0") for name in names))
    driver.put(*(pod(f"low{i}", cpu=f"{i + 1}00m", nodeName=name) for i, name in enumerate(names)))
    # From before the namespace was labelled.
    existing = annotate(driver.judge(pod("p", cpu="9")), {}, SizeLimits(), NOW).values
    decision = driver.judge(pod("p", cpu=cpu, priority=priority))
    decision.trace.extender_results["filter"] = {"http://extender": {"NodeNames": names}}
    existing |= annotate(decision, existing, SizeLimits(mode), NOW, nodes_hidden="Why.").values
    assert len(set(re.findall(r"node-\d", json.dumps(existing)))) == named
    assert list(json.loads(existing[keys.FILTER])) == [decision.node or decision.nominated][:named]
    summary = json.loads(existing[keys.SUMMARY])
    assert (summary["nodesHidden"], summary["limitedBy"]) == ("Why.", "namespace")
    assert summary["reasons"]["NodeUnschedulable"] == 1
