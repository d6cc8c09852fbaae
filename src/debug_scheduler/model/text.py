"""Users' text, made safe to show."""

import difflib
import re
from collections.abc import Iterable

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey. Newlines and tabs stay."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def clip(text: str, limit: int) -> str:
    """At most `limit` bytes of UTF-8, with a mark where the rest was cut."""
    encoded = text.encode(errors="replace")
    if len(encoded) <= limit:
        return text
    return encoded[: limit - 4].decode(errors="ignore") + " ..."


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The valid name that `word` is most likely a typo of."""
    by_folded = {choice.lower(): choice for choice in choices}
    found = difflib.get_close_matches(word.lower(), by_folded, n=1)
    return by_folded[found[0]] if found else None
