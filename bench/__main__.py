"""Runs the benchmarks and prints each result as a line of JSON. Needs Linux and an idle machine."""

import argparse
import json
from functools import partial

from bench import backlogs, growth, scale, shapes, steady
from bench.workloads import WORKLOADS

# Each takes the number of rounds, and gives rows.
BENCHMARKS = {
    **{f"size-{nodes}": partial(backlogs.by_size, nodes) for nodes in backlogs.PLACED},
    **{name: partial(backlogs.everyday, name) for name in WORKLOADS},
    "preemption": backlogs.preemption,
    "volumes": backlogs.volumes,
    "scale": lambda rounds: scale.run(),
    "latency": lambda rounds: steady.latency(),
    "unfit": lambda rounds: [steady.unfit(rounds)],
    "churn": lambda rounds: [steady.churn()],
    "punctuality": lambda rounds: [steady.punctuality()],
    "failover": lambda rounds: [steady.failover()],
    "offline-preemption": growth.preemption,
    "wide-request": growth.wide_request,
    "snapshots": growth.snapshots,
}
NAMES = [*BENCHMARKS, *shapes.SHAPES]


def rows(names, rounds):
    for name in names:
        if name in BENCHMARKS:
            yield from ((name, row) for row in BENCHMARKS[name](rounds))
    if realistic := [name for name in names if name in shapes.SHAPES]:
        yield from shapes.run(realistic, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="how many runs each median is taken from")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no such benchmark: {min(unknown)}")
    everything = [name for name in NAMES if name != "basic"]  # `size-5000` includes it.
    for name, row in rows(arguments.names or everything, arguments.rounds):
        print(f"{name:20}{json.dumps(row)}", flush=True)
