"""Spreads matching pods over zones, nodes or any other domain."""

import math
from collections.abc import Hashable, Iterable

import msgspec
import numpy as np
from msgspec.structs import replace

from debug_scheduler.cluster.arrays import Mask, Rows
from debug_scheduler.cluster.peers import peer_selector
from debug_scheduler.cluster.pod_counts import PodCounts
from debug_scheduler.cluster.state import Change, Cluster
from debug_scheduler.cluster.view import View
from debug_scheduler.config.catalog import FILTERING, SCORING
from debug_scheduler.framework.cycle import Cycle, ExpectedError, Filter
from debug_scheduler.framework.diagnosis import Case
from debug_scheduler.framework.plugin import MAX_SCORE, Hint, Plugin, Scorer, Scores
from debug_scheduler.framework.verdicts import Verdicts
from debug_scheduler.model import kinds
from debug_scheduler.model.affinity import SpreadConstraint
from debug_scheduler.model.arithmetic import round_half_up
from debug_scheduler.model.features import Features
from debug_scheduler.model.node import HOSTNAME, ZONE, Node
from debug_scheduler.model.pod import Pod
from debug_scheduler.model.selectors import Selector, bad_value_of, selector_of
from debug_scheduler.model.taints import untolerated
from debug_scheduler.plugins.pod_topology_spread.arguments import PodTopologySpreadArgs
from debug_scheduler.plugins.pod_topology_spread.diagnosis import SKEWED, UNLABELLED, SpreadDiagnosis
from debug_scheduler.plugins.pod_topology_spread.skew import (
    Rule,
    Skew,
    count_peers,
    eligible_nodes,
    skew_of,
    with_every_key,
)

HARD, SOFT = "DoNotSchedule", "ScheduleAnyway"
_SYSTEM_DEFAULTS = (SpreadConstraint(HOSTNAME, 3, SOFT), SpreadConstraint(ZONE, 5, SOFT))


class PodTopologySpread(Plugin):
    name = "PodTopologySpread"
    points = (*FILTERING, *SCORING)
    weight = 2
    arguments: PodTopologySpreadArgs
    rejections = (SKEWED, UNLABELLED)
    normalizes = True
    watches = (
        kinds.POD, kinds.NODE, kinds.SERVICE, kinds.REPLICATION_CONTROLLER, kinds.REPLICA_SET,
        kinds.STATEFUL_SET,
    )  # fmt: skip
    indexes = (PodCounts,)
    previews = reads_other_nodes = True

    def __init__(self, arguments: PodTopologySpreadArgs, features: Features) -> None:
        super().__init__(arguments, features)
        self._system_defaults = arguments.defaulting_type == "System"
        listed = [c.model_dump(by_alias=True, exclude_none=True) for c in arguments.default_constraints]
        self._defaults = (
            _SYSTEM_DEFAULTS
            if self._system_defaults
            else msgspec.convert(listed, tuple[SpreadConstraint, ...])
        )

    def rules(self, cluster: Cluster, pod: Pod, action: str) -> list[Rule]:
        if pod.spec.spread:
            return [Rule(c, _own_selector(c, pod)) for c in pod.spec.spread if c.when_unsatisfiable == action]
        defaults = [c for c in self._defaults if c.when_unsatisfiable == action]
        if not defaults or not (selector := peer_selector(cluster, pod)).requirements:
            return []
        return [Rule(constraint, selector) for constraint in defaults]

    def hint_key(self, pod: Pod) -> Hashable:
        pending_spec = pod.spec
        own = tuple(
            (replace(c, label_selector=None), selector := _own_selector(c, pod), selector.matches(pod.labels))
            for c in pending_spec.spread
        )
        reach = pending_spec.node_selector, pending_spec.node_rules.required, pending_spec.tolerations
        return pod.namespace, reach, own or (tuple(pod.labels.items()), pod.controller)

    def hint(self, change: Change, cluster: Cluster) -> Hint | None:
        kind, old, new = change
        if kind is kinds.NODE:
            if old and new and (old.labels, old.taints) == (new.labels, new.taints):
                return None
            return lambda pod: _node_matters(cluster, pod, self.rules(cluster, pod, HARD), old, new)
        if kind is not kinds.POD:  # It may define the peers of the default constraints.
            if old and new and old.selector == new.selector:
                return None
            return lambda pod: not pod.spec.spread and pod.namespace == (old or new).key[0]

        def recounted(pod: Pod) -> bool:
            return pod.namespace == (old or new).namespace and any(
                _recounts(rule.selector, old, new) for rule in self.rules(cluster, pod, HARD)
            )

        return recounted

    def skews(self, cluster: Cluster, pod: Pod) -> list[Skew]:
        rules = self.rules(cluster, pod, HARD)
        if not rules:
            return []
        fully_labelled = with_every_key(cluster, rules)
        return [skew_of(cluster, pod, rule, fully_labelled) for rule in rules]

    def diagnose(self, case: Case) -> SpreadDiagnosis:
        return SpreadDiagnosis(case, self.skews(case.cycle.cluster, case.cycle.pod))

    def pre_filter(self, cycle: Cycle) -> Filter | None:
        skews = self.skews(cycle.cluster, cycle.pod)
        if skews and cycle.pod.spec.spread:
            _check_values(skew.rule for skew in skews)

        def judge(view: View, standing: Mask) -> Verdicts | None:
            checks = []
            for skew in skews:
                checks += [(~view.take(skew.labelled), UNLABELLED), (skew.exceeded(view), SKEWED)]
            return Verdicts.first([check for check in checks if check[0].any()])

        return judge if skews else None

    def pre_score(self, cycle: Cycle, rows: Rows) -> Scorer | None:
        rules = self.rules(cycle.cluster, cycle.pod, SOFT)
        if cycle.pod.spec.spread:
            _check_values(rules)
        # The system's defaults must still spread by node in a cluster without zones.
        needs_every_key = bool(cycle.pod.spec.spread) or not self._system_defaults
        return (lambda: _score(cycle, rows, rules, needs_every_key)) if rules else None


