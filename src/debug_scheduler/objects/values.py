"""What the API server demands of the values of scheduling fields, beyond their types."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from debug_scheduler.model.quantity import nanos
from debug_scheduler.model.text import nearest


class InvalidManifest(Exception):
    """A bad value. Each level adds its step to `path` as the exception passes up through it."""

    def __init__(self, problem: str, *path: str | int) -> None:
        super().__init__(problem)
        self.path = list(path)


def field_path(steps: Iterable[str | int]) -> str:
    parts = (f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{step}]" for step in steps)
    return "".join(parts).removeprefix(".")


def suggestion(word: str, choices: Iterable[str]) -> str:
    found = nearest(word[:200], choices)
    return f"; did you mean {found}?" if found else ""


_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_ACCESS_MODES = ("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
_PREEMPTION_POLICIES = ("PreemptLowerPriority", "Never")
_RESTART_POLICIES = ("Always", "OnFailure", "Never")

CHOICES: dict[str, tuple[str, ...]] = {
    "Container.restartPolicy": _RESTART_POLICIES,
    "ContainerPort.protocol": ("TCP", "UDP", "SCTP", ""),
    "DaemonSetUpdateStrategy.type": ("RollingUpdate", "OnDelete", ""),
    "DeploymentStrategy.type": ("RollingUpdate", "Recreate", ""),
    "DeviceSubRequest.allocationMode": ("ExactCount", "All"),
    "ExactDeviceRequest.allocationMode": ("ExactCount", "All"),
    "JobSpec.completionMode": ("NonIndexed", "Indexed"),
    "LabelSelectorRequirement.operator": _SET_OPERATORS,
    "NodeSelectorRequirement.operator": (*_SET_OPERATORS, "Gt", "Lt"),
    "NodePoolRequirement.operator": (*_SET_OPERATORS, "Gt", "Lt", "Gte", "Lte"),
    "PersistentVolumeClaimSpec.accessModes": _ACCESS_MODES,
    "PersistentVolumeClaimSpec.volumeMode": ("Filesystem", "Block"),
    "PersistentVolumeClaimStatus.phase": ("Pending", "Bound", "Lost", ""),
    "PersistentVolumeSpec.accessModes": _ACCESS_MODES,
    "PersistentVolumeSpec.volumeMode": ("Filesystem", "Block"),
    "PersistentVolumeStatus.phase": ("Pending", "Available", "Bound", "Released", "Failed", ""),
    "PodSpec.preemptionPolicy": _PREEMPTION_POLICIES,
    "PodSpec.restartPolicy": (*_RESTART_POLICIES, ""),
    "PodStatus.phase": ("Pending", "Running", "Succeeded", "Failed", "Unknown", ""),
    "PriorityClass.preemptionPolicy": _PREEMPTION_POLICIES,
    "StatefulSetSpec.podManagementPolicy": ("OrderedReady", "Parallel", ""),
    "StatefulSetUpdateStrategy.type": ("RollingUpdate", "OnDelete", "Recreate", ""),
    "StorageClass.volumeBindingMode": ("Immediate", "WaitForFirstConsumer"),
    "Taint.effect": _EFFECTS,
    "Toleration.effect": (*_EFFECTS, ""),
    "Toleration.operator": ("Equal", "Exists", "Lt", "Gt", ""),
    "TopologySpreadConstraint.nodeAffinityPolicy": ("Honor", "Ignore"),
    "TopologySpreadConstraint.nodeTaintsPolicy": ("Honor", "Ignore"),
    "TopologySpreadConstraint.whenUnsatisfiable": ("DoNotSchedule", "ScheduleAnyway"),
}

_INT32 = 2**31 - 1
RANGES: dict[str, tuple[int, int]] = {
    "ContainerPort.containerPort": (1, 65535),
    "ContainerPort.hostPort": (0, 65535),
    "DeploymentSpec.replicas": (0, _INT32),
    "DeviceSubRequest.count": (0, _INT32),
    "ExactDeviceRequest.count": (0, _INT32),
    "GangPolicy.minCount": (0, _INT32),
    "HorizontalPodAutoscalerSpec.maxReplicas": (1, _INT32),
    "HorizontalPodAutoscalerSpec.minReplicas": (0, _INT32),
    "JobSpec.completions": (0, _INT32),
    "JobSpec.parallelism": (0, _INT32),
    "LeaderWorkerSetSpec.replicas": (0, _INT32),
    "LeaderWorkerTemplate.size": (0, _INT32),
    "MemberGroupSpec.minMember": (0, _INT32),
    "PodSpec.priority": (-_INT32 - 1, _INT32),
    "PreferredSchedulingTerm.weight": (1, 100),
    "PriorityClass.value": (-_INT32 - 1, _INT32),
    "QueuedPodSet.count": (0, _INT32),
    "QueuedPodSet.minCount": (0, _INT32),
    "RayGroup.maxReplicas": (0, _INT32),
    "RayGroup.minReplicas": (0, _INT32),
    "RayGroup.numOfHosts": (0, _INT32),
    "RayGroup.replicas": (0, _INT32),
    "ReplicaSetSpec.replicas": (0, _INT32),
    "ReplicatedJob.replicas": (0, _INT32),
    "ReplicationControllerSpec.replicas": (0, _INT32),
    "RollingUpdateStatefulSetStrategy.partition": (0, _INT32),
    "RolloutSpec.replicas": (0, _INT32),
    "StatefulSetOrdinals.start": (0, _INT32),
    "StatefulSetSpec.replicas": (0, _INT32),
    "TopologySpreadConstraint.maxSkew": (1, _INT32),
    "TopologySpreadConstraint.minDomains": (1, _INT32),
    "VolumeNodeResources.count": (0, _INT32),
    "WeightedPodAffinityTerm.weight": (1, 100),
}

_CONTAINER_RESOURCES = frozenset(("cpu", "memory", "ephemeral-storage"))
_NODE_RESOURCES = _CONTAINER_RESOURCES | {"pods"}
_NAME = re.compile(r"[^\s/%\x00-\x1f\x7f-\x9f]{1,253}")


def _metadata(metadata: dict[str, Any]) -> None:
    for field in ("name", "generateName", "namespace"):
        if (name := metadata.get(field)) and not _NAME.fullmatch(name):
            raise InvalidManifest("must be at most 253 characters, with no spaces, / or %", field)


def _requirement(requirement: dict[str, Any]) -> None:
    operator, count = requirement["operator"], len(requirement.get("values", ()))
    if operator in ("In", "NotIn") and not count:
        raise InvalidManifest(f"{operator} needs at least one value", "values")
    if operator in ("Exists", "DoesNotExist") and count:
        raise InvalidManifest(f"{operator} takes no values", "values")
    if operator in ("Gt", "Lt") and count != 1:
        raise InvalidManifest(f"{operator} needs exactly one value", "values")


def _pool_requirement(requirement: dict[str, Any]) -> None:
    values = requirement.get("values", ())
    if requirement["operator"] in _SET_OPERATORS:
        _requirement(requirement)
    elif len(values) != 1 or not re.fullmatch("[0-9]{1,18}", values[0]):
        raise InvalidManifest(f"{requirement['operator']} needs exactly one whole number", "values")


def _pool_budget(budget: dict[str, Any]) -> None:
    if not re.fullmatch("(100|[0-9]{1,2})%|[0-9]{1,9}", str(budget["nodes"])):
        raise InvalidManifest("expected a number of nodes or a percentage", "nodes")


def _node_term(term: dict[str, Any]) -> None:
    for index, field in enumerate(term.get("matchFields", ())):
        if field["key"] != "metadata.name":
            raise InvalidManifest("must be metadata.name", "matchFields", index, "key")


def _toleration(toleration: dict[str, Any]) -> None:
    if toleration.get("operator") == "Exists":
        if toleration.get("value"):
            raise InvalidManifest("must be empty when the operator is Exists", "value")
    elif not toleration.get("key"):
        raise InvalidManifest("must be Exists when there is no key", "operator")


def _resources(resources: dict[str, Any]) -> None:
    for side in ("requests", "limits"):
        for name in resources.get(side, ()):
            if name not in _CONTAINER_RESOURCES and "/" not in name and not name.startswith("hugepages-"):
                hint = (
                    suggestion(name, _CONTAINER_RESOURCES) or "; others need a domain, as in nvidia.com/gpu"
                )
                raise InvalidManifest(f"not a standard resource{hint}", side, name)
    requests = resources.get("requests", {})
    for name, limit in resources.get("limits", {}).items():
        if name in requests and nanos(requests[name]) > nanos(limit):
            raise InvalidManifest(f"{requests[name]} is more than the limit of {limit}", "requests", name)


def _node_status(status: dict[str, Any]) -> None:
    for side in ("capacity", "allocatable"):
        for name in status.get(side, {}).keys() - _NODE_RESOURCES:
            meant = None if "/" in name else nearest(name[:200], _NODE_RESOURCES - status[side].keys())
            if meant and not name.startswith(("hugepages-", "attachable-volumes-")):
                raise InvalidManifest(f"not a standard resource; did you mean {meant}?", side, name)


def _pod_spec(spec: dict[str, Any]) -> None:
    if not spec["containers"]:
        raise InvalidManifest("needs at least one container", "containers")


def _counts(spec: dict[str, Any]) -> None:
    for field in ("minAvailable", "maxUnavailable", "maxSurge"):
        if field in spec and not re.fullmatch(r"[0-9]{1,10}%?", str(spec[field])):
            raise InvalidManifest("must be a whole number or a percentage", field)


def _rolling_update(defaults: tuple[str, str], limits: dict[str, Any]) -> tuple[bool, bool]:
    _counts(limits)
    surge, unavailable = (
        int(str(limits.get(field, default)).rstrip("%")) > 0
        for field, default in zip(("maxSurge", "maxUnavailable"), defaults, strict=True)
    )
    if not surge and not unavailable:
        raise InvalidManifest("may not be 0 when maxSurge is 0", "maxUnavailable")
    return surge, unavailable


def _deployment_limits(limits: dict[str, Any]) -> None:
    _rolling_update(("25%", "25%"), limits)


def _daemon_set_limits(limits: dict[str, Any]) -> None:
    if all(_rolling_update(("0", "1"), limits)):
        raise InvalidManifest("must be 0 when maxSurge is not", "maxUnavailable")


def _limit(item: dict[str, Any]) -> None:
    standard = ("Container", "Pod", "PersistentVolumeClaim")
    if item["type"] not in standard and "/" not in item["type"]:
        raise InvalidManifest(
            f"must be one of {', '.join(standard)}{suggestion(item['type'], standard)}", "type"
        )


def _filled(field: str, record: dict[str, Any]) -> None:
    if not record[field]:
        raise InvalidManifest("must not be empty", field)


RULES: dict[str, Callable[[dict[str, Any]], None]] = {
    "LabelSelectorRequirement": _requirement,
    "LimitRangeItem": _limit,
    "NodePoolBudget": _pool_budget,
    "NodePoolRequirement": _pool_requirement,
    "NodeSelectorRequirement": _requirement,
    "NodeSelectorTerm": _node_term,
    "NodeStatus": _node_status,
    "ObjectMeta": _metadata,
    "PodAffinityTerm": partial(_filled, "topologyKey"),
    "PodDisruptionBudgetSpec": _counts,
    "PodSpec": _pod_spec,
    "QueueFlavor": partial(_filled, "name"),
    "ResourceRequirements": _resources,
    "RollingUpdateDaemonSet": _daemon_set_limits,
    "RollingUpdateDeployment": _deployment_limits,
    "RolloutCanary": _deployment_limits,
    "Toleration": _toleration,
    "TopologySpreadConstraint": partial(_filled, "topologyKey"),
}
