"""The lowest Pod Security level that admits a refused pod, and how to get there."""

import re
from dataclasses import replace

from debug_scheduler.model import kinds
from debug_scheduler.model.well_known import POD_SECURITY_LEVEL
from debug_scheduler.model.words import listed, shell_words
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.store import Store

BASELINE_CAPABILITIES = (
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE",
    "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
)  # fmt: skip
_LEVELS = ("restricted", "baseline", "privileged")
# Each pattern reads both the API server's words and ours, since a snapshot keeps only the words.
_BEYOND_BASELINE = re.compile(
    r"\b(host(Network|PID|IPC|Path|Ports?|Process)|procMount|(forbidden|the) sysctls?)\b"
    r"|AppArmor|SELinux|seLinuxOptions|Unconfined|privileged (is true|\()|lifecycle (host|handler)"
)
_ADDED = re.compile(r"adds the capability (\w+)|must not include (.*?) in securityContext\.capabilities")
_BEYOND_RESTRICTED = re.compile(r"runAsUser|runAsNonRoot=false|restricted volume type|it has a \w+ volume")
_SETTINGS = {
    "allowPrivilegeEscalation": "allowPrivilegeEscalation: false",
    "capabilities.drop": "capabilities.drop: [ALL]",
    "runAsNonRoot": "runAsNonRoot: true",
    "seccompProfile": "seccompProfile.type: RuntimeDefault",
}


def level_for(enforced: str, violations: str) -> str:
    """Returns `restricted` if the pod only lacks settings that this level asks for."""
    added = {name for found in _ADDED.findall(violations) for name in re.findall(r"\w+", "".join(found))}
    if enforced == "baseline" or _BEYOND_BASELINE.search(violations) or added - set(BASELINE_CAPABILITIES):
        return "privileged"
    return "baseline" if added or _BEYOND_RESTRICTED.search(violations) else "restricted"


def enforced_in(message: str) -> str:
    found = re.search(r'violates PodSecurity "(baseline|restricted):', message)
    return found[1] if found else ""


def is_admitted_now(store: Store, namespace: str, message: str) -> bool:
    """Whether the namespace's label has been loosened enough since the API server refused with `message`."""
    home = store.get(kinds.NAMESPACE, namespace) or {"metadata": {}}
    level, enforced = home["metadata"].get("labels", {}).get(POD_SECURITY_LEVEL), enforced_in(message)
    return bool(enforced) and level in _LEVELS[max(_LEVELS.index(level_for(enforced, message)), 1) :]


def with_level(refusal: Finding, namespace: str, enforced: str, violations: str) -> Finding:
    level = level_for(enforced, violations)
    if level == "restricted":
        settings = listed([text for word, text in _SETTINGS.items() if word in violations], most=4)
        step = (
            f"Set {settings or 'what the message names'} in each container's securityContext. "
            f"If the pod cannot run that way, label the namespace {namespace} {POD_SECURITY_LEVEL}=baseline"
        )
        return replace(refusal, next_step=step)
    label = f"{POD_SECURITY_LEVEL}={level}"
    step = (
        f"If the pod needs these privileges, label the namespace {namespace} {label}. "
        "No stricter level admits the pod, and the label applies to every pod in the namespace"
    )
    command = shell_words("kubectl", "label", "--overwrite", "namespace", namespace, label)
    return replace(refusal, next_step=step, command=command)
