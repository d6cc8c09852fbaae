"""An object is stored in three parts, so that a new status does not store its spec and results again."""

import zlib
from collections.abc import Iterable

import msgspec

from debug_scheduler.objects.schema import RESULT_ANNOTATIONS, Manifest
from debug_scheduler.objects.store import annotations_without, changed

BODY, STATUS, RESULTS = "body", "status", "results"
_decode = msgspec.json.Decoder(Manifest).decode


def split(manifest: Manifest) -> dict[str, bytes]:
    """Returns the parts that the object has, as JSON, without its resource version."""
    others = annotations_without(manifest, RESULT_ANNOTATIONS)
    results = {k: v for k, v in manifest["metadata"].get("annotations", {}).items() if k not in others}
    body = changed(manifest, metadata={"resourceVersion": None, "annotations": others or None})
    parts = {STATUS: body.pop("status", None), RESULTS: results or None, BODY: body}
    return {name: msgspec.json.encode(part) for name, part in parts.items() if part is not None}


def joined(rows: Iterable[tuple[str, str, bytes]]) -> Manifest:
    """Takes each part's name, resource version and compressed JSON, oldest first."""
    parts, version = {}, ""
    for name, version, data in rows:  # noqa: B007 (the last version is the object's)
        parts[name] = _decode(zlib.decompress(data))
    if "metadata" not in (manifest := parts.get(BODY, {})):
        raise msgspec.DecodeError("a part of an object is missing")
    metadata = manifest["metadata"]
    if version:
        metadata["resourceVersion"] = version
    if RESULTS in parts:
        metadata["annotations"] = metadata.get("annotations", {}) | parts[RESULTS]
    if STATUS in parts:
        manifest["status"] = parts[STATUS]
    return manifest
