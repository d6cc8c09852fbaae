"""Finds the nodes that a question names, and makes the ones that it adds."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from debug_scheduler.errors import UserError
from debug_scheduler.framework.node_copies import copy_of_node, unused_names
from debug_scheduler.model import kinds
from debug_scheduler.model.node import ZONE
from debug_scheduler.model.selector_syntax import parse_selector
from debug_scheduler.model.selectors import EVERYTHING
from debug_scheduler.model.text import clip
from debug_scheduler.objects.schema import RESULT_ANNOTATIONS, Manifest
from debug_scheduler.objects.states import is_active, is_static, node_of, target_node
from debug_scheduler.objects.store import Store, annotations_without, changed, controller_of, key_of
from debug_scheduler.objects.values import suggestion
from debug_scheduler.simulator import claims
from debug_scheduler.simulator.admission.admitting import admit
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.supply.karpenter import count_out
from debug_scheduler.workloads.registry import type_named

MAX_ADDED_NODES = 10_000


def find_nodes(store: Store, written: str) -> list[Manifest]:
    """Returns the node of that name, or those that a selector matches, as for kubectl's `-l`."""
    if node := store.get(kinds.NODE, written):
        return [node]
    nodes, is_name = store.all(kinds.NODE), not re.search(r"[=!<>(,/]", written)
    try:
        selector = parse_selector(written)
    except ValueError as error:
        if not is_name:
            raise UserError(f"the selector {clip(written, 200)!r}: {error}") from None
        selector = EVERYTHING
    found = [node for node in nodes if selector.matches(node["metadata"].get("labels", {}))]
    if found and selector.requirements:
        return found
    if is_name:
        known = [key_of(node)[1] for node in nodes]
        raise UserError(f"there is no node named {written}{suggestion(written, known)}")
    is_label = re.fullmatch(r"[^=!,]+=[^=,]*", written)
    raise UserError(f"no node has the label {written}" if is_label else f"no node matches {written}")


def node_names(store: Store, written: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(key_of(node)[1] for each in written for node in find_nodes(store, each)))


class NewNode(NamedTuple):
    """What a source of nodes supplies. `node_supply.add_node` adds it."""

    parts: list[Manifest]  # The Node, and then its CSI drivers and devices.
    like: str = ""  # The node that it is a copy of, if any.

    @property
    def name(self) -> str:
        return key_of(self.parts[0])[1]


def nodes_to_add(store: Store, written: Iterable[str]) -> list[NewNode]:
    """Each is a node's name, a selector or a file, and may end in `:COUNT`."""
    store, added = store.copy(), []
    for each in written:
        counted = re.fullmatch(r"(.+):([0-9]{1,9})", each)
        name, count = (counted[1], int(counted[2])) if counted else (each, 1)
        if not 0 < count <= MAX_ADDED_NODES:
            raise UserError(f"cannot add {count} nodes; give a number from 1 to {MAX_ADDED_NODES:,}")
        if _is_file(store, name):
            nodes = _nodes_in_file(store, name, count if counted else None)
        else:
            shares = _shares_by_zone(find_nodes(store, name), count)
            nodes = (node for model, share in shares for node in _copies(store, model, share))
        for node in nodes:
            added.append(node)
            for part in node.parts:
                admit(part, store)
                store.put(part)
    return added


def _is_file(store: Store, name: str) -> bool:
    """A label's key may hold a slash too."""
    is_key = any(name in node["metadata"].get("labels", ()) for node in store.all(kinds.NODE))
    if store.get(kinds.NODE, name) or is_key or re.search(r"[=!<>]|\s(not)?in\s*\(", name):
        return False
    return name.endswith((".yaml", ".yml", ".json")) or "/" in name


def _nodes_in_file(store: Store, path: str, count: int | None) -> Iterator[NewNode]:
    models = ClusterInput().with_files(path).store.all(kinds.NODE)
    if not models:
        raise UserError(f"{path}: holds no Node")
    for model in models:
        if count or store.find(model):
            yield from _copies(store, model, count or 1)
        else:
            yield NewNode([changed(model, metadata={"uid": None})])


