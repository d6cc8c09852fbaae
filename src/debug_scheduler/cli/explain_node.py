"""`debug-scheduler explain node/NAME`."""

from debug_scheduler.assembly import Policy
from debug_scheduler.cli import output
from debug_scheduler.cli.explain_many import ExplainFlags
from debug_scheduler.cli.scheduling import rules_of
from debug_scheduler.model.words import counted, sentence
from debug_scheduler.reports.node import NodeExplanation
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.simulator.start import Start
from debug_scheduler.whatif.planning.node import explain_node

_MOST_PODS = 10


def show_node(flags: ExplainFlags, given: ClusterInput, policy: Policy, name: str, *, verbose: bool) -> None:
    with output.progress("Rehearsing a drain"):
        result = explain_node(Start.of(given, policy), name, seed=flags.seed)
    if flags.output_format:
        output.print_document(result, flags.output_format)
    else:
        _show(result, None if verbose else _MOST_PODS)
        output.show("", rules_of(policy))


def _show(result: NodeExplanation, most: int | None) -> None:
    uses = [(each.resource, each.requested, each.allocatable) for each in result.resources]
    output.show(output.styled(result.verdict, "bold"))
    output.show("", output.table(("RESOURCE", "REQUESTED", "ALLOCATABLE"), uses, right=[1, 2]))
    if shown := result.pods[:most]:
        rows = [(each.pod, each.requests.get("cpu", "-"), each.requests.get("memory", "-")) for each in shown]
        output.show("", output.table(("POD", "CPU", "MEMORY"), rows, right=[1, 2]))
    if hidden := len(result.pods) - len(shown):
        output.show(f"... and {counted(hidden, 'smaller pod')}; -v lists them all.")
    output.show(
        "", *map(sentence, result.barriers or ["No taint, cordon or full resource keeps pods off it"])
    )
    for each in result.refused:
        others = f" and {each.count - 1} like it" * (each.count > 1)
        output.show(sentence(f"It does not take {each.pod}{others}: {each.why}"))
