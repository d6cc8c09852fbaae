"""Quick placements find candidates for a plan, and runs decide whether it holds."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.node_copies import copy_of_node
from debug_scheduler.model import kinds
from debug_scheduler.model.pod import Pod
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import is_static
from debug_scheduler.objects.store import key_of
from debug_scheduler.simulator.drain import cordoned
from debug_scheduler.simulator.driver import Progress
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.node_changes import NodeChanges
from debug_scheduler.simulator.nodes import NewNode
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.runs import Gate, Runs
from debug_scheduler.simulator.start import Start
from debug_scheduler.simulator.trials import Trial


@dataclass(frozen=True)
class Checker:
    start: Start
    seed: int | None
    progress: Progress

    def adding(self, counts: Mapping[str, int]) -> Runs:
        """`counts` holds the number of copies of each node."""
        changes = NodeChanges(
            add=[f"{name}:{count}" for name, count in counts.items() if count], may_join_in_turn=True
        )
        return Runs(self.start.with_nodes(changes), Gate(), seed=self.seed)

    def draining(self, nodes: Sequence[str]) -> Runs:
        """A node that would have to be replaced saves nothing. Bare pods are on it only if they may go."""
        start = self.start.with_nodes(NodeChanges(drain=nodes, force=bool(nodes)))
        start.autoscales = False
        return Runs(start, Gate(changed_only=True), seed=self.seed)


class Packing:
    """The next run undoes all that it keeps."""

    def __init__(self, evidence: Evidence) -> None:
        self._trial = Trial(evidence.start, evidence.scheduler.profiles.values())
        self.cluster = self._trial.engine
        self._numbers = itertools.count()
        self.keep()

    def keep(self) -> None:
        self._undo = self.cluster.checkpoint()
        self._added: NewNode | None = None

    def take_back(self) -> None:
        """Takes back all since the latest `keep`."""
        self._undo()
        if self._added:
            self._trial.delete_node(self._added)
        self.keep()

    def decoded(self, pod: Manifest) -> Pod:
        return pod_of(pod, self.cluster.features)

    def place(self, pod: Pod) -> Decision | None:
        """Returns the decision, which has a node if the pod was placed; or None if the pod is gated."""
        return self._trial.driver.place(pod)

    def add_node_like(self, model: Manifest) -> None:
        """Call this before anything else that may be taken back."""
        like = key_of(model)[1]
        node = NewNode(copy_of_node(self._trial.store, model, f"planned-{next(self._numbers)}.{like}"), like)
        self._trial.add_node(node)
        self.keep()
        self._added = node

    def empty(self, run: Run, name: str) -> tuple[Pod, Decision | None] | None:
        """Moves the node's pods away, the largest first. Returns the one that fits nowhere, if any."""
        cluster = self.cluster
        cluster.update(kinds.NODE, msgspec.json.encode(cordoned(run.node(name))))
        staying = (pod for pod in cluster.pods_on(name) if not (pod.belongs_to_node or pod.terminating))
        manifests = {
            pod: manifest
            for pod in sorted(staying, key=lambda pod: pod.demand.scored, reverse=True)
            if (manifest := run.store.get(kinds.POD, pod.name, pod.namespace)) and not is_static(manifest)
        }
        for pod in manifests:
            cluster.remove_pod(pod.uid)
        decisions = ((pod, self.place(self.decoded(manifest))) for pod, manifest in manifests.items())
        return next(((pod, each) for pod, each in decisions if not (each and each.node)), None)


def emptiable(runs: Runs, nodes: list[str]) -> list[str]:
    """Returns those of the nodes that could each be emptied, as the runs left the cluster."""
    run = runs.current(or_as_bad=True)
    packing, found = Packing(Evidence.after(run)), []
    for name in nodes:
        found += [name] * (packing.empty(run, name) is None)
        packing.take_back()
    return found
