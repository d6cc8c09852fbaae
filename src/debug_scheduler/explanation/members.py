"""Explains a pod. One that waits with its group, or for Kueue, is explained together with the rest."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from debug_scheduler.annotations.keys import REPLAYED
from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.explanation.fixes.trying import Fellows
from debug_scheduler.explanation.groups import Standing, manifests_of, own_cause, standing_of
from debug_scheduler.explanation.inquiry import explain_alone
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.queues import gated_pod_cause, is_gated_by_kueue
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import listed, sentence
from debug_scheduler.objects.findings import Finding
from debug_scheduler.reports.explanation import Explanation, Preemption, RootCause, Status, Waiting
from debug_scheduler.simulator.start import Start

_NO_SCHEDULER = ("NoScheduler", "SchedulerDown")
_PASSING = ("WaitsForQuota", "BehindInQueue")


def explain(scheduler: Scheduler, pod: Pod, *, start: Start | None = None, **options: Any) -> Explanation:
    """`options` are those of `explain_alone`."""
    result = _with_its_group(scheduler, pod, start, **options)
    if REPLAYED in pod.annotations:
        result.basis = "reconstruction"
        result.basis_text = "A reconstruction by `replay`, which may differ from what happened."
    return result


def _with_its_group(scheduler: Scheduler, pod: Pod, start: Start | None, **options: Any) -> Explanation:
    start = start or Start.without_manifests(scheduler)
    is_waiting = bool(pod.manifest) and not (pod.node_name or pod.terminating or pod.finished)
    if not is_waiting or pod.uid in scheduler.cluster.pods or not (pod.group or pod.spec.gates):
        return explain_alone(scheduler, pod, start=start, **options)
    probe = Probe(scheduler, pod, without=(), call_extenders=False, seed=0)
    is_queued = is_gated_by_kueue(probe.manifest())
    standing = None if pod.spec.gates or not scheduler.cluster.nodes else standing_of(probe, start)
    if not (is_queued or standing):
        return explain_alone(scheduler, pod, start=start, **options)
    brief: dict[str, Any] = {**options, "most_fixes": 0}
    result = explain_alone(scheduler, pod, start=start, **brief)
    if standing is None:
        return _held_by(result, pod, gated_pod_cause(start, probe.manifest()))
    if result.status and result.status.code in _NO_SCHEDULER:
        result.status.details.append(sentence(f"Besides, {standing.text}"))
    elif cause := own_cause(standing, start):
        result.state = "pending"
        _held_by(result, pod, cause)
    elif standing.evicts:
        result.state, result.root_cause, result.ranking, result.fixes = "preempting", None, None, []
        result.verdict = (
            f"{pod} is Pending: {standing.text}. The rest get room from {listed(standing.evicts)}."
        )
    elif stopper := standing.stopper:
        result = _through(scheduler, stopper, standing, result, start=start, **options)
    else:
        result.verdict += sentence(f" Its group can be placed as a whole: {standing.text}")
    result.group = standing.info()
    return result


def _held_by(result: Explanation, pod: Pod, cause: Finding) -> Explanation:
    """Where the pod itself would fit is beside the point."""
    result.root_cause, result.verdict = RootCause.of(cause), sentence(f"{pod} is Pending: {cause.text}")
    result.node, result.fixes, result.status = (
        "",
        [],
        Status(details=cause.details) if cause.details else None,
    )
    result.basis, result.basis_text = (
        "reconstruction",
        "A reconstruction, from the objects of its group or queue.",
    )
    result.ranking = result.filtering = result.focus = result.preemption = result.autoscaler = None
    result.waiting = (
        Waiting(can_help=True, text="Yes, once its turn comes.") if cause.code in _PASSING else None
    )
    return result


def _through(
    scheduler: Scheduler, stopper: Pod, standing: Standing, own: Explanation, **options: Any
) -> Explanation:
    """The cause and the fixes are those of the first member that finds no node after the others."""
    trial = standing.trial
    members: Sequence[Pod] = [each for each in trial.members if each.uid != stopper.uid]
    fellows = Fellows(manifests_of(members), trial.lacking, [each.uid for each in standing.fitted])
    asked = replace(stopper, spec=replace(stopper.spec, may_preempt=False))
    options.update(trace=None, nodes=())
    with scheduler.cluster.supposing(placed=standing.fitted):
        result = explain_alone(scheduler, asked, fellows=fellows, **options)
    cause = result.root_cause or RootCause(code="GroupWaits", text=trial.failures[0].message)
    cause.text = f"{standing.text}. For the next one, {cause.text}"
    result.pod, result.record, result.history, result.answers = own.pod, own.record, own.history, own.answers
    result.state, result.node, result.root_cause = "pending", "", cause
    result.verdict = sentence(f"{own.pod.namespace}/{own.pod.name} is Pending: {cause.text}")
    result.preemption = Preemption(basis="reconstruction", text="Evictions would not place the whole group.")
    if standing.holding:
        result.status = result.status or Status()
        result.status.details += standing.holding
    return result
