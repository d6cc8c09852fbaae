"""A template is unchanged just where the API server, given the file, would keep it as it is."""

import copy
import json

import pytest

from e2e.harness import node
from tests.builders.manifests import run, workload, write

PROBE = {"httpGet": {"port": 80}}
CONTAINER = {
    "name": "main",
    "image": "example",
    "env": [
        {"name": "EMPTY", "value": ""},
        {"name": "NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
    ],
    "ports": [{"containerPort": 80}],
    "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}},
    "readinessProbe": PROBE | {"initialDelaySeconds": 0},
    "livenessProbe": {"grpc": {"port": 81}},
    "lifecycle": {"preStop": PROBE},
    "volumeMounts": [{"name": "settings", "mountPath": "/etc/app", "readOnly": False}],
    "securityContext": {"runAsNonRoot": True},
}
SPEC = {
    "containers": [CONTAINER],
    "initContainers": [{"name": "proxy", "image": "proxy:1", "restartPolicy": "Always", "args": []}],
    "serviceAccountName": "app",
    "nodeSelector": {},
    "tolerations": [{"key": "k", "operator": "Exists"}],
    "volumes": [
        {"name": "settings", "configMap": {"name": "settings"}},
        {"name": "keys", "secret": {"secretName": "keys", "optional": False}},
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
        {"name": "logs", "hostPath": {"path": "/"}},
        {"name": "tmp", "emptyDir": {}},
        {"name": "memory", "emptyDir": {"medium": "Memory", "sizeLimit": "1024Mi"}},
    ],
}
EDITS = {
    "none": lambda template, main: None,
    "a default, spelt out": lambda template, main: main.update(imagePullPolicy="Always"),
    "env": lambda template, main: main["env"].append({"name": "NEW", "value": "1"}),
    "probe": lambda template, main: main["readinessProbe"].update(periodSeconds=5),
    "false": lambda template, main: main["securityContext"].update(allowPrivilegeEscalation=False),
    "checksum": lambda template, main: template["metadata"].update(annotations={"checksum/config": "abc"}),
    "sidecar": lambda template, main: template["spec"]["initContainers"][0].pop("restartPolicy"),
}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_live_and_in_a_snapshot(full_cluster, tmp_path, kind):
    cluster, original = full_cluster, workload(kind, "app", template=SPEC)
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "app"}}
    # Only a field that was applied goes when a file leaves it out.
    applied = copy.deepcopy(original)
    applied["metadata"]["annotations"] = {
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps(original)
    }
    stored = cluster.create_all([node("a"), account, applied])[-1]
    cluster.wait_for(stored, lambda _: cluster.list("Pod"))
    run("snapshot", "--kubeconfig", cluster.kubeconfig, tmp_path / "snapshot.json")
    for name, edit in EDITS.items():
        edited = copy.deepcopy(original)
        template = edited["spec"]["template"]
        edit(template, template["spec"]["containers"][0])
        kept = cluster.call("PUT", f"{cluster.path(edited)}?dryRun=All", edited)["spec"]["template"]
        is_same = kept == stored["spec"]["template"]
        assert is_same == (name in ("none", "a default, spelt out"))
        file = write(tmp_path / "edited.json", edited)
        for source in (["--kubeconfig", cluster.kubeconfig], ["-f", tmp_path / "snapshot.json"]):
            [rollout] = json.loads(run("simulate", *source, "-f", file, "--verdict").stdout)["rollouts"]
            assert (rollout["state"] == "unchanged") == is_same, (name, source)
