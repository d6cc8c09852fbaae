"""What cluster-autoscaler or Karpenter has said of a Pending pod, and what became of its node."""

import re
from typing import NamedTuple

import msgspec

from debug_scheduler.explanation.status.evidence import StatusEvidence, span
from debug_scheduler.explanation.status.shapes import Event, PodFacts, quoted
from debug_scheduler.framework.device_plugins import fault_among
from debug_scheduler.framework.node_rules import NodeRules
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.node import decode_node
from debug_scheduler.model.quantity import nanos
from debug_scheduler.model.well_known import ACCELERATOR_LABELS, is_accelerator
from debug_scheduler.model.words import listed
from debug_scheduler.objects.clock import seconds_of
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import created_at, node_of
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.supply.claims import PROVISION_SECONDS, claim_trouble

_FRUITLESS_NODES = 3
_AT_A_LIMIT = re.compile(
    r"max .*reached|exceed limits|limits? .*(exceeded|exhausted)|exceeded quota|exceeds limit"
)


class ScaleUp(NamedTuple):
    said: str
    meaning: str
    is_node_coming: bool = False
    is_refusal: bool = False
    step: str = ""
    cause: Finding | None = None  # What went wrong with the node.
    is_about_size: bool = False


def autoscaler_outlook(pod: PodFacts, evidence: StatusEvidence) -> ScaleUp | None:
    events = [event for event in evidence.events_of(pod.manifest) if _is_autoscalers(event)]
    if not events:
        return None
    # Times are in whole seconds, and within one a failure follows its attempt.
    event = max(reversed(events), key=lambda each: (each.time or 0, each.reason == "FailedScaleUp"))
    who = "Karpenter" if event.reason in ("Nominated", "FailedScheduling") else "cluster-autoscaler"
    said = f"{event.reason} from {who}{evidence.ago(event.time)}: {quoted(event.message)}"
    claims = [name for each in reversed(events) for name in _new_nodes(each)]
    is_refusal = event.reason in ("NotTriggerScaleUp", "FailedScheduling")
    failure = _without_driver(pod, evidence) or _failed_claim(claims[:2] * (not is_refusal), evidence)
    if failure and failure.code == "NodeLate":
        meaning = "Most machines join within a few minutes, though bare-metal machines can take longer."
        return ScaleUp(said, meaning, is_node_coming=True, cause=failure)
    if failure:
        return ScaleUp(said, f"{who} asked for a node, and it failed.", cause=failure)
    if event.reason == "FailedScaleUp":
        meaning = f"{who} tried to add a node and failed: check the cloud's quota and available capacity."
        return ScaleUp(said, meaning, is_refusal=True, step="Check the cloud's quota and available capacity")
    if is_refusal:
        small = _too_small(event.message)
        why, step = small or _refusal(event.message)
        meaning = f"{who} will not add a node: {why}."
        return ScaleUp(said, meaning, is_refusal=True, step=step, is_about_size=bool(small))
    if event.reason == "Nominated" and not _new_nodes(event):
        return ScaleUp(said, f"{who} expects it to fit on a node that exists, and adds none.")
    if len(set(claims)) >= _FRUITLESS_NODES:
        return ScaleUp(
            said,
            f"{who} keeps adding nodes that the pod is not placed on. "
            "Compare those nodes with what the pod asks for.",
        )
    if evidence.is_older(event.time, PROVISION_SECONDS):
        meaning = f"{who} asked for a node over {span(PROVISION_SECONDS)} ago, and the pod still has no node."
        return ScaleUp(said, meaning, step=f"Find out why the node that {who} asked for has not joined")
    return ScaleUp(said, f"{who} is adding a node for it, which usually takes a few minutes.", True)


def _is_autoscalers(event: Event) -> bool:
    if event.reason in ("Nominated", "FailedScheduling"):
        return "karpenter" in event.reporter or event.message.startswith("Pod should schedule on")
    return event.reason in ("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp")


def _new_nodes(event: Event) -> list[str]:
    return re.findall(r"(?:nodeclaim|machine)/([\w.-]+)", event.message)


