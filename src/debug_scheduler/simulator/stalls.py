"""What is left undone when a run has come to rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from debug_scheduler.model.words import listed, shell_words
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.store import Ref, Source, controller_of
from debug_scheduler.reports.verdict import Stage
from debug_scheduler.simulator.budgets import Budget
from debug_scheduler.simulator.run import Run
from debug_scheduler.workloads.controller import Controller, TrackedPod

# existing: it was stuck before. change: the files or a new node ask for it. harm: it lost a running pod.
Origin = Literal["existing", "change", "harm"]

FREE_THE_POD = (
    "When you are sure that the machine is off, taint it node.kubernetes.io/out-of-service, "
    "or delete the Node"
)
_NEEDS_FORCE = Finding(
    "BarePod",
    "nothing recreates it, so kubectl drain refuses to start on its node",
    "Give the pod a controller. If you can afford to lose the pod, drain with --force",
)


@dataclass(frozen=True)
class Stall:
    ref: Ref
    origin: Origin
    stage: Stage
    count: int  # Pods that it goes without.
    pods: tuple[str, ...] = ()  # The names of those that wait for a node, or are in the way.
    cause: Finding | None = None  # None if they wait for a node, which takes an explanation.
    message: str = ""  # The scheduler's.
    unmade: int = 0  # Further pods that its controller makes only once those have a node.


def stalls_of(run: Run, staying: dict[TrackedPod, Finding]) -> list[Stall]:
    """`staying` are the pods that an outage left on their nodes."""
    run.driver.note_gates()
    waiting: dict[Controller, list[TrackedPod]] = {}
    for result in run.driver.results.values():
        if result.state in ("Pending", "Gated"):
            pod = run.tracked(result.manifest)
            waiting.setdefault(pod.controller, []).append(pod)
    found = [Stall(ref, "change", "refused", 0, cause=refusal) for ref, refusal in run.start.rejected.items()]
    for controller in run.controllers.values():
        found += _of_controller(run, controller, waiting.get(controller, []), staying)
    return found


def _of_controller(
    run: Run, controller: Controller, waiting: list[TrackedPod], staying: dict[TrackedPod, Finding]
) -> Iterator[Stall]:
    ref = controller.ref
    if controller.failure:
        yield Stall(ref, "harm", "waiting", controller.served or 1, cause=controller.failure)
        return
    unstarted = [pod for pod in controller.pods if pod.obstacle and not pod.is_terminating]
    stranded = (
        [pod for pod in controller.pods if pod in staying and not pod.is_terminating] if staying else []
    )
    undone = max(controller.missing(), controller.outdated()) if controller.is_active else 0
    if not (waiting or stranded or unstarted or undone or (controller.is_bare and controller.refusal)):
        return
    origin = _origin(run, controller, [*waiting, *unstarted])
    if waiting:
        message = run.driver.results[waiting[0].uid].message
        yield Stall(
            ref,
            origin,
            "unscheduled",
            len(waiting),
            _names(waiting),
            message=message,
            unmade=0 if controller.refusal else undone,
        )
    if stranded and not controller.is_bare:
        yield Stall(ref, "harm", "waiting", len(stranded), _names(stranded), staying[stranded[0]])
    if unstarted:
        yield Stall(ref, origin, "placed", len(unstarted), _names(unstarted), unstarted[0].obstacle)
    if controller.refusal and (undone or controller.is_bare):
        yield Stall(ref, origin, "refused", max(1, controller.missing()), cause=controller.refusal)
    elif undone and not (waiting or stranded or unstarted):
        unready = sorted(
            (pod for pod in controller.pods if not pod.is_ready), key=lambda pod: pod.node not in run.down
        )
        yield Stall(ref, origin, "waiting", undone, _names(unready), _waits_for(run, unready))


def _origin(run: Run, controller: Controller, waiting: list[TrackedPod]) -> Origin:
    if controller.is_harmed:
        return "harm"
    if controller.change.wants_other_pods or (controller.is_bare and controller.refusal):
        return "change"
    return "change" if any(_is_asked_for(run, pod) for pod in waiting) else "existing"


def _is_asked_for(run: Run, pod: TrackedPod) -> bool:
    if pod.is_made:
        return pod.belongs_to_node
    return pod.ref in run.start.displaced or run.start.store.source(pod.manifest) is Source.FILE


def _waits_for(run: Run, unready: list[TrackedPod]) -> Finding:
    if not unready:
        return Finding("Incomplete", "its controller stops before it finishes, and we cannot see why", "")
    pod = unready[0]
    if pod.node in run.down:
        event = "finishes terminating" if pod.is_terminating else "becomes ready"
        text = f"it waits for {pod.name}, which never {event} on the unreachable node {pod.node}"
        return Finding("NodeUnreachable", text, FREE_THE_POD)
    step = f"See why with: debug-scheduler explain {shell_words(pod)}"
    return Finding("NotReady", f"it waits for {pod.name}, which is not ready", step)


def blocks_of(run: Run, left: list[TrackedPod]) -> list[Stall]:
    """Returns why a drain could not get rid of these pods."""
    by_cause: dict[tuple[Ref, str], tuple[Finding, list[TrackedPod]]] = {}
    for pod in left:
        budgets = [] if pod.is_terminating else run.budgets.forbidding(pod)
        cause = _forbidden(budgets) if budgets else _waits_for(run, [pod])
        if pod.controller.is_bare and not (run.start.changes.force or pod.is_terminating):
            cause = _NEEDS_FORCE
        by_cause.setdefault((pod.controller.ref, cause.text), (cause, []))[1].append(pod)
    return [
        Stall(ref, "harm", "drain", len(pods), _names(pods), cause)
        for (ref, _), (cause, pods) in by_cause.items()
    ]


def _forbidden(budgets: list[Budget]) -> Finding:
    if budgets[1:]:
        text = (
            f"the budgets {listed(list(map(str, budgets)))} overlap, "
            "and Kubernetes never evicts a pod that has two budgets"
        )
        return Finding(
            "BudgetsOverlap", text, "Change the budgets' selectors so that each pod matches only one"
        )
    budget, count = budgets[0], budgets[0].count()
    text = f"the budget {budget} ({budget.rule}) allows no eviction"
    if operator := controller_of(budget.manifest):
        owner = f"{operator.kind} {operator.name}"
        step = (
            f"Edit {owner} so that its operator moves or releases the pod. "
            "The operator would undo an edit of the budget"
        )
        return Finding("BudgetBlocks", f"{text}, and belongs to {owner}", step)
    if budget.needs_scale and not count.expected:
        step = "Set minAvailable to a whole number in the budget"
        return Finding(
            "BudgetBlocks", f"{text}, as its pods have no controller with a number of replicas", step
        )
    if count.healthy < count.expected:
        step = "Make the budget's other pods ready first"
    else:
        step = "Add a replica, or loosen the budget" if "minAvailable" in budget.spec else "Loosen the budget"
    return Finding(
        "BudgetBlocks", f"{text}: {count.healthy} of {count.expected} ready, {count.desired} needed", step
    )


def _names(pods: list[TrackedPod]) -> tuple[str, ...]:
    return tuple(pod.name for pod in pods)
