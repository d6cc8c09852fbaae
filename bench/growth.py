"""Offline costs that could grow faster than their input. Each is the CPU time of the whole command."""

import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench import explain_snapshot, workloads
from debug_scheduler import Snapshot
from debug_scheduler.documents.reading import to_yaml
from tests.builders import objects


def _simulate(path, rounds):
    """The CPU seconds, and the pods of the result."""
    command, seconds = [sys.executable, "-m", "debug_scheduler", "simulate", "-f", path, "-o", "json"], []
    for _ in range(rounds):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert done.returncode in (0, 1), done.stderr
        seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return round(median(seconds), 1), json.loads(done.stdout)["items"]


def _simulate_objects(items, rounds):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "objects.json")
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        return _simulate(path, rounds)


def full_cluster(nodes):
    """Each node is full of 16 pods. Two urgent pods a node wait, and need three to six victims each."""
    rng = random.Random(0)
    return [
        objects.resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000),
        *(objects.node(f"node-{i}", cpu="16", memory="64Gi") for i in range(nodes)),
        *(
            objects.pod(f"low-{i}", cpu="1", memory="1Gi", nodeName=f"node-{i % nodes}")
            for i in range(16 * nodes)
        ),
        *(
            workloads.replica(
                f"urgent-{i}", "basic", rng, cpu=str(rng.randint(3, 6)), priorityClassName="urgent"
            )
            for i in range(2 * nodes)
        ),
    ]


def preemption(rounds):
    for nodes in (100, 1000):
        seconds, pods = _simulate_objects(full_cluster(nodes), rounds)
        yield {"nodes": nodes, "placed": sum("nodeName" in each["spec"] for each in pods), "cpu s": seconds}


def many_resources(nodes=5000, resources=300):
    """Each node lacks a different few of the resources that the one pod asks for."""
    rng, names = random.Random(0), [f"example.com/thing-{i}" for i in range(resources)]
    greedy = objects.pod("greedy")
    greedy["spec"]["containers"][0]["resources"] = {"limits": dict.fromkeys(names, "1")}
    offers = (dict.fromkeys(rng.sample(names, 10), "1") for _ in range(nodes))
    return [*(objects.node(f"node-{i}", allocatable=offer) for i, offer in enumerate(offers)), greedy]


def wide_request(rounds):
    items = many_resources()
    plain = [*items[:-1], objects.pod("plain", cpu="100")]
    yield {"a pod with 1 resource, cpu s": _simulate_objects(plain, rounds)[0]}
    yield {"a pod with 300 resources, cpu s": _simulate_objects(items, rounds)[0]}


def _as_if_running(item):
    """What controllers and the kubelet add to a pod, which doubles its size."""
    if item["kind"] != "Pod" or "nodeName" not in item["spec"]:
        return item
    app, since = item["metadata"]["labels"]["app"], "2025-01-01T00:00:00Z"
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": app, "controller": True}
    item["metadata"]["ownerReferences"] = [owner]
    item["metadata"]["labels"] |= {f"app.kubernetes.io/{key}": app for key in ("name", "instance", "part-of")}
    stages = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
    conditions = [{"type": stage, "status": "True", "lastTransitionTime": since} for stage in stages]
    return item | {"status": {"phase": "Running", "startTime": since, "conditions": conditions}}


def snapshots(rounds):
    """5,000 nodes and 50,000 pods."""
    with tempfile.TemporaryDirectory() as folder:
        as_json, as_yaml = Path(folder, "snapshot.json"), Path(folder, "snapshot.yaml")
        Snapshot.from_objects(map(_as_if_running, explain_snapshot.objects(5000, 50_000))).save(as_json)
        as_yaml.write_text(to_yaml(json.loads(as_json.read_bytes())))
        for path in (as_json, as_yaml):
            yield {
                "format": path.suffix,
                "MB": path.stat().st_size // 10**6,
                "cpu s": _simulate(path, rounds)[0],
            }
