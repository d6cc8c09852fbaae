"""The labels that a pool's new node could have, where its type does not settle them."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from debug_scheduler.model.node import HOSTNAME, REGION, ZONE
from debug_scheduler.model.selectors import Labels, Requirement
from debug_scheduler.model.well_known import ARCH, CAPACITY_TYPE, OS
from debug_scheduler.simulator.supply.node_types import is_of_machine
from debug_scheduler.simulator.supply.pools import Pool

Seen = Mapping[str, Sequence[str]]  # The values that each label has somewhere in the cluster.

ANOTHER = "another"  # Stands for a value that nothing names.
# A list of types need not give these, as any type can be had with any of their values.
OPEN_KEYS = (ZONE, REGION, CAPACITY_TYPE, OS)
_ALL_VALUES = {
    ARCH: ("amd64", "arm64"),
    OS: ("linux", "windows"),
    CAPACITY_TYPE: ("on-demand", "spot", "reserved"),
}
_MOST_CHOICES = 64


class Conflict(NamedTuple):
    """No value of the label suits both the pool and the pod."""

    key: str


def choices(
    pool: Pool, asked: Sequence[Requirement], varying: Collection[str], seen: Seen
) -> dict[str, list[str | None]] | Conflict:
    """Returns the values that suit both, for each label that a rule names or that is `varying`."""
    own = [each.requirement for each in pool.rules]
    found: dict[str, list[str | None]] = {}
    for key in dict.fromkeys((*(each.key for each in (*asked, *own)), *sorted(varying))):
        rules = [each for each in (*own, *asked) if each.key == key]
        values = _values(pool, key, rules, seen)
        found[key] = [value for value in values if all(rule.accepts(value) for rule in rules)]
        if not found[key]:
            return Conflict(key)
    return found


def _values(pool: Pool, key: str, rules: list[Requirement], seen: Seen) -> Sequence[str | None]:
    if key in pool.labels or key == HOSTNAME:
        return [pool.labels.get(key, ANOTHER)]
    if not pool.is_karpenters and pool.types:
        return list(dict.fromkeys(each.labels.get(key) for each in pool.types))
    if not (is_of_machine(key) or pool.is_unseen or any(each.requirement.key == key for each in pool.rules)):
        return [None]
    if key in _ALL_VALUES:
        return _ALL_VALUES[key]
    named = (value for rule in rules if rule.operator == "In" for value in rule.values)
    bounds = ((rule.bound or 0, rule.operator) for rule in rules if rule.operator in ("Gt", "Lt"))
    near = (str(bound + 1 if operator == "Gt" else bound - 1) for bound, operator in bounds)
    values = list(dict.fromkeys((*seen.get(key, ()), *named, *near, ANOTHER)))
    is_own_absence = any(each.requirement == Requirement(key, "DoesNotExist") for each in pool.rules)
    return [*values, None] if is_of_machine(key) or pool.is_unseen or is_own_absence else values


def combinations(values: Mapping[str, Sequence[str | None]], varying: Collection[str]) -> list[Labels]:
    """Each of the `varying` labels takes every value, and each other one its first."""
    columns = [_real(each) if key in varying else each[:1] for key, each in values.items()]
    rows = itertools.islice(itertools.product(*columns), _MOST_CHOICES)
    return [{k: v for k, v in zip(values, row, strict=True) if v is not None} for row in rows]


def _real(values: Sequence[str | None]) -> Sequence[str | None]:
    return [each for each in values if each is not None] or values
