"""A change that might remove one reason from one node. It is a guess until the engine has tried it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec

from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model.node import Node

# Edits a manifest in place: by content, not by position, so that edits combine.
Edit = Callable[[Manifest], object]

# What a change costs its user. Adding nodes ranks as MODERATE.
SLIGHT, MODERATE, DRASTIC = 1, 2, 4


class ObjectEdit(NamedTuple):
    """A change to an object other than the pod.

    `recreate` is for immutable fields. `copy` makes a new object, whose name the edit sets. A `consequence`
    is what a controller would then do: it is supposed, and not asked of the user.
    """

    target: Manifest
    edit: Edit
    action: Literal["patch", "recreate", "copy", "consequence"] = "patch"


class NewNodes(NamedTuple):
    """As many copies of a node as it takes, with some labels changed or without their taints."""

    like: str
    labels: tuple[tuple[str, str], ...] = ()
    untainted: bool = False


@dataclass(frozen=True)
class Proposal:
    text: str
    cost: int
    edit: Edit | None = field(default=None, compare=False)  # Of the pod, or of its workload's template.
    # Takes out of the pod what admission gave it from an object that changes. The pod is then made anew.
    readmit: Edit | None = field(default=None, compare=False)
    objects: tuple[ObjectEdit, ...] = field(default=(), compare=False)
    new_nodes: NewNodes | None = None
    in_place: bool = False  # An existing pod may be edited so.
    gives_up: str = ""  # What is lost of its author's intent, or of data. Such proposals come last.
    caution: str = ""
    assumes: str = ""  # What the check has to take on trust.


def manifest_of(node: Node) -> Manifest:
    return {"apiVersion": "v1", "kind": "Node", "spec": {}, **msgspec.json.decode(node.manifest)}


def section(manifest: Manifest, *path: str) -> Manifest:
    """The mapping at that path, made if it is missing."""
    for name in path:
        if manifest.get(name) is None:
            manifest[name] = {}
        manifest = manifest[name]
    return manifest


def setting(*path: str, **fields: object) -> Edit:
    return lambda manifest: section(manifest, *path).update(fields)


def keeps_too_little(kept: int, asked: int) -> bool:
    """Whether a smaller request is about a tenth of the old one or less, and so another workload."""
    return kept * 7 < asked
