"""A backlog of 100 groups of 16 pods on 1,000 nodes, beside the same pods without groups.

    python -m bench.gangs [FOLDER]

FOLDER holds a `kube-scheduler` that has scheduler-plugins' Coscheduling, which then takes part.
"""

import contextlib
import sys
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from bench.measuring import OURS, fresh_cluster, start
from bench.race import Race
from e2e.harness import Scheduler, node
from e2e.kube.support import custom_kind
from tests.builders.queues import GROUP, members, pod_group

GROUPS, SIZE, NODES, ROUNDS = 100, 16, 1000, 3


def backlog(*, is_grouped):
    pods = [each for n in range(GROUPS) for each in members(f"g{n}", SIZE, cpu="1")]
    for each in () if is_grouped else pods:
        del each["metadata"]["labels"][GROUP]
    return pods


def coscheduling(cluster, _):
    named = [{"name": "Coscheduling"}]
    plugins = {"multiPoint": {"enabled": named}, "queueSort": {"enabled": named, "disabled": [{"name": "*"}]}}
    servers = SimpleNamespace(program=lambda name: Path(sys.argv[1], name))
    flags = [f"--kubeconfig={cluster.kubeconfig}"]
    config = {"profiles": [{"plugins": plugins}]}
    return contextlib.closing(
        Scheduler(cluster.kubeconfig, config, upstream=True, servers=servers, flags=flags)
    )


def main():
    contenders = {"plain": (False, OURS, start), "groups": (True, OURS, start)}
    contenders |= {"Coscheduling": (True, "theirs", coscheduling)} if sys.argv[1:] else {}
    rates = {name: [] for name in contenders}
    with fresh_cluster() as cluster:
        custom_kind(cluster, "scheduling.x-k8s.io/v1alpha1", "PodGroup")
        cluster.create_all(node(f"n{n}", cpu="16") for n in range(NODES))
        cluster.create_all(pod_group(f"g{n}", SIZE) for n in range(GROUPS))
        for _ in range(ROUNDS):
            for name, (is_grouped, contender, launch) in contenders.items():
                race = Race(cluster, backlog(is_grouped=is_grouped))
                rates[name].append(round(race.run(contender, launch)["pods/s"]))
    for name, found in rates.items():
        print(f"{name}: {median(found)} pods a second, of {found}")


if __name__ == "__main__":
    main()
