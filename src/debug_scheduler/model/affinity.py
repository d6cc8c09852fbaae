"""A pod's placement rules: node affinity, pod affinity and spreading."""

from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from debug_scheduler.model.selectors import (
    BadValue,
    Labels,
    LabelSelector,
    NodeSelector,
    NodeTerm,
    Selector,
    bad_value_of,
    selector_of,
)

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Preference(Struct, frozen=True, gc=False):
    weight: int
    preference: NodeTerm = NodeTerm()


class NodeRules(Struct, frozen=True, gc=False):
    required: NodeSelector | None = field(default=None, name=REQUIRED)
    preferred: tuple[Preference, ...] = field(default=(), name=PREFERRED)


class PodTerm(Struct, frozen=True, cache_hash=True, gc=False):
    """Pods to be near to or away from. A required term has weight 0."""

    topology_key: str
    selector: Selector
    namespaces: frozenset[str]
    namespace_selector: Selector | None
    weight: int = 0

    @property
    def bad_value(self) -> BadValue | None:
        by_label = self.namespace_selector
        return bad_value_of(self.selector) or (None if by_label is None else bad_value_of(by_label))

    def covers(self, namespace: str, namespace_labels: Labels) -> bool:
        return namespace in self.namespaces or (
            self.namespace_selector is not None and self.namespace_selector.matches(namespace_labels)
        )


class PodRules(Struct, frozen=True, cache_hash=True, gc=False):
    """Inter-pod terms. Preferred anti-affinity has negative weights."""

    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    preferred: tuple[PodTerm, ...] = ()


class BadTerms(NamedTuple):
    """One of a pod's four lists of inter-pod terms, which kube-scheduler cannot parse."""

    strength: str  # "required" or "preferred".
    is_anti: bool
    value: BadValue

    def __str__(self) -> str:
        return f"{self.strength} pod {'anti-affinity' if self.is_anti else 'affinity'}"


class SpreadConstraint(Struct, frozen=True, rename="camel", gc=False):
    topology_key: str
    max_skew: int
    when_unsatisfiable: str
    label_selector: LabelSelector | None = None
    min_domains: int = 1
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()


NO_NODE_RULES = NodeRules()
NO_POD_RULES = PodRules()


class _Term(Struct, rename="camel", gc=False):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: frozenset[str] = frozenset()
    namespace_selector: LabelSelector | None = None

    def resolve(self, own_namespace: str, weight: int = 0) -> PodTerm:
        by_label = None if self.namespace_selector is None else selector_of(self.namespace_selector)
        named = frozenset([own_namespace]) if not self.namespaces and by_label is None else self.namespaces
        return PodTerm(self.topology_key, selector_of(self.label_selector), named, by_label, weight)


class _WeightedTerm(Struct, rename="camel", gc=False):
    weight: int
    pod_affinity_term: _Term


class _Terms(Struct, frozen=True, gc=False):
    required: tuple[_Term, ...] = field(default=(), name=REQUIRED)
    preferred: tuple[_WeightedTerm, ...] = field(default=(), name=PREFERRED)


@lru_cache(maxsize=16384)
def pod_rules(namespace: str, affinity: bytes, anti_affinity: bytes) -> tuple[PodRules, tuple[BadTerms, ...]]:
    """Reads the JSON of `podAffinity` and `podAntiAffinity`. It is cached, so that replicas share one.

    As in kube-scheduler, one bad value costs a placed pod the whole list that holds it.
    """
    near, away = (msgspec.json.decode(raw or b"{}", type=_Terms) for raw in (affinity, anti_affinity))
    bad: list[BadTerms] = []

    def usable(strength: str, side: _Terms) -> tuple[PodTerm, ...]:
        sign = -1 if side is away else 1
        terms = tuple(
            (term.resolve(namespace) for term in side.required)
            if strength == "required"
            else (term.pod_affinity_term.resolve(namespace, sign * term.weight) for term in side.preferred)
        )
        if value := next(filter(None, (term.bad_value for term in terms)), None):
            bad.append(BadTerms(strength, side is away, value))
        return () if value else terms

    rules = PodRules(
        usable("required", near),
        usable("required", away),
        usable("preferred", near) + usable("preferred", away),
    )
    return NO_POD_RULES if rules == NO_POD_RULES else rules, tuple(bad)
