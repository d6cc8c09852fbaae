"""Sets aside the nodes that a pod was never meant for, and says what is wrong with the rest."""

from typing import NamedTuple

import numpy as np

from debug_scheduler.cluster.arrays import Mask
from debug_scheduler.explanation.asked import AskedChange
from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.filtering import problems_at
from debug_scheduler.explanation.reasons import Why
from debug_scheduler.explanation.survey import Survey
from debug_scheduler.framework.diagnosis import BY_CHOICE, BY_NEED, BY_OTHERS, Account, Confinement, Diagnosis
from debug_scheduler.model.words import counted
from debug_scheduler.objects.findings import Finding
from debug_scheduler.reports.explanation import Focus, NodeProblems, SetAside

_MOST_OBSTACLES, _MOST_NAMES = 3, 10
_FEW_NODES, _FEW_LINES = 3, 6  # So few that each node is described.


class _Obstacle(NamedTuple):
    """What one plugin has against some of the nodes."""

    causes: list[Why]
    nodes: Mask
    account: Account


def narrow(survey: Survey, diagnoses: Diagnoses, asked: AskedChange) -> list[Confinement]:
    """Sets `diagnoses.case.meant`. A rule that would leave no node is what is wrong, and sets none aside."""
    case, applied = diagnoses.case, []
    for order in (BY_CHOICE, BY_NEED, BY_OTHERS):
        for why, failing in survey.failing.items():
            found = diagnoses.of(why).confinement(why.reason, failing, case.meant)
            if found and found.order == order and 0 < (found.nodes & case.meant).sum() < case.meant.sum():
                applied.append(found._replace(nodes=found.nodes & case.meant))
                case.meant = case.meant & ~found.nodes
    diagnoses.copyable = case.meant
    closed = case.cycle.cluster.nodes.named(asked.closed_nodes) & case.meant
    if 0 < closed.sum() < case.meant.sum():
        applied.append(Confinement(closed, asked.closed_by, BY_OTHERS))
        case.meant = case.meant & ~closed
    if asked.closes_zones:
        diagnoses.copyable = diagnoses.copyable & ~closed
    return applied


def focus_of(
    survey: Survey, diagnoses: Diagnoses, confinements: list[Confinement], asked: AskedChange
) -> tuple[Focus, Finding]:
    """Returns the nodes in focus and the root cause, for a pod that fits nowhere."""
    case, obstacles = diagnoses.case, _obstacles(survey, diagnoses)
    shown = obstacles[:_MOST_OBSTACLES]
    clauses = [*(each.lead for each in confinements if each.lead), *(each.account.text for each in shown)]
    if others := int((case.meant & ~np.any([each.nodes for each in shown], axis=0)).sum()):
        clauses.append(f"{counted(others, 'more node')} fail{'s' * (others == 1)} in other ways")
    is_open = ~case.cycle.cluster.nodes.named(asked.closed_nodes)
    advice = (each.account.advice for each in shown if (each.nodes & is_open).any())
    root_cause = Finding(
        code=shown[0].causes[0].reason.code,
        text="; ".join(dict.fromkeys(clauses)),
        next_step=next(filter(None, advice), ""),
    )
    rows = np.flatnonzero(case.meant)
    samples = rows.tolist()
    if len(rows) > _FEW_NODES or len(rows) * len(_details_at(survey, diagnoses, samples[0])) > _FEW_LINES:
        samples = [int(diagnoses.nearest_first(np.flatnonzero(each.nodes))[0]) for each in shown]
    details = [
        detail
        for each in shown
        for why in each.causes
        for detail in diagnoses.of(why).overall(why.reason, survey.failing[why] & case.meant)
    ]
    focus = Focus(
        text=case.places.described(case.meant),
        count=len(rows),
        nodes=[survey.names[row] for row in rows[:_MOST_NAMES]],
        domain=case.places.domain,
        set_aside=[SetAside(count=int(each.nodes.sum()), by=each.by) for each in confinements],
        details=list(dict.fromkeys(details)),
        samples=[
            NodeProblems(name=survey.names[row], problems=problems_at(survey, row, diagnoses))
            for row in dict.fromkeys(samples)
        ],
    )
    return focus, root_cause


def _details_at(survey: Survey, diagnoses: Diagnoses, row: int) -> list[str]:
    return [detail for problem in problems_at(survey, row, diagnoses) for detail in problem.details]


def _obstacles(survey: Survey, diagnoses: Diagnoses) -> list[_Obstacle]:
    """Returns those that hold on every node; or else the fewest that together account for every node."""
    case = diagnoses.case
    by_plugin: dict[tuple[str, Diagnosis], list[Why]] = {}
    for why, failing in survey.failing.items():
        if (failing & case.meant).any():
            by_plugin.setdefault((why.plugin, diagnoses.of(why)), []).append(why)

    def obstacle(causes: list[Why], among: Mask) -> _Obstacle:
        nodes = np.any([survey.failing[why] for why in causes], axis=0) & among
        # If some causes hold on all of these nodes, the others only distract.
        present = [why for why in causes if (survey.failing[why] & nodes).any()]
        causes = [why for why in present if survey.failing[why][nodes].all()] or present
        if not causes:
            return _Obstacle([], nodes, Account(""))
        reasons, where = [why.reason for why in causes], case.places.described(nodes)
        account = diagnoses.of(causes[0]).account(reasons, nodes, where)
        if not reasons[0].title:
            account = account._replace(text=f"{causes[0].plugin}: {account.text}")
        return _Obstacle(causes, nodes, account)

    def told(among: Mask) -> list[_Obstacle]:
        return [found for causes in by_plugin.values() if (found := obstacle(causes, among)).account.text]

    def may_pass(each: _Obstacle) -> bool:
        return diagnoses.clears(each.causes[0], int(each.nodes.argmax())) != ""

    candidates = told(case.meant)
    if everywhere := [each for each in candidates if case.is_everywhere(each.nodes)]:
        return sorted(everywhere, key=may_pass)
    chosen, left = [], case.meant
    while candidates:
        chosen.append(max(candidates, key=lambda each: int(each.nodes.sum())))
        left = left & ~chosen[-1].nodes
        candidates = told(left) if len(chosen) < _MOST_OBSTACLES else []
    return chosen
