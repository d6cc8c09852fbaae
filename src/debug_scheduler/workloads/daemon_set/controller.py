"""A DaemonSet replaces its pods on a few nodes at a time."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from typing import TYPE_CHECKING

from debug_scheduler.framework.objects import REVISION_HASH, Manifest
from debug_scheduler.model import kinds
from debug_scheduler.objects.states import created_at, target_node
from debug_scheduler.objects.store import Source, clone
from debug_scheduler.objects.views import View
from debug_scheduler.workloads.controller import Change, Controller, Simulator, TrackedPod, pinned_to

if TYPE_CHECKING:
    from debug_scheduler.workloads.daemon_set import DaemonSet

_SAMPLED_NODES = 10


class DaemonSetController(Controller):
    """It looks only at the nodes where something has changed, as there may be thousands."""

    one_per_node = True

    def __init__(self, simulator: Simulator, daemon_set: DaemonSet, change: Change) -> None:
        super().__init__(simulator, daemon_set.ref, change)
        self._set = daemon_set
        self._limit: list[str] | None = None  # The only nodes that it looks at, besides new ones.
        self._touched: dict[str, None] = {}
        self._lacking: dict[str, None] = {}  # Nodes whose pod was refused.
        self._waiting: dict[str, None] = {}  # Nodes with a ready old pod, and no new one.
        self._busy: set[str] = set()  # Nodes that count against maxSurge or maxUnavailable.
        self._on_delete, self._surge, self._most_busy = False, 0, 1

    def begin(self) -> None:
        self._template, self._rules = (
            self._set.new_pod(self.ref.name),
            self._set.rules(self.simulator.store.features),
        )
        labels = self._template["metadata"]["labels"]
        newest = max(self.pods, key=self._age, default=None)
        if newest and not self.change.has_new_template:
            labels[REVISION_HASH] = newest.labels.get(REVISION_HASH, "")
        self._revision: str = labels[REVISION_HASH]
        self._by_node: dict[str, list[TrackedPod]] = {}
        for pod in self.pods:
            self._by_node.setdefault(target_node(pod.manifest), []).append(pod)
        if self.change.is_due or not all(self.is_current(pod.manifest) for pod in self.pods):
            self._plan_rollout()
        self.learn_injections(self.pods, (self.change.before or self._set).template)

    def _age(self, pod: TrackedPod) -> tuple[bool, str]:
        return self.simulator.store.source(pod.manifest) is Source.SIMULATION, created_at(pod.manifest)

    def _plan_rollout(self) -> None:
        if self._limit is None:
            names = [node.name for node in self.simulator.nodes]
            desired = sum(map(self._rules.allows, self.simulator.nodes))
        else:
            names, desired = self._limit, len(self._by_node)
        if self.simulator.shuffles:
            self.simulator.chance.shuffle(names)
        self._touched |= dict.fromkeys(names)
        self._on_delete, self._surge = self._set.updates_on_delete, self._set.surge(desired)
        self._most_busy = self._surge or self._set.unavailable(desired)

    def notice(self, pod: TrackedPod) -> None:
        self._touched[target_node(pod.manifest)] = None

    def node_added(self, name: str) -> None:
        self._touched[name] = None

    def limit_to(self, pods: Collection[Manifest]) -> bool:
        running = (pod.node for pod in self.pods if pod.node)
        self._limit = [*map(target_node, pods), *itertools.islice(running, _SAMPLED_NODES if pods else 0)]
        return True

    def sync(self) -> bool:
        touched, self._touched, self._lacking = self._touched | self._lacking, {}, {}
        if any([self._manage(node) for node in touched]):  # noqa: C419 (all of them, in one step)
            return True
        has_acted = False
        for node in list(itertools.islice(self._waiting, max(0, self._most_busy - len(self._busy)))):
            if self._surge:
                has_acted |= self._make(node)
            else:
                has_acted |= self._terminate(
                    [pod for pod in self._pods_on(node) if not pod.is_terminating][:1]
                )
        return has_acted

    def missing(self) -> int:
        lacking = set(self._lacking)
        for pod in self.pods if self.change.wants_other_pods else ():
            if pod.is_terminating and all(each.is_terminating for each in self._pods_on(pod.node)):
                node = self.simulator.node_named(pod.node)
                lacking |= {pod.node} if node and self._rules.allows(node) else set()
        return len(lacking)

    def outdated(self) -> int:
        return len(self._waiting)

    def is_current(self, pod: Manifest) -> bool:
        return View(pod).labels.get(REVISION_HASH, "") == self._revision

    @property
    def scale(self) -> None:
        return None

    @property
    def held_back(self) -> str:
        is_untried = self._on_delete and self.pods and not any(self.is_current(p.manifest) for p in self.pods)
        return "its pods are replaced only when deleted" if is_untried else ""

    def _pods_on(self, node: str) -> list[TrackedPod]:
        return [pod for pod in self._by_node.get(node, ()) if not pod.is_gone]

    def _manage(self, name: str) -> bool:
        """Does what need not wait for its turn, and notes whether the node waits or is busy."""
        node, pods = self.simulator.node_named(name), self._pods_on(name)
        active = [pod for pod in pods if not pod.is_terminating]
        old = [] if self._on_delete else [pod for pod in active if not self.is_current(pod.manifest)]
        new = [pod for pod in active if pod not in old]
        self._busy.discard(name)
        if node is None or not self._rules.allows(node):
            self._waiting.pop(name, None)
            may_stay = node and self._rules.allows(node, ("NoExecute",))
            return self._terminate(old if may_stay else active if node else [])
        is_served = any(pod.is_ready for pod in new)
        if old and not new and old[0].is_ready:
            self._waiting[name] = None
            return False
        self._waiting.pop(name, None)
        if not is_served and (not self._surge or (old and new)):
            self._busy.add(name)
        if not pods or (self._surge and not new and old):
            has_made = self._make(name)
            self._lacking |= {} if has_made else {name: None}
            return has_made
        return self._terminate(old if is_served or not self._surge else [])

    def _terminate(self, pods: list[TrackedPod]) -> bool:
        for pod in pods:
            self.simulator.terminate(pod)
        return bool(pods)

    def _make(self, node: str) -> bool:
        names = (f"{self.ref.name}-{node}{f'-{n}' if n else ''}" for n in itertools.count())
        pod, store = pinned_to(node, clone(self._template)), self.simulator.store
        pod["metadata"]["name"] = next(
            each for each in names if not store.get(kinds.POD, each, self.ref.namespace)
        )
        if made := self.create(pod, len(self._lacking) + 1):
            self._by_node[node] = [*self._pods_on(node), made]
            self._touched[node] = None
        return made is not None
