"""A Job runs pods until enough have succeeded. Its template cannot change."""

from typing import Any, Self

from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.words import counted
from debug_scheduler.objects.schema import scrubbed
from debug_scheduler.objects.states import condition, holds, node_of
from debug_scheduler.objects.store import changed, clone, is_from_cluster
from debug_scheduler.objects.templates import compare_templates
from debug_scheduler.workloads.controller import Change, Controller, Simulator, TrackedPod
from debug_scheduler.workloads.job_failures import failure_after
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.replicas import ReplicaController
from debug_scheduler.workloads.workload import PodSet, Workload

_OWN_CONTROLLER = "kubernetes.io/job-controller"
_ENDINGS = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")
_FIXED = ("backoffLimitPerIndex", "podFailurePolicy", "successPolicy")  # Older snapshots leave these out.
_RULES_FOR_NODES = ("nodeSelector", "schedulingGates", "tolerations")
_LABEL_PREFIXES = ("", "batch.kubernetes.io/")


class Job(Workload):
    KIND, SHORT_NAME, HAS_SCALE, HAS_TEMPLATE_DIGEST = kinds.JOB, "job", False, True
    STARTING_OVER = "The Job starts over: its running pods are ended, and its finished work is done again."

    @property
    def wanted(self) -> int:
        return 0 if self.is_held else self._at_once

    @property
    def pod_sets(self) -> list[PodSet]:
        return [PodSet(self.template, self._at_once)] if self.template else []

    def gang_size(self, features: Features) -> int:
        """Returns the minimum of the PodGroup that its controller makes, or 0 if it makes no gang."""
        spec = self.spec
        if (
            not (features.has_pod_groups and features.jobs_make_groups)
            or "schedulingGroup" in self.template["spec"]
        ):
            return 0
        if features.jobs_ask_for_gangs:
            gang = spec.get("scheduling", {}).get("schedulingPolicy", {}).get("gang")
            return 0 if gang is None else int(gang.get("minCount") or spec["parallelism"])
        is_indexed = spec.get("completionMode") == "Indexed"
        return (
            int(spec["parallelism"]) if is_indexed and spec.get("completions") == spec["parallelism"] else 0
        )

    @property
    def _at_once(self) -> int:
        spec, succeeded = self.spec, self.status.get("succeeded", 0)
        if any(holds(self.manifest, each) for each in _ENDINGS):
            return 0
        parallelism = int(spec.get("parallelism", 1))
        if "completions" not in spec:
            return 0 if succeeded else parallelism
        return int(max(0, min(parallelism, spec["completions"] - succeeded)))

    @property
    def failure(self) -> str | None:
        failed = condition(self.manifest, "Failed")
        return str(failed.get("message") or failed.get("reason")) if failed.get("status") == "True" else None

    def replica(self, index: int) -> Manifest:
        pod = super().replica(index)
        labels = pod["metadata"]["labels"]
        for prefix in () if self.spec.get("manualSelector") else _LABEL_PREFIXES:
            labels |= {f"{prefix}job-name": self.name, f"{prefix}controller-uid": self.uid}
        if self.spec.get("completionMode") == "Indexed":
            labels["batch.kubernetes.io/job-completion-index"] = str(index)
        return pod

    def fill_in(self) -> None:
        if "parallelism" not in self.spec:
            self.manifest["spec"] = {"completions": 1, "parallelism": 1} | self.spec

    def fixed_fields(self) -> dict[str, Any]:
        spec, is_indexed = self.spec, self.spec.get("completionMode") == "Indexed"
        return {"completionMode": is_indexed, "managedBy": spec.get("managedBy", _OWN_CONTROLLER)}

    def forbidden_change(self, before: Self, features: Features) -> str:
        spec, old = self.spec, before.spec
        is_elastic = (
            spec.get("completionMode") == "Indexed" and spec.get("completions") == spec["parallelism"]
        )
        compared = [*["completions"] * (not is_elastic), *["selector"] * ("selector" in spec)]
        if "backoffLimit" in old or not is_from_cluster(before.manifest):
            compared += _FIXED
        differing = (name for name in compared if _plain(spec.get(name)) != _plain(old.get(name)))
        has_new_template = compare_templates(before.manifest, self.manifest) == "different"
        return (
            super().forbidden_change(before, features)
            or next(differing, "")
            or "template" * (has_new_template and not self._may_change_template(before, features))
        )

    def _may_change_template(self, before: Self, features: Features) -> bool:
        """While a Job is suspended, a queue may change where its pods go."""
        resizes = features.suspended_jobs_may_be_resized
        if not before.spec.get("suspend") or before.status.get("active" if resizes else "startTime"):
            return False

        def rest(job: Job) -> Manifest:
            spec = clone(scrubbed(job.template | {"kind": "Pod"})["spec"])
            spec["affinity"] = {k: v for k, v in spec.get("affinity", {}).items() if k != "nodeAffinity"}
            for container in (*spec["containers"], *spec.get("initContainers", ())) if resizes else ():
                container.pop("resources", None)
            kept = {field: value for field, value in spec.items() if field not in _RULES_FOR_NODES}
            return {"metadata": {}, "spec": {"template": {"spec": kept}}}

        return compare_templates(rest(before), rest(self)) == "same"

    def controller(self, simulator: Simulator, change: Change) -> Controller:
        return JobController(simulator, self, change)

    @property
    def reported_pods(self) -> int | None:
        return self.reported("active")

    def assess(self, progress: Progress) -> None:
        progress.desired = self.wanted
        if holds(self.manifest, "Complete"):
            progress.settle("finished", "has completed")
        elif self.failure:
            progress.settle("finished", f"has failed: {self.failure}")
        elif not self.is_held:
            self.assess_pods(progress)
        else:
            progress.suspended()

    def assess_pods(self, progress: Progress) -> None:
        status, manager = self.status, self.spec.get("managedBy", _OWN_CONTROLLER)
        if manager != _OWN_CONTROLLER:
            progress.facts.append(f"{manager} manages {self.name}, and may run its pods elsewhere.")
            return
        pods = progress.seen.ownership.pods(self)
        # A pod that has just succeeded is not in the Job's status yet.
        phases = [pod.get("status", {}).get("phase") for pod in pods]
        uncounted = max(0, phases.count("Succeeded") - status.get("succeeded", 0))
        found = len(phases) - phases.count("Succeeded") - phases.count("Failed") + uncounted
        failed = max(status.get("failed", 0), phases.count("Failed"))
        excuse = f"{counted(failed, 'pod')} failed, and it waits longer after each failure." if failed else ""
        progress.lacks(self, self.wanted, found, excuse)
        waiting = sum(progress.is_stuck(pod) and not node_of(pod) for pod in pods)
        running = sum(
            bool(node_of(pod)) and phase in ("Pending", "Running")
            for pod, phase in zip(pods, phases, strict=True)
        )
        if waiting and running:
            progress.facts.append(
                f"Only {running:,} of {counted(running + waiting, 'pod')} fit at once. If each can finish "
                "alone, the rest follow. If they need one another, "
                "the placed pods hold their room and do no work."
            )

    def as_created_anew(self) -> Manifest:
        made = clone(self.manifest)
        spec = made["spec"]
        if not spec.get("manualSelector") and spec.pop("selector", None):
            for holder in (made, spec["template"]):
                for prefix in _LABEL_PREFIXES:
                    holder.get("metadata", {}).get("labels", {}).pop(f"{prefix}controller-uid", None)
        return made