def _copies(store: Store, model: Manifest, count: int) -> Iterator[NewNode]:
    like = key_of(model)[1]
    for name in itertools.islice(unused_names(store, like), count):
        yield NewNode(copy_of_node(store, model, name), like)


def _shares_by_zone(nodes: list[Manifest], count: int) -> list[tuple[Manifest, int]]:
    """Shares them evenly, as a pool grows. The zones with the fewest nodes get what is left over."""
    zones: dict[str | None, list[Manifest]] = {}
    for node in nodes:
        zones.setdefault(node["metadata"].get("labels", {}).get(ZONE), []).append(node)
    each, extra = divmod(count, len(zones))
    shares = [(found[0], each + (rank < extra)) for rank, found in enumerate(sorted(zones.values(), key=len))]
    return [(model, share) for model, share in shares if share]


def without_nodes(given: ClusterInput, names: Collection[str]) -> ClusterInput:
    """Removes nodes. Their pods become pending, except those that belong to the node."""
    store, displaced = given.store.copy(), []
    for manifest in parts_of_nodes(store, names):
        store.discard(manifest)
        count_out(store, manifest)
    for pod in given.store.all(kinds.POD):
        if node_of(pod) in names and _is_movable(pod):
            displaced.append(pod)
        elif node_of(pod) in names or (_is_daemon(pod) and target_node(pod) in names):
            claims.remove_pod(store, pod)
        elif pod.get("status", {}).get("nominatedNodeName") in names:
            store.put(changed(pod, status={"nominatedNodeName": None}))
    _unbind(store, displaced)
    warnings = []
    if bare := ["/".join(key_of(pod)) for pod in displaced if not controller_of(pod)]:
        more = f" and {len(bare) - 3} more" if bare[3:] else ""
        warnings.append(f"no controller would recreate {', '.join(bare[:3])}{more}; placed as if one did")
    return replace(given, store=store, warnings=(*given.warnings, *warnings))


def parts_of_nodes(store: Store, names: Collection[str]) -> list[Manifest]:
    """Returns the Nodes, and the objects other than pods that go with them."""
    named = (store.get(kind, name) for kind in (kinds.NODE, kinds.CSI_NODE) for name in names)
    others = (*store.all(kinds.RESOURCE_SLICE), *store.all(kinds.VOLUME_ATTACHMENT))
    return [*filter(None, named), *(each for each in others if each["spec"].get("nodeName") in names)]


def rescheduled(
    given: ClusterInput, is_chosen: Callable[[Manifest], bool] = lambda pod: True
) -> ClusterInput:
    """Makes each chosen pod that could run elsewhere pending again."""
    store, pods = given.store.copy(), given.store.all(kinds.POD)
    _unbind(store, [pod for pod in pods if node_of(pod) and _is_movable(pod) and is_chosen(pod)])
    return replace(given, store=store)


def _is_movable(pod: Manifest) -> bool:
    return is_active(pod) and not is_static(pod) and not _is_daemon(pod)


def _is_daemon(pod: Manifest) -> bool:
    owner = controller_of(pod)
    return bool(owner and (known := type_named(owner.kind)) and known.ONE_PER_NODE)


def _unbind(store: Store, pods: list[Manifest]) -> None:
    """Replaces each pod by a pending one of its name, with new claims where it owned them."""
    created = []
    for pod in pods:
        claims.remove_pod(store, pod)
        notes = annotations_without(pod, RESULT_ANNOTATIONS)
        pod = changed(pod, metadata={"annotations": notes or None}, spec={"nodeName": None})
        pod["status"] = {"phase": "Pending"}
        store.put(pod)
        created += claims.create_pod_claims(store, pod)
    claims.bind_claims(store, created)
