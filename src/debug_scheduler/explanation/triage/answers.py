"""The two answers: a triage of many workloads, and the explanation of one."""

from collections import defaultdict
from dataclasses import replace

from debug_scheduler.errors import UserError
from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.triage.spread import spread_of
from debug_scheduler.explanation.triage.stuck_pods import StuckPods, find_stuck_pods
from debug_scheduler.explanation.triage.unplaced_groups import queued_without_pods
from debug_scheduler.model import kinds
from debug_scheduler.model.selectors import EVERYTHING, Selector
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.words import counted, listed, sentence
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import finished, is_ready, node_of
from debug_scheduler.objects.store import Ref, key_of
from debug_scheduler.objects.values import suggestion
from debug_scheduler.objects.views import View
from debug_scheduler.reports.triage import (
    STAGES,
    Replicas,
    StuckGroup,
    Triage,
    WorkloadExplanation,
    WorkloadInfo,
    WorkloadState,
)
from debug_scheduler.workloads.other_owner import OtherOwner
from debug_scheduler.workloads.progress import Progress, Shortfall
from debug_scheduler.workloads.registry import type_named
from debug_scheduler.workloads.workload import Workload


def triage(evidence: Evidence, namespace: str = "", selector: Selector = EVERYTHING) -> Triage:
    """With no `namespace`, it covers them all. A workload is selected by its own labels or by its pods'."""
    _check_scope(evidence, namespace)

    def is_asked(its_namespace: str, *labels: dict[str, str]) -> bool:
        return namespace in ("", its_namespace) and any(map(selector.matches, labels))

    pods = [pod for pod in evidence.store.all(kinds.POD) if is_asked(key_of(pod)[0], View(pod).labels)]
    stuck, uncreated = find_stuck_pods(evidence, pods), _uncreated(evidence)
    assessed = [
        _assess(evidence, each, stuck, uncreated, in_depth=False)
        for each in evidence.ownership.top_workloads()
        if is_asked(each.namespace, *_labels(each))
    ]
    findings = [*stuck.findings, *(group for each in assessed for group in _groups(evidence, each))]
    findings += (  # Bare pods, and the pods of owners that are not among the objects.
        _group(evidence, ref, each)
        for ref, shortfalls in uncreated.items()
        for each in shortfalls
        if not evidence.ownership.workload(ref) and is_asked(ref.namespace, {})
    )
    evidence.sees(kinds.POD, namespace)
    if stuck.findings:
        evidence.sees(kinds.NODE)
    gaps = _gaps(evidence, namespace, needs_others=bool(stuck.findings))
    notes = []
    if stuck.unready:
        notes.append(f"{counted(stuck.unready, 'other pod')} not ready, and we see nothing that blocks them.")
    if foreseen := sum(Ref.of(pod) in evidence.foreseen for pod in pods) if evidence.foreseen else 0:
        notes.append(f"{counted(foreseen, 'pod')} from the files would be placed.")
    return Triage(
        namespace=namespace,
        selector=str(selector) if selector.requirements else "",
        verdict=_triage_verdict(findings, len(pods), namespace, selector)
        + _preemptions(evidence, pods)
        + _caveat(gaps)
        + _untried(assessed)
        + _schedulers(evidence, pods),
        pods=len(pods),
        findings=_worst_first(findings),
        unseen=list(map(str, gaps)),
        notes=notes,
    )


