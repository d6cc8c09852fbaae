"""The page in `run --ui-listen` and in `ui`."""

import http.server
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from e2e.harness import node, pod, resource, wait_for
from e2e.web.support import Command

SITUATIONS = Path(__file__).parents[2] / "examples" / "situations"
MARKUP = "<img src=x onerror=\"document.title='run'\"><b id=injected>"


@pytest.fixture
def extender():
    """Turns node b down, with markup."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            body = json.dumps({"NodeNames": ["a"], "FailedNodes": {"b": MARKUP}}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield {"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True}
        server.shutdown()


def test_markup_in_an_annotation_or_an_extenders_message_is_text(cluster, start_page, extender, page):
    cluster.create_all([node("a"), node("b"), pod("web", annotations={"note": MARKUP})])
    site = start_page({"extenders": [extender]})
    cluster.wait_bound("Pod/web")
    page.goto(f"{site.url}/pods/default/web")
    expect(page.locator(".matrix .failed")).to_have_text(f"✕ {MARKUP}")
    expect(page.locator("#annotations")).to_contain_text(MARKUP)
    expect(page.locator("#outsiders-1")).to_contain_text("<b id=injected>")
    expect(page.locator("main img, #injected")).to_have_count(0)


def test_the_full_trace_is_served_until_it_is_gone(cluster, start_page):
    cluster.create_all(
        [*(node(f"n{number}", cpu=str(number + 1)) for number in range(30)), pod("web", cpu="2")]
    )
    token = {"DEBUG_SCHEDULER_UI_TOKEN": "a-token-for-this-test"}
    site = start_page(None, "--annotations=compact", env=token)
    chosen = cluster.wait_bound("Pod/web")["spec"]["nodeName"]
    path, bearer = "/api/v1/pods/default/web/trace", {"Authorization": "Bearer a-token-for-this-test"}
    assert site.request("GET", path).status == 401

    wait_for(lambda: site.request("GET", path, headers=bearer).status == 200)
    trace = site.request("GET", path, headers=bearer).json()
    by_name = {each["name"]: each for each in trace["nodes"]}
    assert (trace["selected"], len(by_name)) == (chosen, 30)
    assert by_name["n0"] == {
        "name": "n0",
        "fits": False,
        "plugin": "NodeResourcesFit",
        "message": "Insufficient cpu",
    }
    assert by_name["n9"]["total"] == sum(score["weighted"] for score in by_name["n9"]["scores"].values())

    command = [sys.executable, "-m", "debug_scheduler", "explain", "default/web", "--node=n9", "-ojson"]
    explained = json.loads(
        subprocess.check_output([*command, f"--scheduler-url={site.url}"], env=os.environ | token)
    )
    assert (explained["record"]["source"], explained["answers"][0]["fits"]) == ("trace", True)
    assert site.request("POST", "/sandbox/reset", headers=bearer).status == 403
    assert [site.scheduler.status(each) for each in ("/", path, "/static/page.js")] == [404] * 3

    site.scheduler.stop()
    restarted = start_page()
    assert restarted.request("GET", path).status == 410
    assert "The full trace has expired" in restarted.text("/pods/default/web")


def test_ui_follows_any_schedulers_pods_with_the_permissions_it_has(cluster, tmp_path):
    rbac = "rbac.authorization.k8s.io"
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "watch"]}]
    subjects = [{"kind": "ServiceAccount", "name": "reader", "namespace": "default"}]
    for kind, resources in (("Role", ["pods"]), ("ClusterRole", ["nodes"])):
        role = {"apiGroup": rbac, "kind": kind, "name": "reader"}
        cluster.create(resource(f"{rbac}/v1", kind, "reader", rules=[rules[0] | {"resources": resources}]))
        cluster.create(resource(f"{rbac}/v1", f"{kind}Binding", "reader", roleRef=role, subjects=subjects))
    cluster.create_all([resource("v1", "ServiceAccount", "reader"), node("a")])
    cluster.create(pod("private", namespace="kube-system", nodeName="a"))
    token = cluster.call("POST", cluster.path("ServiceAccount/reader", "token"), {"spec": {}})["status"][
        "token"
    ]
    kubeconfig = cluster.control_plane.write_kubeconfig(tmp_path / "reader", token=token)

    with Command("ui", "--kubeconfig", kubeconfig) as site:
        cluster.create(pod("big", cpu="64", schedulerName="theirs"))
        pending = wait_for(lambda: site.json("/api/v1/cluster")["pending"])
        assert pending == [{"cause": "not enough cpu", "count": 1, "pods": ["default/big"]}]
        for path in ("/", "/pods/default/big"):
            assert "not allowed to list pods outside namespace default" in site.text(path)
        assert "64 cpu" in site.text("/pods/default/big")
        assert site.request("GET", "/pods/kube-system/private").status == 403
        assert site.post("/sandbox/delete/Pod/big").status == 403
        cluster.delete("Pod/big")
        wait_for(lambda: not site.json("/api/v1/cluster")["pending"])


def test_by_keyboard_a_slider_reranks_the_nodes_and_the_link_shares_it(page):
    with Command("ui", "-f", SITUATIONS / "imagelocality-wins.yaml") as site:
        explanation = site.json("/api/v1/pods/default/probe/explanation")
        winner, other = (each["name"] for each in explanation["ranking"]["nodes"][:2])

        def tab_to(target):
            for _ in range(40):
                page.keyboard.press("Tab")
                if target.evaluate("element => element === document.activeElement"):
                    return
            pytest.fail("Tab does not reach it")

        page.goto(site.url)
        tab_to(page.get_by_role("link", name="probe"))
        page.keyboard.press("Enter")
        first, slider = page.locator(".bars tbody th a").first, page.get_by_role("slider").first
        expect(first).to_have_text(winner)
        expect(slider).to_have_attribute("name", "w.ImageLocality")
        tab_to(slider)
        page.keyboard.press("ArrowLeft")

        expect(first).to_have_text(other)
        expect(slider).to_be_focused()
        expect(page.locator("#supposed")).to_contain_text(f"{other} beats {winner}")
        page.reload()
        expect(first).to_have_text(other)
        assert site.json("/api/v1/pods/default/probe/explanation") == explanation
