"""How `kubectl apply` merges a file into an object that exists.

A field of the file wins. One that is only in the object stays, unless an earlier apply had set it.
"""

from collections.abc import Iterable
from typing import Any

import msgspec

from debug_scheduler.objects.releases import is_installed_by_a_tool, release_of
from debug_scheduler.objects.schema import APPLIED_FIELDS, Manifest, shallow
from debug_scheduler.objects.values import InvalidManifest

# The names of fields, without their values. A merged list's items are named by their keys.
Fields = dict[str, "Fields"]

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# Lists whose items are merged one by one, and the field that tells the items apart. Others are replaced.
_MERGE_KEYS = {
    "containers": ("name",), "env": ("name",), "hostAliases": ("ip",), "imagePullSecrets": ("name",),
    "initContainers": ("name",), "ownerReferences": ("uid",), "ports": ("containerPort", "port"),
    "resourceClaims": ("name",), "schedulingGates": ("name",), "topologySpreadConstraints": ("topologyKey",),
    "volumeDevices": ("devicePath",), "volumeMounts": ("mountPath",), "volumes": ("name",),
    "webhooks": ("name",),
}  # fmt: skip
# These hold one of several alternatives, so only the fields that the file names stay.
_ONE_OF = ("resourceClaims", "strategy", "volumes")


def merged(live: Manifest, written: Manifest, applied: Fields, *, is_custom: bool = False) -> Manifest:
    """Returns the object after the apply. A custom resource's lists are always replaced whole."""

    def merge(old: Any, new: Any, set_before: Fields, name: str) -> Any:
        if isinstance(old, dict) and isinstance(new, dict):
            is_one_of = name in _ONE_OF and bool(new) and not is_custom
            kept = {} if is_one_of else {key: old[key] for key in old if key not in set_before}
            given = {key: value for key, value in new.items() if value is not None}
            return kept | {k: merge(old.get(k), v, set_before.get(k, {}), k) for k, v in given.items()}
        olds, news = (None if is_custom else _by_key(name, each) for each in (old, new))
        if olds is None or news is None:
            return new
        order = _in_order(news, [key for key in olds if key in news or key not in set_before])
        return [
            merge(olds.get(key), news[key], set_before.get(key, {}), name) if key in news else olds[key]
            for key in order
        ]

    result: Manifest = merge(live, written, applied, "")
    if written["kind"] == "PodDisruptionBudget" and "selector" in written.get("spec", ()):
        result["spec"] = result["spec"] | {"selector": written["spec"]["selector"]}
    return result


def _by_key(name: str, items: Any) -> dict[str, Manifest] | None:
    """Returns None unless this is a list that is merged, and its items can be told apart."""
    if name not in _MERGE_KEYS or not isinstance(items, list):
        return None
    keyed = {
        str(item[key]): item
        for item in items
        for key in _MERGE_KEYS[name]
        if isinstance(item, dict) and key in item
    }
    return keyed if len(keyed) == len(items) else None


def _in_order(written: Iterable[str], live: list[str]) -> list[str]:
    """The file's order wins. Each other item stays in front of the one that followed it."""
    order = list(written)
    position = len(order)
    for key in reversed(live):
        if key in order:
            position = order.index(key)
        else:
            order.insert(position, key)
    return order


def fields_of(value: Any, name: str = "") -> Fields:
    if isinstance(value, dict):
        return {key: fields_of(item, key) for key, item in value.items()}
    return {key: fields_of(item) for key, item in (_by_key(name, value) or {}).items()}


def union(one: Fields, other: Fields) -> Fields:
    return {key: union(one.get(key, {}), other.get(key, {})) for key in one | other}


def intersection(one: Fields, other: Fields) -> Fields:
    return {key: intersection(inner, other[key]) for key, inner in one.items() if key in other}


def applied_fields(live: Manifest, *, is_stripped: bool = False) -> Fields | None:
    """Returns the fields that earlier applies set, or None if the object does not tell.

    If it `is_stripped`, it comes from a snapshot, which says so where nothing was applied.
    """
    metadata = live["metadata"]
    annotations, managers = metadata.get("annotations", {}), _managers(live)
    appliers = [each for each in managers if _applies(each, live)]
    if _LAST_APPLIED in annotations and not (appliers and release_of(live)):
        return _decoded_fields(annotations[_LAST_APPLIED])
    if appliers:
        others = [each for each in managers if each not in appliers]
        return fields_of(_owned(live, _field_set(appliers), _field_set(others)))
    if APPLIED_FIELDS in annotations:
        return _decoded_fields(annotations[APPLIED_FIELDS])
    if live["kind"] in ("Node", "PersistentVolume", "PersistentVolumeClaim", "Pod"):
        return {}  # Others fill these in, and that must not be lost.
    return None if is_stripped or is_installed_by_a_tool(live) else {}


def server_side_applier(live: Manifest) -> str:
    """Returns the manager that applies the object on the server's side, if that is how it is kept."""
    if _LAST_APPLIED in live["metadata"].get("annotations", ()) and not release_of(live):
        return ""
    appliers = (each for each in _managers(live) if each.get("operation") == "Apply" and _applies(each, live))
    return str(max(appliers, key=lambda each: len(str(each["fieldsV1"])), default={}).get("manager", ""))


def _managers(live: Manifest) -> list[Manifest]:
    entries = live["metadata"].get("managedFields")
    return [
        each
        for each in (entries if isinstance(entries, list) else ())
        if isinstance(each, dict) and isinstance(each.get("fieldsV1"), dict)
    ]


def _applies(manager: Manifest, live: Manifest) -> bool:
    """Helm 3 sends patches, which the API server records as updates."""
    if manager.get("subresource"):
        return False
    is_helm = "helm" in str(manager.get("manager")).lower() and release_of(live) is not None
    return is_helm or manager.get("operation") == "Apply"


def _decoded_fields(text: str) -> Fields | None:
    try:
        return fields_of(shallow(msgspec.json.decode(text, type=dict)))
    except (msgspec.DecodeError, InvalidManifest, RecursionError):
        return None


def _field_set(managers: list[Manifest]) -> Fields:
    found: Fields = {}
    for each in managers:
        found = union(found, fields_of(each["fieldsV1"]))
    return found


def _owned(value: Any, ours: Fields, theirs: Fields) -> Any:
    """Returns the part of a value that a set of managed fields covers."""
    if not ours and not theirs:  # It is managed as a whole, as a nodeSelector is.
        return value
    if isinstance(value, dict):
        names = {f"f:{key}": key for key in value}
        return {key: _owned(value[key], ours[f], theirs.get(f, {})) for f, key in names.items() if f in ours}
    if isinstance(value, list):
        return [
            _owned(item, inner, theirs.get(key, {}))
            for key, inner in ours.items()
            for item in value
            if _is_named_by(key, item)
        ]
    return value


def _is_named_by(key: str, item: Any) -> bool:
    """`key` is like `k:{"name":"main"}`."""
    try:
        wanted = msgspec.json.decode(key.removeprefix("k:"), type=dict)
    except msgspec.DecodeError:
        return False
    return isinstance(item, dict) and all(item.get(field) == value for field, value in wanted.items())
