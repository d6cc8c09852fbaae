"""`kubectl drain`, and a pool's upgrade as a series of them."""

from collections.abc import Callable

from debug_scheduler.framework.cordon import CORDON
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import changed
from debug_scheduler.simulator.node_supply import add_node, copy_for, delete_node
from debug_scheduler.simulator.run import Run
from debug_scheduler.workloads.controller import TrackedPod

_CORDON = {"key": CORDON.key, "effect": CORDON.effect}


def cordoned(node: Manifest) -> Manifest:
    """Returns the node with a cordon, and the taint that the node controller adds."""
    taints = [each for each in node["spec"].get("taints", ()) if each["key"] != _CORDON["key"]]
    return changed(node, spec={"unschedulable": True, "taints": [*taints, _CORDON]})


class Drain:
    """Cordons all its nodes, then asks for each eviction again until it is allowed."""

    def __init__(self, run: Run, nodes: list[str]) -> None:
        self._run = run
        for name in nodes:
            run.write(cordoned(run.node(name)))
        self.pods: list[TrackedPod] = []
        self._asking: list[TrackedPod] = []
        for name in nodes:
            pods = run.pods_on(name, only_movable=True)
            bare = [pod for pod in pods if pod.controller.is_bare and not pod.is_terminating]
            if bare and not run.start.changes.force:  # It then evicts nothing from this node.
                self.pods += bare
            else:
                self.pods += pods
                self._asking += pods
        if run.pace.shuffles:
            run.chance.shuffle(self._asking)

    def carry_out(self) -> list[TrackedPod]:
        """Returns the pods that are left."""
        self._run.watcher = self
        self._run.wake(self)
        self._run.settle()
        self._run.watcher = None
        return [pod for pod in self.pods if not pod.is_gone]

    def sync(self) -> bool:
        run, has_acted = self._run, False
        self._asking = [pod for pod in self._asking if not pod.is_gone]
        for pod in list(self._asking):
            if pod.is_terminating:
                run.let_go(pod)
            elif not run.evict(pod):
                continue
            self._asking.remove(pod)
            has_acted = True
            if run.pace.shuffles and run.chance.random() < 0.5:
                break
        return has_acted


def upgrade(
    run: Run, nodes: list[str], surge: int, is_harmed: Callable[[], bool]
) -> tuple[int, list[TrackedPod]]:
    """Returns how many nodes got through, and the pods that hold up the next.

    With `surge`, so many replacements are there ahead of time, and each drained node is deleted. Without,
    each node comes back as it was. It stops at the first node that leaves a pod without a place.
    """
    for name in nodes[:surge]:
        add_node(run, copy_for(run, name))
    for done, name in enumerate(nodes):
        run.progress(f"Draining node {done + 1:,} of {len(nodes):,}")
        run.settle()
        was = run.node(name)["spec"]
        if left := Drain(run, [name]).carry_out():
            return done, left
        if surge:
            delete_node(run, name)
            run.settle()
        if is_harmed():
            return done, []
        if not surge:
            run.write(run.node(name) | {"spec": was})
        elif done + surge < len(nodes):
            add_node(run, copy_for(run, nodes[done + surge]))
    run.settle()
    return len(nodes), []
