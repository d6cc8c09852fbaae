"""The sandbox's lists, editor and fixes."""

import pytest
from playwright.sync_api import expect

from e2e.harness import node, pod, wait_for
from tests.builders.manifests import workload
from tests.simulator.helpers import quota


def test_a_list_updates_itself_and_says_why_pods_are_refused(sandbox, page):
    page.goto(f"{sandbox.url}/sandbox?kind=Deployment")
    limit = sandbox.client.create(quota({"pods": 1}))
    sandbox.client.wait_for(limit, lambda found: found["status"].get("used"))
    sandbox.client.create(workload("Deployment", "web", replicas=3))
    row = page.locator("#objects tr")
    expect(row).to_contain_text("Ready 1/3")
    expect(row).to_contain_text('2 pods not created: the quota "quota" has no room')


def test_a_double_click_saves_once(sandbox, page):
    page.goto(f"{sandbox.url}/sandbox/new/Pod")
    editor = page.get_by_label("YAML")
    editor.fill(editor.input_value().replace("  name: ", "  generateName: ", 1))
    # Further apart than the events of one double click, which a browser may merge.
    page.evaluate("""async () => {
        const fresh = [];
        addEventListener("submit", (event) => {
            fresh.push(!event.defaultPrevented);
            event.preventDefault();
        });
        for (const _ of [1, 2]) document.querySelector("button.primary").click();
        window.sent = fresh;
    }""")
    assert page.evaluate("sent") == [True, False]
    page.reload()
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_role("heading", level=1)).to_contain_text("1 pod on 1 node")


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ("cpu: 500m", "cpu: lots", "spec.containers[0].resources.requests.cpu"),
        ("image: example", "imag: example", "spec.containers[0].imag"),
        ("- name: main", "- name: Main", "spec.containers[0].name"),
    ],
)
def test_an_error_names_its_field_and_its_line(sandbox, page, old, new, field):
    page.goto(f"{sandbox.url}/sandbox/new/Pod")
    text = page.get_by_label("YAML").input_value().replace(old, new)
    line = next(number for number, each in enumerate(text.splitlines(), 1) if new in each)
    page.get_by_label("YAML").fill(text)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text(f"Line {line}: ")
    expect(page.get_by_role("alert")).to_contain_text(field)
    expect(page.locator("#numbers mark")).to_have_text(str(line))


@pytest.mark.parametrize(
    ("manifest", "fix"),
    [
        (workload("Deployment", "web", template={"nodeSelector": {"disk": "SSD"}}), "Apply: correct"),
        (workload("StatefulSet", "store", template={"nodeSelector": {"disk": "SSD"}}), "Apply: correct"),
        (pod("single", nodeSelector={"disk": "SSD"}), "Apply: correct"),
        (workload("Deployment", "large", cpu="3", replicas=3), "Apply: add 1 node"),
    ],
    ids=["deployment", "stateful-set", "pod", "node"],
)
def test_a_fix_has_a_button_that_applies_it(sandbox, page, manifest, fix):
    sandbox.client.create_all([node("fast", labels={"disk": "ssd"}), manifest])
    wanted = manifest["spec"].get("replicas", 1)
    wait_for(lambda: len(sandbox.client.list("Pod")) == wanted)
    page.goto(sandbox.url)
    # After a slow reading the card shows the previous case for a while, so each case has its own name.
    page.locator("#triage tbody").get_by_role("link", name=manifest["metadata"]["name"]).click()
    page.get_by_role("button", name=fix).first.click()
    page.wait_for_url(lambda url: "/workloads/" not in url)
    wait_for(lambda: [each["status"]["phase"] for each in sandbox.client.list("Pod")] == ["Running"] * wanted)


def test_no_action_ends_on_a_bare_error_page(sandbox, page):
    assert sandbox.post("/sandbox/delete/Pod/gone").status == 303
    assert sandbox.request("GET", "/sandbox/reset").status == 303
    for reply in (
        sandbox.request("GET", "/sandbox/edit/Pod/gone"),
        sandbox.post("/sandbox/fix/default/gone", fix="anything"),
        sandbox.post("/sandbox/new/Secret", yaml="a: b"),
    ):
        assert reply.status >= 400
        assert 'id="problem"' in reply.data.decode() and 'id="objects"' in reply.data.decode()
    assert "Save weights" in sandbox.post("/sandbox/weights", ImageLocality="many").data.decode()
