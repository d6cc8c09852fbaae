"""A CronJob starts Jobs by the clock. A rehearsal plays those that it has started, and its next."""

from typing import Any

from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import sentence
from debug_scheduler.objects.events import last_seen
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import created_at, holds
from debug_scheduler.objects.store import clone, owned_by, stable_uid
from debug_scheduler.workloads.controller import Change, Controller, Simulator
from debug_scheduler.workloads.job import Job, JobController
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.workload import Workload

_SCHEDULE_FAULTS = ("UnparseableSchedule", "InvalidSchedule", "UnknownTimeZone")


class CronJob(Workload):
    KIND, SHORT_NAME, CHILD = kinds.CRON_JOB, "cj", kinds.JOB
    TEMPLATE_PATH = ("spec", "jobTemplate", "spec", "template")
    MAKES_PODS, HAS_SCALE, HAS_TEMPLATE_DIGEST = False, False, True
    STARTING_OVER = "This run is lost, and the next run creates the pod."

    @property
    def wanted(self) -> int:
        """How many pods its next Job would run at once."""
        return 0 if self.spec.get("suspend") else int(self.spec["jobTemplate"]["spec"].get("parallelism", 1))

    def fill_in(self) -> None:
        pass

    def fixed_fields(self) -> dict[str, Any]:
        return {}

    def next_job(self) -> Job:
        template = clone(self.spec["jobTemplate"])
        metadata = {"name": f"{self.name}-next", "namespace": self.namespace}
        metadata |= {"labels": template.get("metadata", {}).get("labels", {})}
        owned = metadata | {"ownerReferences": owned_by(self.manifest), "uid": stable_uid(self.uid, "next")}
        job = Job({"apiVersion": "batch/v1", "kind": "Job", "metadata": owned, "spec": template["spec"]})
        job.fill_in()
        return job

    def controller(self, simulator: Simulator, change: Change) -> Controller:
        return NextRunController(simulator, self, change)

    def is_outdated(self, pod: Pod, child: Workload | None) -> bool:
        return bool(child and child.template and child.template["spec"] != self.template["spec"])

    def assess(self, progress: Progress) -> None:
        children = (each.manifest for each in progress.seen.ownership.children(self))
        jobs = list(map(Job, sorted(children, key=created_at)))
        running = [job for job in jobs if not holds(job.manifest, "Complete") and not job.failure]
        for job in running:
            progress.desired += job.wanted
            job.assess_pods(progress)
        last = self.status.get("lastScheduleTime", "")
        when = f"last started a Job at {last}" if last else "has not started a Job yet"
        progress.facts.append(f"Its schedule is {self.spec['schedule']}, and it {when}.")
        if jobs and jobs[-1].failure:
            progress.facts.append(sentence(f"Its last Job failed: {jobs[-1].failure}"))
        if self.spec.get("suspend"):
            progress.settle("paused", "is suspended, so it starts no Jobs")
        elif running and self.spec.get("concurrencyPolicy") == "Forbid":
            progress.facts.append(
                f"concurrencyPolicy is Forbid, so no run starts until job/{running[0].name} ends "
                "or is deleted."
            )
        elif not running:
            progress.settle("healthy", "has no Job running")
            self._assess_next_run(progress, last)
        if progress.in_depth and not progress.seen.sees(kinds.JOB, self.namespace):
            progress.settle("unknown", "may have Jobs that could not be seen")

    def _assess_next_run(self, progress: Progress, last_run: str) -> None:
        seen = progress.seen
        recent = [event for event in seen.events(self.manifest) if last_seen(event) >= last_run]
        latest = {event.get("reason"): event.get("message", "") for event in recent}
        if "FailedCreate" in latest and (refusal := seen.reported_refusal(self)):
            progress.report(refusal, 1)
        elif faults := [latest[reason] for reason in _SCHEDULE_FAULTS if reason in latest]:
            progress.report(Finding("BadSchedule", faults[0], "Correct its schedule or timeZone"), 1)
        elif progress.in_depth:
            progress.facts += [
                sentence(latest[r]) for r in ("MissSchedule", "TooManyMissedTimes") if r in latest
            ]
            if refusal := seen.foreseen_refusal(self, self.wanted):
                progress.facts.append("The pods of its next run would be refused.")
                progress.report(refusal, self.wanted)


class NextRunController(JobController):
    """Creates the next Job, and then acts as that Job's controller."""

    def __init__(self, simulator: Simulator, cron_job: CronJob, change: Change) -> None:
        super().__init__(simulator, cron_job.next_job(), change)
        self.ref, self._has_job = cron_job.ref, False

    def sync(self) -> bool:
        self._has_job = self._has_job or self.simulator.create(self, self.job.manifest, 1)
        return self._has_job and super().sync()


WORKLOAD = CronJob
