"""What a kubelet would do with the chart's pod, as a local process on loopback."""

import json
import re
import sys
from pathlib import Path

import urllib3

from debug_scheduler.sandbox.workspace import LOOPBACK, Workspace, free_port
from e2e.chart.tools import CHECKOUT, environment
from e2e.harness import Cluster, Json, Scheduler, resource


class Container(Scheduler):
    """Runs a Deployment's arguments with its volumes and its ServiceAccount's token.

    Only the mount paths and the addresses to listen on differ from the pod's. `index` picks one of the pod's
    containers, and the folder `claims` stands for its volume claim.
    """

    def __init__(
        self, cluster: Cluster, namespace: str, name: str, index: int = 0, claims: Path | None = None
    ) -> None:
        self._cluster, self._namespace = cluster, namespace
        self.spec = cluster.get(f"Deployment/{namespace}/{name}")["spec"]["template"]["spec"]
        self.container, self._claims = self.spec["containers"][index], claims
        self._workspace, self._http = Workspace(), urllib3.PoolManager()
        self.port, self.ui_port = free_port(), free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"

        arguments = self.container["args"]
        for flag, port in (("--listen", self.port), ("--ui-listen", self.ui_port)):
            arguments = [f"{flag}={LOOPBACK}:{port}" if a.startswith(f"{flag}=") else a for a in arguments]
        mounts = {mount["mountPath"]: self._volume(mount["name"]) for mount in self.container["volumeMounts"]}
        account = f"ServiceAccount/{namespace}/{self.spec['serviceAccountName']}"
        request = resource(
            "authentication.k8s.io/v1", "TokenRequest", self.spec["serviceAccountName"], spec={}
        )
        token = cluster.call("POST", cluster.path(account, "token"), request)["status"]["token"]
        variables = {each["name"]: each["value"] for each in self.container.get("env", [])}
        command, env = self.prepare(arguments, mounts, token, variables)
        self._process = self._workspace.spawn("scheduler", command, env=env)
        self.pid = self._process.popen.pid

    def prepare(self, arguments: list[str], mounts: dict[str, Path], token: str, variables: Json):
        """The command to start, and its environment."""
        kubeconfig = self._workspace.folder / "kubeconfig"
        self._cluster.control_plane.write_kubeconfig(kubeconfig, token=token)
        mounted = re.compile(f"(^|=)({'|'.join(map(re.escape, mounts))})/")
        arguments = [mounted.sub(lambda found: f"{found[1]}{mounts[found[2]]}/", each) for each in arguments]
        entry_point = re.search(r"^ENTRYPOINT (.*)", (CHECKOUT / "Dockerfile").read_text(), re.MULTILINE)
        program, *first = json.loads(entry_point[1])
        command = [str(Path(sys.executable).with_name(program)), *first, *arguments]
        return command, environment(KUBECONFIG=str(kubeconfig), **variables)

    def _volume(self, name: str) -> Path:
        (volume,) = (each for each in self.spec["volumes"] if each["name"] == name)
        if "persistentVolumeClaim" in volume:
            return self._claims
        folder = self._workspace.folder / f"volume-{name}"
        folder.mkdir()
        if "emptyDir" in volume:
            folder.chmod(0o777)
            return folder
        source = self._cluster.get(f"ConfigMap/{self._namespace}/{volume['configMap']['name']}")
        # As the kubelet lays it out: each file is a link into a hidden folder.
        (folder / "..data").mkdir()
        for file, text in source["data"].items():
            (folder / "..data" / file).write_text(text)
            (folder / file).symlink_to(f"..data/{file}")
        return folder

    def wait_ready(self) -> None:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            if probe not in self.container:
                continue
            path = self.container[probe]["httpGet"]["path"]
            self._process.wait_until(lambda path=path: self.status(path) == 200)

    def page_status(self) -> int:
        return self._http.request("GET", f"http://{LOOPBACK}:{self.ui_port}/", timeout=60).status
