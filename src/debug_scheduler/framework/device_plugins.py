"""Follows an extended resource that a node lacks to its device plugin, and on to its driver.

Nothing but their names ties these to the resource.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from debug_scheduler.framework.components import trouble_of
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model.words import shell_words

_COMMON_WORDS = frozenset({"com", "io", "org", "net", "example", "k8s", "kubernetes", "devices"})
_VENDORS = frozenset({"nvidia", "amd", "intel"})
# A vendor has a plugin for each.
_DEVICES = frozenset({"gpu", "npu", "fpga", "sgx", "qat", "dsa", "sriov", "rdma"})
_DRIVER_WORDS = ("driver", "installer", "toolkit")  # Each needs those before it.


class Fault(NamedTuple):
    text: str
    next_step: str


def words_in(text: str) -> set[str]:
    return set(re.findall("[a-z][a-z0-9]+", text.lower())) - _COMMON_WORDS


def _is_named_after(manifest: Manifest, resource: str) -> bool:
    name, words = manifest["metadata"]["name"], words_in(resource)
    return any(word in name for word in words) and not is_for_other_hardware(name, resource)


def is_for_other_hardware(name: str, resource: str) -> bool:
    """Whether both name a vendor or both name a type of device, and they differ in it."""
    wanted = words_in(resource)
    pairs = (({each for each in known if each in name}, known & wanted) for known in (_VENDORS, _DEVICES))
    return any(named and asked and named.isdisjoint(asked) for named, asked in pairs)


def is_plugin(manifest: Manifest, resource: str) -> bool:
    name = manifest["metadata"]["name"]
    return (
        "plugin" in name
        and not re.search("validat|mps-control|console", name)
        and _is_named_after(manifest, resource)
    )


def is_driver(manifest: Manifest, resource: str) -> bool:
    has_role = any(word in manifest["metadata"]["name"] for word in _DRIVER_WORDS)
    return has_role and _is_named_after(manifest, resource) and not is_plugin(manifest, resource)


def fault_among(pods: Iterable[Manifest], resource: str, node: str) -> Fault | None:
    """`pods` are the node's. Returns None if the plugin has no pod there, or if nothing shows a fault."""
    live = [pod for pod in pods if pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")]
    if not (plugins := [pod for pod in live if is_plugin(pod, resource)]):
        return None
    plugin = min(plugins, key=lambda pod: bool(_state(pod)))
    text = f"on {node}, the device plugin's pod {name_of(plugin)} {_state(plugin) or 'runs'}"
    drivers = (
        pod
        for word in _DRIVER_WORDS
        for pod in live
        if word in pod["metadata"]["name"] and is_driver(pod, resource) and _state(pod)
    )
    if driver := next(drivers, None):
        text += f", and the driver's pod {name_of(driver)} {_state(driver)}"
        return Fault(text, f"repair the driver first. {_look_at(driver)}")
    if not _state(plugin):
        return None
    if _running_init(plugin) and not any(is_driver(pod, resource) for pod in live):
        text += ", and no pod there is named like a driver"
        return Fault(text, f"check that the driver is installed on {node}. {_look_at(plugin)}")
    return Fault(text, f"repair the device plugin. {_look_at(plugin)}")


def name_of(manifest: Manifest) -> str:
    return f"{manifest['metadata']['namespace']}/{manifest['metadata']['name']}"


def _running_init(pod: Manifest) -> Manifest | None:
    status = pod.get("status", {})
    inits = status.get("initContainerStatuses", ()) if status.get("phase") == "Pending" else ()
    return next((each for each in reversed(inits) if "running" in each.get("state", {})), None)


def _failing(pod: Manifest) -> Manifest | None:
    for field in ("initContainerStatuses", "containerStatuses"):
        for each in pod.get("status", {}).get(field, ()):
            state = each.get("state", {})
            reason = state.get("waiting", {}).get("reason", "PodInitializing")
            if reason != "PodInitializing" or state.get("terminated", {}).get("exitCode"):
                return dict(each)
    return None


def _state(pod: Manifest) -> str:
    """Returns nothing for a pod that seems well."""
    if failing := _failing(pod):
        reason = failing["state"].get("waiting", {}).get("reason")
        return (
            f"is in {reason}" if reason else f"exits with code {failing['state']['terminated']['exitCode']}"
        )
    if init := _running_init(pod):
        return f"waits in its init container {init['name']}"
    return trouble_of(pod)


def _look_at(pod: Manifest) -> str:
    container = _failing(pod) or _running_init(pod) or {}
    reason = container.get("state", {}).get("waiting", {}).get("reason", "")
    if not container or reason not in ("", "CrashLoopBackOff"):  # There is no log yet.
        return f"To see why, run: {shell_words('debug-scheduler', 'explain', name_of(pod))}"
    metadata = pod["metadata"]
    words = ("kubectl", "logs", metadata["name"], "-n", metadata["namespace"], "-c", container["name"])
    return f"Read its log: {shell_words(*words, *['--previous'] * bool(reason))}"
