"""The recorder beside a real API server, and the questions to its history.

    python -m bench.history [--nodes 200] [--lives 100000] [--keep FILE]

Each pod has two containers, and is created, bound, started, finished and deleted. One in ten is refused
first, with an Event, and every second one is bound with our result annotations. Each node holds 20 at a time.
"""

import argparse
import asyncio
import json
import random
import resource as usage
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import debug_scheduler
from bench import realistic, workloads
from bench.measuring import cpu_seconds, fresh_cluster, memory_mib
from debug_scheduler.kube.api import MERGE_PATCH, Api
from debug_scheduler.kube.credentials import load_credentials
from debug_scheduler.model.durations import timestamp
from debug_scheduler.model.kinds import EVENT, POD
from e2e.history.support import Recorder
from tests.builders.objects import pod, resource

PODS_A_NODE, WORKERS, OWNERS = 20, 16, 500


def manifest(index):
    made = realistic.replica(
        f"app-{index % OWNERS}-{index:06x}", index % realistic.APPS, random.Random(index)
    )
    for container in made["spec"]["containers"]:  # The history strips these, and they slow the server down.
        del container["env"][2:]
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"app-{index % OWNERS}", "uid": "1"}
    made["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    return made


def status(phase, state):
    stages = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    conditions = [{"type": each, "status": "True", "lastTransitionTime": timestamp()} for each in stages]
    containers = [
        {"name": name, "image": name, "imageID": "", "ready": True, "restartCount": 0, "state": state}
        for name in ("main", "proxy")
    ]
    return {
        "phase": phase,
        "startTime": timestamp(),
        "conditions": conditions,
        "containerStatuses": containers,
    }


async def play(kubeconfig, nodes, indexes, results):
    async def set_status(name, value):
        await api.call(
            "PATCH", POD.path("default", name, "status"), {"status": value}, content_type=MERGE_PATCH
        )

    async def work():
        for index in indexes:
            name = (made := manifest(index))["metadata"]["name"]
            await api.call("POST", POD.path("default"), made)
            if index % 10 == 0:
                said = f"0/{nodes} nodes are available: {nodes} Insufficient cpu."
                refusal = {
                    "type": "PodScheduled",
                    "status": "False",
                    "reason": "Unschedulable",
                    "message": said,
                }
                await set_status(name, {"conditions": [refusal]})
                about = {"kind": "Pod", "namespace": "default", "name": name}
                event = {
                    "involvedObject": about,
                    "type": "Warning",
                    "reason": "FailedScheduling",
                    "message": said,
                }
                await api.call("POST", EVENT.path("default"), resource("v1", "Event", name, **event))
            notes, target = {"annotations": results if index % 2 else {}}, workloads.node_name(index % nodes)
            binding = resource("v1", "Binding", name, meta=notes, target={"name": target})
            await api.call("POST", POD.path("default", name, "binding"), binding)
            await set_status(name, status("Running", {"running": {"startedAt": timestamp()}}))
            if (old := index - nodes * PODS_A_NODE) >= 0:
                name = f"app-{old % OWNERS}-{old:06x}"
                await set_status(
                    name, status("Succeeded", {"terminated": {"exitCode": 0, "reason": "Completed"}})
                )
                await api.call("DELETE", POD.path("default", name))
                if old % 10 == 0:  # As when it expires.
                    await api.call("DELETE", EVENT.path("default", name))

    async with Api(load_credentials(str(kubeconfig), None)) as api:
        await asyncio.gather(*(work() for _ in range(WORKERS)))


def command_seconds(*arguments):
    """The median of three runs' CPU."""

    def once():
        before = usage.getrusage(usage.RUSAGE_CHILDREN)
        done = subprocess.run(
            [sys.executable, "-m", "debug_scheduler", *map(str, arguments)], capture_output=True
        )
        assert done.returncode < 2, done.stderr
        after = usage.getrusage(usage.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return round(statistics.median(once() for _ in range(3)), 2)


def record(nodes, lives, file):
    machines = [realistic.worker(index) for index in range(nodes)]
    [placed] = debug_scheduler.simulate([*machines, manifest(1)]).pods
    results = {k: v for k, v in placed.manifest["metadata"]["annotations"].items() if "example.com" not in k}
    row = {"nodes": nodes, "lives": lives, "recorderMiB": []}
    with fresh_cluster() as cluster, Recorder(cluster.kubeconfig, file) as recorder:
        cluster.create_all([*machines, pod("probe", cpu="500")])
        began, process = time.monotonic(), recorder.process.popen.pid
        for part in range(10):
            indexes = iter(range(part * lives // 10, (part + 1) * lives // 10))
            asyncio.run(play(cluster.kubeconfig, nodes, indexes, results))
            moment = recorder.settled()
            row["recorderMiB"].append(memory_mib(process, "VmRSS"))
            row["halfway"] = moment if part == 4 else row.get("halfway")
        row |= {"seconds": round(time.monotonic() - began), "recorderCpu": cpu_seconds(process)}
    return row


def ask(file, moment):
    snapshot = file.with_suffix(".json")
    command_seconds("snapshot", snapshot, "-f", file, "--at", moment)
    return {
        "fileMiB": round(file.stat().st_size / 2**20),
        "explainSnapshot": command_seconds("explain", "probe", "-f", snapshot),
        "explainAt": command_seconds("explain", "probe", "-f", file, "--at", moment),
        "life": command_seconds("explain", manifest(5000)["metadata"]["name"], "-f", file),
        "waits": command_seconds("waits", "-f", file),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nodes", type=int, default=200)
    parser.add_argument("--lives", type=int, default=100_000, help="more than 5,000")
    parser.add_argument("--keep", type=Path, help="where to leave the history")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = given.keep or Path(folder, "history.db")
        found = record(given.nodes, given.lives, path)
        print(json.dumps(found | ask(path, found["halfway"])))
