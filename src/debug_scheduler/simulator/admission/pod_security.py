"""The Pod Security Standards, at the level and the version that a namespace enforces."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from debug_scheduler.model import kinds
from debug_scheduler.model.version import Version
from debug_scheduler.model.well_known import POD_SECURITY_LEVEL
from debug_scheduler.objects.schema import POD_SECURITY_VIOLATIONS, Manifest
from debug_scheduler.objects.security_levels import BASELINE_CAPABILITIES
from debug_scheduler.objects.store import Store, key_of
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.admission.defaults import containers_of

_RESTRICTED_VOLUMES = frozenset((
    "name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim",
    "projected", "secret",
))  # fmt: skip
# Each with the first minor version that allows it.
_SYSCTLS = {
    "kernel.shm_rmid_forced": 0, "net.ipv4.ip_local_port_range": 0, "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ping_group_range": 0, "net.ipv4.tcp_syncookies": 0, "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_fin_timeout": 29, "net.ipv4.tcp_keepalive_intvl": 29, "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_keepalive_time": 29, "net.ipv4.tcp_rmem": 32, "net.ipv4.tcp_wmem": 32,
}  # fmt: skip
_SELINUX_TYPES = {"container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
_NEVER = 1000
_APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"
_HANDLERS = (
    ("livenessProbe",), ("readinessProbe",), ("startupProbe",), ("lifecycle", "postStart"),
    ("lifecycle", "preStop"),
)  # fmt: skip


class Standard(NamedTuple):
    level: str
    minor: int
    name: str  # With the version, if the namespace pins one.

    def violations(self, pod: Manifest) -> list[str]:
        restricted = _restricted(pod["spec"], self.minor) if self.level == "restricted" else ()
        return list(dict.fromkeys([*_baseline(pod, self.minor), *restricted]))


def standard_of(store: Store, namespace: str) -> Standard | None:
    labels = View(store.get(kinds.NAMESPACE, namespace) or {"metadata": {}}).labels
    if (level := labels.get(POD_SECURITY_LEVEL)) not in ("baseline", "restricted"):
        return None
    pinned, served = labels.get(f"{POD_SECURITY_LEVEL}-version", ""), store.features.origin.version
    if version := Version.parse(pinned):
        return Standard(level, min(version.minor, served.minor), f"{level}:{pinned}")
    return Standard(level, served.minor, level)


def violations_of_running(store: Store, pod: Manifest) -> list[str]:
    """Returns what a cluster's pod breaks of today's standard, as far as the input shows."""
    if (standard := standard_of(store, key_of(pod)[0])) is None:
        return []
    if noted := View(pod).annotations.get(POD_SECURITY_VIOLATIONS):
        return noted.split("; ")
    # An API server gives every pod a security context. Without one, what is absent proves nothing.
    return (standard if "securityContext" in pod["spec"] else standard._replace(level="")).violations(pod)


def _at(holder: Any, *path: str) -> Any:
    """These parts of a pod have not been checked."""
    for step in path:
        holder = holder.get(step) if isinstance(holder, dict) else None
    return holder


def _setting(holder: Any, *path: str) -> Any:
    return _at(holder, "securityContext", *path)


def _listed(holder: Manifest, *path: str) -> list[Any]:
    found = _setting(holder, *path)
    return found if isinstance(found, list) else []


def _baseline(pod: Manifest, minor: int) -> Iterator[str]:
    spec = pod["spec"]
    containers = [container for _, container in containers_of(spec)]
    yield from (f"{field} is true" for field in ("hostNetwork", "hostPID", "hostIPC") if spec.get(field))
    if any(volume.get("hostPath") for volume in spec.get("volumes", ())):
        yield "it has a hostPath volume"
    for name in (str(_at(each, "name")) for each in _listed(spec, "sysctls")):
        if minor < _SYSCTLS.get(name, _NEVER):
            yield f"it sets the sysctl {name}"
    for key, profile in pod.get("metadata", {}).get("annotations", {}).items():
        if key.startswith(_APPARMOR_ANNOTATION) and profile.partition("/")[0] not in (
            "",
            "runtime",
            "localhost",
        ):
            yield "its AppArmor profile is unconfined"
    for holder in (spec, *containers):
        yield from _of_security_context(holder, minor)
    for container in containers:
        if _setting(container, "privileged"):
            yield "privileged is true"
        if any(port.get("hostPort") for port in container.get("ports", ())):
            yield "it has a hostPort"
        for name in _listed(container, "capabilities", "add"):
            if name not in BASELINE_CAPABILITIES:
                yield f"it adds the capability {name}"
        if _setting(container, "procMount") == "Unmasked" and not _is_excused(spec, minor):
            yield "procMount is Unmasked"
        hosts = (_at(container, *path, how, "host") for path in _HANDLERS for how in ("httpGet", "tcpSocket"))
        if minor >= 34 and any(hosts):
            yield "a probe or a lifecycle handler sets a host"


def _of_security_context(holder: Manifest, minor: int) -> Iterator[str]:
    if minor >= 19 and _setting(holder, "seccompProfile", "type") == "Unconfined":
        yield "seccompProfile is Unconfined"
    if _setting(holder, "appArmorProfile", "type") == "Unconfined":
        yield "its AppArmor profile is unconfined"
    if _setting(holder, "windowsOptions", "hostProcess"):
        yield "hostProcess is true"
    if (name := _setting(holder, "seLinuxOptions", "type")) and minor < _SELINUX_TYPES.get(str(name), _NEVER):
        yield f"it has the SELinux type {name}"
    if any(_setting(holder, "seLinuxOptions", field) for field in ("user", "role")):
        yield "it sets an SELinux user or role"


def _is_excused(spec: Manifest, minor: int) -> bool:
    """Whether the pod has a user namespace of its own, and that counts."""
    return minor >= 35 and spec.get("hostUsers") is False


def _restricted(spec: Manifest, minor: int) -> Iterator[str]:
    for volume in spec.get("volumes", ()):
        yield from (f"it has a {source} volume" for source in sorted(volume.keys() - _RESTRICTED_VOLUMES))
    for _, container in containers_of(spec):
        both = (spec, container)
        if not _is_excused(spec, minor):
            as_non_root = [_setting(each, "runAsNonRoot") for each in both]
            if False in as_non_root or True not in as_non_root:
                yield "runAsNonRoot is not true"
            if minor >= 23 and 0 in (_setting(each, "runAsUser") for each in both):
                yield "runAsUser is 0"
        if _setting(container, "procMount") == "Unmasked":
            yield "procMount is Unmasked"
        if minor >= 25 and _at(spec, "os", "name") == "windows":
            continue
        if minor >= 8 and _setting(container, "allowPrivilegeEscalation") is not False:
            yield "allowPrivilegeEscalation is not false"
        if minor >= 22:
            if "ALL" not in _listed(container, "capabilities", "drop"):
                yield "capabilities.drop lacks ALL"
            added = _listed(container, "capabilities", "add")
            yield from (f"it adds the capability {name}" for name in added if name != "NET_BIND_SERVICE")
        if minor >= 19 and not any(_setting(each, "seccompProfile", "type") for each in both):
            yield "seccompProfile is not set"
