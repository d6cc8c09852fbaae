"""What a provisioner's error says, and what it shows of the remedy."""

import re

from debug_scheduler.explanation.status.evidence import StatusEvidence
from debug_scheduler.explanation.status.shapes import PodFacts, quoted
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model import kinds
from debug_scheduler.model.words import listed
from debug_scheduler.objects.remedies import operator_remark
from debug_scheduler.objects.store import controller_of

_WRAPPING = re.compile(
    r"^(\(combined from similar events\): )?([Ff]ailed to provision volume with StorageClass \S+ )?"
    r"(rpc error: code = \w+ desc = (?=\S))?"
)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_OF_MODES = re.compile(r"access.?mode|multi.?(node|writer)|only support\w* ReadWriteOnce", re.IGNORECASE)
# A CSI "capability" is an access mode together with a volume mode.
_OF_CAPABILITIES = re.compile(r"capabilit(y|ies)\b.*\b(not supported|invalid)", re.IGNORECASE)
_OF_PERMISSION = re.compile(
    r"unauthori[sz]ed|not authorized|AuthorizationFailed|access ?denied(?! by server)|PermissionDenied"
    r"|Unauthenticated|NoCredentialProviders|(get|retrieve|refresh) (cached )?credentials",
    re.IGNORECASE,
)
# These share their status code, and often the word "quota", with a lack of storage.
_OF_REQUESTS = re.compile(r"rate.?limit|throttl|RequestLimit|per minute|larger than max", re.IGNORECASE)
_OF_ROOM = re.compile(r"quota|ResourceExhausted|(not enough|insufficient|no) (free )?space", re.IGNORECASE)


def error_in(message: str, claim: Manifest) -> str:
    """Returns the provisioner's own words in quotes, without the IDs in which replicas' claims differ."""
    text, name = _UUID.sub("<id>", _WRAPPING.sub("", message) or message), claim["metadata"]["name"]
    if re.search(r"-\d+$", name) or controller_of(claim):
        text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", "<claim>", text)
    return quoted(text)


def remedy_for(message: str, pod: PodFacts, claim: Manifest, driver: str, evidence: StatusEvidence) -> str:
    spec = claim["spec"]
    modes = [mode for mode in spec.get("accessModes", ()) if mode != "ReadWriteOnce"]
    is_of_modes = _OF_MODES.search(message) or (
        _OF_CAPABILITIES.search(message) and spec.get("volumeMode") != "Block"
    )
    if modes and is_of_modes:
        source = _source_of(claim, pod, evidence)
        return (
            f"Change accessModes from {listed(modes)} to ReadWriteOnce in {source}. "
            f"If the pods need {listed(modes)}, use a storage class that supports it"
        )
    if _OF_PERMISSION.search(message):
        return f"Give the controller of {driver} the credentials or the permission that this error names"
    if _OF_ROOM.search(message) and not _OF_REQUESTS.search(message):
        return f"Free or add storage, or raise the quota, in the storage system behind {driver}"
    return f"Correct what this error reports. The log of the controller of {driver} has more"


def _source_of(claim: Manifest, pod: PodFacts, evidence: StatusEvidence) -> str:
    """Returns where the claim's spec is written, and how a change there takes effect."""
    name, owner, maker = claim["metadata"]["name"], controller_of(claim), pod.controller
    if owner and owner.kind == "Pod":
        return f"the ephemeral volume {name.removeprefix(f'{pod.name}-')} of the pod's template"
    if maker and maker.kind == kinds.STATEFUL_SET.name and name.endswith(f"-{pod.name}"):
        template = f"the volumeClaimTemplate {name.removesuffix(f'-{pod.name}')} of {maker}"
        stateful_set = evidence.objects.get(kinds.STATEFUL_SET, maker.name, pod.namespace)
        if stateful_set and (remark := operator_remark(stateful_set)):
            return f"{template}. {remark}. Then delete the unbound claims and their pods"
        return (
            f"{template}. That field cannot be edited, so create the StatefulSet again, "
            "and delete its unbound claims and their pods"
        )
    where = f"PersistentVolumeClaim {pod.namespace}/{name}"
    if remark := operator_remark(claim):
        return f"{where}. {remark}. Then delete the claim, which has no data yet"
    return f"{where}. That field cannot be edited, so delete the claim (it has no data) and create it again"
