"""A fresh control plane, and a stopwatch on a scheduler that drains a backlog in it."""

import contextlib
import os
import time
from pathlib import Path

from debug_scheduler.sandbox.control_plane import ControlPlane
from e2e.harness import Client, Scheduler

# What is run, and its percentageOfNodesToScore.
CONTENDERS = {"debug-scheduler": (False, 0), "all nodes": (True, 100), "sampling": (True, 0)}


@contextlib.contextmanager
def fresh_cluster():
    with ControlPlane() as control_plane:
        yield Client(control_plane.kubeconfig)


def start(cluster, contender, **config):
    upstream, percentage = CONTENDERS[contender]
    config = {"percentageOfNodesToScore": percentage} | config
    return contextlib.closing(Scheduler(cluster.kubeconfig, config, upstream=upstream))


def memory_mib(pid, field="VmHWM"):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) // 1024


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def binds(cluster):
    """Yields once for each pod that leaves the set of unscheduled ones from now on."""
    pending = "/api/v1/pods?fieldSelector=spec.nodeName="
    version = cluster.call("GET", f"{pending}&limit=1")["metadata"]["resourceVersion"]
    path = f"{pending}&watch=1&resourceVersion={version}"
    watch = cluster._request("GET", path, preload_content=False, timeout=300)
    try:
        yield (line for line in watch if line.startswith(b'{"type":"DELETED"'))
    finally:
        watch.close()


def drain(departures, count, pid):
    """From the first bind to the last."""
    next(departures)
    began, cpu = time.monotonic(), cpu_seconds(pid)
    for _ in range(count - 1):
        next(departures)
    return {
        "pods/s": (count - 1) / (time.monotonic() - began),
        "cpu ms/pod": (cpu_seconds(pid) - cpu) * 1000 / (count - 1),
        "peak MiB": memory_mib(pid),
    }


def remove_pods(cluster, selector):
    path = f"/api/v1/namespaces/default/pods?labelSelector={selector}&gracePeriodSeconds=0"
    while cluster.call("DELETE", f"{path}&limit=500").get("items"):
        pass
