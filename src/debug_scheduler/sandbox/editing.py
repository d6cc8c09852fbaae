"""Objects as YAML for an editor, and back to the sandbox's API server, which is the judge."""

import asyncio
import contextlib
import itertools
import re
from collections import OrderedDict
from importlib import resources

import msgspec

from debug_scheduler.annotations.keys import is_result
from debug_scheduler.documents.reading import BadDocument, parse, to_yaml
from debug_scheduler.errors import UserError
from debug_scheduler.explanation.fixes.replacing import SET_AFTER_SUBMISSION
from debug_scheduler.kube.api import Api, ApiError
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.label_keys import unmerge_label_keys
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import changed, controller_of
from debug_scheduler.sandbox.copying import COPYING_MANAGER
from debug_scheduler.sandbox.locating import RefusedText, refusal_of
from debug_scheduler.sandbox.masking import masked, unmasked, without_hidden
from debug_scheduler.sandbox.replacing import replace
from debug_scheduler.sandbox.targets import EditTarget, names

_STARTERS = {
    re.findall("^kind: (.+)", text, re.MULTILINE)[0]: text[text.index("apiVersion") :]
    for text in resources.files(__package__).joinpath("starters.yaml").read_text().split("---\n")
}
EDITABLE = {name: kinds.BY_NAME[name] for name in _STARTERS}
_STRICT = {"fieldValidation": "Strict"}
_ROOM = ("capacity", "allocatable", "images")  # What is worth editing in a node's status.
_DRY_RUN = _STRICT | {"dryRun": "All"}
_ASSIGNED = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
)
_DECIDED = ("nodeName", *SET_AFTER_SUBMISSION)
_SOURCE = "YAML"
_REVISION = "deployment.kubernetes.io/revision"  # Its controller writes this.
_MOST_OPENED, _TRIES = 1000, 5
_FIXED_SPEC = "pod updates may not change"


async def starter(api: Api, kind: Kind) -> str:
    text, taken = _STARTERS[kind.name], {name for _, name in await names(api, kind)}
    stem = re.findall("name: (.+)NUMBER", text)[0]
    return text.replace("NUMBER", next(str(n) for n in itertools.count(1) if f"{stem}{n}" not in taken))


async def create(api: Api, text: str) -> None:
    """Every object in the text, in order, until one is refused."""
    made: list[str] = []
    for index, (target, manifest) in enumerate(await asyncio.to_thread(_objects_in, text)):
        try:
            await api.call("POST", target.kind.path(target.namespace), unmasked(manifest, {}), params=_STRICT)
        except ApiError as error:
            before = f"\nCreated before it, so remove them here: {', '.join(made)}." if made else ""
            raise refusal_of(error.message + before, text, index, manifest) from None
        made.append(str(target))


class OpenedVersions:
    """What the editor showed of each version, to tell a change of status from one that a save would undo."""

    def __init__(self) -> None:
        self._digests: OrderedDict[tuple[EditTarget, str], int] = OrderedDict()

    def note(self, target: EditTarget, stored: Manifest) -> None:
        self._digests[target, stored["metadata"]["resourceVersion"]] = _digest(target, stored)
        if len(self._digests) > _MOST_OPENED:
            self._digests.popitem(last=False)

    def based_on(self, target: EditTarget, edited: Manifest, current: Manifest) -> Manifest:
        """Returns the edit as one of the current version, or raises if the object was edited meanwhile."""
        opened, latest = edited["metadata"].get("resourceVersion"), current["metadata"]["resourceVersion"]
        if not opened or opened == latest:
            return edited
        if self._digests.get((target, str(opened))) != _digest(target, current):
            raise ApiError(409, "Conflict", f"{target} has been modified since this form was opened.")
        return changed(edited, metadata={"resourceVersion": latest})


def _digest(target: EditTarget, stored: Manifest) -> int:
    shown = _editable(target, stored)
    notes = {key: text for key, text in _annotations(shown).items() if key != _REVISION}
    unnumbered = {"resourceVersion": None, "generation": None, "annotations": notes}
    return hash(msgspec.json.encode(changed(shown, metadata=unnumbered)))


async def text_of(api: Api, target: EditTarget, opened: OpenedVersions) -> str:
    opened.note(target, stored := await _get(api, target))
    return to_yaml(masked(_editable(target, stored)))


def _editable(target: EditTarget, stored: Manifest) -> Manifest:
    """Leaves out the status and the scheduler's results, which saving keeps."""
    current = changed(stored, metadata={"managedFields": None})
    status = current.pop("status", {})
    if target.kind is kinds.NODE:
        current["status"] = {key: status[key] for key in _ROOM if key in status}
    own = {key: text for key, text in _annotations(current).items() if not is_result(key)}
    return changed(current, metadata={"annotations": own or None})


