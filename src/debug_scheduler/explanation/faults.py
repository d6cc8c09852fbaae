"""Points out a known fault of kube-scheduler, where it decides the outcome."""

from collections.abc import Iterator

from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.objects import OwnedObjects


def deciding_faults(probe: Probe, objects: OwnedObjects) -> Iterator[str]:
    """Yields a sentence for each. Call it with the pod lifted out of the cluster."""
    diagnoses = Diagnoses(probe, probe.pod, objects)
    for name in probe.profile.plugins:
        for fault, as_meant in diagnoses.of_plugin(name).upstream_faults():
            real, meant = (probe.attempt(pod, preempt=False) for pod in (probe.pod, as_meant))
            if _best_nodes(real) != _best_nodes(meant):
                otherwise = f"go to {meant.node}" if meant.node else "fit nowhere"
                yield (
                    f"A fault of this version of kube-scheduler decides that, and without it the pod "
                    f"would {otherwise}: {fault}."
                )


def _best_nodes(decision: Decision) -> set[str]:
    trace = decision.trace
    if trace.totals is None:
        return {decision.node}
    return {trace.names[row] for row in trace.scored[trace.totals == trace.totals.max()].tolist()}
