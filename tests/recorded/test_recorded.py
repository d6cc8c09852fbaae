"""Decisions of kube-scheduler 1.35.6 and 1.36.3, played in memory, as those servers cannot be installed.

Both schedulers were built from OpenShift's copies of the source, and ran against a 1.36.3 API server with its
default gates. Two runs agreed on every decision. Each line of a file is a seeded random case in the form of
`e2e/differential/generate.py`, and each of its probes has what kube-scheduler decided under `expected`.
"""

import gzip
import json
from pathlib import Path

import pytest

from debug_scheduler.annotations.rendering import SizeLimits, annotate
from debug_scheduler.assembly import Policy
from debug_scheduler.engine.registry import BUILT_IN
from debug_scheduler.model.kinds import POD
from debug_scheduler.model.version import Version
from debug_scheduler.model.version_choice import VersionChoice
from debug_scheduler.simulator.driver import FIXED_TIME
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.loading import pod_of, scheduler_of
from e2e.differential.outcome import Outcome, differences, read_annotations, without_noise
from tests.builders.settings import features_of
from tests.driver import settings

CASES = [
    json.loads(line)
    for file in sorted(Path(__file__).parent.glob("1.*.jsonl.gz"))
    for line in gzip.decompress(file.read_bytes()).splitlines()
]


def decide(snapshot, configured, probe):
    snapshot = snapshot.with_objects([*probe.get("with", []), probe["pod"]])
    metadata, features = probe["pod"]["metadata"], configured.features
    pod = pod_of(snapshot.store.get(POD, metadata["name"], metadata["namespace"]), features)
    decision = scheduler_of(snapshot, Policy(configured, BUILT_IN)).attempt(pod)
    feasible, scores = read_annotations(annotate(decision, {}, SizeLimits("full"), FIXED_TIME).values)
    return Outcome(
        node=decision.node or None,
        feasible=feasible,
        scores=scores,
        message=decision.message or None,
        nominated=decision.nominated or None,
        victims=sorted(victim.name for victim in decision.victims),
    )


def expected_of(probe):
    recorded = probe["expected"]
    message = recorded.get("message")
    return Outcome(**recorded | {"message": message and without_noise(message)})


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['kubernetes']}-{case['name']}")
def test_every_recorded_decision_is_repeated(case):
    snapshot = (
        ClusterInput().under(VersionChoice(Version.parse(case["kubernetes"]))).with_objects(case["objects"])
    )
    configured = settings(case["profile"], features_of(case["kubernetes"]))
    report = [
        f"probe {index}: {line}"
        for index, probe in enumerate(case["probes"])
        for line in differences(expected_of(probe), decide(snapshot, configured, probe))[:3]
    ]
    assert not report, "\n".join(report)