async def save(
    api: Api, target: EditTarget, text: str, opened: OpenedVersions, *, anew: bool = False
) -> None:
    """With `anew`, a new pod takes the place of the old one, since most of a pod's spec cannot change."""
    found = await asyncio.to_thread(_objects_in, text)
    if [each for each, _ in found] != [target]:
        raise UserError(f"the text must hold {target} alone; to make another object, use New")
    current: Manifest = {}
    try:
        for tries_left in reversed(range(_TRIES)):  # A busy controller may write the status meanwhile.
            current = await _get(api, target)
            edited = opened.based_on(target, unmasked(found[0][1], current), current)
            try:
                return await (_recreate if anew else _update)(api, target, current, edited)
            except ApiError as error:
                if error.status != 409 or anew or not tries_left:
                    raise
    except ApiError as error:
        message = without_hidden(error.message, current)
        if _FIXED_SPEC in message:  # What follows is a diff of Go structures.
            raise _fixed_spec(message.partition("\n")[0], text, current, found[0][1]) from None
        hint = "\nTo overwrite the newer version, delete the resourceVersion line." * (error.status == 409)
        raise refusal_of(message + hint, text, 0, found[0][1]) from None


def _fixed_spec(message: str, text: str, current: Manifest, edited: Manifest) -> RefusedText:
    owner = controller_of(current)
    way = (
        f"Edit the workload behind {owner.kind} {owner.name} instead."
        if owner
        else "Use “Save as a new pod”."
    )
    field = _first_difference("spec", masked(current["spec"]), edited["spec"])
    return refusal_of(f"{field} cannot change in a pod that exists. {way}\n{message}", text)


def _first_difference(path: str, old: object, new: object) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        steps = [(f"{path}.{key}", old.get(key), new.get(key)) for key in new | old if key != "image"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        steps = [(f"{path}[{index}]", *pair) for index, pair in enumerate(zip(old, new, strict=True))]
    else:
        return path
    return next((_first_difference(*step) for step in steps if step[1] != step[2]), path)


def as_new(stored: Manifest) -> Manifest:
    """Without what the API server and the controllers gave it."""
    return {
        key: value
        for key, value in changed(stored, metadata=dict.fromkeys(_ASSIGNED)).items()
        if key != "status"
    }


async def _update(api: Api, target: EditTarget, current: Manifest, edited: Manifest) -> None:
    results = {key: text for key, text in _annotations(current).items() if is_result(key)}
    edited = changed(edited, metadata={"annotations": results | _annotations(edited)})
    if target.kind is not kinds.NODE:
        await api.call("PUT", target.path, edited, params=_STRICT)
        return
    rest = {key: value for key, value in current.get("status", {}).items() if key not in _ROOM}
    edited["status"] = rest | _section(edited, "status")
    await api.call("PUT", f"{target.path}/status", edited, params=_DRY_RUN)  # Both writes, or neither.
    saved = msgspec.json.decode(await api.call("PUT", target.path, edited, params=_STRICT))
    saved = changed(saved, metadata={"resourceVersion": None}) | {"status": edited["status"]}
    await api.call("PUT", f"{target.path}/status", saved)


async def _recreate(api: Api, target: EditTarget, current: Manifest, edited: Manifest) -> None:
    if target.kind is not kinds.POD:
        raise UserError("only a pod can be saved as a new one")
    if owner := controller_of(current):
        raise UserError(
            f"{owner.kind} {owner.name} would replace this pod with its own; edit the workload instead"
        )
    spec = _section(edited, "spec")
    decided = [key for key in _DECIDED if key != "nodeName" or not _is_pinned(current)]
    given = [key for key in decided if spec.get(key) == current["spec"].get(key)]
    fresh = changed(as_new(edited | {"spec": spec}), spec=dict.fromkeys(given))
    with contextlib.suppress(AttributeError, KeyError, TypeError):  # The API server names what is malformed.
        unmerge_label_keys(fresh["spec"])
    await replace(api, target, fresh, _STRICT)


def _is_pinned(pod: Manifest) -> bool:
    """Whether its author wrote `nodeName`. A scheduler's Binding is noted under no manager."""
    return any(
        "f:nodeName" in entry.get("fieldsV1", {}).get("f:spec", ())
        and entry.get("manager") != COPYING_MANAGER
        for entry in pod["metadata"].get("managedFields", ())
    )


def _section(parent: Manifest, key: str) -> Manifest:
    section = parent.get(key) or {}
    if not isinstance(section, dict):
        raise UserError(f"{key}: expected a mapping")
    return section


def _annotations(manifest: Manifest) -> Manifest:
    return _section(manifest["metadata"], "annotations")


async def _get(api: Api, target: EditTarget) -> Manifest:
    return msgspec.json.decode(await api.call("GET", target.path), type=Manifest)


def _objects_in(text: str) -> list[tuple[EditTarget, Manifest]]:
    try:
        documents, found = parse(text, _SOURCE), []
    except BadDocument as error:
        raise RefusedText(error.problem, error.position and error.position[0]) from None
    for where, document in documents:
        if not isinstance(document, dict) or not isinstance(metadata := document.get("metadata"), dict):
            raise UserError(f"{where}: expected a Kubernetes object, with a kind and metadata")
        kind = kinds.BY_NAME.get(str(document.get("kind")))
        if kind is None or (kind in kinds.CONTEXT and kind is not kinds.RESOURCE_QUOTA):
            raise UserError(
                f"{where}: kind: scheduling does not read {document.get('kind')}; use kubectl for it"
            )
        found.append(
            (EditTarget.of(kind, metadata.get("namespace") or "", metadata.get("name") or ""), document)
        )
    if not found:
        raise UserError("the text holds no object")
    return found
