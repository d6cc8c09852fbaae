"""The sandbox loses nothing unannounced, and no page is stale without saying so."""

import contextlib
import os
import re
import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

from e2e.chart.release import Release
from e2e.harness import node, pod, resource, wait_for
from e2e.proxy import FaultProxy
from e2e.web.support import Command
from tests.builders.claims import volume_claim
from tests.builders.manifests import workload, write
from tests.explanation.triage.clusters import quota
from tests.simulator.helpers import budget

HIGH = resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=100)


def upload(page, sandbox, file):
    page.goto(f"{sandbox.url}/sandbox")
    page.get_by_label("File to import").set_input_files(file)
    page.get_by_role("button", name="Import", exact=True).click()


def edit(page, old, new):
    page.get_by_label("YAML").fill(page.get_by_label("YAML").input_value().replace(old, new))


def test_a_file_whose_every_object_is_refused_changes_nothing(sandbox, page, tmp_path):
    kept = sandbox.client.create(pod("kept"))
    bad = [pod("a", namespace="new", dnsPolicy="Sometimes"), node("b", podCIDR="nonsense")]
    upload(page, sandbox, write(tmp_path / "bad.json", *bad))
    expect(page.get_by_role("alert")).to_contain_text(re.compile("nothing was changed.*dnsPolicy", re.DOTALL))
    assert sandbox.client.get("Pod/kept")["metadata"]["uid"] == kept["metadata"]["uid"]
    assert not sandbox.client.find("Namespace/new")


@pytest.mark.parametrize("button", ["Save", "Save as a new pod"])
def test_an_older_form_does_not_undo_a_label(sandbox, page, button):
    sandbox.client.wait_decided(sandbox.client.create(pod("one", cpu="9")))
    page.goto(f"{sandbox.url}/sandbox/edit/Pod/one")
    sandbox.client.patch("Pod/one", {"metadata": {"labels": {"added": "elsewhere"}}})
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("has been modified")
    assert sandbox.client.get("Pod/one")["metadata"]["labels"] == {"added": "elsewhere"}


@pytest.mark.parametrize("hard", [{"pods": "1"}, {"requests.cpu": "2"}, {"count/pods": "1"}])
def test_a_pod_is_replaced_under_a_full_quota(sandbox, page, hard):
    old = sandbox.client.wait_bound(sandbox.client.create(pod("one", cpu="2")))
    sandbox.client.create(quota(hard))
    wait_for(lambda: sandbox.client.list("ResourceQuota")[0]["status"].get("used") == hard)
    page.goto(f"{sandbox.url}/sandbox/edit/Pod/one")
    edit(page, "cpu: '2'", "cpu: '1'")
    page.get_by_role("button", name="Save as a new pod").click()
    page.wait_for_url(f"{sandbox.url}/")
    assert sandbox.client.get("Pod/one")["metadata"]["uid"] != old["metadata"]["uid"]


def test_a_pod_keeps_its_quota_while_a_controller_waits_for_it(sandbox, page):
    old = sandbox.client.wait_bound(sandbox.client.create(pod("one", cpu="2")))
    sandbox.client.create(quota({"pods": "1"}))
    wait_for(lambda: sandbox.client.list("ResourceQuota")[0]["status"].get("used"))
    sandbox.client.create(workload("Deployment", "rival", replicas=1))
    wait_for(lambda: any(each["reason"] == "FailedCreate" for each in sandbox.client.list("Event")))
    page.goto(f"{sandbox.url}/sandbox/edit/Pod/one")
    page.get_by_role("button", name="Save as a new pod").click()
    expect(page.get_by_role("alert")).to_contain_text("could take that room first. Nothing was changed.")
    assert sandbox.client.get("Pod/one")["metadata"]["uid"] == old["metadata"]["uid"]


def test_a_deployment_is_saved_after_only_its_status_changed(sandbox, page):
    sandbox.client.create(workload("Deployment", "web", cpu="6", replicas=1))
    sandbox.client.wait_for("Deployment/web", lambda found: found["status"].get("replicas"))
    page.goto(f"{sandbox.url}/sandbox/edit/Deployment/web")
    sandbox.client.create(node("large", cpu="16"))
    sandbox.client.wait_for("Deployment/web", lambda found: found["status"].get("readyReplicas"))
    edit(page, "replicas: 1", "replicas: 2")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url(f"{sandbox.url}/")
    assert sandbox.client.get("Deployment/web")["spec"]["replicas"] == 2


