"""Next steps that are the same whether the cluster reported a cause or the simulator foresaw it."""

import json
from collections.abc import Mapping
from dataclasses import replace

from debug_scheduler.model.words import listed, sentence, shell_words
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref, controller_of

# The next step for these refusals is, or includes, an edit of the pod's template.
_OF_THE_TEMPLATE = (
    "InvalidPod", "LimitRange", "NoPriorityClass", "NoRuntimeClass", "NoServiceAccount", "PodSecurity",
    "QuotaNeedsResources", "SecurityContextConstraints",
)  # fmt: skip


def patch_command(target: Ref, patch: Manifest) -> str:
    where = (target.kind.lower(), target.name, "-n", target.namespace)
    return shell_words(
        "kubectl", "patch", *where, "--type=merge", "-p", json.dumps(patch, separators=(",", ":"))
    )


def operator_remark(manifest: Manifest) -> str:
    """Returns a sentence without its full stop, if another object controls this one."""
    if (operator := controller_of(manifest)) is None:
        return ""
    edited = f"{manifest['kind']} {manifest['metadata']['name']}"
    return (
        f"Make the change in {operator.kind} {operator.name}, whose operator would undo an edit of {edited}"
    )


def through_operator(refusal: Finding, workload: Manifest | None) -> Finding:
    remark = operator_remark(workload) if workload and refusal.code in _OF_THE_TEMPLATE else ""
    if not remark or refusal.command:
        return refusal
    remark = remark.replace("Make the change", "Make any change to the pods", 1)
    return replace(refusal, next_step=f"{sentence(refusal.next_step)} {remark}")


def _with_patch(cause: Finding, step: str, target: Ref, known: Manifest | None, patch: Manifest) -> Finding:
    if known and (remark := operator_remark(known)):
        return replace(cause, next_step=f"{step}. {remark}")
    return replace(cause, next_step=step, command=patch_command(target, patch))


def raising_quota(cause: Finding, quota: Ref, known: Manifest | None, hard: Mapping[str, str]) -> Finding:
    """`known` is the quota's manifest, if the input has it."""
    enough = listed([f"{name} to {value}" for name, value in hard.items()], most=6)
    step = f"Raise {enough} in {quota}, or free some of it"
    return _with_patch(cause, step, quota, known, {"spec": {"hard": dict(hard)}})


def sharing_volume(cause: Finding, workload: Manifest | None, *, is_predecessor: bool) -> Finding:
    """Adds the next step for a pod whose ReadWriteOnce volume is used on another node.

    `workload` is given if it owns both pods.
    """
    if workload and workload["kind"] == "Deployment" and is_predecessor:
        ref = Ref.of(workload)
        if workload["spec"].get("replicas", 1) <= 1:
            step = (
                f"Set the strategy to Recreate in {ref}, so that the old pod releases the volume "
                "before the new pod starts. Each rollout then has a short outage"
            )
            patch = {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": None}}}
            return _with_patch(cause, step, ref, workload, patch)
    step = "Give each pod its own claim, keep the pods on one node, or use a ReadWriteMany volume"
    return replace(cause, next_step=step)
