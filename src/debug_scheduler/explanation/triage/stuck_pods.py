"""Findings for the pods that exist."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.status import classify
from debug_scheduler.explanation.triage.grouping import grouped, own_names
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import (
    condition,
    created_at,
    finished,
    is_ready,
    is_reported_on,
    node_of,
    pending,
)
from debug_scheduler.objects.store import Ref, key_of
from debug_scheduler.reports.explanation import Explanation
from debug_scheduler.reports.triage import Stage, StuckGroup

_NAMED_PODS = 10


@dataclass
class StuckPods:
    findings: list[StuckGroup] = field(default_factory=list)
    pods: set[Ref] = field(default_factory=set)
    unready: int = 0  # Pods that are not ready, with nothing seen in their way.


def find_stuck_pods(evidence: Evidence, pods: list[Manifest]) -> StuckPods:
    result = StuckPods()
    merged: dict[tuple[object, ...], tuple[Finding, list[Manifest]]] = {}
    for cause, group in (*_without_nodes(evidence, pods), *_with_nodes(evidence, pods)):
        first = group[0]
        if cause is None:
            result.unready += len(group) if not finished(first) and not is_ready(first) else 0
            continue
        result.pods.update(map(Ref.of, group))
        owner, text = evidence.ownership.top(first), cause.text
        for name in _named(first, cause.text):
            text = text.replace(name, "")
        key = (owner[:2] if owner.kind == "Pod" else owner, _stage(first), cause.code, text)
        merged.setdefault(key, (cause, []))[1].extend(group)
    result.findings = [_finding(evidence, cause, group) for cause, group in merged.values()]
    return result


def _without_nodes(
    evidence: Evidence, pods: list[Manifest]
) -> Iterator[tuple[Finding | None, list[Manifest]]]:
    for group in grouped(evidence, filter(pending, pods)):
        explanation = evidence.explain(group[0], most_fixes=1)
        yield _root_cause(explanation), group


def _root_cause(explanation: Explanation) -> Finding | None:
    is_on_its_way = explanation.state == "fits" or (explanation.status and explanation.status.code)
    if explanation.root_cause or is_on_its_way:
        return explanation.root_cause.finding if explanation.root_cause else None
    # A pod without a node must never drop out of the list.
    text = explanation.verdict.removeprefix(f"{explanation.pod.namespace}/{explanation.pod.name} ")
    return Finding(code=explanation.state.capitalize(), text=text.removeprefix("is Pending: ").rstrip("."))


def _with_nodes(evidence: Evidence, pods: list[Manifest]) -> Iterable[tuple[Finding | None, list[Manifest]]]:
    """Their status tells, so the engine need not run."""
    for pod in pods:
        if (
            pending(pod)
            or Ref.of(pod) in evidence.foreseen
            or not (is_reported_on(pod) or evidence.events(pod))
        ):
            continue
        found = classify(pod, evidence.status)
        cause = found if found and found.text else None
        if cause and (step := evidence.controllers_step(pod)):
            cause = replace(cause, next_step=step, command="")
        if (cause or not is_ready(pod)) and not (finished(pod) and _is_remnant(evidence, pod)):
            yield cause, [pod]


def _is_remnant(evidence: Evidence, pod: Manifest) -> bool:
    """A pod that a node ended stays listed long after its workload has finished or made do without it."""
    maker = evidence.ownership.workload(evidence.ownership.parent(pod))
    return maker is not None and not maker.wanted and "deletionTimestamp" not in pod["metadata"]


def _stage(pod: Manifest) -> Stage:
    return "ended" if finished(pod) else "placed" if node_of(pod) else "unscheduled"


def _stuck_since(pod: Manifest) -> str:
    ready = condition(pod, "Ready")
    unready_since = ready.get("lastTransitionTime") if ready.get("status") == "False" else None
    return str(pod["metadata"].get("deletionTimestamp") or unready_since or created_at(pod))


def _named(pod: Manifest, text: str) -> list[str]:
    """Its own node or claims, where a text mentions them."""
    words = {word.strip(".,;:()") for word in text.split()}
    return [name for name in own_names(pod) if name in words]


def _finding(evidence: Evidence, cause: Finding, pods: list[Manifest]) -> StuckGroup:
    first = pods[0]
    owner, since = evidence.ownership.top(first), min(filter(None, map(_stuck_since, pods)), default="")
    named = _named(first, f"{cause.text} {cause.next_step}")
    is_example = any(name not in own_names(pod) for name in named for pod in pods)
    return StuckGroup(
        namespace=owner.namespace,
        kind=owner.kind,
        name=owner.name,
        stage=_stage(first),
        count=len(pods),
        code=cause.code,
        cause=f"for example, {cause.text}" if is_example else cause.text,
        next_step=cause.next_step,
        command=cause.command,
        since=since,
        age_seconds=evidence.age(since),
        pods=[key_of(pod)[1] for pod in pods[:_NAMED_PODS]],
    )
