"""The API server's defaults, as far as scheduling reads them. The functions change what they are given."""

from collections.abc import Callable, Iterator
from typing import Any

from debug_scheduler.model.demand import exact, peak
from debug_scheduler.model.quantity import nanos, show
from debug_scheduler.objects.schema import Manifest

_MILLI = 10**6


def containers_of(spec: Manifest) -> Iterator[tuple[tuple[str, int], Manifest]]:
    for field in ("containers", "initContainers"):
        for index, container in enumerate(spec.get(field, ())):
            yield (field, index), container


def default_pod(pod: Manifest) -> None:
    spec = pod["spec"]
    spec["schedulerName"] = spec.get("schedulerName") or "default-scheduler"
    spec["restartPolicy"] = spec.get("restartPolicy") or "Always"
    spec.setdefault("terminationGracePeriodSeconds", 30)
    for _, container in containers_of(spec):
        resources = container.setdefault("resources", {})
        _round_up(resources.get("requests", {}))
        if limits := resources.get("limits"):
            resources["requests"] = _round_up(limits) | resources.get("requests", {})
        for port in container.get("ports", ()):
            port["protocol"] = port.get("protocol") or "TCP"
            if spec.get("hostNetwork") and not port.get("hostPort"):
                port["hostPort"] = port["containerPort"]
    for volume in spec.get("volumes", ()):
        if "ephemeral" in volume:
            volume["ephemeral"]["volumeClaimTemplate"]["spec"].setdefault("volumeMode", "Filesystem")
    status = pod.setdefault("status", {})
    status["phase"] = status.get("phase") or "Pending"


def _round_up(amounts: dict[str, str]) -> dict[str, str]:
    for name, amount in amounts.items():
        if nanos(amount) % _MILLI:
            amounts[name] = quantity_of(name, nanos(amount))
    return amounts


def quantity_of(resource: str, amount: int) -> str:
    thousandths = -(-amount // _MILLI)
    if resource == "cpu":
        return show(resource, thousandths)
    return f"{thousandths}m" if thousandths % 1000 else show(resource, thousandths // 1000)


def default_pod_level_resources(spec: Manifest, *, needs_limits: bool) -> None:
    if not spec.get("resources"):
        return
    requests, limits = (_round_up(spec["resources"].get(side, {})) for side in ("requests", "limits"))
    if requests or limits:
        for name, total in container_totals(spec, "limits").items():
            if name.startswith("hugepages-") and name not in requests:
                limits.setdefault(name, quantity_of(name, total))
    if limits or (requests and not needs_limits):
        totals = container_totals(spec, "requests")
        summed = {name: quantity_of(name, totals[name]) for name in ("cpu", "memory") if name in totals}
        spec["resources"]["requests"] = limits | summed | requests
    if limits:
        spec["resources"]["limits"] = limits


def container_totals(spec: Manifest, side: str) -> dict[str, int]:
    def amounts(container: Manifest) -> dict[str, int]:
        return exact(container.get("resources", {}).get(side, {}))

    init = [(amounts(each), each.get("restartPolicy") == "Always") for each in spec.get("initContainers", ())]
    return peak(map(amounts, spec["containers"]), init)


def _default_node(node: Manifest) -> None:
    node.setdefault("spec", {})
    status = node.setdefault("status", {})
    if "allocatable" not in status and "capacity" in status:
        status["allocatable"] = dict(status["capacity"])
    _round_up(status.get("allocatable", {}))


def _default_namespace(namespace: Manifest) -> None:
    metadata = namespace["metadata"]
    metadata.setdefault("labels", {})["kubernetes.io/metadata.name"] = metadata["name"]


def _default_claim(claim: Manifest) -> None:
    claim["spec"].setdefault("volumeMode", "Filesystem")
    claim.setdefault("status", {}).setdefault("phase", "Pending")


def _default_volume(volume: Manifest) -> None:
    volume["spec"].setdefault("volumeMode", "Filesystem")
    volume["spec"].setdefault("persistentVolumeReclaimPolicy", "Retain")
    # The API server says Pending, and the volume controller at once says this.
    bound = volume["spec"].get("claimRef", {}).get("uid")
    volume.setdefault("status", {}).setdefault("phase", "Bound" if bound else "Available")


def _default_limit_range(limit_range: Manifest) -> None:
    for item in limit_range.get("spec", {}).get("limits") or ():
        if item["type"] == "Container":
            default = item.get("max", {}) | item.get("default", {})
            request = item.get("min", {}) | default | item.get("defaultRequest", {})
            item |= {
                field: value for field, value in (("default", default), ("defaultRequest", request)) if value
            }


def _default_device_requests(spec: Manifest) -> None:
    for request in spec.setdefault("devices", {}).get("requests", ()):
        for each in filter(None, (request.get("exactly"), *request.get("firstAvailable", ()))):
            if each.setdefault("allocationMode", "ExactCount") == "ExactCount" and not each.get("count"):
                each["count"] = 1


def _fill(*path: str, **defaults: Any) -> Callable[[Manifest], None]:
    def fill(manifest: Manifest) -> None:
        for step in path:
            manifest = manifest.setdefault(step, {})
        for field, value in defaults.items():
            manifest.setdefault(field, value)

    return fill


DEFAULTS: dict[str, Callable[[Manifest], None]] = {
    "CSIDriver": _fill("spec", attachRequired=True, storageCapacity=False),
    "DeviceClass": _fill("spec"),
    "LimitRange": _default_limit_range,
    "Namespace": _default_namespace,
    "Node": _default_node,
    "PersistentVolume": _default_volume,
    "PersistentVolumeClaim": _default_claim,
    "PodDisruptionBudget": _fill("spec"),
    "PriorityClass": _fill(preemptionPolicy="PreemptLowerPriority"),
    "ResourceClaim": lambda claim: _default_device_requests(claim["spec"]),
    "ResourceClaimTemplate": lambda template: _default_device_requests(template["spec"]["spec"]),
    "Service": _fill("spec"),
    "StorageClass": _fill(volumeBindingMode="Immediate", reclaimPolicy="Delete"),
}
