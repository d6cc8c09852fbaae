"""Someone who asks `explain` about a cluster, and does what it prints."""

import json
import os
import subprocess
import uuid
from pathlib import Path

from debug_scheduler.sandbox.servers import find_servers
from e2e.harness.client import wait_for
from tests.builders.manifests import run
from tests.builders.objects import resource, scheduled_condition

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
SECRET = "hunter2"


def is_stuck(pod):
    condition = scheduled_condition(pod)
    return bool(condition) and condition["status"] == "False" and "deletionTimestamp" not in pod["metadata"]


def is_complete(workload):
    spec, status = workload["spec"], workload["status"]
    if workload["kind"] == "Job":
        return status.get("ready") == spec["parallelism"]
    if status.get("observedGeneration") != workload["metadata"]["generation"]:
        return False
    if workload["kind"] == "DaemonSet":
        wanted, counts = status["desiredNumberScheduled"], ["numberReady", "updatedNumberScheduled"]
    else:
        wanted, counts = spec["replicas"], ["replicas", "readyReplicas"]
        counts += ["updatedReplicas"] * (workload["kind"] != "ReplicaSet")
    return all(status.get(each, 0) == wanted for each in counts)


class User:
    def __init__(self, cluster, folder):
        self.cluster, self._folder = cluster, folder

    def shell(self, command, stdin=None, *, succeeds=True):
        tools = Path(find_servers().program("kubectl")).parent
        env = {
            "PATH": f"{tools}:{os.defpath}",
            "KUBECONFIG": str(self.cluster.kubeconfig),
            "HOME": str(self._folder),
            "TMPDIR": str(self._folder),
        }
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            input=stdin, env=env, cwd=self._folder, capture_output=True, text=True, timeout=90, check=False,
        )  # fmt: skip
        assert (done.returncode == 0) == succeeds, f"{command}\n{done.stderr}"
        assert SECRET not in command + done.stdout + done.stderr
        assert not list(self._folder.glob("tmp.*")), "a copy of the object was left behind"
        return done.stderr

    def stuck_pods(self, count=1, namespace="default", app=None):
        def found():
            pods = self.cluster.list("Pod", namespace, labelSelector=f"app={app}" if app else "")
            stuck = [each for each in pods if is_stuck(each)]
            return len(stuck) >= count and stuck

        return wait_for(found, f"{count} stuck pods")

    def explain(self, pod, from_snapshot=False):
        source = ["--kubeconfig", self.cluster.kubeconfig]
        if from_snapshot:
            run("snapshot", self._folder / "cluster.json", *source)
            source = ["-f", self._folder / "cluster.json"]
        name = f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
        answer = run("explain", name, *source, "-o", "json").stdout
        assert SECRET not in answer
        return json.loads(answer)

    def fix(self, saying, stuck=1, *, first=True, namespace="default", app=None, from_snapshot=False):
        """Carry out the fix that has these words. It must claim to place every stuck replica."""
        answer = self.explain(self.stuck_pods(stuck, namespace, app)[0], from_snapshot)
        fixes = answer["fixes"]
        offered = ["; ".join(each["changes"]) for each in fixes]
        matching = [n for n, text in enumerate(offered) if saying in text]
        assert matching and not (first and matching[0]), offered or json.dumps(answer, indent=1)
        fix = fixes[matching[0]]
        print(json.dumps({key: fix[key] for key in ("changes", "commands", "cautions")}, indent=1))
        assert fix["solved"] == fix["stuck"] == stuck
        for command in fix["commands"]:
            self.shell(command)
        for added in fix["addedNodes"]:
            self._add_nodes(added)
        return fix

    def _add_nodes(self, added):
        model = self.cluster.get(f"Node/{added['like']}")
        for _ in range(added["count"]):
            name = f"new-{uuid.uuid4().hex[:8]}"
            labels = model["metadata"]["labels"] | {HOSTNAME: name}
            labels |= {ZONE: added["zone"]} if added["zone"] else {}
            # A new node does not share its model's fate.
            taints = [
                each
                for each in model["spec"].get("taints", ())
                if not each["key"].startswith(("ToBeDeleted", "karpenter.sh/", "ebs.csi.aws.com/"))
            ]
            self.cluster.create(
                model | {"metadata": {"name": name, "labels": labels}, "spec": {"taints": taints}}
            )

    def sees_running(self, target="Pod/probe", timeout=60):
        """Wait for a pod to run; or for all of a workload's pods to be of its latest template, and ready."""

        def check(found):
            self._provision()
            return found["status"].get("phase") == "Running" if found["kind"] == "Pod" else is_complete(found)

        return self.cluster.wait_for(target, check, timeout)

    def _provision(self):
        """The sandbox has no provisioner. This makes a volume for each claim whose node has been chosen."""
        for claim in self.cluster.list("PersistentVolumeClaim"):
            metadata, spec = claim["metadata"], claim["spec"]
            name = f"pvc-{metadata['uid']}"
            is_asked = "volume.kubernetes.io/selected-node" in metadata.get("annotations", {})
            if is_asked and not spec.get("volumeName") and not self.cluster.find(f"PersistentVolume/{name}"):
                made = {
                    "storageClassName": spec["storageClassName"],
                    "capacity": spec["resources"]["requests"],
                    "accessModes": spec["accessModes"],
                    "csi": {"driver": "disk.csi.example", "volumeHandle": name},
                    "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
                }
                self.cluster.create(resource("v1", "PersistentVolume", name, spec=made))
