"""Dumps of what the real Kueue held. It admitted each workload after the command that is recorded here."""

import gzip
import json
from pathlib import Path

import pytest

from tests.builders.manifests import run, write
from tests.recorded.rehearsing import cause_of_train

LINES = gzip.decompress(Path(__file__).with_name("kueue.jsonl.gz").read_bytes()).splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, LINES)), ids=lambda case: case["name"])
def test_the_cause_and_its_command_in_each_form(case, tmp_path):
    file = write(tmp_path / "a.json", case["snapshot"])
    code, _, command = cause_of_train(case["name"], case["kind"], "-f", file)
    assert [code, command] == case["cause"][::2]
    findings = json.loads(run("explain", "-A", "-f", file, "-o", "json").stdout)["findings"]
    assert code in [each["code"] for each in findings]
    assert not any("gate" in each["nextStep"] or "suspend" in each["nextStep"] for each in findings)
