"""The labels that the API server refuses in a new pod's rules for placement. A stored pod keeps them."""

from collections.abc import Iterator

from debug_scheduler.model.affinity import PREFERRED, REQUIRED
from debug_scheduler.model.features import Features
from debug_scheduler.model.selectors import LABEL_SYNTAX, QUALIFIED_NAME, BadValue, is_label_value
from debug_scheduler.model.text import clip
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.schema import Manifest

# Where the selector is, the selector, and whether the API server checks its values as well as its keys.
_Found = tuple[str, Manifest, bool]


def malformed_selector(spec: Manifest, features: Features) -> Finding | None:
    for place, selector, checks_values in _selectors(spec, features):
        rules = [(key, [value]) for key, value in selector.get("matchLabels", {}).items()]
        rules += [(each["key"], each.get("values") or []) for each in selector.get("matchExpressions") or ()]
        for key, values in rules:
            if not QUALIFIED_NAME.fullmatch(key):
                text = f'in {place}, "{clip(key, 100)}" is not a valid label key'
                return Finding("InvalidPod", text, f'Use an optional DNS name and "/", then {LABEL_SYNTAX}')
            for value in values if checks_values else ():
                if not is_label_value(value):
                    bad = BadValue(key, value)
                    return Finding("InvalidPod", f"in {place}, {bad}", bad.advice[0].upper() + bad.advice[1:])
    return None


def _selectors(spec: Manifest, features: Features) -> Iterator[_Found]:
    if labels := spec.get("nodeSelector"):
        yield "nodeSelector", {"matchLabels": labels}, True
    for side, rules in (spec.get("affinity") or {}).items():
        if side == "nodeAffinity" and rules:
            for term in (rules.get(REQUIRED) or {}).get("nodeSelectorTerms") or ():
                yield "the required nodeAffinity", term, features.node_affinity_values_are_checked
            for each in rules.get(PREFERRED) or ():
                yield "the preferred nodeAffinity", each.get("preference", {}), False
        elif side in ("podAffinity", "podAntiAffinity") and rules:
            for term in rules.get(REQUIRED) or ():
                yield from _of_term(f"the required {side}", term)
            for each in rules.get(PREFERRED) or ():
                yield from _of_term(f"the preferred {side}", each["podAffinityTerm"])
    for constraint in spec.get("topologySpreadConstraints") or ():
        yield from _of_term("topologySpreadConstraints", constraint)


def _of_term(place: str, term: Manifest) -> Iterator[_Found]:
    for field in ("labelSelector", "namespaceSelector"):
        if selector := term.get(field):
            yield f"a {field} of {place}", selector, True
