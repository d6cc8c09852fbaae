"""Runs the `console` blocks of the README, the tutorial and the how-to pages, and checks what they print.

In the output that a page shows, `...` stands for any text, and line breaks count as spaces.
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from debug_scheduler.sandbox.servers import find_servers
from debug_scheduler.sandbox.workspace import Workspace
from e2e.chart.tools import CHECKOUT, environment, tool
from e2e.harness import wait_for

PAGES = ["README.md", "docs/tutorial.md"]
PAGES += sorted(str(each.relative_to(CHECKOUT)) for each in CHECKOUT.glob("docs/how-to/*.md"))
SANDBOX = "debug-scheduler sandbox"
# A reader types slowly enough for the cluster to settle, so these are repeated until it has.
READING = re.compile(r"debug-scheduler (explain|waits)|kubectl (get|describe|events)")
# What `sh` blocks may hold: these commands install or build, and have tests of their own.
SETTING_UP = re.compile(r"make |docker |pip |source |export KUBECONFIG=|\.venv/bin/debug-scheduler sandbox")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def steps(text):
    """Returns each command with the output that the page shows for it."""
    pattern = r"^\$ ((?:[^\n]*\\\n)*[^\n]*)\n(.*?)(?=^\$ |\Z)"
    return [step for each in blocks(text, "console") for step in re.findall(pattern, each, re.M | re.S)]


def shows(expected, printed):
    pieces = [re.escape(" ".join(each.split())) for each in expected.split("...")]
    return re.fullmatch(".*".join(pieces), " ".join(printed.split()))


class Terminal:
    def __init__(self, folder, workspace):
        for name in ("examples", "charts"):
            (folder / name).symlink_to(CHECKOUT / name)
        programs = (Path(sys.executable).parent, find_servers().folder, tool("helm").parent)
        path = os.pathsep.join(map(str, (*programs, os.environ["PATH"])))
        self.env = environment(PATH=path, KUBECONFIG=str(folder / "none"), KUBECACHEDIR=str(folder / "cache"))
        self.folder, self.workspace = folder, workspace

    def run(self, command):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(["bash", "-c", command], cwd=self.folder, env=self.env, text=True, **output)

    def keep_running(self, command):
        script = ["bash", "-c", f'cd "$0" && exec {command}', str(self.folder)]
        process = self.workspace.spawn(command.split()[1], script, env=self.env)
        process.wait_until(lambda: "Ctrl-C" in process.log())
        if command.startswith(SANDBOX):
            self.env["KUBECONFIG"] = re.search(r"KUBECONFIG=(\S+)", process.log())[1]
        return process.log()

    def check(self, command, expected):
        if "Ctrl-C" in expected:
            printed = self.keep_running(command)
        else:
            if READING.match(command):
                with contextlib.suppress(AssertionError, TimeoutError):
                    wait_for(lambda: shows(expected, self.run(command).stdout), command, 30)
            done = self.run(command)
            printed = done.stdout
            assert done.returncode < (2 if "debug-scheduler " in command else 1), f"$ {command}\n{printed}"
        assert shows(expected, printed), f"$ {command}\n{printed}"


@pytest.fixture
def terminal(tmp_path):
    with Workspace() as workspace:
        yield Terminal(tmp_path, workspace)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_print_what_the_page_shows(page, terminal):
    text = (CHECKOUT / page).read_text()
    commands = [command for command, _ in steps(text)]
    assert commands
    if any("kubectl" in each for each in commands) and not commands[0].startswith(SANDBOX):
        terminal.keep_running(SANDBOX)
    for name, source in re.findall(r"as `(\S+)`:\n\n```\w+\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        (terminal.folder / name).write_text(source)
    for command, expected in steps(text):
        terminal.check(command, expected)


@pytest.mark.parametrize("page", PAGES)
def test_no_other_command_goes_untested(page):
    lines = [line for each in blocks((CHECKOUT / page).read_text(), "sh") for line in each.splitlines()]
    assert [line for line in lines if not SETTING_UP.match(line)] == []
    targets = subprocess.check_output(["make", "help"], cwd=CHECKOUT, text=True).split()
    assert {line.split()[1] for line in lines if line.startswith("make ")} <= set(targets)


def test_the_shortcut_for_k9s(terminal):
    [text] = blocks((CHECKOUT / "docs/how-to/k9s.md").read_text(), "yaml")
    [shortcut] = yaml.safe_load(text)["plugins"].values()
    terminal.keep_running(SANDBOX)
    terminal.run("kubectl run web --image=web")
    (terminal.folder / "less").symlink_to(shutil.which("cat"))  # A fresh machine may have no pager.
    terminal.env["PATH"] += f"{os.pathsep}{terminal.folder}"
    context = terminal.run("kubectl config current-context").stdout.strip()
    values = {"$NAME": "web", "$NAMESPACE": "default", "$CONTEXT": context}
    command = [shortcut["command"], *(values.get(each, each) for each in shortcut["args"])]
    assert "default/web " in subprocess.check_output(command, env=terminal.env, text=True)
