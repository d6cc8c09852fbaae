import json

import pytest
import yaml
from click.testing import CliRunner

from debug_scheduler.cli import main
from debug_scheduler.config.stored import Applied
from debug_scheduler.documents.reading import parse
from tests.builders.manifests import node, pod, write
from tests.config.helpers import V1, read

HEAD = yaml.safe_dump(V1)
# What `kubectl label --local -o json` 1.34 makes of each.
SCALARS = {
    "no": False, "NO": False, "nO": "nO", "y": True, "N": False, "on": True, "oFF": "oFF", '"no"': "no",
    "!!str no": "no", '!!bool "yes"': True, "!foo 3": "3", "1e3": 1000, "1e100": 1e100, "1e999": "1e999",
    "010": 8, "08": 8, "0o10": 8, "0x_1F": 31, "-0b11": -3, "1_000": 1000, "12:30": "12:30", "=": "=",
    "2024-01-01": "2024-01-01",
}  # fmt: skip


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)


@pytest.fixture
def cluster(tmp_path):
    return write(tmp_path / "in.json", node("a"), pod("web", cpu="1"))


def test_scalars_are_kubectls():
    assert {text: parse(f"a: {text}", "f")[0][1]["a"] for text in SCALARS} == SCALARS


def test_a_configuration_means_the_same_as_a_flag_and_among_the_files(tmp_path, cluster):
    text = HEAD + "leaderElection: {leaderElect: no}\nclientConnection: {qps: 1e3}"
    configuration = read(text).configuration
    assert (configuration.leader_election.leader_elect, configuration.client_connection.qps) == (False, 1000)
    (tmp_path / "config.yaml").write_text(text)
    for flag in ("-f", "--config"):
        assert run("simulate", "-f", cluster, flag, tmp_path / "config.yaml").exit_code == 0


@pytest.mark.parametrize("command", [["simulate"], ["capacity"], ["compare"], ["explain", "web"]])
def test_the_configuration_may_come_from_standard_input(command, cluster):
    assert run(*command, "-f", cluster, "--config", "-", stdin=HEAD).exit_code == 0
    assert "standard input: speed" in run(*command, "-f", cluster, "--config", "-", stdin="speed: 1").stderr


def test_a_baseline_from_standard_input_serves_both_sides(cluster):
    text = "profiles: [{plugins: {score: {disabled: [{name: ImageLocality}]}}}]"
    result = run("compare", "-f", cluster, "--baseline", "-", "--compact", "-o", "json", stdin=text)
    assert json.loads(result.stdout)["baseline"]["revision"] == read(text).revision


@pytest.mark.parametrize(
    "command", ["simulate -f -", "sandbox -f -", "ui -f -", "replay -", "compare --baseline -"]
)
def test_only_one_parameter_gets_standard_input(command):
    result = run(*command.split(), "--config", "-", stdin=HEAD)
    assert result.exit_code == 2 and "'--config'" in result.stderr
    assert "cannot both read standard input" in result.stderr


def test_a_policy_stored_by_the_first_release_keeps_its_meaning():
    stored = Applied(policy="profiles:\n- schedulerName: y\n- schedulerName: 1e3\n")
    assert [plan.scheduler_name for plan in read(stored.document).profiles] == ["y", "1e3"]
