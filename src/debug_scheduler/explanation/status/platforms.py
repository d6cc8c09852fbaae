"""Whether a pod's node may have a platform that its images are not built for. No object says which are."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec

from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import ContainerStatus, PodFacts
from debug_scheduler.model import kinds
from debug_scheduler.model.words import listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.views import View

OS, ARCH = "kubernetes.io/os", "kubernetes.io/arch"
_USUAL = {OS: "linux", ARCH: "amd64"}  # What an image is built for when nobody has thought about it.
_EXEC_FAILED = (1, 126, 255)  # How runtimes and shells exit after "exec format error".


class Oddity(NamedTuple):
    label: str
    value: str
    usual: str


def oddities(pod: PodFacts, labels: Mapping[str, str], evidence: StatusEvidence) -> Iterator[Oddity]:
    """Yields how a node with these labels differs from other nodes that the pod might as well have got."""
    rules = [pod.spec.get(field) for field in ("nodeSelector", "affinity", "tolerations")]
    written, selector = msgspec.json.encode(rules).decode(), pod.spec.get("nodeSelector") or {}
    for label, usual in _USUAL.items():
        value = labels.get(label, usual)
        if value == usual or label in written or value in written or (label == OS and pod.spec.get("os")):
            continue
        wanted = (selector | {label: usual}).items()
        is_mixed = any(wanted <= each.items() for each in _labels_by_node(evidence).values())
        statuses = (each.status for each in _replicas_on(pod, label, value, evidence))
        if is_mixed and not any(each.condition("Ready").status == "True" for each in statuses):
            yield Oddity(label, value, usual)


def with_architecture(
    finding: Finding, pod: PodFacts, container: ContainerStatus, evidence: StatusEvidence
) -> Finding:
    """Adds the suspicion to a crash loop. Only the container's log can confirm it."""
    last = container.state.terminated or container.last_state.terminated
    labels = _labels_by_node(evidence).get(pod.node, {})
    odd = next((each for each in oddities(pod, labels, evidence) if each.label == ARCH), None)
    if odd is None or last is None or last.exit_code not in _EXEC_FAILED:
        return finding
    elsewhere = (each.status for each in _replicas_on(pod, ARCH, odd.usual, evidence))
    if any(each.restart_count and not each.state.running for it in elsewhere for each in it.containers):
        return finding  # It crashes on the usual architecture too.
    text = (
        f"{finding.text}, perhaps because its node is {odd.value} and its image is built only for {odd.usual}"
    )
    step = (
        f'{finding.next_step} If the log says "exec format error", add {ARCH}: {odd.usual} to the '
        f"nodeSelector of the pod's template, or build the image for {odd.value}."
    )
    return finding.reworded(text, step)


def with_platform(finding: Finding, pod: PodFacts, evidence: StatusEvidence) -> Finding:
    """Names the platform that an image was refused on, if the pod could have had a more usual node."""
    if finding.code != "WrongPlatform":
        return finding
    if not (odd := list(oddities(pod, _labels_by_node(evidence).get(pod.node, {}), evidence))):
        return finding
    platform, selector = "/".join(e.value for e in odd), listed([f"{e.label}: {e.usual}" for e in odd])
    text = f"{finding.text} (the node is {platform})"
    step = f"Add {selector} to the nodeSelector of the pod's template, or build the image for {platform}."
    return finding.reworded(text, step)


def _labels_by_node(evidence: StatusEvidence) -> dict[str, dict[str, str]]:
    def read() -> dict[str, dict[str, str]]:
        return {each.name: each.labels for each in map(View, evidence.objects.all(kinds.NODE))}

    return evidence.once("node labels", read)


def _replicas_on(pod: PodFacts, label: str, value: str, evidence: StatusEvidence) -> Iterator[PodFacts]:
    labels = _labels_by_node(evidence)
    replicas = evidence.pods_of(pod.controller) if pod.controller else ()
    return (each for each in replicas if labels.get(each.node, {}).get(label) == value)
