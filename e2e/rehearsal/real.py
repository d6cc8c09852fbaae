"""Carries scenarios out on a control plane, side by side, and judges them by their pods alone."""

import json
import time
from collections import defaultdict
from contextlib import suppress

from e2e.harness import ApiError, node
from e2e.harness.client import in_parallel
from e2e.rehearsal import storage
from e2e.rehearsal.scenarios import FINISHES, OWNER, ZONE
from e2e.rehearsal.tools import CommandFailed

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "Job")


def is_ready(pod):
    conditions = pod.get("status", {}).get("conditions", ())
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def _revision(spec):
    return next(each for each in spec["containers"] if each["name"] == "main")["env"][0]["value"]


def _pause(seconds):
    end = time.monotonic() + seconds
    yield
    while time.monotonic() < end:
        yield


class Stage:
    """`dead` is the set of nodes that the stand-in kubelets ignore."""

    def __init__(self, cluster, dead, tools):
        self.cluster, self._dead, self._tools = cluster, dead, tools
        self.errors = {}  # What kubectl or Helm said, by scenario.
        self._objects = defaultdict(list)

    def play(self, scripts, patience):
        """Each script yields while it waits. Returns the names of those that end before all is quiet."""
        running, state, since, is_nudged = dict(scripts), None, time.monotonic(), False
        while running and time.monotonic() - since < patience:
            if (now := self._look()) != state:
                state, since, is_nudged = now, time.monotonic(), False
            self._stand_in()
            ended = in_parallel(self._step, running.items())
            if any(ended) or self._tools.is_busy or self._awaits_a_timer(running):
                since = time.monotonic()
            running = {
                name: script for (name, script), end in zip(running.items(), ended, strict=True) if not end
            }
            if not is_nudged and time.monotonic() - since > patience / 3:
                self._nudge(running)
                is_nudged = True
            time.sleep(0.2)
        self._look()
        return scripts.keys() - running.keys() - self.errors.keys()

    def _step(self, named_script):
        """Returns whether the script has ended."""
        name, script = named_script
        try:
            return next(script, "ended") == "ended"
        except CommandFailed as error:
            self.errors[name] = str(error)
            return True

    def _stand_in(self):
        pods = [pod for (kind, _), found in self._objects.items() if kind == "Pod" for pod in found]
        with suppress(ApiError):  # An object has changed meanwhile, and the next look shows how.
            storage.serve(self.cluster, pods)
            for pod in pods:
                if FINISHES in pod["metadata"]["labels"] and is_ready(pod):
                    self.cluster.patch(pod, {"status": {"phase": "Succeeded", "conditions": None}}, "status")

    def _look(self):
        kinds = ("Pod", "Node", "PodDisruptionBudget", "ResourceQuota", "HorizontalPodAutoscaler", *WORKLOADS)
        self._objects = defaultdict(list)
        for kind, found in zip(kinds, in_parallel(self.cluster.list, kinds), strict=True):
            for each in found:
                metadata = each["metadata"]
                self._objects[kind, metadata.get("namespace") or metadata["labels"][OWNER]].append(each)
        return {
            (
                each["metadata"]["uid"],
                each["spec"].get("nodeName"),
                is_ready(each),
                "deletionTimestamp" in each["metadata"],
            )
            for (kind, _), found in self._objects.items()
            for each in found
            if kind == "Pod"
        }

    def _awaits_a_timer(self, namespaces):
        """A budget counts an evicted pod for two minutes, if a namesake was there before it looked again."""
        budgets = (each for name in namespaces for each in self._objects["PodDisruptionBudget", name])
        return any(each["status"].get("disruptedPods") for each in budgets)

    def _nudge(self, namespaces):
        """A controller that was refused often would wait minutes before it tried again."""
        for kind in ("ReplicaSet", "StatefulSet", "DaemonSet", "Job"):
            for each in self.cluster.list(kind):
                if each["metadata"]["namespace"] in namespaces:
                    self.cluster.patch(each, {"metadata": {"annotations": {"nudged": str(time.time())}}})

    def is_whole(self, scenario):
        """Every workload has just the pods that it wants, all ready and of its template."""
        nodes = {each["metadata"]["name"] for each in self._objects["Node", scenario.name]} - self._dead
        active = [
            pod for pod in self._objects["Pod", scenario.name] if "deletionTimestamp" not in pod["metadata"]
        ]
        least = max(
            (each["spec"]["minReplicas"] for each in self._objects["HorizontalPodAutoscaler", scenario.name]),
            default=0,
        )
        for workload in (each for kind in WORKLOADS for each in self._objects[kind, scenario.name]):
            spec, status = workload["spec"], workload["status"]
            if (
                spec.get("replicas", 0) < least
                or status.get("observedGeneration", 10**6) < workload["metadata"]["generation"]
            ):
                return False
            if spec.get("suspend") or status.get("completionTime"):
                continue
            if FINISHES in spec["template"]["metadata"]["labels"]:
                return False
            pods = [pod for pod in active if pod["metadata"]["labels"]["app"] == workload["metadata"]["name"]]
            pods = [pod for pod in pods if pod["status"]["phase"] != "Failed"]
            if workload["kind"] == "DaemonSet":
                pods = [pod for pod in pods if pod["spec"].get("nodeName") not in self._dead]
            partition = spec.get("updateStrategy", {}).get("rollingUpdate", {}).get("partition", 0)
            rolled = [
                p
                for p in pods
                if int(p["metadata"]["labels"].get("apps.kubernetes.io/pod-index", 0)) >= partition
            ]
            if (
                len(pods) != spec.get("replicas", spec.get("parallelism", len(nodes)))
                or not all(map(is_ready, pods))
                or any(_revision(pod["spec"]) != _revision(spec["template"]["spec"]) for pod in rolled)
            ):
                return False
        return True

    def setting_up(self, scenario):
        quotas = [each for each in scenario.objects if each["kind"] == "ResourceQuota"]
        yield from self._tools.release(scenario, quotas) if quotas else ()
        while len(self._objects["ResourceQuota", scenario.name]) < len(quotas) or not self._is_counted(
            scenario
        ):
            yield
        yield from self._tools.release(scenario, scenario.objects)
        yield from self._until_whole(scenario)
        for target, patch in scenario.patches:
            name = f"{target['kind']}/{target['metadata']['name']}"
            yield from self._tools.kubectl(scenario, "patch", name, "--patch", json.dumps(patch))
            yield from self._until_whole(scenario)
        while not self._is_counted(scenario):
            yield

    def _is_counted(self, scenario):
        pods = [pod for pod in self._objects["Pod", scenario.name] if pod["status"]["phase"] != "Succeeded"]
        for quota in self._objects["ResourceQuota", scenario.name]:
            if quota["status"].get("used", {}).keys() != quota["spec"]["hard"].keys():
                return False
        for budget in self._objects["PodDisruptionBudget", scenario.name]:
            own = [pod for pod in pods if pod["metadata"]["labels"]["app"] == budget["metadata"]["name"]]
            if budget["status"]["currentHealthy"] != len(own) or budget["status"]["expectedPods"] != len(own):
                return False
        return all(map(is_ready, pods))

    def changing(self, scenario):
        if scenario.applied:
            yield from self._tools.release(scenario, scenario.applied)
        for each in scenario.applied:
            if each["kind"] == "CronJob":
                yield from self._tools.kubectl(
                    scenario, "create", "job", "next", f"--from=cronjob/{each['metadata']['name']}"
                )
            elif each["kind"] == "Node":  # Its pods look well until the controller has seen the taint.
                yield from _pause(2)
        if scenario.outage:
            self._lose(scenario)
        elif scenario.kind == "upgrade":
            yield from self._upgrading(scenario)
        elif scenario.kind == "drain":
            yield from self._draining(scenario, scenario.drain)
        elif scenario.drain:
            yield from self._tools.kubectl(scenario, "drain", *scenario.drain, *["--force"] * scenario.force)
        yield from self._until_whole(scenario)

    def _until_whole(self, scenario):
        yield  # The latest look may be from before the latest step.
        while not self.is_whole(scenario):
            yield

    def _lose(self, scenario):
        """The node controller does the rest. It would take a minute to notice the silence itself."""
        self._dead.update(scenario.outage)
        unknown = {"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}
        for name in scenario.outage:
            self.cluster.patch(f"Node/{name}", {"status": {"conditions": [unknown]}}, "status")
        for pod in self._objects["Pod", scenario.name]:
            if pod["spec"].get("nodeName") in scenario.outage:
                self.cluster.patch(
                    pod, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "status"
                )

    def _draining(self, scenario, names):
        for name in names:
            self.cluster.patch(f"Node/{name}", {"spec": {"unschedulable": True}})
        yield
        while any(
            n["metadata"]["name"] in names and not n["spec"].get("taints")
            for n in self._objects["Node", scenario.name]
        ):
            yield
        while pods := self._on(scenario, names, daemons=False):
            for pod in pods:
                if "deletionTimestamp" not in pod["metadata"]:
                    self._evict(pod)
            yield

    def _on(self, scenario, names, *, daemons):
        pods = (pod for pod in self._objects["Pod", scenario.name] if pod["spec"].get("nodeName") in names)
        return [
            pod for pod in pods if (pod["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet") == daemons
        ]

    def _evict(self, pod):
        metadata = {key: pod["metadata"][key] for key in ("name", "namespace")}
        options = {"preconditions": {"uid": pod["metadata"]["uid"]}}
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": metadata,
            "deleteOptions": options,
        }
        try:
            self.cluster.call("POST", self.cluster.path(pod, "eviction"), eviction)
        except ApiError as error:
            if error.code not in (404, 409, 429):
                raise

    def _upgrading(self, scenario):
        surge = scenario.surge
        for model in scenario.nodes[:surge]:
            self._add_like(model)
        for index, name in enumerate(scenario.drain):
            yield from self._until_whole(scenario)
            yield from self._draining(scenario, [name])
            if surge:
                self.cluster.delete(f"Node/{name}")
                for pod in self._on(scenario, [name], daemons=True):  # Collecting them takes a minute.
                    self.cluster.delete(pod)
            yield from self._until_whole(scenario)
            if not surge:
                self.cluster.patch(f"Node/{name}", {"spec": {"unschedulable": False}})
                yield
                while any(each["spec"].get("taints") for each in self._objects["Node", scenario.name]):
                    yield
            elif index + surge < len(scenario.nodes):
                self._add_like(scenario.nodes[index + surge])

    def _add_like(self, model):
        labels = {key: model["metadata"]["labels"][key] for key in (OWNER, ZONE)}
        cpu = model["status"]["allocatable"]["cpu"]
        self.cluster.create(node(f"{model['metadata']['name']}-new", cpu=cpu, labels=labels))
