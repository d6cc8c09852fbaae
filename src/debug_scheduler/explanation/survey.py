"""Which causes turn which nodes down, from a trace, from a record, or by asking every filter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from debug_scheduler.annotations.keys import PASSED
from debug_scheduler.cluster.arrays import Mask, Rows
from debug_scheduler.config.catalog import Point
from debug_scheduler.engine.attempt import outside_node_sets, prepare_filters
from debug_scheduler.explanation.diagnoses import Diagnoses
from debug_scheduler.explanation.probe import Probe
from debug_scheduler.explanation.reasons import Why
from debug_scheduler.framework.cycle import Cycle, Filter, PluginError, Trial
from debug_scheduler.framework.trace import Trace
from debug_scheduler.framework.verdicts import Screening
from debug_scheduler.reports.explanation import Basis, NodeRow


@dataclass
class Survey:
    basis: Basis
    names: Sequence[str]
    visited: Mask
    filters: list[str] = field(default_factory=list)
    failing: dict[Why, Mask] = field(default_factory=dict)
    cells: Mapping[str, dict[str, str]] | None = None  # The matrix as it was recorded.
    errors: list[str] = field(default_factory=list)  # Of filters that raised, and so said nothing.
    _said: dict[Why, Mask] = field(default_factory=dict)
    _by_title: dict[str, Why] = field(default_factory=dict)

    @property
    def fitting(self) -> Mask:
        mask = self.visited.copy()
        for failing in self.failing.values():
            mask &= ~failing
        return mask

    def add(self, why: Why, nodes: Mask) -> None:
        self._said[why] = nodes | self._said.get(why, False)
        # Several volume plugins may complain of one thing, each in its own words. The first speaks for all.
        why = self._by_title.setdefault(why.title, why)
        self.failing[why] = nodes | self.failing.get(why, False)

    def add_screening(self, screening: Screening) -> None:
        for code, (plugin, rejection), _ in screening.tally():
            for reason in rejection.reasons:
                self.add(Why(plugin, reason), screening.codes == code)

    def row_of(self, name: str) -> int | None:
        row = self.names.index(name) if name in self.names else None
        return row if row is not None and self.visited[row] else None

    def causes_at(self, row: int) -> list[Why]:
        return [why for why, nodes in self.failing.items() if nodes[row]]

    def groups(self, arrange: Callable[[Rows], Rows] = lambda rows: rows) -> list[tuple[list[Why], Rows]]:
        """Nodes with the same causes, those with the fewest first. `arrange` orders a group's rows."""
        rejected = np.flatnonzero(self.visited & ~self.fitting)
        if not len(rejected):
            return []
        group_of = np.zeros(len(rejected), np.intp)
        for nodes in self.failing.values():
            group_of = np.unique(group_of * 2 + nodes[rejected], return_inverse=True)[1]
        order = np.argsort(group_of, kind="stable")
        parts = np.split(rejected[order], np.flatnonzero(np.diff(group_of[order])) + 1)
        groups = [(self.causes_at(rows[0]), arrange(rows)) for rows in parts]
        return sorted(groups, key=lambda group: (len(group[0]), -len(group[1]), self.names[group[1][0]]))

    def matrix_row(self, row: int) -> NodeRow:
        name, causes = self.names[row], [why for why, nodes in self._said.items() if nodes[row]]
        cells = {}
        for plugin in dict.fromkeys([*self.filters, *(why.plugin for why in causes)]):
            cells[plugin] = ", ".join(why.reason.text for why in causes if why.plugin == plugin) or PASSED
            if self.basis == "record" and cells[plugin] != PASSED:
                break
        if self.cells is not None:
            cells = self.cells.get(name, {}) | {w.plugin: cells.get(w.plugin, w.reason.text) for w in causes}
        return NodeRow(name=name, fits=not causes, filters=cells)


def survey_of_trace(trace: Trace) -> Survey:
    everywhere = np.ones(len(trace.names), np.bool_)
    if trace.screening is not None:
        survey = Survey("record", trace.names, trace.screening.codes >= 0, list(trace.filters))
        survey.add_screening(trace.screening)
        return survey
    survey = Survey("record", trace.names, everywhere & (trace.refusal is not None))
    if trace.refusal is not None:
        for reason in trace.refusal.rejection.reasons:
            survey.add(Why(trace.refusal.plugin, reason), everywhere)
    return survey


def ask_every_filter(probe: Probe, diagnoses: Diagnoses, only: int | None = None) -> Survey:
    """Each filter judges every node, or one row, whatever the others said. May raise PluginError."""
    cycle = probe.cycle(diagnoses.pod)
    prepare_filters(probe.profile, cycle, exhaustive=True)
    filters, names = dict(cycle.filters), cycle.trace.names
    asked = probe.cluster.nodes.named(names if only is None else [names[only]])
    survey = Survey("reconstruction", names, asked, list(filters))
    for name, judge in filters.items():
        try:
            survey.add_screening(_alone(cycle, name, judge, asked))
            for lesser in map(probe.cycle, diagnoses.of_plugin(name).pods_for_later_rules()):
                prepared = lesser.call(Point.PRE_FILTER, name, probe.profile.plugins[name].pre_filter, lesser)
                if callable(prepared):
                    survey.add_screening(_alone(lesser, name, prepared, asked))
        except PluginError as error:  # It may never have met a node that an earlier filter turns down.
            survey.filters.remove(name)
            survey.errors.append(str(error))
    for name, nodes in cycle.trace.node_sets.items():
        outside = ~probe.cluster.nodes.named(nodes)
        for why, failing in survey.failing.items():
            if why.plugin == name:
                outside &= ~failing
        if outside.any():
            survey.add(Why(name, outside_node_sets([name]).reasons[0]), outside)
    if cycle.extenders is not None and survey.fitting.any():
        screening = Screening(survey.fitting)
        cycle.extenders.filter(cycle, screening)
        survey.add_screening(screening)
    return survey


def _alone(cycle: Cycle, name: str, judge: Filter, asked: Mask) -> Screening:
    cycle.filters = {name: judge}
    return Trial(cycle).run(asked)
