"""Every decision on generated cases, against a live kube-scheduler.

Our scheduler gets no version flag: it has to find out from the API server.

PARITY_SEEDS=7,8 chooses the seeds, and PARITY_VERSIONS=1.32,1.33 the versions of the slow tests.
PARITY_SELF_CHECK=1 puts kube-scheduler on both sides, to test the test.
"""

import contextlib
import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from debug_scheduler.sandbox.control_plane import ControlPlane
from debug_scheduler.sandbox.servers import find_servers
from e2e.differential.generate import FAMILIES, generate_case
from e2e.differential.outcome import differences
from e2e.differential.play import play
from e2e.harness import Cluster, node, pod

SELF_CHECK = bool(os.environ.get("PARITY_SELF_CHECK"))
# The newest of each that conda-forge has. None is the one that all other tests use.
SERVERS = {"1.31": "1.31.4", "1.32": "1.32.3", "1.33": "1.33.4", "1.34": None}
OLDEST, USUAL = "1.31", "1.34"
# How many probes of each family the quick run plays. The families left out are parts of `mixed`.
QUICK = {
    "mixed": 40,
    "profiles": 30,
    "churn": 16,
    "preemption": 8,
    "preemption-mixed": 12,
    "volumes": 12,
    "devices": 12,
    "corners": 20,
}
QUICK_FOR_OLDEST = {"corners": 30, "preemption-mixed": 6, "volume-corners": 10}
# Seconds for a change to arrive. The later rounds are played only after a difference.
ROUNDS = (0.08, 0.5, 1.5)
# Right about the first pod that it meets, whichever that is, and wrong about every other.
STALE_PLUGIN = """
from debug_scheduler.plugin import Reject, filter_plugin

seen = set()

@filter_plugin
def stale(pod):
    seen.add(pod.uid)
    return Reject("node(s) still held an earlier pod") if len(seen) > 1 else None
"""


def seeds(default):
    return [int(seed) for seed in os.environ.get("PARITY_SEEDS", default).split(",")]


def versions():
    return os.environ.get("PARITY_VERSIONS", ",".join(SERVERS)).split(",")


@pytest.fixture(scope="module")
def started():
    """One version's pair of clusters at a time, kept until another version is asked for."""
    pairs = {}
    with contextlib.ExitStack() as running:

        def start(servers):
            control_plane = ControlPlane(servers, api_server_flags=["--feature-gates=ImageVolume=true"])
            return Cluster(running.enter_context(control_plane).kubeconfig, control_plane)

        def pair_for(version):
            if version not in pairs:
                running.close()
                pairs.clear()
                with ThreadPoolExecutor(2) as pool:
                    pairs[version] = list(pool.map(start, [find_servers(version=SERVERS[version])] * 2))
            return pairs[version]

        yield pair_for


@pytest.fixture
def sides(request, started):
    """A cluster for kube-scheduler and one for ours, so that both play at once."""
    return started(request.param)


def compare(case, sides, flags=()):
    """Fail on a difference in the last round, unless kube-scheduler disagrees with itself there.

    A round replays every probe up to the last in dispute, as a fault may come from what earlier ones left.
    """
    (reference, cluster), rounds, found = sides, [], {}
    for settle in ROUNDS:
        with ThreadPoolExecutor(1) as pool:
            theirs = pool.submit(play, reference, case, upstream=True, settle=settle)
            actual = play(cluster, case, upstream=SELF_CHECK, settle=settle, flags=flags)
        expected = theirs.result()
        rounds.append(expected)
        earlier = found
        found = {index: lines for index in expected if (lines := differences(expected[index], actual[index]))}
        for index in earlier.keys() - found.keys():
            warn(f"{case['name']} probe {index} agreed only with longer pauses: {earlier[index][0]}")
        if not found:
            return
        case = case | {"probes": case["probes"][: max(found) + 1]}
    # The first round is left out: there kube-scheduler too may have decided before a change arrived.
    unstable = {index for index in found if rounds[-2][index] != rounds[-1][index]}
    for index in unstable:
        warn(f"{case['name']} probe {index} is not judged: kube-scheduler varies")
    report = [
        f"probe {index}: {line}" for index in found if index not in unstable for line in found[index][:4]
    ]
    assert not report, "\n".join([f"{case['name']} differs from kube-scheduler:", *report])


def warn(message):
    warnings.warn(message, stacklevel=2)


@pytest.mark.skipif(SELF_CHECK, reason="kube-scheduler takes no plugin")
@pytest.mark.parametrize("sides", [USUAL], indirect=True)
def test_a_scheduler_that_is_wrong_only_after_an_earlier_probe_is_caught(sides, tmp_path):
    (tmp_path / "stale.py").write_text(STALE_PLUGIN)
    probes = [{"pod": pod("first")}, {"pod": pod("second")}]
    case = {"name": "stale", "profile": {}, "objects": [node("a")], "probes": probes}
    with pytest.raises(AssertionError, match="probe 1: bound to None") as caught:
        compare(case, sides, [f"--plugin={tmp_path / 'stale.py'}"])
    assert "probe 0" not in str(caught.value)


@pytest.mark.parametrize("seed", seeds("1"))
@pytest.mark.parametrize(
    ("sides", "family", "probes"),
    [(USUAL, *each) for each in QUICK.items()] + [(OLDEST, *each) for each in QUICK_FOR_OLDEST.items()],
    indirect=["sides"],
)
def test_the_first_probes_agree(sides, family, probes, seed):
    case = generate_case(family, seed)
    compare(case | {"probes": case["probes"][:probes]}, sides)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("sides", "family", "seed"),
    [
        (version, family, seed)
        for version in versions()
        for family in FAMILIES
        if family != "devices" or version == USUAL  # Older versions do not serve that API.
        for seed in seeds("2,3" if version == USUAL else "2")
    ],
    indirect=["sides"],
)
def test_every_probe_agrees(sides, family, seed):
    compare(generate_case(family, seed), sides)
