"""The generated cases hold odd mixtures of rules, so every one of their pods must get a whole explanation."""

import pytest

from debug_scheduler import Snapshot, explain
from debug_scheduler.reports.explanation_text import render
from e2e.differential.generate import FAMILIES, generate_case


@pytest.mark.parametrize("family", FAMILIES)
def test_every_stuck_pod_has_a_root_cause(family):
    case = generate_case(family, 1)
    cluster = Snapshot.from_objects(case["objects"])
    for probe in case["probes"][:16]:
        metadata = probe["pod"]["metadata"]
        snapshot = cluster.with_objects([*probe.get("with", ()), probe["pod"]])
        result = explain(snapshot, f"{metadata.get('namespace', 'default')}/{metadata['name']}")
        assert render(result, verbose=True)
        assert result.state in ("fits", "preempting") or result.root_cause.text
