"""How far a StatefulSet has got. Its pods wait for one another."""

from __future__ import annotations

from typing import TYPE_CHECKING

from debug_scheduler.framework.objects import REVISION_HASH, Manifest
from debug_scheduler.model.words import counted
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import condition, created_at, is_active
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.progress import Progress

if TYPE_CHECKING:
    from debug_scheduler.workloads.stateful_set import StatefulSet

_PATIENCE_SECONDS = 600  # A database may take minutes to become ready.


def assess(stateful_set: StatefulSet, progress: Progress) -> None:
    progress.desired, ordinals = stateful_set.wanted, stateful_set.ordinals
    numbered = ((stateful_set.ordinal_of(pod), pod) for pod in progress.pods)
    pods = {ordinal: pod for ordinal, pod in numbered if ordinal is not None and ordinal in ordinals}
    first_gap = next((ordinal for ordinal in ordinals if ordinal not in pods), ordinals.start)
    unready = [
        pods[each] for each in range(ordinals.start, first_gap) if not progress.seen.is_ready(pods[each])
    ]
    if stateful_set.is_ordered and unready:
        _tell_of_wait(progress, unready[0], progress.desired - len(pods))
    else:
        progress.lacks(stateful_set, progress.desired, len(pods))
    _tell_of_update(stateful_set, progress)


def _tell_of_wait(progress: Progress, pod: Manifest, missing: int) -> None:
    name, until = View(pod).name, "ready" if is_active(pod) else "replaced"
    progress.facts.append(
        f"{counted(missing, 'later pod')} will not be created until {name} is {until}, "
        "as podManagementPolicy is OrderedReady."
    )
    since = condition(pod, "Ready").get("lastTransitionTime") or created_at(pod)
    age = progress.seen.age(since)
    is_told = progress.is_stuck(pod) or progress.seen.is_simulated(progress.workload)
    if not is_told and (age is None or age > _PATIENCE_SECONDS):
        text, step = f"they wait for {name} to be {until}", f"Read the logs and probes of {name}"
        progress.report(Finding("EarlierPodNotReady", text, step, since=since), missing)


def _tell_of_update(stateful_set: StatefulSet, progress: Progress) -> None:
    revision = stateful_set.update_revision
    old = [
        pod
        for pod in progress.active
        if revision and View(pod).labels.get(REVISION_HASH, revision) != revision
    ]
    if not old:
        return
    progress.facts.append(
        f"Update: {len(old):,} of {counted(len(progress.active), 'pod')} have an older template."
    )
    if stateful_set.updates_on_delete:
        progress.facts.append("Its strategy is OnDelete, so each keeps that until it is deleted.")
    elif stateful_set.partition:
        progress.facts.append(f"Ordinals below its partition, {stateful_set.partition}, are not updated.")
    elif stateful_set.is_ordered and (stuck := next((View(p).name for p in old if progress.is_stuck(p)), "")):
        progress.facts.append(f"{stuck} is one, and is not replaced until it is ready, or is deleted.")
        progress.next_steps[stuck] = (
            f"Delete {stuck}: it has an older template, and is not replaced while stuck"
        )
    else:
        progress.settle("progressing", "is rolling out")
