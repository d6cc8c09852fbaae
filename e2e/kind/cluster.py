"""The cluster of `make kind-up`, as one test sees it: the installed chart, and a namespace of its own."""

import json
import time
from pathlib import Path

from kubernetes.utils import parse_quantity

from e2e.chart.tools import environment, run
from e2e.harness import Client, Json, pod, wait_for

RELEASE, RELEASE_NAMESPACE = "debug-scheduler", "kube-system"
# Every wait is for a condition, so this costs time only when a test fails. Emulation needs minutes.
PATIENCE = 600


def name(obj: Json) -> str:
    return obj["metadata"]["name"]


def is_ready(obj: Json) -> bool:
    return any((c["type"], c["status"]) == ("Ready", "True") for c in obj["status"].get("conditions", []))


def summary(placed: Json) -> Json:
    return json.loads(placed["metadata"]["annotations"]["debug-scheduler/summary"])


def result(placed: Json, key: str) -> Json:
    return json.loads(placed["metadata"]["annotations"][f"kube-scheduler-simulator.sigs.k8s.io/{key}"])


def until(check, what: str):
    """Poll slowly, to leave the processor to the nodes."""
    return wait_for(lambda: check() or time.sleep(1), what, PATIENCE)


class KindCluster(Client):
    def __init__(self, kubeconfig: Path, namespace: str) -> None:
        super().__init__(kubeconfig)
        self.namespace = namespace
        self.workers = self.list("Node", labelSelector="!node-role.kubernetes.io/control-plane")
        assert len(self.workers) >= 2, "these tests need two workers"
        self._deployment = f"Deployment/{RELEASE_NAMESPACE}/{RELEASE}"
        self._image = self.get(self._deployment)["spec"]["template"]["spec"]["containers"][0]["image"]

    def command(self, *words) -> str:
        return run(*words, env=environment(KUBECONFIG=str(self.kubeconfig)))

    def sleeper(self, pod_name: str, share: float = 0, **spec) -> Json:
        """A pod that asks for this share of a worker's memory. As process 1, its `sleep` ignores SIGTERM."""
        memory = int(share * int(parse_quantity(self.workers[0]["status"]["allocatable"]["memory"])))
        spec = {"terminationGracePeriodSeconds": 1} | spec
        made = pod(pod_name, namespace=self.namespace, memory=str(memory), **spec)
        made["spec"]["containers"][0] |= {"image": self._image, "command": ["sleep", "infinity"]}
        return made

    def running(self, target: Json) -> Json:
        return until(lambda: is_ready(found := self.get(target)) and found, f"{name(target)} to run")

    def run_pod(self, pod_name: str, share: float = 0, **spec) -> Json:
        return self.running(self.create(self.sleeper(pod_name, share, **spec)))

    def replicas(self) -> tuple[Json, Json]:
        """Wait until the scheduler has just two pods, both ready, and return the leader and the standby."""
        labels = self.get(self._deployment)["spec"]["selector"]["matchLabels"]
        selector = ",".join(f"{key}={value}" for key, value in labels.items())

        def settled():
            pods = self.list("Pod", RELEASE_NAMESPACE, labelSelector=selector)
            lease = self.get(f"Lease/{RELEASE_NAMESPACE}/{RELEASE}")
            holder = lease["spec"].get("holderIdentity", "").rpartition("_")[0]
            pods.sort(key=lambda each: name(each) != holder)
            well = all(is_ready(each) and "deletionTimestamp" not in each["metadata"] for each in pods)
            return well and len(pods) == 2 and name(pods[0]) == holder and tuple(pods)

        return until(settled, "a leader and a standby")
