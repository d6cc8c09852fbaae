"""Random changes, rehearsed in memory and then carried out on the real controllers and kube-scheduler.

REHEARSAL_SEEDS=7,8 chooses the slow test's seeds. Each gives about 55 scenarios; -s prints the counts.
"""

import contextlib
import json
import os
from collections import Counter

import pytest

from debug_scheduler.sandbox.control_plane import WORKLOAD_CONTROLLERS, ControlPlane
from debug_scheduler.sandbox.stand_ins import StandInNodes
from e2e.harness import Client, Scheduler, resource
from e2e.rehearsal.real import Stage
from e2e.rehearsal.scenarios import OWNER, SHARED, generate
from tests.builders.manifests import run, write

SEEDS = [int(each) for each in os.environ.get("REHEARSAL_SEEDS", "1,2,3,4").split(",")]
# No stand-in sends heartbeats, and no test should wait five minutes for a toleration to run out.
NODE_CONTROLLER = ["--node-monitor-grace-period=1h", "--node-monitor-period=1s", "--node-eviction-rate=100"]
API_SERVER = ["--default-unreachable-toleration-seconds=1"]


@contextlib.contextmanager
def real_cluster():
    dead = set()
    with ControlPlane(api_server_flags=API_SERVER) as plane, StandInNodes(plane.kubeconfig, ignored=dead):
        plane.start_controllers([*WORKLOAD_CONTROLLERS, "node-lifecycle-controller"], NODE_CONTROLLER)
        config = {"profiles": [{"schedulerName": "default-scheduler"}], "podMaxBackoffSeconds": 1}
        # It misses some changes, and would then wait 5 minutes. Now it looks again every 30 s.
        flags = ["--pod-max-in-unschedulable-pods-duration=1s"]
        with contextlib.closing(Scheduler(plane.kubeconfig, config, upstream=True, flags=flags)) as scheduler:
            scheduler.wait_ready()
            yield Stage(Client(plane.kubeconfig), dead)


def is_part_of(scenario, manifest):
    metadata = manifest["metadata"]
    if manifest["kind"] in ("Node", "PersistentVolume", "Namespace"):
        return f"{metadata['labels'].get(OWNER, metadata['name'])}-".startswith(f"{scenario.name}-")
    return metadata.get("namespace", scenario.name) == scenario.name


def rehearsed(scenario, whole, folder):
    snapshot = folder / f"{scenario.name}.json"
    snapshot.write_text(
        json.dumps(whole | {"items": [each for each in whole["items"] if is_part_of(scenario, each)]})
    )
    change = (
        ["-f", write(folder / f"{scenario.name}-change.json", *scenario.applied)] if scenario.applied else []
    )
    result = run("simulate", "-f", snapshot, *change, *scenario.flags(), "--verdict")
    assert result.exit_code in (0, 1), result.stderr
    verdict = json.loads(result.stdout)
    assert (result.exit_code == 0) == (verdict["outcome"] == "passes")
    return verdict


def compare(seed, count, folder, patience):
    """For each scenario whose cluster came up whole: it, our verdict, and whether it really got through."""
    scenarios = [generate(seed, number) for number in range(count)]
    with real_cluster() as stage:
        cluster = stage.cluster
        cluster.create_all([*SHARED, *(resource("v1", "Namespace", each.name) for each in scenarios)])
        cluster.create_all([node for each in scenarios for node in each.nodes])
        cluster.create_all([part for each in scenarios for part in each.objects])
        whole = stage.play({each.name: stage.setting_up(each) for each in scenarios}, patience=8)
        scenarios = [each for each in scenarios if each.name in whole]
        snapshot = json.loads(run("snapshot", "--kubeconfig", cluster.kubeconfig).stdout)
        passed = stage.play({each.name: stage.changing(each) for each in scenarios}, patience)
        passed = {each.name for each in scenarios if each.name in passed and stage.is_whole(each)}
        left = [
            each for kind in ("Pod", "PodDisruptionBudget", "ResourceQuota") for each in cluster.list(kind)
        ]
        write(folder / f"afterwards-{seed}.json", *left)
    return [(each, rehearsed(each, snapshot, folder), each.name in passed) for each in scenarios]


def check(results):
    counts = Counter(
        (verdict["outcome"], "got through" if passed else "failed") for _, verdict, passed in results
    )
    print(
        f"\n{len(results)} scenarios:",
        *(f"{n} {ours}/{real}" for (ours, real), n in sorted(counts.items())),
        sep="\n  ",
    )
    print(" ", dict(Counter(each.kind for each, _, _ in results)))

    def cases(outcome, passed):
        return [
            f"{s.name} {s.kind} {s.flags()}: {v['headline']}"
            for s, v, p in results
            if (v["outcome"], p) == (outcome, passed)
        ]

    print(*cases("fails", True), *cases("mayFail", True), sep="\n")
    assert cases("passes", False) == []
    assert len(cases("fails", True)) <= 0.02 * len(results)
    return sum(not passed for _, _, passed in results)


def test_a_few_changes_end_as_rehearsed(tmp_path):
    results = compare(0, 16, tmp_path, patience=12)
    assert 0 < check(results) < len(results)


@pytest.mark.slow
@pytest.mark.timeout(300 * len(SEEDS))
def test_no_false_pass_and_few_false_alarms(tmp_path):
    results = [each for seed in SEEDS for each in compare(seed, 80, tmp_path, patience=36)]
    failed = check(results)
    assert len(results) >= 50 * len(SEEDS)
    assert failed >= len(results) / 3
