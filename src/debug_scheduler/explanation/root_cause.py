"""The root cause of a pod that fits nowhere, the next step, and the fixes."""

from debug_scheduler.engine.queue import gate_of
from debug_scheduler.explanation.asked import AskedChange
from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.fixes.search import find_fixes
from debug_scheduler.explanation.fixes.trying import Trier
from debug_scheduler.explanation.focus import focus_of, narrow
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.reasons import Why
from debug_scheduler.explanation.survey import Survey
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
) -> None:
    """Fills in `focus`, `root_cause` and `fixes`."""
    confinements = narrow(survey, diagnoses, asked)
    trier = Trier(probe, diagnoses.case, start, asked) if probe.pod.manifest else None
    cause = None
    if gate := gate_of(probe.profile, probe.pod, probe.cluster):
        why = Why(gate.plugin, gate.rejection.reasons[0])
        account = diagnoses.of(why).account([why.reason], diagnoses.case.meant, "every node")
        cause = Finding(code=why.reason.code, text=account.text, next_step=account.advice)
    elif result.state == "pending":
        result.focus, cause = focus_of(survey, diagnoses, confinements, asked)
        if trier and trier.waits_for_old_pods():
            cause.code = "RolloutDeadlock"
            cause.text = f"its rollout waits on its own old pods, which wait for it: {cause.text}"
            text = "No. Its old pods stay until a new one is ready, and are what keeps the new ones out."
            result.waiting = Waiting(can_help=False, text=text)
    if trier and most_fixes:
        result.fixes = find_fixes(probe, survey, diagnoses, trier, most_fixes)
    if cause is not None:
        cause.next_step = _next_step(result, cause.next_step)
        result.root_cause = RootCause.of(cause)


def _next_step(result: Explanation, advice: str) -> str:
    """Advice comes after a checked change, but before more nodes and before giving something up."""
    best = result.fixes[0] if result.fixes else None
    if best and (not advice or (best.keeps_intent and best.patches and result.gate is None)):
        return best.text
    return advice
