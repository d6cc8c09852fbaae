"""Hooks, and the next runs of CronJobs. Each runs to its end before the next, and gives its room back."""

from collections.abc import Iterable

from debug_scheduler.objects.store import Ref
from debug_scheduler.simulator.run import Run
from debug_scheduler.workloads.job import JobController


def run_each(run: Run, refs: Iterable[Ref]) -> None:
    for ref in refs:
        controller = run.controller(ref)
        run.activate(controller)
        run.settle()
        while isinstance(controller, JobController) and (done := [p for p in controller.pods if p.is_ready]):
            for pod in done:
                controller.count_success()
                run.complete(pod)
            run.settle()
