"""A pod that has finished, was rejected by its kubelet, or is being deleted."""

from debug_scheduler.explanation.status.evictions import disruption
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.hosting import bypass
from debug_scheduler.explanation.status.shapes import PodFacts, quoted, shaped
from debug_scheduler.model.records import Part
from debug_scheduler.model.words import listed
from debug_scheduler.objects.clock import seconds_of
from debug_scheduler.objects.findings import Finding
from debug_scheduler.workloads.registry import type_named

_OVERDUE_SECONDS = 60  # Past the end of its grace period.
_RESTARTED = "This often follows a restart of the node or its kubelet."
# By the status's reason: why the kubelet refused, and the next step.
_REJECTIONS = {
    "NodeAffinity": (
        "the node's labels did not match its selector",
        f"Check the node's labels. {_RESTARTED}",
    ),
    "NodePorts": ("a host port was taken", "Find which pod on the node holds the port."),
    "TaintToleration": ("the node had a NoExecute taint", "Find out why the node has that taint."),
    "UnexpectedAdmissionError": (
        "the node could not allocate its devices or CPUs",
        f"Look at the node's device plugin. {_RESTARTED}",
    ),
    "TopologyAffinityError": (
        "its resources could not be aligned on NUMA nodes",
        "Make the pod fit one NUMA node, or relax the kubelet's topology policy. "
        "The scheduler does not check this.",
    ),
    "SMTAlignmentError": ("it asks for part of a physical core", "Request a multiple of a core's threads."),
    "SysctlForbidden": (
        "it sets a sysctl that the node does not allow",
        "Add the sysctl to the kubelet's allowedUnsafeSysctls, or select nodes that allow it.",
    ),
    "AppArmor": ("the node lacks its AppArmor profile", "Load the profile, or select nodes that have it."),
    "PodOSNotSupported": ("the node has another operating system", "Select nodes by kubernetes.io/os."),
    "PodOSSelectorNodeLabelDoesNotMatch": (
        "the pod's label kubernetes.io/os names another operating system than the node's",
        "Correct that label on the pod, or select nodes by kubernetes.io/os.",
    ),
    "NodeName": ("the pod names another node", "Check the kubelet's --hostname-override."),
    "InvalidNodeInfo": (
        "the kubelet could not read its own Node",
        f"Check that the kubelet reaches the API server. {_RESTARTED}",
    ),
    "InitContainerRestartPolicyForbidden": (
        "the kubelet has sidecar containers turned off",
        "Turn on the kubelet's feature gate SidecarContainers, or select other nodes.",
    ),
    "SupplementalGroupsPolicyNotSupported": (
        "the node's container runtime does not support supplementalGroupsPolicy Strict",
        "Upgrade the container runtime, or select nodes that support the policy.",
    ),
    "PodLevelResourcesNotSupported": (
        "the node does not support pod-level resources",
        "Set resources on the containers instead, or select Linux nodes with PodLevelResources turned on.",
    ),
    "PodFeatureUnsupported": (
        "the node lacks a feature that the pod needs",
        "Turn that feature on in the kubelet, or select nodes that list it in status.declaredFeatures.",
    ),
    "VolumeAttachmentLimitExceeded": (
        "the node could not attach any more volumes",
        "Compare the limit in the node's CSINode with the disks that the machine really has attached.",
    ),
    "EmptyPodSharedPoolError": (
        "containers with exclusive resources use up the pod-level resources, and leave none for the others",
        "Raise the pod's spec.resources, or lower the requests of those containers.",
    ),
    "NodeShutdown": ("the node was shutting down", "Delete the pod. A spot node can shut down at any time."),
}


class _Finalizers(Part, frozen=True):
    finalizers: tuple[str, ...] = ()


