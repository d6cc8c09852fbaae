"""Every decision on generated cases, against a live kube-scheduler.

PARITY_SEEDS=7,8 chooses the seeds. PARITY_SELF_CHECK=1 puts kube-scheduler on both sides, to test the test.
"""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from debug_scheduler.sandbox.control_plane import ControlPlane
from e2e.differential.generate import FAMILIES, generate_case
from e2e.differential.outcome import differences
from e2e.differential.play import play
from e2e.harness import Cluster

pytestmark = pytest.mark.bare

SELF_CHECK = bool(os.environ.get("PARITY_SELF_CHECK"))
# How many probes of each family the quick run plays. The families left out are parts of `mixed`.
QUICK = {
    "mixed": 40,
    "profiles": 30,
    "churn": 16,
    "preemption": 8,
    "preemption-mixed": 12,
    "volumes": 12,
    "devices": 12,
}
# Seconds for a change to arrive. The later rounds replay only the probes in dispute.
ROUNDS = (0.08, 0.5, 1.5)


def seeds(default):
    return [int(seed) for seed in os.environ.get("PARITY_SEEDS", default).split(",")]


@pytest.fixture(scope="module")
def reference():
    """kube-scheduler's own cluster, so that both sides play at once."""
    with ControlPlane() as control_plane:
        yield Cluster(control_plane.kubeconfig, control_plane)


def compare(case, reference, cluster):
    """Fail on a difference that shows in every round, unless kube-scheduler disagrees with itself."""
    disputed = range(len(case["probes"]))
    earlier, unstable, found = {}, set(), {}
    for settle in ROUNDS:
        with ThreadPoolExecutor(1) as pool:
            theirs = pool.submit(play, reference, case, upstream=True, settle=settle, only=disputed)
            actual = play(cluster, case, upstream=SELF_CHECK, settle=settle, only=disputed)
        expected = theirs.result()
        for index in disputed:
            if lines := differences(expected[index], actual[index]):
                found[index] = lines
            elif lines := found.pop(index, None):
                warnings.warn(
                    f"{case['name']} probe {index} agreed only when replayed: {lines[0]}", stacklevel=1
                )
        if not found:
            return
        disputed = sorted(found)
        # The first round is left out: there kube-scheduler too may have decided before a change arrived.
        unstable = {index for index in disputed if index in earlier and earlier[index] != expected[index]}
        earlier = {} if settle == ROUNDS[0] else expected
    for index in unstable:
        warnings.warn(f"{case['name']} probe {index} is not judged: kube-scheduler varies", stacklevel=1)
    report = [
        f"probe {index}: {line}" for index in disputed if index not in unstable for line in found[index][:4]
    ]
    assert not report, "\n".join([f"{case['name']} differs from kube-scheduler:", *report])


@pytest.mark.parametrize("seed", seeds("1"))
@pytest.mark.parametrize("family", QUICK)
def test_the_first_probes_agree(family, seed, reference, cluster):
    case = generate_case(family, seed)
    compare(case | {"probes": case["probes"][: QUICK[family]]}, reference, cluster)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", seeds("2,3"))
@pytest.mark.parametrize("family", FAMILIES)
def test_every_probe_agrees(family, seed, reference, cluster):
    compare(generate_case(family, seed), reference, cluster)
