"""The pages of a history."""

from playwright.sync_api import expect

from e2e.harness import node, pod
from e2e.web.support import Command
from tests.history.nights import recorded


def test_from_the_chart_to_the_cluster_then_and_to_a_life(page, tmp_path):
    with recorded(tmp_path / "history.db") as night:
        night.create(node("old", cpu="1"))
        night.record()
        night.wait(600)
        night.create(pod("report", cpu="2"))
        night.refuse("report")
        night.wait(1200)
        night.create(node("new"))
        night.bind("report", "new")
        night.wait(600)
        night.delete("report")
        night.wait(600)
    with Command("ui", "-f", night.path, TZ="UTC") as site:
        heading = page.get_by_role("heading", level=1)
        page.goto(site.url)
        expect(heading).to_have_text("0 pods on 2 nodes. None is Pending.")
        page.get_by_role("link", name="History").click()
        expect(page.locator("#chart .legend")).to_contain_text("Not enough cpu")
        page.locator(".chart a:has(.c0)").nth(5).click()
        expect(heading).to_have_text("0 pods on 1 node. 1 is Pending.")
        page.locator("#triage").get_by_role("link", name="default/report").click()
        expect(page.locator("#verdict")).to_contain_text("✕ Pending")
        page.get_by_role("link", name="Go back").click()
        expect(heading).to_have_text("default/report is gone.")
        expect(page.locator(".timeline")).to_contain_text("Node new joined the cluster.")
        expect(page.locator(".timeline .tag").first).to_have_text("Reconstructed")
        for typed, said in (
            ("2025-03-01 03:35", "default/report is on new"),
            ("2020-01-01", "before the history"),
        ):
            page.get_by_label("Another time").fill(typed)
            page.keyboard.press("Enter")
            expect(heading).to_contain_text(said)
