"""What a pod, or a workload in a queue, waits for. The history keeps this ready for `waits` to add up."""

from typing import Literal, NamedTuple

from debug_scheduler.model.text import clip
from debug_scheduler.objects.queues import QUEUE_LABEL
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition, pending

# unrecorded: the recorder first saw the object later, and only the object's own timestamps tell of the wait.
State = Literal["untried", "gated", "refused", "nominated", "error", "queued", "unrecorded"]
_LONGEST_MESSAGE = 2000


class Waiting(NamedTuple):
    state: State
    message: str = ""  # The scheduler's message, or the name of the gates, the node or the queue.


def waiting_of(manifest: Manifest) -> Waiting | None:
    metadata, spec = manifest["metadata"], manifest.get("spec")
    if not isinstance(spec, dict):
        return None
    if manifest["kind"] != "Pod":
        queue = metadata.get("labels", {}).get(QUEUE_LABEL)
        return Waiting("queued", queue) if queue and spec.get("suspend") else None
    if not pending(manifest):
        return None
    if gates := spec.get("schedulingGates"):
        return Waiting("gated", ", ".join(each["name"] for each in gates))
    scheduled = condition(manifest, "PodScheduled")
    if node := manifest.get("status", {}).get("nominatedNodeName"):
        return Waiting("nominated", node)
    if scheduled.get("status") != "False" or scheduled.get("reason") == "SchedulingGated":
        return Waiting("untried")
    message = clip(scheduled.get("message", ""), _LONGEST_MESSAGE)
    return Waiting("error" if scheduled.get("reason") == "SchedulerError" else "refused", message)
