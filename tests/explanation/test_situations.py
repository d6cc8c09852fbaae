"""What a user needs to hear about each of examples/situations."""

import pytest

from tests.builders.manifests import run
from tests.explanation.asking import SITUATIONS

NEEDED = {
    "two-nodes": (
        "would go to node-mtb5x",
        "449 to 399: NodeResourcesFit 73 to 47, NodeResourcesBalancedAllocation 76 to 52",
    ),
    "spread-tainted-node": (
        "The skew is measured from the 0 matching pods in n3. Nodes with a taint",
        "1. Set nodeTaintsPolicy: Honor",
        "The pod then fits on n1 and n2.",
    ),
    "init-request-held": (
        "held by default/warmed (1500m)",
        "needs only 50m cpu to run, but its init container warmup asks for 1500m",
        "short by 500m",
    ),
    "hostnetwork-port": (
        "port 8443/TCP is held by edge/forwarder",
        "hostNetwork: true, which makes each containerPort a host port",
    ),
    "volumes-in-two-zones": (
        "claim data (volume pv-data) is only in topology.kubernetes.io/zone=east",
        "claim scratch (volume pv-scratch) is only in topology.kubernetes.io/zone=west",
        "No node can ever fit",
    ),
    "preempt-despite-pdb": (
        "gets n2 by evicting default/shop-2, which breaks the disruption budget default/shop",
        "its victims have the lowest priority. On n1 it would be default/shop-1 (priority 100)",
        "Its priority is below the pod's (1000)",
    ),
    "imagelocality-wins": ("100 points gained on ImageLocality outweigh the 75 lost on NodeResourcesFit",),
    "blocked-by-others-antiaffinity": (
        "The pod has no anti-affinity rule of its own",
        "the anti-affinity of default/loner-1 matches the pod's label app=shop",
        "the anti-affinity of default/loner-2 matches the pod's label app=shop",
    ),
    "gpu-fragmented": ("4 example.com/gpu are free across n1 and n2, but at most 2 on one",),
}


@pytest.mark.parametrize("path", sorted(SITUATIONS.glob("*.yaml")), ids=lambda path: path.stem)
def test_it_says_what_the_user_needs_to_hear(path):
    result = run("explain", "probe", "-f", path)
    for words in (*NEEDED[path.stem], "A reconstruction"):
        assert words in result.stdout
    assert result.exit_code == (0 if path.stem in ("two-nodes", "imagelocality-wins") else 1)
