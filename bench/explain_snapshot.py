"""How much CPU `explain` takes on a large snapshot.

    python bench/explain_snapshot.py [--nodes 5000] [--pods 50000] [--keep FILE]

The pod `probe` fits nowhere, for several causes, so that the diagnosis, the preemption dry run and the search
for fixes all have work to do. The time is user plus system, for the whole command.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from debug_scheduler import Snapshot

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def node(index: int) -> dict:
    name, room = f"node-{index}", {"cpu": "16", "memory": "64Gi", "pods": "110"}
    labels = {HOST: name, ZONE: f"zone-{index % 3}", "pool": f"pool-{index % 4}"}
    taints = [{"key": "team", "value": f"t{index % 30}", "effect": "NoSchedule"}] if index % 10 == 0 else []
    images = [
        {"names": [f"registry.example/app-{(index + n) % 200}:1"], "sizeBytes": 10**8} for n in range(10)
    ]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": taints, "unschedulable": index % 97 == 0},
        "status": {"capacity": room, "allocatable": room, "images": images},
    }


def pod(name: str, app: str, cpu: str, **spec: object) -> dict:
    requests = {"cpu": cpu, "memory": "4Gi"}
    container = {"name": "main", "image": f"registry.example/{app}:1", "resources": {"requests": requests}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default", "labels": {"app": app}},
        "spec": {"containers": [container], **spec},
    }


def apart(app: str) -> dict:
    return {
        "podAntiAffinity": {REQUIRED: [{"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": app}}}]}
    }


def objects(nodes: int, pods: int):
    dice = random.Random(0)
    yield {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": "low"},
        "value": -1,
    }
    yield from map(node, range(nodes))
    for index in range(pods):
        app = f"app-{dice.randrange(200)}"
        spec = {"affinity": apart(app)} if app.endswith("0") else {}
        spec |= {"priorityClassName": "low"} if index < nodes else {}
        cpu = f"{dice.randrange(10, 16)}00m"
        yield pod(f"{app}-{index}", app, cpu, nodeName=f"node-{index % nodes}", **spec)
    spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    yield pod(
        "probe",
        "app-10",
        "8",
        nodeSelector={"pool": "pool-1"},
        affinity=apart("app-10"),
        topologySpreadConstraints=[spread | {"labelSelector": {"matchLabels": {"app": "app-10"}}}],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=50_000)
    parser.add_argument("--keep", type=Path, help="write the snapshot here, and leave it")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = given.keep or Path(folder, "snapshot.json")
        size = Snapshot.from_objects(objects(given.nodes, given.pods)).given.save(path)
        done = subprocess.run([sys.executable, "-m", "debug_scheduler", "explain", "probe", "-f", path])
    if done.returncode not in (0, 1):
        sys.exit(done.returncode)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    figures = {"nodes": given.nodes, "pods": given.pods, "snapshotMiB": round(size / 2**20)}
    print(json.dumps(figures | {"cpuSeconds": round(usage.ru_utime + usage.ru_stime, 1)}))


if __name__ == "__main__":
    main()
