"""A fix's edits as patches, as kubectl commands, and as steps for the sandbox."""

import json
from collections.abc import Sequence

from jsonpatch import JsonPatch

from debug_scheduler.explanation.fixes.editing import Deleting, EditedObject, Edits, FixStep, Making, Patching
from debug_scheduler.explanation.fixes.replacing import SET_AFTER_SUBMISSION, replacing_command
from debug_scheduler.model.merge_patch import merge_patch_between
from debug_scheduler.model.words import shell_words
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Store, clone
from debug_scheduler.reports.explanation import Patch
from debug_scheduler.simulator.admission.quota import limits_freed_for

_MOST_NAMES = 20


def patches_of(
    edits: Edits, stuck: Sequence[Manifest], store: Store
) -> tuple[list[Patch], list[str], list[FixStep]]:
    patches = list(map(_patch, edits.patches))
    written = [
        pair for pair in zip(patches, edits.patches, strict=True) if pair[1] not in edits.left_to_controllers
    ]
    commands = [
        *(_command(patch, each, store) for patch, each in written),
        *(_deletion(each, stuck) for each in edits.deletions),
    ]
    steps: list[FixStep] = [
        Patching(each.before, patch.operations)
        if patch.in_place
        else Making(_submitted(patch, each), replaces=not patch.makes_copy)
        for patch, each in written
    ]
    if commands and (edits.deletions or any(each.action == "recreate" for each in edits.patches)):
        commands = [" && ".join(commands)]  # Nothing may be deleted after a step that failed or was left out.
    return patches, commands, [*steps, *edits.deletions]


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
        kind=edited.before["kind"],
        namespace=metadata.get("namespace", ""),
        name=metadata["name"],
        operations=JsonPatch.from_diff(edited.before, edited.after, optimization=False).patch,
        in_place=edited.action == "patch",
        makes_copy=edited.action == "copy",
    )


def _unset_fields(patch: Patch) -> dict[str, None]:
    return dict.fromkeys(SET_AFTER_SUBMISSION if patch.kind == "Pod" and not patch.in_place else ())


def _submitted(patch: Patch, edited: EditedObject) -> Manifest:
    made = clone(edited.after)
    for field in _unset_fields(patch):
        made["spec"].pop(field, None)
    return made


def _command(patch: Patch, edited: EditedObject, store: Store) -> str:
    target = shell_words(
        *_named(patch.kind, [patch.name]), *(["-n", patch.namespace] if patch.namespace else [])
    )
    # A merge patch is easier to read, and spares what a snapshot leaves out. But it replaces lists whole.
    steps = [step for operation in patch.operations for step in operation["path"].split("/")]
    unset = _unset_fields(patch)
    if any(step.isdigit() for step in steps):
        # Unlike `remove`, a null does not need the field to be there.
        nulls = [{"op": "add", "path": f"/spec/{field}", "value": None} for field in unset]
        change = f"--type=json -p {_quoted([*patch.operations, *nulls])}"
    else:
        merged = merge_patch_between(edited.before, edited.after)
        if unset:
            merged["spec"] = merged.get("spec", {}) | unset
        change = f"--type=merge -p {_quoted(merged)}"
    if patch.in_place:
        return f"kubectl patch {target} {change}"
    if patch.makes_copy:
        last = "kubectl create -f -"
    else:
        last = replacing_command(edited.before, limits_freed_for(store, _submitted(patch, edited)))
    return f"kubectl get {target} -o json | kubectl patch --local -f - -o json {change} | {last}"


def _quoted(value: object) -> str:
    return shell_words(json.dumps(value, separators=(",", ":")))
