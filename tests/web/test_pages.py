"""The routes, on files."""

import base64
import html
import json
from pathlib import Path
from urllib.parse import urlencode

import pytest

from debug_scheduler import Snapshot
from debug_scheduler.api import load_policy
from debug_scheduler.errors import UserError
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.web.guard import TOKEN_VARIABLE, Guard
from debug_scheduler.web.server import application, listen
from debug_scheduler.web.sources import Files
from tests.builders.manifests import resource, workload
from tests.builders.objects import node, pod
from tests.web.client import OPEN, ask

SITUATIONS = sorted((Path(__file__).parents[2] / "examples" / "situations").glob("*.yaml"))
MARKUP = '<script>alert("x")</script>'
SMALL = Snapshot.from_objects([node("a"), node("b"), pod("web", cpu="1")])


@pytest.mark.parametrize("file", SITUATIONS, ids=lambda file: file.stem)
def test_every_pod_of_every_situation_has_a_page_that_leads_with_its_verdict(file):
    snapshot = Snapshot.from_files(file)
    first = next(iter(snapshot.all("Node")))["metadata"]["name"]
    for each in snapshot.all("Pod"):
        path = "/pods/{namespace}/{name}".format(**each["metadata"])
        supposed = f"{path}?a={first}&b=nowhere&w.TaintToleration=0"
        explanation, *pages = ask(snapshot, f"/api/v1{path}/explanation", path, supposed)
        for page in pages:
            assert f"<h1>{json.loads(explanation.text)['verdict']}</h1>" in html.unescape(page.text)
        assert "No node nowhere" in pages[1].text


def test_markup_is_text_wherever_it_comes_from():
    # An API server refuses such labels, so they go in as a stored snapshot would hold them.
    stuck = pod(
        "stuck", labels={"a": MARKUP}, annotations={"b": f"{MARKUP}\u202e"}, nodeSelector={"c": MARKUP}
    )
    stuck["metadata"]["uid"] = "1"
    tainted = node("a", labels={"d": MARKUP}, taints=[{"key": "e", "value": MARKUP, "effect": "NoSchedule"}])
    paths = (
        "/",
        "/pods/default/stuck",
        f"/?q={MARKUP}",
        f"/pods/default/stuck?a={MARKUP}",
        "/pods/a/<script>alert",
    )
    for reply in ask(Snapshot(ClusterInput.from_server([tainted, stuck])), *paths):
        assert "&lt;script&gt;alert" in reply.text
        assert "<script>alert" not in reply.text
        assert "\u202e" not in reply.text


def test_no_page_shows_an_environment_value():
    manifest = pod("big", cpu="64")
    manifest["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "s3cret"}]
    manifest["metadata"]["annotations"] = {
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps(manifest)
    }
    paths = ("/", "/pods/default/big", "/api/v1/pods/default/big/explanation", "/api/v1/cluster")
    for reply in ask(Snapshot.from_objects([node("a"), manifest]), *paths):
        assert reply.status == 200
        assert "s3cret" not in reply.text


def test_search_paging_and_causes():
    nodes = [node(f"n-{number}", labels={"pool": "Odd" if number % 2 else "even"}) for number in range(60)]
    pods = [pod(f"big-{number}", cpu="9") for number in range(10)]
    pods += [pod("held", schedulingGates=[{"name": "a"}]), pod("db", cpu="1", nodeName="n-41")]
    queries = ("", "page=99", "q=pool%3Dodd&page=2", "q=default/db", "cause=not+enough+cpu")
    replies = ask(Snapshot.from_objects(nodes + pods), *(f"/api/v1/cluster?{query}" for query in queries))
    first, last, odd, by_pod, cause = (json.loads(reply.text) for reply in replies)
    assert [each["name"] for each in first["nodes"]] == [f"n-{number}" for number in range(25)]
    assert [(each["cause"], each["count"], len(each["pods"])) for each in first["pending"]] == [
        ("not enough cpu", 10, 8),
        ("held back by a gate", 1, 1),
    ]
    assert (last["page"], last["pages"], len(last["nodes"])) == (3, 3, 10)
    assert (odd["matches"], odd["nodes"][0]["name"], odd["pending"]) == (30, "n-51", [])
    assert [(each["name"], each["pods"]) for each in by_pod["nodes"]] == [("n-41", ["default/db"])]
    assert by_pod["nodes"][0]["resources"]["cpu"] == {"requested": "1", "allocatable": "4", "percent": 25}
    assert len(cause["pending"][0]["pods"]) == 10


def test_other_weights_can_lift_a_node_that_was_not_shown():
    nodes = [node(f"n-{number}", cpu="64") for number in range(40)] + [node("cached", cpu="2")]
    for each in nodes[:-1]:
        each["status"]["allocatable"]["memory"] = "256Gi"
    nodes[-1]["status"]["images"] = [{"names": ["example:latest"], "sizeBytes": 4 * 10**9}]
    snapshot = Snapshot.from_objects([*nodes, pod("web", cpu="1", memory="1Gi")])
    real, supposed = ask(snapshot, "/pods/default/web", "/pods/default/web?w.ImageLocality=100")
    assert "cached beats" not in real.text
    assert "cached beats" in supposed.text


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/?page=x", 400),
        ("/pods/default/web?w.ImageLocality=-1", 400),
        ("/api/v1/pods/default/web/explanation?limit=9999", 400),
        ("/api/v1/pods/default/web/trace", 404),
        ("/pods/default/nobody", 404),
        ("/sandbox", 404),
        ("/static/nothing.js", 404),
        ("/static/page.js", 200),
        ("/config", 200),
    ],
)
def test_statuses_and_the_content_security_policy(path, status):
    reply = ask(SMALL, path)
    assert reply.status == status
    assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")