def ending(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    if not pod.is_finished and not pod.is_terminating:
        return None
    finding = removal(pod, evidence)
    if pod.is_terminating:
        return _terminating(pod, finding, evidence)
    if finding is None:
        return _finished(pod) if pod.node else None
    if finding.text and _is_replaced(pod, evidence):
        finding.text = ""
        finding.details.append("Its workload has replaced it, so it can be deleted.")
    else:
        finding.details.append(
            "It will not run again" + ("." if pod.controller else ", and nothing replaces it.")
        )
    return finding


def removal(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    """Returns who ended the pod, if that was a kubelet, a scheduler or an eviction."""
    return _rejection(pod, evidence) or (disruption(pod, evidence) if pod.node else None)


def _is_replaced(pod: PodFacts, evidence: StatusEvidence) -> bool:
    if (controller := pod.controller) is None or pod.created is None:
        return False
    known = type_named(controller.kind)
    owner = evidence.objects.get(known.KIND, controller.name, controller.namespace) if known else None
    if known and owner and known(owner).has_all_replicas:  # After a rollout, successors have another owner.
        return True
    node = pod.node if known and known.ONE_PER_NODE else ""

    def newest() -> float:
        working = (p for p in evidence.pods_of(controller) if p.status.phase in ("Running", "Succeeded"))
        return max((other.created or 0 for other in working if node in ("", other.node)), default=0)

    return evidence.once(("newest", controller, node), newest) > pod.created


def _rejection(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    reason, message = pod.status.reason, pod.status.message
    if reason.startswith("OutOf"):
        why = f"the node had too little {reason.removeprefix('OutOf')} left"
        if reason == "OutOfpods":
            why = "the node had no room for another pod"
        step = "Look for what else fills nodes: a second scheduler, static pods, or pods with nodeName."
    elif reason in _REJECTIONS:
        why, step = _REJECTIONS[reason]
    elif reason not in ("", "Evicted") and message.startswith("Pod was rejected"):
        why, step = "it failed the node's own checks", "Read the kubelet's log."
    else:
        return None
    details = [f"The kubelet said: {quoted(message)}"] if message else []
    if bypassed := bypass(pod, evidence):
        details.append(f"No scheduler checked the node: {bypassed}.")
        step = "Replace nodeName with a node selector, so that the pod waits until it fits."
    headline = f"was rejected by the kubelet of {pod.node} ({reason}): {why}"
    return Finding("Rejected", f"rejected by the kubelet ({reason}): {why}", step, details, headline=headline)


def _finished(pod: PodFacts) -> Finding:
    if pod.status.phase == "Succeeded":
        return Finding(
            "Finished", headline=f"has finished: it ran to completion on {pod.node}, and holds no room there"
        )
    details = [
        f"The container {container.name} exited with code {end.exit_code} ({end.reason or 'Error'})."
        for container in pod.status.containers
        if (end := container.state.terminated) and end.exit_code
    ]
    if pod.status.message:
        details.append(f"Its status says: {quoted(pod.status.message)}")
    reason = f" ({pod.status.reason})" if pod.status.reason else ""
    headline = f"has finished: it failed on {pod.node}{reason}, and holds no room there"
    return Finding(
        "Failed",
        next_step="Read the pod's log. Scheduling was not the problem.",
        details=details,
        headline=headline,
    )


def is_overdue(pod: PodFacts, evidence: StatusEvidence) -> bool:
    """A deletionTimestamp is when the grace period ends."""
    return evidence.is_older(seconds_of(pod.metadata.get("deletionTimestamp")), _OVERDUE_SECONDS)


def _terminating(pod: PodFacts, removed: Finding | None, evidence: StatusEvidence) -> Finding | None:
    if removed:
        finding = removed
        finding.headline += ", and is terminating"
        finding.text = ""
    else:
        finding = Finding(
            "Terminating", headline=f"is being deleted{f' from {pod.node}' if pod.node else ''}"
        )
    if not is_overdue(pod, evidence):
        return finding if pod.node else None
    if pod.node and not pod.is_finished and evidence.node_status(pod.node).is_down:
        why = "its node is not Ready, so nothing confirms that it has stopped"
        step = (
            "Bring the node back. If you are sure that it is off, delete the Node or taint it "
            "node.kubernetes.io/out-of-service. If it still runs, two pods could then write to one volume."
        )
    elif finalizers := shaped(pod.metadata, _Finalizers).finalizers:
        why, step = f"it has the finalizer {listed(finalizers)}", "Look at the controller of that finalizer."
    else:
        why, step = "its kubelet or a finalizer holds it", "Look at its finalizers, and the kubelet's log."
    due = evidence.ago(seconds_of(pod.metadata["deletionTimestamp"]))
    finding.headline += f". It should have gone{due}, but {why}"
    finding.code, finding.text, finding.next_step = "StuckTerminating", f"stuck terminating: {why}", step
    return finding
