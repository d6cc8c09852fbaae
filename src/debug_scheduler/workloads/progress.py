"""How far a workload has got. Each kind's `assess` fills it in."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from debug_scheduler.framework.objects import Manifest
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.node import Node
from debug_scheduler.model.words import counted, shell_words
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.states import created_at, is_active, node_of
from debug_scheduler.objects.store import Ref

if TYPE_CHECKING:
    from debug_scheduler.workloads.ownership import Ownership
    from debug_scheduler.workloads.workload import Workload

State = Literal["healthy", "progressing", "paused", "finished", "unknown"]

_PATIENCE_SECONDS = 30  # For so long, a controller may still be creating pods.


class Observations(Protocol):
    """What can be asked about the cluster."""

    @property
    def ownership(self) -> Ownership: ...

    @property
    def features(self) -> Features: ...

    @property
    def nodes(self) -> Sequence[Node]: ...

    def events(self, manifest: Manifest, *reasons: str) -> list[Manifest]: ...

    def sees(self, kind: Kind, namespace: str = "") -> bool: ...

    def age(self, time: str) -> int | None: ...

    def is_ready(self, pod: Manifest) -> bool: ...

    def is_observed(self, workload: Workload) -> bool: ...

    def is_simulated(self, workload: Workload) -> bool: ...

    def queue_cause(self, workload: Workload) -> Finding | None: ...

    def admission_of(self, workload: Workload) -> str: ...

    def reported_refusal(self, maker: Workload) -> Finding | None: ...

    def foreseen_refusal(self, maker: Workload, missing: int) -> Finding | None: ...

    def refusal_of(self, maker: Workload, missing: int) -> Finding | None: ...


class Shortfall(NamedTuple):
    finding: Finding
    pods: int
    are_placed: bool = False  # Otherwise they are not created.


class Progress:
    def __init__(
        self, seen: Observations, workload: Workload, stuck: Container[Ref], *, in_depth: bool
    ) -> None:
        """`in_depth` is for a workload that was asked about. It adds what would be noise in a triage."""
        self.seen, self.workload, self._stuck, self.in_depth = seen, workload, stuck, in_depth
        self.pods = seen.ownership.pods(workload)
        self.active = list(filter(is_active, self.pods))
        self.desired = 0
        self.state: State | None = None  # Only where the counts of pods do not tell.
        self.summary = ""  # With `state`: the words that follow the workload's name.
        self.untried = 0  # Pods that the files leave out, while giving others of the same workload.
        self.facts: list[str] = []
        self.shortfalls: list[Shortfall] = []

    def assess(self) -> None:
        workload = self.workload
        if workload.is_terminating:
            self.settle("finished", "is being deleted")
        else:
            workload.assess(self)
        if any(self.is_stuck(pod) and not node_of(pod) for pod in self.active):
            self.facts += filter(None, [self.seen.admission_of(workload)])
        observed = workload.status.get("observedGeneration")
        if isinstance(observed, int) and observed < workload.manifest["metadata"].get("generation", 0):
            self.settle("progressing", "has a change that its controller has not processed yet")
            self.facts.append("If this continues, check that kube-controller-manager runs.")

    def settle(self, state: State, summary: str) -> None:
        self.state, self.summary = state, summary

    def suspended(self) -> None:
        if cause := self.seen.queue_cause(self.workload):
            self.desired = sum(each.size for each in self.workload.pod_sets)
            self.report(cause, self.desired)
        else:
            self.settle("paused", "is suspended, so it has no pods")
            self.facts.append("It starts once spec.suspend is false.")

    def is_stuck(self, pod: Manifest) -> bool:
        return Ref.of(pod) in self._stuck

    def report(self, finding: Finding, pods: int, *, are_placed: bool = False) -> None:
        self.shortfalls.append(Shortfall(finding, pods, are_placed))

    def lacks(self, maker: Workload, wanted: int, found: int, excuse: str = "") -> None:
        """`maker` should have `wanted` pods, and `found` are here. With an `excuse`, it may lack some."""
        seen, reported = self.seen, maker.reported_pods
        if found >= wanted or seen.is_simulated(maker):
            return  # The simulator has reported what it could not create.
        is_observed = seen.is_observed(self.workload)
        if (reported or 0) > found:
            self.facts.append(f"Its status counts {reported:,} pods, of which {found:,} were seen.")
        elif reported is None and is_observed and not seen.sees(kinds.POD, maker.namespace):
            return
        if (missing := wanted - max(found, reported or 0)) <= 0:
            return
        age = seen.age(created_at(maker.manifest))
        if refusal := seen.refusal_of(maker, missing):
            self.report(refusal, missing)
        elif excuse:
            self.facts.append(excuse)
        elif is_observed and (age is None or age > _PATIENCE_SECONDS):
            self.report(self._unexplained(maker), missing)
        elif not is_observed:
            self.untried += missing
        elif not self._sees_refusals():
            self.settle("unknown", f"has not created {counted(missing, 'pod')}, and may have been refused")

    def _sees_refusals(self) -> bool:
        answers = [
            self.seen.sees(kind, self.workload.namespace) for kind in (kinds.EVENT, kinds.RESOURCE_QUOTA)
        ]
        return all(answers)

    def _unexplained(self, maker: Workload) -> Finding:
        if self._sees_refusals():
            text = "no Event or object says why"
            return Finding("NotCreated", text, "If this continues, check that kube-controller-manager runs")
        command = shell_words(
            "kubectl", "describe", f"{maker.kind.lower()}/{maker.name}", "-n", maker.namespace
        )
        step = f"Look for FailedCreate in {command}"
        return Finding("NotCreated", "the cause is unknown, as Events or quotas could not be seen", step)
