"""One workload under two policies, and which of their differences moves each pod."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from debug_scheduler.assembly import Policy
from debug_scheduler.cluster.state import Cluster
from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.features import DIFFERENCES, Features
from debug_scheduler.model.node import ZONE
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.reports.comparison import Comparison, Move, SetupDifference, Side, Utilisation
from debug_scheduler.simulator.driver import PodResult, Progress
from debug_scheduler.simulator.play import play, results_of, warnings_of
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.start import Start

CONFIGURATION = "configuration"


class ComparedSetup(NamedTuple):
    name: str
    start: Start  # Each has the same objects, though versions may admit them differently.


def compare(
    baseline: ComparedSetup,
    candidate: ComparedSetup,
    *,
    namespace: str | None = None,
    counts: Callable[[Manifest], bool] = lambda pod: True,
    seed: int | None = None,
    progress: Progress = lambda _: None,
) -> Comparison:
    """Only the pods of `namespace`, if given, and those for which `counts` holds are counted and listed."""
    sides, outcomes = [], []
    warnings: dict[str, None] = {}
    for name, start in (baseline, candidate):
        start.autoscales = False  # Both sides get the same nodes.
        play(run := Run(start, seed=seed, progress=progress))
        warnings |= dict.fromkeys(warnings_of(run, with_refusals=True))
        results = {
            each.manifest["metadata"]["uid"]: each
            for each in results_of(run)
            if namespace in (None, each.namespace) and counts(each.manifest)
        }
        sides.append(_side(name, start.policy, run.engine, results))
        outcomes.append({(each.namespace, each.name): each for each in results.values()})
    moved = []
    for key, either in (outcomes[0] | outcomes[1]).items():
        # A version may refuse to make a workload's pods.
        absent = PodResult(*key, either.manifest, message="the pod is not created")
        a, b = (outcome.get(key, absent) for outcome in outcomes)
        if a.node != b.node:
            message = a.message or b.message
            moved.append(
                Move(namespace=a.namespace, name=a.name, baseline=a.node, candidate=b.node, message=message)
            )
    return Comparison(
        nodes=len(run.store.all(kinds.NODE)),
        pods=len(outcomes[0] | outcomes[1]),
        baseline=sides[0],
        candidate=sides[1],
        moved=moved,
        warnings=list(warnings),
    )


def _side(name: str, policy: Policy, cluster: Cluster, results: dict[str, PodResult]) -> Side:
    nodes = cluster.nodes
    used = np.zeros(len(nodes), np.bool_)
    replicas: dict[tuple[str, str, str], Counter[int]] = defaultdict(Counter)
    placed_owners, resources = set(), {"cpu", "memory"}
    for row, pod in cluster.placed():
        resources.update(pod.demand.requests)
        if pod.belongs_to_node:
            continue
        used[row] = True
        if pod.controller:
            owner = (pod.namespace, pod.controller.kind, pod.controller.name)
            replicas[owner][row] += 1
            if pod.uid in results:
                placed_owners.add(owner)

    utilisation = {}
    for resource in sorted(resources, key=lambda each: (each not in ("cpu", "memory"), each)):
        offered = nodes.allocatable(resource) > 0
        if offered.any():
            share = 100.0 * nodes.requested(resource)[offered] / nodes.allocatable(resource)[offered]
            mean = share[used[offered]].mean() if used[offered].any() else 0.0
            utilisation[resource] = Utilisation(
                mean=round(mean, 1), peak=round(share.max(), 1), deviation=round(share.std(), 1)
            )

    zones, skews = nodes.label(ZONE), [0]
    for owner in placed_owners if zones.present.any() else ():
        rows, counts = zip(*replicas[owner].items(), strict=True)
        in_zones = np.bincount(zones.codes[list(rows)], counts, zones.size)[1:]
        skews.append(int(in_zones.max() - in_zones.min()))
    return Side(
        name=name,
        revision=policy.settings.revision,
        kubernetes_version=str(policy.settings.features.version),
        feature_gates=dict(policy.settings.features.gates),
        scheduled=sum(each.state == "Scheduled" for each in results.values()),
        pending=sum(each.state in ("Pending", "Gated") for each in results.values()),
        preempted=sum(len(each.victims) for each in results.values()),
        nodes_used=int(used.sum()),
        utilisation=utilisation,
        most_replicas_on_a_node=max((max(replicas[owner].values()) for owner in placed_owners), default=0),
        largest_zone_skew=max(skews),
    )


def changes_between(baseline: Features, candidate: Features, *, configuration: bool) -> dict[str, str]:
    """Returns the text of each change, by its name."""
    changes = {
        name: ("" if getattr(candidate, name) else "no longer: ") + DIFFERENCES[name].text
        for name in candidate.differences_from(baseline)
    }
    return changes | ({CONFIGURATION: "the configuration differs"} if configuration else {})


def with_causes(
    report: Comparison,
    changes: Mapping[str, str],
    alone: Callable[[str], ComparedSetup],
    *,
    seed: int | None,
    progress: Progress,
) -> Comparison:
    """`alone` gives the baseline with only that change."""
    wanted = {f"{move.namespace}/{move.name}": move.candidate for move in report.moved}

    def moved_by(name: str) -> set[str]:
        if len(changes) == 1 or not wanted:
            return set(wanted)
        try:
            play(run := Run(alone(name).start, seed=seed))
        except UserError:  # Such as a configuration that needs the new version too.
            return set()
        placements = {each.key: each.node for each in results_of(run)}
        return {key for key, node in wanted.items() if placements.get(key) == node}

    explained = {}
    for number, name in enumerate(changes, 1):
        progress(f"Trying each change alone: {number} of {len(changes)}")
        explained[name] = moved_by(name)
    moved = [
        move.model_copy(update={"causes": [name for name in changes if key in explained[name]]})
        for key, move in zip(wanted, report.moved, strict=True)
    ]
    listed = [
        SetupDifference(name=name, text=text, pods=len(explained[name])) for name, text in changes.items()
    ]
    return report.model_copy(update={"moved": moved, "changes": sorted(listed, key=lambda each: -each.pods)})
