"""Checks manifests against the table of valid fields, and strips what scheduling does not read."""

import datetime
import math
from collections.abc import Callable
from functools import cache, partial
from importlib import resources
from typing import Any

import msgspec

from debug_scheduler.documents.reading import MAX_DEPTH, TOO_DEEP
from debug_scheduler.documents.secrets import public_message
from debug_scheduler.model.durations import timestamp
from debug_scheduler.model.quantity import nanos
from debug_scheduler.model.text import clip, nearest
from debug_scheduler.objects.values import CHOICES, RANGES, RULES, InvalidManifest, field_path, suggestion

Manifest = dict[str, Any]
_Check = Callable[[Any], Any]

NULL_TEXT = "null"  # Rancher's support bundles write this in place of null, and of empty text.
_TABLE = msgspec.json.decode(resources.files(__package__).joinpath("fields.json").read_bytes())
_RECORDS: dict[str, dict[str, str | None]] = _TABLE["records"]
BUILT_IN_KINDS: frozenset[str] = frozenset(_TABLE["kinds"])
# Names that say something about placement wherever they stand, so a misplaced one is never waved through.
_SCHEDULING_NAMES = frozenset(
    field
    for record in ("PodSpec", "Container", "Affinity", "ResourceRequirements", "NodeSpec", "ObjectMeta")
    for field, kind in _RECORDS[record].items()
    if kind and field != "serviceAccountName"
)
_OTHER_NAMES = {field for fields in _RECORDS.values() for field, kind in fields.items() if not kind} - {"*"}
_OTHER_NAMES.add("serviceAccountName")
# Only explanations read these.
_REPORTS = frozenset((
    "ContainerState", "ContainerStateRunning", "ContainerStateTerminated", "ContainerStateWaiting",
    "DaemonSetStatus", "DeploymentStatus", "NamespaceStatus", "NodeSystemInfo", "ReplicaSetStatus",
    "ReplicationControllerStatus", "StatefulSetStatus", "NodePoolStatus", "NodeClaimStatus",
))  # fmt: skip
_REPEATED = {
    "ObjectMeta": ("ownerReferences",),
    "PodSpec": ("containers", "initContainers", "tolerations", "affinity", "topologySpreadConstraints"),
    "PodStatus": ("conditions", "containerStatuses", "initContainerStatuses"),
}

_KEPT_ANNOTATIONS = (
    "debug-scheduler/",
    "kube-scheduler-simulator.sigs.k8s.io/",
    "scheduler-simulator/",
    "cluster-autoscaler.kubernetes.io/safe-to-evict",
    "cluster-autoscaler.kubernetes.io/scale-down-disabled",
    "cluster.x-k8s.io/owner-kind",
    "controller.kubernetes.io/pod-deletion-cost",
    "deployment.kubernetes.io/revision",
    "helm.sh/resource-policy",
    "karpenter.sh/do-not-disrupt",
    "kubernetes.io/config.mirror",
    "kueue.x-k8s.io/pod-group-",
    "meta.helm.sh/release-",
    "pv.kubernetes.io/",
    "resource.kubernetes.io/",
    "scheduler.alpha.kubernetes.io/",
    "scheduling.k8s.io/group-name",
    "storage.alpha.kubernetes.io/migrated-plugins",
    "storageclass.beta.kubernetes.io/is-default-class",
    "storageclass.kubernetes.io/is-default-class",
    "volume.beta.kubernetes.io/storage-class",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/",
)
RESULT_ANNOTATIONS = _KEPT_ANNOTATIONS[:3]
# A snapshot's notes on what it leaves out. They hold for the object as it was, and for no later version.
TEMPLATE_DIGEST = "debug-scheduler/template-digest"
APPLIED_FIELDS = "debug-scheduler/applied-fields"
POD_SECURITY_VIOLATIONS = "debug-scheduler/pod-security-violations"
SNAPSHOT_NOTES = (TEMPLATE_DIGEST, APPLIED_FIELDS, POD_SECURITY_VIOLATIONS)


