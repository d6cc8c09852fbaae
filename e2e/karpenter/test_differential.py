"""Rollouts and drains, rehearsed and then carried out with the real Karpenter. docs/testing.md says how.

KARPENTER_SEEDS chooses the seeds, and KARPENTER_RECORD names a file to add the outcomes to.
"""

import gzip
import json
import os
import shlex
import subprocess
from collections import Counter

import pytest

from debug_scheduler.model.quantity import nanos
from e2e.harness import resource
from e2e.karpenter import real
from e2e.karpenter.scenarios import CASE, generate
from e2e.rehearsal.real import is_ready
from tests.builders.manifests import run, write
from tests.builders.pools import POOL, every_type, node_pool
from tests.recorded.rehearsing import rehearsed

SEEDS = [int(each) for each in os.environ.get("KARPENTER_SEEDS", "1,2,3").split(",")]
_SCENARIOS = 30
_UNITS = {"cpu": "", "memory": "Gi", "nodes": ""}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(1200),
    pytest.mark.skipif(not real.PROGRAM, reason="KARPENTER does not name the program"),
]


def is_whole(cluster, scenario):
    for each in cluster.list("Deployment", scenario.name):
        status, wanted = each["status"], each["spec"]["replicas"]
        if any(status.get(count) != wanted for count in ("replicas", "updatedReplicas", "readyReplicas")):
            return False
    return all(map(is_ready, cluster.list("Pod", scenario.name)))


def nodes_of(cluster, label, value):
    return cluster.list("Node", labelSelector=f"{label}={value}")


def limit(cluster, scenario):
    for pool, slack in scenario.slack.items():
        sizes = [each["status"]["capacity"] | {"nodes": 1} for each in nodes_of(cluster, POOL, pool)]
        [(name, more)] = slack.items()
        used = sum(nanos(each[name]) for each in sizes) // nanos(f"1{_UNITS[name]}")
        limits = {name: f"{used + more}{_UNITS[name]}"}
        cluster.patch(node_pool(pool), {"spec": {"limits": limits}})


def case_of(scenario, snapshot):
    """Other scenarios' pools are among the zones that Karpenter spreads over, so one stands for them."""

    def is_own(each):
        metadata = each["metadata"]
        if each["kind"] in ("Node", "NodePool"):
            return metadata.get("labels", {}).get(POOL, metadata["name"]).startswith(f"{scenario.name}-")
        return metadata.get("namespace") == scenario.name and each["kind"] != "Event"

    items = [*filter(is_own, snapshot["items"]), node_pool("others", labels={CASE: "others"})]
    busy = sorted({each["spec"]["nodeName"] for each in items if each["kind"] == "Pod"})
    case = {"name": scenario.name, "snapshot": snapshot | {"items": items}, "files": scenario.files}
    return case | {"drain": busy[: scenario.drained]}


def carry_out(cluster, kubectl, cases, folder):
    drains = {}
    for case in cases:
        if case["drain"]:
            command = [*kubectl, "drain", "--ignore-daemonsets", *case["drain"]]
            drains[case["name"]] = subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
        else:
            file = write(folder / "release.json", *case["files"])
            subprocess.run([*kubectl, "apply", "-f", file], check=True, capture_output=True)
    real.until_quiet(cluster)
    unfinished = {name for name, process in drains.items() if process.poll() != 0}
    for process in drains.values():
        process.kill()
        process.wait()
    return unfinished


def try_fixes(cluster, kubectl, plane, scenarios, types):
    """Applies each stuck pod's first fix for a pool, and yields it with whether the pod got a node."""
    applied = []
    for index, scenario in enumerate(scenarios):
        stuck = next((p for p in cluster.list("Pod", scenario.name) if not p["spec"].get("nodeName")), None)
        flags = ["--kubeconfig", plane.kubeconfig, "-o", "json", *(["--node-types", types] * (index % 2))]
        name = f"{scenario.name}/{stuck['metadata']['name']}" if stuck else ""
        fixes = json.loads(run("explain", name, *flags).stdout)["fixes"] if stuck else []
        if fix := next((each for each in fixes if "NodePool" in each["changes"][0]), None):
            applied.append((scenario, stuck, fix))
    for _, _, fix in applied:
        for command in fix["commands"]:
            script = f'kubectl() {{ command {shlex.join(kubectl)} "$@"; }}; {command}'
            subprocess.run(["bash", "-c", script], check=True, capture_output=True)
    real.until_quiet(cluster)
    for scenario, stuck, fix in applied:
        pod = cluster.find(stuck)
        is_in_doubt = any("may not be enough" in each for each in fix["cautions"])
        has_node = bool(pod and pod["spec"].get("nodeName")) or (not pod and is_whole(cluster, scenario))
        yield scenario.name, fix["changes"], "in doubt" if is_in_doubt else "sure", has_node


@pytest.mark.parametrize("seed", SEEDS)
def test_no_false_pass_and_every_fix_works(seed, tmp_path):
    scenarios, types = generate(seed, _SCENARIOS), write(tmp_path / "types.json", *every_type())
    with real.karpenter_cluster(tmp_path) as (cluster, plane):
        kubectl = [str(plane.servers.program("kubectl")), f"--kubeconfig={plane.kubeconfig}"]
        kubectl.append(f"--cache-dir={tmp_path / 'cache'}")
        for each in scenarios:
            cluster.create_all([resource("v1", "Namespace", each.name), *each.pools])
            file = write(tmp_path / "objects.json", *each.objects)
            subprocess.run([*kubectl, "apply", "-f", file], check=True, capture_output=True)
        real.until_quiet(cluster)
        for each in [each for each in scenarios if not is_whole(cluster, each)]:
            scenarios.remove(each)
        for each in scenarios:
            limit(cluster, each)
        real.until_quiet(cluster, 5)
        run("snapshot", "--kubeconfig", plane.kubeconfig, tmp_path / "snapshot.json")
        snapshot = json.loads((tmp_path / "snapshot.json").read_text())
        cases = [case_of(each, snapshot) for each in scenarios]
        unfinished = carry_out(cluster, kubectl, cases, tmp_path)
        for scenario, case in zip(scenarios, cases, strict=True):
            case["passes"] = is_whole(cluster, scenario) and scenario.name not in unfinished
        failed = [scenario for scenario, case in zip(scenarios, cases, strict=True) if not case["passes"]]
        fixes = list(try_fixes(cluster, kubectl, plane, failed, types))
    if path := os.environ.get("KARPENTER_RECORD"):
        with gzip.open(path, "at") as file:
            file.writelines(f"{json.dumps(each)}\n" for each in cases)
    found = {
        (case["name"], is_blind): (case["passes"], rehearsed(case, tmp_path, is_blind=is_blind)["outcome"])
        for case in cases
        for is_blind in (False, True)
    }
    print(Counter((is_blind, *each) for (_, is_blind), each in found.items()), *fixes, sep="\n")
    assert [name for name, each in found.items() if each == (False, "passes")] == []
    assert [each for each in fixes if each[2:] == ("sure", False)] == []
    assert fixes
