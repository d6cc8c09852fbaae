"""Kubernetes quantities, parsed exactly."""

import math
import re
from fractions import Fraction
from functools import lru_cache

Quantity = str | int | float

_FORM = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE]))?")
_SUFFIXES: dict[str | None, Fraction] = {
    None: Fraction(1),
    **{
        s: Fraction(1000) ** power
        for power, s in zip((-3, -2, -1, 1, 2, 3, 4, 5, 6), "numkMGTPE", strict=True)
    },
    **{f"{s}i": Fraction(1024) ** power for power, s in enumerate("KMGTPE", 1)},
}
_NANO = 10**9
INT64_MAX = 2**63 - 1


@lru_cache(maxsize=16384)
def nanos(quantity: Quantity) -> int:
    """The quantity in billionths, the finest that Kubernetes keeps. Raises ValueError."""
    form = _FORM.fullmatch(str(quantity).strip())
    if form is None:
        raise ValueError(f"{quantity!r} is not a quantity (such as 250m, 2 or 512Mi)")
    number, exponent, suffix = form.groups()
    exact = Fraction(number) * _SUFFIXES[suffix] * Fraction(10) ** int(exponent or 0) * _NANO
    return math.ceil(exact) if exact >= 0 else math.floor(exact)


def from_nanos(resource: str, amount: int) -> int:
    """In the unit the scheduler counts in, rounded up: millicores for cpu, whole units otherwise."""
    return min(-(-amount // (10**6 if resource == "cpu" else _NANO)), INT64_MAX)


def units(quantity: Quantity) -> int:
    """Whole units (bytes, for storage), rounded up."""
    return from_nanos("", nanos(quantity))


def show(resource: str, amount: int) -> str:
    """An amount from `from_nanos` as a quantity that parses back to it."""
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if amount and (
        resource in ("memory", "storage", "ephemeral-storage") or resource.startswith("hugepages-")
    ):
        for suffix in ("Ti", "Gi", "Mi", "T", "G", "M", "Ki", "k"):
            if amount % _SUFFIXES[suffix] == 0:
                return f"{amount // _SUFFIXES[suffix]}{suffix}"
    return str(amount)