class Checker:
    """Copies manifests without nulls or their messages' secrets, and with quantities as text.

    It raises `InvalidManifest` for a mistake.

    The table is compiled into closures once, since a large snapshot has millions of fields.
    """

    def __init__(self) -> None:
        self._records: dict[str, _Check] = {}
        self._stored = self._settled = False
        self._doubts: list[str] = []

    def check(self, manifest: Manifest, kind: str) -> tuple[Manifest, list[str]]:
        """The copy, and warnings about unknown fields that cannot affect placement."""
        metadata = manifest.get("metadata")
        metadata = metadata if isinstance(metadata, dict) else {}
        self._stored = bool(metadata.get("uid") and metadata.get("resourceVersion"))
        spec = manifest.get("spec")
        self._settled = self._stored and isinstance(spec, dict) and bool(spec.get("nodeName"))
        self._doubts = []
        return self._record(kind)(manifest), self._doubts

    def _compile(self, kind: str | None, field: str) -> _Check:
        if field.endswith(".message"):  # Explanations quote these.
            return partial(_message, _string if kind else shallow)
        if kind is None or kind == "any":
            return shallow
        if kind.startswith("[]"):
            return partial(_list, self._compile(kind[2:], field))
        if kind.startswith("{}"):
            return partial(_map, self._compile(kind[2:], field))
        if field in CHOICES:
            return partial(_choice, CHOICES[field])
        if kind == "integer":
            return partial(_integer, *RANGES.get(field, (-(2**63), 2**63 - 1)))
        return _SCALARS.get(kind) or self._record(kind)

    def _record(self, name: str) -> _Check:
        if name in self._records:
            return self._records[name]
        fields = _RECORDS[name]
        checks = {f: self._compile(kind and kind.rstrip("!"), f"{name}.{f}") for f, kind in fields.items()}
        for field in _REPEATED.get(name, ()):
            checks[field] = partial(self._shared, checks[field], {})
        texts = frozenset(field for field, check in checks.items() if check is _string)
        required = [field for field, kind in fields.items() if kind and kind.endswith("!")]
        lists = {field for field, kind in fields.items() if kind and kind.startswith("[]")}
        rule = RULES.get(name)

        def check_record(value: Any) -> Manifest:
            if not isinstance(value, dict):
                raise _mismatch("a mapping", value)
            copy: Manifest = {}
            for field, item in value.items():
                if type(item) is str and field in texts:
                    copy[field] = item
                    continue
                try:
                    if field not in checks:
                        if "*" not in checks:
                            self._unknown(name, str(field))
                        copy[field] = shallow(item)
                    elif item is not None and not (item == NULL_TEXT and self._stored):
                        copy[field] = checks[field](item)
                except InvalidManifest as error:
                    error.path.insert(0, field)
                    raise
            for field in required:
                if field not in copy:
                    # The API server writes an empty list as null, as in a CSINode without drivers.
                    if field not in lists or not (self._stored or field in value):
                        raise InvalidManifest("is required", field)
                    copy[field] = []
            if rule and not self._settled:
                rule(copy)
            return copy

        self._records[name] = check_record
        return check_record

    def _shared(self, check: _Check, seen: dict[bytes, Any], value: Any) -> Any:
        """Replicas repeat these parts. Nothing changes a stored, bound pod, so one copy serves all."""
        if not self._settled:
            return check(value)
        try:
            key = msgspec.json.encode(value)
        except (TypeError, ValueError, OverflowError, RecursionError):
            return check(value)
        if key not in seen:
            seen[key] = check(value)
        return seen[key]

    def _unknown(self, record: str, field: str) -> None:
        problem, harmless = _judge_unknown(record, field[:200], self._stored)
        if not harmless:
            raise InvalidManifest(problem)
        self._doubts.append(f"{field_path([record, field[:200]])}: {problem}")


@cache
def _judge_unknown(record: str, field: str, stored: bool) -> tuple[str, bool]:
    fields = _RECORDS[record]
    if record in _REPORTS:
        return "unknown field; ignored, since no placement depends on it", True
    if field in _SCHEDULING_NAMES:
        return f"{record} has no such field; check the indentation", False
    if field in _OTHER_NAMES or field.startswith("x-"):
        return "not a field here; ignored, since scheduling does not read it", True
    meant = nearest(field, fields)
    if meant and not fields[meant]:
        return f"unknown field, which scheduling does not read; did you mean {meant}?", True
    if stored and not meant:
        return "unknown field, perhaps from a newer Kubernetes; it is not modelled", True
    known = [name for name, kind in fields.items() if kind]
    hint = f"did you mean {meant}?" if meant else f"scheduling reads {', '.join(known)}"
    return f"unknown field; {hint}", False


def _mismatch(wanted: str, value: Any) -> InvalidManifest:
    found = {dict: "a mapping", list: "a list", type(None): "nothing"}.get(type(value))
    shown = str(value).lower() if isinstance(value, bool) else found or clip(repr(value), 60)
    return InvalidManifest(f"expected {wanted}, found {shown}")


def _string(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):
        raise InvalidManifest(f"{_mismatch('text', value)}; put it in quotes")
    raise _mismatch("text", value)


def _message(check: _Check, value: Any) -> Any:
    return public_message(value) if isinstance(value, str) else check(value)


def _time(value: Any) -> str:
    text = value.isoformat() if isinstance(value, datetime.datetime) else _string(value)
    try:
        moment = datetime.datetime.fromisoformat(text)
        if len(text) == 20 and text[-1] == "Z" and text[10] == "T":
            return text
        # The API server keeps whole seconds in UTC, so that times compare as text.
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC))
    except (ValueError, OverflowError):
        raise _mismatch("a time such as 2025-01-31T12:00:00Z", value) from None


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _mismatch("true or false", value)
    return value


