"""One line in the log for each decision, with the fields that people filter by."""

import time

import msgspec
import structlog

from debug_scheduler.annotations.summary import count_nodes
from debug_scheduler.framework.decision import Decision, Outcome
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.records import Part
from debug_scheduler.model.text import clip
from debug_scheduler.objects.clock import seconds_of

log = structlog.get_logger(__name__)

_BEST_SCORES, _LONGEST_MESSAGE = 3, 2000


class _Metadata(Part, frozen=True):
    creation_timestamp: str | None = None


class _Dated(Part, frozen=True):
    metadata: _Metadata = _Metadata()


_decode = msgspec.json.Decoder(_Dated).decode


def log_decision(decision: Decision, attempts: int, queued_seconds: float) -> None:
    pod, trace = decision.pod, decision.trace
    nodes, reasons = count_nodes(trace)
    is_bound = decision.outcome is Outcome.SCHEDULED
    totals = () if trace.totals is None else trace.totals
    log.info(
        "Bound" if is_bound else "Cannot schedule",
        pod=str(pod),
        **{"node": decision.node} if is_bound else {"message": clip(decision.message, _LONGEST_MESSAGE)},
        outcome=decision.outcome.value,
        uid=pod.uid,
        owner=_owner_of(pod),
        wait_seconds=round(_waited(pod, queued_seconds), 3),
        attempts=attempts,
        feasible=nodes.feasible,
        reasons=dict(reasons),
        scores={trace.names[trace.scored[i]]: int(totals[i]) for i in trace.ranking(_BEST_SCORES)},
    )


def _owner_of(pod: Pod) -> str:
    """A ReplicaSet's name changes with every rollout, so its Deployment is named."""
    if pod.controller is None:
        return ""
    kind, name = pod.controller.kind, pod.controller.name
    ending = f"-{pod.labels.get('pod-template-hash')}"
    if kind == "ReplicaSet" and name.endswith(ending):
        return f"Deployment/{name.removesuffix(ending)}"
    return f"{kind}/{name}"


def _waited(pod: Pod, queued_seconds: float) -> float:
    """The queue's clock is exact, but starts again with each leader. A timestamp has only whole seconds."""
    created = seconds_of(_decode(pod.manifest).metadata.creation_timestamp) if pod.manifest else None
    return max(queued_seconds, time.time() - created - 1 if created else 0)
