"""Durations in Go's notation."""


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
