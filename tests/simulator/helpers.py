"""Running clusters to rehearse on. e2e/rehearsal compares the outcomes with the real controllers'."""

import json
from pathlib import Path

from debug_scheduler import simulate
from debug_scheduler.objects.store import Ref, clone
from tests.builders.manifests import node, resource, run, workload, write

SAMPLES = Path(__file__).parents[1] / "samples"
ZONE = "topology.kubernetes.io/zone"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def nodes(names="abc", **options):
    return [node(name, labels={ZONE: name, "pool": "main"}, **options) for name in names]


def running(*objects):
    """As a snapshot of a cluster in which they have come up."""
    items = []
    for each in map(clone, simulate(objects).snapshot):
        each["metadata"] |= {"resourceVersion": "7"}
        each["metadata"] |= {"creationTimestamp": "2026-01-01T00:00:00Z"}
        if each["kind"] == "Pod":
            each["metadata"].pop("annotations", None)
        if each["kind"] == "Pod" and each["spec"].get("nodeName"):
            each["status"] = clone(READY)
        items.append(each)
    account = resource(
        "v1", "ServiceAccount", "default", "default", meta={"uid": "u", "resourceVersion": "7"}
    )
    header = {"apiVersion": "debug-scheduler/v1", "kind": "Snapshot", "takenAt": "2026-01-01T00:00:00Z"}
    return header | {"items": [*items, account]}


def dumped(*objects, applied=()):
    """As `kubectl get -o yaml` shows them. Each of `applied` is the file that kubectl last applied."""
    dump = running(*objects)["items"]
    for file in applied:
        [live] = (each for each in dump if Ref.of(each) == Ref.of(file))
        live["metadata"].setdefault("annotations", {})[LAST_APPLIED] = json.dumps(file)
    return {"apiVersion": "v1", "kind": "List", "items": dump}


def items(snapshot, kind):
    return [each for each in snapshot["items"] if each["kind"] == kind]


def deployment(name="web", *, surge=1, unavailable=0, **spec):
    limits = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    return workload("Deployment", name, **{"replicas": 3, "strategy": limits} | spec)


def new_image(manifest):
    edited = clone(manifest)
    edited["spec"]["template"]["spec"]["containers"][0]["image"] = "example:2"
    return edited


def budget(app, name=None, **rule):
    spec = rule | {"selector": {"matchLabels": {"app": app}}}
    return resource("policy/v1", "PodDisruptionBudget", name or app, "default", spec=spec)


def quota(hard, **spec):
    return resource("v1", "ResourceQuota", "quota", "default", spec={"hard": hard} | spec)


def spread(app, key=ZONE):
    rule = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": {"app": app}}}]}


def causes(verdict):
    return [(each.name, each.stage, each.code) for each in verdict.problems]


def command(tmp_path, name, objects, *flags):
    return run(name, "-f", write(tmp_path / "in.json", *objects), *flags)


def reported(*arguments):
    """The exit code, and the verdict."""
    result = run("simulate", *arguments, "--verdict")
    return result.exit_code, json.loads(result.stdout)
