"""Label selectors and node selectors."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from debug_scheduler.model.quantity import INT64_MAX
from debug_scheduler.model.text import clip

Labels = Mapping[str, str]
NAME_FIELD = "metadata.name"
_INTEGER = re.compile("0*([0-9]{1,19})")
_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
QUALIFIED_NAME = re.compile(rf"((?=[^/]{{1,253}}/){DNS_LABEL}(\.{DNS_LABEL})*/)?{_NAME}")
_LABEL_VALUE = re.compile(f"({_NAME})?")
LABEL_SYNTAX = 'at most 63 letters, digits, "-", "_" or ".", with a letter or digit at each end'


def is_label_value(text: str) -> bool:
    return _LABEL_VALUE.fullmatch(text) is not None


def _integer(text: str | None) -> int | None:
    found = _INTEGER.fullmatch(text or "")
    return int(found[1]) if found and int(found[1]) <= INT64_MAX else None


class Requirement(Struct, frozen=True, gc=False):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """`value` is None where the label is missing."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        number, bound = _integer(value), self.bound
        if number is None or bound is None:
            return False
        return number > bound if self.operator == "Gt" else self.operator == "Lt" and number < bound

    @property
    def bound(self) -> int | None:
        """The number that Gt or Lt compares with, if it is one."""
        return _integer(self.values[0]) if len(self.values) == 1 else None

    def __str__(self) -> str:
        match self.operator:
            case "In" if len(self.values) == 1:
                return f"{self.key}={self.values[0]}"
            case "Exists":
                return self.key
            case "DoesNotExist":
                return f"!{self.key}"
            case "Gt" | "Lt":
                return f"{self.key}{'>' if self.operator == 'Gt' else '<'}{','.join(self.values)}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


class BadValue(NamedTuple):
    """A value for which kube-scheduler cannot parse a selector."""

    key: str
    value: str

    def __str__(self) -> str:
        # The only well-formed label value that can be bad is one that Gt or Lt cannot compare.
        wanted = "a whole number" if is_label_value(self.value) else "a valid label value"
        return f'the value "{clip(self.value, 100)}" for the label "{self.key}" is not {wanted}'

    @property
    def advice(self) -> str:
        if is_label_value(self.value):
            return "give Gt or Lt a whole number"
        if "$" in self.value or "{{" in self.value:
            return "fill in the placeholder before you apply the manifest"
        if "," in self.value:
            return "write each value as its own item of the list"
        return f"use {LABEL_SYNTAX}"


def bad_value_in(requirements: Iterable[Requirement]) -> BadValue | None:
    for rule in requirements:
        for value in rule.values:
            if not is_label_value(value) or (rule.operator in ("Gt", "Lt") and rule.bound is None):
                return BadValue(rule.key, value)
    return None


class Selector(Struct, frozen=True, cache_hash=True, gc=False):
    """Matches the labels that meet every requirement; with none, it matches all."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def equal_to(cls, labels: Labels) -> "Selector":
        return cls(tuple(Requirement(key, "In", (labels[key],)) for key in sorted(labels)))

    def matches(self, labels: Labels) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 (a generator costs twice as much here)
            if not requirement.accepts(labels.get(requirement.key)):
                return False
        return True

    def __and__(self, other: "Selector") -> "Selector":
        return Selector(tuple(dict.fromkeys(self.requirements + other.requirements)))

    def __str__(self) -> str:
        return "<none>" if self == NOTHING else ",".join(map(str, self.requirements)) or "<any>"


EVERYTHING = Selector()
NOTHING = Selector((Requirement("", "In"),))


class LabelSelector(Struct, frozen=True, rename="camel", gc=False):
    """As the API writes it. `selector_of` makes it usable."""

    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()


def selector_of(written: LabelSelector | None) -> Selector:
    """An absent selector matches nothing, and an empty one everything."""
    if written is None:
        return NOTHING
    return Selector.equal_to(written.match_labels) & Selector(written.match_expressions)


class NodeTerm(Struct, frozen=True, rename="camel", cache_hash=True, gc=False):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.match_expressions or self.match_fields)

    def matches(self, name: str, labels: Labels) -> bool:
        """A term with a bad value matches no node, even if the value is under NotIn."""
        return (
            not self.is_empty
            and all(rule.accepts(labels.get(rule.key)) for rule in self.match_expressions)
            and all(rule.accepts(name if rule.key == NAME_FIELD else "") for rule in self.match_fields)
            and not bad_value_of(self)
        )


@lru_cache(maxsize=4096)
def bad_value_of(rules: Selector | NodeTerm) -> BadValue | None:
    return bad_value_in(rules.requirements if isinstance(rules, Selector) else rules.match_expressions)


class NodeSelector(Struct, frozen=True, rename="camel", gc=False):
    """Matches the nodes that meet any term."""

    node_selector_terms: tuple[NodeTerm, ...] | None = None

    @property
    def terms(self) -> tuple[NodeTerm, ...]:
        return self.node_selector_terms or ()

    def matches(self, name: str, labels: Labels) -> bool:
        return any(term.matches(name, labels) for term in self.terms)


class PodQuery(NamedTuple):
    """A set of pods. `namespaces` is None for all of them."""

    namespaces: frozenset[str] | None
    selector: Selector
    with_terminating: bool = True

    def __and__(self, other: "PodQuery") -> "PodQuery":
        ours, theirs = self.namespaces, other.namespaces
        namespaces = theirs if ours is None else ours if theirs is None else ours & theirs
        return PodQuery(namespaces, self.selector & other.selector, self.with_terminating)
