"""What is skipped: logs, and files that hold no manifests."""

import re
from typing import Any

from debug_scheduler.model import kinds

# `kubectl cluster-info dump` prints each container's log between the lists.
_LOG = re.compile(
    r"^==== START (logs for [^\r\n]*) ====\r?$.*?(?:==== END \1 ====|\Z)", re.MULTILINE | re.DOTALL
)
_KIND = re.compile(r"""(?:^(?:- |  )?kind|"kind") *: *["']?(\w+)""", re.MULTILINE)


def without_logs(text: str) -> str:
    """The lines keep their numbers."""
    return _LOG.sub(lambda found: "\n" * found[0].count("\n"), text) if "==== START" in text else text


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
