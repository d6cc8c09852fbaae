"""Which change moves each pod of a comparison, found by making each one alone to the baseline."""

from collections.abc import Callable, Mapping

from debug_scheduler.errors import UserError
from debug_scheduler.model.features import DIFFERENCES, Features
from debug_scheduler.reports.comparison import Comparison, SetupDifference
from debug_scheduler.simulator.driver import Progress
from debug_scheduler.simulator.play import play, results_of
from debug_scheduler.simulator.run import Run
from debug_scheduler.whatif.comparison import ComparedSetup

CONFIGURATION = "configuration"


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