def _own_selector(constraint: SpreadConstraint, pod: Pod) -> Selector:
    selector = selector_of(constraint.label_selector)
    if same := {key: pod.labels[key] for key in constraint.match_label_keys if key in pod.labels}:
        selector &= Selector.equal_to(same)
    return selector


def _check_values(rules: Iterable[Rule]) -> None:
    for rule in rules:
        if bad := bad_value_of(rule.selector):
            raise ExpectedError(f"in the pod's topology spread constraints, {bad}; {bad.advice}")


def _recounts(selector: Selector, old: Pod | None, new: Pod | None) -> bool:
    before, after = (pod if pod and selector.matches(pod.labels) else None for pod in (old, new))
    if after is None:
        return before is not None and not before.terminating
    # A terminating peer does not count, but a dry run still gains by evicting it.
    return before is None or before.terminating != after.terminating


def _node_matters(cluster: Cluster, pod: Pod, rules: list[Rule], old: Node | None, new: Node | None) -> bool:
    """Whether a node's change could let the pod in anywhere, other than on a new node itself."""
    keys = [rule.constraint.topology_key for rule in rules]
    if old and new:
        return any(old.labels.get(key) != new.labels.get(key) for key in keys) or any(
            _is_eligible(pod, rule.constraint, old) != _is_eligible(pod, rule.constraint, new)
            for rule in rules
        )
    node = old or new
    if node is None or any(key not in node.labels for key in keys):
        return False
    residents = [other for other in cluster.pods_on(node.name) if other.namespace == pod.namespace]
    for constraint, selector in rules:
        if not _is_eligible(pod, constraint, node):
            continue
        if any(selector.matches(other.labels) for other in residents):
            return True
        if old or constraint.min_domains > 1:  # The emptiest domain may have gone, or the last needed come.
            domain = cluster.nodes.label(constraint.topology_key).among(
                [node.labels[constraint.topology_key]]
            )
            members = eligible_nodes(cluster, pod, constraint, domain & with_every_key(cluster, rules))
            if np.count_nonzero(members) == (0 if old else 1):
                return True
    return False


def _is_eligible(pod: Pod, constraint: SpreadConstraint, node: Node) -> bool:
    """As `eligible_nodes`, for a version of a node that may no longer be in the cluster."""
    pending_spec, required = pod.spec, pod.spec.node_rules.required
    wanted = pending_spec.node_selector.matches(node.labels) and (
        required is None or required.matches(node.name, node.labels)
    )
    return (wanted or constraint.node_affinity_policy != "Honor") and (
        constraint.node_taints_policy != "Honor" or not untolerated(node.taints, pending_spec.tolerations)
    )


def _score(cycle: Cycle, rows: Rows, rules: list[Rule], needs_every_key: bool) -> Scores:
    cluster, pod = cycle.cluster, cycle.pod
    usable = with_every_key(cluster, rules) if needs_every_key else np.ones(len(cluster.nodes), np.bool_)
    judged = usable[rows]
    if not judged.any():
        return Scores(np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64))
    crowding = np.zeros(len(rows))
    for constraint, selector in rules:
        domains, counts = cluster.nodes.label(constraint.topology_key), count_peers(cluster, pod, selector)
        if constraint.topology_key == HOSTNAME:
            size, matching = int(np.count_nonzero(judged)), counts[rows] * (not cycle.bare_nodes)
        else:
            in_use = domains.holding(rows[judged])
            totals = domains.totals(counts * eligible_nodes(cluster, pod, constraint, usable))
            if empty := domains.code_of.get(""):  # Upstream files a missing label under the empty value.
                totals[empty] += totals[0]
                in_use[empty], in_use[0] = in_use[empty] or in_use[0], False
            size, matching = int(np.count_nonzero(in_use)), totals[domains.codes[rows]]
        crowding += (matching * math.log(size + 2) + (constraint.max_skew - 1)) * domains.present[rows]
    raw = round_half_up(crowding) * judged
    lowest, highest = int(raw[judged].min()), int(raw.max())
    normalized = MAX_SCORE * (highest + lowest - raw) // highest if highest else np.full(len(rows), MAX_SCORE)
    return Scores(raw, normalized * judged)
