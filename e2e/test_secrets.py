"""No output of a real cluster repeats its secrets."""

import asyncio
import json
import subprocess
import sys

from debug_scheduler.api import load_policy
from debug_scheduler.kube.credentials import load_credentials
from debug_scheduler.live.state_lock import StateLock
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.web.sources import ClusterBackend
from e2e.harness import node, pod, resource

SAID = 'mount -o password=hunter2 failed; Get "https://a.example/b?sig=hunter2": i/o timeout'


def test_messages_and_environment_values(cluster, tmp_path):
    def printed(*words):
        command = [sys.executable, "-m", "debug_scheduler", *words]
        text = subprocess.run(command, capture_output=True, text=True).stdout
        assert text and "hunter2" not in text
        return text

    async def as_a_page_reads_it():
        scheduler = load_policy(None, ClusterInput()).scheduler(adopts_strays=True)
        backend = ClusterBackend(scheduler, StateLock(), load_credentials(str(cluster.kubeconfig)))
        async with backend.api:
            return await backend.pod("default", "waiting")

    waiting = pod("waiting", cpu="999")
    waiting["spec"]["containers"][0]["env"] = [{"name": "A", "value": "hunter2"}]
    about = {"kind": "Pod", "name": "placed", "namespace": "default"}
    event = resource("v1", "Event", "e", "default", involvedObject=about, message=SAID)
    cluster.create_all([node("a"), waiting, pod("placed", nodeName="a")])
    cluster.create(event | {"type": "Warning", "reason": "FailedMount"})
    condition = {"type": "PodScheduled", "status": "False", "reason": "SchedulerError", "message": SAID}
    cluster.patch("Pod/waiting", {"status": {"conditions": [condition]}}, "status")

    flag = f"--kubeconfig={cluster.kubeconfig}"
    for command in ("snapshot", "explain placed", "explain waiting -o json", "record --duration=0.1"):
        text = printed(*command.split(), flag)
        assert "password=<hidden>" in text
    (recording := tmp_path / "recording").write_text(text)
    printed("replay", recording, "-o", "yaml")
    printed("explain", "-A", "-o", "json", flag)
    assert len(json.loads(printed("simulate", "-o", "json", flag))["items"]) == 1
    assert "password=<hidden>" in asyncio.run(as_a_page_reads_it()).scheduled.message
