"""`ui` and `sandbox` ask for a token unless told not to."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from e2e.web.support import TOKEN, Command, Site
from tests.simulator.helpers import SAMPLES

UI = ("ui", "-f", SAMPLES / "web-small-running.json")


@pytest.mark.parametrize("arguments", [UI, ("sandbox",)])
def test_the_printed_link_lets_in_its_browser_and_nobody_else(browser, arguments):
    with Command(*arguments, DEBUG_SCHEDULER_UI_TOKEN="") as site, browser.new_context() as context:
        stranger, page = Site(site.url), context.new_page()
        for path in ("/", "/api/v1/cluster", "/?token=wrong", "/?token=%ff", "/sandbox/export"):
            assert stranger.request("GET", path).status == 401
        assert stranger.post("/sandbox/reset").status == 401
        assert (
            stranger.request("GET", f"//example.com?token={site.token}").headers["Location"] == "/example.com"
        )
        page.goto(site.link)
        assert (page.url, page.evaluate("document.cookie")) == (f"{site.url}/", "")
        page.get_by_role("link", name="Configuration").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("Configuration")
        command = [
            sys.executable,
            "-m",
            "debug_scheduler",
            "explain",
            "default/x",
            "--scheduler-url",
            site.link,
        ]
        assert "There is no pod" in subprocess.run(command, capture_output=True, text=True).stderr
        if arguments != UI:
            page.get_by_role("button", name="Save").first.click()
            expect(page.get_by_text("Saved.")).to_be_visible()


def test_a_token_of_ones_own_is_not_printed():
    with Command(*UI) as site:
        assert TOKEN not in site.process.log()
        assert (Site(site.url).request("GET", "/").status, site.request("GET", "/").status) == (401, 200)
