import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml
from click.shell_completion import ShellComplete
from rich.console import Console

from debug_scheduler.cli import main
from debug_scheduler.reports.explanation import Explanation
from debug_scheduler.reports.explanation_text import render
from tests.builders.manifests import run, write
from tests.builders.objects import node, pod
from tests.explanation.asking import SITUATIONS, ask, probe

TWO_NODES = SITUATIONS / "two-nodes.yaml"


def test_json_and_yaml_are_one_versioned_document():
    as_json, as_yaml = (run("explain", "probe", "-f", TWO_NODES, "-o", o).stdout for o in ("json", "yaml"))
    document = json.loads(as_json)
    assert document == yaml.safe_load(as_yaml)
    assert (document["apiVersion"], document["kind"]) == ("debug-scheduler/v1", "Explanation")
    assert Explanation.model_validate(document | {"later": 1}).ranking.nodes[0].total == 449


def test_the_schema_keeps_its_fields():
    schema = Explanation.model_json_schema()
    now = {
        name: list(shape["properties"]) for name, shape in (schema["$defs"] | {"Explanation": schema}).items()
    }
    promised = json.loads((Path(__file__).parent / "fields-v1.json").read_text())
    assert {name: [f for f in fields.split() if f not in now[name]] for name, fields in promised.items()} == {
        name: [] for name in promised
    }


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["pod/web-1"], 0, "default/web-1 would go"),
        (["shop/twin"], 0, "shop/twin would go"),
        (["twin", "-n", "shop"], 0, "shop/twin would go"),
        (["lone"], 0, "shop/lone would go"),
        (["twin", "-A"], 2, "several pods are called twin"),
        (["lone", "-n", "default"], 2, "did you mean shop/lone?"),
        (["web"], 2, "did you mean web-1?"),
        (["a/b/c"], 2, "expected NAME, NAMESPACE/NAME or KIND/NAME"),
        (["web-1", "--node", "worker2"], 2, "No node worker2 is in the cluster. Did you mean worker?"),
        (["web-1", "--history"], 0, "No attempts are recorded"),
        (["web-1", "--scheduler-url", "http://127.0.0.1:1"], 2, "own cluster and configuration"),
    ],
)
def test_naming_things(tmp_path, arguments, code, words):
    pods = pod("web-1"), pod("twin"), pod("twin", namespace="shop"), pod("lone", namespace="shop")
    result = run("explain", *arguments, "-f", write(tmp_path / "c.json", node("worker"), *pods))
    assert (result.exit_code, words in result.output) == (code, True), result.output


def test_weights_change_the_answer():
    path = SITUATIONS / "imagelocality-wins.yaml"
    assert "would go to n2" in run("explain", "probe", "-f", path, "--weight", "ImageLocality=0").stdout


def test_users_text_stays_text(tmp_path):
    said = {"type": "PodScheduled", "status": "False", "message": "[red]x[/red] \x1b[2J\nFixes"}
    path = write(tmp_path / "c.json", probe() | {"status": {"conditions": [said]}})
    assert "[red]x[/red] \\x1b[2J\\nFixes" in run("explain", "probe", "-f", path).stdout


@pytest.mark.parametrize("width", [40, 80, 120])
def test_nothing_is_cut_off_in_a_narrow_terminal(width):
    names = [f"ip-10-0-{i}-123.eu-central-1.compute.internal" for i in (1, 2)]
    for cpu in ("1", "9"):
        lines = render(ask(node(names[0]), node(names[1], cpu="8"), probe(cpu=cpu)))
        texts = []
        for columns in (width, 1000):
            console = Console(file=io.StringIO(), width=columns)
            for line in lines:
                console.print(line, crop=False)
            texts.append(console.file.getvalue())
        assert max(len(line) for line in texts[0].splitlines() if "kubectl" not in line) <= width
        assert sorted("".join(texts[0].split())) == sorted("".join(texts[1].split()))


def test_pod_names_are_completed():
    completions = ShellComplete(main, {}, "debug-scheduler", "").get_completions(
        ["explain", "-f", str(TWO_NODES)], "pr"
    )
    assert [each.value for each in completions] == ["probe"]


@pytest.fixture
def page():
    """Stands in for a scheduler's page, to give the replies that a real one does not."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked = self.path, self.headers["Authorization"]
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.body.encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_schedulers_page_is_asked_with_the_token(page, monkeypatch):
    monkeypatch.setenv("DEBUG_SCHEDULER_UI_TOKEN", "sesame")
    page.status, page.body = 200, ask(node("a"), probe(cpu="9"), nodes=["a"]).model_dump_json()
    result = run("explain", "default/probe", "--node", "a", "--scheduler-url", page.url + "/")
    assert page.asked == ("/api/v1/pods/default/probe/explanation?node=a", "Bearer sesame")
    assert (result.exit_code, "a does not fit: not enough cpu." in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (401, "", "needs a token in DEBUG_SCHEDULER_UI_TOKEN"),
        (404, "no such pod", "answered 404: no such pod"),
        (200, "<html>", "did not answer with a debug-scheduler/v1 "),
    ],
)
def test_a_page_that_does_not_answer_well(page, monkeypatch, status, body, words):
    monkeypatch.delenv("DEBUG_SCHEDULER_UI_TOKEN", raising=False)
    page.status, page.body = status, body
    result = run("explain", "default/probe", "--scheduler-url", page.url)
    assert (result.exit_code, words in result.stderr) == (2, True)
