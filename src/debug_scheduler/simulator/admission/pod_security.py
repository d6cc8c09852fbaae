"""The commonly broken checks of the Pod Security Standards.

Passing them does not prove that a pod is admitted. Snapshots leave out security contexts, so this is only for
manifests as their authors wrote them.
"""

from collections.abc import Iterator
from typing import Any

from debug_scheduler.objects.schema import Manifest
from debug_scheduler.simulator.admission.defaults import containers_of

_BASELINE_CAPABILITIES = (
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE",
    "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
)  # fmt: skip
_RESTRICTED_VOLUMES = frozenset((
    "name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim",
    "projected", "secret",
))  # fmt: skip


def violations(spec: Manifest, level: str) -> list[str]:
    found = [*_baseline(spec)] if level in ("baseline", "restricted") else []
    return list(dict.fromkeys([*found, *_restricted(spec)] if level == "restricted" else found))


def _setting(holder: Any, *path: str) -> Any:
    """The contents of a security context have not been checked."""
    for step in ("securityContext", *path):
        holder = holder.get(step) if isinstance(holder, dict) else None
    return holder


def _capabilities(container: Manifest, change: str) -> list[Any]:
    names = _setting(container, "capabilities", change)
    return names if isinstance(names, list) else []


def _baseline(spec: Manifest) -> Iterator[str]:
    yield from (f"{field} is true" for field in ("hostNetwork", "hostPID", "hostIPC") if spec.get(field))
    if any(volume.get("hostPath") for volume in spec.get("volumes", ())):
        yield "it has a hostPath volume"
    for _, container in containers_of(spec):
        if _setting(container, "privileged"):
            yield "privileged is true"
        if any(port.get("hostPort") for port in container.get("ports", ())):
            yield "it has a hostPort"
        for name in _capabilities(container, "add"):
            if name not in _BASELINE_CAPABILITIES:
                yield f"it adds the capability {name}"
        if "Unconfined" in (_setting(each, "seccompProfile", "type") for each in (spec, container)):
            yield "seccompProfile is Unconfined"


def _restricted(spec: Manifest) -> Iterator[str]:
    for volume in spec.get("volumes", ()):
        yield from (f"it has a {source} volume" for source in sorted(volume.keys() - _RESTRICTED_VOLUMES))
    for _, container in containers_of(spec):
        as_non_root = [_setting(each, "runAsNonRoot") for each in (spec, container)]
        if spec.get("hostUsers") is not False:
            if False in as_non_root or True not in as_non_root:
                yield "runAsNonRoot is not true"
            if 0 in (_setting(each, "runAsUser") for each in (spec, container)):
                yield "runAsUser is 0"
        if spec.get("os", {}).get("name") == "windows":
            continue
        if _setting(container, "allowPrivilegeEscalation") is not False:
            yield "allowPrivilegeEscalation is not false"
        if "ALL" not in _capabilities(container, "drop"):
            yield "capabilities.drop lacks ALL"
        for name in _capabilities(container, "add"):
            if name != "NET_BIND_SERVICE":
                yield f"it adds the capability {name}"
        if not any(_setting(each, "seccompProfile", "type") for each in (spec, container)):
            yield "seccompProfile is not set"
