"""Carries out a plan on copies of the manifests, and names the writes that would repeat it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from debug_scheduler.framework.proposals import Edit, NewNodes, Proposal
from debug_scheduler.model.label_keys import unmerge_label_keys
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Ref, clone, controller_of, key_of
from debug_scheduler.workloads.workload import Workload

Plan = tuple[Proposal, ...]


class Patching(NamedTuple):
    target: Manifest
    operations: list[dict[str, Any]]


class Making(NamedTuple):
    manifest: Manifest
    replaces: bool


class Deleting(NamedTuple):
    kind: str
    namespace: str
    names: list[str]


class AddingNodes(NamedTuple):
    model: NewNodes
    number: int


FixStep = Patching | Making | Deleting | AddingNodes


class EditedObject(NamedTuple):
    before: Manifest
    after: Manifest  # As the user would leave it.
    action: str


class NotApplicable(Exception):
    """The rule that an edit would change is not where the user could change it: admission adds it."""


@dataclass
class Edits:
    """All that a user would do to carry out a plan. The simulator confirms it, and the commands repeat it."""

    patches: list[EditedObject]
    results: list[Manifest]  # Objects other than the workload and its pods, once controllers have responded.
    workload: Workload | None  # As it would be.
    left_to_controllers: list[EditedObject] = field(default_factory=list)  # They are among `patches`.
    deletions: list[Deleting] = field(default_factory=list)


def edits_of(plan: Plan, stuck: Sequence[Manifest], workload: Workload | None) -> Edits:
    """`stuck` starts with the pod that was asked about. Raises `NotApplicable`."""
    patches, results = _edited_objects(plan, workload)
    edits = Edits(list(patches.values()), list(results.values()), workload)
    if workload:
        edits.workload = type(workload)(results.pop(workload.ref, workload.manifest))
        edits.results = list(results.values())
        _through_the_workload(edits, plan, stuck, workload)
    elif needs_new_pod(plan):
        _of_the_pod_itself(edits, plan, stuck[0])
    edits.patches.sort(key=lambda each: each.action == "recreate")  # What is made anew may need the others.
    return edits


def _of_the_pod_itself(edits: Edits, plan: Plan, pod: Manifest) -> None:
    is_in_place = all(change.in_place for change in plan if needs_new_pod((change,)))
    edited = EditedObject(pod, remade_pod(plan, pod), "patch" if is_in_place else "recreate")
    edits.patches.append(edited)
    if not is_in_place:
        unmerge_label_keys(edited.after["spec"])
    if not is_in_place and controller_of(pod):  # Its controller would make a replacement beside kubectl's.
        edits.left_to_controllers.append(edited)
        if not edits_pod(plan):
            edits.deletions.append(Deleting("Pod", key_of(pod)[0], [key_of(pod)[1]]))


def _through_the_workload(edits: Edits, plan: Plan, stuck: Sequence[Manifest], workload: Workload) -> None:
    assert edits.workload is not None
    # The workload would make such a claim again before kubectl could, so that is left to it.
    claims = edits.left_to_controllers = [
        each
        for each in edits.patches
        if (each.action, each.before["kind"]) == ("recreate", "PersistentVolumeClaim")
        and workload.makes_claim(key_of(each.before)[1])
    ]
    after = (
        edits.workload.with_claims_like([each.after for each in claims])
        if claims
        else edits.workload.manifest
    )
    is_fixed = workload.STARTING_OVER and workload.MAKES_PODS
    is_recreated = after != edits.workload.manifest or (
        is_fixed and (needs_new_pod(plan) or after != workload.manifest)
    )
    if is_recreated:
        edits.workload = type(workload)(after)
        edits.patches = [each for each in edits.patches if Ref.of(each.before) != workload.ref]
        edits.patches.append(EditedObject(workload.manifest, edits.workload.as_created_anew(), "recreate"))
    if claims:
        names = [key_of(each.before)[1] for each in claims]
        edits.deletions.append(Deleting("PersistentVolumeClaim", workload.namespace, names))
    is_replaced = is_fixed or (workload.replaces_stuck_pods and edits_pod(plan))
    if claims or (needs_new_pod(plan) and not is_replaced):
        child = None if workload.MAKES_PODS else controller_of(stuck[0])
        kind, names = (child.kind, [child.name]) if child else ("Pod", [key_of(pod)[1] for pod in stuck])
        edits.deletions.append(Deleting(kind, workload.namespace, names))


def _edited_objects(
    plan: Plan, workload: Workload | None
) -> tuple[dict[object, EditedObject], dict[Ref, Manifest]]:
    """Returns what the user would change, the template included; and the objects that would result."""
    asked: dict[object, EditedObject] = {}
    edits = [edit for change in plan for edit in change.objects]
    if workload and edits_pod(plan):
        template = {key: value for key, value in edited_pod(plan, workload.template).items() if value}
        asked[workload.ref, "patch"] = EditedObject(
            workload.manifest, workload.with_template(template).manifest, "patch"
        )
    for target, edit, action in edits:
        if action != "consequence":
            edit(
                asked.setdefault((Ref.of(target), action), EditedObject(target, clone(target), action)).after
            )
    results = {Ref.of(each.after): clone(each.after) for each in asked.values()}
    for target, edit, action in edits:
        if action == "consequence":
            edit(results.setdefault(Ref.of(target), clone(target)))
    return asked, results


def edits_pod(plan: Plan) -> bool:
    return any(change.edit for change in plan)


def needs_new_pod(plan: Plan) -> bool:
    return any(change.edit or change.readmit for change in plan)


def edited_pod(plan: Plan, manifest: Manifest) -> Manifest:
    """Returns a pod or a template with the plan's edits."""
    result = clone({"metadata": {}} | manifest)
    for change in plan:
        if change.edit:
            _apply(change.edit, result)
    return result


def remade_pod(plan: Plan, manifest: Manifest) -> Manifest:
    """Returns an existing pod as it would be submitted again."""
    result = edited_pod(plan, manifest)
    for change in plan:
        if change.readmit:
            change.readmit(result)
    return result


def _apply(edit: Edit, manifest: Manifest) -> None:
    before = clone(manifest)
    try:
        edit(manifest)
    except LookupError:
        raise NotApplicable from None
    if manifest == before:
        raise NotApplicable
