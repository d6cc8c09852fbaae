"""Finds pod fields that the version's rules do not read, and that could change where the pod belongs."""

import msgspec
from msgspec import Raw

from debug_scheduler.model.affinity import PREFERRED, REQUIRED
from debug_scheduler.model.features import Features
from debug_scheduler.model.node import BIND_MOUNT_OPTIONS, NEEDING_FIELDS
from debug_scheduler.model.records import Part
from debug_scheduler.model.taints import COMPARISONS, Toleration

_SPEC = frozenset(
    """activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy
    enableServiceLinks ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers hostname
    hostnameOverride imagePullSecrets initContainers nodeName nodeSelector os overhead preemptionPolicy
    priority priorityClassName readinessGates resourceClaims resources restartPolicy runtimeClassName
    schedulerName schedulingGates securityContext serviceAccount serviceAccountName setHostnameAsFQDN
    shareProcessNamespace subdomain terminationGracePeriodSeconds tolerations topologySpreadConstraints
    volumes""".split()  # noqa: SIM905
)

# The known fields of each part, by name; None where there is no need to look further.
_Shape = dict[str, "_Shape | None"]


def shape_of(names: str, **parts: _Shape) -> _Shape:
    return dict.fromkeys(names.split()) | parts


_POD_TERM = shape_of(
    "labelSelector namespaces namespaceSelector topologyKey matchLabelKeys mismatchLabelKeys"
)
_POD_RULES: _Shape = {REQUIRED: _POD_TERM, PREFERRED: {"weight": None, "podAffinityTerm": _POD_TERM}}
_NODE_TERM = shape_of("matchExpressions matchFields")
_PARTS: dict[str, _Shape] = {
    "affinity": {
        "nodeAffinity": {
            REQUIRED: {"nodeSelectorTerms": _NODE_TERM},
            PREFERRED: {"weight": None, "preference": _NODE_TERM},
        },
        "podAffinity": _POD_RULES,
        "podAntiAffinity": _POD_RULES,
    },
    "tolerations": shape_of("key operator value effect tolerationSeconds"),
    "topologySpreadConstraints": shape_of(
        "topologyKey maxSkew whenUnsatisfiable labelSelector minDomains nodeAffinityPolicy "
        "nodeTaintsPolicy matchLabelKeys"
    ),
    "resourceClaims": shape_of("name resourceClaimName resourceClaimTemplateName"),
}


class _Status(Part, frozen=True):
    extended_resource_claim_status: Raw = Raw()


class _Outline(Part, frozen=True):
    spec: dict[str, Raw]
    status: _Status = _Status()


_outline = msgspec.json.Decoder(_Outline).decode


def unknown_fields(value: object, shape: _Shape, path: str) -> list[str]:
    if isinstance(value, list):
        return [
            found for i, item in enumerate(value) for found in unknown_fields(item, shape, f"{path}[{i}]")
        ]
    paths = []
    for name, child in value.items() if isinstance(value, dict) else ():
        if name not in shape:
            paths.append(f"{path}.{name}")
        elif inner := shape[name]:
            paths += unknown_fields(child, inner, f"{path}.{name}")
    return paths


def unmodelled_fields(
    raw: bytes, tolerations: tuple[Toleration, ...], needed_features: tuple[str, ...], features: Features
) -> tuple[str, ...]:
    pod = _outline(raw)
    paths = [f"spec.{name}" for name in sorted(pod.spec.keys() - _SPEC)]
    for name, shape in _PARTS.items():
        if name in pod.spec:
            paths += unknown_fields(msgspec.json.decode(pod.spec[name]), shape, f"spec.{name}")
    operators = ("", "Equal", "Exists", *(COMPARISONS if features.comparison_tolerations else ()))
    paths += [
        f"spec.tolerations[{index}].operator"
        for index, toleration in enumerate(tolerations)
        if toleration.operator not in operators
    ]
    for name, is_read in (
        ("resources", features.pod_level_resources),
        ("resourceClaims", features.device_claims),
    ):
        if not is_read and name in pod.spec and msgspec.json.decode(pod.spec[name]):
            paths.append(f"spec.{name}")
    paths += [
        NEEDING_FIELDS[name]
        for name in needed_features
        if not features.node_declared_features
        or (name == BIND_MOUNT_OPTIONS and not features.mount_options_need_a_feature)
    ]
    if pod.status.extended_resource_claim_status and not features.extended_resources_from_devices:
        paths.append("status.extendedResourceClaimStatus")
    return tuple(paths)
