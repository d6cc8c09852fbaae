"""How much longer `explain` takes for one pod when 20 NodePools and 500 node types are given.

    python -m bench.autoscaled

The cluster has 1,000 nodes and 10,000 pods. Each time is the whole command's CPU, as the median of three.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.explain_snapshot import ZONE, objects
from debug_scheduler import Snapshot
from tests.builders.manifests import write
from tests.builders.pools import CPU, POOL, TYPE, machine, node_pool, rule


def node_types():
    for index in range(500):
        cpu = 2 ** (1 + index % 6)
        labels = {TYPE: f"type-{index}", CPU: str(cpu), ZONE: f"zone-{index % 3}"}
        made = machine(f"type-{index}", labels=labels)
        for sizes in made["status"].values():
            sizes |= {"cpu": str(cpu), "memory": f"{cpu * (2 + index % 7)}Gi"}
        yield made


def seconds(*arguments):
    times = []
    for _ in range(3):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, "-m", "debug_scheduler", "explain", "probe", "-o", "json", *arguments]
        answer = json.loads(subprocess.run(command, capture_output=True).stdout)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return {"cpuSeconds": round(statistics.median(times), 2), "code": answer["rootCause"]["code"]}


def main():
    cluster = list(objects(1000, 10_000))
    for index, each in enumerate(each for each in cluster if each["kind"] == "Node"):
        each["metadata"]["labels"][POOL] = f"pool-{index % 20}"
    for each in cluster:
        each["metadata"] |= {"uid": each["metadata"]["name"], "resourceVersion": "7"}
    cluster[-1]["spec"] |= {"priority": -1}
    cluster[-1]["status"] = {"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False"}]}
    cases = {
        "a node comes": {},
        "every pool is at its limit": {"limits": {"cpu": "800"}},
        "a requirement and a limit are in the way": {"limits": {"cpu": "800"}, "small": True},
    }
    with tempfile.TemporaryDirectory() as name:
        snapshot, types = Path(name, "snapshot.json"), write(Path(name, "types.json"), *node_types())
        Snapshot.from_objects(cluster).given.save(snapshot)
        print("without NodePools", seconds("-f", snapshot))
        for what, spec in cases.items():
            rules = [rule(CPU, "Lt", "5" if spec.pop("small", False) else "65")]
            pools = [
                node_pool(f"pool-{n}", *rules, labels={"pool": f"pool-{n % 4}"}, **spec) for n in range(20)
            ]
            Snapshot.from_objects([*cluster, *pools]).given.save(snapshot)
            print(what, seconds("-f", snapshot, "--node-types", types))


if __name__ == "__main__":
    main()
