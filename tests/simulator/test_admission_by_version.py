"""What the API server and the controllers do differently from one version to the next."""

import pytest

from debug_scheduler import Snapshot, simulate
from debug_scheduler.model.version import Version
from debug_scheduler.model.version_choice import VersionChoice
from debug_scheduler.objects.schema import scrubbed
from debug_scheduler.simulator.inputs import ClusterInput
from tests.builders.dice import ZONE
from tests.builders.objects import node, pod, resource


def snapshot_of(version, *objects, **gates):
    return Snapshot(ClusterInput().under(VersionChoice(Version.parse(version), gates))).with_objects(objects)


@pytest.mark.parametrize(("version", "labels", "nominated"), [("1.34", {}, "a"), ("1.35", {ZONE: "z"}, None)])
def test_binding_copies_the_zone_and_clears_the_nomination(version, labels, nominated):
    waiting = pod("p") | {"status": {"nominatedNodeName": "a"}}
    result = simulate(
        snapshot_of(version, node("a", labels={ZONE: "z"}), waiting), kubernetes_version=version
    )
    bound = result.snapshot.get("Pod", "p")
    assert (bound["metadata"].get("labels", {}), bound["status"].get("nominatedNodeName")) == (
        labels,
        nominated,
    )


@pytest.mark.parametrize(
    ("version", "written", "requests"),
    [
        ("1.36", {"limits": {"cpu": "4"}}, {"cpu": "4"}),
        ("1.37", {"limits": {"cpu": "4"}}, {"cpu": "500m"}),
        ("1.36", {"requests": {"memory": "1Gi"}}, {"memory": "1Gi"}),
        ("1.37", {"requests": {"memory": "1Gi"}}, {"cpu": "500m", "memory": "1Gi"}),
    ],
)
def test_pod_level_requests_and_limit_ranges(version, written, requests):
    limits = [{"type": "Container", "defaultRequest": {"cpu": "500m"}}]
    limit_range = resource("v1", "LimitRange", "usual", "default", spec={"limits": limits})
    admitted = snapshot_of(version, limit_range, pod("p", resources=written)).get("Pod", "p")
    assert admitted["spec"]["resources"]["requests"] == requests


@pytest.mark.parametrize("is_on", [False, True])
def test_a_daemon_set_compares_tolerations_under_the_gate(is_on):
    spec = pod("p", tolerations=[{"key": "sla", "operator": "Gt", "value": "1"}])["spec"]
    template = {"metadata": {"labels": {"a": "b"}}, "spec": spec}
    body = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    tainted = node("a", taints=[{"key": "sla", "value": "2", "effect": "NoSchedule"}])
    daemons = resource("apps/v1", "DaemonSet", "d", "default", spec=body)
    snapshot = snapshot_of("1.35", tainted, daemons, TaintTolerationComparisonOperators=is_on)
    assert len(snapshot.pending_pods()) == is_on


def test_snapshots_keep_what_newer_plugins_read():
    rules = [{"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [1]}}]
    volumes = [{"name": "v", "image": {"reference": "model"}}]
    written = pod("p", containers=[{"name": "c", "image": "i", "restartPolicyRules": rules}], volumes=volumes)
    kept = scrubbed(written)["spec"]
    assert (kept["containers"][0]["restartPolicyRules"], kept["volumes"]) == (rules, volumes)
