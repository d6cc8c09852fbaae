"""The other formats and the knobs, on a running scheduler."""

import json

from e2e.harness import node, pod

PACKING_POLICY = {
    "kind": "Policy",
    "predicates": [
        {"name": "PodFitsResources"},
        {"name": "NotRetiring", "argument": {"labelsPresence": {"labels": ["retiring"], "presence": False}}},
    ],
    "priorities": [{"name": "MostRequestedPriority", "weight": 1}],
}


def place_three(cluster):
    bound = [cluster.wait_bound(cluster.create(pod(f"p{n}", cpu="1", memory="4Gi"))) for n in range(3)]
    return {one["spec"]["nodeName"] for one in bound}, bound[0]["metadata"]["annotations"]


def test_compact_packs_pods_onto_one_node(cluster, start_scheduler):
    cluster.create_all(map(node, "abc"))
    start_scheduler(flags=["--compact"])
    nodes, _ = place_three(cluster)
    assert len(nodes) == 1


def test_a_policy_runs_with_its_optional_plugins_in_the_annotations(cluster, start_scheduler, tmp_path):
    cluster.create_all([node("a"), node("b"), node("old", cpu="3", labels={"retiring": "soon"})])
    (tmp_path / "policy.json").write_text(json.dumps(PACKING_POLICY))
    # Of two --config flags the last counts, so this replaces the harness's own file.
    start_scheduler(flags=[f"--config={tmp_path / 'policy.json'}"])
    nodes, annotations = place_three(cluster)
    assert nodes in ({"a"}, {"b"})
    filters = json.loads(annotations["kube-scheduler-simulator.sigs.k8s.io/filter-result"])
    assert filters["old"]["NodeLabel"] == "node(s) didn't have the requested labels"
