"""Plain words for counts, lists and amounts."""

import re
import shlex
from collections.abc import Sequence

from debug_scheduler.model.quantity import show

_MEBI = 2**20


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def listed(items: Sequence[str], total: int | None = None, most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 7 more`. `total` is how many there are, if `items` is only the first."""
    total = len(items) if total is None else total
    shown = list(items[:most])
    if total > len(shown):
        shown.append(f"{total - len(shown):,} more")
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def amount(resource: str, value: int) -> str:
    """For reading: large amounts are rounded to whole cores or Mi."""
    exact = show(resource, value)
    if resource == "cpu" and value > 1_000_000:
        return str(value // 1000)
    is_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    if is_bytes and value > 10 * _MEBI and exact[-2:] not in ("Mi", "Gi", "Ti") and exact[-1] not in "MGT":
        return f"{round(value / _MEBI)}Mi"
    return exact


def sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def capitalised(text: str) -> str:
    """Leaves a first word alone if it looks like a name or a field, such as `node-1` or `maxSurge`."""
    is_word = re.match(r"[a-z]+('s)?[,:;.]?( |$)", text)
    return text[0].upper() + text[1:] if is_word else text


def shell_words(*words: object) -> str:
    """Returns the words so that a shell takes each as it is. A name from a file may hold any character."""
    return shlex.join(map(str, words))


def about_pods(cause: str) -> str:
    """Gives a pod's cause a subject, for where no pod's name comes before it."""
    word, _, rest = cause.partition(" ")
    return {"it": f"the pod {rest}", "its": f"the pod's {rest}"}.get(word, cause)
