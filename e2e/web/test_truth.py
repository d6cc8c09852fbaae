"""The pages say what holds now, and label what does not."""

import json
import re

from playwright.sync_api import expect

from e2e.harness import node, pod, resource
from e2e.web.support import Command
from tests.simulator.helpers import SAMPLES, budget

HIGH = resource("scheduling.k8s.io/v1", "PriorityClass", "high", value=100)


def test_the_fleets_nine_causes_are_on_the_first_screen(page):
    with Command("ui", "-f", SAMPLES / "trouble.json.gz") as site:
        page.goto(site.url)
        rows = page.locator("#triage tbody tr")
        expect(rows).to_have_count(9)
        last = rows.last.bounding_box()
        assert last["y"] + last["height"] <= 650  # What a browser leaves of a laptop's 768 pixels.
        expect(page.locator("#room tr", has_text="gpu eu-central-1a")).to_contain_text("at most 3 on a node")
        expect(page.locator("#totals")).to_contain_text("nvidia.com/gpu")
        page.get_by_role("link", name="identity/sso", exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("Deployment identity/sso is stuck")
        expect(page.locator("#pods tbody tr")).to_have_count(5)


def test_a_large_files_page_gets_its_triage_later(page, tmp_path):
    objects = [node("n"), pod("big", cpu="9"), *(pod(f"p{n}", nodeName="n") for n in range(2000))]
    (tmp_path / "large.json").write_text(json.dumps(objects))
    with Command("ui", "-f", tmp_path / "large.json") as site:
        assert "Working out what is stuck" in page.goto(site.url).text()
        expect(page.locator("#triage")).to_contain_text("default/big")


def test_every_pending_pod_counts_and_a_new_profile_picks_its_own_up(sandbox, page):
    sandbox.client.create(pod("theirs", schedulerName="second"))
    page.goto(sandbox.url)
    expect(page.get_by_role("heading", level=1)).to_contain_text("1 is Pending")
    expect(page.locator("#pending")).to_contain_text("Waits for the scheduler second")
    page.goto(f"{sandbox.url}/sandbox/config")
    page.get_by_label("YAML").fill(page.get_by_label("YAML").input_value() + "- schedulerName: second\n")
    page.get_by_role("button", name="Save").click()
    sandbox.client.wait_bound("Pod/theirs")


def test_a_preemption_before_during_and_after_a_grace_period(cluster, start_page, page):
    guarded = budget("web", minAvailable=1) | {
        "status": {"disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
    }
    urgent = pod("urgent", cpu="3", priorityClassName="high", schedulerName="later")
    cluster.create_all(
        [HIGH, node("a"), guarded, pod("low", cpu="3", nodeName="a", labels={"app": "web"}), urgent]
    )
    site = start_page()

    def check(name, state):
        page.goto(f"{site.url}/pods/default/{name}")
        expect(page.locator("#verdict .tag")).to_contain_text(state)
        victims = page.locator("#victims")
        expect(victims.locator("tbody tr")).to_have_text(re.compile(r"low\s*0\s*3 cpu\s*default/web"))
        expect(victims).to_contain_text("a is the only node where evicting pods makes room.")
        expect(victims).to_contain_text("Its priority is below the pod's (100)")
        assert name == "urgent" or victims.get_by_role("link", name="urgent").count() == 1

    check("urgent", "Preempting")  # No scheduler serves it yet, so this is what would happen.
    expect(page.locator("#victims")).to_contain_text("As of now.")
    cluster.delete(urgent)
    cluster.create(pod("urgent", cpu="3", priorityClassName="high"))
    cluster.wait_for("Pod/low", lambda found: found["metadata"].get("deletionGracePeriodSeconds") == 30)
    check("urgent", "Preempting")
    check("low", "Preempted")
    cluster.delete("Pod/low")
    cluster.patch(guarded, {"status": {"currentHealthy": 0}}, "status")
    cluster.wait_bound("Pod/urgent")
    check("urgent", "Placed")
    check("low", "Preempted")


def test_a_pending_pods_page_forgets_a_deleted_blocker(sandbox, page):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    sandbox.client.create_all(
        pod(name, labels={"app": "db"}, nodeName="node-1") for name in ("first", "second")
    )
    sandbox.client.wait_decided(sandbox.client.create(pod("web", affinity=apart)))
    page.goto(f"{sandbox.url}/pods/default/web")
    blockers = page.locator("#filters .blockers").get_by_role("link")
    expect(blockers).to_have_count(2)
    sandbox.client.delete("Pod/first")
    expect(page.locator("main")).not_to_contain_text("default/first")
    blockers.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("default/second")


def test_two_nodes_are_compared_on_a_basis_that_is_named(cluster, start_scheduler, page):
    cluster.create_all([*(node(f"n{n}", cpu=str(n + 2)) for n in range(40)), pod("web", cpu="1")])
    start_scheduler(flags=["--annotations=compact"])
    best = cluster.wait_bound("Pod/web")["spec"]["nodeName"]
    with Command("ui", "--kubeconfig", cluster.kubeconfig) as site:
        for query, basis in (
            ("", "As recorded."),
            ("w.NodeResourcesFit=5", "With the weights that you are trying; otherwise as recorded."),
            (f"a={best}&b=n0", "As of now, since the record has no scores for n0."),
        ):
            page.goto(f"{site.url}/pods/default/web?{query}")
            expect(page.locator("#pair-basis")).to_have_text(basis)
        expect(page.locator("#pair")).to_contain_text(f"{best} beats n0")


def test_one_profiles_weights_are_saved_and_a_stale_form_is_refused(sandbox, page):
    profiles = '{"profiles": [{"schedulerName": "debug-scheduler"}, {"schedulerName": "second"}]}'
    assert sandbox.post("/sandbox/config", yaml=profiles).status == 303

    def weights():
        return {
            p["schedulerName"]: p["weights"]["ImageLocality"]
            for p in sandbox.json("/api/v1/config")["profiles"]
        }

    def save(weight):
        page.get_by_label("ImageLocality").last.fill(weight)
        page.keyboard.press("Enter")

    page.goto(f"{sandbox.url}/config")
    save("7")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert weights() == {"debug-scheduler": 1, "default-scheduler": 1, "second": 7}
    assert sandbox.post("/sandbox/weights", ImageLocality="2").status == 303
    save("9")
    expect(page.get_by_role("alert")).to_contain_text("has changed since this form was opened")
    assert weights() == {"debug-scheduler": 2, "default-scheduler": 2, "second": 7}
