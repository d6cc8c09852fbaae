"""The sandbox's page, as a user drives it."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from e2e.harness import node, pod, resource, wait_for
from e2e.web.support import editor_text, problem_in
from tests.builders.extender import offered, serve

SITUATIONS = Path(__file__).parents[2] / "examples" / "situations"


def placements(sandbox):
    return {each["metadata"]["name"]: each["spec"].get("nodeName") for each in sandbox.client.list("Pod")}


def test_create_watch_explain_reweigh_export_reset_and_import(sandbox, page, tmp_path):
    def create(kind, old="", new=""):
        page.get_by_role("link", name=f"New {kind}").click()
        page.get_by_label("YAML").fill(page.get_by_label("YAML").input_value().replace(old, new))
        page.keyboard.press("Control+Enter")

    heading = page.get_by_role("heading", level=1)
    page.goto(sandbox.url)
    create("Node", "taints:", "tints:")
    expect(page.get_by_role("alert")).to_contain_text('unknown field "spec.tints"')
    page.get_by_label("YAML").fill(page.get_by_label("YAML").input_value().replace("tints:", "taints:"))
    page.get_by_role("button", name="Save").click()
    expect(heading).to_contain_text("0 pods on 2 nodes")

    create("Deployment", "cpu: 500m", "cpu: 3")
    expect(heading).to_have_text("2 pods on 2 nodes. 1 is Pending.")
    expect(page.locator("#pending")).to_contain_text("Not enough cpu")
    page.locator("#pending").get_by_role("link").click()
    expect(heading).to_contain_text("is Pending: there is no room for 3 cpu")
    expect(page.locator("#fixes")).to_contain_text("Add 1 node like")
    expect(page.locator(".matrix .failed")).to_have_text(["✕ Insufficient cpu"] * 2)

    page.get_by_role("link", name="Configuration").click()
    page.get_by_label("ImageLocality").fill("7")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved.")).to_be_visible()

    def weight():
        return sandbox.json("/api/v1/config")["profiles"][-1]["weights"]["ImageLocality"]

    assert weight() == 7
    before = placements(sandbox)
    page.goto(f"{sandbox.url}/sandbox?token={sandbox.token}")  # A download is sent only the cookie.
    with page.expect_download() as download:
        page.get_by_role("link", name="Export a snapshot").click()
    download.value.save_as(tmp_path / "snapshot.json")

    page.get_by_role("button", name="Reset").click()
    expect(heading).to_have_text("0 pods on 1 node. None is Pending.")
    assert weight() == 1

    page.get_by_role("link", name="Sandbox").click()
    page.get_by_label("File to import").set_input_files(tmp_path / "snapshot.json")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#notes")).to_contain_text("A snapshot leaves out environment values")
    page.get_by_role("link", name="Cluster").click()
    expect(heading).to_have_text("2 pods on 2 nodes. 1 is Pending.")
    sandbox.client.wait_for("Deployment/web-1", lambda d: d["status"].get("readyReplicas") == 2)
    assert placements(sandbox).items() >= {(name, at) for name, at in before.items() if at}
    assert len(sandbox.client.list("ReplicaSet")) == 1
    assert weight() == 7


def test_live_updates_keep_focus_and_typing(sandbox, page):
    sandbox.client.create_all([node(f"node-{number}") for number in range(2, 20)])
    page.set_viewport_size({"width": 1366, "height": 400})
    page.goto(sandbox.url)
    page.get_by_label("Search").press_sequentially("node-")
    expect(page.get_by_text("match, or hold a pod that does")).to_be_visible()
    summary = page.get_by_role("link", name="node-19", exact=True)
    summary.focus()
    scrolled_to = summary.bounding_box()["y"]

    sandbox.client.create_all([node("node-0"), pod("late", cpu="1")])

    expect(page.get_by_role("heading", level=1)).to_contain_text("1 pod on 20 nodes")
    expect(summary).to_be_focused()
    expect(page.get_by_label("Search")).to_have_value("node-")
    assert summary.bounding_box()["y"] == pytest.approx(scrolled_to, abs=2)


def test_a_pending_pods_page_follows_it_onto_a_node(sandbox, page):
    sandbox.client.create(pod("big", cpu="6"))
    sandbox.client.wait_decided("Pod/big")
    page.goto(f"{sandbox.url}/pods/default/big")
    expect(page.locator("#verdict")).to_contain_text("✕ Pending")

    path = "/sandbox/edit/Node/node-1"
    assert sandbox.post(path, yaml=editor_text(sandbox, path).replace("cpu: '4'", "cpu: '8'")).status == 303

    expect(page.locator("#verdict")).to_contain_text("default/big is on node-1")
    expect(page.locator("#attempts")).to_contain_text("was: not enough cpu; now: fits")


@pytest.mark.parametrize(
    "kind", ["Pod", "PersistentVolume", "PersistentVolumeClaim", "StorageClass", "PriorityClass"]
)
def test_each_template_can_be_created_edited_and_deleted(_sandbox, kind):
    text = editor_text(_sandbox, f"/sandbox/new/{kind}")
    name = re.search(r"name: (\S+)", text)[1]
    assert _sandbox.post(f"/sandbox/new/{kind}", yaml=text).status == 303
    assert "already exists" in problem_in(_sandbox.post(f"/sandbox/new/{kind}", yaml=text))

    path = f"/sandbox/edit/{kind}/{name}"

    def annotate():  # A controller may change the object in between.
        edited = editor_text(_sandbox, path).replace("metadata:\n", "metadata:\n  annotations: {a: b}\n", 1)
        return _sandbox.post(path, yaml=edited).status == 303

    wait_for(annotate)
    assert _sandbox.client.get(f"{kind}/{name}")["metadata"]["annotations"]["a"] == "b"
    assert _sandbox.post(f"/sandbox/delete/{kind}/{name}").status == 303
    _sandbox.client.wait_gone(f"{kind}/{name}")


def test_the_editor_hides_environment_values_and_loses_none(sandbox):
    manifest = pod("app", cpu="1", annotations={"copy": '{"env":[{"value":"s3cret"}]}'})
    environment = manifest["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "s3cret"}]
    sandbox.client.create(manifest)
    first = sandbox.client.wait_for("Pod/app", lambda found: found["status"]["phase"] == "Running")
    path = "/sandbox/edit/Pod/app"
    text = editor_text(sandbox, path)
    for shown in (text, sandbox.text("/pods/default/app"), sandbox.text("/sandbox/export")):
        assert "s3cret" not in shown

    assert sandbox.post(path, yaml=text.replace("image: example", "image: other")).status == 303
    assert sandbox.client.get("Pod/app")["metadata"]["annotations"] == first["metadata"]["annotations"]

    renamed = editor_text(sandbox, path).replace("name: KEY", "name: RENAMED")
    refusal = problem_in(sandbox.post(path, yaml=renamed))
    assert "pod updates may not change" in refusal
    assert "s3cret" not in refusal
    assert "quantities must match" in problem_in(
        sandbox.post(path, yaml=renamed.replace("cpu: '1'", "cpu: lots"), anew="")
    )
    assert sandbox.client.get("Pod/app")["spec"]["containers"][0]["env"] == environment

    assert sandbox.post(path, yaml=renamed, anew="").status == 303
    second = sandbox.client.wait_bound("Pod/app")
    assert second["metadata"]["uid"] != first["metadata"]["uid"]
    assert second["spec"]["containers"][0]["env"] == [{"name": "RENAMED", "value": "s3cret"}]


def test_the_configuration_is_edited_and_a_bad_one_changes_nothing(sandbox):
    def weights():
        return sandbox.json("/api/v1/config")["profiles"][0]["weights"]

    text, before = editor_text(sandbox, "/sandbox/config"), weights()
    edited = text.replace(
        "- schedulerName", "- plugins: {score: {enabled: [{name: NAME, weight: 9}]}}\n  schedulerName"
    )
    assert "ImageLocality" in problem_in(
        sandbox.post("/sandbox/config", yaml=edited.replace("NAME", "ImageLocalty"))
    )
    assert weights() == before
    assert sandbox.post("/sandbox/config", yaml=edited.replace("NAME", "ImageLocality")).status == 303
    assert weights() == before | {"ImageLocality": 9}

    assert sandbox.post("/sandbox/weights", ImageLocality="0").status == 303
    assert "ImageLocality" not in weights()
    assert 'aria-label="ImageLocality" value="0"' in sandbox.text("/config")
    assert sandbox.post("/sandbox/weights", ImageLocality="1").status == 303
    assert weights() == before


def test_bad_requests_are_refused_and_change_nothing(sandbox):
    broken = json.dumps(node("a", cpu="lots"))
    assert "mine.json: Node a: status" in problem_in(
        sandbox.post("/sandbox/import", file=("mine.json", broken))
    )
    assert "is empty" in problem_in(sandbox.post("/sandbox/import", file=("mine.json", "")))
    assert "Line 1: not valid YAML" in problem_in(sandbox.post("/sandbox/new/Node", yaml="a: b: c"))
    assert "not a valid name" in problem_in(sandbox.post("/sandbox/new/Node", yaml=json.dumps(node("a/b"))))
    assert sandbox.post("/sandbox/new/Node", yaml="#" * (2**21 + 1)).status == 413
    for headers in ({"Origin": "http://elsewhere.example"}, {"Host": "elsewhere.example"}):
        assert sandbox.request("POST", "/sandbox/delete/Node/node-1", headers=headers).status == 403
    assert [each["metadata"]["name"] for each in sandbox.client.list("Node")] == ["node-1"]


def test_bound_volumes_and_a_stateful_set_survive_export_and_import(sandbox):
    situation = (SITUATIONS / "volumes-in-two-zones.yaml").read_text()
    template = {"metadata": {"labels": {"app": "db"}}, "spec": pod("db")["spec"]}
    template["spec"]["containers"][0]["env"] = [{"name": "A", "value": "b"}]
    spec = {"selector": {"matchLabels": {"app": "db"}}, "template": template}
    stateful = json.dumps(resource("apps/v1", "StatefulSet", "db", spec=spec))
    assert sandbox.post("/sandbox/import", file=("a.yaml", f"{situation}\n---\n{stateful}")).status == 303

    def settled():
        claims = sandbox.client.list("PersistentVolumeClaim")
        ready = sandbox.client.get("StatefulSet/db").get("status", {}).get("readyReplicas")
        return ready and [each["status"]["phase"] for each in claims] == ["Bound", "Bound"]

    wait_for(settled)
    before = placements(sandbox)
    assert sandbox.post("/sandbox/import", file=("b.json", sandbox.text("/sandbox/export"))).status == 303
    assert sandbox.text("/sandbox").count("<li>") == 1  # It says what every snapshot leaves out.
    wait_for(settled)
    assert placements(sandbox) == before


def test_the_simulators_export_is_imported_and_a_preemptor_names_its_victim(sandbox):
    def bare(manifest):
        return {key: value for key, value in manifest.items() if key not in ("apiVersion", "kind")}

    pods = [pod("low", cpu="4", nodeName="a"), pod("high", cpu="4", priorityClassName="high")]
    export = {
        "nodes": [bare(node("a")), bare(node("b", cpu="1"))],
        "pods": list(map(bare, pods)),
        "priorityClasses": [{"metadata": {"name": "high"}, "value": 10}],
    }
    assert sandbox.post("/sandbox/import", file=("export.yml", json.dumps(export))).status == 303
    assert sandbox.client.wait_bound("Pod/high")["spec"]["nodeName"] == "a"
    wait_for(lambda: "The attempt left out 1 other node" in sandbox.text("/pods/default/high"))
    assert 'href="/pods/default/low"' in sandbox.text("/pods/default/high")


def test_imported_extenders_wait_for_a_save_and_export_drops_their_password(sandbox):
    def import_(document):
        assert sandbox.post("/sandbox/import", file=("file.json", json.dumps(document))).status == 303
        wait_for(lambda: placements(sandbox).get("p"))

    logins = set()

    def answer(verb, request, handler):
        logins.add(handler.headers["Authorization"])
        return {"NodeNames": offered(request)}

    with serve(answer) as extender:
        url = extender.url.replace("//", "//me:hunter2@")
        config = {"extenders": [{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True}]}
        import_({"nodes": [node("a")], "pods": [pod("p")], "schedulerConfig": config})
        assert not logins and "extenders are not called" in sandbox.text("/sandbox")
        assert sandbox.post("/sandbox/config", yaml=editor_text(sandbox, "/sandbox/config")).status == 303
        for path in ("/sandbox/export", "/config", "/api/v1/config"):
            assert extender.url in sandbox.text(path) and "hunter2" not in sandbox.text(path)
        import_(sandbox.json("/sandbox/export") | {"items": [node("a"), pod("p")]})
        assert logins == {"Basic bWU6aHVudGVyMg=="}
