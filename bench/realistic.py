"""Nodes and pods with the bulk of real ones: 10 to 20 KB each, with their managedFields."""

import hashlib
import random

from bench import workloads
from tests.builders.objects import Json

APPS, IMAGES, IMAGES_A_NODE = 50, 400, 50
_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _repository(number: int) -> str:
    return f"registry.example.com/team-{number % 20}/service-{number}"


def _image(number: int) -> Json:
    names = [f"{_repository(number)}@sha256:{_digest(str(number))}", f"{_repository(number)}:v1.{number}.0"]
    return {"names": names, "sizeBytes": (20 + number) << 20}


def _condition(kind: str, status: str) -> Json:
    times = dict.fromkeys(("lastHeartbeatTime", "lastTransitionTime"), "2025-01-01T00:00:00Z")
    return {
        "type": kind,
        "status": status,
        "reason": f"Kubelet{kind}",
        "message": f"{kind} is {status}",
    } | times


def worker(index: int) -> Json:
    made = workloads.worker(index)
    name, metadata, status = made["metadata"]["name"], made["metadata"], made["status"]
    metadata["labels"] |= {
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": f"standard-{workloads.cores_of(index)}",
        "topology.kubernetes.io/region": "region-1",
        **{f"cloud.example.com/trait-{i}": f"value-{index % (i + 2)}" for i in range(15)},
    }
    metadata["annotations"] = {f"cloud.example.com/setting-{i}": _digest(f"{name}/{i}") for i in range(6)}
    made["spec"]["providerID"] = f"example://region-1/{_digest(name)[:20]}"
    status["images"] = [_image(n) for n in random.Random(index).sample(range(IMAGES), IMAGES_A_NODE)]
    status["conditions"] = [*(_condition(kind, "False") for kind in _PRESSURES), _condition("Ready", "True")]
    status["addresses"] = [
        {"type": "InternalIP", "address": f"10.0.{index // 250}.{index % 250 + 1}"},
        {"type": "Hostname", "address": name},
    ]
    status["nodeInfo"] = {key: _digest(name + key)[:32] for key in ("machineID", "systemUUID", "bootID")}
    return made


def _container(name: str, image: int, requests: Json, settings: int) -> Json:
    probe = {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 10}
    return {
        "name": name,
        "image": _image(image)["names"][1],
        "args": [f"--option-{i}=value-{i}" for i in range(6)],
        "env": [
            {"name": f"SERVICE_SETTING_{i}", "value": _digest(f"{image}/{i}")[:40]} for i in range(settings)
        ],
        "resources": {"requests": requests},
        "livenessProbe": probe,
        "readinessProbe": probe,
        "volumeMounts": [{"name": f"config-{i}", "mountPath": f"/etc/service/{i}"} for i in range(3)],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }


def replica(name: str, app: int, rng: random.Random, namespace: str = "default", **spec) -> Json:
    """A service with a sidecar. Further keyword arguments go into the spec."""
    made = workloads.replica(name, "basic", rng, namespace=namespace)
    requests = made["spec"]["containers"][0]["resources"]["requests"]
    made["metadata"]["labels"] = {
        "app": f"app-{app}",
        "pod-template-hash": _digest(str(app))[:10],
        **{f"app.kubernetes.io/{key}": f"{key}-{app}" for key in ("name", "instance", "version", "part-of")},
    }
    made["metadata"]["annotations"] = {f"example.com/checksum-{i}": _digest(f"{app}/{i}") for i in range(4)}
    configuration = [{"name": f"config-{i}", "configMap": {"name": f"app-{app}-{i}"}} for i in range(3)]
    made["spec"] |= spec | {
        "containers": [
            _container("main", app, requests, settings=25),
            _container("proxy", IMAGES - 1, {"cpu": "50m", "memory": "64Mi"}, settings=12),
        ],
        "volumes": [*configuration, *spec.get("volumes", ())],
    }
    return made