def _plain(value: Any) -> Any:
    """The API server gives each condition of a podFailurePolicy the status True."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if (key, item) != ("status", "True")}
    return list(map(_plain, value)) if isinstance(value, list) else value


class JobController(ReplicaController):
    def __init__(self, simulator: Simulator, job: Job, change: Change) -> None:
        super().__init__(simulator, job, change)
        self.job, self._lost = job, 0
        self.waits_for_terminating = (
            job.spec.get("podReplacementPolicy") == "Failed" or "podFailurePolicy" in job.spec
        )

    def create(self, pod: Manifest, missing: int = 1) -> TrackedPod | None:
        store, job = self.simulator.store, self.job
        if size := job.gang_size(store.features):
            earlier = (each.spec.get("schedulingGroup") for each in self.pods)
            group = pod["spec"]["schedulingGroup"] = next(filter(None, earlier), {"podGroupName": job.name})
            if not store.get(kinds.POD_GROUP, group["podGroupName"], job.namespace):
                metadata = {"name": group["podGroupName"], "namespace": job.namespace}
                made = {"apiVersion": kinds.POD_GROUP.api_version, "kind": "PodGroup", "metadata": metadata}
                self.simulator.create(
                    self, made | {"spec": {"schedulingPolicy": {"gang": {"minCount": size}}}}, 1
                )
        return super().create(pod, missing)

    @property
    def is_limit_unknown(self) -> bool:
        """An API server gives every Job a backoffLimit, which older snapshots leave out."""
        is_left_out = "backoffLimit" not in self.job.spec and is_from_cluster(self.job.manifest)
        return is_left_out and self._lost > 0 and self.failure is None

    def count_loss(self) -> None:
        self._lost += 1
        if self.failure is None:
            self.failure = failure_after(self.job.spec, self.job.status.get("failed", 0), self._lost)
        if self.failure:
            self._replicas.wanted = 0

    def count_success(self) -> None:
        """Only its first pods are played, so once those have succeeded the Job has too."""
        self._replicas.wanted -= 1
        store = self.simulator.store
        if not self._replicas.wanted and (stored := store.find(self.job.manifest)):
            store.put(changed(stored, status={"succeeded": self.job.spec.get("completions", 1)}))


WORKLOAD = Job
