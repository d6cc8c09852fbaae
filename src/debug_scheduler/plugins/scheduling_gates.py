"""Holds a pod back until its scheduling gates are removed."""

from collections.abc import Iterator, Sequence

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.config.catalog import Point
from debug_scheduler.framework.diagnosis import (
    Account,
    Diagnosis,
)
from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.framework.proposals import (
    SLIGHT,
    Proposal,
)
from debug_scheduler.framework.reasons import Reason
from debug_scheduler.framework.verdicts import Rejection, unresolvable
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.words import listed

GATED = unresolvable("SchedulingGated", "waiting for scheduling gates: {}", "scheduling gate")


class _GatesDiagnosis(Diagnosis):
    def account(self, reasons: Sequence[Reason], nodes: Mask, where: str) -> Account:
        gates = self.pod.spec.gates
        owners = listed(list(dict.fromkeys(gate.partition("/")[0] for gate in gates)))
        text = f"it has the scheduling gate{'s' if gates[1:] else ''} {listed(gates)}"
        return Account(text, f"find out what the controller behind {owners} is waiting for")

    def proposals(self, reason: Reason, row: int) -> Iterator[Proposal]:
        gates = self.pod.spec.gates
        yield Proposal(
            f"remove the scheduling gate{'s' if gates[1:] else ''} {listed(gates)}",
            SLIGHT,
            lambda manifest: manifest["spec"].pop("schedulingGates", None),
            in_place=True,
            gives_up=(
                "This overrules the controller that set the gate, which normally removes the gate itself."
            ),
        )


class SchedulingGates(Plugin):
    name = "SchedulingGates"
    points = (Point.PRE_ENQUEUE,)
    rejections = (GATED,)
    diagnosis = _GatesDiagnosis

    def pre_enqueue(self, pod: Pod, cluster: Cluster) -> Rejection | None:
        return GATED.about(pod.spec.gates) if pod.spec.gates else None
