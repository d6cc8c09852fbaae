"""A fresh control plane, and a stopwatch on a scheduler that drains a backlog in it."""

import contextlib
import json
import os
import time
from pathlib import Path

from debug_scheduler.sandbox.control_plane import ControlPlane
from e2e.harness import Client, Scheduler

OURS = "debug-scheduler"
# What is run, and its percentageOfNodesToScore.
CONTENDERS = {"sampling": (True, 0), OURS: (False, 0), "all nodes": (True, 100)}
_MOST_WATCHES = 20


@contextlib.contextmanager
def fresh_cluster():
    with ControlPlane() as control_plane:
        cluster = Client(control_plane.kubeconfig)
        cluster.control_plane = control_plane
        yield cluster


def start(cluster, contender, **config):
    upstream, percentage = CONTENDERS[contender]
    config = {"percentageOfNodesToScore": percentage} | config
    return contextlib.closing(Scheduler(cluster.kubeconfig, config, upstream=upstream))


def memory_mib(pid, field="VmHWM"):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) // 1024


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def machine_cpu_seconds():
    """The time that all cores have spent at work."""
    user, nice, system, _idle, _waiting, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + sum(interrupts)) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def binds(cluster):
    """Yields once for each pod that leaves the set of unscheduled ones from now on."""
    pending = "/api/v1/pods?fieldSelector=spec.nodeName="
    version = cluster.call("GET", f"{pending}&limit=1")["metadata"]["resourceVersion"]

    def watch_since(version):
        path = f"{pending}&watch=1&resourceVersion={version}"
        return watches.enter_context(cluster._request("GET", path, preload_content=False, timeout=300))

    def departures(watch, version):
        """The API server may drop a watch under load."""
        for _ in range(_MOST_WATCHES):
            line = None
            for line in watch:
                assert not line.startswith(b'{"type":"ERROR"'), line
                if line.startswith(b'{"type":"DELETED"'):
                    yield line
            version = json.loads(line)["object"]["metadata"]["resourceVersion"] if line else version
            watch = watch_since(version)

    with contextlib.ExitStack() as watches:
        yield departures(watch_since(version), version)


def drain(departures, count, pid):
    """From the first bind to the last. The wait for the first is counted from this call."""
    called = time.monotonic()
    next(departures)
    began, cpu, machine = time.monotonic(), cpu_seconds(pid), machine_cpu_seconds()
    for _ in range(count - 1):
        next(departures)
    seconds, cpu, machine = time.monotonic() - began, cpu_seconds(pid) - cpu, machine_cpu_seconds() - machine
    return {
        "pods/s": (count - 1) / seconds,
        "cpu ms/pod": cpu * 1000 / (count - 1),
        "servers' cpu ms/pod": (machine - cpu) * 1000 / (count - 1),
        "first bind s": began - called,
        "peak MiB": memory_mib(pid),
    }


def remove_pods(cluster, selector):
    path = f"/api/v1/namespaces/default/pods?labelSelector={selector}&gracePeriodSeconds=0"
    while cluster.call("DELETE", f"{path}&limit=500").get("items"):
        pass
