"""Kueue's objects, and groups of pods."""

from tests.builders.manifests import container, workload
from tests.builders.objects import pod, resource

KUEUE, QUEUE, GROUP = "kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/queue-name", "scheduling.x-k8s.io/pod-group"


def pod_group(name, minimum, namespace="default"):
    return resource("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, namespace, spec={"minMember": minimum})


def members(group, count, **spec):
    return [pod(f"{group}-{n}", labels={GROUP: group}, **{"cpu": "3"} | spec) for n in range(count)]


def flavor(name="usual", **spec):
    return resource(KUEUE, "ResourceFlavor", name, spec=spec)


def cluster_queue(name, cpu="4", flavor="usual", **spec):
    quotas = [{"name": flavor, "resources": [{"name": "cpu", "nominalQuota": cpu}]}]
    groups = [{"coveredResources": ["cpu"], "flavors": quotas}]
    return resource(
        KUEUE, "ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": groups} | spec
    )


def local_queue(namespace, target=None, name="main", **spec):
    return resource(KUEUE, "LocalQueue", name, namespace, spec={"clusterQueue": target or namespace} | spec)


def queued_job(namespace, name="train", *, pods=1, queue="main", **requests):
    template = {"containers": [container(requests=requests or {"cpu": "1"})]}
    made = workload("Job", name, template=template, suspend=True, parallelism=pods, completions=pods)
    made["metadata"] |= {"namespace": namespace, "labels": {QUEUE: queue}}
    return made


def queued_pod(namespace, name="train", *, queue="main", cpu="1", group=None, size=0):
    """As Kueue's webhook leaves it."""
    labels = {QUEUE: queue, "kueue.x-k8s.io/managed": "true"}
    labels |= {"kueue.x-k8s.io/pod-group-name": group} if group else {}
    notes = {"kueue.x-k8s.io/pod-group-total-count": str(size)} if group else None
    spec = {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}], "schedulerName": "default-scheduler"}
    made = pod(name, cpu=cpu, namespace=namespace, labels=labels, annotations=notes, **spec)
    made["metadata"]["finalizers"] = ["kueue.x-k8s.io/managed"]
    return made
