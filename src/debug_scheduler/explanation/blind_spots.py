"""What a reconstruction could not take into account, and the faults of kube-scheduler that decide it."""

from collections.abc import Collection, Iterator, Sequence

from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.registry import BUILT_IN
from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.framework.decision import Decision
from debug_scheduler.framework.objects import OwnedObjects
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.unseen import Unseen
from debug_scheduler.model.words import listed


def unusable_plugins(pod: Pod, unseen: Sequence[Unseen]) -> list[str]:
    """Those that would report, wrongly, that something does not exist."""
    hidden = {gap.kind for gap in unseen if gap.namespace is None}  # Not even in the pod's namespace.
    return [
        name
        for name, plugin in BUILT_IN.items()
        if plugin.concerns(pod) and any(kind.name in hidden for kind in plugin.needs)
    ]


def notes(probe: Probe, pod: Pod, unseen: Sequence[Unseen], without: Collection[str]) -> list[str]:
    found = []
    if any(gap.kind == "Pod" for gap in unseen):
        found.append(
            "Some pods could not be seen, so nodes may be fuller than shown, and a fix may not be enough."
        )
    if without:
        is_forbidden = any("not allowed" in gap.why for gap in unseen)
        why = "permissions are missing" if is_forbidden else "their objects are not in the input"
        found.append(f"Not checked, because {why}: {listed(list(without), most=5)}.")
    if probe.scheduler.settings.configuration.extenders and probe.extenders is None:
        found.append("Extenders were not asked this time; they may reject more nodes, or change the ranking.")
    if permits := list(probe.profile.at[Point.PERMIT]):
        found.append(f"Permit plugins were not asked, and may still hold the pod back: {listed(permits)}.")
    if ignored := probe.cluster.groups.unmodelled(pod):
        found.append(f"These fields may affect placement, and were ignored: {listed(ignored)}.")
    if pod.scheduler_name not in ("default-scheduler", *probe.scheduler.profiles):
        found.append(
            f"The pod asks for the scheduler {pod.scheduler_name}, whose rules may differ from those of the "
            f"profile used here, {probe.profile.name}."
            + " If none of that name runs, the pod stays Pending."
            * (pod.scheduled is None)
        )
    return found


def deciding_faults(probe: Probe, objects: OwnedObjects) -> Iterator[str]:
    """Yields a sentence for each. Call it with the pod lifted out of the cluster."""
    diagnoses = Diagnoses(probe, probe.pod, objects)
    for name in probe.profile.plugins:
        for fault, as_meant in diagnoses.of_plugin(name).upstream_faults():
            real, meant = (probe.attempt(pod, preempt=False) for pod in (probe.pod, as_meant))
            if _best_nodes(real) != _best_nodes(meant):
                otherwise = f"go to {meant.node}" if meant.node else "fit nowhere"
                yield (
                    "This result comes from a bug in this version of kube-scheduler. Without the bug, "
                    f"the pod would {otherwise}: {fault}."
                )


def _best_nodes(decision: Decision) -> set[str]:
    trace = decision.trace
    if trace.totals is None:
        return {decision.node}
    return {trace.names[row] for row in trace.scored[trace.totals == trace.totals.max()].tolist()}
