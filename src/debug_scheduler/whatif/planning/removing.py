"""The nodes that could go together, and what pins each of the others."""

from collections import Counter
from typing import NamedTuple

from debug_scheduler.explanation.evidence import Evidence
from debug_scheduler.framework.decision import Decision
from debug_scheduler.model.words import counted
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.store import Ref
from debug_scheduler.simulator.play import Ending
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.runs import Runs
from debug_scheduler.whatif.planning.packing import Checker, Packing, emptiable
from debug_scheduler.whatif.planning.pins import Pins
from debug_scheduler.whatif.planning.room import Place
from debug_scheduler.workloads.controller import TrackedPod

_MOST_SECOND_CHANCES = 15


class Removal(NamedTuple):
    going: list[str]
    pins: dict[str, Finding]
    pods: dict[str, int]  # For every node, how many would have to move.
    runs: Runs
    remarks: dict[str, str]  # On those that go.


def nodes_to_remove(checker: Checker, places: dict[str, Place]) -> Removal:
    base = checker.draining(())
    run = base.first
    movable = {
        name: [pod for pod in run.pods_on(name, only_movable=True) if not pod.is_terminating]
        for name in places
    }
    rules = Pins(run)
    pins = {name: pin for name in places if (pin := rules.of(name, movable[name]))}
    going = _by_packing(checker, run, [name for name in places if name not in pins], movable, pins, rules)
    remarks = {name: rules.remark(name, movable[name]) for name in going}
    runs, given_back = base, []
    steps: Counter[str] = Counter()
    while going:
        trial, troubled = _drained(checker, going, base)
        if not troubled:
            runs = trial
            break
        # Give nodes back to the pools that the troubled workloads came from, more each time.
        sources = ((places[name].pool, pod.controller.ref) for name in going for pod in movable[name])
        hosts = {pool: troubled[ref] for pool, ref in sources if ref in troubled}
        for pool, why in (hosts or {places[going[-1]].pool: next(iter(troubled.values()))}).items():
            steps[pool] += max(1, steps[pool] // 2)
            for name in [each for each in going if places[each].pool == pool][-steps[pool] :]:
                going.remove(name)
                given_back.append(name)
                pins[name] = Finding("Needed", f"when it was drained with others, {why}")
    again = given_back[::-1][:_MOST_SECOND_CHANCES]
    chances = [emptiable(runs, again)] if again else []
    while chances and (names := chances.pop()):  # All at once, and then by halves.
        trial, troubled = _drained(checker, [*going, *names], base)
        if not troubled:
            going, runs = [*going, *names], trial
            pins = {name: pin for name, pin in pins.items() if name not in names}
        elif half := len(names) // 2:
            chances += [names[half:], names[:half]]
        else:
            pins[names[0]] = Finding("Needed", f"when it was drained too, {next(iter(troubled.values()))}")
    return Removal(going, pins, {name: len(pods) for name, pods in movable.items()}, runs, remarks)


def _drained(checker: Checker, nodes: list[str], base: Runs) -> tuple[Runs, dict[Ref | None, str]]:
    """Returns the runs, and the harm that the cluster would not come to anyway, by workload."""
    checker.progress(f"Running a drain of {counted(len(nodes), 'node')}")
    runs = checker.draining(sorted(nodes))
    troubled = _harm(runs.first_ending, base.first_ending)
    for ending in () if troubled else runs.endings:
        troubled = troubled or _harm(ending, base.first_ending)
    return runs, troubled


def _harm(ending: Ending, anyway: Ending) -> dict[Ref | None, str]:
    refs = [each.ref for each in ending.stalls if each.origin == "harm"]
    found: dict[Ref | None, str] = {
        ref: f"a pod of {ref.namespace}/{ref.name} could not be moved" for ref in refs
    }
    if victims := ending.harm.preempted[len(anyway.harm.preempted) :]:
        found[None] = f"{victims[0][0]} was preempted"
    return found


def _by_packing(
    checker: Checker,
    run: Run,
    candidates: list[str],
    movable: dict[str, list[TrackedPod]],
    pins: dict[str, Finding],
    rules: Pins,
) -> list[str]:
    """Tries the emptiest first. A pod that was moved to a node has to move again if that goes too."""
    packing = Packing(Evidence.after(run))
    cluster, going = packing.cluster, list[str]()

    def fullness(name: str) -> float:
        row, nodes = cluster.nodes.row_of[name], cluster.nodes
        return max(
            float(nodes.requested(each)[row] / max(1, nodes.allocatable(each)[row]))
            for each in ("cpu", "memory")
        )

    for done, name in enumerate(sorted(candidates, key=lambda name: (bool(movable[name]), fullness(name)))):
        checker.progress(f"Trying to empty node {done + 1:,} of {len(candidates):,}")
        if least := rules.at_minimum(name, going):
            pins[name] = least
        elif failed := packing.empty(run, name):
            packing.take_back()
            is_own = any(each.uid == failed[0].uid for each in movable[name])
            moved = "" if is_own else ", which was moved there from another removed node,"
            text = f"{failed[0]}{moved} fits on no other node that stays: {_why_not(failed[1])}"
            pins[name] = Finding("NoOtherNode", text)
        else:
            packing.keep()
            going.append(name)
    return going


def _why_not(decision: Decision | None) -> str:
    """Returns the reason of the nodes that got through the most filters."""
    if decision is None:
        return "a plugin holds it back"
    trace = decision.trace
    if not (trace.screening and (failures := [failure for _, failure, _ in trace.screening.tally()])):
        return decision.message
    order = {name: index for index, name in enumerate(trace.filters)}
    furthest = max(failures, key=lambda each: order.get(each.plugin, -1))
    if furthest.plugin == "NodeUnschedulable":  # The trial itself cordons the nodes that go.
        return "every other node is cordoned, or is removed by this plan"
    return furthest.rejection.message
