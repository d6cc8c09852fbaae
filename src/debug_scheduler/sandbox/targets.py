"""Objects of the sandbox by name, and work on many at once."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple, Self, TypeVar

import msgspec

from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import Api
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.records import Record
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.workloads.registry import TYPES

T = TypeVar("T")

MAKERS = tuple(each.KIND.name for each in TYPES.values() if each.MAKES_PODS and not each.KIND.optional)
BUILT_IN_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
_AT_ONCE = 32


def is_name(text: object) -> bool:
    """Whether it is safe as one step of a path."""
    return isinstance(text, str) and bool(re.fullmatch(r"[A-Za-z0-9][\w.:-]{0,252}", text, re.ASCII))


class EditTarget(NamedTuple):
    kind: Kind
    namespace: str
    name: str

    @classmethod
    def of(cls, kind: Kind, namespace: str, name: str) -> Self:
        namespace = (namespace or "default") if kind.namespaced else ""
        for part in filter(None, (namespace, name)):
            if not is_name(part):
                raise UserError(f"{kind.name}: {part!r} is not a valid name")
        return cls(kind, namespace, name)

    @property
    def path(self) -> str:
        return self.kind.path(self.namespace, self.name)

    def __str__(self) -> str:
        return f"{self.kind.name} {self.namespace}{'/' if self.namespace else ''}{self.name}"


def target_of(manifest: Manifest) -> EditTarget:
    metadata = manifest["metadata"]
    return EditTarget.of(
        kinds.BY_NAME[manifest["kind"]], metadata.get("namespace", ""), metadata.get("name", "")
    )


def is_built_in(target: EditTarget) -> bool:
    """Every API server makes these for itself."""
    if target.kind is kinds.NAMESPACE:
        return target.name in BUILT_IN_NAMESPACES
    if target.kind is kinds.PRIORITY_CLASS:
        return target.name.startswith("system-")
    return target == (kinds.SERVICE, "default", "kubernetes")


async def names(api: Api, kind: Kind) -> list[tuple[str, str]]:
    """Each object's namespace and name."""
    return [msgspec.json.decode(raw, type=Record).key async for raw in api.list_all(kind)]


async def manifests(api: Api, kind: Kind, namespace: str = "") -> list[Manifest]:
    return [{"kind": kind.name} | msgspec.json.decode(raw) async for raw in api.list_all(kind, namespace)]


async def in_parallel(work: Callable[[T], Awaitable[object]], items: Iterable[T]) -> None:
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            await work(item)

    await asyncio.gather(*(worker() for _ in range(_AT_ONCE)))