def explain_workload(evidence: Evidence, ref: Ref) -> WorkloadExplanation:
    workload = evidence.ownership.workload(ref) if type_named(ref.kind) else OtherOwner.at(ref)
    if workload is None:
        raise UserError(f"{ref} has no spec")
    stuck = find_stuck_pods(evidence, evidence.ownership.pods(workload))
    progress = _assess(evidence, workload, stuck, _uncreated(evidence), in_depth=True)
    findings = _worst_first([*stuck.findings, *_groups(evidence, progress)])
    has_run = [pod for pod in progress.pods if finished(pod) and Ref.of(pod) in evidence.foreseen]
    placed = [*filter(node_of, progress.active), *has_run]
    foreseen = sum(Ref.of(pod) in evidence.foreseen for pod in placed)
    ready = sum(is_ready(pod) and Ref.of(pod) not in evidence.foreseen for pod in placed)
    replicas = Replicas(
        desired=max(progress.desired, len(has_run)),
        created=len(progress.active) + len(has_run),
        placed=len(placed),
        ready=ready,
    )
    sees_pods = bool(progress.pods) or evidence.sees(kinds.POD, ref.namespace)
    state, summary = _standing(progress, findings, replicas, foreseen, sees_pods)
    gaps = _gaps(evidence, ref.namespace, needs_others=bool(stuck.findings))
    names = (each.pods[0] for each in findings if each.pods)
    first = evidence.store.get(kinds.POD, next(names, ""), ref.namespace)
    is_foreseen = evidence.is_simulated(workload) or (findings and not progress.pods and type_named(ref.kind))
    is_spread = not (findings or workload.ONE_PER_NODE) and workload.MAKES_PODS
    is_pinned = bool(workload.template.get("spec", {}).get("nodeName"))
    return WorkloadExplanation(
        workload=WorkloadInfo(kind=ref.kind, namespace=ref.namespace, name=ref.name),
        state=state,
        verdict=sentence(f"{ref} {summary}")
        + _preemptions(evidence, placed)
        + _caveat(gaps)
        + _untried([progress])
        + _schedulers(evidence, placed),
        replicas=replicas,
        facts=list(dict.fromkeys(progress.facts)),
        findings=findings,
        spread=spread_of(evidence, placed, is_pinned=is_pinned) if is_spread else None,
        idle_rules=evidence.idle_rules(list(filter(node_of, progress.active))) if is_spread else [],
        pod=evidence.explain(first) if first else None,
        unseen=list(map(str, gaps)),
        notes=["It has no status yet, so this is a prediction."]
        if is_foreseen and not evidence.is_observed(workload)
        else [],
    )


def _uncreated(evidence: Evidence) -> dict[Ref, list[Shortfall]]:
    """Returns the pods that the simulator did not create, by the workload that the user edits."""
    found = defaultdict(list)
    for ref, shortfall in queued_without_pods(evidence):
        found[ref].append(shortfall)
    for stall in evidence.stalls:
        workload = evidence.ownership.workload(stall.ref)
        is_ours = workload is None or evidence.is_simulated(workload)
        if is_ours and stall.cause and stall.count and stall.stage in ("refused", "waiting", "placed"):
            ref = evidence.ownership.top(workload.manifest) if workload else stall.ref
            found[ref].append(Shortfall(replace(stall.cause), stall.count, stall.stage == "placed"))
    return found


def _assess(
    evidence: Evidence,
    workload: Workload,
    stuck: StuckPods,
    uncreated: dict[Ref, list[Shortfall]],
    *,
    in_depth: bool,
) -> Progress:
    progress = Progress(evidence, workload, stuck.pods, in_depth=in_depth)
    progress.shortfalls += uncreated.get(workload.ref, ())
    progress.assess()
    return progress


def _groups(evidence: Evidence, progress: Progress) -> list[StuckGroup]:
    return [_group(evidence, progress.workload.ref, each) for each in progress.shortfalls]


def _group(evidence: Evidence, ref: Ref, shortfall: Shortfall) -> StuckGroup:
    finding = shortfall.finding
    return StuckGroup(
        namespace=ref.namespace,
        kind=ref.kind,
        name=ref.name,
        stage="placed" if shortfall.are_placed else "uncreated",
        count=shortfall.pods,
        code=finding.code,
        cause=finding.text,
        next_step=finding.next_step,
        command=finding.command,
        since=finding.since,
        age_seconds=evidence.age(finding.since),
        details=finding.details,
    )


def _labels(workload: Workload) -> list[dict[str, str]]:
    of_pods = [each.template.get("metadata", {}).get("labels", {}) for each in workload.pod_sets]
    return [workload.labels, *of_pods] if workload.labels or not of_pods else of_pods


def _preemptions(evidence: Evidence, pods: list[Manifest]) -> str:
    names = {"/".join(key_of(pod)) for pod in pods} if evidence.preemptions else set()
    victims = [victim for victim, preemptor in evidence.preemptions if preemptor in names]
    return f" To make room, {listed(victims)} would be preempted." if victims else ""


