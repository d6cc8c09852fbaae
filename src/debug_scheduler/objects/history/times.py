"""Times as people type and read them."""

import contextlib
from datetime import datetime, timedelta
from typing import Any

from debug_scheduler.errors import UserError
from debug_scheduler.model.text import clip


def parse_time(text: str, now: datetime | None = None) -> float:
    """Returns seconds since the epoch. A time without a zone is local, and one without a day is the last."""
    import dateparser

    def parsed(parser: str, base: datetime, **settings: object) -> datetime | None:
        chosen: Any = {"RELATIVE_BASE": base.replace(tzinfo=None), "PARSERS": [parser], **settings}
        # The library's own search for the local zone fails if TZ is a POSIX rule, such as UTC0.
        chosen["TIMEZONE"] = f"{base:%z}"
        return dateparser.parse(text, languages=["en"], settings=chosen) if len(text) < 100 else None

    now = (now or datetime.now()).astimezone()
    with contextlib.suppress(ValueError, OverflowError):
        # With a fixed offset, "8h ago" is eight hours even if the clocks were changed meanwhile.
        if found := parsed("relative-time", now, RETURN_AS_TIMEZONE_AWARE=True):
            return found.timestamp()
        found = parsed("absolute-time", now)
        # The library's own preference for the past gives a wrong month on the first day of one.
        if found and found.timestamp() > now.timestamp():
            found = parsed("absolute-time", now - timedelta(days=1))
        if found:
            return found.timestamp()
    raise UserError(f"{clip(text, 60)!r} is not a time; write it as 03:00, '2h ago' or 2025-01-31T03:00:00Z")


def local_time(seconds: float) -> str:
    """Such as `2025-01-31 03:00:00 +0100`, which `parse_time` reads."""
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M:%S %z}"
