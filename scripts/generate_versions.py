"""Write the tables of docs/reference/version-differences.md: python -m scripts.generate_versions"""

import re
from pathlib import Path

from debug_scheduler.model.features import DIFFERENCES, VersionDifference
from debug_scheduler.model.gates import HISTORY
from debug_scheduler.model.version import NEWEST

PAGE = Path(__file__).parent.parent / "docs/reference/version-differences.md"


def span(each: VersionDifference) -> str:
    if each.since is None:
        return "none by default"
    if each.since and each.until:
        return f"{each.since} to {each.until}"
    return f"from {each.since}" if each.since else f"up to {each.until}" if each.until else "all"


def differences() -> list[list[str]]:
    return [[f"`{name}`", each.text, span(each), each.gate] for name, each in DIFFERENCES.items()]


def gates() -> list[list[str]]:
    def minor(number: int) -> str:
        return f"1.{number}" if number <= NEWEST.minor else ""

    on_from = {each.gate: each.since or "" for each in DIFFERENCES.values()}
    return [[name, minor(each.alpha), on_from[name], minor(each.locked)] for name, each in HISTORY.items()]


def with_tables(page: str) -> str:
    for first_column, rows in (("Name", differences()), ("Gate", gates())):
        head = re.search(rf"(?m)^\| {first_column} \|.*\n\|-.*\n((?:\|.*\n)*)", page)
        assert head, first_column
        body = "".join(f"| {' | '.join(row)} |\n" for row in rows)
        page = page[: head.start(1)] + body + page[head.end(1) :]
    return page


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text()))
