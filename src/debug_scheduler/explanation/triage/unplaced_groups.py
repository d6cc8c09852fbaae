"""What waits in a queue, and has neither pods nor an owner of a kind that is read."""

from collections.abc import Iterator

from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.groups import volcano_cause
from debug_scheduler.explanation.queues import queue_cause
from debug_scheduler.model import kinds
from debug_scheduler.objects.store import Ref, controller_of
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.other_owner import OtherOwner
from debug_scheduler.workloads.progress import Shortfall


def queued_without_pods(evidence: Evidence) -> Iterator[tuple[Ref, Shortfall]]:
    start = evidence.start
    for each in start.cluster.queues.workloads:
        owner = next(each.owners(), each.ref)
        if not (each.holder or each.is_finished or owner.kind == "Pod" or evidence.ownership.workload(owner)):
            pods = sum(pod_set.get("count", 1) for pod_set in each.spec["podSets"])
            yield owner, Shortfall(queue_cause(start, OtherOwner.at(owner), ()), pods)
    has_pods = {(key.namespace, key.name) for key in start.cluster.waiting_members}
    for group in map(View, evidence.store.all(kinds.VOLCANO_GROUP)):
        if (group.namespace, group.name) not in has_pods and (cause := volcano_cause(start, group.manifest)):
            yield controller_of(group.manifest) or group.ref, Shortfall(cause, group.spec.get("minMember", 1))