def _too_small(message: str) -> tuple[str, str] | None:
    """Returns the cause and the next step, if Karpenter says that a pool's instance types lack room."""
    for part in message.split("; "):
        needed = re.search(r"(?:satisfied resources |, resources=)(\{.*?\})", part)
        is_short = re.search("enough resources|required resources", part)
        if not (needed and is_short) or "had a required offering" in part:
            continue
        named = re.search(r'(?:nodepool|provisioner) "([^"]+)"', part)
        pool = f"NodePool {named[1]}" if named else "the NodePool"
        amounts = re.findall(r'"([^"]+)":"([^"]+)"', needed[1])
        size = listed([f"{amount} {name}" for name, amount in amounts if name != "pods"] or ["the pod"])
        return (
            f"no instance type that {pool} allows has room for {size}, which includes the DaemonSets' pods",
            f"Allow larger instance types in the requirements of {pool}, or lower the pod's requests",
        )
    return None


def _refusal(message: str) -> tuple[str, str]:
    if _AT_A_LIMIT.search(message):
        why = "a node group, pool or the cluster is at its limit, which you could raise"
        return why, "Raise the limit that the autoscaler's Event names"
    if "backoff" in message or "scale-up execution failed" in message:
        return (
            "a node group is backing off after a failed scale-up",
            "Check the cloud's quota and available capacity",
        )
    if "not ready for scale-up" in message:
        return "too many nodes of a node group are not ready", "Find out why those nodes are not ready"
    if "expansion options filtered out" in message:
        return (
            "its expander chose none of the node groups that suit the pod",
            "Check the expander's priorities",
        )
    return "no kind of node that it can make would suit the pod", ""


def _failed_claim(names: list[str], evidence: StatusEvidence) -> Finding | None:
    """Karpenter deletes a NodeClaim that the cloud has no stock for, so only its Event is left."""
    for name in names:
        if claim := evidence.objects.get(kinds.NODE_CLAIM, name):
            if trouble := claim_trouble(claim, evidence.age(seconds_of(created_at(claim))) or 0):
                return trouble
            if not View(claim).is_terminating and View(claim).status.get("capacity"):
                return None
        for event in reversed(evidence.events_named(kinds.NODE_CLAIM.name, None, name)):
            if event.reason in ("InsufficientCapacityError", "NodeClassNotReady"):
                step = (
                    "Check the cloud's quota, its available capacity and the NodeClass, "
                    "or let the NodePool use more instance types"
                )
                text = f"NodeClaim {name} could not be launched: {quoted(event.message)}"
                return Finding("NodeLaunchFailed", text, step)
    return None


def _without_driver(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    """Finds a node that the pod may use, and that has had time to report the accelerator that it has."""
    asked = (
        name for each in pod.spec["containers"] for name in each.get("resources", {}).get("requests", ())
    )
    if not (resource := next(filter(is_accelerator, asked), "")):
        return None
    rules = NodeRules(pod.spec, Features())
    for node in map(View, evidence.objects.all(kinds.NODE)):
        label = next((key for key in ACCELERATOR_LABELS if key in node.labels), None)
        room = node.status.get("allocatable", {})
        if (
            label
            and not any(is_accelerator(name) and nanos(room[name]) for name in room)
            and evidence.is_older(seconds_of(created_at(node.manifest)), PROVISION_SECONDS)
            and rules.allows(decode_node(msgspec.json.encode(node.manifest)))
        ):
            sign = f"{label}={node.labels[label]}"
            text = f"the node {node.name} has an accelerator ({sign}) and reports no {resource}"
            pods = (each.manifest for each in evidence.pods_by("node", node_of, node.name))
            if fault := fault_among(pods, resource, node.name):
                return Finding("DriverMissing", f"{text}: {fault.text}", fault.next_step)
            text += ", so its driver or device plugin is not working"
            step = (
                f"Install the driver on {node.name}, with the pool's driver option or the installer DaemonSet"
            )
            return Finding("DriverMissing", text, f"{step}, and check that the device plugin runs there")
    return None
