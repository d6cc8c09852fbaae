"""nodeSelector and node affinity, the pod's own and the profile's."""

from collections.abc import Hashable

import msgspec
import numpy as np

from debug_scheduler.cluster.arrays import Rows
from debug_scheduler.cluster.matching import matching_selector, matching_term, wanted_by
from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.cluster.view import View
from debug_scheduler.config.catalog import FILTERING, SCORING
from debug_scheduler.framework.cycle import Cycle, ExpectedError, Filter
from debug_scheduler.framework.diagnosis import Case, Diagnosis
from debug_scheduler.framework.hints import node_now_suits
from debug_scheduler.framework.plugin import Hint, Narrowed, Plugin, Scorer, Scores, scaled
from debug_scheduler.framework.verdicts import Rejection, Verdicts
from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import NO_NODE_RULES, NodeRules
from debug_scheduler.model.features import Features
from debug_scheduler.model.node import Node
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.selectors import NAME_FIELD, NodeSelector, bad_value_of
from debug_scheduler.plugins.node_affinity.arguments import NodeAffinityArgs
from debug_scheduler.plugins.node_affinity.bad_values import BadValueDiagnosis, bad_required_value
from debug_scheduler.plugins.node_affinity.diagnosis import (
    CONFLICT,
    ENFORCED,
    MISMATCH,
    NodeAffinityDiagnosis,
)


class NodeAffinity(Plugin):
    name = "NodeAffinity"
    points = (*FILTERING, *SCORING)
    weight = 2
    arguments: NodeAffinityArgs
    rejections = (MISMATCH, ENFORCED, CONFLICT)
    diagnosis = NodeAffinityDiagnosis
    normalizes = True
    watches = (kinds.NODE,)
    previews = True
    blind_to_pods = True

    def __init__(self, arguments: NodeAffinityArgs, features: Features) -> None:
        super().__init__(arguments, features)
        self._added = NO_NODE_RULES
        if added := arguments.added_affinity:
            self._added = msgspec.convert(added.model_dump(by_alias=True, exclude_none=True), NodeRules)

    def hint_key(self, pod: Pod) -> Hashable:
        return pod.spec.node_selector, pod.spec.node_rules.required

    def hint(self, change: Change, cluster: Cluster) -> Hint | None:
        return node_now_suits(change, self._suits, "labels")

    def _suits(self, pod: Pod, node: Node) -> bool:
        return pod.spec.node_selector.matches(node.labels) and all(
            rules.required is None or rules.required.matches(node.name, node.labels)
            for rules in (self._added, pod.spec.node_rules)
        )

    def diagnose(self, case: Case) -> Diagnosis:
        return BadValueDiagnosis(case) if bad_required_value(case.cycle.pod) else super().diagnose(case)

    def pre_filter(self, cycle: Cycle) -> Filter | Narrowed | Rejection | None:
        nodes, checks = cycle.cluster.nodes, []
        if self._added.required is not None:
            checks.append((~matching_selector(nodes, self._added.required), ENFORCED))
        if (wanted := wanted_by(nodes, cycle.pod)) is not None:
            checks.append((~wanted, MISMATCH))
        if not checks:
            return None

        def judge(view: View, standing: object) -> Verdicts | None:
            return Verdicts.first([(view.take(rejected), rejection) for rejected, rejection in checks])

        names = _only_names(cycle.pod.spec.node_rules.required)
        if names is None:
            return judge
        return Narrowed(judge, names) if names else CONFLICT

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer | None:
        preferences = cycle.pod.spec.node_rules.preferred + self._added.preferred
        if not preferences:
            return None
        for preference in preferences:
            if bad := bad_value_of(preference.preference):
                raise ExpectedError(f"in the pod's preferred node affinity, {bad}; {bad.advice}")

        def score() -> Scores:
            raw = np.zeros(len(rows), np.int64)
            for preference in preferences:
                raw += matching_term(cycle.cluster.nodes, preference.preference)[rows] * preference.weight
            return scaled(raw)

        return score


def _only_names(required: NodeSelector | None) -> frozenset[str] | None:
    """The nodes that the terms name, if every term names some, as a DaemonSet's do."""
    if required is None or not required.terms:
        return None
    names: set[str] = set()
    for term in required.terms:
        named = [set(r.values) for r in term.match_fields if (r.key, r.operator) == (NAME_FIELD, "In")]
        if not named:
            return None
        names |= set.intersection(*named)
    return frozenset(names)
