"""Whether waiting can help: on some node, every cause must be able to pass with nobody editing anything."""

from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.reasons import Why
from debug_scheduler.explanation.survey import Survey
from debug_scheduler.model.words import listed
from debug_scheduler.reports.explanation import Waiting


def waiting_of(survey: Survey, diagnoses: Diagnoses) -> Waiting:
    if never := next(filter(None, (diagnoses.of(why).never(why.reason) for why in survey.failing)), ""):
        return Waiting(can_help=False, text=f"No. No node can ever fit: {never}.")
    undecided: dict[str, None] = {}  # The plugins that alone stand between the pod and some node.
    for causes, rows in survey.groups():
        outlooks = {row: found for row in rows.tolist() if (found := _outlook(diagnoses, causes, row))}
        if hopeful := [row for row, outlook in outlooks.items() if None not in outlook.values()]:
            events = dict.fromkeys(filter(None, outlooks[hopeful[0]].values()))
            where = diagnoses.case.places.described(diagnoses.case.cycle.cluster.nodes.at(hopeful))
            return Waiting(can_help=True, text=f"Only if {' and '.join(events)}. Then {where} could take it.")
        for outlook in outlooks.values():
            undecided |= dict.fromkeys(why.plugin for why, clears in outlook.items() if clears is None)
    if undecided:
        text = f"Cannot tell. Nothing says what would change the verdict of {listed(list(undecided))}."
        return Waiting(can_help=False, text=text)
    but = ", DaemonSets aside" if diagnoses.case.daemons.pods else ""
    text = f"No. No node would fit even if every other pod left{but}. Something must be changed."
    return Waiting(can_help=False, text=text)


def _outlook(diagnoses: Diagnoses, causes: list[Why], row: int) -> dict[Why, str | None]:
    """What would clear each cause on the node. Empty if one of them is there to stay."""
    outlook = {}
    for why in causes:
        outlook[why] = diagnoses.clears(why, row)
        if outlook[why] == "":
            return {}
    return outlook
