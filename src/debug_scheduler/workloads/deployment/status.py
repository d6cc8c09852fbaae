"""How far a Deployment and its rollout have got."""

from __future__ import annotations

from typing import TYPE_CHECKING

from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model.words import counted
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.refusals import refusal_in
from debug_scheduler.objects.states import condition, is_active
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.progress import Progress
from debug_scheduler.workloads.replica_set import ReplicaSet

if TYPE_CHECKING:
    from debug_scheduler.workloads.deployment import Deployment


def assess(deployment: Deployment, progress: Progress) -> None:
    ownership, progress.desired = progress.seen.ownership, deployment.wanted
    sets = [ReplicaSet(each.manifest) for each in ownership.children(deployment)]
    has_all_sets = sets and not ownership.own_pods(deployment)
    if has_all_sets:
        for each in sets:
            progress.lacks(each, each.wanted, sum(map(is_active, ownership.pods(each))))
    elif progress.active or not deployment.is_paused:
        progress.lacks(deployment, deployment.wanted, len(progress.active))

    new = deployment.current_among(sets)
    if new is None and not deployment.is_paused:  # A paused one gets no ReplicaSet for a new template.
        new = max(sets, key=lambda each: each.age, default=None)
    new_pods = list(filter(is_active, ownership.pods(new))) if new else []
    old = len(progress.active) - len(new_pods) if has_all_sets else 0
    leaving = sum(View(pod).is_terminating for pod in progress.pods)
    if deployment.is_paused:
        state = f"{len(new_pods):,} of {counted(progress.desired, 'pod')} have the current template"
        progress.settle("paused", f"is paused: {state}" if old or not progress.active else "is paused")
        progress.facts.append("No change to the template rolls out until kubectl rollout resume.")
        return
    if old:
        _tell_of_rollout(deployment, progress, new_pods, old)
    elif leaving and not progress.active and deployment.recreates:
        progress.facts.append(f"Its strategy is Recreate, so it waits for {counted(leaving, 'pod')} to end.")
    _check_progressing(progress, new_pods)


def _tell_of_rollout(deployment: Deployment, progress: Progress, new_pods: list[Manifest], old: int) -> None:
    desired, is_ready = progress.desired, progress.seen.is_ready
    ready, (surge, unavailable) = sum(map(is_ready, new_pods)), deployment.limits
    progress.settle("progressing", "is rolling out")
    progress.facts.append(
        f"Rollout: {counted(len(new_pods), 'new pod')} of {desired:,} ({ready:,} ready), and {old:,} old."
    )
    if deployment.recreates:
        return
    if ready < desired and sum(map(is_ready, progress.active)) <= desired - unavailable:
        progress.facts.append(
            f"maxSurge comes to {surge:,} and maxUnavailable to {unavailable:,}, so no more old pods stop "
            "until a new one is ready."
        )
    for finding, _, _ in progress.shortfalls:
        if finding.code == "QuotaExceeded" and not unavailable:
            finding.next_step += "; or set maxUnavailable: 1, so that an old pod frees its share first"


def _check_progressing(progress: Progress, new_pods: list[Manifest]) -> None:
    progressing = condition(progress.workload.manifest, "Progressing")
    since = progressing.get("lastTransitionTime", "")
    if progressing.get("reason") == "ReplicaSetCreateError":
        progress.shortfalls.clear()  # With no ReplicaSet, no pod has been tried.
        progress.report(refusal_in(progressing.get("message", ""), since), progress.desired)
    if progressing.get("reason") != "ProgressDeadlineExceeded":
        return
    progress.facts.append("It has passed its progress deadline. Kubernetes does not roll it back.")
    unready = [pod for pod in new_pods if not progress.seen.is_ready(pod)]
    if unready and not any(map(progress.is_stuck, unready)):
        step = f"Read the logs and probes of {View(unready[0]).name}, or kubectl rollout undo"
        stall = Finding("RolloutStalled", "its new pods do not become ready", step, since=since)
        progress.report(stall, len(unready), are_placed=True)
