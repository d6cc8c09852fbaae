"""The pools of one cluster, with what is common to all that they launch."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from debug_scheduler.framework.node_copies import copy_of_node
from debug_scheduler.model import kinds
from debug_scheduler.model.demand import Amounts
from debug_scheduler.model.node import HOSTNAME, ZONE
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.quantity import show
from debug_scheduler.model.selectors import Labels
from debug_scheduler.model.taints import untolerated
from debug_scheduler.model.well_known import NODE_POOL
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import is_active
from debug_scheduler.objects.store import Ref, Store
from debug_scheduler.objects.values import InvalidManifest
from debug_scheduler.objects.views import View
from debug_scheduler.simulator.admission.admitting import admit
from debug_scheduler.simulator.loading import LoadedCluster, pod_of
from debug_scheduler.simulator.nodes import NewNode
from debug_scheduler.simulator.supply import karpenter, node_groups
from debug_scheduler.simulator.supply.claims import pool_doubt
from debug_scheduler.simulator.supply.labels import Conflict, Seen, choices
from debug_scheduler.simulator.supply.node_types import NodeType, capacity_of, standard_key, types_of
from debug_scheduler.simulator.supply.offers import Offer
from debug_scheduler.simulator.supply.pools import Pool
from debug_scheduler.simulator.supply.wishes import plain_wishes


class Supply:
    """It is false if the cluster has no autoscaler that could be read."""

    def __init__(self, cluster: LoadedCluster) -> None:
        self.cluster, self._store, self._given = cluster, cluster.store, cluster.given
        self._pools: dict[int, Pool] = {}  # By the identity of a NodePool's spec, which the pool keeps alive.
        self._members: dict[Pool, str] = {}
        self._daemons: dict[Pool, list[Pod]] = {}

    def __bool__(self) -> bool:
        given = self._given
        return given.autoscales and bool(given.node_groups or self._store.all(kinds.NODE_POOL))

    def pools(self, store: Store | None = None) -> list[Pool]:
        """Returns them in the order in which Karpenter tries them. A fix may have changed the `store`."""
        found = map(self.pool_of, (store or self._store).all(kinds.NODE_POOL))
        return [*sorted(found, key=lambda each: (each.weight, each.name), reverse=True), *self._groups]

    def pool_of(self, manifest: Manifest) -> Pool:
        if id(manifest["spec"]) not in self._pools:
            doubt = pool_doubt(self.cluster, manifest)
            self._pools[id(manifest["spec"])] = karpenter.pool_of(manifest, self._types, self._keys, doubt)
        return self._pools[id(manifest["spec"])]

    def owner_of(self, name: str, labels: Labels) -> Pool | None:
        return next((pool for pool in self.pools() if pool.has(name, labels)), None) if self else None

    def nodes_of(self, pool: Pool, store: Store) -> list[Manifest]:
        nodes = store.all(kinds.NODE)
        return [
            each for each in nodes if pool.has(each["metadata"]["name"], each["metadata"].get("labels", {}))
        ]

    def usage(self, pool: Pool, store: Store) -> Counter[str]:
        """A dump may lack some of the nodes, and a NodePool's status knows none that a simulation adds."""
        used: Counter[str] = Counter()
        for node in self.nodes_of(pool, store) if pool.limits else ():
            used.update(capacity_of(node))
        return used | karpenter.reported_usage(store, pool.name) if pool.is_karpenters else used

    @cached_property
    def _types(self) -> Sequence[NodeType]:
        if self._given.node_types is not None:
            return self._given.node_types
        return types_of(each for each in self._store.all(kinds.NODE) if NODE_POOL in View(each).labels)

    @cached_property
    def _keys(self) -> set[str] | None:
        return None if self._given.node_types is None else {key for t in self._types for key in t.labels}

    @cached_property
    def _groups(self) -> list[Pool]:
        return list(node_groups.pools_of(self._given.node_groups, self._store.all(kinds.NODE)))

    @cached_property
    def _volume_rules(self) -> list[Manifest]:
        affinities = (each["spec"].get("nodeAffinity", {}) for each in self._store.all(kinds.VOLUME))
        terms = (
            term for each in affinities for term in each.get("required", {}).get("nodeSelectorTerms", ())
        )
        allowed = (
            t for each in self._store.all(kinds.STORAGE_CLASS) for t in each.get("allowedTopologies", ())
        )
        return [
            rule
            for term in (*terms, *allowed)
            for rule in (*term.get("matchExpressions", ()), *term.get("matchLabelExpressions", ()))
        ]

    @cached_property
    def _written(self) -> Seen:
        found: dict[str, dict[str, None]] = {}
        nodes = (View(each).labels for each in self._store.all(kinds.NODE))
        for labels in (*nodes, *(each.labels for each in self._given.node_types or ())):
            for key, value in labels.items():
                found.setdefault(key, {})[value] = None
        for rule in self._volume_rules:
            found.setdefault(rule["key"], {}).update(dict.fromkeys(rule.get("values", ())))
        return {key: list(values) for key, values in found.items()}

    @cached_property
    def seen(self) -> Seen:
        found: dict[str, dict[str, None]] = {}
        for key, values in self._written.items():
            found.setdefault(standard_key(key), {}).update(dict.fromkeys(filter(None, values)))
        return {key: sorted(values) for key, values in found.items()}

    @cached_property
    def topology_keys(self) -> set[str]:
        """The labels by which volumes, or the rules of pods that run, tell two new nodes apart."""
        pods = self.cluster.scheduler.cluster.pods.values()
        rules = {pod.rules for pod in pods if pod.rules.anti_affinity}
        keys = {term.topology_key for each in rules for term in each.anti_affinity}
        return set(map(standard_key, keys | {each["key"] for each in self._volume_rules})) | {ZONE}

    @cached_property
    def _daemon_pods(self) -> list[Pod]:
        """A running pod shows what admission adds to the template."""
        found, features = [], self._store.features
        for each in self.cluster.daemon_makers:
            if not each.template or each.is_terminating or each.ref in self._store.applied.deleted:
                continue
            manifest = each.new_pod(each.name)
            with suppress(InvalidManifest):
                admit(manifest, self._store)
            pod = pod_of(manifest, features)
            running = next(filter(is_active, reversed(self.cluster.pods_of(each.ref))), None)
            is_current = running and each.ref not in self._store.earlier
            found.append(
                replace(pod, demand=pod_of(running, features).demand) if running and is_current else pod
            )
        return found

    def daemons(self, pool: Pool) -> list[Pod]:
        """Karpenter leaves room for every DaemonSet that might run on some node of the pool."""
        if pool not in self._daemons:
            self._daemons[pool] = [
                *(
                    pod
                    for pod in self._daemon_pods
                    if not pool.is_unseen
                    and not untolerated(pool.taints, pod.spec.tolerations)
                    and any(
                        not isinstance(choices(pool, wish.rules, (), self.seen), Conflict)
                        for wish in plain_wishes(pod)
                    )
                ),
                *self._unlisted_daemons(pool),
            ]
        return self._daemons[pool]

    def _member(self, pool: Pool) -> str:
        if pool not in self._members:
            self._members[pool] = min(
                (View(each).name for each in self.nodes_of(pool, self._store)), default=""
            )
        return self._members[pool]

    def _unlisted_daemons(self, pool: Pool) -> list[Pod]:
        pods = self.cluster.scheduler.cluster.pods_on(self._member(pool))
        return [
            pod
            for pod in pods
            if pod.is_daemon
            and pod.controller
            and not self._given.ownership.workload(
                Ref(pod.controller.kind, pod.namespace, pod.controller.name)
            )
        ]

    def node(self, pool: Pool, offer: Offer, name: str, allocatable: Amounts, capacity: Amounts) -> NewNode:
        """Returns the node as it is once its startup taints are gone."""
        model = offer.type.model if offer.type else {}
        like = View(model).name if model and self._store.find(model) is model else self._member(pool)
        repeated = {key: offer.labels.get(standard_key(key)) for key in (*self._written, *_BETA_KEYS)}
        labels = {key: value for key, value in repeated.items() if value is not None} | dict(offer.labels)
        sizes = {"allocatable": _written(allocatable), "capacity": _written(capacity)}
        status = next(iter(self._store.all(kinds.NODE)), {}).get("status", {}) | model.get("status", {})
        template = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": like or name, "labels": labels}}
        parts = copy_of_node(self._store, template | {"spec": {}, "status": status | sizes}, name)
        parts[0]["spec"]["taints"] = [
            {"key": each.key, "effect": each.effect} | ({"value": each.value} if each.value else {})
            for each in pool.taints
        ]
        parts[0]["metadata"]["labels"][HOSTNAME] = name
        return NewNode(parts, self._member(pool))


# The kubelet still sets these.
_BETA_KEYS = ("beta.kubernetes.io/arch", "beta.kubernetes.io/os")


def _written(amounts: Amounts) -> dict[str, str]:
    return {name: show(name, value) for name, value in amounts.items() if name != "nodes"}
