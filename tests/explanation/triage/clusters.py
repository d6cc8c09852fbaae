"""Clusters as a snapshot would hold them, and ways to ask about them."""

import json

from tests.builders.manifests import node, pod, resource, run, workload

HOUR_AGO, NOW = "2026-01-01T11:00:00Z", "2026-01-01T12:00:00Z"
ZONE = "topology.kubernetes.io/zone"
RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
UNREADY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
REJECTED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/1 nodes"}


def snapshot(*objects, has_context=True, **header):
    """As if read from a cluster at NOW."""
    accounts = [resource("v1", "ServiceAccount", "default", "default")] if has_context else []
    items = []
    for each in (*objects, *accounts):
        stored = {"uid": each["metadata"]["name"], "resourceVersion": "7", "creationTimestamp": HOUR_AGO}
        items.append(each | {"metadata": stored | each["metadata"]})
    return {"apiVersion": "debug-scheduler/v1", "kind": "Snapshot", "takenAt": NOW, "items": items, **header}


def owned(child, owner):
    name = owner["metadata"]["name"]
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": name}
    return child | {"metadata": child["metadata"] | {"ownerReferences": [reference | {"controller": True}]}}


def replica(owner, suffix, on=None, status=None, labels=None, **spec):
    template = owner["spec"]["template"]
    spec = {"schedulerName": "default-scheduler"} | template["spec"] | spec | ({"nodeName": on} if on else {})
    labels = template["metadata"]["labels"] | (labels or {})
    made = pod(f"{owner['metadata']['name']}-{suffix}", labels=labels, **spec)
    default = RUNNING if on else {"phase": "Pending", "conditions": [REJECTED]}
    return owned(made, owner) | {"status": status or default}


def replica_set(deployment, revision, replicas, **status):
    metadata = {"annotations": {"deployment.kubernetes.io/revision": str(revision)}}
    spec = {key: deployment["spec"][key] for key in ("selector", "template")} | {"replicas": replicas}
    name = f"{deployment['metadata']['name']}-r{revision}"
    made = resource("apps/v1", "ReplicaSet", name, "default", meta=metadata, spec=spec)
    return owned(made | ({"status": status} if status else {}), deployment)


def cron_job(name, template=None, **spec):
    job = {"spec": workload("Job", name, template=template)["spec"]}
    return resource(
        "batch/v1", "CronJob", name, "default", spec={"schedule": "0 * * * *", "jobTemplate": job} | spec
    )


def quota(hard, used=None, **spec):
    made = resource("v1", "ResourceQuota", "compute", "default", spec={"hard": hard} | spec)
    return made | ({"status": {"hard": hard, "used": used}} if used else {})


def event(about, reason, message):
    name = about["metadata"]["name"]
    subject = {"kind": about["kind"], "namespace": "default", "name": name}
    fields = {"involvedObject": subject, "type": "Warning", "reason": reason, "message": message}
    return resource("v1", "Event", f"{name}.{reason}", "default", lastTimestamp=NOW, **fields)


def zoned(name, zone, **options):
    return node(name, labels={ZONE: zone}, **options)


def ask(objects, *arguments):
    return run("explain", *arguments, "-f", "-", stdin=json.dumps(objects))


def answer(objects, *arguments):
    return json.loads(ask(objects, *arguments, "-o", "json").stdout)


def rows(objects, *arguments):
    return [(each["name"], each["stage"], each["count"]) for each in answer(objects, *arguments)["findings"]]
