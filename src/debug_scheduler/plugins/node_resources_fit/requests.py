"""A pod's requests as they are written: where they came from, slips in their units, and how to lower them."""

import re
from collections.abc import Collection, Iterator

from debug_scheduler.framework.diagnosis import Case
from debug_scheduler.framework.limit_ranges import defaulting
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.proposals import section
from debug_scheduler.model.demand import request_of
from debug_scheduler.model.quantity import from_nanos, nanos, show
from debug_scheduler.model.words import amount

_MEBI = 2**20
# What is written, and what was probably meant, where no node is that large.
_SLIPS = {
    "cpu": ((r"(50|[1-9][0-9]{2,3})", r"\1m"), (r"([0-9]+)Mi?", r"\1m"), (r"([1-9])k", r"\g<1>000m")),
    "memory": ((r"([1-9][0-9]{2,3})G(i?)", r"\1M\2"), (r"([1-9][0-9]?)T(i?)", r"\1G\2")),
}


def containers_in(spec: Manifest) -> list[Manifest]:
    return [*spec.get("containers", ()), *(spec.get("initContainers") or ())]


def amounts_in(spec: Manifest) -> Iterator[Manifest]:
    """Every list of requests or limits."""
    for holder in (spec, *containers_in(spec)):
        yield from (side for name, side in (holder.get("resources") or {}).items() if name != "claims")


def slip_in(spec: Manifest, resource: str, largest: int) -> tuple[str, str] | None:
    """An amount beyond every node that would be ordinary in another unit, and that reading of it."""
    for written in (str(side[resource]) for side in amounts_in(spec) if resource in side):
        for pattern, meant in _SLIPS.get(resource, ()):
            if (found := re.fullmatch(pattern, written)) and from_nanos(resource, nanos(written)) > largest:
                return written, found.expand(meant)
    return None


def replace_amount(resource: str, old: str, new: str, manifest: Manifest) -> None:
    for side in amounts_in(manifest["spec"]):
        if resource in side and nanos(side[resource]) == nanos(old):
            side[resource] = new


def rename_resource(old: str, new: str, manifest: Manifest) -> None:
    for side in amounts_in(manifest["spec"]):
        if old in side:
            side[new] = side.pop(old)


def origins(case: Case, resource: str) -> Iterator[str]:
    """The parts of the pod's request that its author did not write as a request."""
    pod, spec = case.cycle.pod, case.spec_of(case.cycle.pod)
    if overhead := (spec.get("overhead") or {}).get(resource):
        runtime = spec.get("runtimeClassName")
        yield f"{overhead} of its {resource} request is the overhead of RuntimeClass {runtime}."
    written = {
        container["name"]: container.get("resources") or {} for container in containers_in(case.written)
    }
    for container in containers_in(spec):
        name, request = container["name"], request_of(container, resource)
        asks = f"Container {name} asks for {amount(resource, request)} {resource}"
        if not request or resource not in ("cpu", "memory", "ephemeral-storage"):
            continue
        if name not in written:
            yield f"{asks}, and is not in the template: a webhook added it, or the template has changed."
        elif case.workload and resource in written[name].get("requests", {}):
            continue
        elif case.workload and resource in written[name].get("limits", {}):
            yield f"{asks} because it has that limit and no request."
        elif limit_range := defaulting(case.objects, pod.namespace, resource, request):
            yield f"{asks}, which is the default of LimitRange {limit_range}."


def init_containers(spec: Manifest) -> tuple[list[Manifest], list[Manifest]]:
    """Those that run to their end, and the sidecars."""
    every = spec.get("initContainers") or []
    sidecars = [container for container in every if container.get("restartPolicy") == "Always"]
    return [container for container in every if container not in sidecars], sidecars


def step_of(resource: str) -> int:
    if resource.startswith("hugepages-"):
        return max(from_nanos(resource, nanos(resource.removeprefix("hugepages-"))), 1)
    return _MEBI if resource in ("memory", "ephemeral-storage") else 1


def must_equal_limit(resource: str) -> bool:
    return "/" in resource or resource.startswith("hugepages-")


def lowered(spec: Manifest, resource: str, room: int, own: Collection[str]) -> dict[str, int]:
    """New requests by container, in proportion, so that the pod needs only `room`. The pod's own is under "".

    Only the containers named in `own` are the author's to change.
    """
    inits, sidecars = init_containers(spec)
    lasting = {c["name"]: request_of(c, resource) for c in (*spec["containers"], *sidecars)}
    ours = sum(request for name, request in lasting.items() if name in own)
    left = min(room - (sum(lasting.values()) - ours), ours)
    wanted = {
        name: request * left // (ours or 1) if name in own else request for name, request in lasting.items()
    }
    beside = sum(wanted[container["name"]] for container in sidecars)
    wanted |= {container["name"]: room - beside for container in inits} | {"": room}
    holders = {"": spec} | {c["name"]: c for c in containers_in(spec) if c["name"] in own}
    step = step_of(resource)
    return {
        name: wanted[name] // step * step
        for name, holder in holders.items()
        if 0 < wanted[name] < request_of(holder, resource)
    }


def set_requests(resource: str, requests: dict[str, int], manifest: Manifest) -> None:
    for holder in (manifest["spec"], *containers_in(manifest["spec"])):
        if (name := holder.get("name", "")) in requests:
            for side in ("requests", "limits") if must_equal_limit(resource) else ("requests",):
                section(holder, "resources", side)[resource] = show(resource, requests[name])
