"""The workload page's data."""

from typing import NamedTuple

from aiohttp import web

from debug_scheduler.errors import UserError
from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.triage.answers import explain_workload
from debug_scheduler.model.kinds import Kind
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import finished, is_ready, node_of
from debug_scheduler.objects.store import Ref, key_of
from debug_scheduler.reports.triage import WorkloadExplanation
from debug_scheduler.web.backend import hide_environment
from debug_scheduler.workloads.names import find_workload


class PodRow(NamedTuple):
    name: str
    state: str
    node: str


class WorkloadView(NamedTuple):
    result: WorkloadExplanation
    pods: list[PodRow]  # Those without a node first.


def workload_view(evidence: Evidence, kind: Kind, namespace: str, name: str) -> WorkloadView:
    """Returns the page of what the user edits: for a ReplicaSet, its Deployment."""
    try:
        named = find_workload(evidence.store, kind, name, namespace, or_elsewhere=False)
    except UserError as error:
        raise web.HTTPNotFound(text=str(error)) from None
    ref = evidence.ownership.top(named)
    result, workload = explain_workload(evidence, ref), evidence.ownership.workload(ref)
    if result.pod:
        hide_environment(result.pod)
    rows = [
        PodRow(key_of(pod)[1], _state(evidence, pod), node_of(pod))
        for pod in (evidence.ownership.pods(workload) if workload else ())
    ]
    return WorkloadView(result, sorted(rows, key=lambda row: (bool(row.node), row.name)))


def _state(evidence: Evidence, pod: Manifest) -> str:
    if Ref.of(pod) in evidence.foreseen:
        return "Would be placed"
    if "deletionTimestamp" in pod["metadata"]:
        return "Terminating"
    if finished(pod):
        return str(pod["status"]["phase"])
    return "Ready" if is_ready(pod) else "Not ready" if node_of(pod) else "Pending"
