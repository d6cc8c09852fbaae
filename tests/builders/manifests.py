"""Manifests for the offline tests, beyond the end-to-end harness's."""

import json

from click.testing import CliRunner

from debug_scheduler.cli import main
from tests.builders.objects import node, pod, resource

__all__ = ["container", "names", "node", "pod", "resource", "run", "workload", "write"]

_VERSIONS = {"Job": "batch/v1"}


def container(name="main", **resources):
    return {"name": name, "image": "example", "resources": resources}


def workload(kind, name, *, cpu="1", template=None, **spec):
    """`template` adds to the pod's spec."""
    labels = {"app": name}
    pod_spec = {"containers": [container(requests={"cpu": cpu})]} | (template or {})
    spec["template"] = {"metadata": {"labels": labels}, "spec": pod_spec}
    if kind == "Job":
        pod_spec["restartPolicy"] = "Never"
    else:
        spec["selector"] = {"matchLabels": labels}
    return resource(_VERSIONS.get(kind, "apps/v1"), kind, name, "default", spec=spec)


def names(manifests):
    return [manifest["metadata"]["name"] for manifest in manifests]


def write(path, *objects):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)}))
    return str(path)


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, [str(each) for each in arguments], input=stdin, catch_exceptions=False)
