"""A verdict for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from debug_scheduler.model.text import printable
from debug_scheduler.model.words import capitalised, counted, listed, sentence
from debug_scheduler.reports.explanation_text import Unwrapped
from debug_scheduler.reports.headline import name_of
from debug_scheduler.reports.verdict import BrokenBudget, Problem, Rollout, Verdict

_MOST = 12
_STAGES = {
    "unscheduled": "without a node",
    "refused": "refused",
    "waiting": "not replaced",
    "drain": "not evicted",
    "placed": "not started",
}
_CAUSES = {
    "preemption": "Preemption takes",
    "outage": "The outage takes",
    "removal": "The removal takes",
    "taint": "The NoExecute taint takes",
    "change": "The change leaves too few ready pods",
}


def render_verdict(verdict: Verdict) -> Iterator[RenderableType]:
    is_clean = not (verdict.unchecked or verdict.absent_kinds or verdict.broken_budgets or verdict.lost_pods)
    colour = "red" if not verdict.passes else "green" if is_clean else "yellow"
    yield _line(verdict.headline, style=f"bold {colour}")
    counting = [each for each in verdict.problems if each.counts]
    for problem in counting[:_MOST]:
        yield Text()
        yield from render_problem(problem, verdict.runs)
    if counting[_MOST:]:
        yield _line(
            f"And {counted(len(counting) - _MOST, 'more workload')}, which --verdict lists.", style="dim"
        )
    if facts := facts_of(verdict):
        yield Text()
        yield from map(_line, facts)


def facts_of(verdict: Verdict) -> list[str]:
    """Returns a sentence or two for each thing that the verdict holds besides its problems."""
    return [
        *(_rollout(each) for each in verdict.rollouts if each.state == "complete"),
        *(_budget(each, verdict.runs) for each in verdict.broken_budgets),
        *_losses(verdict),
        *_unsure_nodes(verdict),
        *(f"Not checked: {each.what}: {sentence(each.why)}" for each in verdict.unchecked),
        *verdict.notes,
    ]


def _line(text: str, indent: int = 0, style: str = "") -> RenderableType:
    return Padding.indent(Text(printable(text), style), indent)


def title_of(problem: Problem, runs: int) -> str:
    what = f": {counted(problem.count, 'pod')} {_STAGES[problem.stage]}" if problem.count else ""
    remarks = ["already stuck"] * problem.already_stuck
    remarks += [f"in {problem.runs} of {runs} runs"] * (problem.runs < runs)
    return f"{problem.kind} {name_of(problem)}{what}" + "".join(f", {each}" for each in remarks)


def render_problem(problem: Problem, runs: int) -> Iterator[RenderableType]:
    yield _line(title_of(problem, runs), style="bold")
    yield _line(sentence(capitalised(problem.cause_text)), 2)
    if problem.next_step:
        yield _line(f"Next step: {sentence(capitalised(problem.next_step))}", 2)
    yield from (Unwrapped(f"  {printable(command)}") for command in problem.commands)


def _rollout(rollout: Rollout) -> str:
    extra = dict(rollout.peak_extra)
    pods = [counted(int(extra.pop("pods")), "pod")] if "pods" in extra else []
    room = listed([*pods, *(f"{value} {name}" for name, value in extra.items())], most=8)
    peak = f"At its peak it takes extra room: {room}" if room else "It takes no extra room"
    name = f"{rollout.kind} {rollout.namespace}/{rollout.name}"
    return f"{name} gets {counted(rollout.new_pods, 'new pod')}. {peak}."


def _budget(budget: BrokenBudget, runs: int) -> str:
    often = f" in {budget.runs} of {runs} runs" if budget.runs < runs else ""
    cause = f"{_CAUSES[budget.cause]} {listed(budget.pods)}".strip()
    return f"The budget {budget.namespace}/{budget.name} ({budget.rule}) is broken{often}. {cause}."


def _unsure_nodes(verdict: Verdict) -> Iterator[str]:
    unsure = [each for each in verdict.added_nodes if each.doubt]
    for doubt in list(dict.fromkeys(each.doubt for each in unsure))[:_MOST]:
        if doubt not in verdict.headline:
            yield f"In doubt: {doubt}."
    if any(each.autoscaler == "Karpenter" and not each.instance_type for each in unsure):
        yield (
            "A cluster does not store its instance types. "
            "Pass them with --node-types to get a definite answer."
        )


def _losses(verdict: Verdict) -> Iterator[str]:
    is_drain = bool(verdict.nodes.drained)
    if verdict.lost_pods:
        yield f"These pods are lost, because nothing recreates them: {listed(verdict.lost_pods, most=_MOST)}."
    if verdict.lost_local_data:
        flag = " kubectl drain needs --delete-emptydir-data." * is_drain
        yield f"These pods lose their emptyDir volumes: {listed(verdict.lost_local_data, most=_MOST)}.{flag}"
