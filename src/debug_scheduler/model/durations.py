"""Durations in Go's notation, and times in the API's."""

import re
from datetime import UTC, datetime
from decimal import Decimal

_NANOSECONDS = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "\u03bcs": 10**3, "ms": 10**6, "s": 10**9}
_NANOSECONDS |= {"m": 60 * 10**9, "h": 3600 * 10**9}
_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_NANOSECONDS)})")


def parse_duration(text: str) -> float | None:
    """In seconds. None for a negative one, or for text that is no duration."""
    unsigned = text.removeprefix("+")
    if not 0 < len(unsigned) < 100 or (unsigned != "0" and _PART.sub("", unsigned)):
        return None
    nanos = sum(int(Decimal(number) * _NANOSECONDS[unit]) for number, unit in _PART.findall(unsigned))
    return nanos / 10**9 if nanos < 2**63 else None


def timestamp(moment: datetime | None = None) -> str:
    """Whole seconds in UTC. With no moment, now."""
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _decimal(amount: int, digits: int) -> str:
    whole, fraction = divmod(amount, 10**digits)
    return f"{whole}.{fraction:0{digits}}".rstrip("0").rstrip(".")


def go_duration(seconds: float) -> str:
    """Such as 0s, 2.2ms, 5m0s or 2h30m0s."""
    nanos = round(seconds * 1e9)
    if nanos <= 0:
        return f"-{go_duration(-seconds)}" if nanos else "0s"
    for unit, digits in (("ns", 0), ("µs", 3), ("ms", 6)):
        if nanos < 10 ** (digits + 3):
            return _decimal(nanos, digits) + unit
    minutes, rest = divmod(nanos, 60 * 10**9)
    hours = f"{minutes // 60}h" if minutes >= 60 else ""
    return f"{hours}{f'{minutes % 60}m' if minutes else ''}{_decimal(rest, 9)}s"


def lasting(seconds: float) -> str:
    """Returns a length of time for reading, such as 0.4s, 45s, 20m 5s or 3d 2h."""
    if seconds < 9.95:
        return f"{max(seconds, 0):.1f}".removesuffix(".0") + "s"
    left, parts = round(seconds), list[str]()
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return " ".join(filter(None, parts[:2]))
