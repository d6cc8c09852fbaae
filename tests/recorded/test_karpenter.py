"""Rollouts and drains that e2e/karpenter carried out with Karpenter 1.13."""

import gzip
import json
from pathlib import Path

import pytest

from tests.recorded.rehearsing import rehearsed

CASES = list(
    map(json.loads, gzip.decompress(Path(__file__).with_name("karpenter.jsonl.gz").read_bytes()).splitlines())
)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_rehearsal_is_right_or_says_that_it_cannot_tell(case, tmp_path):
    real = "passes" if case["passes"] else "fails"
    # Near a limit, a run that passed might have failed in another order.
    assert rehearsed(case, tmp_path, is_blind=False)["outcome"] in (real, *["mayFail"] * case["passes"])
    assert rehearsed(case, tmp_path, is_blind=True)["outcome"] in (real, "mayFail")