def test_export_and_import_say_what_is_left_out(sandbox, page, tmp_path):
    claim = volume_claim("data", "ReadWriteOnce")
    claim["metadata"]["finalizers"] = ["example.com/hold"]
    sandbox.client.create_all([claim, pod("one")])
    sandbox.client.delete("PersistentVolumeClaim/data", force=False)
    page.goto(f"{sandbox.url}/sandbox")
    expect(page.locator("main")).to_contain_text("It leaves out environment values, commands")
    (tmp_path / "export.json").write_text(sandbox.text("/sandbox/export"))
    upload(page, sandbox, tmp_path / "export.json")
    expect(page.locator("#notes")).to_contain_text("A snapshot leaves out environment values, commands")
    expect(page.locator("#notes")).to_contain_text("as being deleted: 1 PersistentVolumeClaim")
    assert not sandbox.client.list("PersistentVolumeClaim")


def test_a_stateful_sets_victim_has_its_card_until_the_set_is_scaled_down(sandbox, page):
    client = sandbox.client
    client.create_all(
        [HIGH, workload("StatefulSet", "db", cpu="3", replicas=1), budget("db", minAvailable=1)]
    )
    client.wait_for("PodDisruptionBudget/db", lambda found: found["status"].get("currentHealthy"))
    victim = client.get("Pod/db-0")["metadata"]["uid"]
    client.wait_bound(client.create(pod("urgent", cpu="3", priorityClassName="high")))
    client.wait_for("Pod/db-0", lambda found: found["metadata"]["uid"] != victim)
    client.wait_decided("Pod/db-0")
    page.goto(f"{sandbox.url}/pods/default/db-0")
    card = page.locator("#victims")
    expect(card).to_contain_text("An earlier pod of this name was preempted by urgent")
    expect(card.locator("tbody tr")).to_contain_text("default/db")
    expect(card).to_contain_text("Why there:")
    client.patch("StatefulSet/db", {"spec": {"replicas": 0}})
    expect(page.get_by_role("heading", level=1)).to_have_text("default/db-0 is gone.")


def test_a_preemptor_is_not_told_how_to_avoid_what_has_happened(cluster, start_page, page):
    cluster.create_all([HIGH, node("a"), pod("low", cpu="3", nodeName="a")])
    site = start_page()
    cluster.create(pod("urgent", cpu="3", priorityClassName="high"))
    cluster.wait_for("Pod/low", lambda found: "deletionTimestamp" in found["metadata"])
    page.goto(f"{site.url}/pods/default/urgent")
    expect(page.get_by_role("heading", level=1)).to_contain_text("default/low")
    expect(page.locator("#fixes")).to_have_count(0)


def test_while_the_cluster_is_slow_to_read_the_last_full_answer_stays(own_cluster, page):
    own_cluster.create_all([node("a"), pod("big", cpu="9")])
    with (
        FaultProxy(own_cluster.control_plane) as proxy,
        Command("ui", f"--kubeconfig={proxy.kubeconfig}") as site,
    ):
        page.goto(f"{site.url}/pods/default/big")
        expect(page.locator("#partial")).to_have_count(0)
        full = page.locator("#fixes").inner_text(), page.get_by_role("heading", level=1).inner_text()
        proxy.inject("deployments", 500, times=10_000)
        expect(page.locator("#age")).to_contain_text("As of")
        assert (
            page.locator("#fixes").inner_text(),
            page.get_by_role("heading", level=1).inner_text(),
        ) == full


def test_after_a_reset_the_old_triage_is_not_shown(sandbox, page):
    sandbox.client.wait_decided(sandbox.client.create(pod("big", cpu="9")))
    page.goto(sandbox.url)
    expect(page.locator("#triage")).to_contain_text("default/big")
    page.get_by_role("link", name="Sandbox").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Reset").click()
    assert "default/big" not in page.locator("#triage").inner_text()


@contextlib.contextmanager
def frozen_api_server(sandbox):
    """Finds the server among the descendants of the sandbox that this test started."""
    family = [sandbox.process.popen.pid]
    for process in family:
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            family += map(int, children.read_text().split())
    [server] = (
        each for each in family if Path(f"/proc/{each}/comm").read_text().startswith("kube-apiserver")
    )
    os.kill(server, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(server, signal.SIGCONT)


def test_a_frozen_api_server_is_announced(sandbox, page):
    sandbox.client.wait_bound(sandbox.client.create(pod("one")))
    page.goto(sandbox.url)
    with frozen_api_server(sandbox):
        expect(page.locator("#silence")).to_contain_text("The API server has not answered")
    expect(page.locator("#silence")).to_have_count(0)
    page.goto(f"{sandbox.url}/pods/default/one")
    with frozen_api_server(sandbox):
        expect(page.locator("#status")).to_contain_text("Not updating")
    expect(page.locator("#status")).to_be_empty()


def test_the_charts_pods_are_placed(sandbox, page):
    Release(namespace="default", kubeconfig=sandbox.kubeconfig).install(schedulerName="installed")
    page.goto(sandbox.url)
    expect(page.get_by_role("heading", level=1)).to_have_text("2 pods on 1 node. None is Pending.")
