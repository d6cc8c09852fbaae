"""A scheduler that keeps running: latency, pods that never fit, memory under churn, and punctuality."""

import contextlib
import random
import signal
import threading
import time
from datetime import datetime
from itertools import pairwise
from statistics import median, quantiles

from bench import workloads
from bench.measuring import binds, drain, fresh_cluster, memory_mib, remove_pods, start
from debug_scheduler.sandbox.control_plane import ControlPlane
from e2e.harness import Client, wait_for
from e2e.proxy import FaultProxy

ATTEMPTS = "scheduler_schedule_attempts_total"


def _backlog(count, rng, prefix="pending"):
    made = [workloads.replica(f"{prefix}-{i}", "mixed", rng) for i in range(count)]
    for each in made:
        each["metadata"]["labels"] |= {"backlog": "yes", "name": each["metadata"]["name"]}
    return made


def latency():
    """From sending a pod to seeing it bound, one pod at a time on 50 nodes."""
    with fresh_cluster() as cluster:
        cluster.create_all(map(workloads.worker, range(50)))
        for contender in ("debug-scheduler", "all nodes"):
            rng, millis = random.Random(0), []
            with start(cluster, contender) as scheduler, binds(cluster) as departures:
                scheduler.wait_ready()
                for index in range(520):
                    time.sleep(0.02)
                    began = time.monotonic()
                    cluster.create(workloads.replica(f"pending-{index}", "basic", rng))
                    next(departures)
                    millis.append((time.monotonic() - began) * 1000)
            remove_pods(cluster, "app")
            cuts = quantiles(millis[20:], n=100)
            yield {
                "scheduler": contender,
                "median ms": round(cuts[49], 1),
                "99th percentile ms": round(cuts[98], 1),
            }


def unfit(rounds):
    """The same backlog before and after 2,000 pods that cannot fit have been tried."""
    rng = random.Random(0)

    def rate(cluster, scheduler):
        scheduler.send_signal(signal.SIGSTOP)
        cluster.create_all(_backlog(1500, random.Random(1)))
        with binds(cluster) as departures:
            scheduler.send_signal(signal.SIGCONT)
            result = drain(departures, 1500, scheduler.pid)
        remove_pods(cluster, "backlog")
        return result["pods/s"]

    def versions(cluster):
        return [live["metadata"]["resourceVersion"] for live in cluster.list("Pod", labelSelector="stuck")]

    stuck = [workloads.replica(f"stuck-{i}", "mixed", rng, cpu=f"{100_000 + i}m") for i in range(2000)]
    for each in stuck:
        each["metadata"]["labels"]["stuck"] = "yes"
    with fresh_cluster() as cluster:
        cluster.create_all(map(workloads.worker, range(5000)))
        with start(cluster, "debug-scheduler") as scheduler:
            scheduler.wait_ready()
            alone = median(rate(cluster, scheduler) for _ in range(rounds))
            cluster.create_all(stuck)
            wait_for(lambda: scheduler.metric(ATTEMPTS, result="unschedulable") >= len(stuck), timeout=300)
            time.sleep(3)
            before = versions(cluster)
            beside = median(rate(cluster, scheduler) for _ in range(rounds))
            rewritten = sum(old != new for old, new in zip(before, versions(cluster), strict=True))
    return {
        "pods/s alone": round(alone),
        "pods/s beside them": round(beside),
        "of them written again": rewritten,
    }


def churn():
    """20,000 pods, each with a label of its own, created, bound and deleted 1,000 at a time."""
    rng, resident = random.Random(0), {}
    with fresh_cluster() as cluster:
        cluster.create_all(map(workloads.worker, range(500)))
        with start(cluster, "debug-scheduler") as scheduler:
            for batch in range(1, 21):
                cluster.create_all(_backlog(1000, rng, f"batch-{batch}"))
                wait_for(
                    lambda: not cluster.list("Pod", fieldSelector="spec.nodeName=", limit="1"), timeout=300
                )
                remove_pods(cluster, "backlog")
                if batch in (1, 5, 10, 15, 20):
                    resident[f"MiB after {batch * 1000:,}"] = memory_mib(scheduler.pid, "VmRSS")
    return resident


@contextlib.contextmanager
def _sampling(probe):
    samples, stop = [], threading.Event()

    def sample():
        while not stop.wait(0.1):
            samples.append(probe())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        stop.set()
        thread.join()


def punctuality():
    """Health checks and Lease renewals during a backlog, and then a relist of every kind."""
    rng = random.Random(0)
    with ControlPlane() as control_plane, FaultProxy(control_plane) as proxy:
        cluster = Client(control_plane.kubeconfig)
        cluster.create_all([*map(workloads.worker, range(5000)), *workloads.placed(5000, 5000, "mixed", rng)])
        cluster.create_all(_backlog(2000, rng))
        with start(proxy, "debug-scheduler", leaderElection={"leaderElect": True}) as scheduler:
            lease = cluster.wait_for("Lease/kube-system/debug-scheduler", timeout=120)

            def probe():
                began = time.monotonic()
                assert scheduler.status("/healthz") == 200
                return time.monotonic() - began, cluster.get(lease)["spec"]["renewTime"]

            with _sampling(probe) as samples:
                wait_for(
                    lambda: not cluster.list("Pod", fieldSelector="spec.nodeName=", limit="1"), timeout=300
                )
                proxy.expire_watch(times=20)
                proxy.cut()
                time.sleep(15)
            assert "Listing again" in scheduler.logs()
    renewals = sorted({datetime.fromisoformat(at).timestamp() for _, at in samples})
    return {
        "slowest /healthz ms": round(max(seconds for seconds, _ in samples) * 1000),
        "longest gap between renewals s (2 planned)": round(max(b - a for a, b in pairwise(renewals)), 2),
    }


def failover():
    """From the signal to the other replica's first bind, under a backlog, with the default 15 s Lease."""
    config = {"leaderElection": {"leaderElect": True}, "clientConnection": {"qps": 20, "burst": 5}}
    seconds = {}
    with fresh_cluster() as cluster:
        cluster.create_all([*map(workloads.worker, range(100)), *_backlog(1000, random.Random(0))])
        for number in (signal.SIGTERM, signal.SIGKILL):
            with start(cluster, "debug-scheduler", **config) as leader:
                wait_for(lambda: "Bound" in leader.logs())
                with start(cluster, "debug-scheduler", **config) as standby:
                    standby.wait_ready()
                    began = time.monotonic()
                    leader.send_signal(number)
                    while "Bound" not in standby.logs():
                        time.sleep(0.02)
                    seconds[f"s after {number.name}"] = round(time.monotonic() - began, 1)
                    standby.stop()
    return seconds
