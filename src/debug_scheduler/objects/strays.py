"""What dumps and support bundles hold besides manifests: logs, other files, and marks for empty values."""

import re
from typing import Any

from debug_scheduler.documents.reading import MAX_DEPTH
from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import NULL_TEXT

# `kubectl cluster-info dump` prints each container's log between the lists.
_LOG = re.compile(
    r"^==== START (logs for [^\r\n]*) ====\r?$.*?(?:==== END \1 ====|\Z)", re.MULTILINE | re.DOTALL
)
_KIND = re.compile(r"""(?:^(?:- |  )?kind|"kind") *: *["']?(\w+)""", re.MULTILINE)


def without_logs(text: str) -> str:
    """The lines keep their numbers."""
    return _LOG.sub(lambda found: "\n" * found[0].count("\n"), text) if "==== START" in text else text


def without_null_texts(document: Any) -> Any:
    """Only in a list that has the mark in its own metadata, since elsewhere "null" may be a name."""
    metadata = document.get("metadata") if isinstance(document, dict) else None
    is_marked = isinstance(metadata, dict) and metadata.get("continue") == NULL_TEXT
    return _emptied(document, MAX_DEPTH) if is_marked else document


def _emptied(value: Any, depth: int) -> Any:
    """An empty storageClassName differs from none."""
    if isinstance(value, list) and depth:
        return [_emptied(each, depth - 1) for each in value]
    if not (isinstance(value, dict) and depth):
        return value
    return {
        key: ("" if key == "storageClassName" else None) if item == NULL_TEXT else _emptied(item, depth - 1)
        for key, item in value.items()
    }


def names_a_kind_that_is_read(text: str) -> bool:
    """For text that cannot be parsed. To skip such a file would hide a workload or a node."""
    return any(kind == "List" or kind.removesuffix("List") in kinds.BY_NAME for kind in _KIND.findall(text))


def looks_like_manifests(document: Any) -> bool:
    if isinstance(document, list):
        return any(
            isinstance(item, dict) and "kind" in item and looks_like_manifests(item) for item in document
        )
    if not isinstance(document, dict):
        return False
    if "kind" not in document and "items" in document:
        return looks_like_manifests(document["items"])
    marks = document.keys() & {"apiVersion", "kind", "metadata", "spec", "items"}
    is_object = len(marks) > 1 and bool(marks & {"kind", "metadata"})
    return is_object or document.keys() >= {"pods", "nodes"}
