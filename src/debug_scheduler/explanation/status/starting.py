"""A pod that has its node, and whose containers do not run."""

import re

from debug_scheduler.explanation.status.attaching import with_holder
from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.hosting import bypass
from debug_scheduler.explanation.status.platforms import with_architecture, with_platform
from debug_scheduler.explanation.status.provisioning import selected_node, unbound_claims
from debug_scheduler.explanation.status.registering import with_driver_pod
from debug_scheduler.explanation.status.shapes import ContainerStatus, Event, PodFacts, quoted
from debug_scheduler.explanation.status.start_failures import CONTAINER_REASONS, SETUP_REASONS, Failure, match
from debug_scheduler.objects.clock import seconds_of
from debug_scheduler.objects.findings import Finding

_RETRY_SECONDS = 60  # A first mount or sandbox often fails once, and then works.
_START_SECONDS, _PULL_SECONDS = 300, 1800
_CRASHES = 3  # Between two back-offs a crashing container shows as terminated.
# Each shows that the kubelet has got past volumes and the sandbox.
_PROGRESS = ("Pulling", "Pulled", "Created", "Started")
_HOST_PATH = re.compile("hostPath type check failed: (.*) is not a")


def not_started(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    events = evidence.events_of(pod.manifest)
    for container in pod.status.containers:
        if finding := _container_failure(pod, container, events, evidence):
            return finding
    if pod.status.phase not in ("Pending", ""):
        return None
    placed = seconds_of(pod.scheduled.last_transition_time or pod.status.start_time) or pod.created
    return (
        _unprovisioned(pod, evidence)
        or _setup_failure(pod, events, placed, evidence)
        or _slow_start(pod, events, placed, evidence)
    )


def _failed(pod: PodFacts, failure: Failure, details: list[str], verb: str = "has not started") -> Finding:
    headline = f"is placed on {pod.node}, but {verb}: {failure.cause}. Scheduling is done"
    return Finding(failure.code, failure.cause, failure.next_step, details, headline=headline)


def _container_failure(
    pod: PodFacts, container: ContainerStatus, events: list[Event], evidence: StatusEvidence
) -> Finding | None:
    waiting, ended = container.state.waiting, container.state.terminated
    reason = waiting.reason if waiting else ""
    if reason == "CrashLoopBackOff" or (ended and ended.exit_code and container.restart_count >= _CRASHES):
        details, said = [], ""
        if last := ended or container.last_state.terminated:
            said = f"{last.reason} {last.message}"
            words = f": {quoted(last.message)}" if last.message else "."
            details.append(f"It last exited with code {last.exit_code} ({last.reason or 'Error'}){words}")
        details.append(f"Restarts so far: {container.restart_count:,}.")
        failure = match("CrashLoopBackOff", said).about(container=container.name)
        finding = _failed(pod, failure, details, "does not stay up")
        is_unexplained = failure.code == "CrashLoop" and "OOMKilled" not in said
        if is_unexplained:
            return with_architecture(finding, pod, container, evidence)
        return with_platform(finding, pod, evidence)
    if waiting is None or reason not in CONTAINER_REASONS:
        return None
    message, image = waiting.message, _image_of(pod, container)
    if reason == "ImagePullBackOff":  # The back-off's own message may not say what went wrong.
        pulls = [e.message for e in events if e.message.startswith("Failed to pull") and image in e.message]
        message = pulls[-1] if pulls else message
    details = [f"{reason}: {quoted(message)}" if message else f"The container is in {reason}."]
    # An image's name could pass for a word of the error.
    failure = match(reason, message.replace(image, "")).about(container=container.name, image=image)
    return with_platform(_failed(pod, failure, details), pod, evidence)


def _image_of(pod: PodFacts, container: ContainerStatus) -> str:
    containers = (*pod.spec.get("initContainers", ()), *pod.spec.get("containers", ()))
    return next((c.get("image", "") for c in containers if c.get("name") == container.name), container.image)


def _unprovisioned(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    """A scheduler would have bound the claim before the pod."""
    if pod.created is None:
        return None
    for claim in unbound_claims(pod, evidence):
        is_delayed = evidence.class_of(claim).get("volumeBindingMode") == "WaitForFirstConsumer"
        if is_delayed and not selected_node(claim):
            cause = "its claim waits for a scheduler to choose a node, and nodeName bypasses the scheduler"
            return Finding(
                "ClaimNeedsScheduler",
                cause,
                "Replace nodeName with a node selector on kubernetes.io/hostname.",
                [f"The class of the claim {claim['metadata']['name']} is WaitForFirstConsumer."],
                headline=f"is placed on {pod.node}, but cannot start: {cause}",
            )
    return None


def _setup_failure(
    pod: PodFacts, events: list[Event], placed: float | None, evidence: StatusEvidence
) -> Finding | None:
    has_run = any(
        container.state.running or container.state.terminated for container in pod.status.containers
    )
    if has_run or pod.status.condition("PodReadyToStartContainers").status == "True":
        return None
    current: list[Event] = []
    for event in events:
        if event.reason in _PROGRESS:
            current = []
        elif event.reason == "SuccessfulAttachVolume":
            current = [each for each in current if each.reason != "FailedAttachVolume"]
        elif event.reason in SETUP_REASONS:
            current.append(event)
    if not current:
        return None
    # The kubelet's own time-out follows any failure of a volume, and says the least.
    telling = [event for event in current if not re.match("Unable to (attach or )?mount", event.message)]
    event = (telling or current)[-1]
    # The command's long paths would push its output out of the quotation.
    said = re.sub(r"Mounting (command|arguments): .*\n|/\S+/pods/\S+/volumes/\S+: ", "", event.message)
    details = [f"{event.reason}{evidence.ago(event.time)}: {quoted(said)}"]
    path = checked[1] if (checked := _HOST_PATH.search(event.message)) else ""
    runtime = evidence.node_status(pod.node).node_info.container_runtime_version
    if runtime and path.endswith(".sock"):
        details.append(f"The container runtime of {pod.node} is {runtime}.")
    finding = _failed(pod, match(event.reason, event.message).about(path=path), details)
    if finding.code == "MultiAttach":
        finding = with_holder(finding, pod, evidence)
    elif finding.code == "DriverNotOnNode":
        finding = with_driver_pod(finding, event.message, pod.node, evidence)
    # Without the snapshot's own time, the Event may be the latest thing that we know of.
    if evidence.is_dated and placed is not None and not evidence.is_older(placed, _RETRY_SECONDS):
        finding.text = ""
        finding.details.append(f"It was placed only{evidence.ago(placed)}, and the kubelet tries again.")
    return finding


def _slow_start(
    pod: PodFacts, events: list[Event], placed: float | None, evidence: StatusEvidence
) -> Finding | None:
    start, lasting = f"is placed on {pod.node}", evidence.lasting(placed)
    if not pod.status.containers:
        if not evidence.is_older(placed, _START_SECONDS):
            return None
        cause = "its kubelet has not reported on it"
        details = [f"No scheduler chose that node: {how}."] if (how := bypass(pod, evidence)) else []
        headline = f"{start}, but {cause}{lasting}. Scheduling is done"
        return Finding(
            "KubeletSilent", cause, "Check that the node's kubelet runs.", details, headline=headline
        )
    if init := next((c for c in pod.status.init_container_statuses[::-1] if c.state.running), None):
        headline = f"{start}, and is starting: its init container {init.name} runs. Scheduling is done"
        return Finding(
            "Starting", next_step=f"If this continues, read the log of {init.name}.", headline=headline
        )
    is_pulling = bool(events) and events[-1].reason == "Pulling"
    doing = "its image is being pulled" if is_pulling else "its containers are being created"
    step = "its Events and the kubelet's log: volumes, the network and images are the usual causes."
    if evidence.is_older(placed, _PULL_SECONDS if is_pulling else _START_SECONDS):
        headline = f"{start}, but has not started{lasting}: {doing}. Scheduling is done"
        return Finding("NotStarted", f"placed, but not started: {doing}", f"Read {step}", headline=headline)
    headline = f"{start}, and has not started yet: {doing}. Scheduling is done"
    return Finding("Starting", next_step=f"If this continues, read {step}", headline=headline)
