"""A plan as patches to the objects that the user edits, and as kubectl commands."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from debug_scheduler.explanation.fixes.editing import (
    EditedObject,
    Plan,
    clone,
    edited_objects,
    edits_pod,
    needs_new_pod,
    remade_pod,
)
from debug_scheduler.explanation.fixes.replacing import SET_AFTER_SUBMISSION, replacing_command
from debug_scheduler.explanation.fixes.steps import Deleting, FixStep, Making, Patching
from debug_scheduler.explanation.probe import Admit
from debug_scheduler.explanation.schema import Patch
from debug_scheduler.framework.objects import Manifest
from debug_scheduler.framework.workload import Workload, controller_of
from debug_scheduler.model.label_keys import unmerge_label_keys
from debug_scheduler.model.shell import shell_words

_JOB_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_MOST_NAMES = 20


def patches_of(
    plan: Plan, stuck: Sequence[Manifest], workload: Workload | None, admit: Admit | None
) -> tuple[list[Patch], list[str], list[FixStep]]:
    """Also as commands, and as steps. `stuck` starts with the pod that was asked about."""
    edited, _ = edited_objects(plan, workload)
    if needs_new_pod(plan) and workload is None:
        action = (
            "patch" if all(change.in_place for change in plan if needs_new_pod((change,))) else "recreate"
        )
        edited.append(EditedObject(stuck[0], remade_pod(plan, stuck[0]), action))
    if workload and workload.kind == "Job" and needs_new_pod(plan) and not edits_pod(plan):
        # A deleted pod would count against its backoffLimit.
        edited.append(EditedObject(workload.manifest, clone(workload.manifest), "recreate"))
    templated = [each for each in edited if workload and _claim_template(workload.manifest, each) is not None]
    if workload and (reclassed := _with_classes(workload.manifest, templated)) != workload.manifest:
        edited.append(EditedObject(workload.manifest, reclassed, "recreate"))
    # What is made anew may need the others to be there.
    edited = sorted(map(_as_kubernetes_allows, edited), key=lambda each: each.action == "recreate")
    patches = [_patch(each) for each in edited]
    # The pod's controller would make its own replacement, beside the one that kubectl made.
    controlled = [each for each in edited if _is_controlled_pod(each.before) and each.action == "recreate"]
    written = [pair for pair in zip(patches, edited, strict=True) if pair[1] not in (*templated, *controlled)]
    commands = [_command(patch, each, admit) for patch, each in written]
    steps: list[FixStep] = [
        Patching({"kind": patch.kind} | each.before, patch.operations)
        if patch.in_place
        else Making(_submitted(patch, each), replaces=not patch.makes_copy)
        for patch, each in written
    ]
    deletions, namespace = [], stuck[0]["metadata"].get("namespace", "")
    if controlled and not edits_pod(plan):
        deletions.append(Deleting("Pod", namespace, [stuck[0]["metadata"]["name"]]))
    if templated:
        # A StatefulSet would make the claim again before kubectl could, so that is left to it.
        names = [each.before["metadata"]["name"] for each in templated]
        deletions.append(Deleting("PersistentVolumeClaim", namespace, names))
    if workload and (templated or (needs_new_pod(plan) and not _replaces_pods(workload, plan))):
        deletions.append(_stuck_ones(workload, stuck))
    commands += [_deletion(each, stuck) for each in deletions]
    if commands and (deletions or any(each.action == "recreate" for each in edited)):
        commands = [" && ".join(commands)]  # Nothing may be deleted after a step that failed or was left out.
    return patches, commands, [*steps, *deletions]


def _is_controlled_pod(manifest: Manifest) -> bool:
    return manifest.get("kind", "Pod") == "Pod" and controller_of(manifest["metadata"]) is not None


def _claim_template(stateful_set: Manifest, edited: EditedObject) -> int | None:
    """For a claim that is made anew: which of the volumeClaimTemplates it comes from, if any."""
    if edited.action != "recreate" or edited.before.get("kind") != "PersistentVolumeClaim":
        return None
    stem = edited.before["metadata"]["name"].rpartition("-")[0]
    for index, template in enumerate(stateful_set["spec"].get("volumeClaimTemplates", ())):
        if stem == f"{template['metadata']['name']}-{stateful_set['metadata']['name']}":
            return index
    return None


def _with_classes(stateful_set: Manifest, claims: Sequence[EditedObject]) -> Manifest:
    result = clone(stateful_set) if claims else stateful_set
    for each in claims:
        template = result["spec"]["volumeClaimTemplates"][_claim_template(stateful_set, each)]
        template["spec"]["storageClassName"] = each.after["spec"]["storageClassName"]
    return result


def _as_kubernetes_allows(edited: EditedObject) -> EditedObject:
    """A Job's template cannot change, and a new Job must not bring the old one's generated selector."""
    if edited.after.get("kind", "Pod") == "Pod" and edited.action == "recreate":
        unmerge_label_keys(edited.after["spec"])
    if edited.after.get("kind") != "Job":
        return edited
    spec = edited.after["spec"]
    if not spec.get("manualSelector") and spec.pop("selector", None):
        for holder in (edited.after, spec["template"]):
            for key in _JOB_LABELS:
                holder.get("metadata", {}).get("labels", {}).pop(key, None)
    return edited._replace(action="recreate")


def _replaces_pods(workload: Workload, plan: Plan) -> bool:
    """Other controllers leave a stuck pod as it is when their template changes. A Job is made anew."""
    on_delete = workload.manifest["spec"].get("updateStrategy", {}).get("type") == "OnDelete"
    rolls_out = workload.kind == "Deployment" or (workload.kind == "DaemonSet" and not on_delete)
    return workload.kind == "Job" or (rolls_out and edits_pod(plan))


def _stuck_ones(workload: Workload, stuck: Sequence[Manifest]) -> Deleting:
    if workload.kind == "CronJob" and workload.pod.controller:
        return Deleting("Job", workload.pod.namespace, [workload.pod.controller.name])
    return Deleting("Pod", workload.pod.namespace, [pod["metadata"]["name"] for pod in stuck])


def _deletion(deleting: Deleting, stuck: Sequence[Manifest]) -> str:
    what = _named(deleting.kind, deleting.names)
    if deleting.kind == "Pod" and len(deleting.names) > _MOST_NAMES:
        shared = set.intersection(*(set(pod["metadata"].get("labels", {}).items()) for pod in stuck))
        if selector := ",".join(f"{key}={value}" for key, value in sorted(shared)):
            what = ["pod", "-l", selector, "--field-selector", "spec.nodeName="]
    # kubectl can wait for ever if a pod's namesake appears at once, as a StatefulSet's does.
    flags = ["--ignore-not-found", "--wait=false"]
    return shell_words("kubectl", "delete", *what, "-n", deleting.namespace, *flags)


def _named(kind: str, names: Sequence[str]) -> list[str]:
    word = "pvc" if kind == "PersistentVolumeClaim" else kind.lower()
    is_like_flag = any(name.startswith("-") for name in names)  # Quoting would not hide `--all` from kubectl.
    return [f"{word}/{name}" for name in names] if is_like_flag else [word, *names]


def _patch(edited: EditedObject) -> Patch:
    metadata = edited.before["metadata"]
    return Patch(
        kind=edited.before.get("kind", "Pod"),
        namespace=metadata.get("namespace", ""),
        name=metadata["name"],
        operations=list(_operations("", edited.before, edited.after)),
        in_place=edited.action == "patch",
        makes_copy=edited.action == "copy",
    )


def _unset_fields(patch: Patch) -> dict[str, None]:
    return dict.fromkeys(SET_AFTER_SUBMISSION if patch.kind == "Pod" and not patch.in_place else ())


def _submitted(patch: Patch, edited: EditedObject) -> Manifest:
    made: Manifest = {"kind": patch.kind} | clone(edited.after)
    for field in _unset_fields(patch):
        made["spec"].pop(field, None)
    return made


def _command(patch: Patch, edited: EditedObject, admit: Admit | None) -> str:
    target = shell_words(
        *_named(patch.kind, [patch.name]), *(["-n", patch.namespace] if patch.namespace else [])
    )
    # A merge patch is easier to read, and spares what a snapshot leaves out. But it replaces lists whole.
    steps = [step for operation in patch.operations for step in operation["path"].split("/")]
    unset = _unset_fields(patch)
    if any(step.isdigit() or step == "-" for step in steps):
        # Unlike `remove`, a null does not need the field to be there.
        nulls = [{"op": "add", "path": f"/spec/{field}", "value": None} for field in unset]
        change = f"--type=json -p {_quoted([*patch.operations, *nulls])}"
    else:
        merged = _merge_patch(edited.before, edited.after)
        if unset:
            merged["spec"] = merged.get("spec", {}) | unset
        change = f"--type=merge -p {_quoted(merged)}"
    if patch.in_place:
        return f"kubectl patch {target} {change}"
    if patch.makes_copy:
        last = "kubectl create -f -"
    else:
        limits = admit.limits_freed_for(_submitted(patch, edited)) if admit else []
        last = replacing_command(edited.before, limits)
    return f"kubectl get {target} -o json | kubectl patch --local -f - -o json {change} | {last}"


def _quoted(value: object) -> str:
    return shell_words(json.dumps(value, separators=(",", ":")))


def _merge_patch(old: Any, new: Any) -> Any:
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    return {
        key: _merge_patch(old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)
    }


def _operations(path: str, old: Any, new: Any) -> Iterator[dict[str, Any]]:
    """A JSON patch that goes as deep as it can, so that it never repeats a container's environment."""
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            inner = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
            if key not in new:
                yield {"op": "remove", "path": inner}
            elif key not in old:
                yield {"op": "add", "path": inner, "value": new[key]}
            else:
                yield from _operations(inner, old[key], new[key])
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from _operations(f"{path}/{index}", before, after)
    elif isinstance(old, list) and isinstance(new, list) and new[: len(old)] == old:
        yield from ({"op": "add", "path": f"{path}/-", "value": item} for item in new[len(old) :])
    else:
        yield {"op": "replace", "path": path, "value": new}
