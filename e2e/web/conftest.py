import pytest

from e2e.web.support import CHROMIUM, PATIENCE_MS, chromium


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
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.close()
    assert problems == []
