"""Backlogs of small pods, by cluster size and by workload."""

import contextlib
import random

from bench import limit, workloads
from bench.measuring import CONTENDERS, fresh_cluster, start
from bench.race import Race, Results, against_sampling
from debug_scheduler.annotations.rendering import size_of
from e2e.harness import resource

NODES, BACKLOG = 5000, 2000
PLACED = {50: 500, 200: 500, 1000: 500, 5000: 5000}  # By the number of nodes.


@contextlib.contextmanager
def _cluster_with(nodes, world):
    with fresh_cluster() as cluster:
        cluster.create_all([*map(workloads.worker, range(nodes)), *world])
        yield cluster


def _replicas(workload, rng):
    return [workloads.replica(f"pending-{i}", workload, rng) for i in range(BACKLOG)]


def by_size(nodes, rounds):
    """The basic workload, beside kube-scheduler and beside binds with no scheduling.

    Each run has a new control plane. The API server is the limit here, and is changed by what it has served.
    """
    rng, results, annotations = random.Random(0), Results(), {}
    placed, backlog = workloads.placed(PLACED[nodes], nodes, "basic", rng), _replicas("basic", rng)
    for _ in range(rounds):
        for contender in (*CONTENDERS, *limit.CONTENDERS):
            launch = start if contender in CONTENDERS else limit.launcher(annotations)
            with _cluster_with(nodes, placed) as cluster:
                race = Race(cluster, backlog)
                results.add(contender, race.run(contender, launch, clean_up=False))
            annotations = race.annotations or annotations
    yield from results.medians()
    rivals = ("sampling", "all nodes", *limit.CONTENDERS)
    yield {
        "annotations KiB": round(size_of(annotations) / 1024, 1),
        **{f"vs {each}": results.ratio("pods/s", each) for each in rivals},
        "vs the faster kube-scheduler": results.ratio("pods/s", "sampling", "all nodes"),
        "cpu vs sampling": results.ratio("cpu ms/pod", "sampling"),
        "first bind vs sampling": results.ratio("first bind s", "sampling"),
    }


def everyday(workload, rounds):
    rng = random.Random(0)
    with _cluster_with(NODES, workloads.placed(PLACED[NODES], NODES, workload, rng)) as cluster:
        yield from against_sampling(Race(cluster, _replicas(workload, rng)), rounds)


def preemption(rounds):
    """Each pod needs one victim, and the clock runs until it is bound."""
    rng, fillers = random.Random(0), workloads.fillers(NODES)
    urgent = resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000)
    backlog = [
        workloads.replica(f"pending-{i}", "basic", rng, cpu="8", priorityClassName="urgent")
        for i in range(500)
    ]

    @contextlib.contextmanager
    def full_nodes():
        left = {live["metadata"]["name"] for live in cluster.list("Pod")}
        cluster.create_all([each for each in fillers if each["metadata"]["name"] not in left])
        cluster.create_all(backlog)
        yield

    with _cluster_with(NODES, [urgent]) as cluster:
        yield from against_sampling(Race(cluster, backlog, full_nodes), rounds)


def volumes(rounds):
    """Each pod has a bound CSI volume in one zone, and each node has an attach limit."""
    rng, names = random.Random(0), [f"pending-{i}" for i in range(1000)]
    volumes, claims = zip(*(workloads.bound_volume(name, i % 5) for i, name in enumerate(names)), strict=True)
    backlog = [workloads.replica(name, "basic", rng, volumes=[workloads.mount(name)]) for name in names]
    with _cluster_with(NODES, [*map(workloads.attach_limit, range(NODES)), *volumes, *claims]) as cluster:
        yield from against_sampling(Race(cluster, backlog), rounds)
