"""examples/situations: the outcome of each, and every annotation of one."""

import json

import pytest

from e2e.differential.outcome import PREFIX, differences
from e2e.differential.play import first_decision, play
from e2e.differential.situations import NAMES, expected_outcome, load_situation


@pytest.mark.parametrize(
    "upstream", [pytest.param(False, id="ours"), pytest.param(True, id="upstream", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("name", NAMES)
def test_the_outcome_is_the_recorded_one(name, upstream, cluster):
    outcome = play(cluster, load_situation(name), upstream=upstream, settle=0.5 if "preempt" in name else 0)[
        0
    ]
    assert differences(expected_outcome(name), outcome) == []


PASSED = (
    '{"NodeName":"passed","NodeResourcesFit":"passed",'
    '"NodeUnschedulable":"passed","TaintToleration":"passed"}'
)

# Written from the simulator's format, not from our output. Keys are in the order that the history has them.
TWO_NODES = {
    "bind-result": '{"DefaultBinder":"success"}',
    "filter-result": f'{{"node-jjfg5":{PASSED},"node-mtb5x":{PASSED}}}',
    "finalscore-result": (
        '{"node-jjfg5":{"ImageLocality":"0","NodeResourcesBalancedAllocation":"52",'
        '"NodeResourcesFit":"47","TaintToleration":"300"},'
        '"node-mtb5x":{"ImageLocality":"0","NodeResourcesBalancedAllocation":"76",'
        '"NodeResourcesFit":"73","TaintToleration":"300"}}'
    ),
    "permit-result": "{}",
    "permit-result-timeout": "{}",
    "postfilter-result": "{}",
    "prebind-result": '{"DynamicResources":"success","VolumeBinding":"success"}',
    "prefilter-result": "{}",
    "prefilter-result-status": (
        '{"DynamicResources":"","InterPodAffinity":"","NodeAffinity":"","NodePorts":"",'
        '"NodeResourcesFit":"success","NodeVolumeLimits":"","PodTopologySpread":"",'
        '"VolumeBinding":"","VolumeRestrictions":"","VolumeZone":""}'
    ),
    "prescore-result": (
        '{"InterPodAffinity":"","NodeAffinity":"","NodeResourcesBalancedAllocation":"success",'
        '"NodeResourcesFit":"success","PodTopologySpread":"","TaintToleration":"success","VolumeBinding":""}'
    ),
    "reserve-result": '{"DynamicResources":"success","VolumeBinding":"success"}',
    "score-result": (
        '{"node-jjfg5":{"ImageLocality":"0","NodeResourcesBalancedAllocation":"52",'
        '"NodeResourcesFit":"47","TaintToleration":"0"},'
        '"node-mtb5x":{"ImageLocality":"0","NodeResourcesBalancedAllocation":"76",'
        '"NodeResourcesFit":"73","TaintToleration":"0"}}'
    ),
    "selected-node": "node-mtb5x",
}


def test_two_nodes_gets_the_whole_annotation_set_byte_for_byte(cluster, start_scheduler):
    case = load_situation("two-nodes")
    cluster.create_all(case["objects"])
    start_scheduler()

    annotations = first_decision(cluster, case["probes"][0]["pod"])["metadata"]["annotations"]

    # The summary is ours, not the simulator's, and holds the time.
    summary = annotations["debug-scheduler/summary"]
    assert "node-mtb5x" in summary and isinstance(json.loads(summary), dict)
    attempt = {"debug-scheduler/summary": summary} | {PREFIX + key: text for key, text in TWO_NODES.items()}
    history = annotations.pop(PREFIX + "result-history")
    assert annotations == attempt
    assert history == json.dumps([attempt], separators=(",", ":"))
