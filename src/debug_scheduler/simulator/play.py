"""Plays the whole change once: the files first, then an outage, then a drain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from debug_scheduler.model import kinds
from debug_scheduler.model.words import counted
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.states import counts_as_ready, finished
from debug_scheduler.objects.store import Ref, Source, key_of
from debug_scheduler.simulator.budgets import uncounted_budgets
from debug_scheduler.simulator.drain import Drain, upgrade
from debug_scheduler.simulator.driver import PodResult
from debug_scheduler.simulator.harm import Harm
from debug_scheduler.simulator.joining import join_in_turn
from debug_scheduler.simulator.node_supply import add_node, give_daemons
from debug_scheduler.simulator.outage import lose
from debug_scheduler.simulator.run import Run
from debug_scheduler.simulator.short_jobs import run_each
from debug_scheduler.simulator.stalls import Stall, blocks_of, stalls_of
from debug_scheduler.simulator.supply.autoscaler import Autoscaler, Launch
from debug_scheduler.simulator.taint_eviction import evict_from_newly_tainted
from debug_scheduler.workloads.controller import TrackedPod
from debug_scheduler.workloads.job import JobController


@dataclass
class Ending:
    """What a run came to. It holds nothing of the run itself, so many can be kept."""

    stalls: list[Stall]
    harm: Harm
    drained: int = 0  # The nodes that a drain got through.
    evicted: int = 0
    launched: Sequence[Launch] = ()


def play(run: Run, *, may_assume: bool = True) -> Ending:
    """Unless it `may_assume`, an autoscaler launches only the node types that are known."""
    start = run.start
    run.autoscaler = autoscaler = (
        Autoscaler(run, may_assume=may_assume) if start.autoscales and start.supply else None
    )
    _apply(run)
    # A drain may free a stalled rollout by accident, which is no pass.
    earlier = (
        [each for each in stalls_of(run, {}) if each.origin != "existing"]
        if start.lost or start.drained
        else []
    )
    staying = lose(run, start.lost) if start.lost else {}
    left: list[TrackedPod] = []
    drained = 0
    if start.changes.one_at_a_time:
        known = _harmed(run)
        drained, left = upgrade(run, start.drained, start.changes.surge, lambda: bool(_harmed(run) - known))
    elif start.drained:
        left = Drain(run, start.drained).carry_out()
        drained = len(start.drained) - len({pod.node for pod in left})
    run.budgets.publish()
    for budget in run.budgets:
        is_updated = any(pod.controller.ref in run.harm.peaks for pod in budget.pods)
        if is_updated and budget.was_met and (count := budget.count()).healthy < count.desired:
            run.harm.breaks(budget, "change")
    stalls = [*blocks_of(run, left), *stalls_of(run, staying)]
    stalled = {each.ref for each in stalls if each.origin != "existing"}
    stalls += [_freed_later(each) for each in earlier if each.ref not in stalled]
    return Ending(stalls, run.harm, drained, run.evictions, autoscaler.outcome() if autoscaler else ())


def _freed_later(stall: Stall) -> Stall:
    """Its pods have a node by now, so an explanation would find nothing."""
    text = f"it finds no node before the drain or the outage: {stall.message.rstrip('.')}"
    cause = Finding("StallsEarlier", text, "Rehearse the files alone, to see the cause")
    return replace(stall, cause=stall.cause or cause)


def results_of(run: Run) -> list[PodResult]:
    """Returns what became of the pods that had no node, without those that came and went on the way."""
    passing = {pod.uid for pod in run.pods.values() if pod.is_made and pod.is_gone}
    return [
        each
        for each in run.driver.outcome()
        if each.victims or each.state != "Deleted" or each.manifest["metadata"]["uid"] not in passing
    ]


def warnings_of(run: Run, *, with_refusals: bool) -> list[str]:
    """A pod that is refused is among no results, so a command that gives no verdict must warn of it."""
    refused = [
        f"{ref} goes without {counted(max(each.missing(), 1), 'pod')}: {each.refusal.text}"
        for ref, each in run.controllers.items()
        if each.refusal
    ]
    refused += (f"{ref} is refused: {why.text}" for ref, why in run.start.rejected.items())
    return [*run.driver.warnings, *refused * with_refusals]


def _harmed(run: Run) -> set[Ref]:
    return {ref for ref, each in run.controllers.items() if not each.is_bare and each.is_harmed}


def _apply(run: Run) -> None:
    start, store = run.start, run.start.store
    hooks = store.applied.hooks if run.finishes_jobs else {}
    due = [run.controller(each.ref) for each in start.due() if each.ref not in hooks]
    _count_displaced(run)
    for budget in uncounted_budgets(store):
        run.budgets.recount(key_of(budget)[0])
    for controller in due:
        if controller.one_per_node and not controller.change.wants_other_pods:
            run.activate(controller)
    for node in store.from_files(kinds.NODE):
        give_daemons(run, key_of(node)[1])
    waiting = start.cluster.given.pending_pods
    _add_nodes(run, [pod for pod in waiting if store.source(pod) is not Source.FILE])
    run_each(run, [ref for ref, phase in hooks.items() if phase == "before"])
    evict_from_newly_tainted(run)
    run.wake(_NewPods(run, [pod for pod in waiting if store.source(pod) is Source.FILE]))
    for controller in due:
        run.activate(controller)
    for victim in () if start.only_new else run.driver.victims_on_their_way():
        run.let_go(run.tracked(victim))
    _delete_from_release(run)
    run.settle()
    run_each(run, [ref for ref, phase in hooks.items() if phase == "after"])
    run_each(run, start.next_runs() if run.finishes_jobs else ())


def _add_nodes(run: Run, pending: list[Manifest]) -> None:
    """Then the pods that were waiting are offered to the scheduler."""
    if run.start.changes.may_join_in_turn and run.number % 2:
        join_in_turn(run, pending)
        pending = [pod for pod in pending if not run.tracked(pod).node and not run.tracked(pod).is_gone]
    else:
        for new in run.start.added:
            add_node(run, new)
        run.settle()  # A node's daemons are there before it takes other pods.
        pending = [pod for pod in pending if run.store.find(pod) is pod]
    for pod in pending:
        run.offer(pod)


def _delete_from_release(run: Run) -> None:
    """Helm deletes once it has applied the rest, and the garbage collector then ends the pods."""
    ownership = run.ownership
    for ref in run.start.store.applied.deleted:
        workload = ownership.workload(ref)
        for pod in ownership.pods(workload) if workload else run.start.cluster.pods_of(ref):
            if not finished(pod) and not run.tracked(pod).is_gone:
                run.terminate(run.tracked(pod))
        for each in (workload, *ownership.children(workload)) if workload else ():
            run.delete(each.manifest)


def _count_displaced(run: Run) -> None:
    """A node that is removed takes its pods down at once, whatever their budgets say."""
    for manifest in filter(counts_as_ready, run.start.displaced.values()):
        again = run.start.store.find(manifest)
        if again and isinstance(job := run.tracked(again).controller, JobController):
            run.activate(job)
            job.count_loss()
        for budget in run.budgets.within(key_of(manifest)[0]):
            if budget.selects(manifest) and (count := budget.count()).healthy < count.desired:
                run.harm.breaks(budget, "removal", "/".join(key_of(manifest)))


class _NewPods:
    """Creates the pods that the files hold."""

    def __init__(self, run: Run, pods: list[Manifest]) -> None:
        self._run, self._pods = run, pods

    def sync(self) -> bool:
        run, pods, self._pods = self._run, self._pods, []
        for pod in pods:
            if run.store.find(pod) is pod:
                run.submit(run.tracked(pod))
        return bool(pods)
