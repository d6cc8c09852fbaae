"""What cluster-autoscaler or Karpenter has said of a Pending pod, and what that means for waiting."""

import re
from typing import NamedTuple

from debug_scheduler.explanation.status.evidence import StatusEvidence, span
from debug_scheduler.explanation.status.shapes import Event, PodFacts, quoted

_PROVISION_SECONDS = 15 * 60  # After this, either autoscaler gives up on a node.
_FRUITLESS_NODES = 3


class ScaleUp(NamedTuple):
    said: str
    is_node_coming: bool
    meaning: str


def autoscaler_outlook(pod: PodFacts, evidence: StatusEvidence) -> ScaleUp | None:
    events = [event for event in evidence.events_of(pod.manifest) if _is_autoscalers(event)]
    if not events:
        return None
    # Times are in whole seconds, and within one a failure follows its attempt.
    event = max(reversed(events), key=lambda each: (each.time or 0, each.reason == "FailedScaleUp"))
    who = "Karpenter" if event.reason in ("Nominated", "FailedScheduling") else "cluster-autoscaler"
    said = f"{event.reason} from {who}{evidence.ago(event.time)}: {quoted(event.message)}"
    if event.reason == "FailedScaleUp":
        return ScaleUp(
            said, False, f"{who} tried to add a node and failed: check the cloud's quota and stock."
        )
    if event.reason in ("NotTriggerScaleUp", "FailedScheduling"):
        return ScaleUp(said, False, f"{who} will not add a node: {_refusal(event.message)}.")
    if event.reason == "Nominated" and not _new_nodes(event):
        return ScaleUp(said, False, f"{who} expects it to fit on a node that exists, and adds none.")
    if len({node for each in events for node in _new_nodes(each)}) >= _FRUITLESS_NODES:
        return ScaleUp(said, False, f"{who} keeps making nodes that it does not get: see how they differ.")
    if evidence.is_older(event.time, _PROVISION_SECONDS):
        return ScaleUp(
            said, False, f"{who} asked for a node over {span(_PROVISION_SECONDS)} ago, and none has taken it."
        )
    return ScaleUp(said, True, f"{who} is adding a node for it, which usually takes a few minutes.")


def _is_autoscalers(event: Event) -> bool:
    if event.reason in ("Nominated", "FailedScheduling"):
        return "karpenter" in event.reporter or event.message.startswith("Pod should schedule on")
    return event.reason in ("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp")


def _new_nodes(event: Event) -> list[str]:
    return re.findall(r"(?:nodeclaim|machine)/([\w.-]+)", event.message)


def _refusal(message: str) -> str:
    if re.search(r"max .*reached|exceed limits|limits? .*exceeded", message):
        return "a node group, pool or the cluster is at its limit, which you could raise"
    if "backoff" in message:
        return "a node group is backing off after a failed scale-up"
    return "no kind of node that it can make would suit the pod"