@pytest.mark.parametrize("path", ["/", "/pods/default/web"])
def test_an_unchanged_page_is_not_sent_again(path):
    assert ask(SMALL, path, headers={"If-None-Match": ask(SMALL, path).headers["ETag"]}).status == 304


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1234"}, 200),
        ({"Host": "[::1]:1234", "Origin": "http://[::1]:1234"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 200),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "no-cors"}, 403),
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "localhost.elsewhere.example"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1234", "Origin": "http://localhost:4321"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(headers, status):
    assert ask(SMALL, "/", headers=headers).status == status


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_every_write_is_refused(method):
    paths = ("/", "/api/v1/config", "/sandbox/reset", "/sandbox/new/Node", "/sandbox/import")
    assert {reply.status for reply in ask(SMALL, *paths, method=method)} == {403}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Basic é"}, 401),
        ({"Authorization": f"Basic {base64.b64encode(b'anyone:right').decode()}"}, 200),
        ({"Authorization": "Bearer right", "Host": "192.0.2.1:80"}, 200),
        ({"Authorization": "Bearer right", "Host": "ours.example"}, 200),
        ({"Authorization": "Bearer right", "Host": "elsewhere.example"}, 403),
    ],
)
def test_the_token(headers, status):
    guard = Guard("right", frozenset({"ours.example"}), is_exposed=True)
    assert ask(SMALL, "/", headers=headers, guard=guard).status == status


@pytest.mark.parametrize("address", [":0", "0.0.0.0:0", "[::]:0"])
def test_beyond_loopback_nothing_listens_without_a_token(address, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(UserError, match=f"needs a token of at least 16 characters in {TOKEN_VARIABLE}"):
        listen(address)


def test_a_busy_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with listen("127.0.0.1:0").socket as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(UserError, match="already in use; choose another with --ui-listen"):
            listen(address)
        monkeypatch.setattr("debug_scheduler.web.server.DEFAULT_ADDRESS", address)
        with listen(None).socket as other:
            assert other.getsockname() != taken.getsockname()


def test_the_routes_are_pinned():
    app = application(Files(SMALL.given, load_policy()), OPEN)
    assert {resource.canonical for resource in app.router.resources()} == {
        *("/", "/config", "/pods/{namespace}/{name}", "/static", "/api/v1/cluster", "/api/v1/config"),
        *("/workloads/{namespace}/{kind}/{name}", "/nodes/{name}"),
        *("/api/v1/pods/{namespace}/{name}/explanation", "/api/v1/pods/{namespace}/{name}/trace"),
    }


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("pool=gpu", ["n-1", "n-10"]),
        ("gpu", ["n-1", "n-2", "n-10"]),
        ("pool=gpu cordoned", ["n-10"]),
        ('"n-1"', ["n-1"]),
        ("app=db", ["n-1", "n-2"]),
        ("app=db pool=gpu-large", ["n-2"]),
        ("app=d", []),
    ],
)
def test_search_takes_exact_values_several_terms_and_pods_labels(search, found):
    pools = {"n-1": "gpu", "n-2": "gpu-large", "n-10": "gpu"}
    nodes = [node(name, labels={"pool": pool}, unschedulable=name == "n-10") for name, pool in pools.items()]
    pods = [pod(f"p{name[-1]}", labels={"app": "db"}, nodeName=name) for name in ("n-1", "n-2")]
    reply = ask(Snapshot.from_objects(nodes + pods), f"/api/v1/cluster?{urlencode({'q': search})}")
    assert [each["name"] for each in json.loads(reply.text)["nodes"]] == found


@pytest.mark.parametrize(
    ("replicas", "said"), [(1, "it was preempted"), (0, "is gone: StatefulSet db has 0")]
)
def test_events_do_not_say_that_a_scaled_down_pod_was_preempted(replicas, said):
    about = {"kind": "Pod", "namespace": "default", "name": "db-0"}
    event = resource("v1", "Event", "e", "default", involvedObject=about, reason="Preempted", message="")
    stored = {"uid": "db", "resourceVersion": "5"}
    owner = workload("StatefulSet", "db", replicas=replicas) | {"status": {"observedGeneration": 1}}
    owner["metadata"] |= stored
    assert said in ask(Snapshot.from_objects([node("a"), owner, event]), "/pods/default/db-0").text