def _integer(low: int, high: int, value: Any) -> int:
    if type(value) is not int and not (type(value) is float and value.is_integer()):
        raise _mismatch("a whole number", value)
    if not low <= value <= high:
        raise _mismatch(f"a number from {low} to {high}", value)
    return int(value)


def _quantity(value: Any) -> str:
    if type(value) is float and math.isfinite(value) and value.is_integer():
        value = int(value)
    if type(value) not in (str, int, float) or len(text := str(value).strip()) > 64:
        raise _mismatch("a quantity such as 250m, 2 or 512Mi", value)
    try:
        if nanos(text) < 0:
            raise InvalidManifest(f"{text} is negative")
    except ValueError as error:
        raise InvalidManifest(str(error)) from None
    return text


def _choice(choices: tuple[str, ...], value: Any) -> str:
    if value not in choices:
        hint = suggestion(_string(value), choices)
        raise InvalidManifest(f"{clip(value, 60)!r} is not one of {', '.join(filter(None, choices))}{hint}")
    return str(value)


def _list(check: _Check, value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise _mismatch("a list", value)
    copy = []
    try:
        for item in value:
            copy.append(check(item))
    except InvalidManifest as error:
        error.path.insert(0, len(copy))
        raise
    return copy


def _map(check: _Check, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _mismatch("a mapping", value)
    copy = {}
    for key, item in value.items():
        try:
            # `node-role.kubernetes.io/worker:` with nothing after it is an empty label.
            copy[key if type(key) is str else _string(key)] = (
                "" if item is None and check is _string else check(item)
            )
        except InvalidManifest as error:
            error.path.insert(0, key)
            raise
    return copy


def shallow(value: Any, depth: int = MAX_DEPTH) -> Any:
    """Any value that is not nested too deeply."""
    if isinstance(value, dict | list):
        if not depth:
            raise InvalidManifest(TOO_DEEP)
        for child in value.values() if isinstance(value, dict) else value:
            if type(child) is not str:
                shallow(child, depth - 1)
    return value


_SCALARS: dict[str, _Check] = {"string": _string, "time": _time, "boolean": _boolean, "quantity": _quantity}


def scrubbed(manifest: Manifest, *, results: bool = True, prefixes: tuple[str, ...] = ()) -> Manifest:
    """Only what scheduling reads, and with `results` the annotations that explain past decisions.

    Annotations that start with one of `prefixes` stay too.
    """
    kept = _KEPT_ANNOTATIONS if results else _KEPT_ANNOTATIONS[len(RESULT_ANNOTATIONS) :]
    return _scrub(manifest, manifest["kind"], kept + prefixes)


@cache
def _read_fields(record: str) -> dict[str, tuple[str, str]]:
    """For each field that scheduling reads: its container (`[]`, `{}` or none) and its record, if any."""
    read = {}
    for field, kind in _RECORDS[record].items():
        if kind:
            inner = kind.strip("[]{}!")
            read[field] = (kind[:2], inner) if inner in _RECORDS else ("", "")
    return read


def _mounts_with_options(mounts: Any) -> list[Manifest]:
    """Only these mounts limit a pod's nodes."""
    return [
        {field: each[field] for field in ("name", "mountPath", "bindMountOptions") if field in each}
        for each in (mounts if isinstance(mounts, list) else ())
        if isinstance(each, dict) and each.get("bindMountOptions")
    ]


def _scrub(value: Manifest, record: str, annotations: tuple[str, ...]) -> Manifest:
    fields = _read_fields(record)
    copy: Manifest = {}
    for field, item in value.items():
        if item is None or field not in fields:
            if field == "volumeMounts" and (mounts := _mounts_with_options(item)):
                copy[field] = mounts
            continue
        container, inner = fields[field]
        if not inner:
            copy[field] = item
        elif container == "[]":
            copy[field] = [_scrub(each, inner, annotations) for each in item]
        elif container == "{}":
            copy[field] = {key: _scrub(each, inner, annotations) for key, each in item.items()}
        else:
            copy[field] = _scrub(item, inner, annotations)
    if record == "ObjectMeta" and "annotations" in copy:
        if kept := {
            key: text for key, text in copy.pop("annotations").items() if key.startswith(annotations)
        }:
            copy["annotations"] = kept
    elif "message" in copy:
        copy["message"] = public_message(copy["message"])
    elif record.endswith("PodSpec") and "volumes" in copy:
        copy["volumes"] = [volume for volume in copy["volumes"] if len(volume) > 1]
        if not copy["volumes"]:
            del copy["volumes"]
    return copy
