"""Groups pods that would get the same explanation, so that one can speak for the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.explanation.status import classify
from debug_scheduler.explanation.status.provisioner_errors import error_in
from debug_scheduler.explanation.status.provisioning import last_failure
from debug_scheduler.model import kinds
from debug_scheduler.objects.claims import claim_names
from debug_scheduler.objects.schema import Manifest, scrubbed
from debug_scheduler.objects.states import condition, created_at, target_node
from debug_scheduler.objects.store import key_of

_OWN_LABELS = frozenset((
    "statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
))  # fmt: skip


def grouped(evidence: Evidence, pods: Iterable[Manifest]) -> list[list[Manifest]]:
    """For pods without a node. Within a group, the oldest pod comes first."""
    groups: dict[bytes, list[Manifest]] = defaultdict(list)
    ordered = sorted(pods, key=lambda pod: created_at(pod) or "9")
    has_bare_pods = any(evidence.ownership.parent(pod) is None for pod in ordered)
    selected = _selected_labels(evidence) if has_bare_pods else set()
    for pod in ordered:
        parent = evidence.ownership.parent(pod)
        # Tools that make bare pods by the hundred give each labels of its own.
        labels = {
            key: value
            for key, value in pod["metadata"].get("labels", {}).items()
            if (key not in _OWN_LABELS if parent else key in selected)
        }
        traits = (key_of(pod)[0], parent, labels, _spec(evidence, pod), _status(evidence, pod))
        groups[msgspec.json.encode(traits, order="sorted")].append(pod)
    return list(groups.values())


def own_names(pod: Manifest) -> list[str]:
    """Those of the objects in which the pods of a group differ."""
    name = pod["metadata"]["name"]
    return list(filter(None, (target_node(pod), *(each for each in claim_names(pod) if name in each))))


def _selected_labels(evidence: Evidence) -> set[str]:
    """The keys that some pod's affinity or spread constraint reads."""
    rules = {
        msgspec.json.encode(pod["spec"][field])
        for pod in evidence.store.all(kinds.POD)
        for field in ("affinity", "topologySpreadConstraints")
        if field in pod["spec"]
    }
    return {word for each in rules for word in _words(msgspec.json.decode(each))}


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.items() if isinstance(value, dict) else [value]:
            for each in part:
                yield from _words(each)


def _spec(evidence: Evidence, pod: Manifest) -> list[Any]:
    namespace, name = key_of(pod)
    spec = scrubbed({"kind": "Pod", "spec": pod["spec"]})["spec"]
    spec["volumes"] = [each for each in spec.get("volumes", ()) if "persistentVolumeClaim" not in each]
    traits: list[Any] = [spec]
    for claim in claim_names(pod):
        traits.append(_claim(evidence, claim, namespace) if name in claim else claim)
    for status in pod.get("status", {}).get("resourceClaimStatuses", ()):
        devices = evidence.store.get(kinds.RESOURCE_CLAIM, status.get("resourceClaimName", ""), namespace)
        traits.append(devices and [devices.get("status", {}).get("allocation", {}).get("nodeSelector")])
    if target := target_node(pod):
        traits.append(_node(evidence, target))
        spec["affinity"] = spec.get("affinity", {}) | {"nodeAffinity": None}
        traits.append(_verdict(evidence, pod))  # An attempt on one node is cheap.
    return traits


def _verdict(evidence: Evidence, pod: Manifest) -> str:
    decision = evidence.attempt(pod)
    return "fits" if decision.node else f"{bool(decision.nominated)} {decision.message}"


def _claim(evidence: Evidence, name: str, namespace: str) -> Any:
    claim = evidence.store.get(kinds.VOLUME_CLAIM, name, namespace)
    if claim is None:
        return None
    spec, metadata = dict(claim["spec"]), claim["metadata"]
    volume_name = spec.pop("volumeName", "")
    volume = evidence.store.get(kinds.VOLUME, volume_name)
    return [
        spec,
        claim.get("status", {}).get("phase"),
        "deletionTimestamp" in metadata,
        sorted(metadata.get("annotations", ())),
        _reasons(evidence, claim),
        (failure := last_failure(claim, evidence.status)) and error_in(failure.message, claim),
        bool(volume_name),
        volume and [volume["spec"].get("nodeAffinity"), volume["metadata"].get("labels")],
    ]


def _node(evidence: Evidence, name: str) -> Any:
    node = evidence.store.get(kinds.NODE, name)
    return node and [
        [(taint["key"], taint.get("value"), taint["effect"]) for taint in node["spec"].get("taints", ())],
        node["spec"].get("unschedulable"),
        condition(node, "Ready").get("status"),
        [node["metadata"].get("labels", {}).get(f"kubernetes.io/{key}") for key in ("os", "arch")],
    ]


def _status(evidence: Evidence, pod: Manifest) -> list[Any]:
    found, scheduled = classify(pod, evidence.status), condition(pod, "PodScheduled")
    return [
        found and [found.code, found.text],
        scheduled.get("reason"),
        pod.get("status", {}).get("nominatedNodeName"),
        _reasons(evidence, pod),
    ]


def _reasons(evidence: Evidence, manifest: Manifest) -> list[str]:
    return sorted({event.get("reason", "") for event in evidence.events(manifest)} - {"FailedScheduling"})
