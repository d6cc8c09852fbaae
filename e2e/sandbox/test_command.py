"""`debug-scheduler sandbox` and the demo, as a user runs them."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from debug_scheduler.sandbox.servers import find_servers
from e2e.harness import Client, pod, wait_for

SANDBOX = [sys.executable, "-m", "debug_scheduler", "sandbox"]
DEMO = Path(__file__).parents[2] / "examples" / "demo.py"


class Terminal:
    """Runs a command with a temporary folder of its own, by which its leftovers can be told from others'."""

    def __init__(self, folder: Path, command: list[str], **env: str) -> None:
        self._output, self._temporary = folder / "output", folder / "t"
        self._temporary.mkdir()
        with self._output.open("w") as output:
            env = {**os.environ, "TMPDIR": str(self._temporary), **env}
            self.process = subprocess.Popen(command, stdout=output, stderr=output, env=env, process_group=0)

    def output(self) -> str:
        return self._output.read_text()

    def wait_until(self, check):
        found = wait_for(lambda: check() or self.process.poll() is not None, "the sandbox", 200)
        assert self.process.poll() is None, self.output()
        return found

    def kubeconfig(self) -> Path:
        return Path(self.wait_until(lambda: re.search(r"export KUBECONFIG=(\S+)", self.output()))[1])

    def processes(self) -> dict[str, int]:
        """By the name of the program. Children inherit TMPDIR."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if f"TMPDIR={self._temporary}\0".encode() in (entry / "environ").read_bytes():
                    found[(entry / "comm").read_text().strip()] = int(entry.name)
        return found

    def leftovers(self) -> list:
        return [*self.processes(), *self._temporary.iterdir()]


@pytest.fixture
def terminal(tmp_path):
    if not Path("/proc/self/environ").exists():
        pytest.skip("finds leftover processes through /proc")
    find_servers()  # Any download happens here, not in the middle of a test.
    opened = []

    def start(command, **env):
        opened.append(Terminal(tmp_path, command, **env))
        return opened[-1]

    yield start
    for each in opened:
        each.process.kill()
        each.process.wait()


def test_kubectl_and_a_deployment_work_and_ctrl_c_leaves_nothing(terminal, tmp_path):
    config = tmp_path / "config.json"
    packing = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    only_fit = {"score": {"disabled": [{"name": "*"}], "enabled": [{"name": "NodeResourcesFit"}]}}
    document = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(tmp_path / "production")},
        "profiles": [{"plugins": only_fit, "pluginConfig": [packing]}],
    }
    config.write_text(json.dumps(document))
    sandbox = terminal([*SANDBOX, "--nodes", "4", "--config", str(config)])
    kubeconfig = sandbox.kubeconfig()
    assert kubeconfig.parent.stat().st_mode & 0o077 == 0

    def kubectl(arguments):
        program = [find_servers().program("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={tmp_path}"]
        return subprocess.check_output([*program, *arguments.split()], text=True)

    kubectl("create deployment web --image=web --replicas=3")
    kubectl("rollout status deployment/web --timeout=120s")
    kubectl("wait --for=condition=Ready nodes --all --timeout=120s")
    assert kubectl("get nodes -o name").split() == [f"node/node-{number}" for number in (1, 2, 3, 4)]
    assert len(re.findall(r"1/1 +Running", kubectl("get pods"))) == 3
    pods = Client(kubeconfig).list("Pod")
    assert len({pod["spec"]["nodeName"] for pod in pods}) == 1
    assert all("debug-scheduler/summary" in pod["metadata"]["annotations"] for pod in pods)

    os.killpg(sandbox.process.pid, signal.SIGINT)  # As a terminal does.

    assert sandbox.process.wait(60) == 0
    wait_for(lambda: sandbox.leftovers() == [], "nothing to be left")
    assert "Traceback" not in sandbox.output()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_signal_in_mid_start_leaves_nothing(terminal, number, status):
    sandbox = terminal(SANDBOX)
    sandbox.wait_until(lambda: {"etcd", "kube-apiserver"} <= sandbox.processes().keys())

    os.killpg(sandbox.process.pid, number)

    assert sandbox.process.wait(60) == status
    wait_for(lambda: sandbox.leftovers() == [], "nothing to be left")


def test_a_server_that_dies_is_named_with_its_log(terminal, tmp_path):
    servers = tmp_path / "servers"
    servers.mkdir()
    (servers / "etcd").symlink_to(find_servers().program("etcd"))
    (servers / "kube-apiserver").write_text("#!/bin/sh\necho out of luck\nexit 3\n")
    (servers / "kube-apiserver").chmod(0o755)

    sandbox = terminal([*SANDBOX, "--servers", str(servers)])

    assert sandbox.process.wait(120) == 2
    assert "Error: kube-apiserver exited with status 3. Its log ends:\nout of luck" in sandbox.output()
    assert sandbox.leftovers() == []


def test_the_demo_explains_each_pod_and_exits(terminal):
    demo = terminal([sys.executable, str(DEMO)])
    assert demo.process.wait(250) == 0, demo.output()
    assert "another configuration" not in demo.output()
    for expected in ("web", "near-web", "too-big", "there is no room for"):
        assert expected in demo.output()
    wait_for(lambda: demo.leftovers() == [], "nothing to be left")


@pytest.mark.slow
def test_a_newer_version_runs_on_the_nearest_servers_with_its_gates(terminal):
    sandbox = terminal([*SANDBOX, "--kubernetes-version", "1.36"])
    client = Client(sandbox.kubeconfig())
    assert re.search("The servers are Kubernetes 1.34.3, with .*DRADeviceTaints", sandbox.output())
    volumes = [{"name": "data", "image": {"reference": "example", "pullPolicy": "Always"}}]
    bound = client.wait_bound(client.create(pod("p", volumes=volumes)))
    assert bound["spec"]["volumes"] == volumes
    assert (
        json.loads(bound["metadata"]["annotations"]["debug-scheduler/summary"])["kubernetesVersion"] == "1.36"
    )
