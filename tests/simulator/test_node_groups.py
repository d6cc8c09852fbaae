"""cluster-autoscaler's node groups, from its status ConfigMap."""

import json
import random

import pytest

from debug_scheduler import Snapshot, simulate
from debug_scheduler.objects.autoscaler_status import NodeGroup, as_config_map, node_groups_in
from tests.builders.manifests import run, write
from tests.builders.objects import node, pod
from tests.builders.pools import ZONE, config_map, group_status

GROUP = "eks.amazonaws.com/nodegroup"
REPORT = """Cluster-autoscaler status at 2026-03-03 10:00:00 +0000 UTC:
Cluster-wide:
  Health:      Healthy (ready=1 unready=0 notStarted=0 registered=1 longUnregistered=0)
  ScaleUp:     NoActivity (ready=1 registered=1)

NodeGroups:
  Name:        eks-web-1a
  Health:      Healthy (ready=1 unready=0 (resourceUnready=0) cloudProviderTarget=1 (minSize=1, maxSize=3))
               LastProbeTime:      2026-03-03 10:00:00 +0000 UTC
  ScaleUp:     Backoff (ready=1 cloudProviderTarget=1)

  Name:        https://cloud.example/zones/a/instanceGroups/gke-gpu-grp
  Health:      Healthy (ready=0 unready=0 cloudProviderTarget=0 (minSize=0, maxSize=2))
  ScaleUp:     NoActivity (ready=0 cloudProviderTarget=0)
"""


def member(name="a", zone="z1"):
    return [node(name, labels={GROUP: "web", ZONE: zone}), pod(f"on-{name}", cpu="3", nodeName=name)]


def waiting(count, **spec):
    return [pod(f"p{n}", cpu="3", **spec) for n in range(count)]


def test_the_older_report_is_read():
    assert node_groups_in(config_map(REPORT)) == (
        NodeGroup("eks-web-1a", 1, 1, 3, "it is backing off after a failed scale-up"),
        NodeGroup("gke-gpu-grp", 0, 0, 2),
    )


def test_a_damaged_status_is_read_or_refused_and_what_is_read_is_kept():
    chance, whole = random.Random(1), group_status(("a", 1, 0, 3), state="Backoff")["data"]["status"]
    read = 0
    for text in (REPORT, whole) * 150:
        start = chance.randrange(len(text))
        damaged = text[:start] + chance.choice(["", ":", "\n- ", "[", "9" * 30]) + text[start + 3 :]
        try:
            groups = node_groups_in(config_map(damaged))
        except ValueError as error:
            assert "data.status" in str(error)
        else:
            read += 1
            assert node_groups_in(as_config_map(groups)) == groups
    assert read


@pytest.mark.parametrize(("pods", "outcome"), [(2, "passes"), (3, "fails")])
def test_a_group_grows_to_its_maximum(tmp_path, pods, outcome):
    Snapshot.from_objects([*member(), group_status(("eks-web-1a", 1, 1, 3))]).save(tmp_path / "a.json")
    verdict = simulate([tmp_path / "a.json", *waiting(pods)]).verdict
    assert (verdict.outcome, [each.pool for each in verdict.added_nodes]) == (outcome, ["eks-web-1a"] * 2)


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([*member(), group_status(("eks-web-1a", 1, 1, 3), state="Backoff"), *waiting(1)], "backing off"),
        (
            [*member(), group_status(("eks-web-1a", 1, 1, 1), ("big", 0, 0, 1)), *waiting(1)],
            "big has no node",
        ),
        (
            [
                *member(),
                *member("b", "z2"),
                group_status(("eks-web", 2, 1, 3)),
                *waiting(1, nodeSelector={ZONE: "z2"}),
            ],
            "spans several zones",
        ),
    ],
)
def test_what_cannot_be_known_may_fail(objects, words):
    verdict = simulate(objects).verdict
    assert (verdict.outcome, words in verdict.headline) == ("mayFail", True)


def test_an_expendable_pod_gets_no_node():
    objects = [*member(), group_status(("eks-web-1a", 1, 1, 3)), *waiting(1, priority=-11)]
    assert simulate(objects).verdict.outcome == "fails"


def test_the_fix_is_a_higher_maximum_and_no_node_by_hand(tmp_path):
    file = write(tmp_path / "a.json", *member(), group_status(("eks-web-1a", 1, 1, 1)), *waiting(1))
    cause = json.loads(run("explain", "p0", "-f", file, "-o", "json").stdout)["rootCause"]
    assert "node group eks-web-1a is at its maximum size (1 of 1 nodes)" in cause["text"]
    assert cause["nextStep"] == "raise the maximum size of node group eks-web-1a by 1 node, to 2"
