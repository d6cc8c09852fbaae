"""How much CPU `explain -A` takes on a large snapshot.

    python -m bench.triage_snapshot [--nodes 5000] [--pods 50000] [--pending 2000] [--workloads 50]

The workloads are stuck in five different ways. The time is user plus system, for the whole command.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.explain_snapshot import ZONE, apart, objects, pod
from debug_scheduler import Snapshot

REJECTED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0 nodes fit"}


def stuck_workload(index: int, replicas: int):
    name = f"stuck-{index}"
    selector = {"matchLabels": {"app": name}}
    spread = {
        "maxSkew": 1,
        "topologyKey": ZONE,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": selector,
    }
    cpu, spec = [
        ("12", {}),
        ("1", {"nodeSelector": {"pool": "Pool-1"}}),
        ("8", {"nodeSelector": {"pool": "pool-2"}, "affinity": apart("app-10")}),
        ("10", {"topologySpreadConstraints": [spread]}),
        ("1", {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}),
    ][index % 5]
    template = pod(name, name, cpu, **spec)
    yield {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {
            "replicas": replicas,
            "selector": selector,
            "template": {"metadata": {"labels": {"app": name}}, "spec": template["spec"]},
        },
    }
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name, "controller": True}
    for number in range(replicas):
        made = pod(f"{name}-{number}", name, cpu, **spec) | {"status": {"conditions": [REJECTED]}}
        made["metadata"]["ownerReferences"] = [owner]
        yield made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in (("nodes", 5000), ("pods", 50_000), ("pending", 2000), ("workloads", 50)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--keep", type=Path, help="write the snapshot here, and leave it")
    given = parser.parse_args()
    items = [each for each in objects(given.nodes, given.pods) if each["metadata"]["name"] != "probe"]
    for index in range(given.workloads):
        items += stuck_workload(index, given.pending // given.workloads)
    with tempfile.TemporaryDirectory() as folder:
        path = given.keep or Path(folder, "snapshot.json")
        Snapshot.from_objects(items).save(path)
        command = [sys.executable, "-m", "debug_scheduler", "explain", "-A", "-f", path, "-o", "json"]
        done = subprocess.run(command, stdout=subprocess.PIPE)
    if done.returncode != 1:
        sys.exit(done.returncode or "nothing was stuck")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    figures = {"nodes": given.nodes, "pods": given.pods, "verdict": json.loads(done.stdout)["verdict"]}
    print(json.dumps(figures | {"cpuSeconds": round(usage.ru_utime + usage.ru_stime, 1)}))


if __name__ == "__main__":
    main()
