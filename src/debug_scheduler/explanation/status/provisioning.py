"""A pod whose node is chosen, and that is not bound until its volumes or devices are ready."""

import re
from collections.abc import Iterator

from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.provisioner_errors import error_in, remedy_for
from debug_scheduler.explanation.status.schedulers import is_working, state_of
from debug_scheduler.explanation.status.shapes import Event, PodFacts, quoted
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model import kinds
from debug_scheduler.model.storage import SELECTED_NODE
from debug_scheduler.model.words import counted, listed, shell_words
from debug_scheduler.objects.findings import Finding

_NEW_SECONDS = 10
_PROVISIONER = "volume.kubernetes.io/storage-provisioner"
# Words of a driver's name that do not tell it from other drivers.
_COMMON = {"csi", "com", "io", "k8s", "org", "sigs", "kubernetes", "storage", "driver", "aws", "azure", "dev"}


def awaited_volume(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    for claim in unbound_claims(pod, evidence):
        node, failure = selected_node(claim), last_failure(claim, evidence)
        # A provisioner that gives up on a node takes the annotation off again.
        if node or failure:
            return _finding(pod, claim, node, failure, evidence)
    return None


def selected_node_gone(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    """The scheduler refuses every other node for as long as the claim names that one."""
    chosen = {each["metadata"]["name"]: selected_node(each) for each in unbound_claims(pod, evidence)}
    names = [name for name, node in chosen.items() if node and evidence.lacks_node(node)]
    if not names:
        return None
    return Finding(
        "SelectedNodeGone",
        "its claim is to be provisioned for a node that no longer exists",
        f"Remove the annotation {SELECTED_NODE} from the claim, so that a node is chosen again.",
        command=shell_words("kubectl", "annotate", "pvc", *names, "-n", pod.namespace, f"{SELECTED_NODE}-"),
        headline=(
            f"is Pending: its claim {names[0]} is to be provisioned for {chosen[names[0]]}, "
            "which no longer exists"
        ),
    )


def unbound_claims(pod: PodFacts, evidence: StatusEvidence) -> list[Manifest]:
    return [claim for claim in evidence.claims_of(pod) if not claim["spec"].get("volumeName")]


def selected_node(claim: Manifest) -> str:
    return claim["metadata"].get("annotations", {}).get(SELECTED_NODE) or ""


def last_failure(claim: Manifest, evidence: StatusEvidence) -> Event | None:
    events = evidence.events_of(claim, kinds.VOLUME_CLAIM.name)
    return next((event for event in reversed(events) if event.reason == "ProvisioningFailed"), None)


def failure_text(claim: Manifest, failure: Event, evidence: StatusEvidence) -> str:
    name = claim["metadata"]["name"]
    return f"Provisioning the claim {name} failed{evidence.ago(failure.time)}: {quoted(failure.message)}"


def failure_cause(
    pod: PodFacts, claim: Manifest, failure: Event, evidence: StatusEvidence
) -> tuple[str, str]:
    """Returns the cause and the next step. The pod's own claim is not named, so that replicas agree."""
    name, driver = claim["metadata"]["name"], driver_of(claim, evidence) or "its provisioner"
    spoken = "its claim" if pod.name in name else f"its claim {name}"
    text = f"{driver} fails to provision {spoken}: {error_in(failure.message, claim)}"
    return text, remedy_for(failure.message, pod, claim, driver, evidence)


def immediate_failure(pod: PodFacts, evidence: StatusEvidence) -> tuple[str, str] | None:
    """Returns `failure_cause` for a claim that must be bound before any node can be chosen."""
    for claim in unbound_claims(pod, evidence):
        storage_class, failure = evidence.class_of(claim), last_failure(claim, evidence)
        is_immediate = storage_class and storage_class.get("volumeBindingMode") != "WaitForFirstConsumer"
        # An Event from before the class was created says nothing of the provisioner.
        if is_immediate and failure and not failure.message.startswith("storageclass.storage.k8s.io"):
            return failure_cause(pod, claim, failure, evidence)
    return None


def driver_of(claim: Manifest, evidence: StatusEvidence) -> str:
    annotated = claim["metadata"].get("annotations", {}).get(_PROVISIONER)
    return annotated or evidence.class_of(claim).get("provisioner") or ""


def _finding(
    pod: PodFacts, claim: Manifest, node: str, failure: Event | None, evidence: StatusEvidence
) -> Finding:
    name, driver = claim["metadata"]["name"], driver_of(claim, evidence) or "its provisioner"
    chosen = f"{node} is chosen, and " if node else ""
    details = evidence.once(("driver", driver), lambda: _controller_state(driver, evidence))
    details = [*_registration(driver, node, evidence), *details]
    if failure:
        text, step = failure_cause(pod, claim, failure, evidence)
        headline = f"is Pending: {chosen}{text}"
        details.insert(
            0, f"The claim {name} last had a ProvisioningFailed Event{evidence.ago(failure.time)}."
        )
        return Finding("ProvisioningFailed", text, step, details, node=node, headline=headline)
    is_new = evidence.age(pod.created) is not None and not evidence.is_older(pod.created, _NEW_SECONDS)
    return Finding(
        "WaitingForProvisioner",
        "" if is_new else f"its node is chosen, and the provisioner {driver} has not answered",
        f"Check that the controller of {driver} is installed and running, and read its log.",
        details,
        node=node,
        headline=f"is Pending: {chosen}it waits for {driver} to provision the claim {name}",
    )


def nodes_with_driver(driver: str, evidence: StatusEvidence) -> set[str]:
    def gather() -> set[str]:
        return {
            each["metadata"]["name"]
            for each in evidence.objects.all(kinds.CSI_NODE)
            if any(entry.get("name") == driver for entry in each.get("spec", {}).get("drivers") or ())
        }

    return evidence.once(("registered", driver), gather)


def _registration(driver: str, node: str, evidence: StatusEvidence) -> list[str]:
    if nodes := nodes_with_driver(driver, evidence):
        but = f", but not on {node}" if node and node not in nodes else ""
        return [f"The driver is registered on {counted(len(nodes), 'node')}{but}."]
    if "csi" in driver and evidence.objects.all(kinds.CSI_NODE):  # Other provisioners never register.
        return ["The driver is registered on no node, so it may not be installed."]
    return []


def _controller_state(driver: str, evidence: StatusEvidence) -> list[str]:
    """Nothing ties a driver to its pods but their names."""
    words = [word for word in re.split(r"[./]", driver) if word not in _COMMON]

    def is_controller(name: str) -> bool:
        has_role = "provisioner" in name or ("csi" in name and "controller" in name)
        return has_role and any(word in name for word in words)

    pods = evidence.pods_named_like(is_controller)
    if not pods:
        if not evidence.objects.has_all(kinds.POD):
            return []
        return [
            "No pod is named like its controller, "
            "though a managed cluster may run the controller where you cannot see it."
        ]
    pod = next(filter(is_working, pods), pods[0])
    return [f"{pod}, which is named like the driver's controller, is {state_of(pod)}."]


def awaited_device(pod: PodFacts, evidence: StatusEvidence) -> Finding | None:
    for claim in _reserved_claims(pod, evidence):
        status = claim["status"]
        for result in (status.get("allocation") or {}).get("devices", {}).get("results") or ():
            true = _true_conditions(status, result)
            if lacking := [name for name in result.get("bindingConditions") or () if name not in true]:
                driver, name = result["driver"], claim["metadata"]["name"]
                return Finding(
                    "WaitingForDevice",
                    f"its devices are allocated, and {driver} has not made them ready",
                    f"Check that the controller of {driver} is running, and read its log.",
                    node=pod.manifest.get("status", {}).get("nominatedNodeName") or "",
                    headline=(
                        f"is Pending: it waits for {driver} to report {listed(lacking)} on the device "
                        f"{result['device']} of the claim {name}"
                    ),
                )
    return None


def _reserved_claims(pod: PodFacts, evidence: StatusEvidence) -> Iterator[Manifest]:
    status = pod.manifest.get("status") or {}
    entries = [*(pod.spec.get("resourceClaims") or ()), *(status.get("resourceClaimStatuses") or ())]
    for entry in (*entries, status.get("extendedResourceClaimStatus") or {}):
        claim = evidence.objects.get(
            kinds.RESOURCE_CLAIM, entry.get("resourceClaimName") or "", pod.namespace
        )
        if claim and any(user["uid"] == pod.uid for user in claim.get("status", {}).get("reservedFor") or ()):
            yield claim


def _true_conditions(status: Manifest, result: Manifest) -> set[str]:
    return {
        condition["type"]
        for device in status.get("devices") or ()
        if all(device.get(key) == result[key] for key in ("driver", "pool", "device"))
        for condition in device.get("conditions") or ()
        if condition["status"] == "True"
    }
