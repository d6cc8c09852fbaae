"""Random changes, rehearsed and then carried out with kubectl, Helm, the controllers and kube-scheduler.

REHEARSAL_SEEDS=7,8 chooses the slow test's seeds. Each gives about 80 scenarios; -s prints the counts.
"""

import contextlib
import json
import os
from collections import Counter
from unittest import mock

import pytest

from debug_scheduler.sandbox.control_plane import WORKLOAD_CONTROLLERS, ControlPlane
from debug_scheduler.sandbox.stand_ins import StandInNodes
from e2e.harness import Client, Scheduler, resource
from e2e.rehearsal import releases, storage
from e2e.rehearsal.real import Stage
from e2e.rehearsal.scenarios import OWNER, SHARED, generate
from e2e.rehearsal.tools import Tools
from tests.builders.manifests import run, write

SEEDS = [int(each) for each in os.environ.get("REHEARSAL_SEEDS", "1,2,3,4").split(",")]
# No stand-in sends heartbeats, and no test should wait five minutes for a toleration to run out.
NODE_CONTROLLER = ["--node-monitor-grace-period=1h", "--node-monitor-period=1s", "--node-eviction-rate=100"]
GATES = "--feature-gates=MaxUnavailableStatefulSet=true"
API_SERVER = ["--default-unreachable-toleration-seconds=1", GATES]
CONTROLLERS = [
    *WORKLOAD_CONTROLLERS,
    "horizontal-pod-autoscaler-controller",
    "node-lifecycle-controller",
    "persistentvolume-attach-detach-controller",
]


@contextlib.contextmanager
def real_cluster(folder):
    dead = set()
    with (
        mock.patch("debug_scheduler.sandbox.stand_ins.next_pod_write", storage.unless_it_needs_a_volume),
        ControlPlane(api_server_flags=API_SERVER) as plane,
        StandInNodes(plane.kubeconfig, ignored=dead),
        contextlib.closing(Tools(plane, folder)) as tools,
    ):
        plane.start_controllers(
            CONTROLLERS, [*NODE_CONTROLLER, GATES, "--horizontal-pod-autoscaler-sync-period=2s"]
        )
        config = {"profiles": [{"schedulerName": "default-scheduler"}], "podMaxBackoffSeconds": 1}
        # It misses some changes, and would then wait 5 minutes. Now it looks again every 30 s.
        flags = ["--pod-max-in-unschedulable-pods-duration=1s"]
        with contextlib.closing(Scheduler(plane.kubeconfig, config, upstream=True, flags=flags)) as scheduler:
            scheduler.wait_ready()
            yield Stage(Client(plane.kubeconfig), dead, tools)


def is_part_of(scenario, manifest):
    metadata = manifest["metadata"]
    if manifest["kind"] == "VolumeAttachment":
        return manifest["spec"]["nodeName"].startswith(f"{scenario.name}-")
    if manifest["kind"] in ("CSINode", "Namespace", "Node", "PersistentVolume", "ResourceSlice"):
        return f"{metadata['labels'].get(OWNER, metadata['name'])}-".startswith(f"{scenario.name}-")
    return metadata.get("namespace", scenario.name) == scenario.name


def rehearsed(scenario, folder, *cluster):
    change = (
        ["-f", write(folder / f"{scenario.name}-change.json", *scenario.applied)] if scenario.applied else []
    )
    result = run("simulate", *cluster, *change, *scenario.flags(), "--verdict")
    assert result.exit_code in (0, 1), result.stderr
    verdict = json.loads(result.stdout)
    assert (result.exit_code == 0) == (verdict["outcome"] == "passes")
    return verdict


def rehearsed_offline(scenario, whole, folder):
    own = [each for each in whole["items"] if is_part_of(scenario, each)]
    (snapshot := folder / f"{scenario.name}.json").write_text(json.dumps(whole | {"items": own}))
    return rehearsed(scenario, folder, "-f", snapshot)


def compare(rollouts, others, folder, patience):
    """Returns each scenario that came up whole with our verdict, and whether it really got through.

    Those among the `others` are there twice: rehearsed on a snapshot, and on the cluster with a dry run.
    """
    scenarios = [*rollouts, *others]
    with real_cluster(folder) as stage:
        cluster = stage.cluster
        cluster.create_all([*SHARED, *(resource("v1", "Namespace", each.name) for each in scenarios)])
        parts = [part for each in scenarios for node in each.nodes for part in storage.with_driver(node)]
        cluster.create_all(sorted(parts, key=lambda each: each["kind"]))
        whole = stage.play({each.name: stage.setting_up(each) for each in scenarios}, patience=8)
        scenarios = [each for each in scenarios if each.name in whole]
        snapshot = json.loads(run("snapshot", "--kubeconfig", cluster.kubeconfig).stdout)
        live = ("--kubeconfig", cluster.kubeconfig)
        verdicts = [(each, rehearsed(each, folder, *live)) for each in others if each.name in whole]
        passed = stage.play({each.name: stage.changing(each) for each in scenarios}, patience)
        passed = {each.name for each in scenarios if each.name in passed and stage.is_whole(each)}
        left = [
            each for kind in ("Pod", "PodDisruptionBudget", "ResourceQuota") for each in cluster.list(kind)
        ]
        write(folder / f"afterwards-{scenarios[0].name}.json", *left)
        (folder / f"errors-{scenarios[0].name}.json").write_text(json.dumps(stage.errors, indent=1))
    verdicts += [(each, rehearsed_offline(each, snapshot, folder)) for each in scenarios]
    return [(each, verdict, each.name in passed) for each, verdict in verdicts]


def of_seed(seed, rollouts, others):
    return [generate(seed, n) for n in range(rollouts)], [releases.generate(seed, n) for n in range(others)]


def check(results):
    """Returns how many scenarios there were, and how many of them failed."""
    counts = Counter(
        ("live" if verdict["serverAsked"] in ("yes", "partly") else "offline", verdict["outcome"], passed)
        for _, verdict, passed in results
    )
    scenarios = {each.name: (each.kind, passed) for each, _, passed in results}
    print(f"\n{len(scenarios)} scenarios. Rehearsals, by our outcome and whether they got through:")
    print(*(f"  {n} {how} {ours}/{real}" for (how, ours, real), n in sorted(counts.items())), sep="\n")
    print(" ", sorted(Counter(scenarios.values()).items()))

    def cases(outcome, passed):
        return [
            f"{s.name} {s.kind} {s.flags()}: {v['headline']}"
            for s, v, p in results
            if (v["outcome"], p) == (outcome, passed)
        ]

    print(*cases("fails", True), *cases("mayFail", True), sep="\n")
    assert cases("passes", False) == []
    assert len(cases("fails", True)) <= 0.02 * len(scenarios)
    return len(scenarios), sum(not passed for _, passed in scenarios.values())


def test_a_few_changes_end_as_rehearsed(tmp_path):
    count, failed = check(compare(*of_seed(0, 16, releases.KIND_COUNT), tmp_path, patience=15))
    assert 0 < failed < count


@pytest.mark.slow
@pytest.mark.timeout(400 * len(SEEDS))
def test_no_false_pass_and_few_false_alarms(tmp_path):
    seeds = (of_seed(seed, 40, 3 * releases.KIND_COUNT) for seed in SEEDS)
    count, failed = check(
        [each for scenarios in seeds for each in compare(*scenarios, tmp_path, patience=36)]
    )
    assert count >= 75 * len(SEEDS)
    assert failed >= count / 3
