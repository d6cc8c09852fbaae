"""`simulate --report`."""

import json
from xml.etree import ElementTree

import pytest

from tests.builders.manifests import node, pod, resource
from tests.simulator.helpers import command, deployment, new_image, nodes, running


@pytest.mark.parametrize(("cpu", "code"), [("1", 0), ("9", 1)])
def test_every_format_agrees_with_the_exit_code(tmp_path, cpu, code):
    paths = [tmp_path / name for name in ("gate.md", "gate.xml", "gate.JSON")]
    objects = [running(*nodes(), deployment()), new_image(deployment(cpu=cpu))]
    result = command(tmp_path, "simulate", objects, *(f"--report={each}" for each in paths))
    markdown, junit, document = (each.read_text() for each in paths)
    verdict = json.loads(document)
    assert (result.exit_code, result.stdout.splitlines()[0]) == (code, verdict["headline"])
    assert verdict == json.loads(command(tmp_path, "simulate", objects, "--verdict").stdout)
    assert markdown.startswith(f"**{verdict['headline']}**")
    assert ("Next step:" in markdown) == bool(code)
    suite = ElementTree.fromstring(junit)[0]
    assert (suite.get("tests"), suite.get("failures")) == ("2", str(2 * code))


def test_names_stay_text(tmp_path):
    odd = resource("argoproj.io/v1alpha1", "Workflow", "<img src=x>[a](http://b) @all\x00\n# ]]>")
    markdown, junit = tmp_path / "gate.md", tmp_path / "gate.xml"
    command(tmp_path, "simulate", [node("a"), odd], "--report", markdown, "--report", junit)
    assert r"\<img src=x\>\[a\](http\://b) \@all\\x00 \# \]\]\>" in markdown.read_text()
    assert "<img src=x>" in ElementTree.parse(junit).find("*/*/failure").get("message")


@pytest.mark.parametrize(
    ("name", "words"), [("gate.txt", "ends in .md"), ("no/such.md", "cannot be written")]
)
def test_a_bad_name_is_an_error(tmp_path, name, words):
    result = command(tmp_path, "simulate", [node("a"), pod("web")], "--report", tmp_path / name)
    assert (result.exit_code, words in result.stderr) == (2, True)
