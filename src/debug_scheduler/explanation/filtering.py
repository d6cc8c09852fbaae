"""From a survey to nodes grouped by cause."""

from collections.abc import Sequence

import numpy as np

from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.reasons import Why
from debug_scheduler.explanation.survey import Survey
from debug_scheduler.framework.diagnosis import NodeFinding
from debug_scheduler.model.words import amount
from debug_scheduler.reports.explanation import (
    Cause,
    CauseTotal,
    Filtering,
    Group,
    NodeProblems,
    Problem,
    Shortage,
)

MOST_GROUPS, MOST_NAMES, SAMPLES = 30, 10, 3
_MOST_BLOCKERS = 10


def fields_of(why: Why) -> dict[str, str]:
    return {"plugin": why.plugin, "code": why.reason.code, "title": why.title, "message": why.reason.text}


def problems_at(survey: Survey, row: int, diagnoses: Diagnoses | None) -> list[Problem]:
    return [
        _problem(why, diagnoses.of(why).at_node(why.reason, row) if diagnoses else NodeFinding())
        for why in survey.causes_at(row)
    ]


def _problem(why: Why, finding: NodeFinding) -> Problem:
    blockers = [str(pod) for pod in dict.fromkeys(finding.blockers)][:_MOST_BLOCKERS]
    problem = Problem(**fields_of(why), details=list(finding.details), blockers=blockers)
    if finding.gap:
        resource, requested, free, allocatable = finding.gap
        problem.shortage = Shortage(
            resource=resource,
            requested=amount(resource, requested),
            free=amount(resource, free),
            allocatable=amount(resource, allocatable),
            missing=amount(resource, requested - free),
        )
    return problem


def filtering_of(survey: Survey, diagnoses: Diagnoses | None, first: Sequence[str], limit: int) -> Filtering:
    """`first` names the nodes that lead the matrix. A record has no diagnoses: the cluster has moved on."""
    groups = survey.groups(diagnoses.nearest_first) if diagnoses else survey.groups()
    alone = {causes[0]: len(rows) for causes, rows in groups if len(causes) == 1}
    totals = [
        CauseTotal(
            **fields_of(why),
            nodes=int(nodes.sum()),
            alone=alone.get(why, 0),
            details=list(diagnoses.of(why).overall(why.reason, nodes)) if diagnoses else [],
        )
        for why, nodes in sorted(survey.failing.items(), key=lambda item: -item[1].sum())[: MOST_GROUPS * 2]
    ]
    shown = groups[:MOST_GROUPS]
    row_of = {name: row for row, name in enumerate(survey.names)}
    leading = [row_of[name] for name in first if name in row_of]
    samples = [int(rows[turn]) for turn in range(SAMPLES) for _, rows in shown if turn < len(rows)]
    order = [*leading[: limit // 2], *samples, *leading, *np.flatnonzero(survey.visited)[:limit].tolist()]
    matrix = [row for row in dict.fromkeys(order) if survey.visited[row]][:limit]
    by_node = {survey.names[row]: "" for row in np.flatnonzero(survey.fitting).tolist()}
    for causes, rows in groups:
        titles = " + ".join(why.title for why in causes)
        by_node |= {survey.names[row]: titles for row in rows.tolist()}
    return Filtering(
        by_node=by_node,
        basis=survey.basis,
        total=len(survey.names),
        feasible=int(survey.fitting.sum()),
        filters=list(dict.fromkeys([*survey.filters, *(why.plugin for why in survey.failing)])),
        rows=[survey.matrix_row(row) for row in matrix],
        causes=totals,
        groups=[
            Group(
                causes=[Cause(**fields_of(why)) for why in causes],
                count=len(rows),
                nodes=[survey.names[row] for row in rows[:MOST_NAMES]],
                samples=[
                    NodeProblems(name=survey.names[row], problems=problems_at(survey, row, diagnoses))
                    for row in rows[:SAMPLES].tolist()
                ],
            )
            for causes, rows in shown
        ],
        ungrouped=sum(len(rows) for _, rows in groups[MOST_GROUPS:]),
    )