def _check_scope(evidence: Evidence, namespace: str) -> None:
    """An empty answer to a question that could not be asked would pass for good news."""
    store = evidence.store
    for gap in store.unseen:
        if gap.kind == "Pod" and (gap.namespace is None or namespace not in ("", gap.namespace)):
            raise UserError(f"cannot tell what is stuck: {gap.why}")
    is_knowable = not any(gap.kind == "Namespace" for gap in store.unseen)
    if namespace and is_knowable and not store.get(kinds.NAMESPACE, namespace):
        names = [key_of(each)[1] for each in store.all(kinds.NAMESPACE)]
        raise UserError(f"no namespace {namespace}{suggestion(namespace, names[:2000])}")


def _worst_first(findings: list[StuckGroup]) -> list[StuckGroup]:
    return sorted(findings, key=lambda f: (f.stage == "ended", -f.count, f.since or "9", f.namespace, f.name))


def _gaps(evidence: Evidence, namespace: str, *, needs_others: bool) -> list[Unseen]:
    """Other namespaces and the rest of the cluster matter only where there is a pod to explain."""
    store = evidence.store
    gaps = [
        gap
        for gap in store.unseen
        if needs_others or ((gap.kind == "Pod" or type_named(gap.kind)) and gap.namespace != namespace)
    ]
    return list(dict.fromkeys([*gaps, *evidence.gaps]))


def _caveat(gaps: list[Unseen]) -> str:
    if not gaps:
        return ""
    whats = [
        (kind.plural if (kind := kinds.BY_NAME.get(gap.kind)) else gap.kind)
        + (f" outside {gap.namespace}" if gap.namespace else "")
        for gap in sorted(gaps, key=lambda gap: gap.kind not in ("Pod", "Node"))
    ]
    return f" Could not see {listed(whats)}, so this may be incomplete."


def _untried(assessed: list[Progress]) -> str:
    count = sum(progress.untried for progress in assessed)
    return f" Not tried: {counted(count, 'replica')} that the files leave out." if count else ""


def _schedulers(evidence: Evidence, pods: list[Manifest]) -> str:
    """Pods from files are placed by the rules at hand, whichever scheduler they name."""
    names = {pod["spec"]["schedulerName"] for pod in pods if Ref.of(pod) in evidence.foreseen}
    others = sorted(names - {"default-scheduler", *evidence.scheduler.profiles}) if names else []
    return f" Not checked: whether the scheduler {listed(others)} runs, and by which rules." if others else ""


def _triage_verdict(findings: list[StuckGroup], pods: int, namespace: str, selector: Selector) -> str:
    scope = (f" in {namespace}" if namespace else "") + (f" with {selector}" if selector.requirements else "")
    if not findings:
        return (
            f"Nothing is stuck among {counted(pods, 'pod')}{scope}." if pods else f"There are no pods{scope}."
        )
    total = sum(each.count for each in findings)
    workloads = len({(each.namespace, each.kind, each.name) for each in findings})
    stages = f": {_by_stage(findings)}" if {each.stage for each in findings} != {"unscheduled"} else ""
    verb = "is" if total == 1 else "are"
    return f"{counted(total, 'pod')} of {counted(workloads, 'workload')}{scope} {verb} stuck{stages}."


def _by_stage(findings: list[StuckGroup]) -> str:
    totals = {stage: sum(each.count for each in findings if each.stage == stage) for stage in STAGES}
    return ", ".join(f"{count:,} {STAGES[stage]}" for stage, count in totals.items() if count)


def _standing(
    progress: Progress, findings: list[StuckGroup], replicas: Replicas, foreseen: int, sees_pods: bool
) -> tuple[WorkloadState, str]:
    of_all = f"of {counted(replicas.desired, 'pod')}"
    counts = (
        f"{replicas.placed:,} {of_all} would be placed" if foreseen else f"{replicas.ready:,} {of_all} ready"
    )
    if findings and not replicas.desired:
        return "stuck", "has no pods"
    if findings:
        return "stuck", f"is stuck: {counts}"
    if progress.state:
        return progress.state, progress.summary + (f": {counts}" if progress.state == "progressing" else "")
    if not replicas.desired:
        return "healthy", "wants no pods"
    if not sees_pods:
        return "unknown", "may have pods that could not be seen"
    if foreseen:
        return "fits", f"fits: {counts}"
    if replicas.ready >= replicas.desired:
        return "healthy", f"is healthy: {counts}"
    return "progressing", f"has {counts}, and we see nothing that blocks the rest"
