"""Runs the benchmarks and prints each result as a line of JSON. Needs Linux and an idle machine."""

import argparse
import json

from bench import race, scale, steady
from bench.workloads import WORKLOADS

BENCHMARKS = {
    **{name: lambda rounds, name=name: [race.everyday(name, rounds)] for name in WORKLOADS},
    "preemption": lambda rounds: [race.preemption(rounds)],
    "volumes": lambda rounds: [race.volumes(rounds)],
    "scale": lambda rounds: scale.run(),
    "latency": lambda rounds: steady.latency(),
    "unfit": lambda rounds: [steady.unfit(rounds)],
    "churn": lambda rounds: [steady.churn()],
    "punctuality": lambda rounds: [steady.punctuality()],
    "failover": lambda rounds: [steady.failover()],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; all by default"
    )
    parser.add_argument("--rounds", type=int, default=3, help="how many runs each median is taken from")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - BENCHMARKS.keys():
        parser.error(f"no such benchmark: {min(unknown)}")
    for name in arguments.names or BENCHMARKS:
        for row in BENCHMARKS[name](arguments.rounds):
            print(f"{name:14}{json.dumps(row)}", flush=True)
