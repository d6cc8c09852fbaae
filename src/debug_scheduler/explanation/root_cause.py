"""The root cause of a pod that fits nowhere, the next step, the fixes, and whether waiting can help."""

from debug_scheduler.engine.queue import gate_of
from debug_scheduler.explanation.asked import AskedChange
from debug_scheduler.explanation.autoscaling.answer import Autoscaling
from debug_scheduler.explanation.autoscaling.one_machine import on_one_machine
from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.fixes.search import find_fixes
from debug_scheduler.explanation.fixes.trying import Fellows, Trier
from debug_scheduler.explanation.focus import focus_of, narrow
from debug_scheduler.explanation.preemption import awaited_evictions
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.reasons import Why
from debug_scheduler.explanation.status import StatusEvidence
from debug_scheduler.explanation.survey import Survey
from debug_scheduler.model import kinds
from debug_scheduler.model.words import listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.reports.explanation import Explanation, RootCause, Waiting
from debug_scheduler.simulator.start import Start


def follow_causes(
    result: Explanation,
    probe: Probe,
    survey: Survey,
    diagnoses: Diagnoses,
    start: Start,
    asked: AskedChange,
    most_fixes: int,
    status: StatusEvidence | None,
    fellows: Fellows | None,
) -> None:
    """Fills in `focus`, `root_cause` and `fixes`."""
    confinements = narrow(survey, diagnoses, asked)
    trier = Trier(probe, diagnoses.case, start, asked, fellows) if probe.pod.manifest else None
    cause = None
    if gate := gate_of(probe.profile, probe.pod, probe.cluster):
        why = Why(gate.plugin, gate.rejection.reasons[0])
        account = diagnoses.of(why).account([why.reason], diagnoses.case.meant, "every node")
        cause = Finding(code=why.reason.code, text=account.text, next_step=account.advice)
    elif not probe.cluster.nodes:
        cause = no_nodes()
    elif result.state == "pending":
        result.focus, cause = focus_of(survey, diagnoses, confinements, asked)
        if trier and trier.waits_for_old_pods():
            cause.code = "RolloutDeadlock"
            cause.text = f"its rollout waits on its own old pods, which wait for it: {cause.text}"
            text = (
                "No. The old pods stay until a new one is ready, "
                "and the new pods cannot be placed until an old one leaves."
            )
            result.waiting = Waiting(can_help=False, text=text)
    has_evicted = result.state == "preempting" and awaited_evictions(probe.pod, result.node, probe.cluster)
    if trier and most_fixes and probe.cluster.nodes and not has_evicted:
        result.fixes = find_fixes(probe, survey, diagnoses, trier, most_fixes)
    if cause and trier and status and result.gate is None:
        cause = on_one_machine(result, cause, start.store.all(kinds.NODE))
        cause = Autoscaling(result, probe, trier, diagnoses.case, status).revise(cause, most_fixes)
    if cause is not None:
        cause.next_step = _next_step(result, cause.next_step)
        result.root_cause = RootCause.of(cause)


def no_nodes() -> Finding:
    return Finding(code="NoNodes", text="there are no nodes")


def _next_step(result: Explanation, advice: str) -> str:
    """Advice comes after a checked change, but before more nodes and before giving something up."""
    best = result.fixes[0] if result.fixes else None
    is_for_the_pod = result.gate is None and not (
        result.autoscaler and result.autoscaler.outcome != "refuses"
    )
    if best and (not advice or (best.keeps_intent and best.patches and is_for_the_pod)):
        return best.text
    return advice


def waiting_of(survey: Survey, diagnoses: Diagnoses) -> Waiting:
    """Waiting can help if, on some node, every cause can pass with nobody editing anything."""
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
        text = f"We cannot tell. We do not know what would change the verdict of {listed(list(undecided))}."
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
