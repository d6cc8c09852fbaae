"""Runs Karpenter with its kwok provider on a private control plane."""

import contextlib
import json
import os
import subprocess
import time
from unittest import mock

from debug_scheduler.sandbox import stand_ins
from debug_scheduler.sandbox.control_plane import WORKLOAD_CONTROLLERS, ControlPlane
from e2e.harness import Scheduler, resource
from e2e.harness.programs import with_definitions
from tests.builders.pools import TYPE, TYPES, ZONE, machine, rule

PROGRAM, DEFINITIONS = os.environ.get("KARPENTER"), os.environ.get("KARPENTER_CRDS", "")
_next_node_write = stand_ins.next_node_write


def _with_capacity(node, now):
    """The kwok provider reports the pods' requests as a node's capacity, which limits would then count."""
    capacity = machine("any", node["metadata"]["labels"][TYPE])["status"]["capacity"]
    if node["status"]["capacity"].get("pods") != capacity["pods"]:
        return stand_ins.Write("PATCH", "status", {"status": {"capacity": capacity}})
    return _next_node_write(node, now)


def _instance_types():
    for name, (cpu, memory, zones) in TYPES.items():
        offerings = [
            {
                "Price": cpu * 0.03 + memory * 0.004,
                "Available": True,
                "Requirements": [
                    rule(ZONE, "In", zone),
                    rule("karpenter.sh/capacity-type", "In", "on-demand"),
                ],
            }
            for zone in zones
        ]
        yield {
            "name": name,
            "offerings": offerings,
            "architecture": "arm64" if name.startswith("arm") else "amd64",
            "operatingSystems": ["linux"],
            "resources": {"cpu": str(cpu), "memory": f"{memory}Gi"},
        }


@contextlib.contextmanager
def karpenter_cluster(folder):
    (types := folder / "instance-types.json").write_text(json.dumps(list(_instance_types())))
    with (
        mock.patch.object(stand_ins, "next_node_write", _with_capacity),
        ControlPlane() as plane,
        stand_ins.StandInNodes(plane.kubeconfig),
        (folder / "karpenter.log").open("w") as log,
    ):
        # Karpenter knows a cordon only by the taint that the node controller adds.
        controllers = [*WORKLOAD_CONTROLLERS, "node-lifecycle-controller"]
        plane.start_controllers(controllers, ["--node-monitor-grace-period=1h"])
        cluster = with_definitions(plane, DEFINITIONS)
        cluster.create(resource("karpenter.kwok.sh/v1alpha1", "KWOKNodeClass", "default"))
        config = {"profiles": [{"schedulerName": "default-scheduler"}], "podMaxBackoffSeconds": 1}
        command = [PROGRAM, "--disable-leader-election", f"--instance-types-file-path={types}"]
        environment = {"KUBECONFIG": str(plane.kubeconfig), "SYSTEM_NAMESPACE": "kube-system"}
        with (
            contextlib.closing(Scheduler(plane.kubeconfig, config, upstream=True)) as scheduler,
            subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
        ):
            try:
                scheduler.wait_ready()
                yield cluster, plane
            finally:
                process.kill()


def until_quiet(cluster, seconds=25):
    """Karpenter looks at a Pending pod every 10 seconds."""
    state, since = None, time.monotonic()
    while time.monotonic() - since < seconds:
        now = {
            (each["metadata"]["uid"], each["spec"].get("nodeName"), each.get("status", {}).get("phase"))
            for kind in ("Pod", "Node", "NodeClaim")
            for each in cluster.list(kind)
        }
        if now != state:
            state, since = now, time.monotonic()
        time.sleep(1)
