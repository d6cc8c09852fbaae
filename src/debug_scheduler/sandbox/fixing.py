"""Carries out one of `explain`'s fixes, as its commands would."""

import itertools

import msgspec

from debug_scheduler.explanation.fixes.editing import AddingNodes, Deleting, FixStep, Making, Patching
from debug_scheduler.framework.node_copies import proposed_node, unused_names
from debug_scheduler.kube.api import Api
from debug_scheduler.model import kinds
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Store
from debug_scheduler.sandbox.editing import as_new
from debug_scheduler.sandbox.removing import remove
from debug_scheduler.sandbox.replacing import replace
from debug_scheduler.sandbox.targets import EditTarget, target_of


async def carry_out(api: Api, steps: list[FixStep], objects: Store) -> None:
    """`objects` are those that the fix was worked out on."""
    for step in steps:
        match step:
            case Patching(target, operations):
                body = msgspec.json.encode(operations)
                await api.call(
                    "PATCH", target_of(target).path, body, content_type="application/json-patch+json"
                )
            case Making(manifest, replaces):
                await _make(api, as_new(manifest), replaces=replaces)
            case Deleting(kind, namespace, names):
                for name in names:
                    await remove(api, EditTarget(kinds.BY_NAME[kind], namespace, name))
            case AddingNodes():
                objects = await _add_nodes(api, step, objects)


async def _make(api: Api, manifest: Manifest, *, replaces: bool) -> None:
    target = target_of(manifest)
    if replaces:
        await replace(api, target, manifest, {})
    else:
        await api.call("POST", target.kind.path(target.namespace), manifest)


async def _add_nodes(api: Api, step: AddingNodes, objects: Store) -> Store:
    objects, like = objects.copy(), step.model.like
    model = objects.get(kinds.NODE, like)
    assert model is not None
    for name in itertools.islice(unused_names(objects, like), step.number):
        node, *_ = parts = proposed_node(objects, model, name, step.model)
        objects.put(node)
        for part in parts:
            await api.call("POST", kinds.BY_NAME[part["kind"]].path(), part)
    return objects
