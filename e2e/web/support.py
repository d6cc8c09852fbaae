"""A command that serves the page, and a browser to look at it with."""

import contextlib
import html
import os
import re
import shutil
import sys
from pathlib import Path

import urllib3
from playwright.sync_api import expect, sync_playwright

from debug_scheduler.sandbox.workspace import Workspace

TOKEN = "the-token-of-these-tests"
PATIENCE_MS = 60_000
CHROMIUM = shutil.which("chromium")


class Site:
    token = ""

    def __init__(self, url: str) -> None:
        self.url = url

    def request(self, method: str, path: str, **options) -> urllib3.BaseHTTPResponse:
        if self.token:
            options["headers"] = {"Authorization": f"Bearer {self.token}"} | options.get("headers", {})
        return urllib3.request(method, self.url + path, retries=False, redirect=False, timeout=200, **options)

    def text(self, path: str) -> str:
        return self.request("GET", path).data.decode()

    def json(self, path: str):
        return self.request("GET", path).json()

    def post(self, path: str, **fields) -> urllib3.BaseHTTPResponse:
        return self.request("POST", path, fields=fields or None)


class Command(Site):
    """`debug-scheduler ARGUMENTS` on a free port, once it says that it is ready. A context manager."""

    def __init__(self, *arguments: object, **env: str) -> None:
        self._command = [
            sys.executable,
            "-m",
            "debug_scheduler",
            *map(str, arguments),
            "--ui-listen=127.0.0.1:0",
        ]
        self._env = {**os.environ, "DEBUG_SCHEDULER_UI_TOKEN": TOKEN, **env}

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.process = stack.enter_context(Workspace()).spawn("page", self._command, env=self._env)
            self.process.wait_until(lambda: "Ctrl-C" in self.process.log())
            self.link = re.search(r"http://\S+", self.process.log())[0]
            self.url, _, made = self.link.partition("/?token=")
            self.token = made or self._env["DEBUG_SCHEDULER_UI_TOKEN"]
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_) -> None:
        with self._stack:
            self.process.popen.terminate()
            assert self.process.popen.wait(60) == 0, self.process.log()
            assert "Traceback" not in self.process.log()

    @property
    def for_the_command(self):
        return ("--scheduler-url", self.link if "token=" in self.link else f"{self.url}?token={self.token}")

    @property
    def kubeconfig(self) -> Path:
        return Path(re.search(r"KUBECONFIG=(\S+)", self.process.log())[1])


@contextlib.contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def editor_text(sandbox, path):
    return html.unescape(re.search(r"<textarea[^>]*>\n(.*)</textarea>", sandbox.text(path), re.DOTALL)[1])


def problem_in(response):
    assert response.status == 422
    return html.unescape(re.search(r'id="problem".*?</pre>', response.data.decode(), re.DOTALL)[0])
