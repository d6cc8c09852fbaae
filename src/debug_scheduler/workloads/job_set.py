"""A JobSet keeps several Jobs of each of its templates. They are all taken to run at once."""

from typing import Self

from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.workloads.pod_sets import PodSets, labelled
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.workload import PodSet

_NAME, _PART = "jobset.sigs.k8s.io/jobset-name", "jobset.sigs.k8s.io/replicatedjob-name"


class JobSet(PodSets):
    KIND, SHORT_NAME, CHILD = kinds.JOB_SET, "js", kinds.JOB

    @property
    def pod_sets(self) -> list[PodSet]:
        found = []
        for each in self.spec.get("replicatedJobs", ()):
            job = each["template"]["spec"]
            at_once = min(parallelism := job.get("parallelism", 1), job.get("completions", parallelism))
            template = labelled(job["template"], {_NAME: self.name, _PART: each["name"]})
            found.append(PodSet(template, each.get("replicas", 1) * at_once, name=each["name"]))
        return found

    @property
    def wanted(self) -> int:
        return 0 if self.status.get("terminalState") else super().wanted

    def set_of(self, labels: dict[str, str]) -> str:
        return labels.get(_PART, "")

    def forbidden_change(self, before: Self, features: Features) -> str:
        return "replicatedJobs" if self.changed_sets(before) and not before.spec.get("suspend") else ""

    def assess(self, progress: Progress) -> None:
        if state := self.status.get("terminalState"):
            progress.settle("finished", f"has {state.lower()}")
        else:
            super().assess(progress)


WORKLOAD = JobSet
