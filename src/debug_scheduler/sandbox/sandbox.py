"""A cluster to play in: a control plane and stand-in nodes."""

import asyncio
import contextlib
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from debug_scheduler.config.fields import as_written
from debug_scheduler.config.settings import Settings
from debug_scheduler.kube.api import Api
from debug_scheduler.kube.credentials import load_credentials
from debug_scheduler.model.kinds import NODE
from debug_scheduler.model.node import HOSTNAME, ZONE
from debug_scheduler.model.well_known import ARCH, OS
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.sandbox.control_plane import WORKLOAD_CONTROLLERS, ControlPlane
from debug_scheduler.sandbox.servers import Servers
from debug_scheduler.sandbox.stand_ins import DEFAULT_ROOM, StandInNodes

UNNAMED = "default-scheduler"  # What the API server gives a pod that names no scheduler.


def starter_node(number: int) -> Manifest:
    name = f"node-{number}"
    labels = {HOSTNAME: name, OS: "linux", ARCH: "amd64", ZONE: f"zone-{'abc'[(number - 1) % 3]}"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": DEFAULT_ROOM, "allocatable": DEFAULT_ROOM},
    }


def sandbox_configuration(settings: Settings) -> Manifest:
    """The user's configuration, for the sandbox's one and only scheduler.

    Unless a profile is named default-scheduler, the first also goes by that name, so that manifests work
    unchanged. The connection is dropped: a file made for a real cluster must not lead there.
    """
    given = settings.configuration
    profiles = [as_written(profile) | {"schedulerName": profile.scheduler_name} for profile in given.profiles]
    if all(profile["schedulerName"] != UNNAMED for profile in profiles):
        profiles.append(profiles[0] | {"schedulerName": UNNAMED})
    return as_written(given) | {
        "apiVersion": given.api_version,
        "kind": given.kind,
        "clientConnection": {},
        "leaderElection": {"leaderElect": False},
        "profiles": profiles,
    }


class Sandbox:
    """A context manager that blocks until the cluster is up. A `SandboxSession` adds the scheduler."""

    def __init__(self, servers: Servers | None = None, *, nodes: int = 3, gates: Sequence[str] = ()) -> None:
        flags = [f"--feature-gates={gate}=true" for gate in gates]
        self.control_plane = ControlPlane(servers, controllers=WORKLOAD_CONTROLLERS, api_server_flags=flags)
        self._nodes = nodes

    @property
    def kubeconfig(self) -> Path:
        return self.control_plane.kubeconfig

    @property
    def kubectl(self) -> str | None:
        """The kubectl that came with the servers, or else the user's."""
        return shutil.which(self.control_plane.servers.folder / "kubectl") or shutil.which("kubectl")

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as parts:
            parts.enter_context(self.control_plane)
            self._stand_ins = parts.enter_context(StandInNodes(self.kubeconfig))
            asyncio.run(self.add_starter_nodes())
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    async def add_starter_nodes(self) -> None:
        async with Api(load_credentials(str(self.kubeconfig))) as api:
            nodes = (starter_node(number + 1) for number in range(self._nodes))
            await asyncio.gather(*(api.call("POST", NODE.path(), node) for node in nodes))

    def check(self) -> None:
        """Raise if any part has stopped."""
        self.control_plane.check()
        self._stand_ins.check()
