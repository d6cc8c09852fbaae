"""What goes on in a cluster while a backlog is drained. Each is a context manager with a thread."""

import contextlib
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from bench import realistic, workloads

_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"


@contextlib.contextmanager
def _in_background(work):
    """`work` gets an event that tells it to end. What it raises is raised here."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work, stop)
        try:
            yield
        finally:
            stop.set()
            running.result()


def replacing_nodes(cluster, nodes):
    """Five times a second a node leaves, and the one that left before it comes back."""

    def work(stop):
        rng = random.Random(0)
        while not stop.is_set():
            node = realistic.worker(rng.randrange(nodes))
            cluster.delete(node)
            stop.wait(0.2)
            cluster.create(node)

    return _in_background(work)


def provisioning(cluster):
    """Stands in for a CSI provisioner and the volume controller: binds each claim that is given a node."""

    def provision(claim):
        name, node = claim["metadata"]["name"], claim["metadata"]["annotations"][_SELECTED_NODE]
        volume, bound = workloads.bound_volume(name, 0)
        volume["spec"]["nodeAffinity"] = {"required": workloads.on_nodes(workloads.HOST, node)}
        volume["spec"]["claimRef"] = {"namespace": "default", "name": name, "uid": claim["metadata"]["uid"]}
        cluster.create(volume)
        cluster.patch(claim, {"metadata": bound["metadata"], "spec": {"volumeName": name}})

    def work(stop):
        version, jobs = cluster.call("GET", f"{_CLAIMS}?limit=1")["metadata"]["resourceVersion"], {}
        with ThreadPoolExecutor(6) as pool:
            while not stop.is_set():
                path = f"{_CLAIMS}?watch=1&timeoutSeconds=2&resourceVersion={version}"
                for line in cluster._request("GET", path, preload_content=False):
                    claim = json.loads(line)["object"]
                    metadata = claim["metadata"]
                    version = metadata["resourceVersion"]
                    if _SELECTED_NODE in metadata.get("annotations", ()) and metadata["uid"] not in jobs:
                        jobs[metadata["uid"]] = pool.submit(provision, claim)
        for job in jobs.values():
            job.result()

    return _in_background(work)
