"""The real Kueue holds workloads, and admits each after our next step. docs/testing.md says how to run it.

KUEUE_RECORD names a file for the dumps that tests/recorded replays.
"""

import contextlib
import gzip
import json
import os
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from debug_scheduler.sandbox.control_plane import WORKLOAD_CONTROLLERS, ControlPlane
from debug_scheduler.sandbox.keys import write_keys
from debug_scheduler.sandbox.stand_ins import StandInNodes
from e2e.harness import Scheduler, node, resource, wait_for
from e2e.harness.programs import with_definitions
from e2e.kueue.situations import SITUATIONS
from tests.builders.manifests import run
from tests.builders.queues import flavor
from tests.recorded.rehearsing import cause_of_train

PROGRAM = os.environ.get("KUEUE")
CONFIGURATION = {
    "apiVersion": "config.kueue.x-k8s.io/v1beta2",
    "kind": "Configuration",
    "namespace": "kube-system",
    "internalCertManagement": {"enable": False},
    "leaderElection": {"leaderElect": False},
    "integrations": {"frameworks": ["batch/job", "pod"]},
    "featureGates": {"VisibilityOnDemand": False},
}
# It reads its certificates from a fixed folder, so it gets an /etc of its own.
_LAUNCH = (
    "mount -t tmpfs none /etc && mkdir -p /etc/kueue/metrics && "
    'ln -s "$0" /etc/kueue/metrics/certs && exec "$@"'
)

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PROGRAM, reason="KUEUE does not name the program")]


@contextlib.contextmanager
def kueue_cluster(folder):
    write_keys(folder)
    for ending in ("crt", "key"):
        (folder / f"tls.{ending}").symlink_to(folder / f"server.{ending}")
    (config := folder / "kueue.json").write_text(
        json.dumps(CONFIGURATION | {"webhook": {"certDir": str(folder)}})
    )
    with (
        ControlPlane(controllers=WORKLOAD_CONTROLLERS) as plane,
        StandInNodes(plane.kubeconfig),
        (folder / "kueue.log").open("w") as log,
    ):
        cluster = with_definitions(plane, os.environ["KUEUE_CRDS"])
        command = ["unshare", "--mount", "sh", "-c", _LAUNCH, folder, PROGRAM, f"--config={config}"]
        environment = {"KUBECONFIG": str(plane.kubeconfig), "PATH": os.environ["PATH"]}
        environment |= {"HOME": str(folder), "USER": "kueue"}
        profiles = {"profiles": [{"schedulerName": "default-scheduler"}]}
        with (
            contextlib.closing(Scheduler(plane.kubeconfig, profiles, upstream=True)),
            subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
        ):
            try:
                yield cluster, plane
            finally:
                process.kill()


def is_admitted(cluster, manifest):
    spec = cluster.get(manifest)["spec"]
    return not (spec.get("suspend") or spec.get("schedulingGates"))


def own_part(snapshot, name):
    def is_kept(each):
        metadata = each["metadata"]
        if each["kind"] in ("ClusterQueue", "Namespace"):
            return metadata["name"] == name or (metadata["name"], name) == ("lab-b", "borrowed")
        return metadata.get("namespace", name) == name and each["kind"] not in ("Event", "PriorityClass")

    return snapshot | {"items": list(filter(is_kept, snapshot["items"]))}


def test_each_next_step_gets_the_workload_admitted(tmp_path):
    with kueue_cluster(tmp_path) as (cluster, plane):
        cluster.create_all(
            [node("a", cpu="128"), flavor(), *(resource("v1", "Namespace", n) for n in SITUATIONS)]
        )
        first = cluster.create(SITUATIONS["quota-held"].before[0])
        cluster.wait_for(first, lambda live: live.get("status", {}).get("conditions"))
        stages = [each.before for each in SITUATIONS.values()]
        for turn in range(max(map(len, stages))):  # Each object is handled before the next is there.
            cluster.create_all(
                each[turn] for each in stages if each[turn:] and each[turn] is not stages[0][0]
            )
            time.sleep(2)
        cluster.create_all(each.held for each in SITUATIONS.values())
        time.sleep(5)
        assert not [name for name, each in SITUATIONS.items() if is_admitted(cluster, each.held)]
        live = ["--kubeconfig", plane.kubeconfig]
        causes = {name: cause_of_train(name, each.held["kind"], *live) for name, each in SITUATIONS.items()}
        run("snapshot", *live, tmp_path / "snapshot.json")
        kubectl = [
            str(plane.servers.program("kubectl")),
            *map(str, live),
            f"--cache-dir={tmp_path / 'cache'}",
        ]
        for name, each in SITUATIONS.items():
            code, text, command = causes[name]
            assert (code, each.words in text, bool(command)) == (each.code, True, not each.by_hand), text
            cluster.create_all(each.by_hand)
            if command:
                subprocess.run([*kubectl, *shlex.split(command)[1:]], check=True)
        for name, each in SITUATIONS.items():
            wait_for(lambda each=each: is_admitted(cluster, each.held), f"the admission in {name}")
    if path := os.environ.get("KUEUE_RECORD"):
        snapshot = json.loads((tmp_path / "snapshot.json").read_text())
        cases = [
            {
                "name": name,
                "kind": each.held["kind"],
                "cause": causes[name],
                "snapshot": own_part(snapshot, name),
            }
            for name, each in SITUATIONS.items()
        ]
        Path(path).write_bytes(gzip.compress("".join(f"{json.dumps(each)}\n" for each in cases).encode()))
