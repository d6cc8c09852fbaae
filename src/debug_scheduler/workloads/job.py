"""A Job runs pods until enough have succeeded. Its template cannot change."""

from typing import Self

from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model import kinds
from debug_scheduler.model.words import counted
from debug_scheduler.objects.states import condition, holds, node_of
from debug_scheduler.objects.store import clone
from debug_scheduler.objects.templates import compare_templates
from debug_scheduler.workloads.controller import Change, Controller, Simulator
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.replicas import ReplicaController
from debug_scheduler.workloads.workload import Workload

_QUEUE = "kueue.x-k8s.io/queue-name"
_OWN_CONTROLLER = "kubernetes.io/job-controller"
_ENDINGS = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")
_LABEL_PREFIXES = ("", "batch.kubernetes.io/")


class Job(Workload):
    KIND, SHORT_NAME, HAS_SCALE = kinds.JOB, "job", False
    STARTING_OVER = "The Job starts over: its running pods are ended, and its finished work is done again."

    @property
    def wanted(self) -> int:
        spec, succeeded = self.spec, self.status.get("succeeded", 0)
        if spec.get("suspend") or any(holds(self.manifest, each) for each in _ENDINGS):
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

    def fill_in(self, before: Self | None) -> None:
        if "parallelism" not in self.spec:
            self.manifest["spec"] = {"completions": 1, "parallelism": 1} | self.spec

    def forbidden_change(self, before: Self) -> str:
        """The API server adds labels to a Job's template, so only the pod's spec is compared."""
        old, new = (
            job.manifest | {"spec": {"template": {"spec": job.template["spec"]}}} for job in (before, self)
        )
        is_refused = not before.spec.get("suspend") and compare_templates(old, new) == "different"
        return "template" if is_refused else ""

    def controller(self, simulator: Simulator, change: Change) -> Controller:
        controller = ReplicaController(simulator, self, change)
        controller.waits_for_terminating = self.spec.get("podReplacementPolicy") == "Failed"
        return controller

    @property
    def reported_pods(self) -> int | None:
        return self.reported("active")

    def assess(self, progress: Progress) -> None:
        progress.desired = self.wanted
        if holds(self.manifest, "Complete"):
            progress.settle("finished", "has completed")
        elif self.failure:
            progress.settle("finished", f"has failed: {self.failure}")
        elif not self.spec.get("suspend"):
            self.assess_pods(progress)
        else:
            progress.settle("paused", "is suspended, so it has no pods")
            progress.facts.append(
                f"Kueue resumes it once the queue {queue} admits it; its Workload says when."
                if (queue := self.labels.get(_QUEUE))
                else "It starts once spec.suspend is false."
            )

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
                "alone, the rest follow. If they need one another, those placed hold their room for nothing."
            )

    def as_created_anew(self) -> Manifest:
        made = clone(self.manifest)
        spec = made["spec"]
        if not spec.get("manualSelector") and spec.pop("selector", None):
            for holder in (made, spec["template"]):
                for prefix in _LABEL_PREFIXES:
                    holder.get("metadata", {}).get("labels", {}).pop(f"{prefix}controller-uid", None)
        return made


WORKLOAD = Job
