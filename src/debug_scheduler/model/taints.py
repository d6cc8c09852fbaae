"""Taints and tolerations."""

from collections.abc import Iterable

from msgspec import Struct

FORBIDDING = ("NoSchedule", "NoExecute")


class Taint(Struct, frozen=True, gc=False):
    key: str
    value: str = ""
    effect: str = ""

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class Toleration(Struct, frozen=True, gc=False):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        return self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value)


def untolerated(
    taints: Iterable[Taint], tolerations: tuple[Toleration, ...], effects: tuple[str, ...] = FORBIDDING
) -> list[Taint]:
    return [t for t in taints if t.effect in effects and not any(rule.tolerates(t) for rule in tolerations)]
