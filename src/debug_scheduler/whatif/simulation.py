"""What a simulation found."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from debug_scheduler.documents.secrets import public_pod
from debug_scheduler.errors import UserError
from debug_scheduler.objects.schema import RESULT_ANNOTATIONS
from debug_scheduler.objects.values import suggestion
from debug_scheduler.reports.verdict import Verdict
from debug_scheduler.simulator.driver import PodResult
from debug_scheduler.simulator.play import results_of, warnings_of
from debug_scheduler.simulator.run import Run
from debug_scheduler.whatif.snapshot import Snapshot


@dataclass(frozen=True)
class Simulation:
    pods: tuple[PodResult, ...]  # In the order of their first attempts.
    snapshot: Snapshot = field(repr=False)  # The cluster afterwards.
    warnings: tuple[str, ...] = ()
    kubernetes_version: str = ""  # Whose rules decided.
    _judge: Callable[[], Verdict] | None = field(default=None, repr=False, compare=False)

    @property
    def verdict(self) -> Verdict:
        """Whether the change gets through. Working it out may play the change several more times."""
        if self._judge is None:
            raise UserError("only the result of simulate() has a verdict")
        return self._judge()

    def pod(self, name: str, namespace: str = "default") -> PodResult:
        key = name if "/" in name else f"{namespace}/{name}"
        for result in reversed(self.pods):
            if result.key == key:
                return result
        raise UserError(f"no pod {key} waited for a node{suggestion(key, self.placements)}")

    @property
    def placements(self) -> dict[str, str | None]:
        """Each pod's node, or None, by namespace/name."""
        return {result.key: result.node for result in self.pods}

    @property
    def pending(self) -> list[PodResult]:
        """The pods that found no node, gated ones included."""
        return [result for result in self.pods if result.state in ("Pending", "Gated")]

    def to_list(self) -> dict[str, Any]:
        """Returns the pods as a v1 List, without environment values, commands and other secrets."""
        items = [public_pod(result.manifest, RESULT_ANNOTATIONS) for result in self.pods]
        return {"apiVersion": "v1", "kind": "List", "items": items}


def simulation_of(run: Run, *, with_refusals: bool = False) -> Simulation:
    return Simulation(
        tuple(results_of(run)),
        Snapshot(run.settled(), is_settled=True),
        tuple(warnings_of(run, with_refusals=with_refusals)),
        str(run.start.policy.settings.features.version),
    )
