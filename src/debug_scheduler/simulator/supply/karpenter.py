"""Reads Karpenter's NodePools and NodeClaims."""

from collections import Counter
from collections.abc import Collection, Sequence

import msgspec

from debug_scheduler.model import kinds
from debug_scheduler.model.quantity import show
from debug_scheduler.model.selectors import Requirement
from debug_scheduler.model.taints import Taint
from debug_scheduler.model.text import clip
from debug_scheduler.model.well_known import NODE_POOL
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import condition, holds
from debug_scheduler.objects.store import Store, changed
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.supply.node_types import NodeType, amounts_of, capacity_of, standard_key
from debug_scheduler.simulator.supply.pools import KARPENTER, Pool, PoolRule

_INCLUSIVE = {"Gte": ("Gt", -1, ">="), "Lte": ("Lt", 1, "<=")}
_LONGEST_MESSAGE = 200


def pool_of(
    manifest: Manifest, types: Sequence[NodeType], known_keys: Collection[str] | None, doubt: str
) -> Pool:
    name, spec = View(manifest).name, manifest["spec"]
    template = spec["template"]
    return Pool(
        KARPENTER,
        name,
        (NODE_POOL, name),
        types,
        known_keys,
        labels=template.get("metadata", {}).get("labels", {}) | {NODE_POOL: name},
        taints=tuple(msgspec.convert(template["spec"].get("taints", ()), list[Taint])),
        rules=tuple(map(_rule, template["spec"].get("requirements", ()))),
        limits=amounts_of(spec.get("limits", {})),
        weight=spec.get("weight", 0),
        closed=_why_closed(manifest),
        doubt=doubt or _own_doubt(manifest),
        manifest=manifest,
    )


def _rule(written: Manifest) -> PoolRule:
    key, operator, values = standard_key(written["key"]), written["operator"], written.get("values", ())
    rule, least = Requirement(key, operator, tuple(values)), written.get("minValues", 0)
    if operator not in _INCLUSIVE:
        return PoolRule(rule, str(rule), least)
    strict, step, sign = _INCLUSIVE[operator]
    bound = (rule.bound or 0) + step
    rule = Requirement(key, strict, (str(bound),)) if bound >= 0 else Requirement(key, "Exists")
    return PoolRule(rule, f"{key}{sign}{','.join(values)}", least)


def _why_closed(manifest: Manifest) -> str:
    if View(manifest).is_terminating:
        return "is being deleted"
    if "replicas" in manifest["spec"]:
        return f"keeps a fixed number of nodes (spec.replicas is {manifest['spec']['replicas']})"
    if not condition(manifest, "Ready") or holds(manifest, "Ready"):
        return ""
    failing = (condition(manifest, each) for each in ("NodeClassReady", "ValidationSucceeded", "Ready"))
    cause = next(each for each in failing if each and each.get("status") != "True")
    return f"is not ready ({_words_of(cause)})"


def _own_doubt(manifest: Manifest) -> str:
    health = condition(manifest, "NodeRegistrationHealthy")
    return (
        f"its recent nodes did not register ({_words_of(health)})" if health.get("status") == "False" else ""
    )


def _words_of(found: Manifest) -> str:
    return clip(f"{found['type']}: {found.get('message') or found.get('reason')}", _LONGEST_MESSAGE)


def reported_usage(store: Store, name: str) -> Counter[str]:
    """Returns the NodePool's own count, less the nodes that are on their way. A run asks for those anew."""
    manifest = store.get(kinds.NODE_POOL, name) or {}
    used = Counter(amounts_of(manifest.get("status", {}).get("resources", {})))
    for claim in claims_of(store, name):
        if not holds(claim, "Registered"):
            used -= Counter(capacity_of(claim))
    return used


def claims_of(store: Store, pool: str) -> list[Manifest]:
    claims = map(View, store.all(kinds.NODE_CLAIM))
    return [each.manifest for each in claims if each.labels.get(NODE_POOL) == pool]


def count_out(store: Store, node: Manifest) -> None:
    """Takes a deleted object, if it is a Node, out of its NodePool's status."""
    pool = store.get(kinds.NODE_POOL, View(node).labels.get(NODE_POOL, ""))
    if pool and node["kind"] == kinds.NODE.name and (used := pool.get("status", {}).get("resources")):
        left = Counter(amounts_of(used)) - Counter(capacity_of(node))
        store.put(changed(pool, status={"resources": {name: show(name, left[name]) for name in used}}))
