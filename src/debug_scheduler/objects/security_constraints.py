"""Finds the few words that matter in OpenShift's list of the constraints that refused a pod."""

import re
from dataclasses import replace

from debug_scheduler.model.words import listed, shell_words
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest

_OBJECTION = re.compile(r"(?:provider ([\w.-]+): )?([\w.\[\]]+): Invalid value: (?:\[\]int64)?(.*?): ")
_IDENTITY = {"runAsUser", "fsGroup", "supplementalGroups"}


def with_constraint(refusal: Finding, spec: Manifest, namespace: str) -> Finding:
    """Names the fields of the template's `spec` that the nearest usable constraint objects to."""
    if refusal.code != "SecurityContextConstraints":
        return refusal
    by_constraint: dict[str, dict[tuple[str, str], None]] = {}
    for name, path, value in _OBJECTION.findall(refusal.text):
        field = re.split(r"securityContext\.|ontainers\[\d+\]\.|^\.?spec\.", path)[-1]
        by_constraint.setdefault(name, {})[field, value.strip("{}")] = None
    if not by_constraint:
        return refusal
    name, objections = min(by_constraint.items(), key=lambda each: len(each[1]))
    fields = list(dict.fromkeys(field for field, _ in objections))
    account = spec.get("serviceAccountName") or "default"
    grant = f"let the ServiceAccount {namespace}/{account} use"
    if set(fields) <= _IDENTITY:
        wider = "anyuid" if ("runAsUser", "0") in objections else "nonroot-v2"
        command = shell_words("oc", "adm", "policy", "add-scc-to-user", wider, "-z", account, "-n", namespace)
        step = (
            f"Remove {listed(fields)} from the pod template, so that OpenShift assigns the IDs. "
            f"If the image needs its own IDs, {grant} {wider} ({command})"
        )
    else:
        step = f"Remove those settings from the pod template, or {grant} a constraint that allows them"
    which = f"the SecurityContextConstraints {name}" if name else "a SecurityContextConstraints object"
    settings = listed([f"{field}: {value}" for field, value in objections], most=6)
    return replace(
        refusal,
        text=f"{which} refuses {settings}, and no other constraint admits the pod",
        next_step=step,
        details=[*refusal.details, f"The API server told its controller: {refusal.text}"],
    )
