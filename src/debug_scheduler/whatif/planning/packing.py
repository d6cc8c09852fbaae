"""Tries placements in the engine, and takes them back. It finds candidates; runs decide whether a plan holds."""

import itertools

from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.node_copies import copy_of_node
from debug_scheduler.model.pod import Pod
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import key_of
from debug_scheduler.simulator.loading import pod_of
from debug_scheduler.simulator.nodes import NewNode
from debug_scheduler.simulator.trials import Trial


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
