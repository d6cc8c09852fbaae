import pytest

from debug_scheduler.sandbox.workspace import free_port
from e2e.harness import Client
from e2e.web.support import CHROMIUM, PATIENCE_MS, TOKEN, Command, Site, chromium


# Not for the session: while Playwright is open, the thread cannot run another event loop.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs chromium on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Fails the test on a script's error, or if the content security policy blocks anything."""
    problems = []
    page = browser.new_page(
        viewport={"width": 1366, "height": 768}, extra_http_headers={"Authorization": f"Bearer {TOKEN}"}
    )
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.close()
    assert problems == []


@pytest.fixture(scope="module")
def _sandbox():
    with Command("sandbox", "--nodes=1") as started:
        started.client = Client(started.kubeconfig)
        yield started


@pytest.fixture
def sandbox(_sandbox):
    yield _sandbox
    assert _sandbox.post("/sandbox/reset").status == 303


@pytest.fixture
def start_page(start_scheduler):
    def start(config=None, *flags, **options):
        site = Site(f"http://127.0.0.1:{free_port()}")
        site.scheduler = start_scheduler(config, flags=[f"--ui-listen={site.url[7:]}", *flags], **options)
        return site

    return start
