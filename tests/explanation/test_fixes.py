import json

import pytest

from debug_scheduler import Snapshot
from debug_scheduler.api import load_policy
from debug_scheduler.simulator.loading import pod_of, scheduler_of
from tests.builders.objects import node, pod, resource
from tests.explanation.asking import ask, evidence_of, offered, patched, probe, taint
from tests.explanation.stuck import STUCK, random_cluster


@pytest.mark.parametrize("name", STUCK)
def test_the_smallest_changes_are_offered(name):
    objects, expected = STUCK[name]
    assert offered(ask(*objects)) == expected


def test_a_sick_node_is_not_offered_for_toleration():
    (fix,) = ask(node("a", taints=taint("node.kubernetes.io/disk-pressure")), probe()).fixes
    assert fix.changes == ["add 1 node like a"] and "does not stay short of disk" in fix.cautions[0]


def test_an_uncordon_takes_the_cordons_taint_with_it():
    cordoned = node("a", unschedulable=True, taints=taint("node.kubernetes.io/unschedulable"))
    assert offered(ask(cordoned, probe()))[0] == "uncordon a"


def test_a_change_that_opens_nothing_is_not_offered():
    full = node("a", pods="1", taints=taint("pool")), pod("only", nodeName="a")
    assert not any(fix.patches for fix in ask(*full, probe()).fixes)


def test_a_request_that_a_limit_range_forbids_is_not_offered():
    objects = node("a"), pod("big", cpu="3", nodeName="a"), probe(cpu="2")
    floor = {"limits": [{"type": "Container", "min": {"cpu": "1500m"}}]}
    assert offered(ask(*objects)) == ["add 1 node like a", "lower the cpu request from 2 to 1"]
    assert offered(ask(resource("v1", "LimitRange", "floor", "default", spec=floor), *objects)) == [
        "add 1 node like a"
    ]


def test_a_patch_never_repeats_the_environment():
    secret = {"name": "main", "image": "x", "env": [{"name": "KEY", "value": "hunter2"}]}
    result = ask(node("a"), probe(containers=[secret | {"resources": {"requests": {"cpu": "5"}}}]))
    assert result.fixes[0].patches[0].operations == [
        {"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "4"}
    ]
    assert "hunter2" not in result.model_dump_json()


def state_of(cluster):
    nodes = cluster.nodes
    return (
        list(nodes.nodes),
        [list(pods) for pods in nodes.pods],
        dict(cluster.pods),
        nodes.requested("cpu").tolist(),
    )


def test_on_random_clusters_the_diagnosis_matches_the_engine_and_every_patch_works():
    policy, checked = load_policy(), 0
    for seed in range(80):
        snapshot = Snapshot.from_objects(random_cluster(seed))
        evidence = evidence_of(random_cluster(seed))
        scheduler = evidence.scheduler
        before = state_of(scheduler.cluster)
        evidence.explain(snapshot.get("Pod", "p0"))
        result = evidence.explain(manifest := snapshot.get("Pod", "probe"))
        assert state_of(scheduler.cluster) == before
        screening = scheduler.attempt(pod_of(manifest, policy.settings.features)).trace.screening
        assert [
            row.fits for row in sorted(result.filtering.rows, key=lambda r: r.name)
        ] == screening.standing.tolist()
        for group in result.filtering.groups:
            assert all(p.details or p.code == "NodeUnschedulable" for p in group.samples[0].problems), seed
        for fix in (fix for fix in result.fixes if not fix.added_nodes):
            edited = [patched(snapshot.get(p.kind, p.name), p.operations) for p in fix.patches]
            after = snapshot.with_objects(json.loads(json.dumps(edited)))
            trace = (
                scheduler_of(after.given, policy)
                .attempt(pod_of(after.get("Pod", "probe"), policy.settings.features))
                .trace
            )
            opened = {name for name, fits in zip(trace.names, trace.screening.standing, strict=True) if fits}
            assert opened == set(fix.nodes) != set(), (seed, fix)
            checked += 1
    assert checked > 40
