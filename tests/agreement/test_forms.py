"""The pod, the workload and the whole cluster are explained with one cause and one next step."""

import json
from pathlib import Path

import pytest

from tests.builders.manifests import run
from tests.explanation.asking import SITUATIONS

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"
FILES = [
    *sorted(SITUATIONS.glob("*.yaml")),
    *sorted(SAMPLES.glob("*.yaml")),
    *sorted(SAMPLES.glob("reports/*.yaml")),
    SAMPLES / "trouble.json.gz",
    ROOT / "examples" / "trouble.yaml",
]


def answer(path, *arguments):
    result = run("explain", *arguments, "-f", path, "-o", "json")
    return None if result.exit_code == 2 else json.loads(result.stdout)


def advice(found, text="cause"):
    return found["code"], found[text].removeprefix("for example, "), found["nextStep"], found["command"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_all_forms_agree(path):
    for row in (answer(path, "-A") or {"findings": []})["findings"]:
        of_pod = None
        if row["kind"] != "Pod":
            whole = answer(path, f"{row['kind']}/{row['name']}", "-n", row["namespace"])
            assert advice(row) in map(advice, whole["findings"])
            of_pod = whole["pod"]
        if row["pods"]:
            # A large file takes seconds to read, and a workload's answer holds that of its first pod.
            if path.suffix != ".gz" or not of_pod or of_pod["pod"]["name"] != row["pods"][0]:
                of_pod = answer(path, f"{row['namespace']}/{row['pods'][0]}")
            assert advice(of_pod["rootCause"], "text") == advice(row)
